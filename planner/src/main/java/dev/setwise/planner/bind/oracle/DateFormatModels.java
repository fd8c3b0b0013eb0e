package dev.setwise.planner.bind.oracle;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.Collections;
import java.util.HashSet;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Translates Oracle's datetime format models. A format that is not a constant keeps PostgreSQL's
 * meaning.
 */
final class DateFormatModels {
  /** Quoted text, a field with an optional ordinal suffix, or one other character. */
  private static final Pattern ELEMENT =
      Pattern.compile(
          "(?is)\"[^\"]*\"?|(A\\.[DM]\\.|B\\.C\\.|P\\.M\\.|A[DM]|BC|PM|S?CC|DAY|DDD|DD|DY|D[SL]|D|FF[1-9]?|F[MX]|HH24|HH12|HH|IW|IYYY|IYY|IY|I|J|MI|MM"
              + "|MONTH|MON|Q|RM|RRRR|RR|SSSSS|SS|TS|TZ[HMRD]|WW|W|X|S?YEAR|Y,YYY|S?YYYY|YYY|YY|Y)(SPTH|THSP|SP|TH)?|.");

  private static final String MONTH_NAME =
      "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";

  private static final Set<String> TIME_FIELDS =
      Set.of("HH", "HH12", "HH24", "MI", "SS", "SSSSS", "TS");

  /** A format in PostgreSQL's notation, and the upper-case fields of its source. */
  private record Format(String text, Set<String> fields) {
    boolean hasTime() {
      return !Collections.disjoint(fields, TIME_FIELDS);
    }

    boolean hasAny(String regex) {
      return fields.stream().anyMatch(field -> field.matches(regex));
    }

    boolean lacksYear() {
      return !hasAny("S?Y.*|IY*|RR.*|J|D[SL]");
    }

    boolean lacksMonth() {
      return !hasAny("MM|MON.*|RM|DDD|J|IW|WW|D[SL]");
    }
  }

  private DateFormatModels() {}

  static String buildToChar(OracleCall call) {
    requireEnglish(call);
    String format = call.findText(1);
    return "to_char($1, "
        + (format == null ? "$2" : SqlTemplates.quoteString(translateFormat(format, false).text))
        + ")";
  }

  static String buildToDate(OracleCall call) {
    requireEnglish(call);
    String source = call.findText(1);
    if (source == null) {
      return buildTimestampParse(call, "$1", "$2");
    }
    Format format = translateFormat(source, true);
    String input = "$1";
    String pattern = format.text;
    if (format.hasAny("MON|MONTH")
        || (format.fields.contains("MM") && call.matchesText(0, "(?is).*" + MONTH_NAME + ".*"))) {
      // Each month field accepts a full or an abbreviated name.
      input = "regexp_replace($1, '" + MONTH_NAME + "', '\\1', 'i')";
      pattern = pattern.replaceFirst("(?i)MONTH|MM", "MON");
    }
    String missingFields = (format.lacksYear() ? "YYYY " : "") + (format.lacksMonth() ? "MM " : "");
    String text =
        missingFields.isEmpty()
            ? input
            : "to_char(localtimestamp, '" + missingFields + "') || " + input;
    String quotedFormat = SqlTemplates.quoteString(missingFields + pattern);
    String parsed =
        call.name().equals("to_date") && !format.hasTime()
            ? "to_date(" + text + ", " + quotedFormat + ")"
            : buildTimestampParse(call, text, quotedFormat);
    // YY was read as RR, so a year from 50 to 99 is a century early unless the text has four digits
    // for it.
    return format.fields.contains("YY")
        ? "add_months(%1$s, CASE WHEN EXTRACT(YEAR FROM %1$s) < 2000 AND strpos($1, to_char(%1$s, 'YYYY')) = 0 THEN 1200 ELSE 0 END)"
            .formatted(parsed)
        : parsed;
  }

  private static String buildTimestampParse(OracleCall call, String text, String format) {
    String args = text + ", " + format;
    if (call.name().equals("to_timestamp_tz")) {
      return "to_timestamp(" + args + ")";
    }
    // A local time that daylight saving time skips is still a valid DATE.
    return call.zone().getRules().isFixedOffset()
        ? "CAST(to_timestamp(" + args + ") AS timestamp)"
        : "to_timestamp(" + args + ", 'UTC') AT TIME ZONE 'UTC'";
  }

