package dev.setwise.planner.bind;

import com.google.common.base.Splitter;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.catalog.Catalog;
import dev.setwise.core.catalog.DefinitionFiles;
import dev.setwise.core.catalog.ObjectIds;
import dev.setwise.core.catalog.PgType;
import dev.setwise.core.catalog.ServerSettings;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.ArrayTextCodec;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.parse.SqlNodeFactory;
import dev.setwise.planner.parse.SqlTextParser;
import dev.setwise.planner.parse.TypeName;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlSelect;
import org.jspecify.annotations.Nullable;

/**
 * Binds the functions and casts that read the catalog, by expanding each into an expression over
 * {@code pg_catalog}.
 */
final class CatalogFunctionBinder {
  /** A line of catalog-functions.txt. */
  private record Definition(List<String> parameterTypes, String template, boolean isSetReturning) {
    boolean acceptsCount(int argumentCount) {
      return argumentCount <= parameterTypes.size()
          && parameterTypes.subList(argumentCount, parameterTypes.size()).stream()
              .allMatch(type -> type.endsWith("?"));
    }
  }

  /** Loaded on the first call that the function registry does not have. */
  private static final class Definitions {
    static final ListMultimap<String, Definition> BY_NAME = ArrayListMultimap.create();

    static {
      for (String entry :
          DefinitionFiles.readEntries(CatalogFunctionBinder.class, "catalog-functions.txt")) {
        int open = entry.indexOf('(');
        int close = entry.indexOf(") = ");
        Definition definition =
            new Definition(
                Splitter.on(", ").omitEmptyStrings().splitToList(entry.substring(open + 1, close)),
                entry.substring(close + 4),
                entry.startsWith("setof "));
        Splitter.on('|')
            .split(entry.substring(definition.isSetReturning() ? "setof ".length() : 0, open))
            .forEach(name -> BY_NAME.put(name, definition));
      }
    }
  }

  private static final Set<String> FUNCTION_COLUMNS =
      Set.of("typinput", "typoutput", "typreceive", "typsend");
  private static final Set<String> OID_ALIAS_TYPES = Set.of("regclass", "regnamespace", "regtype");

  /** A template's constants are its arguments from this index on. */
  private static final int FIRST_CONSTANT_INDEX = 4;

  private static final List<String> CONSTANT_NAMES =
      List.of(":user_name", ":database_name", ":search_path", ":server_version");

  private final BindState state;
  private final ExtensionBinder binder;

  CatalogFunctionBinder(BindState state, ExtensionBinder binder) {
    this.state = state;
    this.binder = binder;
  }

  /** Returns the value of the function call {@code call}, or null if it is no catalog function. */
  @Nullable Expr bindFunction(SqlCall call) {
    SqlNode expansion = expandCall(call);
    return expansion == null ? null : binder.bindOperand(expansion);
  }

  /**
   * Returns the expansion of {@code call}, or null if it is no catalog function. That of a
   * set-returning function is a call of {@code unnest}.
   */
  @Nullable SqlNode expandCall(SqlCall call) {
    String name = call.getOperator().getName();
    List<String> names = call.getOperator().getNameAsId().names;
    if (call.getKind() != SqlKind.OTHER_FUNCTION
        || FunctionResolver.isRegistered(name)
        || (names.size() > 1 && !names.getFirst().equals("information_schema"))) {
      return null;
    } else if (name.equals("current_setting") && call.operandCount() > 0) {
      return binder.wrapValue(bindSetting(call), call);
    }
    Definition definition = findDefinition(name, call.operandCount());
    if (definition == null) {
      return null;
    }
    SqlNode value =
        binder.wrapValue(
            expandFunction(
                name, call.getOperandList().stream().map(this::bindArgument).toList(), call),
            call);
    return definition.isSetReturning()
        ? SqlNodeFactory.createCall(call.getParserPosition(), "unnest", List.of(value))
        : value;
  }

  private static @Nullable Definition findDefinition(String name, int argumentCount) {
    return Definitions.BY_NAME.get(name).stream()
        .filter(candidate -> candidate.acceptsCount(argumentCount))
        .findFirst()
        .orElse(null);
  }

  /** Returns whether {@code call} is {@code =}, {@code <>}, IN or a quantified comparison. */
  static boolean isEqualityTest(SqlCall call) {
    return switch (call.getKind()) {
      case EQUALS, NOT_EQUALS, IN, NOT_IN, SOME, ALL -> true;
      default -> false;
    };
  }

