package dev.setwise.rules.join;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.RecursiveScan;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.rewrite.PushFilters;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Replaces a join whose equalities are under an OR, and which would compare all pairs of rows, with
 * one equi-join for each disjunct.
 *
 * <pre>
 * Before                         After
 * Join a.x = b.x OR a.y = b.y    Union
 *                                  Join a.x = b.x
 *                                  Join a.y = b.y AND (a.x = b.x) IS NOT TRUE
 * </pre>
 *
 * <p>The anti-join of a multi-column NOT IN is such a join, because a NULL matches every value.
 * After the expansion, only the rows that have a NULL key are compared with all others.
 */
final class DisjunctiveJoinExpander {
  /** Fewer pairs are compared in less time than the inputs take to read again. */
  private static final double MIN_PAIR_COUNT = 1e7;

  private static final int MAX_DISJUNCT_COUNT = 8;

  /** Bounds the plan's size, which each expansion of a nested join multiplies. */
  private static final int MAX_COPIED_OPERATORS = 60;

  private final Join join;

  /** The conditions of the join other than the expanded one. */
  private final List<Expr> otherConditions;

  private DisjunctiveJoinExpander(Join join, Expr expandedCondition) {
    this.join = join;
    otherConditions = new ArrayList<>(join.getConditions());
    otherConditions.remove(expandedCondition);
  }

  /** Returns {@code joinTree} with its lowest such join expanded, or null if it has none. */
  static @Nullable Rel expandJoin(Rel joinTree, CardinalityEstimator estimator) {
    if (!JoinGraph.isGraphRoot(joinTree)) {
      return null;
    }
    for (Rel input : joinTree.getChildren()) {
      Rel expandedInput = expandJoin(input, estimator);
      if (expandedInput != null) {
        return PlanCopier.replaceSubtree(joinTree, input, expandedInput);
      }
    }
    if (joinTree instanceof Join join && isExpandable(join, estimator)) {
      for (Expr condition : join.getConditions()) {
        Rel expanded = new DisjunctiveJoinExpander(join, condition).expandCondition(condition);
        if (expanded != null) {
          return PushFilters.pushDownFilters(expanded);
        }
      }
    }
    return null;
  }

  private static boolean isExpandable(Join join, CardinalityEstimator estimator) {
    if (join.getJoinKind() == Join.JoinKind.FULL || !JoinKeys.of(join).left().isEmpty()) {
      return false;
    }
    List<Rel> operators = new ArrayList<>();
    join.forEachNode(operators::add);
    return operators.size() <= MAX_COPIED_OPERATORS
        && operators.stream().noneMatch(RecursiveScan.class::isInstance)
        && PlanCopier.isMovable(join)
        && ExprProperties.isRepeatable(join)
        && estimator.getEstimate(join.getLeft()).rowCount()
                * estimator.getEstimate(join.getRight()).rowCount()
            >= MIN_PAIR_COUNT;
  }

  private @Nullable Rel expandCondition(Expr condition) {
    List<Expr> disjuncts =
        Exprs.flattenOperands(Call.OR, condition).stream()
            .flatMap(DisjunctiveJoinExpander::splitInList)
            .toList();
    if (disjuncts.size() <= MAX_DISJUNCT_COUNT
        && disjuncts.stream().anyMatch(this::hasKey)
        && disjuncts.stream().allMatch(disjunct -> hasKey(disjunct) || filtersInput(disjunct))) {
      return expandDisjuncts(disjuncts);
    }
    JoinKeys keys = join.getJoinKind() == Join.JoinKind.ANTI ? findNotInKeys(condition) : null;
    return keys == null ? null : expandNotIn(keys);
  }

  /** Returns the equalities of {@code disjunct} if it is an IN list, or else {@code disjunct}. */
  private static Stream<Expr> splitInList(Expr disjunct) {
    return disjunct instanceof Call call && call.hasName(Call.IN)
        ? call.args().stream().skip(1).map(item -> Call.ofPredicate("=", call.getArgument(0), item))
        : Stream.of(disjunct);
  }

  private boolean hasKey(Expr disjunct) {
    return !findKeys(Exprs.splitConjuncts(disjunct)).left().isEmpty();
  }

  /**
   * Returns whether {@code disjunct} has a conjunct that becomes a filter of the right input, or of
   * either input of an inner join.
   */
  private boolean filtersInput(Expr disjunct) {
    return Exprs.splitConjuncts(disjunct).stream()
        .anyMatch(conjunct ->
            JoinKeys.referencesOnly(conjunct, join.getRight().getColumnSet())
                || (join.getJoinKind() == Join.JoinKind.INNER
                    && JoinKeys.referencesOnly(conjunct, join.getLeft().getColumnSet())));
  }

