package dev.setwise.rules.join;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Window;
import dev.setwise.rules.physical.KeyPushdownTarget;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Determines how the keys that restrict one table of a tree propagate to its other tables through
 * their indexes.
 */
final class KeyPropagation {
  private final List<Scan> pendingScans = new ArrayList<>();
  private final List<Scan> fullScans = new ArrayList<>();
  private final Set<Column> pendingColumns = new HashSet<>();

  /** For each join column, the columns of each expression that it is equated with. */
  private final ListMultimap<Column, Set<Column>> equalities = ArrayListMultimap.create();

  private KeyPropagation() {}

  /** Returns the tables at the site of {@code keyedScan} that still need a full scan. */
  static List<Scan> findFullyScannedTables(Rel tree, Scan keyedScan) {
    KeyPropagation propagation = new KeyPropagation();
    propagation.collectScans(tree, keyedScan, false);
    propagation.pendingScans.forEach(scan -> propagation.pendingColumns.addAll(scan.getColumns()));
    while (!propagation.pendingScans.isEmpty()) {
      Scan resolvedScan = propagation.resolveNextScan();
      propagation.pendingScans.remove(resolvedScan);
      resolvedScan.getColumns().forEach(propagation.pendingColumns::remove);
    }
    return propagation.fullScans.stream()
        .filter(scan -> scan.getTableProfile().site().equals(keyedScan.getTableProfile().site()))
        .toList();
  }

  private void collectScans(Rel rel, Scan keyedScan, boolean isBlocked) {
    if (rel instanceof Scan scan && !scan.equals(keyedScan)) {
      (isBlocked ? fullScans : pendingScans).add(scan);
    } else if (rel instanceof Join join) {
      for (Expr condition : join.getConditions()) {
        if (condition instanceof Call call && call.hasName("=")) {
          for (int side = 0; side < 2; side++) {
            if (call.getArgument(side) instanceof Column column) {
              equalities.put(column, Exprs.getReferencedColumns(call.getArgument(1 - side)));
            }
          }
        }
      }
    }
    boolean blocksKeys =
        (rel instanceof Aggregate || rel instanceof Window) && !rel.anyMatch(keyedScan::equals);
    rel.getChildren().forEach(input -> collectScans(input, keyedScan, isBlocked || blocksKeys));
  }

  /**
   * Resolves one pending scan: one with an index on columns bound by the resolved tables, or else
   * one that joins them, which is fully scanned.
   */
  private Scan resolveNextScan() {
    Scan nextScan = pendingScans.get(0);
    for (Scan scan : pendingScans) {
      List<Column> boundColumns = findBoundColumns(scan);
      if (!boundColumns.isEmpty() && KeyPushdownTarget.findIndex(scan, boundColumns) != null) {
        return scan;
      }
      nextScan = boundColumns.isEmpty() ? nextScan : scan;
    }
    fullScans.add(nextScan);
    return nextScan;
  }

  /**
   * Returns the columns of {@code scan} that are equated with an expression that references no
   * pending scan.
   */
  private List<Column> findBoundColumns(Scan scan) {
    List<Column> boundColumns = new ArrayList<>();
    for (Column column : scan.getColumns()) {
      for (Set<Column> otherColumns : equalities.get(column)) {
        if (Collections.disjoint(pendingColumns, otherColumns)) {
          boundColumns.add(column);
        }
      }
    }
    return boundColumns;
  }
}
