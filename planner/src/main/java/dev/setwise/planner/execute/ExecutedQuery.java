package dev.setwise.planner.execute;

import dev.setwise.core.type.RowStream;
import dev.setwise.planner.explain.PlanExplainer;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.rules.plan.PhysicalPlan;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Records one query of a statement as it is executed, after any re-optimization. */
public final class ExecutedQuery {
  private final QueryExecutor executor;
  private final PlanExplainer explainer;
  private @Nullable PhysicalPlan remainingPlan;
  private @Nullable CountingRowStream result;

  public ExecutedQuery(QueryExecutor executor, PlanExplainer explainer) {
    this.executor = executor;
    this.explainer = explainer;
  }

  /** Records the transfers of {@code execution}, which runs one plan on the executor. */
  public <T> T recordTransfers(Supplier<T> execution) {
    executor.setExplainer(explainer);
    try {
      T value = execution.get();
      remainingPlan = executor.getRemainingPlan();
      return value;
    } finally {
      executor.setExplainer(null);
    }
  }

  /** Records the transfers of {@code execution}, and counts its rows while they are read. */
  public RowStream recordRows(Supplier<RowStream> execution) {
    long startNanos = System.nanoTime();
    result = new CountingRowStream(recordTransfers(execution), startNanos);
    return result;
  }

  /** Returns the nodes of the query's CTEs and body, or none if its transfers have failed. */
  public List<PlanNode> describePlan() {
    if (remainingPlan == null) {
      return List.of();
    }
    PlanNode.ActualStatistics actual = result == null ? null : result.getStatistics();
    List<PlanNode> nodes = new ArrayList<>(explainer.explainPlan(remainingPlan, actual).children());
    PlanNode body = nodes.removeLast();
    // The explainer omits the statistics of a body that is a transfer.
    nodes.add(body.actual() == null ? body.withSql(body.sql(), actual) : body);
    return List.copyOf(nodes);
  }
}
