package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Converts a JSON array to a SQL array, as {@code json_to_record} does for a column. */
final class JsonArrayConverter {
  private JsonArrayConverter() {}

  /** Converts {@code json}. A JSON string is parsed as an array literal, and null is NULL. */
  static @Nullable String convertToArray(String json, DataType type, ZoneId zone) {
    char first = JsonScanner.peekValue(json);
    String text =
        first == '['
            ? convertLevel(json, JsonTypes.isJson(ArrayTextCodec.getElementType(type))).toString()
            : JsonFunctions.toText(json.strip());
    if (text != null && first != '[' && first != '"') {
      throw createShapeError(json);
    }
    return text == null ? null : ArrayTextCodec.normalizeText(text, type, zone);
  }

  /** The first element determines whether there is another dimension. */
  private static ArrayValue convertLevel(String json, boolean hasJsonElements) {
    if (JsonScanner.peekValue(json) != '[') {
      throw createShapeError(json);
    }
    List<String> elements =
        JsonScanner.listMembers(json).stream().map(JsonScanner.Member::json).toList();
    if (elements.isEmpty() || !elements.getFirst().startsWith("[")) {
      return ArrayValue.of(
          elements.stream()
              .map(item ->
                  hasJsonElements && !item.equals("null") ? item : JsonFunctions.toText(item))
              .toList());
    }
    List<ArrayValue> subarrays =
        elements.stream().map(item -> convertLevel(item, hasJsonElements)).toList();
    if (!subarrays.stream().allMatch(subarrays.getFirst()::hasSameDimensions)) {
      throw createShapeError(json);
    }
    return ArrayValue.stack(subarrays);
  }

  private static SetwiseException createShapeError(String json) {
    return new SetwiseException(
        SqlState.INVALID_TEXT_REPRESENTATION,
        "expected a JSON array whose subarrays have matching dimensions, but found "
            + FunctionErrors.quoteValue(json));
  }
}
