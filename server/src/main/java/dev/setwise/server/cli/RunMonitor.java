package dev.setwise.server.cli;

import dev.setwise.core.error.Notice;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.mapping.BoundMappingStatement;
import dev.setwise.planner.mapping.MappingRunner;
import dev.setwise.planner.project.ProjectRunner;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.server.cli.MappingReport.Status;
import dev.setwise.server.lineage.LineageEmitter;
import dev.setwise.server.lineage.LineageRun;
import dev.setwise.server.output.OutputFormat;
import dev.setwise.topology.Context;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** Receives the events of a run, and passes them to the terminal, the summary and OpenLineage. */
final class RunMonitor implements ProjectRunner.ProjectListener, AutoCloseable {
  /**
   * How a run is reported.
   *
   * @param isParallel whether several mappings may print at once
   * @param printsStackTraces whether {@code --debug} is set
   */
  record ReportSettings(
      OutputFormat format,
      MappingRunner.RunSettings run,
      boolean isParallel,
      boolean printsStackTraces) {}

  private final long startNanos = System.nanoTime();
  private final CommandEnvironment terminal;
  private final ReportSettings settings;
  private final @Nullable JsonSummaryWriter summaryWriter;
  private final ProgressReporter progress;
  private final Map<String, MappingReport> reports = new LinkedHashMap<>();
  private final Map<String, MappingListener> activeMappings = new ConcurrentHashMap<>();
  private final List<Notice> runWarnings = new CopyOnWriteArrayList<>();
  private @Nullable LineageEmitter lineageEmitter;
  private ZoneId zone = ZoneOffset.UTC;

  RunMonitor(
      CommandEnvironment terminal,
      ReportSettings settings,
      @Nullable JsonSummaryWriter summaryWriter) {
    this.terminal = terminal;
    this.settings = settings;
    this.summaryWriter = summaryWriter;
    this.progress = new ProgressReporter(terminal);
  }

  /** Starts monitoring a run in {@code context}, which must stay open until {@link #close}. */
  RunMonitor openContext(Context context) {
    zone = context.getZone();
    if (!settings.run().dryRun() && !terminal.env().getOrDefault("OPENLINEAGE_URL", "").isEmpty()) {
      lineageEmitter = new LineageEmitter(context, terminal.env(), this::addRunWarning);
    }
    return this;
  }

  synchronized MappingReport getReport(String mapping) {
    return reports.computeIfAbsent(mapping, MappingReport::new);
  }

  synchronized List<MappingReport> getReports() {
    return List.copyOf(reports.values());
  }

  long countMappings(Status status) {
    return getReports().stream().filter(report -> report.status == status).count();
  }

  RowCounts getTotalCounts() {
    return getReports().stream()
        .map(report -> report.counts)
        .reduce(RowCounts.NONE, RowCounts::addCounts);
  }

  double getElapsedMillis() {
    return (System.nanoTime() - startNanos) / 1e6;
  }

  List<Notice> getRunWarnings() {
    return runWarnings;
  }

  /** Prints and records a warning that concerns no single mapping. */
  void addRunWarning(Notice warning) {
    runWarnings.add(warning);
    onMessage(warning.formatWarning());
  }

  @Override
  public void onOrdered(Map<String, List<String>> predecessorsByMapping) {
    predecessorsByMapping.forEach(
        (mapping, predecessors) -> getReport(mapping).predecessors = predecessors);
    if (settings.run().dryRun()) {
      onMessage("Order:");
      int number = 0;
      for (MappingReport report : getReports()) {
        String after =
            report.predecessors.isEmpty()
                ? ""
                : ", after " + String.join(", ", report.predecessors);
        onMessage("  " + ++number + ". " + report.name + after);
      }
    }
  }

  @Override
  public MappingRunner.ProgressListener createProgressListener() {
    return new MappingListener();
  }

  @Override
  public void onMappingFailed(String mapping, Throwable failure) {
    recordFailure(mapping, failure);
    synchronized (progress) {
      progress.clearLine();
      terminal
          .err()
          .println(
              "error: "
                  + DisplayFormatter.escapeControlCharacters(mapping)
                  + ": "
                  + Main.formatFailure(failure));
      if (settings.printsStackTraces()) {
        failure.printStackTrace(terminal.err());
      }
    }
  }

