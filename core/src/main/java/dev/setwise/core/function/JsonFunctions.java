package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Dispatches the JSON functions, and implements those that read a value. */
final class JsonFunctions {
  private static final Pattern INDEX = Pattern.compile("\\s*([+-]?\\d{1,18})");

  private JsonFunctions() {}

  static @Nullable Object evaluateCall(CallArguments args) {
    return switch (args.getFunctionName()) {
      case "->", "->>" -> extractChild(args);
      case "#>" -> extractPath(args);
      case "#>>" -> toText(extractPath(args));
      case "json_record_field" -> {
        requireType(args.getText(0), '{', "populate a record from");
        yield extractChild(args);
      }
      case "json_to_array" ->
          JsonArrayConverter.convertToArray(args.getText(0), args.getResultType(), args.getZone(1));
      case "@>" ->
          JsonbValues.containsDocument(
              JsonScanner.parseTree(args.getText(0)), JsonScanner.parseTree(args.getText(1)));
      case "jsonb_exists" -> hasKey(args.getText(0), args.getText(1));
      case "jsonb_exists_any" -> streamKeys(args).anyMatch(key -> hasKey(args.getText(0), key));
      case "jsonb_exists_all" -> streamKeys(args).allMatch(key -> hasKey(args.getText(0), key));
      case "json_typeof", "jsonb_typeof" -> getJsonType(args.getText(0));
      case "json_array_length", "jsonb_array_length" ->
          (long) listMembers(args.getText(0), '[', "get the array length of").size();
      case "json_strip_nulls" -> stripNulls(args.getText(0));
      case "jsonb_strip_nulls" -> JsonbValues.canonicalizeJson(stripNulls(args.getText(0)));
      case "jsonb_pretty" -> JsonbValues.formatIndented(JsonScanner.parseTree(args.getText(0)));
      case "as_json", "as_jsonb" -> args.getText(0);
      case "is_json" -> isJson(args.getText(0), args.getText(1), args.getNonNull(2).equals(true));
      case "sql_json" -> SqlJsonQuery.evaluateCall(args);
      case "jsonb_concat", "jsonb_delete", "jsonb_delete_path", "jsonb_set", "jsonb_insert" ->
          JsonbMutations.evaluateCall(args);
      default -> JsonEncoder.evaluateCall(args);
    };
  }

  /** Returns the rows of a set-returning function. Those of {@code json_each} are the values. */
  static List<@Nullable Object> listRows(CallArguments args) {
    String name = args.getFunctionName();
    boolean isArray = name.contains("_array_");
    boolean returnsKeys = name.endsWith("_keys");
    boolean returnsText = name.endsWith("_text");
    List<@Nullable Object> rows = new ArrayList<>();
    for (JsonScanner.Member member :
        listMembers(
            args.getText(0),
            isArray ? '[' : '{',
            isArray ? "extract elements from" : "extract members from")) {
      rows.add(returnsKeys ? member.key() : returnsText ? toText(member.json()) : member.json());
    }
    return rows;
  }

  private static List<JsonScanner.Member> listMembers(String json, char bracket, String action) {
    requireType(json, bracket, action);
    return JsonScanner.listMembers(json);
  }

  private static void requireType(String json, char bracket, String action) {
    if (JsonScanner.peekValue(json) != bracket) {
      throw FunctionErrors.createInvalidArgumentError(
          "cannot " + action + " a JSON " + getJsonType(json));
    }
  }

  private static @Nullable Object extractChild(CallArguments args) {
    return new JsonExtractor(args.call)
        .invokeWith(new Object[] {args.getText(0), args.getNonNull(1)});
  }

  private static @Nullable String extractPath(CallArguments args) {
    boolean isJsonb = JsonTypes.isJsonb(args.getArgumentType(0));
    JsonScanner scanner = new JsonScanner(args.getText(0));
    for (String step : args.getArray(1).elements()) {
      if (step == null) {
        return null;
      }
      Integer index = scanner.peekToken() == '[' ? parseIndex(step) : null;
      if (!(index != null
          ? scanner.moveToElement(index)
          : scanner.moveToMember(step.getBytes(StandardCharsets.UTF_8), isJsonb))) {
        return null;
      }
    }
    return scanner.sliceValue();
  }

