package dev.setwise.planner.dml;

import com.google.common.collect.AbstractIterator;
import dev.setwise.core.error.Closeables;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import java.util.Iterator;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Factory methods for row streams and batches. */
public final class RowStreams {
  private RowStreams() {}

  /** Applies {@code mapper} to each batch, and skips empty results. */
  public static RowStream mapBatches(RowStream rows, UnaryOperator<RowBatch> mapper) {
    return RowStream.of(
        () -> {
          for (RowBatch batch = rows.readNextBatch(); batch != null; batch = rows.readNextBatch()) {
            RowBatch mappedBatch = mapper.apply(batch);
            if (mappedBatch.getRowCount() > 0) {
              return mappedBatch;
            }
          }
          return null;
        },
        rows::close);
  }

  /** Returns a batch of {@code rowCount} rows with uninitialized values. */
  public static RowBatch allocateBatch(List<DataType> types, int rowCount) {
    RowBatch batch = new RowBatch(types, rowCount);
    for (int row = 0; row < rowCount; row++) {
      batch.addRow();
    }
    return batch;
  }

  /** Returns the columns of {@code left} and {@code right}, which have the same number of rows. */
  static RowStream zipRows(RowStream left, RowStream right, List<DataType> rightTypes) {
    Iterator<List<@Nullable Object>> rightRows = iterateRows(right);
    RowStream zipped =
        mapBatches(
            left,
            batch -> {
              RowBatch rightBatch = new RowBatch(rightTypes, batch.getRowCount());
              for (int row = 0; row < batch.getRowCount(); row++) {
                rightBatch.appendRow(rightRows.next());
              }
              return appendColumns(batch, rightBatch);
            });
    return RowStream.of(
        zipped::readNextBatch, () -> Closeables.closeAll(List.of(left, right), RowStream::close));
  }

  /** Returns an iterator that reads {@code rows} on demand, and does not close them. */
  static Iterator<List<@Nullable Object>> iterateRows(RowStream rows) {
    return new AbstractIterator<>() {
      private @Nullable RowBatch batch;
      private int nextRow;

      @Override
      protected @Nullable List<@Nullable Object> computeNext() {
        if (batch == null || nextRow == batch.getRowCount()) {
          batch = rows.readNextBatch();
          nextRow = 0;
        }
        return batch == null ? endOfData() : batch.getRow(nextRow++);
      }
    };
  }

  static RowBatch appendColumns(RowBatch left, RowBatch right) {
    return RowBatch.of(
        Stream.of(left, right)
            .flatMap(batch -> IntStream.range(0, batch.getColumnCount()).mapToObj(batch::getColumn))
            .toList(),
        left.getRowCount());
  }

  /** Appends a BIGINT column that numbers the rows from 0. */
  static RowStream appendRowIndex(RowStream rows) {
    long[] nextIndex = {0};
    return mapBatches(
        rows,
        batch -> {
          RowBatch indexes = allocateBatch(List.of(DataType.BIGINT), batch.getRowCount());
          for (int row = 0; row < batch.getRowCount(); row++) {
            indexes.getColumn(0).setLong(row, nextIndex[0]++);
          }
          return appendColumns(batch, indexes);
        });
  }
}
