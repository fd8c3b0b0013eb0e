package dev.setwise.rules.join;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.sql.Inexact;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.ToDoubleBiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Enumerates the join orders of a join graph: exhaustively if it has few members, and otherwise
 * greedily.
 */
final class JoinEnumerator {
  private static final int MAX_EXHAUSTIVE_MEMBERS = 9;

  /**
   * Above this, a greedy step costs only {@code MAX_SAMPLED_PAIRS} joins, because costing dominates
   * planning time.
   */
  private static final int MAX_ALL_PAIRS_COMPONENTS = 20;

  private static final int MAX_SAMPLED_PAIRS = 4;

  /** The plan cost from which a second greedy search is worth its planning time. */
  private static final double MIN_SECOND_SEARCH_MICROS = 100_000;

  /** A smaller saving is within the error of the estimates, on which that search depends more. */
  private static final double MAX_SECOND_COST_RATIO = 0.75;

  /** The member sets of the two inputs of a join. */
  private record ComponentPair(long left, long right) {
    long getMembers() {
      return left | right;
    }
  }

  private record JoinPredicate(Expr expr, long members) {}

  private record MemberColumn(Column column, long member) {}

  private final JoinGraph joinGraph;
  private final OperatorPlanner operatorPlanner;
  private final JoinStrategySelector strategySelector;
  private final Set<Column> requiredColumns;
  private final List<JoinPredicate> predicates = new ArrayList<>();

  /**
   * The equivalence classes of columns under the graph's equalities. Any two columns of a class can
   * be a join key.
   */
  private final List<List<MemberColumn>> equivalenceClasses = new ArrayList<>();

  private final long[] prerequisites;
  private final Map<Long, MemoGroup> memo = new HashMap<>();
  private long dependentMembers;

  JoinEnumerator(
      JoinGraph joinGraph,
      OperatorPlanner operatorPlanner,
      JoinStrategySelector strategySelector,
      Set<Column> requiredColumns) {
    this.joinGraph = joinGraph;
    this.operatorPlanner = operatorPlanner;
    this.strategySelector = strategySelector;
    this.requiredColumns = requiredColumns;
    this.prerequisites = new long[joinGraph.members().size()];
    for (int i = 0; i < prerequisites.length; i++) {
      JoinGraph.Member member = joinGraph.members().get(i);
      if (member.joinKind() != Join.JoinKind.INNER || !member.joinConditions().isEmpty()) {
        dependentMembers |= 1L << i;
        prerequisites[i] = joinGraph.findReferencedMembers(member.joinConditions()) & ~(1L << i);
      }
    }
    for (Expr expr : joinGraph.predicates()) {
      long members = joinGraph.findReferencedMembers(List.of(expr));
      if (Long.bitCount(members) == 2
          && (members & dependentMembers) == 0
          && expr instanceof Call call
          && call.hasName("=")
          && call.getArgument(0) instanceof Column a
          && call.getArgument(1) instanceof Column b) {
        mergeEquivalenceClasses(a, b);
      } else {
        predicates.add(new JoinPredicate(expr, members));
      }
    }
  }

  private void mergeEquivalenceClasses(Column a, Column b) {
    List<MemberColumn> merged = new ArrayList<>();
    for (Column column : List.of(a, b)) {
      MemberColumn key = new MemberColumn(column, joinGraph.findReferencedMembers(List.of(column)));
      equivalenceClasses.removeIf(equivalenceClass ->
          equivalenceClass.stream().anyMatch(k -> k.column == column)
              && merged.addAll(equivalenceClass));
      if (merged.stream().noneMatch(k -> k.column == column)) {
        merged.add(key);
      }
    }
    equivalenceClasses.add(merged);
  }

  MemoGroup findBestPlan() {
    int memberCount = prerequisites.length;
    Set<String> sourceSites = new HashSet<>();
    for (int i = 0; i < memberCount; i++) {
      MemoGroup member =
          operatorPlanner.planSubtree(
              joinGraph.members().get(i).rel(), computeLiveColumns(1L << i));
      memo.put(1L << i, member);
      sourceSites.addAll(member.sourceSites);
    }
    long allMembers = (1L << memberCount) - 1;
    if (memberCount <= MAX_EXHAUSTIVE_MEMBERS && sourceSites.size() > 1) {
      for (long memberSet = 3; memberSet <= allMembers; memberSet++) {
        enumerateSplits(memberSet);
      }
    }
    MemoGroup completeGroup = memo.get(allMembers);
    if (completeGroup != null) {
      return completeGroup;
    }
    MemoGroup greedyGroup = enumerateGreedily(this::estimateCostIncrease);
    double greedyCost = strategySelector.estimateRetrievalCost(greedyGroup);
    if (sourceSites.size() > 1
        && memberCount <= MAX_ALL_PAIRS_COMPONENTS
        && greedyCost > MIN_SECOND_SEARCH_MICROS) {
      // The largest saving may join two large tables that a small result would look up cheaply.
      MemoGroup smallestFirst = enumerateGreedily((_, joinGroup) -> joinGroup.getRowCount());
      if (strategySelector.estimateRetrievalCost(smallestFirst)
          < MAX_SECOND_COST_RATIO * greedyCost) {
        return smallestFirst;
      }
    }
    return greedyGroup;
  }

