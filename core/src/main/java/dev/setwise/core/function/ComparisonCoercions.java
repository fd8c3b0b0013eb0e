package dev.setwise.core.function;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Coerces the operands of a comparison to one kind, leaving a column uncast where that is exact.
 */
final class ComparisonCoercions {
  private ComparisonCoercions() {}

  static List<Expr> coerceOperands(String operator, Expr left, Expr right, ZoneId zone) {
    if (JsonTypes.isNestedText(left.type()) || JsonTypes.isNestedText(right.type())) {
      List<Expr> operands = NestedTextCoercions.coerceComparedOperands(left, right, zone);
      left = operands.get(0);
      right = operands.get(1);
    }
    Expr leftOperand = coerceUntyped(DecimalTypes.removeWideningCast(left), right.type(), zone);
    Expr rightOperand = coerceUntyped(DecimalTypes.removeWideningCast(right), left.type(), zone);
    leftOperand = coerceLiteral(leftOperand, rightOperand.type(), zone);
    rightOperand = coerceLiteral(rightOperand, leftOperand.type(), zone);
    DataType leftType = leftOperand.type();
    DataType rightType = rightOperand.type();
    if (containsJson(leftType) || containsJson(rightType) || !areRecordsComparable(left, right)) {
      throw createUndefinedOperatorError(operator, leftOperand, rightOperand);
    } else if (leftType.kind().isFixedPoint() && rightType.kind().isFixedPoint()) {
      return List.of(leftOperand, rightOperand);
    } else if (leftType.kind() == TypeKind.ENUM || rightType.kind() == TypeKind.ENUM) {
      if (leftType.labels().equals(rightType.labels()) && leftType.kind() == rightType.kind()) {
        // One server's enum is text on another server.
        return List.of(leftOperand, Coercions.castImplicitly(rightOperand, leftType, zone));
      }
    } else if (Casts.isSameBaseType(leftType, rightType)) {
      return List.of(leftOperand, rightOperand);
    }
    DataType common = findComparisonType(leftType, rightType);
    if (common == null) {
      throw createUndefinedOperatorError(operator, leftOperand, rightOperand);
    }
    return List.of(toKind(leftOperand, common, zone), toKind(rightOperand, common, zone));
  }

  private static boolean containsJson(DataType type) {
    return RecordTypes.anyComponentMatches(type, component -> component.name().equals("json"));
  }

  /**
   * Two records are compared by sort keys, which requires their fields to have the same encoding.
   */
  private static boolean areRecordsComparable(Expr left, Expr right) {
    return !RecordTypes.hasRecords(left.type())
        || !RecordTypes.hasRecords(right.type())
        || RecordTypes.findWiderType(left.type(), right.type(), SortKeys::findCommonKeyType)
            != null;
  }

  private static Expr toKind(Expr operand, DataType type, ZoneId zone) {
    return operand.type().kind() == type.kind() && type.kind() != TypeKind.OTHER
        ? operand
        : Coercions.castExplicitly(operand, type, zone);
  }

  private static @Nullable DataType findComparisonType(DataType leftType, DataType rightType) {
    TypeKind leftKind = leftType.kind() == TypeKind.ENUM ? TypeKind.TEXT : leftType.kind();
    TypeKind rightKind = rightType.kind() == TypeKind.ENUM ? TypeKind.TEXT : rightType.kind();
    if (leftKind.isText() && rightKind.isText()) {
      // In a comparison with char, varchar is coerced to char and text is not.
      boolean padded =
          leftKind != rightKind && (leftKind == TypeKind.CHAR ? rightType : leftType).isVarchar();
      return padded ? DataType.ofChar(0) : DataType.TEXT;
    } else if (leftKind.isNumber() && rightKind.isNumber()) {
      return leftKind.isFloat() || rightKind.isFloat() ? DataType.DOUBLE : DataType.NUMERIC;
    } else if (ArrayTextCodec.isArray(leftType) && ArrayTextCodec.isArray(rightType)) {
      return ArrayTextCodec.getElementType(leftType)
              .equals(ArrayTextCodec.getElementType(rightType))
          ? leftType
          : null;
    } else if (Casts.isCastAllowed(leftType, rightType, Casts.CastContext.IMPLICIT)) {
      return rightType;
    }
    return Casts.isCastAllowed(rightType, leftType, Casts.CastContext.IMPLICIT) ? leftType : null;
  }

  private static Expr coerceUntyped(Expr operand, DataType otherType, ZoneId zone) {
    return operand.type().kind() == TypeKind.UNKNOWN
        ? Coercions.castImplicitly(operand, Coercions.removeModifiers(otherType), zone)
        : operand;
  }

  /** Coerces a literal to the other operand's kind, if that preserves the comparison's result. */
  private static Expr coerceLiteral(Expr operand, DataType otherType, ZoneId zone) {
    if (!(operand instanceof Literal constant)) {
      return operand;
    }
    Object value = constant.value();
    TypeKind kind = operand.type().kind();
    if (value == null) {
      return findComparisonType(operand.type(), otherType) == null
          ? operand
          : Literal.ofNull(otherType);
    } else if (kind == TypeKind.NUMERIC && otherType.kind().isFixedPoint()) {
      return ScalarValues.toLiteral(value);
    } else if (kind == TypeKind.TIMESTAMP && otherType.kind() == TypeKind.DATE) {
      Object day = ScalarValues.convertLosslessly(value, DataType.DATE);
      return day == null ? operand : new Literal(DataType.DATE, day);
    } else if (kind == TypeKind.TIMESTAMPTZ
        && (otherType.kind() == TypeKind.TIMESTAMP || otherType.kind() == TypeKind.DATE)
        && zone.getRules().isFixedOffset()) {
      return coerceLiteral(
          Coercions.castExplicitly(operand, DataType.TIMESTAMP, zone), otherType, zone);
    } else if (kind == TypeKind.TEXT
        && otherType.kind() == TypeKind.CHAR
        && !value.toString().endsWith(" ")) {
      return new Literal(DataType.ofChar(0), value);
    }
    return operand;
  }

  private static SetwiseException createUndefinedOperatorError(
      String operator, Expr left, Expr right) {
    return new SetwiseException(
            SqlState.UNDEFINED_FUNCTION,
            "operator does not exist: " + left.type() + " " + operator + " " + right.type())
        .withHint("Cast one side to the type of the other.");
  }
}
