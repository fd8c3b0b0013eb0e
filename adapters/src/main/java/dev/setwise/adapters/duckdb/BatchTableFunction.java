package dev.setwise.adapters.duckdb;

import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.TypeKind;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import org.duckdb.DuckDBColumnType;
import org.duckdb.DuckDBDataChunkWriter;
import org.duckdb.DuckDBFunctions;
import org.duckdb.DuckDBLogicalType;
import org.duckdb.DuckDBTableFunction;
import org.duckdb.DuckDBTableFunctionBindInfo;
import org.duckdb.DuckDBTableFunctionBuilder;
import org.duckdb.DuckDBTableFunctionCallInfo;
import org.duckdb.DuckDBTableFunctionInitInfo;

/**
 * The table function through which DuckDB reads batches from the Java heap. It is faster than the
 * appender, and avoids the CREATE, INSERT and DROP statements for a small table.
 */
final class BatchTableFunction
    implements DuckDBTableFunction<String, BatchTableFunction.ScanCursor, Void> {
  private static final String FUNCTION_NAME = "setwise_rows";

  private record BatchSource(List<DataType> types, List<RowBatch> batches, long rowCount) {}

  /** The read position of one scan. */
  static final class ScanCursor {
    private final List<RowBatch> batches;
    private int batchIndex;
    private int rowIndex;

    private ScanCursor(List<RowBatch> batches) {
      this.batches = batches;
    }
  }

  private final Map<String, BatchSource> sourcesByKey = new ConcurrentHashMap<>();

  void registerFunction(Connection connection) throws SQLException {
    try (DuckDBTableFunctionBuilder builder = DuckDBFunctions.tableFunction()) {
      builder.withName(FUNCTION_NAME).withParameter(String.class).withFunction(this);
      builder.register(connection);
    }
  }

  /** Makes the batches readable under the key, and returns a FROM item with columns c0, c1... */
  String registerBatches(String key, List<DataType> types, List<RowBatch> batches, long rowCount) {
    sourcesByKey.put(key, new BatchSource(types, batches, rowCount));
    String call = FUNCTION_NAME + "('" + key + "')";
    StringJoiner items = new StringJoiner(", ", "(SELECT ", " FROM " + call + ")");
    boolean direct = true;
    for (int i = 0; i < types.size(); i++) {
      String value = DuckDbTypeMapping.writeDecodeSql(types.get(i), "c" + i);
      direct &= value.equals("c" + i);
      items.add(value + " AS c" + i);
    }
    return direct ? call : items.toString();
  }

  void unregisterBatches(String key) {
    sourcesByKey.remove(key);
  }

  @Override
  public String bind(DuckDBTableFunctionBindInfo info) throws SQLException {
    String key = info.getParameter(0).getString();
    BatchSource source = Objects.requireNonNull(sourcesByKey.get(key));
    for (int i = 0; i < source.types().size(); i++) {
      try (DuckDBLogicalType type =
          toLogicalType(DuckDbTypeMapping.getInputTransferType(source.types().get(i)))) {
        info.addResultColumn("c" + i, type);
      }
    }
    if (source.types().isEmpty()) {
      info.addResultColumn("c0", DuckDBColumnType.BOOLEAN);
    }
    // The cardinality is not exact, because the plan is reused for other rows.
    info.setCardinality(Math.max(source.rowCount(), 1), false);
    return key;
  }

  private static DuckDBLogicalType toLogicalType(DataType transferType) throws SQLException {
    return transferType.kind() == TypeKind.DECIMAL
        ? DuckDBLogicalType.decimal(transferType.precision(), transferType.scale())
        : DuckDBLogicalType.of(
            DuckDBColumnType.valueOf(DuckDbTypeMapping.getTypeName(transferType)));
  }

  @Override
  public ScanCursor init(DuckDBTableFunctionInitInfo info) {
    info.setMaxThreads(1);
    return new ScanCursor(
        Objects.requireNonNull(sourcesByKey.get(info.<String>getBindData())).batches());
  }

  @Override
  public long apply(DuckDBTableFunctionCallInfo info, DuckDBDataChunkWriter chunk) {
    ScanCursor cursor = info.getInitData();
    int writtenCount = 0;
    List<BatchVectorWriter> writers = new ArrayList<>();
    while (writtenCount < chunk.capacity() && cursor.batchIndex < cursor.batches.size()) {
      RowBatch batch = cursor.batches.get(cursor.batchIndex);
      int count =
          Math.min(batch.getRowCount() - cursor.rowIndex, (int) chunk.capacity() - writtenCount);
      for (int column = 0; column < batch.getColumnCount(); column++) {
        if (column == writers.size()) {
          writers.add(
              new BatchVectorWriter(chunk.vector(column), batch.getColumn(column).getType()));
        }
        writers
            .get(column)
            .appendValues(batch.getColumn(column), cursor.rowIndex, cursor.rowIndex + count);
      }
      for (int i = 0; batch.getColumnCount() == 0 && i < count; i++) {
        chunk.vector(0).setNull((long) writtenCount + i);
      }
      writtenCount += count;
      cursor.rowIndex += count;
      if (cursor.rowIndex == batch.getRowCount()) {
        cursor.batchIndex++;
        cursor.rowIndex = 0;
      }
    }
    writers.forEach(BatchVectorWriter::flushValues);
    return writtenCount;
  }
}
