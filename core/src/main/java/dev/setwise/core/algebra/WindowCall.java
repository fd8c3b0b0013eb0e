package dev.setwise.core.algebra;

import dev.setwise.core.type.DataType;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A window function call. A null {@code frame} means the SQL default frame. */
public record WindowCall(
    AggregateCall function, List<Column> partition, List<SortKey> order, @Nullable Frame frame) {

  /**
   * A window frame.
   *
   * @param unit ROWS, RANGE or GROUPS
   * @param exclusion the keywords after EXCLUDE, or empty
   */
  public record Frame(String unit, Bound start, Bound end, String exclusion) {}

  /**
   * One end of a frame.
   *
   * @param keywords such as UNBOUNDED PRECEDING, CURRENT ROW or, with an offset, FOLLOWING
   * @param offset an expression without columns
   */
  public record Bound(String keywords, @Nullable Expr offset) {}

  public static WindowCall ofRowNumber(List<Column> partition, List<SortKey> order) {
    return new WindowCall(AggregateCall.of("row_number", DataType.BIGINT), partition, order, null);
  }

  /** Returns whether a row that is in one row's frame can be absent from the next row's frame. */
  public boolean needsRowRemoval() {
    return frame != null
        && !(frame.start().keywords().equals("UNBOUNDED PRECEDING") && frame.exclusion().isEmpty());
  }

  /** Returns whether the function can remove a row from its state exactly. */
  public boolean supportsRowRemoval() {
    return function.name().equals("count")
        || (function.name().equals("sum") && !function.type().kind().isFloat());
  }

  public List<Expr> getExpressions() {
    List<Expr> result = function.getExpressions();
    result.addAll(partition);
    result.addAll(SortKey.getColumns(order));
    return result;
  }

  public WindowCall mapExpressions(UnaryOperator<Expr> mapper) {
    return new WindowCall(
        function.mapExpressions(mapper),
        Rel.mapColumns(partition, mapper),
        SortKey.mapColumns(order, mapper),
        frame);
  }
}
