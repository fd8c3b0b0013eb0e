package dev.setwise.rules.join;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.JoinHint;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.error.SqlState;
import dev.setwise.rules.cost.CardinalityEstimate;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.physical.JoinDecisionNode;
import dev.setwise.rules.rewrite.RewriteRule;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.algebra.Strategy;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Collects the alternatives of every join rule for one join, and keeps the best alternative per
 * site.
 */
final class JoinStrategySelector {
  static final int HINT_PENALTY = 1_000_000;
  private static final int STRATEGY_PENALTY = 1000;

  /**
   * The penalty for using a hint's strategy with the driving and lookup sides swapped, which is the
   * second-best outcome.
   */
  private static final int DIRECTION_PENALTY = 1;

  private static final List<JoinStrategyRule> RULES =
      List.of(
          new PushDownJoin(),
          new LoadOnceJoinRule(),
          new LookupJoinRule(),
          new TempTableJoinRule());

  private final CandidateSites sites;
  private final @Nullable Strategy forcedStrategy;
  private String lastUnsupportedReason = "this join";

  JoinStrategySelector(CandidateSites sites, @Nullable Strategy forcedStrategy) {
    this.sites = sites;
    this.forcedStrategy = forcedStrategy;
  }

  /** Replaces each chosen alternative in {@code plan} by its physical operators. */
  static Rel lowerPlan(Rel plan) {
    return RewriteRule.applyRules(plan, RULES);
  }

  /**
   * Returns the memo group of the join, or null if no site can execute it.
   *
   * @param knownEstimate the estimate of an equivalent join in another order, or null
   */
  @Nullable MemoGroup planJoin(
      Join.JoinKind joinKind,
      MemoGroup left,
      MemoGroup right,
      List<Expr> conditions,
      Set<Column> requiredColumns,
      @Nullable CardinalityEstimate knownEstimate) {
    Join join =
        new Join(joinKind, left.getRepresentativeRel(), right.getRepresentativeRel(), conditions);
    JoinKeys keys = JoinKeys.of(conditions, left.columns, right.columns);
    CardinalityEstimate estimate =
        knownEstimate != null
            ? knownEstimate
            : CardinalityEstimator.estimateJoin(joinKind, keys, left.estimate, right.estimate);
    MemoGroup result =
        new MemoGroup(estimate, join.getColumns(), requiredColumns, List.of(left, right));
    JoinContext joinContext = new JoinContext(sites, join, keys, List.of(left, right), result);
    List<JoinAlternative> alternatives = new ArrayList<>();
    RULES.forEach(rule -> rule.enumerateAlternatives(joinContext, alternatives::add));
    Map<String, JoinAlternative> bestBySite = new TreeMap<>();
    Comparator<JoinAlternative> comparator =
        Comparator.comparingInt(this::computePenalty).thenComparingDouble(JoinAlternative::getCost);
    alternatives.forEach(alternative ->
        bestBySite.merge(
            alternative.site(), alternative, (a, b) -> comparator.compare(b, a) < 0 ? b : a));
    for (JoinAlternative alternative : bestBySite.values()) {
      Rel chosenJoin =
          new Join(
              joinKind,
              alternative.inputs().get(0).rel(),
              alternative.inputs().get(1).rel(),
              conditions);
      JoinDecisionNode choice =
          new JoinDecisionNode(chosenJoin, buildDecision(alternative, alternatives), alternative);
      result.addAlternative(
          new PlanAlternative(
              choice,
              alternative.site(),
              alternative.getCost(),
              alternative.transferCost(),
              computePenalty(alternative)));
    }
    if (alternatives.isEmpty()) {
      String unsupportedReason =
          sites.hasStaging() ? joinContext.findUnsupportedReason(SiteProfile.STAGING) : null;
      lastUnsupportedReason = unsupportedReason == null ? lastUnsupportedReason : unsupportedReason;
      return null;
    }
    return result;
  }

  /** Returns the reason why the most recent unplannable join is unsupported. */
  String getLastUnsupportedReason() {
    return lastUnsupportedReason;
  }

