package dev.setwise.planner.parse;

import java.util.List;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.parser.SqlParserPos;

/**
 * A parsed REPLICATE statement.
 *
 * @param included the name patterns of the tables to copy; empty for all tables
 */
public record ReplicateCommand(
    SqlIdentifier source,
    SqlIdentifier target,
    List<SqlIdentifier> included,
    List<SqlIdentifier> excluded)
    implements Command {
  /** Returns one name in the target schema, because the tables are known only after binding. */
  @Override
  public List<SqlIdentifier> targets() {
    SqlParserPos pos = target.getParserPosition();
    return List.of(
        new SqlIdentifier(
            List.of(target.getSimple(), "*"),
            null,
            pos,
            List.of(pos.withQuoting(target.isComponentQuoted(0)), pos.withQuoting(true))));
  }
}
