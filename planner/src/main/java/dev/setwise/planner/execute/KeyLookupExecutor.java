package dev.setwise.planner.execute;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.KeyFilter;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.explain.TransferStatistics;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.rules.physical.KeyedJoin;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.spi.SiteProfile;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Fetches from a database or a text file the rows that match the keys of the driving side of a
 * {@link KeyedJoin}.
 */
final class KeyLookupExecutor {
  private final QueryExecutor queryExecutor;
  private final KeyedJoin join;
  private final KeyedJoin.Lookup lookup;
  private final Rel lookupInput;
  private final KeyPushdownTarget path;
  private final List<DataType> keyTypes;
  private long sentKeyCount;
  private long sentBytes;

  KeyLookupExecutor(QueryExecutor queryExecutor, KeyedJoin join) {
    this.queryExecutor = queryExecutor;
    this.join = join;
    this.lookup = join.getLookup();
    this.lookupInput = join.getLookupInput();
    this.path = KeyPushdownTarget.of(lookupInput, lookup.key());
    this.keyTypes = Column.getTypes(path.key());
  }

  RowStream fetchMatchingRows() {
    List<Column> key = path.keyIndexes().stream().map(lookup.driverKey()::get).toList();
    if (lookup.transferMethod() == KeyedJoin.KeyTransferMethod.BATCHES) {
      Dialect dialect = queryExecutor.getConnections().getProfile(lookup.site()).dialect();
      boolean isCollationInsensitive =
          dialect != null && keyTypes.stream().anyMatch(dialect::searchesLoosely);
      return fetchInBatches(
          new DistinctKeyStream(key, path.getMaxKeysPerBatch(dialect)),
          isCollationInsensitive,
          dialect == null);
    }
    List<Column> columns = path.key().stream().map(Column::createCopy).toList();
    try (RowStream keys = new DistinctKeyStream(key, RowBatch.MAX_ROWS)) {
      Scan table = queryExecutor.loadWorkTable(keys, lookup.site(), columns, columns);
      return fetchRows(path.joinWithKeys(lookupInput, table, columns), lookup.estimatedRowCount());
    }
  }

  private RowStream fetchRows(Rel filteredInput, double estimatedRowCount) {
    return queryExecutor.fetchUnordered(
        filteredInput, lookup.site(), lookupInput.getColumns(), estimatedRowCount);
  }

  /**
   * Removes the rows that match no key exactly, which another batch might otherwise return again.
   */
  private RowStream filterExactMatches(RowStream fetchedRows, RowBatch keys) {
    Set<Object> requestedKeys = new HashSet<>();
    for (int row = 0; row < keys.getRowCount(); row++) {
      requestedKeys.add(toHashKey(Objects.requireNonNull(narrowKey(keys, row))));
    }
    List<Column> columns = lookupInput.getColumns();
    int[] keyIndexes =
        path.keyIndexes().stream().mapToInt(i -> columns.indexOf(lookup.key().get(i))).toArray();
    return fetchedRows.filterRows((rows, row) -> {
      List<Object> key = narrowKey(rows.selectColumns(keyIndexes), row);
      return key != null && requestedKeys.contains(toHashKey(key));
    });
  }

  private RowStream fetchInBatches(RowStream keys, boolean isCollationInsensitive, boolean isFile) {
    return new RowStream() {
      private RowStream current = RowStream.of(List.of());

      // A file is read even without keys, so that its errors do not depend on the plan.
      private boolean needsRead = isFile;

      @Override
      public @Nullable RowBatch readNextBatch() {
        RowBatch rows = current.readNextBatch();
        while (rows == null) {
          current.close();
          RowBatch batch = keys.readNextBatch();
          if (batch == null && !needsRead) {
            return null;
          }
          batch = batch == null ? new RowBatch(keyTypes) : batch;
          needsRead = false;
          Rel filteredInput =
              path.replaceTarget(lookupInput, new KeyFilter(path.target(), path.key(), batch));
          RowStream fetchedRows = fetchRows(filteredInput, lookup.estimatedRowCount());
          current = isCollationInsensitive ? filterExactMatches(fetchedRows, batch) : fetchedRows;
          rows = current.readNextBatch();
        }
        return rows;
      }

      @Override
      public void close() {
        try (keys) {
          current.close();
        }
      }
    };
  }

  /**
   * Streams the driving side's distinct keys, excluding those that the lookup columns cannot
   * represent.
   */
  private final class DistinctKeyStream implements RowStream {
    private final RowStream source;
    private final int keysPerBatch;

    /**
     * Deduplicates the keys of buffered rows, which are few. Staging deduplicates any other input.
     */
    private final @Nullable Set<Object> seenKeys;

    private @Nullable RowBatch batch;
    private int row;

    DistinctKeyStream(List<Column> key, int keysPerBatch) {
      Rel driver = join.getDrivingInput();
      boolean isBuffered = StageScheduler.hasBufferedInput(driver);
      this.keysPerBatch = keysPerBatch;
      this.seenKeys = isBuffered ? new HashSet<>() : null;
      this.source =
          isBuffered
              ? queryExecutor.readRows(driver.getChild(), PhysicalPlan.MEMORY, key, 0)
              : queryExecutor.readRows(
                  new Aggregate(driver, key, Map.of()), SiteProfile.STAGING, key, Double.MAX_VALUE);
    }

    @Override
    public @Nullable RowBatch readNextBatch() {
      RowBatch keys = new RowBatch(keyTypes);
      while (keys.getRowCount() < keysPerBatch) {
        if (batch == null || row == batch.getRowCount()) {
          batch = source.readNextBatch();
          row = 0;
          if (batch == null) {
            break;
          }
        }
        List<Object> key = narrowKey(batch, row++);
        if (key != null && (seenKeys == null || seenKeys.add(toHashKey(key)))) {
          keys.appendRow(key);
        }
      }
      sentKeyCount += keys.getRowCount();
      sentBytes += keys.estimateBytes();
      return keys.getRowCount() == 0 ? null : keys;
    }

    @Override
    public void close() {
      source.close();
      if (sentKeyCount > 0) {
        queryExecutor
            .getMovements()
            .add(
                new TransferStatistics(
                    SiteProfile.STAGING, lookup.site(), sentKeyCount, sentBytes));
        sentKeyCount = 0;
      }
    }
  }

  private @Nullable List<Object> narrowKey(RowBatch batch, int row) {
    List<Object> key = new ArrayList<>(keyTypes.size());
    for (int i = 0; i < keyTypes.size(); i++) {
      Object value = batch.getColumn(i).getObject(row);
      DataType type = keyTypes.get(i);
      boolean hasTrailingSpace =
          type.kind() == TypeKind.CHAR && value instanceof String text && text.endsWith(" ");
      Object narrowedValue =
          value == null || hasTrailingSpace ? null : ScalarValues.convertLosslessly(value, type);
      if (narrowedValue == null) {
        return null;
      }
      key.add(narrowedValue);
    }
    return key;
  }

  /** Returns an object whose Java equality matches the SQL equality of {@code key}. */
  private static Object toHashKey(List<Object> key) {
    return key.size() == 1
        ? normalizeValue(key.get(0))
        : key.stream().map(KeyLookupExecutor::normalizeValue).toList();
  }

  private static Object normalizeValue(Object value) {
    if (value instanceof BigDecimal number) {
      return number.stripTrailingZeros();
    }
    return value instanceof byte[] bytes ? ByteBuffer.wrap(bytes) : value;
  }
}
