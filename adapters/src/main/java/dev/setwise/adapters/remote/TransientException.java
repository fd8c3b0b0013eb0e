package dev.setwise.adapters.remote;

import com.google.common.base.Throwables;
import java.io.IOException;
import java.net.UnknownHostException;
import java.util.Objects;

/** A failure of a connection or an overloaded server, after which a request is repeated. */
public final class TransientException extends IOException {
  private static final long serialVersionUID = 1;

  /** Whether the request may have used a pooled connection that the server had already closed. */
  final boolean mayBeStaleConnection;

  public TransientException(String reason) {
    this(reason, false);
  }

  public TransientException(String reason, boolean mayBeStaleConnection) {
    super(reason);
    this.mayBeStaleConnection = mayBeStaleConnection;
  }

  /** Returns an exception with the message of the root cause of {@code failure}. */
  public static TransientException of(Throwable failure) {
    Throwable cause = Throwables.getRootCause(failure);
    return new TransientException(
        cause instanceof UnknownHostException
            ? "unknown host " + cause.getMessage()
            : Objects.requireNonNullElse(cause.getMessage(), cause.getClass().getSimpleName()));
  }
}
