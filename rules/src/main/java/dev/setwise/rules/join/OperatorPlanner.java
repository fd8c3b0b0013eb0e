package dev.setwise.rules.join;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.RecursiveScan;
import dev.setwise.core.algebra.RecursiveUnion;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.analysis.SiteCalls;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.Inexact;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.cost.CardinalityEstimate;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.cost.SelectivityEstimator;
import dev.setwise.rules.heuristic.RestrictToReachableRows;
import dev.setwise.rules.physical.InlineCte;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.rules.rewrite.PruneColumns;
import dev.setwise.rules.rewrite.PushFilters;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.algebra.Strategy;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Finds the sites that can execute each operator, bottom-up. {@link JoinEnumerator} plans the
 * joins.
 */
final class OperatorPlanner {
  /**
   * The cost of a single-site aggregate, in microseconds, below which two-phase alternatives are
   * not explored.
   */
  private static final double EAGER_AGGREGATION_THRESHOLD_MICROS = 100_000;

  private final CandidateSites sites;
  private final CardinalityEstimator estimator;
  private final JoinStrategySelector strategySelector;
  private final boolean rewritesEnabled;
  private final Map<CteDefinition, PlanAlternative> definitions = new HashMap<>();

  OperatorPlanner(
      CandidateSites sites,
      CardinalityEstimator estimator,
      @Nullable Strategy forcedStrategy,
      boolean rewritesEnabled) {
    this.sites = sites;
    this.estimator = estimator;
    this.strategySelector = new JoinStrategySelector(sites, forcedStrategy);
    this.rewritesEnabled = rewritesEnabled;
  }

  /** Plans {@code rel}. Throws {@link Inexact} if no site can execute one of its operators. */
  MemoGroup planSubtree(Rel rel, Set<Column> requiredColumns) {
    if (rel.getChildren().isEmpty()) {
      return planLeaf(rel, requiredColumns);
    }
    if (JoinGraph.isGraphRoot(rel)) {
      try {
        return planJoinTree(rel, requiredColumns);
      } catch (Inexact e) {
        if (!rel.anyMatch(operator -> !SiteCalls.listFunctions(operator).isEmpty())) {
          throw e;
        }
        // Neither input is at the site of a function in the conditions, so both are transferred.
        return planOperator(rel, requiredColumns);
      }
    }
    if (rel instanceof Filter filter) {
      List<Expr> supportedPredicates = new ArrayList<>(filter.getConditions());
      List<Expr> deferredPredicates =
          RowFilter.acceptsFilter(rel.getChild())
              ? PushFilters.extractMatching(
                  supportedPredicates, expr -> !RowFilter.canEvaluate(expr, rel.getChild()))
              : JoinGraph.extractUnsupportedPredicates(supportedPredicates, rel.getChild(), sites);
      if (!deferredPredicates.isEmpty() && !supportedPredicates.isEmpty()) {
        deferredPredicates.addAll(
            PushFilters.extractMatching(supportedPredicates, ExprProperties::isFallibleOrVolatile));
        deferredPredicates.sort(Comparator.comparingInt(filter.getConditions()::indexOf));
        return planOperator(
            new Filter(Filter.of(rel.getChild(), supportedPredicates), deferredPredicates),
            requiredColumns);
      }
    }
    MemoGroup group = planOperator(rel, requiredColumns);
    if (rel instanceof RecursiveUnion recursion
        && rewritesEnabled
        && group.bestBySite.keySet().equals(Set.of(SiteProfile.STAGING))) {
      Rel restricted = RestrictToReachableRows.restrictStep(recursion);
      if (restricted != null) {
        planOperator(restricted, requiredColumns)
            .bestBySite
            .values()
            .forEach(group::addAlternative);
      }
    }
    if (rel instanceof Aggregate aggregate
        && rewritesEnabled
        && (group.sourceSites.size() > 1
            || strategySelector.estimateRetrievalCost(group)
                > EAGER_AGGREGATION_THRESHOLD_MICROS)) {
      for (Rel eagerPlan : EagerAggregation.enumerateAlternatives(aggregate, sites, estimator)) {
        planOperator(eagerPlan, requiredColumns, false)
            .bestBySite
            .values()
            .forEach(group::addAlternative);
      }
    }
    return group;
  }

