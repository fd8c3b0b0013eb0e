package dev.setwise.planner.runlog;

import dev.setwise.core.type.StoredEnum;
import dev.setwise.planner.dml.RejectSummary;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.explain.JsonPlanRenderer;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.spi.SetwiseException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Writes the run log entries of one run. Entries that a resumption relies on are synced to disk
 * before the action that they describe.
 */
public final class RunLogWriter {
  /** The state of one server in a commit. */
  public enum CommitState implements StoredEnum {
    WAITING("WAITING"),
    /** COMMIT may have been sent, and is not acknowledged. */
    SENT("SENT"),
    COMMITTED("COMMITTED");

    private final String code;

    CommitState(String code) {
      this.code = code;
    }

    @Override
    public String getCode() {
      return code;
    }
  }

  /**
   * One server's participation in a commit.
   *
   * @param commitNumber the number of the commit within the run, from 1
   * @param isFinal whether it is the commit at the end of the mapping
   */
  public record CommitParticipant(
      int commitNumber,
      String server,
      CommitState state,
      @Nullable String transactionId,
      boolean isFinal) {}

  /** A table that was created outside the transaction that populates it. */
  public record CreatedTable(String server, String reference) {}

  private final RunLog runLog;
  private final long runId;
  private final LogRedactor redactor;
  private final @Nullable Long projectRunId;
  private int attemptNumber = 1;

  RunLogWriter(RunLog runLog, long runId, LogRedactor redactor, @Nullable Long projectRunId) {
    this.runLog = runLog;
    this.runId = runId;
    this.redactor = redactor;
    this.projectRunId = projectRunId;
  }

  public long getRunId() {
    return runId;
  }

  /** Starts an attempt: the first, a retry or a resumption. */
  public void markStarted() {
    String now = RunLog.formatCurrentTime();
    runLog.runTransaction(() -> {
      runLog.executeUpdate(
          "UPDATE runs SET started = iif(status = 'waiting', ?, started), status = 'running', error = NULL, process = ? WHERE id = ?",
          now,
          ProcessHandle.current().pid(),
          runId);
      attemptNumber =
          runLog
              .executeQuery(
                  "INSERT OR REPLACE INTO attempts (run, number, project_run, status, started)"
                      + " SELECT ?1, count(*) + 1, ?2, 'running', ?3 FROM attempts WHERE run = ?1 AND status <> 'waiting' RETURNING number",
                  row -> row.getInt(1),
                  runId,
                  projectRunId,
                  now)
              .getFirst();
    });
  }

  /** Records an outcome that has no error. {@code summary} must have no row value. */
  public void markEnded(String status, double millis, @Nullable String summary) {
    runLog.runDurableTransaction(
        () -> endRun(status, millis, summary == null ? null : redactor.redactText(summary), null));
  }

  /** Records an outcome with its whole {@code error}. */
  public void markFailed(String status, double millis, SetwiseException error) {
    SetwiseException redacted = redactor.redactError(error);
    runLog.runDurableTransaction(
        () -> endRun(status, millis, formatSummary(redacted), redacted.render()));
  }

  private static String formatSummary(SetwiseException error) {
    return error.getMessage() + " (" + error.sqlState() + ")";
  }

  /** Uncommitted statements are marked as rolled back, unless they can be resumed. */
  private void endRun(
      String status, double millis, @Nullable String summary, @Nullable String error) {
    runLog.executeUpdate(
        "UPDATE runs SET status = ?, millis = millis + ?, error = coalesce(?, error) WHERE id = ?",
        status,
        millis,
        summary,
        runId);
    endAttempt(status, millis, error);
    runLog.executeUpdate(
        "UPDATE statements SET status = ? WHERE run = ? AND status = 'running'",
        status.equals("killed") ? status : "failed",
        runId);
    markRolledBack();
    if (!status.equals("partial") && !status.equals("killed")) {
      runLog.executeUpdate(
          "UPDATE statements SET status = 'rolled back' WHERE run = ? AND status = 'pending'",
          runId);
    }
    runLog.executeUpdate(RunLogSchema.UPDATE_TOTALS_SQL + " WHERE id = ?", runId);
  }

