package dev.setwise.adapters.postgresql;

import com.github.benmanes.caffeine.cache.Cache;
import com.google.common.base.Suppliers;
import com.google.common.collect.ImmutableMap;
import dev.setwise.adapters.jdbc.JdbcCatalog;
import dev.setwise.adapters.jdbc.JdbcSite;
import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.adapters.jdbc.Login;
import dev.setwise.adapters.jdbc.ServerOptions;
import dev.setwise.adapters.postgresql.PostgresDialect.TextOrder;
import dev.setwise.core.cache.Caches;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.FunctionCatalog;
import dev.setwise.spi.ServerConfig;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteCosts;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.postgresql.Driver;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** A PostgreSQL database, of version 12 or later. */
final class PostgresSite extends JdbcSite {
  /**
   * Reads the database's capabilities. The comparisons of chr detect C libraries whose C.UTF-8
   * deviates from code point order. Their arguments are not constants, because constant folding
   * would evaluate them, and fail, in other encodings too.
   */
  private static final String PROBE_SQL =
      """
      SELECT pg_is_in_recovery() OR current_setting('transaction_read_only')::boolean,
        has_database_privilege(oid, 'TEMP'),
        current_setting('server_encoding') IN ('UTF8', 'LATIN1', 'SQL_ASCII'),
        datcollate ~* '^(C|POSIX|C[.]UTF-?8)$' AND 'Z' < 'a'::text AND (
          SELECT CASE WHEN utf8 THEN chr(255 * one) < chr(65533 * one)
            AND chr(65533 * one) < chr(127794 * one) AND chr(127794 * one) < chr(127819 * one)
            ELSE true END
          FROM (SELECT current_setting('server_encoding') = 'UTF8', 1 OFFSET 0) e(utf8, one)),
        current_setting('array_nulls')::boolean,
        (SELECT 'pg_catalog.' || quote_ident(collname) FROM pg_catalog.pg_collation
          WHERE collname IN ('C.utf8', 'C.UTF-8', 'en_US.utf8') AND collencoding = encoding
            AND collnamespace = 'pg_catalog'::regnamespace ORDER BY collname LIMIT 1),
        current_setting('server_encoding'),
        current_setting('client_connection_check_interval', true) = '0' AND version() ~* 'linux',
        current_setting('random_page_cost') = '4',
        current_setting('jit')::boolean
      FROM pg_catalog.pg_database WHERE datname = current_database()\
      """;

  final SnapshotTableLocks tableLocks = new SnapshotTableLocks();
  private final Cache<Connection, PreparedQueryCache> queryCaches = Caches.createWeakKeyed();
  private final Login login;
  private final PostgresCatalog catalog = new PostgresCatalog(this);
  private final Supplier<FunctionCatalog> functionCatalog =
      Suppliers.memoize(() -> new PostgresFunctionCatalog(this));
  private volatile SettingOverrides overrides = SettingOverrides.of(Map.of());
  private volatile boolean checksClientConnection;

  PostgresSite(ServerConfig config) {
    super(config);
    login = new Login(config, "postgresql", true);
  }

  @Override
  protected boolean usesSchemaChangeDetector() {
    return false;
  }

  @Override
  protected Connection openConnection() throws SQLException {
    Connection connection =
        new Driver()
            .connect(
                StartupPacketFilter.renameSslFactory(login.getUrl()),
                login.buildProperties(
                    "ApplicationName",
                    "setwise",
                    "preferQueryMode",
                    "simple",
                    "assumeMinServerVersion",
                    "12",
                    "socketFactory",
                    StartupPacketFilter.PlainSocketFactory.class.getName(),
                    "sslfactory",
                    StartupPacketFilter.TlsSocketFactory.class.getName(),
                    "tcpKeepAlive",
                    true,
                    "cancelSignalTimeout",
                    getOptions().connectTimeout(),
                    "connectTimeout",
                    getOptions().connectTimeout(),
                    "socketTimeout",
                    getOptions().connectTimeout()));
    if (connection == null) {
      throw new SQLException(
          "the url option is not a valid PostgreSQL JDBC URL",
          SqlState.UNABLE_TO_CONNECT.getCode());
    }
    if (connection.getMetaData().getDatabaseMajorVersion() < 12) {
      String version = connection.getMetaData().getDatabaseProductVersion();
      connection.close();
      throw ServerOptions.createVersionError("PostgreSQL", version, "12");
    }
    connection.setNetworkTimeout(Runnable::run, getOptions().readTimeout() * 1000);
    return connection;
  }

