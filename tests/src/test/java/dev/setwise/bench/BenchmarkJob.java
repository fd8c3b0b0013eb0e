package dev.setwise.bench;

import java.sql.SQLException;

/** One contender's repeatable implementation of a workload. Only {@link #runIteration} is timed. */
interface BenchmarkJob extends AutoCloseable {
  /** Executes the workload once, and reads every result row into {@code rows}. */
  void runIteration(RowCollector rows) throws Exception;

  /**
   * Restores the initial state before each iteration, for example by truncating a load's target
   * table.
   */
  default void resetState() throws Exception {}

  /**
   * Reads the last iteration's output into {@code rows}, for a job that writes rows instead of
   * returning them.
   */
  default void readWrittenRows(RowCollector rows) throws Exception {}

  /** Returns the bytes that the last iteration transferred between sites, or -1 if unknown. */
  default long getTransferredBytes() throws Exception {
    return -1;
  }

  /** Reads the clock that times an iteration, which by default measures elapsed time. */
  default long readClockNanos() {
    return System.nanoTime();
  }

  /** Collects further statistics after the last iteration succeeded. Not timed. */
  default void recordStatistics() throws Exception {}

  /** Cancels an iteration that exceeds the timeout. Called from another thread. */
  default void cancelIteration() throws SQLException {}

  @Override
  default void close() throws SQLException {}
}
