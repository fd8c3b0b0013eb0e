package dev.setwise.adapters.duckdb;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import org.duckdb.DuckDBWritableVector;
import org.jspecify.annotations.Nullable;

/**
 * Copies one column of consecutive batches into a DuckDB vector. It writes fixed-size values and
 * short strings to the vector's memory, because the driver's setters take a lock for each value.
 */
final class BatchVectorWriter {

  private final DuckDBWritableVector vector;
  private final TypeKind transferKind;
  private final ByteBuffer data;
  private final @Nullable StringVectorWriter stringWriter;
  private final VectorMemory memory;
  private int rowCount;

  BatchVectorWriter(DuckDBWritableVector vector, DataType type) {
    this.vector = vector;
    this.memory = new VectorMemory(vector);
    transferKind = DuckDbTypeMapping.getInputTransferType(type).kind();
    data = memory.data;
    stringWriter = transferKind == TypeKind.TEXT ? new StringVectorWriter(vector) : null;
  }

  /** Appends the values of {@code source} from row {@code start} to before {@code end}. */
  void appendValues(ColumnVector source, int start, int end) {
    for (int row = start; row < end; row++, rowCount++) {
      if (stringWriter != null) {
        Object value = source.getObject(row);
        stringWriter.writeRow(
            value == null
                ? null
                : requireUnicode(DuckDbTypeMapping.toText(source.getType(), value)));
      } else if (!source.isNull(row)) {
        memory.markValid(rowCount);
        if (transferKind == TypeKind.BIGINT || transferKind == TypeKind.DOUBLE) {
          data.putLong(rowCount * Long.BYTES, source.getLong(row));
        } else {
          writeOtherValue(source, row);
        }
      }
    }
  }

  private void writeOtherValue(ColumnVector source, int row) {
    switch (transferKind) {
      case BOOLEAN -> data.put(rowCount, (byte) (source.getLong(row) != 0 ? 1 : 0));
      case SMALLINT -> data.putShort(rowCount * Short.BYTES, (short) source.getLong(row));
      case INT -> data.putInt(rowCount * Integer.BYTES, Math.toIntExact(source.getLong(row)));
      case REAL -> data.putFloat(rowCount * Float.BYTES, (float) source.getDouble(row));
      case DATE ->
          data.putInt(rowCount * Integer.BYTES, DuckDbTypeMapping.toDayNumber(source.getLong(row)));
      case DECIMAL -> vector.setBigDecimal(rowCount, (BigDecimal) source.getObject(row));
      default -> vector.setLong(rowCount, source.getLong(row));
    }
  }

  /** Returns {@code text}, unless it has an unpaired surrogate, which encoding would replace. */
  private static String requireUnicode(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (Character.isSurrogate(text.charAt(i))
          && !Character.isSupplementaryCodePoint(text.codePointAt(i++))) {
        throw new SetwiseException(
            SqlState.CHARACTER_NOT_IN_REPERTOIRE,
            "text has an unpaired surrogate at offset " + (i - 1));
      }
    }
    return text;
  }

  /** Completes the vector, after its last row. */
  void flushValues() {
    if (stringWriter != null) {
      stringWriter.flushRows();
    } else {
      memory.flushValidity();
    }
  }
}
