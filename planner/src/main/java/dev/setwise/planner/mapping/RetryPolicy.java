package dev.setwise.planner.mapping;

import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.error.TransactionOutcome;
import dev.setwise.spi.SetwiseException;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Defines which failures of a mapping are retried, the maximum attempt count, and the backoff
 * delay.
 */
final class RetryPolicy {
  static final int MAX_ATTEMPTS = 5;

  private static final long FIRST_DELAY_MILLIS = 50;

  private RetryPolicy() {}

  /**
   * Returns whether {@code error} is a serialization failure or a deadlock that was rolled back
   * completely.
   */
  static boolean isTransient(SetwiseException error) {
    return (error.hasState(SqlState.SERIALIZATION_FAILURE)
            || error.hasState(SqlState.DEADLOCK_DETECTED))
        && error.getTransactionOutcome().equals(TransactionOutcome.NOTHING_WRITTEN);
  }

  /**
   * Waits with exponential backoff, or until the run is cancelled. Jitter separates competing
   * transactions.
   */
  static void waitBeforeRetry(int attemptNumber) {
    long minMillis = FIRST_DELAY_MILLIS << (attemptNumber - 1);
    long delayMillis = ThreadLocalRandom.current().nextLong(minMillis, 2 * minMillis);
    CancellationToken.sleepUnlessCancelled(Duration.ofMillis(delayMillis));
  }
}
