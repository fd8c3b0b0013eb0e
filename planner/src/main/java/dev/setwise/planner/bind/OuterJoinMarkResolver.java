package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.calcite.sql.SqlNode;

/**
 * Turns the conditions with Oracle's {@code (+)} into left joins.
 *
 * <pre>
 * Before                                    After
 * FROM a, b WHERE a.k = b.k(+) AND a.x = 1  FROM a LEFT JOIN b ON a.k = b.k WHERE a.x = 1
 * </pre>
 */
final class OuterJoinMarkResolver {
  private final BindState state;
  private final List<Rel> items;

  /** The join conditions of each item whose columns are marked, by its index in {@link #items}. */
  private final Map<Integer, List<Expr>> conditionsByItem = new TreeMap<>();

  OuterJoinMarkResolver(BindState state, List<Rel> fromItems) {
    this.state = state;
    this.items = fromItems;
  }

  void addCondition(Expr condition, List<Column> markedColumns, SqlNode node) {
    Set<Integer> markedItems = findItems(markedColumns);
    if (markedItems.size() != 1
        || !items.get(markedItems.iterator().next()).getColumnSet().containsAll(markedColumns)) {
      throw state.createError(
          SqlState.INVALID_COLUMN_REFERENCE,
          "(+) must mark the columns of exactly one table of this FROM clause in a condition",
          node);
    }
    conditionsByItem
        .computeIfAbsent(markedItems.iterator().next(), _ -> new ArrayList<>())
        .addAll(state.splitConjuncts(condition));
  }

  /** Returns the indexes of the FROM items that produce any of {@code columns}. */
  private Set<Integer> findItems(Collection<Column> columns) {
    Set<Integer> indexes = new TreeSet<>();
    for (int i = 0; i < items.size(); i++) {
      if (!Collections.disjoint(items.get(i).getColumnSet(), columns)) {
        indexes.add(i);
      }
    }
    return indexes;
  }

  /** Joins the items, each after those that it references. */
  Rel buildJoins() {
    Map<Integer, Set<Integer>> pendingItems = new TreeMap<>();
    Set<Integer> optionalItems = new HashSet<>();
    List<Expr> filters = new ArrayList<>();
    for (int i = 0; i < items.size(); i++) {
      List<Expr> conditions = conditionsByItem.getOrDefault(i, List.of());
      Set<Integer> dependencies = findItems(Exprs.getReferencedColumns(conditions));
      dependencies.addAll(findItems(items.get(i).getOuterColumns()));
      dependencies.remove(i);
      if (dependencies.isEmpty() || conditions.isEmpty()) {
        // As in Oracle, (+) has no effect on a table that no marked condition joins to another.
        filters.addAll(conditions);
      } else {
        optionalItems.add(i);
      }
      pendingItems.put(i, dependencies);
    }
    Rel rel = null;
    while (!pendingItems.isEmpty()) {
      int next =
          pendingItems.keySet().stream()
              .filter(index ->
                  Collections.disjoint(
                      Objects.requireNonNull(pendingItems.get(index)), pendingItems.keySet()))
              .min(Comparator.comparing(optionalItems::contains))
              .orElseThrow(() ->
                  new SetwiseException(
                          SqlState.INVALID_COLUMN_REFERENCE,
                          "two tables cannot be outer-joined to each other with (+)")
                      .withHint("Write FULL JOIN."));
      pendingItems.remove(next);
      if (rel == null) {
        rel = items.get(next);
      } else if (optionalItems.contains(next)) {
        rel =
            new Join(
                Join.JoinKind.LEFT,
                rel,
                items.get(next),
                Objects.requireNonNull(conditionsByItem.get(next)));
      } else {
        rel = new Join(Join.JoinKind.INNER, rel, items.get(next), List.of());
      }
    }
    return Filter.of(Objects.requireNonNull(rel), filters);
  }
}
