package dev.setwise.planner.dml;

import dev.setwise.planner.parse.Command;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One write of rows to one target. */
public sealed interface BoundChange permits BoundInsert, BoundUpsert, BoundDml {
  /** Returns the keywords before the target, such as "DELETE FROM". */
  String commandName();

  List<WriteInput> writeInputs();

  /** Returns the target, or null for a file to which rows are streamed. */
  @Nullable TargetTable findTarget();

  Set<Command.MergeAction> getActions();
}
