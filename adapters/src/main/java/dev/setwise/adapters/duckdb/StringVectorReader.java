package dev.setwise.adapters.duckdb;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.function.IntFunction;
import org.duckdb.DuckDBReadableVector;
import org.jspecify.annotations.Nullable;

/**
 * Reads a VARCHAR argument of a UDF from DuckDB's memory. The driver's {@code getString} takes a
 * lock and a JNI call for each value, which costs more than most functions do.
 *
 * <p>Each row is a {@code duckdb_string_t} of the C API: a length, and then either the bytes or a
 * prefix and a pointer.
 */
final class StringVectorReader {
  static final int ROW_BYTES = 16;
  static final int MAX_INLINE_LENGTH = 12;
  private static final int POINTER_OFFSET = 8;

  @SuppressWarnings("restricted")
  private static final MemorySegment NATIVE_MEMORY = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

  private final DuckDBReadableVector vector;
  private final long rowsAddress;

  /** Creates a reader that is valid until the UDF returns. */
  StringVectorReader(DuckDBReadableVector vector) {
    this.vector = vector;
    this.rowsAddress = MemorySegment.ofBuffer(VectorMemory.getData(vector)).address();
  }

  /**
   * Copies the value's UTF-8 bytes to the array that {@code allocator} returns for their count.
   * Returns that array, or null for NULL.
   */
  byte @Nullable [] readBytes(int row, IntFunction<byte[]> allocator) {
    // This also checks that the row exists.
    if (vector.isNull(row)) {
      return null;
    }
    long rowAddress = rowsAddress + (long) row * ROW_BYTES;
    int length = NATIVE_MEMORY.get(ValueLayout.JAVA_INT_UNALIGNED, rowAddress);
    long address =
        length <= MAX_INLINE_LENGTH
            ? rowAddress + Integer.BYTES
            : NATIVE_MEMORY.get(ValueLayout.JAVA_LONG_UNALIGNED, rowAddress + POINTER_OFFSET);
    byte[] bytes = allocator.apply(length);
    MemorySegment.copy(NATIVE_MEMORY, ValueLayout.JAVA_BYTE, address, bytes, 0, length);
    return bytes;
  }
}
