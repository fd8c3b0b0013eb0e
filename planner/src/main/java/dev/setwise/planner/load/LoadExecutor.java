package dev.setwise.planner.load;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.dml.AssignmentCast;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.InsertExecutor;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.SpillBuffer;
import dev.setwise.planner.load.BoundLoad.FlowField;
import dev.setwise.planner.parse.LoadCommand;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Executes one LOAD: stages the flow, validates it, and merges the valid rows if the rejects are
 * within the limit.
 */
public final class LoadExecutor {
  private final ExecutionContext executionContext;
  private final BoundLoad load;
  private final @Nullable RejectTable rejectTable;
  private final LoadProfiler profiler;
  private @Nullable PendingRejects pendingRejects;
  private long malformedLineCount;

  /** Creates an executor. {@code runId} is recorded with the rejected rows. */
  public LoadExecutor(
      ExecutionContext executionContext,
      BoundLoad load,
      @Nullable BoundRejectClause rejectClause,
      long runId) {
    this.executionContext = executionContext;
    this.load = load;
    this.rejectTable = rejectClause == null ? null : new RejectTable(rejectClause, load, runId);
    this.profiler = new LoadProfiler(executionContext, load, rejectClause, runId);
  }

  /** Returns the rejects that failed the load, or null. The caller must close them. */
  public @Nullable PendingRejects getPendingRejects() {
    return pendingRejects;
  }

  /** Returns whether the flow is read only once, so that it can be inserted without staging. */
  static boolean isPlainInsert(BoundLoad load, boolean hasRejectTable) {
    return load.mode() == LoadCommand.Mode.APPEND
        && !hasRejectTable
        && load.checks().isEmpty()
        && load.surrogate() == null
        && load.incrementalBy() == null;
  }

  public RowCounts executeLoad() {
    ChangedRangeFilter.FilteredLoad filtered =
        rejectTable == null ? ChangedRangeFilter.filterLoad(executionContext, load) : null;
    if (filtered != null) {
      profiler.finishComparison(filtered.flowRowCount());
    }
    return filtered == null
        ? loadFlow()
        : new LoadExecutor(executionContext, filtered.load(), null, 0)
            .loadFlow()
            .withFlowCounts(filtered.flowRowCount(), 0);
  }

  private RowCounts loadFlow() {
    if (isPlainInsert(load, rejectTable != null)
        && !executionContext.getTransaction().getListener().exportsFlows()
        && !checksPrecisionAtSite()) {
      return RowCounts.ofInserted(insertDirectly());
    }
    MalformedLineRejects malformedLines = new MalformedLineRejects(executionContext, load);
    FlowField incrementalBy = load.incrementalBy();
    boolean recyclesRejects = rejectTable != null && rejectTable.isRecycling();
    IncrementalScan incrementalScan =
        incrementalBy == null
            ? null
            : new IncrementalScan(
                executionContext,
                load,
                IncrementalLoadSpec.of(load, incrementalBy, load.lookback(), recyclesRejects));
    executionContext.getProfiler().discardQueries();
    StagingTableLoader stagingLoader =
        new StagingTableLoader(
            executionContext,
            load,
            incrementalScan == null ? load.flow() : incrementalScan.getSourceRows(),
            needsOnlyChanges());
    profiler.finishStaging(stagingLoader);
    executionContext
        .getTransaction()
        .getListener()
        .onFlowCompleted(
            load.target().label(),
            load.fields().stream().map(FlowField::getName).toList(),
            Column.getTypes(load.getValueColumns()),
            () -> executionContext.streamRows(stagingLoader.createScan(), load.getValueColumns()));
    if (stagingLoader.getNewRowCount() == 0 && load.removesRows() && !load.allowEmpty()) {
      throw createEmptyFlowError("the flow is empty");
    }
    Scan recycledRows = null;
    if (rejectTable != null && recyclesRejects) {
      try (SpillBuffer storedRejects = rejectTable.removeRows(executionContext)) {
        recycledRows = stagingLoader.stageRejects(storedRejects.readRows());
      }
    }
    Predicate<RejectBuffer.RejectedRow> isRecorded = _ -> false;
    if (incrementalScan != null) {
      new LoadedRowFilter(executionContext, load, incrementalScan, stagingLoader)
          .removeLoadedRows(recycledRows);
      if (rejectTable != null && !recyclesRejects && stagingLoader.getNewRowCount() > 0) {
        isRecorded =
            new RecordedRejects(executionContext, load, incrementalScan, rejectTable)::containsRow;
      }
    }
    if (recycledRows != null) {
      stagingLoader.addRecycledRows(recycledRows);
    }
    RejectBuffer rejects = new RejectBuffer(Column.getTypes(load.getValueColumns()), isRecorded);
    try {
      return validateAndMerge(stagingLoader, rejects, malformedLines)
          .withFlowCounts(
              stagingLoader.getRowCount()
                  + stagingLoader.getUnchangedRowCount()
                  + malformedLineCount,
              rejects.getRowCount());
    } finally {
      if (pendingRejects == null) {
        rejects.close();
      }
    }
  }

  private boolean checksPrecision() {
    return load.fields().stream()
        .anyMatch(field -> field.assignmentCast().precisionCheck() != null);
  }

