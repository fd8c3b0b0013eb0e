package dev.setwise.core.algebra;

import dev.setwise.core.type.DataType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** Builds, traverses and rewrites expressions. */
public final class Exprs {
  private Exprs() {}

  public static Expr buildAnd(List<? extends Expr> terms) {
    return terms.isEmpty() ? Literal.TRUE : buildConnective(Call.AND, terms);
  }

  public static Expr buildOr(List<? extends Expr> terms) {
    return terms.isEmpty() ? Literal.FALSE : buildConnective(Call.OR, terms);
  }

  private static Expr buildConnective(String connective, List<? extends Expr> terms) {
    return terms.size() == 1
        ? terms.get(0)
        : new Call(connective, List.copyOf(terms), DataType.BOOLEAN);
  }

  public static Expr buildNot(Expr predicate) {
    return Call.ofPredicate(Call.NOT, predicate);
  }

  public static Expr buildIsNotTrue(Expr predicate) {
    return buildNot(Call.ofPredicate(Call.IS_TRUE, predicate));
  }

  public static Expr buildIsNull(Expr value) {
    return Call.ofPredicate(Call.IS_NULL, value);
  }

  public static Expr buildIsNotNull(Expr value) {
    return buildNot(buildIsNull(value));
  }

  public static Expr buildCast(Expr value, DataType type) {
    return value.type().equals(type) ? value : Call.of(Call.CAST, type, value);
  }

  /** Returns {@code CASE WHEN predicate THEN value ELSE NULL END}. */
  public static Expr buildCaseWhen(Expr predicate, Expr value) {
    return Call.of(Call.CASE, value.type(), predicate, value, Literal.ofNull(value.type()));
  }

  public static List<Expr> splitConjuncts(Expr predicate) {
    return predicate.equals(Literal.TRUE) ? List.of() : flattenOperands(Call.AND, predicate);
  }

  /** Returns the flattened operands of nested calls of {@code connective}. */
  public static List<Expr> flattenOperands(String connective, Expr predicate) {
    if (!(predicate instanceof Call call && call.hasName(connective))) {
      return List.of(predicate);
    }
    List<Expr> operands = new ArrayList<>();
    for (Expr arg : call.args()) {
      operands.addAll(flattenOperands(connective, arg));
    }
    return List.copyOf(operands);
  }

  /**
   * Returns whether {@code expr} or any subexpression satisfies {@code predicate}. Subqueries are
   * not traversed.
   */
  public static boolean anyMatch(Expr expr, Predicate<Expr> predicate) {
    if (predicate.test(expr)) {
      return true;
    }
    if (expr instanceof Call call) {
      for (Expr arg : call.args()) {
        if (anyMatch(arg, predicate)) {
          return true;
        }
      }
    }
    return false;
  }

  /** Visits {@code expr} and every subexpression. Subqueries are not traversed. */
  public static void forEachNode(Expr expr, Consumer<Expr> action) {
    action.accept(expr);
    if (expr instanceof Call call) {
      call.args().forEach(arg -> forEachNode(arg, action));
    }
  }

  /** Returns the free columns of {@code expr}. */
  public static Set<Column> getReferencedColumns(Expr expr) {
    Set<Column> referencedColumns = new LinkedHashSet<>();
    collectColumns(expr, referencedColumns);
    return referencedColumns;
  }

  public static Set<Column> getReferencedColumns(Collection<? extends Expr> exprs) {
    Set<Column> referencedColumns = new LinkedHashSet<>();
    for (Expr expr : exprs) {
      collectColumns(expr, referencedColumns);
    }
    return referencedColumns;
  }

  private static void collectColumns(Expr expr, Set<Column> referencedColumns) {
    if (expr instanceof Column column) {
      referencedColumns.add(column);
    } else if (expr instanceof Call call) {
      for (Expr arg : call.args()) {
        collectColumns(arg, referencedColumns);
      }
    } else if (expr instanceof Subquery subquery) {
      Set<Column> outerColumns = getReferencedColumns(subquery.expr());
      outerColumns.removeAll(subquery.rel().getColumnSet());
      referencedColumns.addAll(outerColumns);
      referencedColumns.addAll(subquery.rel().getOuterColumns());
    }
  }

  /** Applies {@code mapper} to every subexpression, bottom-up. Subqueries are not traversed. */
  @SuppressWarnings("ReferenceEquality") // Identity detects an unchanged subtree in constant time.
  public static Expr rewriteBottomUp(Expr expr, UnaryOperator<Expr> mapper) {
    if (!(expr instanceof Call call)) {
      return mapper.apply(expr);
    }
    List<Expr> args = new ArrayList<>(call.args().size());
    boolean changed = false;
    for (Expr arg : call.args()) {
      Expr rewritten = rewriteBottomUp(arg, mapper);
      changed |= rewritten != arg;
      args.add(rewritten);
    }
    return mapper.apply(changed ? call.withArgs(args) : call);
  }

  public static Expr substituteColumns(Expr expr, Map<Column, ? extends Expr> values) {
    return rewriteBottomUp(
        expr,
        subexpression -> {
          Expr value = subexpression instanceof Column column ? values.get(column) : null;
          return value == null ? subexpression : value;
        });
  }

  public static List<Expr> mapAll(Collection<? extends Expr> exprs, UnaryOperator<Expr> mapper) {
    List<Expr> mappedExprs = new ArrayList<>(exprs.size());
    for (Expr expr : exprs) {
      mappedExprs.add(mapper.apply(expr));
    }
    return mappedExprs;
  }
}
