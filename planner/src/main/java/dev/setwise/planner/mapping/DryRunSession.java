package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.catalog.SchemaOverlay;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.dml.FederatedTransaction;
import dev.setwise.planner.dml.SpillBuffer;
import dev.setwise.planner.dml.TargetSetup;
import dev.setwise.planner.dml.TransactionListener;
import dev.setwise.planner.mapping.ResumePlanner.ScheduledRun;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.runlog.RunLogWriter;
import dev.setwise.spi.FileSandbox;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The single transaction in which a dry run executes all its mappings, so that each reads the
 * writes of the earlier ones. At a database, a commit is a savepoint. Files are committed to a
 * sandbox.
 */
final class DryRunSession implements AutoCloseable {
  private static final String SAVEPOINT = "setwise_dry_run";

  final SessionState sessionState;

  private final MappingRunner runner;
  private final Context context;
  private final List<ScheduledRun> scheduledRuns;
  private final ForwardingListener transactionListener = new ForwardingListener();

  /** The tables that any mapping creates. MariaDB must have them before the snapshot is taken. */
  private final List<TargetSetup.CreateTable> plannedTables = new ArrayList<>();

  private final Set<String> savepointSites = new HashSet<>();
  private final SchemaOverlay savepointOverlay = new SchemaOverlay();
  private @Nullable FileSandbox sandbox;

  /** The number of mappings whose writes are in the transaction. */
  private int executedCount;

  DryRunSession(MappingRunner runner, List<ScheduledRun> scheduledRuns) {
    this.runner = runner;
    this.context = runner.engine.getContext();
    this.scheduledRuns = scheduledRuns;
    this.sessionState = runner.createSessionState();
    sessionState.setTransactionListener(transactionListener);
    if (scheduledRuns.size() > 1) {
      planTables();
    }
  }

  private void planTables() {
    MappingValidator previousValidator = null;
    for (ScheduledRun scheduledRun : scheduledRuns) {
      try {
        previousValidator =
            MappingValidator.of(
                runner.engine,
                runner.options,
                scheduledRun.mapping(),
                scheduledRun.parameters(),
                runner.settings.createMissing(),
                previousValidator);
      } catch (SetwiseException bindError) {
        // The mapping may read a file that is not written yet. A real error recurs when it
        // executes.
      }
    }
    if (previousValidator != null) {
      plannedTables.addAll(previousValidator.getDryRunTables());
    }
  }

  /** Begins a mapping. If a retried failure has rolled back the earlier ones, they run again. */
  void beginMapping(ScheduledRun scheduledRun, TransactionListener delegate) {
    transactionListener.setDelegate(delegate);
    while (executedCount < scheduledRuns.indexOf(scheduledRun)) {
      transactionListener.setReplaying(true);
      replayMapping(scheduledRuns.get(executedCount));
    }
    transactionListener.setReplaying(false);
  }

  private void replayMapping(ScheduledRun scheduledRun) {
    Map<String, Literal> parameters = scheduledRun.parameters();
    prepareSites(
        new MappingValidator(
            sessionState,
            scheduledRun.mapping(),
            parameters,
            MappingValidator.ValidationMode.RUN,
            scheduledRun.runTime(),
            false));
    ExecutionHost host =
        new ExecutionHost() {
          @Override
          public void executeControl(MappingStep step, Command.TransactionControl control) {
            simulateControl(control);
          }

          @Override
          public void onResult(List<String> names, SpillBuffer rows) {
            rows.close();
          }
        };
    new MappingInterpreter(
            sessionState,
            host,
            parameters,
            scheduledRun.runTime(),
            scheduledRun.runLogWriter().getRunId())
        .executeSteps(scheduledRun.mapping().steps());
    endMapping();
  }

  /** Prepares the sites that the current mapping writes, before its first statement. */
  void prepareSites(MappingValidator validator) {
    Set<String> servers = validator.getWrittenServers();
    sessionState.setWritableSites(servers::contains);
    if (!isLastMapping() || getMapping().containsControl(Command.TransactionControl.COMMIT)) {
      servers.stream().map(context::getSite).forEach(this::redirectFiles);
    }
    plannedTables.addAll(validator.getDryRunTables());
    sessionState.createTargetPreparer().precreateTables(plannedTables);
    setSavepoints();
  }

  private ParsedMapping getMapping() {
    return scheduledRuns.get(executedCount).mapping();
  }

  private boolean isLastMapping() {
    return executedCount == scheduledRuns.size() - 1;
  }

