package dev.setwise.rules.cost;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Scan;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.rules.rewrite.ExpressionSimplifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Estimates the selectivity of predicates. */
public final class SelectivityEstimator {
  private static final double DEFAULT_SELECTIVITY = 0.3;
  private static final double PATTERN_SELECTIVITY = 0.05;
  private static final double DEFAULT_RANGE_SELECTIVITY = 0.05;

  private SelectivityEstimator() {}

  /**
   * Estimates the selectivity of a conjunction. Predicates are assumed to be independent, except
   * for the two bounds of a range.
   */
  public static double estimateSelectivity(List<Expr> predicates, CardinalityEstimate input) {
    double selectivity = 1;
    Map<Expr, double[]> ranges = new HashMap<>();
    for (Expr predicate : predicates) {
      if (predicate instanceof Call call && isRange(call)) {
        Call bound = normalizeComparison(call);
        double[] boundSelectivities =
            ranges.computeIfAbsent(bound.getArgument(0), _ -> new double[] {1, 1});
        int boundIndex = bound.name().startsWith("<") ? 1 : 0;
        double boundSelectivity = estimateBoundSelectivity(bound, input);
        boundSelectivities[boundIndex] =
            Double.isNaN(boundSelectivity)
                ? boundSelectivity
                : Math.min(boundSelectivities[boundIndex], boundSelectivity);
      } else {
        selectivity *= estimateSelectivity(predicate, input);
      }
    }
    for (Map.Entry<Expr, double[]> range : ranges.entrySet()) {
      double[] boundSelectivities = range.getValue();
      double rangeSelectivity = boundSelectivities[0] + boundSelectivities[1] - 1;
      double defaultSelectivity =
          Double.isNaN(boundSelectivities[0]) && Double.isNaN(boundSelectivities[1])
              ? DEFAULT_RANGE_SELECTIVITY
              : DEFAULT_SELECTIVITY;
      double minSelectivity = 1 / input.getStatistics(range.getKey()).domainSize();
      selectivity *=
          Double.isNaN(rangeSelectivity)
              ? defaultSelectivity
              : Math.max(rangeSelectivity, Math.min(minSelectivity, 0.01));
    }
    return selectivity;
  }

  /** Estimates how many values of {@code column} satisfy {@code predicates} on that column. */
  static double estimateAcceptedValues(
      Column column, List<Expr> predicates, CardinalityEstimate input) {
    for (Expr predicate : predicates) {
      if (predicate instanceof Call call
          && (call.hasName("=") || call.hasName(Call.IN))
          && call.getArgument(0).equals(column)) {
        return call.args().size() - 1;
      }
    }
    return input.getStatistics(column).domainSize() * estimateSelectivity(predicates, input);
  }

  private static boolean isRange(Call call) {
    return call.isComparison()
        && !call.hasName("=")
        && !call.hasName("<>")
        && Exprs.getReferencedColumns(call.getArgument(0)).isEmpty()
            != Exprs.getReferencedColumns(call.getArgument(1)).isEmpty();
  }

  private static Call normalizeComparison(Call call) {
    return Exprs.getReferencedColumns(call.getArgument(0)).isEmpty()
        ? Call.ofPredicate(
            ExpressionSimplifier.commuteOperator(call.name()),
            call.getArgument(1),
            call.getArgument(0))
        : call;
  }

  private static double estimateBoundSelectivity(Call bound, CardinalityEstimate input) {
    double fractionBelow =
        ValueFrequencyEstimator.estimateFractionBelow(
            input.getStatistics(bound.getArgument(0)),
            bound.getArgument(1),
            bound.hasName("<=") || bound.hasName(">"));
    return bound.name().startsWith("<") ? fractionBelow : 1 - fractionBelow;
  }

