package dev.setwise.adapters.remote;

import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/** Counts the consecutive transient failures of one operation, and waits after each. */
final class Backoff {
  private static final long FIRST_DELAY_MILLIS = 50;
  private static final int MAX_DOUBLINGS = 7;

  /** A server's restart leaves the whole pool stale, and each connection fails one attempt. */
  private static final int MAX_STALE_CONNECTIONS = 16;

  private final RemoteConfig config;
  private final String operation;
  private int failureCount;
  private int staleConnectionCount;

  /** Creates a backoff for {@code operation}, such as "read s3://bucket/key". */
  Backoff(RemoteConfig config, String operation) {
    this.config = config;
    this.operation = operation;
  }

  void resetFailureCount() {
    failureCount = 0;
    staleConnectionCount = 0;
  }

  /** Waits for an exponentially growing delay, or throws 08006 if no retry remains. */
  void waitForRetry(TransientException failure) {
    CancellationToken.throwIfCancelled();
    if (failure.mayBeStaleConnection && staleConnectionCount++ < MAX_STALE_CONNECTIONS) {
      return;
    }
    if (failureCount >= config.getRetryCount()) {
      throw new SetwiseException(
          SqlState.CONNECTION_FAILURE,
          "server %s: cannot %s in %d attempt%s: %s"
              .formatted(
                  config.serverName(),
                  operation,
                  failureCount + 1,
                  failureCount == 0 ? "" : "s",
                  failure.getMessage()));
    }
    long minMillis = FIRST_DELAY_MILLIS << Math.min(failureCount++, MAX_DOUBLINGS);
    CancellationToken.sleepUnlessCancelled(
        Duration.ofMillis(ThreadLocalRandom.current().nextLong(minMillis, 2 * minMillis)));
  }
}
