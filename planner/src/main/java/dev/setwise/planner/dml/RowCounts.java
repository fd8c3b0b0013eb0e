package dev.setwise.planner.dml;

import dev.setwise.planner.parse.Command;
import dev.setwise.planner.text.DisplayFormatter;

/** The numbers of rows that a statement read, inserted, updated, deleted and rejected. */
public record RowCounts(long read, long inserted, long updated, long deleted, long rejected) {
  public static final RowCounts NONE = new RowCounts(0, 0, 0, 0, 0);

  public static RowCounts ofInserted(long rowCount) {
    return new RowCounts(rowCount, rowCount, 0, 0, 0);
  }

  static RowCounts of(Command.MergeAction action, long rowCount) {
    return switch (action) {
      case INSERT -> ofInserted(rowCount);
      case UPDATE -> new RowCounts(rowCount, 0, rowCount, 0, 0);
      case DELETE -> new RowCounts(rowCount, 0, 0, rowCount, 0);
      case NOTHING -> NONE;
    };
  }

  public RowCounts addCounts(RowCounts other) {
    return new RowCounts(
        read + other.read,
        inserted + other.inserted,
        updated + other.updated,
        deleted + other.deleted,
        rejected + other.rejected);
  }

  public RowCounts subtractCounts(RowCounts other) {
    return addCounts(
        new RowCounts(
            -other.read, -other.inserted, -other.updated, -other.deleted, -other.rejected));
  }

  public RowCounts withFlowCounts(long rowsRead, long rowsRejected) {
    return new RowCounts(rowsRead, inserted, updated, deleted, rowsRejected);
  }

  public long getChangedCount() {
    return inserted + updated + deleted;
  }

  /** Returns {@link #toString} without the zero counts. */
  public String toCompactString() {
    return toString().replaceAll(", 0 \\w+", "");
  }

  @Override
  public String toString() {
    return DisplayFormatter.formatWithSeparators(read)
        + " read, "
        + DisplayFormatter.formatWithSeparators(inserted)
        + " inserted, "
        + DisplayFormatter.formatWithSeparators(updated)
        + " updated, "
        + DisplayFormatter.formatWithSeparators(deleted)
        + " deleted, "
        + DisplayFormatter.formatWithSeparators(rejected)
        + " rejected";
  }
}
