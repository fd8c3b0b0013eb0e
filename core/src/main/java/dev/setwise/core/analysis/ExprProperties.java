package dev.setwise.core.analysis;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.function.FunctionResolver;
import java.util.Collection;

/** Determines which expressions are fallible or volatile, and so may not be moved or duplicated. */
public final class ExprProperties {
  private ExprProperties() {}

  /**
   * Returns whether {@code expr} can fail for some rows and not for others. A call over parameters
   * alone is evaluated before the statement is sent, and if it fails, the query is replanned.
   */
  public static boolean mayFail(Expr expr) {
    return Exprs.anyMatch(
        expr,
        subexpression ->
            subexpression instanceof Call nestedCall
                && FunctionResolver.canFail(nestedCall)
                && (!isParameterOnly(nestedCall) || SiteCalls.containsSiteCall(nestedCall)));
  }

  /** Adds to {@code calls} the outermost fallible calls that {@link #mayFail} ignores. */
  public static void collectParameterOnlyCalls(Expr expr, Collection<Call> calls) {
    if (!(expr instanceof Call call)) {
      return;
    }
    if (!isParameterOnly(call) || !ExprEvaluator.isRowIndependent(call)) {
      call.args().forEach(arg -> collectParameterOnlyCalls(arg, calls));
    } else if (Exprs.anyMatch(
        call,
        subexpression ->
            subexpression instanceof Call nestedCall && FunctionResolver.canFail(nestedCall))) {
      calls.add(call);
    }
  }

  private static boolean isParameterOnly(Call call) {
    return !Exprs.anyMatch(
            call,
            subexpression -> subexpression instanceof Column || subexpression instanceof Subquery)
        && Exprs.anyMatch(
            call,
            subexpression ->
                subexpression instanceof Param || subexpression instanceof InitPlanRef);
  }

  /** Returns whether two evaluations of {@code expr} for one row can differ. */
  public static boolean isVolatile(Expr expr) {
    return Exprs.anyMatch(
        expr,
        subexpression -> subexpression instanceof Call call && FunctionResolver.isVolatile(call));
  }

  public static boolean isFallibleOrVolatile(Expr expr) {
    return mayFail(expr) || isVolatile(expr);
  }

  /**
   * Returns whether {@code operator}, excluding its inputs, has a fallible or volatile expression.
   */
  public static boolean isFallibleOrVolatile(Rel operator) {
    for (Expr expr : operator.getExpressions()) {
      if (isFallibleOrVolatile(expr)) {
        return true;
      }
    }
    return false;
  }

  /** Returns whether executing {@code tree} twice produces the same rows. */
  public static boolean isRepeatable(Rel tree) {
    return !tree.anyMatch(ExprProperties::isNondeterministic);
  }

  /** Returns whether {@code operator} may produce different rows for the same input. */
  public static boolean isNondeterministic(Rel operator) {
    return operator instanceof Window
        || (operator instanceof Sort sort && sort.hasLimitOrOffset())
        || operator.getExpressions().stream().anyMatch(ExprProperties::isVolatile);
  }
}
