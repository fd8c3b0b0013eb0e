package dev.setwise.core.function;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.Period;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Collection;
import java.util.Date;
import java.util.HexFormat;
import java.util.Locale;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Parses, formats, casts and compares scalar values, with PostgreSQL's semantics. */
public final class ScalarValues {
  private ScalarValues() {}

  /**
   * Parses {@code text} as {@code type}. Text that is too long for the type is an error, as in an
   * assignment.
   */
  public static Object parseValue(String text, DataType type, ZoneId zone) {
    return switch (type.kind()) {
      case BOOLEAN -> parseBoolean(text);
      case SMALLINT, INT, BIGINT -> NumberTextCodec.parseInteger(text, type);
      case DECIMAL, NUMERIC -> Casts.toDecimal(NumberTextCodec.parseDecimal(text), type);
      case REAL, DOUBLE -> NumberTextCodec.parseFloat(text, type);
      case TEXT, CHAR -> Casts.assignText(text, type);
      case DATE, TIME, TIMESTAMP, TIMESTAMPTZ ->
          DateTimeLiteralParser.parseDateTime(text, type, zone);
      case INTERVAL -> IntervalTextCodec.parseInterval(text);
      case UUID -> parseUuid(text);
      case BYTES -> ByteaParser.parseBytea(text);
      case ENUM -> {
        if (!type.labels().contains(text)) {
          throw FunctionErrors.createInvalidSyntaxError(text, type);
        }
        yield text;
      }
      case OTHER -> parseOpaqueValue(text, type, zone);
      case UNKNOWN -> text;
    };
  }

  private static String parseOpaqueValue(String text, DataType type, ZoneId zone) {
    if (JsonTypes.isJson(type)) {
      return JsonTypes.isJsonb(type)
          ? JsonbValues.canonicalizeJson(text)
          : JsonScanner.validateJson(text);
    } else if (RecordTypes.isRecord(type)) {
      return RecordFunctions.normalizeText(text, type, zone);
    }
    return ArrayTextCodec.isArray(type)
        ? ArrayTextCodec.normalizeText(text, type, zone)
        : NetworkAddressText.normalizeAddress(text, type);
  }

  /** Converts the input {@code text} of a value to its output text. */
  static String normalizeText(String text, DataType type, ZoneId inputZone, ZoneId outputZone) {
    return formatValue(parseValue(text, type, inputZone), type, outputZone);
  }

  /** Parses an array element or record field, which is valid output text of {@code type}. */
  static Object readOutputText(String text, DataType type) {
    return type.kind() == TypeKind.OTHER ? text : parseValue(text, type, ZoneOffset.UTC);
  }

  /** Returns PostgreSQL's output text for {@code value}. */
  public static String formatValue(Object value, DataType type, ZoneId zone) {
    return switch (type.kind()) {
      case BOOLEAN -> (Boolean) value ? "t" : "f";
      case DECIMAL, NUMERIC -> ((BigDecimal) value).toPlainString();
      case REAL, DOUBLE -> NumberTextCodec.formatFloat((Number) value);
      case CHAR -> {
        String text = (String) value;
        yield text + " ".repeat(Math.max(0, type.precision() - CodePoints.countCodePoints(text)));
      }
      case DATE, TIME, TIMESTAMP, TIMESTAMPTZ -> DateTimes.formatDateTime(value, zone);
      case INTERVAL -> IntervalTextCodec.formatInterval((Interval) value);
      case BYTES -> "\\x" + HexFormat.of().formatHex((byte[]) value);
      default -> value.toString();
    };
  }

  /** Applies an explicit cast: numbers are rounded, and text is truncated. */
  public static Object castValue(
      Object value, DataType sourceType, DataType targetType, ZoneId zone) {
    return Casts.castValue(value, sourceType, targetType, zone);
  }

