package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.parse.Command;
import dev.setwise.rules.analysis.UniqueKeyAnalyzer;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteSession;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Executes a {@link DmlOperation} with the first applicable strategy: the target's native MERGE;
 * one statement that joins the source; one statement over the planned change set; or a change set
 * that is materialized in a work table and validated before the target changes.
 */
final class DmlExecutor {
  private final ExecutionContext executionContext;
  private final @Nullable ChangeSetCapture capture;

  /** Creates an executor that passes the changed rows to {@code capture}, unless that is null. */
  DmlExecutor(ExecutionContext executionContext, @Nullable ChangeSetCapture capture) {
    this.executionContext = executionContext;
    this.capture = capture;
  }

  static RowCounts executeCapturing(
      ExecutionContext executionContext, DmlOperation operation, @Nullable ChangeCapture capture) {
    return new DmlExecutor(
            executionContext,
            capture == null ? null : new ChangeSetCapture(executionContext, operation, capture))
        .executeDml(operation);
  }

  RowCounts executeDml(DmlOperation operation) {
    if (operation.getActions().isEmpty()) {
      return RowCounts.NONE;
    }
    if (capture != null) {
      Long rowCount =
          capture.isNative() && operation.source() == null ? tryExecuteInPlace(operation) : null;
      return rowCount == null
          ? executeWithWorkTables(operation)
          : RowCounts.of(operation.clauses().getFirst().action(), rowCount);
    }
    RowCounts counts = tryNativeMerge(operation);
    if (counts != null) {
      return counts;
    }
    if (needsDependencyOrder(operation)) {
      return executeWithWorkTables(operation);
    }
    if (operation.clauses().size() == 1) {
      return executeSingleClause(operation);
    }
    if (operation.matchCardinality() != DmlOperation.MatchCardinality.UNIQUE) {
      return executeWithWorkTables(operation);
    }
    counts = RowCounts.NONE;
    for (DmlOperation.BoundWhenClause clause : operation.clauses()) {
      counts = counts.addCounts(executeSingleClause(operation.withClauses(List.of(clause))));
    }
    return counts;
  }

  /** An insert-only operation is ordered by {@link InsertExecutor} instead. */
  private boolean needsDependencyOrder(DmlOperation operation) {
    return DependencyOrder.isNeeded(executionContext, operation.target(), operation.getActions())
        && !operation.getActions().equals(Set.of(Command.MergeAction.INSERT));
  }

  private @Nullable RowCounts tryNativeMerge(DmlOperation operation) {
    Rel source = operation.source();
    TargetTable target = operation.target();
    if (source == null
        || !target.writeMetadata().supportsMerge()
        || !operation.hasClause(Command.MatchKind.MATCHED)
        || operation.hasClause(Command.MatchKind.TARGET_ONLY)
        || operation.matchCardinality() == DmlOperation.MatchCardinality.ANY
        || (operation.matchCardinality() == DmlOperation.MatchCardinality.UNIQUE
            && operation.clauses().size() == 1)
        || operation.joinConditions().stream().anyMatch(ExprProperties::isFallibleOrVolatile)) {
      return null;
    }
    List<Column> columns = operation.getUsedSourceColumns();
    if (!canGenerateSql(
        () ->
            new DmlStatementBuilder(executionContext, target)
                .bindTargetScan(operation.scan())
                .bindSourceColumns(columns)
                .addConditions(operation.joinConditions())
                .generateMerge(operation.clauses()))) {
      return null;
    }
    PhysicalPlan plan = executionContext.planQuery(source, columns, target.getSite());
    // Without an insert clause, a lookup from the target may transfer far fewer rows than the whole
    // source.
    if (plan.getSites().size() > 1
        && !operation.hasClause(Command.MatchKind.SOURCE_ONLY)
        && operation.matchCardinality() != DmlOperation.MatchCardinality.UNIQUE) {
      return null;
    }
    DmlStatementBuilder statementBuilder =
        new DmlStatementBuilder(executionContext, target)
            .bindTargetScan(operation.scan())
            .joinSource(executionContext.executeTransfers(plan), columns, true)
            .addConditions(operation.joinConditions());
    String merge = statementBuilder.generateMerge(operation.clauses());
    Set<Command.MergeAction> actions = operation.getActions();
    if (actions.size() == 1) {
      return RowCounts.of(actions.iterator().next(), statementBuilder.executeStatement(merge));
    }
    SiteSession session = executionContext.getSession(target.getSite());
    long[] countersBefore = target.getWriteDialect().readChangeCounts(session, target.table());
    long affectedRowCount = statementBuilder.executeStatement(merge);
    long[] countersAfter = target.getWriteDialect().readChangeCounts(session, target.table());
    long inserted = countersAfter[0] - countersBefore[0];
    long deleted = countersAfter[1] - countersBefore[1];
    return new RowCounts(
        affectedRowCount, inserted, affectedRowCount - inserted - deleted, deleted, 0);
  }

