package dev.setwise.core.ddl;

import dev.setwise.core.metadata.ColumnProfile;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A new index.
 *
 * @param predicateSql the condition of a partial index in the target's SQL, or null
 */
public record IndexDefinition(
    String name, boolean unique, List<Key> keys, @Nullable String predicateSql) {
  /**
   * One key of an index.
   *
   * @param column the indexed column, or null for an expression
   * @param sql the quoted column name, or the expression in parentheses
   * @param nullsFirst the explicit position of NULLs, or null
   */
  public record Key(
      @Nullable ColumnProfile column,
      String sql,
      boolean descending,
      @Nullable Boolean nullsFirst) {}

  /** Returns whether it indexes plain columns of all rows. */
  public boolean isPlain() {
    return predicateSql == null && keys.stream().allMatch(key -> key.column() != null);
  }
}
