package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.GeneratedKeys;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.util.SqlShuttle;
import org.jspecify.annotations.Nullable;

/** Binds a RETURNING clause, or JDBC's request for generated keys. */
final class ReturningBinder {
  private static final String MERGE_ACTION = "merge_action";
  private static final Pattern OLD_OR_NEW = Pattern.compile("(?i)\\b(old|new)\\.");

  private final DmlScope scope;
  private final Column action = new Column(MERGE_ACTION, DataType.TEXT);
  private boolean usesAction;

  ReturningBinder(DmlScope scope) {
    this.scope = scope;
  }

  /**
   * Binds the clause of a write whose source is joined by {@code joinConditions}. Returns null if
   * the key of a table without one is requested.
   */
  @Nullable BoundReturning bindReturning(Command.Returning returning, List<Expr> joinConditions) {
    List<Map.Entry<String, Expr>> items =
        returning.keys() != null ? bindKeys(returning.keys()) : bindItems(returning);
    if (items.isEmpty()) {
      return null;
    }
    Set<Column> usedColumns =
        Exprs.getReferencedColumns(items.stream().map(Map.Entry::getValue).toList());
    Map<Column, ColumnProfile> storedColumns = new LinkedHashMap<>(scope.scan.getSourceColumns());
    storedColumns.keySet().retainAll(usedColumns);
    Rel changedRows = scope.scan;
    List<Column> sourceColumns = List.of();
    if (scope.source != null) {
      Rel source = scope.source.getRel();
      sourceColumns = source.getColumns().stream().filter(usedColumns::contains).toList();
      changedRows =
          sourceColumns.isEmpty()
              ? changedRows
              : new Join(Join.JoinKind.INNER, source, changedRows, joinConditions);
    }
    CteDefinition definition =
        new CteDefinition(
            "rows returned from " + scope.target.label(),
            Project.appendColumns(changedRows, Map.of(action, Literal.ofNull(DataType.TEXT))));
    List<Column> inputs = new ArrayList<>(usedColumns);
    Map<Column, Expr> values = new LinkedHashMap<>();
    List<Column> outputs = new ArrayList<>();
    for (Map.Entry<String, Expr> item : items) {
      outputs.add(
          item.getValue() instanceof Column column
              ? column
              : new Column(item.getKey(), item.getValue().type()));
      values.put(outputs.getLast(), item.getValue());
    }
    Rel rel = new Project(PlanCopier.createCteScan(definition, inputs, inputs), values);
    return new BoundReturning(
        definition,
        storedColumns,
        sourceColumns,
        action,
        new Query(rel, outputs, items.stream().map(Map.Entry::getKey).toList()));
  }

  private List<Map.Entry<String, Expr>> bindItems(Command.Returning returning) {
    boolean isMerge = returning.write() instanceof Command.Merge;
    List<SqlNode> items =
        isMerge
            ? returning.items().stream().map(this::replaceMergeAction).toList()
            : returning.items();
    List<DmlBinder.RowSource> visibleRows = new ArrayList<>(List.of(scope.targetRows));
    if (scope.source != null) {
      // In PostgreSQL, * lists the source of a MERGE first.
      visibleRows.add(isMerge ? 0 : 1, scope.source);
    }
    if (usesAction) {
      visibleRows.add(scope.binder.createHiddenColumn(action));
    }
    try {
      return scope.binder.bindReturning(items, visibleRows.toArray(DmlBinder.RowSource[]::new));
    } catch (SetwiseException e) {
      SqlNode item =
          items.stream()
              .filter(node -> OLD_OR_NEW.matcher(scope.binder.getSourceText(node)).find())
              .findFirst()
              .orElse(null);
      throw item == null || !e.hasState(SqlState.UNDEFINED_TABLE)
          ? e
          : scope
              .binder
              .createError(
                  SqlState.FEATURE_NOT_SUPPORTED,
                  "OLD and NEW are not supported in RETURNING",
                  item)
              .withHint(
                  "The target's name has the new values. For the old ones, join the target again in FROM or USING.");
    }
  }

  /** Replaces each call of {@code merge_action()} by a reference to {@link #action}. */
  private SqlNode replaceMergeAction(SqlNode item) {
    SqlShuttle replacer =
        new SqlShuttle() {
          @Override
          public @Nullable SqlNode visit(SqlCall call) {
            if (call.operandCount() > 0
                || !call.getOperator().getName().equalsIgnoreCase(MERGE_ACTION)) {
              return super.visit(call);
            }
            usesAction = true;
            return new SqlIdentifier(MERGE_ACTION, call.getParserPosition());
          }
        };
    return Objects.requireNonNull(item.accept(replacer));
  }

  private List<Map.Entry<String, Expr>> bindKeys(GeneratedKeys keys) {
    TargetTable target = scope.target;
    List<ColumnProfile> columns = new ArrayList<>();
    keys.names().forEach(name -> columns.add(target.getColumn(new Identifier(name, false))));
    List<ColumnProfile> visibleColumns = target.getVisibleColumns();
    for (int position : keys.positions()) {
      if (position < 1 || position > visibleColumns.size()) {
        throw new SetwiseException(
            SqlState.UNDEFINED_COLUMN,
            "%s has no column at position %d: it has %d"
                .formatted(target.label(), position, visibleColumns.size()));
      }
      columns.add(visibleColumns.get(position - 1));
    }
    if (keys.equals(GeneratedKeys.DEFAULT)) {
      visibleColumns.stream().filter(target::isCounter).forEach(columns::add);
    }
    return (columns.isEmpty() ? target.getPrimaryKey() : columns)
        .stream()
            .map(column ->
                Map.<String, Expr>entry(
                    target.getColumnName(column), TargetTable.getScanColumn(scope.scan, column)))
            .toList();
  }
}
