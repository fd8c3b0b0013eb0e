package dev.setwise.planner.fragment;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.KeyFilter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.SqlEmitter;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.rules.physical.KeyPushdownTarget;
import java.util.List;
import java.util.LongSummaryStatistics;

/**
 * Derives range predicates from integer keys that are known when a statement is sent. A scan
 * evaluates a range faster than it searches a list or probes a hash table.
 */
final class KeyRangeRewriter {
  /** The largest fraction of a column's range for which an additional predicate is beneficial. */
  private static final double MAX_RANGE_FRACTION = 0.7;

  /** Sparser keys are searched in an index one by one, because a range scan would read the gaps. */
  private static final double MAX_INDEX_RANGE_PER_KEY = 2;

  private KeyRangeRewriter() {}

  /** Replaces {@code filter} by a range if its keys are consecutive and have no index. */
  static Rel rewriteKeyFilter(KeyFilter filter) {
    Column column = filter.getKeyColumns().getFirst();
    if (filter.getKeyColumns().size() > 1
        || !column.type().kind().isInteger()
        || filter.getKeyBatch().getRowCount() < 3
        || KeyPushdownTarget.of(filter.getChild(), List.of(column)).findIndex() != null) {
      return filter;
    }
    LongSummaryStatistics keys = summarizeKeys(List.of(filter.getKeyBatch()), 0);
    return keys.getMax() - keys.getMin() == keys.getCount() - 1
        ? new Filter(filter.getChild(), buildRangePredicates(column, keys))
        : filter;
  }

  /** Returns the join's other input, with its scan restricted to the range of the bound keys. */
  static Rel addKeyRange(BoundKeyProbe probe, Dialect dialect) {
    Rel input = probe.input();
    KeyPushdownTarget path = probe.path();
    Scan scan = probe.scan();
    Column scanColumn = path.key().getFirst();
    ColumnProfile profile = scan.getSourceColumn(scanColumn);
    LongSummaryStatistics keys = summarizeKeys(probe.boundRows().getBatches(), probe.getKeyIndex());
    double overlap =
        Math.min((double) keys.getMax(), profile.high())
            - Math.max((double) keys.getMin(), profile.low());
    if (keys.getCount() == 0
        || !(overlap < MAX_RANGE_FRACTION * (profile.high() - profile.low()))
        || ScalarValues.convertLosslessly(keys.getMin(), scanColumn.type()) == null
        || ScalarValues.convertLosslessly(keys.getMax(), scanColumn.type()) == null) {
      return input;
    }
    List<Expr> range = buildRangePredicates(scanColumn, keys);
    if (path.findIndex() == null) {
      // COALESCE hides the range from the site's estimator, which would count it again at the join.
      range =
          List.of(Call.of(Call.COALESCE, DataType.BOOLEAN, Exprs.buildAnd(range), Literal.FALSE));
    } else if (keys.getMax() - keys.getMin() >= MAX_INDEX_RANGE_PER_KEY * keys.getCount()) {
      return input;
    }
    Rel filter = new Filter(scan, range);
    return SqlEmitter.findUnsupportedConstruct(dialect, filter) == null
        ? path.replaceTarget(input, filter)
        : input;
  }

  private static LongSummaryStatistics summarizeKeys(List<RowBatch> batches, int columnIndex) {
    LongSummaryStatistics keys = new LongSummaryStatistics();
    for (RowBatch batch : batches) {
      for (int row = 0; row < batch.getRowCount(); row++) {
        if (batch.getColumn(columnIndex).getObject(row) instanceof Long key) {
          keys.accept(key);
        }
      }
    }
    return keys;
  }

  private static List<Expr> buildRangePredicates(Column column, LongSummaryStatistics keys) {
    return List.of(
        Call.ofPredicate(">=", column, new Literal(column.type(), keys.getMin())),
        Call.ofPredicate("<=", column, new Literal(column.type(), keys.getMax())));
  }
}
