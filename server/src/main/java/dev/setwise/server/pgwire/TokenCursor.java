package dev.setwise.server.pgwire;

import dev.setwise.core.error.SqlState;
import dev.setwise.planner.parse.SqlTokenizer;
import dev.setwise.planner.parse.SqlTokenizer.SqlToken;
import dev.setwise.planner.parse.SqlTokenizer.TokenType;
import dev.setwise.spi.SetwiseException;

/** Reads one statement's tokens, with one token of lookahead. */
final class TokenCursor {
  private final String sql;
  private final SqlTokenizer tokenizer;
  private SqlToken next;
  private int previousEnd;

  TokenCursor(String sql) {
    this.sql = sql;
    this.tokenizer = new SqlTokenizer(sql);
    this.next = tokenizer.readToken();
  }

  SqlToken peekToken() {
    return next;
  }

  boolean isAtEnd() {
    return next.type == TokenType.END;
  }

  SqlToken readToken() {
    if (isAtEnd()) {
      throw createSyntaxError();
    }
    SqlToken token = next;
    previousEnd = token.end;
    next = tokenizer.readToken();
    return token;
  }

  /** Consumes the next token if it is one of {@code alternatives}. */
  boolean acceptAny(String... alternatives) {
    for (String text : alternatives) {
      if (next.matchesText(text)) {
        readToken();
        return true;
      }
    }
    return false;
  }

  void expectSequence(String... texts) {
    for (String text : texts) {
      if (!acceptAny(text)) {
        throw createSyntaxError();
      }
    }
  }

  String readName() {
    if (next.type != TokenType.WORD && next.type != TokenType.QUOTED_NAME) {
      throw createSyntaxError();
    }
    return readToken().getValue();
  }

  /** Reads a name that may be qualified, and returns its SQL text. */
  String readNameText() {
    int start = next.start;
    do {
      readName();
    } while (acceptAny("."));
    return sql.substring(start, previousEnd);
  }

  /** Reads up to the parenthesis that closes the last one read, and returns the enclosed text. */
  String readParenthesizedText() {
    int start = next.start;
    for (int depth = 0; depth > 0 || !next.matchesText(")"); ) {
      SqlToken token = readToken();
      depth += token.matchesText("(") ? 1 : token.matchesText(")") ? -1 : 0;
    }
    return sql.substring(start, readToken().start);
  }

  SetwiseException createSyntaxError() {
    String location =
        switch (next.type) {
          case END -> "end of input";
          case STRING, UNTERMINATED -> "a string";
          default -> "\"%.60s\"".formatted(sql.substring(next.start, next.end));
        };
    return new SetwiseException(SqlState.SYNTAX_ERROR, "syntax error at " + location);
  }
}
