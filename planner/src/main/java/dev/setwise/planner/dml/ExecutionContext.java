package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.Closeables;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.sql.SqlEmitter;
import dev.setwise.core.sql.TableWriteMetadata;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.execute.ExecutedQuery;
import dev.setwise.planner.execute.PrefetchingRowStream;
import dev.setwise.planner.execute.QueryExecutor;
import dev.setwise.planner.execute.SiteConnections;
import dev.setwise.planner.explain.PlanExplainer;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.explain.TransferStatistics;
import dev.setwise.rules.Optimizer;
import dev.setwise.rules.PlanningParameters;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import dev.setwise.topology.Context;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The context in which one statement executes its queries and writes. The current thread's
 * cancellation token cancels it.
 */
public final class ExecutionContext implements AutoCloseable {
  /**
   * The rows of a query: {@code localTree} computes them at the requested site, or is null if they
   * must be streamed from elsewhere.
   */
  public record LocatedRows(@Nullable Rel localTree, Supplier<RowStream> rows) {}

  private final Context context;
  private final Optimizer optimizer;
  private final FederatedTransaction transaction;
  private final SiteConnections connections;
  private final Map<String, @Nullable Object> parameterValues = new HashMap<>();
  private final QueryExecutor queryExecutor;
  private final CancellationToken.Scope cancellationScope;
  private final List<SpillBuffer> buffers = new ArrayList<>();
  private final StatementProfiler profiler = new StatementProfiler();
  final PlanSubstitutions substitutions = new PlanSubstitutions();
  private List<TableProfile> tablesRead = List.of();

  public ExecutionContext(Context context, Optimizer optimizer, FederatedTransaction transaction) {
    this.context = context;
    this.optimizer = optimizer;
    this.transaction = transaction;
    this.connections = new SiteConnections(context, this::borrowSession);
    this.queryExecutor = new QueryExecutor(connections, optimizer, parameterValues);
    this.cancellationScope = CancellationToken.registerCancelAction(connections::cancelSessions);
  }

  /**
   * Declares the stored tables that the statement reads. Each site receives its tables when its
   * session opens.
   */
  public void declareTablesRead(List<TableProfile> tables) {
    tablesRead = tables;
    transaction.addTablesRead(tables);
  }

  private SiteSession borrowSession(String site) {
    SiteSession session = transaction.borrowSession(site);
    session.prepareRead(
        tablesRead.stream().filter(table -> table.site().equals(site)).toList(), true);
    return session;
  }

  /** Sets the parameter values, after the statement is bound. */
  public void setParameterValues(Map<String, @Nullable Object> boundValues) {
    parameterValues.putAll(boundValues);
  }

  public ZoneId getZone() {
    return context.getZone();
  }

  public FederatedTransaction getTransaction() {
    return transaction;
  }

  public SiteSession getSession(String site) {
    return connections.getSession(site);
  }

  public PhysicalPlan planQuery(Rel rel, List<Column> outputs, @Nullable String site) {
    // Another site would not see this transaction's uncommitted writes.
    Optimizer federatingOptimizer =
        optimizer.withFederation(
            connections.getContext().listFederatingSites(),
            table -> !transaction.getWrittenSites().contains(table.site()));
    Query query =
        new Query(
            substitutions.applyTo(rel), outputs, outputs.stream().map(Column::getName).toList());
    PhysicalPlan genericPlan = federatingOptimizer.planQuery(query, site);
    Map<Expr, Literal> constants =
        PlanningParameters.evaluateExpressions(
            PlanningParameters.findExpressions(query, genericPlan), parameterValues);
    return constants.isEmpty()
        ? genericPlan
        : federatingOptimizer.planQuery(query, site, constants);
  }

  /** Returns the plan that {@link #locateRows} chooses for the rows of {@code writeInput}. */
  public PhysicalPlan planWriteInput(WriteInput writeInput) {
    Map<Column, Expr> columns = new LinkedHashMap<>();
    writeInput
        .columns()
        .forEach((name, value) -> columns.put(new Column(name, value.type()), value));
    return planForTarget(
        new Project(writeInput.rows(), columns), List.copyOf(columns.keySet()), writeInput.site());
  }

