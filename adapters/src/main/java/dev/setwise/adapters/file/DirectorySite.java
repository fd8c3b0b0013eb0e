package dev.setwise.adapters.file;

import com.github.benmanes.caffeine.cache.Cache;
import dev.setwise.adapters.remote.RemoteAttributes;
import dev.setwise.adapters.remote.RemoteFileSystem;
import dev.setwise.adapters.remote.RemotePath;
import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.cache.Caches;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.spi.FileInventory;
import dev.setwise.spi.FileSandbox;
import dev.setwise.spi.ParquetFiles;
import dev.setwise.spi.ServerConfig;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteCosts;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import dev.setwise.spi.StagingAdapter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;

/** A site backed by a directory. Its physical schemas are that directory and its subdirectories. */
final class DirectorySite implements Site, FileSandbox.Provider, FileInventory {
  private static final SiteCosts COSTS = new SiteCosts(0.02, 0.15, 0, 0, 0.03, 0.1, 0);
  private static final int MAX_CACHED_TABLES = 1000;

  final FileResolver fileResolver;
  final FileOptionResolver optionResolver;
  final ZoneId zone;

  /**
   * The notices of each profile in use, keyed by identity, because a cached plan can outlive its
   * {@link CachedTable}.
   */
  final Map<TableProfile, List<Notice>> notices =
      Caches.<TableProfile, List<Notice>>createWeakKeyed().asMap();

  private final SiteProfile profile;
  private final Cache<String, CachedTable> tables = Caches.createBounded(MAX_CACHED_TABLES);
  private @Nullable Site staging;
  private @Nullable RemoteParquetFiles remoteParquetFiles;

  DirectorySite(ServerConfig server) {
    fileResolver = new FileResolver(server.name(), Objects.requireNonNull(server.path()));
    optionResolver = new FileOptionResolver(server.name(), server.options().get("files"));
    zone = server.zone();
    profile = new SiteProfile(server.name(), null, server.readOnly(), false, COSTS);
  }

  @Override
  public String getName() {
    return profile.name();
  }

  @Override
  public SiteProfile getProfile() {
    return profile;
  }

  @Override
  public String getDefaultSchema() {
    return "";
  }

  @Override
  public List<String> listTableNames(String schema) {
    return fileResolver.listTableNames(schema);
  }

  @Override
  public List<String> findTableNamesIgnoringCase(String schema, String name) {
    return fileResolver.findMatchingNames(schema, name);
  }

  @Override
  public @Nullable TableProfile findTable(String schema, String name) {
    CachedTable.TableVersion version = getCurrentVersion(schema, name, FileSelection.ALL);
    return version == null ? null : version.profile();
  }

  @Override
  public List<Notice> getNotices(TableProfile table) {
    return notices.getOrDefault(table, List.of());
  }

  @Override
  public @Nullable TableProfile describeFilePaths(String schema, String name) {
    List<SourceFile> files = fileResolver.findFiles(schema, name);
    if (files.size() < 2) {
      return null;
    }
    List<ColumnProfile> columns = new ArrayList<>();
    getPartitionColumns(files).forEach(column -> columns.add(column.profile()));
    columns.add(ColumnNames.createFileColumn(files.size()));
    return new TableProfile(
        getName(), schema, name, name, columns, files.size(), List.of(), true, List.of());
  }

  /** Returns a column for each partition key of {@code files}, without opening them. */
  List<PartitionColumns.PartitionColumn> getPartitionColumns(List<SourceFile> files) {
    return new PartitionColumns(files)
        .createColumns(
            Map.of(), optionResolver.resolveOptions(files.getFirst().name()), zone, _ -> {});
  }

  @Override
  public Map<String, Path> listFiles(String schema, String name) {
    Path directory = resolveDirectory(schema);
    Map<String, Path> files = new LinkedHashMap<>();
    for (SourceFile file : fileResolver.findFiles(schema, name)) {
      files.put(FileResolver.getRelativeName(directory, file.path()), file.path());
    }
    return files;
  }

