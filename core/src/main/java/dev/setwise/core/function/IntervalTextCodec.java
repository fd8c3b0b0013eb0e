package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Parses and formats intervals in PostgreSQL's style. It also parses the SQL and ISO 8601 styles.
 */
final class IntervalTextCodec {
  private static final String NUMBER = "[+-]?(?:\\d+\\.?\\d*|\\.\\d+)";
  private static final Pattern FIELD =
      Pattern.compile(
          "\\G[\\s,@]*(?:(ago)|([+-]?)(\\d+):(\\d+)(?::(\\d+(?:\\.\\d*)?))?|([+-]?)(\\d+)-(\\d+)|("
              + NUMBER
              + ")\\s*([a-z]*))");
  private static final Pattern ISO_FIELD = Pattern.compile("\\G(t?)(" + NUMBER + ")([ymwdhs])");
  private static final Pattern SPACED_SIGN = Pattern.compile("([+-])\\s+");
  private static final int MAX_LENGTH = 256;

  private final String text;
  private final Set<String> seenUnits = new HashSet<>();
  private long months;
  private long days;
  private long micros;

  private IntervalTextCodec(String text) {
    this.text = text;
  }

  static Interval parseInterval(String text) {
    IntervalTextCodec parser = new IntervalTextCodec(text);
    String trimmed = CodePoints.trimSpace(text);
    // White space may separate a sign from its number.
    String lower = SPACED_SIGN.matcher(trimmed.toLowerCase(Locale.ROOT)).replaceAll("$1");
    try {
      if (trimmed.length() > MAX_LENGTH
          || (trimmed.startsWith("P")
                  ? parser.parseIsoStyle(lower)
                  : parser.parsePostgresStyle(lower))
              < lower.length()
          || parser.seenUnits.isEmpty()) {
        throw parser.createSyntaxError();
      }
      return new Interval(
          Math.toIntExact(parser.months), Math.toIntExact(parser.days), parser.micros);
    } catch (ArithmeticException e) {
      throw parser.createOutOfRangeError();
    }
  }

  private int parseIsoStyle(String lower) {
    Matcher fieldMatcher = ISO_FIELD.matcher(lower).region(1, lower.length());
    boolean inTimePart = false;
    int end = 0;
    while (fieldMatcher.find()) {
      inTimePart |= !fieldMatcher.group(1).isEmpty();
      addField(
          fieldMatcher.group(2),
          fieldMatcher.group(3).equals("m") && !inTimePart ? "month" : fieldMatcher.group(3));
      end = fieldMatcher.end();
    }
    return end;
  }

  private int parsePostgresStyle(String lower) {
    Matcher fieldMatcher = FIELD.matcher(lower);
    boolean ago = false;
    int end = 0;
    while (fieldMatcher.find()) {
      end = fieldMatcher.end();
      if (fieldMatcher.group(1) != null) {
        ago = true;
      } else if (fieldMatcher.group(3) != null) {
        addField(fieldMatcher.group(2) + fieldMatcher.group(3), "hour");
        addField(fieldMatcher.group(2) + requireBelow(fieldMatcher.group(4), 60), "minute");
        addField(
            fieldMatcher.group(2)
                + requireBelow(fieldMatcher.group(5) == null ? "0" : fieldMatcher.group(5), 61),
            "second");
      } else if (fieldMatcher.group(7) != null) {
        addField(fieldMatcher.group(6) + fieldMatcher.group(7), "year");
        addField(fieldMatcher.group(6) + requireBelow(fieldMatcher.group(8), 12), "month");
      } else if (fieldMatcher.group(10).isEmpty()) {
        addField(
            fieldMatcher.group(9), lower.substring(end).matches("[+-]?\\d+:.*") ? "day" : "second");
      } else {
        addField(fieldMatcher.group(9), fieldMatcher.group(10));
      }
    }
    if (ago) {
      months = -months;
      days = -days;
      micros = Math.negateExact(micros);
    }
    return end;
  }

  private String requireBelow(String digits, int limit) {
    if (Double.parseDouble(digits) >= limit) {
      throw createOutOfRangeError();
    }
    return digits;
  }

  /**
   * Adds {@code number} units. A fraction of a month or week carries into days, and a fraction of a
   * day into microseconds.
   */
  private void addField(String number, String unitName) {
    String unit = DateTimeUnits.canonicalizeUnit(unitName);
    BigDecimal amount = new BigDecimal(number);
    long integerPart = amount.toBigInteger().longValueExact();
    double fraction = amount.subtract(BigDecimal.valueOf(integerPart)).doubleValue();
    if (!seenUnits.add(unit) || unit.equals("quarter")) {
      throw createSyntaxError();
    } else if (unit.equals("month")) {
      months = Math.addExact(months, integerPart);
      addDays(0, fraction * 30);
    } else if (unit.equals("week") || unit.equals("day")) {
      int length = unit.equals("week") ? 7 : 1;
      addDays(Math.multiplyExact(integerPart, length), fraction * length);
    } else if (DateTimeUnits.getMonthsPerUnit(unit) > 0) {
      months =
          Math.addExact(
              months, scaleAmount(integerPart, fraction, DateTimeUnits.getMonthsPerUnit(unit)));
    } else if (DateTimeUnits.getMicrosPerUnit(unit) > 0) {
      micros =
          Math.addExact(
              micros, scaleAmount(integerPart, fraction, DateTimeUnits.getMicrosPerUnit(unit)));
    } else {
      throw createSyntaxError();
    }
  }

  private void addDays(long integerPart, double fractionalDays) {
    days = Math.addExact(days, integerPart + (long) fractionalDays);
    micros =
        Math.addExact(
            micros,
            scaleAmount(0, fractionalDays - (long) fractionalDays, DateTimes.MICROS_PER_DAY));
  }

  private static long scaleAmount(long integerPart, double fraction, long unit) {
    return Math.addExact(
        Math.multiplyExact(integerPart, unit), (long) Math.rint(fraction * (double) unit));
  }

  private SetwiseException createSyntaxError() {
    return FunctionErrors.createInvalidSyntaxError(
        SqlState.INVALID_DATETIME_FORMAT, text, DataType.INTERVAL);
  }

  private SetwiseException createOutOfRangeError() {
    return new SetwiseException(
        SqlState.INTERVAL_FIELD_OVERFLOW,
        "interval field value out of range: " + FunctionErrors.quoteValue(text));
  }

  static String formatInterval(Interval value) {
    StringJoiner text = new StringJoiner(" ");
    long[] amounts = {value.months() / 12, value.months() % 12, value.days()};
    String[] units = {" year", " mon", " day"};
    boolean afterNegative = false;
    for (int i = 0; i < amounts.length; i++) {
      long amount = amounts[i];
      if (amount != 0) {
        text.add(
            (afterNegative && amount > 0 ? "+" : "")
                + amount
                + units[i]
                + (amount == 1 ? "" : "s"));
        afterNegative = amount < 0;
      }
    }
    if (value.micros() != 0 || text.length() == 0) {
      text.add(
          (value.micros() < 0 ? "-" : afterNegative ? "+" : "")
              + DateTimes.formatTime(value.micros()));
    }
    return text.toString();
  }
}