  private JoinKeys findKeys(List<Expr> conditions) {
    return JoinKeys.of(conditions, join.getLeft().getColumnSet(), join.getRight().getColumnSet());
  }

  private Rel expandDisjuncts(List<Expr> disjuncts) {
    List<Rel> branches = new ArrayList<>();
    List<Expr> conditions = new ArrayList<>(otherConditions);
    Rel unmatchedRows = join.getLeft();
    for (Expr disjunct : disjuncts) {
      if (join.getJoinKind().projectsRight()) {
        branches.add(
            new Join(
                Join.JoinKind.INNER,
                join.getLeft(),
                join.getRight(),
                concatConjuncts(disjunct, conditions)));
        conditions.add(Exprs.buildIsNotTrue(disjunct));
      } else if (join.getJoinKind() == Join.JoinKind.SEMI) {
        branches.add(joinWithCopy(Join.JoinKind.SEMI, unmatchedRows, disjunct));
      }
      if (join.getJoinKind() != Join.JoinKind.INNER) {
        unmatchedRows = joinWithCopy(Join.JoinKind.ANTI, unmatchedRows, disjunct);
      }
    }
    if (join.getJoinKind() == Join.JoinKind.LEFT) {
      branches.add(Project.appendNullColumns(unmatchedRows, join.getRight().getColumns()));
    }
    return join.getJoinKind() == Join.JoinKind.ANTI
        ? unmatchedRows
        : PlanCopier.buildUnionOfCopies(join.getColumns(), branches);
  }

  /** Returns the keys of a condition {@code (a.x <> b.x OR a.y <> b.y) IS NOT TRUE}, or null. */
  private @Nullable JoinKeys findNotInKeys(Expr condition) {
    if (!(condition instanceof Call negation
        && negation.hasName(Call.NOT)
        && negation.getArgument(0) instanceof Call test
        && test.hasName(Call.IS_TRUE))) {
      return null;
    }
    List<Expr> equalities = new ArrayList<>();
    for (Expr disjunct : Exprs.flattenOperands(Call.OR, test.getArgument(0))) {
      if (!(disjunct instanceof Call call && call.hasName("<>"))) {
        return null;
      }
      equalities.add(Call.ofPredicate("=", call.getArgument(0), call.getArgument(1)));
    }
    JoinKeys keys = findKeys(equalities);
    return keys.residualConditions().isEmpty() ? keys : null;
  }

  private Rel expandNotIn(JoinKeys keys) {
    List<Expr> equalities = new ArrayList<>();
    List<Expr> possibleMatches = new ArrayList<>();
    for (int i = 0; i < keys.left().size(); i++) {
      Expr leftKey = keys.left().get(i);
      Expr rightKey = keys.right().get(i);
      Expr equality = Call.ofPredicate("=", leftKey, rightKey);
      equalities.add(equality);
      possibleMatches.add(
          Exprs.buildOr(
              List.of(equality, Exprs.buildIsNull(leftKey), Exprs.buildIsNull(rightKey))));
    }
    Expr mayMatch = Exprs.buildAnd(possibleMatches);
    Rel nonNullRows = Filter.of(join.getLeft(), Exprs.mapAll(keys.left(), Exprs::buildIsNotNull));
    Rel unequalRows = joinWithCopy(Join.JoinKind.ANTI, nonNullRows, Exprs.buildAnd(equalities));
    Rel nullKeyRows = Filter.of(join.getLeft(), List.of(buildAnyIsNull(keys.left())));
    return PlanCopier.buildUnionOfCopies(
        join.getColumns(),
        List.of(
            joinWithCopy(
                Join.JoinKind.ANTI,
                unequalRows,
                Exprs.buildAnd(List.of(buildAnyIsNull(keys.right()), mayMatch))),
            joinWithCopy(Join.JoinKind.ANTI, nullKeyRows, mayMatch)));
  }

  private static Expr buildAnyIsNull(List<Expr> keys) {
    return Exprs.buildOr(Exprs.mapAll(keys, Exprs::buildIsNull));
  }

  /**
   * Joins {@code left} to a copy of the right input, on {@code condition} and the other conditions.
   */
  private Rel joinWithCopy(Join.JoinKind joinKind, Rel left, Expr condition) {
    PlanCopier.CopiedPlan right = PlanCopier.copyPlan(join.getRight());
    return new Join(
        joinKind,
        left,
        right.rel(),
        Exprs.mapAll(concatConjuncts(condition, otherConditions), right::mapToCopy));
  }

  private static List<Expr> concatConjuncts(Expr condition, List<Expr> conjuncts) {
    return Stream.concat(Exprs.splitConjuncts(condition).stream(), conjuncts.stream()).toList();
  }
}
