package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Query;
import dev.setwise.planner.explain.PlanNode;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A statement with ON CONFLICT, RETURNING or writes in its WITH clause: the writes in order, and
 * the statement's result.
 */
public final class BoundModification {
  /**
   * One INSERT, UPDATE, DELETE or MERGE.
   *
   * @param changes several only for VALUES whose rows have different DEFAULT columns
   */
  record Step(List<? extends BoundChange> changes, @Nullable BoundReturning returning) {}

  final List<Step> steps;
  private final @Nullable Query result;

  BoundModification(List<Step> steps, @Nullable Query result) {
    this.steps = List.copyOf(steps);
    this.result = result;
  }

  /** Returns the query for the statement's rows, or null if it has only an update count. */
  public @Nullable Query getResult() {
    return result;
  }

  public String getTitle() {
    return steps.stream()
        .map(step -> step.changes().getFirst())
        .map(change ->
            change.commandName()
                + change.writeInputs().stream()
                    .limit(1)
                    .map(input -> " " + input.target())
                    .collect(Collectors.joining()))
        .collect(Collectors.joining(", "));
  }

  public List<WriteInput> getWriteInputs() {
    return steps.stream()
        .flatMap(step -> step.changes().stream())
        .flatMap(change -> change.writeInputs().stream())
        .toList();
  }

  /** Returns the lines by which EXPLAIN describes ON CONFLICT and RETURNING. */
  public List<String> describeSteps() {
    List<String> notes = new ArrayList<>();
    for (Step step : steps) {
      if (step.changes().getFirst() instanceof BoundUpsert upsert) {
        String key =
            upsert.conflictColumns().stream()
                .map(upsert.findTarget()::getColumnName)
                .collect(Collectors.joining(", "));
        notes.add(
            "ON CONFLICT "
                + (key.isEmpty() ? "" : "(" + key + ") ")
                + (upsert.update() == null ? "DO NOTHING" : "DO UPDATE"));
      }
      if (step.returning() != null) {
        notes.add("RETURNING " + String.join(", ", step.returning().query().names()));
      }
    }
    return notes;
  }

  /**
   * Lets {@code executionContext} plan the queries over returned rows without executing the writes,
   * and returns the plan of the result if it is more than a RETURNING clause.
   */
  public List<PlanNode> explainResult(ExecutionContext executionContext) {
    for (Step step : steps) {
      if (step.returning() != null) {
        executionContext.substitutions.declareRows(step.returning().definition());
      }
    }
    BoundReturning lastReturning = steps.getLast().returning();
    return result == null || (lastReturning != null && result.equals(lastReturning.query()))
        ? List.of()
        : executionContext
            .explainPlan(executionContext.planQuery(result.rel(), result.outputs(), null))
            .children();
  }
}
