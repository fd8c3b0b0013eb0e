package dev.setwise.rules.heuristic;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.RecursiveScan;
import dev.setwise.core.algebra.RecursiveUnion;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.physical.KeyPushdownTarget;
import java.util.List;
import java.util.Map;

/**
 * Marks the recursive queries that are {@linkplain RecursiveUnion#isTraversal traversals}, so that
 * they may execute at a site that joins by nested loops and materializes every iteration.
 *
 * <p>Such a site is much faster than staging for a few rows that it finds by index, and slower for
 * a whole table. It never ends a recursion that only the consumer's LIMIT or EXISTS terminates.
 */
public final class MarkTraversals {

  /** A table of at most this many rows may be scanned in each iteration. */
  private static final double MAX_SCANNED_ROWS = 1000;

  /** A seed with a larger fraction of a table's rows is assumed to reach most of the table. */
  private static final double MAX_SEED_FRACTION = 0.01;

  private MarkTraversals() {}

  public static Rel markTraversals(Rel tree) {
    return tree.anyMatch(RecursiveUnion.class::isInstance) ? markTraversals(tree, false) : tree;
  }

  /** {@code mayStopEarly} is true if the consumer may not read all the rows of {@code rel}. */
  private static Rel markTraversals(Rel rel, boolean mayStopEarly) {
    if (rel instanceof RecursiveUnion recursion) {
      return (!mayStopEarly || isFinite(recursion))
              && readsFewRows(recursion.getChild(1), recursion)
          ? recursion.asTraversal()
          : rel;
    }
    boolean inputMayStopEarly =
        switch (rel) {
          case Aggregate aggregate -> mayStopEarly && aggregate.getCalls().isEmpty();
          case Sort sort ->
              sort.getSortKeys().isEmpty() && (mayStopEarly || sort.getLimit() != null);
          default -> mayStopEarly;
        };
    return rel.mapChildren(input -> markTraversals(input, inputMayStopEarly));
  }

  /** Returns whether {@code recursion} removes duplicates and computes no new values. */
  private static boolean isFinite(RecursiveUnion recursion) {
    return !recursion.isUnionAll()
        && !recursion
            .getChild(1)
            .anyMatch(rel ->
                switch (rel) {
                  case Scan _, RecursiveScan _, Filter _, Join _ -> false;
                  case Project _ ->
                      !rel.getExpressions().stream().allMatch(Column.class::isInstance);
                  default -> true;
                });
  }

  /** Returns whether each table that {@code step} joins is small, or is searched selectively. */
  private static boolean readsFewRows(Rel step, RecursiveUnion recursion) {
    for (int side = 0; side < step.getChildren().size(); side++) {
      Rel input = step.getChild(side);
      if (input.anyMatch(RecursiveScan.class::isInstance)
          ? !readsFewRows(input, recursion)
          : !isSmall(input)
              && !(step instanceof Join join && isSelective(join, side, recursion.getChild(0)))) {
        return false;
      }
    }
    return true;
  }

  static boolean isSmall(Rel input) {
    return !input.anyMatch(rel ->
        rel instanceof CteScan
            || (rel instanceof Scan scan && scan.getTableProfile().rows() > MAX_SCANNED_ROWS));
  }

  private static boolean isSelective(Join join, int side, Rel seed) {
    JoinKeys keys = JoinKeys.of(join);
    List<Column> key =
        (side == 0 ? keys.left() : keys.right())
            .stream().filter(Column.class::isInstance).map(Column.class::cast).toList();
    KeyPushdownTarget target =
        key.isEmpty() ? null : KeyPushdownTarget.of(join.getChild(side), key);
    return target != null
        && target.findIndex() != null
        && !target.blockedByAggregate()
        && target.target() instanceof Scan scan
        && !selectsRoots(seed, scan.getSourceColumn(target.key().getFirst()))
        && new CardinalityEstimator(Map.of()).getEstimate(seed).rowCount()
            <= MAX_SEED_FRACTION * scan.getTableProfile().rows();
  }

  /** Returns whether {@code seed} selects the rows without a parent, which reach every row. */
  private static boolean selectsRoots(Rel seed, ColumnProfile parentColumn) {
    return seed.anyMatch(rel ->
        rel instanceof Filter filter
            && filter.getChild() instanceof Scan scan
            && scan.getColumns().stream()
                .filter(column -> scan.getSourceColumn(column).equals(parentColumn))
                .map(Exprs::buildIsNull)
                .anyMatch(filter.getConditions()::contains));
  }
}
