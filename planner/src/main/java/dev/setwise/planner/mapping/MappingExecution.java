package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.SpillBuffer;
import dev.setwise.planner.dml.TransactionListener;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.runlog.RunLogWriter;
import dev.setwise.planner.runlog.RunLogWriter.CommitState;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteSession;
import dev.setwise.topology.Context;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Executes one attempt at a mapping run: the first attempt, a retry, or a resumption. */
final class MappingExecution implements ExecutionHost, TransactionListener {
  private static final Logger LOGGER = LoggerFactory.getLogger(MappingExecution.class);

  private final MappingRunner.RunSettings settings;
  private final MappingRunner.ProgressListener listener;
  private final ResumePlanner.ScheduledRun scheduledRun;
  private final int attemptNumber;
  private final boolean mayRetry;
  private final ParsedMapping mapping;
  private final RunLogWriter runLogWriter;
  private final ResumeFileStore resumeFiles;
  private final CommitRecovery recovery;
  private final SessionState sessionState;
  private final Map<String, Literal> parameters;
  private final Instant runTime;
  private final MappingInterpreter interpreter;
  private final CheckpointManager checkpoints;
  private final FlowExporter flowExporter;
  private final Map<String, RedoLogSession> redoSessions = new ConcurrentHashMap<>();
  private final AttemptRecorder recorder;
  private final Set<String> assertionWarnings = new LinkedHashSet<>();
  private final @Nullable DryRunSession dryRun;
  private final ResultBuffer results;
  private @Nullable MappingValidator validator;
  private @Nullable MappingStep lastBoundary;

  /** The server that needs no redo log, because it commits before all others. */
  private @Nullable String firstCommitSite;

  private boolean usesRedoLog;
  private boolean replaying;
  private boolean isFinalCommit;
  private boolean retried;

  /** A summary of earlier commits, for an error that the run log cannot describe. */
  private @Nullable String committedSummary;

  MappingExecution(
      MappingRunner runner,
      ResumePlanner.ScheduledRun scheduledRun,
      @Nullable DryRunSession dryRun,
      int attemptNumber) {
    Context context = runner.engine.getContext();
    this.settings = runner.settings;
    this.listener = runner.listener;
    this.scheduledRun = scheduledRun;
    this.attemptNumber = attemptNumber;
    this.mayRetry = !scheduledRun.resumed() && attemptNumber < runner.getMaxAttempts();
    this.dryRun = dryRun;
    this.mapping = scheduledRun.mapping();
    this.runLogWriter = scheduledRun.runLogWriter();

    this.runTime = scheduledRun.runTime();
    this.results = new ResultBuffer(listener);
    this.resumeFiles = new ResumeFileStore(settings.stateDirectory(), runLogWriter.getRunId());
    this.recovery = new CommitRecovery(context, runLogWriter, resumeFiles).loadLatestCommit();
    this.sessionState = dryRun == null ? runner.createSessionState() : dryRun.sessionState;
    this.recorder = new AttemptRecorder(runLogWriter, sessionState.variables);
    this.parameters = scheduledRun.parameters();
    this.interpreter =
        new MappingInterpreter(sessionState, this, parameters, runTime, runLogWriter.getRunId());
    boolean hasCommit = mapping.containsControl(Command.TransactionControl.COMMIT);
    this.checkpoints =
        new CheckpointManager(
            resumeFiles, sessionState, hasCommit && !settings.dryRun(), recovery.getCommitNumber());
    this.flowExporter =
        new FlowExporter(
            settings
                .stateDirectory()
                .resolve("work")
                .resolve(Long.toString(runLogWriter.getRunId())));
    if (dryRun == null) {
      sessionState.setTransactionListener(this);
    }
  }

  RowCounts executeMapping() {
    long startNanos = System.nanoTime();
    runLogWriter.markStarted();
    try (var _ = dryRun == null ? sessionState : null;
        flowExporter;
        results) {
      try {
        if (attemptNumber > 1) {
          RetryPolicy.waitBeforeRetry(attemptNumber - 1);
        }
        resumeCommit();
        if (!recovery.isFinalCommit()) {
          executeStatements();
        }
      } catch (RuntimeException | Error e) {
        handleFailure(e, (System.nanoTime() - startNanos) / 1e6);
        throw e;
      } finally {
        if (!retried) {
          flowExporter.reportLocation(listener);
        }
      }
    }
    try {
      runLogWriter.markEnded(
          "succeeded",
          (System.nanoTime() - startNanos) / 1e6,
          assertionWarnings.isEmpty() ? null : String.join("; ", assertionWarnings));
      runLogWriter.clearCreatedTables();
      resumeFiles.deleteFile("");
    } catch (SetwiseException e) {
      throw settings.dryRun() ? e : e.withOutcome("All of the mapping's work is committed.");
    }
    return interpreter.getTotalCounts();
  }

