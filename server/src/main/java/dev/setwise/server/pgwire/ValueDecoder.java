package dev.setwise.server.pgwire;

import com.google.common.base.Preconditions;
import com.google.common.base.Strings;
import dev.setwise.adapters.pgformat.BinaryRowDecoder;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.catalog.PgType;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.ArrayTextCodec;
import dev.setwise.core.function.ArrayValue;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.time.DateTimeException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Decodes a value that a client sends, in a parameter or in COPY data. */
final class ValueDecoder {
  private static final int MAX_NUMERIC_SCALE = 0x3fff;

  private ValueDecoder() {}

  static String decodeText(ByteBuffer bytes) {
    String text = FrontendMessage.decodeText(bytes);
    if (text.indexOf('\0') >= 0) {
      throw new SetwiseException(
          SqlState.CHARACTER_NOT_IN_REPERTOIRE,
          "invalid byte sequence for encoding \"UTF8\": 0x00");
    }
    return text;
  }

  /**
   * Converts the binary format of the type {@code oid} to its text format, so that both formats are
   * validated by the same parser.
   */
  static String convertBinaryToText(ByteBuffer bytes, int oid, ZoneId zone) {
    DataType type = Objects.requireNonNullElse(PgType.findDataType(oid), DataType.TEXT);
    DataType elementType = ArrayTextCodec.findElementType(type);
    try {
      return elementType != null
          ? convertArray(bytes, elementType, zone)
          : convertScalar(bytes, oid, type, zone);
    } catch (BufferUnderflowException
        | IllegalArgumentException
        | IndexOutOfBoundsException
        | ArithmeticException
        | DateTimeException e) {
      throw new SetwiseException(
          SqlState.INVALID_BINARY_REPRESENTATION,
          "incorrect binary data format for type " + type + ", in " + bytes.limit() + " bytes",
          e);
    }
  }

  private static String convertScalar(ByteBuffer bytes, int oid, DataType type, ZoneId zone) {
    if (oid == PgType.OID.getOid()) {
      Preconditions.checkArgument(bytes.remaining() == Integer.BYTES);
      return Integer.toUnsignedString(bytes.getInt());
    } else if (type.kind().isText() || type.kind() == TypeKind.OTHER) {
      Preconditions.checkArgument(PgType.of(type) != PgType.JSONB || bytes.get() == 1);
      return decodeText(bytes);
    }
    if (type.kind() == TypeKind.NUMERIC) {
      return decodeNumeric(bytes).toPlainString();
    }
    int expectedLength = PgType.getLength(type);
    Preconditions.checkArgument(expectedLength < 0 || expectedLength == bytes.remaining());
    byte[] data = toByteArray(bytes);
    ColumnVector vector = new RowBatch(List.of(type), 1).getColumn(0);
    BinaryRowDecoder.decodeField(new Column("value", type), vector, 0, data, 0, data.length);
    return ScalarValues.formatValue(Objects.requireNonNull(vector.getObject(0)), type, zone);
  }

  /** Decodes a numeric, whose base-10000 digits a client need not normalize as a server does. */
  private static BigDecimal decodeNumeric(ByteBuffer bytes) {
    int digitCount = bytes.getShort();
    int weight = bytes.getShort();
    int sign = bytes.getShort();
    int scale = bytes.getShort();
    Preconditions.checkArgument(
        scale >= 0 && scale <= MAX_NUMERIC_SCALE && bytes.remaining() == 2 * digitCount);
    if (sign != 0 && sign != BinaryRowDecoder.NUMERIC_NEGATIVE) {
      throw new SetwiseException(
          SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "a numeric NaN or infinity is not supported");
    }
    StringBuilder digits = new StringBuilder(sign == 0 ? "0" : "-0");
    while (bytes.hasRemaining()) {
      int digit = bytes.getShort();
      Preconditions.checkArgument(digit >= 0 && digit < 10_000);
      digits.append(Strings.padStart(Integer.toString(digit), 4, '0'));
    }
    return new BigDecimal(digits.toString())
        .scaleByPowerOfTen(4 * (weight + 1 - digitCount))
        .setScale(scale, RoundingMode.UNNECESSARY);
  }

  private static String convertArray(ByteBuffer bytes, DataType elementType, ZoneId zone) {
    int dimensionCount = bytes.getInt();
    bytes.getInt();
    int elementOid = bytes.getInt();
    Preconditions.checkArgument(
        dimensionCount >= 0
            && dimensionCount <= ArrayValue.MAX_DIMENSIONS
            && elementType.equals(PgType.findDataType(elementOid)));
    List<Integer> lengths = new ArrayList<>();
    List<Integer> lowerBounds = new ArrayList<>();
    int elementCount = Math.min(dimensionCount, 1);
    for (int i = 0; i < dimensionCount; i++) {
      lengths.add(bytes.getInt());
      lowerBounds.add(bytes.getInt());
      Preconditions.checkArgument(lengths.getLast() >= 0);
      elementCount = Math.multiplyExact(elementCount, lengths.getLast());
    }
    FrontendMessage elements = new FrontendMessage('B', bytes);
    List<@Nullable String> texts = new ArrayList<>();
    for (int i = 0; i < elementCount; i++) {
      ByteBuffer element = elements.readValue();
      texts.add(element == null ? null : convertScalar(element, elementOid, elementType, zone));
    }
    return new ArrayValue(texts, lengths, lowerBounds).toString();
  }

  static byte[] toByteArray(ByteBuffer bytes) {
    byte[] array = new byte[bytes.remaining()];
    bytes.get(array);
    return array;
  }
}
