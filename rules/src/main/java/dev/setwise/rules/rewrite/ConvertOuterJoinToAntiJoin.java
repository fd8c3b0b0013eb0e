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
import dev.setwise.rules.analysis.NullabilityAnalyzer;
import dev.setwise.rules.analysis.PlanCopier;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Converts a LEFT JOIN of which only the unmatched rows are kept to an anti-join, which needs only
 * the keys of its right input.
 *
 * <pre>
 * Before                    After
 * Filter b.k IS NULL        Project a.k, b.k = NULL
 *   LEFT JOIN a.k = b.k       ANTI JOIN a.k = b.k
 * </pre>
 *
 * <p>The tested column must not be NULL in any matched row.
 */
public final class ConvertOuterJoinToAntiJoin extends RewriteRule<Filter> {

  public ConvertOuterJoinToAntiJoin() {
    super(Filter.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Filter filter) {
    if (!(filter.getChild() instanceof Join join)
        || join.getJoinKind() != Join.JoinKind.LEFT
        || join.isLateral()
        || JoinKeys.of(join).left().isEmpty()) {
      return null;
    }
    List<Expr> predicates = new ArrayList<>(filter.getConditions());
    if (!predicates.removeIf(predicate -> selectsUnmatchedRows(predicate, join))
        || ExprProperties.isFallibleOrVolatile(join)
        || join.getRight().anyMatch(ExprProperties::isFallibleOrVolatile)) {
      return null;
    }
    PlanCopier.CopiedPlan right = PlanCopier.copyPlan(join.getRight());
    Join antiJoin =
        new Join(
            Join.JoinKind.ANTI,
            join.getLeft(),
            right.rel(),
            Exprs.mapAll(join.getConditions(), right::mapToCopy));
    return Filter.of(Project.appendNullColumns(antiJoin, join.getRight().getColumns()), predicates);
  }

  private static boolean selectsUnmatchedRows(Expr predicate, Join join) {
    return predicate instanceof Call call
        && call.hasName(Call.IS_NULL)
        && call.getArgument(0) instanceof Column column
        && join.getRight().getColumnSet().contains(column)
        && (NullabilityAnalyzer.rejectsNulls(join.getConditions(), Set.of(column))
            || NullabilityAnalyzer.isNeverNull(column, join.getRight()));
  }
}
