package dev.setwise.rules.join;

import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.rules.rewrite.PushFilters;
import dev.setwise.spi.SiteProfile;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;

/**
 * A tree of adjacent joins, flattened so that they can be reordered.
 *
 * <p>The right input of a LEFT, SEMI or ANTI join remains one member, which keeps its own
 * conditions and can be joined at any point after the members that they reference.
 *
 * @param predicates the conditions of the inner joins, and the filters between joins
 */
record JoinGraph(List<Member> members, List<Expr> predicates) {
  /** The maximum member count. A set of members is a bit mask in a long. */
  private static final int MAX_MEMBERS = 63;

  /** An input of the join graph. An INNER member has no conditions of its own. */
  record Member(Rel rel, Join.JoinKind joinKind, List<Expr> joinConditions) {}

  static boolean isGraphRoot(Rel rel) {
    return rel instanceof Filter
        ? !ExprProperties.isFallibleOrVolatile(rel)
            && rel.getOuterColumns().isEmpty()
            && isGraphRoot(rel.getChild())
        : rel instanceof Join join && !join.isLateral() && PlanCopier.isSelfContained(rel);
  }

  /**
   * Builds the graph rooted at {@code root}. Unless {@code flattenAll} is true, it contains only
   * the top join.
   */
  static JoinGraph of(Rel root, CandidateSites sites, boolean flattenAll) {
    JoinGraph graph = new JoinGraph(new ArrayList<>(), new ArrayList<>());
    graph.flattenJoin(root, sites, flattenAll ? MAX_MEMBERS : 2);
    return graph;
  }

  private void flattenJoin(Rel rel, CandidateSites sites, int maxMembers) {
    if (rel instanceof Filter filter) {
      predicates.addAll(filter.getConditions());
      flattenJoin(rel.getChild(), sites, maxMembers);
      return;
    }
    Join join = (Join) rel;
    if (join.getJoinKind() == Join.JoinKind.INNER && !isReorderBarrier(join)) {
      predicates.addAll(join.getConditions());
      int initialMemberCount = members.size();
      addInput(join.getLeft(), sites, maxMembers - 1);
      addInput(join.getRight(), sites, maxMembers - (members.size() - initialMemberCount));
    } else if (isReorderBarrier(join)) {
      members.add(new Member(join.getLeft(), Join.JoinKind.INNER, List.of()));
      members.add(new Member(join.getRight(), join.getJoinKind(), join.getConditions()));
    } else {
      addInput(join.getLeft(), sites, maxMembers - 1);
      List<Expr> joinConditions = new ArrayList<>(join.getConditions());
      members.add(
          new Member(
              pullUpUnsupportedFilters(join.getRight(), sites, joinConditions),
              join.getJoinKind(),
              joinConditions));
    }
  }

  private void addInput(Rel rel, CandidateSites sites, int maxMembers) {
    Rel join = rel;
    while (join instanceof Filter) {
      join = join.getChild();
    }
    if (maxMembers >= 2 && isGraphRoot(rel) && !isReorderBarrier((Join) join)) {
      flattenJoin(rel, sites, maxMembers);
    } else {
      members.add(
          new Member(
              pullUpUnsupportedFilters(rel, sites, predicates), Join.JoinKind.INNER, List.of()));
    }
  }

  /**
   * Returns whether {@code join} cannot be reordered. The rows that a FULL join null-extends, and
   * those on which a fallible condition is evaluated, depend on its inputs.
   */
  private static boolean isReorderBarrier(Join join) {
    return join.getJoinKind() == Join.JoinKind.FULL || ExprProperties.isFallibleOrVolatile(join);
  }

  /**
   * Moves the filters that a member's site cannot evaluate into the join, so that keys can still be
   * sent to that site.
   */
  private static Rel pullUpUnsupportedFilters(
      Rel rel, CandidateSites sites, List<Expr> pulledPredicates) {
    if (!(rel instanceof Filter filter) || ExprProperties.isFallibleOrVolatile(filter)) {
      return rel;
    }
    List<Expr> supportedPredicates = new ArrayList<>(filter.getConditions());
    pulledPredicates.addAll(
        extractUnsupportedPredicates(supportedPredicates, rel.getChild(), sites));
    return Filter.of(rel.getChild(), supportedPredicates);
  }

  /**
   * Removes and returns the {@code predicates} that the single source database of {@code input}
   * cannot evaluate.
   */
  static List<Expr> extractUnsupportedPredicates(
      List<Expr> predicates, Rel input, CandidateSites sites) {
    Set<String> sourceSites = findSourceSites(input);
    String site = sourceSites.size() == 1 ? sourceSites.iterator().next() : SiteProfile.STAGING;
    return PushFilters.extractMatching(
        predicates,
        predicate ->
            sites.isDatabase(site) && sites.findUnsupportedReason(site, predicate) != null);
  }

  static Set<String> findSourceSites(Rel tree) {
    Set<String> sourceSites = new HashSet<>();
    tree.forEachNode(rel -> {
      if (rel instanceof Scan scan) {
        sourceSites.add(scan.getTableProfile().site());
      } else if (rel instanceof BufferedValues || rel instanceof CteScan) {
        sourceSites.add(PhysicalPlan.MEMORY);
      }
    });
    return sourceSites;
  }

  /** Returns the bit mask of the members whose columns {@code exprs} reference. */
  long findReferencedMembers(Collection<? extends Expr> exprs) {
    long memberSet = 0;
    Set<Column> referencedColumns = Exprs.getReferencedColumns(exprs);
    for (int i = 0; i < members.size(); i++) {
      if (!Collections.disjoint(members.get(i).rel().getColumnSet(), referencedColumns)) {
        memberSet |= 1L << i;
      }
    }
    return memberSet;
  }

  /**
   * Returns the bit mask of the filtered inner members that satisfy {@code memberFilter} and that
   * an equality joins to {@code memberSet}.
   */
  long findFilteredNeighbors(long memberSet, Predicate<Member> memberFilter) {
    long neighbors = 0;
    for (Expr predicate : predicates) {
      long referencedMembers = findReferencedMembers(List.of(predicate));
      long neighbor = referencedMembers & ~memberSet;
      if (Long.bitCount(neighbor) == 1
          && neighbor != referencedMembers
          && predicate instanceof Call call
          && call.hasName("=")) {
        Member member = members.get(Long.numberOfTrailingZeros(neighbor));
        boolean isEligible =
            member.joinKind() == Join.JoinKind.INNER
                && member.joinConditions().isEmpty()
                && member.rel() instanceof Filter
                && memberFilter.test(member);
        neighbors |= isEligible ? neighbor : 0;
      }
    }
    return neighbors;
  }

  /** Converts the graph back to a join tree. */
  Rel toRel() {
    Rel rel = null;
    for (Member member : members) {
      if (member.joinKind() == Join.JoinKind.INNER) {
        rel =
            rel == null
                ? member.rel()
                : new Join(Join.JoinKind.INNER, rel, member.rel(), member.joinConditions());
      }
    }
    for (Member member : members) {
      if (member.joinKind() != Join.JoinKind.INNER) {
        rel =
            new Join(
                member.joinKind(),
                Objects.requireNonNull(rel),
                member.rel(),
                member.joinConditions());
      }
    }
    return Filter.of(Objects.requireNonNull(rel), predicates);
  }
}
