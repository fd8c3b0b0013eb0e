package dev.setwise.planner.mapping;

import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.Closeables;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.error.TransactionOutcome;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.mapping.ResumePlanner.ScheduledRun;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.planner.runlog.MappingLock;
import dev.setwise.planner.runlog.ResumeCommand;
import dev.setwise.planner.runlog.RunLog;
import dev.setwise.planner.runlog.RunParameters;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs mapping files in order, records them in the run log, and stops at the first failure. */
public final class MappingRunner {
  /** Specifies how to start a mapping whose last run did not succeed. */
  public enum StartMode {
    /** Starts a new run, unless the last run is partially committed. */
    PLAIN,
    /** Executes only what the last run has not committed, with that run's parameters and clock. */
    RESUME,
    /** Starts a new run unconditionally. */
    RESTART
  }

  /**
   * The settings of a run.
   *
   * @param stateDirectory the directory of the run log
   * @param createMissing whether a missing target is created
   * @param assumedOutcomes by server, whether an in-doubt commit is assumed to have succeeded
   * @param commandOptions the options that a command needs in order to resume the run, except -c
   */
  public record RunSettings(
      Path stateDirectory,
      StartMode startMode,
      boolean dryRun,
      boolean createMissing,
      boolean keepWork,
      Map<String, Boolean> assumedOutcomes,
      List<String> commandOptions) {
    public RunSettings(
        Path stateDirectory,
        StartMode startMode,
        boolean dryRun,
        boolean createMissing,
        boolean keepWork,
        Map<String, Boolean> assumedOutcomes) {
      this(stateDirectory, startMode, dryRun, createMissing, keepWork, assumedOutcomes, List.of());
    }

    /** Returns the command that resumes {@code paths} from any working directory. */
    String formatResumeCommand(String context, RunParameters parameters, List<Path> paths) {
      List<String> options = new ArrayList<>(commandOptions);
      options.addAll(createMissing ? List.of("-c", context, "--create") : List.of("-c", context));
      return ResumeCommand.formatCommand(
          options,
          parameters,
          paths.stream().map(path -> path.toAbsolutePath().normalize().toString()).toList());
    }

    public static RunSettings createDefault(Path stateDirectory) {
      return new RunSettings(stateDirectory, StartMode.PLAIN, false, false, false, Map.of());
    }
  }

  /** Receives progress events. {@link #onRowsTransferred} may be called on any thread. */
  public interface ProgressListener {
    ProgressListener NONE = new ProgressListener() {};

    default void onMappingStarted(String name, long runId) {}

    /** Called when a mapping has succeeded. A failure is thrown by {@link #runMappings}. */
    default void onMappingFinished(RowCounts counts) {}

    /** Called in place of {@link #onMappingStarted} for a mapping that has nothing to resume. */
    default void onAlreadySucceeded(String name) {}

    default void onStatementStarted(String statement) {}

    /** Receives the statement that has just started. */
    default void onStatementBound(BoundMappingStatement statement) {}

    default void onNotice(Notice notice) {
      onMessage(notice.formatWarning());
    }

    /** Called when the mapping is rolled back, and starts again. */
    default void onRetry() {}

    /** Called when {@code rowCount} more rows have been written to a server or a file. */
    default void onRowsTransferred(long rowCount) {}

    default void onStatementFinished(String statement, RowCounts counts, double millis) {}

    /** Receives a query's rows, which are readable until this method returns. */
    default void onResult(StatementResult rows) {}

    default void onCommitStarted(String server) {}

    default void onCommitFinished(String server) {}

    default void onMessage(String text) {}
  }

  final Engine engine;
  final SessionOptions options;
  final RunSettings settings;
  final ProgressListener listener;

  private final CancellationToken cancellation = new CancellationToken();
  private int maxAttempts = 1;
  private @Nullable ProjectRunRecorder project;

  public MappingRunner(
      Engine engine, SessionOptions options, RunSettings settings, ProgressListener listener) {
    this.engine = engine;
    this.options = options;
    this.settings = settings;
    this.listener = listener;
  }

  /** Retries a mapping that fails with 40001 or a deadlock before any commit. */
  public void enableRetries() {
    maxAttempts = RetryPolicy.MAX_ATTEMPTS;
  }

  /** Records the mappings as part of the run of a directory. */
  public void setProjectRun(ProjectRunRecorder projectRun) {
    project = projectRun;
  }

  int getMaxAttempts() {
    return maxAttempts;
  }

  /** Runs the mappings in {@code files}, and returns their total row counts. */
  public RowCounts runMappings(
      List<Path> files, Map<String, ? extends @Nullable Object> parameters) {
    List<MappingLock> locks = new ArrayList<>();
    List<String> finishedMappings = new ArrayList<>();
    try (var _ = cancellation.bindToThread();
        RunLog log = RunLog.openLog(settings.stateDirectory())) {
      return runMappings(scheduleRuns(log, files, parameters, locks), finishedMappings);
    } catch (SetwiseException e) {
      TransactionOutcome outcome = e.getTransactionOutcome();
      throw finishedMappings.isEmpty() || settings.dryRun()
          ? e.withOutcome(outcome)
          : e.withOutcome(
              "Finished: "
                  + String.join(", ", finishedMappings)
                  + ". In the mapping that failed: "
                  + outcome.formatText());
    } finally {
      Closeables.closeAll(locks, MappingLock::close);
    }
  }

