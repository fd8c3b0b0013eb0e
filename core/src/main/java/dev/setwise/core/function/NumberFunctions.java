package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** The arithmetic operators and numeric functions. */
final class NumberFunctions {

  private NumberFunctions() {}

  static @Nullable Object evaluateCall(CallArguments args) {
    DataType type = args.getResultType();
    if (args.getCount() == 0) {
      return type.kind() == TypeKind.UUID
          ? UUID.randomUUID()
          : ThreadLocalRandom.current().nextDouble();
    } else if ((args.call.hasName("average") || args.call.hasName("standard_deviation"))
        && args.getDouble(1) == 0) {
      return null;
    } else if (args.call.hasName("trim_scale")) {
      return Casts.toDecimal(args.getDecimal(0).stripTrailingZeros(), type);
    } else if (type.kind().isInteger()) {
      return Casts.checkIntegerRange(evaluateInteger(args), type);
    } else if (type.kind().isFloat()) {
      return evaluateFloat(args);
    }
    return Casts.toDecimal(evaluateDecimal(args), type);
  }

  private static BigInteger computeGcd(long left, long right) {
    return BigInteger.valueOf(left).gcd(BigInteger.valueOf(right));
  }

  private static long evaluateInteger(CallArguments args) {
    if (args.call.hasName("width_bucket") && args.getArgumentType(0).kind().isFloat()) {
      return WidthBuckets.findBucket(
          args.getDouble(0), args.getDouble(1), args.getDouble(2), args.getLong(3));
    } else if (args.call.hasName("width_bucket")) {
      return computeWidthBucket(
          args.getDecimal(0), args.getDecimal(1), args.getDecimal(2), args.getLong(3));
    }
    if (args.call.hasName("scale")) {
      return Math.max(args.getDecimal(0).scale(), 0);
    }
    long left = args.getLong(0);
    if (args.getCount() == 1) {
      return args.call.hasName("abs") ? Math.absExact(left) : Math.negateExact(left);
    }
    long right = args.getLong(1);
    if (right == 0 && (args.call.hasName("/") || args.call.hasName("%"))) {
      throw FunctionErrors.createDivisionByZeroError();
    }
    boolean isBigint = args.getResultType().kind() == TypeKind.BIGINT;
    return switch (args.getFunctionName()) {
      case "+" -> Math.addExact(left, right);
      case "-" -> Math.subtractExact(left, right);
      case "*" -> Math.multiplyExact(left, right);
      case "/" -> right == -1 ? Math.negateExact(left) : left / right;
      case "%" -> left % right;
      case "gcd" -> computeGcd(left, right).longValueExact();
      case "lcm" ->
          left == 0 || right == 0
              ? 0
              : Math.absExact(
                  Math.multiplyExact(
                      BigInteger.valueOf(left).divide(computeGcd(left, right)).longValue(), right));
      case "&" -> left & right;
      case "|" -> left | right;
      case "#" -> left ^ right;
      case "<<" -> isBigint ? left << right : (int) (left << (right & 31));
      case ">>" -> left >> (isBigint ? right : right & 31);
      default -> throw FunctionErrors.createUnimplementedError(args.call);
    };
  }

  private static long computeWidthBucket(
      BigDecimal value, BigDecimal lowerBound, BigDecimal upperBound, long count) {
    if (count <= 0 || lowerBound.compareTo(upperBound) == 0) {
      throw new SetwiseException(
          SqlState.INVALID_ARGUMENT_FOR_WIDTH_BUCKET_FUNCTION,
          "width_bucket requires a positive count, and a lower bound that differs from the upper bound");
    }
    BigDecimal bucketIndex =
        value
            .subtract(lowerBound)
            .multiply(BigDecimal.valueOf(count))
            .divide(upperBound.subtract(lowerBound), 0, RoundingMode.FLOOR);
    return bucketIndex.max(BigDecimal.valueOf(-1)).min(BigDecimal.valueOf(count)).longValue() + 1;
  }

  /**
   * Returns the square root of {@code dividend / divisor}, rounded half up to the quotient scale.
   * In units of the last digit, that is (floor(2 * root) + 1) / 2, which needs only an integer
   * root.
   */
  private static BigDecimal computeRootOfQuotient(BigDecimal dividend, BigDecimal divisor) {
    BigInteger doubledRoot =
        dividend
            .multiply(BigDecimal.valueOf(4))
            .divide(divisor, 2 * DataType.QUOTIENT_SCALE, RoundingMode.DOWN)
            .unscaledValue()
            .sqrt();
    return new BigDecimal(doubledRoot.add(BigInteger.ONE).shiftRight(1), DataType.QUOTIENT_SCALE);
  }

