package dev.setwise.adapters.remote;

import com.google.common.io.MoreFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The writes of a dry run to one server. They are kept in local files, and hide the server's files
 * from the sites that are redirected to this overlay.
 */
public final class RemoteOverlay implements AutoCloseable {
  /** A written file, or a created directory, which has no local file. */
  private record Entry(RemoteAttributes attributes, @Nullable Path localFile) {}

  private final Map<String, Entry> entries = new ConcurrentHashMap<>();
  private final Set<String> deletedKeys = ConcurrentHashMap.newKeySet();

  /** Sends no request. It owns the temporary directory of the written files. */
  private final RemoteFileSystem localStorage;

  public RemoteOverlay(RemotePath path) {
    localStorage = RemotePath.of(path.getFileSystem().config).getFileSystem();
  }

  /** Returns {@code path} in this overlay, or null if it is on another server. */
  public @Nullable RemotePath redirectPath(RemotePath path) {
    RemoteConfig config = path.getFileSystem().config;
    return path.getFileSystem().isSameServer(localStorage)
        ? new RemoteFileSystem(config, () -> new OverlayStore(StoreLoader.createStore(config)))
            .getPath("/", path.getKey())
        : null;
  }

  private void addEntry(String key, Entry entry) {
    entries.put(key, entry);
    deletedKeys.remove(key);
    for (int end = key.lastIndexOf('/'); end > 0; end = key.lastIndexOf('/', end - 1)) {
      entries.putIfAbsent(key.substring(0, end), new Entry(RemoteAttributes.DIRECTORY, null));
    }
  }

  @Override
  public void close() {
    localStorage.close();
  }

  private final class OverlayStore implements RemoteStore {
    private final RemoteStore server;

    OverlayStore(RemoteStore server) {
      this.server = server;
    }

    @Override
    public @Nullable RemoteAttributes readAttributes(String key, boolean followsLinks)
        throws IOException {
      Entry entry = entries.get(key);
      if (entry != null) {
        return entry.attributes();
      }
      return deletedKeys.contains(key) ? null : server.readAttributes(key, followsLinks);
    }

    @Override
    public Map<String, RemoteAttributes> listEntries(String key, boolean isRecursive)
        throws IOException {
      Map<String, RemoteAttributes> listing = new HashMap<>();
      if (!entries.containsKey(key) || server.readAttributes(key, true) != null) {
        listing.putAll(server.listEntries(key, isRecursive));
      }
      String prefix = key.isEmpty() ? "" : key + "/";
      listing.keySet().removeIf(name -> deletedKeys.contains(prefix + name));
      entries.forEach((entryKey, entry) -> {
        if (entryKey.startsWith(prefix)
            && (isRecursive || entryKey.indexOf('/', prefix.length()) < 0)) {
          listing.put(entryKey.substring(prefix.length()), entry.attributes());
        }
      });
      return listing;
    }

    @Override
    public String resolveRealKey(String key) throws IOException {
      try {
        return server.resolveRealKey(key);
      } catch (NoSuchFileException e) {
        if (entries.containsKey(key)) {
          return key;
        }
        throw e;
      }
    }

    @Override
    public InputStream openRange(String key, RemoteAttributes version, long offset, long length)
        throws IOException {
      Entry entry = entries.get(key);
      return entry == null || entry.localFile() == null
          ? server.openRange(key, version, offset, length)
          : MoreFiles.asByteSource(entry.localFile()).slice(offset, length).openStream();
    }

    @Override
    public Upload createUpload(UploadRequest request) {
      Path localFile = localStorage.createTemporaryPath();
      return new Upload() {
        @Override
        public void transferContent() throws IOException {
          Files.copy(request.localFile(), localFile);
        }

        @Override
        public void publishFile() throws IOException {
          RemoteAttributes attributes =
              RemoteAttributes.of(
                  RemoteAttributes.Kind.FILE,
                  Files.size(localFile),
                  Instant.now(),
                  localFile.toString());
          addEntry(request.key(), new Entry(attributes, localFile));
        }

        @Override
        public void discardContent() throws IOException {
          Files.deleteIfExists(localFile);
        }
      };
    }

    @Override
    public boolean moveFile(String sourceKey, String targetKey) {
      return false;
    }

    @Override
    public void createDirectory(String key) {
      addEntry(key, new Entry(RemoteAttributes.DIRECTORY, null));
    }

    @Override
    public void deleteFile(String key) {
      deletedKeys.add(key);
      entries.remove(key);
    }

    @Override
    public void close() {
      server.close();
    }
  }
}
