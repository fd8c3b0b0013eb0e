package dev.setwise.planner.mapping;

import dev.setwise.planner.runlog.RunParameters;
import dev.setwise.planner.runlog.RunRequest;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Creates the run log's requests for the mappings of one command.
 *
 * @param files all of the command's mappings, which a resumption must name again
 * @param project the run of the directory that they belong to
 */
record RunRequestFactory(
    MappingRunner.RunSettings settings,
    String context,
    List<Path> files,
    @Nullable ProjectRunRecorder project) {
  RunRequest createRequest(
      String key, Instant clock, RunParameters parameters, @Nullable Long resumedRunId) {
    return new RunRequest(
        key,
        context,
        settings.dryRun(),
        clock,
        parameters,
        getProjectRunId(),
        resumedRunId,
        project == null
            ? settings.formatResumeCommand(context, parameters, files)
            : project.formatResumeCommand());
  }

  @Nullable Long getProjectRunId() {
    return project == null ? null : project.getRunId();
  }
}
