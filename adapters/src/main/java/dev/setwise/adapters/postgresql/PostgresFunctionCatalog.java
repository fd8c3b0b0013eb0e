package dev.setwise.adapters.postgresql;

import com.github.benmanes.caffeine.cache.Cache;
import dev.setwise.adapters.postgresql.RoutineCatalog.TypeEntry;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.cache.Caches;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.FunctionCatalog;
import dev.setwise.spi.FunctionCatalog.Argument;
import dev.setwise.spi.FunctionCatalog.FunctionCall;
import dev.setwise.spi.FunctionCatalog.Operator;
import dev.setwise.spi.FunctionCatalog.Resolution;
import dev.setwise.spi.FunctionCatalog.Syntax;
import dev.setwise.spi.FunctionCatalog.TableCall;
import dev.setwise.spi.FunctionCatalog.TypeReference;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Resolves site functions at a PostgreSQL database. Only built-ins are cached, because a user's
 * function may be redefined as volatile at any time.
 */
final class PostgresFunctionCatalog implements FunctionCatalog {
  static final String BUILT_IN_SCHEMA = "pg_catalog";

  private static final int MAX_CACHED_RESOLUTIONS = 1000;

  private static final Pattern INTERVAL_WITH_FIELDS =
      Pattern.compile(
          "interval (year|month|day|hour|minute|second)( to (month|hour|minute|second))?(\\(\\d+\\))?");

  private final PostgresSite site;
  private final TypeProbe probe;
  private final RoutineCatalog routines;
  private final Cache<List<Object>, Resolution> builtInCache =
      Caches.createBounded(MAX_CACHED_RESOLUTIONS);

  PostgresFunctionCatalog(PostgresSite site) {
    this.site = site;
    this.probe = new TypeProbe(site);
    this.routines = new RoutineCatalog(probe);
  }

  @Override
  public @Nullable Resolution resolveCall(
      String displayName, Syntax syntax, List<Argument> arguments, ZoneId zone) {
    PostgresDialect dialect = site.getDialect();
    List<Object> key = List.of(displayName, syntax, arguments, zone, dialect.getSettings());
    Resolution resolution = builtInCache.getIfPresent(key);
    if (resolution != null) {
      return resolution;
    }
    CallResolver resolver =
        new CallResolver(site.getName(), dialect, probe, routines, displayName, arguments, zone);
    resolution =
        switch (syntax) {
          case FunctionCall call -> resolver.resolveFunction(call);
          case TableCall call -> resolver.resolveTableFunction(call, this::formatDefinedType);
          case Operator operator -> resolver.resolveOperator(operator);
          case FieldAccess(String field) -> resolver.resolveField(field);
          case Cast(TypeReference type, boolean isRow) -> {
            TypeEntry entry = findType(type);
            yield entry == null
                ? null
                : resolver.resolveCast(
                    formatType(type), isRow, entry.builtIn(), entry.hasVolatileCast());
          }
        };
    if (resolution != null && resolution.function().isBuiltIn()) {
      builtInCache.put(key, resolution);
    }
    return resolution;
  }

  @Override
  public @Nullable Literal parseLiteral(String text, TypeReference type, ZoneId zone) {
    if (findType(type) == null) {
      return null;
    }
    String typeSql = formatType(type);
    DataType resultType =
        probe.inferTypes("SELECT CAST(NULL AS " + typeSql + ")", List.of(), 1).getFirst().type();
    return parseLiteral(text, typeSql, resultType, zone);
  }

  @Override
  public Literal parseLiteral(String text, DataType type, ZoneId zone) {
    return parseLiteral(text, site.getDialect().getUnconstrainedTypeName(type), type, zone);
  }

  private Literal parseLiteral(String text, String typeSql, DataType type, ZoneId zone) {
    String outputText = probe.normalizeLiteral(text, typeSql, Coercions.getZoneName(zone));
    if (type.kind() == TypeKind.OTHER) {
      return new Literal(type, outputText);
    } else if (type.equals(DataType.NUMERIC) && outputText.matches("NaN|-?Infinity")) {
      return new Literal(DataType.SITE_NUMERIC, outputText);
    }
    return new Literal(type, ScalarValues.parseValue(outputText, type, ZoneOffset.UTC));
  }

  private @Nullable TypeEntry findType(TypeReference type) {
    String schema = type.schema();
    if (schema != null) {
      return routines.findType(schema, type.name());
    }
    TypeEntry entry =
        routines.findType(BUILT_IN_SCHEMA, hasIntervalFields(type) ? "interval" : type.name());
    if (entry != null
        && (!entry.builtIn() || entry.isPseudoType() || !BuiltInPolicy.allowsType(type.name()))) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "type " + type.name() + " is not supported: it is internal, or reads server state")
          .withHint("Cast to text, or use the type in a view or function of a bound schema.");
    }
    return entry;
  }

  private String formatDefinedType(TypeReference type) {
    if (findType(type) == null) {
      throw Coercions.createUndefinedTypeError(type.name());
    }
    return formatType(type);
  }

  private static boolean hasIntervalFields(TypeReference type) {
    return type.schema() == null && INTERVAL_WITH_FIELDS.matcher(type.name()).matches();
  }

  private String formatType(TypeReference type) {
    PostgresDialect dialect = site.getDialect();
    StringJoiner modifiers = new StringJoiner(", ", "(", ")").setEmptyValue("");
    type.modifiers().forEach(modifier -> modifiers.add(modifier.toString()));
    String name =
        hasIntervalFields(type)
            ? type.name()
            : CallResolver.formatSchema(dialect, type.schema())
                + dialect.quoteIdentifier(type.name());
    return name + modifiers + (type.isArray() ? "[]" : "");
  }
}
