package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.Set;

/** Folds constants and normalizes Boolean expressions, preserving three-valued logic. */
public final class ExpressionSimplifier {
  private static final Map<String, String> NEGATED_OPERATORS =
      Map.of("=", "<>", "<>", "=", "<", ">=", ">=", "<", ">", "<=", "<=", ">");

  private ExpressionSimplifier() {}

  public static Expr simplifyExpression(Expr expr) {
    return Exprs.rewriteBottomUp(
        expr,
        subexpression -> subexpression instanceof Call call ? simplifyCall(call) : subexpression);
  }

  /** Simplifies {@code predicates} and splits them into distinct conjuncts. */
  public static List<Expr> simplifyConjuncts(List<Expr> predicates) {
    Set<Expr> distinctConjuncts = new LinkedHashSet<>();
    for (Expr predicate : predicates) {
      distinctConjuncts.addAll(Exprs.splitConjuncts(simplifyExpression(predicate)));
    }
    return new ArrayList<>(distinctConjuncts);
  }

  /**
   * Returns the comparison operator that is equivalent to {@code operator} with swapped operands.
   */
  public static String commuteOperator(String operator) {
    return operator.equals("<>")
        ? operator
        : operator.contains("<") ? operator.replace('<', '>') : operator.replace('>', '<');
  }

  /** Returns whether {@code predicate} is the constant FALSE or NULL. */
  public static boolean isAlwaysFalseOrNull(Expr predicate) {
    return predicate instanceof Literal && !predicate.equals(Literal.TRUE);
  }

  private static Expr simplifyCall(Call call) {
    if (call.args().stream().allMatch(Literal.class::isInstance)
        && ExprEvaluator.canEvaluate(call)
        && !FunctionResolver.isVolatile(call)) {
      try {
        return new Literal(call.type(), ExprEvaluator.evaluateExpr(call, _ -> null));
      } catch (SetwiseException e) {
        // The error must be raised only if the call is evaluated for a row.
        return call;
      }
    }
    return switch (call.name()) {
      case Call.AND -> simplifyConnective(call, Literal.FALSE, Literal.TRUE);
      case Call.OR ->
          factorLeadingBound(
              factorCommonConjuncts(
                  convertToInList(simplifyConnective(call, Literal.TRUE, Literal.FALSE))));
      case Call.NOT -> negatePredicate(call.getArgument(0));
      case Call.CASE -> simplifyCase(call);
      case Call.COALESCE -> simplifyCoalesce(call);
      case Call.IS_NOT_DISTINCT_FROM -> simplifyNullSafeEquality(call);
      case "/" -> convertToProduct(call);
      case Call.IN -> call.args().size() == 2 ? new Call("=", call.args(), call.type()) : call;
      default -> call;
    };
  }

  private static Expr simplifyConnective(Call call, Literal absorbingValue, Literal identityValue) {
    Set<Expr> operands = new LinkedHashSet<>(Exprs.flattenOperands(call.name(), call));
    operands.remove(identityValue);
    if (operands.contains(absorbingValue)) {
      return absorbingValue;
    }
    List<Expr> remainingOperands = new ArrayList<>(operands);
    return call.hasName(Call.AND)
        ? Exprs.buildAnd(remainingOperands)
        : Exprs.buildOr(remainingOperands);
  }

  /** Rewrites {@code x = 1 OR x = 2} to {@code x IN (1, 2)}. */
  private static Expr convertToInList(Expr expr) {
    if (!(expr instanceof Call disjunction && disjunction.hasName(Call.OR))) {
      return expr;
    }
    SequencedSet<Expr> operands = new LinkedHashSet<>();
    for (Expr disjunct : disjunction.args()) {
      if (!(disjunct instanceof Call call
          && (call.hasName("=") || call.hasName(Call.IN))
          && call.getArgument(0) instanceof Column column
          && (operands.isEmpty() || operands.getFirst().equals(column))
          && call.args().stream().skip(1).allMatch(Literal.class::isInstance))) {
        return expr;
      }
      operands.addAll(call.args());
    }
    return new Call(Call.IN, List.copyOf(operands), DataType.BOOLEAN);
  }

  /**
   * Rewrites {@code (a AND b) OR (a AND c)} to {@code a AND (b OR c)}, which may expose a join key.
   */
  private static Expr factorCommonConjuncts(Expr expr) {
    if (!(expr instanceof Call disjunction && disjunction.hasName(Call.OR))) {
      return expr;
    }
    Set<Expr> commonConjuncts =
        new LinkedHashSet<>(Exprs.splitConjuncts(disjunction.getArgument(0)));
    disjunction
        .args()
        .forEach(disjunct -> commonConjuncts.retainAll(Exprs.splitConjuncts(disjunct)));
    commonConjuncts.removeIf(ExprProperties::isFallibleOrVolatile);
    if (commonConjuncts.isEmpty()) {
      return expr;
    }
    List<Expr> residualDisjuncts = new ArrayList<>();
    for (Expr disjunct : disjunction.args()) {
      residualDisjuncts.add(
          Exprs.buildAnd(
              Exprs.splitConjuncts(disjunct).stream()
                  .filter(c -> !commonConjuncts.contains(c))
                  .toList()));
    }
    if (!residualDisjuncts.contains(Literal.TRUE)) {
      commonConjuncts.add(Exprs.buildOr(residualDisjuncts));
    }
    return Exprs.buildAnd(new ArrayList<>(commonConjuncts));
  }

