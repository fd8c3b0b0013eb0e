package dev.setwise.planner.compare;

import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.spi.SiteProfile;
import org.jspecify.annotations.Nullable;

/**
 * Compares the cost of range checksums with that of moving the rows of a comparison. It assumes
 * that few ranges differ if the row counts are similar. Costs are in microseconds.
 */
final class ChecksumCostModel {
  /** Below this row count, the extra statements cost more than they can save. */
  private static final double MIN_ROW_COUNT = 10_000;

  private static final double MAX_ROW_COUNT_RATIO = 2;

  /** The costs of serializing and hashing, for each row, value and byte. */
  private static final double ROW_COST = 1;

  private static final double VALUE_COST = 0.1;
  private static final double BYTE_COST = 0.003;

  /**
   * The additional cost of a byte to or from a remote site. Bandwidth is not measured, so 100
   * Mbit/s is assumed: needless checksums cost one more scan, and a needless transfer has no such
   * bound.
   */
  private static final double REMOTE_BYTE_COST = 0.07;

  /**
   * The work of comparing a row, in hash operations: a load joins it twice and tests its values.
   */
  private static final double COMPARISON_PASSES = 4;

  /** The cost of copying one byte of a row into the comparison's hash table, which may spill. */
  private static final double COMPARED_BYTE_COST = 0.005;

  /** The cost of {@link SegmentChecksums} relative to a hash for each row. */
  static final double SEGMENT_COST_FACTOR = 0.6;

  private static final double MAX_LOCAL_ROUND_TRIP_MILLIS = 0.5;

  /** The estimates for one side. {@code site} is staging if no database computes its checksums. */
  private record SideEstimate(SiteProfile site, double rowCount, int valueCount, double rowWidth) {
    double estimateChecksumCost() {
      return rowCount
          * (ROW_COST + valueCount * VALUE_COST + rowWidth * BYTE_COST + site.costs().scanRow());
    }

    double estimateMoveCost(SiteProfile destination) {
      double comparisonCost =
          rowCount
              * (COMPARISON_PASSES * destination.costs().hashRow() + rowWidth * COMPARED_BYTE_COST);
      return site.name().equals(destination.name())
          ? comparisonCost
          : comparisonCost
              + CostModel.estimateTransferCost(site, destination, rowCount, valueCount, rowWidth)
              + (isRemote(site) || isRemote(destination)
                  ? rowCount * rowWidth * REMOTE_BYTE_COST
                  : 0);
    }
  }

  private ChecksumCostModel() {}

  private static boolean isRemote(SiteProfile site) {
    return site.costs().roundTrip() > MAX_LOCAL_ROUND_TRIP_MILLIS;
  }

  /**
   * Returns the cost of a hash for each row, relative to that of comparing all rows at the site
   * {@code destination}. It is infinite if checksums cannot help.
   */
  static double estimateCostRatio(
      ExecutionContext executionContext,
      SummaryQuery left,
      SummaryQuery right,
      String destination) {
    SideEstimate leftSide = estimateSide(executionContext, left);
    SideEstimate rightSide = estimateSide(executionContext, right);
    if (leftSide == null
        || rightSide == null
        || leftSide.site().name().equals(rightSide.site().name())) {
      return Double.POSITIVE_INFINITY;
    }
    double minRowCount = Math.min(leftSide.rowCount(), rightSide.rowCount());
    if (minRowCount < MIN_ROW_COUNT
        || Math.max(leftSide.rowCount(), rightSide.rowCount())
            > MAX_ROW_COUNT_RATIO * minRowCount) {
      return Double.POSITIVE_INFINITY;
    }
    SiteProfile site = executionContext.getSiteProfile(destination);
    // The two sites compute their checksums concurrently.
    return Math.max(leftSide.estimateChecksumCost(), rightSide.estimateChecksumCost())
        / (leftSide.estimateMoveCost(site) + rightSide.estimateMoveCost(site));
  }

  static boolean readsLargeTable(Rel rows) {
    return rows.anyMatch(
        rel -> rel instanceof Scan scan && scan.getTableProfile().rows() >= MIN_ROW_COUNT);
  }

  /** Returns null if computing the checksums of {@code query} would move rows from a database. */
  private static @Nullable SideEstimate estimateSide(
      ExecutionContext executionContext, SummaryQuery query) {
    RangeChecksums.ComparisonInput side = query.getSide();
    if (query.movesRows()) {
      return null;
    }
    return new SideEstimate(
        executionContext.getSiteProfile(query.getSite()),
        query.getEstimatedRowCount(),
        side.values().size(),
        side.values().stream().mapToInt(value -> value.type().estimateWidth()).sum());
  }
}
