package dev.setwise.rules.cost;

import dev.setwise.core.metadata.ValueDistribution;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import org.jspecify.annotations.Nullable;

/**
 * The estimated statistics of a column.
 *
 * @param distinctCount the number of distinct values in the current rows
 * @param domainSize the size of the domain that the values are drawn from, which filters on other
 *     columns do not change
 * @param tableRowCount the row count of the column's source table
 * @param remainingTableRows how many rows of that table contribute to the current rows
 * @param origin null for a computed column
 * @param distribution null if it is unknown, or if a filter on the column has changed it
 * @param sentKeyCount for the key columns on both sides of a completed lookup, the number of keys
 *     sent; otherwise 0
 */
public record ColumnStatistics(
    double distinctCount,
    double domainSize,
    double tableRowCount,
    double remainingTableRows,
    double nullFraction,
    double width,
    @Nullable ColumnOrigin origin,
    @Nullable ValueDistribution distribution,
    double sentKeyCount) {
  /**
   * Returns whether {@code valueCount} is so close to {@code rowCount} that more rows would add
   * distinct values.
   */
  static boolean isKeyLike(double valueCount, double rowCount) {
    return valueCount > 0.1 * rowCount;
  }

  static ColumnStatistics createDefault(DataType type, double distinctCount, double rowCount) {
    double valueCount = Math.max(1, type.kind() == TypeKind.BOOLEAN ? 2 : distinctCount);
    return new ColumnStatistics(
        valueCount, valueCount, rowCount, rowCount, 0, type.estimateWidth(), null, null, 0);
  }

  /** Returns the stored column's minimum in the form of {@link ColumnProfile#low}, or NaN. */
  double getMinValue() {
    return origin == null ? Double.NaN : origin.column().low();
  }

  double getMaxValue() {
    return origin == null ? Double.NaN : origin.column().high();
  }

  /** Returns an object that is equal for the columns of one table. */
  Object getTableIdentity() {
    return origin == null ? tableRowCount : origin.scan();
  }

  /**
   * Returns the statistics of a random sample of {@code newRowCount} out of {@code oldRowCount}
   * rows.
   */
  ColumnStatistics scaleDown(double oldRowCount, double newRowCount) {
    return newRowCount >= oldRowCount
        ? this
        : withCounts(
            estimateSampledValues(distinctCount, oldRowCount, newRowCount),
            estimateSampledValues(remainingTableRows, oldRowCount, newRowCount));
  }

  private static double estimateSampledValues(
      double valueCount, double oldRowCount, double newRowCount) {
    if (valueCount >= oldRowCount) {
      return newRowCount;
    } else if (newRowCount > 10 * valueCount) {
      return valueCount;
    }
    double missProbability = Math.pow(1 - newRowCount / oldRowCount, oldRowCount / valueCount);
    return Math.min(valueCount * (1 - missProbability), newRowCount);
  }

  ColumnStatistics withDistinctCount(double valueCount) {
    return withCounts(valueCount, remainingTableRows);
  }

  ColumnStatistics withCounts(double valueCount, double remainingRowCount) {
    return new ColumnStatistics(
        Math.max(1, valueCount),
        domainSize,
        tableRowCount,
        Math.max(valueCount, remainingRowCount),
        nullFraction,
        width,
        origin,
        distribution,
        sentKeyCount);
  }

  /** Returns the statistics after an outer join has null-extended {@code fraction} of the rows. */
  ColumnStatistics addNulls(double fraction) {
    return fraction <= 0
        ? this
        : new ColumnStatistics(
            distinctCount,
            domainSize,
            tableRowCount,
            remainingTableRows,
            fraction + (1 - fraction) * nullFraction,
            width,
            origin,
            null,
            sentKeyCount);
  }

  ColumnStatistics withSentKeyCount(double keyCount) {
    return new ColumnStatistics(
        distinctCount,
        domainSize,
        tableRowCount,
        remainingTableRows,
        nullFraction,
        width,
        origin,
        distribution,
        keyCount);
  }

  /**
   * Returns the statistics for a row count that was underestimated. Only a key-like column gains
   * distinct values.
   */
  ColumnStatistics scaleUp(double oldRowCount, double newRowCount) {
    double factor = newRowCount / oldRowCount;
    double valueCount = distinctCount * (isKeyLike(distinctCount, oldRowCount) ? factor : 1);
    return new ColumnStatistics(
        valueCount,
        Math.max(domainSize, valueCount),
        Math.max(tableRowCount, valueCount),
        remainingTableRows * (isKeyLike(remainingTableRows, oldRowCount) ? factor : 1),
        nullFraction,
        width,
        origin,
        distribution,
        sentKeyCount);
  }

  /**
   * Returns the statistics after a filter on this column that accepts {@code valueCount} values.
   */
  ColumnStatistics restrictDomain(double valueCount) {
    double newDomainSize = Math.max(1, Math.min(domainSize, valueCount));
    return new ColumnStatistics(
        Math.min(distinctCount, newDomainSize),
        newDomainSize,
        tableRowCount,
        remainingTableRows,
        0,
        width,
        origin,
        null,
        sentKeyCount);
  }
}
