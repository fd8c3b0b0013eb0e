package dev.setwise.jdbc;

import dev.setwise.planner.parse.GeneratedKeys;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.calcite.avatica.AvaticaStatement;
import org.apache.calcite.avatica.AvaticaUtils;
import org.apache.calcite.avatica.Meta;
import org.jspecify.annotations.Nullable;

/**
 * A statement that delegates to its {@link StatementExecution}, so that cancellation and timeouts
 * propagate to the sites.
 */
final class SetwiseStatement extends AvaticaStatement {
  private final StatementExecution execution;
  private final List<String> batchStatements = new ArrayList<>();

  SetwiseStatement(
      SetwiseConnection connection, Meta.@Nullable StatementHandle handle, int holdability) {
    super(connection, handle, ResultSet.TYPE_FORWARD_ONLY, ResultSet.CONCUR_READ_ONLY, holdability);
    this.execution = connection.getBackend().getExecution(this.handle);
    this.updateCount = -1;
  }

  /** Executes the metadata query for which this statement was created, and returns its rows. */
  ResultSet executeMetadataQuery() throws SQLException {
    closeOnCompletion = true;
    try {
      execution.startMetadataQuery();
    } catch (RuntimeException e) {
      close();
      throw SqlExceptions.of(e);
    }
    openResultSet = new SetwiseResultSet(this, execution);
    return openResultSet;
  }

  @Override
  protected void executeInternal(String sql) throws SQLException {
    SetwiseResultSet.discardResultSet(openResultSet);
    openResultSet = null;
    updateCount = -1;
    int timeoutSeconds = getQueryTimeout();
    updateCount =
        SqlExceptions.callTranslatingErrors(() ->
            execution.returnsKeys()
                ? execution.startPreparedStatement(List.of(), maxRowCount, timeoutSeconds)
                : execution.startStatement(sql, Map.of(), maxRowCount, timeoutSeconds));
    openResultSet = updateCount < 0 ? new SetwiseResultSet(this, execution) : null;
  }

  @Override
  public ResultSet executeQuery(String sql) throws SQLException {
    execute(sql);
    return SetwiseResultSet.requireResultSet(openResultSet);
  }

  @Override
  public long executeLargeUpdate(String sql) throws SQLException {
    execute(sql);
    return requireUpdateCount();
  }

  private long requireUpdateCount() throws SQLException {
    SetwiseResultSet.requireNoResultSet(openResultSet);
    return updateCount;
  }

  private boolean executeWithKeys(String sql, @Nullable GeneratedKeys keys) throws SQLException {
    checkOpen();
    SqlExceptions.runTranslatingErrors(() -> execution.requestKeys(sql, keys));
    try {
      return execute(sql);
    } finally {
      execution.requestKeys(sql, null);
    }
  }

  @Override
  public boolean execute(String sql, int generatedKeys) throws SQLException {
    return executeWithKeys(sql, KeyRequests.of(generatedKeys));
  }

  @Override
  public int executeUpdate(String sql, int generatedKeys) throws SQLException {
    return AvaticaUtils.toSaturatedInt(executeLargeUpdate(sql, generatedKeys));
  }

  @Override
  public long executeLargeUpdate(String sql, int generatedKeys) throws SQLException {
    execute(sql, generatedKeys);
    return requireUpdateCount();
  }

  @Override
  public boolean execute(String sql, int[] positions) throws SQLException {
    return executeWithKeys(sql, KeyRequests.of(positions));
  }

  @Override
  public int executeUpdate(String sql, int[] positions) throws SQLException {
    return AvaticaUtils.toSaturatedInt(executeLargeUpdate(sql, positions));
  }

  @Override
  public long executeLargeUpdate(String sql, int[] positions) throws SQLException {
    execute(sql, positions);
    return requireUpdateCount();
  }

  @Override
  public boolean execute(String sql, String[] names) throws SQLException {
    return executeWithKeys(sql, KeyRequests.of(names));
  }

  @Override
  public int executeUpdate(String sql, String[] names) throws SQLException {
    return AvaticaUtils.toSaturatedInt(executeLargeUpdate(sql, names));
  }

  @Override
  public long executeLargeUpdate(String sql, String[] names) throws SQLException {
    execute(sql, names);
    return requireUpdateCount();
  }

  @Override
  public ResultSet getGeneratedKeys() throws SQLException {
    checkOpen();
    return new SetwiseResultSet(this, execution.openGeneratedKeys());
  }

  @Override
  public void addBatch(String sql) throws SQLException {
    checkOpen();
    batchStatements.add(sql);
  }

  @Override
  public void clearBatch() {
    batchStatements.clear();
  }

  @Override
  protected long[] executeBatchInternal() throws SQLException {
    return BatchExecutor.executeBatch(batchStatements, this::executeLargeUpdate);
  }

  @Override
  public @Nullable ResultSet getResultSet() throws SQLException {
    checkOpen();
    return SetwiseResultSet.getIfOpen(openResultSet);
  }

  @Override
  public @Nullable SQLWarning getWarnings() throws SQLException {
    checkOpen();
    return execution.getWarnings();
  }

  @Override
  public void clearWarnings() throws SQLException {
    checkOpen();
    execution.clearWarnings();
  }

  /** Cancels without synchronizing, because another thread may be blocked in a call. */
  @Override
  @SuppressWarnings("UnsynchronizedOverridesSynchronized")
  public void cancel() {
    execution.cancelExecution();
  }

  @Override
  public boolean isClosed() {
    return closed || ((SetwiseConnection) connection).isClosed();
  }

  @Override
  public void setEscapeProcessing(boolean enable) {}

  @Override
  public void setPoolable(boolean poolable) {}
}
