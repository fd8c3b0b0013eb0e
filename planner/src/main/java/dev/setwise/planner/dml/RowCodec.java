package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.core.type.StoredEnum;
import dev.setwise.core.type.TypeKind;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Serializes types and batches for spill files and resume files. */
public final class RowCodec {
  private RowCodec() {}

  public static void writeText(DataOutput out, String text) throws IOException {
    writeBytes(out, text.getBytes(StandardCharsets.UTF_8));
  }

  public static String readText(DataInput in) throws IOException {
    return new String(readBytes(in), StandardCharsets.UTF_8);
  }

  private static void writeBytes(DataOutput out, byte[] bytes) throws IOException {
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  private static byte[] readBytes(DataInput in) throws IOException {
    byte[] bytes = new byte[in.readInt()];
    in.readFully(bytes);
    return bytes;
  }

  public static void writeTexts(DataOutput out, Collection<String> texts) throws IOException {
    out.writeInt(texts.size());
    for (String text : texts) {
      writeText(out, text);
    }
  }

  public static List<String> readTexts(DataInput in) throws IOException {
    List<String> texts = new ArrayList<>();
    for (int remainingCount = in.readInt(); remainingCount > 0; remainingCount--) {
      texts.add(readText(in));
    }
    return texts;
  }

  public static void writeTypes(DataOutput out, List<DataType> types) throws IOException {
    out.writeInt(types.size());
    for (DataType type : types) {
      writeTexts(out, List.of(type.kind().getCode(), type.name(), type.site()));
      out.writeInt(type.precision());
      out.writeInt(type.scale());
      writeTexts(out, type.labels());
    }
  }

  public static List<DataType> readTypes(DataInput in) throws IOException {
    List<DataType> types = new ArrayList<>();
    for (int remainingCount = in.readInt(); remainingCount > 0; remainingCount--) {
      List<String> names = readTexts(in);
      types.add(
          new DataType(
              StoredEnum.parseCode(TypeKind.class, names.get(0)),
              in.readInt(),
              in.readInt(),
              names.get(1),
              names.get(2),
              readTexts(in)));
    }
    return types;
  }

  /** Writes {@code batch}, or the end-of-rows marker if it is null. */
  public static void writeBatch(DataOutput out, @Nullable RowBatch batch) throws IOException {
    out.writeInt(batch == null ? -1 : batch.getRowCount());
    for (int i = 0; batch != null && i < batch.getColumnCount(); i++) {
      ColumnVector column = batch.getColumn(i);
      for (int row = 0; row < batch.getRowCount(); row++) {
        out.writeBoolean(column.isNull(row));
        if (column.isNull(row)) {
          continue;
        }
        if (column.isPacked()) {
          out.writeLong(column.getLong(row));
        } else if (column.getObject(row) instanceof byte[] bytes) {
          writeBytes(out, bytes);
        } else {
          Object value = Objects.requireNonNull(column.getObject(row));
          writeText(
              out,
              value instanceof String text
                  ? text
                  : ScalarValues.formatValue(value, column.getType(), ZoneOffset.UTC));
        }
      }
    }
  }

  public static @Nullable RowBatch readBatch(DataInput in, List<DataType> types)
      throws IOException {
    int size = in.readInt();
    if (size < 0) {
      return null;
    }
    RowBatch batch = RowStreams.allocateBatch(types, size);
    for (int i = 0; i < types.size(); i++) {
      ColumnVector column = batch.getColumn(i);
      for (int row = 0; row < size; row++) {
        if (in.readBoolean()) {
          column.setNull(row);
        } else if (column.isPacked()) {
          column.setLong(row, in.readLong());
        } else {
          column.setObject(row, readValue(in, column.getType()));
        }
      }
    }
    return batch;
  }

  private static Object readValue(DataInput in, DataType type) throws IOException {
    return switch (type.kind()) {
      case BYTES -> readBytes(in);
      case DECIMAL, NUMERIC -> new BigDecimal(readText(in));
      case INTERVAL, UUID -> ScalarValues.parseValue(readText(in), type, ZoneOffset.UTC);
      default -> readText(in);
    };
  }

  /**
   * Returns a stream of the batches that follow in {@code in}. Closing the stream leaves {@code in}
   * open.
   */
  public static RowStream readRows(DataInput in, List<DataType> types) {
    boolean[] ended = {false};
    return RowStream.of(
        () -> {
          try {
            RowBatch batch = ended[0] ? null : readBatch(in, types);
            ended[0] = batch == null;
            return batch;
          } catch (IOException e) {
            throw IoErrors.translateException("read", "a work file", e);
          }
        },
        () -> {});
  }

  /** Writes named values, such as parameters or variables. */
  public static void writeValues(DataOutput out, Map<String, Literal> values) throws IOException {
    List<DataType> types = Column.getTypes(values.values());
    RowBatch row = new RowBatch(types, 1);
    row.appendRow(values.values().stream().map(Literal::value).toList());
    writeTexts(out, values.keySet());
    writeTypes(out, types);
    writeBatch(out, row);
  }

  public static Map<String, Literal> readValues(DataInput in) throws IOException {
    List<String> names = readTexts(in);
    List<DataType> types = readTypes(in);
    List<@Nullable Object> row = Objects.requireNonNull(readBatch(in, types)).getRow(0);
    Map<String, Literal> values = new LinkedHashMap<>();
    names.forEach(
        name -> values.put(name, new Literal(types.get(values.size()), row.get(values.size()))));
    return values;
  }
}
