package dev.setwise.adapters.pgformat;

import dev.setwise.adapters.jdbc.ByteArrayBuilder;
import dev.setwise.adapters.jdbc.ValueRangeValidator;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import dev.setwise.core.type.TypeKind;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.UUID;
import org.postgresql.util.ByteConverter;

/** Encodes values in PostgreSQL's binary format, each preceded by its length. */
public final class BinaryFieldEncoder {
  /** The first bytes of binary COPY data, in ISO 8859-1. */
  public static final String COPY_SIGNATURE = "PGCOPY\n\377\r\n\0";

  private final ByteArrayBuilder out;
  private final int[] digits = new int[6];

  public BinaryFieldEncoder(ByteArrayBuilder out) {
    this.out = out;
  }

  public void writeCopyHeader() {
    out.putBytes(COPY_SIGNATURE.getBytes(StandardCharsets.ISO_8859_1));
    out.putNumber(0, 8);
  }

  public void encodeField(ColumnProfile column, ColumnVector vector, int row) {
    if (vector.isNull(row)) {
      out.putNumber(-1, 4);
      return;
    }
    DataType type = column.type();
    if (!vector.isPacked()) {
      encodeObject(column, Objects.requireNonNull(vector.getObject(row)));
      return;
    }
    long bits = vector.getLong(row);
    boolean infinite = bits == Long.MAX_VALUE || bits == Long.MIN_VALUE;
    switch (type.kind()) {
      case BOOLEAN -> encodeInteger(bits, 1);
      case SMALLINT ->
          encodeInteger(ValueRangeValidator.validateInteger(bits, type, column.name()), 2);
      case INT -> encodeInteger(ValueRangeValidator.validateInteger(bits, type, column.name()), 4);
      case REAL -> encodeInteger(Float.floatToRawIntBits((float) vector.getDouble(row)), 4);
      case DECIMAL, NUMERIC -> {
        if (vector.getType().scale() <= type.scale() || type.kind() == TypeKind.NUMERIC) {
          encodeDecimal(bits, vector.getType().scale());
        } else {
          encodeObject(column, Objects.requireNonNull(vector.getObject(row)));
        }
      }
      case DATE ->
          encodeInteger(
              infinite
                  ? bits >> 32
                  : ValueRangeValidator.validateInteger(
                      bits - BinaryRowDecoder.EPOCH_DAYS, DataType.INT, column.name()),
              4);
      case TIMESTAMP, TIMESTAMPTZ ->
          encodeInteger(infinite ? bits : bits - BinaryRowDecoder.EPOCH_MICROS, 8);
      default -> encodeInteger(bits, 8);
    }
  }

  private void encodeObject(ColumnProfile column, Object value) {
    switch (value) {
      case String text -> encodeBytes(text.getBytes(StandardCharsets.UTF_8));
      case BigDecimal number ->
          encodeBytes(
              ByteConverter.numeric(
                  ValueRangeValidator.validateDecimal(number, column.type(), column.name())));
      case UUID uuid -> {
        out.putNumber(16, 4);
        out.putNumber(uuid.getMostSignificantBits(), 8);
        out.putNumber(uuid.getLeastSignificantBits(), 8);
      }
      case Interval interval -> {
        out.putNumber(16, 4);
        out.putNumber(interval.micros(), 8);
        out.putNumber(interval.days(), 4);
        out.putNumber(interval.months(), 4);
      }
      default -> encodeBytes((byte[]) value);
    }
  }

  private void encodeInteger(long value, int byteCount) {
    out.putNumber(byteCount, 4);
    out.putNumber(value, byteCount);
  }

  private void encodeBytes(byte[] bytes) {
    out.putNumber(bytes.length, 4);
    out.putBytes(bytes);
  }

  /**
   * Encodes a numeric. Base-10000 digits are aligned on the decimal point, so the last one may be
   * zero-padded.
   */
  private void encodeDecimal(long unscaled, int scale) {
    int digitCount = 0;
    int partialGroupDigits = scale % 4;
    long remaining = unscaled;
    if (partialGroupDigits > 0) {
      digits[digitCount++] =
          (int)
              (Math.abs(remaining % BinaryRowDecoder.POWERS_OF_TEN[partialGroupDigits])
                  * BinaryRowDecoder.POWERS_OF_TEN[4 - partialGroupDigits]);
      remaining /= BinaryRowDecoder.POWERS_OF_TEN[partialGroupDigits];
    }
    for (; remaining != 0; remaining /= 10_000) {
      digits[digitCount++] = (int) Math.abs(remaining % 10_000);
    }
    out.putNumber(8 + 2L * digitCount, 4);
    out.putNumber(digitCount, 2);
    out.putNumber(digitCount - (scale + 3) / 4 - 1, 2);
    out.putNumber(unscaled < 0 ? BinaryRowDecoder.NUMERIC_NEGATIVE : 0, 2);
    out.putNumber(scale, 2);
    while (digitCount > 0) {
      out.putNumber(digits[--digitCount], 2);
    }
  }
}
