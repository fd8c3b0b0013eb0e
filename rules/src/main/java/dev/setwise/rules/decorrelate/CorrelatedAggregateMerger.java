package dev.setwise.rules.decorrelate;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.rewrite.PlanFuser;
import dev.setwise.rules.rewrite.PlanFuser.FusedConsumer;
import dev.setwise.rules.rewrite.PlanFuser.FusedPlan;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Merges two correlated aggregates over the same table and key, so that they share one scan.
 *
 * <pre>
 * Before                                 After
 * count(*) WHERE k = o.k                 count(*), sum(CASE WHEN paid THEN x END) WHERE k = o.k
 * sum(x)   WHERE k = o.k AND paid
 * </pre>
 */
final class CorrelatedAggregateMerger {
  private CorrelatedAggregateMerger() {}

  static boolean readsOneTable(Rel input) {
    Rel rel = input instanceof Project ? input.getChild() : input;
    return rel instanceof Filter
        && rel.getChild() instanceof Scan
        && !input.anyMatch(ExprProperties::isFallibleOrVolatile);
  }

  /**
   * Returns one aggregate with the columns of {@code first} and {@code second}, or null if they
   * cannot be merged.
   */
  static @Nullable Rel mergeAggregates(Rel first, Rel second) {
    if (!isMergeable(first)
        || !isMergeable(second)
        || !first.getOuterColumns().containsAll(second.getOuterColumns())) {
      return null;
    }
    FusedPlan fused = PlanFuser.fusePlans(List.of(first.getChild(), second.getChild()));
    Map<Column, AggregateCall> calls = new LinkedHashMap<>();
    for (int i = 0; fused != null && i < 2; i++) {
      Aggregate aggregate = (Aggregate) (i == 0 ? first : second);
      FusedConsumer consumer = fused.consumers().get(i);
      if (!consumer.mask().isEmpty()
          && !(PlanFuser.canMask(aggregate)
              && fused
                  .rel()
                  .getColumnSet()
                  .containsAll(Exprs.getReferencedColumns(consumer.mask())))) {
        return null;
      }
      aggregate.getCalls().forEach((column, call) -> calls.put(column, consumer.maskCall(call)));
    }
    return fused == null ? null : new Aggregate(fused.rel(), List.of(), calls);
  }

  private static boolean isMergeable(Rel rel) {
    return rel instanceof Aggregate aggregate
        && aggregate.getGroupColumns().isEmpty()
        && readsOneTable(rel.getChild())
        && !ExprProperties.isFallibleOrVolatile(rel)
        && aggregate.getCalls().values().stream().allMatch(call -> call.order().isEmpty());
  }
}
