package dev.setwise.jdbc;

import dev.setwise.core.catalog.Catalog;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.Session;
import dev.setwise.planner.parse.GeneratedKeys;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.spi.SetwiseException;
import java.sql.Array;
import java.sql.CallableStatement;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.calcite.avatica.AvaticaConnection;
import org.apache.calcite.avatica.AvaticaFactory;
import org.apache.calcite.avatica.ColumnMetaData;
import org.apache.calcite.avatica.InternalProperty;
import org.apache.calcite.avatica.Meta;
import org.apache.calcite.avatica.QueryState;
import org.apache.calcite.avatica.util.ArrayFactoryImpl;
import org.apache.calcite.avatica.util.Casing;
import org.jspecify.annotations.Nullable;

/**
 * An embedded JDBC connection. Its exceptions preserve the SQLSTATE, which Avatica's implementation
 * drops.
 */
final class SetwiseConnection extends AvaticaConnection {
  private final SetwiseMeta backend;
  private final Properties clientInfo = new Properties();
  private final Engine engine;
  private final Runnable releaseEngine;
  private final AtomicBoolean closed = new AtomicBoolean();

  SetwiseConnection(
      Driver driver,
      AvaticaFactory factory,
      String url,
      Engine engine,
      SessionOptions options,
      boolean readOnly,
      Runnable releaseEngine) {
    super(driver, factory, url, new Properties());
    this.backend = (SetwiseMeta) meta;
    this.engine = engine;
    this.releaseEngine = releaseEngine;
    backend.openSession(engine, options, readOnly);
    properties.put(InternalProperty.UNQUOTED_CASING, Casing.TO_LOWER);
  }

  SetwiseMeta getBackend() {
    return backend;
  }

  /**
   * Also unwraps the connection's {@link Session}, which has the transfer statistics of its last
   * statement, and the context's {@link Catalog}.
   */
  @Override
  public <T> T unwrap(Class<T> type) throws SQLException {
    if (type == Catalog.class) {
      return type.cast(engine.getContext().getCatalog());
    }
    return type == Session.class ? type.cast(backend.getSession()) : super.unwrap(type);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) throws SQLException {
    return type == Session.class || type == Catalog.class || super.isWrapperFor(type);
  }

  @Override
  protected void checkOpen() throws SQLException {
    if (closed.get()) {
      throw SqlExceptions.of(SqlState.CONNECTION_DOES_NOT_EXIST, "the connection is closed");
    }
  }

  @Override
  public PreparedStatement prepareStatement(String sql, int type, int concurrency, int holdability)
      throws SQLException {
    checkOpen();
    return SqlExceptions.callTranslatingErrors(
        () -> new SetwisePreparedStatement(this, backend.prepare(handle, sql, -1), holdability));
  }

  @Override
  public PreparedStatement prepareStatement(String sql, int generatedKeys) throws SQLException {
    return prepareWithKeys(sql, KeyRequests.of(generatedKeys));
  }

  @Override
  public PreparedStatement prepareStatement(String sql, int[] positions) throws SQLException {
    return prepareWithKeys(sql, KeyRequests.of(positions));
  }

  @Override
  public PreparedStatement prepareStatement(String sql, String[] names) throws SQLException {
    return prepareWithKeys(sql, KeyRequests.of(names));
  }

  @Override
  public CallableStatement prepareCall(String sql) throws SQLException {
    throw SqlExceptions.of(
        new SetwiseException(
                SqlState.FEATURE_NOT_SUPPORTED, "callable statements are not supported")
            .withHint("Execute CALL with prepareStatement."));
  }

  @Override
  public CallableStatement prepareCall(String sql, int type, int concurrency) throws SQLException {
    return prepareCall(sql);
  }

  @Override
  public CallableStatement prepareCall(String sql, int type, int concurrency, int holdability)
      throws SQLException {
    return prepareCall(sql);
  }

  private PreparedStatement prepareWithKeys(String sql, @Nullable GeneratedKeys keys)
      throws SQLException {
    SetwisePreparedStatement statement = (SetwisePreparedStatement) prepareStatement(sql);
    backend.getExecution(statement.handle).requestKeys(sql, keys);
    return statement;
  }

  @Override
  protected ResultSet createResultSet(Meta.MetaResultSet metaResultSet, QueryState state)
      throws SQLException {
    if (metaResultSet.firstFrame != null) {
      return super.createResultSet(metaResultSet, state);
    }
    Meta.StatementHandle statementHandle =
        new Meta.StatementHandle(id, metaResultSet.statementId, null);
    return new SetwiseStatement(this, statementHandle, getHoldability()).executeMetadataQuery();
  }

  @Override
  public String nativeSQL(String sql) throws SQLException {
    checkOpen();
    return sql;
  }

  @Override
  public void setAutoCommit(boolean autoCommit) throws SQLException {
    checkOpen();
    SqlExceptions.runTranslatingErrors(() -> backend.setAutoCommit(autoCommit));
  }

  @Override
  public void setReadOnly(boolean readOnly) throws SQLException {
    checkOpen();
    SqlExceptions.runTranslatingErrors(() -> backend.setReadOnly(readOnly));
  }

  @Override
  public void setTransactionIsolation(int level) throws SQLException {
    checkOpen();
    SqlExceptions.runTranslatingErrors(() -> SetwiseMeta.checkIsolation(level));
  }

  @Override
  public void commit() throws SQLException {
    checkOpen();
    SqlExceptions.runTranslatingErrors(() -> backend.commit(handle));
  }

  @Override
  public void rollback() throws SQLException {
    checkOpen();
    SqlExceptions.runTranslatingErrors(() -> backend.rollback(handle));
  }

  /** An array parameter is passed as its elements, regardless of {@code typeName}. */
  @Override
  public Array createArrayOf(String typeName, Object[] elements) throws SQLException {
    checkOpen();
    return new ArrayFactoryImpl(getTimeZone())
        .createArray(
            ColumnMetaData.scalar(Types.JAVA_OBJECT, typeName, ColumnMetaData.Rep.OBJECT),
            Arrays.asList(elements));
  }

  @Override
  public Map<String, Class<?>> getTypeMap() {
    return new HashMap<>();
  }

  @Override
  public void setClientInfo(String name, @Nullable String value) {
    if (value == null) {
      clientInfo.remove(name);
    } else {
      clientInfo.setProperty(name, value);
    }
  }

  @Override
  public void setClientInfo(Properties newClientInfo) {
    clientInfo.clear();
    clientInfo.putAll(newClientInfo);
  }

  @Override
  public Properties getClientInfo() {
    return (Properties) clientInfo.clone();
  }

  @Override
  public boolean isClosed() {
    return closed.get();
  }

  @Override
  public void abort(Executor executor) throws SQLException {
    close();
  }

  @Override
  public void close() throws SQLException {
    if (closed.compareAndSet(false, true)) {
      try {
        SqlExceptions.runTranslatingErrors(() -> backend.closeConnection(handle));
      } finally {
        SqlExceptions.runTranslatingErrors(releaseEngine);
      }
    }
  }
}
