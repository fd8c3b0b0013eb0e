package dev.setwise.rules.join;

import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.algebra.Strategy;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;

/**
 * LOAD_ONCE: reads the lookup side once, with filters and projections pushed down, and joins at
 * staging.
 *
 * <pre>
 * Before            After
 * Join              Join at staging
 *   wishes            Transfer (wishes)
 *   books             Transfer (books)
 * </pre>
 *
 * <p>A small lookup side may instead be bound as parameters of the driving side's statement, and a
 * large text file may be {@linkplain FileKeyFilterPlanner filtered by its keys}.
 */
final class LoadOnceJoinRule extends JoinStrategyRule {
  @Override
  void enumerateAlternatives(JoinContext joinContext, Consumer<JoinAlternative> alternatives) {
    CandidateSites sites = joinContext.sites;
    if (!sites.hasStaging()) {
      return;
    }
    for (int side = 0; side < 2; side++) {
      if (!joinContext.canDrive(side)) {
        enumerateRowTransfers(joinContext, side, true, Strategy.LOAD_ONCE, alternatives);
      }
    }
    if (joinContext.findUnsupportedReason(SiteProfile.STAGING) != null) {
      return;
    }
    List<PlanAlternative> inputs = new ArrayList<>();
    List<PlanAlternative> stagedInputs = new ArrayList<>();
    double transferredRows = 0;
    for (int side = 0; side < 2; side++) {
      MemoGroup input = joinContext.getInput(side);
      PlanAlternative stagingPlan = input.bestBySite.get(SiteProfile.STAGING);
      PlanAlternative sourcePlan = sites.findCheapestSource(input, SiteProfile.STAGING);
      PlanAlternative transferredPlan =
          sourcePlan == null
              ? null
              : sites.addTransferCost(input, sourcePlan, SiteProfile.STAGING, false);
      PlanAlternative bestPlan =
          Objects.requireNonNull(PlanAlternative.selectBetter(stagingPlan, transferredPlan));
      stagedInputs.add(bestPlan);
      boolean needsTransfer = !bestPlan.equals(stagingPlan);
      inputs.add(needsTransfer ? Objects.requireNonNull(sourcePlan) : bestPlan);
      // An input that is computed at staging may itself consist of transferred rows.
      transferredRows += needsTransfer || bestPlan.transferCost() > 0 ? input.getRowCount() : 0;
    }
    Set<String> sourceSites = joinContext.result.sourceSites;
    boolean isCrossSite =
        sourceSites.size() > 1 && sourceSites.stream().anyMatch(sites::isDatabase);
    Strategy strategy = isCrossSite ? Strategy.LOAD_ONCE : null;
    for (int side = 0; side < 2; side++) {
      FileKeyFilterPlanner.enumerateAlternative(this, joinContext, side, strategy, alternatives);
    }
    alternatives.accept(
        new JoinAlternative(
            this,
            joinContext,
            strategy,
            JoinAlternative.TransferMethod.ROWS_TO_STAGING,
            -1,
            SiteProfile.STAGING,
            inputs,
            new JoinCostModel(joinContext)
                .estimateJoinCost(SiteProfile.STAGING, stagedInputs, -1, false),
            stagedInputs.get(0).transferCost() + stagedInputs.get(1).transferCost(),
            transferredRows));
  }
}
