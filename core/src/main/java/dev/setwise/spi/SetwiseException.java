package dev.setwise.spi;

import dev.setwise.core.error.SourcePosition;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.error.TransactionOutcome;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A structured error: the message, PostgreSQL's SQLSTATE, the source position, a hint, and the
 * transaction outcome.
 */
public final class SetwiseException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final String sqlState;
  private transient @Nullable SourcePosition position;
  private @Nullable String hint;
  private transient @Nullable TransactionOutcome outcome;

  public SetwiseException(SqlState state, String message) {
    this(state, message, null);
  }

  public SetwiseException(SqlState state, String message, @Nullable Throwable cause) {
    this(state.getCode(), message, cause);
  }

  /** Creates an error with a code that a server has reported, which {@link SqlState} may lack. */
  public SetwiseException(String sqlState, String message) {
    this(sqlState, message, null);
  }

  public SetwiseException(String sqlState, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.sqlState = sqlState;
  }

  /** Sets the source position, unless a more specific one is already set. */
  public SetwiseException withPosition(@Nullable SourcePosition sourcePosition) {
    if (position == null) {
      position = sourcePosition;
    }
    return this;
  }

  public SetwiseException withHint(@Nullable String hintText) {
    hint = hintText;
    return this;
  }

  /** Adds {@code sentences} after any existing hint. */
  public SetwiseException appendHint(String sentences) {
    return withHint(hint == null ? sentences : hint + " " + sentences);
  }

  /** Sets an outcome that {@code effects} describes in complete sentences. */
  public SetwiseException withOutcome(String effects) {
    return withOutcome(TransactionOutcome.ofEffects(effects));
  }

  public SetwiseException withOutcome(TransactionOutcome transactionOutcome) {
    outcome = transactionOutcome;
    return this;
  }

  public String sqlState() {
    return sqlState;
  }

  public SqlState getState() {
    return SqlState.fromCode(sqlState);
  }

  public boolean hasState(SqlState state) {
    return state.hasCode(sqlState);
  }

  public @Nullable SourcePosition position() {
    return position;
  }

  public @Nullable String getHint() {
    return hint;
  }

  /** Returns the text of the outcome, such as "Nothing was written.", or null if none is set. */
  public @Nullable String getOutcome() {
    return outcome == null ? null : outcome.formatText();
  }

  /** Returns the outcome, or {@link TransactionOutcome#NOTHING_WRITTEN} if none is set. */
  public TransactionOutcome getTransactionOutcome() {
    return Objects.requireNonNullElse(outcome, TransactionOutcome.NOTHING_WRITTEN);
  }

  @Override
  public String getMessage() {
    return String.valueOf(super.getMessage());
  }

  /** Formats the whole error for a terminal, without the leading "error: ". */
  public String render() {
    StringBuilder text = new StringBuilder(getMessage()).append(" (").append(sqlState).append(')');
    if (position != null) {
      text.append(position.formatExcerpt());
    }
    if (hint != null) {
      text.append("\n  ").append(hint);
    }
    if (outcome != null) {
      text.append('\n').append(outcome.formatText());
    }
    return text.toString();
  }
}
