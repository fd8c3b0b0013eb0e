package dev.setwise.rules.heuristic;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.cost.CardinalityEstimate;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.rewrite.PartialAggregate;
import java.util.List;
import java.util.Map;

/** Decides whether grouping an input of a many-to-many join saves more than it costs. */
final class JoinFanout {
  /** Fewer pairs are compared in less time than another aggregate takes to plan. */
  private static final double MIN_PAIR_COUNT = 1e6;

  private static final double MIN_PAIRS_PER_INPUT_ROW = 30;
  private static final double MIN_ROWS_PER_GROUP = 4;

  private final CardinalityEstimator estimator = new CardinalityEstimator(Map.of());

  /** Returns whether {@code join} compares far more pairs of rows than its inputs have rows. */
  boolean isManyToMany(Join join) {
    CardinalityEstimate left = estimator.getEstimate(join.getLeft());
    CardinalityEstimate right = estimator.getEstimate(join.getRight());
    JoinKeys keys = JoinKeys.of(join);
    double pairCount =
        left.rowCount()
            * right.rowCount()
            / Math.max(
                left.estimateDomainSize(keys.left()), right.estimateDomainSize(keys.right()));
    return pairCount
        >= Math.max(MIN_PAIR_COUNT, MIN_PAIRS_PER_INPUT_ROW * (left.rowCount() + right.rowCount()));
  }

  /** Returns whether grouping by {@code keys} is exact, and removes most rows of {@code input}. */
  boolean isReducedByGrouping(Rel input, List<Column> keys) {
    if (!keys.stream().allMatch(PartialAggregate::hasIdentityEquality)
        || (input instanceof Aggregate aggregate && keys.containsAll(aggregate.getGroupColumns()))
        || !PlanCopier.isSelfContained(input)) {
      return false;
    }
    CardinalityEstimate estimate = estimator.getEstimate(input);
    return estimate.rowCount() >= MIN_ROWS_PER_GROUP * estimate.estimateDistinctCount(keys);
  }
}
