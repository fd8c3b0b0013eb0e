package dev.setwise.planner.bind.oracle;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Builds and expands templates: PostgreSQL expressions with {@code $1} for the first argument. */
public final class SqlTemplates {
  private static final Pattern STRING_OR_PLACEHOLDER = Pattern.compile("'[^']*+'|\\$(\\d+)");

  private SqlTemplates() {}

  /** Replaces each placeholder by the {@code replacement} of its 0-based index. */
  public static String expandPlaceholders(String template, IntFunction<String> replacement) {
    return STRING_OR_PLACEHOLDER
        .matcher(template)
        .replaceAll(match ->
            Matcher.quoteReplacement(
                match.group(1) == null
                    ? match.group()
                    : replacement.apply(Integer.parseInt(match.group(1)) - 1)));
  }

  static String quoteString(String text) {
    return "'" + text.replace("'", "''") + "'";
  }

  static SetwiseException createUnsupportedError(String construct, String alternative) {
    return new SetwiseException(SqlState.FEATURE_NOT_SUPPORTED, construct + " is not supported")
        .withHint(alternative);
  }
}
