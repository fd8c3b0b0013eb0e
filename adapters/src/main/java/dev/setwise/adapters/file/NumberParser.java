package dev.setwise.adapters.file;

import java.math.BigDecimal;
import org.jspecify.annotations.Nullable;

/** Parses numbers with a fixed decimal separator. The fields hold the result of the last parse. */
final class NumberParser {
  private static final int LONG_DIGITS = 18;
  private static final int MAX_LENGTH = 1000;

  /**
   * The minimum digit count at which an integer with a plus sign is treated as a telephone number.
   */
  private static final int TELEPHONE_DIGITS = 7;

  private static final String NARROW_SPACES = "\u00a0\u202f";

  static final long[] POWERS_OF_TEN = new long[LONG_DIGITS + 1];

  static {
    POWERS_OF_TEN[0] = 1;
    for (int i = 1; i < POWERS_OF_TEN.length; i++) {
      POWERS_OF_TEN[i] = POWERS_OF_TEN[i - 1] * 10;
    }
  }

  /** The unscaled value, valid if {@link #bigValue} is null. */
  long unscaled;

  int scale;
  int integerDigits;
  @Nullable BigDecimal bigValue;

  /**
   * Whether the text has only a sign and digits, and so parses identically under every decimal
   * separator.
   */
  boolean isPlainInteger;

  /**
   * Whether the text is more likely an identifier than a quantity, such as 007, +4930123456 or
   * 12E45.
   */
  boolean isIdentifierLike;

  int groupingSeparatorCount;

  private final char decimalSeparator;
  private final String groupingSeparators;

  NumberParser(char decimalSeparator, @Nullable String thousands) {
    this.decimalSeparator = decimalSeparator;
    if (thousands == null) {
      groupingSeparators = (decimalSeparator == '.' ? "," : ".") + "'\u2019" + NARROW_SPACES;
    } else {
      groupingSeparators = thousands.equals(" ") ? " " + NARROW_SPACES : thousands;
    }
  }

  boolean parseNumber(char[] text, int start, int end) {
    return (decimalSeparator == '.' && parseCanonicalNumber(text, start, end))
        || parseFormattedNumber(text, start, end);
  }

  /**
   * Parses a short number that has only a minus sign, digits without a leading zero, and a fraction
   * after a point. The decimal separator must be a point.
   */
  boolean parseCanonicalNumber(char[] text, int start, int end) {
    int from = text[start] == '-' ? start + 1 : start;
    int pointIndex = end;
    long digits = 0;
    for (int i = from; i < end; i++) {
      int digit = text[i] - '0';
      if (digit >= 0 && digit <= 9) {
        digits = digits * 10 + digit;
      } else if (text[i] == '.' && pointIndex == end) {
        pointIndex = i;
      } else {
        return false;
      }
    }
    if (pointIndex == from
        || pointIndex == end - 1
        || end - from > LONG_DIGITS
        || (text[from] == '0' && pointIndex > from + 1)) {
      return false;
    }
    groupingSeparatorCount = 0;
    isPlainInteger = pointIndex == end;
    isIdentifierLike = false;
    unscaled = from > start ? -digits : digits;
    scale = isPlainInteger ? 0 : end - pointIndex - 1;
    integerDigits = text[from] == '0' ? 0 : pointIndex - from;
    bigValue = null;
    return true;
  }

