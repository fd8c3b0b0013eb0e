package dev.setwise.core.function;

import java.math.BigDecimal;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Formats and searches jsonb trees. A tree is a sorted {@code Map}, a {@code List}, a {@code
 * String}, a {@code BigDecimal}, a {@code Boolean} or {@link #NULL}.
 */
public final class JsonbValues {
  private enum JsonNull {
    INSTANCE
  }

  /** JSON's null, as opposed to SQL's. */
  static final Object NULL = JsonNull.INSTANCE;

  private static final int INDENT_WIDTH = 4;

  private JsonbValues() {}

  /** Creates an object, whose keys are ordered by their UTF-8 length and then by their bytes. */
  static Map<String, Object> createObject() {
    return new TreeMap<>(JsonbValues::compareKeys);
  }

  private static int compareKeys(String left, String right) {
    int lengthDifference = countUtf8Bytes(left) - countUtf8Bytes(right);
    return lengthDifference != 0 ? lengthDifference : CodePoints.compareText(left, right);
  }

  private static int countUtf8Bytes(String text) {
    int byteCount = 0;
    for (int i = 0; i < text.length(); i++) {
      char character = text.charAt(i);
      byteCount +=
          character < 0x80 ? 1 : character < 0x800 || Character.isSurrogate(character) ? 2 : 3;
    }
    return byteCount;
  }

  @SuppressWarnings("unchecked")
  static Map<String, Object> asObject(Object value) {
    return (Map<String, Object>) value;
  }

  @SuppressWarnings("unchecked")
  static List<Object> asArray(Object value) {
    return (List<Object>) value;
  }

  static boolean isScalar(Object value) {
    return !(value instanceof Map || value instanceof List);
  }

  static String canonicalizeJson(String text) {
    return formatTree(JsonScanner.parseTree(text));
  }

  static String formatTree(Object value) {
    StringBuilder json = new StringBuilder();
    appendTree(json, value, -1);
    return json.toString();
  }

  static String formatIndented(Object value) {
    StringBuilder json = new StringBuilder();
    appendTree(json, value, 0);
    return json.toString();
  }

  /** Appends {@code value}, on one line if {@code level} is negative. */
  private static void appendTree(StringBuilder json, Object value, int level) {
    int childLevel = level < 0 ? level : level + 1;
    int index = 0;
    switch (value) {
      case String text -> appendString(json, text);
      case BigDecimal number -> json.append(number.toPlainString());
      case Boolean flag -> json.append(flag);
      case Map<?, ?> members -> {
        json.append('{');
        for (Map.Entry<?, ?> member : members.entrySet()) {
          appendSeparator(json, index++, childLevel);
          appendString(json, (String) member.getKey());
          appendTree(json.append(": "), member.getValue(), childLevel);
        }
        appendSeparator(json, 0, level);
        json.append('}');
      }
      case List<?> elements -> {
        json.append('[');
        for (Object element : elements) {
          appendSeparator(json, index++, childLevel);
          appendTree(json, element, childLevel);
        }
        appendSeparator(json, 0, level);
        json.append(']');
      }
      default -> json.append("null");
    }
  }

  private static void appendSeparator(StringBuilder json, int index, int level) {
    if (index > 0) {
      json.append(level < 0 ? ", " : ",");
    }
    if (level >= 0) {
      json.append('\n').repeat(' ', level * INDENT_WIDTH);
    }
  }

  /** Appends {@code text} as a JSON string, with PostgreSQL's escapes. */
  public static void appendString(StringBuilder json, String text) {
    json.append('"');
    int start = 0;
    for (int i = 0; i < text.length(); i++) {
      char character = text.charAt(i);
      if (character < ' ' || character == '"' || character == '\\') {
        int escapeIndex = JsonScanner.ESCAPED_CHARACTERS.indexOf(character);
        json.append(text, start, i).append('\\');
        if (escapeIndex >= 0) {
          json.append(JsonScanner.ESCAPE_LETTERS.charAt(escapeIndex));
        } else {
          json.append('u').append(HexFormat.of().toHexDigits(character));
        }
        start = i + 1;
      }
    }
    json.append(start == 0 ? text : text.substring(start)).append('"');
  }

  static String quoteString(String text) {
    StringBuilder json = new StringBuilder(text.length() + 2);
    appendString(json, text);
    return json.toString();
  }

  /** Implements {@code @>}. Only at the top level does an array contain a bare scalar. */
  static boolean containsDocument(Object document, Object subset) {
    return containsValue(
        document, document instanceof List && isScalar(subset) ? List.of(subset) : subset);
  }

  private static boolean containsValue(Object value, Object subset) {
    if (value instanceof Map<?, ?> members && subset instanceof Map<?, ?> requiredMembers) {
      for (Map.Entry<?, ?> required : requiredMembers.entrySet()) {
        Object member = members.get(required.getKey());
        if (member == null || !containsValue(member, required.getValue())) {
          return false;
        }
      }
      return true;
    } else if (value instanceof List<?> elements && subset instanceof List<?> requiredElements) {
      Set<Object> scalars = new HashSet<>();
      elements.stream()
          .filter(JsonbValues::isScalar)
          .forEach(item -> scalars.add(normalizeScalar(item)));
      return requiredElements.stream()
          .allMatch(required ->
              isScalar(required)
                  ? scalars.contains(normalizeScalar(required))
                  : elements.stream().anyMatch(item -> containsValue(item, required)));
    }
    return normalizeScalar(value).equals(normalizeScalar(subset));
  }

  private static Object normalizeScalar(Object value) {
    return value instanceof BigDecimal number ? number.stripTrailingZeros() : value;
  }
}
