package dev.setwise.adapters.postgresql;

import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.core.catalog.PgType;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.TypeKind;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.Field;
import org.postgresql.core.NativeQuery;
import org.postgresql.core.ParameterList;
import org.postgresql.core.Query;
import org.postgresql.core.QueryExecutor;
import org.postgresql.core.ResultCursor;
import org.postgresql.core.ResultHandlerBase;
import org.postgresql.core.SqlCommand;
import org.postgresql.core.SqlCommandType;
import org.postgresql.core.Tuple;
import org.postgresql.jdbc.PreferQueryMode;
import org.postgresql.util.PGbytea;

/**
 * The queries that one connection has prepared at the server, and the session settings that they
 * need. Each executes in auto-commit mode, as its own read-only transaction. At READ COMMITTED, a
 * statement takes its snapshot after its locks, so it cannot see a reloaded table as empty.
 *
 * <p>It uses the driver's protocol layer, because JDBC cannot reference one parameter twice, as an
 * expression in both SELECT and GROUP BY must.
 */
final class PreparedQueryCache {
  private static final int MAX_QUERIES = 100;

  private static final String SET_MODE_SQL =
      "SET default_transaction_read_only = on;"
          + "SET default_transaction_isolation = 'read committed';";
  private static final String RESET_MODE_SQL =
      "RESET default_transaction_read_only; RESET default_transaction_isolation;";

  /** The queries in order of last use. One that was requested only once is not yet prepared. */
  private final LinkedHashMap<String, @Nullable Query> queriesBySql =
      new LinkedHashMap<>(16, 0.75f, true);

  private @Nullable Boolean isDirectConnection;
  private @Nullable SettingOverrides appliedSettings;
  private String resetSql = "";

  /**
   * Returns the placeholder of {@code bind}, which is added to {@code parameters} unless an equal
   * one is there. A value that has no built-in scalar type is inlined.
   */
  static String writeParameter(SiteSql.Bind bind, List<SiteSql.Bind> parameters) {
    TypeKind kind = bind.type().kind();
    if (bind.array()
        || kind == TypeKind.ENUM
        || kind == TypeKind.OTHER
        || kind == TypeKind.UNKNOWN
        || (bind.value() instanceof String text && text.indexOf('\0') >= 0)) {
      return PostgresLiteralFormatter.formatBindValue(bind);
    }
    if (!parameters.contains(bind)) {
      parameters.add(bind);
    }
    return "$" + (parameters.indexOf(bind) + 1);
  }

  /**
   * Returns up to {@code maxRows} values of {@code sql}, which has one bytea column. Returns null
   * if the caller must execute it unprepared: on its first use, on a connection to a pooler, and if
   * it needs a read-write transaction.
   */
  @Nullable List<byte[]> fetchValues(
      Connection connection,
      SettingOverrides settings,
      String sql,
      List<SiteSql.Bind> parameters,
      int maxRows)
      throws SQLException {
    BaseConnection driverConnection = connection.unwrap(BaseConnection.class);
    Query query = findOrPrepareQuery(driverConnection, sql, parameters.size());
    if (query == null) {
      return null;
    }
    applySettings(connection, settings);
    QueryExecutor executor = driverConnection.getQueryExecutor();
    ValueCollector collector = new ValueCollector();
    PreferQueryMode queryMode = executor.getPreferQueryMode();
    executor.setPreferQueryMode(PreferQueryMode.EXTENDED);
    try {
      executor.execute(
          query,
          bindParameters(query, parameters),
          collector,
          maxRows,
          0,
          QueryExecutor.QUERY_SUPPRESS_BEGIN);
      return collector.getValues();
    } catch (SQLException e) {
      closeQuery(queriesBySql.remove(sql));
      if (SqlState.READ_ONLY_SQL_TRANSACTION.hasCode(e.getSQLState())
          || SqlState.INVALID_SQL_STATEMENT_NAME.hasCode(e.getSQLState())) {
        return null;
      }
      throw e;
    } finally {
      executor.setPreferQueryMode(queryMode);
    }
  }

