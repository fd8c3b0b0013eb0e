package dev.setwise.server.pgwire;

import com.google.common.base.Joiner;
import dev.setwise.adapters.jdbc.ByteArrayBuilder;
import dev.setwise.adapters.jdbc.IsoDateTimeParser;
import dev.setwise.adapters.jdbc.ValueRangeValidator;
import dev.setwise.adapters.pgformat.BinaryFieldEncoder;
import dev.setwise.core.catalog.PgType;
import dev.setwise.core.function.ArrayTextCodec;
import dev.setwise.core.function.ArrayValue;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.TypeKind;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Encodes the rows of one result as fields, each preceded by its length. */
final class RowEncoder {
  private static final byte JSONB_VERSION = 1;
  private static final long MIN_ISO_DAY = LocalDate.of(1, 1, 1).toEpochDay();
  private static final long MAX_ISO_DAY = LocalDate.of(9999, 12, 31).toEpochDay();

  private final ByteArrayBuilder out;
  private final BinaryFieldEncoder binaryEncoder;
  private final ZoneId zone;
  private final ColumnProfile[] columns;
  private final boolean[] isBinary;

  RowEncoder(ByteArrayBuilder out, ResultColumns resultColumns, ZoneId zone) {
    this.out = out;
    this.binaryEncoder = new BinaryFieldEncoder(out);
    this.zone = zone;
    columns = new ColumnProfile[resultColumns.names().size()];
    isBinary = new boolean[columns.length];
    for (int i = 0; i < columns.length; i++) {
      columns[i] = ColumnProfile.of(resultColumns.names().get(i), resultColumns.types().get(i));
      isBinary[i] = resultColumns.isBinary(i);
    }
  }

  /** Appends the field count and the fields, as DataRow and binary COPY have them. */
  void encodeRow(RowBatch batch, int row) {
    out.putNumber(columns.length, 2);
    for (int i = 0; i < columns.length; i++) {
      encodeField(columns[i], isBinary[i], batch.getColumn(i), row);
    }
  }

  private void encodeField(ColumnProfile column, boolean binary, ColumnVector vector, int row) {
    TypeKind kind = column.type().kind();
    if (vector.isNull(row)) {
      out.putNumber(-1, 4);
    } else if (binary && kind == TypeKind.BIGINT && PgType.of(column.type()) == PgType.OID) {
      out.putNumber(Integer.BYTES, 4);
      out.putNumber(
          ValueRangeValidator.validateInteger(
                  vector.getLong(row) + Integer.MIN_VALUE, DataType.INT, column.name())
              - Integer.MIN_VALUE,
          4);
    } else if (binary && kind != TypeKind.CHAR && kind != TypeKind.OTHER) {
      binaryEncoder.encodeField(column, vector, row);
    } else {
      int lengthOffset = out.getSize();
      out.putNumber(0, 4);
      DataType elementType = binary ? ArrayTextCodec.findElementType(column.type()) : null;
      if (elementType != null) {
        encodeBinaryArray(
            ColumnProfile.of(column.name(), elementType),
            (String) Objects.requireNonNull(vector.getObject(row)));
      } else {
        if (binary && PgType.of(column.type()) == PgType.JSONB) {
          out.putBytes(JSONB_VERSION);
        }
        encodeText(column.type(), vector, row);
      }
      out.setInt(lengthOffset, out.getSize() - lengthOffset - 4);
    }
  }

  private void encodeText(DataType type, ColumnVector vector, int row) {
    if (vector.isPacked() && encodePackedText(vector.getType(), vector.getLong(row))) {
      return;
    }
    Object value = Objects.requireNonNull(vector.getObject(row));
    String text =
        type.kind() == TypeKind.OTHER && PgType.of(type) == PgType.INT2VECTOR
            ? Joiner.on(' ').join(ArrayValue.parse((String) value).elements())
            : ScalarValues.formatValue(value, type, zone);
    out.putBytes(text.getBytes(StandardCharsets.UTF_8));
  }

  /** Appends a common value without creating a string. Returns false for any other value. */
  private boolean encodePackedText(DataType type, long bits) {
    long day =
        type.kind() == TypeKind.DATE ? bits : Math.floorDiv(bits, IsoDateTimeParser.MICROS_PER_DAY);
    if (type.kind().isFixedPoint()) {
      out.putDecimal(bits, type.scale());
    } else if ((type.kind() != TypeKind.DATE && type.kind() != TypeKind.TIMESTAMP)
        || day < MIN_ISO_DAY
        || day > MAX_ISO_DAY) {
      return false;
    } else {
      out.putDate(day);
      if (type.kind() == TypeKind.TIMESTAMP) {
        out.putBytes(' ');
        out.putTime(Math.floorMod(bits, IsoDateTimeParser.MICROS_PER_DAY));
      }
    }
    return true;
  }

  /** Appends the dimension count, a NULL flag, the element type, the bounds and the elements. */
  private void encodeBinaryArray(ColumnProfile element, String text) {
    List<@Nullable Object> values = ArrayTextCodec.parseArray(text, element.type());
    ArrayValue array = ArrayValue.parse(text);
    out.putNumber(array.lengths().size(), 4);
    out.putNumber(values.stream().anyMatch(Objects::isNull) ? 1 : 0, 4);
    out.putNumber(PgType.getOid(element.type()), 4);
    for (int i = 0; i < array.lengths().size(); i++) {
      out.putNumber(array.lengths().get(i), 4);
      out.putNumber(array.lowerBounds().get(i), 4);
    }
    ColumnVector vector = new RowBatch(List.of(element.type()), 1).getColumn(0);
    for (Object value : values) {
      vector.setObject(0, value);
      encodeField(element, true, vector, 0);
    }
  }
}
