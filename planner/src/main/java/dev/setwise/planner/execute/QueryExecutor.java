package dev.setwise.planner.execute;

import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.sql.SqlEmitter;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.explain.PlanExplainer;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.explain.TransferStatistics;
import dev.setwise.planner.fragment.PlanFragmenter;
import dev.setwise.rules.Optimizer;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.cost.ColumnStatistics;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.rules.plan.FallbackPlanner;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.rules.plan.ReoptimizationPolicy;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Executes plans over one set of connections, with one set of parameter values. */
public final class QueryExecutor {
  private static final Logger LOGGER = LoggerFactory.getLogger(QueryExecutor.class);
  private static final long MAX_ATTEMPT_BYTES = 16 << 20;

  private final SiteConnections connections;
  private final ReoptimizationPolicy reoptimizationPolicy;
  private Optimizer optimizer;
  private final Map<String, @Nullable Object> parameterValues;
  private final Map<CteDefinition, Map<Column, @Nullable Object>> initPlanValues = new HashMap<>();
  private final Map<CteDefinition, Scan> materializedCtes = new HashMap<>();

  /**
   * The buffered rows or the staging table of each table read that the current plan has completed.
   */
  private final Map<TableRead, Rel> completedReads = new ConcurrentHashMap<>();

  private final List<TransferStatistics> movements =
      Collections.synchronizedList(new ArrayList<>());
  private final AtomicReference<Throwable> cancellationCause = new AtomicReference<>();
  private @Nullable PlanExplainer explainer;
  private @Nullable PhysicalPlan lastRemainingPlan;

  /** The column statistics of the executing plan. */
  private Map<Column, ColumnStatistics> columnStatistics = Map.of();

  /**
   * Creates an executor. {@code parameterValues} has the value of each parameter, including {@link
   * Param#NOW}.
   */
  public QueryExecutor(
      SiteConnections connections,
      Optimizer optimizer,
      Map<String, @Nullable Object> parameterValues) {
    this.connections = connections;
    this.reoptimizationPolicy = new ReoptimizationPolicy(connections::getProfile);
    this.optimizer = optimizer;
    this.parameterValues = parameterValues;
  }

  /**
   * Returns the rows of {@code plan} directly from the site that computes them, regardless of its
   * target.
   */
  public RowStream streamRows(PhysicalPlan plan) {
    return executeWithFallback(plan, plan.targetSite(), this::executePlan);
  }

  /** Like {@link #streamRows}, for the last plan that is executed on read-only connections. */
  public RowStream streamLastRows(PhysicalPlan plan) {
    return executeWithFallback(
        plan, plan.targetSite(), selectedPlan -> executePlan(selectedPlan, true));
  }

  /**
   * Applies {@code action} to {@code plan}. If the plan sends a database a value that it cannot
   * represent, such as an infinite date, retries with a plan that sends no value of that type.
   */
  private <T> T executeWithFallback(
      PhysicalPlan plan, @Nullable String target, Function<PhysicalPlan, T> action) {
    try {
      plan = selectFallbackPlan(plan);
      return action.apply(plan);
    } catch (SetwiseException e) {
      if (cancellationCause.get() instanceof RuntimeException cause) {
        // A task that was cancelled because of this failure may have reported its error first.
        throw cause;
      } else if (!isUnrepresentableValue(e) || plan.hasSideEffects()) {
        throw e;
      }
      LOGGER.debug(
          "replanning because a site cannot represent a value (SQLSTATE {})", e.sqlState());
      optimizer = optimizer.withRestrictedTypes(e.hasState(SqlState.UNTRANSLATABLE_CHARACTER));
      PhysicalPlan alternativePlan = optimizer.replanFromStart(plan, target);
      connections.openSessions(alternativePlan.getSites());
      return action.apply(alternativePlan);
    } finally {
      completedReads.clear();
    }
  }

  /**
   * Returns {@code plan}, or its {@link FallbackPlanner} if evaluating one of the fallback's calls
   * fails.
   */
  private PhysicalPlan selectFallbackPlan(PhysicalPlan plan) {
    FallbackPlanner fallback = plan.fallback();
    for (Call call : fallback == null ? List.<Call>of() : fallback.calls()) {
      Map<Expr, Literal> constants = findConstantsOfFailingCall(call, plan);
      if (!constants.isEmpty()) {
        PhysicalPlan alternativePlan = Objects.requireNonNull(fallback).planner().apply(constants);
        connections.openSessions(alternativePlan.getSites());
        FallbackPlanner nextFallback = alternativePlan.fallback();
        return nextFallback != null && nextFallback.calls().size() < fallback.calls().size()
            ? selectFallbackPlan(alternativePlan)
            : alternativePlan;
      }
    }
    return plan;
  }

