package dev.setwise.rules.join;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.rewrite.PushFilters;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Joins filtered tables to each branch of a union whose branches are at different sites, so that
 * each site returns only the matching rows.
 *
 * <pre>
 * Before                   After
 * Join u.day = c.id        Union
 *   Union                    Join a.day = c.id (a, Filter calendar)
 *     a                      Join b.day = c.id (b, Filter calendar)
 *     b
 *   Filter calendar
 * </pre>
 */
final class UnionJoinDistributor {
  /** The row count below which transferring the whole union is cheap. */
  private static final double MIN_UNION_ROWS = 50_000;

  private UnionJoinDistributor() {}

  /** Returns the join tree of {@code graph} with its first such union distributed, or null. */
  static @Nullable JoinGraph distributeJoins(JoinGraph graph, CardinalityEstimator estimator) {
    for (int i = 0; i < graph.members().size(); i++) {
      JoinGraph.Member member = graph.members().get(i);
      if (isReorderable(member)
          && member.rel() instanceof Union union
          && JoinGraph.findSourceSites(union).size() > 1
          && estimator.getEstimate(union).rowCount() >= MIN_UNION_ROWS) {
        long dimensions = graph.findFilteredNeighbors(1L << i, UnionJoinDistributor::isCopyable);
        if (dimensions != 0) {
          return distributeJoins(graph, union, dimensions | 1L << i);
        }
      }
    }
    return null;
  }

  private static boolean isReorderable(JoinGraph.Member member) {
    return member.joinKind() == Join.JoinKind.INNER && member.joinConditions().isEmpty();
  }

  private static boolean isCopyable(JoinGraph.Member member) {
    return member.rel() instanceof Filter filter
        && filter.getChild() instanceof Scan scan
        && scan.getJoinHint() == null
        && !ExprProperties.isFallibleOrVolatile(filter);
  }

  private static JoinGraph distributeJoins(JoinGraph graph, Union union, long memberSet) {
    JoinGraph distributedGraph = new JoinGraph(new ArrayList<>(), new ArrayList<>());
    JoinGraph remainingGraph = new JoinGraph(new ArrayList<>(), new ArrayList<>());
    for (int i = 0; i < graph.members().size(); i++) {
      ((memberSet & 1L << i) != 0 ? distributedGraph : remainingGraph)
          .members()
          .add(graph.members().get(i));
    }
    for (Expr predicate : graph.predicates()) {
      boolean isInternal = (graph.findReferencedMembers(List.of(predicate)) & ~memberSet) == 0;
      (isInternal ? distributedGraph : remainingGraph).predicates().add(predicate);
    }
    Rel joins = distributedGraph.toRel();
    List<Rel> branches = new ArrayList<>();
    List<List<Column>> sourceColumns = new ArrayList<>();
    for (int i = 0; i < union.getChildren().size(); i++) {
      Rel branch = new Project(union.getChild(i), union.getInputMapping(i));
      PlanCopier.CopiedPlan copy =
          PlanCopier.copyPlan(PlanCopier.replaceSubtree(joins, union, branch));
      branches.add(PushFilters.pushDownFilters(copy.rel()));
      sourceColumns.add(joins.getColumns().stream().map(copy::mapToCopy).toList());
    }
    remainingGraph
        .members()
        .addFirst(
            new JoinGraph.Member(
                new Union(joins.getColumns(), branches, sourceColumns),
                Join.JoinKind.INNER,
                List.of()));
    return remainingGraph;
  }
}
