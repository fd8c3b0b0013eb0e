package dev.setwise.planner.bind;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Binds Oracle's ROWNUM. A row receives the next number only if it satisfies WHERE, so no row is
 * returned after the first number that fails a condition: {@code ROWNUM > 1} returns nothing.
 */
final class RownumBinder {
  private final BindState state;
  private final Column rownum;

  RownumBinder(BindState state, Column rownum) {
    this.state = state;
    this.rownum = rownum;
  }

  /** Returns the ROWNUM column of {@code block}. */
  static Column bindRownum(QueryBlock block) {
    if ("CONNECT BY".equals(block.clause)
        && block.hierarchy != null
        && block.hierarchy.hasSingleInputRow()) {
      return block.hierarchy.bindPseudocolumn("level");
    } else if (!block.allowsRownum) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "ROWNUM is supported only in a SELECT, and not in its joins or CONNECT BY")
          .withHint("Use a subquery, as in WHERE key IN (SELECT key FROM ... WHERE ROWNUM <= 10).");
    } else if (block.rownum == null) {
      block.rownum = new Column("rownum", DataType.BIGINT);
      block.addInput(block.rownum);
    }
    return block.rownum;
  }

  /**
   * Numbers the rows of {@code input} in {@code order}, and applies the {@code conditions} on
   * ROWNUM.
   */
  Rel numberRows(Rel input, List<SortKey> order, List<Expr> conditions) {
    List<Expr> otherConditions = new ArrayList<>();
    Rel rel = input;
    for (Expr condition : conditions) {
      if (!Collections.disjoint(input.getColumnSet(), Exprs.getReferencedColumns(condition))) {
        throw new SetwiseException(
                SqlState.FEATURE_NOT_SUPPORTED,
                "a condition on both ROWNUM and a column is not supported")
            .withHint("Select ROWNUM with an alias in a subquery, and filter on the alias.");
      }
      Expr maximum = findUpperBound(state, condition, rownum);
      if (maximum == null
          || Exprs.anyMatch(maximum, term -> term instanceof Column || term instanceof Subquery)) {
        otherConditions.add(condition);
      } else {
        rel = new Sort(rel, order, null, clampCount(state, maximum, 0));
      }
    }
    rel = new Window(rel, Map.of(rownum, WindowCall.ofRowNumber(List.of(), order)));
    if (otherConditions.isEmpty()) {
      return rel;
    }
    Column passes = new Column("passes", DataType.BIGINT);
    Column allPass = new Column("all pass", DataType.BIGINT);
    rel =
        state.appendColumns(
            rel,
            Map.of(
                passes,
                Call.of(
                    Call.CASE,
                    DataType.BIGINT,
                    Exprs.buildAnd(otherConditions),
                    Literal.of(1),
                    Literal.of(0))));
    WindowCall runningMinimum =
        new WindowCall(
            AggregateCall.of("min", DataType.BIGINT, passes),
            List.of(),
            List.of(new SortKey(rownum, false, false)),
            null);
    return new Filter(
        new Window(rel, Map.of(allPass, runningMinimum)),
        List.of(Call.ofPredicate("=", allPass, Literal.of(1))));
  }

  /**
   * Returns n if {@code condition} holds for exactly the values 1 to n of the integer {@code
   * counter}; otherwise null. The result is a whole number of any numeric type.
   */
  static @Nullable Expr findUpperBound(BindState state, Expr condition, Column counter) {
    if (!(condition instanceof Call call && call.isComparison())) {
      return null;
    }
    int counterIndex = isColumn(call.getArgument(0), counter) ? 0 : 1;
    Expr bound = call.getArgument(1 - counterIndex);
    if (!isColumn(call.getArgument(counterIndex), counter)
        || Exprs.getReferencedColumns(bound).contains(counter)) {
      return null;
    }
    boolean isInteger = bound.type().kind().isInteger();
    if (call.hasName(counterIndex == 0 ? "<=" : ">=")) {
      return isInteger ? bound : FunctionResolver.resolveCall("floor", List.of(bound), state.zone);
    } else if (call.hasName(counterIndex == 0 ? "<" : ">")) {
      Expr ceiling =
          isInteger ? bound : FunctionResolver.resolveCall("ceil", List.of(bound), state.zone);
      return FunctionResolver.resolveCall("-", List.of(ceiling, Literal.of(1)), state.zone);
    }
    return call.hasName("=")
            && bound instanceof Literal constant
            && Long.valueOf(1).equals(constant.value())
        ? bound
        : null;
  }

  /**
   * Returns {@code count} as a BIGINT, or {@code minimum} if that is greater or {@code count} is
   * NULL.
   */
  static Expr clampCount(BindState state, Expr count, long minimum) {
    Expr value = Coercions.castExplicitly(count, DataType.BIGINT, state.zone);
    return value instanceof Literal constant
        ? Literal.of(constant.value() instanceof Long number ? Math.max(number, minimum) : minimum)
        : FunctionResolver.resolveCall("greatest", List.of(value, Literal.of(minimum)), state.zone);
  }

  private static boolean isColumn(Expr value, Column column) {
    return value.equals(column)
        || (value instanceof Call call
            && call.hasName(Call.CAST)
            && call.type().kind().isNumber()
            && call.getArgument(0).equals(column));
  }
}