  private MemoGroup planJoinTree(Rel joinTree, Set<Column> requiredColumns) {
    JoinGraph graph = JoinGraph.of(joinTree, sites, rewritesEnabled);
    MemoGroup group =
        new JoinEnumerator(graph, this, strategySelector, requiredColumns).findBestPlan();
    if (rewritesEnabled) {
      JoinGraph distributedGraph = UnionJoinDistributor.distributeJoins(graph, estimator);
      Rel alternative =
          distributedGraph != null
              ? distributedGraph.toRel()
              : DisjunctiveJoinExpander.expandJoin(joinTree, estimator);
      if (alternative != null) {
        planSubtree(PruneColumns.pruneColumns(alternative, requiredColumns), requiredColumns)
            .bestBySite
            .values()
            .forEach(group::addAlternative);
      }
    }
    return group;
  }

  private MemoGroup planOperator(Rel rel, Set<Column> requiredColumns) {
    return planOperator(rel, requiredColumns, true);
  }

  /**
   * Plans the root operator of {@code rel}. Unless {@code exploreAlternatives} is true, an
   * aggregate input is planned without eager aggregation.
   */
  private MemoGroup planOperator(
      Rel rel, Set<Column> requiredColumns, boolean exploreAlternatives) {
    Set<Column> inputColumns = Exprs.getReferencedColumns(rel.getExpressions());
    inputColumns.addAll(requiredColumns);
    rel.getChildren().forEach(input -> inputColumns.addAll(input.getOuterColumns()));
    List<MemoGroup> inputs = new ArrayList<>();
    for (Rel input : rel.getChildren()) {
      boolean skipAlternatives = !exploreAlternatives && input instanceof Aggregate;
      inputs.add(
          skipAlternatives ? planOperator(input, inputColumns) : planSubtree(input, inputColumns));
    }
    return planOverInputs(rel, inputs, requiredColumns);
  }

  /** Plans {@code rel} over {@code inputs}, which are already planned. */
  MemoGroup planOverInputs(Rel rel, List<MemoGroup> inputs, Set<Column> requiredColumns) {
    CardinalityEstimate estimate =
        estimator.deriveEstimate(rel, inputs.stream().map(input -> input.estimate).toList());
    MemoGroup result = new MemoGroup(estimate, rel.getColumns(), requiredColumns, inputs);
    Set<String> candidateSites = new TreeSet<>(sites.getSqlSites());
    inputs.forEach(input -> candidateSites.addAll(input.bestBySite.keySet()));
    // Rows are transferred to a database only for a correlation or the seed of a traversal, or if
    // no other site can execute the operator.
    boolean allowDatabaseTransfer =
        !PlanCopier.isSelfContained(rel)
            || (rel instanceof RecursiveUnion recursion && recursion.isTraversal());
    for (int attempt = 0; attempt < 2 && result.bestBySite.isEmpty(); attempt++) {
      for (String site : candidateSites) {
        planAtSite(site, rel, inputs, allowDatabaseTransfer || attempt > 0, result);
      }
    }
    return requireAlternative(result, rel);
  }

  private MemoGroup requireAlternative(MemoGroup result, Rel rel) {
    if (result.bestBySite.isEmpty()) {
      String unsupportedReason =
          sites.hasStaging() ? sites.findUnsupportedReason(SiteProfile.STAGING, rel) : null;
      throw new Inexact(unsupportedReason == null ? "this query" : unsupportedReason);
    }
    return result;
  }

