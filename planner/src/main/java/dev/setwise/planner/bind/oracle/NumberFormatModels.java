package dev.setwise.planner.bind.oracle;

import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Translates Oracle's number format models. A format that is not a constant keeps PostgreSQL's
 * meaning.
 */
final class NumberFormatModels {
  private static final Pattern NUMERIC_CHARACTERS =
      Pattern.compile("(?i)\\s*NLS_NUMERIC_CHARACTERS\\s*=\\s*(?:'(..)'|\"(..)\"|(\\S\\S))\\s*");

  private NumberFormatModels() {}

  static String buildToChar(OracleCall call) {
    String separators = readSeparators(call);
    String source = call.findText(1);
    String text = source == null ? "to_char($1, $2)" : buildFormatting(call, source);
    return separators.equals(".,")
        ? text
        : "translate(" + text + ", '.,', " + SqlTemplates.quoteString(separators) + ")";
  }

  private static String buildFormatting(OracleCall call, String source) {
    boolean fillMode = source.regionMatches(true, 0, "FM", 0, 2);
    String format = source.substring(fillMode ? 2 : 0).toUpperCase(Locale.ROOT);
    if (format.equals("TM") || format.equals("TM9")) {
      return Objects.requireNonNull(
          ImplicitConversions.findTemplate(
              call.args().getFirst(), call.node(), ImplicitConversions.Target.TEXT));
    }
    // Every format without a sign element has a leading position for the sign.
    int width =
        format.replace("MI", "S").replace("V", "").replace("L", " ".repeat(10)).length()
            + (format.matches(".*(S|MI|PR).*") ? 0 : 1);
    String overflow = "'" + "#".repeat(width) + "'";
    if (format.matches("0*X+")) {
      String digits = "to_hex(CAST($1 AS bigint))";
      String padded =
          format.startsWith("0") ? "lpad(" + digits + ", " + format.length() + ", '0')" : digits;
      String text = source.contains("x") ? padded : "upper(" + padded + ")";
      return "CASE WHEN $1 < 0 OR length("
          + digits
          + ") > "
          + format.length()
          + " THEN "
          + overflow
          + " ELSE "
          + (fillMode ? text : "lpad(" + text + ", " + width + ")")
          + " END";
    }
    String digitFormat = format.replaceAll("[$LB]", "");
    String text =
        "to_char($1, " + SqlTemplates.quoteString((fillMode ? "FM" : "") + digitFormat) + ")";
    if (format.contains("$") || format.startsWith("L") || format.startsWith("SL")) {
      text = "regexp_replace(" + text + ", '^( *[-+<]?)', '\\1$')";
    } else if (format.contains("L")) {
      text = text + " || '$'";
    }
    text = format.contains("EEEE") ? "upper(" + text + ")" : text;
    if (format.contains("B")) {
      text = "regexp_replace(" + text + ", '^ *0+$', '" + " ".repeat(fillMode ? 0 : width) + "')";
    }
    text = "regexp_replace(" + text + ", '^.*#.*$', " + overflow + ")";
    return format.contains("L") && !fillMode ? "lpad(" + text + ", " + width + ")" : text;
  }

  /** PostgreSQL's to_number reads by position, and silently ignores the digits that do not fit. */
  static String buildToNumber(OracleCall call) {
    String separators = readSeparators(call);
    String text =
        separators.equals(".,")
            ? "$1"
            : "translate($1, " + SqlTemplates.quoteString(separators) + ", '.,')";
    String format = Objects.requireNonNullElse(call.findText(1), "").toUpperCase(Locale.ROOT);
    if (format.matches("(FM)?0*X+")) {
      throw SqlTemplates.createUnsupportedError(
          "TO_NUMBER with a hexadecimal format", "Convert the value at its server, in a view.");
    } else if (!format.matches("(FM)?S?[$L09,.GD]+(EEEE)?")) {
      return "to_number(" + text + ", $2)";
    }
    String ignoredCharacters =
        (format.matches(".*[,G].*") ? "," : "") + (format.matches(".*[$L].*") ? "$" : "");
    return "CAST("
        + (ignoredCharacters.isEmpty()
            ? text
            : "translate(" + text + ", '" + ignoredCharacters + "', '')")
        + " AS numeric)";
  }

  /** Returns the decimal and group separators that the format's D and G stand for. */
  private static String readSeparators(OracleCall call) {
    if (call.countArgs() < 3) {
      return ".,";
    }
    Matcher matcher = NUMERIC_CHARACTERS.matcher(call.requireText(2, "NLS parameter"));
    if (!matcher.matches()) {
      throw SqlTemplates.createUnsupportedError(
          "an NLS parameter other than NLS_NUMERIC_CHARACTERS",
          "Use REPLACE for the currency symbol.");
    }
    boolean hasLiteralSeparators = call.matchesText(1, ".*[.,].*");
    return hasLiteralSeparators
        ? ".,"
        : Stream.of(matcher.group(1), matcher.group(2), matcher.group(3))
            .filter(Objects::nonNull)
            .findFirst()
            .orElseThrow();
  }
}