  /** Binds {@code comparison} over OIDs if it has a reg type; otherwise returns null. */
  @Nullable Expr bindOidComparison(SqlCall comparison) {
    boolean isBinary =
        comparison.getKind() == SqlKind.EQUALS || comparison.getKind() == SqlKind.NOT_EQUALS;
    SqlNode left = comparison.operand(0);
    SqlNode right = comparison.operand(1);
    String aliasType = findOidAliasType(left);
    if (aliasType == null && isBinary) {
      aliasType = findOidAliasType(right);
    }
    if (aliasType == null) {
      return isBinary ? bindFunctionComparison(comparison) : null;
    }
    if (isBinary) {
      right = bindOid(right, aliasType);
    } else if (right instanceof SqlNodeList items
        && comparison.getKind() != SqlKind.SOME
        && comparison.getKind() != SqlKind.ALL) {
      right = new SqlNodeList(items.getParserPosition());
      for (SqlNode item : items) {
        ((SqlNodeList) right).add(bindOid(item, aliasType));
      }
    }
    return binder.bindUntranslated(
        comparison
            .getOperator()
            .createCall(comparison.getParserPosition(), bindOid(left, aliasType), right));
  }

  private SqlNode bindOid(SqlNode node, String aliasType) {
    return binder.wrapValue(convertToOid(bindArgument(node), aliasType, node), node);
  }

  /**
   * Binds an equality between an integer and a {@code regproc} column of {@code pg_type}, which
   * holds a function's name. Returns null for any other {@code comparison}.
   */
  private @Nullable Expr bindFunctionComparison(SqlCall comparison) {
    if (comparison.getOperandList().stream()
        .noneMatch(operand ->
            operand instanceof SqlIdentifier name
                && FUNCTION_COLUMNS.contains(name.names.getLast()))) {
      return null;
    }
    List<Expr> values = comparison.getOperandList().stream().map(binder::bindOperand).toList();
    boolean hasOid = values.stream().anyMatch(value -> value.type().kind().isInteger());
    return binder.bindUntranslated(
        comparison
            .getOperator()
            .createCall(
                comparison.getParserPosition(),
                values.stream()
                    .map(value ->
                        binder.wrapValue(
                            hasOid ? convertToOid(value, "regproc", comparison) : value,
                            comparison))
                    .toList()));
  }

  private Expr bindSetting(SqlCall call) {
    Expr name = binder.bindOperand(call.operand(0));
    if (name instanceof Literal literal
        && literal.value() instanceof String text
        && call.operandCount() == 1
        && !getCatalog().listSettings().containsKey(text)) {
      throw ServerSettings.createUnknownSettingError(text)
          .withHint("SHOW reads a connection's own settings.");
    }
    return binder.bindTemplate(
        "(SELECT s.setting FROM pg_catalog.pg_settings s WHERE lower(s.name) = lower($1))",
        List.of(name),
        call);
  }

  /** Returns the value of {@code cast}, or null unless it is a cast to or from a catalog type. */
  @Nullable Expr bindCast(SqlCall cast) {
    SqlNode operand = cast.operand(0);
    TypeName type = cast.operand(1);
    String name = type.getCanonicalName();
    if (type.getDimensions() > 0) {
      if (name.equals("oid")) {
        return castValue(operand, ArrayTextCodec.getArrayType(PgType.OID_TYPE));
      }
      return OID_ALIAS_TYPES.contains(name)
          ? binder.bindTemplate(
              "ARRAY(SELECT to_"
                  + name
                  + "(e) FROM unnest($1::text[]) WITH ORDINALITY u (e, n) ORDER BY n)",
              List.of(binder.bindOperand(operand)),
              cast)
          : null;
    } else if (OID_ALIAS_TYPES.contains(name)) {
      Expr value = binder.bindOperand(operand);
      Expr oid = convertToOid(value, name, cast);
      return value.type().kind().isInteger() || state.resultItems.contains(cast)
          ? expandFunction("_format_" + name, List.of(oid), cast)
          : oid;
    }
    String sourceName = findOidAliasType(operand);
    if (sourceName != null) {
      Expr oid = bindArgument(operand);
      Expr value =
          Set.of("text", "varchar", "name").contains(name)
              ? expandFunction("_format_" + sourceName, List.of(oid), cast)
              : oid;
      return name.equals("oid")
          ? value
          : Coercions.castExplicitly(value, name, type.getModifiers(), state.zone);
    }
    return switch (name) {
      case "oid" -> castValue(operand, PgType.OID_TYPE);
      case "regproc" ->
          binder.bindTemplate(
              "regexp_replace($1::text, '^pg_catalog[.]', '')",
              List.of(binder.bindOperand(operand)),
              cast);

      case TypeName.ONE_BYTE_CHAR -> bindCharCast(operand, cast);
      default -> null;
    };
  }

