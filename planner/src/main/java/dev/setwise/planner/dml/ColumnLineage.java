package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.RecursiveScan;
import dev.setwise.core.algebra.RecursiveUnion;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.algebra.TableFunctionScan;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SiteProfile;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/** Computes the source expressions of each column of a tree, including its subqueries. */
public final class ColumnLineage {
  private final Set<String> tables = new HashSet<>();
  private final Map<Expr, Scan> scanByColumn = new HashMap<>();
  private final Set<Column> functionResults = new HashSet<>();
  private final Map<Column, String> storedNames = new HashMap<>();
  private final Map<Column, List<Expr>> inputs = new HashMap<>();
  private final Map<Object, List<Column>> recursions = new HashMap<>();
  private final Set<Rel> visitedRels = Collections.newSetFromMap(new IdentityHashMap<>());

  public ColumnLineage(Rel root) {
    visitRel(root);
  }

  /** Returns the labels of the tables that the tree scans. */
  public Set<String> getTables() {
    return Collections.unmodifiableSet(tables);
  }

  private void visitRel(Rel rel) {
    if (!visitedRels.add(rel)) {
      return;
    }
    recordDefinitions(rel);
    rel.getChildren().forEach(this::visitRel);
    rel.getExpressions().forEach(this::visitExpression);
  }

  private void visitExpression(Expr expr) {
    if (expr instanceof Subquery subquery) {
      visitRel(subquery.rel());
      visitExpression(subquery.expr());
    } else if (expr instanceof Call call) {
      call.args().forEach(this::visitExpression);
    }
  }

  private void recordDefinitions(Rel rel) {
    if (rel instanceof Scan scan) {
      tables.add(scan.getLabel());
      scan.getColumns().forEach(column -> scanByColumn.put(column, scan));
      // A work table has generated column names, so the user's names are taken from the scan's
      // columns.
      boolean isWorkTable =
          scan.getTableProfile().site().equals(SiteProfile.STAGING)
              && scan.getColumns().stream()
                  .allMatch(column -> column.getName().startsWith(scan.getLabel() + "."));
      scan.getSourceColumns()
          .forEach((column, source) ->
              storedNames.put(
                  column,
                  isWorkTable
                      ? scan.getLabel()
                          + column.getName().substring(column.getName().lastIndexOf('.'))
                      : scan.getLabel() + "." + source.name()));
    } else if (rel instanceof Project project) {
      project.getAssignments().forEach((column, value) -> addInputs(column, List.of(value)));
    } else if (rel instanceof Aggregate aggregate) {
      functionResults.addAll(aggregate.getCalls().keySet());
      aggregate.getCalls().forEach((column, call) -> addInputs(column, call.getExpressions()));
    } else if (rel instanceof Window window) {
      functionResults.addAll(window.getCalls().keySet());
      window.getCalls().forEach((column, call) -> addInputs(column, call.getExpressions()));
    } else if (rel instanceof Union union) {
      union.getSourceColumns().forEach(branch -> addInputsByPosition(rel.getColumns(), branch));
    } else if (rel instanceof CteScan cteScan) {
      visitRel(cteScan.getDefinition().getRel());
      cteScan.getSourceColumns().forEach((column, source) -> addInputs(column, List.of(source)));
    } else if (rel instanceof RecursiveUnion recursion) {
      recursions.put(recursion.getRecursionId(), rel.getColumns());
      rel.getChildren().forEach(input -> addInputsByPosition(rel.getColumns(), input.getColumns()));
    } else if (rel instanceof RecursiveScan recursiveScan) {
      addInputsByPosition(
          rel.getColumns(), Objects.requireNonNull(recursions.get(recursiveScan.getRecursionId())));
    } else if (rel instanceof Values constants) {
      constants.getTuples().forEach(row -> addInputsByPosition(rel.getColumns(), row));
    } else if (rel instanceof TableFunctionScan) {
      functionResults.addAll(rel.getColumns());
      rel.getColumns().forEach(column -> addInputs(column, rel.getExpressions()));
    }
  }

