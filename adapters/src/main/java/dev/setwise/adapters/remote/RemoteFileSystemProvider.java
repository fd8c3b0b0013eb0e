package dev.setwise.adapters.remote;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.channels.SeekableByteChannel;
import java.nio.file.AccessMode;
import java.nio.file.CopyOption;
import java.nio.file.DirectoryStream;
import java.nio.file.FileStore;
import java.nio.file.FileSystem;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.FileAttributeView;
import java.nio.file.spi.FileSystemProvider;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Implements the methods of {@link Files} that read, write, move or delete whole remote files. */
final class RemoteFileSystemProvider extends FileSystemProvider {
  static final RemoteFileSystemProvider INSTANCE = new RemoteFileSystemProvider();

  private RemoteFileSystemProvider() {}

  private static RemoteAttributes requireAttributes(Path path, boolean followsLinks)
      throws IOException {
    RemoteAttributes attributes = RemotePath.cast(path).findAttributes(followsLinks);
    if (attributes == null) {
      throw new NoSuchFileException(path.toString());
    }
    return attributes;
  }

  @Override
  public <A extends BasicFileAttributes> A readAttributes(
      Path path, Class<A> type, LinkOption... options) throws IOException {
    if (!type.isAssignableFrom(RemoteAttributes.class)) {
      throw createUnsupportedError(type.getSimpleName());
    }
    return type.cast(requireAttributes(path, options.length == 0));
  }

  @Override
  public void checkAccess(Path path, AccessMode... modes) throws IOException {
    requireAttributes(path, true);
  }

  @Override
  public DirectoryStream<Path> newDirectoryStream(
      Path directory, DirectoryStream.Filter<? super Path> filter) throws IOException {
    List<Path> paths = new ArrayList<>();
    for (String name : RemotePath.cast(directory).listEntries().keySet()) {
      if (filter.accept(directory.resolve(name))) {
        paths.add(directory.resolve(name));
      }
    }
    return new DirectoryStream<>() {
      @Override
      public Iterator<Path> iterator() {
        return paths.iterator();
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public InputStream newInputStream(Path path, OpenOption... options) throws IOException {
    return RemotePath.cast(path).openVersion(requireAttributes(path, true));
  }

  /** Returns a stream to a local file, which is uploaded when the stream is closed. */
  @Override
  public OutputStream newOutputStream(Path path, OpenOption... options) throws IOException {
    if (List.of(options).contains(StandardOpenOption.APPEND)) {
      throw createUnsupportedError("APPEND");
    }
    boolean replaces = !List.of(options).contains(StandardOpenOption.CREATE_NEW);
    RemotePath target = RemotePath.cast(path);
    Path localFile = target.getFileSystem().createTemporaryPath();
    return new BufferedOutputStream(Files.newOutputStream(localFile)) {
      @Override
      public void close() throws IOException {
        super.close();
        if (Files.exists(localFile)) {
          uploadAndDelete(localFile, target, replaces);
        }
      }
    };
  }

  private static void uploadAndDelete(Path localFile, RemotePath target, boolean replaces)
      throws IOException {
    try (RemoteCommit commit =
        new RemoteCommit(List.of(new RemoteCommit.FileWrite(localFile, target, replaces, null)))) {
      commit.transferFiles();
      commit.publishFiles();
    } finally {
      Files.delete(localFile);
    }
  }

  @Override
  public SeekableByteChannel newByteChannel(
      Path path, Set<? extends OpenOption> options, FileAttribute<?>... attributes)
      throws IOException {
    if (!Set.of(StandardOpenOption.READ).containsAll(options)) {
      throw createUnsupportedError("a channel with " + options);
    }
    return RemotePath.cast(path)
        .openLocalCopy(requireAttributes(path, true), Files::newByteChannel);
  }

  @Override
  public void createDirectory(Path directory, FileAttribute<?>... attributes) throws IOException {
    RemotePath path = RemotePath.cast(directory);
    path.getFileSystem()
        .sendRequest(
            "create the directory",
            path,
            store -> {
              store.createDirectory(path.getKey());
              return path;
            });
  }

  @Override
  public void delete(Path file) throws IOException {
    RemotePath path = RemotePath.cast(file);
    requireAttributes(path, false);
    path.getFileSystem()
        .sendRequest(
            "delete",
            path,
            store -> {
              store.deleteFile(path.getKey());
              return path;
            });
  }

  @Override
  public void copy(Path source, Path target, CopyOption... options) throws IOException {
    uploadAndDelete(
        RemotePath.cast(source).downloadFile(requireAttributes(source, true)),
        RemotePath.cast(target),
        List.of(options).contains(StandardCopyOption.REPLACE_EXISTING));
  }

  @Override
  public void move(Path source, Path target, CopyOption... options) throws IOException {
    if (List.of(options).contains(StandardCopyOption.ATOMIC_MOVE)) {
      throw createUnsupportedError("ATOMIC_MOVE");
    }
    RemotePath sourcePath = RemotePath.cast(source);
    RemotePath targetPath = RemotePath.cast(target);
    RemoteFileSystem fileSystem = sourcePath.getFileSystem();
    boolean isMoved =
        sourcePath.equals(targetPath)
            || (options.length == 0
                && fileSystem.equals(targetPath.getFileSystem())
                && fileSystem.sendRequest(
                    "move",
                    sourcePath,
                    store -> store.moveFile(sourcePath.getKey(), targetPath.getKey())));
    if (!isMoved) {
      copy(source, target, options);
      delete(source);
    }
  }

  @Override
  public boolean isSameFile(Path path, Path other) throws IOException {
    return path.equals(other)
        || (other instanceof RemotePath && path.toRealPath().equals(other.toRealPath()));
  }

  @Override
  public boolean isHidden(Path path) {
    return String.valueOf(path.getFileName()).startsWith(".");
  }

  @Override
  public String getScheme() {
    return "setwise-remote";
  }

  @Override
  public <V extends FileAttributeView> @Nullable V getFileAttributeView(
      Path path, Class<V> type, LinkOption... options) {
    return null;
  }

  @Override
  public Map<String, Object> readAttributes(Path path, String attributes, LinkOption... options) {
    throw createUnsupportedError(attributes);
  }

  @Override
  public void setAttribute(Path path, String attribute, Object value, LinkOption... options) {
    throw createUnsupportedError(attribute);
  }

  @Override
  public FileStore getFileStore(Path path) {
    throw createUnsupportedError("FileStore");
  }

  @Override
  public FileSystem newFileSystem(URI uri, Map<String, ?> environment) {
    throw createUnsupportedError("lookup by URI");
  }

  @Override
  public FileSystem getFileSystem(URI uri) {
    throw createUnsupportedError("lookup by URI");
  }

  @Override
  public Path getPath(URI uri) {
    throw createUnsupportedError("lookup by URI");
  }

  private static UnsupportedOperationException createUnsupportedError(String feature) {
    return new UnsupportedOperationException("a remote file system does not support " + feature);
  }
}