  /** Binds a cast of ASCII text to the type of the catalog's codes, or returns null. */
  private @Nullable Expr bindCharCast(SqlNode operand, SqlNode cast) {
    return operand instanceof SqlLiteral literal
            && (literal.getValue() == null
                || String.valueOf(literal.toValue()).matches("[a-zA-Z]?"))
        ? binder.bindTemplate("$1::text", List.of(binder.bindOperand(operand)), cast)
        : null;
  }

  private Expr castValue(SqlNode operand, DataType type) {
    return Coercions.castExplicitly(binder.bindOperand(operand), type, state.zone);
  }

  private static @Nullable String findOidAliasType(SqlNode node) {
    return node.getKind() == SqlKind.CAST
            && ((SqlCall) node).operand(1) instanceof TypeName type
            && type.getDimensions() == 0
            && OID_ALIAS_TYPES.contains(type.getCanonicalName())
        ? type.getCanonicalName()
        : null;
  }

  /** Binds {@code node}. A cast to a reg type gives the OID. */
  private Expr bindArgument(SqlNode node) {
    String aliasType = findOidAliasType(node);
    return aliasType == null
        ? binder.bindOperand(node)
        : convertToOid(bindArgument(((SqlCall) node).operand(0)), aliasType, node);
  }

  private Expr convertToOid(Expr value, String aliasType, SqlNode origin) {
    if (value.type().kind().isInteger()) {
      return value;
    } else if (value instanceof Literal literal && literal.value() instanceof String text) {
      if (text.matches("\\d{1,10}")) {
        return new Literal(PgType.OID_TYPE, Long.valueOf(text));
      } else if (aliasType.equals("regclass")) {
        return new Literal(PgType.OID_TYPE, resolveRelationOid(text));
      }
    }
    return expandFunction("to_" + aliasType, List.of(value), origin);
  }

  private long resolveRelationOid(String name) {
    if (SqlTextParser.parseStatement("SELECT FROM " + name, "regclass") instanceof SqlSelect select
        && select.getFrom() instanceof SqlIdentifier identifier) {
      TableReference table = state.tableResolver.resolveTable(identifier).getFirst();
      return ObjectIds.getRelationOid(getCatalog(), table.logicalSchema(), table.name());
    }
    throw new SetwiseException(SqlState.INVALID_NAME, "invalid table name \"" + name + "\"");
  }

  private Expr expandFunction(String name, List<Expr> args, SqlNode origin) {
    Definition definition = Objects.requireNonNull(findDefinition(name, args.size()));
    List<Expr> values =
        new ArrayList<>(Collections.nCopies(FIRST_CONSTANT_INDEX, Literal.ofNull(DataType.TEXT)));
    for (int i = 0; i < definition.parameterTypes().size(); i++) {
      values.set(
          i,
          convertArgument(
              i < args.size() ? args.get(i) : Literal.ofNull(DataType.UNKNOWN),
              definition.parameterTypes().get(i).replace("?", ""),
              origin));
    }
    Catalog catalog = getCatalog();
    values.addAll(
        List.of(
            Literal.of(catalog.getScope().userName()),
            Literal.of(catalog.getName()),
            new Literal(
                Coercions.resolveTypeName("text[]", List.of()),
                ArrayTextCodec.formatArray(catalog.listSearchPath(), DataType.TEXT)),
            Literal.of(ServerSettings.SERVER_VERSION)));
    String template = definition.template();
    for (int i = 0; i < CONSTANT_NAMES.size(); i++) {
      template = template.replace(CONSTANT_NAMES.get(i), "$" + (FIRST_CONSTANT_INDEX + i + 1));
    }
    return binder.bindTemplate(template, values, origin);
  }

  private Expr convertArgument(Expr value, String typeName, SqlNode origin) {
    return switch (typeName) {
      case "table" -> convertToOid(value, "regclass", origin);
      case "any" -> state.resolveUnknownType(value);
      default ->
          value.type().kind().isInteger() && typeName.endsWith("int")
              ? value
              : state.applyImplicitCast(
                  value, Coercions.resolveTypeName(typeName, List.of()), origin);
    };
  }

  private Catalog getCatalog() {
    return state.tableResolver.getContext().getCatalog();
  }
}
