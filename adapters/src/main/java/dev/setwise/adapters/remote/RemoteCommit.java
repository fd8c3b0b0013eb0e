package dev.setwise.adapters.remote;

import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes files in two phases: it transfers all their content, and then publishes each file
 * atomically. Closing it deletes what is transferred but not published.
 */
public final class RemoteCommit implements AutoCloseable {
  /**
   * One file to write.
   *
   * @param baseVersion the version that {@code target} must still have, or null for any
   */
  public record FileWrite(
      Path localFile,
      RemotePath target,
      boolean replaces,
      @Nullable RemoteAttributes baseVersion) {}

  private record PendingUpload(FileWrite write, RemoteStore.Upload upload) {}

  private interface UploadStep {
    void runStep() throws IOException;
  }

  private static final Logger LOGGER = LoggerFactory.getLogger(RemoteCommit.class);

  private final List<PendingUpload> uploads = new ArrayList<>();
  private int publishedCount;

  public RemoteCommit(List<FileWrite> writes) {
    for (FileWrite write : writes) {
      RemoteStore.UploadRequest request =
          new RemoteStore.UploadRequest(
              write.localFile(),
              write.target().getKey(),
              write.replaces(),
              write.baseVersion(),
              writes.size() == 1);
      uploads.add(
          new PendingUpload(
              write, write.target().getFileSystem().getStore().createUpload(request)));
    }
  }

  public int getPublishedCount() {
    return publishedCount;
  }

  /**
   * Transfers every file, and then checks every precondition, so that a conflict is normally found
   * before any file is published.
   */
  public void transferFiles() throws IOException {
    for (RemotePath directory :
        uploads.stream().map(pending -> pending.write().target().getParent()).distinct().toList()) {
      if (directory != null && !directory.isInObjectStore() && !Files.isDirectory(directory)) {
        Files.createDirectories(directory);
      }
    }
    RemoteTasks.runTasks(uploads, pending -> retryStep(pending, pending.upload()::transferContent));
    RemoteTasks.runTasks(uploads, pending -> checkPrecondition(pending.write()));
  }

  private static void checkPrecondition(FileWrite write) throws IOException {
    RemotePath target = write.target().withoutListingCache();
    if (write.baseVersion() != null) {
      target.checkVersion(write.baseVersion());
    } else if (!write.replaces() && target.findAttributes(false) != null) {
      throw new FileAlreadyExistsException(target.toString());
    }
  }

  /** Publishes the files in order. A cancellation does not stop it. */
  public void publishFiles() throws IOException {
    CancellationToken.throwIfCancelled();
    try (var _ = new CancellationToken().bindToThread()) {
      for (PendingUpload pending : uploads) {
        publishFile(pending);
        publishedCount++;
      }
    }
  }

  private static void publishFile(PendingUpload pending) throws IOException {
    RemotePath target = pending.write().target();
    try {
      retryStep(pending, pending.upload()::publishFile);
    } catch (FileAlreadyExistsException _) {
      if (pending.write().replaces()) {
        throw target.createChangedError();
      }
      throw new FileAlreadyExistsException(target.toString());
    } catch (SetwiseException e) {
      if (!e.hasState(SqlState.CONNECTION_FAILURE)) {
        throw e;
      }
      throw new SetwiseException(SqlState.TRANSACTION_RESOLUTION_UNKNOWN, e.getMessage(), e)
          .withHint("The file is either complete or unchanged. Check which before a rerun.");
    }
  }

  private static void retryStep(PendingUpload pending, UploadStep step) throws IOException {
    RemotePath target = pending.write().target();
    Backoff backoff = new Backoff(target.getFileSystem().config, "write " + target);
    while (true) {
      long previousProgress = pending.upload().getRetainedProgress();
      try {
        step.runStep();
        return;
      } catch (TransientException e) {
        if (pending.upload().getRetainedProgress() > previousProgress) {
          backoff.resetFailureCount();
        }
        backoff.waitForRetry(e);
      }
    }
  }

  @Override
  public void close() {
    try (var _ = new CancellationToken().bindToThread()) {
      RemoteTasks.runTasks(
          uploads.subList(publishedCount, uploads.size()),
          pending -> retryStep(pending, pending.upload()::discardContent));
    } catch (IOException | SetwiseException e) {
      // The content is invisible to readers, and the error of the write takes precedence.
      LOGGER.warn("cannot delete an incomplete upload: {}", e.getMessage());
    }
  }
}
