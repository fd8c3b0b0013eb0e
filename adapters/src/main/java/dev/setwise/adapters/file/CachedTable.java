package dev.setwise.adapters.file;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.setwise.adapters.file.PartitionColumns.PartitionColumn;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.spi.ParquetFiles;
import dev.setwise.spi.SetwiseException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Caches the metadata of one table's files while their sizes and modification times are unchanged.
 */
final class CachedTable {
  /**
   * A snapshot of the metadata of some of the table's files.
   *
   * @param parts empty for a Parquet table, which staging scans
   * @param failures the error of each malformed file by its label, for the scans that include it
   */
  record TableVersion(
      TableProfile profile,
      List<TextTableProfiler.FileBinding> parts,
      List<PartitionColumn> partitionColumns,
      Map<String, SetwiseException> failures) {
    TableVersion withProfile(TableProfile newProfile) {
      return new TableVersion(newProfile, parts, partitionColumns, failures);
    }
  }

  /** Separates the table name and the selected files' labels in a profile's reference. */
  private static final String LABEL_SEPARATOR = "\0";

  /** Precedes the table name in the reference of a profile that skips malformed lines. */
  private static final String SKIPS_LINES_PREFIX = "/";

  private static final int MAX_CACHED_VERSIONS = 64;

  private final DirectorySite site;
  private final String schema;
  private final String name;
  private final boolean skipsMalformedLines;
  private final Lock refreshLock = new ReentrantLock();
  private final Map<Path, CachedFile> metadataByPath = new HashMap<>();

  /** The latest version for each reference, with the listing for which it was built. */
  private final Map<String, CachedVersion> versions = new HashMap<>();

  private record CachedVersion(List<SourceFile> files, TableVersion version) {}

  private record CachedFile(
      SourceFile file,
      @Nullable FileSummary text,
      ParquetFiles.@Nullable FileMetadata parquet,
      @Nullable SetwiseException failure) {}

  CachedTable(DirectorySite site, String schema, String name, boolean skipsMalformedLines) {
    this.skipsMalformedLines = skipsMalformedLines;
    this.site = site;
    this.schema = schema;
    this.name = name;
  }

  /**
   * Returns the table of a pattern or subdirectory {@code name} that has no files, if the option
   * columns or widths declares its columns. Otherwise returns null.
   */
  static @Nullable TableVersion describeEmptyTable(DirectorySite site, String schema, String name) {
    Path root = site.fileResolver.getRoot();
    String relativeName = schema.isEmpty() ? name : schema + "/" + name;
    boolean isPattern = GlobPattern.isPattern(name);
    FileOptions options =
        site.optionResolver.resolveOptions(isPattern ? relativeName : relativeName + "/");
    if ((options.requiredColumns().isEmpty() && options.widths().isEmpty())
        || !(isPattern || Files.isDirectory(site.fileResolver.resolvePath(root, schema, name)))) {
      return null;
    }
    SourceFile placeholder =
        new SourceFile(
            root,
            name,
            root,
            name,
            new FileFingerprint(0, FileTime.fromMillis(0), null, false, null));
    TableProfile profile =
        TextTableProfiler.of(
                site.getName(),
                schema,
                name,
                List.of(FileSummary.ofEmptyFile(placeholder, options, site.zone, List.of())))
            .profile();
    return new TableVersion(profile.withParts(List.of()), List.of(), List.of(), Map.of());
  }

  /** Returns the selection from which {@code table} was built. */
  static FileSelection getFileSelection(TableProfile table) {
    List<String> segments = List.of(table.reference().split(LABEL_SEPARATOR, -1));
    return new FileSelection(
        segments.size() == 1
            ? _ -> true
            : Set.copyOf(segments.subList(1, segments.size()))::contains,
        table.reference().startsWith(SKIPS_LINES_PREFIX));
  }

  /**
   * Returns the version for {@code selectedFiles} among {@code currentFiles}, and opens no other
   * file. Waits for a concurrent refresh by another statement, unless the calling statement is
   * cancelled.
   */
  TableVersion refreshVersion(List<SourceFile> currentFiles, List<SourceFile> selectedFiles) {
    while (!Uninterruptibles.tryLockUninterruptibly(refreshLock, 100, TimeUnit.MILLISECONDS)) {
      CancellationToken.throwIfCancelled();
    }
    try {
      return loadVersion(currentFiles, selectedFiles);
    } finally {
      refreshLock.unlock();
    }
  }

