package dev.setwise.rules.join;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.analysis.NullabilityAnalyzer;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.rewrite.PartialAggregate;
import dev.setwise.rules.rewrite.PushAggregateIntoUnion;
import dev.setwise.rules.rewrite.PushFilters;
import dev.setwise.rules.rewrite.RewriteRule;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Pushes a partial aggregate below a join, onto the tables that supply its measures, so that groups
 * are transferred instead of rows.
 *
 * <pre>
 * Before                           After
 * Aggregate by c.land: sum(o.x)    Aggregate by c.land: sum(part)
 *   Join o.k = c.k                   Join o.k = c.k
 *     o                                Aggregate by o.k: part = sum(o.x) (o)
 *     c                                c
 * </pre>
 *
 * <p>Sound because rows that are equal on every column used above match the same rows of the other
 * inputs.
 */
final class EagerAggregation {
  /** The minimum number of rows per group for which partial aggregation is beneficial. */
  private static final double MIN_REDUCTION_FACTOR = 1.5;

  private EagerAggregation() {}

  static List<Rel> enumerateAlternatives(
      Aggregate original, CandidateSites sites, CardinalityEstimator estimator) {
    Rel joins = original.getChild();
    Map<Column, Expr> projections = Project.createIdentityAssignments(joins.getColumns());
    for (; joins instanceof Project project; joins = joins.getChild()) {
      if (project.getExpressions().stream().anyMatch(ExprProperties::isVolatile)) {
        return List.of();
      }
      projections.replaceAll(
          (_, value) -> Exprs.substituteColumns(value, project.getAssignments()));
    }
    Map<Column, AggregateCall> calls = new LinkedHashMap<>(original.getCalls());
    if (!JoinGraph.isGraphRoot(joins)
        || original.getCalls().values().stream().anyMatch(call -> !call.order().isEmpty())) {
      return List.of();
    }
    calls.replaceAll(
        (_, call) -> call.mapExpressions(arg -> Exprs.substituteColumns(arg, projections)));
    PartialAggregate split = PartialAggregate.of(new Aggregate(joins, List.of(), calls));

    JoinGraph joinGraph = JoinGraph.of(joins, sites, true);
    if (split == null
        || calls.values().stream()
            .flatMap(call -> call.args().stream())
            .anyMatch(ExprProperties::isFallibleOrVolatile)
        || joinGraph.members().stream().anyMatch(m -> m.joinKind() == Join.JoinKind.FULL)
        || joins.anyMatch(rel -> rel instanceof Join && ExprProperties.isFallibleOrVolatile(rel))) {
      return List.of();
    }
    Map<Column, Expr> groups = Project.createIdentityAssignments(original.getGroupColumns());
    groups.replaceAll(projections::getOrDefault);

    Map<Column, Expr> values = new LinkedHashMap<>(groups);
    values.putAll(Project.createIdentityAssignments(split.partialCalls().keySet()));
    List<Rel> alternatives = new ArrayList<>();
    for (long memberSet : findCandidateMemberSets(joinGraph, split.partialCalls(), estimator)) {
      Rel rewrittenJoin =
          pushPartialAggregate(
              joinGraph, memberSet, groups.values(), split.partialCalls(), estimator);
      if (rewrittenJoin != null) {
        alternatives.add(
            split.buildFinalAggregate(
                Project.of(rewrittenJoin, values), original.getGroupColumns()));
      }
    }
    return List.copyOf(alternatives);
  }

  /**
   * Returns the set of members that supply the arguments of {@code calls}, that set extended by the
   * filtered members that they join, and that set extended by all members that they join at the
   * same site.
   */
  private static Set<Long> findCandidateMemberSets(
      JoinGraph joinGraph, Map<Column, AggregateCall> calls, CardinalityEstimator estimator) {
    List<JoinGraph.Member> members = joinGraph.members();
    long measureMembers =
        joinGraph.findReferencedMembers(
            calls.values().stream().flatMap(call -> call.args().stream()).toList());
    if (measureMembers == 0) {
      JoinGraph.Member largestMember =
          Collections.max(
              members, Comparator.comparingDouble(m -> estimator.getEstimate(m.rel()).rowCount()));
      measureMembers = 1L << members.indexOf(largestMember);
    }
    Set<String> measureSites =
        JoinGraph.findSourceSites(members.get(Long.numberOfTrailingZeros(measureMembers)).rel());
    long sameSiteMembers = 0;
    for (int i = 0; i < members.size(); i++) {
      JoinGraph.Member member = members.get(i);
      if (member.joinKind() == Join.JoinKind.INNER
          && measureSites.equals(JoinGraph.findSourceSites(member.rel()))) {
        sameSiteMembers |= 1L << i;
      }
    }
    long connectedMembers = measureMembers;
    for (int round = 0; round < members.size(); round++) {
      for (Expr predicate : joinGraph.predicates()) {
        long predicateMembers = joinGraph.findReferencedMembers(List.of(predicate));
        connectedMembers |=
            (predicateMembers & connectedMembers) != 0 && (predicateMembers & ~sameSiteMembers) == 0
                ? predicateMembers
                : 0;
      }
    }
    long filteringMembers =
        measureMembers | joinGraph.findFilteredNeighbors(measureMembers, _ -> true);
    Set<Long> memberSets =
        new LinkedHashSet<>(List.of(measureMembers, filteringMembers, connectedMembers));
    memberSets.remove((1L << members.size()) - 1);
    return memberSets;
  }

