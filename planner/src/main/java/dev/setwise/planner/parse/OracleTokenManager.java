package dev.setwise.planner.parse;

import dev.setwise.core.sql.SourceDialect;
import java.io.IOException;

/** Adds Oracle's lexical forms to the generated lexer. */
final class OracleTokenManager extends SetwiseParserTokenManager {
  /** The dialect of the tokens that are read next. */
  SourceDialect dialect;

  private int previousKind = EOF;

  OracleTokenManager(SimpleCharStream input, SourceDialect dialect) {
    super(input);
    this.dialect = dialect;
  }

  @Override
  public Token getNextToken() {
    Token token = super.getNextToken();
    if (token.kind == IDENTIFIER
        && (token.image.equalsIgnoreCase("q") || token.image.equalsIgnoreCase("nq"))
        && consumeChar('\'')) {
      finishAlternativeQuote(token);
    } else if (dialect == SourceDialect.ORACLE) {
      // TIMESTAMP WITH LOCAL TIME ZONE is PostgreSQL's timestamp with time zone.
      boolean isLocalTimeZone = previousKind == WITH && token.image.equalsIgnoreCase("local");
      token = isLocalTimeZone ? super.getNextToken() : token;
      translateToken(token);
    }
    previousKind = token.kind;
    return token;
  }

  private void translateToken(Token token) {
    if (token.kind == QUOTED_IDENTIFIER
        && previousKind != AS
        && token.image.matches("\"[A-Z][A-Z0-9_$#]*\"")) {
      // Oracle folds unquoted names to upper case, so "EMP" and emp are the same name.
      replaceToken(token, IDENTIFIER, token.image.substring(1, token.image.length() - 1));
    } else if (token.kind > WITH && token.kind <= IDENTIFIER && peekChar() == '#') {
      StringBuilder name = new StringBuilder(token.image);
      for (char next = '#';
          (Character.isLetterOrDigit(next) || "#$_".indexOf(next) >= 0) && consumeChar(next);
          next = peekChar()) {
        name.append(next);
      }
      replaceToken(token, IDENTIFIER, name.toString());
    } else if (token.kind == PREFIXED_STRING_LITERAL
        && token.image.regionMatches(true, 0, "n'", 0, 2)) {
      replaceToken(token, QUOTED_STRING, token.image.substring(1));

    } else if (token.kind == SLASH && token.beginColumn == 1 && "\r\n\0".indexOf(peekChar()) >= 0) {
      // In a script, a line with only a slash ends a statement.
      replaceToken(token, SEMICOLON, "/");
    }
  }

  /** Reads the rest of a string such as {@code q'[it's]'}. */
  private void finishAlternativeQuote(Token token) {
    StringBuilder text = new StringBuilder();
    try {
      char opening = input_stream.readChar();
      int bracketIndex = "[{(<".indexOf(opening);
      char closing = bracketIndex < 0 ? opening : "]})>".charAt(bracketIndex);
      for (char next = input_stream.readChar();
          next != closing || !consumeChar('\'');
          next = input_stream.readChar()) {
        text.append(next);
      }
    } catch (IOException endOfInput) {
      throw new SyntaxError(SqlNodeFactory.getTokenPosition(token), "this string is never closed");
    }
    replaceToken(token, QUOTED_STRING, "'" + text.toString().replace("'", "''") + "'");
  }

  private void replaceToken(Token token, int kind, String image) {
    token.kind = kind;
    token.image = image;
    token.endLine = input_stream.getEndLine();
    token.endColumn = input_stream.getEndColumn();
  }

  /** Returns the next character without consuming it, or 0 at the end of the input. */
  private char peekChar() {
    try {
      char next = input_stream.readChar();
      input_stream.backup(1);
      return next;
    } catch (IOException endOfInput) {
      return 0;
    }
  }

  private boolean consumeChar(char expected) {
    try {
      if (input_stream.readChar() == expected) {
        return true;
      }
      input_stream.backup(1);
      return false;
    } catch (IOException endOfInput) {
      return false;
    }
  }
}
