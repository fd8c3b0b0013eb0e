package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.planner.parse.Command;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * INSERT ... ON CONFLICT.
 *
 * @param scan the conflicting rows of the target
 * @param excluded the proposed row's value of each target column
 * @param conflictColumns the conflict target; empty if a conflict on any unique key is handled
 * @param indexPredicate selects a partial index, if no other index has the conflict columns
 * @param update the DO UPDATE clause, over {@code scan} and {@code excluded}; null for DO NOTHING
 */
record BoundUpsert(
    BoundInsert.IntoTable insert,
    Scan scan,
    Map<ColumnProfile, Column> excluded,
    List<ColumnProfile> conflictColumns,
    @Nullable Expr indexPredicate,
    DmlOperation.@Nullable BoundWhenClause update)
    implements BoundChange {
  @Override
  public String commandName() {
    return insert.commandName();
  }

  @Override
  public List<WriteInput> writeInputs() {
    List<WriteInput> writeInputs = new ArrayList<>(insert.writeInputs());
    if (update != null) {
      writeInputs.addAll(toUpdate().buildWriteInputs());
    }
    return writeInputs;
  }

  @Override
  public TargetTable findTarget() {
    return insert.table();
  }

  @Override
  public Set<Command.MergeAction> getActions() {
    return update == null
        ? insert.getActions()
        : Set.of(Command.MergeAction.INSERT, Command.MergeAction.UPDATE);
  }

  Column getExcluded(ColumnProfile column) {
    return Objects.requireNonNull(excluded.get(column));
  }

  /** Returns DO UPDATE as a joined UPDATE, in which the omitted columns of EXCLUDED are NULL. */
  DmlOperation toUpdate() {
    Map<Column, Expr> proposedValues = new LinkedHashMap<>();
    excluded.forEach((column, value) -> {
      int index = insert.columns().indexOf(column);
      proposedValues.put(
          value,
          index < 0 ? Literal.ofNull(value.type()) : insert.assignmentCasts().get(index).value());
    });
    return new DmlOperation(
        insert.table(),
        scan,
        Project.appendColumns(insert.writeInput().rows(), proposedValues),
        TargetTable.buildKeyConditions(scan, conflictColumns, this::getExcluded),
        List.of(Objects.requireNonNull(update)),
        DmlOperation.MatchCardinality.AT_MOST_ONCE);
  }

  /** Returns whether DO UPDATE sets {@code column} to its own value in EXCLUDED. */
  boolean assignsExcluded(ColumnProfile column, ZoneId zone) {
    return update != null
        && AssignmentCast.castToColumn(getExcluded(column), column, false, zone)
            .equals(update.values().get(column));
  }
}