  private void enumerateSplits(long memberSet) {
    for (long left = (memberSet - 1) & memberSet; left > 0; left = (left - 1) & memberSet) {
      long right = memberSet ^ left;
      if (memo.containsKey(left) && memo.containsKey(right) && canJoin(left, right, false)) {
        MemoGroup joinGroup = planJoin(left, right);
        if (joinGroup != null) {
          MemoGroup existingGroup = memo.putIfAbsent(memberSet, joinGroup);
          if (existingGroup != null) {
            joinGroup.bestBySite.values().forEach(existingGroup::addAlternative);
          }
        }
      }
    }
  }

  /** Returns how much {@code joinGroup} changes the total cost of retrieving all components. */
  private double estimateCostIncrease(ComponentPair pair, MemoGroup joinGroup) {
    return strategySelector.estimateRetrievalCost(joinGroup)
        - strategySelector.estimateRetrievalCost(getGroup(pair.left))
        - strategySelector.estimateRetrievalCost(getGroup(pair.right));
  }

  /** Repeatedly selects the join with the lowest score. */
  private MemoGroup enumerateGreedily(ToDoubleBiFunction<ComponentPair, MemoGroup> scoreFunction) {
    Map<Long, MemoGroup> components = new TreeMap<>();
    for (int i = 0; i < prerequisites.length; i++) {
      components.put(1L << i, getGroup(1L << i));
    }
    Map<Long, Optional<MemoGroup>> joinCache = new HashMap<>();
    boolean allowCrossJoins = false;
    while (components.size() > 1) {
      ComponentPair bestPair = null;
      double minScore = Double.POSITIVE_INFINITY;
      int remainingPairCount =
          components.size() > MAX_ALL_PAIRS_COMPONENTS ? MAX_SAMPLED_PAIRS : Integer.MAX_VALUE;
      for (ComponentPair pair : listJoinablePairs(components.keySet(), allowCrossJoins)) {
        MemoGroup joinGroup =
            joinCache
                .computeIfAbsent(
                    pair.getMembers(), _ -> Optional.ofNullable(planJoin(pair.left, pair.right)))
                .orElse(null);
        if (joinGroup == null) {
          continue;
        }
        double score = scoreFunction.applyAsDouble(pair, joinGroup);
        if (bestPair == null || score < minScore) {
          minScore = score;
          bestPair = pair;
          memo.put(pair.getMembers(), joinGroup);
        }
        if (--remainingPairCount == 0) {
          break;
        }
      }
      if (bestPair == null && allowCrossJoins) {
        throw new Inexact(strategySelector.getLastUnsupportedReason());
      }
      allowCrossJoins = bestPair == null;
      if (bestPair != null) {
        components.remove(bestPair.left);
        components.remove(bestPair.right);
        components.put(bestPair.getMembers(), getGroup(bestPair.getMembers()));
      }
    }
    return components.values().iterator().next();
  }

  /** Lists the pairs that can be joined; of many components, those with the fewest rows first. */
  private List<ComponentPair> listJoinablePairs(Set<Long> components, boolean allowCrossJoins) {
    List<ComponentPair> pairs = new ArrayList<>();
    for (long left : components) {
      for (long right : components) {
        if (left != right && canJoin(left, right, allowCrossJoins)) {
          pairs.add(new ComponentPair(left, right));
        }
      }
    }
    if (components.size() > MAX_ALL_PAIRS_COMPONENTS) {
      pairs.sort(
          Comparator.comparingDouble(
              pair -> getGroup(pair.left).getRowCount() + getGroup(pair.right).getRowCount()));
    }
    return pairs;
  }

  private MemoGroup getGroup(long memberSet) {
    return Objects.requireNonNull(memo.get(memberSet));
  }

  private boolean isDependent(long memberSet) {
    return Long.bitCount(memberSet) == 1 && (memberSet & dependentMembers) != 0;
  }

