package dev.setwise.adapters.file;

import com.github.benmanes.caffeine.cache.Cache;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.google.common.primitives.Bytes;
import dev.setwise.adapters.remote.RemoteAttributes;
import dev.setwise.adapters.remote.RemotePath;
import dev.setwise.adapters.remote.RemoteTasks;
import dev.setwise.core.error.IoErrors;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Sparse local copies of remote Parquet files, which staging can read. Each has the size of the
 * remote file, its footer, and only the byte ranges that have been fetched.
 */
final class SparseFileSet implements AutoCloseable {
  /** The end of one version of a file, which includes the footer of a valid Parquet file. */
  @SuppressWarnings("ArrayRecordComponent") // A footer is never compared or modified.
  record Footer(RemoteAttributes version, byte[] bytes) {}

  private record ByteRange(int fileIndex, long start, long end) {}

  /** The first request reads this much of a file's end, which contains a small footer. */
  private static final int FIRST_READ_BYTES = 8 << 10;

  /** The footer is followed by its length and the magic number. */
  private static final int TRAILER_BYTES = 8;

  private static final int MAGIC_NUMBER = 0x31524150;
  private static final long MAX_REQUEST_BYTES = 8 << 20;

  final Path directory;

  private final List<RemotePath> paths;
  private final Cache<Path, Footer> footerCache;
  private final Footer[] footers;

  SparseFileSet(Path directory, List<Path> paths, Cache<Path, Footer> footerCache) {
    this.directory = directory;
    this.paths = paths.stream().map(RemotePath.class::cast).toList();
    this.footerCache = footerCache;
    this.footers = new Footer[paths.size()];
  }

  /** Each file has its own subdirectory, by which staging looks up its partition values. */
  static String getRelativePath(int index) {
    return index + "/sparse.parquet";
  }

  Path getLocalPath(int index) {
    return directory.resolve(getRelativePath(index));
  }

  List<Path> getLocalPaths() {
    return IntStream.range(0, paths.size()).mapToObj(this::getLocalPath).toList();
  }

  /** Creates the local files, from {@code versions} or, if that is null, the current versions. */
  void fetchFooters(@Nullable List<RemoteAttributes> versions) throws IOException {
    RemoteTasks.runTasks(
        IntStream.range(0, paths.size()).boxed().toList(),
        index -> {
          RemotePath path = paths.get(index);
          RemoteAttributes version =
              versions != null
                  ? versions.get(index)
                  : Files.readAttributes(path, RemoteAttributes.class);
          Footer footer = footerCache.getIfPresent(path);
          if (footer == null || !footer.version().isProvablyUnchanged(version)) {
            footer = new Footer(version, readFooter(path, version));
            footerCache.put(path, footer);
          }
          footers[index] = footer;
          Files.createDirectories(directory.resolve(index.toString()));
          resetFile(index);
        });
  }

  /** Replaces a local file by one that has only its footer. */
  void resetFile(int index) throws IOException {
    Footer footer = footers[index];
    Files.deleteIfExists(getLocalPath(index));
    try (FileChannel channel =
        FileChannel.open(
            getLocalPath(index),
            StandardOpenOption.CREATE_NEW,
            StandardOpenOption.WRITE,
            StandardOpenOption.SPARSE)) {
      Channels.newOutputStream(channel.position(getFooterOffset(index))).write(footer.bytes());
    }
  }

  private long getFooterOffset(int index) {
    return footers[index].version().size() - footers[index].bytes().length;
  }

  private static byte[] readFooter(RemotePath path, RemoteAttributes version) throws IOException {
    long size = version.size();
    byte[] tail = readRange(path, version, Math.max(0, size - FIRST_READ_BYTES), size);
    ByteBuffer buffer = ByteBuffer.wrap(tail).order(ByteOrder.LITTLE_ENDIAN);
    if (tail.length < TRAILER_BYTES || buffer.getInt(tail.length - 4) != MAGIC_NUMBER) {
      return tail;
    }
    long footerBytes = (long) buffer.getInt(tail.length - TRAILER_BYTES) + TRAILER_BYTES;
    return footerBytes <= tail.length || footerBytes > size
        ? tail
        : Bytes.concat(readRange(path, version, size - footerBytes, size - tail.length), tail);
  }

  private static byte[] readRange(RemotePath path, RemoteAttributes version, long start, long end)
      throws IOException {
    try (InputStream input = path.openRange(version, start, end - start)) {
      return input.readAllBytes();
    }
  }

  /** Fetches the half-open byte ranges of each file index concurrently. */
  void fetchRanges(Map<Integer, RangeSet<Long>> rangesByFile) throws IOException {
    List<ByteRange> requests = new ArrayList<>();
    rangesByFile.forEach((index, ranges) -> {
      for (Range<Long> range :
          ranges.subRangeSet(Range.closedOpen(0L, getFooterOffset(index))).asRanges()) {
        for (long start = range.lowerEndpoint();
            start < range.upperEndpoint();
            start += MAX_REQUEST_BYTES) {
          requests.add(
              new ByteRange(
                  index, start, Math.min(start + MAX_REQUEST_BYTES, range.upperEndpoint())));
        }
      }
    });
    RemoteTasks.runTasks(
        requests,
        range -> {
          int index = range.fileIndex();
          try (InputStream input =
                  paths
                      .get(index)
                      .openRange(
                          footers[index].version(), range.start(), range.end() - range.start());
              FileChannel channel =
                  FileChannel.open(getLocalPath(index), StandardOpenOption.WRITE)) {
            input.transferTo(Channels.newOutputStream(channel.position(range.start())));
          }
        });
  }

  /**
   * Returns {@code failure}, an IOException or a SetwiseException, with the files' remote names.
   */
  SetwiseException translateFailure(Exception failure) {
    if (!(failure instanceof SetwiseException error)) {
      return IoErrors.translateException(
          "fetch the Parquet files from", paths.getFirst(), (IOException) failure);
    }
    String message = error.getMessage();
    for (int i = 0; i < paths.size(); i++) {
      message = message.replace(getLocalPath(i).toString(), paths.get(i).toString());
    }
    return message.equals(error.getMessage())
        ? error
        : new SetwiseException(error.getState(), message, error);
  }

  @Override
  public void close() {
    try {
      MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
    } catch (IOException _) {
      // Closing the site deletes what remains.
    }
  }
}
