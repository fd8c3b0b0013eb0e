package dev.setwise.adapters.duckdb;

import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import dev.setwise.core.type.TypeKind;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.HexFormat;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Maps each type to its DuckDB type, and converts values for the driver. The driver's fast paths
 * support few types, so other values use a transfer type and are converted by SQL.
 */
final class DuckDbTypeMapping {
  /** The absolute epoch day of DuckDB's infinite dates. */
  private static final long INFINITE_DAYS = Integer.MAX_VALUE;

  private static final String MIN_BIGINT_SQL = "CAST('" + Long.MIN_VALUE + "' AS BIGINT)";
  private static final String MAX_BIGINT_SQL = Long.toString(Long.MAX_VALUE);

  private DuckDbTypeMapping() {}

  static String getTypeName(DataType type) {
    return switch (type.kind()) {
      case INT -> "INTEGER";
      case DECIMAL -> "DECIMAL(" + type.precision() + "," + type.scale() + ")";
      case REAL -> "FLOAT";
      case BYTES -> "BLOB";
      case NUMERIC, TEXT, CHAR, ENUM, OTHER, UNKNOWN -> "VARCHAR";
      default -> type.kind().name();
    };
  }

  static DataType getTransferType(DataType type) {
    return switch (type.kind()) {
      case BOOLEAN, SMALLINT, INT, BIGINT, DECIMAL, REAL, DOUBLE, DATE -> type;
      case TIME, TIMESTAMP, TIMESTAMPTZ -> DataType.BIGINT;
      default -> DataType.TEXT;
    };
  }

  /**
   * Returns the transfer type for input to DuckDB. The driver accepts a decimal only as an object,
   * which is slow.
   */
  static DataType getInputTransferType(DataType type) {
    return type.kind() == TypeKind.DECIMAL && ColumnVector.isPacked(type)
        ? DataType.BIGINT
        : getTransferType(type);
  }

  /** Returns whether DuckDB stores {@code type} as its transfer type. */
  static boolean isDirect(DataType type) {
    return switch (type.kind()) {
      case TIME, TIMESTAMP, TIMESTAMPTZ, INTERVAL, UUID, BYTES -> false;
      default -> true;
    };
  }

  /** Returns SQL that converts {@code column} from the input transfer type to {@code type}. */
  static String writeDecodeSql(DataType type, String column) {
    String template =
        switch (type.kind()) {
          case TIME ->
              "CASE # WHEN 86400000000 THEN TIME '24:00:00'"
                  + " ELSE TIME '00:00:00' + to_microseconds(#) END";
          case TIMESTAMP, TIMESTAMPTZ ->
              ("CASE # WHEN "
                      + MAX_BIGINT_SQL
                      + " THEN CAST('infinity' AS "
                      + getTypeName(type)
                      + ")")
                  + (" WHEN "
                      + MIN_BIGINT_SQL
                      + " THEN CAST('-infinity' AS "
                      + getTypeName(type)
                      + ")")
                  + (" ELSE make_" + type + "(#) END");
          case INTERVAL, UUID -> "CAST(# AS " + getTypeName(type) + ")";
          case BYTES -> "from_hex(#)";
          case DECIMAL ->
              ColumnVector.isPacked(type)
                  ? "CAST(CAST(# AS DECIMAL(18,0)) * %s AS %s)"
                      .formatted(
                          BigDecimal.valueOf(1, type.scale()).toPlainString(), getTypeName(type))
                  : "#";
          default -> "#";
        };
    return template.replace("#", column);
  }

  /** Returns SQL that converts {@code column} to exactly its transfer type. */
  static String writeEncodeSql(DataType type, String column) {
    String template =
        switch (type.kind()) {
          case TIME -> "epoch_us(#)";
          case TIMESTAMP, TIMESTAMPTZ ->
              ("CASE # WHEN 'infinity' THEN " + MAX_BIGINT_SQL)
                  + (" WHEN '-infinity' THEN " + MIN_BIGINT_SQL + " ELSE epoch_us(#) END");
          case INTERVAL ->
              "(year(#) * 12 + month(#)) || ' ' || day(#) || ' '"
                  + " || (hour(#) * 3600000000 + minute(#) * 60000000 + microsecond(#))";
          case UUID -> "CAST(# AS VARCHAR)";
          case BYTES -> "hex(#)";
          default -> "#";
        };
    return template.replace("#", "CAST(" + column + " AS " + getTypeName(type) + ")");
  }