  /**
   * Returns whether {@code left} can be joined to {@code right}. Inner joins are enumerated in one
   * direction only, because the join rules consider both.
   */
  private boolean canJoin(long left, long right, boolean allowCrossJoins) {
    if (isDependent(left) || isDependent(right)) {
      return !isDependent(left) && (prerequisites[Long.numberOfTrailingZeros(right)] & ~left) == 0;
    }
    if (Long.lowestOneBit(left) > Long.lowestOneBit(right)) {
      return false;
    }
    for (JoinPredicate predicate : predicates) {
      if (becomesApplicable(predicate, left, right)
          && (predicate.members & left) != 0
          && (predicate.members & right) != 0) {
        return true;
      }
    }
    for (List<MemberColumn> keys : equivalenceClasses) {
      long members = 0;
      for (MemberColumn key : keys) {
        members |= key.member;
      }
      if ((members & left) != 0 && (members & right) != 0) {
        return true;
      }
    }
    return allowCrossJoins;
  }

  private static boolean becomesApplicable(JoinPredicate predicate, long left, long right) {
    return (predicate.members & ~(left | right)) == 0
        && !isApplied(predicate, left)
        && !isApplied(predicate, right);
  }

  private static boolean isApplied(JoinPredicate predicate, long memberSet) {
    return Long.bitCount(memberSet) > 1 && (predicate.members & ~memberSet) == 0;
  }

  private @Nullable MemoGroup planJoin(long left, long right) {
    List<Expr> applicableConditions = new ArrayList<>();
    for (List<MemberColumn> keys : equivalenceClasses) {
      addEqualities(keys, left, right, applicableConditions);
    }
    for (JoinPredicate predicate : predicates) {
      if (becomesApplicable(predicate, left, right)) {
        applicableConditions.add(predicate.expr);
      }
    }
    Set<Column> liveColumns = computeLiveColumns(left | right);
    if (!isDependent(right)) {
      MemoGroup equivalentGroup = memo.get(left | right);
      return strategySelector.planJoin(
          Join.JoinKind.INNER,
          getGroup(left),
          getGroup(right),
          applicableConditions,
          liveColumns,
          equivalentGroup == null ? null : equivalentGroup.estimate);
    }
    JoinGraph.Member member = joinGraph.members().get(Long.numberOfTrailingZeros(right));
    Set<Column> referencedColumns = Exprs.getReferencedColumns(applicableConditions);
    referencedColumns.addAll(liveColumns);
    MemoGroup joinGroup =
        strategySelector.planJoin(
            member.joinKind(),
            getGroup(left),
            getGroup(right),
            member.joinConditions(),
            referencedColumns,
            null);
    return joinGroup == null || applicableConditions.isEmpty()
        ? joinGroup
        : operatorPlanner.planOverInputs(
            new Filter(joinGroup.getRepresentativeRel(), applicableConditions),
            List.of(joinGroup),
            liveColumns);
  }

  /**
   * Adds the equalities of one equivalence class. One equality connects two sides, but several
   * columns of the same member are all equated at its first join.
   */
  private void addEqualities(
      List<MemberColumn> keys, long left, long right, List<Expr> applicableConditions) {
    List<Column> leftColumns = selectJoinColumns(keys, left);
    List<Column> rightColumns = selectJoinColumns(keys, right);
    if (!leftColumns.isEmpty() && !rightColumns.isEmpty()) {
      leftColumns.forEach(
          column -> applicableConditions.add(Call.ofPredicate("=", column, rightColumns.get(0))));
      rightColumns.stream()
          .skip(1)
          .forEach(column ->
              applicableConditions.add(Call.ofPredicate("=", leftColumns.get(0), column)));
    }
  }

  private List<Column> selectJoinColumns(List<MemberColumn> keys, long side) {
    List<MemberColumn> sideKeys = keys.stream().filter(key -> (key.member & side) != 0).toList();
    if (sideKeys.stream().allMatch(key -> key.member == sideKeys.get(0).member)) {
      return sideKeys.stream().map(MemberColumn::column).toList();
    }
    return List.of(
        Collections.max(sideKeys, Comparator.comparingDouble(k -> getGroup(k.member).getRowCount()))
            .column);
  }

  /** Returns the columns that are still required after {@code memberSet} is joined. */
  private Set<Column> computeLiveColumns(long memberSet) {
    Set<Column> liveColumns = new HashSet<>(requiredColumns);
    for (JoinPredicate predicate : predicates) {
      if (!isApplied(predicate, memberSet)) {
        liveColumns.addAll(Exprs.getReferencedColumns(predicate.expr));
      }
    }
    for (List<MemberColumn> keys : equivalenceClasses) {
      if (keys.stream().anyMatch(key -> (key.member & memberSet) == 0)) {
        keys.forEach(key -> liveColumns.add(key.column));
      }
    }
    for (int i = 0; i < prerequisites.length; i++) {
      if ((dependentMembers & 1L << i) != 0
          && ((memberSet & 1L << i) == 0 || Long.bitCount(memberSet) == 1)) {
        liveColumns.addAll(Exprs.getReferencedColumns(joinGraph.members().get(i).joinConditions()));
      }
    }
    return liveColumns;
  }
}
