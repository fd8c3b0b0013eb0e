package dev.setwise.server.shell;

import dev.setwise.planner.parse.ScriptSplitter;
import dev.setwise.planner.parse.ScriptSplitter.StatementText;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Splits shell input into statements. */
final class StatementSplitter {
  private StatementSplitter() {}

  /** Returns the statements without their semicolons, or null if the last one is incomplete. */
  static @Nullable List<String> splitStatements(String text) {
    List<StatementText> statements = ScriptSplitter.splitScript(text);
    return statements.stream().allMatch(StatementText::isTerminated)
        ? statements.stream().map(StatementText::sql).toList()
        : null;
  }
}
