package dev.setwise.adapters.postgresql;

import dev.setwise.adapters.jdbc.StatisticsSampler;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ValueDistribution;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Converts rows of {@code pg_stats} to column statistics. */
final class PostgresColumnStatistics {
  /**
   * The select list. {@code %3$s} is the array of the columns that have a range, and {@code %4$s}
   * that of the columns whose common values are read if they are short.
   */
  static final String SELECT_LIST =
      """
      attname, n_distinct, null_frac, avg_width,
      CASE WHEN attname = ANY (%3$s::name[]) THEN histogram_bounds::text::text[] END,
      CASE WHEN attname = ANY (%4$s::name[]) AND avg_width <= 64
        THEN most_common_vals::text::text[] END,
      most_common_freqs::text::text[], coalesce(correlation, 'NaN')
      """;

  private PostgresColumnStatistics() {}

  /**
   * Returns whether the estimator can compare a constant with the common values of {@code type}.
   */
  static boolean hasCommonValues(DataType type) {
    return StatisticsSampler.hasRange(type)
        || type.kind().isText()
        || type.kind() == TypeKind.BOOLEAN
        || type.kind() == TypeKind.ENUM;
  }

  /** Returns {@code column} with the statistics in {@code row}, which has {@link #SELECT_LIST}. */
  static ColumnProfile readStatistics(ResultSet row, ColumnProfile column, double rowCount)
      throws SQLException {
    DataType type = column.type();
    DoubleSummaryStatistics range = new DoubleSummaryStatistics();
    List<Double> histogramBounds = new ArrayList<>();
    for (String text : readElements(row, 5)) {
      double bound = StatisticsSampler.parseRangeBound(text, type);
      if (Double.isFinite(bound)) {
        histogramBounds.add(bound);
        range.accept(bound);
      }
    }
    Map<Object, Double> frequencies = new HashMap<>();
    List<String> commonValues = readElements(row, 6);
    List<String> commonFrequencies = readElements(row, 7);
    for (int i = 0; i < commonValues.size(); i++) {
      Object value = parseCommonValue(commonValues.get(i), type);
      frequencies.merge(value, Double.parseDouble(commonFrequencies.get(i)), Double::sum);
      if (value instanceof Double position && Double.isFinite(position)) {
        range.accept(position);
      }
    }
    double distinctCount = row.getDouble(2);
    return new ColumnProfile(
        column.name(),
        type,
        column.nullable(),
        false,
        distinctCount < 0 ? Math.rint(-distinctCount * rowCount) : distinctCount,
        row.getDouble(3),
        row.getDouble(4) > 0 ? row.getDouble(4) : column.width(),
        range.getCount() == 0 ? Double.NaN : range.getMin(),
        range.getCount() == 0 ? Double.NaN : range.getMax(),
        column.traits(),
        frequencies.isEmpty() && histogramBounds.isEmpty()
            ? null
            : new ValueDistribution(frequencies, histogramBounds, row.getDouble(8)));
  }

  private static Object parseCommonValue(String text, DataType type) {
    if (StatisticsSampler.hasRange(type)) {
      return StatisticsSampler.parseRangeBound(text, type);
    }
    return switch (type.kind()) {
      case BOOLEAN -> String.valueOf(text.equals("t"));
      case CHAR -> text.stripTrailing();
      default -> text;
    };
  }

  private static List<String> readElements(ResultSet row, int columnIndex) throws SQLException {
    Array array = row.getArray(columnIndex);
    return array == null ? List.of() : List.of((String[]) array.getArray());
  }
}
