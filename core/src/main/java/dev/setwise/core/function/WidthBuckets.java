package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;

/** Implements {@code width_bucket} for doubles. */
final class WidthBuckets {
  private WidthBuckets() {}

  /** Returns the bucket of {@code value} among {@code count} equal ranges between two bounds. */
  static long findBucket(double value, double firstBound, double lastBound, long count) {
    if (count <= 0
        || Double.isNaN(value)
        || !Double.isFinite(firstBound)
        || !Double.isFinite(lastBound)
        || firstBound == lastBound) {
      throw new SetwiseException(
          SqlState.INVALID_ARGUMENT_FOR_WIDTH_BUCKET_FUNCTION,
          "width_bucket requires a positive count, an operand that is not NaN, and two different finite bounds");
    }
    if (firstBound > lastBound) {
      return findBucket(-value, -firstBound, -lastBound, count);
    } else if (value < firstBound) {
      return 0;
    } else if (value >= lastBound) {
      return count + 1;
    }
    double offset = (double) count * (value - firstBound);
    double width = lastBound - firstBound;
    double position =
        Double.isFinite(offset) && Double.isFinite(width)
            ? offset / width
            : (double) count * ((value / 2 - firstBound / 2) / (lastBound / 2 - firstBound / 2));
    return Math.min((long) (position + 1), count);
  }
}