  private void planAtSite(
      String site,
      Rel rel,
      List<MemoGroup> inputs,
      boolean allowDatabaseTransfer,
      MemoGroup result) {
    boolean acceptsTransfers =
        sites.hasStaging()
            && (site.equals(SiteProfile.STAGING)
                || (allowDatabaseTransfer && sites.isDatabase(site)));
    List<Rel> children = new ArrayList<>();
    double cost = 0;
    double transferCost = 0;
    int penalty = 0;
    for (int i = 0; i < inputs.size(); i++) {
      PlanAlternative child = inputs.get(i).bestBySite.get(site);
      if (acceptsTransfers && PlanCopier.isSelfContained(rel.getChild(i))) {
        child = PlanAlternative.selectBetter(child, transferInput(inputs.get(i), site, rel));
      }
      if (child == null) {
        return;
      }
      children.add(child.rel());
      cost += child.cost();
      transferCost += child.transferCost();
      penalty += child.penalty();
    }
    if (sites.findUnsupportedReason(site, rel) != null) {
      return;
    }
    SiteProfile profile = sites.getProfile(site);
    double inputRowCount = inputs.stream().mapToDouble(MemoGroup::getRowCount).sum();
    if (rel instanceof Filter filter && children.get(0) instanceof Scan scan) {
      for (Map.Entry<Column, List<Expr>> sargableEntry :
          SelectivityEstimator.findSargablePredicates(filter.getConditions(), scan).entrySet()) {
        double matchedRowCount =
            scan.getTableProfile().rows()
                * SelectivityEstimator.estimateSelectivity(
                    sargableEntry.getValue(), inputs.get(0).estimate);
        IndexProfile index =
            Objects.requireNonNull(
                KeyPushdownTarget.findIndex(scan, List.of(sargableEntry.getKey())));
        double lookupCost =
            CostModel.estimateIndexLookupCost(profile, scan, index, 1, matchedRowCount);
        if (lookupCost < cost) {
          cost = lookupCost;
          inputRowCount = matchedRowCount;
        }
      }
    } else if (rel instanceof Join join && transferCost == 0 && sites.isDatabase(site)) {
      // A recursive step looks up the previous iteration's keys in an index of the other input.
      int side = join.getLeft().anyMatch(RecursiveScan.class::isInstance) ? 0 : 1;
      PlanAlternative previous = inputs.get(side).bestBySite.get(site);
      if (previous != null
          && join.getChild(side).anyMatch(RecursiveScan.class::isInstance)
          && KeyPushdownTarget.hasIndexOnJoinKey(join, 1 - side)) {
        inputRowCount = inputs.get(side).getRowCount();
        double lookupCost =
            CostModel.estimateIndexLookupCost(profile, inputRowCount, result.getRowCount());
        cost = Math.min(cost, previous.cost() + lookupCost);
      }
    } else if (rel instanceof Sort sort && sort.getSortKeys().isEmpty()) {
      cost = transferCost + (cost - transferCost) * result.getRowCount() / inputRowCount;
    }
    double operatorCost =
        CostModel.estimateOperatorCost(profile, rel, inputRowCount, result.estimate);
    if (rel instanceof Sort sort && transferCost == 0) {
      // An index in the sort order avoids the sort, and reading the rows beyond the limit.
      double orderedScanCost =
          CostModel.estimateOrderedScanCost(
              profile, sort, children.get(0), result.getRowCount() / inputRowCount);
      operatorCost = Math.min(operatorCost, orderedScanCost - cost);
    }
    cost += operatorCost;
    Rel operator =
        rel instanceof Sort sort && rewritesEnabled && sites.isDatabase(site)
            ? NativeNullOrder.adaptSort(
                sort, children.getFirst(), profile.requireDialect(), inputRowCount)
            : rel.withInputs(children);
    result.addAlternative(new PlanAlternative(operator, site, cost, transferCost, penalty));
  }

