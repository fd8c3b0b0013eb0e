package dev.setwise.server.cli;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.mapping.CompletedResult;
import dev.setwise.planner.runlog.RunDetails;
import dev.setwise.planner.runlog.RunFilter;
import dev.setwise.planner.runlog.RunLog;
import dev.setwise.planner.runlog.RunLogReader;
import dev.setwise.planner.runlog.StatementSummary;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.server.output.OutputFormat;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "log",
    description = "Show the latest runs or one run's errors and statements, or remove old runs.",
    footer = {
      "  setwise log -c prod --status failed --since 2026-03-01",
      "  setwise log 42 --plans",
      "  setwise log --prune --keep-days 90"
    })
final class LogCommand extends Subcommand {
  private static final List<String> COUNT_COLUMNS =
      List.of("read", "inserted", "updated", "deleted", "rejected");

  private static final int DEFAULT_KEEP_DAYS = 30;

  @Parameters(paramLabel = "RUN", arity = "0..1", description = "A run's number.")
  @Nullable Long run;

  @Option(
      names = {"-n", "--limit"},
      order = 1,
      paramLabel = "N",
      description = "How many runs (default: 20).")
  int limit = 20;

  @Option(names = "--plans", order = 2, description = "With a run: each statement's plan too.")
  boolean showPlans;

  @Option(
      names = "--format",
      order = 3,
      paramLabel = "FORMAT",
      description = "table, csv or json (default: table).")
  OutputFormat format = OutputFormat.TABLE;

  @Option(
      names = "--mapping",
      order = 4,
      paramLabel = "PATH",
      description = "Only the runs of this file, or of the files in this directory.")
  @Nullable String mapping;

  @Option(
      names = "--status",
      order = 5,
      paramLabel = "STATUS",
      description = "Only the runs with this status, such as failed, partial, killed or running.")
  @Nullable String status;

  @Option(
      names = "--since",
      order = 6,
      paramLabel = "DATE",
      description = "Only the runs that started on this day (UTC) or later.")
  @Nullable String since;

  @Option(
      names = "--until",
      order = 7,
      paramLabel = "DATE",
      description = "Only the runs that started on this day (UTC) or earlier.")
  @Nullable String until;

  @Option(
      names = "--before",
      order = 8,
      paramLabel = "RUN",
      description = "Only the runs with a lower number: the next page.")
  long beforeRun = Long.MAX_VALUE;

  @Option(
      names = "--prune",
      order = 9,
      description = "Remove old runs, except those that --resume needs.")
  boolean prune;

  @Option(
      names = "--keep-days",
      order = 10,
      paramLabel = "N",
      description = "With --prune: keep the runs of the last N days (default: 30).")
  @Nullable Integer keepDays;

  @Option(
      names = {"-t", "--topology"},
      order = 50,
      paramLabel = "FILE",
      description = "The topology that the log is beside.")
  @Nullable Path topology;

  @Option(
      names = {"-c", "--context"},
      order = 51,
      paramLabel = "NAME",
      description = "Only the runs in this context.")
  @Nullable String context;

  @Mixin StateOption stateOption = new StateOption();

  @Override
  protected int runCommand(CommandEnvironment terminal) throws IOException {
    RunFilter filter = validateArguments();
    Path stateDirectory = stateOption.resolveDirectory(topology, terminal);
    if (!RunLog.hasLogFile(stateDirectory) && run == null) {
      terminal.err().println("Nothing has run yet: " + stateDirectory + " has no run log.");
      return 0;
    } else if (!RunLog.hasLogFile(stateDirectory)) {
      throw new SetwiseException(SqlState.UNDEFINED_FILE, stateDirectory + " has no run log");
    }
    try (RunLog log = RunLog.openLog(stateDirectory)) {
      if (prune) {
        pruneRuns(terminal, log, filter);
      } else if (run == null) {
        printRuns(terminal, log.createReader(), filter);
      } else {
        printRun(terminal, log.createReader(), run);
      }
    }
    return 0;
  }

  private RunFilter validateArguments() {
    RunFilter filter;
    try {
      filter = RunFilter.parseFilter(context, mapping, status, since, until);
    } catch (SetwiseException e) {
      throw createUsageError("--" + e.getMessage());
    }
    boolean isPaged = beforeRun != Long.MAX_VALUE;
    boolean isFiltered = mapping != null || status != null || since != null || until != null;
    if (showPlans && run == null) {
      throw createUsageError("--plans needs a run's number");
    } else if (run != null && (prune || isPaged || isFiltered)) {
      throw createUsageError("a run's number cannot be combined with --prune or a filter");
    } else if (prune && isPaged) {
      throw createUsageError("--prune cannot be combined with --before");
    } else if (keepDays != null && !prune) {
      throw createUsageError("--keep-days requires --prune");
    } else if (keepDays != null && keepDays < 0) {
      throw createUsageError("--keep-days must be at least 0, but is " + keepDays);
    } else if (limit < 0) {
      throw createUsageError("--limit must be at least 0, but is " + limit);
    }
    return filter;
  }

  private void pruneRuns(CommandEnvironment terminal, RunLog log, RunFilter filter) {
    int dayCount = Objects.requireNonNullElse(keepDays, DEFAULT_KEEP_DAYS);
    int runCount = log.pruneRuns(filter, Instant.now().minus(Duration.ofDays(dayCount)));
    terminal
        .err()
        .printf(
            "Removed %s older than %s. The runs that --resume needs are kept.%n",
            DisplayFormatter.formatCount(runCount, "run"),
            DisplayFormatter.formatCount(dayCount, "day"));
  }

