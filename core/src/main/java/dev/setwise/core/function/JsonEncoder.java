package dev.setwise.core.function;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Converts SQL values to JSON, with the spacing that each of PostgreSQL's functions has. */
final class JsonEncoder {
  private JsonEncoder() {}

  static @Nullable String evaluateCall(CallArguments args) {
    String name = args.getFunctionName();
    String json =
        switch (name) {
          case "encode_json", "encode_jsonb" ->
              encodeValue(args.getNonNull(0), args.getArgumentType(0), args.getZone(1));
          case "encode_json_array" ->
              encodeArray(
                  args.getArray(0), args.getArgumentType(0), args.getText(2), args.getZone(1));
          case "json_object", "jsonb_object" -> encodeTextPairs(args);
          case "json_build_variadic" -> encodeVariadic(args);
          default -> {
            List<@Nullable String> values = new ArrayList<>();
            for (int i = 0; i < args.getCount(); i++) {
              Object value = args.getNullable(i);
              values.add(
                  value == null
                      ? null
                      : encodeValue(value, args.getArgumentType(i), ZoneOffset.UTC));
            }
            yield joinValues(values, name.endsWith("_object"), SqlState.INVALID_PARAMETER_VALUE);
          }
        };
    return JsonTypes.isJsonb(args.getResultType()) ? JsonbValues.canonicalizeJson(json) : json;
  }

  /** Returns false for a user-defined type, whose structure only its site knows. */
  static boolean canEncode(DataType type) {
    return !RecordTypes.anyComponentMatches(
        type, component -> component.kind() == TypeKind.OTHER && !component.site().isEmpty());
  }

  /**
   * Joins encoded values into an array, or alternating keys and values into an object.
   *
   * @param nullKeyState the SQLSTATE of a NULL key, which differs between PostgreSQL's functions
   */
  private static String joinValues(
      List<@Nullable String> values, boolean isObject, SqlState nullKeyState) {
    if (isObject && values.size() % 2 != 0) {
      throw createOddCountError(values.size());
    }
    StringBuilder json = new StringBuilder(isObject ? "{" : "[");
    for (int i = 0; i < values.size(); i++) {
      String value = values.get(i);
      json.append(i == 0 ? "" : isObject && i % 2 == 1 ? " : " : ", ");
      if (!isObject || i % 2 == 1) {
        json.append(value == null ? "null" : value);
      } else if (value == null) {
        throw new SetwiseException(
            nullKeyState, "the JSON object key at position " + (i + 1) + " must not be null");
      } else {
        json.append(value.startsWith("\"") ? value : JsonbValues.quoteString(value));
      }
    }
    return json.append(isObject ? '}' : ']').toString();
  }

  static SetwiseException createOddCountError(int count) {
    return FunctionErrors.createInvalidArgumentError(
        "a JSON object needs alternating keys and values, but there are " + count + " arguments");
  }

  private static String encodeVariadic(CallArguments args) {
    return joinValues(
        encodeElements(args.getArray(0), args.getArgumentType(0), args.getZone(1)),
        args.getNonNull(2).equals(true),
        SqlState.INVALID_PARAMETER_VALUE);
  }

  /**
   * Implements {@code json_object}, of one array of pairs or of an array each of keys and values.
   */
  private static String encodeTextPairs(CallArguments args) {
    ArrayValue keys = args.getArray(0);
    List<@Nullable String> pairs = keys.elements();
    if (args.getCount() == 2) {
      ArrayValue values = args.getArray(1);
      if (keys.countDimensions() > 1 || !keys.lengths().equals(values.lengths())) {
        throw ArrayValue.createSubscriptError(
            "the keys and values of json_object must have one dimension and the same length");
      }
      pairs = new ArrayList<>();
      for (int i = 0; i < keys.elements().size(); i++) {
        pairs.add(keys.elements().get(i));
        pairs.add(values.elements().get(i));
      }
    } else if (pairs.size() % 2 != 0
        || keys.countDimensions() > 2
        || (keys.countDimensions() == 2 && keys.lengths().get(1) != 2)) {
      throw ArrayValue.createSubscriptError(
          "the array of json_object must have an even number of elements, or two columns");
    }
    return joinValues(
        pairs.stream().map(text -> text == null ? null : JsonbValues.quoteString(text)).toList(),
        true,
        SqlState.NULL_VALUE_NOT_ALLOWED);
  }

  private static String encodeValue(Object value, DataType type, ZoneId zone) {
    if (JsonTypes.isJson(type) || JsonTypes.isNestedText(type) || value instanceof Boolean) {
      return value.toString();
    } else if (ArrayTextCodec.isArray(type)) {
      return encodeArray(ArrayValue.parse((String) value), type, ",", zone);
    } else if (RecordTypes.isRecord(type)) {
      return encodeRecord((String) value, type, zone);
    }
    String text = ScalarValues.formatValue(value, type, zone);
    if (value instanceof Number && Character.isDigit(text.charAt(text.length() - 1))) {
      return text;
    }
    boolean isTimestamp = value instanceof LocalDateTime || value instanceof Instant;
    return JsonbValues.quoteString(
        isTimestamp && !DateTimes.isInfinite(value) ? toIsoTimestamp(text, value) : text);
  }

  /** Separates the date and time by T, and adds the minutes that an offset's text omits. */
  private static String toIsoTimestamp(String text, Object value) {
    StringBuilder iso = new StringBuilder(text);
    iso.setCharAt(text.indexOf(' '), 'T');
    int end = text.length() - (text.endsWith(" BC") ? " BC".length() : 0);
    if (value instanceof Instant && text.charAt(end - 3) != ':') {
      iso.insert(end, ":00");
    }
    return iso.toString();
  }

  private static List<@Nullable String> encodeElements(
      ArrayValue array, DataType type, ZoneId zone) {
    DataType elementType = ArrayTextCodec.getStorageType(type);
    List<@Nullable String> values = new ArrayList<>();
    for (String element : array.elements()) {
      values.add(element == null ? null : encodeOutputText(element, elementType, zone));
    }
    return values;
  }

  private static String encodeOutputText(String text, DataType type, ZoneId zone) {
    return encodeValue(ScalarValues.readOutputText(text, type), type, zone);
  }

  /** Encodes {@code array}, with {@code separator} between the items of its first dimension. */
  private static String encodeArray(
      ArrayValue array, DataType type, String separator, ZoneId zone) {
    List<String> values =
        encodeElements(array, type, zone).stream()
            .map(value -> Objects.requireNonNullElse(value, "null"))
            .toList();
    return array.joinElements(values, "[", "]", separator);
  }

  private static String encodeRecord(String record, DataType type, ZoneId zone) {
    List<@Nullable String> values = RecordFunctions.parseFields(record);
    StringJoiner json = new StringJoiner(",", "{", "}");
    int index = 0;
    for (Column field : RecordTypes.listFields(type)) {
      String value = values.get(index++);
      json.add(
          JsonbValues.quoteString(field.getName())
              + ":"
              + (value == null ? "null" : encodeOutputText(value, field.type(), zone)));
    }
    return json.toString();
  }
}