  private @Nullable PlanAlternative transferInput(MemoGroup input, String site, Rel consumer) {
    PlanAlternative sourcePlan = sites.findCheapestSource(input, site);
    boolean isBound =
        sites.canBind(site, input)
            && !NestedLoopConstraints.isNestedLoopOnly(sites.getProfile(site));
    if (sourcePlan == null || !(isBound || sites.canLoad(site, input.liveColumns))) {
      return null;
    }
    String unsupportedReason =
        sites.isDatabase(sourcePlan.site())
            ? sites.findUnsupportedReason(sourcePlan.site(), consumer)
            : null;
    return sites.planTransfer(input, sourcePlan, site, isBound, unsupportedReason);
  }

  private MemoGroup planLeaf(Rel rel, Set<Column> requiredColumns) {
    MemoGroup result =
        new MemoGroup(estimator.getEstimate(rel), rel.getColumns(), requiredColumns, List.of());
    if (rel instanceof CteScan cteScan && !sites.hasStaging()) {
      PlanAlternative body = planDefinition(cteScan);
      result.sourceSites.add(body.site());
      double cost =
          materializesCtes(body.site())
              ? CostModel.estimateScanCost(sites.getProfile(body.site()), result.getRowCount())
              : body.cost();
      result.addAlternative(
          new PlanAlternative(new InlineCte(cteScan, body.rel()), body.site(), cost, 0, 0));
      return result;
    }
    String sourceSite =
        rel instanceof Scan scan
            ? scan.getTableProfile().site()
            : rel instanceof BufferedValues
                ? PhysicalPlan.MEMORY
                : rel instanceof CteScan ? SiteProfile.STAGING : null;
    if (sourceSite != null) {
      result.sourceSites.add(sourceSite);
      if (rel instanceof Scan scan && scan.getJoinHint() != null) {
        result.hints.add(scan.getJoinHint());
      }
      result.addAlternative(
          new PlanAlternative(
              rel,
              sourceSite,
              CostModel.estimateScanCost(sites.getProfile(sourceSite), result.getRowCount()),
              0,
              0));
      return result;
    }
    for (String site : sites.getSqlSites()) {
      if (sites.findUnsupportedReason(site, rel) == null) {
        double cost =
            CostModel.estimateOperatorCost(
                sites.getProfile(site), rel, result.getRowCount(), result.estimate);
        result.addAlternative(new PlanAlternative(rel, site, cost, 0, 0));
      }
    }
    return requireAlternative(result, rel);
  }

  /** Returns the cost of the CTEs that their site computes once, which no alternative includes. */
  double sumMaterializedCteCosts() {
    return definitions.values().stream()
        .filter(definition -> materializesCtes(definition.site()))
        .mapToDouble(PlanAlternative::cost)
        .sum();
  }

  /** Returns false if {@code site} may compute a CTE again for each reference. */
  private boolean materializesCtes(String site) {
    return !sites.getProfile(site).requireDialect().getMaterializedKeyword().isEmpty();
  }

  /** Plans the definition of {@code cteScan} at the query's only site. */
  private PlanAlternative planDefinition(CteScan cteScan) {
    PlanAlternative definitionPlan = definitions.get(cteScan.getDefinition());
    if (definitionPlan == null) {
      Rel body = cteScan.getDefinition().getRel();
      PlanAlternative bodyPlan =
          planSubtree(body, body.getColumnSet()).bestBySite.values().iterator().next();
      SiteProfile profile = sites.getProfile(bodyPlan.site());
      if (profile.isFileSite() || !profile.requireDialect().hasFeature(Dialect.Feature.WITH)) {
        throw new Inexact("WITH");
      }
      profile.requireDialect().admit(cteScan);
      Rel lowered =
          PruneColumns.pruneAndProject(
              JoinStrategySelector.lowerPlan(bodyPlan.rel()), body.getColumns());
      definitionPlan = new PlanAlternative(lowered, bodyPlan.site(), bodyPlan.cost(), 0, 0);
      definitions.put(cteScan.getDefinition(), definitionPlan);
    }
    return definitionPlan;
  }
}
