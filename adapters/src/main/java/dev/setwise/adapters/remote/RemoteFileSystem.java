package dev.setwise.adapters.remote;

import com.google.common.base.Splitter;
import dev.setwise.adapters.scratch.ScratchDirectory;
import dev.setwise.core.error.IoErrors;
import java.io.IOException;
import java.nio.file.FileStore;
import java.nio.file.FileSystem;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.nio.file.WatchService;
import java.nio.file.attribute.UserPrincipalLookupService;
import java.nio.file.spi.FileSystemProvider;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The files of one S3 bucket or SFTP server. It connects on the first request, also after {@link
 * #close}, and repeats requests that fail transiently.
 *
 * <p>Only a missing or already existing file is an IOException. Other failures are unchecked,
 * because methods such as {@link Files#exists} would report them as an absent file.
 */
public final class RemoteFileSystem extends FileSystem {
  /** A request that can be repeated. */
  interface Request<T> {
    T sendTo(RemoteStore store) throws IOException;
  }

  final RemoteConfig config;

  private final Supplier<RemoteStore> storeFactory;
  private @Nullable RemoteStore store;
  private @Nullable ScratchDirectory scratchDirectory;
  private LocalCopies localCopies = new LocalCopies();
  private long temporaryPathCount;

  RemoteFileSystem(RemoteConfig config, Supplier<RemoteStore> storeFactory) {
    this.config = config;
    this.storeFactory = storeFactory;
  }

  public RemoteConfig getConfig() {
    return config;
  }

  /** Returns whether a key denotes the same file in {@code other}. */
  public boolean isSameServer(RemoteFileSystem other) {
    return equals(other)
        || (config.getOrigin().equals(other.config.getOrigin())
            && Objects.equals(config.findOption("endpoint"), other.config.findOption("endpoint")));
  }

  synchronized RemoteStore getStore() {
    if (store == null) {
      store = storeFactory.get();
    }
    return store;
  }

  synchronized LocalCopies getLocalCopies() {
    return localCopies;
  }

  /** Sends {@code request} with retries. A cancellation of the statement interrupts it. */
  <T> T sendRequest(String verb, RemotePath path, Request<T> request) throws IOException {
    List<T> result = new ArrayList<>();
    RemoteTasks.runTasks(List.of(path), _ -> result.add(retryRequest(verb, path, request)));
    return result.getFirst();
  }

  private <T> T retryRequest(String verb, RemotePath path, Request<T> request) throws IOException {
    Backoff backoff = new Backoff(config, verb + " " + path);
    while (true) {
      try {
        return request.sendTo(getStore());
      } catch (TransientException e) {
        backoff.waitForRetry(e);
      }
    }
  }

  /** Downloads small files concurrently, before they are read one at a time. */
  public void prefetchFiles(Map<RemotePath, RemoteAttributes> versions) throws IOException {
    getLocalCopies().prefetchFiles(versions);
  }

  /** Returns the private local directory that contains all temporary paths. */
  public synchronized Path getTemporaryDirectory() {
    Path parent = Path.of(System.getProperty("java.io.tmpdir"));
    try {
      if (scratchDirectory == null) {
        scratchDirectory = ScratchDirectory.createDirectory(parent.toRealPath(), "setwise-remote-");
        scratchDirectory.removeAbandoned();
      }
      return Files.createDirectories(scratchDirectory.getDataPath());
    } catch (IOException e) {
      throw IoErrors.translateException("write in", parent, e)
          .withHint(IoErrors.TEMP_DIRECTORY_HINT);
    }
  }

  /** Returns a local path that does not exist. {@link #close} deletes what remains there. */
  public synchronized Path createTemporaryPath() {
    return getTemporaryDirectory().resolve(Long.toString(temporaryPathCount++));
  }

  @Override
  public synchronized void close() {
    try (var _ = store) {
      store = null;
      localCopies = new LocalCopies();
      if (scratchDirectory != null) {
        scratchDirectory.deleteDirectory();
        scratchDirectory = null;
      }
    }
  }

  @Override
  public FileSystemProvider provider() {
    return RemoteFileSystemProvider.INSTANCE;
  }

  @Override
  public boolean isOpen() {
    return true;
  }

  @Override
  public boolean isReadOnly() {
    return false;
  }

  @Override
  public String getSeparator() {
    return "/";
  }

  @Override
  public Iterable<Path> getRootDirectories() {
    return List.of(getPath("/"));
  }

  @Override
  public Iterable<FileStore> getFileStores() {
    return List.of();
  }

  @Override
  public Set<String> supportedFileAttributeViews() {
    return Set.of("basic");
  }

  @Override
  public RemotePath getPath(String first, String... more) {
    String path = first + "/" + String.join("/", more);
    return new RemotePath(
        this, first.startsWith("/"), Splitter.on('/').omitEmptyStrings().splitToList(path), null);
  }

  @Override
  public PathMatcher getPathMatcher(String syntaxAndPattern) {
    throw new UnsupportedOperationException("a remote file system has no path matcher");
  }

  @Override
  public UserPrincipalLookupService getUserPrincipalLookupService() {
    throw new UnsupportedOperationException("a remote file system has no users");
  }

  @Override
  public WatchService newWatchService() {
    throw new UnsupportedOperationException("a remote file system cannot be watched");
  }
}
