package dev.setwise.rules.join;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.rules.cost.CardinalityEstimate;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.cost.KeyDomainEstimator;
import dev.setwise.rules.physical.JoinDecisionNode;
import dev.setwise.rules.physical.KeyedJoin;
import dev.setwise.rules.physical.Transfer;
import java.util.List;

/**
 * Reads a small filtered dimension before the statement that joins it to a large table of the same
 * site, and binds its rows to that statement.
 *
 * <pre>
 * Before                       After
 * Join s.day = c.id            Join s.day = c.id
 *   sales                        sales
 *   Filter year = 2000           Transfer, bound
 *     calendar                     Filter year = 2000 (calendar)
 * </pre>
 *
 * <p>It applies if the large table references only part of the dimension's key range. A site
 * underestimates such a join by that fraction and chooses nested loops above it, but it estimates
 * known keys correctly. The keys also become a range predicate, which is cheaper than a hash probe.
 */
final class DimensionPrefetcher {
  private static final double MAX_DIMENSION_ROWS = 10_000;

  /** The largest referenced fraction of a dimension's key range for which it is prefetched. */
  private static final double MAX_REFERENCED_FRACTION = 0.75;

  /** The minimum ratio between the cost of scanning the large table and of one more statement. */
  private static final double MIN_SCAN_COST_RATIO = 20;

  private final CandidateSites sites;
  private final CardinalityEstimator estimator;
  private final SubplanPrefetcher prefetcher;

  DimensionPrefetcher(CandidateSites sites, CardinalityEstimator estimator) {
    this.sites = sites;
    this.estimator = estimator;
    this.prefetcher = new SubplanPrefetcher(sites, estimator);
  }

  /** Returns {@code rel} with its dimensions prefetched, if it is a join at {@code site}. */
  Rel prefetchDimensions(Rel rel, String site) {
    if (!((rel instanceof KeyedJoin keyed ? keyed.toPlainJoin() : rel) instanceof Join join)) {
      return rel;
    }
    List<Rel> inputs = rel.getChildren();
    for (int side = 0; side < 2; side++) {
      if (shouldPrefetch(join, side, site)) {
        Rel dimension = inputs.get(side);
        inputs.set(side, new Transfer(dimension, prefetcher.buildRoute(dimension, site)));
      }
    }
    return inputs.equals(rel.getChildren()) ? rel : rel.withInputs(inputs);
  }

  private boolean shouldPrefetch(Join join, int side, String site) {
    Rel dimension = join.getChild(side);
    Rel facts = join.getChild(1 - side);
    if (!(join.getJoinKind() == Join.JoinKind.INNER
            || (join.getJoinKind() == Join.JoinKind.SEMI && side == 1))
        || facts instanceof Transfer
        || !isFilteredTable(dimension)
        || !facts.anyMatch(rel -> rel instanceof Scan scan && isLargeTable(scan, site))) {
      return false;
    }
    JoinKeys keys = JoinKeys.of(join);
    CardinalityEstimate dimensionEstimate = estimator.getEstimate(dimension);
    if (keys.left().size() != 1
        || dimensionEstimate.rowCount() > MAX_DIMENSION_ROWS
        || !prefetcher.canPrefetch(dimension, site)) {
      return false;
    }
    List<Expr> keyPair = List.of(keys.left().getFirst(), keys.right().getFirst());
    return KeyDomainEstimator.estimateReferencedFraction(
            dimensionEstimate.getStatistics(keyPair.get(side)),
            estimator.getEstimate(facts).getStatistics(keyPair.get(1 - side)))
        <= MAX_REFERENCED_FRACTION;
  }

  /** Returns whether {@code rel} is a filter on one table. */
  private static boolean isFilteredTable(Rel rel) {
    Rel filter = rel instanceof JoinDecisionNode ? rel.getChild() : rel;
    boolean isFilter =
        filter instanceof Filter
            || (filter instanceof Join join && join.getJoinKind() == Join.JoinKind.SEMI);
    return isFilter && (filter.getChild(0) instanceof Scan || isFilteredTable(filter.getChild(0)));
  }

  private boolean isLargeTable(Scan scan, String site) {
    return scan.getTableProfile().site().equals(site)
        && SubplanPrefetcher.exceedsStatementCost(
            scan, sites.getProfile(site), MIN_SCAN_COST_RATIO);
  }
}
