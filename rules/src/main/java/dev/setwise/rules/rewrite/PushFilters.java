package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.rules.analysis.NullabilityAnalyzer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Pushes each predicate down as close to the table scans as possible.
 *
 * <p>A fallible predicate is never pushed below a join or an aggregate, which may remove the row on
 * which it would fail. The exception is the only key of a join: see {@link FallibleJoinKeys}.
 */
public final class PushFilters {
  private PushFilters() {}

  public static Rel pushDownFilters(Rel rel) {
    return pushDownFilters(rel, List.of());
  }

  private static Rel pushDownFilters(Rel rel, List<Expr> predicates) {
    if (rel instanceof Filter filter) {
      List<Expr> allPredicates = new ArrayList<>(filter.getConditions());
      allPredicates.addAll(predicates);
      List<Expr> movablePredicates = ExpressionSimplifier.simplifyConjuncts(allPredicates);
      List<Expr> volatilePredicates =
          extractMatching(movablePredicates, ExprProperties::isVolatile);
      return Filter.of(pushDownFilters(rel.getChild(), movablePredicates), volatilePredicates);
    } else if (rel instanceof Join join) {
      return pushIntoJoin(join, predicates);
    } else if (rel instanceof Union union) {
      List<Rel> inputs = new ArrayList<>();
      for (int i = 0; i < union.getSourceColumns().size(); i++) {
        inputs.add(
            pushDownFilters(
                union.getChild(i), substituteColumns(predicates, union.getInputMapping(i))));
      }
      return union.withInputs(inputs);
    }
    List<Expr> retainedPredicates = new ArrayList<>(predicates);
    List<Expr> pushablePredicates =
        extractMatching(retainedPredicates, predicate -> canPushThrough(predicate, rel));
    for (Expr implied :
        PredicateInference.inferFromDisjunctions(retainedPredicates, getKeyColumns(rel))) {
      pushablePredicates.addAll(ExpressionSimplifier.simplifyConjuncts(List.of(implied)));
    }
    List<Expr> pushedPredicates =
        rel instanceof Project project
            ? substituteColumns(pushablePredicates, project.getAssignments())
            : pushablePredicates;
    return Filter.of(
        rel.mapExpressions(ExpressionSimplifier::simplifyExpression)
            .mapChildren(input -> pushDownFilters(input, pushedPredicates)),
        retainedPredicates);
  }

  private static boolean canPushThrough(Expr predicate, Rel rel) {
    return switch (rel) {
      case Project project -> MergeProjects.canInline(List.of(predicate), project);
      case Sort sort -> !sort.hasLimitOrOffset();
      case Aggregate _, Window _ ->
          !ExprProperties.mayFail(predicate)
              && JoinKeys.referencesOnly(predicate, getKeyColumns(rel));
      default -> false;
    };
  }

  /** Returns the columns that are constant within each group or window partition of {@code rel}. */
  private static Set<Column> getKeyColumns(Rel rel) {
    Set<Column> keyColumns = new HashSet<>();
    if (rel instanceof Aggregate aggregate) {
      keyColumns.addAll(aggregate.getGroupColumns());
    } else if (rel instanceof Window window) {
      keyColumns.addAll(window.getChild().getColumns());
      window.getCalls().values().forEach(call -> keyColumns.retainAll(call.partition()));
    }
    return keyColumns;
  }

