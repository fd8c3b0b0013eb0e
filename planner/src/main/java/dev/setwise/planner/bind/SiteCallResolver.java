package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.analysis.SiteCalls;
import dev.setwise.core.catalog.CatalogSchema;
import dev.setwise.core.catalog.FunctionSites;
import dev.setwise.core.catalog.PhysicalSchema;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.parse.TypeName;
import dev.setwise.spi.FunctionCatalog;
import dev.setwise.spi.FunctionCatalog.Argument;
import dev.setwise.spi.FunctionCatalog.Resolution;
import dev.setwise.spi.FunctionCatalog.Syntax;
import dev.setwise.spi.FunctionCatalog.TypeReference;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Resolves the functions, operators and casts that Setwise does not implement at a site that has a
 * {@link FunctionCatalog}. An instance serves one statement.
 */
final class SiteCallResolver {
  /** A resolved call, with its arguments coerced. */
  record ResolvedCall(Resolution resolution, List<Expr> args) {
    DataType getResultType() {
      DataType type = resolution.getResultType();
      return type.equals(DataType.NUMERIC) && Column.getTypes(args).contains(DataType.SITE_NUMERIC)
          ? DataType.SITE_NUMERIC
          : type;
    }

    Call toCall() {
      return Call.of(resolution.function(), args, getResultType());
    }
  }

  /** The argument values of a call, with their names and VARIADIC markers. */
  record CallArguments(List<Expr> values, List<Argument> declarations) {
    static CallArguments ofPositional(List<Expr> values) {
      return new CallArguments(
          values, values.stream().map(value -> new Argument(value.type(), null, false)).toList());
    }
  }

  /**
   * Where a name is resolved.
   *
   * @param schema the physical schema, or null for the built-ins
   * @param qualifier the logical schema's name
   */
  private record Namespace(
      Site site, FunctionCatalog catalog, @Nullable String schema, String qualifier) {}

  private static final Set<SqlState> UNIMPLEMENTED_STATES =
      Set.of(
          SqlState.UNDEFINED_FUNCTION,
          SqlState.UNDEFINED_OBJECT,
          SqlState.CANNOT_COERCE,
          SqlState.FEATURE_NOT_SUPPORTED);

  /** The errors for a literal that Setwise cannot parse, although PostgreSQL may. */
  private static final Set<SqlState> LITERAL_STATES =
      Set.of(
          SqlState.INVALID_DATETIME_FORMAT,
          SqlState.DATETIME_FIELD_OVERFLOW,
          SqlState.NUMERIC_VALUE_OUT_OF_RANGE,
          SqlState.INVALID_PARAMETER_VALUE);

  private final BindState state;
  private final Map<List<Object>, Optional<Resolution>> resolutions = new HashMap<>();

  SiteCallResolver(BindState state) {
    this.state = state;
  }

  /**
   * Returns whether a site may implement the construct that Setwise rejected with {@code error}. An
   * error that has a position belongs to an operand.
   */
  static boolean isRecoverable(SetwiseException error) {
    return error.position() == null
        && (UNIMPLEMENTED_STATES.contains(error.getState())
            || LITERAL_STATES.contains(error.getState()));
  }

  /**
   * Resolves a call at a site, or throws {@code nativeError} if no site implements it.
   *
   * @param schema the logical schema that qualifies the name, or null
   * @param nameFormatter returns the name in plans for a qualifier
   * @param syntaxFactory returns the syntax for a physical schema, which is null for a built-in
   */
  ResolvedCall resolveCall(
      @Nullable Identifier schema,
      UnaryOperator<String> nameFormatter,
      Function<@Nullable String, Syntax> syntaxFactory,
      CallArguments arguments,
      SetwiseException nativeError) {
    Namespace namespace = findNamespace(schema, arguments.values(), nativeError);
    Syntax syntax = syntaxFactory.apply(namespace.schema());
    String name = nameFormatter.apply(namespace.qualifier());
    CallArguments converted =
        schema == null ? StructureBinder.convertNestedText(name, arguments, state.zone) : arguments;
    if (!converted.equals(arguments)) {
      return resolveCall(null, nameFormatter, syntaxFactory, converted, nativeError);
    }
    return callCatalog(
        namespace,
        nativeError,
        () -> {
          Resolution resolution =
              resolutions
                  .computeIfAbsent(
                      List.of(namespace.site().getName(), syntax, arguments.declarations()),
                      _ ->
                          Optional.ofNullable(
                              namespace
                                  .catalog()
                                  .resolveCall(name, syntax, arguments.declarations(), state.zone)))
                  .orElse(null);
          if (resolution == null) {
            return null;
          }
          List<Expr> args = new ArrayList<>();
          for (Expr value : arguments.values()) {
            args.add(coerceArgument(value, resolution.argumentTypes().get(args.size()), namespace));
          }
          return new ResolvedCall(resolution, args);
        });
  }

