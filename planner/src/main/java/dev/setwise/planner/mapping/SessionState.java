package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.catalog.SchemaOverlay;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.error.TransactionOutcome;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.View;
import dev.setwise.planner.ddl.BoundDdl;
import dev.setwise.planner.ddl.DdlBinder;
import dev.setwise.planner.ddl.DdlExecutor;
import dev.setwise.planner.ddl.ImplicitCommitGuard;
import dev.setwise.planner.ddl.SequenceTracker;
import dev.setwise.planner.ddl.TempViewRegistry;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.FederatedTransaction;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.TargetPreparer;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.dml.TargetSetup;
import dev.setwise.planner.dml.TempTableRegistry;
import dev.setwise.planner.dml.TransactionListener;
import dev.setwise.planner.dml.WriteInput;
import dev.setwise.planner.load.PendingRejects;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.query.StatementArguments;
import dev.setwise.rules.Optimizer;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The state that consecutive statements share: temp tables, temp views, subplans, variables and the
 * transaction.
 */
public final class SessionState implements AutoCloseable {
  Context context;
  final TempTableRegistry tempTables;
  final Map<String, Literal> variables = new HashMap<>();
  final TempViewRegistry tempViews = new TempViewRegistry();
  final SubplanRegistry subplans = new SubplanRegistry();
  final CopiedColumnTracker copiedColumns;
  final SchemaOverlay schemaOverlay = new SchemaOverlay();
  final ImplicitCommitGuard commitGuard = new ImplicitCommitGuard();
  final DdlExecutor ddlExecutor;
  private Optimizer optimizer;
  final SequenceTracker sequences;
  private final boolean createMissing;

  private TransactionListener transactionListener = TransactionListener.NONE;
  private Predicate<String> isWritableSite = site -> false;
  private @Nullable FederatedTransaction transaction;
  private @Nullable TargetResolver targetResolver;
  private @Nullable PendingRejects pendingRejects;
  private final List<Runnable> commitActions = new ArrayList<>();

  public SessionState(Context context, Optimizer optimizer, boolean createMissing) {
    this(context, optimizer, createMissing, new TempTableRegistry(context));
  }

  private SessionState(
      Context context, Optimizer optimizer, boolean createMissing, TempTableRegistry tempTables) {
    this.context = context;
    this.optimizer = optimizer;
    this.createMissing = createMissing;
    this.tempTables = tempTables;
    this.copiedColumns = new CopiedColumnTracker(tempTables);
    this.sequences = new SequenceTracker(context);
    this.ddlExecutor = new DdlExecutor(context, schemaOverlay, commitGuard);
  }

  /** Changes to another scope of the same context, with the same sites. */
  void switchContext(Context newContext, Optimizer newOptimizer) {
    context = newContext;
    optimizer = newOptimizer;
  }

  /** Returns a copy whose temp tables have no rows, for validation. It need not be closed. */
  SessionState copyForValidation() {
    SessionState copy =
        new SessionState(context, optimizer, createMissing, tempTables.copyWithoutRows());
    copy.variables.putAll(variables);
    copy.subplans.addAll(subplans);
    copy.tempViews.copyFrom(tempViews);
    copy.copiedColumns.addAll(copiedColumns);
    copy.schemaOverlay.copyFrom(schemaOverlay);
    copy.commitGuard.copyFrom(commitGuard);
    if (targetResolver != null) {
      copy.transaction = transaction;
      copy.targetResolver = targetResolver.copyForValidation(copy.tempTables);
      copy.targetResolver.setSchemaOverlay(copy.schemaOverlay);
    }
    return copy;
  }

  /**
   * Returns a new state with the same temp views, in which a missing target is created, as with
   * {@code --create}.
   */
  SessionState withCreateMissing() {
    SessionState state = new SessionState(context, optimizer, true);
    state.tempViews.copyFrom(tempViews);
    return state;
  }

  /**
   * Returns whether a query has the same meaning here as in a new session with the same temp views.
   */
  public boolean isInitialState() {
    return transaction == null
        && variables.isEmpty()
        && subplans.isEmpty()
        && tempTables.getTables().isEmpty();
  }

  /** Sets the listener for subsequent transactions. */
  void setTransactionListener(TransactionListener newListener) {
    transactionListener = newListener;
  }

  /** Sets the sites that are opened for writing even by a statement that only reads them. */
  void setWritableSites(Predicate<String> sites) {
    isWritableSite = sites;
  }

  boolean isInTransaction() {
    return transaction != null;
  }