  private static Rel pushIntoJoin(Join original, List<Expr> predicates) {
    Join join = simplifyOuterJoin(original, predicates);
    Join.JoinKind joinKind = join.getJoinKind();
    Set<Column> leftColumns = join.getLeft().getColumnSet();
    Set<Column> rightColumns = join.getRight().getColumnSet();
    List<Expr> joinConditions = ExpressionSimplifier.simplifyConjuncts(join.getConditions());
    List<Expr> retainedPredicates = new ArrayList<>(predicates);
    List<Expr> leftPredicates = new ArrayList<>();
    List<Expr> rightPredicates = new ArrayList<>();
    if (joinKind == Join.JoinKind.INNER) {
      joinConditions.addAll(retainedPredicates);
      joinConditions = widenKeys(join, ExpressionSimplifier.simplifyConjuncts(joinConditions));
      retainedPredicates = extractMatching(joinConditions, ExprProperties::isFallibleOrVolatile);
    } else {
      boolean hasKey = !JoinKeys.of(joinConditions, leftColumns, rightColumns).left().isEmpty();
      joinConditions.replaceAll(condition ->
          hasKey || FallibleJoinKeys.splitEquality(condition, join) == null
              ? WidenJoinKeys.widenComparison(condition, join)
              : condition);
    }
    boolean filtersLeft = joinKind == Join.JoinKind.INNER || joinKind == Join.JoinKind.SEMI;
    if (joinKind != Join.JoinKind.FULL) {
      List<Expr> allPredicates = new ArrayList<>(joinConditions);
      allPredicates.addAll(retainedPredicates);
      leftPredicates.addAll(
          extractMatching(retainedPredicates, predicate -> canPushToInput(predicate, leftColumns)));
      leftPredicates.addAll(
          extractMatching(
              retainedPredicates,
              predicate ->
                  FallibleJoinKeys.isOnlyJoinKey(join.getLeft(), predicate, allPredicates)));
      if (joinKind == Join.JoinKind.INNER) {
        rightPredicates.addAll(
            extractMatching(
                retainedPredicates,
                predicate ->
                    FallibleJoinKeys.isOnlyJoinKey(join.getRight(), predicate, allPredicates)));
      }
      leftPredicates.addAll(
          PredicateInference.inferFromDisjunctions(retainedPredicates, leftColumns));
      if (filtersLeft) {
        leftPredicates.addAll(
            extractMatching(joinConditions, predicate -> canPushToInput(predicate, leftColumns)));
        leftPredicates.addAll(
            PredicateInference.inferFromDisjunctions(joinConditions, leftColumns));
      }
      rightPredicates.addAll(
          extractMatching(joinConditions, predicate -> canPushToInput(predicate, rightColumns)));
      rightPredicates.addAll(
          PredicateInference.inferFromDisjunctions(joinConditions, rightColumns));
      rightPredicates.addAll(PredicateInference.inferNotNull(joinConditions, join.getRight()));
      if (filtersLeft) {
        leftPredicates.addAll(PredicateInference.inferNotNull(joinConditions, join.getLeft()));
      }
      JoinKeys keys = JoinKeys.of(joinConditions, leftColumns, rightColumns);
      rightPredicates.addAll(
          PredicateInference.inferTransitivePredicates(
              keys.left(), join.getLeft(), leftPredicates, keys.right()));
      if (filtersLeft) {
        leftPredicates.addAll(
            PredicateInference.inferTransitivePredicates(
                keys.right(), join.getRight(), rightPredicates, keys.left()));
      }
    } else {
      JoinKeys keys = JoinKeys.of(joinConditions, leftColumns, rightColumns);
      leftPredicates.addAll(
          PredicateInference.inferFromMergedKeys(predicates, keys.left(), keys.right()));
      rightPredicates.addAll(
          PredicateInference.inferFromMergedKeys(predicates, keys.right(), keys.left()));
    }
    Rel left =
        pushDownFilters(join.getLeft(), ExpressionSimplifier.simplifyConjuncts(leftPredicates));
    Rel right =
        pushDownFilters(join.getRight(), ExpressionSimplifier.simplifyConjuncts(rightPredicates));
    return FallibleJoinKeys.buildJoin(
        new Join(joinKind, left, right, joinConditions), retainedPredicates);
  }

  /** Widens each of {@code conditions} that is not the only key of a join in {@code join}. */
  private static List<Expr> widenKeys(Join join, List<Expr> conditions) {
    return Exprs.mapAll(
        conditions,
        condition ->
            !ExprProperties.mayFail(condition)
                    || FallibleJoinKeys.isOnlyJoinKey(join, condition, conditions)
                ? condition
                : WidenJoinKeys.widenComparison(condition, join));
  }

  /**
   * Converts an outer join to an inner join, or FULL to LEFT, if {@code predicates} reject its
   * null-extended rows.
   */
  private static Join simplifyOuterJoin(Join join, List<Expr> predicates) {
    boolean isFullJoin = join.getJoinKind() == Join.JoinKind.FULL;
    if (!isFullJoin && join.getJoinKind() != Join.JoinKind.LEFT) {
      return join;
    }
    boolean nullExtendsRight =
        !NullabilityAnalyzer.rejectsNulls(predicates, join.getRight().getColumnSet());
    boolean nullExtendsLeft =
        isFullJoin && !NullabilityAnalyzer.rejectsNulls(predicates, join.getLeft().getColumnSet());
    if (nullExtendsLeft) {
      return nullExtendsRight
          ? join
          : new Join(Join.JoinKind.LEFT, join.getRight(), join.getLeft(), join.getConditions());
    }
    Join.JoinKind joinKind = nullExtendsRight ? Join.JoinKind.LEFT : Join.JoinKind.INNER;
    return new Join(joinKind, join.getLeft(), join.getRight(), join.getConditions());
  }

  private static boolean canPushToInput(Expr predicate, Set<Column> inputColumns) {
    return inputColumns.containsAll(Exprs.getReferencedColumns(predicate))
        && !ExprProperties.isFallibleOrVolatile(predicate);
  }

  private static List<Expr> substituteColumns(List<Expr> predicates, Map<Column, Expr> values) {
    return ExpressionSimplifier.simplifyConjuncts(
        Exprs.mapAll(predicates, predicate -> Exprs.substituteColumns(predicate, values)));
  }

  /** Removes the elements of {@code predicates} that match {@code selector}, and returns them. */
  public static List<Expr> extractMatching(List<Expr> predicates, Predicate<Expr> selector) {
    List<Expr> extracted = new ArrayList<>();
    predicates.removeIf(predicate -> selector.test(predicate) && extracted.add(predicate));
    return extracted;
  }
}
