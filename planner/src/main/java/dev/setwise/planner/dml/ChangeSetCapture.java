package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.parse.Command;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Applies the clauses of a stored change set, and captures the changed rows. Where the site has no
 * RETURNING clause, updated rows are read back by key, and deleted rows come from the change set.
 */
final class ChangeSetCapture {
  private final ExecutionContext executionContext;
  private final DmlOperation operation;
  private final TargetTable target;
  private final ChangeCapture capture;

  ChangeSetCapture(
      ExecutionContext executionContext, DmlOperation operation, ChangeCapture capture) {
    this.executionContext = executionContext;
    this.operation = operation;
    this.target = operation.target();
    this.capture = capture;
  }

  /** Returns whether the site's UPDATE and DELETE return the rows themselves. */
  boolean isNative() {
    return target.getWriteDialect().supportsUpdateReturning();
  }

  private boolean canReadBack() {
    return !target.table().isWorkTable() && !target.getRowIdentity().isEmpty();
  }

  /** Returns the columns that the change set must carry. */
  List<Column> getCarriedColumns() {
    List<Column> columns = new ArrayList<>(capture.sourceColumns);
    if (!isNative()
        && (!canReadBack() || operation.getActions().contains(Command.MergeAction.DELETE))) {
      capture
          .storedColumns
          .values()
          .forEach(stored -> columns.add(TargetTable.getScanColumn(operation.scan(), stored)));
    }
    return columns;
  }

  List<Column> getSourceColumns(ChangeSet changeSet) {
    return capture.sourceColumns.stream().map(changeSet::getCarried).toList();
  }

  long insertRows(ChangeSet changeSet, Rel rows, DmlOperation.BoundWhenClause clause) {
    List<Column> inputs = clause.values().values().stream().map(Column.class::cast).toList();
    InsertExecutor executor =
        InsertExecutor.of(
            executionContext, target, List.copyOf(clause.values().keySet()), inputs, true);
    Rel orderedRows =
        capture.orderColumn == null
            ? rows
            : InsertCapture.sortBy(rows, changeSet.getCarried(capture.orderColumn));
    return new InsertCapture(executionContext, executor, capture)
        .insertRows(orderedRows, getSourceColumns(changeSet));
  }

  /** Executes {@code statement} with a RETURNING clause, if that {@link #isNative}. */
  long executeReturning(
      DmlStatementBuilder builder,
      String statement,
      List<Column> sourceColumns,
      Command.MergeAction action) {
    return builder.executeReturning(
        statement, sourceColumns, capture.storedColumns, batch -> capture.addBatch(action, batch));
  }

  /**
   * Captures {@code rows} of a change set, after {@code clause} has changed {@code rowCount} rows.
   */
  void captureRows(
      ChangeSet changeSet, Rel rows, DmlOperation.BoundWhenClause clause, long rowCount) {
    boolean isUpdate =
        clause.action() == Command.MergeAction.UPDATE && !capture.storedColumns.isEmpty();
    Map<Column, Expr> outputs = new LinkedHashMap<>();
    capture.sourceColumns.forEach(column -> outputs.put(column, changeSet.getCarried(column)));
    Rel input = rows;
    if (isUpdate && canReadBack()) {
      Scan scan = target.createScan();
      List<Expr> conditions =
          TargetTable.buildKeyConditions(
              scan,
              target.getRowIdentity(),
              column ->
                  clause
                      .values()
                      .getOrDefault(
                          column, Objects.requireNonNull(changeSet.rowIdentity().get(column))));
      input = new Join(Join.JoinKind.INNER, rows, scan, conditions);
      capture.storedColumns.forEach(
          (column, stored) -> outputs.put(column, TargetTable.getScanColumn(scan, stored)));
    } else {
      if (isUpdate) {
        capture.requirePredictable(executionContext, target, column -> isSetBySite(clause, column));
      }
      capture.storedColumns.forEach((column, stored) -> {
        Expr oldValue = changeSet.getCarried(TargetTable.getScanColumn(operation.scan(), stored));
        outputs.put(
            column,
            clause.defaults().contains(stored)
                ? Literal.ofNull(column.type())
                : Exprs.buildCast(clause.values().getOrDefault(stored, oldValue), column.type()));
      });
    }
    Column duplicateCount = changeSet.duplicateCount();
    if (duplicateCount != null) {
      outputs.put(duplicateCount, duplicateCount);
    }
    RowStream stream =
        executionContext.streamRows(new Project(input, outputs), List.copyOf(outputs.keySet()));
    long capturedCount =
        capture.addRows(clause.action(), duplicateCount == null ? stream : repeatRows(stream));
    // A cascade may delete a row before the statement does, so a DELETE can count fewer rows.
    if (clause.action() == Command.MergeAction.UPDATE) {
      ChangeCapture.requireSameCount(target, rowCount, capturedCount);
    }
  }

  private boolean isSetBySite(DmlOperation.BoundWhenClause clause, ColumnProfile column) {
    return !target.table().isWorkTable()
        && (target.writeMetadata().getColumnMetadata(column).generated()
            || (clause.defaults().contains(column) && target.hasDefault(column))
            || executionContext
                .getTransaction()
                .withSession(
                    target.getSite(),
                    session ->
                        target.getWriteDialect().changesOnUpdate(session, target.table(), column)));
  }

  /** Repeats each row as often as its last column states, and removes that column. */
  private RowStream repeatRows(RowStream rows) {
    List<DataType> types = Column.getTypes(capture.getRequestedColumns());
    return RowStreams.mapBatches(
        rows,
        batch -> {
          RowBatch repeated = new RowBatch(types, batch.getRowCount());
          for (int row = 0; row < batch.getRowCount(); row++) {
            for (long count = batch.getColumn(types.size()).getLong(row); count > 0; count--) {
              repeated.appendRow(batch.getRow(row));
            }
          }
          return repeated;
        });
  }
}
