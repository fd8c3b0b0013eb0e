package dev.setwise.adapters.duckdb;

import dev.setwise.core.function.SortKeys;
import java.math.BigDecimal;
import java.math.RoundingMode;

/**
 * The order-preserving text encoding of NUMERIC at staging: a sign class, the exponent and the
 * significant digits, all complemented for a negative number, then a space and the scale.
 */
public final class NumericTextCodec {
  static final int GROUP_DIGITS = 18;

  private static final int EXPONENT_BIAS = SortKeys.EXPONENT_BIAS;
  private static final int DIGITS_OFFSET = 7;

  private NumericTextCodec() {}

  public static String encodeNumeric(BigDecimal value) {
    StringBuilder text = new StringBuilder(32);
    SortKeys.appendDecimal(text, value);
    return text.append(Math.max(value.scale(), 0)).toString();
  }

  public static BigDecimal decodeNumeric(String text) {
    char[] digits = new char[countDigits(text)];
    if (digits.length == 0) {
      return BigDecimal.valueOf(0, getScale(text));
    }
    for (int i = 0; i < digits.length; i++) {
      digits[i] = getDigit(text, i);
    }
    BigDecimal magnitude =
        new BigDecimal(digits)
            .scaleByPowerOfTen(countIntegerDigits(text) - digits.length)
            .setScale(getScale(text), RoundingMode.UNNECESSARY);
    return isNegative(text) ? magnitude.negate() : magnitude;
  }

  static int getScale(String text) {
    return Integer.parseInt(text, text.lastIndexOf(' ') + 1, text.length(), 10);
  }

  /**
   * Returns the position of the first significant digit, counted leftwards from the decimal point.
   */
  static int countIntegerDigits(String text) {
    int exponent =
        text.charAt(0) == '1' ? 0 : Integer.parseInt(text, 1, DIGITS_OFFSET, 10) - EXPONENT_BIAS;
    return isNegative(text) ? -exponent : exponent;
  }

  /**
   * Returns, with the number's sign, the 18 digits before the decimal point if {@code groupIndex}
   * is 0, and otherwise that group of 18 fraction digits.
   */
  static long getDigitGroup(String text, int groupIndex) {
    int count = countDigits(text);
    int end = countIntegerDigits(text) + groupIndex * GROUP_DIGITS;
    long value = 0;
    for (int i = Math.max(end - GROUP_DIGITS, 0); i < end; i++) {
      value = value * 10 + (i < count ? getDigit(text, i) - '0' : 0);
    }
    return isNegative(text) ? -value : value;
  }

  private static boolean isNegative(String text) {
    return text.charAt(0) == '0';
  }

  private static int countDigits(String text) {
    return Math.max(0, text.lastIndexOf(' ') - DIGITS_OFFSET - (isNegative(text) ? 1 : 0));
  }

  private static char getDigit(String text, int index) {
    char digit = text.charAt(DIGITS_OFFSET + index);
    return isNegative(text) ? complementDigit(digit) : digit;
  }

  /**
   * Returns SQL for the encoded text without its scale, whose equality and order match those of the
   * numbers.
   */
  public static String writeSortKey(String sql) {
    return "rtrim(" + sql + ", '0123456789')";
  }

  private static char complementDigit(char digit) {
    return (char) ('9' - digit + '0');
  }
}
