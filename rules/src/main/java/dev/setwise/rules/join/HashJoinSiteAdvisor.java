package dev.setwise.rules.join;

import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.physical.JoinDecisionNode;
import dev.setwise.rules.physical.KeyedJoin;
import dev.setwise.rules.physical.Transfer;
import java.util.List;

/**
 * Compensates for the estimation errors of databases with hash joins, which choose their own join
 * order and join methods. {@link JoinOrderEnforcer} does so for the other databases.
 */
record HashJoinSiteAdvisor(CandidateSites sites, CardinalityEstimator estimator) {
  /**
   * Rewrites each statement of {@code rel}, whose root executes at {@code site}.
   *
   * @param keySelectivity the selectivity of the lookup keys that the root's statement receives
   */
  Rel adviseSites(Rel rel, String site, double keySelectivity) {
    if (rel instanceof Transfer transfer) {
      return rel.mapChildren(input -> adviseSites(input, transfer.getSourceSite(), 1));
    }
    if (rel instanceof JoinDecisionNode choice
        && rel.getChild() instanceof Join join
        && choice.getDecision().indexedInput() >= 0) {
      // The other input's keys restrict the joins within the input that is read through an index.
      Rel indexedInput = join.getChild(choice.getDecision().indexedInput());
      double selectivity =
          keySelectivity * estimateFraction(estimator.getEstimate(join).rowCount(), indexedInput);
      Rel advised =
          join.mapChildren(input ->
              adviseSites(input, site, input.equals(indexedInput) ? selectivity : keySelectivity));
      return rel.withInputs(List.of(adviseOperator(advised, site, keySelectivity)));
    }
    Rel advised =
        rel.mapChildren(input ->
            rel instanceof KeyedJoin join
                    && KeyedJoin.sendsKeys(join)
                    && input.equals(join.getLookupInput())
                ? adviseSites(
                    input,
                    join.getLookup().site(),
                    estimateFraction(join.getLookup().estimatedRowCount(), input))
                : adviseSites(input, site, keySelectivity));
    return adviseOperator(advised, site, keySelectivity);
  }

  private Rel adviseOperator(Rel rel, String site, double keySelectivity) {
    if (!sites.isDatabase(site) || !CostModel.supportsHashJoin(sites.getProfile(site))) {
      return rel;
    }
    Rel advised = new DimensionPrefetcher(sites, estimator).prefetchDimensions(rel, site);
    return advised instanceof Join join
        ? new IndexAccessSuppressor(sites.getProfile(site), estimator, keySelectivity)
            .suppressIndexAccess(join)
        : advised;
  }

  /** Returns the fraction of the rows of {@code input} that {@code rowCount} is, at most 1. */
  private double estimateFraction(double rowCount, Rel input) {
    return Math.min(1, rowCount / estimator.getEstimate(input).rowCount());
  }
}
