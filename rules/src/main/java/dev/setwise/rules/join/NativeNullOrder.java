package dev.setwise.rules.join;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.sql.Dialect;
import dev.setwise.rules.analysis.NullabilityAnalyzer;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.rules.rewrite.PushLimit;
import java.util.List;
import java.util.function.BiFunction;

/** Gives a sort a site's own NULL order, without which the site cannot read in index order. */
final class NativeNullOrder {
  /** Fewer rows are sorted in less time than their NOT NULL constraint takes to verify. */
  private static final double MIN_ROW_COUNT = 10_000;

  /** With a higher limit, a sort of the table is about as fast as random access to its rows. */
  private static final double MAX_SPLIT_ROW_SHARE = 0.01;

  private NativeNullOrder() {}

  /** Returns an equivalent of {@code sort} over {@code input}, its child as planned at the site. */
  static Rel adaptSort(Sort sort, Rel input, Dialect dialect, double inputRowCount) {
    List<SortKey> keys = sort.getSortKeys();
    if (keys.isEmpty()
        || inputRowCount < MIN_ROW_COUNT
        || !PlanCopier.isSelfContained(sort)
        || KeyPushdownTarget.of(sort.getChild(), List.of(keys.getFirst().column())).findIndex()
            == null) {
      return sort.withInputs(List.of(input));
    }
    List<SortKey> nativeKeys = toNativeKeys(keys, sort.getChild(), dialect);
    SortKey firstKey = nativeKeys.getFirst();
    // An exact order of text may differ from that of its index.
    boolean needsSplit =
        !isNative(firstKey, dialect)
            && !firstKey.column().type().kind().isText()
            && input instanceof Scan
            && PushLimit.computeRowLimit(sort) instanceof Literal limit
            && limit.value() instanceof Long rowLimit
            && rowLimit <= MAX_SPLIT_ROW_SHARE * inputRowCount;
    return new Sort(
        needsSplit ? splitOnNull(sort, input, dialect) : input,
        nativeKeys,
        sort.getOffset(),
        sort.getLimit());
  }

  /** Either NULL order is correct for a key that is never NULL in {@code input}. */
  private static List<SortKey> toNativeKeys(List<SortKey> keys, Rel input, Dialect dialect) {
    return keys.stream()
        .map(key ->
            !isNative(key, dialect) && NullabilityAnalyzer.isNeverNull(key.column(), input)
                ? new SortKey(key.column(), key.descending(), !key.nullsFirst())
                : key)
        .toList();
  }

  private static boolean isNative(SortKey key, Dialect dialect) {
    return key.nullsFirst() == (key.descending() != dialect.sortsNullsLowest());
  }

  /** Returns the first rows in which the first key is NULL, and the first in which it is not. */
  private static Rel splitOnNull(Sort sort, Rel input, Dialect dialect) {
    List<SortKey> keys = sort.getSortKeys();
    Column firstKey = keys.getFirst().column();
    BiFunction<Expr, List<SortKey>, Rel> buildBranch =
        (predicate, branchKeys) -> {
          Rel rows = new Filter(input, List.of(predicate));
          return new Sort(
              rows, toNativeKeys(branchKeys, rows, dialect), null, PushLimit.computeRowLimit(sort));
        };
    return PlanCopier.buildUnionOfCopies(
        input.getColumns(),
        List.of(
            buildBranch.apply(Exprs.buildIsNull(firstKey), keys.subList(1, keys.size())),
            buildBranch.apply(Exprs.buildIsNotNull(firstKey), keys)));
  }
}
