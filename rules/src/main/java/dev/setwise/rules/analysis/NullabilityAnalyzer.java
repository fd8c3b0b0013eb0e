package dev.setwise.rules.analysis;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.function.FunctionResolver;
import java.util.List;
import java.util.Set;

/** Derives null propagation, null rejection and non-nullability of expressions. */
public final class NullabilityAnalyzer {
  private NullabilityAnalyzer() {}

  /** Returns whether {@code expr} is NULL when all of {@code nullColumns} are NULL. */
  public static boolean propagatesNull(Expr expr, Set<Column> nullColumns) {
    if (expr instanceof Column column) {
      return nullColumns.contains(column);
    }
    if (!(expr instanceof Call call)) {
      return expr instanceof Literal literal && literal.value() == null;
    }
    return switch (call.name()) {
      case Call.IN, Call.NOT -> propagatesNull(call.getArgument(0), nullColumns);
      case Call.AND, Call.OR, Call.COALESCE ->
          call.args().stream().allMatch(arg -> propagatesNull(arg, nullColumns));
      case Call.CASE, Call.IS_NOT_DISTINCT_FROM, Call.IS_NULL, Call.IS_TRUE, Call.SINGLE_VALUE ->
          false;
      default ->
          (call.isComparison() || FunctionResolver.isStrict(call))
              && call.args().stream().anyMatch(arg -> propagatesNull(arg, nullColumns));
    };
  }

  /**
   * Returns whether {@code predicate} is false or NULL when all of {@code nullColumns} are NULL.
   */
  public static boolean rejectsNulls(Expr predicate, Set<Column> nullColumns) {
    if (predicate instanceof Call call) {
      if (call.hasName(Call.AND) || call.hasName(Call.IS_TRUE)) {
        return rejectsNulls(call.args(), nullColumns);
      }
      if (call.hasName(Call.OR)) {
        return call.args().stream().allMatch(arg -> rejectsNulls(arg, nullColumns));
      }
      if (call.hasName(Call.NOT)
          && call.getArgument(0) instanceof Call inner
          && inner.hasName(Call.IS_NULL)) {
        return propagatesNull(inner.getArgument(0), nullColumns);
      }
      if (call.isComparison() && isFalseByDefault(call, nullColumns)) {
        return true;
      }
    }
    return propagatesNull(predicate, nullColumns);
  }

  public static boolean rejectsNulls(List<Expr> predicates, Set<Column> nullColumns) {
    return predicates.stream().anyMatch(predicate -> rejectsNulls(predicate, nullColumns));
  }

  /** Returns whether {@code comparison} is like {@code coalesce(x, 0) > 0}, with x NULL. */
  private static boolean isFalseByDefault(Call comparison, Set<Column> nullColumns) {
    List<Expr> operands =
        Exprs.mapAll(
            comparison.args(),
            operand ->
                operand instanceof Call call && call.hasName(Call.COALESCE)
                    ? call.args().stream()
                        .filter(arg -> !propagatesNull(arg, nullColumns))
                        .findFirst()
                        .orElse(operand)
                    : operand);
    return operands.stream()
            .allMatch(arg -> arg instanceof Literal literal && literal.value() != null)
        && ExprEvaluator.canEvaluate(comparison)
        && Boolean.FALSE.equals(
            ExprEvaluator.evaluateExpr(comparison.withArgs(operands), _ -> null));
  }

  /** Returns whether {@code expr} is never NULL over the rows of {@code rel}. */
  public static boolean isNeverNull(Expr expr, Rel rel) {
    if (!(expr instanceof Column column)) {
      return expr instanceof Literal literal && literal.value() != null;
    }
    if (!rel.getColumnSet().contains(column)) {
      return false;
    }
    return switch (rel) {
      case Scan scan ->
          ConstraintUsageTracker.recordTableIf(
              !scan.getSourceColumn(column).nullable(), scan.getTableProfile());
      case Project project ->
          isNeverNull(project.getAssignments().getOrDefault(column, column), rel.getChild());
      case Filter filter ->
          rejectsNulls(filter.getConditions(), Set.of(column))
              || isNeverNull(column, rel.getChild());
      case Join join ->
          switch (join.getJoinKind()) {
            case INNER, SEMI ->
                rejectsNulls(join.getConditions(), Set.of(column))
                    || isNeverNull(column, join.getLeft())
                    || isNeverNull(column, join.getRight());
            case LEFT, ANTI -> isNeverNull(column, join.getLeft());
            case FULL -> false;
          };
      default ->
          (rel instanceof Aggregate || rel instanceof Sort || rel instanceof Window)
              && isNeverNull(column, rel.getChild());
    };
  }
}
