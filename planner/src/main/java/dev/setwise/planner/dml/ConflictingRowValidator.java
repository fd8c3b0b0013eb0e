package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.SetwiseException;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Validates the proposed rows that an emulated ON CONFLICT does not insert. PostgreSQL checks NOT
 * NULL and CHECK before it looks for a conflict.
 */
final class ConflictingRowValidator {
  private final ExecutionContext executionContext;
  private final TargetTable target;
  private final List<ColumnProfile> columns;
  private final List<Column> values;
  private final List<ColumnProfile> conflictColumns;
  private final BufferedRelation proposedRows;
  private final BitSet insertedRows = new BitSet();

  /** {@code proposedRows} starts with the inserted values, and ends with each row's index. */
  ConflictingRowValidator(
      ExecutionContext executionContext, BoundUpsert upsert, BufferedRelation proposedRows) {
    this.executionContext = executionContext;
    this.target = upsert.findTarget();
    this.columns = upsert.insert().columns();
    this.values = columns.stream().map(upsert::getExcluded).toList();
    this.conflictColumns = upsert.conflictColumns();
    this.proposedRows = proposedRows;
  }

  /** Excludes {@code newRows}, which their insert validates. */
  void excludeRows(BufferedRelation newRows) {
    try (RowStream rows = newRows.readRows(List.of(newRows.getColumns().getLast()))) {
      for (RowBatch batch = rows.readNextBatch(); batch != null; batch = rows.readNextBatch()) {
        for (int row = 0; row < batch.getRowCount(); row++) {
          insertedRows.set(getRowIndex(batch, row));
        }
      }
    }
  }

  private static int getRowIndex(RowBatch batch, int row) {
    return Math.toIntExact(batch.getColumn(batch.getColumnCount() - 1).getLong(row));
  }

  /** Validates the other rows, each of which must conflict with a stored row. */
  void validateRows() {
    if (insertedRows.cardinality() == proposedRows.getRowCount()) {
      return;
    }
    if (target.getWriteDialect().supportsOnConflict()) {
      if (proposeRows("ON CONFLICT " + writeConflictTarget() + "DO NOTHING") > 0) {
        throw new SnapshotIsolation(executionContext, target)
            .createSerializationFailure("deleted a row with which this statement conflicts");
      }
      return;
    }
    validateNotNull();
    String clause = findConstraintCheckClause();
    if (clause != null) {
      proposeRows(clause);
    }
  }

  private String writeConflictTarget() {
    List<String> names =
        conflictColumns.stream()
            .map(column -> target.dialect().quoteIdentifier(column.name()))
            .toList();
    return names.isEmpty() ? "" : "(" + String.join(", ", names) + ") ";
  }

  private @Nullable String findConstraintCheckClause() {
    return target
        .getWriteDialect()
        .findConstraintCheckClause(executionContext.getSession(target.getSite()), target.table());
  }

  private RowStream readConflictingRows() {
    return proposedRows
        .readRows(proposedRows.getColumns())
        .filterRows((batch, row) -> !insertedRows.get(getRowIndex(batch, row)));
  }

  /** Sends the rows in an INSERT that ends with {@code clause}, and returns its update count. */
  private long proposeRows(String clause) {
    return InsertExecutor.createWithoutCasts(executionContext, target, columns, values)
        .withStatementRunner((emitter, insert) ->
            new DmlStatementBuilder(executionContext, target, emitter, target.table().reference())
                .executeStatement(insert + " " + clause))
        .insertRows(readConflictingRows());
  }

  private void validateNotNull() {
    List<ColumnProfile> requiredColumns =
        target.table().columns().stream()
            .filter(column -> !column.nullable() && !column.hidden() && !target.isCounter(column))
            .filter(column -> columns.contains(column) || !target.hasDefault(column))
            .toList();
    try (RowStream rows = readConflictingRows()) {
      for (RowBatch batch = rows.readNextBatch(); batch != null; batch = rows.readNextBatch()) {
        for (ColumnProfile column : requiredColumns) {
          int index = columns.indexOf(column);
          for (int row = 0; row < batch.getRowCount(); row++) {
            if (index < 0 || batch.getColumn(index).isNull(row)) {
              throw AssignmentCast.addColumnName(
                  target.getColumnName(column),
                  new SetwiseException(
                      SqlState.NOT_NULL_VIOLATION, "null value violates not-null constraint"));
            }
          }
        }
      }
    }
  }
}
