package dev.setwise.server.cli;

import dev.setwise.planner.dml.RejectSummary;
import dev.setwise.planner.runlog.RunDetails;
import dev.setwise.planner.runlog.RunLog;
import dev.setwise.planner.runlog.StatementSummary;
import dev.setwise.planner.text.DisplayFormatter;
import java.time.temporal.ChronoUnit;
import java.util.List;

/** Formats the parameters, attempts, errors, rejects and warnings of a run for a terminal. */
final class RunReportFormatter {
  private final RunDetails details;
  private final StringBuilder text = new StringBuilder();

  RunReportFormatter(RunDetails details) {
    this.details = details;
  }

  /** Returns the report, with the assertions of a directory's {@code mappings}. */
  String formatReport(List<RunDetails.ProjectMapping> mappings) {
    RunLog.RunSummary run = details.run();
    addLine(
        "%s in %s: %s%s"
            .formatted(
                run.mapping(),
                run.context(),
                run.formatStatus(),
                run.error() == null ? "" : ": " + run.error()));
    List<String> parameters = run.parameters().formatAssignments();
    if (!parameters.isEmpty()) {
      addLine("Parameters: " + String.join(" ", parameters));
    }
    if (details.resumedRunId() != null) {
      addLine("It resumes run " + details.resumedRunId() + ".");
    }
    for (RunDetails.Attempt attempt : details.attempts()) {
      addAttempt(attempt);
    }
    details.rejects().forEach(this::addRejects);
    details.warnings().forEach(warning -> addLine("warning: " + warning));
    for (RunDetails.ProjectMapping mapping : mappings) {
      for (RunDetails.AssertionResult assertion : mapping.assertions()) {
        addLine(
            "%s: assertion %s %s"
                .formatted(mapping.run().mapping(), assertion.name(), assertion.outcome()));
      }
    }
    if (details.resumingRunId() != null) {
      addLine("Run " + details.resumingRunId() + " has resumed it.");
    }
    if (details.resumeCommand() != null) {
      addLine("To resume: " + details.resumeCommand());
    }
    return text.toString();
  }

  private void addAttempt(RunDetails.Attempt attempt) {
    addLine(
        "Attempt %d, started %s%s: %s, %s"
            .formatted(
                attempt.number(),
                attempt.started().truncatedTo(ChronoUnit.SECONDS),
                attempt.projectRunId() == null ? "" : " by run " + attempt.projectRunId(),
                attempt.status(),
                DisplayFormatter.formatDuration(attempt.millis())));
    StatementSummary statement = attempt.lastStatement();
    if (statement != null) {
      addLine("  " + statement.formatOutcome());
    }
    if (attempt.error() != null) {
      ("error: " + attempt.error()).lines().forEach(line -> addLine("  " + line));
    }
  }

  private void addRejects(RejectSummary rejects) {
    addLine(rejects.formatHeadline() + ":");
    for (RejectSummary.CheckCount check : rejects.checks()) {
      addLine(
          "  %s failed check %s: %s"
              .formatted(
                  DisplayFormatter.formatCount((double) check.rowCount(), "row"),
                  check.check(),
                  check.reason()));
    }
    if (rejects.query() != null) {
      addLine("  " + rejects.query());
    }
  }

  private void addLine(String line) {
    text.append(DisplayFormatter.escapeControlCharacters(line)).append('\n');
  }
}