  private void endAttempt(String status, double millis, @Nullable String error) {
    runLog.executeUpdate(
        "UPDATE attempts SET status = ?, millis = ?, error = ? WHERE run = ? AND status IN ('running', 'waiting')",
        status,
        millis,
        error,
        runId);
  }

  /**
   * Ends a run whose process has exited, unless that process ended it. Its last attempt lasts until
   * the last event in the log.
   */
  void markOrphaned() {
    runLog.runTransaction(() ->
        runLog
            .executeQuery(
                """
                SELECT status, (
                  SELECT max((julianday(s.started) - julianday(a.started)) * 86400000 + s.millis)
                  FROM attempts a JOIN statements s ON s.run = a.run AND s.attempt = a.number
                  WHERE a.run = runs.id AND a.status = 'running')
                FROM runs WHERE id = ? AND status IN ('running', 'waiting')\
                """,
                row -> Map.entry(row.getString(1), row.getDouble(2)),
                runId)
            .forEach(run ->
                endRun(
                    run.getKey().equals("running") ? "killed" : "skipped",
                    run.getValue(),
                    null,
                    null)));
  }

  /** Ends an attempt that is rolled back after {@code error}, and is retried. */
  public void markRetried(double millis, SetwiseException error) {
    runLog.runDurableTransaction(() -> {
      runLog.executeUpdate("UPDATE runs SET millis = millis + ? WHERE id = ?", millis, runId);
      endAttempt("retried", millis, redactor.redactError(error).render());
      runLog.executeUpdate("UPDATE statements SET status = 'retried' WHERE run = ?", runId);
    });
  }

  /** Adds a running statement, and returns its id. */
  public long addStatement(
      String sourcePosition, @Nullable String iteration, String title, List<String> servers) {
    return runLog
        .executeQuery(
            "INSERT INTO statements (run, attempt, place, iteration, title, servers, status, started) VALUES (?, ?, ?, ?, ?, ?, 'running', ?) RETURNING id",
            row -> row.getLong(1),
            runId,
            attemptNumber,
            sourcePosition,
            iteration,
            title,
            String.join(",", servers),
            RunLog.formatCurrentTime())
        .getFirst();
  }

  /** Stores {@code plan} with only those literals that are in {@code sourceText}. */
  public void setPlan(long statementId, PlanNode plan, String sourceText) {
    String json;
    try {
      json = JsonPlanRenderer.renderPlan(redactor.redactPlan(plan, sourceText));
    } catch (UncheckedIOException tooDeep) {
      addWarning("the plan of " + plan.title() + " is not logged, because it is nested too deeply");
      return;
    }
    runLog.executeUpdate("UPDATE statements SET plan_json = ? WHERE id = ?", json, statementId);
  }

  /** Ends a statement with the status done or failed. */
  public void markStatementEnded(
      long statementId,
      String status,
      RowCounts counts,
      double millis,
      @Nullable String assertion) {
    runLog.executeUpdate(
        "UPDATE statements SET status = ?, millis = ?, assertion = ?, rows_read = ?, rows_inserted = ?, rows_updated = ?, rows_deleted = ?, rows_rejected = ? WHERE id = ?",
        status,
        millis,
        assertion,
        counts.read(),
        counts.inserted(),
        counts.updated(),
        counts.deleted(),
        counts.rejected(),
        statementId);
  }

  /**
   * Marks the statements after {@code statementId} as undone with a file that the run has rejected,
   * and records the error of the last one as a warning.
   */
  public void markDiscarded(long statementId, String position, SetwiseException error) {
    runLog.executeUpdate(
        "UPDATE statements SET status = 'discarded' WHERE id > ? AND +run = ?", statementId, runId);
    addWarning(position + ": " + formatSummary(redactor.redactError(error)));
  }

