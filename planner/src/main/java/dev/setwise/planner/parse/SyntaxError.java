package dev.setwise.planner.parse;

import dev.setwise.core.error.SqlState;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/**
 * A parse error, to which {@link SqlTextParser} attaches the source position in the user's file.
 */
final class SyntaxError extends RuntimeException {
  private static final long serialVersionUID = 1L;

  final SqlState sqlState;
  final SqlParserPos pos;
  @Nullable String hint;

  SyntaxError(SqlParserPos pos, String message) {
    this(SqlState.SYNTAX_ERROR, pos, message);
  }

  SyntaxError(SqlState sqlState, SqlParserPos pos, String message) {
    super(message);
    this.sqlState = sqlState;
    this.pos = pos;
  }

  static SyntaxError ofUnsupported(Token token, String construct, String alternative) {
    SyntaxError error =
        new SyntaxError(
            SqlState.FEATURE_NOT_SUPPORTED,
            SqlNodeFactory.getTokenPosition(token),
            construct + " is not supported");
    error.hint = alternative;
    return error;
  }
}
