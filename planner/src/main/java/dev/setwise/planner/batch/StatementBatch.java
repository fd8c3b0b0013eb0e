package dev.setwise.planner.batch;

import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.mapping.CompletedResult;
import dev.setwise.planner.parse.GeneratedKeys;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The entries of a batch, and the results of those that have been executed. */
public final class StatementBatch {
  final List<? extends List<? extends @Nullable Object>> entries;
  final @Nullable GeneratedKeys requestedKeys;
  private final long[] updateCounts;
  private int executedCount;
  private List<String> keyNames = List.of();
  private List<DataType> keyTypes = List.of();
  private final List<RowBatch> keyBatches = new ArrayList<>();
  private final Set<Notice> notices = new LinkedHashSet<>();

  /**
   * Creates a batch in which each entry has a value for each {@code ?} parameter.
   *
   * @param requestedKeys the columns to return for each written row; null for none
   */
  public StatementBatch(
      List<? extends List<? extends @Nullable Object>> entries,
      @Nullable GeneratedKeys requestedKeys) {
    this.entries = entries;
    this.requestedKeys = requestedKeys;
    this.updateCounts = new long[entries.size()];
  }

  /**
   * Returns the update count of each executed entry. After a failure, the next entry has failed.
   */
  public long[] getUpdateCounts() {
    return Arrays.copyOf(updateCounts, executedCount);
  }

  /** Returns the requested keys of the executed entries, and their warnings. */
  public StatementResult getKeys() {
    return new CompletedResult(
        keyNames, keyTypes, RowStream.of(keyBatches), -1, List.copyOf(notices));
  }

  int getExecutedCount() {
    return executedCount;
  }

  void addUpdateCounts(long... counts) {
    System.arraycopy(counts, 0, updateCounts, executedCount, counts.length);
    executedCount += counts.length;
  }

  void addNotices(List<Notice> newNotices) {
    notices.addAll(newNotices);
  }

  /** Reads {@code rows}, keeps them if keys are requested, and returns their count. */
  long addKeys(List<String> names, List<DataType> types, RowStream rows) {
    long rowCount = 0;
    for (RowBatch batch = rows.readNextBatch(); batch != null; batch = rows.readNextBatch()) {
      rowCount += batch.getRowCount();
      if (requestedKeys != null) {
        keyBatches.add(batch);
      }
    }
    if (requestedKeys != null) {
      if (!keyNames.isEmpty() && !types.equals(keyTypes)) {
        throw new SetwiseException(
            SqlState.DATATYPE_MISMATCH,
            "the entry was executed, but returns "
                + types
                + " where earlier ones return "
                + keyTypes);
      }
      keyNames = names;
      keyTypes = types;
    }
    return rowCount;
  }
}
