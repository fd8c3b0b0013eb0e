package dev.setwise.rules.join;

import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.physical.InlineCte;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.spi.SiteProfile;
import java.util.List;

/** Executes a small subplan before its statement, and binds its rows to that statement. */
record SubplanPrefetcher(CandidateSites sites, CardinalityEstimator estimator) {

  /** Returns whether {@code subplan} can execute alone, and {@code site} can bind its rows. */
  boolean canPrefetch(Rel subplan, String site) {
    return estimator.getEstimate(subplan).rowCount()
            <= sites.getProfile(site).requireDialect().getMaxBoundRows()
        && sites.supportsTypes(site, subplan.getColumns())
        && PlanCopier.isSelfContained(subplan)
        && !subplan.anyMatch(
            rel -> rel instanceof InlineCte || ExprProperties.isFallibleOrVolatile(rel));
  }

  /** Returns the route of the rows of {@code subplan}, from {@code site} back to it. */
  Transfer.Route buildRoute(Rel subplan, String site) {
    double rowCount = estimator.getEstimate(subplan).rowCount();
    return new Transfer.Route(site, site, true, List.of(), rowCount, 0, null);
  }

  /** Returns whether {@code scan} costs more than {@code statementCount} statements. */
  static boolean exceedsStatementCost(Scan scan, SiteProfile site, double statementCount) {
    return CostModel.estimateScanCost(site, scan.getTableProfile().rows())
        > statementCount * CostModel.estimateStatementCost(site);
  }
}
