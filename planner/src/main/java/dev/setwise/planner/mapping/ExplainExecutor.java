package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Query;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.SpillBuffer;
import dev.setwise.planner.explain.ExplainResultRows;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.parse.ExplainStatement;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Executes an EXPLAIN statement of a mapping or a session. */
record ExplainExecutor(
    MappingInterpreter interpreter, Map<String, ? extends @Nullable Object> parameterValues) {
  /** Returns the plan as rows of {@link ExplainResultRows}. */
  SpillBuffer executeExplain(MappingStep step, ExplainStatement explain) {
    PlanNode[] plan = new PlanNode[1];
    MappingStep explainedStep = step.unwrapExplain();
    if (explain.isAnalyze()) {
      long startNanos = System.nanoTime();
      interpreter.executeWithAction(
          explainedStep,
          (statement, executionContext) -> {
            if (statement.bound() instanceof BoundStatement.Read read) {
              Query query = read.query();
              plan[0] =
                  executionContext.analyzePlan(
                      executionContext.planQuery(query.rel(), query.outputs(), null));
              return RowCounts.NONE;
            }
            executionContext.getProfiler().enableProfiling();
            RowCounts counts = interpreter.executeStatement(statement, executionContext);
            plan[0] =
                buildAnalyzedPlan(
                    statement, executionContext, counts, (System.nanoTime() - startNanos) / 1e6);
            return counts;
          });
      if (plan[0] == null) {
        throw new SetwiseException(
                SqlState.FEATURE_NOT_SUPPORTED,
                "EXPLAIN ANALYZE is not supported for a statement that a dry run skips")
            .withHint("Use EXPLAIN without ANALYZE.");
      }
    } else {
      plan[0] =
          new MappingValidator(
                  interpreter.sessionState,
                  new ParsedMapping("", List.of(explainedStep)),
                  parameterValues,
                  MappingValidator.ValidationMode.DESCRIBE,
                  interpreter.now,
                  true)
              .getPlans().stream()
                  .findFirst()
                  .orElseThrow(() ->
                      new SetwiseException(
                          SqlState.FEATURE_NOT_SUPPORTED,
                          "EXPLAIN does not support this statement type: it requires a query or a write"));
    }
    return SpillBuffer.of(
        ExplainResultRows.COLUMN_TYPES, ExplainResultRows.of(plan[0], explain.getFormat()));
  }

  static PlanNode buildAnalyzedPlan(
      BoundMappingStatement statement,
      ExecutionContext executionContext,
      RowCounts counts,
      double millis) {
    long bytes = executionContext.countTransferredBytes();
    List<String> notes =
        statement.bound() instanceof BoundStatement.Read ? List.of() : List.of(counts.toString());
    return executionContext
        .getProfiler()
        .annotatePlan(
            statement.buildPlanNode(executionContext, null, notes),
            new PlanNode.ActualStatistics(counts.read(), bytes, millis));
  }
}