  /**
   * Binds an operator with {@code nativeBinder}, or else at a site. If only a literal was the
   * obstacle, the site parses it and the operator stays native.
   */
  Expr bindOperator(String symbol, List<Expr> operands, Function<List<Expr>, Expr> nativeBinder) {
    return bindWithFallback(
        operands, nativeBinder, error -> resolveOperator(null, symbol, operands, error));
  }

  /** Binds the scalar built-in {@code name} with {@code nativeBinder}, or else at a site. */
  Expr bindBuiltIn(String name, List<Expr> args, Function<List<Expr>, Expr> nativeBinder) {
    Syntax syntax = new FunctionCatalog.FunctionCall(null, name, Set.of(), List.of());
    return bindWithFallback(
        args,
        nativeBinder,
        error ->
            resolveCall(
                null,
                qualifier -> qualifier + "." + name,
                _ -> syntax,
                CallArguments.ofPositional(args),
                error));
  }

  /** Binds a scalar call with {@code nativeBinder}, or else with {@code siteResolver}. */
  Expr bindWithFallback(
      List<Expr> args,
      Function<List<Expr>, Expr> nativeBinder,
      Function<SetwiseException, ResolvedCall> siteResolver) {
    Expr nativeCall;
    try {
      nativeCall = nativeBinder.apply(args);
    } catch (SetwiseException error) {
      if (!isRecoverable(error)) {
        throw error;
      }
      ResolvedCall resolved = siteResolver.apply(error);
      boolean isNativeAfterParsing =
          LITERAL_STATES.contains(error.getState())
              && !resolved.args().equals(args)
              && !Column.getTypes(resolved.args()).contains(DataType.SITE_NUMERIC);
      return isNativeAfterParsing ? nativeBinder.apply(resolved.args()) : resolved.toCall();
    }
    SetwiseException unsupportedOption = FunctionResolver.findUnsupportedOption(nativeCall, args);
    if (unsupportedOption == null) {
      return nativeCall;
    }
    try {
      return siteResolver.apply(unsupportedOption).toCall();
    } catch (SetwiseException _) {
      // The native call fails only if a row reaches it.
      return nativeCall;
    }
  }

  ResolvedCall resolveOperator(
      @Nullable Identifier schema,
      String symbol,
      List<Expr> operands,
      SetwiseException nativeError) {
    if (schema == null
        && operands.stream()
            .anyMatch(operand ->
                !operand.type().site().isEmpty() && operand.type().kind() == TypeKind.OTHER)) {
      nativeError.withHint(
          "Qualify an extension's operator with its logical schema: OPERATOR(schema."
              + symbol
              + ").");
    }
    return resolveCall(
        schema,
        qualifier -> "OPERATOR(" + qualifier + "." + symbol + ")",
        physicalSchema -> new FunctionCatalog.Operator(physicalSchema, symbol),
        CallArguments.ofPositional(operands),
        nativeError);
  }

  /** Binds the cast of one value or, if {@code isRow}, of the row of {@code values}. */
  Expr bindCast(
      List<Expr> values,
      boolean isRow,
      TypeName type,
      boolean isArray,
      SetwiseException nativeError) {
    Identifier schema = findTypeSchema(type);
    String name = getCatalogName(type);
    Function<@Nullable String, TypeReference> typeFactory =
        physicalSchema -> new TypeReference(physicalSchema, name, type.getModifiers(), isArray);
    if (!isRow
        && values.getFirst() instanceof Literal(DataType literalType, String text)
        && literalType.kind() == TypeKind.UNKNOWN) {
      Namespace namespace = findNamespace(schema, values, nativeError);
      Literal literal =
          callCatalog(
              namespace,
              nativeError,
              () ->
                  namespace
                      .catalog()
                      .parseLiteral(text, typeFactory.apply(namespace.schema()), state.zone));
      return recordParsedLiteral(text, literal, schema != null);
    }
    return resolveCall(
            schema,
            qualifier -> "CAST AS " + qualifier + "." + name + (isArray ? "[]" : ""),
            physicalSchema -> new FunctionCatalog.Cast(typeFactory.apply(physicalSchema), isRow),
            CallArguments.ofPositional(
                isRow ? values : List.of(state.resolveUnknownType(values.getFirst()))),
            nativeError)
        .toCall();
  }

  /** Translates {@code type} to its physical schema, for a column definition list. */
  TypeReference toTypeReference(TypeName type) {
    Identifier schema = findTypeSchema(type);
    return new TypeReference(
        schema == null
            ? null
            : findSchemaNamespace(
                    schema, Coercions.createUndefinedTypeError(type.getCanonicalName()))
                .schema(),
        getCatalogName(type),
        type.getModifiers(),
        type.getDimensions() > 0);
  }

  private static @Nullable Identifier findTypeSchema(TypeName type) {
    int dotIndex = type.getCanonicalName().indexOf('.');
    return dotIndex < 0
        ? null
        : new Identifier(type.getCanonicalName().substring(0, dotIndex), false);
  }

  private static String getCatalogName(TypeName type) {
    String name = type.getCanonicalName();
    return name.equals(TypeName.ONE_BYTE_CHAR) ? "char" : name.substring(name.indexOf('.') + 1);
  }

