package dev.setwise.planner.calcite;

import dev.setwise.core.error.SqlState;
import dev.setwise.jdbc.Driver;
import dev.setwise.spi.SetwiseException;
import java.io.PrintWriter;
import java.lang.ref.Cleaner;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.util.Objects;
import java.util.Properties;
import java.util.logging.Logger;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Opens the Setwise connections of Calcite's JDBC adapter, which uses one for each statement. */
final class ContextDataSource implements DataSource {
  private static final Cleaner CLEANER = Cleaner.create();

  private final Driver driver = new Driver();
  private final String url;
  private final Properties properties;

  /**
   * Opens the context. One idle connection retains its pools, statistics and plans between
   * statements. Calcite never closes a schema, so garbage collection closes that connection.
   */
  ContextDataSource(Path topology, Properties properties) {
    this.url = "jdbc:setwise:" + topology;
    this.properties = properties;
    try {
      Connection idleConnection = openConnection();
      CLEANER.register(this, () -> closeConnection(idleConnection));
    } catch (SQLException e) {
      throw toUnchecked(e);
    }
  }

  private Connection openConnection() throws SQLException {
    return Objects.requireNonNull(driver.connect(url, properties));
  }

  private static void closeConnection(Connection connection) {
    try {
      connection.close();
    } catch (SQLException e) {
      throw toUnchecked(e);
    }
  }

  /** Converts a driver's {@code error} for Calcite's interfaces, which declare no exception. */
  static SetwiseException toUnchecked(SQLException error) {
    return new SetwiseException(
        Objects.requireNonNullElse(error.getSQLState(), SqlState.INTERNAL_ERROR.getCode()),
        String.valueOf(error.getMessage()),
        error);
  }

  @Override
  public Connection getConnection() throws SQLException {
    Connection connection = openConnection();
    try (Statement statement = connection.createStatement()) {
      // Calcite generates PostgreSQL's SQL, whatever the context's dialect.
      statement.execute("SET dialect = 'postgresql'");
    }
    return InternalValueAdapter.wrapConnection(connection);
  }

  @Override
  public Connection getConnection(String user, String password) throws SQLException {
    throw new SQLFeatureNotSupportedException("the topology sets each server's user and password");
  }

  @Override
  public @Nullable PrintWriter getLogWriter() {
    return null;
  }

  @Override
  public void setLogWriter(PrintWriter writer) throws SQLException {
    throw new SQLFeatureNotSupportedException("setLogWriter");
  }

  @Override
  public int getLoginTimeout() {
    return 0;
  }

  @Override
  public void setLoginTimeout(int seconds) throws SQLException {
    throw new SQLFeatureNotSupportedException("the topology sets each server's connect_timeout");
  }

  @Override
  public Logger getParentLogger() throws SQLFeatureNotSupportedException {
    throw new SQLFeatureNotSupportedException("getParentLogger");
  }

  @Override
  public <T> T unwrap(Class<T> type) throws SQLException {
    if (!isWrapperFor(type)) {
      throw new SQLException("the data source does not implement " + type.getName());
    }
    return type.cast(this);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) {
    return type.isInstance(this);
  }
}
