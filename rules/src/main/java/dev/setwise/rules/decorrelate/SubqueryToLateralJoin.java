package dev.setwise.rules.decorrelate;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.analysis.NullabilityAnalyzer;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.rewrite.ExpressionSimplifier;
import dev.setwise.rules.rewrite.PushFilters;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Replaces the subqueries in one operator's expressions by joins with its input.
 *
 * <pre>
 * Before                                After
 * Filter EXISTS (q)                     SEMI JOIN (input, q)
 * Project (SELECT v FROM q)             Project single_value(n, v)
 *                                         LEFT JOIN (input, Aggregate n = count(*), v (q))
 * </pre>
 */
final class SubqueryToLateralJoin {
  private SubqueryToLateralJoin() {}

  static Rel rewriteOperator(Rel rel, boolean optimize) {
    if (rel.getExpressions().stream().noneMatch(SubqueryToLateralJoin::hasSubquery)) {
      return rel;
    }
    if (rel instanceof Project project) {
      SubqueryJoinBuilder joinBuilder = new SubqueryJoinBuilder(rel.getChild(), optimize);
      Map<Column, Expr> lifted = new LinkedHashMap<>(project.getAssignments());
      lifted.replaceAll((_, value) -> joinBuilder.replaceSubqueries(value));
      return new Project(joinBuilder.buildJoinedInput(), lifted);
    }
    Rel lifted =
        rel instanceof Join join
            ? rewriteJoin(join, optimize)
            : rewriteFilter(rel.getChild(), rel.getExpressions(), optimize);
    return Project.selectColumns(lifted, rel.getColumns());
  }

  static boolean hasSubquery(Expr expr) {
    return Exprs.anyMatch(expr, Subquery.class::isInstance);
  }

  private static Rel rewriteFilter(Rel input, List<Expr> conditions, boolean optimize) {
    List<Expr> remainingConjuncts = ExpressionSimplifier.simplifyConjuncts(conditions);
    Rel rel =
        Filter.of(
            input,
            PushFilters.extractMatching(
                remainingConjuncts,
                conjunct ->
                    !hasSubquery(conjunct) && !ExprProperties.isFallibleOrVolatile(conjunct)));
    List<Expr> residualPredicates = new ArrayList<>();
    for (Expr predicate : remainingConjuncts) {
      Rel joined = buildSemiJoin(rel, predicate, optimize);
      if (joined == null) {
        residualPredicates.add(predicate);
      } else {
        rel = joined;
      }
    }
    SubqueryJoinBuilder joinBuilder = new SubqueryJoinBuilder(rel, optimize);
    List<Expr> predicates = Exprs.mapAll(residualPredicates, joinBuilder::replaceSubqueries);
    return Filter.of(joinBuilder.buildJoinedInput(), predicates);
  }

  /**
   * Builds the semi-join or anti-join for a {@code predicate} that consists only of a subquery.
   * Returns null otherwise.
   */
  private static @Nullable Rel buildSemiJoin(Rel input, Expr predicate, boolean optimize) {
    boolean negated = predicate instanceof Call call && call.hasName(Call.NOT);
    if (!((negated ? ((Call) predicate).getArgument(0) : predicate) instanceof Subquery subquery)
        || subquery.subqueryType() == Subquery.SubqueryType.SCALAR
        || hasSubquery(subquery.expr())) {
      return null;
    }
    Rel subqueryPlan = SubqueryRewriter.toJoins(subquery.rel(), optimize);
    boolean isUncorrelated = PlanCopier.isSelfContained(subqueryPlan);
    Expr matchCondition = subquery.expr();
    boolean isEquiJoin =
        matchCondition instanceof Call call && (call.hasName("=") || call.hasName(Call.AND));
    if (optimize && isUncorrelated && !isEquiJoin) {
      return null;
    }
    if (negated && canBeNull(matchCondition, input, subqueryPlan)) {
      // An UNKNOWN match also removes the row, and such a condition cannot be a join key.
      if (optimize && isUncorrelated && ((Call) matchCondition).hasName("=")) {
        return null;
      }
      matchCondition = Exprs.buildIsNotTrue(Exprs.buildNot(matchCondition));
    }
    return new Join(
        negated ? Join.JoinKind.ANTI : Join.JoinKind.SEMI,
        input,
        subqueryPlan,
        Exprs.splitConjuncts(matchCondition));
  }

