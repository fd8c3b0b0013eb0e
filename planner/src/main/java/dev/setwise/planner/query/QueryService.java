package dev.setwise.planner.query;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.Closeables;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.SourceDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.bind.Binder;
import dev.setwise.planner.bind.BoundQuery;
import dev.setwise.planner.bind.SiteDependencies;
import dev.setwise.planner.bind.SqlSource;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.planner.bind.TableResolver;
import dev.setwise.planner.bind.View;
import dev.setwise.planner.execute.QueryExecutor;
import dev.setwise.planner.execute.SiteConnections;
import dev.setwise.planner.explain.ExplainResultRows;
import dev.setwise.planner.explain.PlanExplainer;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.explain.TransferStatistics;
import dev.setwise.planner.parse.CommandNode;
import dev.setwise.planner.parse.DialectStatement;
import dev.setwise.planner.parse.ExplainStatement;
import dev.setwise.planner.parse.SqlTextParser;
import dev.setwise.rules.PlanningParameters;
import dev.setwise.rules.analysis.ConstraintUsageTracker;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.spi.SetwiseException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Plans, executes and explains a session's queries, each on its own connections. */
public final class QueryService {
  private static final Logger LOGGER = LoggerFactory.getLogger(QueryService.class);

  /** The SQLSTATEs that a site reports when a table's schema has changed since planning. */
  private static final Set<SqlState> STALE_PLAN_SQLSTATES =
      Set.of(
          SqlState.UNDEFINED_COLUMN,
          SqlState.UNDEFINED_TABLE,
          SqlState.DATATYPE_MISMATCH,
          SqlState.UNDEFINED_FUNCTION,
          SqlState.FEATURE_NOT_SUPPORTED);

  private static final StatementDescription EXPLAIN_DESCRIPTION =
      new StatementDescription(
          ExplainResultRows.COLUMN_NAMES, ExplainResultRows.COLUMN_TYPES, Map.of());

  private volatile Engine engine;
  private volatile SessionOptions options;
  private final Set<SiteConnections> activeConnections = ConcurrentHashMap.newKeySet();

  private volatile List<TransferStatistics> lastTransfers = List.of();
  private volatile Map<String, View> tempViews = Map.of();
  private ActiveStatementRegistry.@Nullable ActiveStatement currentStatement;

  public QueryService(Engine engine, SessionOptions options) {
    this.engine = engine;
    this.options = options;
  }

  /** Changes the engine and options of later queries. Open results are not affected. */
  public void switchEngine(Engine newEngine, SessionOptions newOptions) {
    engine = newEngine;
    options = newOptions;
  }

  /** Sets the session's temp views, as an immutable map by name. */
  public void setTempViews(Map<String, View> views) {
    tempViews = views;
  }

  /** Registers {@code sql} as active until {@link #endStatement}, and while its result is open. */
  public void beginStatement(String sql) {
    String userName = engine.getContext().getCatalog().getScope().userName();
    currentStatement = new ActiveStatementRegistry.ActiveStatement(userName, sql, Instant.now());
    engine.getActiveStatements().addStatement(this, currentStatement);
  }

  public void endStatement() {
    currentStatement = null;
    engine.getActiveStatements().removeStatement(this);
  }

  /** Returns the prepared query, or null if {@code sql} is not exactly one query. */
  public @Nullable PreparedQuery prepareQuery(
      String sql, String file, SourceDialect dialect, StatementArguments arguments) {
    Map<String, DataType> declaredTypes = arguments.getDeclaredTypes();
    return engine.getOrPrepareQuery(
        sql,
        dialect,
        options,
        declaredTypes,
        tempViews,
        () ->
            ConstraintUsageTracker.trackUsage(() -> planQuery(sql, file, dialect, declaredTypes)));
  }

  private @Nullable PreparedQuery planQuery(
      String sql, String file, SourceDialect dialect, Map<String, DataType> declaredTypes) {
    List<SqlNode> statements = SqlTextParser.parseScript(sql, file, dialect);
    if (statements.size() != 1) {
      return null;
    }
    SqlNode statement = statements.get(0);
    ExplainStatement explain = statement instanceof ExplainStatement e ? e : null;
    SqlNode node = explain == null ? statement : explain.getStatement();
    if (node instanceof CommandNode || node instanceof DialectStatement) {
      return null;
    }
    try {
      TableResolver resolver = new TableResolver(engine.getContext()).withTempViews(tempViews);
      BoundQuery boundQuery =
          bindQuery(node, resolver, declaredTypes, new SqlSource(file, sql).withDialect(dialect));
      if (!SiteDependencies.of(boundQuery.sourceSpans()).volatileFunctions().isEmpty()) {
        // A volatile site function needs a write transaction.
        return null;
      }

      Query query = boundQuery.query();
      PhysicalPlan plan = optimizeQuery(query, Map.of());
      StatementDescription description =
          new StatementDescription(
              query.names(), Column.getTypes(query.outputs()), boundQuery.parameters());
      return PreparedQuery.of(plan, description, boundQuery, resolver.getViewResolver(), explain);
    } catch (StackOverflowError e) {
      throw new SetwiseException(
          SqlState.STATEMENT_TOO_COMPLEX,
          "the statement is nested too deeply: it exceeds the thread stack size (-Xss)");
    }
  }

  private PhysicalPlan optimizeQuery(Query query, Map<Expr, Literal> constants) {
    return engine
        .createOptimizer(options)
        .withFederation(engine.getContext().listFederatingSites(), _ -> true)
        .planQuery(query, null, constants);
  }

