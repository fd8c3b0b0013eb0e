package dev.setwise.planner.runlog;

import dev.setwise.planner.dml.RejectSummary;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.runlog.RunDetails.AssertionResult;
import dev.setwise.planner.runlog.RunDetails.Attempt;
import dev.setwise.planner.runlog.RunDetails.ProjectMapping;
import dev.setwise.planner.runlog.RunLog.RunSummary;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Queries the run log. The duration of whatever is running is the time since its start. */
public final class RunLogReader {
  private static final Set<String> RESUMABLE_STATUSES =
      Set.of("failed", "partial", "killed", "skipped");

  private static final String COUNT_COLUMNS =
      "rows_read, rows_inserted, rows_updated, rows_deleted, rows_rejected";

  private final RunLog runLog;

  RunLogReader(RunLog runLog) {
    this.runLog = runLog;
  }

  /** Returns up to {@code limit} runs with an id below {@code beforeId}, newest first. */
  public List<RunSummary> listRuns(RunFilter filter, long beforeId, int limit) {
    List<Object> values = new ArrayList<>();
    String condition = filter.buildCondition(values);
    values.addAll(List.of(beforeId, limit));
    return queryRuns(condition + " AND id < ? ORDER BY id DESC LIMIT ?", values.toArray());
  }

  /**
   * Returns the latest {@code limit} runs of {@code mapping} that are not dry runs, newest first.
   */
  public List<RunSummary> listMappingRuns(String mapping, String context, int limit) {
    return queryRuns(
        "mapping = ? AND context = ? AND NOT dry_run ORDER BY id DESC LIMIT ?",
        mapping,
        context,
        limit);
  }

  public @Nullable RunSummary findRun(long id) {
    return queryRuns("id = ?", id).stream().findFirst().orElse(null);
  }

  List<RunSummary> queryRuns(String condition, Object... values) {
    return runLog.executeQuery(
        "SELECT id, mapping, context, status, dry_run, clock, started, millis, error, parameters, "
            + COUNT_COLUMNS
            + " FROM runs WHERE "
            + condition,
        this::readRun,
        values);
  }

  private RunSummary readRun(ResultSet row) throws SQLException {
    long id = row.getLong("id");
    boolean isRunning = row.getString("status").equals("running");
    return new RunSummary(
        id,
        row.getString("mapping"),
        row.getString("context"),
        row.getString("status"),
        row.getBoolean("dry_run"),
        Instant.parse(row.getString("clock")),
        Instant.parse(row.getString("started")),
        isRunning
            ? listAttempts(id).stream().mapToDouble(Attempt::millis).sum()
            : row.getDouble("millis"),
        row.getString("error"),
        RunParameters.fromBytes(row.getBytes("parameters")),
        isRunning ? computeTotals(id) : readRowCounts(row, row.findColumn("rows_read")));
  }

  private RowCounts computeTotals(long runId) {
    return runLog
        .executeQuery(
            RunLogSchema.SELECT_TOTALS_SQL.replace("FROM statements s", "FROM runs, statements s")
                + " AND runs.id = ?",
            row -> readRowCounts(row, 1),
            runId)
        .getFirst();
  }

  private static RowCounts readRowCounts(ResultSet row, int firstColumnIndex) throws SQLException {
    return new RowCounts(
        row.getLong(firstColumnIndex),
        row.getLong(firstColumnIndex + 1),
        row.getLong(firstColumnIndex + 2),
        row.getLong(firstColumnIndex + 3),
        row.getLong(firstColumnIndex + 4));
  }

  private static double readMillis(ResultSet row) throws SQLException {
    return row.getString("status").equals("running")
        ? Math.max(
            0, Duration.between(Instant.parse(row.getString("started")), Instant.now()).toMillis())
        : row.getDouble("millis");
  }

  private static @Nullable Long readOptionalId(ResultSet row, String column) throws SQLException {
    long id = row.getLong(column);
    return row.wasNull() ? null : id;
  }

  public RunDetails getDetails(RunSummary run) {
    RunSummary latestRun = runLog.findLatestRun(run.mapping(), run.context());
    boolean isResumable =
        latestRun != null
            && latestRun.id() == run.id()
            && RESUMABLE_STATUSES.contains(run.status());
    return runLog
        .executeQuery(
            """
            SELECT resumed_run, resume_command, (
              SELECT id FROM runs later
              WHERE later.mapping = runs.mapping AND later.context = runs.context AND later.id > runs.id
                AND later.resumed_run = runs.id) AS resuming_run
            FROM runs WHERE id = ?\
            """,
            row ->
                new RunDetails(
                    run,
                    readOptionalId(row, "resumed_run"),
                    readOptionalId(row, "resuming_run"),
                    isResumable ? readResumeCommand(row, run) : null,
                    listAttempts(run.id()),
                    listRejects(run.id()),
                    runLog.executeQuery(
                        "SELECT message FROM warnings WHERE run = ? ORDER BY rowid",
                        warning -> warning.getString(1),
                        run.id())),
            run.id())
        .getFirst();
  }

  private static String readResumeCommand(ResultSet row, RunSummary run) throws SQLException {
    // Format 1 did not record the command.
    return Objects.requireNonNullElse(
        row.getString("resume_command"),
        ResumeCommand.formatCommand(
            List.of("-c", run.context()), run.parameters(), List.of(run.mapping())));
  }

