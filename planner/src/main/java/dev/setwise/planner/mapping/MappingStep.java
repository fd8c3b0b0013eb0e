package dev.setwise.planner.mapping;

import dev.setwise.core.error.SourcePosition;
import dev.setwise.planner.bind.SqlSource;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.CommandNode;
import dev.setwise.planner.parse.ExplainStatement;
import dev.setwise.planner.parse.ParseTrees;
import java.util.List;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/** A parsed statement of a mapping, with its source text. Only a FOR EACH has a body. */
public record MappingStep(SqlNode node, SqlSource source, List<MappingStep> body) {

  /** Returns the command, or null for a query or an EXPLAIN. */
  public @Nullable Command getCommand() {
    return node instanceof CommandNode commandNode ? commandNode.getCommand() : null;
  }

  public @Nullable SourcePosition getPosition() {
    return source.getPosition(node.getParserPosition());
  }

  public String getText() {
    return source.getText(node.getParserPosition());
  }

  /** Whether the statement has {@code *} or {@code alias.*}. */
  boolean containsStar() {
    return ParseTrees.anyMatch(
        node, child -> child instanceof SqlIdentifier identifier && identifier.isStar());
  }

  /** Returns the operand of an EXPLAIN, or this step for any other statement. */
  MappingStep unwrapExplain() {
    return node instanceof ExplainStatement explain
        ? new MappingStep(explain.getStatement(), source, body)
        : this;
  }
}