  /**
   * Registers every mapping in the run log before the first one starts, so that a resumption finds
   * them all. If one is invalid or refused, only its failure is logged.
   */
  private Deque<ScheduledRun> scheduleRuns(
      RunLog log,
      List<Path> files,
      Map<String, ? extends @Nullable Object> parameters,
      List<MappingLock> locks) {
    Context context = engine.getContext();
    RunRequestFactory requestFactory =
        new RunRequestFactory(settings, context.getName(), files, project);
    ResumePlanner resumePlanner = new ResumePlanner(log, this, requestFactory);
    Instant now = options.clock().instant();
    long startNanos = System.nanoTime();
    Map<String, ParsedMapping> mappings = new LinkedHashMap<>();
    List<Supplier<ScheduledRun>> plannedRuns = new ArrayList<>();
    String currentKey = "";
    try {
      for (Path file : files) {
        currentKey = getMappingKey(settings, file);
        if (mappings.put(currentKey, ParsedMapping.readFile(file, context.getDialect())) != null) {
          throw new SetwiseException(
              SqlState.INVALID_PARAMETER_VALUE,
              "mapping file " + file + " is specified more than once");
        }
      }
      for (String key : mappings.keySet()) {
        currentKey = key;
        locks.add(MappingLock.acquireLock(settings.stateDirectory(), key, context.getName()));
      }
      for (Map.Entry<String, ParsedMapping> mapping : mappings.entrySet()) {
        currentKey = mapping.getKey();
        Supplier<ScheduledRun> plannedRun =
            resumePlanner.planRun(currentKey, mapping.getValue(), parameters, now);
        if (plannedRun != null) {
          plannedRuns.add(plannedRun);
        }
      }
    } catch (SetwiseException e) {
      try {
        log.addUnscheduledRun(
                requestFactory.createRequest(
                    currentKey, now, RunParameters.of(context.getParameters(), parameters), null))
            .markFailed(
                "failed",
                (System.nanoTime() - startNanos) / 1e6,
                e.withOutcome(e.getTransactionOutcome()));
      } catch (SetwiseException logError) {
        e.addSuppressed(logError);
      }
      throw e;
    }
    Deque<ScheduledRun> scheduledRuns = new ArrayDeque<>();
    plannedRuns.forEach(plannedRun -> scheduledRuns.add(plannedRun.get()));
    return scheduledRuns;
  }

  private RowCounts runMappings(Deque<ScheduledRun> scheduledRuns, List<String> finishedMappings) {
    RowCounts totalCounts = RowCounts.NONE;
    try (DryRunSession dryRun =
        settings.dryRun() ? new DryRunSession(this, List.copyOf(scheduledRuns)) : null) {
      while (!scheduledRuns.isEmpty()) {
        ScheduledRun scheduledRun = scheduledRuns.remove();
        listener.onMappingStarted(
            scheduledRun.mapping().name(), scheduledRun.runLogWriter().getRunId());
        RowCounts counts = runWithRetries(scheduledRun, dryRun);
        listener.onMappingFinished(counts);
        totalCounts = totalCounts.addCounts(counts);
        finishedMappings.add(scheduledRun.mapping().name());
      }
      return totalCounts;
    } finally {
      scheduledRuns.stream()
          .filter(scheduledRun -> !scheduledRun.resumed())
          .forEach(scheduledRun -> scheduledRun.runLogWriter().markEnded("skipped", 0, null));
    }
  }

  private RowCounts runWithRetries(ScheduledRun scheduledRun, @Nullable DryRunSession dryRun) {
    for (int attemptNumber = 1; ; attemptNumber++) {
      MappingExecution execution = new MappingExecution(this, scheduledRun, dryRun, attemptNumber);
      try {
        return execution.executeMapping();
      } catch (SetwiseException e) {
        if (!execution.isRetried()) {
          throw e;
        }
        listener.onMessage(
            "  Rolled back: %s (%s). Retrying, attempt %d of %d."
                .formatted(e.getMessage(), e.sqlState(), attemptNumber + 1, maxAttempts));
        listener.onRetry();
        if (dryRun != null) {
          dryRun.resetState();
        }
      }
    }
  }

  SessionState createSessionState() {
    engine.getContext().expireDefinitions();
    return new SessionState(
        engine.getContext(), engine.createOptimizer(options), settings.createMissing());
  }

  /**
   * Returns a mapping's key in the run log. The path is relative, so that the project directory can
   * be moved.
   */
  public static String getMappingKey(RunSettings settings, Path file) {
    try {
      Path projectDirectory =
          Objects.requireNonNull(
              settings.stateDirectory().toAbsolutePath().normalize().getParent());
      // Reading a missing file reports the error, which is logged under this key.
      Path realPath = Files.exists(file) ? file.toRealPath() : file.toAbsolutePath().normalize();
      return (Files.exists(projectDirectory) && realPath.startsWith(projectDirectory.toRealPath())
              ? projectDirectory.toRealPath().relativize(realPath)
              : realPath)
          .toString();
    } catch (IOException e) {
      throw IoErrors.translateException("read", file, e);
    }
  }

  /** Cancels the run and rolls back uncommitted writes. May be called from any thread. */
  public void cancelRun() {
    cancellation.requestCancellation();
  }
}
