package dev.setwise.core.function;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** PostgreSQL's type coercion rules for expressions. */
public final class Coercions {
  /**
   * The assignment cast of text: a value that is too long is an error, whereas an explicit cast
   * truncates it.
   */
  public static final String ASSIGN_TEXT = "fit";

  /** A cast between text and TIMESTAMPTZ, with the zone as its second argument. */
  public static final String CAST_IN_ZONE = "cast_in_zone";

  private Coercions() {}

  /**
   * Returns the type with the lower-case {@code name}, such as "double precision" or "integer[]".
   */
  public static DataType resolveTypeName(String name, List<Integer> modifiers) {
    DataType type = TypeNames.findType(name, modifiers);
    if (type == null) {
      throw createUndefinedTypeError(name);
    }
    return type;
  }

  public static SetwiseException createUndefinedTypeError(String name) {
    return new SetwiseException(
        SqlState.UNDEFINED_OBJECT, "type " + FunctionErrors.quoteValue(name) + " does not exist");
  }

  /**
   * Builds a cast to the type {@code name}. It also applies the {@code modifiers} that a {@link
   * DataType} does not represent: the fractional seconds precision of a time, the precision and
   * scale of a numeric wider than a DECIMAL, and the modifiers of an array's elements.
   */
  public static Expr castExplicitly(Expr value, String name, List<Integer> modifiers, ZoneId zone) {
    DataType type = resolveTypeName(name, modifiers);
    Expr cast = castExplicitly(value, type, zone);
    if (modifiers.isEmpty()) {
      return cast;
    }
    if (ArrayTextCodec.isReadable(type)) {
      Literal elementName = Literal.of(name.substring(0, name.length() - "[]".length()));
      return ExprEvaluator.foldConstants(
          Call.of(
              "cast_elements", type, cast, elementName, ArrayTextCodec.createLiteral(modifiers)));
    }
    Literal precision = new Literal(DataType.INT, (long) modifiers.get(0));
    return switch (type.kind()) {
      case NUMERIC -> {
        long scale = modifiers.size() > 1 ? modifiers.get(1) : 0;
        yield Call.of("to_precision", type, cast, precision, new Literal(DataType.INT, scale));
      }
      case TIME, TIMESTAMP, TIMESTAMPTZ, INTERVAL ->
          modifiers.get(0) >= 6 ? cast : Call.of("round_seconds", type, cast, precision);
      default -> cast;
    };
  }

  /**
   * Returns the common type of the results of a construct such as CASE, UNION, COALESCE or VALUES.
   */
  public static DataType findCommonType(List<Expr> exprs, String construct) {
    DataType common = null;
    boolean untyped = false;
    boolean hasNonFiniteText = false;
    for (Expr expr : exprs) {
      DataType type = expr.type();
      if (type.kind() == TypeKind.UNKNOWN) {
        untyped |= !(expr instanceof Literal constant && constant.value() == null);
        hasNonFiniteText |=
            expr instanceof Literal(_, String text) && findNonFiniteName(text) != null;
      } else if (common == null) {
        common = type;
      } else {
        DataType wider = findWiderType(common, type);
        if (wider == null) {
          throw new SetwiseException(
              SqlState.DATATYPE_MISMATCH,
              construct + " types " + common + " and " + type + " cannot be matched");
        }
        common = wider;
      }
    }
    if (hasNonFiniteText
        && common != null
        && (common.kind() == TypeKind.NUMERIC || common.kind() == TypeKind.DECIMAL)) {
      return DataType.SITE_NUMERIC;
    }
    return common == null ? DataType.TEXT : untyped ? widenType(common) : common;
  }

  /** Returns the output text of a numeric NaN or infinity, or null for any other {@code text}. */
  private static @Nullable String findNonFiniteName(String text) {
    return switch (text.length() > 20 ? "" : text.strip().toLowerCase(Locale.ROOT)) {
      case "nan" -> "NaN";
      case "inf", "+inf", "infinity", "+infinity" -> "Infinity";
      case "-inf", "-infinity" -> "-Infinity";
      default -> null;
    };
  }

  private static boolean widensToSiteNumeric(DataType sourceType, DataType targetType) {
    return targetType.equals(DataType.SITE_NUMERIC)
        && sourceType.kind().isNumber()
        && !sourceType.kind().isFloat();
  }