  /**
   * Returns {@code value} in {@code targetType}, or null if that type cannot represent it exactly.
   */
  public static @Nullable Object convertLosslessly(Object value, DataType targetType) {
    if (value instanceof String text) {
      return switch (targetType.kind()) {
        case TEXT, CHAR ->
            (targetType.precision() > 0
                        && CodePoints.countCodePoints(text) > targetType.precision())
                    || (targetType.kind() == TypeKind.CHAR && text.endsWith(" "))
                ? null
                : text;
        case ENUM -> targetType.labels().contains(text) ? text : null;
        case OTHER, UNKNOWN -> text;
        default -> null;
      };
    }
    DataType sourceType = toLiteral(value).type();
    sourceType = sourceType.kind() == TypeKind.DECIMAL ? DataType.NUMERIC : sourceType;
    sourceType = sourceType.kind().isInteger() ? DataType.BIGINT : sourceType;
    if (Casts.getCategory(sourceType.kind()) != Casts.getCategory(targetType.kind())) {
      return null;
    }
    try {
      Object narrowed = castValue(value, sourceType, targetType, ZoneOffset.UTC);
      return compareValues(
                  castValue(narrowed, targetType, sourceType, ZoneOffset.UTC), value, sourceType)
              == 0
          ? narrowed
          : null;
    } catch (SetwiseException conversionFailure) {
      return null;
    }
  }

  /** Compares two values of {@code type}. Integers and decimals may be mixed. */
  public static int compareValues(Object left, Object right, DataType type) {
    return switch (type.kind()) {
      case BOOLEAN -> Boolean.compare((Boolean) left, (Boolean) right);
      case SMALLINT, INT, BIGINT, DECIMAL, NUMERIC ->
          left instanceof Long a && right instanceof Long b
              ? Long.compare(a, b)
              : Casts.toBigDecimal(left).compareTo(Casts.toBigDecimal(right));
      // Adding 0.0 normalizes negative zero. NaN is greater than every number, as in PostgreSQL.
      case REAL, DOUBLE ->
          Double.compare(((Number) left).doubleValue() + 0.0, ((Number) right).doubleValue() + 0.0);
      case TEXT, CHAR, UNKNOWN -> CodePoints.compareText((String) left, (String) right);
      case DATE -> ((LocalDate) left).compareTo((LocalDate) right);
      case TIME -> ((LocalTime) left).compareTo((LocalTime) right);
      case TIMESTAMP -> ((LocalDateTime) left).compareTo((LocalDateTime) right);
      case TIMESTAMPTZ -> ((Instant) left).compareTo((Instant) right);
      case INTERVAL ->
          Intervals.toComparableMicros((Interval) left)
              .compareTo(Intervals.toComparableMicros((Interval) right));
      case UUID -> left.toString().compareTo(right.toString());
      case BYTES -> Arrays.compareUnsigned((byte[]) left, (byte[]) right);
      case ENUM -> Integer.compare(type.labels().indexOf(left), type.labels().indexOf(right));
      case OTHER ->
          CodePoints.compareText(SortKeys.encodeKey(left, type), SortKeys.encodeKey(right, type));
    };
  }

  /** Converts a Java or JDBC value to a literal. A string, like null, is untyped. */
  public static Literal toLiteral(@Nullable Object value) {
    return switch (value) {
      case null -> Literal.ofNull(DataType.UNKNOWN);
      case CharSequence _, Character _ -> new Literal(DataType.UNKNOWN, value.toString());
      case Number number -> toNumberLiteral(number);
      case Boolean _ -> new Literal(DataType.BOOLEAN, value);
      case UUID _ -> new Literal(DataType.UUID, value);
      case byte[] _ -> new Literal(DataType.BYTES, value);
      case Collection<?> items -> ArrayTextCodec.createLiteral(items);
      case Object[] items -> ArrayTextCodec.createLiteral(Arrays.asList(items));
      default -> toTemporalLiteral(value);
    };
  }

