package dev.setwise.planner.bind.oracle;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.Locale;

/**
 * Oracle's TRUNC, ROUND and NEXT_DAY of dates, as {@link SqlTemplates}. A week starts on Sunday.
 */
final class DateRounding {
  private static final List<String> WEEKDAYS =
      List.of("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT");

  private DateRounding() {}

  static String buildTruncation(String date, String format) {
    String unit = format.toUpperCase(Locale.ROOT);
    String elapsedDays =
        switch (unit) {
          case "DAY", "DY", "D" -> buildField("DOW", date);
          case "WW" -> "(" + buildField("DOY", date) + " - 1) % 7";
          case "W" -> "(" + buildField("DAY", date) + " - 1) % 7";
          case "IYYY", "IYY", "IY", "I" ->
              "(" + buildField("WEEK", date) + " - 1) * 7 - " + buildField("ISODOW", date) + " + 1";
          default -> null;
        };
    return elapsedDays == null
        ? "trunc(" + date + ", " + SqlTemplates.quoteString(unit) + ")"
        : "trunc(" + date + ") - " + elapsedDays;
  }

  static String buildRounding(String format) {
    String nearestMonth = "trunc($1 - interval '15 days', 'MM') + interval '1 month'";
    String shifted =
        switch (format.toUpperCase(Locale.ROOT)) {
          case "CC", "SCC" -> "$1 + interval '50 years'";
          case "SYYYY", "YYYY", "YEAR", "SYEAR", "YYY", "YY", "Y", "RRRR", "RR" ->
              "$1 + interval '6 months'";
          case "Q" -> nearestMonth + " + interval '1 month'";
          case "MONTH", "MON", "MM", "RM" -> nearestMonth;
          case "DAY", "DY", "D", "IW" -> "$1 + interval '84 hours'";
          case "DDD", "DD", "J" -> "$1 + interval '12 hours'";
          case "HH", "HH12", "HH24" -> "$1 + interval '30 minutes'";
          case "MI" -> "$1 + interval '30 seconds'";
          default ->
              throw SqlTemplates.createUnsupportedError(
                  "the ROUND format " + SqlTemplates.quoteString(format),
                  "Use YYYY, Q, MM, IW, DAY, DD, HH or MI.");
        };
    return buildTruncation(shifted, format);
  }

  static String buildNextDay(String weekday) {
    int index =
        WEEKDAYS.indexOf(
            weekday.strip().toUpperCase(Locale.ROOT).replaceFirst("(?s)(...).*", "$1"));
    if (index < 0) {
      throw new SetwiseException(
          SqlState.INVALID_DATETIME_FORMAT,
          SqlTemplates.quoteString(weekday) + " is not an English day of the week");
    }
    return "$1 + ((" + (index + 6) + " - " + buildField("DOW", "$1") + ") % 7 + 1)";
  }

  private static String buildField(String field, String date) {
    return "CAST(EXTRACT(" + field + " FROM " + date + ") AS int)";
  }
}
