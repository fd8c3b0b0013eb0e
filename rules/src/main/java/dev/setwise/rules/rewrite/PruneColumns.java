package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.RecursiveUnion;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.analysis.SiteCalls;
import dev.setwise.rules.analysis.UniqueKeyAnalyzer;
import dev.setwise.rules.physical.KeyedJoin;
import dev.setwise.rules.physical.Transfer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Removes every column that no ancestor operator references, so that it is neither computed nor
 * transferred.
 */
public final class PruneColumns {
  private PruneColumns() {}

  /** Returns {@code rel} pruned to a superset of {@code requiredColumns}. */
  public static Rel pruneColumns(Rel rel, Set<Column> requiredColumns) {
    return switch (rel) {
      case Scan scan ->
          new Scan(
              scan.getTableProfile(),
              scan.getLabel(),
              retainColumns(scan.getSourceColumns(), requiredColumns),
              scan.getJoinHint());
      case CteScan shared ->
          new CteScan(
              shared.getDefinition(), retainColumns(shared.getSourceColumns(), requiredColumns));
      case Project project -> {
        Map<Column, Expr> assignments = new LinkedHashMap<>(project.getAssignments());
        assignments
            .entrySet()
            .removeIf(entry ->
                !requiredColumns.contains(entry.getKey())
                    && !SiteCalls.hasSideEffects(entry.getValue()));
        Project retained = new Project(rel.getChild(), assignments);
        Rel input =
            pruneColumns(rel.getChild(), Exprs.getReferencedColumns(retained.getExpressions()));
        yield retained.isColumnSelection() ? input : new Project(input, retained.getAssignments());
      }
      case Aggregate aggregate -> {
        Rel retained =
            new Aggregate(
                rel.getChild(),
                aggregate.getGroupColumns(),
                retainColumns(aggregate.getCalls(), requiredColumns));
        yield retained.getColumns().isEmpty()
            ? Values.createSingleRow()
            : pruneInputs(retained, Set.of());
      }
      case Window window -> {
        Map<Column, WindowCall> calls = retainColumns(window.getCalls(), requiredColumns);
        yield calls.isEmpty()
            ? pruneColumns(rel.getChild(), requiredColumns)
            : pruneInputs(new Window(rel.getChild(), calls), requiredColumns);
      }
      case Union union -> {
        List<Integer> retained = new ArrayList<>();
        for (int i = 0; i < union.getColumns().size(); i++) {
          if (requiredColumns.contains(union.getColumns().get(i))) {
            retained.add(i);
          }
        }
        List<List<Column>> sources =
            union.getSourceColumns().stream().map(s -> selectColumns(s, retained)).toList();
        yield pruneInputs(
            new Union(selectColumns(union.getColumns(), retained), union.getChildren(), sources),
            Set.of());
      }
      case Transfer _ -> {
        List<Column> transferredColumns =
            rel.getColumns().stream().filter(requiredColumns::contains).toList();
        yield rel.withInputs(List.of(pruneAndProject(rel.getChild(), transferredColumns)));
      }
      case RecursiveUnion _ -> rel.mapChildren(input -> pruneAndProject(input, input.getColumns()));
      case Join join when isRedundantJoin(join, requiredColumns) ->
          pruneColumns(join.getLeft(), requiredColumns);
      case KeyedJoin join when KeyedJoin.sendsKeys(join) -> {
        Set<Column> usedColumns = Exprs.getReferencedColumns(join.getExpressions());
        usedColumns.addAll(requiredColumns);
        List<Rel> inputs = pruneInputs(join, requiredColumns).getChildren();
        int side = 1 - join.getLookup().drivingSide();
        Rel lookupInput = inputs.get(side);
        inputs.set(
            side,
            Project.selectColumns(
                lookupInput,
                lookupInput.getColumns().stream().filter(usedColumns::contains).toList()));
        yield join.withInputs(inputs);
      }
      default -> pruneInputs(rel, requiredColumns);
    };
  }

  /** Returns {@code rel} pruned to exactly {@code columns}, in that order. */
  public static Rel pruneAndProject(Rel rel, List<Column> columns) {
    return Project.selectColumns(pruneColumns(rel, new HashSet<>(columns)), columns);
  }

  /**
   * Returns whether {@code join} is a LEFT JOIN that adds no required column and duplicates no row.
   */
  private static boolean isRedundantJoin(Join join, Set<Column> requiredColumns) {
    return join.getJoinKind() == Join.JoinKind.LEFT
        && Collections.disjoint(requiredColumns, join.getRight().getColumnSet())
        && UniqueKeyAnalyzer.hasAtMostOneMatch(join);
  }

  private static Rel pruneInputs(Rel rel, Set<Column> requiredColumns) {
    Set<Column> inputColumns = Exprs.getReferencedColumns(rel.getExpressions());
    inputColumns.addAll(requiredColumns);
    List<Rel> inputs = rel.getChildren();
    for (int i = inputs.size() - 1; i >= 0; i--) {
      inputs.set(i, pruneColumns(inputs.get(i), inputColumns));
      inputColumns.addAll(inputs.get(i).getOuterColumns());
    }
    return rel.withInputs(inputs);
  }

  private static <V> Map<Column, V> retainColumns(
      Map<Column, V> outputs, Set<Column> requiredColumns) {
    Map<Column, V> retained = new LinkedHashMap<>(outputs);
    retained.keySet().retainAll(requiredColumns);
    return retained;
  }

  private static List<Column> selectColumns(List<Column> columns, List<Integer> indexes) {
    return indexes.stream().map(columns::get).toList();
  }
}
