package dev.setwise.adapters.jdbc;

import dev.setwise.adapters.diagnostics.StatementLog;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.metadata.SchemaChanges;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteSession;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One transaction on a pooled connection. It translates driver errors to {@link SetwiseException},
 * and never commits after an error.
 */
public abstract class JdbcSession implements SiteSession {
  /** An operation that calls the JDBC driver. */
  protected interface JdbcOperation<T> {
    T runOperation() throws SQLException;
  }

  private static final Logger LOGGER = LoggerFactory.getLogger(JdbcSession.class);

  protected final Connection connection;
  protected final WorkerConnections workers;
  private final JdbcSite site;
  private final ConnectionPool.ConnectionLease lease;
  private final List<TableProfile> workTables = new ArrayList<>();
  private final Set<String> verifiedTables = new HashSet<>();
  private final CancellationToken cancellation = new CancellationToken();
  private final ConnectionWatchdog watchdog;
  private final AtomicBoolean closed = new AtomicBoolean();

  private @Nullable ResultRowStream openStream;
  private boolean writable;
  private boolean used;
  private boolean failed;
  private boolean committed;

  protected JdbcSession(JdbcSite site, boolean writable) {
    this(site, writable, site.pool.borrowConnection(true));
  }

  /**
   * Creates a worker session for {@code leader}. Fails with 53300 if the pool has too few idle
   * connections.
   */
  protected JdbcSession(JdbcSession leader) {
    this(leader.site, false, leader.site.pool.borrowWorkerConnection());
  }

  private JdbcSession(JdbcSite site, boolean writable, ConnectionPool.ConnectionLease lease) {
    this.site = site;
    this.writable = writable;
    this.lease = lease;
    this.workers = new WorkerConnections(site);
    this.connection = lease.connection;
    this.watchdog = lease.startWatchdog();
  }

  protected abstract RowSource executeQuery(SiteSql sql) throws SQLException;

  /** Starts the query of {@link #streamLastQuery}. */
  protected RowSource executeLastQuery(SiteSql sql, double estimatedMillis) throws SQLException {
    return executeQuery(sql);
  }

  protected abstract long executeUpdateSql(SiteSql sql) throws SQLException;

  /** Starts a write that has a RETURNING clause. */
  protected RowSource executeReturningSql(SiteSql sql) throws SQLException {
    return executeQuery(sql);
  }

  /** Creates a temp table with columns c0, c1 and so on, and returns its SQL reference. */
  protected abstract String createTable(String name, List<DataType> types) throws SQLException;

  protected abstract long insertRows(
      TableProfile table, List<ColumnProfile> columns, RowStream rows) throws SQLException;

  protected void analyzeTable(TableProfile table, List<ColumnProfile> keys, long rowCount)
      throws SQLException {}

  /** Returns whether a backslash can escape a quote in the server's string literals. */
  protected boolean hasBackslashEscapes() {
    return false;
  }

  /** Commits or rolls back, and removes the temp tables. */
  protected abstract void finishTransaction(boolean commit, List<TableProfile> workTables)
      throws SQLException;

  /** Cancels the running statement at the server. Called from another thread. */
  protected abstract void cancelStatement() throws SQLException;

  @Override
  public void prepareRead(List<TableProfile> tables, boolean computes) {
    for (TableProfile table : computes ? tables : List.<TableProfile>of()) {
      Map<String, String> plannedTypes = site.tableCache.changeDetector.getRecordedTypes(table);
      if (verifiedTables.add(table.reference()) && !plannedTypes.isEmpty()) {
        SchemaChanges.requireSameTypes(
            table,
            plannedTypes,
            callServer(() -> SchemaChangeDetector.readColumnTypes(connection, table)),
            site::invalidateMetadata);
      }
    }
  }

  @Override
  public final void discardConnection() {
    lease.markForEviction();
  }

  /** Lets the session commit, once {@link #upgradeToWriter} has succeeded. */
  protected final void allowCommit() {
    writable = true;
  }

  /** Returns whether the session is read-only and has not taken a snapshot yet. */
  protected final boolean canOpenWorkers() {
    return !writable && !used;
  }

  @Override
  public int maxLanes() {
    return 1 + workers.getSessions().size();
  }

  @Override
  public List<SiteSession> lanes() {
    return Stream.<SiteSession>concat(Stream.of(this), workers.getSessions().stream()).toList();
  }

  @Override
  public final RowStream streamQuery(SiteSql sql) {
    return openStream(sql, () -> executeQuery(sql));
  }

  @Override
  public final RowStream streamLastQuery(SiteSql sql, double estimatedMillis) {
    return openStream(sql, () -> executeLastQuery(sql, estimatedMillis));
  }

