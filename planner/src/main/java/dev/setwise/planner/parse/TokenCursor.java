package dev.setwise.planner.parse;

import java.util.List;
import java.util.Locale;

/** Consumes a parser's tokens by their text, for syntax whose words are not keywords. */
final class TokenCursor {
  private final SetwiseParser parser;

  TokenCursor(SetwiseParser parser) {
    this.parser = parser;
  }

  /** Returns whether the next tokens are the space-separated {@code words}, in any letter case. */
  boolean isAt(String words) {
    int index = 1;
    for (String word : words.split(" ", -1)) {
      if (!parser.getToken(index++).image.equalsIgnoreCase(word)) {
        return false;
      }
    }
    return true;
  }

  boolean consume(String words) {
    if (!isAt(words)) {
      return false;
    }
    for (int remaining = words.split(" ", -1).length; remaining > 0; remaining--) {
      parser.getNextToken();
    }
    return true;
  }

  void expect(String words) throws ParseException {
    if (!consume(words)) {
      throw new ParseException();
    }
  }

  /** Consumes a colon. The lexer reads one that precedes a word as a named parameter. */
  boolean consumeColon() {
    Token colon = parser.getToken(1);
    if (colon.kind == SetwiseParserConstants.NAMED_PARAMETER) {
      String word = colon.image.substring(1);
      int keywordKind =
          List.of(SetwiseParserConstants.tokenImage)
              .indexOf('"' + word.toUpperCase(Locale.ROOT) + '"');
      Token wordToken =
          Token.newToken(keywordKind < 0 ? SetwiseParserConstants.IDENTIFIER : keywordKind);
      wordToken.kind = keywordKind < 0 ? SetwiseParserConstants.IDENTIFIER : keywordKind;
      wordToken.image = word;
      wordToken.beginLine = colon.beginLine;
      wordToken.beginColumn = colon.beginColumn + 1;
      wordToken.endLine = colon.endLine;
      wordToken.endColumn = colon.endColumn;
      wordToken.next = colon.next;
      colon.next = wordToken;
      colon.image = ":";
    }
    return consume(":");
  }
}
