package dev.setwise.adapters.remote;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.setwise.core.error.CancellationToken;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs network requests concurrently, so that their latencies overlap. */
public final class RemoteTasks {
  /** A task for one item. */
  public interface Task<T> {
    void runTask(T item) throws IOException;
  }

  private static final int MAX_THREAD_COUNT = 8;
  private static final Duration INTERRUPT_INTERVAL = Duration.ofMillis(200);

  /** A thread with its own token, because a library may clear the interrupt status. */
  private static final class Worker {
    private final CancellationToken token = new CancellationToken();
    private final Thread thread;
    private volatile boolean isCancelled;

    Worker(Runnable work) {
      thread =
          Thread.ofVirtual()
              .name("setwise-remote")
              .unstarted(() -> {
                try (var _ = token.bindToThread()) {
                  work.run();
                }
              });
    }

    /** Repeats a cancellation's interrupt, because a library may clear it and then block again. */
    void waitUntilDone() {
      while (thread.isAlive()) {
        Uninterruptibles.joinUninterruptibly(thread, INTERRUPT_INTERVAL);
        if (isCancelled) {
          thread.interrupt();
        }
      }
    }

    void cancelWork() {
      isCancelled = true;
      token.requestCancellation();
      thread.interrupt();
    }
  }

  private RemoteTasks() {}

  /**
   * Applies {@code task} to {@code items}, and returns or throws only when no task is running. The
   * tasks run on virtual threads, whose socket operations a cancellation can interrupt.
   */
  public static <T> void runTasks(List<T> items, Task<T> task) throws IOException {
    AtomicInteger nextIndex = new AtomicInteger();
    AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
    Runnable work =
        () -> {
          try {
            for (int index = nextIndex.getAndIncrement();
                index < items.size() && failure.get() == null;
                index = nextIndex.getAndIncrement()) {
              task.runTask(items.get(index));
            }
          } catch (IOException | RuntimeException | Error e) {
            failure.compareAndSet(null, e);
          }
        };
    List<Worker> workers =
        Stream.generate(() -> new Worker(work))
            .limit(Math.min(items.size(), MAX_THREAD_COUNT))
            .toList();
    try (var _ =
        CancellationToken.registerCancelAction(() -> {
          failure.compareAndSet(null, CancellationToken.createCancelledError());
          workers.forEach(Worker::cancelWork);
        })) {
      workers.forEach(worker -> worker.thread.start());
      workers.forEach(Worker::waitUntilDone);
    }
    Throwable firstFailure = failure.get();
    if (firstFailure != null) {
      Throwables.throwIfUnchecked(firstFailure);
      throw (IOException) firstFailure;
    }
  }
}
