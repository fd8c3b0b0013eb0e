package dev.setwise.server.pgwire;

import dev.setwise.core.error.SqlState;
import dev.setwise.server.service.ServerLimits;
import dev.setwise.spi.SetwiseException;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Cancels a connection's running statement, on request or on a timeout. It is thread-safe. */
final class StatementMonitor {
  private final Duration serverTimeout;
  private volatile boolean isRunning;
  private volatile @Nullable String cancelReason;
  private volatile long statementStartNanos;
  private volatile Duration statementTimeout = Duration.ZERO;
  private volatile long callStartNanos;

  /** Cancels the call that is blocked at the sites; null between calls. Guarded by this. */
  private @Nullable Runnable cancelAction;

  StatementMonitor(ServerLimits limits) {
    serverTimeout = Duration.ofSeconds(limits.timeoutSeconds());
  }

  /** Marks the start of a statement's execution. A zero {@code timeout} is unlimited. */
  synchronized void beginStatement(Duration timeout) {
    statementStartNanos = System.nanoTime();
    statementTimeout = timeout;
    cancelReason = null;
    isRunning = true;
  }

  synchronized void endStatement() {
    isRunning = false;
    cancelReason = null;
  }

  boolean isStatementRunning() {
    return isRunning;
  }

  /** Invokes {@code call}, which may block until {@code callCancelAction} runs. */
  <T extends @Nullable Object> T callCancellably(Runnable callCancelAction, Supplier<T> call) {
    synchronized (this) {
      throwIfCancelled(null);
      callStartNanos = System.nanoTime();
      cancelAction = callCancelAction;
    }
    try {
      return call.get();
    } catch (SetwiseException e) {
      if (e.hasState(SqlState.QUERY_CANCELED)) {
        throwIfCancelled(e);
      }
      throw e;
    } finally {
      synchronized (this) {
        cancelAction = null;
      }
    }
  }

  private void throwIfCancelled(@Nullable SetwiseException cause) {
    String reason = cancelReason;
    if (reason != null) {
      SetwiseException error = new SetwiseException(SqlState.QUERY_CANCELED, reason, cause);
      throw cause == null || cause.getOutcome() == null
          ? error
          : error.withOutcome(cause.getTransactionOutcome());
    }
  }

  synchronized void cancelStatement(String reason) {
    if (isRunning && cancelReason == null) {
      cancelReason = reason;
      enforceCancellation();
    }
  }

  /**
   * Checks the timeouts, and repeats a pending cancellation, because there is nothing to cancel
   * while a statement is being planned.
   */
  synchronized void enforceCancellation() {
    if (isRunning && cancelReason == null) {
      if (hasElapsed(statementStartNanos, statementTimeout)) {
        cancelReason = "canceling statement due to statement timeout";
      } else if (cancelAction != null && hasElapsed(callStartNanos, serverTimeout)) {
        cancelReason =
            "the statement exceeded the query timeout of " + serverTimeout.toSeconds() + " s";
      }
    }
    if (cancelReason != null && cancelAction != null) {
      cancelAction.run();
    }
  }

  private static boolean hasElapsed(long startNanos, Duration timeout) {
    return !timeout.isZero() && System.nanoTime() - startNanos > timeout.toNanos();
  }
}
