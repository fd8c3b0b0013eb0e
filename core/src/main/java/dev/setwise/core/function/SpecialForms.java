package dev.setwise.core.function;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The functions whose typing rules a signature cannot express. */
final class SpecialForms {
  /** Matches the opaque types for which PostgreSQL defines no {@code ||} operator. */
  private static final Pattern TEXT_CONCATENATED_TYPES =
      Pattern.compile(
          "json|xml|inet|cidr|macaddr8?|money|oid|reg\\w+|timetz|time(\\(\\d\\))? with time zone"
              + "|point|line|lseg|box|path|polygon|circle|\\w+range");

  private SpecialForms() {}

  /** Builds the call, or returns null if {@code name} is an ordinary function. */
  static @Nullable Expr buildSpecialForm(String name, List<Expr> args, ZoneId zone) {
    Expr form = NestedTextCoercions.buildCall(name, args, zone);
    form = form != null ? form : new JsonForms(zone).buildForm(name, args);
    form = form != null ? form : ArrayForms.buildForm(name, args, zone);
    if (form != null) {
      return form;
    }
    int count = args.size();
    return switch (name) {
      case "coalesce", "greatest", "least" ->
          count == 0 ? null : buildCommonTypeCall(name, args, zone);
      case "nvl" -> count == 2 ? buildCommonTypeCall(Call.COALESCE, args, zone) : null;
      case "nvl2" ->
          count == 3
              ? buildCase(
                  List.of(Exprs.buildIsNotNull(coerceUntypedToText(args.get(0), zone))),
                  args.subList(1, 3),
                  zone)
              : null;
      case "nullif" -> count == 2 ? buildNullIf(args.get(0), args.get(1), zone) : null;
      case "decode" -> count > 2 ? buildDecode(args, zone) : null;
      case "concat", "concat_ws", "format", "row_text" ->
          count < (name.equals("concat_ws") ? 2 : 1)
              ? null
              : new Call(
                  name, Exprs.mapAll(args, arg -> buildOutputText(arg, zone)), DataType.TEXT);
      case "shown" -> count == 1 ? buildOutputText(args.get(0), zone) : null;
      case "array" -> buildArray(args, zone);
      case "::bpchar[]" -> count == 1 ? castToCharArray(args.get(0)) : null;
      case "num_nulls", "num_nonnulls" -> count == 0 ? null : buildNullCount(name, args, zone);
      case "= any" -> count == 2 ? buildEqualsAny(args.get(0), args.get(1), zone) : null;
      default -> count == 1 ? castByName(name, args.get(0), zone) : null;
    };
  }

  /** Returns {@code args} with canonical unit names and with defaults filled in. */
  static List<Expr> canonicalizeArguments(String name, List<Expr> args) {
    List<Expr> canonicalArgs = new ArrayList<>(ArrayForms.coerceUntypedArray(name, args));
    if (name.equals("make_interval")) {
      while (canonicalArgs.size() < 7) {
        canonicalArgs.add(new Literal(DataType.INT, 0L));
      }
    } else if ((name.equals("extract") || name.equals("date_trunc"))
        && !args.isEmpty()
        && args.get(0) instanceof Literal unit
        && unit.value() instanceof String unitName) {
      canonicalArgs.set(0, Literal.of(DateTimeUnits.canonicalizeUnit(unitName)));
    } else if (args.size() == 2
        && (List.of("@>", "<@", "&&").contains(name)
            || (List.of("||", "array_cat").contains(name)
                && args.stream().anyMatch(arg -> ArrayTextCodec.isArray(arg.type()))))) {
      for (int i = 0; i < 2; i++) {
        if (args.get(i).type().kind() == TypeKind.UNKNOWN) {
          canonicalArgs.set(
              i, Coercions.castImplicitly(args.get(i), args.get(1 - i).type(), ZoneOffset.UTC));
        }
      }
    } else if (args.size() == 2 && name.equals("||")) {
      requireTextConcatenation(args.get(0).type(), args.get(1).type());
      requireTextConcatenation(args.get(1).type(), args.get(0).type());
    }
    return canonicalArgs;
  }

  /**
   * Rejects a {@code ||} that PostgreSQL may resolve to the opaque type's own operator, as it does
   * for tsvector, hstore or bit with an untyped operand, and for ltree with a text operand.
   */
  private static void requireTextConcatenation(DataType type, DataType otherType) {
    if (type.kind() == TypeKind.OTHER
        && !type.name().equals("jsonb")
        && !TEXT_CONCATENATED_TYPES.matcher(type.name()).matches()
        && (otherType.kind() == TypeKind.UNKNOWN || type.name().endsWith("ltree"))) {
      throw FunctionErrors.createUnsupportedError("the operator || of type " + type)
          .withHint("To concatenate text, cast the operand to text.");
    }
  }

