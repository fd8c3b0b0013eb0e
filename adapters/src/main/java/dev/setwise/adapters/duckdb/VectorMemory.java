package dev.setwise.adapters.duckdb;

import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import org.duckdb.DuckDBReadableVector;
import org.duckdb.DuckDBWritableVector;

/**
 * The native buffers of a DuckDB vector, for which the driver has no accessors. An instance writes
 * one vector, whose rows are NULL unless they are marked as valid.
 */
final class VectorMemory {
  private static final Field READABLE_DATA_FIELD = findField(DuckDBReadableVector.class, "data");
  private static final Field DATA_FIELD = findField(DuckDBWritableVector.class, "data");
  private static final Field VALIDITY_FIELD = findField(DuckDBWritableVector.class, "validity");

  final ByteBuffer data;
  private final DuckDBWritableVector vector;
  private final long[] validityWords;

  VectorMemory(DuckDBWritableVector vector) {
    this.vector = vector;
    data = getBuffer(DATA_FIELD, vector);
    validityWords = new long[Math.ceilDiv((int) vector.rowCount(), Long.SIZE)];
  }

  static ByteBuffer getData(DuckDBReadableVector vector) {
    return getBuffer(READABLE_DATA_FIELD, vector);
  }

  void markValid(int row) {
    validityWords[row / Long.SIZE] |= 1L << row;
  }

  void flushValidity() {
    getBuffer(VALIDITY_FIELD, vector).asLongBuffer().put(validityWords);
  }

  private static ByteBuffer getBuffer(Field field, Object vector) {
    try {
      return (ByteBuffer) field.get(vector);
    } catch (IllegalAccessException e) {
      throw new LinkageError("cannot read " + field, e);
    }
  }

  private static Field findField(Class<?> vectorClass, String name) {
    try {
      Field field = vectorClass.getDeclaredField(name);
      field.setAccessible(true);
      return field;
    } catch (NoSuchFieldException e) {
      throw new LinkageError(
          "the DuckDB driver has no field " + vectorClass.getName() + "." + name, e);
    }
  }
}
