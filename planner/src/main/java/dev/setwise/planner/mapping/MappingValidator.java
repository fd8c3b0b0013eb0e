package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.catalog.SchemaOverlay;
import dev.setwise.core.catalog.ViewDefinition;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.bind.BoundQuery;
import dev.setwise.planner.bind.TableResolver;
import dev.setwise.planner.bind.ViewExpander;
import dev.setwise.planner.ddl.BoundDdl;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.TargetSetup;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.newfiles.DropDirectory;
import dev.setwise.planner.newfiles.FileFaults;
import dev.setwise.planner.newfiles.LedgerScope;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.DdlCommand;
import dev.setwise.planner.parse.ExplainStatement;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.query.StatementArguments;
import dev.setwise.spi.SetwiseException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlIdentifier;
import org.jspecify.annotations.Nullable;

/**
 * Binds a mapping's statements in order without executing them, so that errors are reported before
 * any write. Skips a statement that reads a table whose name or schema is known only at run time.
 */
public final class MappingValidator {
  /** The strictness of validation. */
  enum ValidationMode {
    /** Parameter values are optional. */
    DESCRIBE,
    /** Like {@code DESCRIBE}, but a file that may be rejected causes no error. */
    PREPARE,
    RUN,
    /** The tables that the mapping creates may already exist. */
    RESUME
  }

  private final SessionState sessionState;
  private final Map<String, ? extends @Nullable Object> parameterValues;
  private final ValidationMode mode;
  private final Instant now;
  private final boolean collectsPlans;
  private final List<BoundMappingStatement> statements = new ArrayList<>();
  private final List<PlanNode> plans = new ArrayList<>();
  private final List<MappingStep> skippedSteps = new ArrayList<>();

  /** For each COMMIT or ROLLBACK, the number of tables planned before it. */
  private final Map<MappingStep, Integer> boundaries = new LinkedHashMap<>();

  /** The tables to create, in order. One that is dropped and created again occurs twice. */
  private final List<TargetSetup.CreateTable> plannedTables = new ArrayList<>();

  /** The planned tables that can be created although a dry run skips the DDL before them. */
  private final List<TargetSetup.CreateTable> dryRunTables = new ArrayList<>();

  /** The definitions as of the last COMMIT. */
  private final SchemaOverlay committedOverlay = new SchemaOverlay();

  /** The sites at which NEW FILES loops record their files. */
  private final Set<String> ledgerSites = new LinkedHashSet<>();

  private final boolean hasDdl;
  private boolean mayHaveUnknownTables;

  /** If it is not null, it receives each statement, and each error instead of the caller. */
  private final @Nullable LineageTracer tracer;

  MappingValidator(
      SessionState liveState,
      ParsedMapping mapping,
      Map<String, ? extends @Nullable Object> parameterValues,
      ValidationMode mode,
      Instant now,
      boolean collectsPlans) {
    this(liveState, mapping, parameterValues, mode, now, collectsPlans, null);
  }

  private MappingValidator(
      SessionState liveState,
      ParsedMapping mapping,
      Map<String, ? extends @Nullable Object> parameterValues,
      ValidationMode mode,
      Instant now,
      boolean collectsPlans,
      @Nullable LineageTracer tracer) {
    this.tracer = tracer;
    this.sessionState = liveState.copyForValidation();
    this.parameterValues = parameterValues;
    this.mode = mode;
    this.now = now;
    this.collectsPlans = collectsPlans;
    this.hasDdl =
        mapping.getAllSteps().stream().anyMatch(step -> step.getCommand() instanceof DdlCommand);
    committedOverlay.copyFrom(sessionState.schemaOverlay);
    validateSteps(mapping.steps(), true);
  }

  /**
   * Validates {@code mapping} as with {@code --create}, treating a parameter without a value as
   * NULL.
   */
  public static MappingValidator of(
      Engine engine,
      SessionOptions options,
      ParsedMapping mapping,
      Map<String, ? extends @Nullable Object> parameters) {
    return of(engine, options, mapping, parameters, true, null);
  }

