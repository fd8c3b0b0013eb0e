package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Rel;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.SiteDependencies;
import dev.setwise.planner.bind.SourceSpan;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.planner.ddl.BoundDdl;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.TargetSetup;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.dml.WriteInput;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.load.LoadDescriber;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.spi.SiteProfile;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A bound statement with its source text and its dependencies.
 *
 * @param setups what must be created, staged or opened before it executes
 * @param writeInputs the rows that it writes to each target
 * @param tables the stored tables that it reads
 * @param viewNames the qualified names of the context's views that it reads
 * @param origins the source span of each bound node
 */
public record BoundMappingStatement(
    MappingStep step,
    BoundStatement bound,
    List<TargetSetup> setups,
    List<WriteInput> writeInputs,
    Map<String, DataType> parameters,
    List<TableReference> tables,
    List<String> viewNames,
    Map<Object, SourceSpan> origins) {

  public String getTitle() {
    return bound.getTitle();
  }

  /**
   * Returns the stored tables whose rows the statement depends on, which excludes truncated tables.
   */
  List<TableProfile> getTablesRead() {
    return bound instanceof BoundStatement.Truncate
        ? List.of()
        : tables.stream().map(TableReference::table).toList();
  }

  /** Returns the sites of the files that the statement changes through a work table at staging. */
  List<String> getStagedFileSites() {
    return setups.stream()
        .flatMap(setup ->
            setup instanceof TargetSetup.StageFile file
                ? Stream.of(file.location().site().getName())
                : Stream.empty())
        .toList();
  }

  /**
   * Returns the site, physical schema and name of each stored table that the statement reads or
   * changes.
   */
  List<List<String>> getTableKeys() {
    List<List<String>> keys = new ArrayList<>();
    tables.forEach(
        table -> keys.add(List.of(table.site().getName(), table.physicalSchema(), table.name())));
    for (TargetSetup setup : setups) {
      if (setup instanceof TargetSetup.CreateTable create) {
        keys.add(create.location().getKey());
      } else if (setup instanceof TargetSetup.OpenTable(_, TargetTable target)) {
        keys.add(List.of(target.getSite(), target.table().schema(), target.table().name()));
      }
    }
    if (bound instanceof BoundStatement.Ddl(BoundDdl ddl)) {
      ddl.operations().forEach(operation -> keys.addAll(operation.getTableKeys()));
    }
    return keys;
  }

  /** Returns the servers that the statement writes. */
  List<String> getWrittenServers() {
    return Stream.concat(
            bound instanceof BoundStatement.Ddl(BoundDdl ddl)
                ? ddl.getWrittenServers().stream()
                : writeInputs.stream().map(WriteInput::site),
            SiteDependencies.of(origins).getWrittenSites().stream())
        .filter(site -> !site.equals(SiteProfile.STAGING))
        .distinct()
        .toList();
  }

  /**
   * Returns the statement's plan, with the runtime statistics {@code actual} if it has executed.
   */
  PlanNode buildPlanNode(
      ExecutionContext executionContext,
      PlanNode.@Nullable ActualStatistics actual,
      List<String> extraNotes) {
    List<PlanNode> children = new ArrayList<>();
    List<String> notes = new ArrayList<>(describeSteps());
    double rowCount = 0;
    double millis = 0;
    if (bound instanceof BoundStatement.Read read && !NewFilesStep.isNewFilesLoop(step)) {
      PlanNode plan =
          executionContext.explainPlan(
              executionContext.planQuery(read.query().rel(), read.query().outputs(), null));
      children.addAll(plan.children());
      rowCount = plan.rows();
      millis = plan.millis();
    }
    if (bound instanceof BoundStatement.Modification(var modification)) {
      notes.addAll(modification.describeSteps());
      children.addAll(modification.explainResult(executionContext));
    }
    Set<Rel> explainedInputs = new HashSet<>();
    for (WriteInput writeInput : writeInputs) {
      if (explainedInputs.add(writeInput.rows())) {
        PhysicalPlan plan = executionContext.planWriteInput(writeInput);
        List<PlanNode> inputPlans = executionContext.explainPlan(plan).children();
        // The statement's own node is at its first target's site.
        children.addAll(
            writeInput.site().equals(writeInputs.getFirst().site())
                ? inputPlans
                : List.of(
                    PlanNode.ofWriteStep(
                        "Write " + writeInput.target(), writeInput.site(), inputPlans)));
        rowCount += plan.rows();
        millis += plan.millis();
        if (plan.getSites().equals(Set.of(writeInput.site()))
            && !writeInput.site().equals(SiteProfile.STAGING)) {
          notes.add("no row of " + writeInput.target() + " leaves " + writeInput.site());
        }
      } else {
        notes.add("also writes " + writeInput.target() + " at " + writeInput.site());
      }
    }
    if (bound instanceof BoundStatement.InsertAll(_, var insertAll)) {
      children = insertAll.explainSteps(executionContext);
    }
    notes.addAll(extraNotes);
    String site =
        bound instanceof BoundStatement.Ddl(BoundDdl ddl) && !ddl.operations().isEmpty()
            ? ddl.operations().getFirst().getSite()
            : writeInputs.isEmpty() ? SiteProfile.STAGING : writeInputs.get(0).site();
    return new PlanNode(
        bound instanceof BoundStatement.Read ? PlanNode.Role.RESULT : PlanNode.Role.WRITE,
        getTitle(),
        site,
        null,
        null,
        rowCount,
        millis,
        List.of(),
        notes,
        actual,
        children);
  }

  private List<String> describeSteps() {
    return switch (bound) {
      case BoundStatement.Load(var load, var rejects) -> LoadDescriber.describeSteps(load, rejects);
      case BoundStatement.InsertAll _ -> List.of("the flow is computed once, for all targets");
      case BoundStatement.Ddl(BoundDdl ddl) -> ddl.describeSteps();
      case BoundStatement.SkippedCreateTable _ -> List.of("it exists already");
      default -> List.of();
    };
  }

  /** Combines the plans of a mapping's statements under one root. */
  static PlanNode combinePlans(String name, List<PlanNode> plans) {
    if (plans.size() == 1) {
      return plans.get(0);
    }
    double rowCount = plans.stream().mapToDouble(PlanNode::rows).sum();
    double millis = plans.stream().mapToDouble(PlanNode::millis).sum();
    return new PlanNode(
        PlanNode.Role.RESULT,
        name,
        "",
        null,
        null,
        rowCount,
        millis,
        List.of(),
        List.of(),
        null,
        plans);
  }
}
