package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.RecursiveScan;
import dev.setwise.core.algebra.RecursiveUnion;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.type.DataType;
import dev.setwise.rules.analysis.PlanCopier;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Makes all parts of a statement read the tables as they were before its first write, as in
 * PostgreSQL. Before each write, it buffers the subtrees of the later parts that the write could
 * affect. It also buffers each shared CTE, so that all parts see the same rows.
 */
final class StatementSnapshot {
  private final ExecutionContext executionContext;
  private final PlanSubstitutions substitutions;
  private final List<BoundModification.Step> steps;
  private final @Nullable Query result;
  private final Set<CteDefinition> returnedRows = new HashSet<>();

  /** The columns that any part references. No other column is buffered. */
  private final Set<Column> usedColumns = new HashSet<>();

  StatementSnapshot(ExecutionContext executionContext, BoundModification modification) {
    this.executionContext = executionContext;
    this.substitutions = executionContext.substitutions;
    this.steps = modification.steps;
    this.result = modification.getResult();
    List<Expr> expressions = new ArrayList<>(result == null ? List.of() : result.outputs());
    for (BoundModification.Step step : steps) {
      step.changes().forEach(change -> expressions.addAll(PlanTraversal.listExpressions(change)));
      if (step.returning() != null) {
        returnedRows.add(step.returning().definition());
        expressions.addAll(step.returning().sourceColumns());
      }
    }
    Set<Rel> operators = listOperators(listReaders(0));
    operators.forEach(operator -> expressions.addAll(operator.getExpressions()));
    for (Expr expr : expressions) {
      PlanTraversal.forEachNode(
          expr,
          node -> usedColumns.addAll(node instanceof Column column ? List.of(column) : List.of()));
    }
    for (Rel operator : operators) {
      if (operator instanceof CteScan scan) {
        usedColumns.addAll(scan.getSourceColumns().values());
      } else if (operator instanceof RecursiveUnion) {
        operator.getChildren().forEach(input -> usedColumns.addAll(input.getColumns()));
      }
    }
  }

  /** Buffers what later parts need from the state before the step at {@code stepIndex}. */
  void prepareStep(int stepIndex) {
    BoundChange change = steps.get(stepIndex).changes().getFirst();
    List<Rel> laterReaders = listReaders(stepIndex + 1);
    bufferSharedCtes(
        steps.get(stepIndex).changes().stream()
            .flatMap(part -> PlanTraversal.listInputs(part).stream())
            .toList(),
        laterReaders);
    TargetTable target = change.findTarget();
    if (target != null) {
      WriteEffects effects = new WriteEffects(executionContext, target, change.getActions());
      laterReaders.forEach(reader -> bufferAffectedSubtrees(reader, effects));
    }
  }

  /** Returns the trees that the steps from {@code firstIndex} on and the result read. */
  private List<Rel> listReaders(int firstIndex) {
    List<Rel> readers = new ArrayList<>(result == null ? List.of() : List.of(result.rel()));
    steps.stream()
        .skip(firstIndex)
        .flatMap(step -> step.changes().stream())
        .forEach(change -> readers.addAll(PlanTraversal.listInputs(change)));
    return readers;
  }

  private Set<Rel> listOperators(List<Rel> roots) {
    return PlanTraversal.listOperators(
        roots, rel -> isReturnedRows(rel) || substitutions.isReplaced(rel));
  }

  private boolean isReturnedRows(Rel rel) {
    return rel instanceof CteScan scan && returnedRows.contains(scan.getDefinition());
  }

  private Set<CteDefinition> listUnbufferedCtes(List<Rel> roots) {
    Set<CteDefinition> definitions = new LinkedHashSet<>();
    for (Rel operator : listOperators(roots)) {
      if (operator instanceof CteScan scan
          && !isReturnedRows(scan)
          && !substitutions.isReplaced(scan)) {
        definitions.add(scan.getDefinition());
      }
    }
    return definitions;
  }

  private void bufferSharedCtes(List<Rel> inputs, List<Rel> laterReaders) {
    Set<CteDefinition> sharedCtes = listUnbufferedCtes(inputs);
    sharedCtes.retainAll(listUnbufferedCtes(laterReaders));
    sharedCtes.forEach(this::bufferCte);
  }

  /** Buffers a CTE, after those that it reads, which other trees may also read. */
  private void bufferCte(CteDefinition definition) {
    if (!substitutions.isReplaced(new CteScan(definition, Map.of()))) {
      listUnbufferedCtes(List.of(definition.getRel())).forEach(this::bufferCte);
      substitutions.replaceCte(
          definition, bufferRows(definition.getRel(), definition.getRel().getColumns()));
    }
  }

  /** Buffers each largest subtree that can be executed now and that scans an affected table. */
  private void bufferAffectedSubtrees(Rel rel, WriteEffects effects) {
    Set<Rel> operators = listOperators(List.of(rel));
    if (operators.stream()
        .noneMatch(
            operator -> !substitutions.isReplaced(operator) && effects.affectsScan(operator))) {
      return;
    }
    boolean canExecute =
        rel.getOuterColumns().isEmpty()
            && operators.stream()
                .noneMatch(
                    operator -> isReturnedRows(operator) && !substitutions.isReplaced(operator))
            && (operators.stream().noneMatch(RecursiveScan.class::isInstance)
                || (rel instanceof RecursiveUnion && PlanCopier.isSelfContained(rel)));
    if (!canExecute || keepsInputOrder(rel)) {
      PlanTraversal.listSubtrees(rel).forEach(subtree -> bufferAffectedSubtrees(subtree, effects));
    } else if (rel instanceof CteScan scan) {
      bufferCte(scan.getDefinition());
    } else {
      listUnbufferedCtes(List.of(rel)).forEach(this::bufferCte);
      Map<Column, Expr> unusedColumns = new LinkedHashMap<>();
      rel.getColumns().forEach(column -> unusedColumns.put(column, Literal.ofNull(column.type())));
      unusedColumns.keySet().removeAll(usedColumns);
      Rel rows =
          Project.appendColumns(
              bufferRows(rel, rel.getColumns().stream().filter(usedColumns::contains).toList()),
              unusedColumns);
      substitutions.replaceSubtree(
          rel,
          rel instanceof Sort sort && !sort.getSortKeys().isEmpty()
              ? new Sort(rows, sort.getSortKeys(), null, null)
              : rows);
    }
  }

  /** Returns whether {@code rel} passes on the order of a sort, which buffered rows would lose. */
  private static boolean keepsInputOrder(Rel rel) {
    return (rel instanceof Project || rel instanceof Filter)
        && (rel.getChild() instanceof Sort || keepsInputOrder(rel.getChild()));
  }

  private Rel bufferRows(Rel rel, List<Column> columns) {
    if (!columns.isEmpty()) {
      return BufferedRelation.of(executionContext, rel, columns).toRel();
    }
    // No engine supports a table without columns.
    Column marker = new Column("present", DataType.BOOLEAN);
    return bufferRows(new Project(rel, Map.of(marker, Literal.TRUE)), List.of(marker));
  }
}
