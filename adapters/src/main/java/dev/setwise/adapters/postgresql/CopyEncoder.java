package dev.setwise.adapters.postgresql;

import dev.setwise.adapters.jdbc.ByteArrayBuilder;
import dev.setwise.adapters.jdbc.ValueRangeValidator;
import dev.setwise.adapters.pgformat.BinaryFieldEncoder;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.TypeKind;
import java.math.BigDecimal;
import java.util.List;

/**
 * Encodes batches for COPY FROM: in binary format, or in text format if a column's binary
 * representation is unknown.
 */
final class CopyEncoder {

  private final List<ColumnProfile> columns;
  private final boolean binary;
  private final ByteArrayBuilder out;
  private final BinaryFieldEncoder fieldEncoder;

  CopyEncoder(PostgresDialect dialect, List<ColumnProfile> columns, ByteArrayBuilder out) {
    this.columns = columns;
    this.out = out;
    this.fieldEncoder = new BinaryFieldEncoder(out);
    boolean supportsBinary = !columns.isEmpty();
    for (ColumnProfile column : columns) {
      supportsBinary &=
          column.type().kind() != TypeKind.OTHER || dialect.isForeignType(column.type());
    }
    binary = supportsBinary;
  }

  /** Writes the header, and returns the format's name. */
  String writeHeader() {
    if (binary) {
      fieldEncoder.writeCopyHeader();
    }
    return binary ? "binary" : "text";
  }

  void writeTrailer() {
    if (binary) {
      out.putNumber(-1, 2);
    }
  }

  void encodeBatch(RowBatch batch) {
    for (int row = 0; row < batch.getRowCount(); row++) {
      if (binary) {
        out.putNumber(columns.size(), 2);
        for (int i = 0; i < columns.size(); i++) {
          fieldEncoder.encodeField(columns.get(i), batch.getColumn(i), row);
        }
      } else {
        encodeTextRow(batch, row);
      }
    }
  }

  private void encodeTextRow(RowBatch batch, int row) {
    for (int i = 0; i < Math.max(columns.size(), 1); i++) {
      if (i > 0) {
        out.putBytes('\t');
      }
      Object value = columns.isEmpty() ? null : batch.getColumn(i).getObject(row);
      if (value == null) {
        out.putBytes('\\');
        out.putBytes('N');
      } else {
        ColumnProfile column = columns.get(i);
        if (value instanceof String text && text.indexOf('\0') >= 0) {
          throw ValueRangeValidator.createColumnError(
              SqlState.CHARACTER_NOT_IN_REPERTOIRE,
              column.name(),
              "a text value cannot contain the character U+0000");
        }
        if (value instanceof BigDecimal number) {
          value = ValueRangeValidator.validateDecimal(number, column.type(), column.name());
        }
        out.putEscapedText(PostgresLiteralFormatter.formatValue(value, column.type()));
      }
    }
    out.putBytes('\n');
  }
}