  private void redirectFiles(Site site) {
    if (site instanceof FileSandbox.Provider provider) {
      if (sandbox == null) {
        sandbox = provider.openSandbox();
      }
      sandbox.redirectSite(site, context.getDirectorySites());
    }
  }

  void simulateControl(Command.TransactionControl control) {
    sessionState.commitGuard.resetTransaction();
    if (control == Command.TransactionControl.COMMIT) {
      sessionState.flushFileTargets();
      sessionState.getTransaction().checkDeferredConstraints();
      commitFiles();
      sessionState.tempTables.commitChanges();
      sessionState.tempViews.commitChanges();
      setSavepoints();
    } else if (control == Command.TransactionControl.ROLLBACK) {
      rollbackToSavepoints();
    }
  }

  private void commitFiles() {
    FederatedTransaction transaction = sessionState.getTransaction();
    for (String site : transaction.getWrittenSites()) {
      if (sandbox != null && sandbox.isRedirected(context.getSite(site))) {
        transaction.getWriteSession(site).commitTransaction();
        transaction.closeSession(site);
      }
    }
    sessionState.getTargetResolver().resetFileTargets();
  }

  private void setSavepoints() {
    if (getMapping().containsControl(Command.TransactionControl.ROLLBACK)) {
      savepointOverlay.copyFrom(sessionState.schemaOverlay);
      FederatedTransaction transaction = sessionState.getTransaction();
      savepointSites.clear();
      for (String site : transaction.getWrittenSites()) {
        transaction.getWriteSession(site).executeSql(SiteSql.of("SAVEPOINT " + SAVEPOINT));
        savepointSites.add(site);
      }
    }
  }

  private void rollbackToSavepoints() {
    FederatedTransaction transaction = sessionState.getTransaction();
    for (String site : transaction.getWrittenSites()) {
      if (savepointSites.contains(site)) {
        transaction.rollbackToSavepoint(site, SAVEPOINT);
      } else {
        transaction.closeSession(site);
      }
    }
    sessionState.getTargetResolver().resetFileTargets();
    sessionState.tempTables.rollbackChanges();
    sessionState.tempViews.rollbackChanges();
    sessionState.schemaOverlay.copyFrom(savepointOverlay);
  }

  /** Ends the current mapping. After the last one, everything is rolled back. */
  void endMapping() {
    sessionState.flushFileTargets();
    sessionState.getTransaction().checkDeferredConstraints();
    if (isLastMapping()) {
      sessionState.rollbackTransaction();
    } else {
      commitFiles();
      sessionState.clearSessionState();
      sessionState.commitGuard.resetTransaction();
    }
    executedCount++;
  }

  /** Discards all work, so that the next {@link #beginMapping} starts from the first mapping. */
  void resetState() {
    executedCount = 0;
    transactionListener.clearCreatedTables();
    try (var _ = sandbox) {
      sandbox = null;
      sessionState.rollbackTransaction();
      sessionState.clearSessionState();
    }
  }

  @Override
  public void close() {
    resetState();
  }

  /** Forwards the transaction's events to the execution of the current mapping. */
  private static final class ForwardingListener implements TransactionListener {
    private final List<RunLogWriter.CreatedTable> createdTables = new ArrayList<>();
    private volatile TransactionListener delegate = TransactionListener.NONE;
    private volatile TransactionListener progressListener = TransactionListener.NONE;

    /**
     * Sets the delegate, whose run becomes responsible for dropping the created tables if it is
     * killed.
     */
    void setDelegate(TransactionListener newDelegate) {
      delegate = newDelegate;
      createdTables.forEach(table -> newDelegate.onTableCreated(table.server(), table.reference()));
    }

    void setReplaying(boolean replaying) {
      progressListener = replaying ? TransactionListener.NONE : delegate;
    }

    void clearCreatedTables() {
      createdTables.clear();
    }

    @Override
    public boolean isDryRun() {
      return true;
    }

    @Override
    public void onTableCreated(String site, String reference) {
      createdTables.add(new RunLogWriter.CreatedTable(site, reference));
      delegate.onTableCreated(site, reference);
    }

    @Override
    public void onRowsTransferred(long rowCount) {
      progressListener.onRowsTransferred(rowCount);
    }

    @Override
    public boolean exportsFlows() {
      return progressListener.exportsFlows();
    }

    @Override
    public void onFlowCompleted(
        String name, List<String> names, List<DataType> types, Supplier<RowStream> rows) {
      progressListener.onFlowCompleted(name, names, types, rows);
    }
  }
}
