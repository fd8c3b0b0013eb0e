package dev.setwise.core.sql;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.KeyFilter;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.RecursiveScan;
import dev.setwise.core.algebra.RecursiveUnion;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import java.util.List;

/**
 * Arranges the step of a recursive query for an engine that accepts the recursive reference only as
 * the first table of the step's own FROM clause, and not in a derived table or a subquery.
 */
final class FlatRecursiveStep {

  private FlatRecursiveStep() {}

  /**
   * Returns the step of {@code recursion} with its {@link RecursiveScan} as the leading input of
   * every join. Throws {@link Inexact} if an operator above that scan needs a derived table.
   */
  static Rel flattenStep(RecursiveUnion recursion) {
    if (!recursion.getOuterColumns().isEmpty()
        || recursion.anyMatch(rel -> !rel.equals(recursion) && rel instanceof RecursiveUnion)
        || recursion.anyMatch(rel ->
            rel instanceof RecursiveScan scan
                && !scan.getRecursionId().equals(recursion.getRecursionId()))) {
      throw new Inexact("a correlated or nested recursive query");
    }
    return flattenOperator(recursion.getChild(1), true);
  }

  /** {@code isSelectList} is true if no expression is evaluated over the result of {@code rel}. */
  private static Rel flattenOperator(Rel rel, boolean isSelectList) {
    boolean needsFence = ExprProperties.isFallibleOrVolatile(rel);
    return switch (rel) {
      case RecursiveScan _ -> rel;
      case Filter _, KeyFilter _ when !needsFence ->
          rel.mapChildren(input -> flattenOperator(input, false));
      case Project _
          when !needsFence
              || (isSelectList && !ConstantFoldingAnalyzer.mayFailDuringPlanning(rel)) -> {
        boolean hasCalls = rel.getExpressions().stream().anyMatch(Call.class::isInstance);
        yield rel.mapChildren(input -> flattenOperator(input, isSelectList && !hasCalls));
      }
      case Join join when !needsFence && !join.isLateral() -> flattenJoin(join);
      default -> throw createNestingError();
    };
  }

  private static Rel flattenJoin(Join join) {
    int side = join.getLeft().anyMatch(RecursiveScan.class::isInstance) ? 0 : 1;
    boolean isInner = join.getJoinKind() == Join.JoinKind.INNER;
    if (!isInner && (side == 1 || join.getJoinKind() == Join.JoinKind.FULL)) {
      throw createNestingError();
    }
    List<Rel> inputs = join.getChildren();
    inputs.set(side, flattenOperator(inputs.get(side), false));
    return ((Join) join.withInputs(inputs)).withLeadingInput(isInner ? side : -1);
  }

  private static Inexact createNestingError() {
    return new Inexact("a recursive reference in a derived table");
  }
}
