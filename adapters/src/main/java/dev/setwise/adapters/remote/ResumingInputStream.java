package dev.setwise.adapters.remote;

import dev.setwise.core.error.CancellationToken;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.NoSuchFileException;
import org.jspecify.annotations.Nullable;

/**
 * Reads a byte range of one version of a file. After a dropped connection or a truncated response
 * it resumes at the next byte, so it ends only when the whole range has been read.
 */
final class ResumingInputStream extends InputStream {
  /** A shorter range of an object is not checked again: each response has the expected ETag. */
  private static final long MIN_RECHECKED_BYTES = 256 << 10;

  private final RemotePath path;
  private final RemoteAttributes version;
  private final Backoff backoff;
  private final long endOffset;
  private final boolean rechecksVersion;
  private long offset;
  private @Nullable InputStream response;

  ResumingInputStream(RemotePath path, RemoteAttributes version, long offset, long length) {
    this.path = path;
    this.version = version;
    this.offset = offset;
    this.endOffset = offset + length;
    this.backoff = new Backoff(path.getFileSystem().config, "read " + path);
    this.rechecksVersion = version.entityTag() == null || length >= MIN_RECHECKED_BYTES;
  }

  @Override
  public int read() throws IOException {
    byte[] buffer = new byte[1];
    return read(buffer, 0, 1) < 0 ? -1 : buffer[0] & 0xff;
  }

  @Override
  public int read(byte[] buffer, int bufferOffset, int length) throws IOException {
    if (length == 0 || offset == endOffset) {
      return length == 0 ? 0 : -1;
    }
    while (true) {
      CancellationToken.throwIfCancelled();
      try {
        int byteCount =
            readResponse(buffer, bufferOffset, (int) Math.min(length, endOffset - offset));
        offset += byteCount;
        backoff.resetFailureCount();
        if (offset == endOffset) {
          close();
          if (rechecksVersion) {
            path.checkVersion(version);
          }
        }
        return byteCount;
      } catch (NoSuchFileException _) {
        throw path.createChangedError();
      } catch (TransientException e) {
        close();
        backoff.waitForRetry(e);
      }
    }
  }

  private int readResponse(byte[] buffer, int bufferOffset, int length) throws IOException {
    if (response == null) {
      response =
          path.getFileSystem()
              .getStore()
              .openRange(path.getKey(), version, offset, endOffset - offset);
    }
    int byteCount;
    try {
      byteCount = response.read(buffer, bufferOffset, length);
    } catch (IOException | RuntimeException e) {
      throw TransientException.of(e);
    }
    if (byteCount < 0) {
      throw new TransientException("the transfer ended at byte " + offset + " of " + endOffset);
    }
    return byteCount;
  }

  /** Returns the remaining length, because GZIPInputStream uses it to detect another member. */
  @Override
  public int available() {
    return (int) Math.min(endOffset - offset, Integer.MAX_VALUE);
  }

  @Override
  public void close() {
    try (var _ = response) {
      response = null;
    } catch (IOException | RuntimeException _) {
      // A failed connection has nothing to release.
    }
  }
}
