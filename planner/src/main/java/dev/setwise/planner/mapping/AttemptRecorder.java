package dev.setwise.planner.mapping;

import com.google.common.collect.Sets;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SourcePosition;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.RejectSummary;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.StatementProfiler;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.runlog.RunLogWriter;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Records the statements of one attempt in the run log, with their loop iterations and plans. */
final class AttemptRecorder {
  /** A FOR EACH that is executing. */
  private static final class ActiveLoop {
    final MappingStep step;
    final Command.ForEach command;
    final Set<MappingStep> bodySteps = Sets.newIdentityHashSet();
    long iteration;

    /** The id of the last statement before the current iteration. */
    long precedingStatementId;

    ActiveLoop(MappingStep step, Command.ForEach command) {
      this.step = step;
      this.command = command;
      bodySteps.addAll(step.body());
    }
  }

  /** A statement that is logged as running. Its plan is null if it is not logged. */
  private record RunningStatement(
      long id,
      BoundMappingStatement statement,
      StatementProfiler profiler,
      @Nullable PlanNode estimatedPlan) {}

  private final RunLogWriter runLogWriter;
  private final Map<String, Literal> variables;
  private final Set<MappingStep> explainedSteps = new HashSet<>();
  private final List<ActiveLoop> activeLoops = new ArrayList<>();
  private @Nullable MappingStep currentStep;

  /** Whether a failure outside a running statement belongs to {@link #currentStep}. */
  private boolean isStepActive;

  private @Nullable RunningStatement running;
  private boolean assertionWarned;
  private long statementStartNanos;
  private long lastStatementId;

  AttemptRecorder(RunLogWriter runLogWriter, Map<String, Literal> variables) {
    this.runLogWriter = runLogWriter;
    this.variables = variables;
  }

  /** Notes the step that executes next. The first step of a loop's body starts an iteration. */
  void startStep(MappingStep step) {
    while (!activeLoops.isEmpty() && !activeLoops.getLast().bodySteps.contains(step)) {
      activeLoops.removeLast();
    }
    if (!activeLoops.isEmpty() && activeLoops.getLast().step.body().getFirst().equals(step)) {
      activeLoops.getLast().iteration++;
      activeLoops.getLast().precedingStatementId = lastStatementId;
    }
    if (step.getCommand() instanceof Command.ForEach command) {
      activeLoops.add(new ActiveLoop(step, command));
    }
    currentStep = step;
    isStepActive = true;
    statementStartNanos = System.nanoTime();
  }

  /** Notes that a later failure, such as that of the final commit, belongs to no statement. */
  void finishSteps() {
    isStepActive = false;
  }

  /**
   * Identifies the iteration by its number, because a loop variable is a row value, unless it is a
   * file.
   */
  private @Nullable String formatIteration() {
    StringJoiner text = new StringJoiner(", ");
    for (ActiveLoop loop : activeLoops) {
      if (loop.iteration > 0) {
        String variable = loop.command.variable().getSimple();
        Literal fileName =
            loop.command.newFiles() == null ? null : variables.get(variable + ".name");
        text.add(
            variable
                + " #"
                + loop.iteration
                + (fileName == null ? "" : " (" + fileName.value() + ")"));
      }
    }
    return text.length() == 0 ? null : text.toString();
  }

  private long addStatement(MappingStep step, String title, List<String> servers) {
    lastStatementId =
        runLogWriter.addStatement(formatPosition(step), formatIteration(), title, servers);
    return lastStatementId;
  }

  private static String formatPosition(MappingStep step) {
    SourcePosition position = Objects.requireNonNull(step.getPosition());
    return position.file() + ":" + position.line();
  }

  void startStatement(BoundMappingStatement statement, ExecutionContext executionContext) {
    MappingStep step = statement.step();
    PlanNode plan =
        explainedSteps.add(step)
            ? statement.buildPlanNode(executionContext, null, List.of())
            : null;
    long statementId = addStatement(step, statement.getTitle(), statement.getWrittenServers());
    running = new RunningStatement(statementId, statement, executionContext.getProfiler(), plan);
    assertionWarned = false;
    if (plan != null) {
      runLogWriter.setPlan(statementId, plan, step.source().getText());
      executionContext.getProfiler().enableProfiling();
    }
  }

  void markAssertionWarned() {
    assertionWarned = true;
  }

  void finishStatement(RowCounts counts, long transferredBytes, double millis) {
    RunningStatement statement = Objects.requireNonNull(running);
    String assertion = null;
    if (statement.statement().bound() instanceof BoundStatement.Assertion) {
      assertion = assertionWarned ? "warned" : "passed";
    }
    runLogWriter.markStatementEnded(statement.id(), "done", counts, millis, assertion);
    running = null;
    isStepActive = StatementExpander.requiresExpansion(Objects.requireNonNull(currentStep));
    recordProfile(
        statement, new PlanNode.ActualStatistics(counts.read(), transferredBytes, millis), true);
    statementStartNanos = System.nanoTime();
  }

  /** Returns the time since the current statement started, including its binding. */
  double getStatementMillis() {
    return (System.nanoTime() - statementStartNanos) / 1e6;
  }

  /** Marks the current statement as failed with {@code error}, whose rollback is complete. */
  void failStatement(SetwiseException error, double millis, boolean areRejectsWritten) {
    RunningStatement statement = running;
    MappingStep step = isStepActive ? currentStep : null;
    running = null;
    isStepActive = false;
    if (statement != null) {
      RowCounts counts = statement.profiler().getCountsAtFailure();
      boolean isFailedAssertion =
          statement.statement().bound() instanceof BoundStatement.Assertion
              && error.hasState(SqlState.ASSERT_FAILURE);
      runLogWriter.markStatementEnded(
          statement.id(), "failed", counts, millis, isFailedAssertion ? "failed" : null);
      recordProfile(statement, null, areRejectsWritten);
    } else if (step != null) {
      // It failed before it was bound, so its title is only its first keyword.
      String keyword = step.getText().replaceFirst("(?s)\\W*(\\w*).*", "$1");
      runLogWriter.markStatementEnded(
          addStatement(step, keyword.toUpperCase(Locale.ROOT), List.of()),
          "failed",
          RowCounts.NONE,
          millis,
          null);
    }
  }

  /** Records that {@code error} has undone the current iteration of a loop with REJECT TO. */
  void discardFile(SetwiseException error) {
    String position =
        formatPosition(Objects.requireNonNull(currentStep)) + ", iteration " + formatIteration();
    failStatement(error, getStatementMillis(), false);
    for (ActiveLoop loop : activeLoops.reversed()) {
      if (loop.iteration > 0
          && loop.command.newFiles() != null
          && loop.command.newFiles().rejectSchema() != null) {
        runLogWriter.markDiscarded(loop.precedingStatementId, position, error);
        return;
      }
    }
  }

  private void recordProfile(
      RunningStatement statement,
      PlanNode.@Nullable ActualStatistics actual,
      boolean areRejectsWritten) {
    RejectSummary rejects = statement.profiler().getRejects();
    if (rejects != null) {
      runLogWriter.addRejects(statement.id(), rejects, areRejectsWritten);
    }
    PlanNode estimatedPlan = statement.estimatedPlan();
    if (estimatedPlan != null) {
      runLogWriter.setPlan(
          statement.id(),
          statement.profiler().annotatePlan(estimatedPlan, actual),
          statement.statement().step().source().getText());
    }
  }
}
