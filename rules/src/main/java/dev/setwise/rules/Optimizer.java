package dev.setwise.rules;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.TypeKind;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.decorrelate.SubqueryRewriter;
import dev.setwise.rules.join.IndexAccessSuppressor;
import dev.setwise.rules.join.SiteSelector;
import dev.setwise.rules.physical.InlineCte;
import dev.setwise.rules.physical.JoinDecisionNode;
import dev.setwise.rules.physical.KeyedJoin;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.rules.plan.FallbackPlanner;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.spi.FederationCapabilities;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.algebra.Strategy;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Finds the cheapest plan for a query. An instance plans one query, and replans it during
 * execution.
 */
public final class Optimizer {
  /**
   * The plan cost in milliseconds below which querying a federating site's catalog costs more than
   * it saves.
   */
  private static final double FEDERATION_THRESHOLD_MILLIS = 2000;

  /**
   * Common subplans are materialized only if the plan costs more than this many milliseconds, and
   * materializing reduces it to {@code MAX_SHARED_COST_RATIO} of that.
   */
  private static final double SHARING_THRESHOLD_MILLIS = 5;

  private static final double MAX_SHARED_COST_RATIO = 0.8;

  /** An ordered probe may sort its whole table, which is wasted if it returns too few rows. */
  private static final double MAX_PROBE_COST_RATIO = 0.4;

  private final Function<String, SiteProfile> profiles;
  private final @Nullable Strategy forcedStrategy;
  private final boolean rewritesEnabled;
  private List<FederationCapabilities> federationCapabilities = List.of();
  private Predicate<TableProfile> federatedTableFilter = _ -> false;
  private UnaryOperator<Rel> scanRetargeting = UnaryOperator.identity();

  /**
   * Creates an optimizer.
   *
   * @param forcedStrategy the strategy for every cross-site join that supports it, or null
   * @param rewritesEnabled false to keep the query's original structure
   */
  public Optimizer(
      Function<String, SiteProfile> profiles,
      @Nullable Strategy forcedStrategy,
      boolean rewritesEnabled) {
    this.profiles = profiles;
    this.forcedStrategy = forcedStrategy;
    this.rewritesEnabled = rewritesEnabled;
  }

  /**
   * Returns an optimizer for a query that failed on a value, such as an infinite date, that a
   * database cannot store although it supports the type. Its plans send no value of such a type to
   * a database.
   *
   * @param isEncodingError whether the value had a character that a database's encoding cannot
   *     represent
   */
  public Optimizer withRestrictedTypes(boolean isEncodingError) {
    Set<TypeKind> excludedKinds =
        isEncodingError
            ? EnumSet.of(TypeKind.TEXT, TypeKind.CHAR, TypeKind.ENUM, TypeKind.OTHER)
            : EnumSet.of(
                TypeKind.REAL,
                TypeKind.DOUBLE,
                TypeKind.DATE,
                TypeKind.TIMESTAMP,
                TypeKind.TIMESTAMPTZ);
    return new Optimizer(
        name -> {
          SiteProfile site = profiles.apply(name);
          return site.isFileSite() || name.equals(SiteProfile.STAGING)
              ? site
              : new SiteProfile(
                  site.name(),
                  site.requireDialect().withExcludedKinds(excludedKinds),
                  site.readOnly(),
                  site.tempTables(),
                  site.costs());
        },
        forcedStrategy,
        rewritesEnabled);
  }

  /**
   * Plans {@code query}. If {@code targetSite} is not null the result is produced there, through a
   * root {@link Transfer} if it is computed elsewhere. Otherwise it is returned to the caller.
   */
  public PhysicalPlan planQuery(Query query, @Nullable String targetSite) {
    return planQuery(query, targetSite, Map.of());
  }

  /** Plans {@code query} with {@code constants} substituted for its {@link PlanningParameters}. */
  public PhysicalPlan planQuery(
      Query query, @Nullable String targetSite, Map<Expr, Literal> constants) {
    PhysicalPlan bestPlan =
        rewriteAndPlan(
            rewritesEnabled
                ? QueryRewriter.ofSites(profiles).withKnownValues(constants)
                : new QueryRewriter(false),
            SubqueryRewriter.toJoins(query.rel(), rewritesEnabled),
            query,
            targetSite);
    for (FederationCapabilities capabilities : federationCapabilities) {
      if (capabilities.isPreferred() || bestPlan.getTotalMillis() > FEDERATION_THRESHOLD_MILLIS) {
        ScanRetargeter retargeter = new ScanRetargeter(capabilities, federatedTableFilter);
        Optimizer federatedOptimizer =
            new Optimizer(
                ScanRetargeter.penalizeStaging(profiles), forcedStrategy, rewritesEnabled);
        federatedOptimizer.scanRetargeting = retargeter::retargetScans;
        Rel fullPlan =
            new QueryRewriter(rewritesEnabled, false).rewriteQuery(query.rel(), query.outputs());
        PhysicalPlan federatedPlan = federatedOptimizer.planRewritten(fullPlan, query, targetSite);
        if (retargeter.hasRetargetedScan()
            && (capabilities.isPreferred()
                || federatedPlan.getTotalMillis() < bestPlan.getTotalMillis()
                || ScanRetargeter.avoidsLargeTransfer(bestPlan, federatedPlan))) {
          bestPlan = federatedPlan;
        }
      }
    }
    return bestPlan;
  }