  static boolean hasFormatClash(OracleCall call) {
    String source = call.findText(1);
    Format format = findValidFormat(source, false);
    if (source == null || format == null) {
      return false;
    }
    return (format.fields.contains("FM") && !format.text.equalsIgnoreCase(source))
        || source.replaceAll("\"[^\"]*\"", "").matches(".*(Yy|Mm|Dd|Hh|Mi|Ss).*");
  }

  static boolean hasParseClash(OracleCall call) {
    Format format = findValidFormat(call.findText(1), true);
    return format != null
        && ((call.name().equals("to_date") && format.hasTime())
            || format.lacksYear()
            || format.lacksMonth()
            || format.fields.contains("YY"));
  }

  /** Returns null for a format that is not a constant, or that only PostgreSQL accepts. */
  private static @Nullable Format findValidFormat(@Nullable String source, boolean isParsing) {
    try {
      return source == null ? null : translateFormat(source, isParsing);
    } catch (SetwiseException invalid) {
      return null;
    }
  }

  private static void requireEnglish(OracleCall call) {
    if (call.countArgs() == 3
        && !call.requireText(2, "NLS parameter")
            .matches("(?i)\\s*NLS_DATE_LANGUAGE\\s*=\\s*['\"]?(AMERICAN|ENGLISH)['\"]?\\s*")) {
      throw SqlTemplates.createUnsupportedError(
          "a date language other than AMERICAN or ENGLISH", "Translate the names with DECODE.");
    }
  }

  private static Format translateFormat(String source, boolean isParsing) {
    StringBuilder text = new StringBuilder();
    Set<String> fields = new HashSet<>();
    boolean fillMode = false;
    for (Matcher element = ELEMENT.matcher(source); element.find(); ) {
      String word = element.group(1);
      if (word == null) {
        if (Character.isLetter(element.group().charAt(0))) {
          throw new SetwiseException(
                  SqlState.INVALID_DATETIME_FORMAT,
                  "the date format "
                      + SqlTemplates.quoteString(source)
                      + " has no field at position "
                      + (element.start() + 1))
              .withHint("Put literal text in double quotes.");
        }
        text.append(
            element.group().startsWith("\"")
                ? element.group().replace("\\", "\\\\")
                : element.group());
        continue;
      }
      String field = word.toUpperCase(Locale.ROOT);
      String suffix = Objects.requireNonNullElse(element.group(2), "").toUpperCase(Locale.ROOT);
      if (suffix.contains("SP") || field.endsWith("YEAR")) {
        throw SqlTemplates.createUnsupportedError(
            "a spelled-out number in the date format " + SqlTemplates.quoteString(source),
            "Use a numeric field.");
      }
      fields.add(field);
      if (field.equals("FM")) {
        fillMode = !fillMode;
      } else {
        String translated = translateField(field, word, isParsing);
        text.append(
                fillMode
                        && !isParsing
                        && translated.equalsIgnoreCase(field)
                        && !field.matches("FF.?|FX|TZ.")
                    ? "FM"
                    : "")
            .append(translated);
        text.append(word.equals(field) ? suffix : suffix.toLowerCase(Locale.ROOT));
      }
    }
    return new Format(text.toString(), fields);
  }

  private static String translateField(String field, String word, boolean isParsing) {
    return switch (field) {
      // The first two letters determine the case of a name.
      case "MONTH", "MON", "DAY", "DY" ->
          Character.isLowerCase(word.charAt(0))
              ? field.toLowerCase(Locale.ROOT)
              : Character.isLowerCase(word.charAt(1))
                  ? field.charAt(0) + field.substring(1).toLowerCase(Locale.ROOT)
                  : field;
      case "AM", "PM", "A.M.", "P.M.", "AD", "BC", "A.D.", "B.C.", "RM" ->
          Character.isLowerCase(word.charAt(0)) ? field.toLowerCase(Locale.ROOT) : field;
      case "SYYYY", "SCC" -> field.substring(1);
      case "YY" -> isParsing ? "RR" : field;
      case "X" -> ".";
      case "DS" -> "FMMM/FMDD/YYYY";
      case "DL" -> "FMDay, FMMonth FMDD, YYYY";
      case "TS" -> "FMHH:MI:SS AM";
      case "TZR" -> "TZH:TZM";
      case "TZD" -> "TZ";
      default -> field;
    };
  }
}
