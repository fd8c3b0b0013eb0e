package dev.setwise.rules.heuristic;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.rewrite.PushFilters;
import dev.setwise.rules.rewrite.RewriteRule;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Copies a selective join with a small table into each branch of a union of several sites, so that
 * each branch can be reduced at its own site.
 *
 * <pre>
 * Before           After
 * Join k = d.k     Union
 *   Union            Join a.k = d1.k (a, d1)
 *     a              Join b.k = d2.k (b, d2)
 *     b
 *   d
 * </pre>
 */
public final class PushJoinIntoUnion extends RewriteRule<Join> {

  /** The largest fraction of the union's rows that the join may return. */
  private static final double MAX_JOIN_SELECTIVITY = 0.25;

  /** The largest size of all copies of the table, as a fraction of the union's tables. */
  private static final double MAX_COPIED_FRACTION = 0.25;

  public PushJoinIntoUnion() {
    super(Join.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Join join) {
    List<Rel> members = new ArrayList<>();
    List<Expr> predicates = new ArrayList<>();
    flattenJoin(join, members, predicates);
    for (Rel member : members) {
      if (member instanceof Union union && isDistributed(union)) {
        for (Rel table : members) {
          List<Expr> conditions = findConditions(union, table, predicates);
          if (isBeneficial(union, table, conditions)) {
            members.set(members.indexOf(union), joinBranches(union, table, conditions));
            members.remove(table);
            predicates.removeAll(conditions);
            Rel product =
                members.stream()
                    .reduce((left, right) -> new Join(Join.JoinKind.INNER, left, right, List.of()))
                    .orElseThrow();
            return PushFilters.pushDownFilters(Filter.of(product, predicates));
          }
        }
      }
    }
    return null;
  }

  private static void flattenJoin(Rel rel, List<Rel> members, List<Expr> predicates) {
    if (rel instanceof Join join
        && join.getJoinKind() == Join.JoinKind.INNER
        && !join.isLateral()
        && !ExprProperties.isFallibleOrVolatile(join)) {
      predicates.addAll(join.getConditions());
      join.getChildren().forEach(input -> flattenJoin(input, members, predicates));
    } else {
      members.add(rel);
    }
  }

  /** Returns whether {@code union} reads several sites, and its branches can be joined. */
  private static boolean isDistributed(Union union) {
    return listScans(union).stream().map(scan -> scan.getTableProfile().site()).distinct().count()
            > 1
        && PlanCopier.isMovable(union);
  }

  private static List<Scan> listScans(Rel tree) {
    List<Scan> scans = new ArrayList<>();
    tree.forEachNode(rel -> {
      if (rel instanceof Scan scan) {
        scans.add(scan);
      }
    });
    return scans;
  }

  private static double countTableRows(Rel tree) {
    return listScans(tree).stream().mapToDouble(scan -> scan.getTableProfile().rows()).sum();
  }

  private static List<Expr> findConditions(Union union, Rel table, List<Expr> predicates) {
    Set<Column> columns = new HashSet<>(union.getColumns());
    columns.addAll(table.getColumns());
    return predicates.stream()
        .filter(predicate -> JoinKeys.referencesOnly(predicate, columns))
        .toList();
  }

  private static boolean isBeneficial(Union union, Rel table, List<Expr> conditions) {
    Join join = new Join(Join.JoinKind.INNER, union, table, conditions);
    CardinalityEstimator estimator = new CardinalityEstimator(Map.of());
    return (table instanceof Filter ? table.getChild() : table) instanceof Scan
        && PlanCopier.isMovable(table)
        && !JoinKeys.of(join).left().isEmpty()
        && union.getChildren().size() * countTableRows(table)
            <= MAX_COPIED_FRACTION * countTableRows(union)
        && estimator.getEstimate(join).rowCount()
            <= MAX_JOIN_SELECTIVITY * estimator.getEstimate(union).rowCount();
  }

  private static Union joinBranches(Union union, Rel table, List<Expr> conditions) {
    List<Rel> branches = new ArrayList<>();
    List<List<Column>> sources = new ArrayList<>();
    for (int i = 0; i < union.getChildren().size(); i++) {
      PlanCopier.CopiedPlan copy = PlanCopier.copyPlan(table);
      Map<Column, Expr> mapping = union.getInputMapping(i);
      branches.add(
          new Join(
              Join.JoinKind.INNER,
              union.getChild(i),
              copy.rel(),
              Exprs.mapAll(
                  conditions,
                  condition -> copy.mapToCopy(Exprs.substituteColumns(condition, mapping)))));
      sources.add(concatColumns(union.getSourceColumns().get(i), copy.rel().getColumns()));
    }
    return new Union(concatColumns(union.getColumns(), table.getColumns()), branches, sources);
  }

  private static List<Column> concatColumns(List<Column> first, List<Column> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }
}
