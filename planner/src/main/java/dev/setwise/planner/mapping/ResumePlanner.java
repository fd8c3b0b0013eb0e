package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.runlog.RunLog;
import dev.setwise.planner.runlog.RunLogWriter;
import dev.setwise.planner.runlog.RunParameters;
import dev.setwise.planner.runlog.RunRequest;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Determines from the run log which mappings start a new run, which are resumed, and which are
 * complete.
 */
final class ResumePlanner {
  record ScheduledRun(
      ParsedMapping mapping,
      RunLogWriter runLogWriter,
      Map<String, Literal> parameters,
      Instant runTime,
      boolean resumed) {}

  private final RunLog runLog;
  private final Context context;
  private final MappingRunner.RunSettings settings;
  private final MappingRunner.ProgressListener listener;
  private final RunRequestFactory requestFactory;

  ResumePlanner(RunLog runLog, MappingRunner runner, RunRequestFactory requestFactory) {
    this.runLog = runLog;
    this.context = runner.engine.getContext();
    this.settings = runner.settings;
    this.listener = runner.listener;
    this.requestFactory = requestFactory;
  }

  /**
   * Decides how {@code mapping} runs, and returns the action that registers it in the run log. It
   * returns null if the mapping has nothing to resume.
   */
  @Nullable Supplier<ScheduledRun> planRun(
      String key,
      ParsedMapping mapping,
      Map<String, ? extends @Nullable Object> suppliedValues,
      Instant now) {
    RunLog.RunSummary lastRun = runLog.findLatestRun(key, context.getName());
    boolean isUnfinished =
        lastRun != null
            && !lastRun.status().equals("succeeded")
            && !lastRun.status().equals("abandoned");
    CommitRecovery recovery = lastRun != null && isUnfinished ? recoverRun(lastRun, mapping) : null;
    if (lastRun == null || settings.startMode() != MappingRunner.StartMode.RESUME) {
      RunParameters parameters = RunParameters.of(context.getParameters(), suppliedValues);
      return () ->
          registerRun(
              mapping, requestFactory.createRequest(key, now, parameters, null), lastRun, recovery);
    } else if (recovery == null || recovery.isComplete()) {
      listener.onAlreadySucceeded(mapping.name());
      listener.onMessage(
          mapping.name()
              + " has nothing to resume: run "
              + lastRun.id()
              + ", of "
              + lastRun.started()
              + ", succeeded.");
      return null;
    }
    RunParameters parameters = restoreParameters(lastRun, suppliedValues, recovery.isPartial());
    if (recovery.isPartial()) {
      return () ->
          new ScheduledRun(
              mapping,
              runLog.resumeRun(lastRun.id(), parameters, requestFactory.getProjectRunId()),
              parameters.values(),
              lastRun.clock(),
              true);
    }
    return () ->
        registerRun(
            mapping,
            requestFactory.createRequest(key, lastRun.clock(), parameters, lastRun.id()),
            lastRun,
            recovery);
  }

  /** Returns the recorded parameters of {@code lastRun}, with the secrets supplied again. */
  private RunParameters restoreParameters(
      RunLog.RunSummary lastRun,
      Map<String, ? extends @Nullable Object> suppliedValues,
      boolean isPartial) {
    for (String name : lastRun.parameters().suppliedSecretNames()) {
      if (!suppliedValues.containsKey(name)) {
        throw new SetwiseException(
                SqlState.UNDEFINED_PARAMETER,
                "run "
                    + lastRun.id()
                    + " used the secret parameter :"
                    + name
                    + ", which is not logged")
            .withHint("Supply it again with -p " + name + "=VALUE.");
      }
    }
    RunParameters parameters = RunParameters.of(context.getParameters(), suppliedValues);
    Map<String, Literal> values = new LinkedHashMap<>(parameters.values());
    lastRun
        .parameters()
        .values()
        .forEach((name, recordedValue) -> {
          if (!suppliedValues.containsKey(name)) {
            values.put(name, recordedValue);
          } else if (isPartial && !recordedValue.equals(values.get(name))) {
            throw new SetwiseException(
                    SqlState.INVALID_PARAMETER_VALUE,
                    "run " + lastRun.id() + " used a different value for parameter :" + name)
                .withHint("A resumed run reuses its recorded parameters. Omit :" + name + ".");
          }
        });
    return new RunParameters(values, parameters.suppliedSecretNames());
  }

  /**
   * Determines what {@code lastRun} has committed, and fails if a new run would repeat it without
   * {@code --restart}.
   */
  private CommitRecovery recoverRun(RunLog.RunSummary lastRun, ParsedMapping mapping) {
    RunLogWriter runLogWriter = runLog.createWriter(lastRun.id());
    ResumeFileStore resumeFiles = new ResumeFileStore(settings.stateDirectory(), lastRun.id());
    CommitRecovery recovery =
        new CommitRecovery(context, runLogWriter, resumeFiles)
            .resolveInDoubtCommits(settings.assumedOutcomes());
    if (recovery.isComplete()) {
      runLogWriter.markEnded("succeeded", 0, null);
      resumeFiles.deleteFile("");
    } else if (!lastRun.status().equals("skipped")) {
      runLogWriter.markEnded(
          recovery.isPartial() ? "partial" : lastRun.error() != null ? "failed" : "killed",
          0,
          null);
    }
    if (recovery.isPartial()
        && settings.startMode() == MappingRunner.StartMode.PLAIN
        && !NewFilesStep.canRestart(mapping, recovery, context)) {
      throw new SetwiseException(
              SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
              "run " + lastRun.id() + " of " + lastRun.mapping() + " is partially committed")
          .withHint(
              recovery.describeOutcome()
                  + " Use --resume to complete the run, or --restart to repeat the entire mapping.");
    } else if (settings.startMode() == MappingRunner.StartMode.RESUME) {
      recovery.requireKnownOutcome();
    }
    return recovery;
  }

  private ScheduledRun registerRun(
      ParsedMapping mapping,
      RunRequest request,
      RunLog.@Nullable RunSummary lastRun,
      @Nullable CommitRecovery recovery) {
    if (lastRun != null && recovery != null && !(settings.dryRun() && recovery.isPartial())) {
      recovery.dropCreatedTables();
      if (recovery.isPartial()) {
        runLog.createWriter(lastRun.id()).markEnded("abandoned", 0, null);
      }
      new ResumeFileStore(settings.stateDirectory(), lastRun.id()).deleteFile("");
    }
    return new ScheduledRun(
        mapping, runLog.addRun(request), request.parameters().values(), request.clock(), false);
  }
}
