package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.catalog.SystemSite;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.bind.SiteDependencies;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.planner.ddl.BoundDdl;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.InsertBuffer;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.SpillBuffer;
import dev.setwise.planner.dml.TargetPreparer;
import dev.setwise.planner.dml.TargetSetup;
import dev.setwise.planner.dml.WriteExecutor;
import dev.setwise.planner.dml.WriteInput;
import dev.setwise.planner.execute.ConstraintVerifier;
import dev.setwise.planner.explain.ExplainResultRows;
import dev.setwise.planner.load.LoadExecutor;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.ExplainStatement;
import dev.setwise.planner.query.StatementArguments;
import dev.setwise.rules.analysis.ConstraintUsageTracker;
import dev.setwise.spi.SetwiseException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Executes a mapping's statements in order. Its {@link ExecutionHost} controls transaction
 * boundaries.
 */
final class MappingInterpreter {
  final SessionState sessionState;
  final ExecutionHost host;
  private final Map<String, ? extends @Nullable Object> parameterValues;
  final Instant now;
  final long runId;

  /** The accumulated rows of each query in the running loop. */
  private final Map<MappingStep, LoopResultAccumulator> loopResults = new LinkedHashMap<>();

  private final Set<Notice> reportedNotices = new HashSet<>();

  private final ConstraintVerifier constraintVerifier = new ConstraintVerifier();
  private int loopDepth;

  /** Whether the body of a NEW FILES loop is running. The ledger replaces its checkpoints. */
  private boolean isLoadingFile;

  private @Nullable FileRollback fileRollback;

  /** The pipeline of the innermost running loop. */
  private @Nullable SmallFilePipeline pipeline;

  /** Whether a commit directly follows the running statement. */
  private boolean endsTransaction;

  private RowCounts totalCounts = RowCounts.NONE;

  MappingInterpreter(
      SessionState sessionState,
      ExecutionHost host,
      Map<String, ? extends @Nullable Object> parameterValues,
      Instant now,
      long runId) {
    this.sessionState = sessionState;
    this.host = host;
    this.parameterValues = parameterValues;
    this.now = now;
    this.runId = runId;
  }

  /** Returns the row counts of all writes so far, excluding writes to temp tables. */
  RowCounts getTotalCounts() {
    return totalCounts;
  }

  void executeSteps(List<MappingStep> steps) {
    for (int i = 0; i < steps.size(); i++) {
      MappingStep step = steps.get(i);
      endsTransaction =
          ParsedMapping.endsTransaction(steps, i, loopDepth == 0 && host.commitsAtEnd());
      try {
        CancellationToken.throwIfCancelled();
        host.onStepStarted(step);
        executeStep(step, steps.subList(i + 1, steps.size()));
      } catch (SetwiseException e) {
        throw e.withPosition(step.getPosition());
      } catch (Inexact e) {
        throw new SetwiseException(
                SqlState.FEATURE_NOT_SUPPORTED,
                "the target server does not support " + e.getConstruct(),
                e)
            .withPosition(step.getPosition());
      }
    }
  }

  /** Executes the body of a NEW FILES loop for one file. {@code rollback} can undo it. */
  void executeFileSteps(
      List<MappingStep> steps, SmallFilePipeline loopPipeline, @Nullable FileRollback rollback) {
    isLoadingFile = true;
    fileRollback = rollback;
    try {
      executeIteration(steps, loopPipeline);
    } finally {
      isLoadingFile = false;
      fileRollback = null;
    }
  }

  private void executeIteration(List<MappingStep> body, @Nullable SmallFilePipeline loopPipeline) {
    SmallFilePipeline outerPipeline = pipeline;
    pipeline = loopPipeline;
    try {
      executeSteps(body);
    } finally {
      pipeline = outerPipeline;
    }
  }

  /** Removes {@code counts}, those of a rejected file, from the total. */
  void subtractCounts(RowCounts counts) {
    host.onCountsRolledBack(counts);
    totalCounts = totalCounts.subtractCounts(counts);
  }

