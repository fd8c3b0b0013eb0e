package dev.setwise.planner.parse;

import java.util.List;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/**
 * The columns of the written rows that a JDBC caller requests, by name or by 1-based position. If
 * both lists are empty, they are the target's key.
 */
public record GeneratedKeys(List<String> names, List<Integer> positions) {
  public static final GeneratedKeys DEFAULT = new GeneratedKeys(List.of(), List.of());

  /**
   * Returns {@code statement} extended to return these columns. A statement that has its own
   * RETURNING clause is returned unchanged. Returns null if the request does not apply to it.
   */
  public @Nullable SqlNode addReturning(SqlNode statement) {
    if (!isRowWrite(statement) || !(statement instanceof CommandNode node)) {
      return null;
    }
    SqlParserPos position = node.getParserPosition();
    return switch (node.getCommand()) {
      case Command.Returning _ -> node;
      case Command.ModifyingWith(SqlNodeList with, SqlNode body) -> {
        SqlNode newBody = addReturning(body);
        yield newBody == null
            ? null
            : CommandNode.of(position, new Command.ModifyingWith(with, newBody));
      }
      case Command.Update _, Command.Delete _ when equals(DEFAULT) -> null;
      default ->
          CommandNode.of(position, new Command.Returning(node.getCommand(), List.of(), this));
    };
  }

  /** Returns whether the main clause of {@code statement} is INSERT, UPDATE, DELETE or MERGE. */
  public static boolean isRowWrite(SqlNode statement) {
    return statement instanceof CommandNode node
        && switch (node.getCommand()) {
          case Command.ModifyingWith with -> isRowWrite(with.body());
          case Command.Insert _,
              Command.Update _,
              Command.Delete _,
              Command.Merge _,
              Command.Modification _ ->
              true;
          default -> false;
        };
  }
}
