package dev.setwise.adapters.postgresql;

import dev.setwise.adapters.jdbc.JdbcSession;
import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.adapters.jdbc.RowSource;
import dev.setwise.adapters.pgformat.BinaryRowDecoder;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.SiteSession;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOperation;
import org.postgresql.copy.CopyOut;

/**
 * A PostgreSQL transaction. Results are streamed with COPY, which unlike a cursor allows parallel
 * plans. COPY cannot share a round trip with BEGIN, so a result that is estimated to be small is
 * first fetched with a single buffered query.
 */
final class PostgresSession extends JdbcSession {
  /** The number of rows whose buffered fetch costs less than a round trip of one millisecond. */
  private static final int BUFFERED_ROWS_PER_MILLISECOND = 200;

  private static final int MAX_BUFFERED_ROWS = 4000;
  private static final int MAX_BUFFERED_ROW_BYTES = 4000;
  private static final int MAX_RESTARTS = 3;

  /** A longer query gains too little from being prepared to justify the risk of a generic plan. */
  private static final double MAX_PREPARED_QUERY_MILLIS = 2;

  private static final int MAX_PREPARED_QUERY_LENGTH = 10_000;
  private static final int MAX_PREPARED_BINDS = 100;

  private final PostgresSite site;
  private final PostgresDialect dialect;
  private final PreparedQueryCache queryCache;
  private final CopyLoader copyLoader;
  private final SettingOverrides overrides;

  private final String beginSql;

  private final Set<String> lockedTables = new HashSet<>();
  private final Set<String> typeCheckedTables = new HashSet<>();

  /**
   * The tables whose column types are not yet verified. Verification takes the snapshot, so it runs
   * after the locks are acquired.
   */
  private final List<TableProfile> pendingTypeChecks = new ArrayList<>();

  private final double roundTripMillis;
  private final double smallResultThreshold;
  private String pendingSql;
  private boolean transactionStarted;
  private @Nullable CopyOperation lastCopy;

  /** Whether nothing was written since the savepoint that a cancelled COPY rolls back to. */
  private boolean hasCleanSavepoint;

  private int savepointCount;

  /**
   * Whether the transaction reads a table that has no {@linkplain SnapshotTableLocks.TableLock
   * table lock}.
   */
  private boolean readsUnlockedTable;

  /**
   * Whether the transaction may write. A write's target is not locked in advance, because two
   * TRUNCATEs would then deadlock.
   */
  private final boolean mayWrite;

  /**
   * The script that restarts the transaction and reacquires its locks. It is null once anything has
   * been read or written, because a new snapshot could be inconsistent with that.
   */
  private @Nullable String restartScript;

  /** The tables that worker connections will read, until those connections are requested. */
  private List<TableProfile> partitionableTables = List.of();

  PostgresSession(
      PostgresSite site,
      PostgresDialect dialect,
      boolean writable,
      boolean isReadWrite,
      SettingOverrides overrides,
      double roundTripMillis) {
    super(site, writable);
    this.site = site;
    this.overrides = overrides;
    this.queryCache = site.getQueryCache(connection);
    String accessMode =
        !isReadWrite ? " READ ONLY" : queryCache.hasSessionSettings() ? " READ WRITE" : "";
    this.beginSql =
        "BEGIN ISOLATION LEVEL REPEATABLE READ" + accessMode + ";" + overrides.localSql();
    this.dialect = dialect;
    this.copyLoader = new CopyLoader(site, dialect, connection);
    this.pendingSql = beginSql;
    this.mayWrite = writable;
    this.roundTripMillis = roundTripMillis;
    this.restartScript = "ROLLBACK;" + beginSql;
    this.smallResultThreshold =
        Math.min(roundTripMillis * BUFFERED_ROWS_PER_MILLISECOND, MAX_BUFFERED_ROWS / 4.0);
  }

  /** Creates a worker session, whose transaction {@link ExportedSnapshot#importSnapshot} begins. */
  private PostgresSession(PostgresSession primarySession) {
    super(primarySession);
    this.site = primarySession.site;
    this.queryCache = site.getQueryCache(connection);
    this.overrides = primarySession.overrides;
    this.beginSql = primarySession.beginSql;
    this.dialect = primarySession.dialect;
    this.copyLoader = new CopyLoader(site, dialect, connection);
    this.smallResultThreshold = primarySession.smallResultThreshold;
    this.pendingSql = "";
    this.transactionStarted = true;
    this.mayWrite = false;
    this.roundTripMillis = primarySession.roundTripMillis;
  }

