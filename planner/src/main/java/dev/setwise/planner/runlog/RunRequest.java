package dev.setwise.planner.runlog;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What is known about a run before it starts.
 *
 * @param mapping the key of the mapping, or of a directory with a final slash
 * @param clock the value of {@code now()}
 * @param projectRunId the run of the directory that starts it
 * @param resumedRunId the run that it repeats with {@code --resume}
 */
public record RunRequest(
    String mapping,
    String context,
    boolean dryRun,
    Instant clock,
    RunParameters parameters,
    @Nullable Long projectRunId,
    @Nullable Long resumedRunId,
    String resumeCommand) {}
