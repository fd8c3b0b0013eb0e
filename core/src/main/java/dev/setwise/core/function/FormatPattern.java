package dev.setwise.core.function;

import com.github.benmanes.caffeine.cache.Cache;
import dev.setwise.core.cache.Caches;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * Tokenizes a format pattern of {@code to_char} and related functions into keywords and literal
 * characters.
 */
public final class FormatPattern {
  /**
   * An upper-case keyword or, if {@code keyword} is empty, one literal character.
   *
   * @param text the original spelling
   * @param fillMode whether FM precedes it
   * @param ordinal the suffix TH or th, or empty
   */
  public record Token(String keyword, String text, boolean fillMode, String ordinal) {}

  /** Longer keywords come before their prefixes. */
  private static final List<String> DATE_TIME_KEYWORDS =
      List.of(
          ("A.D. A.M. AD AM B.C. BC CC DAY DDD DD DY D FF1 FF2 FF3 FF4 FF5 FF6 FF7 FF8"
                  + " FF9 FF FX HH24 HH12 HH IDDD ID IW IYYY IYY IY I J MI MM MONTH MON MS OF P.M."
                  + " PM Q RM RRRR RR SSSSS SSSS SS TZH TZM TZ US WW W Y,YYY YYYY YYY YY Y")
              .split(" "));

  private static final List<String> NUMBER_KEYWORDS =
      List.of(", . 0 9 B C D EEEE FM G L MI PL PR RN SG SP S TH V".split(" "));
  private static final List<String> MIXED_CASE_KEYWORDS = List.of("Month", "Mon", "Day", "Dy");
  private static final Cache<String, List<Token>> DATE_TIME_CACHE = Caches.createBounded(500);
  private static final Cache<String, List<Token>> NUMBER_CACHE = Caches.createBounded(500);

  private FormatPattern() {}

  public static List<Token> parseDateTimeFormat(String format) {
    return DATE_TIME_CACHE.get(format, text -> tokenizeFormat(text, true));
  }

  static List<Token> parseNumberFormat(String format) {
    return NUMBER_CACHE.get(format, text -> tokenizeFormat(text, false));
  }

  private static List<Token> tokenizeFormat(String format, boolean isDateTime) {
    List<Token> tokens = new ArrayList<>();
    boolean quoted = false;
    int offset = 0;
    while (offset < format.length()) {
      String prefix =
          isDateTime && !quoted ? matchKeyword(format, offset, List.of("FM", "TM")) : "";
      offset += prefix.length();
      String word =
          quoted
              ? ""
              : matchKeyword(format, offset, isDateTime ? DATE_TIME_KEYWORDS : NUMBER_KEYWORDS);
      offset += word.length();
      if (!word.isEmpty()) {
        String ordinal = isDateTime ? matchKeyword(format, offset, List.of("TH")) : "";
        offset += ordinal.length();
        String keyword = word.toUpperCase(Locale.ROOT);
        boolean fillMode =
            prefix.equalsIgnoreCase("FM") || (!prefix.isEmpty() && keyword.matches("MONTH|DAY"));
        tokens.add(new Token(keyword, word, fillMode, ordinal));
      } else if (format.startsWith("\"", offset)) {
        quoted = !quoted;
        offset++;
      } else if (offset < format.length()) {
        boolean escape = quoted ? format.charAt(offset) == '\\' : format.startsWith("\\\"", offset);
        offset += escape && offset + 1 < format.length() ? 1 : 0;
        String character = Character.toString(format.codePointAt(offset));
        offset += character.length();
        // Oracle's X is the radix character before a fraction of a second.
        boolean isRadix =
            isDateTime
                && !quoted
                && character.equalsIgnoreCase("X")
                && !matchKeyword(format, offset, List.of("FF")).isEmpty();
        tokens.add(new Token("", isRadix ? "." : character, quoted, ""));
      }
    }
    return tokens;
  }

  /**
   * Returns the keyword at {@code offset} in its original spelling, or an empty string. Only month
   * and day names may use mixed case.
   */
  private static String matchKeyword(String format, int offset, List<String> keywords) {
    for (String keyword : keywords) {
      if (format.regionMatches(true, offset, keyword, 0, keyword.length())) {
        String word = format.substring(offset, offset + keyword.length());
        if (word.equals(keyword)
            || word.equals(keyword.toLowerCase(Locale.ROOT))
            || MIXED_CASE_KEYWORDS.contains(word)) {
          return word;
        }
      }
    }
    return "";
  }
}
