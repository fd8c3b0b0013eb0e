package dev.setwise.planner.explain;

import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.sql.Dialect;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Describes a plan, either as planned or, using the transfers recorded during execution, as
 * executed.
 */
public final class PlanExplainer {
  private final Context context;
  private final Map<String, @Nullable Object> parameterValues;

  /** The completed transfers, keyed by the identity of the leaf that replaced each of them. */
  private final Map<Object, PlanNode> recordedTransfers =
      Collections.synchronizedMap(new IdentityHashMap<>());

  private final Map<String, Integer> partitionCounts = new ConcurrentHashMap<>();
  private final Map<CteDefinition, PlanNode> definitions = new LinkedHashMap<>();

  public PlanExplainer(Context context, Map<String, @Nullable Object> parameterValues) {
    this.context = context;
    this.parameterValues = parameterValues;
  }

  public PlanNode explainPlan(PhysicalPlan plan, PlanNode.@Nullable ActualStatistics actual) {
    PlanNode body =
        new PlanNodeBuilder(this, plan)
            .describeFragment(plan.rel(), plan.site(), plan.outputs(), actual);
    addDefinitions(plan);
    List<String> notes =
        plan.speculativePlan() == null || actual != null
            ? List.of()
            : List.of("first tried on a prefix of one table");
    List<PlanNode> children = new ArrayList<>(definitions.values());
    children.add(body);
    return new PlanNode(
        PlanNode.Role.RESULT,
        "Result",
        plan.site(),
        null,
        null,
        plan.rows(),
        plan.millis(),
        List.of(),
        notes,
        actual,
        children);
  }

  private void addDefinitions(PhysicalPlan plan) {
    Consumer<CteDefinition> definitionAdder =
        definition -> {
          if (!definitions.containsKey(definition)) {
            addDefinitions(plan.getDefinitionPlan(definition));
            recordDefinition(definition, plan.getDefinitionPlan(definition), null);
          }
        };
    plan.forEachDefinition(definitionAdder, definitionAdder);
  }

  public void recordDefinition(
      CteDefinition definition, PhysicalPlan plan, PlanNode.@Nullable ActualStatistics actual) {
    PlanNodeBuilder nodeBuilder = new PlanNodeBuilder(this, plan);
    PlanNode body =
        plan.rel() instanceof Transfer finalTransfer
            ? nodeBuilder.describeTransfer(finalTransfer, actual)
            : nodeBuilder.describeFragment(plan.rel(), plan.site(), plan.outputs(), actual);
    String title = definition.getName() + PlanNode.DEFINITION_SUFFIX;
    definitions.put(
        definition,
        new PlanNode(
            PlanNode.Role.OPERATOR,
            title,
            plan.site(),
            null,
            null,
            plan.rows(),
            plan.millis(),
            List.of(),
            List.of(),
            null,
            List.of(body)));
  }

  public void recordTransfer(
      PhysicalPlan plan, Rel step, Rel leaf, PlanNode.ActualStatistics actual) {
    recordedTransfers.put(
        Objects.requireNonNull(getLeafIdentity(leaf)),
        new PlanNodeBuilder(this, plan).describeTransfer(step, actual));
  }

  /**
   * Records that the next recorded statement of {@code site} ran in {@code partitionCount}
   * partitions.
   */
  public void recordPartitionCount(String site, int partitionCount) {
    partitionCounts.put(site, partitionCount);
  }

  /**
   * Removes and returns the partition count of the last statement of {@code site}, or null if it
   * was not partitioned.
   */
  @Nullable Integer consumePartitionCount(String site) {
    return partitionCounts.remove(site);
  }

  /** Returns the completed transfer that {@code leaf} replaced, or null. */
  @Nullable PlanNode findRecordedTransfer(Rel leaf) {
    return recordedTransfers.get(getLeafIdentity(leaf));
  }

  private static @Nullable Object getLeafIdentity(Rel leaf) {
    return leaf instanceof BufferedValues bufferedValues
        ? bufferedValues.getBatches()
        : leaf instanceof Scan scan ? scan.getTableProfile() : null;
  }

  @Nullable Dialect getDialect(String site) {
    return site.equals(PhysicalPlan.MEMORY) ? null : context.getSite(site).getProfile().dialect();
  }

  @Nullable Object getParameterValue(Expr leaf) {
    return leaf instanceof Param param ? parameterValues.get(param.name()) : null;
  }
}