  /**
   * Returns an optimizer that may also read {@code tables} through the federating {@code sites}.
   */
  public Optimizer withFederation(
      List<FederationCapabilities> sites, Predicate<TableProfile> tables) {
    Optimizer copy = new Optimizer(profiles, forcedStrategy, rewritesEnabled);
    copy.federationCapabilities = sites;
    copy.federatedTableFilter = tables;
    return copy;
  }

  private PhysicalPlan rewriteAndPlan(
      QueryRewriter rewriter, Rel decorrelated, Query query, @Nullable String targetSite) {
    Rel rel = rewriter.rewriteJoinTree(decorrelated, query.outputs());
    PhysicalPlan plan = planRewritten(rel, query, targetSite);
    FallbackPlanner fallback =
        new FallbackPlanner(
            rewriter.getFallibleConstantCalls(),
            knownValues ->
                rewriteAndPlan(
                    rewriter.withKnownValues(knownValues), decorrelated, query, targetSite));
    CommonSubplanEliminator.EliminationResult sharing =
        rewritesEnabled && plan.getTotalMillis() > SHARING_THRESHOLD_MILLIS
            ? CommonSubplanEliminator.eliminateCommonSubplans(rel)
            : null;
    if (sharing != null) {
      PhysicalPlan shared = planRewritten(sharing.query(), query, targetSite);
      if (shared.getTotalMillis() < MAX_SHARED_COST_RATIO * plan.getTotalMillis()) {
        plan = shared;
        fallback = fallback.remapDefinitions(sharing.initPlans());
      }
    }
    return fallback.calls().isEmpty() ? plan : plan.withFallback(fallback);
  }

  private PhysicalPlan planRewritten(Rel rel, Query query, @Nullable String targetSite) {
    Map<CteDefinition, PhysicalPlan> definitions = new HashMap<>();
    PhysicalPlan fullPlan = selectSites(rel, query.outputs(), targetSite, false, definitions);
    boolean isStreaming = !fullPlan.rel().anyMatch(Transfer.class::isInstance);
    LimitProbe limitProbe =
        rewritesEnabled && targetSite == null && !isStreaming ? LimitProbe.of(rel) : null;
    if (limitProbe == null) {
      return fullPlan;
    }
    PhysicalPlan probePlan =
        selectSites(limitProbe.rel(), query.outputs(), null, false, definitions);
    return limitProbe.isOrdered() && probePlan.millis() > MAX_PROBE_COST_RATIO * fullPlan.millis()
        ? fullPlan
        : fullPlan.withSpeculativePlan(
            new PhysicalPlan.SpeculativePlan(probePlan, limitProbe.rowLimit()));
  }

  /**
   * Repeats site selection for the unexecuted part of {@code plan}, using the actual row counts of
   * its completed inputs.
   */
  public PhysicalPlan replanRemainder(PhysicalPlan plan) {
    Rel logicalPlan = PlanCopier.rewriteBottomUp(plan.rel(), Optimizer::removePlacement);
    CardinalityEstimator estimator = new CardinalityEstimator(plan.columnStatistics());
    SiteSelector siteSelector =
        new SiteSelector(profiles, estimator, forcedStrategy, rewritesEnabled, false);
    return siteSelector
        .selectSites(logicalPlan, plan.outputs(), plan.targetSite(), false)
        .withDefinitions(plan.definitions());
  }

  /**
   * Repeats site selection from scratch for a plan that has not been executed, and for its
   * definitions.
   */
  public PhysicalPlan replanFromStart(PhysicalPlan plan, @Nullable String targetSite) {
    Rel logicalPlan = PlanCopier.rewriteBottomUp(plan.rel(), Optimizer::removePlacement);
    logicalPlan =
        PlanCopier.rewriteBottomUp(
            logicalPlan, rel -> rel instanceof InlineCte with ? with.getCteScan() : rel);
    return selectSites(logicalPlan, plan.outputs(), targetSite, false, new HashMap<>());
  }

  private static Rel removePlacement(Rel rel) {
    if (rel instanceof KeyedJoin keyed) {
      return keyed.toPlainJoin();
    }
    return rel instanceof Transfer || rel instanceof JoinDecisionNode
        ? rel.getChild()
        : IndexAccessSuppressor.restoreIndexAccess(rel);
  }

  private PhysicalPlan selectSites(
      Rel rel,
      List<Column> outputs,
      @Nullable String targetSite,
      boolean isScalar,
      Map<CteDefinition, PhysicalPlan> definitions) {
    SiteSelector siteSelector =
        new SiteSelector(
            profiles, new CardinalityEstimator(Map.of()), forcedStrategy, rewritesEnabled, true);
    PhysicalPlan plan =
        siteSelector.selectSites(scanRetargeting.apply(rel), outputs, targetSite, isScalar);
    plan.forEachDefinition(
        initPlan -> planDefinition(initPlan, null, definitions),
        shared -> planDefinition(shared, SiteProfile.STAGING, definitions));
    return plan.withDefinitions(definitions);
  }

  private void planDefinition(
      CteDefinition definition,
      @Nullable String targetSite,
      Map<CteDefinition, PhysicalPlan> definitions) {
    if (!definitions.containsKey(definition)) {
      Rel body = definition.getRel();
      definitions.put(
          definition,
          selectSites(body, body.getColumns(), targetSite, targetSite == null, definitions));
    }
  }
}