  /**
   * Validates a mapping that runs after that of {@code previousValidator}, whose planned tables are
   * visible.
   */
  static MappingValidator of(
      Engine engine,
      SessionOptions options,
      ParsedMapping mapping,
      Map<String, ? extends @Nullable Object> parameters,
      boolean createMissing,
      @Nullable MappingValidator previousValidator) {
    return of(engine, options, mapping, parameters, createMissing, previousValidator, null);
  }

  static MappingValidator of(
      Engine engine,
      SessionOptions options,
      ParsedMapping mapping,
      Map<String, ? extends @Nullable Object> parameters,
      boolean createMissing,
      @Nullable MappingValidator previousValidator,
      @Nullable LineageTracer tracer) {
    SessionState sessionState =
        new SessionState(engine.getContext(), engine.createOptimizer(options), createMissing);
    if (previousValidator != null) {
      sessionState
          .getTargetResolver()
          .addPlannedTables(previousValidator.sessionState.getTargetResolver().getPlannedTables());
      sessionState.schemaOverlay.copyFrom(previousValidator.sessionState.schemaOverlay);
    }
    MappingValidator validator =
        new MappingValidator(
            sessionState,
            mapping,
            parameters,
            ValidationMode.DESCRIBE,
            options.clock().instant(),
            false,
            tracer);
    if (previousValidator != null) {
      validator.dryRunTables.addAll(0, previousValidator.dryRunTables);
    }
    return validator;
  }

  /**
   * Returns the bound statements in order. A statement in a loop occurs once, after its FOR EACH.
   */
  public List<BoundMappingStatement> getStatements() {
    return Collections.unmodifiableList(statements);
  }

  public List<MappingStep> getSkippedSteps() {
    return Collections.unmodifiableList(skippedSteps);
  }

  /** A view's query, and the qualified names of the context's views that it reads. */
  record BoundView(BoundQuery query, List<String> viewNames) {}

  /** Binds a view of the context as it would be after the mapping has run. */
  BoundView bindView(ViewDefinition view) {
    StatementArguments arguments = sessionState.createArguments(parameterValues);
    sessionState.getTargetResolver().resetFileTargets();
    TableResolver resolver =
        new StatementBinder(sessionState, arguments, false).createTableResolver(null);
    BoundQuery query = ViewExpander.bindView(view, resolver, arguments.getDeclaredTypes());
    return new BoundView(query, resolver.getViewResolver().listReadViewNames());
  }

  /** Returns {@code validator} or, if it is null, the validator of a mapping with no statements. */
  static MappingValidator getOrCreate(
      @Nullable MappingValidator validator,
      Engine engine,
      Map<String, ? extends @Nullable Object> parameters) {
    return validator != null
        ? validator
        : of(engine, SessionOptions.DEFAULT, new ParsedMapping("", List.of()), parameters);
  }

  CopiedColumnTracker getCopiedColumns() {
    return sessionState.copiedColumns;
  }

  List<PlanNode> getPlans() {
    return plans;
  }

  /** Returns the written servers, in the order of their first writes. */
  Set<String> getWrittenServers() {
    Set<String> servers = new LinkedHashSet<>();
    statements.forEach(statement -> servers.addAll(statement.getWrittenServers()));
    statements.forEach(statement -> servers.addAll(statement.getStagedFileSites()));
    for (MappingStep step : skippedSteps) {
      Command command = step.unwrapExplain().getCommand();
      for (SqlIdentifier name : command == null ? List.<SqlIdentifier>of() : command.targets()) {
        if (!name.isSimple()
            || !(sessionState.getTargetResolver().isTempTable(name)
                || command instanceof DdlCommand)) {
          servers.add(
              sessionState.getTargetResolver().resolveLocation(name, false).site().getName());
        }
      }
    }
    servers.addAll(ledgerSites);
    return servers;
  }

  /**
   * Returns the tables to create in the transaction after {@code precedingStep}, or in the first
   * transaction if it is null.
   */
  List<TargetSetup.CreateTable> getPlannedTables(@Nullable MappingStep precedingStep) {
    int startIndex = 0;
    boolean reached = precedingStep == null;
    for (Map.Entry<MappingStep, Integer> boundary : boundaries.entrySet()) {
      if (reached) {
        return plannedTables.subList(startIndex, boundary.getValue());
      }
      startIndex = boundary.getValue();
      reached = boundary.getKey().equals(precedingStep);
    }
    return plannedTables.subList(startIndex, plannedTables.size());
  }

