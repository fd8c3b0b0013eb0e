package dev.setwise.adapters.postgresql;

import dev.setwise.adapters.postgresql.FormatSettings.Setting;
import dev.setwise.adapters.postgresql.RoutineCatalog.Field;
import dev.setwise.adapters.postgresql.RoutineCatalog.Routine;
import dev.setwise.adapters.postgresql.TypeProbe.ProbedType;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.algebra.SiteFunction.Category;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.RecordTypes;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.FunctionCatalog.Argument;
import dev.setwise.spi.FunctionCatalog.Clause;
import dev.setwise.spi.FunctionCatalog.ColumnDefinition;
import dev.setwise.spi.FunctionCatalog.FunctionCall;
import dev.setwise.spi.FunctionCatalog.Operator;
import dev.setwise.spi.FunctionCatalog.Resolution;
import dev.setwise.spi.FunctionCatalog.ResultColumn;
import dev.setwise.spi.FunctionCatalog.ResultKind;
import dev.setwise.spi.FunctionCatalog.TableCall;
import dev.setwise.spi.FunctionCatalog.TypeReference;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Resolves one call. The server selects the overload and reports its types, but not its identity.
 * Unless an overload matches those types exactly, the call has the most restrictive properties of
 * all overloads that accept its argument count.
 */
final class CallResolver {
  private static final String UNKNOWN_TYPE = "unknown";
  private static final List<Field> UNNAMED_RESULT = List.of(new Field("", -1));
  private static final Pattern OPERATOR_SYMBOL = Pattern.compile("[-+*/<>=~!@#%^&|`?]+");

  private final String site;
  private final PostgresDialect dialect;
  private final TypeProbe probe;
  private final RoutineCatalog routines;
  private final String displayName;
  private final List<Argument> arguments;
  private final ZoneId zone;

  /** The probed type of each argument and sort key, and of each result column. */
  private List<ProbedType> parameterTypes = List.of();

  private List<ProbedType> resultTypes = List.of();

  private boolean canFail = true;

  CallResolver(
      String site,
      PostgresDialect dialect,
      TypeProbe probe,
      RoutineCatalog routines,
      String displayName,
      List<Argument> arguments,
      ZoneId zone) {
    this.site = site;
    this.dialect = dialect;
    this.probe = probe;
    this.routines = routines;
    this.displayName = displayName;
    this.arguments = arguments;
    this.zone = zone;
  }

  @Nullable Resolution resolveFunction(FunctionCall call) {
    List<Routine> overloads = routines.listFunctions(getSchemaName(call.schema()), call.name());
    if (overloads.isEmpty()) {
      return null;
    }
    Set<Clause> clauses = call.clauses();
    String name = formatName(call.schema(), call.name());
    String over = clauses.contains(Clause.OVER) ? " OVER ()" : "";
    Function<IntFunction<String>, String> probeWriter =
        operand -> {
          StringJoiner keys =
              new StringJoiner(", ", " WITHIN GROUP (ORDER BY ", ")").setEmptyValue("");
          for (int i = 0; i < call.sortTypes().size(); i++) {
            keys.add(operand.apply(arguments.size() + i));
          }
          String list = clauses.contains(Clause.STAR) ? "*" : formatArguments(operand);
          return name + "(" + list + ")" + keys;
        };
    probeTypes(
        "SELECT " + probeWriter.apply(CallResolver::formatParameter) + over, call.sortTypes(), 1);
    Routine routine = selectOverload(overloads, call.schema() == null, false);
    if (resultTypes.getFirst().sqlName().startsWith("record")) {
      probeRecordType(overloads, probeWriter.apply(CallResolver::formatParameter));
    }
    if (routine.kind() == ResultKind.SCALAR) {
      return buildScalar(routine, probeWriter);
    } else if (routine.kind() == ResultKind.SET) {
      String query =
          "SELECT " + convertResult(probeWriter.apply(this::formatOperand), 0) + " AS c0";
      return buildRowFunction(routine, ResultKind.SET, query, UNNAMED_RESULT, null);
    }
    // With DISTINCT, each sort key must be identical to an argument.
    boolean omitsCasts = clauses.containsAll(Set.of(Clause.DISTINCT, Clause.ORDER_BY));
    String list =
        clauses.contains(Clause.STAR)
            ? "*"
            : formatArguments(i -> omitsCasts ? "{" + i + "}" : formatOperand(i));
    String template =
        name
            + (call.sortTypes().isEmpty()
                ? "({distinct}" + list + "{order})"
                : "(" + list + ") WITHIN GROUP ({order})")
            + (clauses.contains(Clause.FILTER) ? " FILTER (WHERE {" + arguments.size() + "})" : "")
            + "{over}";
    String emptyInputCall = probeWriter.apply(i -> "CAST(NULL AS " + getParameterTypeName(i) + ")");
    return buildRowFunction(
        routine,
        routine.kind(),
        convertResult(template, 0),
        UNNAMED_RESULT,
        routine.hasEmptyInputResult()
            ? convertResult("(SELECT " + emptyInputCall + " WHERE false)", 0)
            : null);
  }