  @Override
  public void mayDivide(List<TableProfile> tables) {
    // Worker connections cannot share a table that is not locked in advance, and attempting it
    // would prevent a restart.
    boolean allLockable =
        tables.stream().allMatch(table -> site.tableLocks.getTableLock(table) != null);
    partitionableTables = canOpenWorkers() && allLockable ? tables : List.of();
  }

  @Override
  public int maxLanes() {
    return partitionableTables.isEmpty() ? super.maxLanes() : site.getOptions().parallel();
  }

  @Override
  public List<SiteSession> lanes() {
    List<TableProfile> tables = partitionableTables;
    partitionableTables = List.of();
    if (!tables.isEmpty() && workers.openWorkers(() -> new PostgresSession(this))) {
      pendingSql += "RELEASE SAVEPOINT setwise;".repeat(savepointCount);
      savepointCount = 0;
      hasCleanSavepoint = false;
      ExportedSnapshot snapshot =
          callServer(
                  () -> {
                    flushPendingSql();
                    return Optional.ofNullable(ExportedSnapshot.of(connection, tables));
                  })
              .orElse(null);
      if (snapshot == null
          || !workers.shareSnapshot(
              worker -> snapshot.importSnapshot(worker, beginSql, site.buildTimeoutSql()))) {
        workers.closeWorkers();
      }
    }
    return super.lanes();
  }

  /** Returns and clears the pending SQL, which the caller prepends to its script. */
  private String takePendingSql() {
    String script = pendingSql + BinaryProjection.buildTableTypeCheck(dialect, pendingTypeChecks);
    pendingSql = "";
    pendingTypeChecks.clear();
    transactionStarted = true;
    return script;
  }

  private void flushPendingSql() throws SQLException {
    restartScript = null;
    if (!pendingSql.isEmpty() || !pendingTypeChecks.isEmpty()) {
      JdbcStatements.executeSql(connection, takePendingSql());
    }
  }

  private PGConnection unwrapConnection() throws SQLException {
    return connection.unwrap(PGConnection.class);
  }

  @Override
  public void prepareRead(List<TableProfile> tables, boolean computes) {
    if (computes) {
      pendingTypeChecks.addAll(
          tables.stream().filter(table -> typeCheckedTables.add(table.reference())).toList());
    }
    boolean snapshotTaken = transactionStarted;
    StringBuilder locks = new StringBuilder();
    for (TableProfile table : tables) {
      SnapshotTableLocks.TableLock tableLock = site.tableLocks.getTableLock(table);
      readsUnlockedTable |= tableLock == null;
      if (tableLock != null && lockedTables.add(table.reference())) {
        locks.append(tableLock.sql());
        snapshotTaken |= tableLock.takesSnapshot();
      }
    }
    if (!locks.isEmpty()) {
      pendingSql += locks;
      restartScript = restartScript == null || snapshotTaken ? null : restartScript + locks;
      // A rollback to an earlier savepoint would release the locks.
      hasCleanSavepoint = false;
      if (snapshotTaken) {
        callServer(() -> {
          SnapshotTableLocks.lockAndVerifyTables(connection, takePendingSql());
          return true;
        });
      }
    }
  }

  /** Reads the table definition as of the transaction's snapshot. */
  @Override
  public @Nullable TableProfile describeTable(String schema, String name) {
    callServer(() -> {
      flushPendingSql();
      return true;
    });
    return super.describeTable(schema, name);
  }

  /**
   * Executes a query. If the transaction's first query waited for a partition to be rewritten, it
   * is retried on a new snapshot.
   */
  @Override
  protected RowSource executeQuery(SiteSql sql) throws SQLException {
    String restart = restartScript;
    restartScript = null;
    List<TableProfile> tablesToCheck = List.copyOf(pendingTypeChecks);
    for (int restartCount = 0; ; restartCount++) {
      try {
        return startQuery(sql);
      } catch (SnapshotTableLocks.ReloadException e) {
        if (restart == null || restartCount == MAX_RESTARTS) {
          throw e;
        }
        pendingSql = restart;
        pendingTypeChecks.addAll(tablesToCheck);
        hasCleanSavepoint = false;
        savepointCount = 0;
      }
    }
  }

