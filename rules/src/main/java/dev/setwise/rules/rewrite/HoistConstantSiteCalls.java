package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.SiteCalls;
import dev.setwise.rules.analysis.PlanCopier;
import java.util.Map;

/**
 * Computes a site call that reads no column as an init plan, so that the rows of other sites are
 * not transferred to its site.
 *
 * <pre>
 * Before                                  After
 * Filter amount > shop.threshold()        Filter amount > (shop.threshold)
 *   stock.items                             stock.items
 * </pre>
 *
 * <p>A call in a branch of CASE or COALESCE stays there, because it may fail.
 */
public final class HoistConstantSiteCalls {
  private HoistConstantSiteCalls() {}

  public static Rel hoistCalls(Rel tree) {
    return PlanCopier.rewriteBottomUp(
        tree,
        rel ->
            SiteCalls.listFunctions(rel).isEmpty()
                ? rel
                : rel.mapExpressions(expr -> hoistCalls(expr, rel)));
  }

  private static Expr hoistCalls(Expr expr, Rel operator) {
    if (!(expr instanceof Call call) || call.hasName(Call.CASE) || call.hasName(Call.COALESCE)) {
      return expr;
    }
    SiteFunction function = call.getSiteFunction();
    if (function == null
        || ExprProperties.isVolatile(call)
        || !Exprs.getReferencedColumns(call).isEmpty()
        // The row counts of a sort are evaluated before its statement is sent.
        || !(operator instanceof Sort
            || operator.anyMatch(rel -> isRemoteInput(rel, function.site())))) {
      return call.withArgs(Exprs.mapAll(call.args(), arg -> hoistCalls(arg, operator)));
    }
    Column result = new Column("value", call.type());
    return new InitPlanRef(
        new CteDefinition(call.name(), new Project(Values.createSingleRow(), Map.of(result, call))),
        result);
  }

  private static boolean isRemoteInput(Rel rel, String site) {
    return rel instanceof CteScan
        || (rel instanceof Scan scan && !scan.getTableProfile().site().equals(site));
  }
}