  private void printRuns(CommandEnvironment terminal, RunLogReader reader, RunFilter filter)
      throws IOException {
    List<RunLog.RunSummary> runs = reader.listRuns(filter, beforeRun, limit);
    printRunRows(terminal, runs);
    if (format == OutputFormat.TABLE
        && !runs.isEmpty()
        && !reader.listRuns(filter, runs.getLast().id(), 1).isEmpty()) {
      terminal.out().flush();
      terminal.err().println("For older runs, add --before " + runs.getLast().id() + ".");
    }
  }

  private void printRunRows(CommandEnvironment terminal, List<RunLog.RunSummary> runs)
      throws IOException {
    List<List<@Nullable Object>> rows = new ArrayList<>();
    for (RunLog.RunSummary summary : runs) {
      List<@Nullable Object> row =
          new ArrayList<>(
              List.of(summary.id(), summary.mapping(), summary.context(), summary.formatStatus()));
      // A directory has no counts, so that a column's sum counts each row once.
      addMeasures(
          row, summary.started(), summary.millis(), summary.isProject() ? null : summary.counts());
      List<String> parameters = summary.parameters().formatAssignments();
      row.add(summary.error());
      row.add(parameters.isEmpty() ? null : String.join(" ", parameters));
      rows.add(row);
    }
    Map<String, DataType> columns = createColumns("mapping", "context");
    columns.put("error", DataType.TEXT);
    columns.put("parameters", DataType.TEXT);
    printRows(terminal, columns, rows);
  }

  private void printRun(CommandEnvironment terminal, RunLogReader reader, long runId)
      throws IOException {
    RunLog.RunSummary summary = reader.findRun(runId);
    if (summary == null) {
      throw new SetwiseException(SqlState.UNDEFINED_OBJECT, "the log has no run " + runId);
    }
    RunReportFormatter report = new RunReportFormatter(reader.getDetails(summary));
    if (summary.isProject()) {
      List<RunDetails.ProjectMapping> mappings = reader.listProjectMappings(runId);
      printReport(terminal, report.formatReport(mappings));
      printRunRows(
          terminal, mappings.stream().map(RunDetails.ProjectMapping::run).distinct().toList());
    } else {
      printReport(terminal, report.formatReport(List.of()));
      printStatements(terminal, reader, runId);
    }
  }

  /** CSV and JSON output has only the rows. */
  private void printReport(CommandEnvironment terminal, String report) throws IOException {
    if (format == OutputFormat.TABLE) {
      terminal.out().write(report + "\n");
    } else {
      terminal.err().print(report);
    }
  }

  private void printStatements(CommandEnvironment terminal, RunLogReader reader, long runId)
      throws IOException {
    boolean hasPlanColumn = showPlans && format != OutputFormat.TABLE;
    List<StatementSummary> statements = reader.listStatements(runId, 0, Integer.MAX_VALUE);
    List<List<@Nullable Object>> rows = new ArrayList<>();
    for (StatementSummary statement : statements) {
      List<@Nullable Object> row =
          new ArrayList<>(
              List.of(runId, statement.sourcePosition(), statement.title(), statement.status()));
      addMeasures(row, statement.started(), statement.millis(), statement.counts());
      if (hasPlanColumn) {
        row.add(statement.hasPlan() ? reader.getPlan(statement).text() : null);
      }
      row.add((long) statement.attempt());
      row.add(statement.iteration());
      rows.add(row);
    }
    Map<String, DataType> columns = createColumns("place", "statement");
    if (hasPlanColumn) {
      columns.put("plan", DataType.TEXT);
    }
    columns.put("attempt", DataType.BIGINT);
    columns.put("iteration", DataType.TEXT);
    printRows(terminal, columns, rows);
    for (StatementSummary statement : statements) {
      if (showPlans && !hasPlanColumn && statement.hasPlan()) {
        terminal.out().write("\n" + reader.getPlan(statement).text());
      }
    }
  }

  private static void addMeasures(
      List<@Nullable Object> row, Instant started, double millis, @Nullable RowCounts counts) {
    row.add(started.truncatedTo(ChronoUnit.SECONDS));
    row.add(BigDecimal.valueOf(Math.round(millis), 3));
    row.addAll(
        counts == null
            ? Collections.<@Nullable Object>nCopies(COUNT_COLUMNS.size(), null)
            : List.of(
                counts.read(),
                counts.inserted(),
                counts.updated(),
                counts.deleted(),
                counts.rejected()));
  }

  /** Returns the leading columns, which runs and statements share except for two names. */
  private static Map<String, DataType> createColumns(String secondName, String thirdName) {
    Map<String, DataType> columns = new LinkedHashMap<>();
    columns.put("run", DataType.BIGINT);
    List.of(secondName, thirdName, "status").forEach(name -> columns.put(name, DataType.TEXT));
    columns.put("started", DataType.TIMESTAMPTZ);
    columns.put("seconds", DataType.ofDecimal(18, 3));
    COUNT_COLUMNS.forEach(name -> columns.put(name, DataType.BIGINT));
    return columns;
  }

  private void printRows(
      CommandEnvironment terminal, Map<String, DataType> columns, List<List<@Nullable Object>> rows)
      throws IOException {
    List<DataType> types = List.copyOf(columns.values());
    RowBatch batch = new RowBatch(types);
    rows.forEach(batch::appendRow);
    format.printResult(
        CompletedResult.of(List.copyOf(columns.keySet()), types, RowStream.of(List.of(batch))),
        ZoneOffset.UTC,
        terminal.out());
  }
}
