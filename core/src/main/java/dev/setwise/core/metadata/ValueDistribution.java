package dev.setwise.core.metadata;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The most common values of a column, and an equi-depth histogram of its other values.
 *
 * @param frequencies the fraction of all rows that has each common value. A number or date-time is
 *     a {@link Double} in the form of {@link ColumnProfile#low}, and any other value is its text
 * @param histogramBounds the ascending bucket bounds, in the same numeric form; empty if unknown
 * @param correlation the correlation between the values and the physical row order, from -1 to 1;
 *     NaN if unknown
 */
public record ValueDistribution(
    Map<Object, Double> frequencies, List<Double> histogramBounds, double correlation) {
  /** Returns the fraction of all rows that has one of the common values. */
  public double sumFrequencies() {
    double sum = 0;
    for (double frequency : frequencies.values()) {
      sum += frequency;
    }
    return sum;
  }

  /** Returns the fraction of all rows that has a common value below {@code bound}. */
  public double sumFrequenciesBelow(double bound) {
    double sum = 0;
    for (Map.Entry<Object, Double> entry : frequencies.entrySet()) {
      sum += entry.getKey() instanceof Double value && value < bound ? entry.getValue() : 0;
    }
    return sum;
  }

  /** Takes constant time, because the planner hashes column profiles frequently. */
  @Override
  public int hashCode() {
    return frequencies.size();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ValueDistribution that
        && frequencies.equals(that.frequencies)
        && histogramBounds.equals(that.histogramBounds)
        && Double.compare(correlation, that.correlation) == 0;
  }

  /** Omits the values, which are user data. */
  @Override
  public String toString() {
    return frequencies.size() + " common values, " + histogramBounds.size() + " histogram bounds";
  }
}