  /** Returns the tables that a dry run of this mapping and the previous ones creates. */
  List<TargetSetup.CreateTable> getDryRunTables() {
    return dryRunTables;
  }

  private void validateSteps(List<MappingStep> steps, boolean commitsAtEnd) {
    for (int i = 0; i < steps.size(); i++) {
      MappingStep step = steps.get(i);
      try {
        if (tracer != null) {
          tracer.checkServers(step);
        }
        if (NewFilesStep.isNewFilesLoop(step)) {
          validateNewFilesLoop(NewFilesStep.of(step, steps.subList(i + 1, steps.size())));
        } else {
          validateStep(step, ParsedMapping.endsTransaction(steps, i, commitsAtEnd));
        }
      } catch (SetwiseException e) {
        if (tracer != null) {
          tracer.onStepSkipped(step, e, isDeferredToRuntime(step, e), sessionState.variables);
        } else if (!isDeferredToRuntime(step, e)) {
          throw e.withPosition(step.getPosition());
        }
        skippedSteps.add(step);
        skippedSteps.addAll(new ParsedMapping("", step.body()).getAllSteps());
        Command command = step.getCommand();
        sessionState.tempViews.applyUnbound(command, step.source());
        if (command instanceof DdlCommand && !(command instanceof DdlCommand.ViewCommand)) {
          sessionState.schemaOverlay.declareUnknownChanges();
        }
        mayHaveUnknownTables |=
            command instanceof Command.CreateTable
                || command instanceof Command.Let
                || !step.body().isEmpty()
                || sessionState.getTargetResolver().createsMissingTables();
        if (command instanceof Command.Let let) {
          sessionState.variables.put(let.name().getSimple(), Literal.ofNull(DataType.UNKNOWN));
        }
      }
    }
  }

  private boolean isDeferredToRuntime(MappingStep step, SetwiseException error) {
    SqlState sqlState = error.getState();
    // The DDL that a resumed run has committed may have changed what any statement references.
    return sessionState.mayBeCausedBySkippedSql(error)
        || (mode == ValidationMode.RESUME && hasDdl && SessionState.isCatalogError(error))
        || sqlState.equals(StatementBinder.UNRESOLVED_NAME_SQLSTATE)
        || (mayHaveUnknownTables
            && (sqlState.equals(SqlState.UNDEFINED_TABLE)
                || sqlState.equals(SqlState.UNDEFINED_FILE)))
        || (mode == ValidationMode.RESUME
            && sqlState.equals(SqlState.DUPLICATE_TABLE)
            && step.getCommand() instanceof Command.CreateTable);
  }

  private void validateStep(MappingStep step, boolean endsTransaction) {
    Command command = step.getCommand();
    if (command instanceof Command.CreateSubplan create) {
      sessionState.subplans.defineSubplan(step, create);
    } else if (command instanceof Command.TransactionControl control) {
      if (control != Command.TransactionControl.BEGIN) {
        boundaries.put(step, plannedTables.size());
        sessionState.commitGuard.resetTransaction();
        // Later statements may read a file that does not exist yet.
        mayHaveUnknownTables |=
            statements.stream()
                .flatMap(statement ->
                    Stream.concat(
                        statement.getWrittenServers().stream(),
                        statement.getStagedFileSites().stream()))
                .anyMatch(site -> sessionState.context.getSite(site).getProfile().isFileSite());
        sessionState.getTargetResolver().resetFileTargets();
        if (control == Command.TransactionControl.ROLLBACK) {
          sessionState.tempViews.rollbackChanges();
          sessionState.schemaOverlay.copyFrom(committedOverlay);
        }
        sessionState.tempViews.commitChanges();
        committedOverlay.copyFrom(sessionState.schemaOverlay);
      }
    } else if (StatementExpander.requiresExpansion(step)) {
      new StatementExpander(sessionState, parameterValues, false)
          .expandStep(step, part -> bindStep(part, true), _ -> {});
    } else {
      BoundMappingStatement statement = bindStep(step, endsTransaction);
      if (command instanceof Command.Let
          && statement.bound() instanceof BoundStatement.Let(String variable, Query query)) {
        sessionState.variables.put(variable, Literal.ofNull(query.outputs().getFirst().type()));
      } else if (command instanceof Command.ForEach loop
          && statement.bound() instanceof BoundStatement.ForEach(_, Query query)) {
        sessionState.runInLoopScope(
            loop,
            () -> {
              for (List<? extends @Nullable Object> row : listKnownRows(statement, query)) {
                sessionState.bindLoopVariable(loop, query, row);
                validateSteps(step.body(), false);
              }
            });
      }
    }
  }

