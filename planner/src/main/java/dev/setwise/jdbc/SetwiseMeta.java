package dev.setwise.jdbc;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.Session;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.calcite.avatica.AvaticaConnection;
import org.apache.calcite.avatica.ConnectionPropertiesImpl;
import org.apache.calcite.avatica.Meta.DatabaseProperty;
import org.apache.calcite.avatica.MetaImpl;
import org.apache.calcite.avatica.QueryState;
import org.apache.calcite.avatica.proto.Requests;
import org.apache.calcite.avatica.remote.ProtobufMeta;
import org.apache.calcite.avatica.remote.TypedValue;
import org.jspecify.annotations.Nullable;

/**
 * The session and statements of one connection. Each connection has its own instance, so a handle
 * is invalid on any other. Failures are {@link SetwiseException}s, never Avatica's "missing
 * statement" response, which makes its client re-execute the statement.
 */
public final class SetwiseMeta extends MetaImpl implements ProtobufMeta {
  /** The maximum number of open statements per remote connection. */
  public static final int MAX_STATEMENTS = 1000;

  private final Map<Integer, StatementExecution> statements = new ConcurrentHashMap<>();
  private final CursorRegistry cursors = new CursorRegistry();
  private final AtomicInteger lastStatementId = new AtomicInteger();
  private final @Nullable WireFormat wireFormat;

  /** Guards every call on the session, which is not thread-safe. */
  private final Object sessionLock = new Object();

  // Initialized late, because Avatica requests the Meta while its connection is still being
  // constructed.
  @SuppressWarnings("NullAway.Init")
  private Session session;

  @SuppressWarnings("NullAway.Init")
  private Context context;

  private boolean forcedReadOnly;
  private volatile boolean transactionActive;

  SetwiseMeta(AvaticaConnection connection) {
    super(connection);
    this.wireFormat = null;
  }

  /**
   * Creates the Meta of a remote connection. If {@code forcedReadOnly} is true, the connection
   * stays read-only regardless of what its client sets.
   */
  public SetwiseMeta(
      Engine engine, SessionOptions options, boolean forcedReadOnly, WireFormat wireFormat) {
    super(null);
    this.wireFormat = wireFormat;
    openSession(engine, options, forcedReadOnly);
  }

  Session getSession() {
    return session;
  }

  void openSession(Engine engine, SessionOptions options, boolean forceReadOnly) {
    session = new Session(engine, options);
    context = engine.getContext();
    forcedReadOnly = forceReadOnly;
    connProps.setAutoCommit(true);
    connProps.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
    setReadOnly(false);
  }

  @Override
  public ConnectionProperties connectionSync(
      ConnectionHandle handle, ConnectionProperties requestedProperties) {
    if (requestedProperties.getTransactionIsolation() != null) {
      checkIsolation(requestedProperties.getTransactionIsolation());
    }
    if (requestedProperties.isAutoCommit() != null) {
      setAutoCommit(requestedProperties.isAutoCommit());
    }
    if (requestedProperties.isReadOnly() != null) {
      setReadOnly(requestedProperties.isReadOnly());
    }
    return new ConnectionPropertiesImpl().merge(connProps).setDirty(false);
  }

  static void checkIsolation(int level) {
    if (level > Connection.TRANSACTION_REPEATABLE_READ) {
      throw new SetwiseException(
          SqlState.FEATURE_NOT_SUPPORTED,
          "isolation level serializable is not supported: each server is read at repeatable read");
    }
  }

  void setAutoCommit(boolean autoCommit) {
    if (autoCommit != connProps.isAutoCommit()) {
      endTransaction(() -> session.setAutoCommit(autoCommit));
      connProps.setAutoCommit(autoCommit);
    }
  }

  void setReadOnly(boolean readOnly) {
    session.setReadOnly(readOnly || forcedReadOnly);
    connProps.setReadOnly(readOnly || forcedReadOnly);
  }

  @Override
  public void commit(ConnectionHandle handle) {
    endTransaction(session::commitTransaction);
  }