  private TableVersion loadVersion(List<SourceFile> currentFiles, List<SourceFile> selectedFiles) {
    StringJoiner reference =
        new StringJoiner(LABEL_SEPARATOR)
            .add(skipsMalformedLines ? SKIPS_LINES_PREFIX + name : name);
    if (selectedFiles.size() < currentFiles.size()) {
      selectedFiles.forEach(file -> reference.add(file.label()));
    }
    CachedVersion cached = versions.get(reference.toString());
    if (cached != null && isUnchanged(cached.files(), currentFiles)) {
      return cached.version();
    }
    PartitionColumns partitions = new PartitionColumns(currentFiles);
    Set<Path> currentPaths = new HashSet<>();
    currentFiles.forEach(file -> currentPaths.add(file.path()));
    metadataByPath.keySet().retainAll(currentPaths);
    List<Notice> notices = new ArrayList<>();
    TableVersion version =
        buildVersion(
            readMetadata(selectedFiles, partitions), reference.toString(), partitions, notices);
    // If a rewritten file has an equal profile, the old instance is reused so that cached plans
    // stay valid.
    if (cached != null && cached.version().profile().equals(version.profile())) {
      version = version.withProfile(cached.version().profile());
    }
    site.notices.put(version.profile(), List.copyOf(notices));
    if (versions.size() >= MAX_CACHED_VERSIONS) {
      versions.clear();
    }
    versions.put(reference.toString(), new CachedVersion(currentFiles, version));
    return version;
  }

  private List<CachedFile> readMetadata(List<SourceFile> files, PartitionColumns partitions) {
    List<SourceFile> staleFiles = files.stream().filter(file -> !isCached(file)).toList();
    Iterator<ParquetFiles.FileMetadata> parquetFiles =
        describeParquetFiles(staleFiles.stream().filter(CachedTable::isParquet).toList())
            .iterator();
    if (staleFiles.size() > 1) {
      summarizeSmallFiles(staleFiles, partitions);
    }
    for (SourceFile file : staleFiles) {
      if (isParquet(file)) {
        metadataByPath.put(file.path(), new CachedFile(file, null, parquetFiles.next(), null));
      } else if (staleFiles.size() == 1 || !isSmallTextFile(file)) {
        metadataByPath.put(file.path(), summarizeFile(file, partitions));
      }
    }
    return files.stream()
        .map(file -> Objects.requireNonNull(metadataByPath.get(file.path())))
        .toList();
  }

  /** Summarizes on all cores those of {@code files} that are too small to be split into blocks. */
  private void summarizeSmallFiles(List<SourceFile> files, PartitionColumns partitions) {
    Iterator<SourceFile> smallFiles =
        files.stream().filter(CachedTable::isSmallTextFile).iterator();
    try (OrderedTaskQueue<CachedFile> results =
        new OrderedTaskQueue<>(() -> {
          SourceFile file = smallFiles.hasNext() ? smallFiles.next() : null;
          return file == null ? null : () -> summarizeFile(file, partitions);
        })) {
      for (CachedFile result = results.takeResult();
          result != null;
          result = results.takeResult()) {
        CancellationToken.throwIfCancelled();
        metadataByPath.put(result.file().path(), result);
      }
    }
  }

  private static boolean isSmallTextFile(SourceFile file) {
    return !isParquet(file) && file.fingerprint().size() <= TextBlockReader.MIN_BLOCK_BYTES;
  }

  private static boolean isParquet(SourceFile file) {
    return FileFormat.of(file.name()) == FileFormat.PARQUET;
  }

  private CachedFile summarizeFile(SourceFile file, PartitionColumns partitions) {
    FileOptions options =
        site.optionResolver.resolveOptions(file.name()).withPartitionKeys(partitions.getKeys());
    try {
      return new CachedFile(file, summarizeFile(file, options), null, null);
    } catch (SetwiseException e) {
      // Only an error in the file's content recurs for as long as the file is unchanged.
      if (e.sqlState().startsWith("22")
          || e.hasState(SqlState.UNDEFINED_COLUMN)
          || e.hasState(SqlState.PROGRAM_LIMIT_EXCEEDED)) {
        return new CachedFile(file, null, null, e);
      }
      throw e;
    }
  }

  private FileSummary summarizeFile(SourceFile file, FileOptions options) {
    try {
      return FileSummary.of(file, options, site.zone);
    } catch (SetwiseException e) {
      boolean hasNoBytes =
          file.fingerprint().size() == 0
              && !e.hasState(SqlState.SERIALIZATION_FAILURE)
              && !e.hasState(SqlState.QUERY_CANCELED);
      if (hasNoBytes || TableLayout.isEmptyFileError(file, e)) {
        return FileSummary.ofEmptyFile(
            file,
            options,
            site.zone,
            List.of(Notice.of(file.name() + " is empty, and has no rows")));
      }
      LineMask mask =
          skipsMalformedLines && e.sqlState().startsWith("22")
              ? MalformedLineFinder.findLines(file, options)
              : LineMask.NONE;
      if (mask.ranges().isEmpty()) {
        throw e;
      }
      return FileSummary.of(file.withMask(mask), options, site.zone);
    }
  }

