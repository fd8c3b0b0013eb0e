package dev.setwise.adapters.file;

import dev.setwise.adapters.diagnostics.StatementLog;
import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.FileOutput;
import dev.setwise.spi.MalformedLine;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteSession;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A transaction on a directory. It scans tables, and writes files that become visible on commit.
 */
final class DirectorySession implements SiteSession, FileOutput {
  private static final Logger LOGGER = LoggerFactory.getLogger(DirectorySession.class);

  private final DirectorySite site;
  private final boolean writable;
  private final Set<RowStream> openScans = ConcurrentHashMap.newKeySet();
  private final Queue<MalformedLine> malformedLines = new ConcurrentLinkedQueue<>();
  private @Nullable UncommittedFiles uncommittedFiles;
  private boolean failed;
  private final CancellationToken cancellation = new CancellationToken();

  DirectorySession(DirectorySite site, boolean writable) {
    this.site = site;
    this.writable = writable;
  }

  @Override
  public RowStream scanTable(TableProfile table, List<ColumnProfile> columns) {
    return openScan(table, columns, null);
  }

  @Override
  public RowStream scanMatchingRows(
      TableProfile table, List<ColumnProfile> columns, RowFilter filter) {
    return openScan(table, columns, filter);
  }

  private RowStream openScan(
      TableProfile table, List<ColumnProfile> columns, @Nullable RowFilter filter) {
    RowStream scan;
    try (var _ = cancellation.bindToThread()) {
      List<SourceFile> files = site.fileResolver.findFiles(table.schema(), table.name());
      CachedTable.TableVersion currentVersion =
          site.getCurrentVersion(
              table.schema(), table.name(), files, CachedTable.getFileSelection(table));
      if (currentVersion == null) {
        throw FileErrors.createFileChangedError(table.name());
      }
      // Among the tables of a directory, only those of remote Parquet files accept a scan filter.
      scan =
          currentVersion.profile().filter() != null
              ? new RemoteParquetScan(site, files, table, currentVersion, columns)
              : new FileScan(table, currentVersion, columns, filter, cancellation::isCancelled);
    }
    StatementLog log = StatementLog.logOperation(site.getName(), "scan of", table.name());
    openScans.add(scan);
    if (scan instanceof FileScan textScan) {
      malformedLines.addAll(textScan.malformedLines);
    }
    return log.countRows(
        RowStream.of(
            () -> {
              try (var _ = cancellation.bindToThread()) {
                return scan.readNextBatch();
              }
            },
            () -> {
              openScans.remove(scan);
              scan.close();
            }));
  }

  @Override
  public List<MalformedLine> takeMalformedLines() {
    List<MalformedLine> lines = malformedLines.stream().distinct().toList();
    malformedLines.clear();
    return lines;
  }

  @Override
  public synchronized long writeRows(
      Target target, List<String> names, List<DataType> types, RowStream rows) {
    UncommittedFiles files = getUncommittedFiles();
    StatementLog log = StatementLog.logOperation(site.getName(), "write to", target.name());
    try (var _ = cancellation.bindToThread()) {
      return log.logRowCount(
          new FileExporter(site, files, target, this::checkNotCancelled)
              .exportRows(names, types, rows));
    } catch (RuntimeException e) {
      failed = true;
      throw e;
    }
  }

  @Override
  public synchronized String beginRewrite(String schema, String name) {
    List<SourceFile> files = site.fileResolver.findFiles(schema, name);
    if (files.isEmpty()) {
      throw FileErrors.createFileChangedError(name);
    }
    files.forEach(getUncommittedFiles()::expectUnchanged);
    return FileExporter.getVersion(files.getFirst());
  }

  private UncommittedFiles getUncommittedFiles() {
    if (!writable) {
      throw new SetwiseException(
          SqlState.READ_ONLY_SQL_TRANSACTION,
          "cannot write files in a read-only transaction at server " + site.getName());
    }
    checkNotCancelled();
    if (uncommittedFiles == null) {
      uncommittedFiles = new UncommittedFiles(site.fileResolver);
    }
    return uncommittedFiles;
  }

  private void checkNotCancelled() {
    if (cancellation.isCancelled()) {
      throw CancellationToken.createCancelledError();
    }
  }

  @Override
  public RowStream streamQuery(SiteSql sql) {
    throw createSqlUnsupportedError();
  }

  @Override
  public long executeSql(SiteSql sql) {
    throw createSqlUnsupportedError();
  }

  @Override
  public TableProfile createWorkTable(List<DataType> types) {
    throw createSqlUnsupportedError();
  }

  @Override
  public long loadRows(TableProfile table, List<ColumnProfile> columns, RowStream rows) {
    return writeRows(
        new Target(table.schema(), table.name(), Mode.APPEND, false),
        columns.stream().map(ColumnProfile::name).toList(),
        columns.stream().map(ColumnProfile::type).toList(),
        rows);
  }

  private SetwiseException createSqlUnsupportedError() {
    return new SetwiseException(
        SqlState.FEATURE_NOT_SUPPORTED,
        "server " + site.getName() + " is a directory, and cannot execute SQL");
  }

  @Override
  public synchronized void commitTransaction() {
    checkNotCancelled();
    if (failed) {
      throw new SetwiseException(
          SqlState.IN_FAILED_SQL_TRANSACTION,
          "server " + site.getName() + " cannot commit a partially written file");
    }
    if (uncommittedFiles != null) {
      try (var _ = cancellation.bindToThread()) {
        uncommittedFiles.commitFiles();
      }
      LOGGER.debug("{}: committed", site.getName());
    }
  }

  @Override
  public void cancelExecution() {
    cancellation.requestCancellation();
  }

  @Override
  public void close() {
    cancellation.requestCancellation();
    openScans.forEach(RowStream::close);
    synchronized (this) {
      if (uncommittedFiles != null) {
        uncommittedFiles.discardFiles();
      }
    }
  }
}
