package dev.setwise.adapters.postgresql;

import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.core.type.DataType;
import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.concurrent.ThreadLocalRandom;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;

/**
 * Has the server's parser infer types and parse literals. PREPARE neither plans nor executes its
 * statement, so no function runs.
 */
final class TypeProbe {
  /**
   * A type of the server.
   *
   * @param sqlName its name in a cast
   * @param needsCast whether its values are cast to {@code type}, as a record is to text
   */
  record ProbedType(long oid, String sqlName, DataType type, boolean needsCast) {}

  private static final String PARAMETER_TYPES_SQL =
      """
      SELECT t.oid::bigint, pg_catalog.format_type(t.oid, -1), t.typname, t.oid < 16384, t.typtype,
        CASE WHEN t.typtype = 'e' THEN ARRAY(SELECT enumlabel::text FROM pg_catalog.pg_enum
          WHERE enumtypid = t.oid ORDER BY enumsortorder) END
      FROM pg_catalog.pg_prepared_statements s, unnest(s.parameter_types) WITH ORDINALITY p(type, n)
        JOIN pg_catalog.pg_type t ON t.oid = p.type
      WHERE s.name = '%s' ORDER BY p.n\
      """;

  /** Reads the current row of a result. */
  interface RowMapper<T> {
    T mapRow(ResultSet row) throws SQLException;
  }

  private final PostgresSite site;

  TypeProbe(PostgresSite site) {
    this.site = site;
  }

  /**
   * Returns the types of the parameters of {@code query}, followed by those of its {@code
   * columnCount} result columns. The server infers each parameter that is declared "unknown".
   */
  List<ProbedType> inferTypes(String query, List<String> parameterTypes, int columnCount) {
    // The parser gives a parameter in the second branch of a UNION the type of the first.
    StringJoiner resultParameters = new StringJoiner(", ", " UNION ALL SELECT ", "");
    for (int i = 1; i <= columnCount; i++) {
      resultParameters.add("$" + (parameterTypes.size() + i));
    }
    String name = generateStatementName();
    return queryRows(
        "PREPARE %s%s AS %s%s; %s; DEALLOCATE %1$s"
            .formatted(
                name,
                parameterTypes.isEmpty() ? "" : "(" + String.join(", ", parameterTypes) + ")",
                query,
                resultParameters,
                PARAMETER_TYPES_SQL.formatted(name)),
        this::readType);
  }

  /**
   * Parses {@code text} in {@code zone}, and returns its output text under the standard settings.
   */
  String normalizeLiteral(String text, String typeSql, String zone) {
    String script =
        """
        %s SET LOCAL TimeZone = %s; PREPARE %s AS SELECT pg_catalog.concat(CAST(%s AS %s));
        SET LOCAL TimeZone = 'UTC'; EXECUTE %3$s; DEALLOCATE %3$s\
        """
            .formatted(
                FormatSettings.buildStandardScript(),
                PostgresLiteralFormatter.quoteString(zone),
                generateStatementName(),
                PostgresLiteralFormatter.quoteString(text),
                typeSql);
    return queryRows(script, row -> row.getString(1)).getFirst();
  }

  /** A prepared statement outlives a cancelled script, so its name is never reused. */
  private static String generateStatementName() {
    return "setwise_" + Long.toHexString(ThreadLocalRandom.current().nextLong());
  }

  private ProbedType readType(ResultSet row) throws SQLException {
    String sqlName = row.getString(2);
    String name = row.getString(3);
    boolean builtIn = row.getBoolean(4);
    boolean isReadAsText = row.getString(5).equals("p") || name.equals(builtIn ? "name" : "citext");
    Array labels = row.getArray(6);
    DataType type = builtIn ? PostgresTypeMapping.mapBuiltInType(name, -1, new HashMap<>()) : null;
    if (isReadAsText) {
      type = DataType.TEXT;
    } else if (labels != null) {
      type = DataType.ofEnum(sqlName, site.getName(), List.of((String[]) labels.getArray()));
    } else if (type == null) {
      type = DataType.ofOther(sqlName, builtIn ? "" : site.getName());
    }
    return new ProbedType(row.getLong(1), sqlName, type, isReadAsText);
  }

  /** Runs {@code script} read-only. An error does not abort a transaction that is in progress. */
  <T> List<T> queryRows(String script, RowMapper<T> mapper) {
    return Objects.requireNonNull(
        site.queryMetadata(connection -> {
          boolean inTransaction =
              connection.unwrap(BaseConnection.class).getTransactionState()
                  != TransactionState.IDLE;
          try (Statement statement = JdbcStatements.createStatement(connection)) {
            ResultSet rows =
                JdbcStatements.executeScript(
                    statement,
                    (inTransaction ? "SAVEPOINT setwise_probe;" : "")
                        + "SET LOCAL transaction_read_only = on; SET LOCAL jit = off;"
                        + site.buildTimeoutSql()
                        + script);
            List<T> values = new ArrayList<>();
            while (rows.next()) {
              values.add(mapper.mapRow(rows));
            }
            return values;
          } finally {
            if (inTransaction && !connection.isClosed()) {
              JdbcStatements.executeSql(
                  connection, "ROLLBACK TO setwise_probe; RELEASE setwise_probe");
            }
          }
        }));
  }
}
