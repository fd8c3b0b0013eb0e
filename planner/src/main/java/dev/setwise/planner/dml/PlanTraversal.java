package dev.setwise.planner.dml;

import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Subquery;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Traverses and rewrites bound trees, including their subqueries and CTE definitions. */
final class PlanTraversal {
  private PlanTraversal() {}

  /** Returns the trees that {@code change} reads, apart from the rows that it changes. */
  static List<Rel> listInputs(BoundChange change) {
    List<Rel> inputs = new ArrayList<>();
    switch (change) {
      case BoundInsert insert -> inputs.add(insert.writeInput().rows());
      case BoundUpsert upsert -> inputs.add(upsert.insert().writeInput().rows());
      case BoundDml dml -> Optional.ofNullable(dml.operation().source()).ifPresent(inputs::add);
    }
    listExpressions(change).forEach(expr -> collectSubqueries(expr, inputs));
    return inputs;
  }

  /** Returns the expressions that {@code change} evaluates over its inputs. */
  static List<Expr> listExpressions(BoundChange change) {
    return switch (change) {
      case BoundInsert insert -> List.copyOf(insert.writeInput().columns().values());
      case BoundUpsert upsert ->
          Stream.concat(
                  listExpressions(upsert.insert()).stream(),
                  upsert.update() == null
                      ? Stream.empty()
                      : upsert.update().getExpressions().stream())
              .toList();
      case BoundDml dml -> dml.operation().getExpressions();
    };
  }

  /**
   * Returns the inputs of {@code operator}, the trees of its subqueries and its CTE's definition.
   */
  static List<Rel> listSubtrees(Rel operator) {
    List<Rel> subtrees = new ArrayList<>(operator.getChildren());
    operator.getExpressions().forEach(expr -> collectSubqueries(expr, subtrees));
    if (operator instanceof CteScan scan) {
      subtrees.add(scan.getDefinition().getRel());
    }
    return subtrees;
  }

  private static void collectSubqueries(Expr expr, List<Rel> trees) {
    forEachNode(
        expr,
        node -> {
          if (node instanceof Subquery subquery) {
            trees.add(subquery.rel());
          }
        });
  }

  /** Visits each subexpression of {@code expr}, including the operand of a subquery. */
  static void forEachNode(Expr expr, Consumer<Expr> action) {
    Exprs.forEachNode(
        expr,
        node -> {
          action.accept(node);
          if (node instanceof Subquery subquery) {
            forEachNode(subquery.expr(), action);
          }
        });
  }

  /** Returns the operators of {@code roots}, without those below one that {@code isLeaf}. */
  static Set<Rel> listOperators(Collection<Rel> roots, Predicate<Rel> isLeaf) {
    Set<Rel> operators = new LinkedHashSet<>();
    for (Deque<Rel> pending = new ArrayDeque<>(roots); !pending.isEmpty(); ) {
      Rel operator = pending.pop();
      if (operators.add(operator) && !isLeaf.test(operator)) {
        pending.addAll(listSubtrees(operator));
      }
    }
    return operators;
  }

  /** Applies {@code mapper} to the tree of each subquery of {@code expr}. */
  static Expr mapSubqueries(Expr expr, UnaryOperator<Rel> mapper) {
    return Exprs.rewriteBottomUp(
        expr,
        node ->
            node instanceof Subquery(var type, Rel rel, Expr operand)
                ? new Subquery(type, mapper.apply(rel), mapSubqueries(operand, mapper))
                : node);
  }
}
