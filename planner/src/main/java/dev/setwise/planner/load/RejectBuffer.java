package dev.setwise.planner.load;

import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.dml.RejectSummary;
import dev.setwise.planner.dml.SpillBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Buffers a load's rejected rows outside the transaction, so that they survive its rollback. Each
 * row has the flow's values, the raw text, the check name, the reason, and whether the reject is
 * new.
 */
final class RejectBuffer implements AutoCloseable {
  /**
   * The name of the check that a row fails when a value cannot be converted to its column's type.
   */
  static final String CONVERSION_CHECK = "fit";

  private final SpillBuffer spillBuffer;
  private final Predicate<RejectedRow> isRecorded;
  private final int valueCount;
  private final Map<List<String>, RejectSummary.CheckCount> checkCounts = new LinkedHashMap<>();
  private RowBatch batch;
  private long newRowCount;
  private long rowCount;
  private BoundLoad.@Nullable RowCheck firstFailedCheck;

  /** The values of a rejected row, and the raw text of those that failed conversion. */
  record RejectedRow(List<@Nullable Object> values, @Nullable String conversionErrors) {}

  /** Creates an empty buffer that ignores the rows that satisfy {@code isRecorded}. */
  RejectBuffer(List<DataType> values, Predicate<RejectedRow> isRecorded) {
    this.isRecorded = isRecorded;
    valueCount = values.size();
    List<DataType> types = new ArrayList<>(values);
    types.addAll(List.of(DataType.TEXT, DataType.TEXT, DataType.TEXT, DataType.BOOLEAN));
    spillBuffer = new SpillBuffer(types);
    batch = new RowBatch(types);
  }

  void addRow(
      List<@Nullable Object> values,
      @Nullable String conversionErrors,
      boolean isNew,
      BoundLoad.RowCheck check) {
    if (isRecorded.test(new RejectedRow(values, conversionErrors))) {
      return;
    }
    String reason =
        conversionErrors != null && check.name().equals(CONVERSION_CHECK)
            ? ConversionErrors.extractReason(conversionErrors)
            : check.reason();
    List<@Nullable Object> row = new ArrayList<>(values);
    row.add(conversionErrors == null ? null : ConversionErrors.extractRawJson(conversionErrors));
    appendRow(row, reason, isNew, check);
  }

  /** Adds a new reject that has no values, only {@code rawJson}. */
  void addRawRow(String rawJson, String reason, BoundLoad.RowCheck check) {
    List<@Nullable Object> row = new ArrayList<>(Collections.nCopies(valueCount, null));
    row.add(rawJson);
    appendRow(row, reason, true, check);
  }

  private void appendRow(
      List<@Nullable Object> row, String reason, boolean isNew, BoundLoad.RowCheck check) {
    row.addAll(List.of(check.name(), reason, isNew));
    batch.appendRow(row);
    if (batch.getRowCount() >= 256) {
      flushBatch();
    }
    rowCount++;
    // The reason of a malformed line may quote it, and that of its check differs for each line.
    boolean isMalformed = check.name().equals(MalformedLineRejects.CHECK_NAME);
    checkCounts.merge(
        List.of(check.name(), isMalformed ? "" : check.reason()),
        new RejectSummary.CheckCount(check.name(), isMalformed ? check.reason() : reason, 1),
        RejectSummary.CheckCount::addRows);
    if (isNew && newRowCount++ == 0) {
      firstFailedCheck =
          new BoundLoad.RowCheck(check.name(), reason, check.sqlState(), check.failureCondition());
    }
  }

  private void flushBatch() {
    if (batch.getRowCount() > 0) {
      spillBuffer.addBatch(batch);
      batch = new RowBatch(spillBuffer.getTypes());
    }
  }

  long getRowCount() {
    return rowCount;
  }

  /**
   * Returns the number of rejects that this run read from its sources, not from the reject table.
   */
  long getNewRowCount() {
    return newRowCount;
  }

  /** Returns the number of rejects of each check, with the reason of the first. */
  List<RejectSummary.CheckCount> listCheckCounts() {
    return List.copyOf(checkCounts.values());
  }

  /** Returns the check that the first new reject failed. */
  BoundLoad.RowCheck getFirstFailedCheck() {
    return Objects.requireNonNull(firstFailedCheck);
  }

  RowStream readRows() {
    flushBatch();
    return spillBuffer.readRows();
  }

  @Override
  public void close() {
    spillBuffer.close();
  }
}
