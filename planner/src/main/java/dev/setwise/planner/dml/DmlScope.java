package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.text.DisplayFormatter;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/** The target and source of a statement, and the binding of WHEN clauses over their columns. */
final class DmlScope {
  final DmlBinder binder;
  final TargetTable target;
  final Scan scan;
  final DmlBinder.RowSource targetRows;
  final DmlBinder.@Nullable RowSource source;
  private final Consumer<WriteInput> jsonValidator;

  DmlScope(
      DmlBinder binder,
      TargetTable target,
      Command.TargetTable reference,
      Scan scan,
      DmlBinder.@Nullable RowSource source,
      Consumer<WriteInput> jsonValidator) {
    this.binder = binder;
    this.target = target;
    this.scan = scan;
    this.source = source;
    this.jsonValidator = jsonValidator;
    SqlIdentifier alias = Objects.requireNonNullElse(reference.alias(), reference.table());
    this.targetRows = target.bindRows(binder, Identifier.fromLastPart(alias).text(), scan);
  }

  DmlBinder.RowSource[] getVisibleRows(Command.MatchKind match) {
    if (source == null || match == Command.MatchKind.TARGET_ONLY) {
      return new DmlBinder.RowSource[] {targetRows};
    }
    return match == Command.MatchKind.MATCHED
        ? new DmlBinder.RowSource[] {targetRows, source}
        : new DmlBinder.RowSource[] {source};
  }

  DmlOperation.BoundWhenClause bindClause(
      Command.MatchKind match,
      @Nullable SqlNode condition,
      Command.MergeAction action,
      List<Command.Assignment> assignments,
      boolean overridesIdentity) {
    Map<ColumnProfile, Expr> values = new LinkedHashMap<>();
    Set<ColumnProfile> defaults = new LinkedHashSet<>();
    Expr predicate = binder.bindCondition(condition, "WHEN", getVisibleRows(match));
    for (Command.Assignment assignment : assignments) {
      bindAssignment(
          target.withIdentityOverride(overridesIdentity),
          assignment,
          getVisibleRows(match),
          values,
          defaults);
    }
    return new DmlOperation.BoundWhenClause(
        match,
        predicate,
        action,
        values,
        action == Command.MergeAction.INSERT ? Set.of() : defaults);
  }

  private void bindAssignment(
      TargetTable clauseTarget,
      Command.Assignment assignment,
      DmlBinder.RowSource[] visibleRows,
      Map<ColumnProfile, Expr> values,
      Set<ColumnProfile> defaults) {
    List<SqlNode> nodes = assignment.values();
    List<ColumnProfile> columns =
        assignment.columns().stream()
            .map(name ->
                binder.callAtPosition(name, () -> target.getColumn(Identifier.fromLastPart(name))))
            .toList();
    if (columns.isEmpty()) {
      columns =
          target
              .getVisibleColumns()
              .subList(0, Math.min(nodes.size(), target.getVisibleColumns().size()));
    }
    boolean isRowSubquery =
        columns.size() > 1 && nodes.size() == 1 && nodes.get(0).isA(SqlKind.QUERY);
    if (!isRowSubquery && nodes.size() != columns.size()) {
      throw binder.createError(
          SqlState.SYNTAX_ERROR,
          "the assignment has "
              + DisplayFormatter.formatCount(nodes.size(), "value")
              + " for "
              + DisplayFormatter.formatCount(columns.size(), "column"),
          nodes.get(0));
    }
    List<Expr> row =
        isRowSubquery
            ? binder.bindScalarSubquery(nodes.get(0), columns.size(), "SET", visibleRows)
            : List.of();
    for (int i = 0; i < columns.size(); i++) {
      ColumnProfile column = columns.get(i);
      SqlNode node = nodes.get(isRowSubquery ? 0 : i);
      if (values.containsKey(column) || defaults.contains(column)) {
        throw binder.createError(
            SqlState.SYNTAX_ERROR,
            "multiple assignments to same column \"" + target.getColumnName(column) + "\"",
            node);
      } else if (node.getKind() == SqlKind.DEFAULT) {
        defaults.add(column);
      } else {
        Expr value =
            isRowSubquery
                ? row.get(i)
                : binder.bindStoredValue(
                    node, column, TargetTable.getExpectedType(column), "SET", visibleRows);
        if (column.storesJson()) {
          Column output = new Column(column.name(), value.type());
          Rel input = source == null ? Values.createSingleRow() : source.getRel();
          Rel assigned = new Project(input, Map.of(output, value));
          jsonValidator.accept(
              WriteInput.of(target, assigned, Map.of(column.name(), output), Set.of()));
        }
        values.put(
            column,
            binder.callAtPosition(
                node,
                () ->
                    AssignmentCast.castToColumn(
                        value,
                        clauseTarget.getWritableColumn(
                            new Identifier(target.getColumnName(column), true)),
                        binder.readsTextFile(),
                        binder.getZone())));
      }
    }
  }
}