  static boolean canGenerateSql(Runnable sqlGenerator) {
    try {
      sqlGenerator.run();
      return true;
    } catch (Inexact e) {
      return false;
    }
  }

  /** Executes an operation that has exactly one clause. */
  private RowCounts executeSingleClause(DmlOperation operation) {
    DmlOperation.BoundWhenClause clause = operation.clauses().get(0);
    TargetTable target = operation.target();
    if (clause.action() == Command.MergeAction.INSERT) {
      ChangeSet changeSet = ChangeSet.of(operation, false);
      return applyClause(target, changeSet, changeSet.rel(), 0, true);
    }
    Long affectedRowCount =
        operation.source() == null ? tryExecuteInPlace(operation) : tryExecuteWithJoin(operation);
    if (affectedRowCount != null) {
      return RowCounts.of(clause.action(), affectedRowCount);
    }
    if (mayMatchTwice(operation)) {
      return executeWithWorkTables(operation);
    }
    ChangeSet changeSet = ChangeSet.of(operation, true);
    return applyClause(target, changeSet, changeSet.rel(), 0, true);
  }

  /**
   * Executes a single-table UPDATE or DELETE if the plan only filters and projects the target.
   * Otherwise returns null.
   */
  private @Nullable Long tryExecuteInPlace(DmlOperation operation) {
    ChangeSet changeSet = ChangeSet.of(operation, false);
    PhysicalPlan plan =
        executionContext.planQuery(
            changeSet.rel(),
            List.copyOf(changeSet.values().values()),
            operation.target().getSite());
    Rel leaf = plan.rel();
    while (leaf instanceof Project || leaf instanceof Filter) {
      leaf = leaf.getChild();
    }
    if (!(leaf instanceof Scan scan)
        || !scan.getTableProfile().reference().equals(operation.target().table().reference())) {
      return null;
    }
    Map<Column, Expr> values = new HashMap<>();
    List<Expr> conditions = new ArrayList<>();
    if (!flattenPlan(plan.rel(), values, conditions)) {
      return null;
    }
    // Evaluates the subqueries whose results the plan binds as values.
    executionContext.executeTransfers(plan);
    DmlOperation.BoundWhenClause clause = changeSet.getRewrittenClause(0);
    clause.values().replaceAll((column, value) -> Exprs.substituteColumns(value, values));
    DmlStatementBuilder statementBuilder =
        new DmlStatementBuilder(executionContext, operation.target())
            .bindTargetScan(scan)
            .addConditions(conditions);
    return executeUnlessConflicting(operation.target(), statementBuilder, clause);
  }

  /** Returns the row count, or null if the statement matches other rows than in the snapshot. */
  private @Nullable Long executeUnlessConflicting(
      TargetTable target,
      DmlStatementBuilder statementBuilder,
      DmlOperation.BoundWhenClause clause) {
    String statement = statementBuilder.generateStatement(clause);
    return new SnapshotIsolation(executionContext, target)
            .canRunInPlace(statementBuilder, clause.action())
        ? executeStatement(statementBuilder, statement, List.of(), clause.action())
        : null;
  }

  private long executeStatement(
      DmlStatementBuilder statementBuilder,
      String statement,
      List<Column> returnedColumns,
      Command.MergeAction action) {
    return capture != null && capture.isNative()
        ? capture.executeReturning(statementBuilder, statement, returnedColumns, action)
        : statementBuilder.executeStatement(statement);
  }

