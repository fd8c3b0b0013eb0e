package dev.setwise.jdbc;

import java.sql.BatchUpdateException;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;

/**
 * Executes a JDBC batch in order, and stops at the first failure with the update counts of the
 * preceding entries.
 */
final class BatchExecutor {
  /** Executes one batch entry and returns its update count. */
  interface EntryExecutor<T> {
    long executeEntry(T entry) throws SQLException;
  }

  private BatchExecutor() {}

  static <T> long[] executeBatch(List<T> entries, EntryExecutor<T> entryExecutor)
      throws BatchUpdateException {
    long[] updateCounts = new long[entries.size()];
    for (int i = 0; i < updateCounts.length; i++) {
      try {
        updateCounts[i] = entryExecutor.executeEntry(entries.get(i));
      } catch (SQLException e) {
        throw createBatchError(e, Arrays.copyOf(updateCounts, i));
      }
    }
    return updateCounts;
  }

  /** Returns the error of the entry that follows those with {@code updateCounts}. */
  static BatchUpdateException createBatchError(SQLException cause, long[] updateCounts) {
    String message = "batch entry " + (updateCounts.length + 1) + ": " + cause.getMessage();
    return new BatchUpdateException(message, cause.getSQLState(), 0, updateCounts, cause);
  }
}
