package dev.setwise.planner.dml;

import dev.setwise.planner.text.DisplayFormatter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The rejects of a load, without their values.
 *
 * @param rejectTable null if the load has no REJECT INTO
 * @param query a query for the rejected rows; null if they are not stored
 */
public record RejectSummary(
    String target, @Nullable String rejectTable, @Nullable String query, List<CheckCount> checks) {
  /** The number of rows that were rejected by one check. */
  public record CheckCount(String check, String reason, long rowCount) {
    public CheckCount addRows(CheckCount other) {
      return new CheckCount(check, reason, rowCount + other.rowCount);
    }
  }

  /** Returns text such as "dm.sales rejected 3 rows into dm.bad". */
  public String formatHeadline() {
    String destination = query == null ? ", which are not stored in " : " into ";
    return target
        + " rejected "
        + DisplayFormatter.formatCount((double) countRows(), "row")
        + (rejectTable == null ? "" : destination + rejectTable);
  }

  public long countRows() {
    return checks.stream().mapToLong(CheckCount::rowCount).sum();
  }
}