  /** Executes a small query that is alone in its transaction in one round trip. */
  @Override
  protected RowSource executeLastQuery(SiteSql sql, double estimatedMillis) throws SQLException {
    if (transactionStarted
        || mayWrite
        || readsUnlockedTable
        || sql.expectedRows() > smallResultThreshold) {
      return executeQuery(sql);
    }
    BinaryProjection projection =
        new BinaryProjection(dialect, sql.outputs()).addTableTypeChecks(dialect, pendingTypeChecks);
    boolean isShort =
        estimatedMillis <= MAX_PREPARED_QUERY_MILLIS + 2 * roundTripMillis
            && sql.binds().size() <= MAX_PREPARED_BINDS;
    List<byte[]> records = isShort ? fetchPreparedRecords(sql, projection) : null;
    if (records == null) {
      String query = buildRecordQuery(projection, dialect.serverCharset.renderSql(sql));
      // An error skips the ROLLBACK.
      transactionStarted = true;
      records = fetchRecords(pendingSql + query + ";ROLLBACK", "");
      transactionStarted = false;
    }
    return isComplete(records)
        ? new RecordRowSource(records.iterator(), new BinaryRowDecoder(sql.outputs()))
        : executeQuery(sql.withExpectedRows(Double.MAX_VALUE));
  }

  /** Returns the records of {@code sql}, or null if it must be executed unprepared. */
  private @Nullable List<byte[]> fetchPreparedRecords(SiteSql sql, BinaryProjection projection)
      throws SQLException {
    List<SiteSql.Bind> parameters = new ArrayList<>();
    String query =
        dialect.serverCharset.renderSql(
            sql, bind -> PreparedQueryCache.writeParameter(bind, parameters));
    return query.length() > MAX_PREPARED_QUERY_LENGTH
        ? null
        : queryCache.fetchValues(
            connection,
            overrides,
            projection.buildUnlimitedRecordQuery(query, MAX_BUFFERED_ROW_BYTES),
            parameters,
            MAX_BUFFERED_ROWS + 1);
  }

  /**
   * Returns the script suffix that verifies the tables locked by the script's statements, or "" if
   * no check is needed.
   */
  private String getReloadCheck(SiteSql sql) {
    return (readsUnlockedTable || mayWrite) && !sql.isMetadataQuery()
        ? ";" + SnapshotTableLocks.REWRITTEN_READ_TABLES_SQL
        : "";
  }

  private RowSource startQuery(SiteSql sql) throws SQLException {
    String query = dialect.serverCharset.renderSql(sql);
    BinaryProjection projection = new BinaryProjection(dialect, sql.outputs());
    BinaryRowDecoder decoder = new BinaryRowDecoder(sql.outputs());
    boolean hasSideEffects = mayWrite && sql.hasSideEffects();
    // A buffered fetch that proves too large is repeated.
    if (!hasSideEffects && !hasCleanSavepoint && sql.expectedRows() <= smallResultThreshold) {
      List<byte[]> records =
          fetchRecords(takePendingSql() + buildRecordQuery(projection, query), getReloadCheck(sql));
      if (isComplete(records)) {
        return new RecordRowSource(records.iterator(), decoder);
      }
    }
    if (readsUnlockedTable && !sql.isMetadataQuery()) {
      // Rows are streamed, so the check runs first. Planning locks the partitions that the query
      // needs.
      try (Statement statement = JdbcStatements.createStatement(connection)) {
        JdbcStatements.executeScript(
            statement, takePendingSql() + "EXPLAIN " + query + getReloadCheck(sql));
        SnapshotTableLocks.requireNoReload(JdbcStatements.getNextResultSet(statement));
      }
    }
    if (!hasCleanSavepoint) {
      pendingSql += "SAVEPOINT setwise;";
      savepointCount++;
      hasCleanSavepoint = true;
    }
    flushPendingSql();
    hasCleanSavepoint = !hasSideEffects;
    return startCopy(projection.buildCopyQuery(query), decoder, hasSideEffects);
  }

  private static String buildRecordQuery(BinaryProjection projection, String query) {
    return projection.buildRecordQuery(query, MAX_BUFFERED_ROWS + 1, MAX_BUFFERED_ROW_BYTES);
  }

  /** Returns false if {@code records} were cut off by the limit on their count or size. */
  private static boolean isComplete(List<byte[]> records) {
    for (byte[] record : records) {
      if (record.length >= MAX_BUFFERED_ROW_BYTES) {
        return false;
      }
    }
    return records.size() <= MAX_BUFFERED_ROWS;
  }