  @Override
  public void rollback(ConnectionHandle handle) {
    // Avatica's client sends an auto-commit change only when it next creates a statement.
    if (wireFormat != null && connProps.isAutoCommit() && !forcedReadOnly) {
      throw new SetwiseException(
              SqlState.NO_ACTIVE_SQL_TRANSACTION,
              "nothing was rolled back: the server has auto-commit on")
          .withHint("Turn auto-commit off before preparing a statement.");
    }
    endTransaction(session::rollbackTransaction);
  }

  private void endTransaction(Runnable endAction) {
    synchronized (sessionLock) {
      transactionActive = false;
      endAction.run();
    }
  }

  /**
   * Returns whether statements have executed since the last commit or rollback, with auto-commit
   * off.
   */
  public boolean isInTransaction() {
    return transactionActive;
  }

  /** Cancels all running statements and rolls back. Any thread may call it. */
  @Override
  public void closeConnection(ConnectionHandle handle) {
    statements.values().forEach(StatementExecution::closeExecution);
    statements.clear();
    cursors.removeAllCursors();

    synchronized (sessionLock) {
      session.close();
    }
  }

  @Override
  public StatementHandle createStatement(ConnectionHandle handle) {
    if (wireFormat != null && statements.size() >= MAX_STATEMENTS) {
      throw new SetwiseException(
              SqlState.PROGRAM_LIMIT_EXCEEDED,
              "this connection has " + MAX_STATEMENTS + " statements open")
          .withHint("Close each statement after use.");
    }
    int id = lastStatementId.incrementAndGet();
    statements.put(id, new StatementExecution(session, sessionLock, context.getZone()));
    return new StatementHandle(handle.id, id, null);
  }

  StatementExecution getExecution(StatementHandle handle) {
    StatementExecution execution = statements.get(handle.id);
    if (execution == null) {
      throw new SetwiseException(
          SqlState.INVALID_SQL_STATEMENT_NAME, "this connection has no statement " + handle.id);
    }
    return execution;
  }

  @Override
  public void closeStatement(StatementHandle handle) {
    cursors.removeCursor(handle.id);
    StatementExecution execution = statements.remove(handle.id);
    if (execution != null) {
      execution.closeExecution();
    }
  }

  @Override
  public StatementHandle prepare(ConnectionHandle connectionHandle, String sql, long maxRows) {
    StatementHandle handle = createStatement(connectionHandle);
    try {
      StatementExecution execution = getExecution(handle);
      execution.prepareStatement(sql, this::getJdbcType);
      handle.signature =
          execution.buildSignature(
              execution.getColumnTypes().stream().map(this::getJdbcType).toList());
      return handle;
    } catch (RuntimeException e) {
      closeStatement(handle);
      throw e;
    }
  }

  private JdbcType getJdbcType(DataType type) {
    return wireFormat == null ? JdbcType.of(type) : wireFormat.getJdbcType(type);
  }

  @Override
  @Deprecated
  @SuppressWarnings("InlineMeSuggester")
  public ExecuteResult prepareAndExecute(
      StatementHandle handle, String sql, long maxRows, PrepareCallback callback) {
    return prepareAndExecute(handle, sql, maxRows, 0, callback);
  }

  @Override
  public ExecuteResult prepareAndExecute(
      StatementHandle handle,
      String sql,
      long maxRows,
      int firstFrameRowCount,
      PrepareCallback callback) {
    long updateCount =
        beginExecution(handle).startStatement(sql, Map.of(), maxRows, getTimeoutSeconds());
    return new ExecuteResult(
        List.of(buildMetaResultSet(handle, updateCount, firstFrameRowCount, false)));
  }

  @Override
  @Deprecated
  @SuppressWarnings("InlineMeSuggester")
  public ExecuteResult execute(StatementHandle handle, List<TypedValue> values, long maxRows) {
    return execute(handle, values, 0);
  }

