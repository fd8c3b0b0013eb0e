package dev.setwise.adapters.pgformat;

import dev.setwise.adapters.jdbc.ValueRangeValidator;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import dev.setwise.core.type.RowBatch;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import org.postgresql.util.ByteConverter;

/** Decodes rows in PostgreSQL's binary format directly into column vectors. */
public final class BinaryRowDecoder {
  /** The days between the epoch of column vectors, 1970, and PostgreSQL's, 2000. */
  static final long EPOCH_DAYS = 10_957;

  static final long MICROS_PER_DAY = 86_400_000_000L;
  static final long EPOCH_MICROS = EPOCH_DAYS * MICROS_PER_DAY;
  public static final int NUMERIC_NEGATIVE = 0x4000;
  static final long[] POWERS_OF_TEN = new long[19];

  static {
    POWERS_OF_TEN[0] = 1;
    for (int i = 1; i < POWERS_OF_TEN.length; i++) {
      POWERS_OF_TEN[i] = POWERS_OF_TEN[i - 1] * 10;
    }
  }

  private final Column[] columns;

  public BinaryRowDecoder(List<Column> columns) {
    this.columns = columns.toArray(new Column[0]);
  }

  /**
   * Appends to {@code batch} the row whose first field starts at {@code startOffset}.
   *
   * @param fieldPrefixLength the number of bytes before each field's length: 0 in COPY, and the
   *     size of the type OID in a record
   */
  public void decodeRow(RowBatch batch, byte[] data, int startOffset, int fieldPrefixLength) {
    int row = batch.addRow();
    int offset = startOffset;
    for (int i = 0; i < columns.length; i++) {
      int length = ByteConverter.int4(data, offset + fieldPrefixLength);
      offset += fieldPrefixLength + 4;
      if (length < 0) {
        batch.getColumn(i).setNull(row);
      } else {
        decodeField(columns[i], batch.getColumn(i), row, data, offset, length);
        offset += length;
      }
    }
  }

  /** Decodes the {@code length} bytes of one value into {@code vector}. */
  public static void decodeField(
      Column column, ColumnVector vector, int row, byte[] data, int offset, int length) {
    switch (column.type().kind()) {
      case BOOLEAN -> vector.setLong(row, data[offset]);
      case SMALLINT -> vector.setLong(row, ByteConverter.int2(data, offset));
      case INT -> vector.setLong(row, ByteConverter.int4(data, offset));
      case BIGINT -> vector.setLong(row, ByteConverter.int8(data, offset));
      case REAL -> vector.setDouble(row, ByteConverter.float4(data, offset));
      case DOUBLE -> vector.setDouble(row, ByteConverter.float8(data, offset));
      case DECIMAL, NUMERIC -> decodeDecimal(column, vector, row, data, offset, length);
      case DATE -> vector.setLong(row, decodeDate(ByteConverter.int4(data, offset)));
      case TIME -> vector.setLong(row, decodeTime(column, ByteConverter.int8(data, offset)));
      case TIMESTAMP, TIMESTAMPTZ ->
          vector.setLong(row, decodeTimestamp(column, ByteConverter.int8(data, offset)));
      case INTERVAL -> vector.setObject(row, decodeInterval(column, data, offset));
      case UUID ->
          vector.setObject(
              row,
              new UUID(ByteConverter.int8(data, offset), ByteConverter.int8(data, offset + 8)));
      case BYTES -> vector.setObject(row, Arrays.copyOfRange(data, offset, offset + length));
      default -> vector.setObject(row, new String(data, offset, length, StandardCharsets.UTF_8));
    }
  }

  /**
   * Decodes an interval. Since version 17, the extreme values of all three fields represent the
   * infinite intervals.
   */
  private static Interval decodeInterval(Column column, byte[] data, int offset) {
    long micros = ByteConverter.int8(data, offset);
    int months = ByteConverter.int4(data, offset + 12);
    if ((micros == Long.MAX_VALUE && months == Integer.MAX_VALUE)
        || (micros == Long.MIN_VALUE && months == Integer.MIN_VALUE)) {
      throw ValueRangeValidator.createColumnError(
          SqlState.DATETIME_FIELD_OVERFLOW,
          column.getName(),
          "an infinite interval is not supported");
    }
    return new Interval(months, ByteConverter.int4(data, offset + 8), micros);
  }

  private static long decodeDate(int days) {
    if (days == Integer.MAX_VALUE || days == Integer.MIN_VALUE) {
      return days > 0 ? Long.MAX_VALUE : Long.MIN_VALUE;
    }
    return days + EPOCH_DAYS;
  }

  private static long decodeTime(Column column, long micros) {
    if (micros >= MICROS_PER_DAY) {
      throw ValueRangeValidator.createColumnError(
          SqlState.DATETIME_FIELD_OVERFLOW, column.getName(), "the time 24:00:00 is not supported");
    }
    return micros;
  }

  private static long decodeTimestamp(Column column, long micros) {
    if (micros == Long.MAX_VALUE || micros == Long.MIN_VALUE) {
      return micros;
    }
    if (micros >= Long.MAX_VALUE - EPOCH_MICROS) {
      throw ValueRangeValidator.createColumnError(
          SqlState.DATETIME_FIELD_OVERFLOW,
          column.getName(),
          "a timestamp after the year 294246 is not supported");
    }
    return micros + EPOCH_MICROS;
  }

  /**
   * Decodes a numeric, whose header holds the count of base-10000 digits, the weight of the first
   * digit, the sign and the scale.
   */
  private static void decodeDecimal(
      Column column, ColumnVector vector, int row, byte[] data, int offset, int length) {
    DataType type = column.type();
    int sign = ByteConverter.int2(data, offset + 4);
    if (sign != 0 && sign != NUMERIC_NEGATIVE) {
      throw ValueRangeValidator.createColumnError(
          SqlState.NUMERIC_VALUE_OUT_OF_RANGE,
          column.getName(),
          "a numeric NaN or infinity is not supported");
    }
    long unscaled = vector.isPacked() ? decodeUnscaledValue(data, offset, type.scale()) : -1;
    if (unscaled >= 0 && unscaled < POWERS_OF_TEN[type.precision()]) {
      vector.setLong(row, sign == 0 ? unscaled : -unscaled);
    } else {
      BigDecimal value = (BigDecimal) ByteConverter.numeric(data, offset, length);
      vector.setObject(row, ValueRangeValidator.validateDecimal(value, type, column.getName()));
    }
  }

  /**
   * Returns the absolute value multiplied by 10^{@code scale}, or -1 if that is not an integer of
   * at most 18 digits.
   */
  private static long decodeUnscaledValue(byte[] data, int offset, int scale) {
    int digitCount = ByteConverter.int2(data, offset) & 0xffff;
    int exponent = 4 * ByteConverter.int2(data, offset + 2) + scale;
    long sum = 0;
    for (int i = 0; i < digitCount; i++, exponent -= 4) {
      long digit = ByteConverter.int2(data, offset + 8 + 2 * i);
      if (exponent >= 0 && exponent < 18 && digit < POWERS_OF_TEN[18 - exponent]) {
        sum += digit * POWERS_OF_TEN[exponent];
      } else if (exponent < 0 && exponent > -4 && digit % POWERS_OF_TEN[-exponent] == 0) {
        sum += digit / POWERS_OF_TEN[-exponent];
      } else {
        return -1;
      }
    }
    return sum;
  }
}
