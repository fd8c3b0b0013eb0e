package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.type.TypeKind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tests whether any row satisfies an inequality by comparing only with the extreme values. */
public final class MinMaxComparison {
  private MinMaxComparison() {}

  /**
   * Returns a predicate that is true if {@code comparison} is true for any value of its second
   * operand, and adds the aggregates that it references to {@code calls}. Returns null for an
   * equality, or for a type without such aggregates.
   */
  public static @Nullable Expr buildPredicate(Call comparison, Map<Column, AggregateCall> calls) {
    Expr value = comparison.getArgument(1);
    TypeKind kind = value.type().kind();
    if (comparison.hasName("=")
        || !(kind.isNumber()
            || kind.isText()
            || kind == TypeKind.DATE
            || kind == TypeKind.TIMESTAMP
            || kind == TypeKind.TIMESTAMPTZ)) {
      return null;
    }
    List<Expr> comparisons = new ArrayList<>();
    for (String functionName : List.of("max", "min")) {
      if (comparison.name().contains(functionName.equals("max") ? "<" : ">")) {
        Column extremeValue = new Column(functionName, value.type());
        calls.put(extremeValue, AggregateCall.of(functionName, value.type(), value));
        comparisons.add(comparison.withArgs(List.of(comparison.getArgument(0), extremeValue)));
      }
    }
    return Exprs.buildOr(comparisons);
  }

  /**
   * Returns {@code condition} as a comparison of which only the second operand references {@code
   * columns}, or null if it has another form.
   */
  public static @Nullable Call orientComparison(Expr condition, Set<Column> columns) {
    if (!(condition instanceof Call call && call.isComparison())) {
      return null;
    }
    Call commuted =
        new Call(
            ExpressionSimplifier.commuteOperator(call.name()), call.args().reversed(), call.type());
    return Stream.of(call, commuted)
        .filter(comparison ->
            JoinKeys.referencesOnly(comparison.getArgument(1), columns)
                && Collections.disjoint(
                    Exprs.getReferencedColumns(comparison.getArgument(0)), columns))
        .findFirst()
        .orElse(null);
  }
}
