package dev.setwise.adapters.duckdb;

import dev.setwise.core.function.Utf8Consumer;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.duckdb.DuckDBWritableVector;
import org.jspecify.annotations.Nullable;

/**
 * Writes the VARCHAR result of a UDF, row by row. A value that fits in its row needs no allocation
 * by DuckDB, so it bypasses the driver; {@link StringVectorReader} describes the layout.
 */
final class StringVectorWriter implements Utf8Consumer {

  /** DuckDB runs only on little-endian platforms. */
  private static final VarHandle LONG_VIEW =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private final DuckDBWritableVector vector;

  /** The rows of the inline values. The driver has zeroed them, which DuckDB's equality needs. */
  private final ByteBuffer rows;

  private final VectorMemory memory;
  private byte @Nullable [] @Nullable [] longValues;
  private int row;

  StringVectorWriter(DuckDBWritableVector vector) {
    this.vector = vector;
    this.memory = new VectorMemory(vector);
    this.rows = memory.data;
  }

  /** Sets the value of the current row, which is otherwise NULL. */
  @Override
  public void acceptBytes(byte[] bytes, int offset, int length) {
    memory.markValid(row);
    if (length > StringVectorReader.MAX_INLINE_LENGTH) {
      if (longValues == null) {
        longValues = new byte[(int) vector.rowCount()][];
      }
      longValues[row] = Arrays.copyOfRange(bytes, offset, offset + length);
      return;
    }
    int rowOffset = row * StringVectorReader.ROW_BYTES;
    if (offset + StringVectorReader.MAX_INLINE_LENGTH > bytes.length) {
      rows.putInt(rowOffset, length).put(rowOffset + Integer.BYTES, bytes, offset, length);
      return;
    }
    // Two masked words are copied faster than a range of bytes.
    int bitCount = length * Byte.SIZE;
    long head = (long) LONG_VIEW.get(bytes, offset);
    long tail = (long) LONG_VIEW.get(bytes, offset + Integer.BYTES);
    head &= (1L << Math.min(bitCount, Integer.SIZE)) - 1;
    tail = bitCount <= Integer.SIZE ? 0 : tail & (-1L >>> (Long.SIZE + Integer.SIZE - bitCount));
    rows.putLong(rowOffset, (head << Integer.SIZE) | length).putLong(rowOffset + Long.BYTES, tail);
  }

  void endRow() {
    row++;
  }

  void writeRow(@Nullable String value) {
    if (value != null) {
      acceptText(value);
    }
    endRow();
  }

  /** Completes the vector, after its last row. */
  void flushRows() {
    if (longValues != null) {
      // For the other rows, this only clears the validity bit.
      vector.setStringUtf8Batch(0, longValues);
    }
    memory.flushValidity();
  }
}
