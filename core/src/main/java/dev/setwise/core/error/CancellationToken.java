package dev.setwise.core.error;

import dev.setwise.spi.SetwiseException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A cancellation token. It is bound to the worker thread, so that it reaches every blocking
 * operation of that thread: a server call, a pool wait, a catalog query or a file scan.
 */
public final class CancellationToken {
  /** The extent of a binding or registration, for try-with-resources. */
  public interface Scope extends AutoCloseable {
    @Override
    void close();
  }

  private static final ThreadLocal<@Nullable CancellationToken> CURRENT_TOKEN = new ThreadLocal<>();

  private volatile boolean cancelled;
  private @Nullable Runnable cancelAction;

  /** Requests cancellation from any thread, and returns whether this is the first request. */
  public synchronized boolean requestCancellation() {
    boolean isFirstRequest = !cancelled;
    cancelled = true;
    if (isFirstRequest && cancelAction != null) {
      cancelAction.run();
    }
    return isFirstRequest;
  }

  public boolean isCancelled() {
    return cancelled;
  }

  /** Binds this token to the current thread, replacing any other, until the scope is closed. */
  public Scope bindToThread() {
    CancellationToken previous = CURRENT_TOKEN.get();
    CURRENT_TOKEN.set(this);
    return () -> CURRENT_TOKEN.set(previous);
  }

  /** Returns whether the current thread's token is cancelled. */
  public static boolean isRequested() {
    CancellationToken token = CURRENT_TOKEN.get();
    return token != null && token.cancelled;
  }

  /** Throws 57014 if the current thread's token is cancelled. */
  public static void throwIfCancelled() {
    if (isRequested()) {
      throw createCancelledError();
    }
  }

  /**
   * Registers {@code action} to abort the current thread's blocking calls until the scope is
   * closed. The action must not block.
   */
  public static Scope registerCancelAction(Runnable action) {
    CancellationToken token = CURRENT_TOKEN.get();
    if (token == null) {
      return () -> {};
    }
    synchronized (token) {
      throwIfCancelled();
      Runnable previous = token.cancelAction;
      token.cancelAction =
          previous == null
              ? action
              : () -> {
                action.run();
                previous.run();
              };
      return () -> {
        synchronized (token) {
          token.cancelAction = previous;
        }
      };
    }
  }

  public static SetwiseException createCancelledError() {
    return new SetwiseException(SqlState.QUERY_CANCELED, "the statement was cancelled");
  }

  /** Sleeps for {@code duration}, or fails with 57014 when the thread's token is cancelled. */
  public static void sleepUnlessCancelled(Duration duration) {
    CountDownLatch cancelled = new CountDownLatch(1);
    try (var _ = registerCancelAction(cancelled::countDown)) {
      if (cancelled.await(duration.toNanos(), TimeUnit.NANOSECONDS)) {
        throw createCancelledError();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw createCancelledError();
    }
  }
}