  private List<Attempt> listAttempts(long runId) {
    return runLog.executeQuery(
        "SELECT * FROM attempts WHERE run = ? ORDER BY number", this::readAttempt, runId);
  }

  private Attempt readAttempt(ResultSet row) throws SQLException {
    String status = row.getString("status");
    List<StatementSummary> lastStatements =
        status.equals("succeeded")
            ? List.of()
            : queryStatements(
                "run = ? AND status IN ('failed', 'killed') AND attempt = ? ORDER BY id DESC LIMIT 1",
                row.getLong("run"),
                row.getInt("number"));
    return new Attempt(
        row.getInt("number"),
        readOptionalId(row, "project_run"),
        status,
        Instant.parse(row.getString("started")),
        readMillis(row),
        row.getString("error"),
        lastStatements.isEmpty() || status.equals("running") ? null : lastStatements.getFirst());
  }

  /** The query is omitted if the rejects were rolled back, or are not committed yet. */
  private List<RejectSummary> listRejects(long runId) {
    Map<List<@Nullable String>, List<RejectSummary.CheckCount>> checksByLoad =
        new LinkedHashMap<>();
    runLog.executeQuery(
        """
        SELECT target, reject_table, iif(s.status IN ('committed', 'failed'), query, NULL) AS kept_query,
          check_name, reason, sum(row_count)
        FROM rejects r JOIN statements s ON s.id = r.statement
        WHERE r.run = ? AND s.status <> 'retried'
        GROUP BY 1, 2, 3, 4, 5 ORDER BY min(r.rowid)\
        """,
        row ->
            checksByLoad
                .computeIfAbsent(
                    Arrays.asList(row.getString(1), row.getString(2), row.getString(3)),
                    _ -> new ArrayList<>())
                .add(
                    new RejectSummary.CheckCount(
                        row.getString(4), row.getString(5), row.getLong(6))),
        runId);
    List<RejectSummary> summaries = new ArrayList<>();
    checksByLoad.forEach((load, checks) ->
        summaries.add(
            new RejectSummary(
                Objects.requireNonNull(load.get(0)), load.get(1), load.get(2), checks)));
    return summaries;
  }

  /** Returns the attempts that the directory run {@code projectRunId} has made, in start order. */
  public List<ProjectMapping> listProjectMappings(long projectRunId) {
    return runLog.executeQuery(
        "SELECT * FROM attempts WHERE project_run = ? ORDER BY julianday(started), run, number",
        row ->
            new ProjectMapping(
                Objects.requireNonNull(findRun(row.getLong("run"))),
                readAttempt(row),
                listAssertions(row.getLong("run"), row.getInt("number"))),
        projectRunId);
  }

  private List<AssertionResult> listAssertions(long runId, int attempt) {
    return runLog.executeQuery(
        """
        SELECT title, CASE WHEN max(assertion = 'failed') THEN 'failed' WHEN max(assertion = 'warned') THEN 'warned' ELSE 'passed' END
        FROM statements WHERE run = ? AND attempt = ? AND assertion IS NOT NULL
        GROUP BY title ORDER BY min(id)\
        """,
        row -> new AssertionResult(row.getString(1).replaceFirst("^ASSERT ", ""), row.getString(2)),
        runId,
        attempt);
  }

  /** Returns up to {@code limit} statements of a run with an id above {@code afterId}, in order. */
  public List<StatementSummary> listStatements(long runId, long afterId, int limit) {
    return queryStatements(
        "id IN (SELECT id FROM statements WHERE run = ? AND id > ? ORDER BY id LIMIT ?) ORDER BY id",
        runId,
        afterId,
        limit);
  }

  public @Nullable StatementSummary findStatement(long statementId) {
    return queryStatements("id = ?", statementId).stream().findFirst().orElse(null);
  }

  /** Returns the statements that are executing in {@code context}, oldest first. */
  public List<StatementSummary> listRunningStatements(String context) {
    return queryStatements(
        "status = 'running' AND run IN (SELECT id FROM runs WHERE status = 'running' AND context = ?) ORDER BY id",
        context);
  }

  private List<StatementSummary> queryStatements(String condition, Object... values) {
    return runLog.executeQuery(
        "SELECT id, run, attempt, place, iteration, title, status, assertion, started, millis,"
            + " plan IS NOT NULL OR plan_json IS NOT NULL AS has_plan, "
            + COUNT_COLUMNS
            + " FROM statements WHERE "
            + condition,
        row ->
            new StatementSummary(
                row.getLong("id"),
                row.getLong("run"),
                row.getInt("attempt"),
                row.getString("place"),
                row.getString("iteration"),
                row.getString("title"),
                row.getString("status"),
                row.getString("assertion"),
                Instant.parse(row.getString("started")),
                readMillis(row),
                readRowCounts(row, row.findColumn("rows_read")),
                row.getBoolean("has_plan")),
        values);
  }

  /** Returns the plan of {@code statement}, which must have one. */
  public StoredPlan getPlan(StatementSummary statement) {
    return runLog
        .executeQuery(
            "SELECT plan, plan_json FROM statements WHERE id = ?",
            row ->
                row.getString(2) == null
                    ? new StoredPlan(null, row.getString(1))
                    : StoredPlan.fromJson(row.getString(2)),
            statement.id())
        .getFirst();
  }
}
