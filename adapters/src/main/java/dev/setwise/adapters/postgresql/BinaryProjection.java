package dev.setwise.adapters.postgresql;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import java.util.List;
import java.util.StringJoiner;

/**
 * Wraps a query so that each column is returned in exactly the binary format that the decoder
 * expects.
 *
 * <p>A cast alone would round a column whose type changed after planning. So each column is also
 * passed to its type's send function, which accepts only implicit conversions, in a predicate that
 * constant folding removes.
 */
final class BinaryProjection {
  private final StringJoiner columnAliases = new StringJoiner(", ", "q(", ")").setEmptyValue("q");
  private final StringJoiner selectList = new StringJoiner(", ");
  private final StringJoiner typeChecks = new StringJoiner(" OR ").add("true");
  private boolean changesSettings;

  BinaryProjection(PostgresDialect dialect, List<Column> outputs) {
    for (int i = 0; i < outputs.size(); i++) {
      DataType type = outputs.get(i).type();
      columnAliases.add("c" + i);
      if (dialect.formatSettings.affectsTransfer(type) && !dialect.isForeignType(type)) {
        selectList.add(dialect.formatSettings.formatStandardText("c" + i, type));
        changesSettings = true;
      } else {
        selectList.add("c" + i + "::" + dialect.getWireTypeName(type));
      }
      addTypeCheck(typeChecks, type, "c" + i);
    }
  }

  private static void addTypeCheck(StringJoiner typeChecks, DataType type, String value) {
    String sendFunction =
        switch (type.kind()) {
          case SMALLINT -> "int2send";
          case INT -> "int4send";
          case BIGINT -> "int8send";
          case REAL -> "float4send";
          case DECIMAL, NUMERIC -> "numeric_send";
          case DATE -> "date_send";
          case TIME -> "time_send";
          default -> null;
        };
    if (sendFunction != null) {
      typeChecks.add("pg_catalog." + sendFunction + "(" + value + ") IS NULL");
    }
  }

  /**
   * Builds a statement without result columns that applies the same type checks to the columns of
   * {@code tables}.
   */
  static String buildTableTypeCheck(PostgresDialect dialect, List<TableProfile> tables) {
    StringJoiner typeChecks =
        new StringJoiner(" OR ", "SELECT WHERE true OR ", ";").setEmptyValue("");
    addTableTypeChecks(typeChecks, dialect, tables);
    return typeChecks.toString();
  }

  /**
   * Adds the checks of {@link #buildTableTypeCheck} to the query itself. The server repeats them in
   * a prepared statement only if it reads the changed table.
   */
  BinaryProjection addTableTypeChecks(PostgresDialect dialect, List<TableProfile> tables) {
    addTableTypeChecks(typeChecks, dialect, tables);
    return this;
  }

  private static void addTableTypeChecks(
      StringJoiner typeChecks, PostgresDialect dialect, List<TableProfile> tables) {
    for (TableProfile table : tables) {
      for (ColumnProfile column : table.columns()) {
        if (!column.traits().containsKey(PostgresDialect.CAST)) {
          addTypeCheck(
              typeChecks,
              column.type(),
              "(NULL::" + table.reference() + ")." + dialect.quoteIdentifier(column.name()));
        }
      }
    }
  }

  String buildCopyQuery(String query) {
    return buildCopy("", query);
  }

  /** Builds the COPY of the rows that {@code write} returns. */
  String buildReturningCopy(String write) {
    return buildCopy("WITH setwise_returned AS (" + write + ") ", "TABLE setwise_returned");
  }

  private String buildCopy(String withClause, String query) {
    return "COPY ("
        + withClause
        + "SELECT "
        + selectList
        + buildFromAndWhere(query)
        + ") TO STDOUT (FORMAT binary)";
  }

  private String buildFromAndWhere(String query) {
    // OFFSET keeps a view's expressions from being evaluated under the changed settings.
    String source = changesSettings ? "SELECT * FROM (" + query + ") q OFFSET 0" : query;
    return " FROM (" + source + ") " + columnAliases + " WHERE " + typeChecks;
  }

  /** Like {@link #buildRecordQuery}, for a caller that limits the row count in the protocol. */
  String buildUnlimitedRecordQuery(String query, int maxRowBytes) {
    return buildRecordSelect(maxRowBytes) + buildFromAndWhere(query);
  }

  private String buildRecordSelect(int maxRowBytes) {
    return "SELECT substr(record_send(ROW(" + selectList + ")), 1, " + maxRowBytes + ")";
  }

  /**
   * Builds a query that returns one binary record per row, limited to {@code maxRows} and {@code
   * maxRowBytes}. The CTE is materialized so that the limit does not affect its plan.
   */
  String buildRecordQuery(String query, int maxRows, int maxRowBytes) {
    return "WITH "
        + (columnAliases + " AS MATERIALIZED (" + query + ") ")
        + buildRecordSelect(maxRowBytes)
        + (" FROM q WHERE " + typeChecks + " LIMIT " + maxRows);
  }
}