  /**
   * Rewrites the row comparison {@code a > x OR (a = x AND p)} to {@code a >= x AND (a > x OR p)},
   * whose first conjunct can use an index.
   */
  private static Expr factorLeadingBound(Expr expr) {
    if (!(expr instanceof Call disjunction
            && disjunction.hasName(Call.OR)
            && disjunction.getArgument(0) instanceof Call bound
            && (bound.hasName("<") || bound.hasName(">"))
            && bound.getArgument(0) instanceof Column)
        || ExprProperties.isFallibleOrVolatile(expr)) {
      return expr;
    }
    Expr equality = new Call("=", bound.args(), DataType.BOOLEAN);
    List<Expr> disjuncts = new ArrayList<>(List.of(bound));
    for (Expr disjunct : disjunction.args().subList(1, disjunction.args().size())) {
      List<Expr> conjuncts = new ArrayList<>(Exprs.splitConjuncts(disjunct));
      if (!conjuncts.remove(equality)) {
        return expr;
      }
      disjuncts.add(Exprs.buildAnd(conjuncts));
    }
    Expr inclusiveBound = new Call(bound.name() + "=", bound.args(), DataType.BOOLEAN);
    return disjuncts.contains(Literal.TRUE)
        ? inclusiveBound
        : Exprs.buildAnd(List.of(inclusiveBound, Exprs.buildOr(disjuncts)));
  }

  /**
   * Rewrites a decimal {@code x / 2} to {@code x * 0.5} if no quotient needs rounding. Every site
   * multiplies natively, but must emulate the division's scale and rounding.
   */
  private static Expr convertToProduct(Call quotient) {
    DataType dividendType = quotient.getArgument(0).type();
    if (quotient.type().kind() != TypeKind.DECIMAL
        || dividendType.kind() != TypeKind.DECIMAL
        || !(quotient.getArgument(1) instanceof Literal literal
            && literal.value() instanceof BigDecimal divisor
            && divisor.abs().compareTo(BigDecimal.ONE) > 0)) {
      return quotient;
    }
    BigDecimal factor = BigDecimal.ONE.divide(divisor, MathContext.DECIMAL128).stripTrailingZeros();
    int scale = dividendType.scale() + factor.scale();
    int precision = dividendType.precision() + factor.scale();
    if (factor.multiply(divisor).compareTo(BigDecimal.ONE) != 0
        || scale > quotient.type().scale()
        || precision > DataType.MAX_DECIMAL_DIGITS) {
      return quotient;
    }
    Literal factorLiteral = new Literal(DataType.ofDecimal(factor.scale(), factor.scale()), factor);
    Expr product =
        Exprs.buildCast(
            Call.of(
                "*", DataType.ofDecimal(precision, scale), quotient.getArgument(0), factorLiteral),
            quotient.type());
    return ExprProperties.mayFail(product) == ExprProperties.mayFail(quotient) ? product : quotient;
  }

  private static Expr negatePredicate(Expr predicate) {
    if (predicate instanceof Call call) {
      String negatedOperator = NEGATED_OPERATORS.get(call.name());
      if (negatedOperator != null) {
        return new Call(negatedOperator, call.args(), DataType.BOOLEAN);
      }
      if (call.hasName(Call.NOT)) {
        return call.getArgument(0);
      }
      if (call.hasName(Call.AND) || call.hasName(Call.OR)) {
        List<Expr> negated = Exprs.mapAll(call.args(), ExpressionSimplifier::negatePredicate);
        return call.hasName(Call.AND) ? Exprs.buildOr(negated) : Exprs.buildAnd(negated);
      }
    }
    return Exprs.buildNot(predicate);
  }

  private static Expr simplifyCoalesce(Call call) {
    return call.getArgument(0) instanceof Literal literal
            && literal.value() != null
            && literal.type().equals(call.type())
        ? literal
        : call;
  }

  /** Rewrites a null-safe comparison with a constant to an equality, which can use an index. */
  private static Expr simplifyNullSafeEquality(Call call) {
    return call.getArgument(0) instanceof Column column
            && column.type().kind() != TypeKind.OTHER
            && call.getArgument(1) instanceof Literal literal
            && literal.value() != null
        ? Exprs.buildAnd(
            List.of(Call.ofPredicate("=", column, literal), Exprs.buildIsNotNull(column)))
        : call;
  }

  private static Expr simplifyCase(Call call) {
    List<Expr> args = new ArrayList<>();
    Expr elseValue = call.getArgument(call.args().size() - 1);
    for (int i = 0; i + 1 < call.args().size(); i += 2) {
      if (call.getArgument(i).equals(Literal.TRUE)) {
        elseValue = call.getArgument(i + 1);
        break;
      }
      if (!isAlwaysFalseOrNull(call.getArgument(i))) {
        args.addAll(call.args().subList(i, i + 2));
      }
    }
    args.add(elseValue);
    return args.size() == 1 ? elseValue : call.withArgs(args);
  }
}
