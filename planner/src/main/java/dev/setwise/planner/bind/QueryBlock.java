package dev.setwise.planner.bind;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.type.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.calcite.sql.SqlWindow;
import org.jspecify.annotations.Nullable;

/**
 * One query block. While its expressions are bound, each aggregate, window and set-returning call
 * is replaced by a column and collected here for the operator that computes it.
 */
final class QueryBlock {
  /** The clause being bound; null for the select list and ORDER BY, which allow any call. */
  @Nullable String clause;

  /** The sort order of the rows of the FROM clause. */
  List<SortKey> inputOrder = List.of();

  final Map<AggregateCall, Column> aggregates = new LinkedHashMap<>();
  final Map<Column, List<Expr>> groupingCalls = new LinkedHashMap<>();
  final Map<WindowCall, Column> windows = new LinkedHashMap<>();
  final Map<Call, Column> setReturningCalls = new LinkedHashMap<>();
  final Map<String, SqlWindow> namedWindows = new HashMap<>();

  /** Maps the raw-text column of an input column to that input column. */
  final Map<Column, Column> typedColumnByRawText = new HashMap<>();

  private final Set<Column> inputs = new HashSet<>();
  private final Set<Column> aggregateColumns = new HashSet<>();

  /** The projection that computes aggregate arguments and group keys. */
  final ProjectionBuilder preAggregateProjection = new ProjectionBuilder(inputs::contains);

  /** The projection that computes the inputs of window functions. */
  final ProjectionBuilder preWindowProjection = new ProjectionBuilder(this::ownsColumn);

  /** The windows that precede {@link #windows}. Each stage can read the columns of earlier ones. */
  final List<Map<WindowCall, Column>> windowStages = new ArrayList<>();

  /** The values that are computed from the window stages. */
  final Map<Expr, Column> windowResults = new LinkedHashMap<>();

  final Map<GroupRank, Column> groupRanks = new LinkedHashMap<>();
  @Nullable HierarchyBuilder hierarchy;
  boolean allowsRownum;

  /** The ROWNUM column; null until it is referenced. */
  @Nullable Column rownum;

  /** Collects the columns that have (+) in a condition of WHERE; null in any other clause. */
  @Nullable List<Column> outerJoinMarks;

  /** The select list, while the expressions of ORDER BY or QUALIFY can reference its aliases. */
  @Nullable SelectList aliasedItems;

  QueryBlock(@Nullable String clause) {
    this.clause = clause;
  }

  void addInput(BoundFromClause from) {
    inputs.addAll(from.rel().getColumns());
    for (RangeVariable range : from.ranges()) {
      for (BoundField field : range.fields) {
        if (field.rawText() != null) {
          typedColumnByRawText.put(field.rawText(), field.column());
        }
      }
    }
  }

  void addInput(Column column) {
    inputs.add(column);
  }

  boolean isInput(Column column) {
    return inputs.contains(column);
  }

  boolean ownsColumn(Column column) {
    return inputs.contains(column) || aggregateColumns.contains(column);
  }

  Column addAggregate(AggregateCall call) {
    Column column = aggregates.computeIfAbsent(call, c -> new Column(c.name(), c.type()));
    aggregateColumns.add(column);
    return column;
  }

  Column addGroupingCall(List<Expr> keys) {
    for (Map.Entry<Column, List<Expr>> entry : groupingCalls.entrySet()) {
      if (entry.getValue().equals(keys)) {
        return entry.getKey();
      }
    }
    Column column = new Column("grouping", DataType.INT);
    groupingCalls.put(column, keys);
    aggregateColumns.add(column);
    return column;
  }

  Column addWindowStage(int stageIndex, WindowCall call) {
    while (windowStages.size() <= stageIndex) {
      windowStages.add(new LinkedHashMap<>());
    }
    return windowStages
        .get(stageIndex)
        .computeIfAbsent(call, _ -> new Column(call.function().name(), call.function().type()));
  }

  Column addWindowResult(String name, Expr value) {
    return windowResults.computeIfAbsent(value, _ -> new Column(name, value.type()));
  }

  boolean hasAggregateIn(Set<Column> columns) {
    return !Collections.disjoint(aggregateColumns, columns);
  }

  boolean hasWindowIn(Set<Column> columns) {
    return !Collections.disjoint(columns, windows.values())
        || !Collections.disjoint(columns, windowResults.values());
  }

  boolean hasSetReturningCallIn(Set<Column> columns) {
    return !Collections.disjoint(columns, setReturningCalls.values());
  }
}
