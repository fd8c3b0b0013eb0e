package dev.setwise.adapters.remote;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The requests of one protocol. A key is a path from the server's root, without a leading slash.
 * Implementations are thread-safe, connect lazily, and do not retry.
 *
 * <p>A method throws {@link TransientException} if repeating the request may succeed, {@link
 * NoSuchFileException} for a missing file, and {@link SetwiseException} for any other failure.
 */
public interface RemoteStore extends AutoCloseable {
  /** A file's new content, which readers do not see until it is published. */
  interface Upload {
    /** Transfers the content. A repeated call resumes or restarts the transfer. */
    void transferContent() throws IOException;

    /** Returns a count that grows with the content that a repeated transfer does not resend. */
    default long getRetainedProgress() {
      return 0;
    }

    /**
     * Makes the file visible atomically. A repeated call succeeds if an earlier one took effect.
     *
     * @throws FileAlreadyExistsException if the target does not satisfy the upload's precondition
     */
    void publishFile() throws IOException;

    /** Deletes any unpublished content from the server. */
    void discardContent() throws IOException;
  }

  /**
   * The content and the precondition of an upload.
   *
   * @param replaces whether {@code key} may exist
   * @param baseVersion the version that {@code key} must have, or null for any
   * @param isAlone whether no other upload has to be transferred before this one is published
   */
  record UploadRequest(
      Path localFile,
      String key,
      boolean replaces,
      @Nullable RemoteAttributes baseVersion,
      boolean isAlone) {}

  /** Returns the attributes of {@code key}, or null if it does not exist. */
  @Nullable RemoteAttributes readAttributes(String key, boolean followsLinks) throws IOException;

  /**
   * Returns the entries of the directory {@code key} by relative path. If {@code isRecursive},
   * which only an object store supports, they include all descendants.
   */
  Map<String, RemoteAttributes> listEntries(String key, boolean isRecursive) throws IOException;

  /** Returns {@code key} with its symbolic links resolved. */
  String resolveRealKey(String key) throws IOException;

  /**
   * Opens at least {@code length} bytes from {@code offset}. Any IOException of the stream is
   * transient. Throws {@link NoSuchFileException} if {@code key} no longer has {@code version}.
   */
  InputStream openRange(String key, RemoteAttributes version, long offset, long length)
      throws IOException;

  /** Returns an upload, without sending a request. */
  Upload createUpload(UploadRequest request);

  /**
   * Moves a file at the server, unless {@code targetKey} exists. Returns false if the server cannot
   * move this file.
   */
  boolean moveFile(String sourceKey, String targetKey) throws IOException;

  void createDirectory(String key) throws IOException;

  void deleteFile(String key) throws IOException;

  @Override
  void close();
}
