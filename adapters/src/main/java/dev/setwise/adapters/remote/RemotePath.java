package dev.setwise.adapters.remote;

import com.google.common.net.UrlEscapers;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.ProviderMismatchException;
import java.nio.file.WatchEvent;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A path of a {@link RemoteFileSystem}. The string form of an absolute path is its URL. */
public final class RemotePath implements Path {
  /** Opens a local file. */
  public interface LocalOpener<T> {
    T openFile(Path localFile) throws IOException;
  }

  private final RemoteFileSystem fileSystem;
  private final boolean isAbsolute;
  private final List<String> names;

  /** The cache that this path shares with those derived from it, or null to ask the server. */
  private final @Nullable ListingCache cache;

  RemotePath(
      RemoteFileSystem fileSystem,
      boolean isAbsolute,
      List<String> names,
      @Nullable ListingCache cache) {
    this.fileSystem = fileSystem;
    this.isAbsolute = isAbsolute;
    this.names = names;
    this.cache = cache;
  }

  /** Returns the configured directory, in a new file system. It does not connect. */
  public static RemotePath of(RemoteConfig config) {
    return new RemoteFileSystem(config, () -> StoreLoader.createStore(config))
        .getPath(config.path())
        .normalize();
  }

  static RemotePath cast(Path path) {
    if (path instanceof RemotePath remotePath) {
      return remotePath;
    }
    throw new ProviderMismatchException(path + " is not a remote path");
  }

  /** Returns an equal path that, with those derived from it, reads each listing only once. */
  public RemotePath withListingCache() {
    return new RemotePath(fileSystem, isAbsolute, names, new ListingCache());
  }

  public RemotePath withoutListingCache() {
    return new RemotePath(fileSystem, isAbsolute, names, null);
  }

  /** Returns whether directories are only key prefixes. There are then no symbolic links. */
  public boolean isInObjectStore() {
    return fileSystem.config.isS3();
  }

  String getKey() {
    return String.join("/", names);
  }

  /** Returns the attributes, or null if the path does not exist. */
  @Nullable RemoteAttributes findAttributes(boolean followsLinks) throws IOException {
    RemoteAttributes attributes = findLinkAttributes();
    if (attributes != null && attributes.kind() == RemoteAttributes.Kind.AMBIGUOUS) {
      throw new SetwiseException(
              SqlState.AMBIGUOUS_ALIAS, this + " is both an object and a prefix of other objects")
          .withHint("Rename the object.");
    }
    return attributes != null && attributes.isSymbolicLink() && followsLinks
        ? requestAttributes(true)
        : attributes;
  }

  private @Nullable RemoteAttributes findLinkAttributes() throws IOException {
    if (cache == null) {
      return requestAttributes(false);
    }
    RemotePath parent = getParent();
    Map<String, RemoteAttributes> siblings =
        parent == null ? null : cache.listingsByKey.get(parent.getKey());
    if (siblings != null) {
      return siblings.get(names.getLast());
    }
    Optional<RemoteAttributes> attributes = cache.attributesByKey.get(getKey());
    if (attributes == null) {
      attributes = Optional.ofNullable(requestAttributes(false));
      cache.attributesByKey.put(getKey(), attributes);
    }
    return attributes.orElse(null);
  }

  private @Nullable RemoteAttributes requestAttributes(boolean followsLinks) throws IOException {
    return fileSystem
        .sendRequest(
            "read",
            this,
            store -> Optional.ofNullable(store.readAttributes(getKey(), followsLinks)))
        .orElse(null);
  }

  /** Returns the attributes of this directory's entries by name. */
  Map<String, RemoteAttributes> listEntries() throws IOException {
    Map<String, RemoteAttributes> entries =
        cache == null ? null : cache.listingsByKey.get(getKey());
    if (entries == null) {
      entries = fileSystem.sendRequest("list", this, store -> store.listEntries(getKey(), false));
      if (cache != null) {
        cache.listingsByKey.put(getKey(), entries);
      }
    }
    return entries;
  }

  /** Caches the listings of all descendants, if the store lists them without a request for each. */
  public void prefetchTree() throws IOException {
    if (cache != null && isInObjectStore() && !cache.listingsByKey.containsKey(getKey())) {
      cache.addTree(
          this, fileSystem.sendRequest("list", this, store -> store.listEntries(getKey(), true)));
    }
  }

  /** Throws 40001 unless the server still has {@code version} of this file. */
  public void checkVersion(RemoteAttributes version) throws IOException {
    if (!version.matchesVersion(requestAttributes(true))) {
      throw createChangedError();
    }
  }

  SetwiseException createChangedError() {
    return new SetwiseException(
            SqlState.SERIALIZATION_FAILURE, this + " changed while the statement was running")
        .withHint("Retry the statement when the file is complete.");
  }

  /** Returns whether {@link #openVersion} reads from the server, instead of a verified copy. */
  public static boolean isStreamed(RemoteAttributes version) {
    return version.size() > LocalCopies.MAX_BYTES;
  }

