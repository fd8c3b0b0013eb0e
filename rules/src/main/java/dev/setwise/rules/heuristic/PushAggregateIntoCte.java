package dev.setwise.rules.heuristic;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.cost.CardinalityEstimate;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.rewrite.PartialAggregate;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Materializes groups instead of rows if every consumer of a CTE aggregates it. The grouping sets
 * of ROLLUP and CUBE have this form, so the coarser groups are computed from the finest.
 *
 * <pre>
 * Before                            After
 * Aggregate by a, b: sum(x) (w)     Project a, b, part (w)
 * Aggregate by a:    sum(x) (w)     Aggregate by a: sum(part) (w)
 * w = t                             w = Aggregate by a, b: part = sum(x) (t)
 * </pre>
 */
final class PushAggregateIntoCte {

  /** The minimum number of rows per group, if no consumer needs exactly those groups. */
  private static final double MIN_REDUCTION_FACTOR = 2;

  private PushAggregateIntoCte() {}

  /**
   * Returns {@code body} aggregated, and adds to {@code replacements} the new form of each
   * consumer's aggregate. Returns null if the rule does not apply.
   */
  static @Nullable Rel pushAggregates(
      Rel body, List<CteConsumer> consumers, Map<Rel, Rel> replacements) {
    Set<Column> keys = new LinkedHashSet<>();
    for (CteConsumer consumer : consumers) {
      if (!isDecomposable(consumer)) {
        return null;
      }
      keys.addAll(mapGroupColumns(consumer));
      keys.addAll(
          Exprs.getReferencedColumns(
              Exprs.mapAll(consumer.predicates(), consumer::mapToDefinition)));
    }
    if (keys.isEmpty()
        || (consumers.stream().map(PushAggregateIntoCte::mapGroupColumns).noneMatch(keys::equals)
            && !reducesRows(body, keys))) {
      return null;
    }
    Map<AggregateCall, Column> columnsByCall = new LinkedHashMap<>();
    for (CteConsumer consumer : consumers) {
      replacements.put(getAggregate(consumer), rewriteConsumer(consumer, keys, columnsByCall));
    }
    Map<Column, AggregateCall> calls = new LinkedHashMap<>();
    columnsByCall.forEach((call, column) -> calls.put(column, call));
    return new Aggregate(body, List.copyOf(keys), calls);
  }

  /** Returns whether {@code body} has many duplicates in {@code columns} that no consumer needs. */
  static boolean shouldRemoveDuplicates(
      Rel body, List<Column> columns, List<CteConsumer> consumers) {
    return !columns.isEmpty()
        && consumers.stream().allMatch(CteConsumer::ignoresDuplicates)
        && columns.stream().allMatch(PartialAggregate::hasIdentityEquality)
        && reducesRows(body, Set.copyOf(columns));
  }

  /** A fallible argument must not be evaluated for the rows that its consumer's filter removes. */
  private static boolean isDecomposable(CteConsumer consumer) {
    Aggregate aggregate = consumer.aggregate();
    return aggregate != null
        && aggregate.getOuterColumns().isEmpty()
        && PartialAggregate.of(aggregate) != null
        && (consumer.predicates().isEmpty() || !ExprProperties.isFallibleOrVolatile(aggregate))
        && aggregate.getExpressions().stream()
            .noneMatch(expr ->
                ExprProperties.isVolatile(expr)
                    || Exprs.anyMatch(expr, InitPlanRef.class::isInstance))
        && consumer.predicates().stream().noneMatch(ExprProperties::isVolatile)
        && Exprs.getReferencedColumns(consumer.predicates()).stream()
            .allMatch(PartialAggregate::hasIdentityEquality);
  }

  private static boolean reducesRows(Rel body, Set<Column> keys) {
    CardinalityEstimate estimate = new CardinalityEstimator(Map.of()).getEstimate(body);
    return estimate.rowCount()
        >= MIN_REDUCTION_FACTOR * estimate.estimateDistinctCount(List.copyOf(keys));
  }

  private static Rel rewriteConsumer(
      CteConsumer consumer, Set<Column> keys, Map<AggregateCall, Column> columnsByCall) {
    Aggregate aggregate = getAggregate(consumer);
    PartialAggregate split = Objects.requireNonNull(PartialAggregate.of(aggregate));
    boolean isFinest = mapGroupColumns(consumer).equals(keys);
    Map<Column, Column> sources = new LinkedHashMap<>(consumer.scan().getSourceColumns());
    sources.values().retainAll(keys);
    (isFinest ? aggregate.getCalls() : split.partialCalls())
        .forEach((column, call) ->
            sources.put(
                column,
                columnsByCall.computeIfAbsent(
                    call.mapExpressions(consumer::mapToDefinition), _ -> column.createCopy())));
    Rel groups =
        Filter.of(new CteScan(consumer.scan().getDefinition(), sources), consumer.predicates());
    return isFinest
        ? Project.selectColumns(groups, aggregate.getColumns())
        : split.buildFinalAggregate(groups, aggregate.getGroupColumns());
  }

  private static Set<Column> mapGroupColumns(CteConsumer consumer) {
    return Exprs.getReferencedColumns(
        Exprs.mapAll(getAggregate(consumer).getGroupColumns(), consumer::mapToDefinition));
  }

  private static Aggregate getAggregate(CteConsumer consumer) {
    return Objects.requireNonNull(consumer.aggregate());
  }
}
