package dev.setwise.core.error;

import dev.setwise.spi.SetwiseException;

/**
 * An error that generated SQL raises by casting its text to an integer, which is the one way to
 * fail with a given text at every site.
 */
public enum RaisedError {
  CONNECT_BY_LOOP(
      SqlState.INVALID_RECURSION,
      "CONNECT BY loop in user data",
      "Write CONNECT BY NOCYCLE to stop at a row that repeats an ancestor.");

  private final SqlState state;
  private final String text;
  private final String hint;

  RaisedError(SqlState state, String text, String hint) {
    this.state = state;
    this.text = text;
    this.hint = hint;
  }

  public String getText() {
    return text;
  }

  /** Returns the error that the failed cast {@code error} stands for, or else {@code error}. */
  public static SetwiseException decodeError(SetwiseException error) {
    if (error.hasState(SqlState.INVALID_TEXT_REPRESENTATION)) {
      for (RaisedError raised : values()) {
        if (String.valueOf(error.getMessage()).contains(raised.text)) {
          return new SetwiseException(raised.state, raised.text).withHint(raised.hint);
        }
      }
    }
    return error;
  }
}
