package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.type.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Prevents a join on {@code CAST(code AS int) = id} from becoming a cross product.
 *
 * <p>If a fallible equality is a join's only key, each operand is evaluated over its input's
 * filtered rows, in a projection that no later phase moves or filters. The rows for which it can
 * fail are then the same under every plan.
 */
final class FallibleJoinKeys {
  private FallibleJoinKeys() {}

  /** Returns whether {@code predicate} would be the only key of an inner join in {@code rel}. */
  static boolean isOnlyJoinKey(Rel rel, Expr predicate, List<Expr> otherPredicates) {
    if (!(rel instanceof Join join)
        || join.getJoinKind() == Join.JoinKind.FULL
        || !rel.getColumnSet().containsAll(Exprs.getReferencedColumns(predicate))) {
      return false;
    }
    List<Expr> allPredicates = new ArrayList<>(otherPredicates);
    allPredicates.addAll(join.getConditions());
    if (isOnlyJoinKey(join.getLeft(), predicate, allPredicates)) {
      return true;
    }
    return join.getJoinKind() == Join.JoinKind.INNER
        && (isOnlyJoinKey(join.getRight(), predicate, allPredicates)
            || (splitEquality(predicate, join) != null
                && JoinKeys.of(
                        allPredicates,
                        join.getLeft().getColumnSet(),
                        join.getRight().getColumnSet())
                    .left()
                    .isEmpty()));
  }

  /**
   * Builds {@code join} filtered by {@code parentPredicates}. If it has no other key, a fallible
   * equality becomes its key.
   */
  static Rel buildJoin(Join join, List<Expr> parentPredicates) {
    boolean isInner = join.getJoinKind() == Join.JoinKind.INNER;
    List<Expr> candidates = isInner ? parentPredicates : join.getConditions();
    Expr falliblePredicate =
        candidates.stream().filter(ExprProperties::mayFail).findFirst().orElse(null);
    List<Expr> operands = falliblePredicate == null ? null : splitEquality(falliblePredicate, join);
    if (operands == null || join.isLateral() || !JoinKeys.of(join).left().isEmpty()) {
      return Filter.of(join, parentPredicates);
    }
    List<Expr> joinConditions = new ArrayList<>(join.getConditions());
    List<Expr> remainingPredicates = new ArrayList<>(parentPredicates);
    (isInner ? remainingPredicates : joinConditions).remove(falliblePredicate);
    List<Rel> inputs = join.getChildren();
    List<Expr> key = new ArrayList<>();
    for (int i = 0; i < 2; i++) {
      Set<Column> inputColumns = inputs.get(i).getColumnSet();
      List<Expr> guards =
          joinConditions.stream()
              .filter(condition ->
                  JoinKeys.referencesOnly(condition, inputColumns)
                      && !ExprProperties.isFallibleOrVolatile(condition))
              .toList();
      Expr value = operands.get(i);
      if (ExprProperties.mayFail(value)) {
        Column column = new Column("key", value.type());
        Expr guarded =
            guards.isEmpty() ? value : Exprs.buildCaseWhen(Exprs.buildAnd(guards), value);
        inputs.set(i, Project.appendColumns(inputs.get(i), Map.of(column, guarded)));
        value = column;
      }
      key.add(value);
    }
    joinConditions.add(new Call("=", key, DataType.BOOLEAN));
    return Filter.of(
        new Join(join.getJoinKind(), inputs.get(0), inputs.get(1), joinConditions),
        remainingPredicates);
  }

  /**
   * Returns the left and right operands of a fallible equality between the inputs of {@code join},
   * or else null.
   */
  static @Nullable List<Expr> splitEquality(Expr predicate, Join join) {
    return predicate instanceof Call call && call.hasName("=") ? splitComparison(call, join) : null;
  }

  /** Like {@link #splitEquality}, for any comparison. */
  static @Nullable List<Expr> splitComparison(Expr predicate, Join join) {
    if (predicate instanceof Call call
        && call.isComparison()
        && ExprProperties.mayFail(call)
        && !ExprProperties.isVolatile(call)) {
      for (int i = 0; i < 2; i++) {
        if (JoinKeys.referencesOnly(call.getArgument(i), join.getLeft().getColumnSet())
            && JoinKeys.referencesOnly(call.getArgument(1 - i), join.getRight().getColumnSet())) {
          return List.of(call.getArgument(i), call.getArgument(1 - i));
        }
      }
    }
    return null;
  }
}