  /** Returns whether {@link #executeMapping} failed and the caller must retry the mapping. */
  boolean isRetried() {
    return retried;
  }

  private void resumeCommit() {
    replaying = true;
    isFinalCommit = recovery.isFinalCommit();
    recovery.replayRedoLogs(this);
    recovery.dropCreatedTables();
    replaying = false;
  }

  private void executeStatements() {
    if (dryRun != null) {
      dryRun.beginMapping(scheduledRun, this);
    }
    MappingValidator.ValidationMode mode =
        checkpoints.isSkipping()
            ? MappingValidator.ValidationMode.RESUME
            : MappingValidator.ValidationMode.RUN;
    validator = new MappingValidator(sessionState, mapping, parameters, mode, runTime, false);
    if (checkpoints.isSkipping()) {
      // The statements that populated the checkpointed temp tables are not bound again.
      sessionState.copiedColumns.addAll(validator.getCopiedColumns());
    }
    Set<String> servers = validator.getWrittenServers();
    firstCommitSite =
        servers.stream()
            .filter(site -> !sessionState.context.getSite(site).getProfile().isFileSite())
            .findFirst()
            .orElse(null);
    if (mayRetry && !servers.isEmpty()) {
      results.startBuffering();
    }
    if (dryRun != null) {
      dryRun.prepareSites(validator);
      executeSteps();
      dryRun.endMapping();
      results.flushResults();
      return;
    }
    usesRedoLog = servers.size() > 1;
    sessionState.setWritableSites(servers::contains);
    executeSteps();
    if (checkpoints.isSkipping()) {
      throw CheckpointManager.createMappingChangedError();
    }
    isFinalCommit = true;
    commitTransaction();
    sessionState.rollbackTransaction();
  }

  private void executeSteps() {
    interpreter.executeSteps(mapping.steps());
    recorder.finishSteps();
  }

  static SetwiseException toSetwiseException(Throwable failure) {
    return failure instanceof SetwiseException error
        ? error
        : new SetwiseException(SqlState.INTERNAL_ERROR, failure.toString());
  }

  private void handleFailure(Throwable failure, double millis) {
    SetwiseException error = toSetwiseException(failure);
    double statementMillis = recorder.getStatementMillis();
    sessionState.rollbackAfterError(error, committedSummary, !settings.dryRun());
    try {
      if (isRetryable(error)) {
        LOGGER.debug(
            "retrying the mapping after attempt {} failed with SQLSTATE {}",
            attemptNumber,
            error.sqlState());
        resumeFiles.deleteFile("");
        recorder.failStatement(error, statementMillis, false);
        runLogWriter.markRetried(millis, error);
        retried = true;
        return;
      }
      logFailure(error, millis, statementMillis);
      results.flushResults();
    } catch (SetwiseException | UncheckedIOException logError) {
      // A full disk causes both errors, and the first one reports the transaction's outcome.
      error.addSuppressed(logError);
    }
  }

  /**
   * Returns whether a retry has no repeated effect: nothing is committed, and no result row is
   * delivered.
   */
  private boolean isRetryable(SetwiseException error) {
    return mayRetry
        && RetryPolicy.isTransient(error)
        && !results.hasDelivered()
        && recovery.loadLatestCommit().getCommitNumber() == 0;
  }

  private void logFailure(SetwiseException error, double millis, double statementMillis) {
    boolean areRejectsWritten = error.getTransactionOutcome().writtenRejects() != null;
    String status;
    if (recovery.loadLatestCommit().isPartial()) {
      String writtenRejects = error.getTransactionOutcome().writtenRejects();
      String rejects =
          writtenRejects == null
              ? ""
              : " Since then, nothing was written, except " + writtenRejects + ".";
      error.withOutcome(
          recovery.describeOutcome() + rejects + " Use setwise run --resume to complete the run.");
      status = "partial";
    } else {
      // Deleted first, because the resume files may be what filled the run log's disk.
      resumeFiles.deleteFile("");
      status = recovery.isComplete() ? "succeeded" : "failed";
    }
    recorder.failStatement(error, statementMillis, areRejectsWritten);
    runLogWriter.markFailed(status, millis, error);
  }

  @Override
  public void onStepStarted(MappingStep step) {
    recorder.startStep(step);
  }

  @Override
  public boolean isAlreadyCommitted(MappingStep step) {
    checkpoints.addToDigest(step);
    return checkpoints.isSkipping();
  }

  @Override
  public LoopRows queryLoopRows(Supplier<LoopRows> rowReader) {
    return checkpoints.getLoopRows(rowReader);
  }

  @Override
  public void onBeforeStatement() {
    if (dryRun == null && validator != null && !sessionState.isInTransaction()) {
      sessionState.createTargetPreparer().precreateTables(validator.getPlannedTables(lastBoundary));
    }
  }

