package dev.setwise.rules.heuristic;

import com.google.common.collect.Maps;
import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.RecursiveScan;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.TableFunctionScan;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.rewrite.MinMaxComparison;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * Filters the large input of a join by the extreme values of a small input at another site, if the
 * join has no key that could be sent to the large input's site.
 *
 * <pre>
 * Before                        After
 * Join o.day &gt;= w.first_day     Join o.day &gt;= w.first_day
 *   o                             Filter o.day &gt;= (SELECT min(first_day) FROM w) (o)
 *   w                             w
 * </pre>
 */
public final class RangeJoinBounds {
  private static final double MIN_LARGE_ROW_COUNT = 50_000;
  private static final double MAX_SMALL_ROW_COUNT = 5_000;

  /** Scanning this many rows again takes about as long as transferring one. */
  private static final double MAX_TABLE_SIZE_RATIO = 3;

  private RangeJoinBounds() {}

  /** Adds the bounds to the joins of {@code tree}, whose filters are already pushed down. */
  public static Rel addBounds(Rel tree) {
    return PlanCopier.rewriteBottomUp(
        tree, rel -> rel instanceof Join join ? addBounds(join) : rel);
  }

  private static Rel addBounds(Join join) {
    if (join.getJoinKind() == Join.JoinKind.FULL) {
      return join;
    }
    boolean filtersLeft =
        join.getJoinKind() == Join.JoinKind.INNER || join.getJoinKind() == Join.JoinKind.SEMI;
    for (int side = filtersLeft ? 0 : 1; side < 2; side++) {
      Rel large = join.getChild(side);
      Rel small = join.getChild(1 - side);
      List<Call> comparisons =
          join.getConditions().stream()
              .map(condition -> MinMaxComparison.orientComparison(condition, small.getColumnSet()))
              .filter(Objects::nonNull)
              .filter(comparison ->
                  JoinKeys.referencesOnly(comparison.getArgument(0), large.getColumnSet()))
              .toList();
      if (!comparisons.isEmpty()
          && comparisons.stream().noneMatch(RangeJoinBounds::isLookupKey)
          && isBeneficial(join, large, small)) {
        List<Rel> inputs = join.getChildren();
        inputs.set(side, Filter.of(large, buildBounds(comparisons, small)));
        return join.withInputs(inputs);
      }
    }
    return join;
  }

  /** Only a date or time that is truncated or converted is better served by a range. */
  private static boolean isLookupKey(Call comparison) {
    Expr value = comparison.getArgument(0);
    return comparison.hasName("=") && (value instanceof Column || !isDateTime(value));
  }

  private static boolean isDateTime(Expr value) {
    return Set.of(TypeKind.DATE, TypeKind.TIMESTAMP, TypeKind.TIMESTAMPTZ)
        .contains(value.type().kind());
  }

  /** The small input is computed twice, so it must be cheap and repeatable. */
  private static boolean isBeneficial(Join join, Rel large, Rel small) {
    if (join.isLateral()
        || !PlanCopier.isSelfContained(join)
        || ExprProperties.isFallibleOrVolatile(join)
        || !ExprProperties.isRepeatable(small)
        || small.anyMatch(rel -> rel instanceof Join || rel instanceof RecursiveScan)
        || CostModel.countTableRows(small) > MAX_TABLE_SIZE_RATIO * CostModel.countTableRows(large)
        || !small.anyMatch(leaf -> isRemoteLeaf(leaf, large))) {
      return false;
    }
    CardinalityEstimator estimator = new CardinalityEstimator(Map.of());
    return estimator.getEstimate(large).rowCount() >= MIN_LARGE_ROW_COUNT
        && estimator.getEstimate(small).rowCount() <= MAX_SMALL_ROW_COUNT;
  }

  private static boolean isRemoteLeaf(Rel leaf, Rel large) {
    return leaf instanceof Scan scan
        ? !large.anyMatch(rel ->
            rel instanceof Scan other
                && other.getTableProfile().site().equals(scan.getTableProfile().site()))
        : leaf instanceof TableFunctionScan;
  }

  private static List<Expr> buildBounds(List<Call> comparisons, Rel small) {
    PlanCopier.CopiedPlan copy = PlanCopier.copyPlan(small);
    Map<Column, AggregateCall> calls = new LinkedHashMap<>();
    List<Expr> bounds = new ArrayList<>();
    for (Call comparison : comparisons) {
      List<Expr> operands =
          List.of(comparison.getArgument(0), copy.mapToCopy(comparison.getArgument(1)));
      for (String operator :
          comparison.hasName("=") ? List.of(">=", "<=") : List.of(comparison.name())) {
        Expr bound =
            MinMaxComparison.buildPredicate(new Call(operator, operands, DataType.BOOLEAN), calls);
        if (bound != null) {
          bounds.add(bound);
        }
      }
    }
    CteDefinition extremes =
        new CteDefinition("bounds", new Aggregate(copy.rel(), List.of(), calls));
    Map<Column, Expr> values =
        Maps.toMap(calls.keySet(), column -> new InitPlanRef(extremes, column));
    return Exprs.mapAll(bounds, bound -> Exprs.substituteColumns(bound, values));
  }
}