  private void executeStep(MappingStep step, List<MappingStep> followingSteps) {
    Command command = step.getCommand();
    if (command instanceof Command.CreateSubplan create) {
      sessionState.subplans.defineSubplan(step, create);
    } else if (command instanceof Command.TransactionControl control) {
      host.executeControl(step, control);
    } else if (command instanceof Command.ForEach loop && loop.newFiles() != null) {
      runLoop(loop, new NewFilesLoop(this, NewFilesStep.of(step, followingSteps))::executeLoop);
    } else if (command instanceof Command.ForEach loop) {
      executeLoop(step, loop);
    } else if (!isLoadingFile && host.isAlreadyCommitted(step)) {
      sessionState.tempViews.applyUnbound(command, step.source());
    } else if (StatementExpander.requiresExpansion(step)) {
      host.onBeforeStatement();
      endsTransaction = true;
      new StatementExpander(sessionState, parameterValues, true)
          .expandStep(
              step, part -> executeWithAction(part, this::executeStatement), host::reportNotice);
    } else if (step.node() instanceof ExplainStatement explain) {
      deliverResult(
          step,
          ExplainResultRows.COLUMN_NAMES,
          new ExplainExecutor(this, parameterValues).executeExplain(step, explain));
    } else {
      executeWithAction(step, this::executeStatement);
    }
  }

  RowCounts executeWithAction(
      MappingStep step, BiFunction<BoundMappingStatement, ExecutionContext, RowCounts> action) {
    return ConstraintUsageTracker.trackUsage(() -> bindAndExecute(step, action));
  }

  private RowCounts bindAndExecute(
      MappingStep step, BiFunction<BoundMappingStatement, ExecutionContext, RowCounts> action) {
    long startNanos = System.nanoTime();
    host.onBeforeStatement();
    StatementArguments arguments = sessionState.createArguments(parameterValues);
    try (ExecutionContext executionContext = sessionState.createExecutionContext()) {
      StatementBinder binder = new StatementBinder(sessionState, arguments, true);
      boolean isDryRun = executionContext.getTransaction().getListener().isDryRun();
      BoundMappingStatement statement =
          isDryRun
              ? new DryRunFilter(sessionState, host).bindIfExecutable(binder, step)
              : binder.bindStatement(step);
      if (statement == null) {
        return RowCounts.NONE;
      } else if (statement.bound() instanceof BoundStatement.Ddl(BoundDdl ddl)) {
        sessionState.commitGuard.requireAtomicity(ddl, endsTransaction);
      }
      InsertBuffer buffer =
          pipeline == null ? null : pipeline.beginStatement(statement, executionContext);
      if (fileRollback != null && buffer == null) {
        fileRollback.beginStatement(statement, executionContext);
      }
      if (prepareTargets(statement, executionContext)) {
        statement = binder.bindStatement(step);
      }
      executionContext.setParameterValues(arguments.bindValues(statement.parameters(), now, true));
      for (Notice notice : TableReference.collectNotices(statement.tables())) {
        if (reportedNotices.add(notice)) {
          host.reportNotice(notice);
        }
      }
      host.onStatementStarted(statement, executionContext);
      SiteDependencies.of(statement.origins())
          .getWrittenSites()
          .forEach(executionContext.getTransaction()::getWriteSession);
      // DDL may replace the site's connection, and draws no value for the session.
      if (!(statement.bound() instanceof BoundStatement.Ddl(BoundDdl ddl))
          || ddl.runsUserSqlInTransaction()) {
        sessionState.sequences.beginStatement(
            statement.origins().keySet(),
            statement.getWrittenServers(),
            executionContext.getTransaction());
      }
      if (statement.tables().stream().anyMatch(table -> table.site() instanceof SystemSite)) {
        sessionState.ddlExecutor.prepareSystemTables(executionContext.getTransaction());
      }
      sessionState.ddlExecutor.recordCreatedTables(statement.setups());
      executionContext.declareTablesRead(statement.getTablesRead());
      RowCounts counts;
      executionContext.getTransaction().setInsertBuffer(buffer);
      try {
        counts = action.apply(statement, executionContext);
      } finally {
        executionContext.getTransaction().setInsertBuffer(null);
      }
      if (fileRollback != null) {
        fileRollback.finishStatement(statement, executionContext, counts);
      }
      host.onStatementFinished(
          statement, executionContext, counts, (System.nanoTime() - startNanos) / 1e6);
      return counts;
    }
  }

