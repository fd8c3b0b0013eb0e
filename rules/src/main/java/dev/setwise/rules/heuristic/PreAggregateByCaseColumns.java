package dev.setwise.rules.heuristic;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.cost.CardinalityEstimate;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.rewrite.ExpressionSimplifier;
import dev.setwise.rules.rewrite.PartialAggregate;
import dev.setwise.rules.rewrite.RewriteRule;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Groups by the columns that conditional aggregates test, so that the conditions are evaluated once
 * per group instead of once per row.
 *
 * <pre>
 * Before                                  After
 * Aggregate by k:                         Aggregate by k:
 *     sum(CASE WHEN day = 1 THEN x END),      sum(CASE WHEN day = 1 THEN part END),
 *     sum(CASE WHEN day = 2 THEN x END)       sum(CASE WHEN day = 2 THEN part END)
 *   t                                       Aggregate by k, day: part = sum(x) (t)
 * </pre>
 *
 * <p>The lower aggregate's measures no longer reference the tested columns, so it can also move
 * below the join with their table.
 */
public final class PreAggregateByCaseColumns extends RewriteRule<Aggregate> {

  /** Fewer conditions are cheaper to evaluate than the additional grouping. */
  private static final int MIN_CONDITIONAL_CALLS = 4;

  private static final double MIN_REDUCTION_FACTOR = 10;

  public PreAggregateByCaseColumns() {
    super(Aggregate.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Aggregate aggregate) {
    Map<Column, Call> caseByColumn = new LinkedHashMap<>();
    Map<Column, AggregateCall> unconditionalCalls = new LinkedHashMap<>(aggregate.getCalls());
    Set<Column> keys = new LinkedHashSet<>(aggregate.getGroupColumns());
    aggregate
        .getCalls()
        .forEach((column, call) -> {
          if (isConditional(call) && call.args().getFirst() instanceof Call caseCall) {
            caseByColumn.put(column, caseCall);
            unconditionalCalls.put(
                column, AggregateCall.of(call.name(), call.type(), caseCall.getArgument(1)));
            keys.addAll(Exprs.getReferencedColumns(caseCall.getArgument(0)));
          }
        });
    Rel input = aggregate.getChild();
    if (caseByColumn.size() < MIN_CONDITIONAL_CALLS
        || input instanceof Aggregate
        || !aggregate.getOuterColumns().isEmpty()
        || ExprProperties.isFallibleOrVolatile(aggregate)
        || !keys.stream().allMatch(PartialAggregate::hasIdentityEquality)) {
      return null;
    }
    PartialAggregate split =
        PartialAggregate.of(new Aggregate(input, List.of(), unconditionalCalls));
    CardinalityEstimate estimate = new CardinalityEstimator(Map.of()).getEstimate(input);
    if (split == null
        || estimate.rowCount()
            < MIN_REDUCTION_FACTOR * estimate.estimateDistinctCount(List.copyOf(keys))) {
      return null;
    }
    caseByColumn.forEach((column, caseCall) ->
        split
            .finalCalls()
            .computeIfPresent(
                Exprs.getReferencedColumns(Objects.requireNonNull(split.results().get(column)))
                    .iterator()
                    .next(),
                (_, call) -> call.mapExpressions(partial -> applyCondition(caseCall, partial))));
    return split.buildFinalAggregate(
        new Aggregate(input, List.copyOf(keys), split.partialCalls()), aggregate.getGroupColumns());
  }

  /** Returns whether the argument is a CASE of one condition, whose ELSE value has no effect. */
  private static boolean isConditional(AggregateCall call) {
    return !call.distinct()
        && call.args().size() == 1
        && call.args().getFirst() instanceof Call caseCall
        && caseCall.hasName(Call.CASE)
        && caseCall.args().size() == 3
        && caseCall.getArgument(2) instanceof Literal elseValue
        && (elseValue.value() == null
            || (call.name().equals("sum")
                && elseValue.type().kind().isFixedPoint()
                && elseValue.value() instanceof Number number
                && number.doubleValue() == 0));
  }

  /** Returns {@code caseCall} with {@code partial} as its THEN value. */
  private static Expr applyCondition(Call caseCall, Expr partial) {
    return Call.of(
        Call.CASE,
        partial.type(),
        caseCall.getArgument(0),
        partial,
        ExpressionSimplifier.simplifyExpression(
            ((Literal) caseCall.getArgument(2)).value() == null
                ? Literal.ofNull(partial.type())
                : Exprs.buildCast(caseCall.getArgument(2), partial.type())));
  }
}
