package dev.setwise.server.service;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/**
 * Limits the number of connections, and of statements that start concurrently. Other statements
 * wait in a bounded queue.
 */
public final class AdmissionController {
  private final ServerLimits limits;
  private final Semaphore permits;
  private final AtomicInteger pendingCount = new AtomicInteger();
  private final AtomicInteger connectionCount = new AtomicInteger();
  private volatile boolean closed;

  public AdmissionController(ServerLimits limits) {
    this.limits = limits;
    this.permits = new Semaphore(limits.maxRunning(), true);
  }

  public <T> T runWhenAdmitted(Supplier<T> statement) {
    try {
      if (pendingCount.incrementAndGet() > limits.maxRunning() + limits.maxQueued()
          || !permits.tryAcquire(limits.queueTimeout().toMillis(), TimeUnit.MILLISECONDS)) {
        throw new SetwiseException(
                SqlState.INSUFFICIENT_RESOURCES,
                "the server is too busy for this statement (--concurrency "
                    + limits.maxRunning()
                    + ", --queue "
                    + limits.maxQueued()
                    + ")")
            .withOutcome("It did not run.");
      }
      try {
        checkOpen();
        return statement.get();
      } finally {
        permits.release();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw createShutdownError();
    } finally {
      pendingCount.decrementAndGet();
    }
  }

  /** Counts a new connection, which {@link #releaseConnection} must release, or rejects it. */
  public void admitConnection() {
    checkOpen();
    if (connectionCount.incrementAndGet() > limits.maxConnections()) {
      releaseConnection();
      throw new SetwiseException(
          SqlState.TOO_MANY_CONNECTIONS,
          "the server has " + limits.maxConnections() + " connections open, which is its limit");
    }
  }

  public void releaseConnection() {
    connectionCount.decrementAndGet();
  }

  public int getConnectionCount() {
    return connectionCount.get();
  }

  public void checkOpen() {
    if (closed) {
      throw createShutdownError();
    }
  }

  public static SetwiseException createShutdownError() {
    return new SetwiseException(SqlState.ADMIN_SHUTDOWN, "the server is stopping");
  }

  public int getRunningCount() {
    return limits.maxRunning() - permits.availablePermits();
  }

  public int getQueuedCount() {
    return permits.getQueueLength();
  }

  public boolean isClosed() {
    return closed;
  }

  public void stopAdmitting() {
    closed = true;
  }
}
