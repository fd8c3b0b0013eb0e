package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.TableFunctionScan;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.function.RecordForms;
import dev.setwise.core.function.RecordTypes;
import dev.setwise.core.function.TableFunctions;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.parse.StructureSyntax;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;

/** Binds the built-in set-returning functions, in FROM and in a select list. */
final class SetFunctionBinder {
  private final BindState state;
  private final ExprBinder exprBinder;

  SetFunctionBinder(BindState state, ExprBinder exprBinder) {
    this.state = state;
    this.exprBinder = exprBinder;
  }

  /** Binds a call or ROWS FROM in a FROM clause. */
  BoundRelation bindInFrom(SqlCall call, String alias, boolean withOrdinality) {
    List<Call> functions = new ArrayList<>();
    for (SqlNode node :
        call.getOperator().equals(StructureSyntax.ROWS_FROM)
            ? call.getOperandList()
            : List.<SqlNode>of(call)) {
      addFunctions((SqlCall) node, functions);
    }
    if (functions.size() == 1
        && call.getKind() == SqlKind.OTHER_FUNCTION
        && SiteFunctionBinder.hasSiteColumns(functions.getFirst())) {
      return new SiteFunctionBinder(state, call)
          .bindTableFunction(
              SiteCallResolver.CallArguments.ofPositional(functions.getFirst().args()),
              alias,
              withOrdinality,
              List.of());
    }
    List<Column> columns = new ArrayList<>();
    for (Call function : functions) {
      columns.addAll(createColumns(function, functions.size() == 1 ? alias : function.name()));
    }
    if (withOrdinality) {
      columns.add(new Column("ordinality", DataType.BIGINT));
    }
    Rel rows = buildScan(state, columns, functions, withOrdinality);

    // An array of rows is expanded to the rows' fields.
    Map<Column, Expr> recordFields = new LinkedHashMap<>();
    List<BoundField> fields = new ArrayList<>();
    for (Column column : columns) {
      boolean isRecord = RecordTypes.isRecord(column.type());
      Iterator<Column> declarations =
          (isRecord ? RecordTypes.listFields(column.type()) : List.of(column)).iterator();
      for (Expr value : isRecord ? RecordForms.listFields(column) : List.<Expr>of(column)) {
        String name = declarations.next().getName();
        Column output = isRecord ? new Column(name, value.type()) : column;
        if (isRecord) {
          recordFields.put(output, value);
        }
        fields.add(BoundField.of(name, output));
      }
    }
    if (columns.size() == 1 && recordFields.isEmpty()) {
      fields.add(
          new BoundField(WholeRowBinder.SCALAR_RESULT_FIELD, columns.getFirst(), null, null, true));
    }
    return BoundRelation.of(state.appendColumns(rows, recordFields), fields);
  }

  /** In FROM, {@code unnest} of several arrays is one call for each. */
  private void addFunctions(SqlCall call, List<Call> functions) {
    String name = call.getOperator().getName();
    if (!FunctionResolver.isSetReturning(name)) {
      throw state
          .createError(
              SqlState.FEATURE_NOT_SUPPORTED,
              "ROWS FROM supports only built-in set-returning functions, not " + name,
              call)
          .withHint("Call each function WITH ORDINALITY, and join them by the ordinal.");
    }
    List<Expr> args = exprBinder.bindExpressions(call.getOperandList());
    boolean isZipped = name.equals("unnest") && args.size() > 1;
    for (List<Expr> callArgs : isZipped ? args.stream().map(List::of).toList() : List.of(args)) {
      functions.add(exprBinder.bindSetReturningCall(call, callArgs));
    }
  }

  /** Creates the result columns. One that the function does not name gets {@code defaultName}. */
  private static List<Column> createColumns(Call function, String defaultName) {
    List<Call> columnCalls = TableFunctions.listColumnCalls(function);
    if (columnCalls.size() == 2) {
      return List.of(new Column("key", DataType.TEXT), new Column("value", function.type()));
    }
    boolean isNamed = function.name().contains("_array_elements");
    return List.of(new Column(isNamed ? "value" : defaultName, function.type()));
  }

  /** Returns the type of {@code function} in a select list, where several columns are one row. */
  static DataType getValueType(Call function) {
    List<Column> columns = createColumns(function, "");
    return columns.size() == 1 ? function.type() : RecordTypes.of(columns);
  }

  /**
   * Builds the rows of a select list's {@code functions}, which advance together until all are
   * exhausted. Each produces the corresponding column of {@code outputs}.
   */
  static Rel buildSelectListRows(
      BindState state, List<Call> functions, Collection<Column> outputs) {
    List<Column> columns = new ArrayList<>();
    Map<Column, Expr> records = new LinkedHashMap<>();
    Iterator<Column> remainingOutputs = outputs.iterator();
    for (Call function : functions) {
      Column output = remainingOutputs.next();
      List<Column> fields = createColumns(function, "");
      columns.addAll(fields.size() == 1 ? List.of(output) : fields);
      if (fields.size() > 1) {
        Expr record =
            RecordForms.buildRecord(
                fields.stream().map(Column::getName).toList(), List.copyOf(fields), state.zone);
        records.put(output, Exprs.buildCaseWhen(Exprs.buildIsNotNull(fields.getFirst()), record));
      }
    }
    return state.appendColumns(buildScan(state, columns, functions, false), records);
  }

  private static Rel buildScan(
      BindState state, List<Column> columns, List<Call> functions, boolean withOrdinality) {
    Call first = functions.getFirst();
    if (columns.size() == 1) {
      return TableFunctionBinder.buildTableFunctionScan(state, columns, first);
    }
    for (Call function : functions) {
      if (function.getSiteFunction() != null) {
        throw new SetwiseException(
                SqlState.FEATURE_NOT_SUPPORTED,
                "the site function "
                    + function.name()
                    + " cannot be numbered or combined with another set-returning call")
            .withHint("Call it alone in FROM.");
      }
    }
    return TableFunctionBinder.buildTableFunctionScan(
        state,
        columns,
        state.inheritSourceSpan(first, TableFunctionScan.combineCalls(functions, withOrdinality)));
  }
}