  FederatedTransaction getTransaction() {
    if (transaction == null) {
      transaction =
          new FederatedTransaction(context, site -> isWritableSite.test(site), transactionListener);
    }
    return transaction;
  }

  TargetResolver getTargetResolver() {
    if (targetResolver == null) {
      targetResolver = new TargetResolver(context, getTransaction(), tempTables, createMissing);
      targetResolver.setSchemaOverlay(schemaOverlay);
    }
    return targetResolver;
  }

  DdlBinder createDdlBinder(DmlBinder binder) {
    return new DdlBinder(
        getTargetResolver(), getTransaction(), tempTables, tempViews, context, binder);
  }

  TargetPreparer createTargetPreparer() {
    return new TargetPreparer(getTargetResolver());
  }

  ExecutionContext createExecutionContext() {
    return new ExecutionContext(context, optimizer, getTransaction());
  }

  /** Runs {@code action} on separate connections, outside the current transaction. */
  <T> T runOutsideTransaction(Function<ExecutionContext, T> action) {
    try (FederatedTransaction separateTransaction =
            new FederatedTransaction(context, site -> false, TransactionListener.NONE);
        ExecutionContext executionContext =
            new ExecutionContext(context, optimizer, separateTransaction)) {
      return action.apply(executionContext);
    }
  }

  /** Returns {@code parameterValues}, overridden by the variables of LET and FOR EACH. */
  StatementArguments createArguments(Map<String, ? extends @Nullable Object> parameterValues) {
    Map<String, @Nullable Object> allValues = new HashMap<>(parameterValues);
    allValues.putAll(variables);
    return new StatementArguments(context, allValues);
  }

  /** Makes the changes of definition by {@code statement} visible, without executing it. */
  void declareDefinitions(BoundMappingStatement statement) {
    for (TargetSetup setup : statement.setups()) {
      if (setup instanceof TargetSetup.CreateTable table
          && schemaOverlay.isDeclared(table.location().getKey())) {
        schemaOverlay.declareTable(
            table.location().getKey(), TargetResolver.describePlannedTable(table));
      }
    }
    if (statement.bound() instanceof BoundStatement.Ddl(BoundDdl ddl)) {
      ddl.declareEffects(schemaOverlay);
    }
  }

  /**
   * Returns whether {@code error} may be due to native SQL or a procedure that was not executed.
   */
  boolean mayBeCausedBySkippedSql(SetwiseException error) {
    return schemaOverlay.hasUnknownChanges() && isCatalogError(error);
  }

  /** Returns whether {@code error} depends on the definitions of tables, indexes and schemas. */
  static boolean isCatalogError(SetwiseException error) {
    return error.sqlState().startsWith("42") || error.hasState(SqlState.INVALID_SCHEMA_NAME);
  }

  /** Records the effects of an executed statement, or the estimated effects of a validated one. */
  void finishStatement(BoundMappingStatement statement, RowCounts counts) {
    statement.setups().forEach(createTargetPreparer()::finishTarget);
    switch (statement.bound()) {
      case BoundStatement.CreateTempView(View view) -> tempViews.putView(view);
      case BoundStatement.Ddl(BoundDdl ddl) -> {
        tempViews.dropViews(ddl.droppedTempViews());
        ddl.droppedTempTables().forEach(tempTables::dropTable);
        commitGuard.recordDdl(ddl);
      }
      default -> {
        commitGuard.recordWrites(statement.getWrittenServers());
        commitGuard.recordWrites(statement.getStagedFileSites());
      }
    }
    copiedColumns.recordWrites(statement);
    for (WriteInput writeInput : statement.writeInputs()) {
      TempTableRegistry.TempTable tempTable = tempTables.getTables().get(writeInput.target());
      if (tempTable != null) {
        tempTable.adjustRowCount((double) (counts.inserted() - counts.deleted()));
      }
    }
  }

  /** Sets the rejects of a failed load, which {@link #rollbackAfterError} writes and closes. */
  void setPendingRejects(@Nullable PendingRejects rejects) {
    pendingRejects = rejects;
  }

  void discardPendingRejects() {
    try (var _ = pendingRejects) {
      pendingRejects = null;
    }
  }

  /** Runs {@code action} after every site has committed. A rollback discards it. */
  void runAfterCommit(Runnable action) {
    commitActions.add(action);
  }

