package dev.setwise.planner.parse;

import java.util.Arrays;
import java.util.List;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/**
 * ASSERT. With {@code warnsOnly}, a condition that is not true is a warning instead of an error.
 */
public record AssertCommand(SqlIdentifier name, SqlNode condition, boolean warnsOnly)
    implements Command {
  @Override
  public List<@Nullable SqlNode> getChildNodes() {
    return Arrays.asList(condition);
  }
}
