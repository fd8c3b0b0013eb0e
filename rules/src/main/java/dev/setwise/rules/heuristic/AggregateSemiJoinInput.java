package dev.setwise.rules.heuristic;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.rewrite.MinMaxComparison;
import dev.setwise.rules.rewrite.RewriteRule;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reduces the right input of a many-to-many semi-join or anti-join on an inequality to the extreme
 * values of each key.
 *
 * <pre>
 * Before                                   After
 * ANTI JOIN a.k = b.k AND a.x &lt; b.x     ANTI JOIN a.k = b.k AND a.x &lt; high
 *   a                                        a
 *   b                                        Aggregate by b.k: high = max(b.x) (b)
 * </pre>
 *
 * <p>Sound because the rows of a group are equal on every column of the other conditions.
 */
public final class AggregateSemiJoinInput extends RewriteRule<Join> {
  public AggregateSemiJoinInput() {
    super(Join.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Join join) {
    if (join.getJoinKind().projectsRight() || ExprProperties.isFallibleOrVolatile(join)) {
      return null;
    }
    Rel right = join.getRight();
    for (Expr condition : join.getConditions()) {
      Call comparison = MinMaxComparison.orientComparison(condition, right.getColumnSet());
      Map<Column, AggregateCall> calls = new LinkedHashMap<>();
      Expr predicate =
          comparison == null ? null : MinMaxComparison.buildPredicate(comparison, calls);
      if (predicate == null) {
        continue;
      }
      List<Expr> conditions = new ArrayList<>(join.getConditions());
      conditions.remove(condition);
      List<Column> keys =
          Exprs.getReferencedColumns(conditions).stream()
              .filter(right.getColumnSet()::contains)
              .toList();
      JoinFanout fanout = new JoinFanout();
      if (fanout.isReducedByGrouping(right, keys) && fanout.isManyToMany(join)) {
        conditions.add(predicate);
        return new Join(
            join.getJoinKind(), join.getLeft(), new Aggregate(right, keys, calls), conditions);
      }
    }
    return null;
  }
}
