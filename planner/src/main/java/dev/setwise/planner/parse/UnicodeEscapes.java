package dev.setwise.planner.parse;

import java.nio.charset.StandardCharsets;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Decodes the strings and identifiers that have the prefix {@code U&}. */
final class UnicodeEscapes {
  private static final Pattern ESCAPE_CLAUSE = Pattern.compile("(?i)\\s*UESCAPE\\s*'([^'])'\\z");

  private UnicodeEscapes() {}

  /** Converts {@code token} to the plain string or quoted identifier with the same value. */
  static void decodeToken(Token token) {
    String quote = token.image.substring(2, 3);
    Matcher clause = ESCAPE_CLAUSE.matcher(token.image);
    boolean hasClause =
        clause.find() && clause.start() > 3 && token.image.startsWith(quote, clause.start() - 1);
    String escape = hasClause ? clause.group(1) : "\\";
    if (escape.matches("[\\p{XDigit}+\"\\s]")) {
      throw new SyntaxError(
          SqlNodeFactory.getTokenPosition(token), "invalid Unicode escape character " + escape);
    }
    String quotedText = token.image.substring(2, hasClause ? clause.start() : token.image.length());
    String decodedText =
        Pattern.compile(
                "%1$s(?:(%1$s)|(\\p{XDigit}{4})|\\+(\\p{XDigit}{6}))?"
                    .formatted(Pattern.quote(escape)))
            .matcher(quotedText)
            .replaceAll(match ->
                Matcher.quoteReplacement(decodeEscape(match, token).replace(quote, quote + quote)));
    if (!StandardCharsets.UTF_8.newEncoder().canEncode(decodedText)) {
      throw new SyntaxError(
          SqlNodeFactory.getTokenPosition(token), "invalid Unicode surrogate pair");
    }
    token.image = decodedText;
    token.kind =
        quote.equals("'")
            ? SetwiseParserConstants.QUOTED_STRING
            : SetwiseParserConstants.QUOTED_IDENTIFIER;
  }

  private static String decodeEscape(MatchResult match, Token token) {
    if (match.group(1) != null) {
      return match.group(1);
    }
    String digits = match.group(2) != null ? match.group(2) : match.group(3);
    int codePoint = digits == null ? 0 : Integer.parseInt(digits, 16);
    if (codePoint == 0 || !Character.isValidCodePoint(codePoint)) {
      throw new SyntaxError(
          SqlNodeFactory.getTokenPosition(token),
          "invalid Unicode escape: expected \\XXXX or \\+XXXXXX with a code point from 1 to 10FFFF");
    }
    return Character.toString(codePoint);
  }
}