  /**
   * Returns whether a staging table can check precision without moving rows from the target's site.
   */
  private boolean checksPrecisionAtSite() {
    String site = load.target().getSite();
    return checksPrecision()
        && executionContext.hasTempTables(site)
        && load.flow()
            .anyMatch(
                rel -> rel instanceof Scan scan && scan.getTableProfile().site().equals(site));
  }

  private long insertDirectly() {
    List<AssignmentCast> assignmentCasts =
        load.fields().stream().map(FlowField::assignmentCast).toList();
    InsertExecutor insertExecutor =
        new InsertExecutor(
            executionContext,
            load.target(),
            load.fields().stream().map(FlowField::getTargetColumn).toList(),
            assignmentCasts);
    if (!checksPrecision()) {
      return insertExecutor.insertRows(load.flow());
    }
    // INSERT ... SELECT would round the values, so they are converted in Java.
    List<Column> inputs = assignmentCasts.stream().map(AssignmentCast::input).toList();
    return insertExecutor.insertRows(
        executionContext.locateRows(load.flow(), inputs, load.target().getSite()).rows().get());
  }

  /**
   * Returns whether a row that equals its current version can be skipped, because it causes no
   * reject and affects no other row.
   */
  private boolean needsOnlyChanges() {
    BoundLoad.Scd2Spec versions = load.scd2();
    return versions != null
        && !load.removesRows()
        && load.hasUniqueKeys()
        && load.keys().stream()
            .allMatch(key ->
                load.target()
                        .writeMetadata()
                        .getColumnMetadata(key.getTargetColumn())
                        .collationKey()
                    == null)
        && load.checks().isEmpty()
        && load.incrementalBy() == null
        && load.deleteCondition().equals(Literal.FALSE)
        && !Exprs.anyMatch(versions.effectiveTime(), LoadExecutor::mayBeNull)
        && (rejectTable == null || !rejectTable.isRecycling())
        && !executionContext.getTransaction().getListener().exportsFlows();
  }

  private static boolean mayBeNull(Expr expr) {
    return expr instanceof Literal constant
        ? constant.value() == null
        : !(expr instanceof Call) && !expr.equals(Param.NOW);
  }

  private RowCounts validateAndMerge(
      StagingTableLoader stagingLoader, RejectBuffer rejects, MalformedLineRejects malformedLines) {
    RowValidator rowValidator = new RowValidator(executionContext, load, stagingLoader, rejects);
    MergeExecutor mergeExecutor =
        new MergeExecutor(executionContext, load, stagingLoader, rowValidator);
    Scd2Executor scd2Executor =
        load.scd2() == null
            ? null
            : new Scd2Executor(
                executionContext, load, load.scd2(), stagingLoader, rowValidator, mergeExecutor);
    malformedLineCount = rejectTable == null ? 0 : malformedLines.addRejects(rejectTable, rejects);
    long flowRowCount =
        stagingLoader.getNewRowCount() + stagingLoader.getUnchangedRowCount() + malformedLineCount;
    profiler.finishValidation(flowRowCount, rowValidator, rejects);
    if (rejects.getNewRowCount() > 0) {
      String limitViolation =
          rejectTable == null
              ? "and there is no REJECT INTO"
              : rejectTable.describeLimitViolation(
                  executionContext, rejects.getNewRowCount(), flowRowCount);
      if (limitViolation != null) {
        BoundLoad.RowCheck firstFailedCheck = rejects.getFirstFailedCheck();
        String message =
            load.target().label()
                + " rejects "
                + DisplayFormatter.formatWithSeparators(rejects.getNewRowCount())
                + " of "
                + DisplayFormatter.formatCount((double) flowRowCount, "row")
                + ", "
                + limitViolation;
        throw deferRejects(
            rejects,
            new SetwiseException(firstFailedCheck.sqlState(), message)
                .withHint(
                    "The first rejected row fails check "
                        + firstFailedCheck.name()
                        + ": "
                        + firstFailedCheck.reason()
                        + "."));
      }
    }
    if (load.mode() == LoadCommand.Mode.REPLACE
        && rowValidator.getValidRowCount() == 0
        && !load.allowEmpty()) {
      throw deferRejects(rejects, createEmptyFlowError("every row is rejected"));
    }
    RowCounts counts =
        scd2Executor != null ? scd2Executor.applyChanges() : mergeExecutor.mergeRows();
    profiler.finishMerge(counts);
    if (rejectTable != null && rejects.getRowCount() > 0) {
      rejectTable.writeRejects(executionContext, rejects);
      profiler.finishRejects(rejects);
    }
    return counts;
  }

  private SetwiseException deferRejects(RejectBuffer rejects, SetwiseException error) {
    if (rejectTable != null) {
      pendingRejects = rejectTable.createPendingRejects(executionContext, rejects);
    }
    return error;
  }

  private SetwiseException createEmptyFlowError(String reason) {
    String effect =
        load.scd2() != null
            ? "CLOSE MISSING would close every version of "
            : load.mode() + " would remove every row of ";
    return new SetwiseException(
            SqlState.NO_DATA_FOUND, reason + ", so " + effect + load.target().label())
        .withHint("To permit an empty flow, add ALLOW EMPTY.");
  }
}