  @Nullable Resolution resolveTableFunction(
      TableCall call, Function<TypeReference, String> typeWriter) {
    List<Routine> overloads = routines.listFunctions(getSchemaName(call.schema()), call.name());
    if (overloads.isEmpty()) {
      return null;
    }
    String name = formatName(call.schema(), call.name());
    probeTypes(
        "SELECT " + name + "(" + formatArguments(CallResolver::formatParameter) + ")",
        List.of(),
        1);
    Routine routine = selectOverload(overloads, call.schema() == null, false);
    List<Field> fields = new ArrayList<>();
    StringJoiner definitions = new StringJoiner(", ", " AS (", ")").setEmptyValue("");
    for (ColumnDefinition definition : call.definitions()) {
      fields.add(new Field(definition.name(), -1));
      definitions.add(
          dialect.quoteIdentifier(definition.name()) + " " + typeWriter.apply(definition.type()));
    }
    if (fields.isEmpty()) {
      fields.addAll(listResultFields(overloads));
    }
    if (call.withOrdinality()) {
      fields.add(new Field("ordinality", -1));
    }
    Function<IntFunction<String>, String> fromWriter =
        operand ->
            " FROM ROWS FROM (%s(%s)%s)%s"
                .formatted(
                    name,
                    formatArguments(operand),
                    SiteFunction.escapeTemplate(definitions.toString()),
                    call.withOrdinality() ? " WITH ORDINALITY" : "");
    probeTypes(
        "SELECT *" + fromWriter.apply(CallResolver::formatParameter), List.of(), fields.size());
    StringJoiner selectList = new StringJoiner(", ", "SELECT ", "");
    StringJoiner aliases = new StringJoiner(", ", " f(", ")");
    for (int i = 0; i < fields.size(); i++) {
      selectList.add(convertResult("f.c" + i, i) + " AS c" + i);
      aliases.add("c" + i);
    }
    return buildRowFunction(
        routine,
        ResultKind.SET,
        selectList + fromWriter.apply(this::formatOperand) + aliases,
        fields,
        null);
  }