  /** Formats a value whose transfer type is text. */
  static String toText(DataType type, Object value) {
    return switch (type.kind()) {
      case NUMERIC -> NumericTextCodec.encodeNumeric((BigDecimal) value);
      case BYTES -> HexFormat.of().formatHex((byte[]) value);
      case INTERVAL -> {
        Interval interval = (Interval) value;
        yield interval.months()
            + " months "
            + interval.days()
            + " days "
            // DuckDB parses a magnitude, which overflows for Long.MIN_VALUE.
            + (interval.micros() == Long.MIN_VALUE ? "-1 us " + -Long.MAX_VALUE : interval.micros())
            + " us";
      }
      default -> value.toString();
    };
  }

  /** Parses the text that the SQL of {@link #writeEncodeSql} produces. */
  static Object fromText(DataType type, String text) {
    return switch (type.kind()) {
      case NUMERIC -> NumericTextCodec.decodeNumeric(text);
      case BYTES -> HexFormat.of().parseHex(text);
      case UUID -> UUID.fromString(text);
      case INTERVAL -> {
        String[] parts = text.split(" ", -1);
        yield new Interval(
            Integer.parseInt(parts[0]), Integer.parseInt(parts[1]), Long.parseLong(parts[2]));
      }
      default -> text;
    };
  }

  static LocalDate toDate(long packed) {
    return LocalDate.ofEpochDay(toDayNumber(packed));
  }

  /** Returns DuckDB's representation of a packed date. */
  static int toDayNumber(long packed) {
    return (int) Math.clamp(packed, -INFINITE_DAYS, INFINITE_DAYS);
  }

  static long fromDate(LocalDate date) {
    long days = date.toEpochDay();
    if (Math.abs(days) < INFINITE_DAYS) {
      return days;
    }
    return days < 0 ? Long.MIN_VALUE : Long.MAX_VALUE;
  }

  /**
   * Returns the object to bind or quote, so that a cast to {@code type} yields exactly {@code
   * value}.
   */
  static @Nullable Object toBindValue(DataType type, @Nullable Object value) {
    if (value == null) {
      return null;
    }
    return switch (type.kind()) {
      case BOOLEAN, SMALLINT, INT, BIGINT, BYTES -> value;
      case DECIMAL -> ((BigDecimal) value).toPlainString();
      case DATE, TIMESTAMP, TIMESTAMPTZ ->
          formatDateTime(type, ColumnVector.packValue(value, type));
      case TIME -> formatTime((LocalTime) value);
      default -> toText(type, value);
    };
  }

  private static String formatDateTime(DataType type, long packed) {
    if (packed == Long.MIN_VALUE || packed == Long.MAX_VALUE) {
      return packed < 0 ? "-infinity" : "infinity";
    }
    if (type.kind() == TypeKind.DATE) {
      return formatDate(LocalDate.ofEpochDay(packed));
    }
    LocalDateTime dateTime = (LocalDateTime) ColumnVector.unpackValue(packed, DataType.TIMESTAMP);
    String offset = type.kind() == TypeKind.TIMESTAMPTZ ? "+00" : "";
    return formatDate(dateTime.toLocalDate()) + " " + formatTime(dateTime.toLocalTime()) + offset;
  }

  private static String formatDate(LocalDate date) {
    return date.toString().replace("+", "");
  }

  private static String formatTime(LocalTime time) {
    return time.toString() + (time.getSecond() == 0 && time.getNano() == 0 ? ":00" : "");
  }

  static String quoteString(String text) {
    String quoted = "'" + text.replace("'", "''") + "'";
    return text.indexOf('\0') < 0 ? quoted : "(" + quoted.replace("\0", "' || chr(0) || '") + ")";
  }
}
