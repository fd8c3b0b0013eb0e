package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.error.TransactionOutcome;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.SiteDependencies;
import dev.setwise.planner.bind.View;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.SpillBuffer;
import dev.setwise.planner.dml.TransactionListener;
import dev.setwise.planner.dml.WriteExecutor;
import dev.setwise.planner.explain.ExplainResultRows;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.DdlCommand;
import dev.setwise.planner.parse.ExplainStatement;
import dev.setwise.planner.query.StatementDescription;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.rules.Optimizer;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteProfile;
import dev.setwise.topology.Context;
import java.time.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Executes a session's statements other than stateless queries, and manages its transaction. As in
 * PostgreSQL, an error aborts the transaction, and no statement executes until the user ends it.
 */
public final class SessionExecutor implements AutoCloseable {
  private static final Logger LOGGER = LoggerFactory.getLogger(SessionExecutor.class);

  private final SessionState sessionState;
  private final Clock clock;
  private boolean readOnly;
  private boolean autoCommit = true;
  private boolean transactionBegun;
  private boolean aborted;

  public SessionExecutor(Context context, Optimizer optimizer, Clock clock) {
    this.sessionState = new SessionState(context, optimizer, false);
    this.clock = clock;
  }

  /**
   * Returns whether a query can execute without this class. A query in a read-write transaction
   * cannot, because a later write must detect the changes made since that query's snapshot.
   */
  public boolean canBypassForQuery() {
    return !aborted && (readOnly || !isExplicitTransaction()) && sessionState.isInitialState();
  }

  /** Returns the session's temp views, as an immutable map by name. */
  public Map<String, View> getTempViews() {
    return sessionState.tempViews.getViews();
  }

  public void switchContext(Context context, Optimizer optimizer) {
    sessionState.switchContext(context, optimizer);
  }

  public boolean hasUncommittedWrites() {
    return sessionState.isInTransaction()
        && !sessionState.getTransaction().getWrittenSites().isEmpty();
  }

  public void setReadOnly(boolean enabled) {
    readOnly = enabled;
  }

  public void setAutoCommit(boolean enabled) {
    if (enabled && !autoCommit) {
      try {
        commitTransaction();
      } finally {
        autoCommit = true;
      }
    }
    autoCommit = enabled;
  }

  public void commitTransaction() {
    transactionBegun = false;
    if (aborted) {
      aborted = false;
      throw new SetwiseException(
              SqlState.IN_FAILED_SQL_TRANSACTION,
              "cannot commit: the current transaction is aborted, and has been rolled back")
          .withOutcome(TransactionOutcome.NOTHING_WRITTEN);
    }
    try {
      sessionState.flushFileTargets();
      sessionState.commitTransaction();
    } catch (SetwiseException e) {
      throw sessionState.rollbackAfterError(e, null, false);
    }
  }

  public void rollbackTransaction() {
    transactionBegun = false;
    aborted = false;
    sessionState.rollbackTransaction();
  }

  private boolean isExplicitTransaction() {
    return transactionBegun || !autoCommit;
  }

  private MappingValidator validateScript(
      ParsedMapping script,
      Map<String, ? extends @Nullable Object> parameters,
      MappingValidator.ValidationMode mode,
      boolean isExplain) {
    return new MappingValidator(sessionState, script, parameters, mode, clock.instant(), isExplain);
  }

  public StatementDescription describeScript(
      ParsedMapping script, Map<String, Literal> typedParameters) {
    Map<String, DataType> parameters = new LinkedHashMap<>();
    StatementDescription description = new StatementDescription(List.of(), List.of(), parameters);
    for (BoundMappingStatement statement :
        aborted
            ? List.<BoundMappingStatement>of()
            : validateScript(
                    script, typedParameters, MappingValidator.ValidationMode.PREPARE, false)
                .getStatements()) {
      parameters.putAll(statement.parameters());
      Query query =
          switch (statement.bound()) {
            case BoundStatement.Select select -> select.query();
            case BoundStatement.Modification(var modification) -> modification.getResult();
            default -> null;
          };
      if (query != null) {
        description =
            new StatementDescription(query.names(), Column.getTypes(query.outputs()), parameters);
      }
    }
    boolean isExplain =
        script.getAllSteps().stream().anyMatch(step -> step.node() instanceof ExplainStatement);
    return isExplain
        ? new StatementDescription(
            ExplainResultRows.COLUMN_NAMES, ExplainResultRows.COLUMN_TYPES, parameters)
        : description;
  }

