package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.catalog.ScanPredicate;
import dev.setwise.rules.analysis.NullabilityAnalyzer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * Infers predicates on one join input from other predicates, to filter that input before it is
 * transferred.
 */
final class PredicateInference {
  private PredicateInference() {}

  /**
   * Infers {@code a.x = 1 OR a.x = 3} from {@code (a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4)}.
   */
  static List<Expr> inferFromDisjunctions(List<Expr> predicates, Set<Column> inputColumns) {
    List<Expr> implied = new ArrayList<>();
    for (Expr predicate : predicates) {
      if (predicate instanceof Call disjunction && disjunction.hasName(Call.OR)) {
        List<Expr> disjuncts =
            Exprs.mapAll(
                disjunction.args(), disjunct -> extractConjunctsOver(disjunct, inputColumns));
        if (!disjuncts.contains(Literal.TRUE)) {
          implied.add(Exprs.buildOr(disjuncts));
        }
      }
    }
    return implied;
  }

  private static Expr extractConjunctsOver(Expr disjunct, Set<Column> inputColumns) {
    return Exprs.buildAnd(
        Exprs.splitConjuncts(disjunct).stream()
            .filter(predicate ->
                JoinKeys.referencesOnly(predicate, inputColumns)
                    && !ExprProperties.isFallibleOrVolatile(predicate))
            .toList());
  }

  /**
   * Infers {@code b.k IS NOT NULL} from {@code b.k = c.k} if an outer join in {@code input}
   * null-extends {@code b}. That join then becomes an inner join, and can be reordered.
   */
  static List<Expr> inferNotNull(List<Expr> joinConditions, Rel input) {
    return Exprs.getReferencedColumns(joinConditions).stream()
        .filter(column -> isNullExtended(column, input))
        .filter(column -> NullabilityAnalyzer.rejectsNulls(joinConditions, Set.of(column)))
        .map(Exprs::buildIsNotNull)
        .toList();
  }

  private static boolean isNullExtended(Column column, Rel rel) {
    return rel.getColumnSet().contains(column)
        && switch (rel) {
          case Filter _ -> isNullExtended(column, rel.getChild());
          case Project project ->
              project.getAssignments().get(column) instanceof Column source
                  && isNullExtended(source, rel.getChild());
          case Join join ->
              join.getJoinKind() == Join.JoinKind.FULL
                  || (join.getJoinKind() == Join.JoinKind.LEFT
                      && join.getRight().getColumnSet().contains(column))
                  || isNullExtended(column, join.getLeft())
                  || isNullExtended(column, join.getRight());
          default -> false;
        };
  }

  /**
   * Infers {@code a.k < 5} from {@code coalesce(a.k, b.k) < 5} over a FULL JOIN on {@code a.k =
   * b.k}. A row that loses its match through that has the same key, and so is removed too.
   */
  static List<Expr> inferFromMergedKeys(
      List<Expr> predicates, List<Expr> keys, List<Expr> otherKeys) {
    List<Expr> implied = new ArrayList<>();
    for (int i = 0; i < keys.size(); i++) {
      if (keys.get(i) instanceof Column key && otherKeys.get(i) instanceof Column otherKey) {
        Set<List<Expr>> mergedArguments = Set.of(List.of(key, otherKey), List.of(otherKey, key));
        UnaryOperator<Expr> replaceMergedKey =
            expr ->
                expr instanceof Call call
                        && call.hasName(Call.COALESCE)
                        && mergedArguments.contains(call.args())
                    ? key
                    : expr;
        for (Expr predicate : predicates) {
          Expr keyPredicate = Exprs.rewriteBottomUp(predicate, replaceMergedKey);
          if (!keyPredicate.equals(predicate)
              && isConstantComparison(keyPredicate, key)
              && ((Call) keyPredicate).args().stream().filter(key::equals).count() == 1) {
            implied.add(keyPredicate);
          }
        }
      }
    }
    return implied;
  }

  /** Infers {@code b.k < 5} from {@code a.k = b.k} and {@code a.k < 5}. */
  static List<Expr> inferTransitivePredicates(
      List<Expr> sourceKeys, Rel sourceInput, List<Expr> pendingPredicates, List<Expr> targetKeys) {
    List<Expr> implied = new ArrayList<>();
    for (int i = 0; i < sourceKeys.size(); i++) {
      if (sourceKeys.get(i) instanceof Column source
          && targetKeys.get(i) instanceof Column target) {
        List<Expr> knownPredicates = new ArrayList<>(pendingPredicates);
        collectPredicates(sourceInput, source, knownPredicates);
        for (Expr predicate : knownPredicates) {
          if (isConstantComparison(predicate, source)
              || (target.type().equals(source.type())
                  && ScanPredicate.restrictsScanColumn(predicate, sourceInput, source))) {
            implied.add(Exprs.substituteColumns(predicate, Map.of(source, target)));
          }
        }
      }
    }
    return implied;
  }

  /**
   * Returns whether {@code predicate} compares {@code column} with constants. Only such a predicate
   * is guaranteed to have the same result for equal values of two columns.
   */
  private static boolean isConstantComparison(Expr predicate, Column column) {
    return predicate instanceof Call call
        && (call.isComparison() || call.hasName(Call.IN))
        && call.args().contains(column)
        && call.args().stream()
            .allMatch(arg -> arg == column || Exprs.getReferencedColumns(arg).isEmpty())
        && !ExprProperties.isFallibleOrVolatile(predicate);
  }

  /** Collects the filter predicates that every value of {@code column} in {@code rel} satisfies. */
  private static void collectPredicates(Rel rel, Column column, List<Expr> knownPredicates) {
    if (!rel.getColumnSet().contains(column)) {
      return;
    }
    if (rel instanceof Filter filter) {
      knownPredicates.addAll(filter.getConditions());
    }
    for (Rel input : rel.getChildren()) {
      collectPredicates(input, column, knownPredicates);
    }
  }
}
