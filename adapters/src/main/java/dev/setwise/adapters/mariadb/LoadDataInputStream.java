package dev.setwise.adapters.mariadb;

import dev.setwise.adapters.jdbc.ByteArrayBuilder;
import dev.setwise.adapters.jdbc.CatalogProfiles;
import dev.setwise.adapters.jdbc.IsoDateTimeParser;
import dev.setwise.adapters.jdbc.ValueRangeValidator;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.core.type.TypeKind;
import java.io.InputStream;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Encodes rows as the input stream of a LOAD DATA statement. The driver cannot recover from a
 * stream that throws, so a failure ends the stream and {@link #rethrowFailure} reports it
 * afterwards.
 */
final class LoadDataInputStream extends InputStream {
  private final List<ColumnProfile> columns;
  private final RowStream rows;
  private final ByteArrayBuilder encodedText = new ByteArrayBuilder();
  private int position;
  private long rowCount;
  private boolean endOfStream;
  private @Nullable RuntimeException failure;

  LoadDataInputStream(List<ColumnProfile> columns, RowStream rows) {
    this.columns = columns;
    this.rows = rows;
  }

  /**
   * Builds the LOAD DATA statement. Binary values are hex-encoded. BIT and YEAR values are cast to
   * numbers, because a BIT column interprets digits as bytes and a YEAR column interprets the
   * string '0' as 2000.
   */
  String buildStatement(TableProfile table) {
    StringJoiner fields = new StringJoiner(", ", " (", ")").setEmptyValue(" (@unused)");
    StringJoiner assignments = new StringJoiner(", ", " SET ", "").setEmptyValue("");
    for (int i = 0; i < columns.size(); i++) {
      ColumnProfile column = columns.get(i);
      String name = MariaDbSqlFormatter.quoteIdentifier(column.name());
      if (column.type().kind() == TypeKind.BYTES) {
        assignments.add(name + " = UNHEX(@v" + i + ")");
      } else if (getDeclaredType(column).startsWith("bit(")
          || getDeclaredType(column).startsWith("year")) {
        assignments.add(name + " = CAST(@v" + i + " AS UNSIGNED)");
      } else if (SessionTimeZone.requiresConversion(column)) {
        assignments.add(name + " = " + SessionTimeZone.convertToLocal(column, "@v" + i));
      } else {
        fields.add(name);
        continue;
      }
      fields.add("@v" + i);
    }
    return "LOAD DATA LOCAL INFILE 'setwise-stream' INTO TABLE "
        + (table.reference() + " CHARACTER SET utf8mb4" + fields + assignments);
  }

  private static String getDeclaredType(ColumnProfile column) {
    return column.traits().getOrDefault(CatalogProfiles.DECLARED_TYPE, "");
  }

  long getRowCount() {
    return rowCount;
  }

  void rethrowFailure() {
    if (failure != null) {
      throw failure;
    }
  }

  @Override
  public int read() {
    return fillBuffer() ? encodedText.getArray()[position++] & 0xff : -1;
  }

  @Override
  public int read(byte[] buffer, int offset, int length) {
    if (!fillBuffer()) {
      return -1;
    }
    int size = Math.min(length, encodedText.getSize() - position);
    System.arraycopy(encodedText.getArray(), position, buffer, offset, size);
    position += size;
    return size;
  }

  private boolean fillBuffer() {
    if (position == encodedText.getSize() && !endOfStream) {
      encodedText.clearBytes();
      position = 0;
      try {
        RowBatch batch = rows.readNextBatch();
        endOfStream = batch == null;
        if (batch != null) {
          validateBatch(columns, batch);
          encodeBatch(batch);
        }
      } catch (RuntimeException e) {
        failure = e;
        endOfStream = true;
        encodedText.clearBytes();
      }
    }
    return position < encodedText.getSize();
  }

  /**
   * Rejects values of {@code batch} that the server cannot store or would modify without a warning.
   */
  static void validateBatch(List<ColumnProfile> columns, RowBatch batch) {
    for (int i = 0; i < columns.size(); i++) {
      ColumnProfile column = columns.get(i);
      ColumnVector vector = batch.getColumn(i);
      Predicate<Object> roundTrips = createRoundTripPredicate(getDeclaredType(column));
      for (int row = 0; row < batch.getRowCount(); row++) {
        if (vector.isNull(row)) {
          // The server would replace NULL with the next AUTO_INCREMENT value or the current
          // timestamp.
          ValueRangeValidator.requireNullable(column);
        } else if (!isInSupportedRange(vector, row)) {
          throw ValueRangeValidator.createUnsupportedValueError(column, "MariaDB");
        } else if (roundTrips != null
            && !roundTrips.test(Objects.requireNonNull(vector.getObject(row)))) {
          throw ValueRangeValidator.createColumnError(
              SqlState.INVALID_PARAMETER_VALUE,
              column.name(),
              "a value cannot be stored exactly in type " + getDeclaredType(column));
        }
      }
    }
  }

  private static boolean isInSupportedRange(ColumnVector vector, int row) {
    return switch (vector.getType().kind()) {
      case REAL, DOUBLE -> Double.isFinite(vector.getDouble(row));
      case DATE -> IsoDateTimeParser.hasFourDigitYear(vector.getLong(row));
      case TIMESTAMP, TIMESTAMPTZ ->
          IsoDateTimeParser.hasFourDigitYear(
              Math.floorDiv(vector.getLong(row), IsoDateTimeParser.MICROS_PER_DAY));
      default -> true;
    };
  }

  private static @Nullable Predicate<Object> createRoundTripPredicate(String declaredType) {
    if (declaredType.startsWith("year")) {
      return value -> (Long) value == 0 || (Long) value >= 100;
    } else if (declaredType.startsWith("bit(") && !declaredType.equals("bit(1)")) {
      return value -> ((Number) value).doubleValue() >= 0;
    } else if (declaredType.startsWith("binary(")) {
      int length = Integer.parseInt(declaredType.replaceAll("\\D", ""));
      return value -> ((byte[]) value).length == length;
    } else if (!declaredType.startsWith("enum(") && !declaredType.startsWith("set(")) {
      return null;
    }
    List<String> labels = new ArrayList<>();
    for (Matcher label = Pattern.compile("'((?:[^']++|'')*+)'").matcher(declaredType);
        label.find(); ) {
      labels.add(label.group(1).replace("''", "'").replace("\\\\", "\\"));
    }
    if (declaredType.startsWith("enum(")) {
      return Set.copyOf(labels)::contains;
    }
    return value -> {
      List<String> members = new ArrayList<>(labels);
      members.retainAll(List.of(((String) value).split(",", -1)));
      return String.join(",", members).equals(value);
    };
  }

  private void encodeBatch(RowBatch batch) {
    for (int row = 0; row < batch.getRowCount(); row++) {
      for (int i = 0; i < columns.size(); i++) {
        if (i > 0) {
          encodedText.putBytes('\t');
        }
        encodeField(batch.getColumn(i), row);
      }
      encodedText.putBytes('\n');
    }
    rowCount += batch.getRowCount();
  }

  private void encodeField(ColumnVector vector, int row) {
    if (vector.isNull(row)) {
      encodedText.putBytes('\\');
      encodedText.putBytes('N');
    } else if (!vector.isPacked()) {
      Object value = Objects.requireNonNull(vector.getObject(row));
      encodedText.putEscapedText(
          value instanceof byte[] bytes
              ? HexFormat.of().formatHex(bytes)
              : value instanceof BigDecimal number ? number.toPlainString() : value.toString());
    } else {
      long bits = vector.getLong(row);
      switch (vector.getType().kind()) {
        case REAL, DOUBLE -> encodedText.putEscapedText(Double.toString(vector.getDouble(row)));
        case DATE -> encodedText.putDate(bits);
        case TIME -> encodedText.putTime(bits);
        case TIMESTAMP, TIMESTAMPTZ -> {
          encodedText.putDate(Math.floorDiv(bits, IsoDateTimeParser.MICROS_PER_DAY));
          encodedText.putBytes(' ');
          encodedText.putTime(Math.floorMod(bits, IsoDateTimeParser.MICROS_PER_DAY));
        }
        default -> encodedText.putDecimal(bits, vector.getType().scale());
      }
    }
  }
}
