package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Rel;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.spi.SiteProfile;
import java.util.List;

/**
 * The flow and the INTO clauses of INSERT ALL or INSERT FIRST.
 *
 * @param flow computes every guard and value of {@code intoClauses}
 */
public record BoundInsertAll(Rel flow, List<IntoClause> intoClauses) {
  static final String STAGE_STEP_TITLE = "Stage the flow";

  /** An insert of the flow rows whose {@code guard} is true. */
  public record IntoClause(BoundInsert insert, Column guard) {
    String getStepTitle() {
      return "Write " + insert.writeInput().target();
    }
  }

  public List<WriteInput> getWriteInputs() {
    return intoClauses.stream().map(into -> into.insert().writeInput()).toList();
  }

  /** Returns the site that stores the flow: that of all targets if possible, or else staging. */
  String selectFlowSite(ExecutionContext executionContext) {
    String site = getWriteInputs().getFirst().site();
    boolean stagesAtTarget =
        getWriteInputs().stream().allMatch(input -> input.site().equals(site))
            && executionContext.hasTempTables(site)
            && flow.getColumns().stream()
                .allMatch(column -> executionContext.getDialect(site).acceptsType(column.type()));
    return stagesAtTarget ? site : SiteProfile.STAGING;
  }

  /**
   * Returns the chain of planned steps: one stores the flow, and then one runs each INTO clause.
   */
  public List<PlanNode> explainSteps(ExecutionContext executionContext) {
    String flowSite = selectFlowSite(executionContext);
    PlanNode flowPlan =
        executionContext.explainPlan(
            executionContext.planForTarget(flow, flow.getColumns(), flowSite));
    PlanNode lastStep = PlanNode.ofWriteStep(STAGE_STEP_TITLE, flowSite, flowPlan.children());
    for (IntoClause into : intoClauses) {
      WriteInput input = into.insert().writeInput();
      double rowCount = Math.max(1, executionContext.planWriteInput(input).rows());
      PlanNode storedRows = PlanNode.ofOperator("Rows of the flow", flowSite, rowCount, List.of());
      lastStep =
          PlanNode.ofWriteStep(into.getStepTitle(), input.site(), List.of(lastStep, storedRows));
    }
    return List.of(lastStep);
  }
}