  @Override
  public void executeControl(MappingStep step, Command.TransactionControl control) {
    if (control == Command.TransactionControl.BEGIN) {
      return;
    }
    lastBoundary = step;
    if (dryRun != null) {
      dryRun.simulateControl(control);
    } else if (control == Command.TransactionControl.COMMIT) {
      commitTransaction();
    } else if (checkpoints.isSkipping()) {
      sessionState.tempViews.rollbackChanges();
    } else {
      sessionState.rollbackTransaction();
      runLogWriter.markRolledBack();
      redoSessions.clear();
    }
  }

  private void commitTransaction() {
    if (!checkpoints.isSkipping()) {
      sessionState.flushFileTargets();
      boolean hasWrites =
          sessionState.isInTransaction()
              && !sessionState.getTransaction().getWrittenSites().isEmpty();
      if (!isFinalCommit && hasWrites) {
        checkpoints.saveCheckpoint();
      }
      if (hasWrites || isFinalCommit) {
        results.flushResults();
      }
      CancellationToken.throwIfCancelled();
      sessionState.commitTransaction();
      if (hasWrites) {
        committedSummary =
            "Committed up to COMMIT number " + checkpoints.getNextCommitNumber() + ".";
      }
      redoSessions
          .keySet()
          .forEach(server ->
              resumeFiles.deleteFile(
                  RedoLogSession.getFileName(checkpoints.getNextCommitNumber(), server)));
      redoSessions.clear();
    }
    // A resumed run creates the temp views of the transactions that it skips.
    sessionState.tempViews.commitChanges();
    checkpoints.advanceCommit();
  }

  @Override
  public void onStatementStarted(
      BoundMappingStatement statement, ExecutionContext executionContext) {
    recorder.startStatement(statement, executionContext);
    listener.onStatementStarted(statement.getTitle());
    listener.onStatementBound(statement);
  }

  @Override
  public void onStatementFinished(
      BoundMappingStatement statement,
      ExecutionContext executionContext,
      RowCounts counts,
      double millis) {
    executionContext.getTransaction().requireSameTypes(statement.getTablesRead());
    recorder.finishStatement(counts, executionContext.countTransferredBytes(), millis);
    listener.onStatementFinished(statement.getTitle(), counts, millis);
  }

  @Override
  public void onFailureHandled(SetwiseException error) {
    recorder.discardFile(error);
  }

  @Override
  public void onResult(List<String> names, SpillBuffer rows) {
    results.addResult(names, rows);
  }

  @Override
  public void reportNotice(Notice notice) {
    runLogWriter.addWarning(notice.message());
    listener.onNotice(notice);
  }

  @Override
  public void reportFailedAssertion(Notice warning) {
    assertionWarnings.add(warning.formatWarning());
    recorder.markAssertionWarned();
    reportNotice(warning);
  }

  @Override
  public SiteSession wrapWriteSession(String site, SiteSession session) {
    if (!usesRedoLog || replaying || site.equals(firstCommitSite)) {
      return session;
    }
    RedoLogSession redoSession =
        new RedoLogSession(
            session,
            resumeFiles,
            RedoLogSession.getFileName(checkpoints.getNextCommitNumber(), site));
    redoSessions.put(site, redoSession);
    return redoSession;
  }

  @Override
  public boolean mustCommitFirst(String site) {
    return site.equals(firstCommitSite);
  }

  @Override
  public void onTableCreated(String site, String reference) {
    runLogWriter.addCreatedTable(site, reference);
  }

  @Override
  public void onRowsTransferred(long rowCount) {
    listener.onRowsTransferred(rowCount);
  }

  @Override
  public boolean exportsFlows() {
    return settings.keepWork();
  }

  @Override
  public void onFlowCompleted(
      String name, List<String> names, List<DataType> types, Supplier<RowStream> rows) {
    if (settings.keepWork()) {
      flowExporter.exportFlow(name, names, types, rows.get());
    }
  }

  private int getCommitNumber() {
    return replaying ? recovery.getCommitNumber() : checkpoints.getNextCommitNumber();
  }

  @Override
  public void onBeforeCommit(
      List<String> sites, Function<String, @Nullable String> transactionIds) {
    Map<String, @Nullable String> ids = new LinkedHashMap<>();
    sites.forEach(site -> ids.put(site, transactionIds.apply(site)));
    redoSessions.values().forEach(RedoLogSession::sealLog);
    runLogWriter.recordCommitIntent(getCommitNumber(), isFinalCommit, ids);
  }

  @Override
  public void onCommitStarted(String site) {
    listener.onCommitStarted(site);
    runLogWriter.setCommitState(getCommitNumber(), site, CommitState.SENT);
  }

  @Override
  public void onCommitFinished(String site) {
    listener.onCommitFinished(site);
    runLogWriter.setCommitState(getCommitNumber(), site, CommitState.COMMITTED);
  }

  @Override
  public void onCommitFailed(String site) {
    runLogWriter.setCommitState(getCommitNumber(), site, CommitState.WAITING);
  }
}
