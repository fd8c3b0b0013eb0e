package dev.setwise.planner.explain;

import dev.setwise.rules.plan.PhysicalPlan;
import java.util.ArrayList;
import java.util.List;

/** One statement's plan as a data flow graph. Its steps are numbered with inputs first. */
public record PlanSteps(List<Step> steps, List<Input> inputs) {
  /** A plan node with its number. */
  public record Step(int number, PlanNode node) {
    /** Returns the executing site, or "" for the result, which is delivered to the client. */
    public String site() {
      return node.role() == PlanNode.Role.RESULT ? "" : node.site();
    }
  }

  /** How a step obtains the rows of another. */
  public enum InputKind {
    /** Within one site, or between a site and the client. */
    LOCAL,
    /** From one site to another. */
    TRANSFER,
    /** No rows pass directly: the source only precedes the target. */
    DEPENDENCY
  }

  /** An edge of the graph. */
  public record Input(Step source, Step target, InputKind kind) {
    public boolean isTransfer() {
      return kind == InputKind.TRANSFER;
    }
  }

  public static PlanSteps of(PlanNode plan) {
    PlanSteps planSteps = new PlanSteps(new ArrayList<>(), new ArrayList<>());
    planSteps.addStep(plan);
    return planSteps;
  }

  private Step addStep(PlanNode node) {
    int firstIndex = steps.size();
    List<Step> sources = new ArrayList<>();
    for (PlanNode child : node.children()) {
      sources.add(addStep(child));
    }
    Step step = new Step(steps.size() + 1, node);
    steps.add(step);
    for (Step source : sources) {
      if (source.node().isDefinition()) {
        addDefinitionInputs(source, step, steps.subList(firstIndex, steps.size()));
      } else {
        inputs.add(connectSteps(source, step));
      }
    }
    return step;
  }

  /** Connects {@code definition} to the steps in {@code scope} that scan it, or to its parent. */
  private void addDefinitionInputs(Step definition, Step parent, List<Step> scope) {
    List<Step> readers =
        scope.stream().filter(step -> step.node().isScanOf(definition.node())).toList();
    boolean isNameUnique =
        scope.stream().filter(step -> step.node().title().equals(definition.node().title())).count()
            == 1;
    if (readers.isEmpty() || !isNameUnique) {
      inputs.add(new Input(definition, parent, InputKind.DEPENDENCY));
    } else {
      readers.forEach(reader -> inputs.add(connectSteps(definition, reader)));
    }
  }

  private static Input connectSteps(Step source, Step target) {
    boolean isLocal =
        source.site().equals(target.site())
            || target.site().isEmpty()
            || source.site().isEmpty()
            || source.site().equals(PhysicalPlan.MEMORY);
    if (isLocal) {
      return new Input(source, target, InputKind.LOCAL);
    }
    // The rows of a write step stay at its site.
    return new Input(
        source, target, source.node().isWriteStep() ? InputKind.DEPENDENCY : InputKind.TRANSFER);
  }
}