  private @Nullable Query findOrPrepareQuery(
      BaseConnection connection, String sql, int parameterCount) throws SQLException {
    Query query = queriesBySql.get(sql);
    if (query != null) {
      return query;
    }
    if (queriesBySql.containsKey(sql) && isDirectConnection(connection)) {
      // The parameters' positions in the text are needed only to inline them.
      NativeQuery text =
          new NativeQuery(
              sql,
              new int[parameterCount],
              /* multiStatement= */ false,
              SqlCommand.createStatementTypeInfo(SqlCommandType.SELECT));
      query = connection.getQueryExecutor().wrap(List.of(text));
    }
    queriesBySql.put(sql, query);
    if (queriesBySql.size() > MAX_QUERIES) {
      closeQuery(queriesBySql.pollFirstEntry().getValue());
    }
    return query;
  }

  /** A pooler that shares backends among its clients reports a process ID of its own. */
  private boolean isDirectConnection(BaseConnection connection) throws SQLException {
    if (isDirectConnection == null) {
      isDirectConnection =
          Integer.toString(connection.getBackendPID())
              .equals(JdbcStatements.queryString(connection, "SELECT pg_catalog.pg_backend_pid()"));
    }
    return isDirectConnection;
  }

  private static ParameterList bindParameters(Query query, List<SiteSql.Bind> binds)
      throws SQLException {
    ParameterList parameters = query.createParameterList();
    for (int i = 0; i < binds.size(); i++) {
      SiteSql.Bind bind = binds.get(i);
      Object value = bind.value();
      int oid = PgType.of(bind.type()).getOid();
      if (value == null) {
        parameters.setNull(i + 1, oid);
      } else {
        parameters.setStringParameter(
            i + 1, PostgresLiteralFormatter.formatValue(value, bind.type()), oid);
      }
    }
    return parameters;
  }

  /** The driver deallocates the statement with the next message that it sends. */
  private static void closeQuery(@Nullable Query query) {
    if (query != null) {
      query.close();
    }
  }

  private void applySettings(Connection connection, SettingOverrides settings) throws SQLException {
    if (!settings.equals(appliedSettings)) {
      JdbcStatements.executeSql(connection, resetSql + settings.sessionSql() + SET_MODE_SQL);
      appliedSettings = settings;
      resetSql = settings.resetSql() + RESET_MODE_SQL;
    }
  }

  /** Returns whether the connection's transactions are read-only by default. */
  boolean hasSessionSettings() {
    return !resetSql.isEmpty();
  }

  /** Restores the server's defaults, for a caller that reads them. */
  void resetSettings(Connection connection) throws SQLException {
    if (hasSessionSettings()) {
      JdbcStatements.executeSql(connection, resetSql);
      appliedSettings = null;
      resetSql = "";
    }
  }

  /** Must be called on a commit, which keeps a setting that a trigger or a function has changed. */
  void invalidateSettings() {
    appliedSettings = null;
  }

  private static final class ValueCollector extends ResultHandlerBase {
    private List<Tuple> rows = List.of();
    private boolean isBinary;

    @Override
    public void handleResultRows(
        Query query, Field[] fields, List<Tuple> tuples, @Nullable ResultCursor cursor) {
      rows = tuples;
      isBinary = fields[0].getFormat() == Field.BINARY_FORMAT;
    }

    @Override
    public void handleWarning(SQLWarning warning) {
      // A site's notices are not passed on.
    }

    List<byte[]> getValues() throws SQLException {
      List<byte[]> values = new ArrayList<>(rows.size());
      for (Tuple row : rows) {
        values.add(isBinary ? row.get(0) : PGbytea.toBytes(row.get(0)));
      }
      return values;
    }
  }
}