  /** Binds {@code (value).field} for a value of a site's composite type. */
  Expr selectField(Expr value, String field) {
    return resolveCall(
            null,
            _ -> "FIELD " + value.type() + "." + field,
            _ -> new FunctionCatalog.FieldAccess(field),
            CallArguments.ofPositional(List.of(value)),
            new SetwiseException(
                SqlState.UNDEFINED_COLUMN,
                "type " + value.type() + " has no field \"" + field + "\""))
        .toCall();
  }

  private Expr coerceArgument(Expr value, DataType type, Namespace namespace) {
    if (value.type().kind() != TypeKind.UNKNOWN) {
      return value;
    }
    String text = value instanceof Literal(_, String literalText) ? literalText : null;
    if (text == null) {
      return Coercions.castImplicitly(value, type, state.zone);
    }
    if (type.kind() != TypeKind.OTHER) {
      try {
        return Coercions.castImplicitly(value, type, state.zone);
      } catch (SetwiseException e) {
        if (!isRecoverable(e)) {
          throw e;
        }
      }
    }
    return recordParsedLiteral(
        text, namespace.catalog().parseLiteral(text, type, state.zone), false);
  }

  private Literal recordParsedLiteral(String text, Literal literal, boolean isUserDefined) {
    if (isUserDefined || text.matches("(?is).*\\b(now|today|tomorrow|yesterday)\\b.*")) {
      state.recordTransientLiteral(literal);
    }
    return literal;
  }

  /**
   * Returns the non-null result of {@code action}. If the site rejects a built-in too, the error is
   * {@code nativeError}, which has Setwise's hints.
   */
  private <T> T callCatalog(
      Namespace namespace, SetwiseException nativeError, Supplier<@Nullable T> action) {
    T result;
    try {
      result = action.get();
    } catch (SetwiseException siteError) {
      if (namespace.schema() != null) {
        throw siteError;
      } else if (siteError.hasState(SqlState.INSUFFICIENT_PRIVILEGE)) {
        throw nativeError.withHint(
            siteError.getMessage() + ". " + Objects.requireNonNullElse(siteError.getHint(), ""));
      }
      boolean isSameCause =
          siteError.hasState(SqlState.UNDEFINED_FUNCTION)
              || siteError.hasState(nativeError.getState())
              || (LITERAL_STATES.contains(nativeError.getState())
                  && !siteError.hasState(SqlState.QUERY_CANCELED));
      throw isSameCause ? nativeError : siteError;
    }
    if (result == null) {
      throw nativeError;
    }
    return result;
  }

  private Namespace findNamespace(
      @Nullable Identifier schema, List<Expr> args, SetwiseException nativeError) {
    return schema == null
        ? findBuiltInNamespace(args, nativeError)
        : findSchemaNamespace(schema, nativeError);
  }

  private Namespace findSchemaNamespace(Identifier name, SetwiseException nativeError) {
    List<CatalogSchema> schemas =
        name.findMatches(
            state.tableResolver.getCatalog().listLogicalSchemas(), CatalogSchema::getName);
    if (schemas.size() != 1 || schemas.getFirst().getPhysicalSchemas().isEmpty()) {
      throw nativeError.withHint("The context binds no schema " + name + " to a database.");
    }
    CatalogSchema schema = schemas.getFirst();
    PhysicalSchema binding = schema.getFirstPhysicalSchema();
    FunctionCatalog catalog = binding.getSite().getFunctionCatalog();
    if (catalog == null || schema.isUnion()) {
      throw nativeError.withHint(
          binding.getSite().isFromSnapshot()
              ? "A snapshot has no function catalog."
              : "Functions and types are resolved only in a schema that is bound to one PostgreSQL server.");
    }
    String physicalSchema = binding.getPhysicalSchema();
    // Binding pg_catalog, to query its tables, does not lift the restriction on built-ins.
    return new Namespace(
        binding.getSite(),
        catalog,
        physicalSchema.equals("pg_catalog") ? null : physicalSchema,
        schema.getName());
  }

  /**
   * Prefers the site that defines an argument's type, then one that stores an argument, then one
   * that the statement reads, and then the first in the context.
   */
  private Namespace findBuiltInNamespace(List<Expr> args, SetwiseException nativeError) {
    Set<String> siteNames = new LinkedHashSet<>();
    args.forEach(arg -> siteNames.add(arg.type().site()));
    siteNames.remove("");
    for (Expr arg : args) {
      SiteFunction function = SiteCalls.findFunction(arg);
      if (function != null) {
        siteNames.add(function.site());
      }
    }
    siteNames.addAll(state.findSourceSites(Exprs.getReferencedColumns(args)));
    state.getTableReferences().forEach(table -> siteNames.add(table.site().getName()));
    Site site = FunctionSites.findSite(state.tableResolver.getCatalog(), siteNames);
    if (site == null) {
      throw nativeError;
    }
    return new Namespace(
        site, Objects.requireNonNull(site.getFunctionCatalog()), null, "pg_catalog");
  }
}
