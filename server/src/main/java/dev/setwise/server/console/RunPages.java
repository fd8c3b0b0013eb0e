package dev.setwise.server.console;

import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.query.ActiveStatementRegistry;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.runlog.LogRedactor;
import dev.setwise.planner.runlog.RunDetails;
import dev.setwise.planner.runlog.RunFilter;
import dev.setwise.planner.runlog.RunLog;
import dev.setwise.planner.runlog.RunLog.RunSummary;
import dev.setwise.planner.runlog.RunLogReader;
import dev.setwise.planner.runlog.StatementSummary;
import dev.setwise.planner.runlog.StoredPlan;
import dev.setwise.server.console.WebConsole.Page;
import dev.setwise.server.html.PlanDiagram;
import dev.setwise.spi.SetwiseException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Renders the run log of one context: its runs, one run, one mapping's history, or one plan. */
final class RunPages {
  private static final int RUNS_PER_PAGE = 50;
  private static final int STATEMENTS_PER_PAGE = 200;
  private static final int HISTORY_LENGTH = 30;

  /** A statement that is executing, and the mapping that it belongs to. */
  public record RunningStatement(String mapping, StatementSummary statement) {}

  /** A statement that a client of this server is executing, without its literals. */
  public record ClientStatement(String userName, String sql, Instant started, double millis) {}

  /** One bar of a timeline. {@code start} and {@code length} are fractions of the whole run. */
  public record TimelineEntry(RunDetails.ProjectMapping mapping, double start, double length) {}

  private final Path stateDirectory;
  private final String context;
  private final ActiveStatementRegistry activeStatements;

  RunPages(Path stateDirectory, Engine engine) {
    this.stateDirectory = stateDirectory;
    this.context = engine.getContext().getName();
    this.activeStatements = engine.getActiveStatements();
  }

  Page renderPage(String path, Map<String, String> queryParameters) {
    // Opening the log would create it.
    if (!RunLog.hasLogFile(stateDirectory)) {
      if (!path.equals("/runs")) {
        throw WebConsole.createNotFoundError("run");
      }
      return createPage("Runs", "runs", createListModel(queryParameters));
    }
    try (RunLog log = RunLog.openLog(stateDirectory)) {
      RunLogReader reader = log.createReader();
      return switch (path) {
        case "/runs" -> renderRunList(reader, queryParameters);
        case "/run" -> renderRun(reader, queryParameters);
        case "/runs/mapping" -> renderHistory(reader, queryParameters.getOrDefault("name", ""));
        case "/runs/statement" -> renderStatement(reader, parseId(queryParameters, "id", 0));
        default -> throw WebConsole.createNotFoundError("page");
      };
    }
  }

  private static Page createPage(String title, String templateName, Map<String, ?> model) {
    Map<String, Object> styledModel = new HashMap<>(model);
    styledModel.put("stylesheet", "console/runs.css");
    return new Page(title, "console/" + templateName + ".ftlh", styledModel);
  }

  private static long parseId(Map<String, String> queryParameters, String name, long defaultId) {
    String text = queryParameters.getOrDefault(name, "");
    if (!text.matches("\\d{0,18}")) {
      throw WebConsole.createNotFoundError("page");
    }
    return text.isEmpty() ? defaultId : Long.parseLong(text);
  }

  /** Returns the model of a list without runs. */
  private Map<String, Object> createListModel(Map<String, String> queryParameters) {
    Map<String, String> filter = new HashMap<>();
    for (String name : List.of("mapping", "status", "since", "until")) {
      filter.put(name, queryParameters.getOrDefault(name, ""));
    }
    return new HashMap<>(
        Map.of(
            "filterValues", filter,
            "statuses", RunFilter.STATUSES,
            "isFirstPage", queryParameters.getOrDefault("before", "").isEmpty(),
            "runs", List.of(),
            "runningStatements", List.of(),
            "clientStatements", listClientStatements()));
  }

  private List<ClientStatement> listClientStatements() {
    LogRedactor redactor = new LogRedactor(List.of());
    return activeStatements.listStatements().stream()
        .map(statement ->
            new ClientStatement(
                statement.userName(),
                redactor.redactSql(statement.sql(), ""),
                statement.started(),
                (double) Duration.between(statement.started(), Instant.now()).toMillis()))
        .toList();
  }