  private static @Nullable DataType findWiderType(DataType a, DataType b) {
    if (a.equals(b)) {
      return a;
    } else if (widensToSiteNumeric(a, b) || widensToSiteNumeric(b, a)) {
      return DataType.SITE_NUMERIC;
    } else if (a.kind() == TypeKind.ENUM || b.kind() == TypeKind.ENUM) {
      // The same enum type may have different labels, or none, on another server.
      boolean textual = isTextual(a.kind()) && isTextual(b.kind());
      return a.kind() == b.kind() && a.labels().equals(b.labels())
          ? a
          : textual ? DataType.TEXT : null;
    } else if (a.kind() == TypeKind.OTHER) {
      return RecordTypes.findWiderType(a, b, Coercions::findWiderType);
    } else if (Casts.getCategory(a.kind()) != Casts.getCategory(b.kind())) {
      return null;
    }
    DataType higher = Casts.getPrecedence(a.kind()) >= Casts.getPrecedence(b.kind()) ? a : b;
    if (higher.kind() == TypeKind.DECIMAL && b.kind() != TypeKind.NUMERIC) {
      return DecimalTypes.of(
          Math.max(DecimalTypes.getIntegerDigits(a), DecimalTypes.getIntegerDigits(b)),
          Math.max(a.scale(), b.scale()));
    }
    return widenType(higher);
  }

  private static DataType widenType(DataType type) {
    return type.isVarchar() ? DataType.ofVarchar(0) : removeModifiers(type);
  }

  private static boolean isTextual(TypeKind kind) {
    return kind.isText() || kind == TypeKind.ENUM;
  }

  /** Returns {@code type} without a limit on length, precision or scale. */
  static DataType removeModifiers(DataType type) {
    return switch (type.kind()) {
      case DECIMAL -> DataType.NUMERIC;
      case TEXT, UNKNOWN -> DataType.TEXT;
      case CHAR -> DataType.ofChar(0);
      default -> type;
    };
  }

  /** Builds the implicit cast of {@code value} to {@code targetType}. */
  public static Expr castImplicitly(Expr value, DataType targetType, ZoneId zone) {
    DataType sourceType = value.type();
    boolean isEnumLabel = sourceType.kind() == TypeKind.ENUM && isTextual(targetType.kind());
    if (!isEnumLabel
        && !widensToSiteNumeric(sourceType, targetType)
        && !Casts.isCastAllowed(sourceType, targetType, Casts.CastContext.IMPLICIT)) {
      throw new SetwiseException(
          SqlState.DATATYPE_MISMATCH, "expected type " + targetType + ", not " + sourceType);
    }
    return buildConversion(value, targetType, zone);
  }

  /** Builds the explicit cast of {@code value} to {@code targetType}. */
  public static Expr castExplicitly(Expr value, DataType targetType, ZoneId zone) {
    if (!Casts.isCastAllowed(value.type(), targetType, Casts.CastContext.EXPLICIT)) {
      throw Casts.createCannotCastError(value.type(), targetType);
    }
    return buildConversion(value, targetType, zone);
  }

  /** Builds the assignment cast that INSERT applies for a column of {@code targetType}. */
  public static Expr castForAssignment(Expr value, DataType targetType, ZoneId zone) {
    DataType sourceType = value.type();
    if (sourceType.equals(DataType.SITE_NUMERIC) && targetType.kind().isNumber()) {
      throw FunctionErrors.createNotFiniteError("NaN or infinite in a write");
    }
    if (!Casts.isCastAllowed(sourceType, targetType, Casts.CastContext.ASSIGNMENT)) {
      throw new SetwiseException(
              SqlState.DATATYPE_MISMATCH,
              "cannot assign type " + sourceType + " to a column of type " + targetType)
          .withHint("Cast the expression.");
    }
    boolean fits =
        sourceType.kind().isText()
            && sourceType.precision() > 0
            && sourceType.precision() <= targetType.precision();
    if (!targetType.kind().isText() || targetType.precision() == 0 || fits) {
      return buildConversion(value, targetType, zone);
    }
    return ExprEvaluator.foldConstants(
        Call.of(ASSIGN_TEXT, targetType, buildConversion(value, DataType.TEXT, zone)));
  }

  private static Expr buildConversion(Expr value, DataType targetType, ZoneId zone) {
    DataType sourceType = value.type();
    if (sourceType.equals(targetType)) {
      return value;
    } else if (value instanceof Literal constant && constant.value() == null) {
      return Literal.ofNull(targetType);
    } else if (sourceType.kind() == TypeKind.UNKNOWN) {
      return coerceUntyped(value, targetType, zone);
    } else if (widensToSiteNumeric(sourceType, targetType)) {
      Expr text = buildConversion(value, DataType.TEXT, zone);
      return text instanceof Literal literal
          ? new Literal(targetType, literal.value())
          : Call.of(Call.CAST, targetType, text);
    } else if (value instanceof Call call
        && call.hasName("array")
        && ArrayTextCodec.isArray(targetType)) {
      return new Call(
          "array",
          Exprs.mapAll(
              call.args(), e -> castExplicitly(e, ArrayTextCodec.getElementType(targetType), zone)),
          targetType);
    }
    boolean fromInstant = sourceType.kind() == TypeKind.TIMESTAMPTZ;
    if (!fromInstant && targetType.kind() != TypeKind.TIMESTAMPTZ) {
      return ExprEvaluator.foldConstants(Call.of(Call.CAST, targetType, value));
    }
    Literal zoneName = TimeZones.toLiteral(zone);
    if (targetType.kind().isText()) {
      return buildConversion(
          Call.of(CAST_IN_ZONE, DataType.TEXT, value, zoneName), targetType, zone);
    } else if (sourceType.kind().isText()) {
      return ExprEvaluator.foldConstants(
          Call.of(CAST_IN_ZONE, targetType, buildConversion(value, DataType.TEXT, zone), zoneName));
    }
    return fromInstant
        ? buildConversion(buildAtTimeZone(zoneName, value), targetType, zone)
        : buildAtTimeZone(zoneName, buildConversion(value, DataType.TIMESTAMP, zone));
  }