  private Map<Expr, Literal> findConstantsOfFailingCall(Call call, PhysicalPlan plan) {
    if (Exprs.anyMatch(
        call,
        expr ->
            expr instanceof InitPlanRef initPlan
                && !plan.definitions().containsKey(initPlan.definition()))) {
      return Map.of();
    }
    Map<Expr, Literal> constants = new HashMap<>();
    Exprs.forEachNode(
        call,
        expr -> {
          if (expr instanceof InitPlanRef initPlan) {
            executeInitPlan(plan, initPlan.definition());
          }
          if (expr instanceof InitPlanRef || expr instanceof Param) {
            constants.put(expr, new Literal(expr.type(), getLeafValue(expr)));
          }
        });
    try {
      ExprEvaluator.evaluateExpr(call, this::getLeafValue);
      return Map.of();
    } catch (SetwiseException _) {
      return Map.copyOf(constants);
    }
  }

  private static boolean isUnrepresentableValue(Throwable failure) {
    return failure instanceof SetwiseException e
        && e.getCause() instanceof Inexact
        && !e.hasState(SqlState.FEATURE_NOT_SUPPORTED);
  }

  private RowStream executePlan(PhysicalPlan plan) {
    return executePlan(plan, false);
  }

  private RowStream executePlan(PhysicalPlan plan, boolean isLast) {
    PhysicalPlan.SpeculativePlan attempt = plan.speculativePlan();
    if (attempt != null) {
      try (CountingRowStream rows = new CountingRowStream(executePlan(attempt.plan()), 0)) {
        if (rows.bufferUpTo(Double.MAX_VALUE, MAX_ATTEMPT_BYTES)
            && rows.getStatistics().rows() == attempt.requiredRowCount()) {
          return RowStream.of(rows.getBufferedBatches());
        }
      }
    }
    PhysicalPlan remainingPlan = executeStages(plan, true);
    return readRows(
        remainingPlan.getSourceRel(),
        remainingPlan.getSourceSite(),
        remainingPlan.outputs(),
        remainingPlan.rows(),
        false,
        isLast
            ? (session, sql) -> session.streamLastQuery(sql, plan.millis())
            : SiteSession::streamQuery);
  }

  /**
   * Executes the plan's transfers, and returns the remaining tree for {@link #createEmitter} at the
   * plan's site.
   */
  public Rel executeTransfers(PhysicalPlan plan) {
    return executeWithFallback(
        plan,
        plan.site(),
        selectedPlan -> buildFragment(executeStages(selectedPlan, false).rel(), plan.site()));
  }

  /** Executes {@code plan} to completion, and returns it with runtime statistics. */
  public PlanNode analyzePlan(PhysicalPlan plan) {
    explainer =
        explainer != null
            ? explainer
            : new PlanExplainer(connections.getContext(), parameterValues);
    return executeWithFallback(plan, plan.targetSite(), this::measurePlan);
  }

  private PlanNode measurePlan(PhysicalPlan plan) {
    PhysicalPlan.SpeculativePlan attempt = plan.speculativePlan();
    if (attempt != null) {
      PlanNode attemptNode = measurePlan(attempt.plan());
      if (Objects.requireNonNull(attemptNode.actual()).rows() == attempt.requiredRowCount()) {
        return attemptNode;
      }
    }
    PlanExplainer recorder = Objects.requireNonNull(explainer);
    long startNanos = System.nanoTime();
    PhysicalPlan remainingPlan = executeStages(plan, false);
    try (CountingRowStream rows =
        new CountingRowStream(
            readRows(
                remainingPlan.rel(),
                remainingPlan.site(),
                remainingPlan.outputs(),
                remainingPlan.rows()),
            startNanos)) {
      rows.discardRemaining();
      return recorder.explainPlan(remainingPlan, rows.getStatistics());
    }
  }

  public SqlEmitter createEmitter(Dialect dialect) {
    return new SqlEmitter(dialect, this::getLeafValue);
  }

  /** Returns a live list of the row movements between sites. */
  public List<TransferStatistics> getMovements() {
    return movements;
  }

  private @Nullable Object getLeafValue(Expr leaf) {
    return leaf instanceof InitPlanRef initPlan
        ? Objects.requireNonNull(initPlanValues.get(initPlan.definition())).get(initPlan.source())
        : parameterValues.get(((Param) leaf).name());
  }

