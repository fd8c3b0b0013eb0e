package dev.setwise.rules.join;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.SiteCalls;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.Inexact;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.rules.rewrite.PruneColumns;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.algebra.Strategy;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Selects the execution site of every operator in one tree. */
public final class SiteSelector {
  /**
   * A single-site query is distributed only if it costs at least this many milliseconds, and
   * distribution reduces that to {@code MAX_DISTRIBUTED_COST_RATIO} of it.
   */
  private static final double SINGLE_SITE_THRESHOLD_MILLIS = 500;

  private static final double MAX_DISTRIBUTED_COST_RATIO = 0.75;

  /** The ratio for a query whose result returns to its source site. */
  private static final double MAX_ROUND_TRIP_COST_RATIO = 0.1;

  /** The plan cost below which sites with hash joins plan their statements unaided. */
  private static final double STEERING_THRESHOLD_MICROS = 10_000;

  private final Function<String, SiteProfile> profiles;
  private final CardinalityEstimator estimator;
  private final @Nullable Strategy forcedStrategy;
  private final boolean rewritesEnabled;
  private final boolean isInitialPlan;

  /**
   * Creates a site selector.
   *
   * @param isInitialPlan false when replanning an executing plan, at which point a hint can no
   *     longer be rejected
   */
  public SiteSelector(
      Function<String, SiteProfile> profiles,
      CardinalityEstimator estimator,
      @Nullable Strategy forcedStrategy,
      boolean rewritesEnabled,
      boolean isInitialPlan) {
    this.profiles = profiles;
    this.estimator = estimator;
    this.forcedStrategy = forcedStrategy;
    this.rewritesEnabled = rewritesEnabled;
    this.isInitialPlan = isInitialPlan;
  }