  /** Records a statement's rejects. {@code areWritten} is whether the reject table has them. */
  public void addRejects(long statementId, RejectSummary rejects, boolean areWritten) {
    for (RejectSummary.CheckCount check : rejects.checks()) {
      runLog.executeUpdate(
          "INSERT INTO rejects VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
          runId,
          statementId,
          rejects.target(),
          rejects.rejectTable(),
          areWritten ? rejects.query() : null,
          check.check(),
          redactor.maskPasswords(check.reason()),
          check.rowCount());
    }
  }

  /** Records a warning once. It must have no row value. */
  public void addWarning(String message) {
    runLog.executeUpdate(
        "INSERT OR IGNORE INTO warnings VALUES (?, ?)", runId, redactor.redactText(message));
  }

  public void markRolledBack() {
    runLog.executeUpdate(
        "UPDATE statements SET status = 'rolled back' WHERE run = ? AND status = 'done' AND servers <> ''",
        runId);
  }

  /** Records the servers that are about to commit, in order, with their transaction ids. */
  public void recordCommitIntent(
      int commitNumber, boolean isFinal, Map<String, @Nullable String> transactionIdsByServer) {
    runLog.runDurableTransaction(() -> {
      int position = 0;
      for (Map.Entry<String, @Nullable String> server : transactionIdsByServer.entrySet()) {
        runLog.executeUpdate(
            "INSERT OR REPLACE INTO commits VALUES (?, ?, ?, ?, 'WAITING', ?, ?)",
            runId,
            commitNumber,
            position++,
            server.getKey(),
            server.getValue(),
            isFinal);
      }
      runLog.executeUpdate(
          "UPDATE statements SET status = 'pending' WHERE run = ? AND status = 'done' AND servers <> ''",
          runId);
    });
  }

  public void setCommitState(int commitNumber, String server, CommitState state) {
    runLog.runDurableTransaction(() -> {
      runLog.executeUpdate(
          "UPDATE commits SET state = ? WHERE run = ? AND number = ? AND server = ?",
          state.getCode(),
          runId,
          commitNumber,
          server);
      if (state == CommitState.COMMITTED) {
        runLog.executeUpdate("DELETE FROM created WHERE run = ? AND server = ?", runId, server);
        runLog.executeUpdate(
            "UPDATE statements SET status = 'committed' WHERE run = ?1 AND status = 'pending' AND NOT EXISTS (SELECT 1 FROM commits"
                + " WHERE run = ?1 AND number = ?2 AND state <> 'COMMITTED' AND instr(',' || servers || ',', ',' || server || ','))",
            runId,
            commitNumber);
      }
    });
  }

  /**
   * Returns the participants of the latest started commit in order, or an empty list if there is
   * none.
   */
  public List<CommitParticipant> getLatestCommit() {
    return runLog.executeQuery(
        "SELECT number, server, state, transaction_id, last FROM commits"
            + " WHERE run = ?1 AND number = (SELECT max(number) FROM commits WHERE run = ?1) ORDER BY position",
        row ->
            new CommitParticipant(
                row.getInt(1),
                row.getString(2),
                StoredEnum.parseCode(CommitState.class, row.getString(3)),
                row.getString(4),
                row.getBoolean(5)),
        runId);
  }

  /** Deletes the entries of a commit that reached no server. */
  public void deleteCommit(int commitNumber) {
    runLog.runDurableTransaction(() -> {
      runLog.executeUpdate("DELETE FROM commits WHERE run = ? AND number = ?", runId, commitNumber);
      runLog.executeUpdate(
          "UPDATE statements SET status = 'rolled back' WHERE run = ? AND status = 'pending'",
          runId);
    });
  }

  public void addCreatedTable(String server, String reference) {
    runLog.runDurableTransaction(() ->
        runLog.executeUpdate("INSERT INTO created VALUES (?, ?, ?)", runId, server, reference));
  }

  /** Returns the created tables whose servers have not committed since. */
  public List<CreatedTable> getCreatedTables() {
    return runLog.executeQuery(
        "SELECT server, reference FROM created WHERE run = ?",
        row -> new CreatedTable(row.getString(1), row.getString(2)),
        runId);
  }

  public void clearCreatedTables() {
    runLog.executeUpdate("DELETE FROM created WHERE run = ?", runId);
  }
}