  private static @Nullable Expr castByName(String name, Expr value, ZoneId zone) {
    DataType type = name.equals("char") ? null : TypeNames.findType(name, List.of());
    return type == null ? null : Coercions.castExplicitly(value, type, zone);
  }

  static Expr coerceUntypedToText(Expr value, ZoneId zone) {
    return value.type().kind() == TypeKind.UNKNOWN
        ? Coercions.castImplicitly(value, DataType.TEXT, zone)
        : value;
  }

  static List<Expr> coerceToCommonType(String construct, List<Expr> values, ZoneId zone) {
    DataType type = Coercions.findCommonType(values, construct.toUpperCase(Locale.ROOT));
    return Exprs.mapAll(values, value -> Coercions.castImplicitly(value, type, zone));
  }

  private static Expr buildCommonTypeCall(String name, List<Expr> args, ZoneId zone) {
    List<Expr> values = coerceToCommonType(name, args, zone);
    if (!name.equals(Call.COALESCE)) {
      // Rejects a type that has no ordering.
      ComparisonCoercions.coerceOperands("<", values.get(0), values.get(0), zone);
    }
    return values.size() == 1 ? values.get(0) : new Call(name, values, values.get(0).type());
  }

  /** Builds a CASE. {@code results} has one more element than {@code conditions}, for ELSE. */
  private static Expr buildCase(List<Expr> conditions, List<Expr> results, ZoneId zone) {
    List<Expr> values = coerceToCommonType(Call.CASE, results, zone);
    List<Expr> args = new ArrayList<>();
    for (int i = 0; i < conditions.size(); i++) {
      args.add(conditions.get(i));
      args.add(values.get(i));
    }
    args.add(values.get(conditions.size()));
    return new Call(Call.CASE, args, values.get(0).type());
  }

  private static Expr buildNullIf(Expr value, Expr other, ZoneId zone) {
    Call condition = (Call) Coercions.buildComparison("=", value, other, zone);
    TypeKind kind = value.type().kind();
    boolean promoted =
        kind == TypeKind.UNKNOWN || (kind.isNumber() && !other.type().kind().isInteger());
    Expr result =
        value.type().isVarchar() && other.type().kind() != TypeKind.CHAR
            ? Coercions.castImplicitly(value, DataType.TEXT, zone)
            : value;
    if (promoted && kind != TypeKind.REAL) {
      // PostgreSQL returns the type in which the first operand is compared.
      result =
          kind.isInteger() && other.type().kind() == TypeKind.DECIMAL
              ? DecimalTypes.castToNarrowestDecimal(value)
              : condition.getArgument(0);
    }
    return Call.of(Call.CASE, result.type(), condition, Literal.ofNull(result.type()), result);
  }

  private static Expr buildNullCount(String name, List<Expr> args, ZoneId zone) {
    Expr sum = Literal.of(0);
    for (Expr arg : args) {
      Expr condition = Exprs.buildIsNull(coerceUntypedToText(arg, zone));
      Expr counted = name.equals("num_nulls") ? condition : Exprs.buildNot(condition);
      sum = Call.of("+", DataType.INT, sum, Coercions.castExplicitly(counted, DataType.INT, zone));
    }
    return sum;
  }

  /** Builds Oracle's DECODE, under which NULL matches NULL. */
  private static Expr buildDecode(List<Expr> args, ZoneId zone) {
    List<Expr> conditions = new ArrayList<>();
    List<Expr> results = new ArrayList<>();
    for (int i = 1; i + 1 < args.size(); i += 2) {
      boolean isNonNullLiteral =
          args.get(i) instanceof Literal constant && constant.value() != null;
      conditions.add(
          Coercions.buildComparison(
              isNonNullLiteral ? "=" : Call.IS_NOT_DISTINCT_FROM, args.get(0), args.get(i), zone));
      results.add(args.get(i + 1));
    }
    results.add(
        args.size() % 2 == 0 ? args.get(args.size() - 1) : Literal.ofNull(DataType.UNKNOWN));
    return buildCase(conditions, results, zone);
  }

