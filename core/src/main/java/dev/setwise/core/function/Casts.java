package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneId;

/** Defines which casts exist and which can fail, and applies them to values. */
final class Casts {
  /** The coercion context of a cast, from the least to the most permissive. */
  enum CastContext {
    IMPLICIT,
    ASSIGNMENT,
    EXPLICIT
  }

  static final int MAX_INTEGER_DIGITS = 131_072;
  static final int MAX_SCALE = 16_383;

  private Casts() {}

  /** Returns the representative of the kinds that share a common type with {@code kind}. */
  static TypeKind getCategory(TypeKind kind) {
    if (kind.isNumber()) {
      return TypeKind.DOUBLE;
    }
    return kind.isText() ? TypeKind.TEXT : isDateOrTimestamp(kind) ? TypeKind.TIMESTAMPTZ : kind;
  }

  static boolean isDateOrTimestamp(TypeKind kind) {
    return kind == TypeKind.DATE || kind == TypeKind.TIMESTAMP || kind == TypeKind.TIMESTAMPTZ;
  }

  /** Within a category, a value converts implicitly to any kind of higher precedence. */
  static int getPrecedence(TypeKind kind) {
    return switch (kind) {
      case INT, TIMESTAMP, TEXT -> 1;
      case BIGINT, TIMESTAMPTZ -> 2;
      case DECIMAL, NUMERIC -> 3;
      case REAL -> 4;
      case DOUBLE -> 5;
      default -> 0;
    };
  }

  static boolean isSameBaseType(DataType a, DataType b) {
    return a.kind() == b.kind() && (a.kind() == TypeKind.TEXT || a.name().equals(b.name()));
  }

  static boolean isCastAllowed(DataType sourceType, DataType targetType, CastContext context) {
    TypeKind sourceKind = sourceType.kind();
    TypeKind targetKind = targetType.kind();
    if (sourceKind == TypeKind.UNKNOWN
        || isSameBaseType(sourceType, targetType)
        || (sourceKind.isText() && targetKind.isText())) {
      return true;
    } else if (sourceKind == TypeKind.TIME && targetKind == TypeKind.INTERVAL) {
      return true;
    } else if (ArrayTextCodec.isReadable(sourceType) && ArrayTextCodec.isReadable(targetType)) {
      return context != CastContext.IMPLICIT
          || isCastAllowed(
              ArrayTextCodec.getElementType(sourceType),
              ArrayTextCodec.getElementType(targetType),
              context);
    } else if (getCategory(sourceKind) == getCategory(targetKind)
        && sourceKind != TypeKind.OTHER
        && sourceKind != TypeKind.ENUM) {
      return context != CastContext.IMPLICIT
          || getPrecedence(sourceKind) <= getPrecedence(targetKind);
    } else if (context == CastContext.IMPLICIT) {
      return false;
    } else if (targetKind.isText()
        || (sourceKind == targetKind
            && ArrayTextCodec.isArray(sourceType) == ArrayTextCodec.isArray(targetType))) {
      return true;
    } else if (targetKind == TypeKind.TIME
        && (sourceKind == TypeKind.INTERVAL
            || (isDateOrTimestamp(sourceKind) && sourceKind != TypeKind.DATE))) {
      return true;
    } else if (sourceKind.isText()) {
      // Files lack these types, so text is assignable to them.
      return context == CastContext.EXPLICIT
          || targetKind == TypeKind.ENUM
          || targetKind == TypeKind.OTHER
          || targetKind == TypeKind.UUID;
    }
    return context == CastContext.EXPLICIT
        && ((sourceKind == TypeKind.INT && targetKind == TypeKind.BOOLEAN)
            || (sourceKind == TypeKind.BOOLEAN && targetKind == TypeKind.INT)
            || (sourceType.name().equals("jsonb")
                && (targetKind.isNumber() || targetKind == TypeKind.BOOLEAN)));
  }

  /**
   * Returns whether the cast is implemented in Java. Most OTHER types can be parsed or converted
   * only by their own site.
   */
  static boolean isImplemented(DataType sourceType, DataType targetType) {
    if (sourceType.kind() != TypeKind.OTHER && targetType.kind() != TypeKind.OTHER) {
      return true;
    }
    return targetType.kind().isText()
        || isSameBaseType(sourceType, targetType)
        || (JsonTypes.isJsonb(sourceType) && targetType.kind() != TypeKind.OTHER)
        || (isSupportedInJava(sourceType)
            && isSupportedInJava(targetType)
            && (targetType.kind() == TypeKind.OTHER || !ArrayTextCodec.isArray(sourceType)));
  }

