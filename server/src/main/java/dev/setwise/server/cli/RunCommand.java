package dev.setwise.server.cli;

import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.mapping.MappingRunner;
import dev.setwise.planner.project.MappingProject;
import dev.setwise.planner.project.ProjectRunner;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.runlog.RunLog;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.server.output.OutputFormat;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "run",
    description = "Run mappings: files in the given order, or a directory in dependency order.",
    footer = {
      "  setwise run -c test --dry-run customers.sql",
      "  setwise run -c prod -p day=2026-03-01 dimensions.sql facts.sql",
      "  setwise run -c prod --resume dimensions.sql facts.sql",
      "  setwise run -c prod --jobs 4 --select +dm.sales+ mappings",
      "  setwise run -c prod --from-failure mappings"
    })
final class RunCommand extends ContextCommand {
  @Parameters(
      paramLabel = "FILE.sql|DIRECTORY",
      arity = "1..*",
      description = "The mappings, or one directory of them.")
  List<Path> files = List.of();

  @Option(
      names = "--select",
      order = 10,
      split = ",",
      paramLabel = "NAME",
      description =
          "In a directory: only this table or mapping. +NAME adds what is upstream, and NAME+ what is downstream.")
  List<String> selectors = new ArrayList<>();

  @Option(
      names = {"-j", "--jobs"},
      order = 11,
      paramLabel = "N",
      description = "In a directory: run up to N mappings at once (default: 1).")
  int maxJobs = 1;

  @Option(
      names = "--from-failure",
      order = 12,
      description = "In a directory: only what failed or was skipped in the last run.")
  boolean fromFailure;

  @Option(names = "--dry-run", order = 1, description = "Report the counts, and keep nothing.")
  boolean dryRun;

  @Option(names = "--create", order = 2, description = "Create a target that is missing.")
  boolean create;

  @Option(
      names = "--resume",
      order = 3,
      description = "Do only what the last run has not committed.")
  boolean resume;

  @Option(
      names = "--restart",
      order = 4,
      description = "Run all of it again, even after a partial commit.")
  boolean restart;

  @Option(
      names = "--keep-work",
      order = 5,
      description = "Keep each flow as a CSV file, to be inspected.")
  boolean keepWork;

  @Option(
      names = "--assume-committed",
      order = 6,
      paramLabel = "SERVER",
      description = "With --resume: this server's part is done.")
  List<String> assumedCommitted = new ArrayList<>();

  @Option(
      names = "--assume-rolled-back",
      order = 7,
      paramLabel = "SERVER",
      description = "With --resume: this server's last commit did not happen.")
  List<String> assumedRolledBack = new ArrayList<>();

  @Option(
      names = "--format",
      order = 8,
      paramLabel = "FORMAT",
      description = "table or csv for the rows of a SELECT, or json for those and a summary.")
  OutputFormat format = OutputFormat.TABLE;

  @Mixin StateOption stateOption = new StateOption();

  @Override
  protected int runCommand(CommandEnvironment terminal) throws IOException {
    boolean isProject = validateArguments();
    MappingRunner.RunSettings settings = buildSettings(terminal);
    SessionOptions options = getSessionOptions();
    JsonSummaryWriter summaryWriter =
        format == OutputFormat.JSON ? new JsonSummaryWriter(terminal.out()) : null;
    RunMonitor monitor =
        new RunMonitor(
            terminal,
            new RunMonitor.ReportSettings(format, settings, maxJobs > 1 && !dryRun, debug),
            summaryWriter);
    terminal.signalHandler().setShutdownTimeout(Duration.ofSeconds(60));
    SetwiseException error = null;
    try (Engine engine = createEngine(terminal);
        var _ = monitor.openContext(engine.getContext())) {
      try {
        if (isProject) {
          runProject(engine, options, settings, monitor, terminal);
        } else {
          runFiles(engine, options, settings, monitor, terminal);
        }
      } catch (RuntimeException | Error e) {
        monitor.onRunFailed(e);
        throw e;
      }
      return reportTotals(monitor, isProject);
    } catch (RuntimeException | Error e) {
      error = Main.translateFailure(e);
      throw e;
    } finally {
      if (summaryWriter != null) {
        summaryWriter.writeSummary(monitor, dryRun, error);
      }
    }
  }

  private void runProject(
      Engine engine,
      SessionOptions options,
      MappingRunner.RunSettings settings,
      RunMonitor monitor,
      CommandEnvironment terminal) {
    ProjectRunner.ProjectRequest request =
        new ProjectRunner.ProjectRequest(
            files.getFirst(), parameters, selectors, maxJobs, fromFailure || resume);
    ProjectRunner runner = new ProjectRunner(engine, options, settings, request, monitor);
    terminal.signalHandler().setCancelAction(runner::cancelRun);
    runner.runProject();
  }