  /**
   * Executes stages until no transfer remains, except the root if {@code skipRootTransfer} is set.
   * Returns the remaining plan.
   */
  private PhysicalPlan executeStages(PhysicalPlan plan, boolean skipRootTransfer) {
    if (!plan.definitions().isEmpty()) {
      plan.forEachDefinition(
          initPlan -> executeInitPlan(plan, initPlan), cteScan -> materializeCte(plan, cteScan));
    }
    PhysicalPlan remainingPlan = plan;
    while (true) {
      columnStatistics = remainingPlan.columnStatistics();
      List<Rel> steps = StageScheduler.selectNextSteps(remainingPlan.rel());
      if (steps.isEmpty()
          || (skipRootTransfer
              && remainingPlan.rel() instanceof Transfer
              && steps.contains(remainingPlan.rel()))) {
        lastRemainingPlan = explainer == null ? null : remainingPlan;
        return remainingPlan;
      }
      remainingPlan =
          new StageExecutor(this, remainingPlan, reoptimizationPolicy).executeStage(steps);
      if (reoptimizationPolicy.needsReplanning()) {
        LOGGER.debug("re-optimizing the remaining plan after a misestimate");
        remainingPlan = optimizer.replanRemainder(remainingPlan);
      }
    }
  }

  private void executeInitPlan(PhysicalPlan plan, CteDefinition definition) {
    if (!initPlanValues.containsKey(definition)) {
      long startNanos = System.nanoTime();
      PhysicalPlan definitionPlan = executeStages(plan.getDefinitionPlan(definition), false);
      CountingRowStream countingStream =
          new CountingRowStream(
              readRows(definitionPlan.rel(), definitionPlan.site(), definitionPlan.outputs(), 1),
              startNanos);
      List<List<@Nullable Object>> rows = countingStream.toList();
      Map<Column, @Nullable Object> row = new HashMap<>();
      for (int i = 0; !rows.isEmpty() && i < definitionPlan.outputs().size(); i++) {
        row.put(definitionPlan.outputs().get(i), rows.get(0).get(i));
      }
      initPlanValues.put(definition, row);
      if (explainer != null) {
        explainer.recordDefinition(definition, definitionPlan, countingStream.getStatistics());
      }
    }
  }

  private void materializeCte(PhysicalPlan plan, CteDefinition definition) {
    if (!materializedCtes.containsKey(definition)) {
      long startNanos = System.nanoTime();
      PhysicalPlan definitionPlan = executeStages(plan.getDefinitionPlan(definition), true);
      if (StagingCteWriter.supportsPlan(definitionPlan)) {
        Rel fragment = buildFragment(definitionPlan.rel(), SiteProfile.STAGING);
        Scan table = StagingCteWriter.writeWorkTable(this, fragment, definitionPlan.outputs());
        materializedCtes.put(definition, table);
        if (explainer != null) {
          long rowCount = (long) table.getTableProfile().rows();
          double millis = (System.nanoTime() - startNanos) / 1e6;
          explainer.recordDefinition(
              definition, definitionPlan, new PlanNode.ActualStatistics(rowCount, 0, millis));
        }
        return;
      }
      String sourceSite = definitionPlan.getSourceSite();
      try (CountingRowStream rows =
          new CountingRowStream(
              fetchUnordered(
                  definitionPlan.getSourceRel(),
                  sourceSite,
                  definitionPlan.outputs(),
                  definitionPlan.rows()),
              startNanos)) {
        materializedCtes.put(
            definition,
            loadWorkTable(rows, SiteProfile.STAGING, definitionPlan.outputs(), List.of()));
        recordMovement(sourceSite, SiteProfile.STAGING, rows);
        if (explainer != null) {
          explainer.recordDefinition(definition, definitionPlan, rows.getStatistics());
        }
      }
    }
  }

  /** Returns {@code rel} with each completed transfer replaced by a leaf that reads its result. */
  private Rel buildFragment(Rel rel, String site) {
    Dialect dialect = connections.getProfile(site).requireDialect();
    return new PlanFragmenter(dialect, this::resolveRemoteInput).buildFragment(rel);
  }

  private Rel resolveRemoteInput(Rel rel) {
    if (rel instanceof CteScan cteScan) {
      Scan table = Objects.requireNonNull(materializedCtes.get(cteScan.getDefinition()));
      Map<Column, ColumnProfile> sources = new LinkedHashMap<>();
      cteScan
          .getSourceColumns()
          .forEach((column, source) -> sources.put(column, table.getSourceColumn(source)));
      return new Scan(table.getTableProfile(), table.getLabel(), sources, null);
    }
    BufferedValues bufferedRows = LocalRowReader.bufferRows(rel.getChild(), this::getLeafValue);
    return bufferedRows.countRows() == 0 || bufferedRows.getColumns().isEmpty()
        ? new Values(
            bufferedRows.getColumns(), Collections.nCopies(bufferedRows.countRows(), List.of()))
        : bufferedRows;
  }

