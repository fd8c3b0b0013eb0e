package dev.setwise.planner.execute;

import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.rules.physical.JoinDecisionNode;
import dev.setwise.rules.physical.KeyedJoin;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.rules.plan.ReoptimizationPolicy;
import java.util.ArrayList;
import java.util.List;

/** Finds the transfers and lookups of a plan that are ready to execute. */
final class StageScheduler {
  /** A read is short if its estimated time is below this fraction of the longest ready one. */
  private static final double SHORT_STEP_RATIO = 0.1;

  private StageScheduler() {}

  /**
   * Returns the steps of the next stage. Short reads go first, on their own, if they may unblock a
   * long step that could then run concurrently with those that are ready now.
   */
  static List<Rel> selectNextSteps(Rel plan) {
    List<Rel> steps = findReadySteps(plan);
    double maxMillis = 0;
    for (Rel step : steps) {
      maxMillis =
          Math.max(maxMillis, step instanceof Transfer transfer ? transfer.getRoute().millis() : 0);
    }
    double thresholdMillis = maxMillis * SHORT_STEP_RATIO;
    List<Rel> shortSteps =
        steps.stream()
            .filter(step ->
                step instanceof Transfer transfer && transfer.getRoute().millis() < thresholdMillis)
            .toList();
    return !shortSteps.isEmpty() && hasBlockedStep(plan, steps, shortSteps) ? shortSteps : steps;
  }

  /**
   * Returns whether a step of {@code plan} waits for {@code shortSteps} and no other ready step.
   */
  private static boolean hasBlockedStep(Rel plan, List<Rel> readySteps, List<Rel> shortSteps) {
    return plan.anyMatch(rel -> {
      boolean isBlockedStep =
          (rel instanceof Transfer || KeyedJoin.sendsKeys(rel)) && !readySteps.contains(rel);
      List<Rel> inputSteps = isBlockedStep ? findReadySteps(rel) : List.of();
      return !inputSteps.isEmpty() && shortSteps.containsAll(inputSteps);
    });
  }

  private static List<Rel> findReadySteps(Rel rel) {
    if (rel instanceof JoinDecisionNode choice && rel.getChild() instanceof Join join) {
      return findReadyJoinSteps(join, choice.getDecision());
    }
    boolean sendsKeys = KeyedJoin.sendsKeys(rel);
    List<Rel> steps = new ArrayList<>();
    for (Rel input : rel.getChildren()) {
      // The keys of buffered rows are read from memory, without a transfer.
      if (!(sendsKeys
          && input.equals(((KeyedJoin) rel).getDrivingInput())
          && hasBufferedInput(input))) {
        steps.addAll(findReadySteps(input));
      }
    }
    boolean needsTransfer =
        rel instanceof Transfer transferStep
            && !(transferStep.getRoute().bound() && hasBufferedInput(rel));
    return steps.isEmpty() && (sendsKeys || needsTransfer) ? List.of(rel) : steps;
  }

  /**
   * Returns the ready steps of {@code join}. A read that dominates the join's cost is deferred
   * while the other input needs several steps, because that input may prove small enough to send
   * its keys instead.
   */
  private static List<Rel> findReadyJoinSteps(Join join, JoinDecisionNode.Decision decision) {
    List<List<Rel>> steps =
        List.of(findReadySteps(join.getLeft()), findReadySteps(join.getRight()));
    for (int side = 0; side < 2; side++) {
      List<Rel> otherSideSteps = steps.get(1 - side);
      if (steps.get(side).size() == 1
          && steps.get(side).get(0) instanceof Transfer sideTransfer
          && ReoptimizationPolicy.shouldDeferRead(sideTransfer.getRoute(), decision)
          && !otherSideSteps.isEmpty()
          && !otherSideSteps.contains(join.getChild(1 - side))) {
        return otherSideSteps;
      }
    }
    List<Rel> allSteps = new ArrayList<>(steps.get(0));
    allSteps.addAll(steps.get(1));
    return allSteps;
  }

  static boolean hasBufferedInput(Rel transfer) {
    return transfer instanceof Transfer && LocalRowReader.isBuffered(transfer.getChild());
  }
}
