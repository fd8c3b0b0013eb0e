package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.Binder;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.parse.Command;
import dev.setwise.spi.FileOutput;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;

/** Binds the statements that only add rows: INSERT, INSERT ALL and COPY. */
public final class InsertBinder {
  private final TargetBinder targetBinder;
  private final DmlBinder binder;

  public InsertBinder(TargetBinder targetBinder, DmlBinder binder) {
    this.targetBinder = targetBinder;
    this.binder = binder;
  }

  public List<BoundInsert> bindInsert(Command.Insert insert) {
    return bindInsert(insert, binder.withCtes(insert.with(), null, insert.getChildNodes()), false);
  }

  /** Binds an INSERT. With {@code needsTable}, a file is staged as a table, and not appended to. */
  List<BoundInsert> bindInsert(Command.Insert insert, DmlBinder scope, boolean needsTable) {
    InsertTargetBinder insertTarget =
        new InsertTargetBinder(
            targetBinder,
            scope,
            insert.table(),
            insert.columns(),
            insert.overridesIdentity(),
            needsTable);
    SqlNode query = insert.query();
    List<BoundInsert> boundInserts = new ArrayList<>();
    if (query == null) {
      boundInserts.add(
          insertTarget.bindQuery(
              new Query(Values.createSingleRow(), List.of(), List.of()), List.of()));
    } else if (query.getKind() == SqlKind.VALUES) {
      bindValues(scope, insertTarget, (SqlCall) query, boundInserts);
    } else {
      Query rows =
          scope.bindQuery(
              query,
              Binder.TargetColumns.of(
                  (index, _) -> insertTarget.getExpectedType(index),
                  (index, _) -> insertTarget.getColumn(index)));
      insertTarget.checkValueCount(rows.outputs().size(), query);
      boundInserts.add(
          insertTarget.bindQuery(rows, IntStream.range(0, rows.outputs().size()).boxed().toList()));
    }
    return boundInserts;
  }

  /**
   * Binds VALUES. DEFAULT omits a column, so each group of consecutive rows that omit the same
   * columns is one insert.
   */
  private static void bindValues(
      DmlBinder scope,
      InsertTargetBinder insertTarget,
      SqlCall values,
      List<BoundInsert> boundInserts) {
    List<SqlNode> rows = values.getOperandList();
    int valueCount = getRowValues(rows.get(0)).size();
    insertTarget.checkValueCount(valueCount, values);
    for (int start = 0, end; start < rows.size(); start = end) {
      List<Integer> assignedIndexes = findNonDefaultIndexes(getRowValues(rows.get(start)));
      List<SqlNode> rowGroup = new ArrayList<>();
      for (end = start;
          end < rows.size()
              && findNonDefaultIndexes(getRowValues(rows.get(end))).equals(assignedIndexes);
          end++) {
        List<SqlNode> items = getRowValues(rows.get(end));
        if (items.size() != valueCount) {
          throw scope.createError(
              SqlState.SYNTAX_ERROR,
              "the rows of VALUES must all have the same length",
              rows.get(end));
        }
        rowGroup.add(
            SqlStdOperatorTable.ROW.createCall(
                rows.get(end).getParserPosition(),
                assignedIndexes.stream().map(items::get).toList()));
      }
      SqlNode query = SqlStdOperatorTable.VALUES.createCall(values.getParserPosition(), rowGroup);
      boundInserts.add(
          insertTarget.bindQuery(
              scope.bindQuery(
                  query,
                  (index, label) -> insertTarget.getExpectedType(assignedIndexes.get(index))),
              assignedIndexes));
    }
  }

  private static List<SqlNode> getRowValues(SqlNode row) {
    return ((SqlCall) row).getOperandList();
  }

  private static List<Integer> findNonDefaultIndexes(List<SqlNode> values) {
    return IntStream.range(0, values.size())
        .filter(i -> values.get(i).getKind() != SqlKind.DEFAULT)
        .boxed()
        .toList();
  }

