package dev.setwise.planner.newfiles;

import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.Notice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Classifies the files of a drop directory as new, loaded, or not yet complete. */
public final class FileDiscovery {
  /** Without OLDER THAN, how long a file must be unchanged to be complete. */
  private static final Duration SETTLE_TIME = Duration.ofSeconds(1);

  private final DropDirectory directory;
  private final Consumer<Notice> noticeConsumer;
  private final Map<String, NewFile> newFiles = new LinkedHashMap<>();
  private final List<NewFile> filesToArchive = new ArrayList<>();

  /**
   * Lists and classifies the files.
   *
   * @param maxModifiedTime the limit of OLDER THAN, or null to observe recently modified files
   */
  public FileDiscovery(
      DropDirectory directory,
      FileLedger ledger,
      @Nullable Instant maxModifiedTime,
      Consumer<Notice> noticeConsumer) {
    this.directory = directory;
    this.noticeConsumer = noticeConsumer;
    List<FileState> files = directory.listFiles();
    if (maxModifiedTime == null) {
      waitUntilSettled(files);
    } else {
      files.removeIf(file -> file.modifiedTime().isAfter(maxModifiedTime));
    }
    Map<String, List<FileLedger.FileRecord>> records = ledger.readRecords(files);
    for (FileState file : files) {
      try {
        classifyFile(file, records.getOrDefault(file.name(), List.of()));
      } catch (NoSuchFileException _) {
        // A concurrent run has moved the file.
      } catch (IOException e) {
        throw IoErrors.translateException("read", file.name(), e);
      }
    }
  }

  /** Returns the files to load, by name and in name order. */
  public Map<String, NewFile> getNewFiles() {
    return newFiles;
  }

  /** Returns the loaded files that are still in the directory, if the loop has ARCHIVE TO. */
  public List<NewFile> getFilesToArchive() {
    return filesToArchive;
  }

  /** Waits until a writer of any of {@code files} has had {@link #SETTLE_TIME} to change it. */
  private static void waitUntilSettled(List<FileState> files) {
    Instant now = Instant.now();
    Instant latestTime =
        files.stream()
            .map(FileState::modifiedTime)
            .max(Comparator.naturalOrder())
            .orElse(Instant.EPOCH);
    // A remote file's time is truncated to whole seconds.
    latestTime = latestTime.plusSeconds(latestTime.toEpochMilli() % 1000 == 0 ? 1 : 0);
    // The clock of the file's server may be ahead.
    Duration delay =
        Duration.between(now, (latestTime.isAfter(now) ? now : latestTime).plus(SETTLE_TIME));
    if (delay.isPositive()) {
      CancellationToken.sleepUnlessCancelled(delay);
    }
  }

  private void classifyFile(FileState file, List<FileLedger.FileRecord> records)
      throws IOException {
    String version = file.readVersion();
    if (directory.archive == null
        && records.stream().anyMatch(record -> record.version().equals(version))) {
      return;
    }
    String checksum = FileState.computeChecksum(file.path(), file.size());
    if (!file.isCurrent()) {
      if (Files.exists(file.path())) {
        reportFile(file, "is still being written, and waits for the next run");
      }
    } else if (records.stream().anyMatch(record -> record.checksum().equals(checksum))) {
      if (directory.archive != null) {
        reportFile(file, "was loaded before with the same content, and is only archived");
        filesToArchive.add(new NewFile(file, version, checksum));
      }
    } else if (file.size() == 0 && directory.quarantine == null) {
      reportFile(file, "is empty, and waits for the next run");
    } else {
      if (extendsLoadedFile(file, records)) {
        reportFile(file, "has grown since it was loaded, and all its rows are loaded again");
      }
      newFiles.put(file.name(), new NewFile(file, version, checksum));
    }
  }

  /** Returns whether {@code file} begins with the latest loaded file of its name. */
  private static boolean extendsLoadedFile(FileState file, List<FileLedger.FileRecord> records)
      throws IOException {
    FileLedger.FileRecord latest = records.isEmpty() ? null : records.getLast();
    return latest != null
        && latest.size() < file.size()
        && latest.checksum().equals(FileState.computeChecksum(file.path(), latest.size()));
  }

  private void reportFile(FileState file, String text) {
    noticeConsumer.accept(Notice.of(directory.qualifyName(file.name()) + " " + text));
  }
}
