package dev.setwise.rules.heuristic;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.rules.rewrite.PlanFuser;
import dev.setwise.rules.rewrite.PlanFuser.FusedConsumer;
import dev.setwise.rules.rewrite.PlanFuser.FusedPlan;
import dev.setwise.rules.rewrite.PushFilters;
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
 * Computes uncorrelated aggregates without GROUP BY in one init plan if they read the same tables,
 * and their filters differ on at most one table.
 *
 * <pre>
 * Before                       After
 * count(*) FROM t WHERE x = 1  count(CASE WHEN x = 1 THEN 1 END),
 * sum(y)   FROM t WHERE x = 2  sum(CASE WHEN x = 2 THEN y END)    FROM t WHERE x = 1 OR x = 2
 * </pre>
 *
 * <p>If filters differed on two tables, the fused join could have more rows than all the original
 * joins together. Aggregates that an index serves are not fused.
 */
public final class FuseScalarAggregates {

  /**
   * The minimum table size for an aggregate in FROM. Fusing it splits one statement in two, which
   * costs more than scanning a smaller table again.
   */
  private static final double MIN_TABLE_ROWS = 10_000;

  /** Bounds the width of a fused aggregate, and the number of groups that one is compared with. */
  private static final int MAX_GROUP_SIZE = 32;

  /** An aggregate operator, and its input with the filters pushed down. */
  private record Candidate(Aggregate aggregate, Rel input) {}

  private final List<List<Candidate>> groups = new ArrayList<>();
  private final Set<CteDefinition> visitedInitPlans = new HashSet<>();
  private final Map<Rel, Map<Column, Expr>> fusedValues = new HashMap<>();

  private FuseScalarAggregates() {}

  /** Fuses the aggregates of {@code tree} and of the init plans that it references directly. */
  public static Rel fuseAggregates(Rel tree) {
    FuseScalarAggregates rule = new FuseScalarAggregates();
    tree.forEachNode(rule::collectCandidates);
    rule.groups.stream().filter(group -> group.size() > 1).forEach(rule::createInitPlan);
    return rule.fusedValues.isEmpty() ? tree : rule.replaceAggregates(tree);
  }

  private void collectCandidates(Rel rel) {
    if (rel instanceof Aggregate aggregate
        && aggregate.getGroupColumns().isEmpty()
        && rel.anyMatch(input ->
            input instanceof Scan scan && scan.getTableProfile().rows() >= MIN_TABLE_ROWS)) {
      addCandidate(aggregate);
    }
    for (Expr expr : rel.getExpressions()) {
      Exprs.forEachNode(
          expr,
          subexpression -> {
            if (subexpression instanceof InitPlanRef reference
                && visitedInitPlans.add(reference.definition())
                && reference.definition().getRel() instanceof Aggregate aggregate) {
              addCandidate(aggregate);
            }
          });
    }
  }

  private void addCandidate(Aggregate aggregate) {
    if (!aggregate.getGroupColumns().isEmpty()
        || !PlanFuser.canMask(aggregate)
        || !PlanCopier.isSelfContained(aggregate)
        || ExprProperties.isFallibleOrVolatile(aggregate)
        || aggregate.anyMatch(FuseScalarAggregates::readsInitPlan)) {
      return;
    }
    Candidate candidate =
        new Candidate(aggregate, PushFilters.pushDownFilters(aggregate.getChild()));
    for (List<Candidate> group :
        groups.subList(Math.max(0, groups.size() - MAX_GROUP_SIZE), groups.size())) {
      group.add(candidate);
      if (group.size() <= MAX_GROUP_SIZE && isBeneficial(group)) {
        return;
      }
      group.removeLast();
    }
    groups.add(new ArrayList<>(List.of(candidate)));
  }

  private static boolean readsInitPlan(Rel rel) {
    return rel.getExpressions().stream()
        .anyMatch(expr -> Exprs.anyMatch(expr, InitPlanRef.class::isInstance));
  }

  private static @Nullable FusedPlan fuseInputs(List<Candidate> group) {
    return PlanFuser.fusePlans(group.stream().map(Candidate::input).toList());
  }

  private static boolean isBeneficial(List<Candidate> group) {
    FusedPlan fused = fuseInputs(group);
    if (fused == null
        || fused.maskedInputs().size() > 1
        || !fused.maskedInputs().stream().allMatch(Scan.class::isInstance)) {
      return false;
    }
    // An index can serve a filter, or a minimum or maximum.
    List<Expr> indexableExprs = new ArrayList<>();
    for (int i = 0; i < group.size(); i++) {
      FusedConsumer consumer = fused.consumers().get(i);
      indexableExprs.addAll(consumer.mask());
      group.get(i).aggregate().getCalls().values().stream()
          .filter(call -> call.name().equals("min") || call.name().equals("max"))
          .forEach(call -> indexableExprs.add(consumer.mapToFused(call.args().getFirst())));
    }
    Set<Column> columns = Exprs.getReferencedColumns(indexableExprs);
    return !fused
        .rel()
        .anyMatch(rel ->
            rel instanceof Scan scan
                && KeyPushdownTarget.findIndex(
                        scan, scan.getColumns().stream().filter(columns::contains).toList())
                    != null);
  }

  private void createInitPlan(List<Candidate> group) {
    FusedPlan fused = Objects.requireNonNull(fuseInputs(group));
    Map<AggregateCall, Column> columnsByCall = new LinkedHashMap<>();
    Map<Column, AggregateCall> calls = new LinkedHashMap<>();
    for (int i = 0; i < group.size(); i++) {
      FusedConsumer consumer = fused.consumers().get(i);
      group
          .get(i)
          .aggregate()
          .getCalls()
          .forEach((column, call) ->
              columnsByCall.computeIfAbsent(consumer.maskCall(call), _ -> column.createCopy()));
    }
    columnsByCall.forEach((call, column) -> calls.put(column, call));
    CteDefinition initPlan =
        new CteDefinition("fused aggregates", new Aggregate(fused.rel(), List.of(), calls));
    for (int i = 0; i < group.size(); i++) {
      FusedConsumer consumer = fused.consumers().get(i);
      Aggregate aggregate = group.get(i).aggregate();
      Map<Column, Expr> values = new LinkedHashMap<>();
      aggregate
          .getCalls()
          .forEach((column, call) ->
              values.put(
                  column,
                  new InitPlanRef(
                      initPlan,
                      Objects.requireNonNull(columnsByCall.get(consumer.maskCall(call))))));
      fusedValues.put(aggregate, values);
    }
  }

  private Rel replaceAggregates(Rel rel) {
    Map<Column, Expr> values = fusedValues.get(rel);
    return values != null
        ? new Project(Values.createSingleRow(), values)
        : rel.mapChildren(this::replaceAggregates)
            .mapExpressions(expr -> Exprs.rewriteBottomUp(expr, this::replaceReference));
  }

  private Expr replaceReference(Expr expr) {
    return expr instanceof InitPlanRef reference
        ? fusedValues
            .getOrDefault(reference.definition().getRel(), Map.of())
            .getOrDefault(reference.source(), expr)
        : expr;
  }
}
