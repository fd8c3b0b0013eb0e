package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.parse.Command;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Collects one row for each row that a statement changes. */
final class ChangeCapture {
  /** The target's columns to collect: a deleted row's old values, and any other's new values. */
  final Map<Column, ColumnProfile> storedColumns;

  /** The columns of the statement's source to collect. */
  final List<Column> sourceColumns;

  /** The source column in whose order a MERGE inserts its rows; null for any order. */
  final @Nullable Column orderColumn;

  private final Column action;
  private final BufferedRelation rows;

  /**
   * Creates a capture of the columns of {@code returning} and of {@code orderColumn}. Either may be
   * null.
   */
  ChangeCapture(
      ExecutionContext executionContext,
      @Nullable BoundReturning returning,
      @Nullable Column orderColumn) {
    this.storedColumns = returning == null ? Map.of() : returning.storedColumns();
    this.action = returning == null ? new Column("action", DataType.TEXT) : returning.action();
    this.orderColumn = orderColumn;
    this.sourceColumns =
        Stream.concat(
                Stream.ofNullable(orderColumn),
                returning == null ? Stream.empty() : returning.sourceColumns().stream())
            .toList();
    List<Column> columns = getRequestedColumns();
    columns.add(action);
    this.rows = new BufferedRelation(executionContext, columns);
  }

  /** Returns the source columns, followed by the stored columns. */
  List<Column> getRequestedColumns() {
    List<Column> columns = new ArrayList<>(sourceColumns);
    columns.addAll(storedColumns.keySet());
    return columns;
  }

  BufferedRelation getRows() {
    return rows;
  }

  /** Adds rows that have the {@linkplain #getRequestedColumns requested columns}. */
  void addBatch(Command.MergeAction rowAction, RowBatch batch) {
    RowBatch actions = RowStreams.allocateBatch(List.of(action.type()), batch.getRowCount());
    for (int row = 0; row < batch.getRowCount(); row++) {
      actions.getColumn(0).setObject(row, rowAction.name());
    }
    rows.addBatch(RowStreams.appendColumns(batch, actions));
  }

  /** Adds all of {@code stream} as {@link #addBatch} does, closes it, and returns its row count. */
  long addRows(Command.MergeAction rowAction, RowStream stream) {
    long previousCount = rows.getRowCount();
    try (stream) {
      for (RowBatch batch = stream.readNextBatch(); batch != null; batch = stream.readNextBatch()) {
        addBatch(rowAction, batch);
      }
    }
    return rows.getRowCount() - previousCount;
  }

  /** Fails unless each written row of {@code target} was found again. */
  static void requireSameCount(TargetTable target, long writtenCount, long foundCount) {
    if (writtenCount != foundCount) {
      throw createUnsupportedError(
          target,
          "%d rows were written, but %d were identified afterwards, as when a trigger skips rows or changes keys"
              .formatted(writtenCount, foundCount));
    }
  }

  /**
   * Fails unless the statement itself determines the stored columns, which is required of a target
   * whose rows cannot be read back by key.
   *
   * @param isSetBySite whether the site chooses the value of a column
   */
  void requirePredictable(
      ExecutionContext executionContext, TargetTable target, Predicate<ColumnProfile> isSetBySite) {
    for (ColumnProfile column : storedColumns.values()) {
      if (isSetBySite.test(column)) {
        throw createUnsupportedError(
            target,
            "the server computes column \""
                + column.name()
                + "\", and no key identifies the written rows");
      }
    }
    if (executionContext.readTriggerTiming(target) != WriteDialect.TriggerTiming.NO_TRIGGERS) {
      throw createUnsupportedError(
          target, "it may have triggers, and no key identifies the written rows");
    }
  }

  private static SetwiseException createUnsupportedError(TargetTable target, String cause) {
    return new SetwiseException(
            SqlState.FEATURE_NOT_SUPPORTED,
            "RETURNING is not supported for " + target.label() + ": " + cause)
        .withHint("Write the values of a primary key, or read the rows with a separate query.");
  }
}
