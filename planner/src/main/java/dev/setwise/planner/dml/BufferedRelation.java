package dev.setwise.planner.dml;

import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.SiteProfile;
import java.util.List;

/** Rows that a statement buffers in order, and can read in later queries until it ends. */
final class BufferedRelation {
  private final ExecutionContext executionContext;
  private final List<Column> columns;
  private final SpillBuffer buffer;

  /** Creates an empty relation with the distinct {@code columns}. */
  BufferedRelation(ExecutionContext executionContext, List<Column> columns) {
    this.executionContext = executionContext;
    this.columns = List.copyOf(columns);
    this.buffer = executionContext.createBuffer(Column.getTypes(columns));
  }

  /** Executes the query {@code rel}, and buffers its {@code columns}. */
  static BufferedRelation of(ExecutionContext executionContext, Rel rel, List<Column> columns) {
    return new BufferedRelation(executionContext, columns)
        .addRows(executionContext.streamRows(rel, columns));
  }

  List<Column> getColumns() {
    return columns;
  }

  long getRowCount() {
    return buffer.getRowCount();
  }

  void addBatch(RowBatch batch) {
    buffer.addBatch(batch);
  }

  /** Adds {@code rows} and closes them. */
  BufferedRelation addRows(RowStream rows) {
    buffer.addRows(rows);
    return this;
  }

  RowStream readRows(List<Column> outputs) {
    int[] indexes = outputs.stream().mapToInt(columns::indexOf).toArray();
    return RowStreams.mapBatches(buffer.readRows(), batch -> batch.selectColumns(indexes));
  }

  boolean isInMemory() {
    return buffer.getBatchesInMemory() != null;
  }

  /** Returns a leaf with the rows, which keeps their order only if they are in memory. */
  Rel toRel() {
    List<RowBatch> batches = buffer.getBatchesInMemory();
    if (batches != null) {
      return getRowCount() == 0
          ? new Values(columns, List.of())
          : new BufferedValues(columns, batches);
    }
    TargetTable table = executionContext.createWorkTable(SiteProfile.STAGING, columns);
    executionContext
        .getSession(SiteProfile.STAGING)
        .loadRows(table.table(), table.table().columns(), buffer.readRows());
    return executionContext.prepareScan(table, columns, List.of(), getRowCount());
  }
}