  /**
   * Builds the output text of {@code value}, which for a few types differs from the cast to text.
   */
  private static Expr buildOutputText(Expr value, ZoneId zone) {
    DataType type = value.type();
    if (type.kind() == TypeKind.BOOLEAN || type.kind() == TypeKind.OTHER) {
      return Call.of("shown", DataType.TEXT, value);
    }
    Expr text =
        type.kind() == TypeKind.TEXT ? value : Coercions.castExplicitly(value, DataType.TEXT, zone);
    return type.kind() == TypeKind.CHAR && type.precision() > 0
        ? FunctionResolver.resolveCall("rpad", List.of(text, Literal.of(type.precision())), zone)
        : text;
  }

  /** Casts a {@code text[]} to {@code bpchar[]}, whose elements keep their trailing spaces. */
  private static Expr castToCharArray(Expr array) {
    return ExprEvaluator.foldConstants(
        Call.of(Call.CAST, ArrayTextCodec.getArrayType(DataType.ofChar(0)), array));
  }

  private static Expr buildArray(List<Expr> items, ZoneId zone) {
    // Among text types, the first typed element determines the element type.
    boolean isCharArray =
        items.stream()
            .map(item -> item.type().kind())
            .filter(kind -> kind != TypeKind.UNKNOWN)
            .limit(1)
            .anyMatch(kind -> kind == TypeKind.CHAR);
    if (isCharArray) {
      return castToCharArray(
          buildArray(
              Exprs.mapAll(
                  items,
                  item -> item.type().kind() == TypeKind.CHAR ? buildOutputText(item, zone) : item),
              zone));
    }
    DataType element = Coercions.removeModifiers(Coercions.findCommonType(items, "ARRAY"));
    if (items.isEmpty()) {
      return new Literal(ArrayTextCodec.getArrayType(element), "{}");
    }
    return new Call(
        ArrayTextCodec.isArray(element) ? "nested_array" : "array",
        Exprs.mapAll(items, item -> Coercions.castImplicitly(item, element, zone)),
        ArrayTextCodec.getArrayType(element));
  }

  /** Coerces the arrays and scalars in {@code args} to one element type. */
  static List<Expr> unifyElementTypes(List<Expr> args, ZoneId zone) {
    List<Expr> items =
        Exprs.mapAll(
            args,
            arg ->
                ArrayTextCodec.isArray(arg.type())
                    ? new Column("", ArrayTextCodec.getElementType(arg.type()))
                    : arg);
    DataType item = Coercions.removeModifiers(Coercions.findCommonType(items, "ARRAY"));
    return Exprs.mapAll(
        args,
        arg -> {
          if (!ArrayTextCodec.isArray(arg.type())) {
            boolean isPadded = item.kind() == TypeKind.CHAR && arg.type().kind() == TypeKind.CHAR;
            return isPadded ? arg : Coercions.castImplicitly(arg, item, zone);
          }
          boolean hasElementType = ArrayTextCodec.getElementType(arg.type()).equals(item);
          return hasElementType
              ? arg
              : Coercions.castExplicitly(arg, ArrayTextCodec.getArrayType(item), zone);
        });
  }

  private static Expr buildEqualsAny(Expr value, Expr arrayOperand, ZoneId zone) {
    Expr array =
        arrayOperand.type().kind() == TypeKind.UNKNOWN
            ? Coercions.castImplicitly(
                arrayOperand, ArrayTextCodec.getArrayType(value.type()), zone)
            : arrayOperand;
    if (!ArrayTextCodec.isArray(array.type())) {
      throw new SetwiseException(
          SqlState.WRONG_OBJECT_TYPE, "ANY and ALL need an array, not " + array.type());
    }
    DataType element = ArrayTextCodec.getElementType(array.type());
    if (array instanceof Call call && call.hasName("array")) {
      return Coercions.buildInList(value, call.args(), zone);
    } else if (array instanceof Literal constant
        && constant.value() instanceof String text
        && ArrayTextCodec.isReadable(array.type())) {
      List<Expr> items = new ArrayList<>();
      ArrayTextCodec.parseArray(text, element)
          .forEach(item -> items.add(new Literal(element, item)));
      return Coercions.buildInList(value, items, zone);
    }
    DataType common =
        value.type().isVarchar() && element.kind() == TypeKind.CHAR
            ? element
            : Coercions.removeModifiers(
                Coercions.findCommonType(List.of(value, new Column("", element)), "ANY"));
    return Call.ofPredicate(
        "= any",
        Coercions.castImplicitly(value, common, zone),
        common.equals(element)
            ? array
            : Coercions.castExplicitly(array, ArrayTextCodec.getArrayType(common), zone));
  }
}