  private RowStream openStream(SiteSql sql, JdbcOperation<RowSource> query) {
    StatementLog log = StatementLog.logSql(site.getName(), sql, hasBackslashEscapes());
    ResultRowStream rows = new ResultRowStream(callRecoverable(query), sql);
    openStream = rows;
    return log.countRows(rows);
  }

  @Override
  public final long executeSql(SiteSql sql) {
    StatementLog log = StatementLog.logSql(site.getName(), sql, hasBackslashEscapes());
    return log.logRowCount(callServer(() -> executeUpdateSql(sql)));
  }

  @Override
  public long executeReturning(SiteSql write, String returningClause, Consumer<RowBatch> consumer) {
    List<String> parts = new ArrayList<>(write.parts());
    parts.add(parts.removeLast() + " " + returningClause);
    SiteSql sql = new SiteSql(parts, write.binds(), write.outputs(), 1);
    StatementLog log = StatementLog.logSql(site.getName(), sql, hasBackslashEscapes());
    long rowCount = 0;
    try (ResultRowStream rows =
        new ResultRowStream(callServer(() -> executeReturningSql(sql)), sql)) {
      for (RowBatch batch = rows.readNextBatch(); batch != null; batch = rows.readNextBatch()) {
        rowCount += batch.getRowCount();
        consumer.accept(batch);
      }
    } catch (RuntimeException e) {
      failed = true;
      throw e;
    }
    return log.logRowCount(rowCount);
  }

  @Override
  public final void rollbackToSavepoint(String savepoint) {
    closeStream();
    SiteSession.super.rollbackToSavepoint(savepoint);
    failed = false;
  }

  @Override
  public final TableProfile createWorkTable(List<DataType> types) {
    String name = "setwise_work_" + (workTables.size() + 1);
    TableProfile table =
        TableProfile.ofWorkTable(
            site.getName(), name, callServer(() -> createTable(name, types)), types);
    workTables.add(table);
    return table;
  }

  @Override
  public final long loadRows(TableProfile table, List<ColumnProfile> columns, RowStream rows) {
    RowStream validatedRows =
        RowStream.of(
            () -> {
              checkNotCancelled();
              watchdog.setSending(false);
              try {
                RowBatch batch = rows.readNextBatch();
                if (batch != null) {
                  ValueRangeValidator.validateBatch(columns, batch);
                }
                return batch;
              } finally {
                watchdog.setSending(true);
              }
            },
            () -> {});
    JdbcOperation<Long> operation = () -> insertRows(table, columns, validatedRows);
    StatementLog log = StatementLog.logOperation(site.getName(), "bulk load into", table.name());
    return log.logRowCount(isTemp(table) ? callRecoverable(operation) : callServer(operation));
  }

  protected final boolean isTemp(TableProfile table) {
    return workTables.stream().anyMatch(temp -> temp.reference().equals(table.reference()));
  }

  /**
   * Runs an {@code operation} that modifies no persistent table. A rejected value does not mark the
   * session as failed, so another plan can run.
   */
  private <T> T callRecoverable(JdbcOperation<T> operation) {
    boolean previouslyFailed = failed;
    try {
      return callServer(operation);
    } catch (SetwiseException e) {
      if (e.getCause() instanceof Inexact) {
        failed = previouslyFailed;
      }
      throw e;
    }
  }

  @Override
  public final void prepareForJoin(TableProfile table, List<ColumnProfile> keys, long rowCount) {
    callServer(() -> {
      analyzeTable(table, keys, rowCount);
      return true;
    });
  }

  @Override
  public @Nullable TableProfile describeTable(String schema, String name) {
    return callServer(
            () -> Optional.ofNullable(site.getCatalog().describeTable(connection, schema, name)))
        .orElse(null);
  }

  @Override
  public final List<ForeignKey> listForeignKeys(String schema, String table, boolean incoming) {
    return callServer(() -> ForeignKeyReader.readForeignKeys(connection, schema, table, incoming));
  }

  /**
   * Sets whether the site reads its catalog through this session's connection, which is required
   * while the session's locks block other connections.
   */
  protected final void lendConnection(boolean enabled) {
    site.setCatalogConnection(enabled ? connection : null);
  }

  @Override
  public final void commitTransaction() {
    if (!writable) {
      throw new SetwiseException(
          SqlState.READ_ONLY_SQL_TRANSACTION,
          "a read-only session at server " + site.getName() + " cannot commit");
    }
    closeStream();
    if (failed) {
      throw new SetwiseException(
          SqlState.IN_FAILED_SQL_TRANSACTION,
          "server " + site.getName() + ": a transaction cannot commit after an error");
    }
    callServer(() -> {
      try {
        finishTransaction(true, workTables);
      } catch (SQLException e) {
        if (connection.isClosed()) {
          throw new SetwiseException(
              SqlState.TRANSACTION_RESOLUTION_UNKNOWN,
              "server " + site.getName() + " was lost while it was committing",
              e);
        }
        throw e;
      }
      return true;
    });
    committed = true;
    LOGGER.debug("{}: committed", site.getName());
  }

