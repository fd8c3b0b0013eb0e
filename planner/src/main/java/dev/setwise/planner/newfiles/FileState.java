package dev.setwise.planner.newfiles;

import com.google.common.hash.Hashing;
import com.google.common.hash.HashingInputStream;
import com.google.common.io.ByteStreams;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.IoErrors;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A file and its attributes at one time.
 *
 * @param name the path relative to the directory of its schema
 * @param fileKey the file's identity, such as its inode, if the file system has one
 */
public record FileState(
    String name, Path path, long size, Instant modifiedTime, @Nullable Object fileKey) {

  /** Returns the state of {@code path}, or null if it does not exist. */
  static @Nullable FileState readState(String name, Path path) {
    try {
      BasicFileAttributes attributes = Files.readAttributes(path, BasicFileAttributes.class);
      Instant modifiedTime = attributes.lastModifiedTime().toInstant();
      return new FileState(name, path, attributes.size(), modifiedTime, attributes.fileKey());
    } catch (NoSuchFileException _) {
      return null;
    } catch (IOException e) {
      throw IoErrors.translateException("read", name, e);
    }
  }

  /** Returns whether the file still exists with these attributes. */
  public boolean isCurrent() {
    return equals(readState(name, path));
  }

  boolean isLocal() {
    return path.getFileSystem().equals(FileSystems.getDefault());
  }

  /**
   * Returns a string that changes whenever the content does. It includes a Unix file's status
   * change time, because a copy can preserve the size and the modification time, and an object's
   * ETag, because its modification time has whole seconds.
   */
  String readVersion() throws IOException {
    boolean hasChangeTime =
        isLocal() && path.getFileSystem().supportedFileAttributeViews().contains("unix");
    return size
        + " "
        + modifiedTime
        + (isLocal() || fileKey == null ? "" : " " + fileKey)
        + (hasChangeTime ? " " + Files.getAttribute(path, "unix:ctime") : "");
  }

  /** Returns the SHA-256 of at most the first {@code byteCount} bytes of {@code file}. */
  static String computeChecksum(Path file, long byteCount) throws IOException {
    try (HashingInputStream input =
        new HashingInputStream(
            Hashing.sha256(), ByteStreams.limit(Files.newInputStream(file), byteCount))) {
      byte[] buffer = new byte[1 << 14];
      while (input.read(buffer) >= 0) {
        CancellationToken.throwIfCancelled();
      }
      return "sha256:" + input.hash();
    }
  }
}