  /** Opens the content that {@code version} identifies. Throws 40001 if it has been replaced. */
  public InputStream openVersion(RemoteAttributes version) throws IOException {
    return isStreamed(version)
        ? openRange(version, 0, version.size())
        : openLocalCopy(version, Files::newInputStream);
  }

  public InputStream openRange(RemoteAttributes version, long offset, long length) {
    return new ResumingInputStream(this, version, offset, length);
  }

  /** Applies {@code opener} to a local copy, which may be deleted when {@code opener} returns. */
  public <T> T openLocalCopy(RemoteAttributes version, LocalOpener<T> opener) throws IOException {
    return fileSystem.getLocalCopies().openCopy(this, version, opener);
  }

  /** Downloads {@code version} to a new temporary file, which the caller deletes. */
  public Path downloadFile(RemoteAttributes version) throws IOException {
    Path file = fileSystem.createTemporaryPath();
    try {
      RemoteTasks.runTasks(
          List.of(file),
          _ -> {
            try (InputStream input = openRange(version, 0, version.size())) {
              Files.copy(input, file);
            }
          });
      return file;
    } catch (IOException | RuntimeException e) {
      Files.deleteIfExists(file);
      throw e;
    }
  }

  private RemotePath withNames(boolean isNewAbsolute, List<String> newNames) {
    return new RemotePath(fileSystem, isNewAbsolute, newNames, cache);
  }

  @Override
  public RemoteFileSystem getFileSystem() {
    return fileSystem;
  }

  @Override
  public boolean isAbsolute() {
    return isAbsolute;
  }

  @Override
  public @Nullable RemotePath getRoot() {
    return isAbsolute ? withNames(true, List.of()) : null;
  }

  @Override
  public @Nullable RemotePath getFileName() {
    return names.isEmpty() ? null : getName(names.size() - 1);
  }

  @Override
  public @Nullable RemotePath getParent() {
    return names.size() < (isAbsolute ? 1 : 2)
        ? null
        : withNames(isAbsolute, names.subList(0, names.size() - 1));
  }

  @Override
  public int getNameCount() {
    return names.size();
  }

  @Override
  public RemotePath getName(int index) {
    return subpath(index, index + 1);
  }

  @Override
  public RemotePath subpath(int beginIndex, int endIndex) {
    return withNames(false, names.subList(beginIndex, endIndex));
  }

  @Override
  public boolean startsWith(Path other) {
    return other instanceof RemotePath prefix
        && prefix.names.size() <= names.size()
        && prefix.equals(withNames(isAbsolute, names.subList(0, prefix.names.size())));
  }

  @Override
  public boolean endsWith(Path other) {
    return equals(other)
        || (other instanceof RemotePath suffix
            && suffix.names.size() <= names.size()
            && suffix.equals(subpath(names.size() - suffix.names.size(), names.size())));
  }

  @Override
  public RemotePath normalize() {
    List<String> normalizedNames = new ArrayList<>();
    for (String name : names) {
      if (name.equals("..")
          && !normalizedNames.isEmpty()
          && !normalizedNames.getLast().equals("..")) {
        normalizedNames.removeLast();
      } else if (!name.equals(".")) {
        normalizedNames.add(name);
      }
    }
    return withNames(isAbsolute, normalizedNames);
  }

  @Override
  public RemotePath resolve(String other) {
    return resolve(fileSystem.getPath(other));
  }

  @Override
  public RemotePath resolve(Path other) {
    RemotePath child = cast(other);
    return child.isAbsolute
        ? child
        : withNames(isAbsolute, Stream.concat(names.stream(), child.names.stream()).toList());
  }

  @Override
  public RemotePath relativize(Path other) {
    if (!other.startsWith(this)) {
      throw new IllegalArgumentException(other + " is not under " + this);
    }
    return cast(other).subpath(names.size(), other.getNameCount());
  }

  @Override
  public URI toUri() {
    return URI.create(
        UrlEscapers.urlFragmentEscaper().escape(toAbsolutePath().toString()).replace("?", "%3F"));
  }

  @Override
  public RemotePath toAbsolutePath() {
    return withNames(true, names);
  }

  @Override
  public RemotePath toRealPath(LinkOption... options) throws IOException {
    if (isInObjectStore()) {
      return toAbsolutePath();
    }
    String realKey = fileSystem.sendRequest("read", this, store -> store.resolveRealKey(getKey()));
    return withNames(true, fileSystem.getPath(realKey).names);
  }

  @Override
  public WatchKey register(
      WatchService watcher, WatchEvent.Kind<?>[] events, WatchEvent.Modifier... modifiers) {
    throw new ProviderMismatchException("a remote path cannot be watched");
  }

  @Override
  public int compareTo(Path other) {
    return toString().compareTo(other.toString());
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof RemotePath that
        && isAbsolute == that.isAbsolute
        && names.equals(that.names)
        && fileSystem.isSameServer(that.fileSystem);
  }

  @Override
  public int hashCode() {
    return names.hashCode();
  }

  @Override
  public String toString() {
    return isAbsolute ? fileSystem.config.getOrigin() + "/" + getKey() : getKey();
  }
}