  private Page renderRunList(RunLogReader reader, Map<String, String> queryParameters) {
    Map<String, Object> model = createListModel(queryParameters);
    RunFilter filter;
    try {
      filter =
          RunFilter.parseFilter(
              context,
              queryParameters.get("mapping"),
              queryParameters.get("status"),
              queryParameters.get("since"),
              queryParameters.get("until"));
    } catch (SetwiseException e) {
      model.put("filterError", e.getMessage());
      return createPage("Runs", "runs", model);
    }
    List<RunSummary> runs =
        reader.listRuns(
            filter, parseId(queryParameters, "before", Long.MAX_VALUE), RUNS_PER_PAGE + 1);
    model.put("runs", runs.stream().limit(RUNS_PER_PAGE).toList());
    model.put("hasNextPage", runs.size() > RUNS_PER_PAGE);
    model.put(
        "runningStatements",
        reader.listRunningStatements(context).stream()
            .map(statement ->
                new RunningStatement(getRun(reader, statement.runId()).mapping(), statement))
            .toList());
    return createPage("Runs", "runs", model);
  }

  /** A run of another context is indistinguishable from one that does not exist. */
  private RunSummary getRun(RunLogReader reader, long runId) {
    RunSummary run = reader.findRun(runId);
    if (run == null || !run.context().equals(context)) {
      throw WebConsole.createNotFoundError("run");
    }
    return run;
  }

  private Page renderRun(RunLogReader reader, Map<String, String> queryParameters) {
    RunSummary run = getRun(reader, parseId(queryParameters, "id", 0));
    long afterId = parseId(queryParameters, "after", 0);
    List<StatementSummary> statements =
        reader.listStatements(run.id(), afterId, STATEMENTS_PER_PAGE + 1);
    return createPage(
        "Run " + run.id() + ": " + run.formatStatus(),
        "run",
        Map.of(
            "details", reader.getDetails(run),
            "statements", statements.stream().limit(STATEMENTS_PER_PAGE).toList(),
            "isFirstPage", afterId == 0,
            "hasNextPage", statements.size() > STATEMENTS_PER_PAGE,
            "timeline", buildTimeline(run, reader.listProjectMappings(run.id()))));
  }

  private static List<TimelineEntry> buildTimeline(
      RunSummary run, List<RunDetails.ProjectMapping> mappings) {
    double totalMillis = Math.max(run.millis(), 1);
    for (RunDetails.ProjectMapping mapping : mappings) {
      totalMillis =
          Math.max(
              totalMillis, getOffsetMillis(run.started(), mapping) + mapping.attempt().millis());
    }
    double scale = 1 / totalMillis;
    return mappings.stream()
        .map(mapping ->
            new TimelineEntry(
                mapping,
                getOffsetMillis(run.started(), mapping) * scale,
                mapping.attempt().millis() * scale))
        .toList();
  }

  private static double getOffsetMillis(Instant runStart, RunDetails.ProjectMapping mapping) {
    return Math.max(0, Duration.between(runStart, mapping.attempt().started()).toMillis());
  }

  private Page renderHistory(RunLogReader reader, String mapping) {
    List<RunSummary> runs = reader.listMappingRuns(mapping, context, HISTORY_LENGTH);
    if (runs.isEmpty()) {
      throw WebConsole.createNotFoundError("mapping in the run log");
    }
    return createPage(mapping, "run-history", Map.of("runs", runs));
  }

  private Page renderStatement(RunLogReader reader, long statementId) {
    StatementSummary statement = reader.findStatement(statementId);
    RunSummary run = getRun(reader, statement == null ? 0 : statement.runId());
    Map<String, Object> model =
        new HashMap<>(Map.of("run", run, "statement", Objects.requireNonNull(statement)));
    if (statement.hasPlan()) {
      StoredPlan plan = reader.getPlan(statement);
      PlanNode tree = plan.tree();
      if (tree == null) {
        model.put("planText", plan.text());
      } else {
        model.put("diagram", PlanDiagram.of(tree));
      }
    }
    return createPage(statement.title(), "run-statement", model);
  }
}
