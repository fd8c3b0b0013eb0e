package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Implements {@code to_char} of a number and {@code to_number}, with the C locale's decimal point
 * and group separator.
 */
final class NumberFormatPattern {
  private final List<FormatPattern.Token> tokens;
  private final Set<String> keywords = new HashSet<>();
  private int integerPositions;
  private int fractionPositions;
  private boolean hasPoint;

  /** Whether all fraction digits are dropped. PostgreSQL then omits the rest of the pattern. */
  private boolean endsAtFraction;

  /** The first and last digit positions that are zero-padded. */
  private int firstZero = Integer.MAX_VALUE;

  private int lastZero = -1;
  private int digitsBeforeSign;

  NumberFormatPattern(String format) {
    tokens = FormatPattern.parseNumberFormat(format);
    for (FormatPattern.Token token : tokens) {
      boolean repeated = !keywords.add(token.keyword());
      switch (token.keyword()) {
        case "9", "0" -> addDigit(token.keyword().equals("0"));
        case ".", "D" -> {
          requireValid(!hasPoint, "multiple decimal points");
          hasPoint = true;
        }
        case "S" -> {
          requireValid(!repeated, "cannot use \"S\" twice");
          digitsBeforeSign = integerPositions + fractionPositions + (hasPoint ? 1 : 0);
        }
        case "B", "C", "EEEE", "RN", "SP", "TH", "V" ->
            throw FunctionErrors.createUnsupportedError("the number format " + token.text());
        default -> {}
      }
    }
    boolean hasPositionalSign = hasKeyword("MI") || hasKeyword("PL") || hasKeyword("SG");
    requireValid(
        !(hasKeyword("S") && (hasPositionalSign || hasKeyword("PR")))
            && !(hasKeyword("PR") && hasPositionalSign),
        "cannot use more than one of \"S\", \"PR\" and \"MI\", \"PL\" or \"SG\"");
  }

  private void addDigit(boolean zero) {
    requireValid(!hasKeyword("PR"), "digits must be ahead of \"PR\"");
    if (zero) {
      firstZero = hasPoint ? firstZero : Math.min(firstZero, integerPositions);
      lastZero = integerPositions + fractionPositions;
    }
    integerPositions += hasPoint ? 0 : 1;
    fractionPositions += hasPoint ? 1 : 0;
  }

  private static void requireValid(boolean valid, String message) {
    if (!valid) {
      throw new SetwiseException(SqlState.SYNTAX_ERROR, message);
    }
  }

  private boolean hasKeyword(String keyword) {
    return keywords.contains(keyword);
  }

  String formatNumber(Number number) {
    if (number instanceof BigDecimal exact) {
      BigDecimal rounded = exact.setScale(fractionPositions, RoundingMode.HALF_UP);
      return formatNumber(rounded.abs().toPlainString(), rounded.signum() < 0);
    }
    double value = number.doubleValue();
    if (!Double.isFinite(value)) {
      String nonFiniteText = Double.toString(Math.abs(value));
      limitSignificantDigits(number, nonFiniteText.length());
      hasPoint &= nonFiniteText.length() > integerPositions;
      return formatNumber(nonFiniteText, value < 0);
    }

    BigDecimal magnitude = new BigDecimal(Math.abs(value));
    int wholeDigits = magnitude.setScale(0, RoundingMode.HALF_EVEN).precision();
    limitSignificantDigits(number, wholeDigits);
    return formatNumber(
        magnitude.setScale(fractionPositions, RoundingMode.HALF_EVEN).toPlainString(),
        Math.copySign(1, value) < 0);
  }

  /**
   * Drops the fraction positions beyond the 6 significant digits of a real, or the 15 of a double.
   */
  private void limitSignificantDigits(Number number, int wholeDigits) {
    int maxFractionDigits = Math.max(0, (number instanceof Float ? 6 : 15) - wholeDigits);
    endsAtFraction = fractionPositions > 0 && maxFractionDigits == 0;
    fractionPositions = Math.min(fractionPositions, maxFractionDigits);
  }

  private String formatNumber(String magnitude, boolean negative) {
    boolean fillMode = hasKeyword("FM");
    String cells = layOutDigits(magnitude, fillMode);
    String blank = fillMode ? "" : " ";
    boolean trailing = hasKeyword("S") && digitsBeforeSign >= integerPositions;
    String sign = negative ? "-" : "+";
    String prefix =
        hasKeyword("S") ? (trailing ? "" : sign) : !negative ? blank : hasKeyword("PR") ? "<" : "-";
    String suffix = trailing ? sign : !hasKeyword("PR") ? "" : negative ? ">" : blank;
    prefix = hasKeyword("MI") || hasKeyword("SG") ? "" : prefix;
    StringBuilder text = new StringBuilder();
    int offset = 0;
    boolean afterDigit = false;
    for (FormatPattern.Token token : tokens) {
      switch (token.keyword()) {
        case "9", "0", ".", "D" -> {
          if (offset < cells.length()) {
            char cell = cells.charAt(offset++);
            text.append(cell == ' ' ? blank : prefix + cell)
                .append(offset == cells.length() ? suffix : "");
            prefix = cell == ' ' ? prefix : "";
            afterDigit = cell != ' ' && cell != '.';
          } else if (endsAtFraction) {
            return text.toString();
          }
        }
        case ",", "G" -> text.append(afterDigit ? "," : blank);
        case "MI" -> text.append(negative ? "-" : blank);
        case "PL" -> text.append(negative ? blank : "+");
        case "SG" -> text.append(sign);
        case "L" -> text.append(' ');
        case "" -> text.append(token.text());
        default -> {}
      }
    }
    return text.toString();
  }