  /** Returns the array index that a path element denotes, or null if it is not an integer. */
  static @Nullable Integer parseIndex(String step) {
    Matcher matcher = INDEX.matcher(step);
    long index = matcher.matches() ? Long.parseLong(matcher.group(1)) : Long.MAX_VALUE;
    return index == (int) index ? Integer.valueOf((int) index) : null;
  }

  private static Stream<String> streamKeys(CallArguments args) {
    return args.getArray(1).elements().stream().filter(Objects::nonNull);
  }

  /** Returns whether {@code key} is a key, a string element or the string of {@code jsonb}. */
  private static boolean hasKey(String jsonb, String key) {
    if (jsonb.startsWith("{")) {
      return new JsonScanner(jsonb).moveToMember(key.getBytes(StandardCharsets.UTF_8), true);
    }
    String quoted = JsonbValues.quoteString(key);
    return jsonb.startsWith("[")
        ? JsonScanner.listMembers(jsonb).contains(new JsonScanner.Member("", quoted))
        : jsonb.equals(quoted);
  }

  static boolean isScalar(String json) {
    char first = JsonScanner.peekValue(json);
    return first != '{' && first != '[';
  }

  static String getJsonType(String json) {
    return switch (JsonScanner.peekValue(json)) {
      case '{' -> "object";
      case '[' -> "array";
      case '"' -> "string";
      case 't', 'f' -> "boolean";
      case 'n' -> "null";
      default -> "number";
    };
  }

  /** Converts an extracted value to SQL text: a string is decoded, and null is NULL. */
  static @Nullable String toText(@Nullable String json) {
    if (json == null || json.equals("null")) {
      return null;
    }
    if (!json.startsWith("\"")) {
      return json;
    }
    return json.indexOf('\\') < 0
        ? json.substring(1, json.lastIndexOf('"'))
        : JsonScanner.decodeString(json);
  }

  /** Removes the members whose value is null at every level, and all whitespace. */
  private static String stripNulls(String json) {
    char first = JsonScanner.peekValue(json);
    if (isScalar(json)) {
      return first == '"' ? JsonbValues.quoteString(JsonScanner.decodeString(json)) : json.strip();
    }
    StringJoiner result = new StringJoiner(",", String.valueOf(first), first == '{' ? "}" : "]");
    for (JsonScanner.Member member : JsonScanner.listMembers(json)) {
      if (first == '[') {
        result.add(stripNulls(member.json()));
      } else if (!member.json().equals("null")) {
        result.add(JsonbValues.quoteString(member.key()) + ":" + stripNulls(member.json()));
      }
    }
    return result.toString();
  }

  /** Implements IS JSON, where {@code itemType} is value, scalar, array or object. */
  static boolean isJson(String text, String itemType, boolean requiresUniqueKeys) {
    try {
      JsonScanner.validateJson(text);
    } catch (SetwiseException invalidJson) {
      if (!invalidJson.hasState(SqlState.INVALID_TEXT_REPRESENTATION)) {
        throw invalidJson;
      }
      return false;
    }
    return (itemType.equals("value")
            || itemType.equals(isScalar(text) ? "scalar" : getJsonType(text)))
        && (!requiresUniqueKeys || hasUniqueKeys(text));
  }

  private static boolean hasUniqueKeys(String json) {
    boolean isArray = JsonScanner.peekValue(json) == '[';
    Set<String> keys = new HashSet<>();
    return isScalar(json)
        || JsonScanner.listMembers(json).stream()
            .allMatch(
                member -> (isArray || keys.add(member.key())) && hasUniqueKeys(member.json()));
  }

  /** Casts a jsonb number or boolean to the SQL type {@code targetType}. */
  static Object castScalar(String jsonb, DataType targetType) {
    boolean isBoolean = targetType.kind() == TypeKind.BOOLEAN;
    if (!getJsonType(jsonb).equals(isBoolean ? "boolean" : "number")) {
      throw FunctionErrors.createInvalidArgumentError(
          "cannot cast jsonb " + getJsonType(jsonb) + " to type " + targetType);
    }
    return isBoolean
        ? (Object) jsonb.equals("true")
        : Casts.castValue(new BigDecimal(jsonb), DataType.NUMERIC, targetType, ZoneOffset.UTC);
  }
}