  /** Returns {@code prepared}, planned again for {@code values} if its plan depends on them. */
  private PreparedQuery specializeQuery(
      PreparedQuery prepared, Map<String, @Nullable Object> values) {
    if (prepared.planningParameters().isEmpty()) {
      return prepared;
    }
    Map<Expr, Literal> constants =
        PlanningParameters.evaluateExpressions(prepared.planningParameters(), values);
    return constants.isEmpty()
        ? prepared
        : ConstraintUsageTracker.trackUsage(
            () -> prepared.withPlan(optimizeQuery(prepared.boundQuery().query(), constants)));
  }

  /** Binds {@code query} again if it names a column that a cached table definition may lack. */
  private BoundQuery bindQuery(
      SqlNode query,
      TableResolver tableResolver,
      Map<String, DataType> declaredTypes,
      SqlSource source) {
    try {
      return Binder.bindQuery(query, tableResolver, declaredTypes, source);
    } catch (SetwiseException e) {
      if (!e.hasState(SqlState.UNDEFINED_COLUMN)) {
        throw e;
      }
      engine.getContext().expireDefinitions();
      return Binder.bindQuery(query, tableResolver, declaredTypes, source);
    }
  }

  public static StatementDescription describeQuery(PreparedQuery prepared) {
    Map<String, DataType> parameters = prepared.description().parameterTypes();
    return prepared.explain() == null
        ? prepared.description()
        : new StatementDescription(
            EXPLAIN_DESCRIPTION.columnNames(), EXPLAIN_DESCRIPTION.columnTypes(), parameters);
  }

  /**
   * Executes a query. If a table's schema has changed since planning, replans it once with {@code
   * replanner}.
   */
  public StatementResult executeQuery(
      PreparedQuery prepared, StatementArguments arguments, Supplier<PreparedQuery> replanner) {
    try {
      return executeQuery(prepared, arguments);
    } catch (SetwiseException e) {
      if (!STALE_PLAN_SQLSTATES.contains(e.getState())) {
        throw e;
      }
      LOGGER.debug("replanning the query after SQLSTATE {}", e.sqlState());
      prepared.tables().forEach(table -> table.site().invalidateMetadata());
      return executeQuery(replanner.get(), arguments);
    }
  }

  private StatementResult executeQuery(PreparedQuery prepared, StatementArguments arguments) {
    List<Notice> notices = TableReference.collectNotices(prepared.tables());
    ExplainStatement explain = prepared.explain();
    if (explain != null) {
      PlanNode plan = explainQuery(prepared, arguments, explain.isAnalyze());
      return new QueryResult(
          EXPLAIN_DESCRIPTION,
          ExplainResultRows.of(plan, explain.getFormat()),
          notices,
          () -> {},
          () -> {});
    }
    Map<String, @Nullable Object> values = bindParameters(prepared, arguments, true);
    PreparedQuery specialized = specializeQuery(prepared, values);
    SiteConnections connections = createConnections();
    try (CancellationToken.Scope _ =
        CancellationToken.registerCancelAction(connections::cancelSessions)) {
      RowStream rows =
          startExecution(specialized, connections, values).streamLastRows(specialized.plan());

      return new QueryResult(
          prepared.description(),
          rows,
          notices,
          connections::cancelSessions,
          () -> releaseConnections(connections));
    } catch (RuntimeException | Error e) {
      releaseConnections(connections);
      throw e;
    }
  }

  public PlanNode explainQuery(
      PreparedQuery prepared, StatementArguments arguments, boolean analyze) {
    engine.getContext().getCatalog().getScope().requireAllGrants("EXPLAIN");
    Map<String, @Nullable Object> values = bindParameters(prepared, arguments, analyze);
    PreparedQuery specialized = specializeQuery(prepared, values);
    if (!analyze) {
      return new PlanExplainer(engine.getContext(), values).explainPlan(specialized.plan(), null);
    }
    SiteConnections connections = createConnections();
    try (CancellationToken.Scope _ =
        CancellationToken.registerCancelAction(connections::cancelSessions)) {
      return startExecution(specialized, connections, values).analyzePlan(specialized.plan());
    } finally {
      releaseConnections(connections);
    }
  }

  private Map<String, @Nullable Object> bindParameters(
      PreparedQuery prepared, StatementArguments arguments, boolean required) {
    return arguments.bindValues(
        prepared.description().parameterTypes(), options.clock().instant(), required);
  }

  private QueryExecutor startExecution(
      PreparedQuery prepared, SiteConnections connections, Map<String, @Nullable Object> values) {
    connections.openSessions(
        prepared.sites(),
        prepared.tables().stream().map(TableReference::table).toList(),
        prepared.hasComputation(),
        prepared.plan().getTotalMillis());
    prepared.verifyConstraints(connections);
    QueryExecutor executor =
        new QueryExecutor(connections, engine.createOptimizer(options), values);
    lastTransfers = executor.getMovements();
    return executor;
  }

  private SiteConnections createConnections() {
    SiteConnections connections = new SiteConnections(engine.getContext());
    activeConnections.add(connections);
    if (currentStatement != null) {
      engine.getActiveStatements().addStatement(connections, currentStatement);
    }

    return connections;
  }

  private void releaseConnections(SiteConnections connections) {
    activeConnections.remove(connections);
    engine.getActiveStatements().removeStatement(connections);
    connections.close();
  }

  public List<TransferStatistics> getLastTransfers() {
    return List.copyOf(lastTransfers);
  }

  public void cancelAll() {
    activeConnections.forEach(SiteConnections::cancelSessions);
  }

  public void releaseAll() {
    Closeables.closeAll(activeConnections, this::releaseConnections);
  }
}
