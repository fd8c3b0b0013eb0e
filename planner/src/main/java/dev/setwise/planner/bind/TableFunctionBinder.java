package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.TableFunctionScan;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.parse.StructureSyntax;
import dev.setwise.planner.parse.SyntaxExtensions;
import dev.setwise.planner.parse.TypeName;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.parser.SqlParserPos;

/** Binds a call in FROM to a subplan, a set-returning function or a scalar function. */
final class TableFunctionBinder {
  private final BindState state;
  private final NameScope scope;
  private final ExprBinder exprBinder;

  TableFunctionBinder(BindState state, NameScope scope) {
    this.state = state;
    this.scope = scope;
    this.exprBinder = new ExprBinder(state, scope);
  }

  /** Returns the function in {@code call}, without its WITH ORDINALITY and column definitions. */
  static SqlCall unwrapOrdinality(SqlCall call) {
    return call.getOperator().equals(SyntaxExtensions.WITH_ORDINALITY)
            || call.getOperator().equals(StructureSyntax.COLUMN_DEFINITIONS)
        ? unwrapOrdinality(call.operand(0))
        : call;
  }

  BoundRelation bindTableFunction(SqlCall callNode, String alias) {
    if (callNode.getOperator().equals(StructureSyntax.JSON_TABLE)) {
      return new SqlJsonBinder(state, exprBinder).bindTable(callNode);
    }
    boolean hasDefinitions = callNode.getOperator().equals(StructureSyntax.COLUMN_DEFINITIONS);
    SqlCall function = hasDefinitions ? callNode.operand(0) : callNode;
    BoundRelation records =
        RecordFunctionBinder.isRecordFunction(function)
            ? new RecordFunctionBinder(state, exprBinder, function)
                .bindInFrom(
                    hasDefinitions
                        ? callNode.getOperandList().subList(1, callNode.operandCount())
                        : List.of())
            : null;
    if (records != null) {
      return records;
    } else if (hasDefinitions && SiteFunctionBinder.isUnregistered(unwrapOrdinality(function))) {
      return bindSiteFunction(
          function, alias, callNode.getOperandList().subList(1, callNode.operandCount()));
    } else if (hasDefinitions) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "a column definition list is supported only for site functions, and for json_to_record and its siblings without WITH ORDINALITY")
          .withHint("List only the column names, and cast the columns in the select list.");
    }
    return bindCall(callNode, alias);
  }

  private BoundRelation bindCall(SqlCall callNode, String alias) {
    SqlCall call = unwrapOrdinality(callNode);
    boolean withOrdinality = callNode.getOperator().equals(SyntaxExtensions.WITH_ORDINALITY);
    String name = call.getOperator().getName();
    Subplan subplan = state.tableResolver.findSubplan(new Identifier(name, false));
    if (subplan != null && !withOrdinality && call.getOperator().getNameAsId().isSimple()) {
      return inlineSubplan(subplan, call);
    }
    SqlNode expansion =
        new CatalogFunctionBinder(state, new ExtensionBinder(state, scope, exprBinder))
            .expandCall(call);
    if (expansion != null) {
      return expansion.getKind() == SqlKind.OTHER_FUNCTION
          ? new SetFunctionBinder(state, exprBinder)
              .bindInFrom((SqlCall) expansion, alias, withOrdinality)
          : bindAsValues(List.of(expansion), alias, withOrdinality, call);
    }
    if (call.getOperator().equals(StructureSyntax.ROWS_FROM)) {
      return new SetFunctionBinder(state, exprBinder).bindInFrom(call, alias, withOrdinality);
    } else if (SqlJsonBinder.isScalarFunction(call)) {
      return bindAsValues(List.of(call), alias, withOrdinality, call);
    }
    if (SiteFunctionBinder.isUnregistered(call)) {
      return bindSiteFunction(callNode, alias, List.of());
    }
    if (!FunctionResolver.isSetReturning(name)) {
      return bindAsValues(List.of(call), alias, withOrdinality, call);
    }
    if (name.equals("unnest")
        && call.operandCount() == 1
        && call.operand(0) instanceof SqlCall array
        && array.getKind() == SqlKind.ARRAY_VALUE_CONSTRUCTOR
        && array.operandCount() > 0
        && array.getOperandList().stream().noneMatch(TableFunctionBinder::isStructured)) {
      return bindAsValues(array.getOperandList(), alias, withOrdinality, call);
    }
    return new SetFunctionBinder(state, exprBinder).bindInFrom(call, alias, withOrdinality);
  }

  private BoundRelation bindSiteFunction(
      SqlCall callNode, String alias, List<SqlNode> definitions) {
    SiteFunctionBinder binder = new SiteFunctionBinder(state, unwrapOrdinality(callNode));
    return binder.bindTableFunction(
        binder.bindArguments(exprBinder),
        alias,
        callNode.getOperator().equals(SyntaxExtensions.WITH_ORDINALITY),
        definitions);
  }

  /** Returns whether {@code unnest} may expand this array element to several rows or columns. */
  private static boolean isStructured(SqlNode element) {
    return element.getKind() == SqlKind.ROW
        || element.getKind() == SqlKind.ARRAY_VALUE_CONSTRUCTOR
        || (element instanceof SqlCall cast
            && cast.getKind() == SqlKind.CAST
            && (cast.<TypeName>operand(1).getDimensions() > 0
                || cast.<TypeName>operand(1).getCanonicalName().contains(".")))
        || element instanceof SqlIdentifier;
  }

  /**
   * Builds the scan of a set-returning call. Subqueries among its arguments are computed in a
   * joined input.
   */
  static Rel buildTableFunctionScan(BindState state, Column column, Call function) {
    return buildTableFunctionScan(state, List.of(column), function);
  }

  static Rel buildTableFunctionScan(BindState state, List<Column> columns, Call function) {
    ProjectionBuilder projection = new ProjectionBuilder(input -> false);
    Call callWithoutSubqueries =
        TableFunctionScan.mapArguments(function, projection::prepareArgument);
    Rel rows =
        new TableFunctionScan(columns, state.inheritSourceSpan(function, callWithoutSubqueries));
    Map<Column, Expr> values = projection.buildProjections(value -> value);
    return values.isEmpty()
        ? rows
        : new Join(
            Join.JoinKind.INNER,
            state.appendColumns(Values.createSingleRow(), values),
            rows,
            List.of());
  }

  private BoundRelation bindAsValues(
      List<SqlNode> items, String alias, boolean withOrdinality, SqlNode errorNode) {
    List<List<SqlNode>> rows = new ArrayList<>();
    for (SqlNode item : items) {
      SqlNode ordinal = SqlLiteral.createExactNumeric("" + (rows.size() + 1), SqlParserPos.ZERO);
      rows.add(withOrdinality ? List.of(item, ordinal) : List.of(item));
    }
    BoundRelation valuesRelation =
        new QueryBinder(state)
            .bindRows(exprBinder, rows, (i, label) -> i == 1 ? DataType.BIGINT : null, errorNode);
    List<BoundField> fields = new ArrayList<>();
    for (BoundField field : valuesRelation.fields()) {
      fields.add(field.withName(fields.isEmpty() ? alias : "ordinality"));
    }
    if (!withOrdinality) {
      fields.add(
          new BoundField(
              WholeRowBinder.SCALAR_RESULT_FIELD, fields.getFirst().column(), null, null, true));
    }
    return BoundRelation.of(valuesRelation.rel(), fields);
  }

  private BoundRelation inlineSubplan(Subplan subplan, SqlCall call) {
    List<SqlNode> orderedArguments = orderArguments(subplan, call);
    Map<String, Expr> values = new HashMap<>();
    Map<String, CommonTableExpression> tables = new HashMap<>();
    Map<String, Integer> referenceCounts = CteReferenceCounter.countReferences(subplan.body());
    for (int i = 0; i < orderedArguments.size(); i++) {
      SqlNode argument = orderedArguments.get(i);
      Subplan.Parameter parameter = subplan.parameters().get(i);
      String name = parameter.name();
      if (parameter instanceof Subplan.ValueParameter value) {
        values.put(
            name,
            state.applyAssignmentCast(exprBinder.bindExpression(argument), value.type(), argument));
      } else {
        BoundRelation rows =
            state.callAtPosition(
                argument, () -> bindTableArgument((Subplan.TableParameter) parameter, argument));
        int referenceCount = referenceCounts.getOrDefault(Identifier.foldCase(name), 0);
        tables.put(
            name, new CommonTableExpression(state, name, referenceCount, false, self -> rows));
      }
    }
    SqlSource callerSource = state.source;
    JoinHintScope callerHints = state.hints;
    state.source = subplan.source();
    state.hints = new JoinHintScope();
    try {
      return new QueryBinder(state)
          .bindQuery(subplan.body(), NameScope.createRoot(values).withCtes(tables));
    } finally {
      state.source = callerSource;
      state.hints = callerHints;
    }
  }

  /** Returns the positional and named arguments of {@code call} in parameter order. */
  private List<SqlNode> orderArguments(Subplan subplan, SqlCall call) {
    List<String> names = subplan.parameters().stream().map(Subplan.Parameter::name).toList();
    Map<Integer, SqlNode> argumentsByIndex = new TreeMap<>();
    for (SqlNode argument : call.getOperandList()) {
      int index = argumentsByIndex.size();
      if (argument.getKind() == SqlKind.ARGUMENT_ASSIGNMENT) {
        index = names.indexOf(((SqlCall) argument).<SqlIdentifier>operand(1).getSimple());
        argument = ((SqlCall) argument).operand(0);
      }
      argumentsByIndex.put(index, argument);
    }
    if (call.operandCount() != names.size()
        || argumentsByIndex.size() != names.size()
        || argumentsByIndex.containsKey(-1)) {
      String signature = subplan.name() + "(" + String.join(", ", names) + ")";
      throw state.createError(
          SqlState.UNDEFINED_FUNCTION, "the arguments do not match the subplan " + signature, call);
    }
    return List.copyOf(argumentsByIndex.values());
  }

  private BoundRelation bindTableArgument(Subplan.TableParameter parameter, SqlNode argument) {
    boolean isTable =
        argument instanceof SqlIdentifier
            || argument.isA(SqlKind.QUERY)
            || (argument instanceof SqlCall call
                && state.tableResolver.findSubplan(
                        new Identifier(call.getOperator().getName(), false))
                    != null);
    if (!isTable) {
      throw new SetwiseException(
          SqlState.DATATYPE_MISMATCH, "\"" + parameter.name() + "\" takes a table");
    }
    BoundFromClause from =
        argument instanceof SqlIdentifier || argument.isA(SqlKind.QUERY)
            ? new FromBinder(state, scope, new QueryBlock("FROM")).bindFromClause(argument)
            : BoundFromClause.of(bindTableFunction((SqlCall) argument, ""), "", null);
    ProjectionBuilder projection = new ProjectionBuilder(column -> true);
    List<BoundField> fields = new ArrayList<>();
    for (String column : parameter.columns()) {
      Identifier name = new Identifier(column, false);
      BoundField field = RangeVariable.findField(from.ranges(), name);
      if (field == null) {
        throw NameScope.createColumnNotFoundError(name, from.ranges(), state.tableResolver);
      }
      DataType type = parameter.types().get(fields.size());
      Expr value =
          type.kind().isText() && field.rawText() != null
              ? field.rawText()
              : field.getUncoercedValue();
      // An unconstrained numeric or text parameter accepts a narrower column without a cast, so
      // that its indexes remain usable.
      boolean needsNoCast =
          (type.equals(DataType.NUMERIC) && value.type().kind() == TypeKind.DECIMAL)
              || (type.isUnlimitedText() && value.type().kind() == TypeKind.TEXT);
      fields.add(
          BoundField.of(
              column,
              projection.addColumn(
                  column, needsNoCast ? value : state.applyAssignmentCast(value, type, argument))));
    }
    return BoundRelation.of(
        Project.of(from.rel(), projection.buildProjections(value -> value)), fields);
  }
}
