package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.analysis.UniqueKeyAnalyzer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Pushes a partial aggregate into each branch of a union, so that it executes at the branch's site,
 * and combines the results.
 *
 * <pre>
 * Before                     After
 * Aggregate by k: count(*)   Aggregate by k: sum(n)
 *   Union                      Union
 *     a                          Aggregate by k: n = count(*) (a)
 *     b                          Aggregate by k: n = count(*) (b)
 * </pre>
 */
public final class PushAggregateIntoUnion extends RewriteRule<Aggregate> {
  public PushAggregateIntoUnion() {
    super(Aggregate.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Aggregate aggregate) {
    Rel input = aggregate.getChild();
    Map<Column, Expr> projections =
        input instanceof Project project ? project.getAssignments() : Map.of();
    if (!((input instanceof Project ? input.getChild() : input) instanceof Union union)
        || union.getChildren().stream().anyMatch(PushAggregateIntoUnion::isAggregated)
        || !PlanCopier.isSelfContained(aggregate)
        || projections.values().stream().anyMatch(ExprProperties::isVolatile)) {
      return null;
    }
    PartialAggregate split = PartialAggregate.of(aggregate);
    if (split == null) {
      return null;
    }
    List<Column> columns = new ArrayList<>(aggregate.getGroupColumns());
    columns.addAll(split.partialCalls().keySet());
    List<Rel> branches = new ArrayList<>();
    for (int i = 0; i < union.getSourceColumns().size(); i++) {
      Map<Column, Expr> sources = union.getInputMapping(i);
      UnaryOperator<Expr> mapToBranch =
          e -> Exprs.substituteColumns(Exprs.substituteColumns(e, projections), sources);
      Map<Column, Expr> keys = new LinkedHashMap<>();
      aggregate
          .getGroupColumns()
          .forEach(group -> keys.put(group.createCopy(), mapToBranch.apply(group)));
      Map<Column, AggregateCall> calls = new LinkedHashMap<>();
      split
          .partialCalls()
          .forEach(
              (column, call) -> calls.put(column.createCopy(), call.mapExpressions(mapToBranch)));
      branches.add(
          new Aggregate(
              Project.appendColumns(union.getChild(i), keys), List.copyOf(keys.keySet()), calls));
    }
    if (branches.stream().allMatch(PushAggregateIntoUnion::hasOneRowPerGroup)) {
      return null;
    }
    Union partials = new Union(columns, branches, branches.stream().map(Rel::getColumns).toList());
    return split.buildFinalAggregate(partials, aggregate.getGroupColumns());
  }

  private static boolean hasOneRowPerGroup(Rel branch) {
    return branch instanceof Aggregate partial
        && !partial.getGroupColumns().isEmpty()
        && UniqueKeyAnalyzer.isUniqueKey(
            partial.getChild(), Set.copyOf(partial.getGroupColumns()), true);
  }

  private static boolean isAggregated(Rel branch) {
    return branch instanceof Aggregate
        || (branch instanceof Project && isAggregated(branch.getChild()));
  }
}
