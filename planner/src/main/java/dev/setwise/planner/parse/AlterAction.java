package dev.setwise.planner.parse;

import java.util.List;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/** One parsed action of ALTER TABLE. */
public sealed interface AlterAction {
  /** Adds a column followed by its constraints, or one constraint. */
  record Add(List<TableElement> elements, boolean ifNotExists) implements AlterAction {}

  record DropColumn(SqlIdentifier column, boolean ifExists, boolean cascade)
      implements AlterAction {}

  record DropConstraint(SqlIdentifier name, boolean ifExists, boolean cascade)
      implements AlterAction {}

  record RenameColumn(SqlIdentifier column, SqlIdentifier newName) implements AlterAction {}

  record RenameTable(SqlIdentifier newName) implements AlterAction {}

  record ChangeType(SqlIdentifier column, TypeName type, @Nullable SqlNode using)
      implements AlterAction {}

  record SetNotNull(SqlIdentifier column, boolean notNull) implements AlterAction {}

  /** SET DEFAULT, or DROP DEFAULT if {@code value} is null. */
  record SetDefault(SqlIdentifier column, @Nullable SqlNode value) implements AlterAction {}
}