  /**
   * Rewrites a chain of filters and projections over the scan's columns. Returns false if their
   * evaluation order matters.
   */
  private static boolean flattenPlan(Rel rel, Map<Column, Expr> values, List<Expr> conditions) {
    if (rel instanceof Scan) {
      return true;
    }
    if (!flattenPlan(rel.getChild(), values, conditions)
        || values.values().stream().anyMatch(ExprProperties::isVolatile)) {
      return false;
    }
    if (rel instanceof Project project) {
      project
          .getAssignments()
          .forEach((column, value) -> values.put(column, Exprs.substituteColumns(value, values)));
      return true;
    }
    rel.getExpressions()
        .forEach(predicate -> conditions.add(Exprs.substituteColumns(predicate, values)));
    return conditions.size() < 2 || conditions.stream().noneMatch(ExprProperties::mayFail);
  }

  /**
   * Executes one statement that joins the target with a source that matches each row at most once.
   * Returns null if that does not apply.
   */
  private @Nullable Long tryExecuteWithJoin(DmlOperation operation) {
    DmlOperation.BoundWhenClause clause = operation.clauses().get(0);
    List<Expr> conditions = new ArrayList<>(operation.joinConditions());
    conditions.addAll(Exprs.splitConjuncts(clause.condition()));
    List<Column> columns = operation.getUsedSourceColumns();
    TargetTable target = operation.target();
    if (operation.matchCardinality() != DmlOperation.MatchCardinality.UNIQUE
        || clause.match() != Command.MatchKind.MATCHED
        || conditions.stream().anyMatch(ExprProperties::isFallibleOrVolatile)
        || !canGenerateSql(() ->
            new DmlStatementBuilder(executionContext, target)
                .bindTargetScan(operation.scan())
                .bindSourceColumns(columns)
                .addConditions(conditions)
                .generateStatement(clause))) {
      return null;
    }
    Rel source =
        executionContext.executeTransfers(
            executionContext.planQuery(
                Objects.requireNonNull(operation.source()), columns, target.getSite()));
    DmlStatementBuilder statementBuilder =
        new DmlStatementBuilder(executionContext, target)
            .bindTargetScan(operation.scan())
            .joinSource(source, columns, false)
            .addConditions(conditions);
    return executeUnlessConflicting(target, statementBuilder, clause);
  }

  private static boolean mayMatchTwice(DmlOperation operation) {
    Rel source = operation.source();
    return source != null
        && operation.matchCardinality() == DmlOperation.MatchCardinality.AT_MOST_ONCE
        && operation.hasClause(Command.MatchKind.MATCHED)
        && !UniqueKeyAnalyzer.hasAtMostOneMatch(
            new Join(Join.JoinKind.INNER, operation.scan(), source, operation.joinConditions()));
  }

  private RowCounts executeWithWorkTables(DmlOperation operation) {
    TargetTable target = operation.target();
    List<DmlOperation> sides = operation.splitByMatchSide();
    Rel sharedSource = sides.size() > 1 ? materializeSource(operation) : null;
    Map<ChangeSet, Scan> storedChangeSets = new LinkedHashMap<>();
    for (DmlOperation side : sides) {
      ChangeSet changeSet =
          ChangeSet.of(
              sharedSource == null ? side : side.withSource(sharedSource),
              side.getActions().stream().anyMatch(action -> action != Command.MergeAction.INSERT),
              capture == null ? null : capture.getCarriedColumns());
      Scan rows =
          executionContext.materializeRows(
              changeSet.rel(),
              changeSet.rel().getColumns(),
              List.copyOf(changeSet.rowIdentity().values()),
              target.getSite());
      if (mayMatchTwice(side)) {
        requireSingleMatch(target, changeSet, rows);
      }
      storedChangeSets.put(changeSet, rows);
    }
    if (!needsDependencyOrder(operation)) {
      return applyActions(target, storedChangeSets, DependencyOrder.DEFAULT_ACTION_ORDER);
    }
    RowCounts counts = RowCounts.NONE;
    for (DependencyOrder.ExecutionStep step :
        new DependencyOrder(executionContext, target).splitChangeSets(storedChangeSets)) {
      Map<ChangeSet, Rel> rows = new LinkedHashMap<>();
      storedChangeSets
          .keySet()
          .forEach(changeSet ->
              rows.put(
                  changeSet,
                  new Filter(step.rows(), List.of(Exprs.buildIsNotNull(changeSet.clause())))));
      counts = counts.addCounts(applyActions(target, rows, step.actions()));
    }
    return counts;
  }

