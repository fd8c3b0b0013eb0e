package dev.setwise.core.function;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import dev.setwise.spi.SetwiseException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The set-returning functions, each of which returns its rows as a list. */
public final class TableFunctions {
  /** The list is buffered in memory. Integer series are generated natively, and have no limit. */
  private static final int MAX_ROWS = 5_000_000;

  private TableFunctions() {}

  /** Returns a single-column call for each result column of {@code call}, in order. */
  public static List<Call> listColumnCalls(Call call) {
    if (!call.name().contains("_each")) {
      return List.of(call);
    }
    String keysFunction = JsonTypes.getTypeOfFunction(call.name()) + "_object_keys";
    return List.of(new Call(keysFunction, call.args(), DataType.TEXT), call);
  }

  static List<@Nullable Object> evaluateCall(CallArguments args) {
    DataType type = args.getResultType();
    if (args.call.hasName("unnest")) {
      return ArrayTextCodec.parseArray(args.getText(0), type);
    } else if (args.call.hasName("regexp_matches")) {
      return PatternFunctions.listMatchGroups(args);
    } else if (args.call.hasName("json_path_items")) {
      return SqlJsonQuery.listItems(args);
    } else if (args.getFunctionName().startsWith("json")) {
      return JsonFunctions.listRows(args);
    }
    Object step = args.getNonNull(2);
    int direction =
        step instanceof Interval interval
            ? Intervals.toComparableMicros(interval).signum()
            : args.getDecimal(2).signum();
    if (direction == 0) {
      throw FunctionErrors.createInvalidArgumentError("step size cannot equal zero");
    }
    List<@Nullable Object> rows = new ArrayList<>();
    Object value = args.getNonNull(0);
    while (Integer.signum(ScalarValues.compareValues(value, args.getNonNull(1), type))
        != direction) {
      if (rows.size() == MAX_ROWS) {
        throw new SetwiseException(
            SqlState.PROGRAM_LIMIT_EXCEEDED,
            "a series of " + type + " may have at most " + MAX_ROWS + " rows");
      }
      rows.add(
          type.kind().isNumber()
              ? Casts.castValue(value, DataType.NUMERIC, type, ZoneOffset.UTC)
              : value);
      if (value instanceof Instant instant) {
        value = TimeFunctions.addAmount(instant, args.getInterval(2), args.getZone(3));
      } else {
        value =
            value instanceof Number
                ? Casts.toBigDecimal(value).add(args.getDecimal(2))
                : TimeFunctions.addAmount(value, step);
      }
    }
    return rows;
  }
}
