package dev.setwise.planner.dml;

import dev.setwise.planner.parse.Command;
import java.util.List;
import java.util.Set;

/**
 * A bound UPDATE, DELETE or MERGE.
 *
 * @param commandName the keywords before the target, such as "DELETE FROM"
 * @param writeInputs the changed rows of {@code operation}
 */
public record BoundDml(String commandName, DmlOperation operation, List<WriteInput> writeInputs)
    implements BoundChange {
  static BoundDml of(String commandName, DmlOperation operation) {
    return new BoundDml(commandName, operation, operation.buildWriteInputs());
  }

  @Override
  public TargetTable findTarget() {
    return operation.target();
  }

  @Override
  public Set<Command.MergeAction> getActions() {
    return operation.getActions();
  }
}
