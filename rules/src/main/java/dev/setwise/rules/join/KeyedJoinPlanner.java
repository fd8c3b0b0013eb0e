package dev.setwise.rules.join;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.type.TypeKind;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.rules.physical.KeyedJoin;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.algebra.Strategy;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Enumerates and builds the joins that send keys to a database and join the returned rows at
 * staging.
 */
final class KeyedJoinPlanner {
  private KeyedJoinPlanner() {}

  static void enumerateAlternatives(
      JoinStrategyRule rule,
      JoinContext joinContext,
      int drivingSide,
      Strategy strategy,
      Consumer<JoinAlternative> alternatives) {
    CandidateSites sites = joinContext.sites;
    MemoGroup drivingGroup = joinContext.getInput(drivingSide);
    MemoGroup lookupGroup = joinContext.getInput(1 - drivingSide);
    for (PlanAlternative lookupPlan : lookupGroup.bestBySite.values()) {
      String site = lookupPlan.site();

      // Within one site, sending keys is beneficial for an aggregate, which the site may be slow to
      // compute or to join. At a site without hash joins, it is also beneficial as an IN list that
      // replaces a missing index.
      boolean isSameSite = drivingGroup.sourceSites.equals(Set.of(site));
      boolean onlyAsInList =
          isSameSite
              && !StatementJoinSummary.hasGroupBy(drivingGroup.getRepresentativeRel())
              && Objects.requireNonNull(sites.findCheapestSource(drivingGroup, null))
                  .site()
                  .equals(site);
      if (!sites.isDatabase(site)
          || joinContext.findUnsupportedReason(SiteProfile.STAGING) != null
          || (onlyAsInList
              && (CostModel.supportsHashJoin(sites.getProfile(site))
                  || strategy != Strategy.PER_ROW_LOOKUP))) {
        continue;
      }
      List<Integer> keyIndexes =
          selectKeyIndexes(joinContext, drivingSide, site, strategy == Strategy.PER_ROW_LOOKUP);
      List<Rel> inputs = new ArrayList<>(List.of(lookupPlan.rel(), lookupPlan.rel()));
      List<Column> key = projectLookupKey(joinContext, 1 - drivingSide, keyIndexes, inputs);
      boolean usesBatches = strategy == Strategy.PER_ROW_LOOKUP;
      PlanAlternative driverPlan = selectDriverPlan(joinContext, drivingSide, keyIndexes);
      if (keyIndexes.isEmpty()
          || (usesBatches
              ? !ExprProperties.isRepeatable(findReexecutedSubtree(lookupPlan.rel(), key))
              : !sites.canLoad(site, key))) {
        continue;
      }
      double keysPerPass =
          usesBatches
              ? KeyPushdownTarget.of(inputs.get(1 - drivingSide), key)
                  .getMaxKeysPerBatch(sites.getProfile(site).requireDialect())
              : Double.MAX_VALUE;
      JoinCostModel costModel = new JoinCostModel(joinContext);
      JoinCostModel.KeyedAccess keyedAccess =
          costModel.estimateKeyedAccess(
              1 - drivingSide,
              lookupPlan,
              inputs.get(1 - drivingSide),
              keyIndexes,
              key,
              keysPerPass,
              CostModel.supportsHashJoin(sites.getProfile(site)));
      boolean indexed = keyedAccess.path().findIndex() != null;
      if (onlyAsInList && indexed) {
        continue;
      }
      double transferCost =
          costModel.estimateKeyLookupCost(
              drivingSide, driverPlan, lookupPlan, key, keyedAccess, usesBatches);
      double joinCost = costModel.estimateLookupResultJoinCost(drivingSide, keyedAccess);
      alternatives.accept(
          new JoinAlternative(
              rule,
              joinContext,
              isSameSite && lookupGroup.sourceSites.size() == 1 ? null : strategy,
              usesBatches
                  ? JoinAlternative.TransferMethod.KEYS_BOUND
                  : JoinAlternative.TransferMethod.KEYS_LOADED,
              drivingSide,
              SiteProfile.STAGING,
              JoinStrategyRule.orderInputs(drivingSide, driverPlan, lookupPlan),
              new JoinCostModel.JoinCost(transferCost + joinCost, 1 - drivingSide, indexed, false),
              transferCost,
              keyedAccess.rowCount()));
    }
  }

  /**
   * Returns the subtree that every batch re-executes in full, and that must therefore be
   * deterministic.
   */
  private static Rel findReexecutedSubtree(Rel rel, List<Column> key) {
    return key.stream().allMatch(rel.getColumnSet()::contains)
        ? KeyPushdownTarget.of(rel, key).target()
        : rel;
  }