  @Override
  protected SiteProfile probeProfile(Connection connection, double roundTrip) throws SQLException {
    getQueryCache(connection).resetSettings(connection);
    SessionDefaults defaults = SessionDefaults.readDefaults(connection, login.getUrl());
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      ResultSet probeResult = JdbcStatements.executeScript(statement, PROBE_SQL);
      probeResult.next();
      checksClientConnection = probeResult.getBoolean(8);
      Map<String, String> settings = new LinkedHashMap<>(defaults.overrides());
      settings.putAll(getTimeoutSettings());
      if (!probeResult.getBoolean(5)) {
        // Without array_nulls, a NULL in an array literal is parsed as the string 'NULL'.
        settings.put("array_nulls", "on");
      }
      if (probeResult.getBoolean(9)) {
        // With the default, the server chooses a sequential scan of a large table for a few keys.
        settings.put("random_page_cost", "1.1");
      }
      if (probeResult.getBoolean(10)) {
        // JIT compilation costs more than it saves for SQL that is executed once.
        settings.put("jit", "off");
      }
      overrides = SettingOverrides.of(settings);
      boolean readOnly = getConfig().readOnly() || probeResult.getBoolean(1);
      TextOrder order = probeResult.getBoolean(4) ? TextOrder.DEFAULT : TextOrder.COLLATE_C;
      return new SiteProfile(
          getName(),
          new PostgresDialect(
              getName(),
              probeResult.getBoolean(3) ? order : TextOrder.NONE,
              probeResult.getString(6),
              probeResult.getString(7),
              connection.getMetaData().getDatabaseMajorVersion(),
              defaults.values()),
          readOnly,
          !readOnly && probeResult.getBoolean(2),
          // Costs are rounded medians on 2 cores and loopback, over 200,000 rows of 4 columns.
          new SiteCosts(roundTrip, 0.03, 0.12, 2, 0.04, 0.11, 1000));
    }
  }

  /**
   * Builds the SQL that sets the lock timeout and the client connection check. Without the check, a
   * statement and its locks outlive a killed client.
   */
  String buildTimeoutSql() {
    return SettingOverrides.of(getTimeoutSettings()).localSql();
  }

  private Map<String, String> getTimeoutSettings() {
    String lockTimeout = getOptions().lockTimeout() + "s";
    return checksClientConnection
        ? ImmutableMap.of("lock_timeout", lockTimeout, "client_connection_check_interval", "1s")
        : Map.of("lock_timeout", lockTimeout);
  }

  PreparedQueryCache getQueryCache(Connection connection) {
    return queryCaches.get(connection, _ -> new PreparedQueryCache());
  }

  PostgresDialect getDialect() {
    return (PostgresDialect) getProfile().requireDialect();
  }

  @Override
  public FunctionCatalog getFunctionCatalog() {
    return functionCatalog.get();
  }

  @Override
  protected JdbcCatalog getCatalog() {
    return catalog;
  }

  /**
   * Opens a session. A read-only transaction cannot create temporary tables, so READ ONLY is used
   * only if they are unavailable anyway.
   */
  @Override
  protected SiteSession createSession(boolean writable) {
    SiteProfile profile = getProfile();
    return new PostgresSession(
        this,
        getDialect(),
        writable,
        writable || profile.tempTables(),
        overrides,
        profile.costs().roundTrip());
  }

  @Override
  protected SetwiseException translateError(SQLException error) {
    String sqlState =
        Objects.requireNonNullElse(error.getSQLState(), SqlState.SYSTEM_ERROR.getCode());
    ServerErrorMessage serverError =
        error instanceof PSQLException e ? e.getServerErrorMessage() : null;
    if (serverError == null) {
      boolean noPassword =
          SqlState.CONNECTION_REJECTED.hasCode(sqlState)
              && String.valueOf(error).contains("password");
      return new SetwiseException(
          noPassword ? SqlState.INVALID_PASSWORD.getCode() : sqlState,
          String.valueOf(error.getMessage()));
    }
    String message = String.valueOf(serverError.getMessage());
    Matcher columnMatcher =
        Pattern.compile("^COPY .*?, line \\d+, column ([^:\n]+)", Pattern.MULTILINE)
            .matcher(String.valueOf(serverError.getWhere()));
    if (columnMatcher.find()) {
      message = "column \"" + columnMatcher.group(1) + "\": " + message;
    }
    if (SqlState.UNDEFINED_FUNCTION.hasCode(sqlState)
        && message.matches("function pg_catalog.\\w+send\\(.*")) {
      return new SetwiseException(
              SqlState.DATATYPE_MISMATCH, "a column's type has changed since the query was planned")
          .withHint("Run the statement again.");
    }
    return new SetwiseException(sqlState, message).withHint(serverError.getDetail());
  }
}
