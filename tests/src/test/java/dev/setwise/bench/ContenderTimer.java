package dev.setwise.bench;

import com.google.common.base.Throwables;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Runs one contender's iterations: the first retains its rows, the following ones warm up, and the
 * remaining ones are timed.
 */
final class ContenderTimer {
  private static final int MAX_ITERATIONS = 10_000;
  private static final Duration LONG_ITERATION_THRESHOLD = Duration.ofSeconds(5);
  private static final Duration MIN_MEASUREMENT_TIME = Duration.ofSeconds(1);

  private final List<Long> samplesNanos = new ArrayList<>();
  private final BenchmarkContender contender;
  private final Duration timeout;
  private BenchmarkJob job;
  private RowCollector rows;
  private long expectedRowCount;
  private BenchmarkResults.Measurement measurement;

  ContenderTimer(BenchmarkContender contender, Duration timeout) {
    this.contender = contender;
    this.timeout = timeout;
  }

  ContenderTimer runWarmUp(long budgetNanos) {
    try {
      job = contender.jobFactory().call();
      RowCollector retainedRows = RowCollector.createRetaining();
      long firstIterationNanos = callWithTimeout(0, () -> timeIteration(retainedRows));
      expectedRowCount = retainedRows.getRowCount();
      job.readWrittenRows(retainedRows);
      rows = retainedRows;
      if (firstIterationNanos > Math.max(LONG_ITERATION_THRESHOLD.toNanos(), budgetNanos * 8)) {
        // Warm-up has little effect on an iteration this long, and repeating it would double the
        // benchmark's duration.
        recordMeasurement(List.of(firstIterationNanos));
      } else if (firstIterationNanos < budgetNanos * 2) {
        runIterations(budgetNanos);
      }
    } catch (Exception e) {
      recordFailure(e);
    }
    return this;
  }

  /**
   * Returns the first iteration's rows, or null if it failed. They are large, so they are released
   * unless {@code retain} is true.
   */
  RowCollector takeRows(boolean retain) {
    RowCollector result = rows;
    rows = retain ? result : null;
    return result;
  }

  /**
   * Times the job for one round of {@code roundNanos}, unless its samples already exceed the time
   * budget.
   */
  void measureRound(long roundNanos, long budgetNanos) {
    long elapsedNanos = samplesNanos.stream().mapToLong(Long::longValue).sum();
    try {
      if (measurement == null
          && elapsedNanos < Math.max(budgetNanos, MIN_MEASUREMENT_TIME.toNanos())) {
        samplesNanos.addAll(runIterations(roundNanos));
      }
    } catch (Exception e) {
      recordFailure(e);
    }
  }

  /** Returns the median of the timed iterations. The first call closes the job. */
  BenchmarkResults.Measurement getMeasurement() {
    try {
      if (measurement == null) {
        recordMeasurement(samplesNanos);
      }
    } catch (Exception e) {
      recordFailure(e);
    }
    return measurement;
  }

  private void recordMeasurement(List<Long> durationsNanos) throws Exception {
    measurement =
        BenchmarkResults.Measurement.of(
            contender.name(), durationsNanos, job.getTransferredBytes());
    job.recordStatistics();
    job.close();
  }

  private void recordFailure(Exception failure) {
    String problem =
        failure instanceof TimeoutException
            ? "timed out after " + timeout.toSeconds() + " s"
            : Throwables.getRootCause(failure).toString().lines().findFirst().orElseThrow();
    measurement = BenchmarkResults.Measurement.ofFailure(contender.name(), problem);
    if (job != null) {
      try {
        job.close();
      } catch (SQLException e) {
        System.err.println(contender.name() + " failed to close its job: " + e);
      }
    }
  }

  /** Runs the job at least once, and repeats it until {@code budgetNanos} have elapsed. */
  private List<Long> runIterations(long budgetNanos) throws Exception {
    return callWithTimeout(
        budgetNanos,
        () -> {
          List<Long> durationsNanos = new ArrayList<>();
          long startNanos = System.nanoTime();
          do {
            RowCollector rowCounter = RowCollector.createCounting();
            durationsNanos.add(timeIteration(rowCounter));
            if (rowCounter.getRowCount() != expectedRowCount) {
              throw new IllegalStateException(
                  "iteration returned "
                      + rowCounter.getRowCount()
                      + " rows, expected "
                      + expectedRowCount);
            }
          } while (System.nanoTime() - startNanos < budgetNanos
              && durationsNanos.size() < MAX_ITERATIONS);
          return durationsNanos;
        });
  }

  private long timeIteration(RowCollector collector) throws Exception {
    job.resetState();
    long startNanos = job.readClockNanos();
    job.runIteration(collector);
    return job.readClockNanos() - startNanos;
  }

  private <T> T callWithTimeout(long budgetNanos, Callable<T> task) throws Exception {
    ExecutorService executor = Executors.newSingleThreadExecutor();
    try {
      return executor.submit(task).get(budgetNanos + timeout.toNanos(), TimeUnit.NANOSECONDS);
    } catch (TimeoutException e) {
      job.cancelIteration();
      throw e;
    } finally {
      executor.shutdownNow();
    }
  }
}
