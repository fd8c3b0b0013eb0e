package dev.setwise.adapters.file;

import dev.setwise.adapters.remote.RemoteCommit;
import dev.setwise.adapters.remote.RemotePath;
import dev.setwise.adapters.scratch.ScratchDirectory;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFileAttributeView;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The files that a session has written. They stay in a hidden directory under the site's root until
 * the session commits. For a remote site, that directory is in the local temp directory.
 */
final class UncommittedFiles {
  /**
   * One uncommitted file.
   *
   * @param name the target path, relative to the server's directory
   */
  private record UncommittedFile(String name, Path temporaryFile, boolean replaces) {}

  private static final int SYNC_THREAD_COUNT = 16;

  Path root;

  private final FileResolver fileResolver;
  private final ScratchDirectory scratchDirectory;
  private final Map<String, UncommittedFile> entries = new LinkedHashMap<>();

  /** The original state, by name, of each file whose replacement is derived from its rows. */
  private final Map<String, SourceFile> baseFilesByName = new HashMap<>();

  UncommittedFiles(FileResolver fileResolver) {
    fileResolver.createRoot();
    this.fileResolver = fileResolver;
    this.root = fileResolver.getCachingRoot();
    Path parent = fileResolver.getAllowedRoots().getFirst();
    try {
      this.scratchDirectory = ScratchDirectory.createDirectory(parent, ".setwise-");
    } catch (IOException e) {
      throw IoErrors.translateException("write in", parent, e);
    }
    scratchDirectory.removeAbandoned();
  }

  /** Returns the temporary file that this session has written for {@code name}, or null. */
  @Nullable Path findTemporaryFile(String name) {
    UncommittedFile entry = entries.get(name);
    return entry == null ? null : entry.temporaryFile();
  }

  /**
   * Makes the commit fail if {@code file} is modified concurrently, because replacing it would lose
   * that update.
   */
  void expectUnchanged(SourceFile file) {
    baseFilesByName.putIfAbsent(file.name(), file);
  }

  /**
   * Describes the file at {@code path} under {@code name}, which determines its format and options.
   */
  static SourceFile describeFile(Path path, String name) throws IOException {
    FileFingerprint fingerprint =
        FileFingerprint.of(Files.readAttributes(path, BasicFileAttributes.class));
    return new SourceFile(path, name, path, name, fingerprint);
  }

  /**
   * Returns a path for an intermediate file that the caller may move to an uncommitted file. The
   * name is hidden, so it cannot collide with one.
   */
  Path getTemporaryPath() throws IOException {
    Path path = scratchDirectory.getDataPath().resolve(".edited");
    createParent(path);
    Files.deleteIfExists(path);
    return path;
  }

  /**
   * Returns the nonexistent temporary path at which to write {@code name}. {@code baseFile} is the
   * existing file that it is derived from, or null.
   */
  Path beginFile(String name, boolean replaces, @Nullable SourceFile baseFile) throws IOException {
    if (baseFile != null) {
      expectUnchanged(baseFile);
    }
    UncommittedFile previousEntry = entries.get(name);
    UncommittedFile entry =
        new UncommittedFile(name, scratchDirectory.getDataPath().resolve(name), replaces);
    if (previousEntry != null && replaces) {
      Files.delete(previousEntry.temporaryFile());
      entry = previousEntry;
    } else if (Files.exists(entry.temporaryFile())) {
      // On a case-insensitive file system, this also detects two names that denote the same file.
      throw createFileExistsError(name);
    }
    validateTarget(entry);
    createParent(entry.temporaryFile());
    entries.put(name, entry);
    return entry.temporaryFile();
  }

  private Path validateTarget(UncommittedFile entry) {
    Path targetPath = fileResolver.resolvePath(root, "", entry.name());
    if (Files.isDirectory(targetPath)) {
      throw new SetwiseException(SqlState.WRONG_OBJECT_TYPE, entry.name() + " is a directory");
    }
    if (!entry.replaces() && Files.exists(targetPath, LinkOption.NOFOLLOW_LINKS)) {
      throw createFileExistsError(entry.name());
    }
    SourceFile base = baseFilesByName.get(entry.name());
    if (base != null) {
      base.checkUnchanged();
    }
    return targetPath;
  }

  private static SetwiseException createFileExistsError(String name) {
    return new SetwiseException(SqlState.DUPLICATE_FILE, name + " exists already")
        .withHint("Specify OVERWRITE to replace the file.");
  }

  /**
   * Moves the files to their targets. Every step that can fail precedes the first rename, so that
   * the files become visible together.
   */
  void commitFiles() {
    if (root instanceof RemotePath remoteRoot) {
      uploadAllFiles(remoteRoot.withoutListingCache());
      root = remoteRoot.withListingCache();
    } else {
      syncInParallel(entries.values(), UncommittedFiles::syncFile);
      syncDirectories(scratchDirectory.runExclusively(this::moveAllFiles));
    }
    entries.clear();
  }