  /**
   * Validates the body against a sample file, which is declared under the pattern's name so that
   * plans and lineage show that. Without a sample, the statements that read the file are skipped.
   */
  private void validateNewFilesLoop(NewFilesStep loop) {
    DropDirectory directory = loop.resolveDirectory(sessionState);
    LedgerScope scope = loop.resolveScope(directory, sessionState);
    ledgerSites.add(
        sessionState
            .getTargetResolver()
            .resolveLocation(scope.tables().getFirst(), false)
            .site()
            .getName());
    bindStep(loop.step(), false, loop.describeSteps(scope));
    sessionState.runInLoopScope(
        loop.loop(),
        () -> {
          loop.bindVariable(sessionState, Arrays.asList(loop.clause().getPattern(), null, null));
          if (!declareSample(loop, directory)) {
            loop.bindVariable(sessionState, Arrays.asList(null, null, null));
          }
          validateSteps(loop.step().body(), false);
        });
  }

  /** Declares the first sample to which the body binds, and returns whether there is one. */
  private boolean declareSample(NewFilesStep loop, DropDirectory directory) {
    boolean isReport = mode == ValidationMode.DESCRIBE;
    List<SetwiseException> errors = new ArrayList<>();
    Predicate<TableProfile> bindsBody =
        sample -> {
          sessionState.schemaOverlay.declareTable(directory.getPatternKey(), sample);
          try {
            var _ =
                new MappingValidator(
                    sessionState,
                    new ParsedMapping("", loop.fileSteps()),
                    parameterValues,
                    mode,
                    now,
                    false);
          } catch (SetwiseException e) {
            // Any other error does not depend on the sample, and recurs in the caller.
            if (FileFaults.isCausedByContent(e)) {
              errors.add(e);
              return false;
            }
          }
          return true;
        };
    boolean hasSample = directory.streamSamples(isReport).anyMatch(bindsBody);
    if (!hasSample && isReport && !errors.isEmpty()) {
      throw errors.getFirst();
    }
    return hasSample;
  }

  private BoundMappingStatement bindStep(MappingStep step, boolean endsTransaction) {
    return bindStep(step, endsTransaction, List.of());
  }

  private BoundMappingStatement bindStep(
      MappingStep step, boolean endsTransaction, List<String> planNotes) {
    StatementArguments arguments = sessionState.createArguments(parameterValues);
    try (ExecutionContext executionContext = sessionState.createExecutionContext()) {
      BoundMappingStatement statement =
          new StatementBinder(sessionState, arguments, false).bindStatement(step.unwrapExplain());
      boolean isExecuted =
          !(step.node() instanceof ExplainStatement explain) || explain.isAnalyze();
      executionContext.setParameterValues(
          arguments.bindValues(
              statement.parameters(),
              now,
              isExecuted && mode != ValidationMode.DESCRIBE && mode != ValidationMode.PREPARE));
      if (collectsPlans) {
        plans.add(statement.buildPlanNode(executionContext, null, planNotes));
      }
      if (isExecuted) {
        if (statement.bound() instanceof BoundStatement.Ddl(BoundDdl ddl)) {
          sessionState.commitGuard.requireAtomicity(ddl, endsTransaction);
        }
        declareEffects(statement, executionContext);
        if (tracer != null) {
          tracer.onStatementBound(statement);
        }
      }
      statements.add(statement);
      return statement;
    }
  }

