package dev.setwise.rules.analysis;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.RecursiveScan;
import dev.setwise.core.algebra.RecursiveUnion;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.analysis.ExprProperties;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;

/** Copies and rewrites plan trees, and renames their columns. */
public final class PlanCopier {
  private PlanCopier() {}

  /** A copy of a tree with new columns, and the mapping from the original columns to them. */
  public record CopiedPlan(Rel rel, Map<Column, Column> columns) {
    public Column mapToCopy(Column original) {
      return columns.getOrDefault(original, original);
    }

    public Expr mapToCopy(Expr original) {
      return Exprs.substituteColumns(original, columns);
    }
  }

  public static CopiedPlan copyPlan(Rel tree) {
    Map<Column, Column> columnCopies = new HashMap<>();
    tree.forEachNode(rel ->
        rel.getColumns()
            .forEach(column -> columnCopies.computeIfAbsent(column, Column::createCopy)));
    return new CopiedPlan(renameColumns(tree, columnCopies), columnCopies);
  }

  public static Rel renameColumns(Rel tree, Map<Column, Column> columnMapping) {
    return tree.mapChildren(input -> renameColumns(input, columnMapping))
        .mapExpressions(expr -> Exprs.substituteColumns(expr, columnMapping));
  }

  /** Applies {@code rewriter} to every operator, bottom-up. */
  public static Rel rewriteBottomUp(Rel tree, UnaryOperator<Rel> rewriter) {
    return rewriter.apply(tree.mapChildren(input -> rewriteBottomUp(input, rewriter)));
  }

  /** Returns {@code tree} with the subtree {@code original} replaced by {@code replacement}. */
  public static Rel replaceSubtree(Rel tree, Rel original, Rel replacement) {
    return tree.equals(original)
        ? replacement
        : tree.mapChildren(input -> replaceSubtree(input, original, replacement));
  }

  /**
   * Returns {@code value} if it is one of {@code availableColumns}, or else a new column for it,
   * which is added to {@code projections}.
   */
  public static Column assignColumn(
      Expr value, Set<Column> availableColumns, Map<Column, Expr> projections) {
    if (value instanceof Column column && availableColumns.contains(column)) {
      return column;
    }
    Column column = new Column(value instanceof Column c ? c.getName() : "key", value.type());
    projections.put(column, value);
    return column;
  }

  /**
   * Creates a scan of {@code definition} that returns its {@code sources} as {@code outputColumns}.
   */
  public static CteScan createCteScan(
      CteDefinition definition, List<Column> outputColumns, List<Column> sources) {
    Map<Column, Column> mapping = new LinkedHashMap<>();
    for (int i = 0; i < outputColumns.size(); i++) {
      mapping.put(outputColumns.get(i), sources.get(i));
    }
    return new CteScan(definition, mapping);
  }

  /**
   * Returns whether {@code tree} references no outer column and no enclosing recursion, so that it
   * can be executed independently.
   */
  public static boolean isSelfContained(Rel tree) {
    return tree.getOuterColumns().isEmpty() && !readsOuterRecursion(tree, Set.of());
  }

  private static boolean readsOuterRecursion(Rel rel, Set<Object> enclosingRecursions) {
    if (rel instanceof RecursiveScan recursiveScan) {
      return !enclosingRecursions.contains(recursiveScan.getRecursionId());
    }
    Set<Object> visibleRecursions = enclosingRecursions;
    if (rel instanceof RecursiveUnion recursion) {
      visibleRecursions = new HashSet<>(enclosingRecursions);
      visibleRecursions.add(recursion.getRecursionId());
    }
    for (Rel input : rel.getChildren()) {
      if (readsOuterRecursion(input, visibleRecursions)) {
        return true;
      }
    }
    return false;
  }

  /**
   * Returns whether {@code tree} can be copied into another join. A fallible expression must not
   * see fewer rows, and a hint names one join.
   */
  public static boolean isMovable(Rel tree) {
    return isSelfContained(tree)
        && !tree.anyMatch(rel ->
            ExprProperties.isFallibleOrVolatile(rel)
                || (rel instanceof Scan scan && scan.getJoinHint() != null));
  }

  /** Returns the union of a copy of each of {@code branches}, which all have {@code columns}. */
  public static Rel buildUnionOfCopies(List<Column> columns, List<Rel> branches) {
    List<CopiedPlan> copies = branches.stream().map(PlanCopier::copyPlan).toList();
    return new Union(
        columns,
        copies.stream().map(CopiedPlan::rel).toList(),
        copies.stream().map(copy -> columns.stream().map(copy::mapToCopy).toList()).toList());
  }
}
