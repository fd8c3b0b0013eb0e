package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.type.DataType;
import dev.setwise.rules.analysis.PlanCopier;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Limits the input of a row number without partitions, of which a filter keeps only the first.
 *
 * <pre>
 * Before                                 After
 * Filter n &lt;= 60                         Filter n &lt;= 60
 *   Window n = row_number() by x (t)       Window n = row_number() by x
 *                                            Sort x LIMIT 60 (t)
 * </pre>
 */
public final class LimitRowNumberInput extends RewriteRule<Filter> {
  public LimitRowNumberInput() {
    super(Filter.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Filter filter) {
    if (!(filter.getChild() instanceof Window window)
        || window.getCalls().size() != 1
        || !PlanCopier.isSelfContained(filter)
        || ExprProperties.isFallibleOrVolatile(filter)
        || PushLimit.isLimited(window.getChild())) {
      return null;
    }
    Map.Entry<Column, WindowCall> rowNumber = window.getCalls().entrySet().iterator().next();
    WindowCall call = rowNumber.getValue();
    if (!call.function().name().equals("row_number") || !call.partition().isEmpty()) {
      return null;
    }
    for (Expr condition : filter.getConditions()) {
      if (ConstantComparison.match(condition)
              instanceof ConstantComparison(String operator, Expr value, Expr bound)
          && Set.of("<", "<=", "=").contains(operator)
          && value.equals(rowNumber.getKey())
          && bound.type().kind().isInteger()
          && !Exprs.anyMatch(bound, InitPlanRef.class::isInstance)) {
        Expr rowLimit =
            Call.of(
                Call.CASE,
                DataType.BIGINT,
                Call.ofPredicate(">", bound, Literal.of(0)),
                Exprs.buildCast(bound, DataType.BIGINT),
                Literal.of(0));
        Rel firstRows =
            new Sort(
                window.getChild(),
                call.order(),
                null,
                ExpressionSimplifier.simplifyExpression(rowLimit));
        return filter.withInputs(List.of(window.withInputs(List.of(firstRows))));
      }
    }
    return null;
  }
}