  /** Attributes {@code failure}, which has ended the run, to the mappings that were running. */
  void onRunFailed(Throwable failure) {
    activeMappings.keySet().forEach(mapping -> recordFailure(mapping, failure));
  }

  private void recordFailure(String mapping, Throwable failure) {
    MappingReport report = getReport(mapping);
    report.status = Status.FAILED;
    report.error = Main.translateFailure(failure);
    MappingListener listener = activeMappings.get(mapping);
    if (listener != null) {
      listener.finishMapping();
    }
  }

  @Override
  public void onMappingSkipped(String mapping, String failedMapping) {
    getReport(mapping).failedMapping = failedMapping;
    onMessage(mapping + " is skipped, because " + failedMapping + " failed.");
  }

  @Override
  public void onMessage(String text) {
    progress.printLine(text);
  }

  @Override
  public void close() {
    progress.clearLine();
    if (lineageEmitter != null) {
      lineageEmitter.close();
    }
  }

  /** Monitors the mappings that one runner executes, one after another. */
  private final class MappingListener implements MappingRunner.ProgressListener {
    private MappingReport report = new MappingReport("");
    private @Nullable LineageRun lineageRun;
    private long mappingStartNanos;

    @Override
    public void onMappingStarted(String name, long runId) {
      report = getReport(name);
      report.runId = runId;
      mappingStartNanos = System.nanoTime();
      activeMappings.put(name, this);
      progress.printLine(name + ", run " + runId);
      if (lineageEmitter != null) {
        lineageRun =
            lineageEmitter.startRun(MappingRunner.getMappingKey(settings.run(), Path.of(name)));
      }
    }

    @Override
    public void onAlreadySucceeded(String name) {
      getReport(name).status = Status.SUCCEEDED;
    }

    @Override
    public void onMappingFinished(RowCounts counts) {
      report.status = Status.SUCCEEDED;
      report.counts = counts;
      finishMapping();
    }

    void finishMapping() {
      activeMappings.remove(report.name);
      report.millis = (System.nanoTime() - mappingStartNanos) / 1e6;
      if (lineageRun != null) {
        lineageRun.finishRun(report.error);
      }
    }

    @Override
    public void onRetry() {
      report.statements.clear();
      report.warnings.clear();
    }

    @Override
    public void onStatementStarted(String title) {
      if (!settings.isParallel()) {
        progress.startStatement(title);
      }
    }

    @Override
    public void onStatementBound(BoundMappingStatement statement) {
      if (lineageRun != null) {
        lineageRun.addStatement(statement);
      }
    }

    @Override
    public void onRowsTransferred(long rowCount) {
      if (!settings.isParallel()) {
        progress.addRows(rowCount);
      }
    }

    @Override
    public void onStatementFinished(String title, RowCounts counts, double millis) {
      if (summaryWriter != null) {
        report.statements.add(new MappingReport.StatementReport(title, counts, millis));
      }
      String outcome = title.startsWith("ASSERT ") ? "checked" : counts.toCompactString();
      onMessage("  " + title + ": " + outcome + " in " + DisplayFormatter.formatDuration(millis));
    }

    @Override
    public void onResult(StatementResult result) {
      synchronized (progress) {
        progress.clearLine();
        try {
          if (summaryWriter != null) {
            summaryWriter.writeResult(report.name, result, zone);
          } else {
            settings.format().printResult(result, zone, terminal.out());
          }
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
      }
    }

    @Override
    public void onNotice(Notice notice) {
      report.warnings.add(notice);
      synchronized (progress) {
        onMessage(notice.formatWarning());
        notice.details().forEach(line -> progress.printLine("  " + line));
      }
    }

    @Override
    public void onMessage(String text) {
      progress.printLine(
          settings.isParallel() && !report.name.isEmpty()
              ? report.name + ": " + text.strip()
              : text);
    }
  }
}
