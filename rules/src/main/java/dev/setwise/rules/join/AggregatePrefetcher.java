package dev.setwise.rules.join;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.physical.InlineCte;
import dev.setwise.rules.physical.KeyedJoin;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.spi.SiteProfile;

/**
 * Computes an expensive aggregate with few groups before the statement that joins it, at a site
 * that runs each statement on one thread. Alone, the aggregate can be split across connections.
 *
 * <pre>
 * Before                       After
 * Join s.store = t.id          Join s.store = t.id
 *   Aggregate by s.store         Transfer, bound
 *     sales                        Aggregate by s.store (sales)
 *   stores                       stores
 * </pre>
 */
record AggregatePrefetcher(SubplanPrefetcher prefetcher) {
  /** The minimum ratio between the cost of the aggregate's scan and of one more statement. */
  private static final double MIN_SCAN_COST_RATIO = 40;

  /** Rewrites each statement of {@code rel}, whose root executes at {@code site}. */
  Rel prefetchAggregates(Rel rel, String site) {
    return prefetchAggregates(rel, site, false);
  }

  /** {@code isCombined} is whether the statement has a join or a union above {@code rel}. */
  private Rel prefetchAggregates(Rel rel, String site, boolean isCombined) {
    if (rel instanceof Transfer transfer) {
      return rel.mapChildren(input -> prefetchAggregates(input, transfer.getSourceSite(), false));
    } else if (rel instanceof KeyedJoin join) {
      // The keys must remain able to restrict the lookup input.
      return rel.mapChildren(input ->
          input.equals(join.getDrivingInput()) ? prefetchAggregates(input, site, false) : input);
    } else if (rel instanceof InlineCte) {
      return rel;
    } else if (isCombined && rel instanceof Aggregate && isWorthPrefetching(rel, site)) {
      return new Transfer(prefetchAggregates(rel, site, false), prefetcher.buildRoute(rel, site));
    }
    return rel.mapChildren(
        input -> prefetchAggregates(input, site, isCombined || rel.getChildren().size() > 1));
  }

  private boolean isWorthPrefetching(Rel aggregate, String site) {
    SiteProfile profile = prefetcher.sites().getProfile(site);
    return prefetcher.sites().isDatabase(site)
        && !CostModel.supportsHashJoin(profile)
        && hasExpensiveScan(aggregate, profile)
        && prefetcher.canPrefetch(aggregate, site);
  }

  /** Returns whether {@code rel} reads a large table below no other aggregate or transfer. */
  private static boolean hasExpensiveScan(Rel rel, SiteProfile site) {
    return rel instanceof Scan scan
        ? SubplanPrefetcher.exceedsStatementCost(scan, site, MIN_SCAN_COST_RATIO)
        : rel.getChildren().stream()
            .anyMatch(input ->
                !(input instanceof Transfer || input instanceof Aggregate)
                    && hasExpensiveScan(input, site));
  }
}
