package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Executes bound inserts, CREATE TEMP TABLE and TRUNCATE, after their targets are prepared. */
public final class WriteExecutor {
  private final TargetResolver targetResolver;
  private final ExecutionContext executionContext;

  public WriteExecutor(TargetResolver targetResolver, ExecutionContext executionContext) {
    this.targetResolver = targetResolver;
    this.executionContext = executionContext;
  }

  public RowCounts executeInserts(List<BoundInsert> inserts) {
    return RowCounts.ofInserted(
        inserts.stream().mapToLong(insert -> insertRows(insert, insert.writeInput().rows())).sum());
  }

  /**
   * Inserts {@code rows}, which can be any tree that produces the columns that {@code insert}
   * reads.
   */
  private long insertRows(BoundInsert insert, Rel rows) {
    return switch (insert) {
      case BoundInsert.IntoTable intoTable ->
          InsertExecutor.of(executionContext, intoTable).insertRows(rows);
      case BoundInsert.IntoFile(var location, var mode, boolean split, Query query) ->
          targetResolver.fileTargets.writeFile(
              executionContext,
              location,
              mode,
              split,
              new Query(rows, query.outputs(), query.names()));
    };
  }

  /**
   * Executes the writes of {@code modification} in order. Its result can then be queried in the
   * same execution context. Returns the changes of all writes, and as the rows read those of the
   * last one, which is the statement's update count.
   */
  public RowCounts executeModification(BoundModification modification) {
    StatementSnapshot snapshot = new StatementSnapshot(executionContext, modification);
    RowCounts counts = RowCounts.NONE;
    long earlierCount = 0;
    for (int index = 0; index < modification.steps.size(); index++) {
      earlierCount = counts.getChangedCount();
      snapshot.prepareStep(index);
      BoundModification.Step step = modification.steps.get(index);
      BoundReturning returning = step.returning();
      ChangeCapture capture =
          returning == null ? null : new ChangeCapture(executionContext, returning, null);
      for (BoundChange change : step.changes()) {
        counts = counts.addCounts(executeChange(change, capture, false));
      }
      if (returning != null && capture != null) {
        executionContext.substitutions.replaceCte(
            returning.definition(), capture.getRows().toRel());
      }
    }
    return counts.withFlowCounts(counts.getChangedCount() - earlierCount, 0);
  }

  /** Executes {@code change}, which is a batch of separate statements if {@code isBatch}. */
  RowCounts executeChange(BoundChange change, @Nullable ChangeCapture capture, boolean isBatch) {
    return switch (change) {
      case BoundInsert.IntoTable insert when capture != null ->
          RowCounts.ofInserted(
              new InsertCapture(
                      executionContext, InsertExecutor.of(executionContext, insert), capture)
                  .insertRows(insert.writeInput().rows(), capture.sourceColumns));
      case BoundInsert insert -> executeInserts(List.of(insert));
      case BoundUpsert upsert ->
          new UpsertExecutor(executionContext, upsert, capture).executeUpsert(isBatch);
      case BoundDml dml -> DmlExecutor.executeCapturing(executionContext, dml.operation(), capture);
    };
  }

  /** Materializes the flow once, before any target changes, and then executes each INTO clause. */
  public RowCounts executeInsertAll(BoundInsertAll insertAll) {
    Rel flow = insertAll.flow();
    String flowSite = insertAll.selectFlowSite(executionContext);
    Scan storedFlow =
        executionContext.materializeRows(flow, flow.getColumns(), List.of(), flowSite);
    StatementProfiler profiler = executionContext.getProfiler();
    profiler.finishFlowStep(
        BoundInsertAll.STAGE_STEP_TITLE, flowSite, (long) storedFlow.getTableProfile().rows());
    long insertedRowCount = 0;
    for (BoundInsertAll.IntoClause into : insertAll.intoClauses()) {
      long rowCount = insertRows(into.insert(), new Filter(storedFlow, List.of(into.guard())));
      profiler.finishFlowStep(into.getStepTitle(), into.insert().writeInput().site(), rowCount);
      insertedRowCount += rowCount;
    }
    return RowCounts.ofInserted(insertedRowCount)
        .withFlowCounts((long) storedFlow.getTableProfile().rows(), 0);
  }

  public RowCounts createTempTable(String name, Query query) {
    TempTableRegistry.TempTable table =
        targetResolver.tempTables.createTable(
            name, query.names(), Column.getTypes(query.outputs()));
    long rowCount =
        InsertExecutor.createWithoutCasts(
                executionContext, table.toTarget(targetResolver.context, null), query.outputs())
            .insertRows(query.rel());
    Query storedRows = table.createQuery();
    executionContext
        .getTransaction()
        .getListener()
        .onFlowCompleted(
            name,
            query.names(),
            table.getColumnTypes(),
            () -> executionContext.streamRows(storedRows.rel(), storedRows.outputs()));
    return RowCounts.ofInserted(rowCount);
  }

  /** Truncates the tables of each site together, because they may reference each other. */
  public RowCounts truncateTables(List<TargetTable> targets) {
    for (List<TargetTable> siteTargets :
        targets.stream()
            .collect(
                Collectors.groupingBy(
                    TargetTable::getSite, LinkedHashMap::new, Collectors.toList()))
            .values()) {
      siteTargets.forEach(targetResolver::markTruncated);
      new TruncateExecutor(executionContext, siteTargets).truncateTables();
    }
    return RowCounts.NONE;
  }
}
