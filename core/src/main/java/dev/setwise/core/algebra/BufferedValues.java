package dev.setwise.core.algebra;

import dev.setwise.core.type.RowBatch;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A small set of rows that the executor buffers in memory, and can bind as parameters of a site's
 * SQL.
 */
public final class BufferedValues extends Rel {
  private final List<Column> outputColumns;
  private final List<RowBatch> batches;
  private final int uniqueColumnIndex;

  public BufferedValues(List<Column> columns, List<RowBatch> batches) {
    this(columns, batches, -1);
  }

  private BufferedValues(List<Column> columns, List<RowBatch> batches, int uniqueColumnIndex) {
    super(List.of());
    this.uniqueColumnIndex = uniqueColumnIndex;
    this.outputColumns = columns;
    this.batches = batches;
  }

  public List<RowBatch> getBatches() {
    return batches;
  }

  /** Returns these rows, with the hint for their site that {@code column} has no duplicate. */
  public BufferedValues withUniqueColumn(Column column) {
    return new BufferedValues(outputColumns, batches, outputColumns.indexOf(column));
  }

  /** Returns the index of the column of {@link #withUniqueColumn}, or -1. */
  public int getUniqueColumnIndex() {
    return uniqueColumnIndex;
  }

  public int countRows() {
    return batches.stream().mapToInt(RowBatch::getRowCount).sum();
  }

  /** Returns the values of the column at {@code columnIndex}, across all batches. */
  public List<@Nullable Object> getColumnValues(int columnIndex) {
    List<@Nullable Object> values = new ArrayList<>(countRows());
    for (RowBatch batch : batches) {
      for (int row = 0; row < batch.getRowCount(); row++) {
        values.add(batch.getColumn(columnIndex).getObject(row));
      }
    }
    return values;
  }

  @Override
  protected List<Column> deriveColumns() {
    return outputColumns;
  }

  @Override
  public Rel withInputs(List<Rel> newInputs) {
    return this;
  }

  @Override
  public Rel mapExpressions(UnaryOperator<Expr> mapper) {
    return new BufferedValues(mapColumns(outputColumns, mapper), batches, uniqueColumnIndex);
  }
}