  /** Returns the name of {@code zone} in PostgreSQL. */
  public static String getZoneName(ZoneId zone) {
    return String.valueOf(TimeZones.toLiteral(zone).value());
  }

  /** Builds AT TIME ZONE. In UTC, a second conversion cancels the first. */
  static Expr buildAtTimeZone(Expr zone, Expr value) {
    if (value instanceof Call inner
        && inner.hasName("timezone")
        && inner.getArgument(0).equals(zone)
        && zone.equals(Literal.of("UTC"))) {
      return inner.getArgument(1);
    }
    DataType type =
        value.type().kind() == TypeKind.TIMESTAMP ? DataType.TIMESTAMPTZ : DataType.TIMESTAMP;
    return ExprEvaluator.foldConstants(Call.of("timezone", type, zone, value));
  }

  private static Expr coerceUntyped(Expr value, DataType targetType, ZoneId zone) {
    if (value instanceof Param param) {
      // A parameter is read without modifiers, so that the cast, not the binding, rounds or
      // truncates it.
      return buildConversion(
          new Param(param.name(), removeModifiers(targetType)), targetType, zone);
    }
    if (!(value instanceof Literal constant && constant.value() instanceof String text)) {
      return Exprs.buildCast(Exprs.buildCast(value, DataType.TEXT), targetType);
    }
    if (targetType.equals(DataType.SITE_NUMERIC)) {
      String name = findNonFiniteName(text);
      return name != null
          ? new Literal(targetType, name)
          : buildConversion(coerceUntyped(value, DataType.NUMERIC, zone), targetType, zone);
    }
    if (Casts.isDateOrTimestamp(targetType.kind())) {
      String keyword = CodePoints.trimSpace(text).toLowerCase(Locale.ROOT);
      long days = List.of("yesterday", "today", "tomorrow").indexOf(keyword) - 1L;
      if (keyword.equals("now")) {
        return buildConversion(Param.NOW, targetType, zone);
      } else if (days >= -1) {
        Expr today = buildConversion(Param.NOW, DataType.DATE, zone);
        return buildConversion(
            Call.of("+", DataType.DATE, today, new Literal(DataType.INT, days)), targetType, zone);
      }
    }
    return new Literal(
        targetType, ScalarValues.castValue(text, DataType.UNKNOWN, targetType, zone));
  }

  /**
   * Builds a comparison. {@code operator} is one of {@link Call#COMPARISONS}, or {@link
   * Call#IS_NOT_DISTINCT_FROM}.
   */
  public static Expr buildComparison(String operator, Expr left, Expr right, ZoneId zone) {
    return new Call(
        operator,
        ComparisonCoercions.coerceOperands(operator, left, right, zone),
        DataType.BOOLEAN);
  }

  /** Builds an IN predicate over the list {@code items}. */
  public static Expr buildInList(Expr value, List<Expr> items, ZoneId zone) {
    if (items.isEmpty()) {
      return Literal.FALSE;
    }
    Expr operand =
        value.type().kind() == TypeKind.UNKNOWN
            ? buildConversion(value, removeModifiers(findCommonType(items, "IN")), zone)
            : value;
    // Items that coerce the operand to different types form separate lists.
    Map<Expr, List<Expr>> lists = new LinkedHashMap<>();
    for (Expr item : items) {
      boolean isRealList = operand.type().kind() == TypeKind.REAL && items.size() > 1;
      Expr coercedItem =
          isRealList
                  && item instanceof Literal
                  && Casts.isCastAllowed(item.type(), DataType.REAL, Casts.CastContext.IMPLICIT)
              ? buildConversion(item, DataType.REAL, zone)
              : item;
      List<Expr> pair = ComparisonCoercions.coerceOperands("=", operand, coercedItem, zone);
      lists.computeIfAbsent(pair.get(0), side -> new ArrayList<>(List.of(side))).add(pair.get(1));
    }
    List<Expr> predicates = new ArrayList<>();
    for (List<Expr> args : lists.values()) {
      predicates.add(new Call(args.size() == 2 ? "=" : Call.IN, args, DataType.BOOLEAN));
    }
    return Exprs.buildOr(predicates);
  }
}
