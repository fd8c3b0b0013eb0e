package dev.setwise.core.function;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.FunctionCategory;
import dev.setwise.core.algebra.FunctionSignature;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.time.DateTimeException;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Evaluates expressions in Java: constants, bound parameters, and calls that staging cannot execute
 * natively.
 */
public final class ExprEvaluator {
  /** The implementation of one call, applied to its argument values. */
  public interface FunctionImplementation {
    @Nullable Object invokeWith(@Nullable Object[] values);
  }

  private static final Set<String> SPECIAL_FORMS =
      Set.of(Call.AND, Call.OR, Call.NOT, Call.IS_NULL, Call.IS_TRUE, Call.CASE, Call.COALESCE);

  private ExprEvaluator() {}

  /** Returns whether {@link #evaluateExpr} can compute {@code call} from its argument values. */
  public static boolean canEvaluate(Call call) {
    if (!isImplemented(call)) {
      return false;
    }
    FunctionSignature signature = OverloadResolver.findSignature(call);
    return signature == null
        || !(signature.hasTrait("libm") || signature.category() == FunctionCategory.SET_RETURNING);
  }

  /**
   * Returns whether {@link #evaluateExpr} can compute the single value of {@code expr} without an
   * input row.
   */
  public static boolean isRowIndependent(Expr expr) {
    // The cheap check comes first, because this method runs for each call of a long chain.
    return !Exprs.anyMatch(expr, Column.class::isInstance)
        && !Exprs.anyMatch(
            expr,
            subexpression ->
                subexpression instanceof Call call
                    && (!canEvaluate(call) || FunctionResolver.isVolatile(call)));
  }

  /**
   * Returns whether {@code call} has a {@link #getImplementation}. That of a set-returning function
   * returns a list.
   */
  public static boolean isImplemented(Call call) {
    if (SPECIAL_FORMS.contains(call.name())) {
      return true;
    } else if (call.hasName(Call.CAST)) {
      return Casts.isImplemented(call.getArgument(0).type(), call.type());
    } else if (isComparisonPredicate(call) || call.hasName("greatest") || call.hasName("least")) {
      return SortKeys.isComparable(call.getArgument(0).type());
    }
    FunctionSignature signature = OverloadResolver.findSignature(call);
    if (signature == null || !signature.isPrimitive() || signature.hasTrait("site")) {
      return false;
    } else if (call.name().startsWith("encode_json")) {
      return JsonEncoder.canEncode(call.getArgument(0).type());
    }
    for (int i = 0; i < call.args().size(); i++) {
      if (signature.getParameter(i).equals("array")
          && !ArrayTextCodec.isReadable(call.getArgument(i).type())) {
        return false;
      }
    }
    return !call.hasName("array") || ArrayTextCodec.isReadable(call.type());
  }

  private static boolean isComparisonPredicate(Call call) {
    return call.isComparison() || call.hasName(Call.IS_NOT_DISTINCT_FROM) || call.hasName(Call.IN);
  }

  /**
   * Evaluates {@code expr}, where {@code leafValues} supplies the values of parameters and columns.
   */
  public static @Nullable Object evaluateExpr(
      Expr expr, Function<Expr, @Nullable Object> leafValues) {
    if (!(expr instanceof Call call)) {
      return expr instanceof Literal constant ? constant.value() : leafValues.apply(expr);
    } else if (SPECIAL_FORMS.contains(call.name())) {
      return evaluateSpecialForm(call, leafValues);
    }
    @Nullable Object[] values = new Object[call.args().size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = evaluateExpr(call.getArgument(i), leafValues);
    }
    return isComparisonPredicate(call)
        ? evaluateComparison(call, values)
        : getImplementation(call).invokeWith(values);
  }

  /** Returns the implementation of a cast or of a registered function. */
  public static FunctionImplementation getImplementation(Call call) {
    if (!isImplemented(call)) {
      throw FunctionErrors.createUnimplementedError(call);
    }
    FunctionSignature signature = OverloadResolver.findSignature(call);
    if (call.hasName(JsonExtractor.FUNCTION)) {
      return new JsonExtractor(call);
    }
    return new BuiltinImplementation(
        call, signature == null ? null : signature.category(), FunctionResolver.isStrict(call));
  }

  /** Evaluates an aggregate. {@code columns} has, for each argument, its values in one group. */
  public static @Nullable Object evaluateAggregate(
      AggregateCall call, List<List<@Nullable Object>> columns) {
    return AggregateFunctions.evaluateAggregate(call, columns);
  }

