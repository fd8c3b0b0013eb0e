package dev.setwise.rules.join;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.rules.physical.JoinDecisionNode;
import dev.setwise.rules.physical.KeyedJoin;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.rules.rewrite.RewriteRule;
import dev.setwise.spi.algebra.Strategy;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A join strategy. Site selection collects its alternatives. If one is chosen, the rule fires on
 * the marked join and builds the physical operators for that alternative.
 */
abstract class JoinStrategyRule extends RewriteRule<JoinDecisionNode> {
  JoinStrategyRule() {
    super(JoinDecisionNode.class);
  }

  abstract void enumerateAlternatives(
      JoinContext joinContext, Consumer<JoinAlternative> alternatives);

  @Override
  protected final @Nullable Rel rewriteOperator(JoinDecisionNode choice) {
    if (!(choice.getPendingAlternative() instanceof JoinAlternative alternative)
        || !alternative.rule().equals(this)) {
      return null;
    }
    List<Rel> inputs = choice.getChild().getChildren();
    Rel join =
        switch (alternative.method()) {
          case KEYS_BOUND, KEYS_LOADED -> KeyedJoinPlanner.buildKeyedJoin(alternative, inputs);
          default -> buildTransferJoin(alternative, inputs);
        };
    return new JoinDecisionNode(join, choice.getDecision(), null);
  }

  /** Builds the join with a transfer on each input that is computed at another site. */
  private static Rel buildTransferJoin(JoinAlternative alternative, List<Rel> inputs) {
    JoinContext joinContext = alternative.joinContext();
    for (int side = 0; side < 2; side++) {
      if (alternative.isRemoteInput(side)) {
        PlanAlternative sourcePlan = alternative.inputs().get(side);
        boolean isBound =
            alternative.method() == JoinAlternative.TransferMethod.ROWS_BOUND
                || alternative.method() == JoinAlternative.TransferMethod.KEY_LIST;
        String unsupportedReason =
            joinContext.sites.isDatabase(sourcePlan.site())
                ? joinContext.findUnsupportedReason(sourcePlan.site())
                : null;
        Transfer.Route route =
            joinContext.sites.buildRoute(
                joinContext.getInput(side),
                sourcePlan,
                alternative.site(),
                isBound,
                joinContext.getJoinKey(side),
                unsupportedReason);
        inputs.set(side, new Transfer(inputs.get(side), route));
      }
    }
    if (!alternative.joinCost().bySubquery()) {
      return new Join(
          joinContext.joinKind,
          inputs.get(0),
          inputs.get(1),
          joinContext.getConditionsForSite(alternative.site()));
    }
    int side = alternative.joinCost().lookupSide();
    List<Integer> keyIndexes = joinContext.findSearchableKeyIndexes(side, false);
    List<Column> driverKey =
        KeyedJoinPlanner.projectJoinKey(joinContext, 1 - side, keyIndexes, inputs);
    KeyedJoin.Lookup lookup =
        new KeyedJoin.Lookup(
            KeyedJoin.KeyTransferMethod.SUBQUERY,
            1 - side,
            driverKey,
            joinContext.getKeyColumns(side, keyIndexes),
            alternative.site(),
            0);
    return new KeyedJoin(joinContext.joinKind, inputs, joinContext.conditions, lookup);
  }

  /**
   * Adds an alternative that transfers the rows of {@code side} to each database that has the other
   * input.
   */
  final void enumerateRowTransfers(
      JoinContext joinContext,
      int side,
      boolean isBound,
      Strategy strategy,
      Consumer<JoinAlternative> alternatives) {
    CandidateSites sites = joinContext.sites;
    MemoGroup transferredGroup = joinContext.getInput(side);
    for (PlanAlternative localPlan : joinContext.getInput(1 - side).bestBySite.values()) {
      String site = localPlan.site();
      boolean isScanFilter = isBound && joinContext.isScanFilter(side, localPlan);
      // Within one site, only a key list is worth a separate statement.
      boolean isLocal =
          transferredGroup.sourceSites.size() <= 1 && transferredGroup.bestBySite.containsKey(site);
      PlanAlternative sourcePlan =
          isLocal
              ? transferredGroup.bestBySite.get(site)
              : sites.findCheapestSource(transferredGroup, site);
      if (sourcePlan != null
          && sites.isDatabase(site)
          && (!isLocal || (isScanFilter && !transferredGroup.sourceSites.isEmpty()))
          && (isBound
              ? isScanFilter || sites.canBind(site, transferredGroup)
              : sites.canLoad(site, transferredGroup.liveColumns))
          && joinContext.findUnsupportedReason(site) == null) {
        PlanAlternative transferredPlan =
            sites.addTransferCost(transferredGroup, sourcePlan, site, isBound);
        JoinCostModel costModel = new JoinCostModel(joinContext);
        JoinCostModel.JoinCost joinCost =
            isScanFilter
                ? costModel.estimateScanFilterCost(side, transferredPlan, localPlan)
                : costModel.estimateJoinCost(
                    site, orderInputs(side, transferredPlan, localPlan), side, isBound);
        if (isBound
            && !isScanFilter
            && NestedLoopConstraints.isNestedLoopOnly(sites.getProfile(site))
            && !NestedLoopConstraints.canDriveIndexLookup(
                joinContext.joinKind, side, localPlan.rel(), joinCost)) {
          continue;
        }
        alternatives.accept(
            new JoinAlternative(
                this,
                joinContext,
                isLocal ? null : strategy,
                isScanFilter
                    ? JoinAlternative.TransferMethod.KEY_LIST
                    : isBound
                        ? JoinAlternative.TransferMethod.ROWS_BOUND
                        : JoinAlternative.TransferMethod.ROWS_LOADED,
                side,
                site,
                orderInputs(side, sourcePlan, localPlan),
                joinCost,
                transferredPlan.transferCost() + localPlan.transferCost(),
                transferredGroup.getRowCount()));
      }
    }
  }

  /** Returns the two inputs in join order, with {@code input} at index {@code side}. */
  static List<PlanAlternative> orderInputs(
      int side, PlanAlternative input, PlanAlternative otherInput) {
    return side == 0 ? List.of(input, otherInput) : List.of(otherInput, input);
  }
}
