package dev.setwise.core.ddl;

import org.jspecify.annotations.Nullable;

/**
 * A new column. Its expressions are in the target's SQL.
 *
 * @param generationSql the expression of a stored generated column, or null
 */
public record ColumnDefinition(
    String name,
    ColumnType type,
    boolean notNull,
    Identity identity,
    @Nullable String defaultSql,
    @Nullable String generationSql) {
  /** How the column's values are numbered. */
  public enum Identity {
    NONE,
    SERIAL,
    BY_DEFAULT,
    ALWAYS
  }

  public boolean isIdentity() {
    return identity != Identity.NONE;
  }
}