  private static BigDecimal evaluateDecimal(CallArguments args) {
    BigDecimal left = args.getDecimal(0);
    BigDecimal right = args.getDecimal(args.getCount() - 1);
    return switch (args.getFunctionName()) {
      case "+" -> left.add(right);
      case "-" -> args.getCount() == 1 ? left.negate() : left.subtract(right);
      case "*" -> left.multiply(right);
      case "/", "average" ->
          left.divide(requireNonZero(right), DataType.QUOTIENT_SCALE, RoundingMode.HALF_UP);
      case "%" ->
          left.subtract(left.divide(requireNonZero(right), 0, RoundingMode.DOWN).multiply(right));
      case "div" -> left.divide(requireNonZero(right), 0, RoundingMode.DOWN);
      case "abs" -> left.abs();
      case "sign" -> BigDecimal.valueOf(left.signum());
      case "floor" -> left.setScale(0, RoundingMode.FLOOR);
      case "ceil" -> left.setScale(0, RoundingMode.CEILING);
      case "round", "trunc" ->
          left.setScale(
              Math.clamp(args.getLong(1), -Casts.MAX_INTEGER_DIGITS - 1, Casts.MAX_SCALE),
              args.call.hasName("round") ? RoundingMode.HALF_UP : RoundingMode.DOWN);
      case "to_precision" -> {
        BigDecimal rounded = left.setScale((int) args.getLong(2), RoundingMode.HALF_UP);
        if (rounded.precision() > args.getLong(1)) {
          throw FunctionErrors.createOutOfRangeError(DataType.NUMERIC);
        }
        yield rounded;
      }
      case "standard_deviation" -> computeRootOfQuotient(left, right);
      case "sqrt" -> DecimalMath.computeSqrt(left);
      case "exp" -> DecimalMath.computeExp(left);
      case "ln" -> DecimalMath.computeLn(left);
      case "log" -> DecimalMath.computeLog(left, right);
      case "power" -> DecimalMath.computePower(left, right);
      default -> throw FunctionErrors.createUnimplementedError(args.call);
    };
  }

  private static BigDecimal requireNonZero(BigDecimal value) {
    if (value.signum() == 0) {
      throw FunctionErrors.createDivisionByZeroError();
    }
    return value;
  }

  private static Number evaluateFloat(CallArguments args) {
    double left = args.getDouble(0);
    double right = args.getDouble(args.getCount() - 1);
    double doubleResult = evaluateFloat(args, left, right);
    Number result =
        args.getResultType().kind() == TypeKind.REAL
            ? (Number) (float) doubleResult
            : (Number) doubleResult;
    double value = result.doubleValue();
    if (Double.isFinite(left) && Double.isFinite(right)) {
      boolean neverZero =
          switch (args.getFunctionName()) {
            case "*" -> left != 0 && right != 0;
            case "/", "power" -> left != 0;
            default -> args.call.hasName("exp");
          };
      if (Double.isInfinite(value) || (value == 0 && neverZero)) {
        throw FunctionErrors.createOutOfRangeError(args.getResultType());
      }
    }
    return result;
  }

  private static double evaluateFloat(CallArguments args, double left, double right) {
    return switch (args.getFunctionName()) {
      case "+" -> left + right;
      case "-" -> args.getCount() == 1 ? -left : left - right;
      case "*" -> left * right;
      case "/", "average" -> {
        if (right == 0 && !Double.isNaN(left)) {
          throw FunctionErrors.createDivisionByZeroError();
        }
        yield left / right;
      }
      case "abs" -> Math.abs(left);
      case "sign" -> left > 0 ? 1 : left < 0 ? -1 : 0;
      case "floor" -> Math.floor(left);
      case "ceil" -> Math.ceil(left);
      case "round" -> Math.rint(left);
      case "trunc" -> left < 0 ? Math.ceil(left) : Math.floor(left);
      case "sqrt" -> {
        DecimalMath.checkRoot(left < 0);
        yield Math.sqrt(left);
      }
      case "ln", "log" -> {
        DecimalMath.checkLogarithm(left <= 0);
        yield args.call.hasName("ln") ? Math.log(left) : Math.log10(left);
      }
      case "exp" -> Math.exp(left);
      case "power" -> computePower(left, right);
      case "cbrt" -> Math.cbrt(left);
      case "atan" -> Math.atan(left);
      case "atan2" -> Math.atan2(left, right);
      default -> evaluateTrigonometric(args, left);
    };
  }

  private static double computePower(double base, double exponent) {
    if (base == 1 || (base == -1 && Double.isInfinite(exponent))) {
      return 1;
    }
    DecimalMath.checkPower(base == 0 && exponent < 0, base < 0 && Math.floor(exponent) < exponent);
    return Math.pow(base, exponent);
  }

  private static double evaluateTrigonometric(CallArguments args, double left) {
    double result =
        switch (args.getFunctionName()) {
          case "sin" -> Math.sin(left);
          case "cos" -> Math.cos(left);
          case "tan" -> Math.tan(left);
          case "asin" -> Math.asin(left);
          case "acos" -> Math.acos(left);
          default -> throw FunctionErrors.createUnimplementedError(args.call);
        };
    if (Double.isNaN(result) && !Double.isNaN(left)) {
      throw new SetwiseException(
          SqlState.NUMERIC_VALUE_OUT_OF_RANGE,
          "input is out of range for " + args.getFunctionName());
    }
    return result;
  }
}
