package dev.setwise.rules.heuristic;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.rewrite.PartialAggregate;
import dev.setwise.rules.rewrite.RewriteRule;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Removes duplicate rows from the inputs of a many-to-many join, under an aggregate that ignores
 * duplicates.
 *
 * <pre>
 * Before                           After
 * Aggregate count(DISTINCT a.x)    Aggregate count(DISTINCT a.x)
 *   Join a.k = b.k                   Join a.k = b.k
 *     a                                a
 *     b                                Aggregate by b.k (b)
 * </pre>
 */
public final class DeduplicateJoinInputs extends RewriteRule<Aggregate> {
  public DeduplicateJoinInputs() {
    super(Aggregate.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Aggregate aggregate) {
    return aggregate.getCalls().values().stream().allMatch(PartialAggregate::ignoresDuplicates)
        ? deduplicateInputs(aggregate, Set.of(), new JoinFanout())
        : null;
  }

  /**
   * Returns {@code rel} with the same distinct values of {@code requiredColumns} and one input
   * deduplicated, or null if no join below it gains from that.
   */
  private static @Nullable Rel deduplicateInputs(
      Rel rel, Set<Column> requiredColumns, JoinFanout fanout) {
    if (rel.getExpressions().stream().anyMatch(ExprProperties::isVolatile)
        || !PlanCopier.isSelfContained(rel)
        || (rel instanceof Join join && join.isLateral())) {
      return null;
    }
    Set<Column> inputColumns = Exprs.getReferencedColumns(rel.getExpressions());
    inputColumns.addAll(requiredColumns);
    List<Rel> inputs = rel.getChildren();
    for (int i = 0; i < inputs.size(); i++) {
      Rel input = inputs.get(i);
      List<Column> keys = input.getColumns().stream().filter(inputColumns::contains).toList();
      Rel newInput =
          input instanceof Join || input instanceof Filter || input instanceof Project
              ? deduplicateInputs(input, inputColumns, fanout)
              : null;
      // Without keys, an aggregate would have a row even if its input has none.
      if (newInput == null
          && rel instanceof Join join
          && join.getJoinKind().projectsRight()
          && !keys.isEmpty()
          && fanout.isManyToMany(join)
          && fanout.isReducedByGrouping(input, keys)) {
        newInput = new Aggregate(input, keys, Map.of());
      }
      if (newInput != null) {
        inputs.set(i, newInput);
        return rel.withInputs(inputs);
      }
    }
    return null;
  }
}
