package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Removes per-row work from aggregate calls. An average, which is a sum and a count, then computes
 * its argument once, and a branch of INTERSECT or EXCEPT only finds its distinct rows.
 *
 * <pre>
 * Before                After
 * count(x * y)          count(CASE WHEN x IS NOT NULL THEN y END)
 * count(x + 1)          count(x)
 * min(0) by k           0
 * </pre>
 */
public final class SimplifyAggregateCalls extends RewriteRule<Aggregate> {

  /** The operators whose result is NULL if and only if an operand is. */
  private static final Set<String> ARITHMETIC_OPERATORS = Set.of("+", "-", "*", Call.CAST);

  public SimplifyAggregateCalls() {
    super(Aggregate.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Aggregate aggregate) {
    Map<Column, AggregateCall> calls = new LinkedHashMap<>(aggregate.getCalls());
    calls.replaceAll((_, call) ->
        call.name().equals("count") && !call.distinct()
            ? call.mapExpressions(SimplifyAggregateCalls::simplifyArgument)
            : call);
    Map<Column, Expr> constants = new LinkedHashMap<>();
    calls.forEach((column, call) -> {
      // Without GROUP BY, the input may be empty.
      if (!aggregate.getGroupColumns().isEmpty()
          && (call.name().equals("min") || call.name().equals("max"))
          && call.args().getFirst() instanceof Literal literal
          && literal.type().equals(call.type())) {
        constants.put(column, literal);
      }
    });
    calls.keySet().removeAll(constants.keySet());
    return calls.equals(aggregate.getCalls())
        ? null
        : Project.appendColumns(
            new Aggregate(aggregate.getChild(), aggregate.getGroupColumns(), calls), constants);
  }

  private static Expr simplifyArgument(Expr argument) {
    List<Column> operands = List.copyOf(Exprs.getReferencedColumns(argument));
    if (operands.isEmpty()
        || Exprs.anyMatch(argument, subexpression -> !isArithmetic(subexpression))
        || ExprProperties.mayFail(argument)) {
      return argument;
    }
    List<Expr> nullTests =
        Exprs.mapAll(operands.subList(0, operands.size() - 1), Exprs::buildIsNotNull);
    return nullTests.isEmpty()
        ? operands.getLast()
        : Exprs.buildCaseWhen(Exprs.buildAnd(nullTests), operands.getLast());
  }

  private static boolean isArithmetic(Expr expr) {
    return expr.type().kind().isNumber()
        && switch (expr) {
          case Call call -> ARITHMETIC_OPERATORS.contains(call.name());
          case Literal literal -> literal.value() != null;
          default -> expr instanceof Column;
        };
  }
}
