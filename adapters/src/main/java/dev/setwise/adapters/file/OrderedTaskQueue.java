package dev.setwise.adapters.file;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs a sequence of short tasks on all cores, and returns their results in order. The read-ahead
 * starts at one task and grows to a bound, so a consumer that stops early wastes little work.
 */
final class OrderedTaskQueue<T> implements AutoCloseable {
  private static final int THREAD_COUNT = Math.min(Runtime.getRuntime().availableProcessors(), 16);
  private static final int MAX_PENDING_TASKS = THREAD_COUNT + 4;

  /** The tasks never block, so all scans of the process share one thread for each core. */
  private static final ThreadPoolExecutor EXECUTOR =
      new ThreadPoolExecutor(
          THREAD_COUNT,
          THREAD_COUNT,
          10,
          TimeUnit.SECONDS,
          new LinkedBlockingQueue<>(),
          Thread.ofPlatform().daemon().name("setwise-file-parser").factory());

  static {
    EXECUTOR.allowCoreThreadTimeOut(true);
  }

  private final Supplier<@Nullable Callable<T>> taskSupplier;
  private final Queue<Future<T>> pendingTasks = new ArrayDeque<>();
  private int pendingTaskLimit;

  /**
   * Creates a queue. {@code taskSupplier} is called on the consumer's thread, and returns null
   * after the last task.
   */
  OrderedTaskQueue(Supplier<@Nullable Callable<T>> taskSupplier) {
    this.taskSupplier = taskSupplier;
  }

  /** Returns the result of the next task or throws its exception. Returns null after the last. */
  @Nullable T takeResult() {
    pendingTaskLimit = Math.min(pendingTaskLimit + 1, MAX_PENDING_TASKS);
    while (pendingTasks.size() < pendingTaskLimit) {
      Callable<T> task = taskSupplier.get();
      if (task == null) {
        break;
      }
      pendingTasks.add(EXECUTOR.submit(task));
    }
    try {
      return pendingTasks.isEmpty()
          ? null
          : Uninterruptibles.getUninterruptibly(pendingTasks.remove());
    } catch (ExecutionException e) {
      if (e.getCause() != null) {
        Throwables.throwIfUnchecked(e.getCause());
      }
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void close() {
    pendingTasks.forEach(task -> task.cancel(false));
    pendingTasks.clear();
  }
}
