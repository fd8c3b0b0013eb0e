package dev.setwise.planner.dml;

import dev.setwise.core.error.Closeables;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Collects the converted rows of consecutive inserts into one table, and sends them in one bulk
 * load. If that fails, it sends each insert separately, so that an error belongs to one of them.
 */
public final class InsertBuffer implements AutoCloseable {
  private static final int MAX_ROWS = 4 * RowBatch.MAX_ROWS;
  private static final long MAX_BYTES = 4 << 20;

  /** The rows of one insert, and the receiver of its error. */
  private record Entry(
      TargetTable target,
      List<ColumnProfile> columns,
      SpillBuffer rows,
      Consumer<SetwiseException> errorHandler) {}

  private final List<Entry> entries = new ArrayList<>();
  private @Nullable Boolean isDeferrableTarget;
  private Consumer<SetwiseException> errorHandler = _ -> {};
  private long rowCount;
  private long byteCount;

  /**
   * Returns whether rows for {@code target}, which must always be the same table, can be sent
   * later.
   */
  public boolean acceptsTarget(TargetTable target, ExecutionContext executionContext) {
    if (isDeferrableTarget == null) {
      isDeferrableTarget =
          !target.table().isWorkTable()
              && target.writeMetadata().supportsBulkLoad()
              && target.writeMetadata().selfReferences().isEmpty()
              && target.writeMetadata().rollbackRisk() == null
              && executionContext.usesSavepoints(target.getSite())
              && executionContext.readTriggerTiming(target)
                  == WriteDialect.TriggerTiming.NO_TRIGGERS;
    }
    return isDeferrableTarget;
  }

  /** Sets the receiver of a data error of the next insert, whose rows are then rolled back. */
  public void setErrorHandler(Consumer<SetwiseException> handler) {
    errorHandler = handler;
  }

  /** Buffers all of {@code rows} or, if reading them fails, none. Returns their count. */
  long addRows(
      TargetTable target, List<ColumnProfile> columns, List<DataType> types, RowStream rows) {
    SpillBuffer buffer =
        SpillBuffer.of(
            types,
            RowStreams.mapBatches(
                rows,
                batch -> {
                  byteCount += batch.estimateBytes();
                  return batch;
                }));
    entries.add(new Entry(target, columns, buffer, errorHandler));
    rowCount += buffer.getRowCount() + 1;
    return buffer.getRowCount();
  }

  public boolean isEmpty() {
    return entries.isEmpty();
  }

  public boolean isFull() {
    return rowCount >= MAX_ROWS || byteCount >= MAX_BYTES;
  }

  /** Sends the buffered rows, in order. */
  public void flushRows(ExecutionContext executionContext) {
    try {
      int start = 0;
      for (int end = 1; end <= entries.size(); end++) {
        if (end == entries.size() || !entries.get(end).columns.equals(entries.get(start).columns)) {
          loadEntries(entries.subList(start, end), executionContext);
          start = end;
        }
      }
    } finally {
      close();
    }
  }

  private static void loadEntries(List<Entry> group, ExecutionContext executionContext) {
    Entry first = group.getFirst();
    String site = first.target.getSite();
    SiteSavepoints savepoints =
        new SiteSavepoints(executionContext.getTransaction(), "setwise_insert");
    savepoints.setSavepoint(executionContext, site, true);
    try {
      executionContext
          .getSession(site)
          .loadRows(first.target.table(), first.columns, concatRows(group));
    } catch (SetwiseException e) {
      // The classes of data exceptions and constraint violations, and an oversized row or key.
      if (Stream.of("22", "23", "54").noneMatch(e.sqlState()::startsWith)) {
        throw e;
      }
      savepoints.rollbackSavepoints();
      if (group.size() == 1) {
        first.errorHandler.accept(e);
      } else {
        group.forEach(entry -> loadEntries(List.of(entry), executionContext));
      }
    }
    savepoints.releaseSavepoints();
  }

  private static RowStream concatRows(List<Entry> group) {
    Iterator<Entry> remainingEntries = group.iterator();
    RowStream[] rows = {RowStream.of(List.of())};
    return RowStream.of(
        () -> {
          RowBatch batch = rows[0].readNextBatch();
          while (batch == null && remainingEntries.hasNext()) {
            rows[0] = remainingEntries.next().rows.readRows();
            batch = rows[0].readNextBatch();
          }
          return batch;
        },
        () -> {});
  }

  /** Discards the buffered rows. */
  @Override
  public void close() {
    Closeables.closeAll(entries, entry -> entry.rows.close());
    entries.clear();
    rowCount = 0;
    byteCount = 0;
  }
}
