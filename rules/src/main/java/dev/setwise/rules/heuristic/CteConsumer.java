package dev.setwise.rules.heuristic;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.JoinKeys;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One reference to a materialized CTE.
 *
 * @param predicates the conditions of the filter directly above {@code scan}
 * @param aggregate the aggregate directly above {@code scan} or that filter, or null
 * @param ignoresDuplicates whether duplicate rows of {@code scan} have no effect on the result
 */
record CteConsumer(
    CteScan scan, List<Expr> predicates, @Nullable Aggregate aggregate, boolean ignoresDuplicates) {

  static void forEachConsumer(Rel tree, Consumer<CteConsumer> action) {
    forEachConsumer(tree, null, false, action);
  }

  private static void forEachConsumer(
      Rel rel, @Nullable Rel parent, boolean ignoresDuplicates, Consumer<CteConsumer> action) {
    boolean isDeterministic = rel.getExpressions().stream().noneMatch(ExprProperties::isVolatile);
    if ((rel instanceof Filter ? rel.getChild() : rel) instanceof CteScan scan) {
      action.accept(
          new CteConsumer(
              scan,
              rel.getExpressions(),
              parent instanceof Aggregate aggregate ? aggregate : null,
              ignoresDuplicates && isDeterministic));
      return;
    }
    for (Rel input : rel.getChildren()) {
      boolean inputIgnoresDuplicates =
          switch (rel) {
            case Join join ->
                ignoresDuplicates
                    || (!join.getJoinKind().projectsRight() && input.equals(join.getRight()));
            case Aggregate aggregate -> aggregate.getCalls().isEmpty();
            case Filter _, Project _, Union _ -> ignoresDuplicates;
            default -> false;
          };
      forEachConsumer(input, rel, inputIgnoresDuplicates && isDeterministic, action);
    }
  }

  /** Returns {@code expr}, which is over the scan's columns, over the definition's columns. */
  Expr mapToDefinition(Expr expr) {
    return Exprs.substituteColumns(expr, scan.getSourceColumns());
  }

  /**
   * Returns the predicates that the definition can evaluate, over its columns. An init plan is
   * excluded because it may read the same CTE.
   */
  Expr getPushablePredicate() {
    return Exprs.buildAnd(
        predicates.stream()
            .filter(predicate ->
                JoinKeys.referencesOnly(predicate, scan.getColumnSet())
                    && !ExprProperties.isFallibleOrVolatile(predicate)
                    && !Exprs.anyMatch(predicate, InitPlanRef.class::isInstance))
            .map(this::mapToDefinition)
            .toList());
  }
}
