package dev.setwise.adapters.mariadb;

import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.adapters.jdbc.StatisticsSampler;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;

/**
 * Reads the column statistics of {@code ANALYZE TABLE ... PERSISTENT}. They cover the whole table,
 * while a sample covers only its first rows.
 */
final class PersistentStatistics {
  private static final String STATISTICS_SQL =
      """
      SELECT column_name, cardinality, nulls_ratio, avg_frequency, min_value, max_value
      FROM mysql.column_stats JOIN mysql.table_stats USING (db_name, table_name)
      WHERE db_name = %s AND table_name = %s AND avg_frequency > 0\
      """;

  /** Statistics are stale if the row count has changed by more than this factor. */
  private static final double MAX_GROWTH_FACTOR = 1.5;

  /** Smaller tables are sampled in full, or nearly so. */
  private static final double MIN_TABLE_ROWS = 2000;

  /** Cleared after an error, which usually means that the user cannot read the mysql schema. */
  private volatile boolean isReadable = true;

  /** Returns {@code table} with the server's statistics in place of sampled ones, if it has any. */
  TableProfile applyStatistics(Connection connection, TableProfile table, String timeoutPrefix)
      throws SQLException {
    if (!isReadable || table.rows() < MIN_TABLE_ROWS) {
      return table;
    }
    Map<String, ColumnProfile> columns = new LinkedHashMap<>();
    table.columns().forEach(column -> columns.put(column.name(), column));
    String sql =
        STATISTICS_SQL.formatted(
            MariaDbSqlFormatter.quoteString(table.schema()),
            MariaDbSqlFormatter.quoteString(table.name()));
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      for (ResultSet row = statement.executeQuery(timeoutPrefix + sql); row.next(); ) {
        ColumnProfile column = columns.get(row.getString(1));
        double growthFactor = table.rows() / row.getDouble(2);
        if (column != null && Math.max(growthFactor, 1 / growthFactor) <= MAX_GROWTH_FACTOR) {
          columns.put(column.name(), readColumn(row, column, table.rows()));
        }
      }
    } catch (SQLException e) {
      if (connection.isClosed()) {
        throw e;
      }
      isReadable = false;
    }
    return table.withContents(List.copyOf(columns.values()), table.rows());
  }

  private static ColumnProfile readColumn(ResultSet row, ColumnProfile column, double rowCount)
      throws SQLException {
    double nullFraction = row.getDouble(3);
    double distinctCount = Math.rint(row.getDouble(2) * (1 - nullFraction) / row.getDouble(4));
    // The sampled range may have newer values, so both ranges are combined.
    DoubleSummaryStatistics range =
        DoubleStream.of(
                column.low(), column.high(), readBound(row, 5, column), readBound(row, 6, column))
            .filter(Double::isFinite)
            .summaryStatistics();
    return column.withStatistics(
        Math.min(distinctCount, rowCount),
        nullFraction,
        range.getCount() == 0 ? Double.NaN : range.getMin(),
        range.getCount() == 0 ? Double.NaN : range.getMax());
  }

  private static double readBound(ResultSet row, int columnIndex, ColumnProfile column)
      throws SQLException {
    return StatisticsSampler.hasRange(column.type())
        ? StatisticsSampler.parseRangeBound(row.getString(columnIndex), column.type())
        : Double.NaN;
  }
}