  /**
   * Returns the cheapest plan. A query whose only source site can execute it stays there, unless it
   * is expensive.
   *
   * @param isInitPlan whether the query is an init plan, whose single row is bound as parameters of
   *     another query
   */
  public PhysicalPlan selectSites(
      Rel rel, List<Column> outputs, @Nullable String targetSite, boolean isInitPlan) {
    Set<String> siteNames = new TreeSet<>();
    collectSourceSites(rel, siteNames, new HashSet<>());
    if (siteNames.isEmpty() && targetSite != null) {
      siteNames.add(targetSite);
    }
    double maxCostRatio =
        siteNames.contains(String.valueOf(targetSite))
            ? MAX_ROUND_TRIP_COST_RATIO
            : MAX_DISTRIBUTED_COST_RATIO;
    PhysicalPlan singleSitePlan = null;
    if (siteNames.size() == 1
        && isInitialPlan
        && !usesCteInInitPlan(rel, isInitPlan, new HashSet<>())) {
      try {
        singleSitePlan =
            selectSites(new CandidateSites(profiles, siteNames), rel, outputs, targetSite);
        if (singleSitePlan.millis() < SINGLE_SITE_THRESHOLD_MILLIS) {
          return singleSitePlan;
        }
      } catch (Inexact e) {
        // Part of the query must execute at staging.
      }
    }
    siteNames.add(SiteProfile.STAGING);
    if (targetSite != null) {
      siteNames.add(targetSite);
    }
    try {
      PhysicalPlan distributedPlan =
          selectSites(new CandidateSites(profiles, siteNames), rel, outputs, targetSite);
      return singleSitePlan != null
              && distributedPlan.millis() + estimateCteMillis(rel)
                  > singleSitePlan.millis() * maxCostRatio
          ? singleSitePlan
          : distributedPlan;
    } catch (Inexact e) {
      if (singleSitePlan != null) {
        return singleSitePlan;
      }
      try {
        if (siteNames.add(profiles.apply(SiteProfile.LAST_RESORT).name())) {
          return selectSites(new CandidateSites(profiles, siteNames), rel, outputs, targetSite);
        }
      } catch (Inexact | SetwiseException _) {
        // The error below names the construct that the query's own sites cannot run.
      }
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED, "no site can run " + e.getConstruct() + " exactly", e)
          .withHint(
              rel.anyMatch(operator -> !SiteCalls.listFunctions(operator).isEmpty())
                  ? "A site function's rows must be transferable to its server, which needs temp tables for over 50,000 rows or 4 MB. Correlated rows cannot be transferred."
                  : "Cast the value to a standard type, or use it only in expressions that its source server can evaluate.");
    }
  }

  /** Estimates the time to materialize at staging every CTE that {@code tree} needs. */
  private double estimateCteMillis(Rel tree) {
    Set<String> siteNames = new TreeSet<>(Set.of(SiteProfile.STAGING));
    Set<CteDefinition> definitions = new LinkedHashSet<>();
    collectSourceSites(tree, siteNames, definitions);
    CandidateSites sites = new CandidateSites(profiles, siteNames);
    return definitions.stream()
        .map(CteDefinition::getRel)
        .mapToDouble(
            body -> selectSites(sites, body, body.getColumns(), SiteProfile.STAGING).millis())
        .sum();
  }

  /**
   * Returns whether an init plan references a CTE. An init plan is a separate statement, so the CTE
   * must be materialized to be computed only once.
   */
  private static boolean usesCteInInitPlan(
      Rel tree, boolean isInitPlan, Set<CteDefinition> visited) {
    Predicate<Expr> initPlanUsesCte =
        subexpression ->
            subexpression instanceof InitPlanRef initPlanRef
                && visited.add(initPlanRef.definition())
                && usesCteInInitPlan(initPlanRef.definition().getRel(), true, visited);
    return tree.anyMatch(rel ->
        (rel instanceof CteScan cteScan
                && (isInitPlan
                    || (visited.add(cteScan.getDefinition())
                        && usesCteInInitPlan(cteScan.getDefinition().getRel(), false, visited))))
            || rel.getExpressions().stream()
                .anyMatch(expr -> Exprs.anyMatch(expr, initPlanUsesCte)));
  }

  private static void collectSourceSites(Rel tree, Set<String> sites, Set<CteDefinition> visited) {
    tree.forEachNode(rel -> {
      SiteCalls.listFunctions(rel).forEach(function -> sites.add(function.site()));
      if (rel instanceof Scan scan) {
        sites.add(scan.getTableProfile().site());
      } else if (rel instanceof CteScan cteScan && visited.add(cteScan.getDefinition())) {
        collectSourceSites(cteScan.getDefinition().getRel(), sites, visited);
      }
    });
  }

  private PhysicalPlan selectSites(
      CandidateSites sites, Rel rel, List<Column> outputs, @Nullable String targetSite) {
    OperatorPlanner operatorPlanner =
        new OperatorPlanner(sites, estimator, forcedStrategy, rewritesEnabled);
    MemoGroup rootGroup =
        operatorPlanner.planSubtree(
            SiteCallSplitter.splitOperators(rel, sites), new HashSet<>(outputs));
    PlanAlternative bestPlan = sites.findCheapestSource(rootGroup, targetSite);
    if (targetSite != null) {
      PlanAlternative transferredPlan =
          bestPlan == null
              ? null
              : sites.planTransfer(rootGroup, bestPlan, targetSite, false, null);
      bestPlan =
          PlanAlternative.selectBetter(rootGroup.bestBySite.get(targetSite), transferredPlan);
    }
    Objects.requireNonNull(bestPlan);
    if (isInitialPlan && bestPlan.penalty() >= JoinStrategySelector.HINT_PENALTY) {
      throw JoinStrategySelector.createHintError(bestPlan.rel());
    }
    double cost =
        bestPlan.cost()
            + operatorPlanner.sumMaterializedCteCosts()
            + (targetSite == null ? sites.estimateReadCost(rootGroup, bestPlan.site()) : 0);
    Rel lowered =
        PruneColumns.pruneColumns(
            JoinStrategySelector.lowerPlan(bestPlan.rel()), new HashSet<>(outputs));
    if (rewritesEnabled && cost > STEERING_THRESHOLD_MICROS) {
      Rel advised =
          new HashJoinSiteAdvisor(sites, estimator).adviseSites(lowered, bestPlan.site(), 1);
      advised =
          new AggregatePrefetcher(new SubplanPrefetcher(sites, estimator))
              .prefetchAggregates(advised, bestPlan.site());
      lowered =
          advised.equals(lowered)
              ? lowered
              : PruneColumns.pruneColumns(advised, new HashSet<>(outputs));
    }
    return new PhysicalPlan(
        new JoinOrderEnforcer(sites, estimator).enforceJoinOrder(lowered, bestPlan.site()),
        outputs,
        bestPlan.site(),
        targetSite,
        rootGroup.getRowCount(),
        cost / 1000,
        Map.of(),
        estimator.getColumnStatistics(),
        null,
        null);
  }
}