  /**
   * Returns one character for each digit position and for the decimal point, with spaces for
   * leading blanks.
   */
  private String layOutDigits(String magnitude, boolean fillMode) {
    int dot = magnitude.contains(".") ? magnitude.indexOf('.') : magnitude.length();
    boolean overflow = dot > integerPositions;
    String digits = overflow ? "#".repeat(integerPositions) : magnitude.substring(0, dot);
    String fraction =
        overflow
            ? "#".repeat(fractionPositions)
            : magnitude.substring(Math.min(dot + 1, magnitude.length()));
    if (fillMode) {
      int retainedLength =
          Math.max(CodePoints.trimEnd(fraction, "0").length(), lastZero + 1 - integerPositions);
      fraction = fraction.substring(0, Math.min(retainedLength, fraction.length()));
    }
    if (digits.equals("0") && !fraction.isEmpty() && firstZero == Integer.MAX_VALUE) {
      digits = "";
    }
    String zeros =
        "0"
            .repeat(
                Math.max(
                    0, integerPositions - digits.length() - Math.min(firstZero, integerPositions)));
    return " ".repeat(integerPositions - digits.length() - zeros.length())
        + zeros
        + digits
        + (hasPoint && (fractionPositions > 0 || overflow) ? "." + fraction : "");
  }

  BigDecimal parseNumber(String text) {
    StringBuilder digits = new StringBuilder();
    char sign = ' ';
    int offset = 0;
    for (FormatPattern.Token token : tokens) {
      if (offset >= text.length()) {
        break;
      }
      char next = text.charAt(offset);
      boolean isNumericChar = "0123456789.,+-".indexOf(next) >= 0;
      switch (token.keyword()) {
        case "9", "0", ".", "D" -> {
          offset += next == ' ' ? 1 : 0;
          boolean leading = sign == ' ' && digits.toString().replace(".", "").isEmpty();
          if (leading
              && (isSign(text, offset) || (hasKeyword("PR") && text.startsWith("<", offset)))) {
            sign = text.charAt(offset++) == '+' ? '+' : '-';
          }
          boolean consumed = offset < text.length() && tryAppendDigit(text.charAt(offset), digits);
          // A trailing sign is detected by lookahead from the last digit, or at the position of a
          // missing digit.
          int signOffset = consumed ? offset + 1 : offset;
          boolean isSignAllowed =
              hasKeyword("S")
                  ? consumed
                  : !consumed && (hasKeyword("MI") || hasKeyword("PL") || hasKeyword("SG"));
          if (sign == ' ' && isSignAllowed && isSign(text, signOffset)) {
            sign = text.charAt(signOffset);
            offset = signOffset;
          }
          offset++;
        }
        case ",", "G" -> offset += next == ',' && !hasKeyword("FM") ? 1 : 0;
        case "MI", "PL", "SG" -> {
          boolean matchesSign =
              isSign(text, offset) && !token.keyword().equals(next == '-' ? "PL" : "MI");
          sign = matchesSign ? next : sign;
          offset += matchesSign || !isNumericChar ? 1 : 0;
        }
        case "L" -> offset += isNumericChar ? 0 : 1;
        case "" -> offset = text.offsetByCodePoints(offset, 1);
        default -> {}
      }
    }
    BigDecimal value = NumberTextCodec.parseDecimal(sign + digits.toString());
    if (value.signum() != 0 && value.precision() - value.scale() > integerPositions) {
      throw FunctionErrors.createOutOfRangeError(DataType.NUMERIC);
    }
    return value;
  }

  private static boolean isSign(String text, int offset) {
    return text.startsWith("-", offset) || text.startsWith("+", offset);
  }

  private boolean tryAppendDigit(char character, StringBuilder digits) {
    int dot = digits.indexOf(".");
    boolean accepted =
        character == '.'
            ? hasPoint && dot < 0
            : character >= '0'
                && character <= '9'
                && (dot < 0 || digits.length() - dot <= fractionPositions);
    digits.append(accepted ? String.valueOf(character) : "");
    return accepted;
  }
}
