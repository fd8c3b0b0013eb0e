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
 * Forces the driving input of an expensive join at a site that uses nested-loop joins. Otherwise
 * the site may choose the wrong driving table and probe an index millions of times.
 *
 * <p>Only the joins on the path to the outermost table are forced. The best order within an input
 * that is accessed by key depends on where the keys are applied, which the site knows.
 */
final class JoinOrderEnforcer {
  /**
   * The join cost below which the site's own order is safer, because the site estimates row counts
   * from its indexes.
   */
  private static final double MIN_JOIN_MILLIS = 30;

  /**
   * Whether an input drives its join or is probed. {@code TOP} is the root of a statement, above
   * any expensive join.
   */
  private enum InputRole {
    TOP,
    DRIVING,
    SEARCHED
  }

  private final CandidateSites sites;
  private final CardinalityEstimator estimator;

  JoinOrderEnforcer(CandidateSites sites, CardinalityEstimator estimator) {
    this.sites = sites;
    this.estimator = estimator;
  }

  Rel enforceJoinOrder(Rel plan, String site) {
    return enforceJoinOrder(plan, site, InputRole.TOP);
  }

  private Rel enforceJoinOrder(Rel rel, String site, InputRole role) {
    if (rel instanceof Transfer transfer) {
      return rel.mapChildren(
          input -> enforceJoinOrder(input, transfer.getSourceSite(), InputRole.TOP));
    } else if (rel instanceof KeyedJoin join) {
      return rel.mapChildren(input ->
          input.equals(join.getDrivingInput())
              ? enforceJoinOrder(input, site, role)
              : enforceJoinOrder(input, join.getLookup().site(), InputRole.SEARCHED));

    } else if (rel instanceof JoinDecisionNode choice
        && rel.getChild() instanceof Join join
        && role != InputRole.SEARCHED
        && !isKeyListJoin(join, choice.getDecision())
        && !CostModel.supportsHashJoin(sites.getProfile(site))) {
      boolean isExpensive =
          role == InputRole.DRIVING || choice.getDecision().millis() > MIN_JOIN_MILLIS;
      return rel.withInputs(
          List.of(
              enforceJoinOrder(
                  join, isExpensive ? selectDrivingSide(join, choice.getDecision()) : -1, site)));
    }
    return rel.mapChildren(input -> enforceJoinOrder(input, site, role));
  }

  private Join enforceJoinOrder(Join join, int drivingSide, String site) {
    Rel left =
        enforceJoinOrder(
            join.getLeft(), site, drivingSide == 0 ? InputRole.DRIVING : InputRole.SEARCHED);
    Rel right =
        enforceJoinOrder(
            join.getRight(), site, drivingSide == 1 ? InputRole.DRIVING : InputRole.SEARCHED);
    Join rebuiltJoin = new Join(join.getJoinKind(), left, right, join.getConditions());
    return join.getJoinKind() == Join.JoinKind.INNER
        ? rebuiltJoin.withLeadingInput(drivingSide)
        : rebuiltJoin;
  }

  /** Returns whether {@code join} becomes a predicate on its larger input. */
  private static boolean isKeyListJoin(Join join, JoinDecisionNode.Decision decision) {
    return decision.indexedInput() < 0
        && join.getChildren().stream()
            .anyMatch(input ->
                input instanceof Transfer transfer
                    && transfer.getRoute().bound()
                    && input.getColumns().size() == 1);
  }

  /** Returns the index of the driving input, or -1 to let the site choose. */
  private int selectDrivingSide(Join join, JoinDecisionNode.Decision decision) {
    if (decision.indexedInput() >= 0 || join.getJoinKind() != Join.JoinKind.INNER) {
      return decision.indexedInput() == 0 ? 1 : 0;
    }
    // Without an index, the site hashes the intermediate result and probes it with a scan of the
    // next table.
    boolean leftIsJoin = StatementJoinSummary.of(join.getLeft()).tableCount() > 1;
    boolean rightIsJoin = StatementJoinSummary.of(join.getRight()).tableCount() > 1;
    if (leftIsJoin || rightIsJoin) {
      return leftIsJoin && rightIsJoin ? -1 : leftIsJoin ? 0 : 1;
    }
    return estimator.getEstimate(join.getLeft()).rowCount()
            <= estimator.getEstimate(join.getRight()).rowCount()
        ? 0
        : 1;
  }
}
