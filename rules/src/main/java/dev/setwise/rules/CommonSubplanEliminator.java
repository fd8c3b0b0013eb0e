package dev.setwise.rules;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.heuristic.CteSpecializer;
import dev.setwise.rules.rewrite.PlanFuser;
import dev.setwise.rules.rewrite.PlanFuser.FusedPlan;
import dev.setwise.rules.rewrite.PruneColumns;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Materializes once a filter and join subplan that is common to several aggregates or subqueries.
 *
 * <pre>
 * Before                                   After
 * Filter sum(x) > (Aggregate sum(x))       Filter sum(x) > (Aggregate sum(x) (rows))
 *   Aggregate by k       Join a, b           Aggregate by k (rows)
 *     Join a, b                            rows = Join a, b
 * </pre>
 *
 * <p>Sound because the subplan is uncorrelated, deterministic and cannot raise an error.
 */
final class CommonSubplanEliminator {
  /** The consumers of each set of equivalent subplans. */
  private final List<List<Rel>> groups = new ArrayList<>();

  private final Map<Rel, CteScan> cteScans = new HashMap<>();
  private final Map<CteDefinition, CteDefinition> initPlans = new HashMap<>();

  private CommonSubplanEliminator() {}

  /** The query after elimination, and the rewritten definition of each init plan. */
  record EliminationResult(Rel query, Map<CteDefinition, CteDefinition> initPlans) {}

  /** Eliminates the common subplans of {@code query}. Returns null if it has none. */
  static @Nullable EliminationResult eliminateCommonSubplans(Rel query) {
    CommonSubplanEliminator eliminator = new CommonSubplanEliminator();
    eliminator.collectCandidates(query, new HashSet<>());
    eliminator.groups.stream()
        .filter(group -> group.size() > 1)
        .forEach(eliminator::createDefinition);
    if (eliminator.cteScans.isEmpty()) {
      return null;
    }
    List<CteDefinition> sharedDefinitions =
        eliminator.cteScans.values().stream().map(CteScan::getDefinition).toList();
    // If all consumers aggregate a common subplan, only its groups are materialized.
    CteSpecializer.SpecializedQuery specialized =
        new CteSpecializer(PruneColumns::pruneAndProject, true)
            .specializeCtes(eliminator.replaceSubplans(query), sharedDefinitions::contains);
    Map<CteDefinition, CteDefinition> definitions = new HashMap<>(specialized.definitions());
    eliminator.initPlans.forEach((original, replaced) ->
        definitions.put(original, definitions.getOrDefault(replaced, replaced)));
    definitions.keySet().removeAll(eliminator.initPlans.values());
    return new EliminationResult(specialized.query(), definitions);
  }

  private void collectCandidates(Rel tree, Set<CteDefinition> visited) {
    tree.forEachNode(rel -> {
      if ((rel instanceof Aggregate || rel instanceof Project) && isShareable(rel.getChild())) {
        addConsumer(rel);
      }
      for (Expr expr : rel.getExpressions()) {
        Exprs.forEachNode(
            expr,
            subexpression -> {
              if (subexpression instanceof InitPlanRef initPlanRef
                  && visited.add(initPlanRef.definition())) {
                collectCandidates(initPlanRef.definition().getRel(), visited);
              }
            });
      }
    });
  }

  private static boolean isShareable(Rel tree) {
    return !(tree instanceof Scan)
        && tree.getOuterColumns().isEmpty()
        && !tree.anyMatch(
            rel -> !isMergeableOperator(rel) || ExprProperties.isFallibleOrVolatile(rel));
  }

  private static boolean isMergeableOperator(Rel rel) {
    return rel instanceof Filter
        || (rel instanceof Scan scan && scan.getJoinHint() == null)
        || (rel instanceof Join join
            && join.getJoinKind() == Join.JoinKind.INNER
            && !join.isLateral());
  }

  private void addConsumer(Rel consumer) {
    if (getInputColumns(consumer).isEmpty()) {
      return;
    }
    for (List<Rel> group : groups) {
      FusedPlan fused = fuseInputs(List.of(group.getFirst(), consumer));
      if (fused != null && fused.maskedInputs().isEmpty()) {
        group.add(consumer);
        return;
      }
    }
    groups.add(new ArrayList<>(List.of(consumer)));
  }

  private static Set<Column> getInputColumns(Rel consumer) {
    Set<Column> columns = Exprs.getReferencedColumns(consumer.getExpressions());
    columns.retainAll(consumer.getChild().getColumnSet());
    return columns;
  }

  private static @Nullable FusedPlan fuseInputs(List<Rel> consumers) {
    return PlanFuser.fusePlans(consumers.stream().map(Rel::getChild).toList());
  }

  private void createDefinition(List<Rel> group) {
    FusedPlan fused = Objects.requireNonNull(fuseInputs(group));
    List<Map<Column, Column>> sources = new ArrayList<>();
    for (int i = 0; i < group.size(); i++) {
      sources.add(new LinkedHashMap<>());
      for (Column column : getInputColumns(group.get(i))) {
        sources.get(i).put(column, (Column) fused.consumers().get(i).mapToFused(column));
      }
    }
    List<Column> columns =
        sources.stream().flatMap(mapping -> mapping.values().stream()).distinct().toList();
    CteDefinition definition =
        new CteDefinition("repeated rows", PruneColumns.pruneAndProject(fused.rel(), columns));
    for (int i = 0; i < group.size(); i++) {
      cteScans.put(group.get(i), new CteScan(definition, sources.get(i)));
    }
  }

  private Rel replaceSubplans(Rel rel) {
    CteScan cteScan = cteScans.get(rel);
    Rel replaced =
        cteScan == null ? rel.mapChildren(this::replaceSubplans) : rel.withInputs(List.of(cteScan));
    return replaced.mapExpressions(
        expr -> InitPlanRef.replaceDefinitions(expr, this::replaceSubplans));
  }

  private CteDefinition replaceSubplans(CteDefinition initPlan) {
    CteDefinition rewritten = initPlans.get(initPlan);
    if (rewritten == null) {
      rewritten = new CteDefinition(initPlan.getName(), replaceSubplans(initPlan.getRel()));
      initPlans.put(initPlan, rewritten);
    }
    return rewritten;
  }
}
