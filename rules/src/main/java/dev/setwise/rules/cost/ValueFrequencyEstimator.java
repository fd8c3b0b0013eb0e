package dev.setwise.rules.cost;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.metadata.ValueDistribution;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Estimates the fraction of rows in which a column equals a constant or is below it. Without a
 * {@link ValueDistribution}, values are assumed to be uniform between the minimum and maximum.
 */
final class ValueFrequencyEstimator {
  private ValueFrequencyEstimator() {}

  /** Estimates the fraction of rows in which {@code column} equals {@code value}. */
  static double estimateEqualFraction(ColumnStatistics column, Expr value) {
    ValueDistribution distribution = column.distribution();
    Object key = value instanceof Literal literal ? toDistributionKey(literal) : null;
    if (distribution == null || key == null || !hasComparableType(column, value.type())) {
      return 1 / column.domainSize();
    }
    Double frequency = distribution.frequencies().get(key);
    if (frequency != null) {
      return frequency;
    }
    double otherValueCount = Math.max(1, column.domainSize() - distribution.frequencies().size());
    // A value may be newer than the statistics, so it is never assumed to be absent.
    return Math.max(getUncommonFraction(column, distribution), 0.001) / otherValueCount;
  }

  /**
   * Estimates the fraction of non-null values of {@code column} that are below {@code bound}, or
   * equal to it if {@code isInclusive}. Returns NaN if it is unknown.
   */
  static double estimateFractionBelow(ColumnStatistics column, Expr bound, boolean isInclusive) {
    if (!(bound instanceof Literal literal)
        || !(toDistributionKey(literal) instanceof Double position)
        || !(column.getMaxValue() > column.getMinValue())
        || !hasComparableType(column, bound.type())) {
      return Double.NaN;
    }
    ValueDistribution distribution = column.distribution();
    double fraction =
        interpolateHistogram(
            distribution == null || distribution.histogramBounds().size() < 2
                ? List.of(column.getMinValue(), column.getMaxValue())
                : distribution.histogramBounds(),
            position);
    if (distribution != null) {
      fraction =
          (fraction * getUncommonFraction(column, distribution)
                  + distribution.sumFrequenciesBelow(position))
              / Math.max(1e-9, 1 - column.nullFraction());
    }
    boolean addsBound = isInclusive && position >= column.getMinValue();
    return Math.min(1, fraction + (addsBound ? estimateEqualFraction(column, bound) : 0));
  }

  /** Returns the fraction of an equi-depth histogram that lies below {@code position}. */
  private static double interpolateHistogram(List<Double> bounds, double position) {
    if (position <= bounds.getFirst()) {
      return 0;
    }
    for (int i = 1; i < bounds.size(); i++) {
      if (position <= bounds.get(i)) {
        double bucketFraction =
            (position - bounds.get(i - 1)) / (bounds.get(i) - bounds.get(i - 1));
        return (i - 1 + bucketFraction) / (bounds.size() - 1);
      }
    }
    return 1;
  }

  private static double getUncommonFraction(
      ColumnStatistics column, ValueDistribution distribution) {
    return Math.max(0, 1 - column.nullFraction() - distribution.sumFrequencies());
  }

  /**
   * Returns whether values of {@code type} have the form of the stored column's statistics. A cast
   * between the two may change the unit.
   */
  private static boolean hasComparableType(ColumnStatistics column, DataType type) {
    TypeKind kind = type.kind();
    TypeKind storedKind = column.origin() == null ? kind : column.origin().column().type().kind();
    return kind == storedKind
        || (kind.isNumber() && storedKind.isNumber())
        || (kind.isText() && storedKind.isText())
        || (isTimestamp(kind) && isTimestamp(storedKind));
  }

  private static boolean isTimestamp(TypeKind kind) {
    return kind == TypeKind.TIMESTAMP || kind == TypeKind.TIMESTAMPTZ;
  }

  private static @Nullable Object toDistributionKey(Literal literal) {
    Object value = literal.value();
    TypeKind kind = literal.type().kind();
    if (value instanceof Number number) {
      return number.doubleValue();
    } else if (value != null && (kind == TypeKind.DATE || isTimestamp(kind))) {
      return (double) ColumnVector.packSaturated(value, literal.type());
    }
    return value instanceof String || value instanceof Boolean ? value.toString() : null;
  }
}
