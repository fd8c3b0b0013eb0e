package dev.setwise.planner.parse;

import dev.setwise.core.sql.SourceDialect;
import dev.setwise.spi.SetwiseException;

/** Reads the tokens of SQL text with the parser's lexer, for callers that need no parse tree. */
public final class SqlTokenizer {
  /** The class of a token. */
  public enum TokenType {
    WORD,
    QUOTED_NAME,
    STRING,
    /** A number, a parameter, an operator or punctuation. */
    SYMBOL,
    /** A quote or comment that is not closed, with the rest of the text. */
    UNTERMINATED,
    END
  }

  /** A token, with the offsets of its first character and of the character after it. */
  public static final class SqlToken {
    public final TokenType type;
    public final int start;
    public final int end;
    private final Token token;

    private SqlToken(TokenType type, Token token, int start, int end) {
      this.type = type;
      this.token = token;
      this.start = start;
      this.end = end;
    }

    /** Returns whether this is the unquoted word or the symbol {@code text}, in any letter case. */
    public boolean matchesText(String text) {
      return (type == TokenType.WORD || type == TokenType.SYMBOL)
          && text.equalsIgnoreCase(token.image);
    }

    /** Returns a word in lower case, a name or string without its quotes, or a symbol. */
    public String getValue() {
      try {
        return type == TokenType.STRING
            ? LiteralParser.parseString(token)
            : LiteralParser.parseIdentifier(token);
      } catch (SyntaxError e) {
        throw new SetwiseException(e.sqlState, String.valueOf(e.getMessage()));
      }
    }
  }

  private final String sql;
  private final SetwiseParserTokenManager lexer;
  private int lineNumber = 1;
  private int lineStart;
  private int previousEnd;

  public SqlTokenizer(String sql) {
    this.sql = sql;
    this.lexer = SqlTextParser.createLexer(sql, SourceDialect.POSTGRESQL);
  }

  public SqlToken readToken() {
    Token token;
    try {
      token = previousEnd == sql.length() ? null : lexer.getNextToken();
    } catch (SyntaxError unterminated) {
      return consumeRest(TokenType.UNTERMINATED, previousEnd);
    }
    if (token == null || token.kind == SetwiseParserConstants.EOF) {
      return consumeRest(TokenType.END, sql.length());
    }
    int start = findOffset(token.beginLine, token.beginColumn);
    if (token.kind == SetwiseParserConstants.QUOTE
        || token.kind == SetwiseParserConstants.DOUBLE_QUOTE) {
      return consumeRest(TokenType.UNTERMINATED, start);
    }
    previousEnd = start + token.image.length();
    return new SqlToken(classifyToken(token), token, start, previousEnd);
  }

  private SqlToken consumeRest(TokenType type, int start) {
    previousEnd = sql.length();
    return new SqlToken(type, new Token(SetwiseParserConstants.EOF, ""), start, previousEnd);
  }

  private static TokenType classifyToken(Token token) {
    if (LiteralParser.isString(token.kind)) {
      return TokenType.STRING;
    } else if (token.kind == SetwiseParserConstants.QUOTED_IDENTIFIER) {
      return TokenType.QUOTED_NAME;
    }
    return token.kind == SetwiseParserConstants.IDENTIFIER
            || Character.isLetter(token.image.charAt(0))
        ? TokenType.WORD
        : TokenType.SYMBOL;
  }

  /** Converts a position, which must not precede the line of the last one, to an offset. */
  private int findOffset(int line, int column) {
    while (lineNumber < line) {
      char character = sql.charAt(lineStart++);
      if (character == '\n' || (character == '\r' && !sql.startsWith("\n", lineStart))) {
        lineNumber++;
      }
    }
    return lineStart + column - 1;
  }
}
