package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;

/**
 * Makes a join condition such as {@code a.n = b.n + 1} usable as a key beside the join's other
 * keys, and {@code a.n <= b.n + 1} as the bound of a range join. Integer addition can overflow, and
 * a fallible condition is evaluated only after the join, so the sum is computed in a wider type
 * instead.
 */
final class WidenJoinKeys {

  private static final DataType WIDE_INTEGER = DataType.ofDecimal(19, 0);

  private WidenJoinKeys() {}

  /**
   * Returns an infallible form of {@code predicate} if it compares the two inputs of a join in
   * {@code rel} and only an integer sum in it can fail. Otherwise returns {@code predicate}.
   */
  static Expr widenComparison(Expr predicate, Rel rel) {
    if (predicate instanceof Call call
        && ExprProperties.mayFail(call)
        && rel.anyMatch(input ->
            input instanceof Join join && FallibleJoinKeys.splitComparison(call, join) != null)) {
      Expr widened = call.withArgs(Exprs.mapAll(call.args(), WidenJoinKeys::widenSum));
      return ExprProperties.mayFail(widened) ? predicate : widened;
    }
    return predicate;
  }

  private static Expr widenSum(Expr operand) {
    if (!(operand instanceof Call sum
        && (sum.hasName("+") || sum.hasName("-"))
        && sum.type().kind().isInteger())) {
      return operand;
    }
    boolean isBigint = sum.type().kind() == TypeKind.BIGINT;
    DataType operandType = isBigint ? WIDE_INTEGER : DataType.BIGINT;
    return ExpressionSimplifier.simplifyExpression(
        new Call(
            sum.name(),
            Exprs.mapAll(sum.args(), term -> Exprs.buildCast(term, operandType)),
            isBigint ? DataType.ofDecimal(WIDE_INTEGER.precision() + 1, 0) : DataType.BIGINT));
  }
}
