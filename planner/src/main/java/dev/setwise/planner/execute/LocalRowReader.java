package dev.setwise.planner.execute;

import com.google.common.base.Preconditions;
import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.KeyFilter;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.catalog.ScanPredicate;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteSession;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Reads files and buffered rows, applying column selection and LIMIT without a SQL engine. */
final class LocalRowReader {
  private LocalRowReader() {}

  static RowStream readRows(
      Rel rel,
      List<Column> outputs,
      Supplier<SiteSession> fileSession,
      Function<Expr, @Nullable Object> getLeafValue) {
    if (rel instanceof BufferedValues bufferedRows) {
      return selectColumns(
          RowStream.of(bufferedRows.getBatches()), bufferedRows.getColumns(), outputs);
    }
    if (rel instanceof Scan scan) {
      List<Column> distinctOutputs = List.copyOf(new LinkedHashSet<>(outputs));
      List<ColumnProfile> sources = distinctOutputs.stream().map(scan::getSourceColumn).toList();
      TableProfile table = ScanPredicate.bindParameters(scan.getTableProfile(), getLeafValue);
      return selectColumns(fileSession.get().scanTable(table, sources), distinctOutputs, outputs);
    }
    Rel input = rel instanceof Filter ? rel.getChild() : rel;
    if ((input instanceof KeyFilter ? input.getChild() : input) instanceof Scan scan) {
      RowFilter rowFilter =
          rel instanceof Filter filter
              ? RowFilter.of(new Filter(scan, filter.getConditions()), getLeafValue)
              : RowFilter.NONE;
      if (input instanceof KeyFilter keys) {
        rowFilter =
            rowFilter.withKeys(
                scan.getSourceColumn(keys.getKeyColumns().getFirst()),
                keys.getKeyBatch().getColumn(0),
                keys.getKeyBatch().getRowCount());
      }
      List<ColumnProfile> sources = outputs.stream().map(scan::getSourceColumn).toList();
      return fileSession.get().scanMatchingRows(scan.getTableProfile(), sources, rowFilter);
    }
    Expr limit = rel instanceof Sort sort ? sort.getLimit() : null;
    Object count = limit == null ? null : ExprEvaluator.evaluateExpr(limit, getLeafValue);
    if (count instanceof Long limitValue && limitValue < 0) {
      throw new SetwiseException(
          SqlState.INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, "LIMIT must not be negative");
    }
    Preconditions.checkState(!(rel instanceof Filter), "the input of a filter must be a scan");
    RowStream rows = readRows(rel.getChild(), outputs, fileSession, getLeafValue);
    return count == null ? rows : limitRows(rows, (Long) count);
  }

  /** Returns whether {@code rel} only selects columns from buffered rows. */
  static boolean isBuffered(Rel rel) {
    return rel instanceof BufferedValues
        || (rel instanceof Project project
            && project.isColumnSelection()
            && isBuffered(rel.getChild()));
  }

  static BufferedValues bufferRows(Rel rel, Function<Expr, @Nullable Object> getLeafValue) {
    if (rel instanceof BufferedValues bufferedRows) {
      return bufferedRows;
    }
    Supplier<SiteSession> unavailableSession =
        () -> {
          throw new IllegalStateException("rel must read only buffered rows, but it scans a file");
        };
    CountingRowStream rows =
        new CountingRowStream(readRows(rel, rel.getColumns(), unavailableSession, getLeafValue), 0);
    rows.bufferUpTo(Double.MAX_VALUE, Long.MAX_VALUE);
    return new BufferedValues(rel.getColumns(), rows.getBufferedBatches());
  }

  private static RowStream selectColumns(
      RowStream rows, List<Column> inputColumns, List<Column> outputs) {
    int[] indexes = outputs.stream().mapToInt(inputColumns::indexOf).toArray();
    return inputColumns.equals(outputs)
        ? rows
        : mapBatches(rows, batch -> batch.selectColumns(indexes));
  }

  /** Returns a stream with the row count of {@code rows} and a single column of zeros. */
  static RowStream addDummyColumn(RowStream rows) {
    return mapBatches(
        rows,
        batch -> {
          RowBatch zeros = new RowBatch(List.of(DataType.BIGINT), batch.getRowCount());
          for (int row = 0; row < batch.getRowCount(); row++) {
            zeros.addRow();
          }
          return zeros;
        });
  }

  private static RowStream limitRows(RowStream rows, long count) {
    long[] remaining = {count};
    return mapBatches(
        rows,
        batch -> {
          RowBatch limitedBatch =
              batch.limitRows((int) Math.min(remaining[0], batch.getRowCount()));
          remaining[0] -= limitedBatch.getRowCount();
          return limitedBatch.getRowCount() == 0 ? null : limitedBatch;
        });
  }

  /** Applies {@code mapper} to each batch. A null result ends the stream. */
  static RowStream mapBatches(RowStream rows, Function<RowBatch, @Nullable RowBatch> mapper) {
    return new RowStream() {
      @Override
      public @Nullable RowBatch readNextBatch() {
        RowBatch batch = rows.readNextBatch();
        return batch == null ? null : mapper.apply(batch);
      }

      @Override
      public void close() {
        rows.close();
      }
    };
  }
}