  private static Literal toNumberLiteral(Number number) {
    if (number instanceof Long) {
      return new Literal(DataType.BIGINT, number);
    } else if (number instanceof Integer) {
      return new Literal(DataType.INT, number.longValue());
    } else if (number instanceof Short || number instanceof Byte) {
      return new Literal(DataType.SMALLINT, number.longValue());
    } else if (number instanceof Float) {
      return new Literal(DataType.REAL, number);
    } else if (number instanceof Double) {
      return new Literal(DataType.DOUBLE, number);
    }
    BigDecimal exact = Casts.toDecimal(toShortestDecimal(number), DataType.NUMERIC);
    return new Literal(
        DataType.ofDecimal(Math.max(exact.precision(), exact.scale()), exact.scale()), exact);
  }

  /** Returns the decimal that the finite {@code number} prints as. */
  public static BigDecimal toShortestDecimal(Number number) {
    return number instanceof BigDecimal decimal ? decimal : new BigDecimal(number.toString());
  }

  private static Literal toTemporalLiteral(Object value) {
    return switch (value) {
      case LocalDate _ -> new Literal(DataType.DATE, value);
      case LocalTime time -> new Literal(DataType.TIME, time.truncatedTo(ChronoUnit.MICROS));
      case LocalDateTime time ->
          new Literal(
              DataType.TIMESTAMP,
              DateTimes.isInfinite(time)
                  ? time
                  : time.plusNanos(500).truncatedTo(ChronoUnit.MICROS));
      case Instant time ->
          new Literal(
              DataType.TIMESTAMPTZ,
              DateTimes.isInfinite(time)
                  ? time
                  : time.plusNanos(500).truncatedTo(ChronoUnit.MICROS));
      case OffsetDateTime time -> toTemporalLiteral(time.toInstant());
      case ZonedDateTime time -> toTemporalLiteral(time.toInstant());
      case Interval _ -> new Literal(DataType.INTERVAL, value);
      case Duration amount ->
          toTemporalLiteral(new Interval(0, 0, TimeUnit.MICROSECONDS.convert(amount)));
      case Period amount ->
          toTemporalLiteral(
              new Interval(
                  Math.toIntExact(amount.toTotalMonths()), (int) amount.get(ChronoUnit.DAYS), 0));
      case Date date -> {
        // JDBC's subclasses print their local fields as SQL does, which keeps this package
        // JDBC-free.
        String text = value.toString();
        if (!Character.isDigit(text.charAt(0))) {
          yield toTemporalLiteral(date.toInstant());
        }
        DataType type =
            !text.contains(":")
                ? DataType.DATE
                : text.contains("-") ? DataType.TIMESTAMP : DataType.TIME;
        yield new Literal(type, parseValue(text, type, ZoneOffset.UTC));
      }
      default ->
          throw FunctionErrors.createInvalidArgumentError(
              "an instance of " + value.getClass().getName() + " cannot be a SQL value");
    };
  }

  private static boolean parseBoolean(String text) {
    return switch (CodePoints.trimSpace(text).toLowerCase(Locale.ROOT)) {
      case "t", "tr", "tru", "true", "y", "ye", "yes", "on", "1" -> true;
      case "f", "fa", "fal", "fals", "false", "n", "no", "of", "off", "0" -> false;
      default -> throw FunctionErrors.createInvalidSyntaxError(text, DataType.BOOLEAN);
    };
  }

  private static UUID parseUuid(String text) {
    String unbraced =
        text.startsWith("{") && text.endsWith("}") ? text.substring(1, text.length() - 1) : text;
    if (!UuidSyntax.PATTERN.matcher(unbraced).matches()) {
      throw FunctionErrors.createInvalidSyntaxError(text, DataType.UUID);
    }
    ByteBuffer bytes = ByteBuffer.wrap(HexFormat.of().parseHex(unbraced.replace("-", "")));
    return new UUID(bytes.getLong(), bytes.getLong());
  }

  private static final class UuidSyntax {
    static final Pattern PATTERN = Pattern.compile("(?:\\p{XDigit}{4}-?){7}\\p{XDigit}{4}");
  }
}