  /** Applies the statement's setups, and returns whether it must be bound again. */
  private boolean prepareTargets(
      BoundMappingStatement statement, ExecutionContext executionContext) {
    boolean targetsChanged = false;
    for (TargetSetup setup : statement.setups()) {
      try {
        TargetPreparer preparer = sessionState.createTargetPreparer();
        targetsChanged |=
            statement.bound() instanceof BoundStatement.Ddl
                ? preparer.prepareDefinition(setup, executionContext)
                : preparer.prepareTarget(setup, executionContext);
      } catch (SetwiseException e) {
        throw e.withPosition(
            statement.step().source().getPosition(setup.name().getParserPosition()));
      }
    }
    return targetsChanged;
  }

  RowCounts executeStatement(BoundMappingStatement statement, ExecutionContext executionContext) {
    return switch (statement.bound()) {
      case BoundStatement.Assertion assertion -> {
        new AssertionChecker(
                query -> readRows(statement, query, executionContext), executionContext.getZone())
            .checkAssertion(assertion, host::reportFailedAssertion);
        yield RowCounts.NONE;
      }
      case BoundStatement.Read read -> executeRead(statement, read, executionContext);
      case BoundStatement.Write write ->
          finishWrite(
              statement, executeWrite(statement, write, executionContext), executionContext);
    };
  }

  private RowCounts executeWrite(
      BoundMappingStatement statement,
      BoundStatement.Write write,
      ExecutionContext executionContext) {
    WriteExecutor executor = new WriteExecutor(sessionState.getTargetResolver(), executionContext);
    SessionExecutor.WriteHandler handler = host.getWriteHandler();
    if (handler != null) {
      return handler.executeWrite(statement, executionContext, executor);
    }
    return switch (write) {
      case BoundStatement.Modification(var modification) -> {
        RowCounts counts = executor.executeModification(modification);
        Query query = modification.getResult();
        if (query != null) {
          deliverResult(
              statement.step(), query.names(), readRows(statement, query, executionContext));
        }
        yield counts;
      }
      case BoundStatement.Insert(var inserts) -> executor.executeInserts(inserts);
      case BoundStatement.InsertAll(_, var insertAll) -> executor.executeInsertAll(insertAll);
      case BoundStatement.Dml(var dml) -> dml.operation().executeDml(executionContext);
      case BoundStatement.Truncate(var targets) -> executor.truncateTables(targets);
      case BoundStatement.Load(var load, var rejects) ->
          executeLoad(new LoadExecutor(executionContext, load, rejects, runId));
      case BoundStatement.Copy(var insert) -> executor.executeInserts(List.of(insert));
      case BoundStatement.CreateTable(var insert) -> executor.executeInserts(List.of(insert));
      case BoundStatement.CreateTempTable(String name, Query query) ->
          executor.createTempTable(name, query);
      case BoundStatement.Ddl(BoundDdl ddl) -> {
        sessionState.ddlExecutor.executeDdl(ddl, executionContext);
        yield RowCounts.NONE;
      }
      case BoundStatement.SkippedCreateTable _, BoundStatement.CreateTempView _ -> RowCounts.NONE;
    };
  }

  private RowCounts executeLoad(LoadExecutor executor) {
    try {
      return executor.executeLoad();
    } finally {
      sessionState.setPendingRejects(executor.getPendingRejects());
    }
  }

  private RowCounts finishWrite(
      BoundMappingStatement statement, RowCounts counts, ExecutionContext executionContext) {
    List<TableReference> tables = new ArrayList<>(statement.tables());
    statement.writeInputs().stream()
        .map(WriteInput::table)
        .filter(Objects::nonNull)
        .forEach(tables::add);
    constraintVerifier.verifyRecordedTables(tables, executionContext::getSession);
    sessionState.finishStatement(statement, counts);
    boolean writesOnlyTempTables =
        statement.writeInputs().stream()
            .allMatch(
                writeInput -> sessionState.tempTables.getTables().containsKey(writeInput.target()));
    totalCounts = writesOnlyTempTables ? totalCounts : totalCounts.addCounts(counts);
    return counts;
  }