  /**
   * Plans rows for {@code site}. Rows that read nothing from it are computed elsewhere and streamed
   * directly to it.
   */
  PhysicalPlan planForTarget(Rel rel, List<Column> outputs, String site) {
    PhysicalPlan unconstrainedPlan = planQuery(rel, outputs, null);
    boolean needsNoTargetPlan =
        !unconstrainedPlan.getSites().contains(site)
            || (unconstrainedPlan.getSites().size() == 1 && unconstrainedPlan.site().equals(site));
    return needsNoTargetPlan || connections.getProfile(site).isFileSite()
        ? unconstrainedPlan
        : planQuery(rel, outputs, site);
  }

  public PlanNode explainPlan(PhysicalPlan plan) {
    return new PlanExplainer(context, parameterValues).explainPlan(plan, null);
  }

  public PlanNode analyzePlan(PhysicalPlan plan) {
    connections.openSessions(plan.getSites());
    return queryExecutor.analyzePlan(plan);
  }

  public RowStream streamRows(PhysicalPlan plan) {
    connections.openSessions(plan.getSites());
    ExecutedQuery query = profiler.addQuery(this::createExecutedQuery);
    return query == null
        ? queryExecutor.streamRows(plan)
        : query.recordRows(() -> queryExecutor.streamRows(plan));
  }

  private ExecutedQuery createExecutedQuery() {
    return new ExecutedQuery(queryExecutor, new PlanExplainer(context, parameterValues));
  }

  public StatementProfiler getProfiler() {
    return profiler;
  }

  public RowStream streamRows(Rel rel, List<Column> outputs) {
    RowBatch constants = evaluateConstants(rel, outputs);
    return constants != null
        ? RowStream.of(List.of(constants))
        : streamRows(planQuery(rel, outputs, null));
  }

  private @Nullable RowBatch evaluateConstants(Rel rel, List<Column> outputs) {
    return new ConstantRowEvaluator(parameterValues)
        .evaluateToBatch(substitutions.applyTo(rel), outputs);
  }

  @Nullable Object getParameterValue(Param parameter) {
    return parameterValues.get(parameter.name());
  }

  /** Creates a buffer that is closed with this context. */
  SpillBuffer createBuffer(List<DataType> types) {
    buffers.add(new SpillBuffer(types));
    return buffers.getLast();
  }

  /** Reads the timing of the triggers of {@code target}. A table at staging has none. */
  WriteDialect.TriggerTiming readTriggerTiming(TargetTable target) {
    return target.table().isWorkTable()
        ? WriteDialect.TriggerTiming.NO_TRIGGERS
        : transaction.withSession(
            target.getSite(),
            session -> target.getWriteDialect().readTriggerTiming(session, target.table()));
  }

  /** Returns whether {@code site} has savepoints, and needs one to continue after an error. */
  boolean usesSavepoints(String site) {
    SiteProfile profile = connections.getProfile(site);
    return !profile.isFileSite()
        && profile.requireDialect().writes().supportsSavepoints()
        && (!profile.readOnly() || profile.requireDialect().writes().abortsOnError());
  }

  public boolean hasRows(Rel rel) {
    return !streamRows(new Sort(rel, List.of(), null, Literal.of(1)), List.of()).toList().isEmpty();
  }

  /** Evaluates {@code expr}, which references no columns. */
  public @Nullable Object evaluateScalar(Expr expr) {
    Column value = new Column("value", expr.type());
    return streamRows(new Project(Values.createSingleRow(), Map.of(value, expr)), List.of(value))
        .toList()
        .get(0)
        .get(0);
  }

  /** Evaluates the aggregate {@code call} over all rows of {@code rel}. */
  public @Nullable Object evaluateAggregate(Rel rel, AggregateCall call) {
    Column result = new Column(call.name(), call.type());
    return streamRows(new Aggregate(rel, List.of(), Map.of(result, call)), List.of(result))
        .toList()
        .get(0)
        .get(0);
  }

  public long countRows(Rel rel) {
    return (Long) Objects.requireNonNull(evaluateAggregate(rel, AggregateCall.COUNT_ROWS));
  }

  /** Executes the transfers of {@code plan}, and returns the remaining tree at its site. */
  public Rel executeTransfers(PhysicalPlan plan) {
    connections.openSessions(plan.getSites());
    ExecutedQuery query = profiler.addQuery(this::createExecutedQuery);
    return query == null
        ? queryExecutor.executeTransfers(plan)
        : query.recordTransfers(() -> queryExecutor.executeTransfers(plan));
  }

