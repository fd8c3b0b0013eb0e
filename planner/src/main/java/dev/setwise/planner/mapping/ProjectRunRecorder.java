package dev.setwise.planner.mapping;

import dev.setwise.planner.runlog.RunLog;
import dev.setwise.planner.runlog.RunLogWriter;
import dev.setwise.planner.runlog.RunParameters;
import dev.setwise.planner.runlog.RunRequest;
import dev.setwise.spi.SetwiseException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Records the run of a directory in the run log, as the parent of its mappings' runs. */
public final class ProjectRunRecorder {
  private final MappingRunner.RunSettings settings;
  private final String context;
  private final Path directory;
  private final RunParameters parameters;
  private @Nullable RunLog runLog;
  private long runId;

  public ProjectRunRecorder(
      MappingRunner.RunSettings settings,
      String context,
      Path directory,
      Map<String, String> parameters) {
    this.settings = settings;
    this.context = context;
    this.directory = directory;
    this.parameters = RunParameters.of(Map.of(), parameters);
  }

  /** Runs {@code project}, and records its outcome. */
  public void recordRun(Runnable project) {
    try (RunLog log = RunLog.openLog(settings.stateDirectory())) {
      long startNanos = System.nanoTime();
      RunLogWriter writer =
          log.addRun(createRequest(MappingRunner.getMappingKey(settings, directory) + "/", null));
      writer.markStarted();
      runLog = log;
      runId = writer.getRunId();
      try {
        project.run();
      } catch (RuntimeException | Error e) {
        try {

          writer.markFailed(
              "failed",
              (System.nanoTime() - startNanos) / 1e6,
              MappingExecution.toSetwiseException(e));
        } catch (SetwiseException logError) {
          e.addSuppressed(logError);
        }
        throw e;
      }
      List<String> failedMappings =
          log.createReader().listProjectMappings(runId).stream()
              .filter(mapping -> List.of("failed", "partial").contains(mapping.attempt().status()))
              .map(mapping -> mapping.run().mapping())
              .toList();
      writer.markEnded(
          failedMappings.isEmpty() ? "succeeded" : "failed",
          (System.nanoTime() - startNanos) / 1e6,
          failedMappings.isEmpty() ? null : String.join(", ", failedMappings) + " failed");
    }
  }

  /**
   * Records that {@code file} is not run. It must be called on the thread of {@link #recordRun}.
   */
  public void recordSkippedMapping(Path file, Path failedFile) {
    Objects.requireNonNull(runLog)
        .addUnscheduledRun(createRequest(MappingRunner.getMappingKey(settings, file), runId))
        .markEnded("skipped", 0, MappingRunner.getMappingKey(settings, failedFile) + " failed");
  }

  private RunRequest createRequest(String key, @Nullable Long projectRunId) {
    return new RunRequest(
        key,
        context,
        settings.dryRun(),
        Instant.now(),
        parameters,
        projectRunId,
        null,
        formatResumeCommand());
  }

  long getRunId() {
    return runId;
  }

  String formatResumeCommand() {
    // The project's state file has the parameters.
    return settings.formatResumeCommand(
        context, RunParameters.of(Map.of(), Map.of()), List.of(directory));
  }
}
