package dev.setwise.planner;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.sql.SourceDialect;
import dev.setwise.planner.batch.BatchRunner;
import dev.setwise.planner.batch.StatementBatch;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.explain.TransferStatistics;
import dev.setwise.planner.mapping.MappingStep;
import dev.setwise.planner.mapping.ParsedMapping;
import dev.setwise.planner.mapping.SessionExecutor;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.PreparedQuery;
import dev.setwise.planner.query.QueryService;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.query.StatementArguments;
import dev.setwise.planner.query.StatementDescription;
import dev.setwise.planner.query.StatementResult;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The session in which one user executes statements. Several results may be open at once. */
public final class Session implements AutoCloseable {
  /** The file name that errors report for SQL that does not come from a file. */
  public static final String DEFAULT_SOURCE_NAME = "query";

  private Engine engine;
  private SessionOptions options;
  private final QueryService queryService;

  /**
   * Created lazily for the first non-query statement, so that a query loads none of its classes.
   */
  private volatile @Nullable SessionExecutor statementExecutor;

  private volatile CancellationToken startCancellation = new CancellationToken();

  private boolean readOnly;
  private boolean autoCommit = true;
  private boolean repeatableRead;

  /** The dialect of SQL text. A mapping file starts in that of the context. */
  private volatile SourceDialect dialect;

  public Session(Engine engine, SessionOptions options) {
    this.engine = engine;
    this.options = options;
    this.dialect = engine.getContext().getDialect();
    this.queryService = new QueryService(engine, options);
  }

  private SessionExecutor getStatementExecutor() {
    SessionExecutor executor = statementExecutor;
    if (executor == null) {
      executor =
          new SessionExecutor(
              engine.getContext(), engine.createOptimizer(options), options.clock());
      executor.setAutoCommit(autoCommit);
      statementExecutor = executor;
    }
    executor.setReadOnly(readOnly);
    return executor;
  }

  /**
   * Returns the prepared query if {@code sql} is a query that is independent of session state;
   * otherwise null.
   */
  private @Nullable PreparedQuery prepareStatelessQuery(
      String sql, String file, StatementArguments arguments) {
    SessionExecutor executor = autoCommit ? statementExecutor : getStatementExecutor();
    queryService.setTempViews(executor == null ? Map.of() : executor.getTempViews());
    return executor == null || (executor.canBypassForQuery() && (autoCommit || !repeatableRead))
        ? queryService.prepareQuery(sql, file, dialect, arguments)
        : null;
  }

  /** Opens a scope in which {@link #cancelStatements} cancels this thread's work. */
  private CancellationToken.Scope openCancellationScope() {
    startCancellation = new CancellationToken();
    return startCancellation.bindToThread();
  }

  public StatementDescription describeStatement(String sql) {
    return describeStatement(sql, Map.of());
  }

  /** Describes {@code sql}, with the types of {@code typedParameters} instead of inferred ones. */
  public StatementDescription describeStatement(String sql, Map<String, Literal> typedParameters) {
    try (var _ = openCancellationScope()) {
      PreparedQuery query =
          prepareStatelessQuery(
              sql,
              DEFAULT_SOURCE_NAME,
              new StatementArguments(engine.getContext(), typedParameters));
      return query != null
          ? QueryService.describeQuery(query)
          : getStatementExecutor()
              .describeScript(
                  ParsedMapping.parseScript(sql, DEFAULT_SOURCE_NAME, dialect), typedParameters);
    }
  }

  /**
   * Executes one or more statements. A {@code ?} parameter is named by its 1-based index, such as
   * "1".
   */
  public StatementResult executeStatements(
      String sql, Map<String, ? extends @Nullable Object> parameters) {
    queryService.beginStatement(sql);
    try (var _ = openCancellationScope()) {
      StatementArguments arguments = new StatementArguments(engine.getContext(), parameters);
      PreparedQuery query = prepareStatelessQuery(sql, DEFAULT_SOURCE_NAME, arguments);
      if (query == null) {
        ParsedMapping script = ParsedMapping.parseScript(sql, DEFAULT_SOURCE_NAME, dialect);
        StatementResult result = getStatementExecutor().executeScript(script, parameters);
        dialect = Objects.requireNonNullElse(script.finalDialect(), dialect);
        return result;
      }
      return queryService.executeQuery(
          query,
          arguments,
          () ->
              Objects.requireNonNull(
                  queryService.prepareQuery(sql, DEFAULT_SOURCE_NAME, dialect, arguments)));
    } finally {
      queryService.endStatement();
    }
  }

  /** Executes {@code sql} for each entry of {@code batch}, which receives the results. */
  public void executeBatch(String sql, StatementBatch batch) {
    queryService.beginStatement(sql);
    try (var _ = openCancellationScope()) {
      new BatchRunner(getStatementExecutor(), parseScript(sql), batch).executeEntries();
    } finally {
      queryService.endStatement();
    }
  }

