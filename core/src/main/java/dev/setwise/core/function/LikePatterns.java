package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;

/** LIKE and SIMILAR TO patterns. */
final class LikePatterns {
  private LikePatterns() {}

  static boolean endsInEscape(String pattern) {
    return (pattern.length() - CodePoints.trimEnd(pattern, "\\").length()) % 2 == 1;
  }

  /**
   * Matches {@code text} against {@code pattern}, with backslash as the escape. It backtracks only
   * to the most recent %.
   */
  static boolean matchesLike(String text, String pattern) {
    int textIndex = 0;
    int patternIndex = 0;
    int backtrackPatternIndex = -1;
    int backtrackTextIndex = 0;
    while (textIndex < text.length()) {
      boolean hasPatternChar = patternIndex < pattern.length();
      boolean escaped = hasPatternChar && pattern.charAt(patternIndex) == '\\';
      if (escaped && patternIndex + 1 == pattern.length()) {
        throw new SetwiseException(
            SqlState.INVALID_ESCAPE_SEQUENCE, "LIKE pattern must not end with escape character");
      } else if (hasPatternChar && pattern.charAt(patternIndex) == '%') {
        if (patternIndex + 1 == pattern.length()) {
          return true;
        }
        backtrackPatternIndex = ++patternIndex;
        backtrackTextIndex = textIndex;
      } else if (hasPatternChar && pattern.charAt(patternIndex) == '_') {
        textIndex = text.offsetByCodePoints(textIndex, 1);
        patternIndex++;
      } else if (hasPatternChar
          && pattern.charAt(escaped ? patternIndex + 1 : patternIndex) == text.charAt(textIndex)) {
        textIndex++;
        patternIndex += escaped ? 2 : 1;
      } else if (backtrackPatternIndex < 0) {
        return false;
      } else {
        // After a %, a match can start only where the pattern's next literal character occurs.
        int next = pattern.codePointAt(backtrackPatternIndex);
        backtrackTextIndex =
            next == '_' || next == '\\'
                ? text.offsetByCodePoints(backtrackTextIndex, 1)
                : text.indexOf(next, backtrackTextIndex + 1);
        if (backtrackTextIndex < 0) {
          return false;
        }
        textIndex = backtrackTextIndex;
        patternIndex = backtrackPatternIndex;
      }
    }
    return CodePoints.trimStart(pattern.substring(patternIndex), "%").isEmpty();
  }

  private static int parseEscapeCharacter(String escape) {
    if (CodePoints.countCodePoints(escape) > 1) {
      throw new SetwiseException(
          SqlState.INVALID_ESCAPE_SEQUENCE,
          "the ESCAPE string must be empty or one character, but its length is "
              + CodePoints.countCodePoints(escape));
    }
    return escape.isEmpty() ? -1 : escape.codePointAt(0);
  }

  /** Returns the equivalent LIKE pattern with backslash as its escape. */
  static String normalizeEscape(String pattern, String escapeText) {
    int escape = parseEscapeCharacter(escapeText);
    StringBuilder normalized = new StringBuilder();
    boolean escaped = false;
    for (int character : pattern.codePoints().toArray()) {
      boolean escapes = character == escape && !escaped;
      if (escapes || (character == '\\' && !escaped)) {
        normalized.append('\\');
      }
      if (!escapes) {
        normalized.appendCodePoint(character);
      }
      escaped = escapes;
    }
    return normalized.toString();
  }

  /**
   * Returns the regular expression for a SIMILAR TO pattern. Escaped quotes delimit the substring
   * to return.
   */
  static String convertSimilarToRegex(String pattern, String escapeText) {
    int escape = parseEscapeCharacter(escapeText);
    StringBuilder regex = new StringBuilder("^(?:");
    boolean escaped = false;
    boolean inClass = false;
    int separatorCount = 0;
    for (int character : pattern.codePoints().toArray()) {
      String literal = Character.toString(character);
      if (escaped && character == '"' && !inClass) {
        if (++separatorCount > 2) {
          throw new SetwiseException(
              SqlState.INVALID_USE_OF_ESCAPE_CHARACTER,
              "a SIMILAR pattern may have at most two separators");
        }
        regex.append(separatorCount == 1 ? "){1,1}?(" : "){1,1}(?:");
      } else if (escaped || (character == '\\' && character != escape)) {
        regex.append('\\').append(literal);
      } else if (character != escape) {
        regex.append(inClass ? literal : translateOutsideBrackets(literal));
        inClass = inClass ? character != ']' : character == '[';
      }
      escaped = !escaped && character == escape;
    }
    return regex.append(")$").toString();
  }

  private static String translateOutsideBrackets(String character) {
    return switch (character) {
      case "%" -> ".*";
      case "_" -> ".";
      case "(" -> "(?:";
      case ".", "^", "$" -> "\\" + character;
      default -> character;
    };
  }
}
