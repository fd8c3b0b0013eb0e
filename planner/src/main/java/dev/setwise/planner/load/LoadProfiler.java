package dev.setwise.planner.load;

import dev.setwise.core.type.Identifiers;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.RejectSummary;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.StatementProfiler;
import dev.setwise.planner.dml.TargetTable;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Reports the steps and the rejects of one load to its statement's profiler. */
final class LoadProfiler {
  private final StatementProfiler profiler;
  private final TargetTable target;
  private final @Nullable TargetTable rejectTable;
  private final long runId;

  LoadProfiler(
      ExecutionContext executionContext,
      BoundLoad load,
      @Nullable BoundRejectClause rejectClause,
      long runId) {
    this.profiler = executionContext.getProfiler();
    this.target = load.target();
    this.rejectTable = rejectClause == null ? null : rejectClause.table();
    this.runId = runId;
  }

  /** Ends the comparison of checksums, which has covered {@code rowCount} rows of the flow. */
  void finishComparison(long rowCount) {
    profiler.finishStep("Compare key ranges", target.getSite(), rowCount);
  }

  void finishStaging(StagingTableLoader stagingLoader) {
    profiler.finishFlowStep("Stage the flow", target.getSite(), stagingLoader.getNewRowCount());
  }

  /** Ends the validation, whose row count is that of the valid rows. */
  void finishValidation(long flowRowCount, RowValidator rowValidator, RejectBuffer rejects) {
    profiler.finishStep("Validate", target.getSite(), rowValidator.getValidRowCount());
    profiler.recordRejects(
        new RejectSummary(
            target.label(),
            rejectTable == null ? null : rejectTable.label(),
            rejectTable == null ? null : buildRejectQuery(rejectTable),
            rejects.listCheckCounts()),
        flowRowCount);
  }

  /** Ends the merge, whose row count is that of the changed rows. */
  void finishMerge(RowCounts counts) {
    profiler.finishStep("Write the target", target.getSite(), counts.getChangedCount());
  }

  void finishRejects(RejectBuffer rejects) {
    if (rejectTable != null) {
      profiler.finishStep("Write the rejects", rejectTable.getSite(), rejects.getRowCount());
    }
  }

  /** A table that the user has created may lack the columns that identify the run and the load. */
  private String buildRejectQuery(TargetTable table) {
    StringJoiner conditions = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
    if (table.findColumn(new Identifier("reject_run", false)) != null) {
      conditions.add("reject_run = " + runId);
    }
    if (table.findColumn(new Identifier("reject_target", false)) != null) {
      conditions.add("reject_target = '" + target.label().replace("'", "''") + "'");
    }
    StringJoiner name = new StringJoiner(".");
    for (String part : table.label().split("\\.", 2)) {
      name.add(Identifiers.quoteUnlessLowerCase(part));
    }
    return "SELECT * FROM " + name + conditions;
  }
}