  @Override
  public ExecuteResult execute(
      StatementHandle handle, List<TypedValue> values, int firstFrameRowCount) {
    long updateCount =
        beginExecution(handle)
            .startPreparedStatement(values == null ? List.of() : values, 0, getTimeoutSeconds());
    return new ExecuteResult(
        List.of(buildMetaResultSet(handle, updateCount, firstFrameRowCount, false)));
  }

  @Override
  public ExecuteBatchResult prepareAndExecuteBatch(
      StatementHandle handle, List<String> sqlStatements) {
    StatementExecution execution = beginExecution(handle);
    long[] updateCounts = new long[sqlStatements.size()];
    for (int i = 0; i < updateCounts.length; i++) {
      try {
        updateCounts[i] =
            execution.startStatement(sqlStatements.get(i), Map.of(), 0, getTimeoutSeconds());
        if (updateCounts[i] < 0) {
          execution.stopExecution();
          throw new SetwiseException(
              SqlState.TOO_MANY_RESULT_SETS,
              "the statement returns rows, not a count, at batch index " + i);
        }
      } catch (SetwiseException e) {
        throw addFailedEntry(e, i);
      }
    }
    return new ExecuteBatchResult(updateCounts);
  }

  @Override
  public ExecuteBatchResult executeBatch(StatementHandle handle, List<List<TypedValue>> rows) {
    StatementExecution execution = beginExecution(handle);
    try {
      return new ExecuteBatchResult(execution.executeBatch(rows, getTimeoutSeconds()));
    } catch (SetwiseException e) {
      throw addFailedEntry(e, execution.getBatchCounts().length);
    }
  }

  @Override
  public ExecuteBatchResult executeBatchProtobuf(
      StatementHandle handle, List<Requests.UpdateBatch> rows) {
    return executeBatch(
        handle,
        rows.stream()
            .map(row -> row.getParameterValuesList().stream().map(TypedValue::fromProto).toList())
            .toList());
  }

  private static SetwiseException addFailedEntry(SetwiseException error, int entryIndex) {
    return error.withOutcome(
        "Entry " + (entryIndex + 1) + " of the batch failed; those before it ran.");
  }

  private StatementExecution beginExecution(StatementHandle handle) {
    cursors.removeCursor(handle.id);
    transactionActive = !connProps.isAutoCommit() && !forcedReadOnly;
    return getExecution(handle);
  }

  private int getTimeoutSeconds() {
    return wireFormat == null ? 0 : wireFormat.timeoutSeconds();
  }

  private MetaResultSet buildMetaResultSet(
      StatementHandle handle, long updateCount, int firstFrameRowCount, boolean ownsStatement) {
    if (updateCount >= 0) {
      return MetaResultSet.count(handle.connectionId, handle.id, updateCount);
    }
    FrameProducer frameProducer =
        new FrameProducer(getExecution(handle), Objects.requireNonNull(wireFormat));
    Frame initialFrame = cursors.openCursor(handle.id, frameProducer, firstFrameRowCount);
    return MetaResultSet.create(
        handle.connectionId, handle.id, ownsStatement, frameProducer.getSignature(), initialFrame);
  }

  @Override
  public Frame fetch(StatementHandle handle, long offset, int maxRowCount) {
    return cursors.fetchFrame(handle.id, offset, maxRowCount);
  }

  /**
   * Always fails: Avatica would re-execute the query and skip {@code offset} rows, which may no
   * longer be the same rows.
   */
  @Override
  public boolean syncResults(StatementHandle handle, QueryState state, long offset) {
    throw CursorRegistry.createCursorClosedError();
  }

  /** Releases the connections of cursors that no client has read for {@code idleTimeout}. */
  public void expireCursors(Duration idleTimeout) {
    cursors.expireIdleCursors(idleTimeout);
  }

  /** Returns whether the last execution of a statement that returned rows was also a write. */
  public boolean isWrite(int statementId) {
    StatementExecution execution = statements.get(statementId);
    return execution != null && execution.isWrite();
  }