  /**
   * Estimates the cost of computing and fetching the rows of {@code group}, for comparing partial
   * plans.
   */
  double estimateRetrievalCost(MemoGroup group) {
    PlanAlternative bestPlan = Objects.requireNonNull(sites.findCheapestSource(group, null));
    return bestPlan.penalty() * 1e9
        + bestPlan.cost()
        + sites.estimateReadCost(group, bestPlan.site());
  }

  private JoinDecisionNode.Decision buildDecision(
      JoinAlternative chosen, List<JoinAlternative> alternatives) {
    Map<Strategy, JoinDecisionNode.Alternative> rejected = new EnumMap<>(Strategy.class);
    for (JoinAlternative alternative : alternatives) {
      Strategy strategy = alternative.strategy();
      if (strategy != null && chosen.strategy() != null && strategy != chosen.strategy()) {
        rejected.merge(
            strategy,
            new JoinDecisionNode.Alternative(
                strategy, estimateMillis(alternative), alternative.transferredRows()),
            (a, b) -> b.millis() < a.millis() ? b : a);
      }
    }
    int indexedSide = chosen.joinCost().indexed() ? chosen.joinCost().lookupSide() : -1;
    return new JoinDecisionNode.Decision(
        chosen.strategy(), estimateMillis(chosen), indexedSide, List.copyOf(rejected.values()));
  }

  private double estimateMillis(JoinAlternative alternative) {
    return (alternative.getCost()
            + sites.estimateReadCost(alternative.joinContext().result, alternative.site()))
        / 1000;
  }

  private int computePenalty(JoinAlternative alternative) {
    int penalty = alternative.inputs().get(0).penalty() + alternative.inputs().get(1).penalty();
    if (findViolatedHint(alternative) != null) {
      return penalty + HINT_PENALTY;
    }
    boolean hasHint = false;
    for (int side = 0; side < 2 && alternative.strategy() != null; side++) {
      if (!alternative.joinContext().getInput(side).hints.isEmpty()) {
        hasHint = true;
        penalty += alternative.drivingSide() == side ? DIRECTION_PENALTY : 0;
      }
    }
    boolean violatesForcedStrategy =
        forcedStrategy != null
            && alternative.strategy() != null
            && alternative.strategy() != forcedStrategy;
    return penalty + (violatesForcedStrategy && !hasHint ? STRATEGY_PENALTY : 0);
  }

  private static @Nullable JoinHint findViolatedHint(JoinAlternative alternative) {
    for (int side = 0;
        side < 2 && alternative.joinContext().result.sourceSites.size() > 1;
        side++) {
      for (JoinHint hint : alternative.joinContext().getInput(side).hints) {
        if (hint.strategy()
            != Objects.requireNonNullElse(alternative.strategy(), Strategy.LOAD_ONCE)) {
          return hint;
        }
      }
    }
    return null;
  }

  /** Creates the error for a plan that violates a hint. */
  static SetwiseException createHintError(Rel plan) {
    List<JoinHint> violatedHints = new ArrayList<>();
    plan.forEachNode(rel -> {
      if (rel instanceof JoinDecisionNode choice
          && choice.getPendingAlternative() instanceof JoinAlternative alternative) {
        Optional.ofNullable(findViolatedHint(alternative)).ifPresent(violatedHints::add);
      }
    });
    JoinHint hint = violatedHints.get(0);
    String requirement =
        switch (hint.strategy()) {
          case LOAD_ONCE -> "conditions that staging can run, and no other hint on the same join";
          case PER_ROW_LOOKUP ->
              "a database table and an equality condition on it, in a join other than FULL JOIN";
          case TEMP_TABLE_JOIN ->
              "a database that is not read-only and lets this user create temporary tables";
        };
    return new SetwiseException(
            SqlState.FEATURE_NOT_SUPPORTED,
            hint.strategy() + " is not possible for " + hint.alias())
        .withPosition(hint.position())
        .withHint("Strategy " + hint.strategy() + " requires " + requirement + ".");
  }
}