  /** Applies the tables that {@code statement} creates or drops to the validator's own state. */
  private void declareEffects(BoundMappingStatement statement, ExecutionContext executionContext) {
    for (TargetSetup setup : statement.setups()) {
      if (setup instanceof TargetSetup.CreateTable table) {
        plannedTables.add(table);
        if (!sessionState.schemaOverlay.isDeclared(table.location().getKey())) {
          dryRunTables.add(table);
        }
      }
      // The overlay has the tables that DDL defines, so that a ROLLBACK removes them.
      if (!(statement.bound() instanceof BoundStatement.Ddl)) {
        sessionState.createTargetPreparer().declareTarget(setup);
      }
    }
    sessionState.declareDefinitions(statement);
    long estimatedRowCount = 0;
    switch (statement.bound()) {
      case BoundStatement.CreateTempTable(String name, Query query) -> {
        sessionState.tempTables.declareTable(name, query.names(), Column.getTypes(query.outputs()));
        estimatedRowCount =
            Math.round(executionContext.planQuery(query.rel(), query.outputs(), null).rows());
      }
      default -> {}
    }
    sessionState.finishStatement(statement, RowCounts.ofInserted(estimatedRowCount));
  }

  /**
   * Returns the first row of a FOR EACH query, or for a tracer its distinct rows, if a table name
   * depends on it and it cannot change before the loop executes. A row of NULLs is an unknown row.
   */
  private List<List<? extends @Nullable Object>> listKnownRows(
      BoundMappingStatement statement, Query query) {
    List<? extends @Nullable Object> unknownRow = Collections.nCopies(query.outputs().size(), null);
    boolean usesDynamicIdentifier =
        statement.step().body().stream()
            .anyMatch(step -> step.getText().toLowerCase(Locale.ROOT).contains("identifier"));
    List<List<? extends @Nullable Object>> rows = new ArrayList<>();
    if (usesDynamicIdentifier
        && statement.parameters().isEmpty()
        && (!mayHaveUnknownTables || tracer != null)
        && readsOnlyUnmodifiedTables(statement, query)) {
      rows.addAll(readRows(query, tracer == null ? 1 : LineageTracer.MAX_LOOP_ROWS));
    }
    if (rows.isEmpty() || rows.size() == LineageTracer.MAX_LOOP_ROWS) {
      rows.add(unknownRow);
    }
    return rows;
  }

  private Set<List<? extends @Nullable Object>> readRows(Query query, int maxRowCount) {
    return sessionState.runOutsideTransaction(executionContext -> {
      executionContext.setParameterValues(
          sessionState.createArguments(parameterValues).bindValues(Map.of(), now, false));
      Set<List<? extends @Nullable Object>> rows = new LinkedHashSet<>();
      try (RowStream stream = executionContext.streamRows(query.rel(), query.outputs())) {
        RowBatch batch;
        while (rows.size() < maxRowCount && (batch = stream.readNextBatch()) != null) {
          for (int i = 0; i < batch.getRowCount() && rows.size() < maxRowCount; i++) {
            rows.add(batch.getRow(i));
          }
        }
      }
      return rows;
    });
  }

  private boolean readsOnlyUnmodifiedTables(BoundMappingStatement loopStatement, Query query) {
    Set<String> scannedTables = LineageGraph.findScannedTables(query.rel());
    return mode != ValidationMode.RESUME
        && (skippedSteps.isEmpty() || tracer != null)
        && !sessionState.schemaOverlay.hasUnknownChanges()
        && loopStatement.getTableKeys().stream().noneMatch(sessionState.schemaOverlay::isDeclared)
        // Another connection would not see the transaction's writes, or would block on its locks.
        && loopStatement.tables().stream()
            .noneMatch(table ->
                sessionState.getTransaction().getWrittenSites().contains(table.site().getName()))
        && Collections.disjoint(scannedTables, sessionState.tempTables.getTables().keySet())
        && statements.stream()
            .flatMap(boundStatement -> boundStatement.writeInputs().stream())
            .noneMatch(writeInput -> scannedTables.contains(writeInput.target()));
  }
}
