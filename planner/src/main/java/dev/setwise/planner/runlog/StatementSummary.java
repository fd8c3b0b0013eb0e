package dev.setwise.planner.runlog;

import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.text.DisplayFormatter;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One statement of a run.
 *
 * @param iteration the iteration of each enclosing loop, such as "day #2, shop #14"
 * @param status running, done, committed, rolled back, failed, killed, retried, discarded with a
 *     rejected file, or pending while its server awaits a resumption
 * @param assertion for an ASSERT that was evaluated: passed, warned or failed
 * @param hasPlan false after the first iteration of a loop
 */
public record StatementSummary(
    long id,
    long runId,
    int attempt,
    String sourcePosition,
    @Nullable String iteration,
    String title,
    String status,
    @Nullable String assertion,
    Instant started,
    double millis,
    RowCounts counts,
    boolean hasPlan) {
  /** Returns a sentence that states where and when the statement failed or was killed. */
  public String formatOutcome() {
    return "%s at %s, %s."
        .formatted(
            title,
            formatPosition(),
            status.equals("killed")
                ? "was running when the process ended"
                : "failed after " + DisplayFormatter.formatDuration(millis));
  }

  /** Returns the file, line and iteration. */
  public String formatPosition() {
    return sourcePosition + (iteration == null ? "" : ", iteration " + iteration);
  }
}