  /** Parses {@code sql} in the session's dialect. */
  public ParsedMapping parseScript(String sql) {
    return ParsedMapping.parseScript(sql, DEFAULT_SOURCE_NAME, dialect);
  }

  /** Executes a mapping file without a run log. */
  public StatementResult executeStatements(
      Path mapping, Map<String, ? extends @Nullable Object> parameters) {
    try (var _ = openCancellationScope()) {
      return getStatementExecutor()
          .executeScript(
              ParsedMapping.readFile(mapping, engine.getContext().getDialect()), parameters);
    }
  }

  public PlanNode explainStatements(
      String sql, Map<String, ? extends @Nullable Object> parameters, boolean analyze) {
    return explainStatements(sql, DEFAULT_SOURCE_NAME, parameters, analyze);
  }

  /**
   * Returns the plan of {@code sql}; errors report {@code file} as its source. If {@code analyze}
   * is true, executes the statements.
   */
  public PlanNode explainStatements(
      String sql,
      String file,
      Map<String, ? extends @Nullable Object> parameters,
      boolean analyze) {
    try (var _ = openCancellationScope()) {
      StatementArguments arguments = new StatementArguments(engine.getContext(), parameters);
      PreparedQuery query = prepareStatelessQuery(sql, file, arguments);
      return query != null
          ? queryService.explainQuery(query, arguments, analyze)
          : getStatementExecutor()
              .explainScript(ParsedMapping.parseScript(sql, file, dialect), parameters, analyze);
    }
  }

  /** Returns the plan of a mapping file, which may include other files. */
  public PlanNode explainStatements(
      Path file, Map<String, ? extends @Nullable Object> parameters, boolean analyze) {
    ParsedMapping mapping = ParsedMapping.readFile(file, engine.getContext().getDialect());
    MappingStep onlyStep = mapping.steps().size() == 1 ? mapping.steps().get(0) : null;
    try (var _ = openCancellationScope()) {
      return onlyStep != null
              && onlyStep.getCommand() == null
              && onlyStep.source().getDialect() == dialect
          ? explainStatements(onlyStep.source().getText(), file.toString(), parameters, analyze)
          : getStatementExecutor().explainScript(mapping, parameters, analyze);
    }
  }

  /** Returns the cross-site transfers of the last query. */
  public List<TransferStatistics> getLastTransfers() {
    return queryService.getLastTransfers();
  }

  /**
   * Sets whether writes are rejected with SQLSTATE 25006. A query writes only through a volatile
   * site function.
   */
  public void setReadOnly(boolean value) {
    readOnly = value;
  }

  /**
   * Sets whether each statement commits automatically. Enabling auto-commit commits the open
   * transaction.
   */
  public void setAutoCommit(boolean value) {
    autoCommit = value;
    runIfInitialized(executor -> executor.setAutoCommit(value));
  }

  /** Sets whether the queries of a read-only transaction also share one snapshot for each site. */
  public void setRepeatableRead(boolean value) {
    repeatableRead = value;
  }

  /** Changes to the engine of another scope of the same context. The session's state is kept. */
  public void switchEngine(Engine newEngine, SessionOptions newOptions) {
    engine = newEngine;
    options = newOptions;
    queryService.switchEngine(engine, options);
    runIfInitialized(
        executor -> executor.switchContext(engine.getContext(), engine.createOptimizer(options)));
  }

  public boolean hasUncommittedWrites() {
    SessionExecutor executor = statementExecutor;
    return executor != null && executor.hasUncommittedWrites();
  }

  /** Rolls back, and drops the temp tables, temp views, subplans and variables. */
  public void discardState() {
    runIfInitialized(SessionExecutor::close);
    statementExecutor = null;
  }

  /** Sets the dialect of later SQL text, as SET dialect does. */
  public void setDialect(SourceDialect value) {
    dialect = value;
  }

  public void commitTransaction() {
    runIfInitialized(SessionExecutor::commitTransaction);
  }

  public void rollbackTransaction() {
    runIfInitialized(SessionExecutor::rollbackTransaction);
  }

  /**
   * Cancels the statement that {@link #executeStatements} is starting, but no result that is
   * already open.
   */
  public void cancelStart() {
    startCancellation.requestCancellation();
  }

  /**
   * Cancels the running statements. Any thread may call it, and later statements are not affected.
   */
  public void cancelStatements() {
    startCancellation.requestCancellation();
    queryService.cancelAll();
  }

  private void runIfInitialized(Consumer<SessionExecutor> action) {
    SessionExecutor executor = statementExecutor;
    if (executor != null) {
      action.accept(executor);
    }
  }

  /** Closes the session and rolls back the open transaction. */
  @Override
  public void close() {
    try {
      queryService.releaseAll();
    } finally {
      runIfInitialized(SessionExecutor::close);
    }
  }
}
