package dev.setwise.adapters.diagnostics;

import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Replaces the literals of generated SQL with {@code ?}. They may contain user data, because
 * variables and some parameters and keys are inlined.
 */
public final class SqlRedactor {
  /** Group 1 matches what is kept: a quoted identifier, an optimizer hint or a truth test. */
  private static final String TOKENS_EXCEPT_STRINGS =
      "(\"[^\"]*+\"|`[^`]*+`|/\\*.*?\\*/|\\bIS (?:NOT )?(?:TRUE|FALSE)\\b)"
          + "|--[^\\n]*+|\\b(?:TRUE|FALSE)\\b|\\b\\d(?:e[+-]|[\\w.])*+|";

  private static final int FLAGS = Pattern.CASE_INSENSITIVE | Pattern.DOTALL;
  private static final Pattern STANDARD_TOKEN =
      Pattern.compile(TOKENS_EXCEPT_STRINGS + "(?:'[^']*+'?)++", FLAGS);
  private static final Pattern BACKSLASH_ESCAPE_TOKEN =
      Pattern.compile(TOKENS_EXCEPT_STRINGS + "(?:'(?:[^'\\\\]++|\\\\.)*+'?)++", FLAGS);

  private SqlRedactor() {}

  /**
   * Returns {@code sql} on one line, without literals.
   *
   * @param hasBackslashEscapes whether a backslash can escape a quote in a string literal
   */
  static String redactLiterals(String sql, boolean hasBackslashEscapes) {
    return redactLiterals(sql, hasBackslashEscapes, _ -> false).replaceAll("\\s+", " ");
  }

  /** Returns {@code sql} without the literals that fail {@code isKept}. */
  public static String redactLiterals(
      String sql, boolean hasBackslashEscapes, Predicate<String> isKept) {
    return (hasBackslashEscapes ? BACKSLASH_ESCAPE_TOKEN : STANDARD_TOKEN)
        .matcher(sql)
        .replaceAll(token ->
            token.group(1) != null || isKept.test(token.group())
                ? Matcher.quoteReplacement(token.group())
                : "?");
  }
}
