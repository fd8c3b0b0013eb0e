package dev.setwise.rules.join;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.type.TypeKind;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.physical.JoinDecisionNode;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.spi.SiteProfile;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Predicts whether a site uses a join's key without an index. Otherwise it compares all pairs of
 * rows.
 */
record JoinKeyUsage(JoinContext join, SiteProfile site, List<PlanAlternative> inputs) {
  /** {@code transferredSide} is the input that comes from another site, or -1. */
  boolean usesKey(int transferredSide) {
    boolean hasNullSafeKey =
        join.conditions.stream()
            .anyMatch(condition ->
                condition instanceof Call call && call.hasName(Call.IS_NOT_DISTINCT_FROM));
    boolean isInner = join.joinKind == Join.JoinKind.INNER;
    if (join.getJoinKey(0).isEmpty() && !hasNullSafeKey) {
      return false;
    } else if (CostModel.supportsHashJoin(site) || (transferredSide == 1 && !isInner)) {
      // A temporary table inside an outer join or EXISTS gets an index.
      return true;
    } else if (NestedLoopConstraints.isNestedLoopOnly(site)) {
      return false;
    } else if (!join.joinKind.projectsRight()) {
      return materializesSubquery();
    }
    // A join buffer or an automatic index needs a column of the inner table.
    return isInner
        ? hasNullSafeKey || transferredSide >= 0 || countStoredKeys(0) + countStoredKeys(1) > 0
        : (hasNullSafeKey || countStoredKeys(1) > 0) && !isNestedJoin(inputs.get(1).rel());
  }

  /** Only plain equalities, of inner columns with outer values of their type, may correlate it. */
  private boolean materializesSubquery() {
    int keyCount = join.getJoinKey(1).size();
    return join.keys.residualConditions().isEmpty()
        && countStoredKeys(1) == keyCount
        && IntStream.range(0, keyCount).allMatch(this::isPlainEquality);
  }

  /** An exact comparison of text has a collation. */
  private boolean isPlainEquality(int keyIndex) {
    TypeKind leftKind =
        JoinContext.unwrapWideningCast(join.getJoinKey(0).get(keyIndex)).type().kind();
    TypeKind rightKind =
        JoinContext.unwrapWideningCast(join.getJoinKey(1).get(keyIndex)).type().kind();
    return leftKind.isInteger()
        ? rightKind.isInteger()
        : leftKind == rightKind && !leftKind.isText();
  }

  /** Counts the keys of {@code side} that are columns of a table or of materialized groups. */
  private long countStoredKeys(int side) {
    return join.getKeyColumns(side, join.findSearchableKeyIndexes(side, true)).stream()
        .map(column -> KeyPushdownTarget.of(inputs.get(side).rel(), List.of(column)))
        .filter(path -> path.blockedByAggregate() || !(path.target() instanceof Project))
        .count();
  }

  /** Returns whether {@code rel} joins tables, outside any aggregate that the site materializes. */
  private static boolean isNestedJoin(Rel rel) {
    return (rel instanceof Filter || rel instanceof Project)
        ? isNestedJoin(rel.getChild())
        : rel instanceof JoinDecisionNode && StatementJoinSummary.of(rel).tableCount() > 1;
  }
}
