package dev.setwise.adapters.duckdb;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.function.FormatPattern;
import dev.setwise.core.sql.Inexact;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Translates a format pattern of {@code to_char} to DuckDB's {@code strftime}. */
final class StrftimeTranslator {
  private StrftimeTranslator() {}

  /**
   * Returns SQL that formats {@code timestamp}, which must be in the years 1000 to 9999. Throws
   * {@link Inexact} if a field of {@code format} has no exact translation.
   */
  static String translateFormat(String timestamp, Expr format) {
    List<String> parts = new ArrayList<>();
    StringBuilder specifiers = new StringBuilder();
    for (FormatPattern.Token token :
        FormatPattern.parseDateTimeFormat(String.valueOf(((Literal) format).value()))) {
      String specifier = findSpecifier(token);
      if (specifier != null) {
        specifiers.append(specifier);
      } else {
        addSpecifiers(parts, timestamp, specifiers);
        parts.add(writeField(timestamp, token));
      }
    }
    addSpecifiers(parts, timestamp, specifiers);
    if (parts.isEmpty()) {
      throw new Inexact("an empty format");
    }
    return "(" + String.join(" || ", parts) + ")";
  }

  private static void addSpecifiers(
      List<String> parts, String timestamp, StringBuilder specifiers) {
    if (!specifiers.isEmpty()) {
      parts.add(writeStrftime(timestamp, specifiers.toString()));
      specifiers.setLength(0);
    }
  }

  private static String writeStrftime(String timestamp, String specifiers) {
    return "strftime(" + timestamp + ", " + DuckDbTypeMapping.quoteString(specifiers) + ")";
  }

  /** Returns the specifier that is equivalent to {@code token}, or null. */
  private static @Nullable String findSpecifier(FormatPattern.Token token) {
    if (token.keyword().isEmpty()) {
      return token.text().replace("%", "%%");
    } else if (!token.ordinal().isEmpty()) {
      throw new Inexact("an ordinal suffix");
    }
    String prefix = token.fillMode() ? "%-" : "%";
    return switch (token.keyword()) {
      case "YYYY" -> "%Y";
      case "MM" -> prefix + "m";
      case "DD" -> prefix + "d";
      case "DDD" -> prefix + "j";
      case "HH24" -> prefix + "H";
      case "HH", "HH12" -> prefix + "I";
      case "MI" -> prefix + "M";
      case "SS" -> prefix + "S";
      case "MS", "FF3" -> "%g";
      case "US", "FF6" -> "%f";
      case "ID" -> "%u";
      case "YY" -> token.fillMode() ? null : "%y";
      case "IW" -> token.fillMode() ? null : "%V";
      default -> null;
    };
  }

  /** Writes a field that needs more than a specifier: a name in its letter case, or a number. */
  private static String writeField(String timestamp, FormatPattern.Token token) {
    return switch (token.keyword()) {
      case "Q" -> "CAST(quarter(" + timestamp + ") AS VARCHAR)";
      case "D" -> "CAST(dayofweek(" + timestamp + ") + 1 AS VARCHAR)";
      case "IYYY" -> "lpad(CAST(isoyear(" + timestamp + ") AS VARCHAR), 4, '0')";
      case "MON" -> writeName(timestamp, token, "%b");
      case "DY" -> writeName(timestamp, token, "%a");
      case "AM", "PM" -> writeName(timestamp, token, "%p");
      case "MONTH", "DAY" -> {
        String name = writeName(timestamp, token, token.keyword().equals("DAY") ? "%A" : "%B");
        yield token.fillMode() ? name : "rpad(" + name + ", 9, ' ')";
      }
      default -> throw new Inexact("the format field " + token.keyword());
    };
  }

  private static String writeName(String timestamp, FormatPattern.Token token, String specifier) {
    String name = writeStrftime(timestamp, specifier);
    if (token.text().equals(token.keyword())) {
      return "upper(" + name + ")";
    }
    return Character.isLowerCase(token.text().charAt(0)) ? "lower(" + name + ")" : name;
  }
}
