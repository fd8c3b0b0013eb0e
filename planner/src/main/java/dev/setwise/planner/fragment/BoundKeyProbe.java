package dev.setwise.planner.fragment;

import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.sql.Dialect;
import dev.setwise.rules.physical.KeyPushdownTarget;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An integer equality between the rows that a statement binds and a large table.
 *
 * @param input the join's other input, which contains {@code scan}
 */
record BoundKeyProbe(
    BufferedValues boundRows, Column key, Rel input, KeyPushdownTarget path, Scan scan) {
  private static final double MIN_TABLE_ROWS = 50_000;

  /** Applies {@link KeyRangeRewriter} and {@link UniqueKeyHint} to each probe of {@code join}. */
  static Rel rewriteJoin(Join join, Dialect dialect) {
    int boundSide = join.getLeft() instanceof BufferedValues ? 0 : 1;
    if (!(join.getChild(boundSide) instanceof BufferedValues boundRows)
        || !(join.getJoinKind() == Join.JoinKind.INNER || join.getJoinKind() == Join.JoinKind.SEMI)
        || join.isLateral()) {
      return join;
    }
    JoinKeys keys = JoinKeys.of(join);
    List<List<Expr>> keysBySide = List.of(keys.left(), keys.right());
    List<Rel> inputs = join.getChildren();
    for (int i = 0; i < keys.left().size(); i++) {
      BoundKeyProbe probe =
          of(
              boundRows,
              keysBySide.get(boundSide).get(i),
              inputs.get(1 - boundSide),
              keysBySide.get(1 - boundSide).get(i));
      if (probe != null) {
        if (UniqueKeyHint.isApplicable(probe)) {
          inputs.set(boundSide, boundRows.withUniqueColumn(probe.key()));
        }
        inputs.set(1 - boundSide, KeyRangeRewriter.addKeyRange(probe, dialect));
      }
    }
    return join.withInputs(inputs);
  }

  private static @Nullable BoundKeyProbe of(
      BufferedValues boundRows, Expr boundKey, Rel input, Expr inputKey) {
    if (!(boundKey instanceof Column key && key.type().kind().isInteger())
        || !(inputKey instanceof Column column && column.type().kind().isInteger())) {
      return null;
    }
    KeyPushdownTarget path = KeyPushdownTarget.of(input, List.of(column));
    return path.target() instanceof Scan scan && scan.getTableProfile().rows() >= MIN_TABLE_ROWS
        ? new BoundKeyProbe(boundRows, key, input, path, scan)
        : null;
  }

  int getKeyIndex() {
    return boundRows.getColumns().indexOf(key);
  }
}
