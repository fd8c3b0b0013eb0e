package dev.setwise.core.ddl;

import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** A word, quoted name, string or punctuation character of an engine's own SQL. */
public record SqlToken(String text, int start, int end) {
  /**
   * Returns a tokenizer pattern for an engine with these {@code comments} and {@code quoted}
   * tokens.
   */
  public static Pattern compilePattern(String comments, String quoted) {
    return Pattern.compile("(?s)%s|(%s|[\\w$\\P{ASCII}]++|\\S)".formatted(comments, quoted));
  }

  /** Returns the tokens of {@code sql}, without its comments. */
  public static List<SqlToken> splitTokens(String sql, Pattern pattern) {
    return pattern
        .matcher(sql)
        .results()
        .filter(match -> match.group(1) != null)
        .map(match -> new SqlToken(match.group(), match.start(), match.end()))
        .toList();
  }

  public String getKeyword() {
    return text.toUpperCase(Locale.ROOT);
  }
}
