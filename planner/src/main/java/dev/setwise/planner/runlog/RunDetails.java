package dev.setwise.planner.runlog;

import dev.setwise.planner.dml.RejectSummary;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What an operator needs to know about one run, except its statements.
 *
 * @param resumedRunId the run that this one repeats with {@code --resume}, which had committed
 *     nothing
 * @param resumingRunId the run that repeats this one
 * @param resumeCommand null unless {@code --resume} would continue this run
 * @param rejects the rejects of each load, summed over the iterations of loops
 */
public record RunDetails(
    RunLog.RunSummary run,
    @Nullable Long resumedRunId,
    @Nullable Long resumingRunId,
    @Nullable String resumeCommand,
    List<Attempt> attempts,
    List<RejectSummary> rejects,
    List<String> warnings) {
  /**
   * One execution of a run: the first, a retry, or a resumption.
   *
   * @param projectRunId the run of the directory that it belongs to
   * @param status the run's status after it, or retried
   * @param error the whole error as a terminal shows it, without row values
   * @param lastStatement the statement that failed, or was running when the process was killed
   */
  public record Attempt(
      int number,
      @Nullable Long projectRunId,
      String status,
      Instant started,
      double millis,
      @Nullable String error,
      @Nullable StatementSummary lastStatement) {}

  /** One attempt at a mapping in the run of a directory. */
  public record ProjectMapping(
      RunLog.RunSummary run, Attempt attempt, List<AssertionResult> assertions) {}

  /** The worst outcome of the assertions with one name: passed, warned or failed. */
  public record AssertionResult(String name, String outcome) {}
}