  /** Returns the number of results that still hold site connections. */
  public long countOpenCursors() {
    return statements.entrySet().stream()
        .filter(entry -> entry.getValue().isOpen() || cursors.hasUnsentRows(entry.getKey()))
        .count();
  }

  @Override
  public Map<DatabaseProperty, Object> getDatabaseProperties(ConnectionHandle handle) {
    return DatabaseProperties.of(connProps.getTransactionIsolation());
  }

  private JdbcMetadataProvider createMetadataProvider() {
    return new JdbcMetadataProvider(context, this::getJdbcType);
  }

  /**
   * Builds the result of a metadata call. An embedded connection receives no frame: it starts the
   * metadata query itself and reads the batches directly.
   */
  private MetaResultSet buildMetadataResultSet(
      ConnectionHandle connectionHandle, MetadataResult metadataResult) {
    StatementHandle handle = createStatement(connectionHandle);
    StatementExecution execution = getExecution(handle);
    execution.prepareMetadataQuery(metadataResult);
    if (wireFormat == null) {
      return MetaResultSet.create(
          connectionHandle.id, handle.id, true, execution.buildSignature(), null);
    }
    try {
      execution.startMetadataQuery();
      return buildMetaResultSet(handle, -1, 0, true);
    } catch (RuntimeException e) {
      closeStatement(handle);
      throw e;
    }
  }

  @Override
  public MetaResultSet getCatalogs(ConnectionHandle handle) {
    return buildMetadataResultSet(handle, JdbcMetadataProvider.getCatalogs());
  }

  @Override
  public MetaResultSet getTableTypes(ConnectionHandle handle) {
    return buildMetadataResultSet(handle, JdbcMetadataProvider.getTableTypes());
  }

  @Override
  public MetaResultSet getTypeInfo(ConnectionHandle handle) {
    return buildMetadataResultSet(handle, createMetadataProvider().getTypeInfo());
  }

  @Override
  public MetaResultSet getSchemas(ConnectionHandle handle, String catalog, Pat schemas) {
    return buildMetadataResultSet(handle, createMetadataProvider().getSchemas(schemas.s));
  }

  @Override
  public MetaResultSet getTables(
      ConnectionHandle handle, String catalog, Pat schemas, Pat tables, List<String> types) {
    return buildMetadataResultSet(
        handle, createMetadataProvider().getTables(schemas.s, tables.s, types));
  }

  @Override
  public MetaResultSet getColumns(
      ConnectionHandle handle, String catalog, Pat schemas, Pat tables, Pat columns) {
    return buildMetadataResultSet(
        handle, createMetadataProvider().getColumns(schemas.s, tables.s, columns.s));
  }

  @Override
  public MetaResultSet getPrimaryKeys(
      ConnectionHandle handle, String catalog, String schema, String table) {
    return buildMetadataResultSet(handle, createMetadataProvider().getPrimaryKeys(schema, table));
  }

  @Override
  public MetaResultSet getIndexInfo(
      ConnectionHandle handle,
      String catalog,
      String schema,
      String table,
      boolean unique,
      boolean approximate) {
    return buildMetadataResultSet(
        handle, createMetadataProvider().getIndexInfo(schema, table, unique));
  }

  @Override
  public MetaResultSet getImportedKeys(
      ConnectionHandle handle, String catalog, String schema, String table) {
    return buildMetadataResultSet(
        handle,
        new ForeignKeyMetadataProvider(context).getCrossReference(null, null, schema, table));
  }

  @Override
  public MetaResultSet getExportedKeys(
      ConnectionHandle handle, String catalog, String schema, String table) {
    return buildMetadataResultSet(
        handle,
        new ForeignKeyMetadataProvider(context).getCrossReference(schema, table, null, null));
  }

  @Override
  public MetaResultSet getCrossReference(
      ConnectionHandle handle,
      String parentCatalog,
      String parentSchema,
      String parent,
      String childCatalog,
      String childSchema,
      String child) {
    return buildMetadataResultSet(
        handle,
        new ForeignKeyMetadataProvider(context)
            .getCrossReference(parentSchema, parent, childSchema, child));
  }
}
