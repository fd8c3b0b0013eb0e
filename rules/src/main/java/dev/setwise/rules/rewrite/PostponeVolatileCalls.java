package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.analysis.SiteCalls;
import dev.setwise.rules.analysis.PlanCopier;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Evaluates the volatile site functions of a select list after its ORDER BY and LIMIT, as
 * PostgreSQL does. They then run in sort order, and only for the rows that are returned.
 *
 * <pre>
 * Before                             After
 * Sort by day, limit 3               Sort by day
 *   Project day, shop.audit(id)        Project day, shop.audit(id)
 *     orders                             Sort by day, limit 3
 *                                          Project day, id
 * </pre>
 */
public final class PostponeVolatileCalls {
  /** A sort without a limit is dropped from a subquery or a transfer. */
  private static final Literal UNREACHABLE_LIMIT = Literal.of(1L << 61);

  private PostponeVolatileCalls() {}

  public static Rel postponeCalls(Rel tree) {
    return PlanCopier.rewriteBottomUp(
        tree,
        rel ->
            rel instanceof Sort sort
                    && sort.getChild() instanceof Project project
                    && SiteCalls.hasSideEffects(project)
                ? postponeCalls(sort, project)
                : rel);
  }

  private static Rel postponeCalls(Sort sort, Project project) {
    List<Column> keys = SortKey.getColumns(sort.getSortKeys());
    Map<Column, Expr> beforeSort = new LinkedHashMap<>();
    Map<Column, Expr> afterSort = new LinkedHashMap<>();
    project
        .getAssignments()
        .forEach((column, value) -> {
          if (SiteCalls.hasSideEffects(value) && !keys.contains(column)) {
            afterSort.put(column, value);
            Exprs.getReferencedColumns(value).stream()
                .filter(project.getChild().getColumnSet()::contains)
                .forEach(input -> beforeSort.put(input, input));
          } else {
            beforeSort.put(column, value);
            afterSort.put(column, column);
          }
        });
    Rel sortedRows =
        new Sort(
            new Project(project.getChild(), beforeSort),
            sort.getSortKeys(),
            sort.getOffset(),
            Objects.requireNonNullElse(sort.getLimit(), UNREACHABLE_LIMIT));
    Rel result = new Project(sortedRows, afterSort);
    return keys.isEmpty() ? result : new Sort(result, sort.getSortKeys(), null, null);
  }
}
