package dev.setwise.planner.query;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.bind.BoundQuery;
import dev.setwise.planner.bind.SiteDependencies;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.planner.bind.ViewResolver;
import dev.setwise.planner.execute.ConstraintVerifier;
import dev.setwise.planner.execute.SiteConnections;
import dev.setwise.planner.parse.ExplainStatement;
import dev.setwise.rules.PlanningParameters;
import dev.setwise.rules.plan.PhysicalPlan;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * A planned query.
 *
 * @param sites the sites that it uses, in name order
 * @param hasComputation whether it computes on stored values, beyond comparing and returning them
 * @param constrainedTables the tables whose constraints the plan relies on
 * @param planningParameters the {@link PlanningParameters} for whose values it is planned again
 * @param explain the enclosing EXPLAIN statement, if any
 */
public record PreparedQuery(
    PhysicalPlan plan,
    SortedSet<String> sites,
    StatementDescription description,
    List<TableReference> tables,
    ViewResolver views,
    boolean hasComputation,
    List<TableReference> constrainedTables,
    boolean isCacheable,
    BoundQuery boundQuery,
    List<Expr> planningParameters,
    @Nullable ExplainStatement explain) {
  /**
   * Must be called within the {@code ConstraintUsageTracker.trackUsage} call that built {@code
   * plan}.
   */
  static PreparedQuery of(
      PhysicalPlan plan,
      StatementDescription description,
      BoundQuery boundQuery,
      ViewResolver views,
      @Nullable ExplainStatement explain) {
    List<TableReference> tablesWithConstraints =
        ConstraintVerifier.selectRecordedTables(boundQuery.tables());
    // A join eliminated by a unique key may have been the plan's only use of a site.
    SortedSet<String> sites = new TreeSet<>(plan.getSites());
    tablesWithConstraints.forEach(tableReference -> sites.add(tableReference.table().site()));
    boolean hasComputation =
        !tablesWithConstraints.isEmpty() || containsComputation(boundQuery.query().rel());
    return new PreparedQuery(
        plan,
        sites,
        description,
        boundQuery.tables(),
        views,
        hasComputation,
        tablesWithConstraints,
        SiteDependencies.of(boundQuery.sourceSpans()).isCacheable(),
        boundQuery,
        PlanningParameters.findExpressions(boundQuery.query(), plan),
        explain);
  }

  /** Has the same precondition as {@link #of}. */
  PreparedQuery withPlan(PhysicalPlan newPlan) {
    return of(newPlan, description, boundQuery, views, explain);
  }

  /** Throws SQLSTATE 42804, which triggers replanning, if a constraint has been dropped. */
  void verifyConstraints(SiteConnections connections) {
    for (TableReference tableReference : constrainedTables) {
      ConstraintVerifier.verifyTable(
          tableReference,
          connections.getSession(tableReference.table().site()),
          SqlState.DATATYPE_MISMATCH);
    }
  }

  static boolean containsComputation(Rel tree) {
    return tree.anyMatch(rel ->
        !(rel instanceof Scan
                || rel instanceof Filter
                || rel instanceof Join
                || rel instanceof Project
                || rel instanceof Sort)
            || rel.getExpressions().stream()
                .anyMatch(expr -> Exprs.anyMatch(expr, PreparedQuery::containsComputation)));
  }

  private static boolean containsComputation(Expr expr) {
    return expr instanceof Call call
        ? call.type().kind() != TypeKind.BOOLEAN
            && call.args().stream().anyMatch(Column.class::isInstance)
        : expr instanceof Subquery || expr instanceof InitPlanRef;
  }

  boolean isCurrent() {
    for (TableReference table : tables) {
      if (!table.isCurrent()) {
        return false;
      }
    }
    return views.isCurrent();
  }
}