  private static boolean isSupportedInJava(DataType type) {
    return type.kind().isText() || JsonTypes.isJson(type) || ArrayTextCodec.isReadable(type);
  }

  static boolean canFail(DataType sourceType, DataType targetType) {
    TypeKind sourceKind = sourceType.kind();
    TypeKind targetKind = targetType.kind();
    if (targetKind.isText()
        || (JsonTypes.isNestedText(sourceType) && JsonTypes.isJson(targetType))
        || (RecordTypes.hasRecords(sourceType) && RecordTypes.hasRecords(targetType))
        || sourceKind == TypeKind.BOOLEAN
        || (sourceKind == TypeKind.INT && targetKind == TypeKind.BOOLEAN)) {
      return false;
    } else if (sourceKind.isInteger() && targetKind.isInteger()) {
      return getPrecedence(sourceKind) > getPrecedence(targetKind);
    } else if (sourceKind.isFixedPoint() && targetKind == TypeKind.DECIMAL) {
      int carry = targetType.scale() < sourceType.scale() ? 1 : 0;
      return DecimalTypes.getIntegerDigits(sourceType) + carry
          > DecimalTypes.getIntegerDigits(targetType);
    } else if (sourceKind.isFixedPoint() && targetKind.isInteger()) {
      return DecimalTypes.getIntegerDigits(sourceType) >= DecimalTypes.getIntegerDigits(targetType);
    } else if (sourceKind.isFixedPoint() || sourceKind == TypeKind.REAL) {
      return !(targetKind.isFloat()
          || (targetKind == TypeKind.NUMERIC && sourceKind != TypeKind.REAL));
    }
    return !isDateOrTimestamp(sourceKind)
        && sourceKind != TypeKind.TIME
        && sourceKind != TypeKind.INTERVAL
        && !sourceType.equals(targetType);
  }

  static Object castValue(Object value, DataType sourceType, DataType targetType, ZoneId zone) {
    TypeKind kind = targetType.kind();
    if (kind.isText() && sourceType.name().equals("inet") && !value.toString().contains("/")) {
      return truncateText(value + (value.toString().contains(":") ? "/128" : "/32"), targetType);
    } else if (ArrayTextCodec.isReadable(sourceType)
        && ArrayTextCodec.isReadable(targetType)
        && !isSameBaseType(sourceType, targetType)) {
      return ArrayTextCodec.castArray((String) value, sourceType, targetType);
    } else if (kind.isText()) {
      return truncateText(
          value instanceof String || value instanceof Boolean
              ? value.toString()
              : ScalarValues.formatValue(value, sourceType, zone),
          targetType);
    } else if (JsonTypes.isJsonb(sourceType) && (kind.isNumber() || kind == TypeKind.BOOLEAN)) {
      return JsonFunctions.castScalar((String) value, targetType);
    } else if (value instanceof String text) {
      return isSameBaseType(sourceType, targetType) && kind != TypeKind.ENUM
          ? text
          : ScalarValues.parseValue(text, targetType, zone);
    } else if (!isCastAllowed(sourceType, targetType, CastContext.EXPLICIT)) {
      throw createCannotCastError(sourceType, targetType);
    }
    return switch (kind) {
      case BOOLEAN -> value instanceof Long number ? (Object) (number != 0) : value;
      case SMALLINT, INT, BIGINT -> toInteger(value, targetType);
      case DECIMAL, NUMERIC -> toDecimal(toBigDecimal(value), targetType);
      case REAL -> toReal((Number) value);
      case DOUBLE ->
          value instanceof BigDecimal decimal
              ? NumberTextCodec.parseFloat(decimal.toString(), targetType)
              : (Object) ((Number) value).doubleValue();
      case DATE ->
          value instanceof LocalDate ? value : DateTimes.toLocalDateTime(value, zone).toLocalDate();
      case TIMESTAMP -> DateTimes.toLocalDateTime(value, zone);
      case TIMESTAMPTZ ->
          value instanceof Instant
              ? value
              : DateTimes.toInstant(DateTimes.toLocalDateTime(value, zone), zone);
      case TIME -> toTime(value, zone);
      case INTERVAL ->
          value instanceof LocalTime time ? new Interval(0, 0, DateTimes.toMicros(time)) : value;
      default -> value;
    };
  }

  static SetwiseException createCannotCastError(DataType sourceType, DataType targetType) {
    return new SetwiseException(
        SqlState.CANNOT_COERCE, "cannot cast type " + sourceType + " to " + targetType);
  }