  private static double estimateSelectivity(Expr predicate, CardinalityEstimate input) {
    if (!(predicate instanceof Call call)) {
      return predicate instanceof Literal ? (predicate.equals(Literal.TRUE) ? 1 : 0) : 0.5;
    }
    return switch (call.name()) {
      case Call.AND -> estimateSelectivity(call.args(), input);
      case Call.OR -> {
        double noMatchProbability = 1;
        for (Expr disjunct : call.args()) {
          noMatchProbability *= 1 - estimateSelectivity(List.of(disjunct), input);
        }
        yield 1 - noMatchProbability;
      }
      case Call.NOT -> 1 - Math.min(0.99, estimateSelectivity(List.of(call.getArgument(0)), input));
      case Call.IS_TRUE -> estimateSelectivity(List.of(call.getArgument(0)), input);
      case Call.IS_NULL -> Math.max(0.005, input.getStatistics(call.getArgument(0)).nullFraction());
      case Call.IN -> {
        ColumnStatistics column = input.getStatistics(call.getArgument(0));
        double selectivity = 0;
        for (Expr item : call.args().subList(1, call.args().size())) {
          selectivity += ValueFrequencyEstimator.estimateEqualFraction(column, item);
        }
        yield Math.min(1, selectivity);
      }
      case "=", Call.IS_NOT_DISTINCT_FROM -> estimateEqualitySelectivity(call, input);
      case "<>" -> {
        boolean hasDistribution = input.getStatistics(call.getArgument(0)).distribution() != null;
        yield 1 - Math.min(hasDistribution ? 0.999 : 0.5, estimateEqualitySelectivity(call, input));
      }
      case "like", "ilike", "~", "starts_with" -> PATTERN_SELECTIVITY;
      default -> call.isComparison() ? 0.45 : DEFAULT_SELECTIVITY;
    };
  }

  private static double estimateEqualitySelectivity(Call call, CardinalityEstimate input) {
    for (int side = 0; side < 2; side++) {
      if (call.getArgument(1 - side) instanceof Literal literal) {
        return ValueFrequencyEstimator.estimateEqualFraction(
            input.getStatistics(call.getArgument(side)), literal);
      }
    }
    return 1
        / Math.max(
            input.getStatistics(call.getArgument(0)).domainSize(),
            input.getStatistics(call.getArgument(1)).domainSize());
  }

  /** Returns the predicates that an index of {@code scan} can evaluate, by indexed column. */
  public static Map<Column, List<Expr>> findSargablePredicates(List<Expr> predicates, Scan scan) {
    Map<Column, List<Expr>> predicatesByColumn = new LinkedHashMap<>();
    for (Expr predicate : predicates) {
      Column column = findIndexedColumn(predicate, scan);
      if (column != null) {
        predicatesByColumn.computeIfAbsent(column, _ -> new ArrayList<>()).add(predicate);
      }
    }
    return predicatesByColumn;
  }

  /** Returns the indexed column that {@code predicate} restricts to some ranges, or null. */
  private static @Nullable Column findIndexedColumn(Expr predicate, Scan scan) {
    if (!(predicate instanceof Call originalCall)) {
      return null;
    }
    if (originalCall.hasName(Call.OR)) {
      Set<Column> columns =
          findSargablePredicates(Exprs.splitConjuncts(originalCall.getArgument(0)), scan).keySet();
      for (Expr disjunct : originalCall.args().subList(1, originalCall.args().size())) {
        if (columns.isEmpty()) {
          break;
        }
        columns.retainAll(findSargablePredicates(Exprs.splitConjuncts(disjunct), scan).keySet());
      }
      return columns.stream().findFirst().orElse(null);
    }
    Call call = originalCall.isComparison() ? normalizeComparison(originalCall) : originalCall;
    return ((call.isComparison() && !call.hasName("<>"))
                || call.hasName(Call.IN)
                || isPrefixMatch(call))
            && call.getArgument(0) instanceof Column column
            && scan.getColumnSet().contains(column)
            && Collections.disjoint(
                Exprs.getReferencedColumns(call.args().subList(1, call.args().size())),
                scan.getColumnSet())
            && KeyPushdownTarget.findIndex(scan, List.of(column)) != null
        ? column
        : null;
  }

  private static boolean isPrefixMatch(Call call) {
    return call.hasName("like")
        && call.getArgument(1) instanceof Literal literal
        && literal.value() instanceof String pattern
        && !pattern.startsWith("%")
        && !pattern.startsWith("_");
  }
}