  private void uploadAllFiles(RemotePath remoteRoot) {
    List<RemoteCommit.FileWrite> writes = new ArrayList<>();
    for (UncommittedFile entry : entries.values()) {
      SourceFile base = baseFilesByName.get(entry.name());
      writes.add(
          new RemoteCommit.FileWrite(
              entry.temporaryFile(),
              remoteRoot.resolve(entry.name()),
              entry.replaces(),
              base == null ? null : base.fingerprint().remoteVersion()));
    }
    RemoteCommit commit = new RemoteCommit(writes);
    SetwiseException failure;
    try (commit) {
      commit.transferFiles();
      commit.publishFiles();
      return;
    } catch (FileAlreadyExistsException e) {
      failure = createFileExistsError(String.valueOf(e.getFile()));
    } catch (IOException e) {
      failure = IoErrors.translateException("write in", remoteRoot, e);
    } catch (SetwiseException e) {
      failure = e;
    }
    if (commit.getPublishedCount() == 0) {
      throw failure;
    }
    // Unlike 40001, this error is never retried, which would repeat the published changes.
    List<String> publishedNames =
        List.copyOf(entries.keySet()).subList(0, commit.getPublishedCount());
    throw new SetwiseException(
        SqlState.TRANSACTION_RESOLUTION_UNKNOWN,
        "%s; %d of %d files were written, the last of them %s"
            .formatted(
                failure.getMessage(),
                publishedNames.size(),
                entries.size(),
                publishedNames.getLast()),
        failure);
  }

  private List<Path> moveAllFiles() {
    int movedCount = 0;
    String name = "";
    try {
      List<Path> targetPaths = entries.values().stream().map(this::validateTarget).toList();
      for (Path targetPath : targetPaths) {
        name = FileResolver.getRelativeName(root, targetPath);
        createParent(targetPath);
      }
      for (UncommittedFile entry : entries.values()) {
        name = entry.name();
        moveFile(entry, targetPaths.get(movedCount));
        movedCount++;
      }
      return targetPaths;
    } catch (IOException e) {
      throw IoErrors.translateException("write", name, e)
          .withOutcome(movedCount + " of " + entries.size() + " files were written.");
    }
  }

  /** Applies {@code syncAction} to {@code items} concurrently, because fsync is I/O-bound. */
  private static <T> void syncInParallel(Collection<T> items, Consumer<T> syncAction) {
    ExecutorService executor = Executors.newFixedThreadPool(SYNC_THREAD_COUNT);
    try {
      CompletableFuture.allOf(
              items.stream()
                  .map(item -> CompletableFuture.runAsync(() -> syncAction.accept(item), executor))
                  .toArray(CompletableFuture<?>[]::new))
          .join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof SetwiseException cause ? cause : e;
    } finally {
      executor.shutdown();
    }
  }

  private static void syncFile(UncommittedFile entry) {
    try (FileChannel temporaryFile =
        FileChannel.open(entry.temporaryFile(), StandardOpenOption.WRITE)) {
      temporaryFile.force(false);
    } catch (IOException e) {
      throw IoErrors.translateException("write", entry.name(), e);
    }
  }

  /**
   * Syncs the parent directories of {@code targetPaths}. A rename is durable only after that, and
   * the run log records the commit next.
   */
  private static void syncDirectories(List<Path> targetPaths) {
    syncInParallel(
        targetPaths.stream().map(Path::getParent).distinct().toList(),
        parent -> {
          try (FileChannel directoryChannel = FileChannel.open(parent)) {
            directoryChannel.force(false);
          } catch (IOException unsupported) {
            // Windows and some network file systems cannot sync a directory.
          }
        });
  }

  private static void createParent(Path file) throws IOException {
    Path parent = Objects.requireNonNull(file.getParent());
    if (!Files.isDirectory(parent)) {
      Files.createDirectories(parent);
    }
  }

  private static void moveFile(UncommittedFile entry, Path targetPath) throws IOException {
    if (!entry.replaces()) {
      Files.move(entry.temporaryFile(), targetPath);
      return;
    }
    PosixFileAttributeView targetAttributes =
        Files.getFileAttributeView(targetPath, PosixFileAttributeView.class);
    if (targetAttributes != null && Files.exists(targetPath)) {
      Files.setPosixFilePermissions(
          entry.temporaryFile(), targetAttributes.readAttributes().permissions());
    }
    Files.move(entry.temporaryFile(), targetPath, StandardCopyOption.ATOMIC_MOVE);
  }

  void discardFiles() {
    scratchDirectory.deleteDirectory();
  }
}
