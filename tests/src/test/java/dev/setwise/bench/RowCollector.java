package dev.setwise.bench;

import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Collects the rows that a job reads. A timed iteration only counts them; a verified iteration
 * retains them.
 */
final class RowCollector {
  private static final BigDecimal TOLERANCE = new BigDecimal("1e-12");
  private static final BigDecimal FLOAT_RELATIVE_TOLERANCE = new BigDecimal("1e-9");
  private static final Pattern NUMBER_PATTERN = Pattern.compile("-?(0|[1-9]\\d*)(\\.\\d+)?");
  private static final Comparator<Object> VALUE_ORDER =
      Comparator.nullsFirst((a, b) ->
          a instanceof BigDecimal x && b instanceof BigDecimal y
              ? x.compareTo(y)
              : a.getClass() == b.getClass()
                  ? a.toString().compareTo(b.toString())
                  : a instanceof BigDecimal ? -1 : 1);

  private final boolean retainsRows;
  private final List<Object[]> retainedRows = new ArrayList<>();
  private final BitSet floatColumns = new BitSet();
  private long rowCount;

  private RowCollector(boolean retainsRows) {
    this.retainsRows = retainsRows;
  }

  static RowCollector createRetaining() {
    return new RowCollector(true);
  }

  static RowCollector of(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return createRetaining().readRows(statement.executeQuery(sql));
    }
  }

  static RowCollector createCounting() {
    return new RowCollector(false);
  }

  /** Reads every value of every row, and closes {@code resultSet}. */
  RowCollector readRows(ResultSet resultSet) throws SQLException {
    try (resultSet) {
      int columnCount = resultSet.getMetaData().getColumnCount();
      while (resultSet.next()) {
        Object[] row = new Object[columnCount];
        for (int i = 0; i < columnCount; i++) {
          row[i] = resultSet.getObject(i + 1);
        }
        addRow(row);
      }
    }
    return this;
  }

  void addRow(Object... row) {
    rowCount++;
    if (retainsRows) {
      retainedRows.add(row);
      for (int i = 0; i < row.length; i++) {
        if (row[i] instanceof Double) {
          floatColumns.set(i);
        }
      }
    }
  }

  long getRowCount() {
    return rowCount;
  }

  /**
   * Returns the first difference from {@code expected}, comparing numbers to 12 decimal places, or
   * to nine significant digits in a column where {@code expected} has floating-point values.
   *
   * @param ordered whether row order is significant
   */
  Optional<String> findDifference(RowCollector expected, boolean ordered) {
    if (rowCount != expected.rowCount) {
      return Optional.of(rowCount + " rows instead of " + expected.rowCount);
    }
    List<Object[]> actualRows = normalizeValues(ordered);
    List<Object[]> expectedRows = expected.normalizeValues(ordered);
    for (int i = 0; i < actualRows.size(); i++) {
      Object[] actualRow = actualRows.get(i);
      Object[] expectedRow = expectedRows.get(i);
      if (actualRow.length != expectedRow.length
          || !IntStream.range(0, actualRow.length)
              .allMatch(
                  j -> areEquivalent(actualRow[j], expectedRow[j], expected.floatColumns.get(j)))) {
        return Optional.of(
            Arrays.toString(actualRow) + " instead of " + Arrays.toString(expectedRow));
      }
    }
    return Optional.empty();
  }

  private List<Object[]> normalizeValues(boolean ordered) {
    retainedRows.forEach(row -> Arrays.setAll(row, i -> normalizeValues(row[i])));
    if (!ordered) {
      retainedRows.sort((a, b) -> Arrays.compare(a, b, VALUE_ORDER));
    }
    return retainedRows;
  }

  /**
   * Converts numeric text to a number, because contenders infer different types for a file's
   * columns.
   */
  private static Object normalizeValues(Object value) {
    if (value == null || value instanceof BigDecimal) {
      return value;
    }
    String text = (value instanceof Timestamp time ? time.toLocalDateTime() : value).toString();
    return value instanceof Number || NUMBER_PATTERN.matcher(text).matches()
        ? new BigDecimal(text)
        : text;
  }

  private static boolean areEquivalent(Object a, Object b, boolean isFloat) {
    return (a instanceof BigDecimal x && b instanceof BigDecimal y)
        ? x.subtract(y)
                .abs()
                .compareTo(
                    isFloat ? TOLERANCE.max(y.abs().multiply(FLOAT_RELATIVE_TOLERANCE)) : TOLERANCE)
            < 0
        : Objects.equals(a, b);
  }
}
