package dev.setwise.jdbc;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.StringWriter;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.sql.Array;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.Date;
import java.sql.SQLException;
import java.sql.Time;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Calendar;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.calcite.avatica.ColumnMetaData;
import org.apache.calcite.avatica.remote.TypedValue;
import org.apache.calcite.avatica.util.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * Converts the parameter values bound by JDBC callers and remote clients to the Java values that a
 * session accepts.
 */
final class ParameterValues {
  private ParameterValues() {}

  /**
   * Returns the values keyed by 1-based index, which is how a session names {@code ?} parameters.
   */
  static Map<String, @Nullable Object> toNamedValues(List<@Nullable Object> values) {
    Map<String, @Nullable Object> namedValues = new HashMap<>();
    values.forEach(value -> namedValues.put(Integer.toString(namedValues.size() + 1), value));
    return namedValues;
  }

  /** Returns the Java values of a statement's {@code parameterCount} parameters. */
  static List<@Nullable Object> toJavaValues(
      List<? extends @Nullable TypedValue> values, int parameterCount) {
    if (values.size() != parameterCount) {
      throw new SetwiseException(
          SqlState.WRONG_PARAMETER_COUNT,
          values.size() + " values were given for " + parameterCount + " parameters");
    }
    List<@Nullable Object> javaValues = new ArrayList<>(parameterCount);
    for (TypedValue value : values) {
      if (value == null) {
        throw new SetwiseException(
            SqlState.WRONG_PARAMETER_COUNT,
            "parameter " + (javaValues.size() + 1) + " has no value");
      }
      javaValues.add(ofSerial(value.type, value.componentType, value.value));
    }
    return javaValues;
  }

  private static @Nullable Object ofSerial(
      ColumnMetaData.Rep rep, ColumnMetaData.@Nullable Rep elementRep, @Nullable Object value) {
    if (value == null) {
      return null;
    } else if (value instanceof TypedValue nested) {
      return ofSerial(nested.type, nested.componentType, nested.value);
    }
    return switch (rep) {
      case BYTE_STRING -> ByteString.parseBase64((String) value);
      case JAVA_SQL_DATE -> LocalDate.ofEpochDay(((Number) value).longValue());
      case JAVA_SQL_TIME ->
          LocalTime.MIDNIGHT.plus(((Number) value).longValue(), ChronoUnit.MILLIS);
      case JAVA_SQL_TIMESTAMP, JAVA_UTIL_DATE ->
          LocalDateTime.ofInstant(
              Instant.ofEpochMilli(((Number) value).longValue()), ZoneOffset.UTC);
      case ARRAY -> {
        List<@Nullable Object> items = new ArrayList<>();
        for (Object item : (List<?>) value) {
          items.add(
              ofSerial(elementRep == null ? ColumnMetaData.Rep.OBJECT : elementRep, null, item));
        }
        yield items;
      }
      default -> value;
    };
  }

  /**
   * Converts a JDBC value to an immutable value.
   *
   * @param needsInstant whether the statement expects an instant rather than a local date-time
   */
  static @Nullable Object ofJdbc(
      @Nullable Object value, @Nullable Calendar calendar, boolean needsInstant)
      throws SQLException {
    return switch (value) {
      case Date date -> SqlTimeConverter.toLocalDateTime(date, calendar).toLocalDate();
      case Time time -> SqlTimeConverter.toLocalDateTime(time, calendar).toLocalTime();
      case java.util.Date legacyDate ->
          needsInstant
              ? legacyDate.toInstant()
              : SqlTimeConverter.toLocalDateTime(legacyDate, calendar);
      case Array array -> array.getArray();
      case null -> null;
      case Blob blob -> readBytes(blob.getBinaryStream(), Integer.MAX_VALUE);
      case Clob clob -> readText(clob.getCharacterStream(), Integer.MAX_VALUE);
      case InputStream stream -> readBytes(stream, Integer.MAX_VALUE);
      case Reader reader -> readText(reader, Integer.MAX_VALUE);
      case URL _ -> value.toString();
      default -> value instanceof byte[] bytes ? bytes.clone() : value;
    };
  }

  /** Casts {@code value} to {@code jdbcType}, if Setwise has a corresponding type. */
  static @Nullable Object castToJdbcType(@Nullable Object value, int jdbcType, ZoneId zone) {
    DataType targetType = JdbcType.toDataType(jdbcType);
    if (value == null || targetType == null) {
      return value;
    }
    Literal literal = ScalarValues.toLiteral(value);
    Object rawValue = Objects.requireNonNull(literal.value());
    Object castValue =
        rawValue instanceof String text
            ? ScalarValues.parseValue(text, targetType, zone)
            : ScalarValues.castValue(rawValue, literal.type(), targetType, zone);
    return JdbcType.toJdbcValue(castValue, targetType);
  }

  static byte @Nullable [] readBytes(@Nullable InputStream stream, long length)
      throws SQLException {
    try {
      return stream == null ? null : stream.readNBytes((int) Math.min(length, Integer.MAX_VALUE));
    } catch (IOException e) {
      throw createReadError(e);
    }
  }

  static @Nullable String readAscii(@Nullable InputStream stream, long length) throws SQLException {
    byte[] bytes = readBytes(stream, length);
    return bytes == null ? null : new String(bytes, StandardCharsets.ISO_8859_1);
  }

  static @Nullable String readText(@Nullable Reader reader, long length) throws SQLException {
    if (reader == null) {
      return null;
    }
    try {
      StringWriter writer = new StringWriter();
      reader.transferTo(writer);
      return writer.getBuffer().substring(0, (int) Math.min(length, writer.getBuffer().length()));
    } catch (IOException e) {
      throw createReadError(e);
    }
  }

  private static SQLException createReadError(IOException e) {
    return SqlExceptions.of(
        new SetwiseException(SqlState.IO_ERROR, "cannot read a parameter's stream: " + e, e));
  }
}