  /**
   * Returns the join tree with {@code memberSet} replaced by its partial aggregate, or null if that
   * is invalid or not beneficial.
   */
  private static @Nullable Rel pushPartialAggregate(
      JoinGraph joinGraph,
      long memberSet,
      Collection<Expr> groups,
      Map<Column, AggregateCall> calls,
      CardinalityEstimator estimator) {
    JoinGraph aggregatedGraph = new JoinGraph(new ArrayList<>(), new ArrayList<>());
    JoinGraph remainingGraph = new JoinGraph(new ArrayList<>(), new ArrayList<>());
    List<Expr> downstreamExprs = new ArrayList<>(groups);
    JoinGraph.Member nullSupplyingMember = null;
    for (int i = 0; i < joinGraph.members().size(); i++) {
      JoinGraph.Member member = joinGraph.members().get(i);
      downstreamExprs.addAll(member.joinConditions());
      if ((memberSet & 1L << i) == 0) {
        remainingGraph.members().add(member);
      } else {
        nullSupplyingMember =
            member.joinKind() == Join.JoinKind.INNER ? nullSupplyingMember : member;
        aggregatedGraph
            .members()
            .add(new JoinGraph.Member(member.rel(), Join.JoinKind.INNER, List.of()));
      }
    }
    if (nullSupplyingMember != null
        && !(Long.bitCount(memberSet) == 1
            && ignoresNullExtendedRows(nullSupplyingMember, calls.values()))) {
      return null;
    }
    for (Expr predicate : joinGraph.predicates()) {
      boolean isInternal =
          nullSupplyingMember == null
              && (joinGraph.findReferencedMembers(List.of(predicate)) & ~memberSet) == 0;
      (isInternal ? aggregatedGraph : remainingGraph).predicates().add(predicate);
    }
    downstreamExprs.addAll(remainingGraph.predicates());
    Rel aggregateInput = PushFilters.pushDownFilters(aggregatedGraph.toRel());
    List<Column> key =
        Exprs.getReferencedColumns(downstreamExprs).stream()
            .filter(aggregateInput.getColumnSet()::contains)
            .toList();
    Rel partial = new Aggregate(aggregateInput, key, calls);
    if (key.isEmpty()
        || key.stream().anyMatch(column -> !PartialAggregate.hasIdentityEquality(column))
        || estimator.getEstimate(aggregateInput).rowCount()
            < MIN_REDUCTION_FACTOR * estimator.getEstimate(partial).rowCount()) {
      return null;
    }
    if (aggregateInput instanceof Union) {
      partial = RewriteRule.applyRules(partial, List.of(new PushAggregateIntoUnion()));
    }
    int memberIndex =
        nullSupplyingMember == null ? 0 : joinGraph.members().indexOf(nullSupplyingMember);
    remainingGraph
        .members()
        .add(
            memberIndex,
            nullSupplyingMember == null
                ? new JoinGraph.Member(partial, Join.JoinKind.INNER, List.of())
                : new JoinGraph.Member(
                    partial, nullSupplyingMember.joinKind(), nullSupplyingMember.joinConditions()));
    return remainingGraph.toRel();
  }

  /**
   * Returns whether a null-extended row contributes to no measure. It would contribute to {@code
   * count(*)}.
   */
  private static boolean ignoresNullExtendedRows(
      JoinGraph.Member member, Collection<AggregateCall> calls) {
    return member.joinKind() == Join.JoinKind.LEFT
        && calls.stream()
            .allMatch(c ->
                !c.args().isEmpty()
                    && NullabilityAnalyzer.propagatesNull(
                        c.args().get(0), member.rel().getColumnSet()));
  }
}