  /**
   * Binds INSERT ALL or INSERT FIRST. The flow is materialized once, with every condition and
   * value, before any target changes.
   */
  public BoundInsertAll bindInsertAll(Command.InsertAll insert) {
    DmlBinder scope = binder.withCtes(insert.with(), null, insert.getChildNodes());
    DmlBinder.RowSource flow = scope.bindRowSource(insert.query());
    Map<Column, Expr> conditions = new LinkedHashMap<>();
    List<Column> guards = new ArrayList<>();
    Rel rel = flow.getRel();
    Expr isAnyBranchTaken = Literal.FALSE;
    for (Command.InsertBranch branch : insert.branches()) {
      Expr isConditionTrue =
          Call.ofPredicate(Call.IS_TRUE, scope.bindCondition(branch.condition(), "WHEN", flow));
      Column guard = new Column("when", DataType.BOOLEAN);
      Column takenColumn = new Column("taken", DataType.BOOLEAN);
      boolean exclusive = insert.first() || branch.condition() == null;
      rel =
          Project.appendColumns(
              rel,
              Map.of(
                  guard,
                  exclusive
                      ? Call.of(
                          Call.CASE,
                          DataType.BOOLEAN,
                          isAnyBranchTaken,
                          Literal.FALSE,
                          isConditionTrue)
                      : isConditionTrue));
      rel =
          Project.appendColumns(
              rel, Map.of(takenColumn, Exprs.buildOr(List.of(isAnyBranchTaken, guard))));
      isAnyBranchTaken = takenColumn;
      guards.add(guard);
      conditions.put(guard, guard);
    }
    Map<Column, Expr> projections = new LinkedHashMap<>(conditions);
    List<BoundInsertAll.IntoClause> intoClauses = new ArrayList<>();
    for (int i = 0; i < guards.size(); i++) {
      for (Command.InsertTarget into : insert.branches().get(i).targets()) {
        DmlBinder.RowSource visibleRows =
            into.values().isEmpty() ? scope.deduplicateColumnNames(flow) : flow;
        intoClauses.add(
            new BoundInsertAll.IntoClause(
                bindIntoClause(scope, visibleRows, rel, into, guards.get(i), projections),
                guards.get(i)));
      }
    }
    return new BoundInsertAll(new Project(rel, projections), intoClauses);
  }

  private BoundInsert bindIntoClause(
      DmlBinder scope,
      DmlBinder.RowSource flow,
      Rel rel,
      Command.InsertTarget into,
      Column guard,
      Map<Column, Expr> projections) {
    InsertTargetBinder insertTarget =
        new InsertTargetBinder(targetBinder, scope, into.table(), into.columns(), false, false);
    List<SqlNode> nodes =
        into.values().isEmpty() ? scope.expandStar(flow, into.table()) : into.values();
    insertTarget.checkValueCount(nodes.size(), into.table());
    List<Integer> assignedIndexes = findNonDefaultIndexes(nodes);
    List<Column> columns = new ArrayList<>();
    List<String> labels = new ArrayList<>();
    for (int index : assignedIndexes) {
      SqlNode node = nodes.get(index);
      Expr value =
          scope.bindStoredValue(
              node,
              insertTarget.getColumn(index),
              insertTarget.getExpectedType(index),
              "VALUES",
              flow);
      labels.add(
          node instanceof SqlIdentifier name
              ? Identifier.fromLastPart(name).text()
              : "column" + (index + 1));
      Column column =
          value instanceof Column inputColumn
              ? inputColumn
              : new Column(labels.get(labels.size() - 1), value.type());
      projections.put(column, value instanceof Column ? value : Exprs.buildCaseWhen(guard, value));
      columns.add(column);
    }
    Rel rows = new Filter(new Project(rel, new LinkedHashMap<>(projections)), List.of(guard));
    return insertTarget.bindQuery(new Query(rows, columns, labels), assignedIndexes);
  }

  public BoundInsert bindCopy(Command.Copy copy) {
    TargetLocation location =
        binder.callAtPosition(
            copy.file(), () -> targetBinder.getResolver().resolveLocation(copy.file(), false));
    if (!location.isFile()) {
      throw binder
          .createError(
              SqlState.WRONG_OBJECT_TYPE,
              "COPY requires a file target, but server "
                  + location.site().getName()
                  + " is not a directory",
              copy.file())
          .withHint("Write INSERT or LOAD for a table.");
    }
    Query query = binder.bindQuery(copy.query(), Binder.TargetColumns.ANY);
    FileOutput.Mode mode = copy.overwrite() ? FileOutput.Mode.OVERWRITE : FileOutput.Mode.CREATE;
    return targetBinder.bindFileWrite(copy.file(), location, mode, true, query);
  }
}
