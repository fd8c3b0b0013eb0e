package dev.setwise.planner.parse;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/** A parsed DDL statement other than CREATE TABLE AS, or a CALL or EXECUTE AT. */
public sealed interface DdlCommand extends Command {
  /** A statement that changes only the session's temp views, which a read-only session may do. */
  sealed interface ViewCommand extends DdlCommand {}

  record CreateTempView(
      SqlIdentifier name, boolean replace, List<SqlIdentifier> columns, SqlNode query)
      implements ViewCommand {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      return Arrays.asList(query);
    }
  }

  record DropView(List<SqlIdentifier> names, boolean ifExists, boolean cascade)
      implements ViewCommand {}

  /** CREATE TABLE with a list of columns and constraints. */
  record DefineTable(
      SqlIdentifier table, boolean temporary, boolean ifNotExists, List<TableElement> elements)
      implements DdlCommand {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      return collectExpressions(elements);
    }

    @Override
    public List<SqlIdentifier> targets() {
      return temporary ? List.of() : List.of(table);
    }
  }

  record AlterTable(SqlIdentifier table, boolean ifExists, List<AlterAction> actions)
      implements DdlCommand {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      List<@Nullable SqlNode> expressions = new ArrayList<>();
      for (AlterAction action : actions) {
        switch (action) {
          case AlterAction.Add add -> expressions.addAll(collectExpressions(add.elements()));
          case AlterAction.ChangeType change -> expressions.add(change.using());
          case AlterAction.SetDefault change -> expressions.add(change.value());
          default -> {}
        }
      }
      return expressions;
    }

    @Override
    public List<SqlIdentifier> targets() {
      return List.of(table);
    }
  }

  record DropTable(List<SqlIdentifier> targets, boolean ifExists, boolean cascade)
      implements DdlCommand {}

  /** One key of an index. {@code nullsFirst} is null unless it is explicit. */
  record IndexKey(SqlNode value, boolean descending, @Nullable Boolean nullsFirst) {}

  record CreateIndex(
      @Nullable SqlIdentifier name,
      boolean unique,
      boolean ifNotExists,
      SqlIdentifier table,
      List<IndexKey> keys,
      @Nullable SqlNode where)
      implements DdlCommand {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      List<@Nullable SqlNode> expressions = new ArrayList<>(Arrays.asList(where));
      keys.forEach(key -> expressions.add(key.value()));
      return expressions;
    }

    @Override
    public List<SqlIdentifier> targets() {
      return List.of(table);
    }
  }

  /** DROP INDEX. {@code table} is that of MariaDB's ON clause, or null. */
  record DropIndex(
      List<SqlIdentifier> names, @Nullable SqlIdentifier table, boolean ifExists, boolean cascade)
      implements DdlCommand {}

  record CreateSchema(SqlIdentifier name, boolean ifNotExists) implements DdlCommand {}

  record Analyze(List<SqlIdentifier> targets) implements DdlCommand {}

  record CallProcedure(SqlIdentifier name, List<SqlNode> arguments) implements DdlCommand {
    @Override
    public List<@Nullable SqlNode> getChildNodes() {
      return new ArrayList<>(arguments);
    }

    @Override
    public List<SqlIdentifier> targets() {
      return List.of(name);
    }
  }

  record ExecuteAt(SqlIdentifier schema, String sql) implements DdlCommand {}

  private static List<@Nullable SqlNode> collectExpressions(List<TableElement> elements) {
    List<@Nullable SqlNode> expressions = new ArrayList<>();
    for (TableElement element : elements) {
      switch (element) {
        case TableElement.ColumnSpec column ->
            expressions.addAll(Arrays.asList(column.defaultValue(), column.generation()));
        case TableElement.ConstraintSpec constraint -> expressions.add(constraint.condition());
        case TableElement.IndexSpec _ -> {}
      }
    }
    return expressions;
  }
}