  /**
   * Selects the key indexes to send: plain columns if there are any, or else an expression that the
   * site can evaluate.
   */
  private static List<Integer> selectKeyIndexes(
      JoinContext joinContext, int drivingSide, String site, boolean isBound) {
    List<Expr> key = joinContext.getJoinKey(1 - drivingSide);
    List<Integer> keyIndexes =
        new ArrayList<>(joinContext.findSearchableKeyIndexes(1 - drivingSide, true));
    for (int i = 0; keyIndexes.isEmpty() && i < key.size(); i++) {
      TypeKind kind = key.get(i).type().kind();
      if ((kind.isFixedPoint() || kind.isText() || kind == TypeKind.DATE)
          && joinContext.sites.findUnsupportedReason(site, key.get(i)) == null) {
        keyIndexes.add(i);
      }
    }
    keyIndexes.removeIf(i -> {
      Expr value = JoinContext.unwrapWideningCast(key.get(i));

      SiteProfile profile = joinContext.sites.getProfile(site);
      if (!profile.isFileSite() && profile.requireDialect().searchesLoosely(value.type())) {
        return !isBound;
      }
      return !joinContext.sites.canCompareWithKey(site, value);
    });
    return keyIndexes;
  }

  /**
   * Selects the plan of the driving input. It is transferred to staging if its own site cannot
   * evaluate its key.
   */
  static PlanAlternative selectDriverPlan(
      JoinContext joinContext, int drivingSide, List<Integer> keyIndexes) {
    CandidateSites sites = joinContext.sites;
    MemoGroup drivingGroup = joinContext.getInput(drivingSide);
    PlanAlternative driverPlan =
        Objects.requireNonNull(sites.findCheapestSource(drivingGroup, null));
    boolean canComputeKey =
        keyIndexes.stream()
            .map(joinContext.getJoinKey(drivingSide)::get)
            .allMatch(expr ->
                expr instanceof Column
                    || sites.findUnsupportedReason(driverPlan.site(), expr) == null);
    return canComputeKey
        ? driverPlan
        : sites.planTransfer(drivingGroup, driverPlan, SiteProfile.STAGING, false, null);
  }

  static Rel buildKeyedJoin(JoinAlternative alternative, List<Rel> inputs) {
    JoinContext joinContext = alternative.joinContext();
    int drivingSide = alternative.drivingSide();
    String site = alternative.inputs().get(1 - drivingSide).site();
    List<Integer> keyIndexes =
        !joinContext.sites.isDatabase(site)
            ? FileKeyFilterPlanner.selectKeyIndexes(joinContext, drivingSide)
            : selectKeyIndexes(
                joinContext,
                drivingSide,
                site,
                alternative.method() == JoinAlternative.TransferMethod.KEYS_BOUND);
    List<Column> key = projectLookupKey(joinContext, 1 - drivingSide, keyIndexes, inputs);
    List<Column> driverKey = projectJoinKey(joinContext, drivingSide, keyIndexes, inputs);
    Transfer.Route route =
        joinContext.sites.buildRoute(
            joinContext.getInput(drivingSide),
            alternative.inputs().get(drivingSide),
            SiteProfile.STAGING,
            false,
            List.of(),
            null);
    inputs.set(drivingSide, new Transfer(inputs.get(drivingSide), route));
    KeyedJoin.KeyTransferMethod lookupMethod =
        alternative.method() == JoinAlternative.TransferMethod.KEYS_BOUND
            ? KeyedJoin.KeyTransferMethod.BATCHES
            : KeyedJoin.KeyTransferMethod.TEMP_TABLE;
    KeyedJoin.Lookup lookup =
        new KeyedJoin.Lookup(
            lookupMethod, drivingSide, driverKey, key, site, alternative.transferredRows());
    return new KeyedJoin(
        joinContext.joinKind,
        inputs,
        joinContext.getConditionsForSite(SiteProfile.STAGING),
        lookup);
  }

  private static List<Column> projectLookupKey(
      JoinContext joinContext, int side, List<Integer> keyIndexes, List<Rel> inputs) {
    return projectKeyColumns(
        keyIndexes.stream()
            .map(i -> JoinContext.unwrapWideningCast(joinContext.getJoinKey(side).get(i))),
        side,
        inputs);
  }

  /**
   * Returns columns for the key expressions of {@code side} at {@code keyIndexes}, adding
   * projections to that input where necessary.
   */
  static List<Column> projectJoinKey(
      JoinContext joinContext, int side, List<Integer> keyIndexes, List<Rel> inputs) {
    return projectKeyColumns(
        keyIndexes.stream().map(joinContext.getJoinKey(side)::get), side, inputs);
  }

  private static List<Column> projectKeyColumns(Stream<Expr> key, int side, List<Rel> inputs) {
    Rel input = inputs.get(side);
    Map<Column, Expr> projections = new LinkedHashMap<>();
    List<Column> columns =
        key.map(expr -> PlanCopier.assignColumn(expr, input.getColumnSet(), projections)).toList();
    inputs.set(side, projections.isEmpty() ? input : Project.appendColumns(input, projections));
    return columns;
  }
}