  private void addInputsByPosition(List<Column> outputColumns, List<? extends Expr> values) {
    for (int i = 0; i < outputColumns.size(); i++) {
      addInputs(outputColumns.get(i), List.of(values.get(i)));
    }
  }

  private void addInputs(Column column, List<? extends Expr> values) {
    inputs.computeIfAbsent(column, _ -> new ArrayList<>()).addAll(values);
  }

  /** Returns the names of the stored columns and parameters that {@code value} is computed from. */
  public Set<String> findSourceNames(Expr value) {
    Set<String> names = new HashSet<>();
    for (Expr source : findSources(value)) {
      if (source instanceof Param param) {
        names.add(":" + param.name());
      } else if (storedNames.containsKey(source)) {
        names.add(storedNames.get(source));
      }
    }
    return names;
  }

  /** Returns the labels of the tables whose columns {@code value} is computed from. */
  public Set<String> findSourceTables(Expr value) {
    return findSources(value).stream()
        .map(scanByColumn::get)
        .filter(Objects::nonNull)
        .map(Scan::getLabel)
        .collect(Collectors.toSet());
  }

  /** Returns whether {@code value} uses a parameter, the clock or a volatile function. */
  public boolean dependsOnRun(Expr value) {
    return findSources(value).stream()
        .anyMatch(source ->
            source instanceof Param
                || source instanceof InitPlanRef
                || (source instanceof Call call && FunctionResolver.isVolatile(call)));
  }

  /** Returns the scanned columns that {@code value} copies unchanged in some of its rows. */
  public Map<Column, Scan> findCopiedColumns(Expr value) {
    Map<Column, Scan> copied = new LinkedHashMap<>();
    Set<Column> visited = new HashSet<>(functionResults);
    for (Deque<Expr> pending = new ArrayDeque<>(List.of(value)); !pending.isEmpty(); ) {
      switch (pending.pop()) {
        case Column column when scanByColumn.containsKey(column) ->
            copied.put(column, scanByColumn.get(column));
        case Column column when visited.add(column) ->
            pending.addAll(inputs.getOrDefault(column, List.of()));
        case Subquery subquery when subquery.subqueryType() == Subquery.SubqueryType.SCALAR ->
            pending.add(subquery.expr());
        case Call call -> pending.addAll(getCopiedArguments(call));
        default -> {}
      }
    }
    return copied;
  }

  /**
   * Returns the arguments that {@code call} returns unchanged. UNION and USING widen their columns
   * by implicit casts, and FULL JOIN ... USING coalesces two columns.
   */
  private static List<Expr> getCopiedArguments(Call call) {
    if (call.hasName(Call.COALESCE)) {
      boolean onlyColumns =
          call.args().stream()
              .allMatch(argument ->
                  argument instanceof Column
                      || (argument instanceof Call cast && !getCopiedArguments(cast).isEmpty()));
      return onlyColumns ? call.args() : List.of();
    } else if (!call.hasName(Call.CAST)) {
      return List.of();
    }
    DataType sourceType = call.getArgument(0).type();
    boolean widens =
        sourceType.kind().isText() == call.type().kind().isText()
            && !PrecisionCheck.mayLosePrecision(
                ColumnProfile.of("", sourceType), ColumnProfile.of("", call.type()));
    return widens ? call.args() : List.of();
  }

  /** Returns {@code value} and every expression that it is computed from. */
  private Set<Expr> findSources(Expr value) {
    Set<Expr> visited = Collections.newSetFromMap(new IdentityHashMap<>());
    for (Deque<Expr> pending = new ArrayDeque<>(List.of(value)); !pending.isEmpty(); ) {
      Expr expr = pending.pop();
      if (!visited.add(expr)) {
        continue;
      }
      if (expr instanceof Call call) {
        pending.addAll(call.args());
      } else if (expr instanceof Subquery subquery) {
        pending.add(subquery.expr());
      } else if (expr instanceof Column column
          && !column.getName().equals(WriteInput.CLAUSE_INDEX_COLUMN)) {
        pending.addAll(inputs.getOrDefault(column, List.of()));
      }
    }
    return visited;
  }
}