  @Override
  public final void cancelExecution() {
    if (cancellation.requestCancellation()) {
      watchdog.requestCancel(this::cancelStatement);
    }
    workers.getSessions().forEach(JdbcSession::cancelExecution);
  }

  /**
   * Rolls back and releases the connection. A connection in an unknown state is evicted, which also
   * rolls back.
   */
  @Override
  public final void close() {
    if (!closed.compareAndSet(false, true)) {
      return;
    }
    boolean reusable = false;
    try {
      workers.closeWorkers();
      closeStream();
      if (used && !committed) {
        watchdog.setBusy(true);
        finishTransaction(false, workTables);
        LOGGER.debug(
            writable ? "{}: rolled back" : "{}: read-only transaction ended", site.getName());
      }
      // A cancel request may still be in flight, and must not affect the connection's next user.
      reusable = !cancellation.isCancelled();
    } catch (SQLException closeError) {
      // The caller has already received the error that broke the connection, or all its rows.
    } finally {
      watchdog.setBusy(false);
      if (!reusable) {
        lease.markForEviction();
      }
      lease.close();
    }
  }

  private void closeStream() {
    if (openStream != null) {
      openStream.close();
    }
  }

  private void checkNotCancelled() {
    if (cancellation.isCancelled()) {
      throw site.createCancelledError();
    }
  }

  /**
   * Runs {@code operation} at the server, and translates its error to a {@link SetwiseException}.
   */
  protected final <T> T callServer(JdbcOperation<T> operation) {
    if (openStream != null) {
      throw new IllegalStateException("a stream is still open at server " + site.getName());
    }
    return callGuarded(() -> {
      watchdog.setSending(true);
      return operation.runOperation();
    });
  }

  private <T> T callGuarded(JdbcOperation<T> operation) {
    if (closed.get() || committed) {
      throw new SetwiseException(
          SqlState.CONNECTION_DOES_NOT_EXIST,
          "the session at server " + site.getName() + " has ended");
    }
    boolean succeeded = false;
    watchdog.setBusy(true);
    try (var _ = cancellation.bindToThread()) {
      checkNotCancelled();
      used = true;
      T result = operation.runOperation();
      succeeded = true;
      return result;
    } catch (SQLException e) {
      throw translateFailure(e);
    } finally {
      watchdog.setBusy(false);
      failed |= !succeeded;
    }
  }

  private SetwiseException translateFailure(SQLException cause) {
    if (cancellation.isCancelled()) {
      return site.createCancelledError();
    }
    if (watchdog.hasTimedOut() || JdbcSite.isTimeout(cause)) {
      // The server may only be slow, and would otherwise keep executing the abandoned statement.
      ConnectionWatchdog.runInBackground(site, this::cancelStatement);
      return site.createReadTimeoutError(cause);
    }
    return site.createServerError(cause);
  }

  private final class ResultRowStream implements RowStream {
    private final RowSource source;
    private final List<DataType> types;
    private int capacity;
    private boolean exhausted;
    private boolean released;
    private @Nullable RuntimeException failure;

    ResultRowStream(RowSource source, SiteSql sql) {
      this.source = source;
      this.types = Column.getTypes(sql.outputs());
      this.capacity = (int) Math.max(16, Math.min(sql.expectedRows(), 1024));
    }

    @Override
    public @Nullable RowBatch readNextBatch() {
      if (failure != null) {
        throw failure;
      }
      if (exhausted) {
        return null;
      }
      if (released) {
        throw new SetwiseException(
            SqlState.INVALID_CURSOR_STATE,
            "the result stream of server " + site.getName() + " is closed");
      }
      try {
        RowBatch batch = callGuarded(this::readBatch);
        return batch.getRowCount() == 0 ? null : batch;
      } catch (RuntimeException e) {
        failure = e;
        close();
        throw e;
      }
    }

    private RowBatch readBatch() throws SQLException {
      RowBatch batch = new RowBatch(types, capacity);
      long bytes = 0;
      while (!batch.isFull() && bytes < RowBatch.MAX_BYTES) {
        int size = source.readRow(batch);
        if (size < 0) {
          releaseStream();
          source.closeResult(true);
          exhausted = true;
          break;
        }
        bytes += size;
      }
      capacity = Math.min(batch.getRowCount() * 2, RowBatch.MAX_ROWS);
      return batch;
    }

    private void releaseStream() {
      released = true;
      openStream = null;
    }

    @Override
    public void close() {
      if (!released) {
        releaseStream();
        watchdog.setBusy(true);
        try {
          source.closeResult(false);
        } catch (SQLException e) {
          failed = true;
        } finally {
          watchdog.setBusy(false);
        }
      }
    }
  }
}