  private boolean parseFormattedNumber(char[] text, int start, int end) {
    char firstCharacter = text[start];
    boolean parenthesized = firstCharacter == '(' && text[end - 1] == ')';
    boolean hasLeadingSign =
        firstCharacter == '-' || firstCharacter == '\u2212' || firstCharacter == '+';
    boolean hasTrailingSign = !hasLeadingSign && text[end - 1] == '-';
    int from = parenthesized || hasLeadingSign ? start + 1 : start;
    int to = parenthesized || hasTrailingSign ? end - 1 : end;
    long digits = 0;
    int digitCount = 0;
    int separatorCount = 0;
    int groupLength = 0;
    int position = from;
    for (; position < to; position++) {
      char c = text[position];
      if (c >= '0' && c <= '9') {
        digits = digits * 10 + (c - '0');
        digitCount++;
        groupLength++;
      } else if (c == decimalSeparator || groupingSeparators.indexOf(c) < 0) {
        break;
      } else if (separatorCount++ == 0
          ? groupLength == 0 || groupLength > 3 || text[from] == '0'
          : groupLength != 3) {
        return false;
      } else {
        groupLength = 0;
      }
    }
    int integerDigitCount = digitCount;
    boolean hasFraction = position < to && text[position] == decimalSeparator;
    if (hasFraction) {
      for (position++;
          position < to && text[position] >= '0' && text[position] <= '9';
          position++) {
        digits = digits * 10 + (text[position] - '0');
        digitCount++;
      }
    }
    if ((separatorCount > 0 && groupLength != 3)
        || (hasFraction ? digitCount == integerDigitCount : integerDigitCount == 0 || parenthesized)
        || (position < to && !isExponent(text, position, to))
        || to - from > MAX_LENGTH) {
      return false;
    }
    boolean negative =
        parenthesized || hasTrailingSign || (hasLeadingSign && firstCharacter != '+');
    groupingSeparatorCount = separatorCount;
    isPlainInteger = !hasFraction && separatorCount == 0;
    isIdentifierLike =
        (integerDigitCount > 1 && text[from] == '0')
            || (isPlainInteger && firstCharacter == '+' && integerDigitCount >= TELEPHONE_DIGITS)
            || (isPlainInteger && position < to && text[position + 1] >= '0');
    unscaled = negative ? -digits : digits;
    scale = digitCount - integerDigitCount;
    integerDigits = integerDigitCount == 1 && text[from] == '0' ? 0 : integerDigitCount;
    bigValue = null;
    if (digitCount > LONG_DIGITS || position < to) {
      parseBigDecimal(text, from, to, negative);
    }
    return true;
  }

  private static boolean isExponent(char[] text, int position, int to) {
    int from =
        position + 1 < to && (text[position + 1] == '-' || text[position + 1] == '+')
            ? position + 2
            : position + 1;
    boolean valid = (text[position] == 'e' || text[position] == 'E') && from < to && to - from <= 3;
    for (int i = from; valid && i < to; i++) {
      valid = text[i] >= '0' && text[i] <= '9';
    }
    return valid;
  }

  private void parseBigDecimal(char[] text, int from, int to, boolean negative) {
    StringBuilder digits = new StringBuilder(negative ? "-" : "");
    for (int position = from; position < to; position++) {
      if (groupingSeparators.indexOf(text[position]) < 0 || text[position] == decimalSeparator) {
        digits.append(text[position] == decimalSeparator ? '.' : text[position]);
      }
    }
    BigDecimal value = new BigDecimal(digits.toString());
    bigValue = value.scale() < 0 ? value.setScale(0) : value;
    scale = bigValue.scale();
    integerDigits = Math.max(bigValue.precision() - scale, 0);
  }

  BigDecimal getValue() {
    return bigValue != null ? bigValue : BigDecimal.valueOf(unscaled, scale);
  }

  /** Returns the value as a double, which is precise enough for statistics. */
  double toDouble() {
    return bigValue != null
        ? bigValue.doubleValue()
        : scale == 0 ? unscaled : unscaled / (double) POWERS_OF_TEN[scale];
  }

  /**
   * Returns whether {@code text} between {@code from} and {@code to} denotes NaN or an infinity.
   */
  static boolean isNonFinite(char[] text, int from, int to) {
    return to - from <= "-Infinity".length()
        && switch (new String(text, from, to - from)) {
          case "NaN", "nan", "Infinity", "-Infinity", "inf", "-inf", "Inf", "-Inf" -> true;
          default -> false;
        };
  }
}
