package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;

/**
 * Roots, logarithms and powers of decimals. As in PostgreSQL, a result has about 16 significant
 * digits, and at least the scale of its arguments.
 */
final class DecimalMath {
  private static final int SIGNIFICANT_DIGITS = 16;
  private static final int MAX_SCALE = 1000;
  private static final int GUARD_DIGITS = 25;
  private static final int MAX_EXPONENT = 6000;

  /** A shorter power is computed exactly in less time than its magnitude takes to estimate. */
  private static final int MAX_EXACT_POWER_DIGITS = 200;

  private static final double LOG10_E = 0.434294481903252;
  private static final BigDecimal TWO = BigDecimal.valueOf(2);

  private DecimalMath() {}

  static void checkRoot(boolean negative) {
    if (negative) {
      throw new SetwiseException(
          SqlState.INVALID_ARGUMENT_FOR_POWER_FUNCTION,
          "cannot take square root of a negative number");
    }
  }

  static void checkLogarithm(boolean notPositive) {
    if (notPositive) {
      throw new SetwiseException(
          SqlState.INVALID_ARGUMENT_FOR_LOGARITHM,
          "cannot take logarithm of zero or a negative number");
    }
  }

  static void checkPower(boolean zeroToNegative, boolean negativeToFraction) {
    if (zeroToNegative || negativeToFraction) {
      throw new SetwiseException(
          SqlState.INVALID_ARGUMENT_FOR_POWER_FUNCTION,
          zeroToNegative
              ? "zero raised to a negative power is undefined"
              : "a negative number raised to a non-integer power yields a complex result");
    }
  }

  /** Returns the decimal exponent of the most significant digit. */
  private static int getMagnitude(BigDecimal value) {
    return value.signum() == 0 ? 0 : value.precision() - value.scale() - 1;
  }

  private static int chooseScale(int magnitude, int minScale) {
    return Math.min(Math.max(SIGNIFICANT_DIGITS - magnitude, Math.max(minScale, 0)), MAX_SCALE);
  }

  private static MathContext createMathContext(int magnitude, int scale) {
    return new MathContext(Math.max(magnitude + scale, 0) + GUARD_DIGITS);
  }

  static BigDecimal computeSqrt(BigDecimal value) {
    checkRoot(value.signum() < 0);
    int magnitude = Math.floorDiv(getMagnitude(value), 4) * 2 + 1;
    int scale = chooseScale(magnitude, value.scale());
    // Truncating after one more digit leaves the rounding unchanged.
    BigInteger root = value.scaleByPowerOfTen(2 * (scale + 1)).toBigInteger().sqrt();
    return new BigDecimal(root, scale + 1).setScale(scale, RoundingMode.HALF_UP);
  }

  static BigDecimal computeExp(BigDecimal value) {
    double estimate = value.doubleValue();
    int magnitude = (int) (Math.max(-MAX_EXPONENT, Math.min(estimate, MAX_EXPONENT)) * LOG10_E);
    int scale = chooseScale(magnitude, value.scale());
    return computeExp(value, createMathContext(magnitude, scale))
        .setScale(scale, RoundingMode.HALF_UP);
  }

  static BigDecimal computeLn(BigDecimal value) {
    int magnitude = estimateLogMagnitude(value);
    int scale = chooseScale(magnitude, value.scale());
    return computeLn(value, createMathContext(magnitude, scale))
        .setScale(scale, RoundingMode.HALF_UP);
  }

  static BigDecimal computeLog(BigDecimal base, BigDecimal value) {
    int magnitude = estimateLogMagnitude(value) - estimateLogMagnitude(base);
    if (base.compareTo(BigDecimal.ONE) == 0) {
      throw FunctionErrors.createDivisionByZeroError();
    }
    int scale = chooseScale(magnitude, Math.max(base.scale(), value.scale()));
    MathContext mathContext = createMathContext(magnitude, scale);
    return computeLn(value, mathContext)
        .divide(computeLn(base, mathContext), scale, RoundingMode.HALF_UP);
  }

