package dev.setwise.server.auth;

import dev.setwise.core.catalog.SessionScope;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An authenticated user.
 *
 * @param contexts the contexts that the user may read, the default one first
 * @param writableContexts the subset of those contexts in which the user may also write
 * @param grants the logical schemas, and views as {@code schema.view}, that the user may use; null
 *     for all
 */
public record User(
    String name,
    List<String> contexts,
    List<String> writableContexts,
    @Nullable List<String> grants) {
  /** Returns this user's scope in {@code context}, with the context's time zone. */
  public SessionScope createScope(String context) {
    return new SessionScope(name, writableContexts.contains(context), grants, null, null);
  }

  /**
   * Returns {@code context}, or the user's first context if it is null. A nonexistent context is
   * rejected with the same message as a forbidden one.
   */
  public String resolveContext(@Nullable String context) {
    if (context != null && !contexts.contains(context)) {
      throw new SetwiseException(
              SqlState.INSUFFICIENT_PRIVILEGE,
              "user " + name + " may not use context \"" + context + "\"")
          .withHint("The user has " + String.join(", ", contexts) + ".");
    }
    return context == null ? contexts.get(0) : context;
  }
}
