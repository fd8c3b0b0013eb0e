package dev.setwise.adapters.jdbc;

import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;

/**
 * Estimates the minimum and maximum of columns that lead no index, from the rows at both ends of
 * the primary key. These rows approximate the extremes both of a column that correlates with the
 * key, as dates often do, and of a randomly distributed one. It also corrects the distinct count of
 * a correlated column, of which the first rows show only a few values.
 */
public final class MinMaxSampler {
  private static final int SAMPLE_ROW_COUNT = 500;
  private static final int MAX_COLUMNS = 100;

  private MinMaxSampler() {}

  /**
   * Returns {@code table} with the ranges of its unindexed columns.
   *
   * @param prefix SQL to prepend to the query, such as a timeout setting
   */
  public static TableProfile sampleRanges(
      Connection connection, UnaryOperator<String> quote, TableProfile table, String prefix)
      throws SQLException {
    IndexProfile primaryKey =
        table.indexes().stream().filter(IndexProfile::primary).findFirst().orElse(null);
    List<ColumnProfile> sampledColumns =
        table.columns().stream()
            .filter(column ->
                StatisticsSampler.hasRange(column.type())
                    && (Double.isNaN(column.low()) || !StatisticsSampler.leadsIndex(column, table)))
            .limit(MAX_COLUMNS)
            .toList();
    if (primaryKey == null || sampledColumns.isEmpty() || table.rows() <= 2 * SAMPLE_ROW_COUNT) {
      return table;
    }
    StringJoiner names = new StringJoiner(", ");
    StringJoiner aggregates = new StringJoiner(", ");
    for (ColumnProfile column : sampledColumns) {
      names.add(quote.apply(column.name()));
      aggregates.add(
          "min(%1$s), max(%1$s), count(DISTINCT %1$s)".formatted(quote.apply(column.name())));
    }
    String sampleQuery =
        "(SELECT "
            + names
            + " FROM "
            + table.reference()
            + " ORDER BY "
            + quote.apply(primaryKey.columns().get(0));
    String sql =
        "%sSELECT %s FROM %3$s LIMIT %4$d) s UNION ALL SELECT %2$s FROM %3$s DESC LIMIT %4$d) s"
            .formatted(prefix, aggregates, sampleQuery, SAMPLE_ROW_COUNT);
    List<ColumnProfile> columns = new ArrayList<>(table.columns());
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      ResultSet result = JdbcStatements.executeScript(statement, sql);
      List<ValueRange> firstRanges = readRanges(result, sampledColumns);
      List<ValueRange> lastRanges = readRanges(result, sampledColumns);
      for (int i = 0; i < sampledColumns.size(); i++) {
        ColumnProfile column = sampledColumns.get(i);
        columns.set(
            columns.indexOf(column),
            mergeRanges(column, firstRanges.get(i), lastRanges.get(i), table.rows()));
      }
    }
    return table.withContents(columns, table.rows());
  }

  /** The values of one column at one end of the table. The bounds are NaN if all are NULL. */
  record ValueRange(double low, double high, double distinctCount) {}

  private static List<ValueRange> readRanges(ResultSet result, List<ColumnProfile> columns)
      throws SQLException {
    result.next();
    List<ValueRange> ranges = new ArrayList<>();
    for (ColumnProfile column : columns) {
      int resultIndex = 3 * ranges.size() + 1;
      ranges.add(
          new ValueRange(
              StatisticsSampler.parseRangeBound(result.getString(resultIndex), column.type()),
              StatisticsSampler.parseRangeBound(result.getString(resultIndex + 1), column.type()),
              result.getDouble(resultIndex + 2)));
    }
    return ranges;
  }

  /** Returns {@code column} with the range that covers its own and both samples. */
  static ColumnProfile mergeRanges(
      ColumnProfile column, ValueRange first, ValueRange last, double rowCount) {
    DoubleSummaryStatistics range =
        DoubleStream.of(column.low(), column.high(), first.low, first.high, last.low, last.high)
            .filter(Double::isFinite)
            .summaryStatistics();
    if (range.getCount() == 0) {
      return column;
    }
    double distinctCount = Math.max(column.distinct(), last.distinctCount);
    if (first.high < last.low || last.high < first.low) {
      // The column follows the key, so the density at both ends applies to its whole range.
      double sampledLength = first.high - first.low + last.high - last.low;
      double length = range.getMax() - range.getMin();
      double extrapolatedCount =
          sampledLength > 0
              ? length * (first.distinctCount + last.distinctCount - 2) / sampledLength
              : Math.min(length, rowCount / SAMPLE_ROW_COUNT);
      distinctCount = Math.max(distinctCount, Math.rint(extrapolatedCount + 1));
    }
    return column.withStatistics(
        Math.min(distinctCount, rowCount), column.nullShare(), range.getMin(), range.getMax());
  }
}