  /**
   * Binds the loop variable to {@code row}: {@code :f.name} for each column, and {@code :f} for a
   * single column.
   */
  void bindLoopVariable(
      Command.ForEach loop, Query loopQuery, List<? extends @Nullable Object> row) {
    String variable = loop.variable().getSimple();
    for (int i = 0; i < row.size(); i++) {
      Literal value = new Literal(loopQuery.outputs().get(i).type(), row.get(i));
      variables.put(variable + "." + loopQuery.names().get(i).toLowerCase(Locale.ROOT), value);
      variables.put(variable + "." + loopQuery.names().get(i), value);
      if (row.size() == 1) {
        variables.put(variable, value);
      }
    }
  }

  /** Runs {@code body}, then restores the variables that the loop variable shadowed. */
  void runInLoopScope(Command.ForEach loop, Runnable body) {
    String variable = loop.variable().getSimple();
    Predicate<String> isLoopVariable =
        name -> name.equals(variable) || name.startsWith(variable + ".");
    Map<String, Literal> shadowedVariables = new HashMap<>(variables);
    shadowedVariables.keySet().removeIf(isLoopVariable.negate());
    try {
      body.run();
    } finally {
      variables.keySet().removeIf(isLoopVariable);
      variables.putAll(shadowedVariables);
    }
  }

  /** Writes staged file targets to their files. Must precede a commit. */
  void flushFileTargets() {
    if (targetResolver != null) {
      try (ExecutionContext executionContext = createExecutionContext()) {
        targetResolver.flushFileTargets(executionContext);
      }
    }
  }

  /**
   * Commits the transaction. A failure reports the committed sites, and the caller must roll back
   * the others.
   */
  void commitTransaction() {
    if (transaction != null) {
      sequences.saveValues(transaction);
      transaction.commitSites();
    }
    tempTables.commitChanges();
    tempViews.commitChanges();
    List<Runnable> actions = List.copyOf(commitActions);
    closeTransaction(true);
    // The transaction is committed, so a cancellation must not fail it.
    try (var _ = new CancellationToken().bindToThread()) {
      actions.forEach(Runnable::run);
    }
  }

  void rollbackTransaction() {
    tempTables.rollbackChanges();
    tempViews.rollbackChanges();
    sequences.discardValues();
    closeTransaction(false);
  }

  /** Drops the temp tables, temp views, variables and subplans, and leaves the transaction open. */
  void clearSessionState() {
    tempTables.close();
    variables.clear();
    subplans.removeAll();
    tempViews.removeAll();
  }

  private void closeTransaction(boolean committed) {
    FederatedTransaction closingTransaction = transaction;
    TargetResolver closingResolver = targetResolver;
    transaction = null;
    targetResolver = null;
    commitActions.clear();

    try (closingResolver;
        closingTransaction) {
      // Closing rolls back uncommitted writes.
    } finally {
      ddlExecutor.finishTransaction(committed);
    }
  }

  /**
   * Rolls back, and returns {@code error} with the transaction's outcome attached.
   *
   * @param committedSummary a summary of what earlier transactions committed, or null if nothing
   * @param keepRejects whether to write the pending rejects of a failed load
   */
  SetwiseException rollbackAfterError(
      SetwiseException error, @Nullable String committedSummary, boolean keepRejects) {
    TransactionOutcome outcome = error.getTransactionOutcome();
    String irreversibleEffects = ddlExecutor.getIrreversibleEffects();
    if (irreversibleEffects != null) {
      outcome = outcome.withEffectsOf(TransactionOutcome.ofEffects(irreversibleEffects));
    }
    TransactionListener originalListener = transactionListener;
    try (PendingRejects rejects = pendingRejects) {
      pendingRejects = null;
      rollbackTransaction();
      if (rejects != null && keepRejects) {
        transactionListener = TransactionListener.NONE;
        String rejectSummary;
        try (ExecutionContext executionContext = createExecutionContext()) {
          rejectSummary = rejects.writeRejects(getTargetResolver(), executionContext);
        }
        flushFileTargets();
        commitTransaction();
        outcome = TransactionOutcome.ofRejects(rejectSummary);
      }
    } catch (SetwiseException cleanupError) {
      if (cleanupError.hasState(FederatedTransaction.INCOMPLETE_ROLLBACK)) {
        outcome = outcome.withEffectsOf(cleanupError.getTransactionOutcome());
      } else {
        error.addSuppressed(cleanupError);
        outcome = outcome.withCleanupError(cleanupError.getMessage());
        rollbackTransaction();
      }
    } finally {
      transactionListener = originalListener;
    }
    return error.withOutcome(outcome.withEarlierCommits(committedSummary));
  }

  @Override
  public void close() {
    try (tempTables) {
      rollbackTransaction();
    }
  }
}
