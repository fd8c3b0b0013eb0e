package dev.setwise.rules.physical;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.KeyFilter;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.rules.analysis.PlanCopier;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The deepest operator of a tree to which a predicate on key columns can be pushed without changing
 * the result.
 *
 * @param keyIndexes the indexes of the requested columns that are tested there
 * @param key the corresponding columns of {@code target}
 * @param blockedByAggregate whether an aggregate or window lies above the target, below which
 *     engines push no join key
 */
public record KeyPushdownTarget(
    Rel target, List<Integer> keyIndexes, List<Column> key, boolean blockedByAggregate) {
  /** Bounds the memory of the key set. */
  public static final int MAX_KEYS_PER_FILE_SCAN = 200_000;

  /**
   * Finds the best target for a subset of {@code key}: one with an index, or else the one that most
   * key columns reach.
   */
  public static KeyPushdownTarget of(Rel tree, List<Column> key) {
    Map<Rel, KeyPushdownTarget> candidatesByTarget = new LinkedHashMap<>();
    for (int i = 0; i < key.size(); i++) {
      KeyPushdownTarget columnTarget = traceColumn(tree, key.get(i), false);
      KeyPushdownTarget candidate =
          candidatesByTarget.computeIfAbsent(
              columnTarget.target,
              target ->
                  new KeyPushdownTarget(
                      target,
                      new ArrayList<>(),
                      new ArrayList<>(),
                      columnTarget.blockedByAggregate));
      candidate.keyIndexes.add(i);
      candidate.key.add(columnTarget.key.get(0));
    }
    return Collections.max(
        candidatesByTarget.values(),
        Comparator.comparingInt(
            candidate -> (candidate.findIndex() == null ? 0 : 100) + candidate.key.size()));
  }

  private static KeyPushdownTarget traceColumn(Rel rel, Column column, boolean blockedByAggregate) {
    KeyPushdownTarget currentTarget =
        new KeyPushdownTarget(rel, List.of(), List.of(column), blockedByAggregate);
    if (rel instanceof JoinDecisionNode choice
        && choice.getPendingAlternative() != null
        && rel.getChild() instanceof Join join) {
      int side = join.getLeft().getColumnSet().contains(column) ? 0 : 1;
      return choice.getPendingAlternative().isRemoteInput(side)
          ? currentTarget
          : traceColumn(join, column, blockedByAggregate);
    }
    if (rel.getChildren().isEmpty() || ExprProperties.isFallibleOrVolatile(rel)) {
      return currentTarget;
    }
    if (rel instanceof Project project) {
      return project.getAssignments().get(column) instanceof Column source
          ? traceColumn(rel.getChild(), source, blockedByAggregate)
          : currentTarget;
    }
    if (rel instanceof Join join) {
      boolean isLeftColumn = join.getLeft().getColumnSet().contains(column);
      if (join.getChild(isLeftColumn ? 0 : 1) instanceof Transfer transfer
          && transfer.getRoute().bound()) {
        // A predicate on bound rows would keep them from becoming a key list.
        return currentTarget;
      }
      return join.getJoinKind() == Join.JoinKind.INNER && !isLeftColumn && !join.isLateral()
          ? traceColumn(join.getRight(), column, blockedByAggregate)
          : isLeftColumn && join.getJoinKind() != Join.JoinKind.FULL
              ? traceColumn(join.getLeft(), column, blockedByAggregate)
              : currentTarget;
    }
    boolean isGroupingKey =
        (rel instanceof Aggregate aggregate && aggregate.getGroupColumns().contains(column))
            || (rel instanceof Window window
                && window.getCalls().values().stream()
                    .allMatch(c -> c.partition().contains(column)));
    boolean isPassThrough =
        rel instanceof Filter
            || rel instanceof KeyFilter
            || rel instanceof JoinDecisionNode
            || (rel instanceof Sort sort && !sort.hasLimitOrOffset());
    return isGroupingKey || isPassThrough
        ? traceColumn(rel.getChild(), column, blockedByAggregate || isGroupingKey)
        : currentTarget;
  }

  /**
   * Returns the maximum number of keys that one statement in {@code dialect} tests at the target,
   * or one scan of a file if it is null.
   */
  public int getMaxKeysPerBatch(@Nullable Dialect dialect) {
    if (dialect == null) {
      return MAX_KEYS_PER_FILE_SCAN;
    }
    boolean scansForIntegers =
        key.size() == 1
            && key.getFirst().type().kind().isInteger()
            && target instanceof Scan
            && findIndex() == null;
    return scansForIntegers
        ? dialect.getMaxKeysPerScan()
        : Math.max(1, dialect.getMaxKeysPerBatch() / key.size());
  }

  /** Returns whether inaccurate statistics make the site use the index for any number of keys. */
  public boolean alwaysUsesIndex() {
    return findIndex() != null
        && target instanceof Scan scan
        && scan.getSourceColumn(key.get(0)).traits().containsKey(ColumnProfile.OVERSTATED);
  }

  /** Returns whether the given {@code input} of {@code join} has an index on the join key. */
  public static boolean hasIndexOnJoinKey(Join join, int input) {
    JoinKeys keys = JoinKeys.of(join);
    List<Column> key =
        List.copyOf(Exprs.getReferencedColumns(input == 0 ? keys.left() : keys.right()));
    return !key.isEmpty() && of(join.getChild(input), key).findIndex() != null;
  }

  /**
   * Returns the target's index on the key, preferring one whose columns are all in the key, or
   * null.
   */
  public @Nullable IndexProfile findIndex() {
    return target instanceof Scan scan ? findIndex(scan, key) : null;
  }

  public static @Nullable IndexProfile findIndex(Scan scan, Collection<Column> key) {
    List<String> names = key.stream().map(column -> scan.getSourceColumn(column).name()).toList();
    IndexProfile bestIndex = null;
    for (IndexProfile index : scan.getTableProfile().indexes()) {
      if (names.contains(index.columns().get(0))
          && (bestIndex == null || (names.containsAll(index.columns()) && !bestIndex.unique()))) {
        bestIndex = index;
      }
    }
    return bestIndex;
  }

  /** Returns the positions in {@link #key} of the leading columns of {@link #findIndex}. */
  public List<Integer> findIndexedKeyPositions() {
    IndexProfile index = findIndex();
    if (index == null || !(target instanceof Scan scan)) {
      return List.of();
    }
    List<String> names = key.stream().map(column -> scan.getSourceColumn(column).name()).toList();
    return index.columns().stream()
        .map(names::indexOf)
        .takeWhile(position -> position >= 0)
        .toList();
  }

  /** Returns {@code tree} with the target replaced by {@code replacement}. */
  public Rel replaceTarget(Rel tree, Rel replacement) {
    return PlanCopier.replaceSubtree(tree, target, replacement);
  }

  /**
   * Restricts {@code tree} by joining the target with the distinct key values in {@code columns} of
   * {@code keys}.
   */
  public Rel joinWithKeys(Rel tree, Rel keys, List<Column> columns) {
    List<Expr> conditions = new ArrayList<>();
    for (int i = 0; i < key.size(); i++) {
      conditions.add(Call.ofPredicate("=", columns.get(i), key.get(i)));
    }
    // The join order is forced, because a site may otherwise scan the whole index to obtain its
    // sort order.
    Join join =
        new Join(Join.JoinKind.INNER, keys, target, conditions)
            .withLeadingInput(findIndex() == null ? -1 : 0);
    return replaceTarget(tree, Project.selectColumns(join, target.getColumns()));
  }
}