  /** Returns the rows of {@code rel}, which has no pending transfer. */
  RowStream readRows(Rel rel, String site, List<Column> outputs, double estimatedRowCount) {
    return readRows(rel, site, outputs, estimatedRowCount, false, SiteSession::streamQuery);
  }

  /** Returns the rows of {@code rel} in any order, for a transfer to another site. */
  RowStream fetchUnordered(Rel rel, String site, List<Column> outputs, double estimatedRowCount) {
    return readRows(rel, site, outputs, estimatedRowCount, true, SiteSession::streamQuery);
  }

  private RowStream readRows(
      Rel rel,
      String site,
      List<Column> outputs,
      double estimatedRowCount,
      boolean isUnordered,
      BiFunction<SiteSession, SiteSql, RowStream> queryStarter) {
    if (site.equals(PhysicalPlan.MEMORY) || connections.getProfile(site).isFileSite()) {
      return LocalRowReader.readRows(
          rel, outputs, () -> connections.getSession(site), this::getLeafValue);
    }
    Rel tree = buildFragment(rel, site);
    PartitionExecutor partitionExecutor =
        PartitionExecutor.of(this, tree, site, outputs, isUnordered);
    return partitionExecutor != null
        ? partitionExecutor.readRows(outputs, estimatedRowCount)
        : queryStarter.apply(
            connections.getSession(site),
            generateSql(tree, site, outputs).withExpectedRows(estimatedRowCount));
  }

  CardinalityEstimator createEstimator() {
    return new CardinalityEstimator(columnStatistics);
  }

  SiteSql generateSql(Rel tree, String site, List<Column> outputs) {
    return createEmitter(connections.getProfile(site).requireDialect()).writeQuery(tree, outputs);
  }

  /**
   * Cancels the tasks that run concurrently with a failed one, unless a fallback plan will be
   * executed.
   */
  void cancelAfterFailure(Throwable failure) {
    if (!isUnrepresentableValue(failure) && cancellationCause.compareAndSet(null, failure)) {
      connections.cancelSessions();
    }
  }

  /** Loads {@code rows} into a new work table, and returns its scan. */
  Scan loadWorkTable(RowStream rows, String site, List<Column> columns, List<Column> keys) {
    return loadWorkTable(rows, connections.getSession(site), columns, keys);
  }

  static Scan loadWorkTable(
      RowStream rows, SiteSession session, List<Column> columns, List<Column> keys) {
    // No engine supports a table without columns.
    boolean hasNoColumns = columns.isEmpty();
    TableProfile table =
        session.createWorkTable(hasNoColumns ? List.of(DataType.BIGINT) : Column.getTypes(columns));
    long rowCount =
        session.loadRows(
            table, table.columns(), hasNoColumns ? LocalRowReader.addDummyColumn(rows) : rows);
    Scan scan =
        Scan.of(table.withContents(table.columns(), (double) rowCount), table.name(), columns);
    List<ColumnProfile> joinKeys =
        keys.stream().filter(columns::contains).map(scan::getSourceColumn).toList();
    session.prepareForJoin(table, joinKeys, rowCount);
    return scan;
  }

  void recordMovement(String sourceSite, String targetSite, CountingRowStream rows) {
    if (!sourceSite.equals(targetSite) && !sourceSite.equals(PhysicalPlan.MEMORY)) {
      LOGGER.debug(
          "transferred {} rows from {} to {}", rows.getStatistics().rows(), sourceSite, targetSite);
      movements.add(
          new TransferStatistics(
              sourceSite, targetSite, rows.getStatistics().rows(), rows.getStatistics().bytes()));
    }
  }

  Map<TableRead, Rel> getCompletedReads() {
    return completedReads;
  }

  SiteConnections getConnections() {
    return connections;
  }

  void setExplainer(@Nullable PlanExplainer newExplainer) {
    explainer = newExplainer;
  }

  /** Returns the last plan with its completed transfers replaced, if an explainer recorded them. */
  @Nullable PhysicalPlan getRemainingPlan() {
    return lastRemainingPlan;
  }

  @Nullable PlanExplainer getExplainer() {
    return explainer;
  }
}