  static BigDecimal computePower(BigDecimal base, BigDecimal exponent) {
    boolean isInteger = exponent.stripTrailingZeros().scale() <= 0;
    checkPower(base.signum() == 0 && exponent.signum() < 0, base.signum() < 0 && !isInteger);
    boolean isIntExponent = isInteger && exponent.toBigInteger().bitLength() < Integer.SIZE;
    if (base.signum() == 0) {
      return BigDecimal.valueOf(exponent.signum() == 0 ? 1 : 0)
          .setScale(chooseScale(0, isIntExponent ? base.scale() : 0));
    }
    if (isIntExponent
        && exponent.signum() > 0
        && exponent.longValue() * base.precision() <= MAX_EXACT_POWER_DIGITS
        && Math.abs(base.scale()) <= MAX_EXACT_POWER_DIGITS) {
      return base.pow(exponent.intValue())
          .setScale(chooseScale(0, base.scale()), RoundingMode.HALF_UP);
    }
    // The scale derives from an 8-digit estimate, which may be off by one near a power of ten.
    int estimateScale = Math.max(8 - estimateLogMagnitude(base.abs()), 0);
    double logarithm =
        computeLn(base.abs(), MathContext.DECIMAL64)
            .setScale(estimateScale, RoundingMode.HALF_UP)
            .multiply(exponent)
            .setScale(estimateScale, RoundingMode.HALF_UP)
            .doubleValue();
    int magnitude = (int) (Math.max(logarithm, -1e6) * LOG10_E);
    if (logarithm > (isIntExponent ? Casts.MAX_INTEGER_DIGITS * Math.log(10) : MAX_EXPONENT)) {
      throw FunctionErrors.createOutOfRangeError(DataType.NUMERIC);
    }
    int scale =
        isIntExponent
            ? chooseScale(0, base.scale())
            : chooseScale(magnitude, Math.max(base.scale(), exponent.scale()));
    if (magnitude < -scale - 2) {
      return BigDecimal.valueOf(0, scale);
    }
    MathContext mathContext = createMathContext(magnitude, scale);
    BigDecimal absoluteResult =
        isIntExponent && Math.abs(exponent.longValue()) < 1_000_000
            ? base.abs().pow(exponent.intValue(), mathContext)
            : computeExp(computeLn(base.abs(), mathContext).multiply(exponent), mathContext);
    boolean negative = base.signum() < 0 && exponent.toBigInteger().testBit(0);
    return (negative ? absoluteResult.negate() : absoluteResult)
        .setScale(scale, RoundingMode.HALF_UP);
  }

  private static int estimateLogMagnitude(BigDecimal value) {
    checkLogarithm(value.signum() <= 0);
    BigDecimal distanceFromOne = value.subtract(BigDecimal.ONE);
    return distanceFromOne.abs().compareTo(BigDecimal.valueOf(1, 1)) <= 0
        ? getMagnitude(distanceFromOne)
        : (int) Math.log10(Math.abs(estimateLogarithm(value)));
  }

  private static double estimateLogarithm(BigDecimal value) {
    int magnitude = getMagnitude(value);
    return Math.log(value.scaleByPowerOfTen(-magnitude).doubleValue()) + magnitude * Math.log(10);
  }

  /**
   * Halves the argument until the Taylor series converges quickly, then squares the sum once per
   * halving.
   */
  private static BigDecimal computeExp(BigDecimal value, MathContext mathContext) {
    if (Math.abs(value.doubleValue()) >= MAX_EXPONENT) {
      if (value.signum() > 0) {
        throw FunctionErrors.createOutOfRangeError(DataType.NUMERIC);
      }
      return BigDecimal.ZERO;
    }
    int halvings = value.toBigInteger().bitLength() + 8;
    BigDecimal reduced = value.divide(TWO.pow(halvings), mathContext);
    BigDecimal sum = BigDecimal.ONE;
    BigDecimal term = reduced;
    for (int n = 2; term.signum() != 0 && getMagnitude(term) > -mathContext.getPrecision(); n++) {
      sum = sum.add(term, mathContext);
      term = term.multiply(reduced).divide(BigDecimal.valueOf(n), mathContext);
    }
    for (int i = 0; i < halvings; i++) {
      sum = sum.multiply(sum, mathContext);
    }
    return sum;
  }

  /**
   * Takes square roots until the value is near 1, where the series of 2 atanh((x-1)/(x+1))
   * converges quickly.
   */
  private static BigDecimal computeLn(BigDecimal value, MathContext mathContext) {
    BigDecimal reduced = value;
    BigDecimal factor = TWO;
    for (double logEstimate = Math.abs(estimateLogarithm(value));
        logEstimate > 0.5;
        logEstimate /= 2) {
      reduced = reduced.sqrt(mathContext);
      factor = factor.multiply(TWO);
    }
    BigDecimal power =
        reduced.subtract(BigDecimal.ONE).divide(reduced.add(BigDecimal.ONE), mathContext);
    BigDecimal square = power.multiply(power, mathContext);
    BigDecimal sum = power;
    for (int n = 3;
        power.signum() != 0 && getMagnitude(power) > getMagnitude(sum) - mathContext.getPrecision();
        n += 2) {
      power = power.multiply(square, mathContext);
      sum = sum.add(power.divide(BigDecimal.valueOf(n), mathContext), mathContext);
    }
    return sum.multiply(factor);
  }
}