  @Override
  public Path resolveDirectory(String schema) {
    Path root = fileResolver.getConfiguredPath().toAbsolutePath();
    return fileResolver.resolvePath(Files.exists(root) ? fileResolver.getRoot() : root, schema, "");
  }

  @Override
  public Site withFileFilter(RowFilter filter) {
    return new FilteredDirectorySite(this, filter, false);
  }

  @Override
  public Site withMalformedLinesSkipped() {
    return new FilteredDirectorySite(this, null, true);
  }

  /**
   * Returns the current version of the files of table {@code name} whose labels satisfy {@code
   * selection}, or null if there are none. Only modified files are read again.
   */
  CachedTable.@Nullable TableVersion getCurrentVersion(
      String schema, String name, FileSelection selection) {
    return getCurrentVersion(schema, name, fileResolver.findFiles(schema, name), selection);
  }

  /** Returns the version for {@code files}, which is the table's current listing. */
  CachedTable.@Nullable TableVersion getCurrentVersion(
      String schema, String name, List<SourceFile> files, FileSelection selection) {
    List<SourceFile> selectedFiles =
        files.stream().filter(file -> selection.isSelected().test(file.label())).toList();
    if (selectedFiles.isEmpty()) {
      return files.isEmpty() ? CachedTable.describeEmptyTable(this, schema, name) : null;
    }
    prefetchFiles(selectedFiles);
    boolean skipsLines = selection.skipsMalformedLines();
    return tables
        .get(
            schema + '\0' + name + '\0' + skipsLines,
            _ -> new CachedTable(this, schema, name, skipsLines))
        .refreshVersion(files, selectedFiles);
  }

  private void prefetchFiles(List<SourceFile> files) {
    RemoteFileSystem fileSystem = fileResolver.getRemoteFileSystem();
    if (fileSystem == null || files.size() < 2) {
      return;
    }
    Map<RemotePath, RemoteAttributes> versions = new LinkedHashMap<>();
    for (SourceFile file : files) {
      if (FileFormat.of(file.name()) != FileFormat.PARQUET) {
        versions.put((RemotePath) file.path(), file.getRemoteVersion());
      }
    }
    try {
      fileSystem.prefetchFiles(versions);
    } catch (IOException e) {
      throw IoErrors.translateException("download the files of server", getName(), e);
    }
  }

  /**
   * Returns this site's private staging engine, which handles Parquet files and sorts rows for
   * partitioned output.
   */
  synchronized Site getStagingSite() {
    if (staging == null) {
      staging =
          ServiceLoader.load(StagingAdapter.class, StagingAdapter.class.getClassLoader())
              .iterator()
              .next()
              .openSite(fileResolver.getAllowedRoots());
    }
    return staging;
  }

  synchronized ParquetFiles getParquetFiles() {
    ParquetFiles localFiles = ((ParquetFiles.Provider) getStagingSite()).getParquetFiles();
    RemoteFileSystem fileSystem = fileResolver.getRemoteFileSystem();
    if (fileSystem != null && remoteParquetFiles == null) {
      remoteParquetFiles = new RemoteParquetFiles(getName(), fileSystem, localFiles);
    }
    return remoteParquetFiles != null ? remoteParquetFiles : localFiles;
  }

  @Override
  public void invalidateMetadata() {
    tables.invalidateAll();
  }

  @Override
  public SiteSession openSession(boolean writable) {
    if (writable && profile.readOnly()) {
      throw new SetwiseException(
          SqlState.READ_ONLY_SQL_TRANSACTION, "server " + getName() + " is read-only");
    }
    return new DirectorySession(this, writable);
  }

  @Override
  public FileSandbox openSandbox() {
    return new MirrorSandbox();
  }

  @Override
  public synchronized void close() {
    try (var _ = fileResolver.getRemoteFileSystem();
        var _ = staging) {
      staging = null;
      remoteParquetFiles = null;
    }
  }
}
