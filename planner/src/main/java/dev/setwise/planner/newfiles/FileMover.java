package dev.setwise.planner.newfiles;

import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.Notice;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Moves files to the archive or the quarantine. A move publishes a complete copy under an unused
 * name and then deletes the source, so it needs no atomic rename, and can be repeated after a kill.
 */
public final class FileMover {
  private static final String ERROR_SUFFIX = ".error";

  private final DropDirectory directory;
  private final Consumer<Notice> noticeConsumer;

  /** A move follows a commit, so its failure is a notice to {@code noticeConsumer}. */
  public FileMover(DropDirectory directory, Consumer<Notice> noticeConsumer) {
    this.directory = directory;
    this.noticeConsumer = noticeConsumer;
  }

  /** Moves {@code file} to the archive, if the loop has one. */
  public void archiveFile(NewFile file) {
    if (directory.archive != null) {
      moveFile(file, directory.archive, null);
    }
  }

  /** Moves {@code file} to the quarantine, beside a file with {@code errorText}. */
  public void rejectFile(NewFile file, String errorText) {
    moveFile(file, Objects.requireNonNull(directory.quarantine), errorText);
  }

  private void moveFile(
      NewFile file, DropDirectory.DirectorySchema destination, @Nullable String errorText) {
    FileState source = file.state();
    try {
      // A file that has changed is new, and stays for the next run.
      if (source.isCurrent()) {
        Path copy = publishCopy(file, destination.resolveDirectory().resolve(source.name()));
        if (errorText != null) {
          Files.writeString(
              copy.resolveSibling(copy.getFileName() + ERROR_SUFFIX), errorText + "\n");
        }
        if (source.isCurrent()) {
          Files.deleteIfExists(source.path());
        }
      }
    } catch (IOException | SetwiseException e) {
      // Checking a remote file would fail too if its server is unreachable.
      if (e instanceof SetwiseException || !Files.notExists(source.path())) {
        String message =
            e instanceof IOException cause
                ? IoErrors.translateException("move", source.name(), cause).getMessage()
                : e.getMessage();
        noticeConsumer.accept(
            Notice.of(
                "%s stays until the next run moves it to %s: %s"
                    .formatted(directory.qualifyName(source.name()), destination.name(), message)));
      }
    }
  }

  /** Returns a file at or beside {@code target} that has the content of {@code file}. */
  private static Path publishCopy(NewFile file, Path target) throws IOException {
    Path parent = Objects.requireNonNull(target.getParent());
    if (!Files.isDirectory(parent)) {
      Files.createDirectories(parent);
    }
    Path copy = target;
    // The checksum distinguishes the versions of a name without a search through all of them.
    String tag = file.checksum().substring(file.checksum().length() - 8);
    for (int number = 1; !hasContent(copy, file) && !createCopy(file.state(), copy); number++) {
      // A concurrent run may have created the same copy.
      if (hasContent(copy, file)) {
        break;
      }
      copy = target.resolveSibling(insertTag(target, number == 1 ? tag : tag + "-" + number));
    }
    return copy;
  }

  /** Returns the file name with {@code tag} before its extensions, which keep their meaning. */
  private static String insertTag(Path file, String tag) {
    return file.getFileName()
        .toString()
        .replaceFirst("(?i)(\\.[a-z]+)?(\\.(gz|zst|zip))?$", "." + tag + "$0");
  }

  private static boolean hasContent(Path path, NewFile file) throws IOException {
    long size = file.state().size();
    return Files.isRegularFile(path)
        && Files.size(path) == size
        && FileState.computeChecksum(path, size).equals(file.checksum());
  }

  /** Creates {@code target} with all the content of {@code source}, unless it exists. */
  private static boolean createCopy(FileState source, Path target) throws IOException {
    if (Files.exists(target, LinkOption.NOFOLLOW_LINKS)) {
      return false;
    }
    boolean isLocalTarget = target.getFileSystem().equals(FileSystems.getDefault());
    Path partialCopy = target.resolveSibling(".setwise-" + UUID.randomUUID() + ".partial");
    try {
      if (!isLocalTarget || !source.isLocal() || !createHardLink(target, source.path())) {
        try (InputStream input = Files.newInputStream(source.path())) {
          Files.copy(input, partialCopy);
          if (isLocalTarget) {
            try (FileChannel channel = FileChannel.open(partialCopy, StandardOpenOption.WRITE)) {
              channel.force(true);
            }
          }
          if (!isLocalTarget || !createHardLink(target, partialCopy)) {
            Files.move(partialCopy, target);
          }
        } finally {
          Files.deleteIfExists(partialCopy);
        }
      }
      return true;
    } catch (FileAlreadyExistsException _) {
      return false;
    }
  }

  /**
   * Creates {@code link}, which unlike a rename fails atomically if it exists. Returns false if the
   * file system cannot link the two.
   */
  private static boolean createHardLink(Path link, Path file) throws FileAlreadyExistsException {
    try {
      Files.createLink(link, Files.isSymbolicLink(file) ? file.toRealPath() : file);
      return true;
    } catch (FileAlreadyExistsException e) {
      throw e;
    } catch (IOException | UnsupportedOperationException _) {
      return false;
    }
  }
}
