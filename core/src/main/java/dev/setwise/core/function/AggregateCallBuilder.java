package dev.setwise.core.function;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.FunctionSignature;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.util.List;
import java.util.function.Function;

/** Lowers one aggregate or window function to the primitive ones that sites execute. */
final class AggregateCallBuilder {
  private final boolean distinct;
  private final List<SortKey> order;
  private final ZoneId zone;
  private final Function<AggregateCall, Column> register;

  AggregateCallBuilder(
      boolean distinct,
      List<SortKey> order,
      ZoneId zone,
      Function<AggregateCall, Column> register) {
    this.distinct = distinct;
    this.order = order;
    this.zone = zone;
    this.register = register;
  }

  Expr buildAggregate(String name, List<Expr> rawArgs) {
    if (name.equals("count")
        && !distinct
        && rawArgs.size() == 1
        && RecordForms.isConstructor(rawArgs.getFirst())) {
      return buildUnaryAggregate(
          name, RecordForms.mapFields(rawArgs.getFirst(), _ -> Literal.of(1)));
    } else if (distinct
        && rawArgs.size() == 1
        && JsonTypes.isNestedText(rawArgs.getFirst().type())) {
      return buildUnaryAggregate(
          name, Coercions.castExplicitly(rawArgs.getFirst(), JsonTypes.JSONB, zone));
    }
    FunctionSignature signature = OverloadResolver.resolveSignature(name, rawArgs);
    List<Expr> args = FunctionResolver.coerceArguments(signature, rawArgs, zone);
    if (!signature.expansion().isEmpty()) {
      return new FunctionInliner(signature.expansion(), args, zone, this::expandCall)
          .parseExpression();
    } else if (signature.hasTrait("form")) {
      return switch (name) {
        case "mode" ->
            buildAggregate(
                "commonest",
                List.of(getOrderKey(name).column(), buildDescendingFlag(getOrderKey(name))));
        case "json_agg", "jsonb_agg", "json_object_agg", "jsonb_object_agg" ->
            new JsonForms(zone).buildAggregate(name, args, distinct, this::buildAggregate);
        case "avg" -> buildAverage(args.get(0));
        case "percentile_cont", "percentile_disc" -> buildPercentile(name, args.get(0));
        default -> buildVariance(name, args.get(0));
      };
    }
    boolean ordered = name.equals("string_agg") || name.equals("array_agg");
    if (ordered && distinct) {
      // PostgreSQL finds distinct values by sorting them, and users rely on that order.
      args.add(new Literal(DataType.BOOLEAN, !order.isEmpty() && order.get(0).descending()));
      if (name.equals("array_agg")) {
        args.add(new Literal(DataType.BOOLEAN, !order.isEmpty() && order.get(0).nullsFirst()));
      }
      return buildAggregate("sorted_" + name, args);
    }
    if (args.size() == 3 && (name.equals("lag") || name.equals("lead"))) {
      List<Expr> values =
          SpecialForms.coerceToCommonType(name, List.of(rawArgs.get(0), rawArgs.get(2)), zone);
      args = List.of(values.get(0), args.get(1), values.get(1));
    } else if (name.equals("ntile") || name.equals("nth_value")) {
      requirePositive(name, args.get(args.size() - 1));
    }
    boolean needsDistinct =
        distinct && !List.of("min", "max", "bool_and", "bool_or", "any_value").contains(name);
    DataType type = FunctionResolver.deriveResultType(signature, args);
    return register.apply(
        new AggregateCall(name, args, needsDistinct, ordered ? order : List.of(), type));
  }

  private Expr expandCall(String name, List<Expr> args) {
    return FunctionResolver.isAggregate(name)
        ? buildAggregate(name, args)
        : FunctionResolver.resolveCall(name, args, zone);
  }

  private static void requirePositive(String name, Expr count) {
    if (count instanceof Literal constant
        && constant.value() instanceof Long countValue
        && countValue <= 0) {
      throw new SetwiseException(
          name.equals("ntile")
              ? SqlState.INVALID_ARGUMENT_FOR_NTILE_FUNCTION
              : SqlState.INVALID_ARGUMENT_FOR_NTH_VALUE_FUNCTION,
          "the argument of " + name + " must be greater than zero");
    }
  }

