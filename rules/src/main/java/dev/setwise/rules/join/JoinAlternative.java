package dev.setwise.rules.join;

import dev.setwise.rules.physical.JoinDecisionNode;
import dev.setwise.spi.algebra.Strategy;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One physical alternative for a join.
 *
 * @param strategy null for a join that transfers nothing
 * @param drivingSide the input whose rows or keys are sent to the other, or -1
 * @param inputs the plan of each input
 * @param joinCost the cost in microseconds, including the inputs
 * @param transferCost the part of the cost that is incurred before the join's own statement starts
 */
record JoinAlternative(
    JoinStrategyRule rule,
    JoinContext joinContext,
    @Nullable Strategy strategy,
    TransferMethod method,
    int drivingSide,
    String site,
    List<PlanAlternative> inputs,
    JoinCostModel.JoinCost joinCost,
    double transferCost,
    double transferredRows)
    implements JoinDecisionNode.PendingAlternative {

  /** Whether rows or keys are transferred, and whether they are bound or loaded. */
  enum TransferMethod {
    NOTHING,
    ROWS_TO_STAGING,
    ROWS_BOUND,
    /** The rows are only keys, and become a predicate of the other input. */
    KEY_LIST,
    ROWS_LOADED,
    KEYS_BOUND,
    KEYS_LOADED
  }

  double getCost() {
    return joinCost.cost();
  }

  @Override
  public boolean isRemoteInput(int input) {
    return !inputs.get(input).site().equals(site)
        || (method == TransferMethod.KEY_LIST && input == drivingSide);
  }
}
