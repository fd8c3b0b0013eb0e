package dev.setwise.server.pgwire;

import dev.setwise.core.error.SourcePosition;
import dev.setwise.planner.Session;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A client's statement. The server executes all but {@link Sql} itself. */
sealed interface ClientCommand {
  /** Returns the SQL in this command that the planner executes, or null if there is none. */
  default @Nullable Sql findSql() {
    return switch (this) {
      case Sql sql -> sql;
      case Declare declare -> declare.query();
      case CopyOut copy -> copy.query();
      default -> null;
    };
  }

  /** A command that changes only the connection's state, and returns no rows. */
  sealed interface SessionCommand extends ClientCommand {}

  record Empty() implements SessionCommand {}

  /**
   * A statement for the planner.
   *
   * @param offset the index of {@code text} in the client's SQL, or -1 if the server generated it
   * @param tag the command tag without its row count, such as {@code CREATE TABLE}
   */
  record Sql(String text, int offset, String tag) implements ClientCommand {
    boolean isQuery() {
      return tag.equals("SELECT");
    }

    /** Returns the 1-based character index of {@code position} in {@code clientSql}, or 0. */
    int computePosition(String clientSql, @Nullable SourcePosition position) {
      if (position == null || offset < 0 || !position.file().equals(Session.DEFAULT_SOURCE_NAME)) {
        return 0;
      }
      int lineStart =
          Pattern.compile("\r\n?|\n")
              .matcher(text)
              .results()
              .limit(position.line() - 1L)
              .mapToInt(MatchResult::end)
              .max()
              .orElse(0);
      return clientSql.codePointCount(
              0,
              Math.clamp((long) offset + lineStart + position.column() - 1, 0, clientSql.length()))
          + 1;
    }
  }

  /** BEGIN. {@code settings} has the transaction's isolation level and access mode. */
  record Begin(String tag, Map<String, String> settings) implements SessionCommand {}

  record EndTransaction(boolean isCommit) implements SessionCommand {}

  record Savepoint(String name) implements SessionCommand {}

  /** RELEASE SAVEPOINT or, if {@code isRollback}, ROLLBACK TO SAVEPOINT. */
  record EndSavepoint(String name, boolean isRollback) implements SessionCommand {}

  /** SET or RESET. A null value is the default. */
  record SetSettings(String tag, Map<String, @Nullable String> settings, boolean isLocal)
      implements SessionCommand {}

  record ResetAll() implements SessionCommand {}

  /** SHOW. A null name is ALL. */
  record Show(@Nullable String name) implements ClientCommand {}

  record Discard(String target) implements SessionCommand {}

  /** DEALLOCATE. A null name is ALL. */
  record Deallocate(@Nullable String name) implements SessionCommand {}

  record Declare(String name, boolean isBinary, boolean isHoldable, Sql query)
      implements ClientCommand {}

  record Fetch(String name, long rowCount, boolean isMove) implements ClientCommand {}

  /** CLOSE. A null name is ALL. */
  record CloseCursor(@Nullable String name) implements SessionCommand {}

  record CopyOut(Sql query, CopyOptions options) implements ClientCommand {}

  /** COPY FROM STDIN. {@code table} and {@code columns} are SQL text; no columns means all. */
  record CopyIn(String table, List<String> columns, CopyOptions options) implements ClientCommand {}

  /** A statement that has no effect here, such as UNLISTEN. */
  record NoOperation(String tag) implements SessionCommand {}
}