  /**
   * Returns the plan of {@code script}. With {@code analyze} the statements execute, and their
   * writes are retained only in an explicit transaction.
   */
  public PlanNode explainScript(
      ParsedMapping script, Map<String, ? extends @Nullable Object> parameters, boolean analyze) {
    if (!analyze) {
      SessionState planningState =
          sessionState.isInitialState() ? sessionState.withCreateMissing() : sessionState;
      return BoundMappingStatement.combinePlans(
          script.name(),
          new MappingValidator(
                  planningState,
                  script,
                  parameters,
                  MappingValidator.ValidationMode.DESCRIBE,
                  clock.instant(),
                  true)
              .getPlans());
    }
    ScriptExecution execution = new ScriptExecution(script, parameters, true);
    execution.executeSteps().close();
    return BoundMappingStatement.combinePlans(script.name(), List.copyOf(execution.plans.values()));
  }

  /**
   * Executes {@code script}, in which at most one statement returns rows. The update count is the
   * total of changed rows.
   */
  public StatementResult executeScript(
      ParsedMapping script, Map<String, ? extends @Nullable Object> parameters) {
    List<MappingStep> queries =
        script.getAllSteps().stream()
            .filter(step -> step.getCommand() == null || step.getCommand().returnsRows())
            .toList();
    if (queries.size() > 1) {
      throw new SetwiseException(
              SqlState.SYNTAX_ERROR,
              "at most one statement of a script can return rows, but " + queries.size() + " do")
          .withPosition(queries.get(1).getPosition())
          .withHint("Execute the queries separately, or use setwise run.");
    }
    boolean isExplainAnalyze =
        script.steps().size() == 1
            && script.steps().get(0).node() instanceof ExplainStatement explain
            && explain.isAnalyze();
    ScriptExecution execution = new ScriptExecution(script, parameters, false);
    execution.isAnalyzeOnly = isExplainAnalyze;
    return execution.executeSteps();
  }

  /** Executes a bound write in place of the interpreter, as a batch does. */
  public interface WriteHandler {
    RowCounts executeWrite(
        BoundMappingStatement statement, ExecutionContext executionContext, WriteExecutor executor);
  }

  /** Executes {@code script}, which is one write, through {@code handler}. */
  public StatementResult executeWrite(
      ParsedMapping script, Map<String, Literal> parameters, WriteHandler handler) {
    ScriptExecution execution = new ScriptExecution(script, parameters, false);
    execution.writeHandler = handler;
    return execution.executeSteps();
  }

  /** Returns whether an error has aborted an explicit transaction. */
  public boolean isAborted() {
    return aborted;
  }

  /** The execution of one script in a session. */
  private final class ScriptExecution implements ExecutionHost {
    private final ParsedMapping script;
    private final Map<String, ? extends @Nullable Object> parameters;
    private final boolean collectsPlans;
    private final Map<MappingStep, PlanNode> plans = new LinkedHashMap<>();
    private final Set<String> committedServers = new LinkedHashSet<>();
    private @Nullable MappingValidator validator;
    private @Nullable MappingStep lastBoundary;
    private final List<Notice> notices = new ArrayList<>();
    private @Nullable CompletedResult result;
    private long changedRowCount;
    private @Nullable WriteHandler writeHandler;

    /** Whether the script executes only for EXPLAIN ANALYZE. */
    private boolean isAnalyzeOnly;

    /** Whether the result is returned. A later commit can still report a failed move of a file. */
    private boolean isFinished;

