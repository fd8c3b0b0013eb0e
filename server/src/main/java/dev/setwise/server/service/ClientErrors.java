package dev.setwise.server.service;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.function.Consumer;

/** Decides what a remote client learns of a failure. */
public final class ClientErrors {
  private ClientErrors() {}

  /** Returns the error to send. An internal error goes only to {@code internalErrorHandler}. */
  public static SetwiseException sanitizeError(
      Throwable failure, Consumer<Throwable> internalErrorHandler) {
    if (failure instanceof SetwiseException error && !error.hasState(SqlState.INTERNAL_ERROR)) {
      return error;
    }
    internalErrorHandler.accept(failure);
    return new SetwiseException(SqlState.INTERNAL_ERROR, "internal error: see the server's log");
  }
}
