package dev.setwise.planner.runlog;

import com.google.common.hash.Hashing;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A file lock that prevents concurrent runs of one mapping in one context, or shows that a run's
 * process is alive. It is released when the process exits, even abnormally.
 */
public final class MappingLock implements AutoCloseable {
  /**
   * Closing any channel on a file releases all of the process's locks on it, so no file is opened
   * twice.
   */
  private static final Set<Path> LOCKED_FILES = ConcurrentHashMap.newKeySet();

  private final Path file;
  private @Nullable FileChannel channel;

  private MappingLock(Path file) {
    this.file = file;
  }

  public static MappingLock acquireLock(Path stateDirectory, String mapping, String context) {
    String fileName =
        Hashing.sha256()
            .hashString(context + "\n" + mapping, StandardCharsets.UTF_8)
            .toString()
            .substring(0, 32);
    MappingLock lock = tryAcquireLock(stateDirectory, fileName);
    if (lock == null) {
      throw new SetwiseException(
          SqlState.LOCK_NOT_AVAILABLE, mapping + " is already running in context " + context);
    }
    return lock;
  }

  /** Returns the lock of the run {@code runId}, or null if a process holds it. */
  static @Nullable MappingLock tryAcquireRunLock(Path stateDirectory, long runId) {
    return tryAcquireLock(stateDirectory, "run-" + runId);
  }

  private static @Nullable MappingLock tryAcquireLock(Path stateDirectory, String fileName) {
    MappingLock lock = null;
    try {
      Path file =
          Files.createDirectories(stateDirectory.resolve("locks")).toRealPath().resolve(fileName);
      if (!LOCKED_FILES.add(file)) {
        return null;
      }
      lock = new MappingLock(file);
      lock.channel = FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
      if (lock.channel.tryLock() != null) {
        return lock;
      }
    } catch (IOException e) {
      if (lock != null) {
        lock.close();
      }
      throw IoErrors.translateException("acquire a lock in", stateDirectory, e);
    }
    lock.close();
    return null;
  }

  /** Deletes the file of a run's lock, and releases the lock. */
  void deleteLock() {
    try (this) {
      Files.deleteIfExists(file);
    } catch (IOException e) {
      throw IoErrors.translateException("delete", file, e);
    }
  }

  @Override
  public void close() {
    try {
      if (channel != null) {
        channel.close();
      }
    } catch (IOException e) {
      throw IoErrors.translateException("unlock", file, e);
    } finally {
      LOCKED_FILES.remove(file);
    }
  }
}