    ScriptExecution(
        ParsedMapping script,
        Map<String, ? extends @Nullable Object> parameters,
        boolean collectsPlans) {
      this.script = script;
      this.parameters = parameters;
      this.collectsPlans = collectsPlans;
      this.isAnalyzeOnly = collectsPlans;
    }

    StatementResult executeSteps() {
      List<MappingStep> allSteps = script.getAllSteps();
      if (aborted
          && !allSteps.isEmpty()
          && !(allSteps.get(0).getCommand() instanceof Command.TransactionControl)) {
        throw new SetwiseException(
                SqlState.IN_FAILED_SQL_TRANSACTION,
                "current transaction is aborted, commands ignored until end of transaction block")
            .withHint("End the transaction with ROLLBACK.");
      }
      for (MappingStep step : allSteps) {
        if (step.node() instanceof ExplainStatement) {
          sessionState.context.getCatalog().getScope().requireAllGrants("EXPLAIN");
        }
        if (readOnly && isWriteStatement(step)) {
          throw new SetwiseException(
                  SqlState.READ_ONLY_SQL_TRANSACTION,
                  "cannot execute a write statement in a read-only session")
              .withPosition(step.getPosition());
        }
      }
      // A stale definition silently omits a new column from *. Other uses of the column fail.
      if (allSteps.stream().anyMatch(SessionExecutor::isWriteStatement)
          && (!sessionState.subplans.isEmpty()
              || !getTempViews().isEmpty()
              || !sessionState.context.getCatalog().getViews().listViewNames().isEmpty()
              || allSteps.stream().anyMatch(MappingStep::containsStar))) {
        sessionState.context.expireDefinitions();
      }
      Instant now = clock.instant();
      MappingInterpreter interpreter =
          new MappingInterpreter(sessionState, this, parameters, now, now.toEpochMilli());
      boolean wasInTransaction = sessionState.isInTransaction();

      try {
        if (allSteps.size() > 1) {
          validator =
              checkPositionalParameters(
                  validateScript(script, parameters, MappingValidator.ValidationMode.RUN, false));
        }
        Set<String> servers = validator == null ? Set.of() : validator.getWrittenServers();
        sessionState.setWritableSites(site ->
            servers.contains(site)
                || (isExplicitTransaction() && !readOnly && allowsConcurrentWriters(site)));
        sessionState.setTransactionListener(
            isAnalyzeOnly && !isExplicitTransaction()
                ? TransactionListener.DRY_RUN
                : TransactionListener.NONE);
        interpreter.executeSteps(script.steps());
        CancellationToken.throwIfCancelled();
        if (!isExplicitTransaction()) {
          endTransaction(
              isAnalyzeOnly
                  ? Command.TransactionControl.ROLLBACK
                  : Command.TransactionControl.COMMIT);
        }
        isFinished = true;
        return (result != null ? result : CompletedResult.ofUpdateCount(changedRowCount))
            .withNotices(List.copyOf(notices));
      } catch (RuntimeException | Error e) {
        if (result != null) {
          result.close();
        }
        aborted = isExplicitTransaction() && (wasInTransaction || sessionState.isInTransaction());
        if (!(e instanceof SetwiseException setwiseError)) {
          sessionState.rollbackTransaction();
          throw e;
        }
        boolean hasWrites =
            wasInTransaction || allSteps.stream().anyMatch(SessionExecutor::isWriteStatement);
        if (!hasWrites) {
          sessionState.rollbackTransaction();
          throw setwiseError;
        }
        throw sessionState.rollbackAfterError(
            setwiseError,
            committedServers.isEmpty()
                ? null
                : "Committed at the last COMMIT: " + String.join(", ", committedServers) + ".",
            !isAnalyzeOnly);
      }
    }