  private Expr buildUnaryAggregate(String name, Expr value) {
    return buildAggregate(name, List.of(value));
  }

  private Expr buildCall(String name, Expr... args) {
    return FunctionResolver.resolveCall(name, List.of(args), zone);
  }

  private Expr buildAverage(Expr value) {
    DataType type = value.type();
    DataType result =
        type.kind().isFixedPoint()
            ? DecimalTypes.of(
                DecimalTypes.getIntegerDigits(type)
                    + (type.scale() > DataType.QUOTIENT_SCALE ? 1 : 0),
                DataType.QUOTIENT_SCALE)
            : type;
    return Call.of(
        "average", result, buildUnaryAggregate("sum", value), buildUnaryAggregate("count", value));
  }

  /** The variance is (n * sum of squares - square of sum) over n * n, or n * (n - 1). */
  private Expr buildVariance(String name, Expr value) {
    Expr square = buildCall("*", value, value);
    Expr squares =
        buildUnaryAggregate("sum", distinct ? buildSignedSquare(">=", value, square) : square);
    if (distinct) {
      // A number and its negation have the same square, so their squares are summed separately.
      Expr negatives = buildUnaryAggregate("sum", buildSignedSquare("<", value, square));
      squares =
          buildCall("+", Coercions.castExplicitly(squares, DataType.NUMERIC, zone), negatives);
    }
    Expr count = DecimalTypes.castToNarrowestDecimal(buildUnaryAggregate("count", value));
    Expr sum = buildUnaryAggregate("sum", value);
    // With at most 10 digits in each value, 38 digits suffice for a billion rows.
    DataType type =
        !distinct && value.type().kind() == TypeKind.DECIMAL && value.type().precision() <= 10
            ? squares.type()
            : DataType.NUMERIC;
    Expr numerator =
        Call.of("-", type, Call.of("*", type, count, squares), Call.of("*", type, sum, sum));
    Expr denominator =
        buildCall("*", count, name.endsWith("pop") ? count : buildCall("-", count, Literal.of(1)));
    return Call.of(
        name.startsWith("var") ? "average" : "standard_deviation",
        DataType.NUMERIC,
        numerator,
        denominator);
  }

  private Expr buildSignedSquare(String operator, Expr value, Expr square) {
    Expr zero = Coercions.castExplicitly(Literal.of(0), square.type(), zone);
    Expr predicate = Coercions.buildComparison(operator, value, Literal.of(0), zone);
    return Call.of(Call.CASE, square.type(), predicate, square, zero);
  }

  private SortKey getOrderKey(String name) {
    if (order.size() != 1) {
      throw new SetwiseException(
          SqlState.WRONG_OBJECT_TYPE, name + " needs WITHIN GROUP (ORDER BY one value)");
    }
    return order.get(0);
  }

  private static Literal buildDescendingFlag(SortKey key) {
    return new Literal(DataType.BOOLEAN, key.descending());
  }

  private Expr buildPercentile(String name, Expr fraction) {
    if (!(fraction instanceof Literal constant
        && constant.value() instanceof Double fractionValue)) {
      throw FunctionErrors.createUnsupportedError(name + " of a fraction that is not a constant");
    }
    if (!(fractionValue >= 0 && fractionValue <= 1)) {
      throw new SetwiseException(
          SqlState.NUMERIC_VALUE_OUT_OF_RANGE,
          "percentile value " + fractionValue + " is not between 0 and 1");
    }
    SortKey key = getOrderKey(name);
    if (name.equals("percentile_disc")) {
      return buildAggregate(
          "discrete_percentile", List.of(key.column(), fraction, buildDescendingFlag(key)));
    }
    Expr value = Coercions.castImplicitly(key.column(), DataType.DOUBLE, zone);
    Expr result =
        buildAggregate(
            "continuous_percentile",
            List.of(key.descending() ? buildCall("-", value) : value, fraction));
    return key.descending() ? buildCall("-", Literal.of(0), result) : result;
  }
}
