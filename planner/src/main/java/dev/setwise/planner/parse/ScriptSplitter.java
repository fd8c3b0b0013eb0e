package dev.setwise.planner.parse;

import dev.setwise.planner.parse.SqlTokenizer.SqlToken;
import dev.setwise.planner.parse.SqlTokenizer.TokenType;
import java.util.ArrayList;
import java.util.List;

/** Splits SQL text into statements, without parsing them. */
public final class ScriptSplitter {
  /**
   * One statement, from its first token to its last.
   *
   * @param offset the index of its first character in the script
   * @param isTerminated whether a semicolon follows it
   */
  public record StatementText(String sql, int offset, boolean isTerminated) {}

  private ScriptSplitter() {}

  /** Returns the non-empty statements. A FOR EACH with its body is one statement. */
  public static List<StatementText> splitScript(String script) {
    List<StatementText> statements = new ArrayList<>();
    SqlTokenizer tokenizer = new SqlTokenizer(script);
    SqlToken previous = null;
    int start = 0;
    int loopDepth = 0;
    while (true) {
      SqlToken token = tokenizer.readToken();
      boolean isEnd = token.type == TokenType.END;
      if (isEnd || (loopDepth <= 0 && token.matchesText(";"))) {
        if (previous != null) {
          statements.add(new StatementText(script.substring(start, previous.end), start, !isEnd));
        }
        if (isEnd) {
          return statements;
        }
        previous = null;
        loopDepth = 0;
        continue;
      }
      if (previous == null) {
        start = token.start;
      } else if (previous.matchesText("for") && token.matchesText("each")) {
        loopDepth++;
      } else if (previous.matchesText("end") && token.matchesText("for")) {
        loopDepth--;
      }
      previous = token;
    }
  }
}
