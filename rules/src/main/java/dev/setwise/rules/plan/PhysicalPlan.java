package dev.setwise.rules.plan;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.SiteCalls;
import dev.setwise.rules.cost.CardinalityFeedback;
import dev.setwise.rules.cost.ColumnStatistics;
import dev.setwise.rules.physical.InlineCte;
import dev.setwise.rules.physical.Transfer;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A query plan with a site selected for every operator. It is immutable, and may be executed
 * concurrently.
 *
 * @param rel the operator tree, which executes at {@code site} down to each {@link Transfer}
 * @param targetSite the site at which the result is required, or null
 * @param millis the estimated execution time
 * @param definitions the plans of the {@link CteScan} and {@link InitPlanRef} queries that it
 *     references
 * @param columnStatistics the estimated statistics of each column, for replanning during execution
 * @param speculativePlan the plan to try first, or null
 */
public record PhysicalPlan(
    Rel rel,
    List<Column> outputs,
    String site,
    @Nullable String targetSite,
    double rows,
    double millis,
    Map<CteDefinition, PhysicalPlan> definitions,
    Map<Column, ColumnStatistics> columnStatistics,
    @Nullable SpeculativePlan speculativePlan,
    @Nullable FallbackPlanner fallback) {

  /** A cheaper plan whose result is valid if it has {@code requiredRowCount} rows. */
  public record SpeculativePlan(PhysicalPlan plan, long requiredRowCount) {}

  /** The name of the pseudo-site for rows that the executor buffers in memory. */
  public static final String MEMORY = "memory";

  /** Returns the tree that computes the rows, without a {@link Transfer} at its root. */
  public Rel getSourceRel() {
    return rel instanceof Transfer transfer ? transfer.getChild() : rel;
  }

  /** Returns the site at which {@link #getSourceRel} executes. */
  public String getSourceSite() {
    return rel instanceof Transfer transfer ? transfer.getSourceSite() : site;
  }

  public PhysicalPlan withDefinitions(Map<CteDefinition, PhysicalPlan> definitionPlans) {
    return new PhysicalPlan(
        rel,
        outputs,
        site,
        targetSite,
        rows,
        millis,
        Collections.unmodifiableMap(definitionPlans),
        columnStatistics,
        speculativePlan,
        fallback);
  }

  public PhysicalPlan withSpeculativePlan(SpeculativePlan newSpeculativePlan) {
    return new PhysicalPlan(
        rel,
        outputs,
        site,
        targetSite,
        rows,
        millis,
        definitions,
        columnStatistics,
        newSpeculativePlan,
        fallback);
  }

  public PhysicalPlan withFallback(FallbackPlanner newFallback) {
    return new PhysicalPlan(
        rel,
        outputs,
        site,
        targetSite,
        rows,
        millis,
        definitions,
        columnStatistics,
        speculativePlan,
        newFallback);
  }

  /**
   * Returns the plan for {@code remainder}, with statistics corrected by the {@code rowCounts} of
   * the completed transfers and lookups.
   */
  public PhysicalPlan withRemainder(Map<Rel, Long> rowCounts, Rel remainder) {
    Map<Column, ColumnStatistics> correctedStatistics =
        rowCounts.isEmpty()
            ? columnStatistics
            : CardinalityFeedback.applyRowCounts(columnStatistics, rowCounts);
    return new PhysicalPlan(
        remainder,
        outputs,
        site,
        targetSite,
        rows,
        millis,
        definitions,
        correctedStatistics,
        speculativePlan,
        fallback);
  }

  /** Returns the estimated execution time, including that of the definitions. */
  public double getTotalMillis() {
    return millis + definitions.values().stream().mapToDouble(PhysicalPlan::millis).sum();
  }

  /** Returns whether the plan calls a volatile site function, so that it must not be restarted. */
  public boolean hasSideEffects() {
    return rel.anyMatch(SiteCalls::hasSideEffects)
        || definitions.values().stream()
            .anyMatch(plan -> plan.rel.anyMatch(SiteCalls::hasSideEffects));
  }

  public PhysicalPlan getDefinitionPlan(CteDefinition definition) {
    return Objects.requireNonNull(definitions.get(definition), definition::getName);
  }

  /**
   * Visits the definitions that this plan references directly: init plans, and CTEs materialized at
   * staging.
   */
  public void forEachDefinition(
      Consumer<CteDefinition> initPlanVisitor, Consumer<CteDefinition> cteVisitor) {
    forEachDefinition(rel, initPlanVisitor, cteVisitor, new HashSet<>());
  }

  private static void forEachDefinition(
      Rel tree,
      Consumer<CteDefinition> initPlanVisitor,
      Consumer<CteDefinition> cteVisitor,
      Set<Rel> visitedBodies) {
    tree.forEachNode(node -> {
      if (node instanceof CteScan cteScan) {
        cteVisitor.accept(cteScan.getDefinition());
      } else if (node instanceof InlineCte with && visitedBodies.add(with.getBody())) {
        forEachDefinition(with.getBody(), initPlanVisitor, cteVisitor, visitedBodies);
      }
      for (Expr expr : node.getExpressions()) {
        Exprs.forEachNode(
            expr,
            subexpression -> {
              if (subexpression instanceof InitPlanRef initPlanRef) {
                initPlanVisitor.accept(initPlanRef.definition());
              }
            });
      }
    });
  }

  /** Returns every site that the plan or one of its definitions uses, sorted by name. */
  public SortedSet<String> getSites() {
    SortedSet<String> sites = new TreeSet<>();
    collectSites(sites);
    definitions.values().forEach(plan -> plan.collectSites(sites));
    sites.remove(MEMORY);
    return sites;
  }

  private void collectSites(Set<String> sites) {
    sites.add(site);
    rel.forEachNode(node -> {
      if (node instanceof Transfer transfer) {
        sites.add(transfer.getSourceSite());
      } else if (node instanceof Scan scan) {
        sites.add(scan.getTableProfile().site());
      }
    });
  }
}