  private void runFiles(
      Engine engine,
      SessionOptions options,
      MappingRunner.RunSettings settings,
      RunMonitor monitor,
      CommandEnvironment terminal) {
    MappingRunner runner =
        new MappingRunner(engine, options, settings, monitor.createProgressListener());
    runner.enableRetries();
    terminal.signalHandler().setCancelAction(runner::cancelRun);
    files.forEach(file -> monitor.getReport(file.toString()));
    if (files.size() > 1) {
      MappingProject.checkOrder(engine.getContext(), files, parameters)
          .forEach(monitor::addRunWarning);
    }
    runner.runMappings(files, getParameters());
  }

  /** Prints the closing line, and returns the exit status. */
  private int reportTotals(RunMonitor monitor, boolean isProject) {
    RowCounts counts = monitor.getTotalCounts();
    double millis = monitor.getElapsedMillis();
    long failedCount = monitor.countMappings(MappingReport.Status.FAILED);
    long succeededCount = monitor.countMappings(MappingReport.Status.SUCCEEDED);
    String outcome =
        failedCount > 0
            ? "%d failed, %d skipped, %d succeeded: "
                .formatted(
                    failedCount,
                    monitor.countMappings(MappingReport.Status.SKIPPED),
                    succeededCount)
            : (dryRun ? "Dry run, nothing kept: " : "Done: ")
                + (isProject
                    ? DisplayFormatter.formatCount((double) succeededCount, "mapping") + ", "
                    : "");
    monitor.onMessage(
        outcome
            + counts
            + " in "
            + DisplayFormatter.formatDuration(millis)
            + ProgressReporter.formatRate(counts.read(), millis));
    if (failedCount > 0) {
      monitor.onMessage("Use --from-failure to run only what failed or was skipped.");
    }
    return failedCount > 0 ? 1 : 0;
  }

  /** Checks the arguments that concern directories, and returns whether a directory is run. */
  private boolean validateArguments() {
    boolean isProject = files.stream().anyMatch(Files::isDirectory);
    if (isProject && files.size() > 1) {
      throw createUsageError("specify either one directory or a list of files");
    } else if (maxJobs < 1) {
      throw createUsageError("--jobs must be at least 1, but is " + maxJobs);
    } else if (!isProject && (maxJobs > 1 || fromFailure || !selectors.isEmpty())) {
      throw createUsageError(
          "--select, --jobs and --from-failure require a directory, and "
              + files.getFirst()
              + " is not one");
    }
    return isProject;
  }

  private MappingRunner.RunSettings buildSettings(CommandEnvironment terminal) {
    Map<String, Boolean> assumedOutcomes = new HashMap<>();
    assumedCommitted.forEach(server -> assumedOutcomes.put(server, true));
    assumedRolledBack.forEach(server -> assumedOutcomes.put(server, false));
    if (resume && (restart || dryRun)) {
      throw createUsageError("--resume cannot be combined with --restart or --dry-run");
    } else if (!assumedOutcomes.isEmpty()
        && (!(resume || fromFailure)
            || !Collections.disjoint(assumedCommitted, assumedRolledBack))) {
      throw createUsageError(
          "--assume-committed and --assume-rolled-back require --resume, and cannot name the same server");
    } else if (!isContextChosen(terminal)) {
      throw createUsageError(
          "a command that writes needs -c, with one of "
              + String.join(", ", loadTopology(terminal).listContextNames()));
    }
    MappingRunner.StartMode startMode =
        resume
            ? MappingRunner.StartMode.RESUME
            : restart ? MappingRunner.StartMode.RESTART : MappingRunner.StartMode.PLAIN;
    return new MappingRunner.RunSettings(
        stateOption.resolveDirectory(topologyFile, terminal),
        startMode,
        dryRun,
        create,
        keepWork,
        assumedOutcomes,
        listResumeOptions(terminal));
  }

  /** Returns the options that locate the servers and the run log from any working directory. */
  private List<String> listResumeOptions(CommandEnvironment terminal) {
    List<String> options = new ArrayList<>();
    schemas.forEach((name, location) ->
        options.addAll(
            List.of(
                "-s",
                name
                    + "="
                    + (location.contains(":") ? location : Path.of(location).toAbsolutePath()))));
    Path topology =
        Objects.requireNonNullElse(topologyFile, DEFAULT_TOPOLOGY).toAbsolutePath().normalize();
    Path stateDirectory =
        stateOption.resolveDirectory(topologyFile, terminal).toAbsolutePath().normalize();
    if (schemas.isEmpty()) {
      options.addAll(List.of("-t", topology.toString()));
    }
    if (!schemas.isEmpty()
        || !stateDirectory.equals(topology.resolveSibling(RunLog.STATE_DIRECTORY_NAME))) {
      options.addAll(List.of("--state", stateDirectory.toString()));
    }
    return options;
  }
}
