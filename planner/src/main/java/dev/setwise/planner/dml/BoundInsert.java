package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.planner.parse.Command;
import dev.setwise.spi.FileOutput;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The insertion of one row source into one target. */
public sealed interface BoundInsert extends BoundChange {
  WriteInput writeInput();

  @Override
  default String commandName() {
    return "INSERT INTO";
  }

  @Override
  default List<WriteInput> writeInputs() {
    return List.of(writeInput());
  }

  @Override
  default @Nullable TargetTable findTarget() {
    return this instanceof IntoTable insert ? insert.table() : null;
  }

  @Override
  default Set<Command.MergeAction> getActions() {
    return Set.of(Command.MergeAction.INSERT);
  }

  /** An insert into a table, with one assignment cast for each of {@code columns}. */
  record IntoTable(
      WriteInput writeInput,
      TargetTable table,
      List<ColumnProfile> columns,
      List<AssignmentCast> assignmentCasts)
      implements BoundInsert {
    IntoTable withRows(Rel rows) {
      return new IntoTable(
          WriteInput.of(table, rows, writeInput.columns(), writeInput.actions()),
          table,
          columns,
          assignmentCasts);
    }
  }

  /** Rows that are streamed to a file. {@code split} allows several output files. */
  record IntoFile(TargetLocation location, FileOutput.Mode mode, boolean split, Query query)
      implements BoundInsert {
    @Override
    public WriteInput writeInput() {
      return WriteInput.of(location.label(), location.site().getName(), query);
    }
  }
}