  private static Object toTime(Object value, ZoneId zone) {
    if (value instanceof Interval interval) {
      return DateTimes.createTime(Math.floorMod(interval.micros(), DateTimes.MICROS_PER_DAY));
    } else if (DateTimes.isInfinite(value)) {
      throw FunctionErrors.createTimeOutOfRangeError(DataType.TIME);
    }
    return value instanceof LocalTime
        ? value
        : DateTimes.toLocalDateTime(value, zone).toLocalTime();
  }

  private static long toInteger(Object value, DataType targetType) {
    switch (value) {
      case Boolean booleanValue -> {
        return booleanValue ? 1 : 0;
      }
      case Long number -> {
        return checkIntegerRange(number, targetType);
      }
      case BigDecimal decimal -> {
        BigInteger rounded = decimal.setScale(0, RoundingMode.HALF_UP).toBigInteger();
        if (rounded.bitLength() < Long.SIZE) {
          return checkIntegerRange(rounded.longValue(), targetType);
        }
      }
      default -> {
        double rounded = Math.rint(((Number) value).doubleValue());
        if (rounded >= -0x1p63 && rounded < 0x1p63) {
          return checkIntegerRange((long) rounded, targetType);
        }
      }
    }
    throw FunctionErrors.createOutOfRangeError(targetType);
  }

  static long checkIntegerRange(long value, DataType type) {
    if ((type.kind() == TypeKind.INT && value != (int) value)
        || (type.kind() == TypeKind.SMALLINT && value != (short) value)) {
      throw FunctionErrors.createOutOfRangeError(type);
    }
    return value;
  }

  private static Object toReal(Number value) {
    if (value instanceof BigDecimal) {
      return NumberTextCodec.parseFloat(value.toString(), DataType.REAL);
    }
    float floatValue = value.floatValue();
    double doubleValue = value.doubleValue();
    if ((Float.isInfinite(floatValue) && Double.isFinite(doubleValue))
        || (floatValue == 0 && doubleValue != 0)) {
      throw FunctionErrors.createOutOfRangeError(DataType.REAL);
    }
    return floatValue;
  }

  /**
   * Converts {@code number} to a decimal. A float keeps only the digits that its type guarantees.
   */
  static BigDecimal toBigDecimal(Object number) {
    if (number instanceof BigDecimal decimal) {
      return decimal;
    } else if (number instanceof Long integer) {
      return BigDecimal.valueOf(integer);
    }
    double value = ((Number) number).doubleValue();
    if (!Double.isFinite(value)) {
      throw FunctionErrors.createNotFiniteError(Double.toString(value));
    }
    int digits = number instanceof Float ? 6 : 15;
    return new BigDecimal(value, new MathContext(digits, RoundingMode.HALF_EVEN))
        .stripTrailingZeros();
  }

  static BigDecimal toDecimal(BigDecimal value, DataType targetType) {
    if ((value.signum() != 0 && (long) value.precision() - value.scale() > MAX_INTEGER_DIGITS)
        || value.scale() > MAX_SCALE) {
      throw FunctionErrors.createOutOfRangeError(DataType.NUMERIC);
    }
    int scale =
        targetType.kind() == TypeKind.DECIMAL ? targetType.scale() : Math.max(value.scale(), 0);
    BigDecimal rounded = value.setScale(scale, RoundingMode.HALF_UP);
    if (targetType.kind() == TypeKind.DECIMAL && rounded.precision() > targetType.precision()) {
      throw FunctionErrors.createOutOfRangeError(targetType);
    }
    return rounded;
  }

  private static String truncateText(String text, DataType targetType) {
    String truncated =
        targetType.precision() > 0 && text.length() > targetType.precision()
            ? CodePoints.sliceText(text, 0, targetType.precision())
            : text;
    return targetType.kind() == TypeKind.CHAR ? CodePoints.trimEnd(truncated, " ") : truncated;
  }

  /**
   * Applies the assignment cast of {@code text} to {@code targetType}: only trailing spaces may be
   * truncated.
   */
  static String assignText(String text, DataType targetType) {
    if (targetType.precision() > 0
        && CodePoints.countCodePoints(CodePoints.trimEnd(text, " ")) > targetType.precision()) {
      throw new SetwiseException(
          SqlState.STRING_DATA_RIGHT_TRUNCATION, "value too long for type " + targetType);
    }
    return truncateText(text, targetType);
  }
}