    /**
     * Checks that at most one statement has positional parameters, because each statement numbers
     * them from 1.
     */
    private MappingValidator checkPositionalParameters(MappingValidator scriptValidator) {
      List<BoundMappingStatement> parameterizedStatements =
          scriptValidator.getStatements().stream()
              .filter(statement -> statement.parameters().containsKey("1"))
              .toList();
      if (parameterizedStatements.size() > 1) {
        throw new SetwiseException(
                SqlState.FEATURE_NOT_SUPPORTED,
                "at most one statement of a script can have ? parameters, but "
                    + parameterizedStatements.size()
                    + " do")
            .withPosition(parameterizedStatements.get(1).step().getPosition());
      }
      return scriptValidator;
    }

    @Override
    public @Nullable WriteHandler getWriteHandler() {
      return writeHandler;
    }

    @Override
    public void onBeforeStatement() {
      if (validator != null && !sessionState.isInTransaction()) {
        sessionState
            .createTargetPreparer()
            .precreateTables(
                isAnalyzeOnly
                    ? validator.getDryRunTables()
                    : validator.getPlannedTables(lastBoundary));
      }
    }

    @Override
    public void onStatementStarted(
        BoundMappingStatement statement, ExecutionContext executionContext) {
      if (collectsPlans && !plans.containsKey(statement.step())) {
        executionContext.getProfiler().enableProfiling();
      }
      if (readOnly) {
        SiteDependencies.of(statement.origins()).requireReadOnly();
      }
    }

    @Override
    public void executeControl(MappingStep step, Command.TransactionControl control) {
      if (control == Command.TransactionControl.BEGIN) {
        transactionBegun |= !isAnalyzeOnly;
      } else if (!isAnalyzeOnly) {
        lastBoundary = step;
        endTransaction(control);
      }
    }

    @Override
    public boolean commitsAtEnd() {
      return !isExplicitTransaction();
    }

    private void endTransaction(Command.TransactionControl control) {
      if (control == Command.TransactionControl.ROLLBACK || aborted) {
        rollbackTransaction();
        return;
      }
      transactionBegun = false;
      sessionState.flushFileTargets();
      List<String> servers =
          sessionState.isInTransaction()
              ? sessionState.getTransaction().getWrittenSites()
              : List.of();
      sessionState.commitTransaction();
      committedServers.addAll(servers);
    }

    @Override
    public void onStatementFinished(
        BoundMappingStatement statement,
        ExecutionContext executionContext,
        RowCounts counts,
        double millis) {
      // As in PostgreSQL, the writes of a WITH clause are not counted.
      changedRowCount +=
          statement.bound() instanceof BoundStatement.Modification
              ? counts.read()
              : counts.getChangedCount();
      if (collectsPlans) {
        plans.computeIfAbsent(
            statement.step(),
            step -> ExplainExecutor.buildAnalyzedPlan(statement, executionContext, counts, millis));
      }
    }

    @Override
    public void onCountsRolledBack(RowCounts counts) {
      changedRowCount -= counts.getChangedCount();
    }

    @Override
    public void reportNotice(Notice notice) {
      if (isFinished) {
        LOGGER.warn(notice.message());
      } else {
        notices.add(notice);
      }
    }

    @Override
    public void onResult(List<String> names, SpillBuffer rows) {
      if (result != null) {
        result.close();
      }
      result = CompletedResult.of(names, rows.getTypes(), rows.drainRows());
    }
  }

  /** Returns whether {@code site} can be opened for writing without blocking other writers. */
  private boolean allowsConcurrentWriters(String site) {
    SiteProfile profile = sessionState.context.getSite(site).getProfile();
    return !profile.readOnly()
        && !profile.isFileSite()
        && !profile.requireDialect().writes().hasOneWriter();
  }

  static boolean isWriteStatement(MappingStep step) {
    if (step.node() instanceof ExplainStatement explain && !explain.isAnalyze()) {
      return false;
    }
    Command command = step.unwrapExplain().getCommand();
    return command != null
        && (!command.targets().isEmpty()
            || command instanceof Command.CreateTable
            || NewFilesStep.isNewFilesLoop(step)
            || (command instanceof DdlCommand && !(command instanceof DdlCommand.ViewCommand)));
  }

  @Override
  public void close() {
    sessionState.close();
  }
}
