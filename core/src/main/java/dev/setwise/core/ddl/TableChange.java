package dev.setwise.core.ddl;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.metadata.ColumnProfile;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One action of ALTER TABLE. Names are exact, and expressions are in the target's SQL. */
public sealed interface TableChange {
  record AddColumn(ColumnDefinition column, List<ConstraintDefinition> constraints)
      implements TableChange {}

  record DropColumn(String column, boolean cascade) implements TableChange {}

  record RenameColumn(String column, String newName) implements TableChange {}

  /**
   * Changes a column's type.
   *
   * @param value the new value over the old row, or null if only the server knows a type involved
   * @param isPlainCast whether {@code value} is only a cast of the column
   * @param valueSql the SQL of the new value, or null to leave the conversion to the server
   */
  record ChangeType(
      ColumnProfile column,
      ColumnType type,
      @Nullable Expr value,
      boolean isPlainCast,
      @Nullable String valueSql)
      implements TableChange {
    public ChangeType withValueSql(String sql) {
      return new ChangeType(column, type, value, isPlainCast, sql);
    }
  }

  record SetNotNull(ColumnProfile column, boolean notNull) implements TableChange {}

  /** Sets a column's default, or drops it if {@code defaultSql} is null. */
  record SetDefault(String column, @Nullable String defaultSql) implements TableChange {}

  record AddConstraint(ConstraintDefinition constraint) implements TableChange {}

  record DropConstraint(String name, boolean ifExists, boolean cascade) implements TableChange {}

  record RenameTable(String newName) implements TableChange {}
}