  private RowCounts applyActions(
      TargetTable target,
      Map<ChangeSet, ? extends Rel> storedChangeSets,
      List<Command.MergeAction> actions) {
    RowCounts counts = RowCounts.NONE;
    for (Command.MergeAction action : actions) {
      for (Map.Entry<ChangeSet, ? extends Rel> entry : storedChangeSets.entrySet()) {
        ChangeSet changeSet = entry.getKey();
        for (List<Integer> group : changeSet.groupClauses(action)) {
          counts =
              counts.addCounts(
                  applyClause(
                      target,
                      changeSet,
                      changeSet.filterByClauses(entry.getValue(), group),
                      group.get(0),
                      false));
        }
      }
    }
    return counts;
  }

  /** Materializes the source once, for both sides of {@code operation}. */
  private Rel materializeSource(DmlOperation operation) {
    Column markerColumn = new Column("present", DataType.BOOLEAN);
    List<Column> columns = new ArrayList<>(operation.getUsedSourceColumns());
    if (capture != null) {
      Objects.requireNonNull(operation.source()).getColumns().stream()
          .filter(
              column -> capture.getCarriedColumns().contains(column) && !columns.contains(column))
          .forEach(columns::add);
    }
    columns.add(markerColumn);
    Rel source =
        Project.appendColumns(
            Objects.requireNonNull(operation.source()), Map.of(markerColumn, Literal.TRUE));
    List<Column> keys = new ArrayList<>(Exprs.getReferencedColumns(operation.joinConditions()));
    keys.retainAll(columns);
    return executionContext.materializeRows(source, columns, keys, operation.target().getSite());
  }

  private void requireSingleMatch(TargetTable target, ChangeSet changeSet, Scan rows) {
    List<Integer> clauseIndexes = new ArrayList<>();
    changeSet.groupClauses(Command.MergeAction.UPDATE).forEach(clauseIndexes::addAll);
    changeSet.groupClauses(Command.MergeAction.DELETE).forEach(clauseIndexes::addAll);
    Column count = new Column("count", DataType.BIGINT);
    Rel counted =
        new Aggregate(
            changeSet.filterByClauses(rows, clauseIndexes),
            List.copyOf(changeSet.rowIdentity().values()),
            Map.of(count, AggregateCall.COUNT_ROWS));
    if (!clauseIndexes.isEmpty()
        && executionContext.hasRows(
            new Filter(counted, List.of(Call.ofPredicate(">", count, Literal.of(1)))))) {
      throw new SetwiseException(
              SqlState.CARDINALITY_VIOLATION,
              "a row of " + target.label() + " is matched by more than one source row")
          .withHint("Make the source unique on the columns that match, as with DISTINCT ON.");
    }
  }

  /** Executes the statement of the clause at {@code index} for {@code rows} of a change set. */
  private RowCounts applyClause(
      TargetTable target, ChangeSet changeSet, Rel rows, int index, boolean readsTarget) {
    DmlOperation.BoundWhenClause clause = changeSet.getRewrittenClause(index);
    if (clause.action() == Command.MergeAction.INSERT) {
      return RowCounts.ofInserted(
          capture != null
              ? capture.insertRows(changeSet, rows, clause)
              : InsertExecutor.insertValues(executionContext, target, rows, clause.values()));
    }
    List<Column> columns = new ArrayList<>(changeSet.rowIdentity().values());
    columns.addAll(Exprs.getReferencedColumns(clause.values().values()));
    List<Column> returnedColumns =
        capture != null && capture.isNative() ? capture.getSourceColumns(changeSet) : List.of();
    columns.addAll(returnedColumns);
    SnapshotIsolation isolation = new SnapshotIsolation(executionContext, target);
    Rel localSource =
        isolation.prepareSource(rows, columns, List.copyOf(changeSet.rowIdentity().values()));
    DmlStatementBuilder statementBuilder =
        new DmlStatementBuilder(executionContext, target)
            .joinSource(
                localSource,
                columns,
                readsTarget
                    && !(localSource instanceof Scan scan && scan.getTableProfile().isWorkTable()))
            .addIdentityConditions(changeSet.rowIdentity());
    String statement =
        isolation.generateConflictFreeStatement(statementBuilder, clause, localSource);
    long changedRowCount =
        executeStatement(statementBuilder, statement, returnedColumns, clause.action());
    isolation.requireRowsMatched(localSource, changedRowCount);
    if (capture != null && !capture.isNative()) {
      capture.captureRows(changeSet, rows, clause, changedRowCount);
    }
    return RowCounts.of(clause.action(), changedRowCount);
  }
}