  private RowCounts executeRead(
      BoundMappingStatement statement,
      BoundStatement.Read read,
      ExecutionContext executionContext) {
    SpillBuffer rows = readRows(statement, read.query(), executionContext);
    RowCounts counts = RowCounts.NONE.withFlowCounts(rows.getRowCount(), 0);
    if (read instanceof BoundStatement.Let(String variable, _)) {
      sessionState.variables.put(
          variable, new Literal(rows.getTypes().get(0), rows.drainRows().toList().get(0).get(0)));
    } else {
      deliverResult(statement.step(), read.query().names(), rows);
    }
    return counts;
  }

  private SpillBuffer readRows(
      BoundMappingStatement statement, Query query, ExecutionContext executionContext) {
    SpillBuffer rows =
        SpillBuffer.of(
            Column.getTypes(query.outputs()),
            executionContext.streamRows(query.rel(), query.outputs()));
    try {
      constraintVerifier.verifyRecordedTables(statement.tables(), executionContext::getSession);
      return rows;
    } catch (RuntimeException e) {
      rows.close();
      throw e;
    }
  }

  private void deliverResult(MappingStep step, List<String> names, SpillBuffer rows) {
    if (loopDepth == 0) {
      host.onResult(names, rows);
    } else {
      loopResults
          .computeIfAbsent(
              step, _ -> new LoopResultAccumulator(names, sessionState.context.getZone()))
          .addRows(rows);
    }
  }

  private void executeLoop(MappingStep step, Command.ForEach loop) {
    LoopRows loopRows =
        isLoadingFile ? queryLoopRows(step) : host.queryLoopRows(() -> queryLoopRows(step));
    List<Column> columns =
        loopRows.rows().getTypes().stream().map(type -> new Column("", type)).toList();
    Query loopSchema = new Query(Values.createSingleRow(), columns, loopRows.names());
    try (RowStream rows = loopRows.rows().drainRows();
        SmallFilePipeline loopPipeline = new SmallFilePipeline(sessionState, step.body())) {
      runLoop(
          loop,
          () -> {
            for (RowBatch batch = rows.readNextBatch();
                batch != null;
                batch = rows.readNextBatch()) {
              for (int row = 0; row < batch.getRowCount(); row++) {
                sessionState.bindLoopVariable(loop, loopSchema, batch.getRow(row));
                int upcomingIndex = row + SmallFilePipeline.LOOKAHEAD;
                loopPipeline.beginIteration(
                    batch.getRow(row),
                    upcomingIndex < batch.getRowCount() ? batch.getRow(upcomingIndex) : null,
                    (error, fileName) -> {
                      throw error.appendHint("The file is " + fileName + ".");
                    });
                // A deferred insert would be outside the savepoints of an enclosing NEW FILES loop.
                executeIteration(step.body(), fileRollback == null ? loopPipeline : null);
              }
            }
            loopPipeline.flushRows();
          });
    }
  }

  /** Runs {@code iterations}, and then delivers the results of the outermost loop's queries. */
  private void runLoop(Command.ForEach loop, Runnable iterations) {
    loopDepth++;
    try {
      sessionState.runInLoopScope(loop, iterations);
      for (Iterator<LoopResultAccumulator> results = loopResults.values().iterator();
          loopDepth == 1 && results.hasNext();
          results.remove()) {
        LoopResultAccumulator result = results.next();
        host.onResult(result.getColumnNames(), result.getRows());
      }
    } finally {
      if (--loopDepth == 0) {
        loopResults.values().forEach(result -> result.getRows().close());
        loopResults.clear();
      }
    }
  }

  private LoopRows queryLoopRows(MappingStep step) {
    LoopRows[] loopRows = new LoopRows[1];
    executeWithAction(
        step,
        (statement, executionContext) -> {
          Query query = ((BoundStatement.ForEach) statement.bound()).query();
          loopRows[0] = new LoopRows(query.names(), readRows(statement, query, executionContext));
          return RowCounts.NONE.withFlowCounts(loopRows[0].rows().getRowCount(), 0);
        });
    return loopRows[0] != null
        ? loopRows[0]
        : new LoopRows(List.of(), SpillBuffer.of(List.of(), RowStream.of(List.of())));
  }
}
