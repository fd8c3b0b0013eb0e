package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.analysis.ExprProperties;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A comparison of {@code value} with a {@code bound} that is the same for all rows. */
record ConstantComparison(String operator, Expr value, Expr bound) {
  /** A longer list is tested faster as it is than as a disjunction. */
  private static final int MAX_REWRITTEN_ITEMS = 100;

  /**
   * Applies {@code rewriter} to {@code expr} if that is such a comparison, or to each equality if
   * it is an IN list. Returns {@code expr} if {@code rewriter} returns null for any of them.
   */
  static Expr rewriteComparison(Expr expr, Function<ConstantComparison, @Nullable Expr> rewriter) {
    List<Expr> comparisons =
        expr instanceof Call call
                && call.hasName(Call.IN)
                && call.args().size() <= MAX_REWRITTEN_ITEMS
            ? Exprs.mapAll(
                call.args().subList(1, call.args().size()),
                item -> Call.ofPredicate("=", call.getArgument(0), item))
            : List.of(expr);
    List<Expr> results = new ArrayList<>();
    for (Expr original : comparisons) {
      ConstantComparison comparison = match(original);
      Expr result = comparison == null ? null : rewriter.apply(comparison);
      if (result == null) {
        return expr;
      }
      results.add(result);
    }
    return Exprs.buildOr(results);
  }

  /** Returns {@code expr} with its bound second, or null if it is no such comparison. */
  static @Nullable ConstantComparison match(Expr expr) {
    if (!(expr instanceof Call call && call.isComparison())) {
      return null;
    }
    boolean isCommuted = Exprs.getReferencedColumns(call.getArgument(0)).isEmpty();
    Expr value = call.getArgument(isCommuted ? 1 : 0);
    Expr bound = call.getArgument(isCommuted ? 0 : 1);
    if (Exprs.getReferencedColumns(value).isEmpty()
        || !Exprs.getReferencedColumns(bound).isEmpty()
        || ExprProperties.isFallibleOrVolatile(bound)) {
      return null;
    }
    return new ConstantComparison(
        isCommuted ? ExpressionSimplifier.commuteOperator(call.name()) : call.name(), value, bound);
  }
}
