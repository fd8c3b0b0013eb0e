package dev.setwise.rules;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.type.TypeKind;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.rules.rewrite.InferFormattedDateRange;
import dev.setwise.rules.rewrite.UnwrapColumnConversion;
import dev.setwise.spi.SetwiseException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The expressions over a query's parameters whose values decide which plans exist: a LIKE pattern,
 * a format, a LIMIT, or a condition such as {@code :id IS NULL}. A query with an expensive generic
 * plan is planned again for their values, at each execution. All other parameters stay bound.
 */
public final class PlanningParameters {
  /** A cheaper generic plan executes in about the time that planning takes. */
  private static final double MIN_MILLIS_PER_TABLE = 1;

  private final Set<Expr> expressions = new LinkedHashSet<>();
  private final Set<CteDefinition> visitedDefinitions = new HashSet<>();
  private int tableCount;

  private PlanningParameters() {}

  /** Returns the expressions of {@code query}, or none if {@code genericPlan} is cheap enough. */
  public static List<Expr> findExpressions(Query query, PhysicalPlan genericPlan) {
    PlanningParameters finder = new PlanningParameters();
    if (genericPlan.getTotalMillis() >= MIN_MILLIS_PER_TABLE) {
      finder.visitTree(query.rel());
    }
    return genericPlan.getTotalMillis() >= MIN_MILLIS_PER_TABLE * finder.tableCount
        ? List.copyOf(finder.expressions)
        : List.of();
  }

  /**
   * Evaluates {@code expressions}. It omits one that fails, or is NULL, or has a parameter that
   * {@code values} lacks.
   */
  public static Map<Expr, Literal> evaluateExpressions(
      List<Expr> expressions, Map<String, @Nullable Object> values) {
    Map<Expr, Literal> constants = new HashMap<>();
    for (Expr expr : expressions) {
      if (Exprs.anyMatch(
          expr, leaf -> leaf instanceof Param param && !values.containsKey(param.name()))) {
        continue;
      }
      try {
        Object value = ExprEvaluator.evaluateExpr(expr, leaf -> values.get(((Param) leaf).name()));
        if (value != null) {
          constants.put(expr, new Literal(expr.type(), value));
        }
      } catch (SetwiseException _) {
        // Execution raises the error, if a row reaches the expression.
      }
    }
    return constants;
  }

  private void visitTree(Rel tree) {
    tree.forEachNode(rel -> {
      if (rel instanceof CteScan scan && visitedDefinitions.add(scan.getDefinition())) {
        visitTree(scan.getDefinition().getRel());
      } else if (rel instanceof Scan) {
        tableCount++;
      } else if (rel instanceof Sort sort) {
        Stream.of(sort.getLimit(), sort.getOffset()).forEach(this::addIfParameterOnly);
      }
      boolean hasConditions = rel instanceof Filter || rel instanceof Join;
      rel.getExpressions()
          .forEach(expr -> Exprs.forEachNode(expr, node -> visitExpression(node, hasConditions)));
    });
  }

  private void visitExpression(Expr expr, boolean isInCondition) {
    if (expr instanceof Subquery subquery) {
      visitTree(subquery.rel());
    } else if (expr instanceof Call call) {
      List<Expr> arguments = listDecisiveArguments(call, isInCondition);
      if (!arguments.isEmpty() && !isParameterOnly(call)) {
        arguments.forEach(this::addIfParameterOnly);
      }
    }
  }

  /** Returns the arguments of {@code call} for which a constant may allow a better plan. */
  private static List<Expr> listDecisiveArguments(Call call, boolean isInCondition) {
    // A site can run such a function, and it cannot fail, only for some patterns or formats.
    if (call.hasName("starts_with") || FunctionResolver.hasCheckedOptions(call)) {
      return call.args();
    } else if (!isInCondition) {
      return List.of();
    }
    return switch (call.name()) {
      case Call.OR, Call.CASE ->
          call.args().stream().filter(arg -> arg.type().kind() == TypeKind.BOOLEAN).toList();
      case Call.COALESCE -> call.args().subList(0, 1);
      case Call.IS_NOT_DISTINCT_FROM -> call.args();
      default -> comparesConvertedColumn(call) ? call.args() : List.of();
    };
  }

  private static boolean comparesConvertedColumn(Call call) {
    if (!(call.isComparison() || call.hasName(Call.IN))) {
      return false;
    }
    return InferFormattedDateRange.findFormattedColumn(call.getArgument(0)) != null
        || (call.args().stream()
                .anyMatch(arg -> UnwrapColumnConversion.findIntegerColumn(arg) != null)
            && call.args().stream().anyMatch(arg -> !arg.type().kind().isInteger()));
  }

  private void addIfParameterOnly(@Nullable Expr expr) {
    if (expr != null
        && isParameterOnly(expr)
        && !Exprs.anyMatch(
            expr, leaf -> leaf instanceof Param param && Param.isSecretName(param.name()))) {
      expressions.add(expr);
    }
  }

  private static boolean isParameterOnly(Expr expr) {
    return ExprEvaluator.isRowIndependent(expr)
        && Exprs.anyMatch(expr, Param.class::isInstance)
        && !Exprs.anyMatch(expr, leaf -> leaf instanceof Subquery || leaf instanceof InitPlanRef);
  }
}
