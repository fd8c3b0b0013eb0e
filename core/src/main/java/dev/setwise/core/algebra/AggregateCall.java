package dev.setwise.core.algebra;

import dev.setwise.core.type.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A call of an aggregate or window function. {@code count(*)} has no arguments. FILTER is lowered
 * to a CASE in the argument, and AVG to a sum and a count.
 */
public record AggregateCall(
    String name,
    List<Expr> args,
    boolean distinct,
    List<SortKey> order,
    DataType type,
    @Nullable SiteFunction siteFunction) {
  public static final AggregateCall COUNT_ROWS = of("count", DataType.BIGINT);

  public AggregateCall(
      String name, List<Expr> args, boolean distinct, List<SortKey> order, DataType type) {
    this(name, args, distinct, order, type, null);
  }

  public static AggregateCall of(String name, DataType type, Expr... args) {
    return new AggregateCall(name, List.of(args), false, List.of(), type);
  }

  public List<Expr> getExpressions() {
    List<Expr> result = new ArrayList<>(args);
    result.addAll(SortKey.getColumns(order));
    return result;
  }

  public AggregateCall mapExpressions(UnaryOperator<Expr> mapper) {
    return new AggregateCall(
        name,
        Exprs.mapAll(args, mapper),
        distinct,
        SortKey.mapColumns(order, mapper),
        type,
        siteFunction);
  }

  @Override
  public String toString() {
    String argumentList = args.stream().map(Expr::toString).collect(Collectors.joining(", "));
    return name + "(" + (distinct ? "DISTINCT " : "") + (args.isEmpty() ? "*" : argumentList) + ")";
  }
}
