package dev.setwise.planner.bind.oracle;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.util.Set;

/**
 * Turns an empty result into NULL, as Oracle does. NULLIF repeats its operand, so it is removed
 * from an argument whose function gives the same result for NULL and for an empty string. Otherwise
 * nested calls would grow exponentially.
 */
public final class EmptyStrings {
  /** The functions whose result can be empty although no argument is. */
  private static final Set<String> SHORTENING_FUNCTIONS =
      Set.of(
          "substr",
          "btrim",
          "ltrim",
          "rtrim",
          "replace",
          "translate",
          "lpad",
          "rpad",
          "regexp_replace",
          "regexp_substr");

  /** The functions that return an empty string for an empty first argument. */
  private static final Set<String> EMPTY_PRESERVING_FUNCTIONS =
      Set.of("substr", "btrim", "ltrim", "rtrim", "replace", "translate");

  private static final int MAX_REPEATED_NODES = 200;
  private static final Literal EMPTY = Literal.of("");

  private EmptyStrings() {}

  public static boolean canShortenToEmpty(String function) {
    return SHORTENING_FUNCTIONS.contains(function);
  }

  private static boolean isConcatenation(String function) {
    return function.equals("||") || function.equals("concat");
  }

  /**
   * Returns argument {@code index} of {@code function}, without a NULLIF that has no effect there.
   */
  static Expr simplifyArgument(String function, int index, Expr value) {
    return isConcatenation(function)
            || (index == 0 && EMPTY_PRESERVING_FUNCTIONS.contains(function))
        ? removeNullIf(value)
        : value;
  }

  static Expr convertResult(String function, Expr result) {
    return (isConcatenation(function) || canShortenToEmpty(function)) && !hasNonEmptyPart(result)
        ? convertEmptyToNull(result)
        : result;
  }

  private static boolean hasNonEmptyPart(Expr value) {
    return value instanceof Call call
        ? call.hasName("concat") && call.args().stream().anyMatch(EmptyStrings::hasNonEmptyPart)
        : value instanceof Literal constant
            && constant.value() instanceof String text
            && !text.isEmpty();
  }

  static Expr convertEmptyToNull(Expr value) {
    if (value.type().kind() != TypeKind.TEXT) {
      return value;
    } else if (value instanceof Literal constant) {
      return "".equals(constant.value()) ? Literal.ofNull(value.type()) : value;
    }
    if (countNodes(value) > MAX_REPEATED_NODES
        || Exprs.anyMatch(
            value, term -> term instanceof Call call && FunctionResolver.isVolatile(call))) {
      // This form evaluates its operand once, but fewer sites can run it.
      return Call.of("substring", DataType.TEXT, value, Literal.of(".+"));
    }
    return Call.of(
        Call.CASE,
        value.type(),
        Call.ofPredicate("=", value, EMPTY),
        Literal.ofNull(value.type()),
        value);
  }

  private static int countNodes(Expr value) {
    return value instanceof Call call
        ? 1 + call.args().stream().mapToInt(EmptyStrings::countNodes).sum()
        : 1;
  }

  private static Expr removeNullIf(Expr value) {
    if (value instanceof Call call && (call.hasName(Call.CASE) || call.hasName("substring"))) {
      Expr operand = call.hasName(Call.CASE) ? call.args().getLast() : call.getArgument(0);
      return value.equals(convertEmptyToNull(operand)) ? operand : value;
    }
    return value;
  }

  /** Restores each of the group {@code keys} in {@code value} from which NULLIF was removed. */
  public static Expr restoreGroupKeys(Expr value, Set<Expr> keys) {
    if (!(value instanceof Call call) || keys.contains(value)) {
      return value;
    }
    Expr key = convertEmptyToNull(value);
    return keys.contains(key)
        ? key
        : call.withArgs(Exprs.mapAll(call.args(), arg -> restoreGroupKeys(arg, keys)));
  }
}
