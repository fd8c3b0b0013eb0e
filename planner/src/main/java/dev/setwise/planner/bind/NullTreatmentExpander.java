package dev.setwise.planner.bind;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.util.List;

/**
 * Expresses IGNORE NULLS and FROM LAST by window functions that every site has. A running count
 * numbers the values that are not NULL. The call's offset or frame determines the number of its
 * result, and {@code nth_value} reads that value from the partition with the NULLs sorted last.
 */
final class NullTreatmentExpander {
  private static final WindowCall.Frame RUNNING_FRAME =
      new WindowCall.Frame(
          "ROWS",
          new WindowCall.Bound("UNBOUNDED PRECEDING", null),
          new WindowCall.Bound("CURRENT ROW", null),
          "");

  private final BindState state;
  private final QueryBlock block;
  private final WindowCall call;

  NullTreatmentExpander(BindState state, QueryBlock block, WindowCall call) {
    this.state = state;
    this.block = block;
    this.call = call;
  }

  /** Adds the call's windows to the query block, and returns the column of its result. */
  Column expandCall(boolean ignoresNulls, boolean isFromLast) {
    String name = call.function().name();
    List<Expr> args = call.function().args();
    Column value = block.preWindowProjection.getOrAddColumn(args.getFirst());
    Expr isNotNull = ignoresNulls ? Exprs.buildIsNotNull(args.getFirst()) : Literal.TRUE;
    Column weight =
        block.preWindowProjection.getOrAddColumn(
            Call.of(Call.CASE, DataType.BIGINT, isNotNull, Literal.of(1), Literal.of(0)));
    Expr isCounted = Call.ofPredicate("=", weight, Literal.of(1));
    args = Exprs.mapAll(args, block.preWindowProjection::prepareArgument);
    Column position =
        block.addWindowStage(0, WindowCall.ofRowNumber(call.partition(), call.order()));
    List<SortKey> byPosition = List.of(new SortKey(position, false, false));
    Column runningCount =
        block.addWindowStage(
            1,
            new WindowCall(
                AggregateCall.of("count", DataType.BIGINT, ignoresNulls ? value : position),
                call.partition(),
                byPosition,
                RUNNING_FRAME));
    Expr offset = args.size() > 1 ? Exprs.buildCast(args.get(1), DataType.BIGINT) : Literal.of(1);
    Expr ownNumber = Exprs.buildCaseWhen(isCounted, runningCount);
    Expr number =
        switch (name) {
          case "lag" -> buildOffsetNumber(runningCount, weight, buildCall("-", offset));
          case "lead" -> buildOffsetNumber(runningCount, weight, offset);
          case "first_value" -> addFrameAggregate("min", ownNumber, byPosition);
          case "last_value" -> addFrameAggregate("max", ownNumber, byPosition);
          default -> buildNthNumber(ownNumber, offset, isFromLast, byPosition);
        };
    Expr isValid = Call.ofPredicate(">", number, Literal.of(0));
    Expr index =
        Exprs.buildCast(
            Call.of(Call.CASE, DataType.BIGINT, isValid, number, Literal.of(1)), DataType.INT);
    Column found =
        block.addWindowStage(
            3,
            new WindowCall(
                AggregateCall.of("nth_value", value.type(), value, index),
                call.partition(),
                List.of(new SortKey(weight, true, false), byPosition.getFirst()),
                SelectBinder.WHOLE_PARTITION));
    Expr result = Exprs.buildCaseWhen(isValid, found);
    if (args.size() == 3) {
      // With the offset 0 or NULL, a NULL result does not mean that there is no such row.
      Expr defaultValue =
          Exprs.buildCaseWhen(Call.ofPredicate("<>", offset, Literal.of(0)), args.get(2));
      result = Call.of(Call.COALESCE, result.type(), result, defaultValue);
    }
    return block.addWindowResult(name, result);
  }

  /** Returns the number of the value that is {@code offset} values after the current row. */
  private Expr buildOffsetNumber(Column runningCount, Column weight, Expr offset) {
    Expr zero = Literal.of(0);
    return Call.of(
        Call.CASE,
        DataType.BIGINT,
        Call.ofPredicate(">", offset, zero),
        buildCall("+", runningCount, offset),
        Call.ofPredicate("<", offset, zero),
        buildCall("+", buildCall("-", runningCount, weight), buildCall("+", offset, Literal.of(1))),
        Call.ofPredicate("=", offset, zero),
        buildCall("*", runningCount, weight),
        Literal.ofNull(DataType.BIGINT));
  }

  private Expr buildNthNumber(
      Expr ownNumber, Expr count, boolean isFromLast, List<SortKey> byPosition) {
    if (call.frame() != null && !call.frame().exclusion().isEmpty()) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "nth_value with IGNORE NULLS or FROM LAST is not supported with EXCLUDE")
          .withHint("Use a frame without EXCLUDE.");
    }
    Column first = addFrameAggregate("min", ownNumber, byPosition);
    Column last = addFrameAggregate("max", ownNumber, byPosition);
    Expr distance = buildCall("-", count, Literal.of(1));
    return Exprs.buildCaseWhen(
        Exprs.buildAnd(
            List.of(
                Call.ofPredicate(">=", distance, Literal.of(0)),
                Call.ofPredicate("<=", distance, buildCall("-", last, first)))),
        isFromLast ? buildCall("-", last, distance) : buildCall("+", first, distance));
  }

  /** A ROWS frame must order peers as the running count does. Other frames depend on the peers. */
  private Column addFrameAggregate(String name, Expr value, List<SortKey> byPosition) {
    WindowCall.Frame frame = call.frame();
    boolean isPositional =
        frame != null && frame.unit().equals("ROWS") && !frame.exclusion().matches("GROUP|TIES");
    return block.addWindowStage(
        2,
        new WindowCall(
            AggregateCall.of(name, DataType.BIGINT, value),
            call.partition(),
            isPositional ? byPosition : call.order(),
            frame));
  }

  private Expr buildCall(String operator, Expr... args) {
    return FunctionResolver.resolveCall(operator, List.of(args), state.zone);
  }
}
