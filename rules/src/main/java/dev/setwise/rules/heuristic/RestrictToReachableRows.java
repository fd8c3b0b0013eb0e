package dev.setwise.rules.heuristic;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.RecursiveScan;
import dev.setwise.core.algebra.RecursiveUnion;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.rewrite.MergeProjects;
import dev.setwise.rules.rewrite.PruneColumns;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Restricts the table that a recursive step joins to the rows that the seed can reach. The table's
 * site can find them by a recursion over the keys alone, even if it cannot execute the whole step.
 *
 * <pre>
 * Before                          After
 * Recursion r                     Recursion r
 *   seed                            seed
 *   Project t.id, f(r, t)           Project t.id, f(r, t)
 *     Join r.id = t.parent            Join r.id = t.parent
 *       r                               r
 *       t                               Join k.id = t.parent
 *                                         Recursion k: seed.id UNION t.id, by k.id = t.parent
 *                                         t
 * </pre>
 *
 * <p>Sound because every key of {@code r} is a key of {@code k}, which ignores the step's other
 * conditions. UNION ends {@code k} even if the data has cycles.
 */
public final class RestrictToReachableRows {

  private RestrictToReachableRows() {}

  /** Returns the restricted form of {@code recursion}, or null if the rule does not apply. */
  public static @Nullable Rel restrictStep(RecursiveUnion recursion) {

    if (!PlanCopier.isSelfContained(recursion)
        || !ExprProperties.isRepeatable(recursion.getChild(0))) {
      return null;
    }
    return restrictJoin(
        recursion, recursion.getChild(1), List.copyOf(recursion.getChild(1).getColumns()));
  }

  /** {@code nextValues} are the columns of the step, as expressions over those of {@code rel}. */
  private static @Nullable Rel restrictJoin(
      RecursiveUnion recursion, Rel rel, List<Expr> nextValues) {
    int side = rel.getChildren().size() == 2 && !readsRecursion(rel.getChild(0), recursion) ? 1 : 0;
    if (rel instanceof Join join
        && join.getJoinKind() == Join.JoinKind.INNER
        && !join.isLateral()
        && skipFilter(rel.getChild(side)) instanceof RecursiveScan previous) {
      Rel table = rel.getChild(1 - side);
      JoinKeys keys =
          JoinKeys.of(join.getConditions(), previous.getColumnSet(), table.getColumnSet());
      Rel restricted = restrictTable(recursion, previous, table, keys, nextValues);
      return restricted == null ? null : PlanCopier.replaceSubtree(recursion, table, restricted);
    } else if (rel instanceof Project project) {
      return MergeProjects.canInline(nextValues, project)
          ? restrictJoin(
              recursion,
              rel.getChild(),
              Exprs.mapAll(
                  nextValues, value -> Exprs.substituteColumns(value, project.getAssignments())))
          : null;
    }
    return rel.getChildren().isEmpty() || rel instanceof Union || rel instanceof RecursiveUnion
        ? null
        : restrictJoin(recursion, rel.getChild(side), nextValues);
  }

  private static boolean readsRecursion(Rel tree, RecursiveUnion recursion) {
    return tree.anyMatch(rel ->
        rel instanceof RecursiveScan scan
            && scan.getRecursionId().equals(recursion.getRecursionId()));
  }

  private static Rel skipFilter(Rel rel) {
    return rel instanceof Filter ? rel.getChild() : rel;
  }

  private static @Nullable Rel restrictTable(
      RecursiveUnion recursion,
      RecursiveScan previous,
      Rel table,
      JoinKeys keys,
      List<Expr> nextValues) {
    List<Column> seedKey = new ArrayList<>();
    List<Expr> tableKey = new ArrayList<>();
    List<Expr> nextKey = new ArrayList<>();
    for (int i = 0; i < keys.left().size(); i++) {
      int index = previous.getColumns().indexOf(keys.left().get(i));
      if (index >= 0
          && JoinKeys.referencesOnly(nextValues.get(index), table.getColumnSet())
          && !ExprProperties.isFallibleOrVolatile(nextValues.get(index))) {
        seedKey.add(recursion.getChild(0).getColumns().get(index));
        tableKey.add(keys.right().get(i));
        nextKey.add(nextValues.get(index));
      }
    }
    Rel seed = PruneColumns.pruneColumns(recursion.getChild(0), Set.copyOf(seedKey));
    // A recursion that has only keys, such as this rule's own, cannot be simplified.
    boolean hasOnlyKeys =
        !recursion.isUnionAll() && seedKey.size() >= recursion.getColumns().size();
    if (seedKey.isEmpty()
        || hasOnlyKeys
        || !(skipFilter(table) instanceof Scan scan)
        || scan.getJoinHint() != null
        || MarkTraversals.isSmall(table)
        || Stream.of(seed, table)
            .anyMatch(tree -> tree.anyMatch(ExprProperties::isFallibleOrVolatile))) {
      return null;
    }
    PlanCopier.CopiedPlan seedCopy = PlanCopier.copyPlan(seed);
    PlanCopier.CopiedPlan tableCopy = PlanCopier.copyPlan(table);
    RecursiveScan reached = new RecursiveScan(new Object(), copyColumns(seedKey));
    Rel step = joinByKey(reached, tableCopy.rel(), Exprs.mapAll(tableKey, tableCopy::mapToCopy));
    Rel reachableKeys =
        MarkTraversals.markTraversals(
            new RecursiveUnion(
                reached.getRecursionId(),
                copyColumns(seedKey),
                projectValues(seedCopy.rel(), Exprs.mapAll(seedKey, seedCopy::mapToCopy)),
                projectValues(step, Exprs.mapAll(nextKey, tableCopy::mapToCopy)),
                false));
    return ((RecursiveUnion) reachableKeys).isTraversal()
        ? Project.selectColumns(joinByKey(reachableKeys, table, tableKey), table.getColumns())
        : null;
  }

  private static List<Column> copyColumns(List<Column> columns) {
    return columns.stream().map(Column::createCopy).toList();
  }

  private static Rel joinByKey(Rel keys, Rel table, List<Expr> tableKey) {
    List<Expr> conditions = new ArrayList<>();
    for (int i = 0; i < tableKey.size(); i++) {
      conditions.add(Call.ofPredicate("=", keys.getColumns().get(i), tableKey.get(i)));
    }
    return new Join(Join.JoinKind.INNER, keys, table, conditions);
  }

  private static Rel projectValues(Rel input, List<Expr> values) {
    Map<Column, Expr> assignments = new LinkedHashMap<>();
    values.forEach(value -> assignments.put(new Column("key", value.type()), value));
    return new Project(input, assignments);
  }
}
