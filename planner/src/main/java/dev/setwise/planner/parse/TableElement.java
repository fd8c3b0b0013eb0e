package dev.setwise.planner.parse;

import dev.setwise.core.ddl.ColumnDefinition;
import dev.setwise.core.ddl.ConstraintDefinition;
import java.util.List;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/** A parsed column, constraint or index of CREATE TABLE or ALTER TABLE. */
public sealed interface TableElement {
  /**
   * A column, without its keys and checks.
   *
   * @param generation the expression of GENERATED ALWAYS AS, or null
   */
  record ColumnSpec(
      SqlIdentifier name,
      TypeName type,
      boolean notNull,
      ColumnDefinition.Identity identity,
      @Nullable SqlNode defaultValue,
      @Nullable SqlNode generation)
      implements TableElement {}

  /**
   * A constraint.
   *
   * @param declaringColumn the column in whose definition it is written, or null
   */
  record ConstraintSpec(
      SqlParserPos pos,
      @Nullable SqlIdentifier name,
      ConstraintDefinition.Kind kind,
      List<SqlIdentifier> columns,
      @Nullable SqlNode condition,
      @Nullable ParentSpec parent,
      @Nullable SqlIdentifier declaringColumn)
      implements TableElement {}

  /** A non-unique index of CREATE TABLE. */
  record IndexSpec(@Nullable SqlIdentifier name, List<SqlIdentifier> columns)
      implements TableElement {}

  /**
   * The REFERENCES clause of a foreign key.
   *
   * @param columns empty for the parent's primary key
   * @param actions the ON DELETE and ON UPDATE clauses, each with a leading space
   */
  record ParentSpec(SqlIdentifier table, List<SqlIdentifier> columns, String actions) {}
}