  /**
   * Determines whether {@code site} computes the rows itself, and if so transfers the required
   * inputs to it.
   */
  public LocatedRows locateRows(Rel rel, List<Column> outputs, String site) {
    RowBatch constants = evaluateConstants(rel, outputs);
    if (constants != null) {
      return new LocatedRows(null, () -> RowStream.of(List.of(constants)));
    }
    PhysicalPlan plan = planForTarget(rel, outputs, site);
    if (!plan.site().equals(site) || !plan.getSourceSite().equals(site)) {
      return new LocatedRows(null, () -> streamWithPrefetch(plan, outputs, site));
    }
    Rel localTree = executeTransfers(plan);
    return new LocatedRows(localTree, () -> bufferQuery(localTree, outputs, site, plan.rows()));
  }

  /** Runs a tree that is at {@code site}, and buffers its rows so that the session is free. */
  RowStream bufferQuery(Rel tree, List<Column> outputs, String site, double estimatedRowCount) {
    SiteSql query =
        createEmitter(site).writeQuery(tree, outputs).withExpectedRows(estimatedRowCount);
    return detachFromSession(getSession(site).streamQuery(query), outputs, site);
  }

  private RowStream streamWithPrefetch(PhysicalPlan plan, List<Column> outputs, String site) {
    RowStream rows = detachFromSession(streamRows(plan), outputs, site);
    return plan.rows() < RowBatch.MAX_ROWS ? rows : new PrefetchingRowStream(rows);
  }

  /**
   * Buffers {@code rows} if they occupy the session of {@code site}, so that the session can write
   * them.
   */
  private RowStream detachFromSession(RowStream rows, List<Column> outputs, String site) {
    return transaction.isStreaming(site)
        ? SpillBuffer.of(Column.getTypes(outputs), rows).drainRows()
        : rows;
  }

  public SiteProfile getSiteProfile(String site) {
    return connections.getProfile(site);
  }

  public Dialect getDialect(String site) {
    return connections.getProfile(site).requireDialect();
  }

  public boolean hasTempTables(String site) {
    return site.equals(SiteProfile.STAGING) || connections.getProfile(site).tempTables();
  }

  public SqlEmitter createEmitter(String site) {
    return queryExecutor.createEmitter(getDialect(site));
  }

  /**
   * Executes {@code sql} with the bind parameters of {@code emitter}, and returns the update count.
   */
  public long executeUpdate(String site, SqlEmitter emitter, String sql) {
    return getSession(site).executeSql(emitter.getBindParameters().buildStatement(sql, List.of()));
  }

  /** Creates a work table with the types of {@code columns}. */
  public TargetTable createWorkTable(String site, List<Column> columns) {
    TableProfile table = getSession(site).createWorkTable(Column.getTypes(columns));
    return new TargetTable(
        table.name(),
        table,
        columns.stream().map(Column::getName).toList(),
        getDialect(site),
        TableWriteMetadata.PLAIN,
        null);
  }

  /**
   * Stores {@code columns} of {@code rel}, which must be distinct, in a work table, and returns its
   * scan.
   */
  public Scan materializeRows(Rel rel, List<Column> columns, List<Column> keys, String site) {
    LocatedRows locatedRows = locateRows(rel, columns, site);
    TargetTable table = createWorkTable(site, columns);
    return prepareScan(
        table,
        columns,
        keys,
        InsertExecutor.createWithoutCasts(this, table, columns).insertRows(locatedRows));
  }

  /** Prepares a loaded work table for joins on {@code keys}, and returns its scan. */
  public Scan prepareScan(
      TargetTable table, List<Column> columns, List<Column> keys, long rowCount) {
    TableProfile profile = table.table();
    Scan scan =
        Scan.of(profile.withContents(profile.columns(), (double) rowCount), table.label(), columns);
    getSession(table.getSite())
        .prepareForJoin(profile, keys.stream().map(scan::getSourceColumn).toList(), rowCount);
    return scan;
  }

  /** Returns the bytes that the statement's queries have transferred between sites. */
  public long countTransferredBytes() {
    return getMovements().stream().mapToLong(TransferStatistics::byteCount).sum();
  }

  public List<TransferStatistics> getMovements() {
    return queryExecutor.getMovements();
  }

  @Override
  public void close() {
    cancellationScope.close();
    try (connections) {
      Closeables.closeAll(buffers, SpillBuffer::close);
    }
  }
}