  private static boolean isUnchanged(List<SourceFile> files, List<SourceFile> currentFiles) {
    boolean unchanged = currentFiles.size() == files.size();
    for (int i = 0; unchanged && i < currentFiles.size(); i++) {
      unchanged = files.get(i).isProvablyUnchanged(currentFiles.get(i));
    }
    return unchanged;
  }

  private boolean isCached(SourceFile file) {
    CachedFile cachedMetadata = metadataByPath.get(file.path());
    return cachedMetadata != null && cachedMetadata.file().isProvablyUnchanged(file);
  }

  private List<ParquetFiles.FileMetadata> describeParquetFiles(List<SourceFile> parquetFiles) {
    try {
      return parquetFiles.isEmpty()
          ? List.of()
          : site.getParquetFiles()
              .readMetadata(parquetFiles.stream().map(SourceFile::path).toList());
    } catch (SetwiseException e) {
      for (SourceFile file : parquetFiles) {
        if (!e.hasState(SqlState.QUERY_CANCELED)
            && file.fingerprint().remoteVersion() == null
            && (parquetFiles.size() == 1 || e.getMessage().contains(file.path().toString()))) {
          throw new SetwiseException(
              FileErrors.BAD_FORMAT, "cannot read " + file.name() + ": " + e.getMessage(), e);
        }
      }
      throw e;
    }
  }

  private TableVersion buildVersion(
      List<CachedFile> files, String reference, PartitionColumns partitions, List<Notice> notices) {
    SourceFile firstFile = files.getFirst().file();
    Map<String, SetwiseException> failures = new LinkedHashMap<>();
    List<FileSummary> textSummaries = new ArrayList<>();
    Map<SourceFile, ParquetFiles.FileMetadata> parquetFiles = new LinkedHashMap<>();
    for (CachedFile file : files) {
      if (file.failure() != null) {
        failures.put(file.file().label(), file.failure());
        notices.add(
            Notice.of(
                file.file().name()
                    + " is malformed, and fails a query unless a condition excludes it"));
      } else if (file.text() != null) {
        textSummaries.add(file.text());
      } else {
        parquetFiles.put(file.file(), Objects.requireNonNull(file.parquet()));
      }
    }
    if (!failures.isEmpty()
        && (!parquetFiles.isEmpty()
            || textSummaries.stream().allMatch(text -> text.fields().isEmpty()))) {
      throw FileErrors.copyError(failures.values().iterator().next());
    }
    Map<SourceFile, List<String>> columnNamesByFile = new LinkedHashMap<>();
    parquetFiles.forEach((file, contents) -> columnNamesByFile.put(file, contents.names()));
    for (FileSummary text : textSummaries) {
      if (!text.fields().isEmpty()) {
        columnNamesByFile.put(text.file(), text.getColumnNames());
      }
      if (text.layout() != null) {
        notices.addAll(text.layout().notices());
      }
      notices.addAll(text.getPrecisionNotices());
    }
    List<PartitionColumn> partitionColumns =
        partitions.createColumns(
            columnNamesByFile,
            site.optionResolver.resolveOptions(firstFile.name()),
            site.zone,
            notices::add);
    if (parquetFiles.isEmpty()) {
      TableVersion version =
          TextTableProfiler.of(site.getName(), schema, name, textSummaries, partitionColumns);
      TableProfile profile = version.profile();
      List<String> labels = new ArrayList<>(profile.parts());
      labels.addAll(failures.keySet());
      return new TableVersion(
          new TableProfile(
              profile.site(),
              schema,
              name,
              reference,
              profile.columns(),
              profile.rows(),
              List.of(),
              true,
              labels),
          version.parts(),
          partitionColumns,
          failures);
    }
    if (!textSummaries.isEmpty()) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "table \"" + name + "\" contains both Parquet and other files")
          .withHint("Select one format with a glob pattern, such as \"" + name + "/*.parquet\".");
    }
    return new TableVersion(
        ParquetTable.of(
            site.getParquetFiles(),
            schema,
            name,
            firstFile.baseDirectory(),
            parquetFiles,
            partitionColumns),
        List.of(),
        partitionColumns,
        Map.of());
  }
}
