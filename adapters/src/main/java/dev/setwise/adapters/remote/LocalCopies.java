package dev.setwise.adapters.remote;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Downloaded copies of the most recently read files. Format detection, type inference and the scan
 * each read a file, and a ZIP archive needs random access.
 */
final class LocalCopies {
  /** The total size of the copies, apart from the newest. A larger text file is streamed. */
  static final long MAX_BYTES = 1L << 30;

  private static final long MAX_PREFETCHED_FILE_BYTES = 16 << 20;
  private static final long MIN_WEIGHT_BYTES = 4096;

  private record Copy(RemoteAttributes version, Path file) {
    long getWeight() {
      return Math.max(version.size(), MIN_WEIGHT_BYTES);
    }
  }

  /** In LRU order. Caffeine's admission policy could evict a copy between two of its reads. */
  private final LinkedHashMap<String, Copy> copies = new LinkedHashMap<>(16, 0.75f, true);

  private long totalBytes;

  /** Applies {@code opener} to a copy of {@code path}, which may be deleted once it is open. */
  <T> T openCopy(RemotePath path, RemoteAttributes version, RemotePath.LocalOpener<T> opener)
      throws IOException {
    synchronized (this) {
      Copy copy = findCopy(path, version);
      if (copy != null) {
        return opener.openFile(copy.file());
      }
    }
    Copy copy = new Copy(version, path.downloadFile(version));
    try {
      return opener.openFile(copy.file());
    } finally {
      addCopy(path, copy);
    }
  }

  /** Downloads the first small files of {@code versions} concurrently. */
  void prefetchFiles(Map<RemotePath, RemoteAttributes> versions) throws IOException {
    List<Map.Entry<RemotePath, RemoteAttributes>> missingFiles = new ArrayList<>();
    long byteCount = 0;
    for (Map.Entry<RemotePath, RemoteAttributes> file : versions.entrySet()) {
      long size = file.getValue().size();
      byteCount += Math.max(size, MIN_WEIGHT_BYTES);
      if (byteCount <= MAX_BYTES / 2
          && size <= MAX_PREFETCHED_FILE_BYTES
          && findCopy(file.getKey(), file.getValue()) == null) {
        missingFiles.add(file);
      }
    }
    RemoteTasks.runTasks(
        missingFiles, file -> openCopy(file.getKey(), file.getValue(), copy -> copy));
  }

  private synchronized @Nullable Copy findCopy(RemotePath path, RemoteAttributes version) {
    Copy copy = copies.get(path.getKey());
    // A cleaner of the temp directory may have deleted the file.
    return copy != null && copy.version().isProvablyUnchanged(version) && Files.exists(copy.file())
        ? copy
        : null;
  }

  private synchronized void addCopy(RemotePath path, Copy copy) {
    Copy replacedCopy = copies.put(path.getKey(), copy);
    totalBytes += copy.getWeight();
    if (replacedCopy != null) {
      deleteCopy(replacedCopy);
    }
    while (totalBytes > MAX_BYTES && copies.size() > 1) {
      deleteCopy(copies.pollFirstEntry().getValue());
    }
  }

  private void deleteCopy(Copy copy) {
    totalBytes -= copy.getWeight();
    // Windows cannot delete an open file, which then remains until the site is closed.
    copy.file().toFile().delete();
  }
}