  /** Executes a {@code script} that has a record query, and returns its records. */
  private List<byte[]> fetchRecords(String script, String reloadCheck) throws SQLException {
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      ResultSet rows = JdbcStatements.executeScript(statement, script + reloadCheck);
      List<byte[]> records = new ArrayList<>();
      while (rows.next()) {
        records.add(rows.getBytes(1));
      }
      if (!reloadCheck.isEmpty()) {
        SnapshotTableLocks.requireNoReload(JdbcStatements.getNextResultSet(statement));
      }
      return records;
    }
  }

  private RowSource startCopy(String copySql, BinaryRowDecoder decoder, boolean hasSideEffects)
      throws SQLException {
    CopyOut copy = unwrapConnection().getCopyAPI().copyOut(copySql);
    lastCopy = copy;
    return new CopyRowSource(
        connection, copy, decoder, hasSideEffects, () -> mayWrite && !readsUnlockedTable);
  }

  @Override
  protected long executeUpdateSql(SiteSql sql) throws SQLException {
    copyLoader.expireVerifiedTypes();
    hasCleanSavepoint = false;
    flushPendingSql();
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      String text = dialect.serverCharset.renderSql(sql);
      if (sql.isMetadataQuery()) {
        statement.execute(text);
        return 0;
      }
      // A plain INSERT does not depend on the existing rows of its target.
      boolean readsTarget = Stream.of("UPDATE", "DELETE", "MERGE").anyMatch(text::startsWith);
      statement.execute(
          text
              + ";"
              + (readsTarget
                  ? SnapshotTableLocks.REWRITTEN_ACCESSED_TABLES_SQL
                  : SnapshotTableLocks.REWRITTEN_READ_TABLES_SQL));
      long rowCount = Math.max(statement.getLargeUpdateCount(), 0);
      SnapshotTableLocks.requireNoReload(JdbcStatements.getNextResultSet(statement));
      return rowCount;
    }
  }

  @Override
  protected RowSource executeReturningSql(SiteSql sql) throws SQLException {
    hasCleanSavepoint = false;
    flushPendingSql();
    String copy =
        new BinaryProjection(dialect, sql.outputs())
            .buildReturningCopy(dialect.serverCharset.renderSql(sql));
    return startCopy(copy, new BinaryRowDecoder(sql.outputs()), true);
  }

  @Override
  public long executeReturning(SiteSql write, String returningClause, Consumer<RowBatch> consumer) {
    long rowCount = super.executeReturning(write, returningClause, consumer);
    return write.parts().getFirst().startsWith("INSERT")
        ? rowCount
        : callServer(() -> {
          try (Statement statement = JdbcStatements.createStatement(connection)) {
            SnapshotTableLocks.requireNoReload(
                JdbcStatements.executeScript(
                    statement, SnapshotTableLocks.REWRITTEN_ACCESSED_TABLES_SQL));
            return rowCount;
          }
        });
  }

  @Override
  protected String createTable(String name, List<DataType> types) throws SQLException {
    hasCleanSavepoint = false;
    pendingSql +=
        "CREATE TEMP TABLE "
            + name
            + JdbcStatements.formatWorkTableColumns(types, dialect::getUnconstrainedTypeName)
            + " ON COMMIT DROP;";
    flushPendingSql();
    return "pg_temp." + name;
  }

  @Override
  protected long insertRows(TableProfile table, List<ColumnProfile> columns, RowStream rows)
      throws SQLException {
    hasCleanSavepoint = false;
    flushPendingSql();
    return copyLoader.loadRows(table, columns, rows, isTemp(table), copy -> lastCopy = copy);
  }

  /**
   * Queues an ANALYZE, which is sent with the next statement. A tenth of the default statistics
   * target is sufficient for the planner.
   */
  @Override
  protected void analyzeTable(TableProfile table, List<ColumnProfile> keys, long rowCount) {
    hasCleanSavepoint = false;
    pendingSql +=
        "SET LOCAL default_statistics_target = 10; ANALYZE "
            + table.reference()
            + (keys.isEmpty()
                ? ""
                : JdbcStatements.formatColumnList(
                    dialect::quoteIdentifier, keys.stream().distinct().toList()))
            + "; SET LOCAL default_statistics_target TO DEFAULT;";
  }

  @Override
  protected void finishTransaction(boolean commit, List<TableProfile> tempTables)
      throws SQLException {
    if (lastCopy != null && lastCopy.isActive()) {
      // The driver would block indefinitely on a COPY whose connection is broken.
      throw new SQLException(
          "a COPY operation is still active at the end of the transaction",
          SqlState.CONNECTION_FAILURE.getCode());
    }
    if (commit) {
      queryCache.invalidateSettings();
    }
    if (transactionStarted) {
      JdbcStatements.executeSql(connection, commit ? "COMMIT" : "ROLLBACK");
    }
  }

  @Override
  protected void cancelStatement() throws SQLException {
    unwrapConnection().cancelQuery();
  }
}
