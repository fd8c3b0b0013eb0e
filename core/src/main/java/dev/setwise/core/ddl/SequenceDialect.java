package dev.setwise.core.ddl;

import dev.setwise.core.sql.SqlExecutor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One engine's SQL for sequences. */
public interface SequenceDialect {
  /**
   * Returns the names of the sequences of {@code schema} that equal {@code name}, ignoring case.
   */
  List<String> findSequences(SqlExecutor session, String schema, String name);

  /** Writes the expression that advances {@code sequence}. */
  String writeNextValue(Sequence sequence);

  /** Writes the expression for the value that the connection last drew from {@code sequence}. */
  String writeCurrentValue(Sequence sequence);

  /** Returns the value that the session's connection last drew, or null if there is none. */
  @Nullable Long readCurrentValue(SqlExecutor session, Sequence sequence);

  /**
   * Returns whether {@link #readCurrentValue} ignores the values of earlier transactions, which on
   * a pooled connection belong to other sessions.
   */
  boolean readsOnlyOwnTransaction();
}