  private static boolean canBeNull(Expr matchCondition, Rel input, Rel subqueryPlan) {
    return !Exprs.splitConjuncts(matchCondition).stream()
        .allMatch(predicate ->
            predicate instanceof Call call
                && call.isComparison()
                && call.args().stream()
                    .allMatch(arg ->
                        NullabilityAnalyzer.isNeverNull(arg, input)
                            || NullabilityAnalyzer.isNeverNull(arg, subqueryPlan)));
  }

  private static Rel rewriteJoin(Join join, boolean optimize) {
    List<Expr> joinConditions = ExpressionSimplifier.simplifyConjuncts(join.getConditions());
    if (join.getJoinKind() == Join.JoinKind.INNER) {
      return rewriteFilter(
          new Join(join.getJoinKind(), join.getLeft(), join.getRight(), List.of()),
          joinConditions,
          optimize);
    }
    Set<Column> referencedColumns = Exprs.getReferencedColumns(findSubqueries(joinConditions));
    for (int side = 1; side >= 0; side--) {
      if (Collections.disjoint(referencedColumns, join.getChild(1 - side).getColumnSet())) {
        SubqueryJoinBuilder joinBuilder = new SubqueryJoinBuilder(join.getChild(side), optimize);
        List<Expr> predicates = Exprs.mapAll(joinConditions, joinBuilder::replaceSubqueries);
        Rel joined = joinBuilder.buildJoinedInput();
        if (Collections.disjoint(
            joined.getOuterColumns(), join.getChild(1 - side).getColumnSet())) {
          return side == 0
              ? new Join(join.getJoinKind(), joined, join.getRight(), predicates)
              : new Join(join.getJoinKind(), join.getLeft(), joined, predicates);
        }
      }
    }
    return join.getJoinKind() == Join.JoinKind.FULL
        ? rewriteFullJoin(join, optimize)
        : new Join(
            join.getJoinKind(),
            join.getLeft(),
            rewriteFilter(join.getRight(), joinConditions, optimize),
            List.of());
  }

  private static List<Expr> findSubqueries(List<Expr> predicates) {
    List<Expr> subqueryExprs = new ArrayList<>();
    predicates.forEach(predicate -> Exprs.forEachNode(predicate, subqueryExprs::add));
    subqueryExprs.removeIf(subexpression -> !(subexpression instanceof Subquery));
    return subqueryExprs;
  }

  /**
   * Rewrites a FULL JOIN, which cannot be lateral, as the union of a LEFT JOIN and the unmatched
   * right rows.
   */
  private static Rel rewriteFullJoin(Join join, boolean optimize) {
    Rel matchingRight = rewriteFilter(join.getRight(), join.getConditions(), optimize);
    PlanCopier.CopiedPlan leftJoinCopy =
        PlanCopier.copyPlan(new Join(Join.JoinKind.LEFT, join.getLeft(), matchingRight, List.of()));
    Rel matchingLeft = rewriteFilter(join.getLeft(), join.getConditions(), optimize);
    List<Column> nullColumns =
        join.getLeft().getColumns().stream().map(Column::createCopy).toList();
    PlanCopier.CopiedPlan antiJoinCopy =
        PlanCopier.copyPlan(new Join(Join.JoinKind.ANTI, join.getRight(), matchingLeft, List.of()));
    List<Column> nullExtendedColumns = new ArrayList<>(nullColumns);
    join.getRight()
        .getColumns()
        .forEach(column -> nullExtendedColumns.add(antiJoinCopy.mapToCopy(column)));
    return new Union(
        join.getColumns(),
        List.of(leftJoinCopy.rel(), Project.appendNullColumns(antiJoinCopy.rel(), nullColumns)),
        List.of(
            join.getColumns().stream().map(leftJoinCopy::mapToCopy).toList(), nullExtendedColumns));
  }
}
