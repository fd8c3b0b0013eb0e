package dev.setwise.rules.decorrelate;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Values;
import dev.setwise.rules.rewrite.ExpressionSimplifier;
import dev.setwise.rules.rewrite.PushFilters;
import dev.setwise.rules.rewrite.RewriteRule;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Moves the filters and projections of a single-row lateral query above the join.
 *
 * <pre>
 * Before                              After
 * JOIN LATERAL                        Filter n &gt; 1
 *   o                                   LEFT JOIN LATERAL
 *   Filter n &gt; 1                          o
 *     Aggregate n = count(*) (q)          Aggregate n = count(*) (q)
 * </pre>
 *
 * <p>An aggregate without GROUP BY returns a row even for empty input, so an inner join to it must
 * preserve that outer row.
 */
final class FlattenOneRowLateral extends RewriteRule<Join> {
  FlattenOneRowLateral() {
    super(Join.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Join join) {
    Deque<Rel> chain = new ArrayDeque<>();
    Rel base = join.getRight();
    for (; base instanceof Project || base instanceof Filter; base = base.getChild()) {
      chain.push(base);
    }
    boolean isScalarAggregate =
        base instanceof Aggregate aggregate && aggregate.getGroupColumns().isEmpty();
    boolean isSingleRowValues =
        base instanceof Values constants && constants.getTuples().size() == 1;
    List<Expr> remainingConditions = new ArrayList<>(join.getConditions());
    List<Expr> guards =
        PushFilters.extractMatching(remainingConditions, predicate -> isGuard(predicate, join));
    boolean isAlreadyFlat =
        isScalarAggregate
            && chain.isEmpty()
            && remainingConditions.isEmpty()
            && join.getJoinKind() == Join.JoinKind.LEFT;
    if (!join.isLateral() || isAlreadyFlat || !(isScalarAggregate || isSingleRowValues)) {
      return null;
    }
    Map<Column, Expr> values = Project.createIdentityAssignments(base.getColumns());
    for (int i = 0; isSingleRowValues && i < base.getColumns().size(); i++) {
      values.put(base.getColumns().get(i), base.getExpressions().get(i));
    }
    List<Expr> predicates = new ArrayList<>(guards);
    for (Rel operator : chain) {
      Map<Column, Expr> inputValues = Map.copyOf(values);
      List<Expr> inlined =
          Exprs.mapAll(
              operator.getExpressions(), expr -> Exprs.substituteColumns(expr, inputValues));
      if (operator instanceof Filter) {
        predicates.addAll(inlined);
      } else {
        values.clear();
        for (int i = 0; i < inlined.size(); i++) {
          values.put(operator.getColumns().get(i), inlined.get(i));
        }
      }
    }
    remainingConditions.forEach(
        predicate -> predicates.add(Exprs.substituteColumns(predicate, values)));
    if (!isScalarAggregate) {
      return applyAboveJoin(join, join.getLeft(), predicates, values);
    }
    // The aggregate's columns are copied, because they may be join outputs, which are redefined
    // here.
    Map<Column, Column> columnCopies = new HashMap<>();
    base.getColumns().forEach(column -> columnCopies.put(column, column.createCopy()));
    UnaryOperator<Expr> rename = expr -> Exprs.substituteColumns(expr, columnCopies);
    values.replaceAll((_, value) -> rename.apply(value));
    Rel joinedInput =
        new Join(Join.JoinKind.LEFT, join.getLeft(), base.mapExpressions(rename), guards);
    return applyAboveJoin(join, joinedInput, Exprs.mapAll(predicates, rename), values);
  }

  /**
   * Returns whether {@code predicate} references no right column, so that it only selects the left
   * rows for which the right input is evaluated.
   */
  static boolean isGuard(Expr predicate, Join join) {
    return Collections.disjoint(
        Exprs.getReferencedColumns(predicate), join.getRight().getColumnSet());
  }

  private static Rel applyAboveJoin(
      Join join, Rel joinedInput, List<Expr> predicates, Map<Column, Expr> values) {
    Expr combinedPredicate = Literal.TRUE;
    for (int i = predicates.size() - 1; i >= 0; i--) {
      combinedPredicate =
          ExpressionSimplifier.simplifyExpression(
              i == predicates.size() - 1
                  ? predicates.get(i)
                  : Exprs.buildCaseWhen(predicates.get(i), combinedPredicate));
    }
    Expr matchPredicate = combinedPredicate;
    return switch (join.getJoinKind()) {
      case INNER -> Project.appendColumns(Filter.of(joinedInput, predicates), values);
      case SEMI -> Filter.of(joinedInput, predicates);
      case ANTI -> new Filter(joinedInput, List.of(Exprs.buildIsNotTrue(matchPredicate)));
      case LEFT, FULL -> {
        values.replaceAll((_, value) ->
            ExpressionSimplifier.simplifyExpression(Exprs.buildCaseWhen(matchPredicate, value)));
        yield Project.appendColumns(joinedInput, values);
      }
    };
  }
}