  /** Invokes the class that implements {@code category}, which is null for a cast. */
  private record BuiltinImplementation(
      Call call, @Nullable FunctionCategory category, boolean strict)
      implements FunctionImplementation {
    @Override
    public @Nullable Object invokeWith(@Nullable Object[] values) {
      for (int i = 0; strict && i < values.length; i++) {
        if (values[i] == null) {
          return null;
        }
      }
      CallArguments args = new CallArguments(call, values);
      try {
        return switch (category) {
          case NUMBER -> NumberFunctions.evaluateCall(args);
          case TEXT -> TextFunctions.evaluateCall(args);
          case PATTERN -> PatternFunctions.evaluateCall(args);
          case DATE_TIME -> TimeFunctions.evaluateCall(args);
          case FORMATTING -> FormattingFunctions.evaluateCall(args);
          case CONDITIONAL -> evaluateConditional(args);
          case ARRAY -> ArrayFunctions.evaluateCall(args);
          case JSON -> JsonFunctions.evaluateCall(args);
          case SET_RETURNING -> TableFunctions.evaluateCall(args);
          case AGGREGATE, WINDOW -> throw FunctionErrors.createUnimplementedError(call);
          case null ->
              call.type().kind() == TypeKind.TIME && DateTimes.isInfinite(args.getNonNull(0))
                  ? null
                  : ScalarValues.castValue(
                      args.getNonNull(0), args.getArgumentType(0), call.type(), ZoneOffset.UTC);
        };
      } catch (ArithmeticException | DateTimeException overflow) {
        throw call.type().kind().isNumber()
            ? FunctionErrors.createOutOfRangeError(call.type())
            : FunctionErrors.createTimeOutOfRangeError(call.type());
      }
    }
  }

  /**
   * Constant-folds {@code call}. A call that fails is kept, so that it fails only if it is
   * executed.
   */
  static Expr foldConstants(Call call) {
    @Nullable Object[] values = new Object[call.args().size()];
    for (int i = 0; i < values.length; i++) {
      if (!(call.getArgument(i) instanceof Literal constant)) {
        return call;
      }
      values[i] = constant.value();
    }
    try {
      return canEvaluate(call) && !FunctionResolver.isVolatile(call)
          ? new Literal(call.type(), getImplementation(call).invokeWith(values))
          : call;
    } catch (SetwiseException deferredError) {
      return call;
    }
  }

  private static @Nullable Object evaluateSpecialForm(
      Call call, Function<Expr, @Nullable Object> leafValues) {
    if (call.hasName(Call.CASE)) {
      int index = 0;
      while (index + 1 < call.args().size()
          && !Objects.equals(evaluateExpr(call.getArgument(index), leafValues), true)) {
        index += 2;
      }
      return evaluateExpr(
          call.getArgument(Math.min(index + 1, call.args().size() - 1)), leafValues);
    }
    boolean sawNull = false;
    for (Expr arg : call.args()) {
      Object value = evaluateExpr(arg, leafValues);
      if (call.hasName(Call.IS_NULL) || call.hasName(Call.IS_TRUE)) {
        return Objects.equals(value, call.hasName(Call.IS_NULL) ? null : Boolean.TRUE);
      } else if (value == null) {
        sawNull = true;
      } else if (call.hasName(Call.NOT)) {
        return !(Boolean) value;
      } else if (call.hasName(Call.COALESCE) || value.equals(call.hasName(Call.OR))) {
        return value;
      }
    }
    return sawNull ? null : call.hasName(Call.AND);
  }

  private static @Nullable Boolean evaluateComparison(Call call, @Nullable Object[] values) {
    DataType type = call.getArgument(0).type();
    Object left = values[0];
    Object right = values[1];
    if (call.hasName(Call.IN)) {
      return evaluateIn(left, Arrays.asList(values).subList(1, values.length), type);
    } else if (left == null || right == null) {
      return call.hasName(Call.IS_NOT_DISTINCT_FROM) ? left == null && right == null : null;
    }
    int comparison = ScalarValues.compareValues(left, right, type);
    return switch (call.name()) {
      case "<>" -> comparison != 0;
      case "<" -> comparison < 0;
      case "<=" -> comparison <= 0;
      case ">" -> comparison > 0;
      case ">=" -> comparison >= 0;
      default -> comparison == 0;
    };
  }

  static @Nullable Boolean evaluateIn(
      @Nullable Object value, List<@Nullable Object> items, DataType type) {
    boolean sawNull = false;
    for (Object item : items) {
      if (value == null || item == null) {
        sawNull = true;
      } else if (ScalarValues.compareValues(value, item, type) == 0) {
        return true;
      }
    }
    return sawNull ? null : false;
  }

  private static @Nullable Object evaluateConditional(CallArguments args) {
    if (args.call.hasName(Call.SINGLE_VALUE)) {
      if (args.getNullable(0) != null && args.getDouble(0) > 1) {
        throw new SetwiseException(
            SqlState.CARDINALITY_VIOLATION,
            "more than one row returned by a subquery used as an expression");
      }
      return args.getNullable(1);
    }
    int expectedSign = args.call.hasName("greatest") ? 1 : -1;
    Object extremum = null;
    for (int i = 0; i < args.getCount(); i++) {
      Object value = args.getNullable(i);
      if (value != null
          && (extremum == null
              || Integer.signum(ScalarValues.compareValues(value, extremum, args.getResultType()))
                  == expectedSign)) {
        extremum = value;
      }
    }
    return extremum;
  }
}
