package dev.setwise.core.function;

import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import dev.setwise.core.type.TypeKind;
import java.math.BigDecimal;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Encodes jsonb values, arrays and records as text whose code point order is PostgreSQL's order of
 * the values. Equal values have equal keys, so staging can hash, group and sort by them. No key is
 * a prefix of another key of its type, so keys concatenate.
 */
public final class SortKeys {
  /** The function that returns the key of its argument. */
  public static final String FUNCTION = "sort_key";

  /** Makes every exponent six digits long. */
  public static final int EXPONENT_BIAS = 500_000;

  private SortKeys() {}

  /** Returns whether values of {@code type} can be compared outside the site that stores them. */
  public static boolean isComparable(DataType type) {
    return !RecordTypes.anyComponentMatches(
        type, component -> component.kind() == TypeKind.OTHER && !JsonTypes.isJsonb(component));
  }

  /** Returns whether two arrays of {@code type} are equal only if their texts are. */
  public static boolean hasUniqueText(DataType type) {
    if (!ArrayTextCodec.isArray(type)) {
      return false;
    }
    return switch (ArrayTextCodec.getElementType(type).kind()) {
      case BOOLEAN, SMALLINT, INT, BIGINT, TEXT, DATE, TIME, TIMESTAMP, UUID, BYTES -> true;
      default -> false;
    };
  }

  /** Returns a type whose keys are encoded like those of both types, or null if there is none. */
  static @Nullable DataType findCommonKeyType(DataType left, DataType right) {
    if (left.kind() == TypeKind.OTHER) {
      return RecordTypes.findWiderType(left, right, SortKeys::findCommonKeyType);
    }
    boolean areAlike =
        left.kind().isNumber()
            ? right.kind().isNumber() && left.kind().isFloat() == right.kind().isFloat()
            : left.kind() == right.kind() || (left.kind().isText() && right.kind().isText());
    return areAlike ? left : null;
  }

  static String encodeKey(Object value, DataType type) {
    StringBuilder key = new StringBuilder();
    appendKey(key, value, type);
    return key.toString();
  }

  private static void appendKey(StringBuilder key, Object value, DataType type) {
    switch (type.kind()) {
      case BOOLEAN -> key.append(value.equals(true) ? '1' : '0');
      case SMALLINT, INT, BIGINT, DECIMAL, NUMERIC -> appendDecimal(key, Casts.toBigDecimal(value));
      case REAL, DOUBLE -> {
        // Adding 0.0 normalizes negative zero.
        long bits = Double.doubleToLongBits(((Number) value).doubleValue() + 0.0);
        appendLong(key, bits < 0 ? bits ^ Long.MAX_VALUE : bits);
      }
      case TEXT, CHAR, UNKNOWN, UUID -> appendText(key, value.toString());
      case DATE, TIME, TIMESTAMP, TIMESTAMPTZ ->
          appendLong(key, ColumnVector.packSaturated(value, type));
      case INTERVAL ->
          appendDecimal(key, new BigDecimal(Intervals.toComparableMicros((Interval) value)));
      case BYTES -> appendText(key, HexFormat.of().formatHex((byte[]) value));
      case ENUM -> appendLong(key, type.labels().indexOf(value));
      case OTHER -> appendStructure(key, (String) value, type);
    }
  }

  private static void appendStructure(StringBuilder key, String text, DataType type) {
    if (JsonTypes.isJsonb(type)) {
      // PostgreSQL orders a top-level empty array before every scalar.
      if (text.equals("[]")) {
        key.append('0');
      } else {
        appendJsonb(key, JsonScanner.parseTree(text));
      }
    } else if (ArrayTextCodec.isArray(type)) {
      ArrayValue array = ArrayValue.parse(text);
      DataType elementType = ArrayTextCodec.getElementType(type);
      array.elements().forEach(element -> appendComponent(key, element, elementType));
      key.append('0').append(array.countDimensions());
      array.lengths().forEach(length -> appendLong(key, length));
      array.lowerBounds().forEach(bound -> appendLong(key, bound));
    } else if (RecordTypes.isRecord(type)) {
      Iterator<@Nullable String> values = RecordFunctions.parseFields(text).iterator();
      RecordTypes.listFields(type)
          .forEach(field -> appendComponent(key, values.next(), field.type()));
    } else {
      throw FunctionErrors.createUnsupportedError("comparing " + type + " outside its site");
    }
  }

  /** Appends an element or field. NULL is greater than every value. */
  private static void appendComponent(StringBuilder key, @Nullable String text, DataType type) {
    key.append(text == null ? '2' : '1');
    if (text != null) {
      appendKey(key, ScalarValues.readOutputText(text, type), type);
    }
  }

  /** Orders by type, and containers by their size before their content. */
  private static void appendJsonb(StringBuilder key, Object value) {
    switch (value) {
      case String text -> appendText(key.append('2'), text);
      case BigDecimal number -> appendDecimal(key.append('3'), number);
      case Boolean flag -> key.append(flag ? '5' : '4');
      case List<?> elements -> {
        appendLong(key.append('6'), elements.size());
        elements.forEach(element -> appendJsonb(key, element));
      }
      case Map<?, ?> members -> {
        appendLong(key.append('7'), members.size());
        members.forEach((name, member) -> {
          appendText(key, (String) name);
          appendJsonb(key, member);
        });
      }
      default -> key.append('1');
    }
  }

  private static void appendLong(StringBuilder key, long value) {
    key.append(HexFormat.of().toHexDigits(value ^ Long.MIN_VALUE));
  }

  /** Appends {@code text} and a terminator that is less than any escaped character. */
  private static void appendText(StringBuilder key, String text) {
    key.append(text.replace("\1", "\1\3").replace("\0", "\1\2")).append("\1\1");
  }

  /**
   * Appends a sign class, a biased exponent, the significant digits and a space. For a negative
   * number, the exponent and digits are complemented.
   */
  public static void appendDecimal(StringBuilder key, BigDecimal value) {
    if (value.signum() == 0) {
      key.append("1 ");
      return;
    }
    String digits = value.unscaledValue().abs().toString();
    int exponent = digits.length() - value.scale();
    int end = digits.length();
    while (digits.charAt(end - 1) == '0') {
      end--;
    }
    if (value.signum() > 0) {
      key.append('2').append(EXPONENT_BIAS + exponent).append(digits, 0, end).append(' ');
      return;
    }
    key.append('0').append(EXPONENT_BIAS - exponent);
    for (int i = 0; i < end; i++) {
      key.append((char) ('9' - digits.charAt(i) + '0'));
    }
    // The tilde sorts after every digit, so that -1.2 comes after -1.23.
    key.append("~ ");
  }
}
