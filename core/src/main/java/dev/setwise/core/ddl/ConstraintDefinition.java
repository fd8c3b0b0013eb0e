package dev.setwise.core.ddl;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A new constraint.
 *
 * @param name null if the server chooses it
 * @param columns the key columns; empty for a CHECK
 * @param conditionSql the condition of a CHECK in the target's SQL; otherwise null
 * @param declaringColumn the column in whose definition it is written, or null
 */
public record ConstraintDefinition(
    @Nullable String name,
    Kind kind,
    List<String> columns,
    @Nullable String conditionSql,
    @Nullable Reference reference,
    @Nullable String declaringColumn) {
  /** The kinds of constraint. */
  public enum Kind {
    PRIMARY_KEY,
    UNIQUE,
    CHECK,
    FOREIGN_KEY
  }

  /**
   * The parent of a foreign key.
   *
   * @param actions the ON DELETE and ON UPDATE clauses, each with a leading space
   */
  public record Reference(String schema, String table, List<String> columns, String actions) {}

  public boolean isUniqueKey() {
    return kind == Kind.PRIMARY_KEY || kind == Kind.UNIQUE;
  }
}