  /** Sets the result type to the record of the OUT parameters of {@code probeCall}. */
  private void probeRecordType(List<Routine> overloads, String probeCall) {
    ProbedType pseudoType = resultTypes.getFirst();
    List<Field> fields = listResultFields(overloads);
    if (fields.size() < 2) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              displayName + " returns a record whose fields are not declared")
          .withHint("Call it in FROM, with a column definition list.");
    }
    probeTypes("SELECT * FROM " + probeCall, List.of(), fields.size());
    List<Column> columns =
        IntStream.range(0, fields.size())
            .mapToObj(i -> new Column(fields.get(i).name(), resultTypes.get(i).type()))
            .toList();
    resultTypes =
        List.of(
            new ProbedType(pseudoType.oid(), pseudoType.sqlName(), RecordTypes.of(columns), true));
  }

  /** Returns the fields of the probed result type, or else the function's OUT parameters. */
  private List<Field> listResultFields(List<Routine> overloads) {
    List<Field> fields = routines.listFields(resultTypes.getFirst().oid());
    if (!fields.isEmpty()) {
      return fields;
    }
    boolean isRecord = resultTypes.getFirst().sqlName().equals("record");
    List<List<String>> nameLists =
        listCandidates(overloads).stream()
            .map(Routine::columnNames)
            .filter(names -> isRecord == (names.size() > 1))
            .distinct()
            .toList();
    if (nameLists.size() > 1) {
      throw createAmbiguityError();
    }
    List<String> names = nameLists.isEmpty() ? List.of() : nameLists.getFirst();
    return names.isEmpty()
        ? UNNAMED_RESULT
        : IntStream.range(0, names.size())
            .mapToObj(i ->
                new Field(
                    isRecord && names.get(i).isEmpty() ? "column" + (i + 1) : names.get(i), -1))
            .toList();
  }

  @Nullable Resolution resolveOperator(Operator operator) {
    List<Routine> overloads =
        OPERATOR_SYMBOL.matcher(operator.symbol()).matches()
            ? routines.listOperators(getSchemaName(operator.schema()), operator.symbol())
            : List.of();
    if (overloads.isEmpty()) {
      return null;
    }
    String name =
        "OPERATOR("
            + SiteFunction.escapeTemplate(formatSchema(dialect, operator.schema()))
            + operator.symbol()
            + ") ";
    Function<IntFunction<String>, String> writer =
        operand ->
            arguments.size() == 1
                ? "(" + name + operand.apply(0) + ")"
                : "(" + operand.apply(0) + " " + name + operand.apply(1) + ")";
    probeTypes("SELECT " + writer.apply(CallResolver::formatParameter), List.of(), 1);
    Routine routine = selectOverload(overloads, operator.schema() == null, true);
    // A fallible predicate is guarded by a CASE, which prevents the use of an index.
    canFail =
        !routine.isSearchOperator()
            || IntStream.range(0, arguments.size()).anyMatch(this::convertsArgument);
    return buildScalar(routine, writer);
  }

  Resolution resolveCast(String typeSql, boolean isRow, boolean builtIn, boolean isVolatile) {
    String target = " AS " + SiteFunction.escapeTemplate(typeSql) + ")";
    return resolveExpression(
        operand ->
            "CAST(" + (isRow ? "ROW(" + formatArguments(operand) + ")" : operand.apply(0)) + target,
        isVolatile ? Category.VOLATILE : builtIn ? Category.BUILT_IN : Category.USER_DEFINED);
  }

  Resolution resolveField(String field) {
    // The server would resolve a missing field as a function of that name.
    probeTypes("SELECT $1", List.of(), 1);
    if (routines.listFields(resultTypes.getFirst().oid()).stream()
        .noneMatch(candidate -> candidate.name().equals(field))) {
      throw new SetwiseException(
          SqlState.UNDEFINED_COLUMN,
          "type " + arguments.getFirst().type() + " has no field \"" + field + "\"");
    }
    String suffix = ")." + SiteFunction.escapeTemplate(dialect.quoteIdentifier(field));
    return resolveExpression(operand -> "(" + operand.apply(0) + suffix, Category.USER_DEFINED);
  }

  private Resolution resolveExpression(
      Function<IntFunction<String>, String> writer, Category category) {
    probeTypes("SELECT " + writer.apply(CallResolver::formatParameter), List.of(), 1);
    return buildScalar(category, writer);
  }

  private void probeTypes(String queryTemplate, List<DataType> sortTypes, int columnCount) {
    List<String> declaredTypes = new ArrayList<>();
    arguments.forEach(argument -> declaredTypes.add(getDeclaredType(argument.type())));
    sortTypes.forEach(type -> declaredTypes.add(dialect.getUnconstrainedTypeName(type)));
    String query = SiteFunction.expandTemplate(queryTemplate, _ -> "");
    List<ProbedType> types = inferTypes(query, declaredTypes, columnCount);
    parameterTypes = types.subList(0, declaredTypes.size());
    resultTypes = types.subList(declaredTypes.size(), types.size());
    for (int i = 0; i < arguments.size(); i++) {
      DataType type = arguments.get(i).type();
      if (type.kind() == TypeKind.OTHER
          && dialect.isForeignType(type)
          && types.get(i).type().kind() != TypeKind.OTHER) {
        throw new SetwiseException(
                SqlState.FEATURE_NOT_SUPPORTED,
                "%s cannot take type %s, which server %s does not define"
                    .formatted(displayName, type, site))
            .withHint("Cast the argument to text or jsonb.");
      }
    }
  }

  private List<ProbedType> inferTypes(String query, List<String> declaredTypes, int columnCount) {
    try {
      return probe.inferTypes(query, declaredTypes, columnCount);
    } catch (SetwiseException error) {
      // A parameter of type "any" does not determine the type of its argument. Files and Java
      // callers
      // supply bigint for any integer.
      boolean canRetry =
          switch (error.getState()) {
            case INDETERMINATE_DATATYPE ->
                Collections.replaceAll(declaredTypes, UNKNOWN_TYPE, "text");
            case UNDEFINED_FUNCTION -> Collections.replaceAll(declaredTypes, "bigint", "integer");
            default -> false;
          };
      if (!canRetry) {
        throw error;
      }
      try {
        return inferTypes(query, declaredTypes, columnCount);
      } catch (SetwiseException retryError) {
        throw retryError.hasState(error.getState()) ? error : retryError;
      }
    }
  }

  /** A value of another site's type arrives as text, so the server infers its type here. */
  private String getDeclaredType(DataType type) {
    if (type.kind() == TypeKind.UNKNOWN || dialect.isForeignType(type)) {
      return UNKNOWN_TYPE;
    }
    return type.isVarchar() ? "varchar" : dialect.getUnconstrainedTypeName(type);
  }

  /** Returns the overloads that the server may have selected. */
  private List<Routine> listCandidates(List<Routine> overloads) {
    List<Long> typeOids = parameterTypes.stream().map(ProbedType::oid).toList();
    boolean isPositional =
        arguments.stream().allMatch(argument -> argument.name() == null && !argument.variadic());
    List<Routine> candidates =
        overloads.stream()
            .filter(routine ->
                isPositional && !routine.variadic() && routine.parameterTypes().equals(typeOids))
            .toList();
    if (candidates.isEmpty()) {
      candidates =
          overloads.stream()
              .filter(routine -> routine.acceptsArgumentCount(typeOids.size()))
              .toList();
    }
    return candidates;
  }

  /** Returns the most restrictive candidate. Throws if a candidate is not allowed. */
  private Routine selectOverload(
      List<Routine> overloads, boolean isUnqualified, boolean isOperator) {
    List<Routine> candidates = listCandidates(overloads);
    for (Routine candidate : isUnqualified ? candidates : List.<Routine>of()) {
      // Several operators have overloads for aclitem, which must not exclude the other overloads.
      boolean isImmutableOperator = isOperator && candidate.volatility() == 'i';
      if (!candidate.builtIn()
          || parsesDeniedType()
          || !(isImmutableOperator
              || BuiltInPolicy.allowsFunction(candidate.name(), candidate.volatility()))) {
        throw new SetwiseException(
                SqlState.INSUFFICIENT_PRIVILEGE,
                displayName + " is not allowed, because it may read or change the server's state")
            .withHint("Call it from a view or function in a schema that the context binds.");
      }
    }
    if (candidates.stream().map(Routine::kind).distinct().count() != 1) {
      throw createAmbiguityError();
    }
    return Collections.max(
        candidates,
        Comparator.comparingInt(Routine::volatility)
            .thenComparing(Routine::hasEmptyInputResult)
            .thenComparing(Routine::isSearchOperator));
  }

  /**
   * Returns whether an untyped argument becomes a type such as regclass, whose input is a lookup.
   */
  private boolean parsesDeniedType() {
    return IntStream.range(0, arguments.size())
        .anyMatch(i ->
            getDeclaredType(arguments.get(i).type()).equals(UNKNOWN_TYPE)
                && !BuiltInPolicy.allowsType(parameterTypes.get(i).sqlName()));
  }

  private SetwiseException createAmbiguityError() {
    return new SetwiseException(
            SqlState.AMBIGUOUS_FUNCTION, "function " + displayName + " is not unique")
        .withHint("Cast each argument to the type of its parameter, in positional notation.");
  }

  private Category getCategory(Routine routine) {
    if (routine.volatility() == 'v') {
      return Category.VOLATILE;
    } else if (!routine.builtIn()) {
      return Category.USER_DEFINED;
    }
    return routine.volatility() == 'i' ? Category.PORTABLE : Category.BUILT_IN;
  }

  private Resolution buildScalar(Routine routine, Function<IntFunction<String>, String> writer) {
    return buildScalar(getCategory(routine), writer);
  }

  private Resolution buildScalar(Category category, Function<IntFunction<String>, String> writer) {
    Map<Setting, String> overrides = findSettingOverrides(category);
    String template =
        overrides.isEmpty()
            ? writer.apply(this::formatOperand)
            : dialect.formatSettings.wrapInSettings(
                overrides, arguments.size(), this::formatOperand, writer);
    return buildResolution(
        category, ResultKind.SCALAR, convertResult(template, 0), UNNAMED_RESULT, null);
  }

  /** Builds an aggregate, window or set-returning call, around which no setting can be changed. */
  private Resolution buildRowFunction(
      Routine routine,
      ResultKind kind,
      String template,
      List<Field> fields,
      @Nullable String emptyInputTemplate) {
    Category category = getCategory(routine);
    if (category == Category.VOLATILE && kind != ResultKind.SET) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "aggregate or window function "
                  + displayName
                  + " is not supported, because it is volatile")
          .withHint("Declare it and its support functions IMMUTABLE or STABLE.");
    }
    for (Map.Entry<Setting, String> override : findSettingOverrides(category).entrySet()) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "%s needs %s = '%s' at server %s"
                  .formatted(displayName, override.getKey().parameter, override.getValue(), site))
          .withHint("Set it in the options of the server's URL, or cast the arguments to text.");
    }
    return buildResolution(category, kind, template, fields, emptyInputTemplate);
  }

  /** A user's function runs under the database's settings, as a view does. */
  private Map<Setting, String> findSettingOverrides(Category category) {
    if (category != Category.BUILT_IN) {
      return Map.of();
    }
    List<DataType> types = new ArrayList<>(listTypes());
    if (displayName.endsWith("_tz")) {
      types.add(DataType.TIMESTAMPTZ);
    }
    return dialect.formatSettings.findOverrides(types, Coercions.getZoneName(zone));
  }

  private List<DataType> listTypes() {
    return Stream.concat(parameterTypes.stream(), resultTypes.stream())
        .map(ProbedType::type)
        .toList();
  }

  private Resolution buildResolution(
      Category category,
      ResultKind kind,
      String template,
      List<Field> fields,
      @Nullable String emptyInputTemplate) {
    boolean usesSiteType = listTypes().stream().anyMatch(type -> type.site().equals(site));
    Category effectiveCategory =
        usesSiteType && category != Category.VOLATILE ? Category.USER_DEFINED : category;
    Function<String, SiteFunction> factory =
        sql ->
            new SiteFunction(displayName, site, sql, effectiveCategory, dialect.version, canFail);
    List<ResultColumn> columns = new ArrayList<>();
    for (Field field : fields) {
      DataType type = resultTypes.get(columns.size()).type();
      // The length of a char determines its padding.
      DataType charType =
          type.kind() == TypeKind.CHAR
              ? PostgresTypeMapping.mapBuiltInType("bpchar", field.modifier(), Map.of())
              : null;
      columns.add(new ResultColumn(field.name(), Objects.requireNonNullElse(charType, type)));
    }
    return new Resolution(
        factory.apply(template),
        kind,
        parameterTypes.stream().limit(arguments.size()).map(ProbedType::type).toList(),
        List.copyOf(columns),
        emptyInputTemplate == null ? null : factory.apply(emptyInputTemplate));
  }

  /** Converts the result column {@code index} to the type and collation that plans assume. */
  private String convertResult(String sql, int index) {
    ProbedType result = resultTypes.get(index);
    String value = result.needsCast() ? "CAST(" + sql + " AS text)" : sql;
    return PostgresDialect.isCollatable(result.type()) ? "(" + value + " COLLATE \"C\")" : value;
  }

  private static String formatParameter(int index) {
    return "$" + (index + 1);
  }

  /** Casts an argument, so that every plan selects the probed overload and pads a char alike. */
  private String formatOperand(int index) {
    DataType type = arguments.get(index).type();
    return "CAST({%d} AS %s)"
        .formatted(index, type.kind() == TypeKind.CHAR ? type : getParameterTypeName(index));
  }

  private boolean convertsArgument(int index) {
    DataType type = arguments.get(index).type();
    return dialect.isForeignType(type)
        || (type.kind() == TypeKind.BIGINT
            && parameterTypes.get(index).type().kind() == TypeKind.INT);
  }

  private String getParameterTypeName(int index) {
    return SiteFunction.escapeTemplate(parameterTypes.get(index).sqlName());
  }

  private String formatArguments(IntFunction<String> operand) {
    StringJoiner list = new StringJoiner(", ");
    for (int i = 0; i < arguments.size(); i++) {
      String name = arguments.get(i).name();
      list.add(
          (arguments.get(i).variadic() ? "VARIADIC " : "")
              + (name == null
                  ? ""
                  : SiteFunction.escapeTemplate(dialect.quoteIdentifier(name)) + " => ")
              + operand.apply(i));
    }
    return list.toString();
  }

  private String formatName(@Nullable String schema, String name) {
    return SiteFunction.escapeTemplate(
        formatSchema(dialect, schema) + dialect.quoteIdentifier(name));
  }

  /** Returns the qualifier for {@code schema}, so that the search path has no effect. */
  static String formatSchema(PostgresDialect dialect, @Nullable String schema) {
    return (schema == null ? getSchemaName(null) : dialect.quoteIdentifier(schema)) + ".";
  }

  private static String getSchemaName(@Nullable String schema) {
    return Objects.requireNonNullElse(schema, PostgresFunctionCatalog.BUILT_IN_SCHEMA);
  }
}
