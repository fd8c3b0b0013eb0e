package dev.setwise.planner.bind;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The rank of an input row within its group, by which an aggregate selects its rows.
 *
 * @param function {@code rank} or {@code row_number}
 * @param partition the partition keys besides the group keys
 */
record GroupRank(String function, List<Expr> partition, List<Key> order) {
  record Key(Expr value, boolean descending, boolean nullsFirst) {}

  /** Adds the columns of {@code ranks} to {@code input}, the rows before aggregation. */
  static Rel appendRanks(
      BindState state,
      Rel input,
      Map<GroupRank, Column> ranks,
      List<? extends Set<Expr>> groupingSets) {
    if (groupingSets.size() > 1) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "KEEP and a sorted LISTAGG(DISTINCT ...) are not supported with ROLLUP, CUBE or GROUPING SETS")
          .withHint("Write a query for each grouping set, and combine them with UNION ALL.");
    }
    ProjectionBuilder projection = new ProjectionBuilder(input.getColumnSet()::contains);
    Map<Column, WindowCall> calls = new LinkedHashMap<>();
    ranks.forEach((rank, column) -> {
      List<Column> partition =
          Stream.concat(groupingSets.getFirst().stream(), rank.partition.stream())
              .map(projection::getOrAddColumn)
              .distinct()
              .toList();
      List<SortKey> keys =
          rank.order.stream()
              .map(key ->
                  new SortKey(projection.getOrAddColumn(key.value), key.descending, key.nullsFirst))
              .toList();
      calls.put(
          column,
          new WindowCall(AggregateCall.of(rank.function, DataType.BIGINT), partition, keys, null));
    });
    return new Window(
        state.appendColumns(input, projection.buildAddedProjections(value -> value)), calls);
  }
}
