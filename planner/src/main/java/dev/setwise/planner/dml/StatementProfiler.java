package dev.setwise.planner.dml;

import dev.setwise.planner.execute.ExecutedQuery;
import dev.setwise.planner.explain.PlanNode;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Records what one statement has done: its rejects and, if enabled, the time and row count of its
 * steps and queries. A step lasts from the end of the previous one, which is its input in the plan.
 */
public final class StatementProfiler {
  /** A statement that works in rounds may run any number of queries. */
  private static final int MAX_QUERIES_PER_STEP = 10;

  private final List<ExecutedQuery> queries = new ArrayList<>();
  private boolean enabled;
  private @Nullable PlanNode lastStep;
  private long stepStartNanos;
  private @Nullable RejectSummary rejects;
  private long flowRowCount;

  /** Starts recording steps and queries. */
  public void enableProfiling() {
    enabled = true;
    stepStartNanos = System.nanoTime();
  }

  /** Returns the record of a query that is about to run, or null if it is not recorded. */
  @Nullable ExecutedQuery addQuery(Supplier<ExecutedQuery> queryFactory) {
    if (!enabled || queries.size() == MAX_QUERIES_PER_STEP) {
      return null;
    }
    queries.add(queryFactory.get());
    return queries.getLast();
  }

  /** Ends a step whose queries are part of the plan. */
  public void finishFlowStep(String title, String site, long rowCount) {
    if (enabled) {
      double millis = (System.nanoTime() - stepStartNanos) / 1e6;
      lastStep =
          new PlanNode(
              PlanNode.Role.OPERATOR,
              title,
              site,
              null,
              null,
              0,
              0,
              List.of(),
              List.of(),
              new PlanNode.ActualStatistics(rowCount, 0, millis),
              describeInputs());
      queries.clear();
      stepStartNanos = System.nanoTime();
    }
  }

  /** Ends a step whose queries are internal. */
  public void finishStep(String title, String site, long rowCount) {
    discardQueries();
    finishFlowStep(title, site, rowCount);
  }

  /** Omits the queries that the current step has run so far, because they are internal. */
  public void discardQueries() {
    queries.clear();
  }

  private List<PlanNode> describeInputs() {
    return Stream.concat(
            Stream.ofNullable(lastStep),
            queries.stream().flatMap(query -> query.describePlan().stream()))
        .toList();
  }

  /** Records the rejects among the {@code rowCount} rows of a load's flow. */
  public void recordRejects(RejectSummary rejectSummary, long rowCount) {
    rejects = rejectSummary;
    flowRowCount = rowCount;
  }

  public @Nullable RejectSummary getRejects() {
    return rejects;
  }

  /** Returns the row counts of a statement that has failed. */
  public RowCounts getCountsAtFailure() {
    return RowCounts.NONE.withFlowCounts(flowRowCount, rejects == null ? 0 : rejects.countRows());
  }

  /**
   * Returns {@code root} with the statistics {@code actual}, and with the executed steps and
   * queries in place of its estimated inputs if any were recorded.
   */
  public PlanNode annotatePlan(PlanNode root, PlanNode.@Nullable ActualStatistics actual) {
    if (actual == null) {
      // The statement has failed, so its last query is incomplete.
      discardQueries();
    }
    List<PlanNode> children = describeInputs();
    return new PlanNode(
        root.role(),
        root.title(),
        root.site(),
        root.strategy(),
        root.sql(),
        root.rows(),
        root.millis(),
        root.rejected(),
        root.notes(),
        actual,
        children.isEmpty() ? root.children() : children);
  }
}
