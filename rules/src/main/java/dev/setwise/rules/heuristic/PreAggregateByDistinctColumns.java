package dev.setwise.rules.heuristic;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.cost.CardinalityEstimate;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.rewrite.PartialAggregate;
import dev.setwise.rules.rewrite.RewriteRule;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Groups by the arguments of DISTINCT aggregates first. A database evaluates such an aggregate by
 * sorting all rows on one thread. The lower aggregate is hashed, can be partitioned, and can move
 * below a join or into a union.
 *
 * <pre>
 * Before                    After
 * Aggregate by k:           Aggregate by k:
 *     count(DISTINCT c),        count(DISTINCT c),
 *     sum(x)                    sum(part)
 *   t                         Aggregate by k, c: part = sum(x) (t)
 * </pre>
 */
public final class PreAggregateByDistinctColumns extends RewriteRule<Aggregate> {
  /** Fewer rows are sorted in less time than a second aggregate takes to plan. */
  private static final double MIN_ROW_COUNT = 50_000;

  private static final double MIN_REDUCTION_FACTOR = 10;

  public PreAggregateByDistinctColumns() {
    super(Aggregate.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Aggregate aggregate) {
    Map<Column, AggregateCall> distinctCalls = new LinkedHashMap<>();
    Map<Column, AggregateCall> otherCalls = new LinkedHashMap<>();
    aggregate
        .getCalls()
        .forEach(
            (column, call) -> (call.distinct() ? distinctCalls : otherCalls).put(column, call));
    if (distinctCalls.isEmpty()
        || !aggregate.getOuterColumns().isEmpty()
        || aggregate.getExpressions().stream().anyMatch(ExprProperties::isVolatile)) {
      return null;
    }
    Set<Column> keys = new LinkedHashSet<>(aggregate.getGroupColumns());
    distinctCalls
        .values()
        .forEach(call -> keys.addAll(Exprs.getReferencedColumns(call.getExpressions())));
    Rel input = aggregate.getChild();
    PartialAggregate split = PartialAggregate.of(new Aggregate(input, List.of(), otherCalls));
    // Without keys, the lower aggregate would have a row even if the input has none.
    if (split == null
        || keys.isEmpty()
        || !keys.stream().allMatch(PartialAggregate::hasIdentityEquality)) {
      return null;
    }
    CardinalityEstimate estimate = new CardinalityEstimator(Map.of()).getEstimate(input);
    if (estimate.rowCount() < MIN_ROW_COUNT
        || estimate.rowCount()
            < MIN_REDUCTION_FACTOR * estimate.estimateDistinctCount(List.copyOf(keys))) {
      return null;
    }
    distinctCalls.forEach((column, call) -> {
      Column finalColumn = column.createCopy();
      split.finalCalls().put(finalColumn, call);
      split.results().put(column, finalColumn);
    });
    return split.buildFinalAggregate(
        new Aggregate(input, List.copyOf(keys), split.partialCalls()), aggregate.getGroupColumns());
  }
}
