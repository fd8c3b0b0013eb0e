package dev.setwise.core.metadata;

import dev.setwise.core.type.DataType;
import java.util.Map;

/**
 * A predicate that lets a site skip parts of a table. The plan still applies the predicate to the
 * returned rows.
 */
public interface ScanFilter {
  /** The filter of a table that accepts filters, before one is pushed down. */
  ScanFilter ALL_ROWS = columnValues -> true;

  /** Returns false only if the plan discards every row that has these values, by column name. */
  boolean mayMatch(Map<String, ?> columnValues);

  /** Inclusive bounds on the non-null values of a column of {@code type}. */
  record Bounds(DataType type, Object minimum, Object maximum) {}

  /**
   * Returns false only if the plan discards every row that has {@code columnValues}, and whose
   * other values are within {@code columnBounds}.
   */
  default boolean mayMatchBounds(Map<String, ?> columnValues, Map<String, Bounds> columnBounds) {
    return mayMatch(columnValues);
  }
}
