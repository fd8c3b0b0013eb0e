package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import dev.setwise.core.type.TypeKind;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites a comparison on a truncated column to a range on the column, so that its index can be
 * used.
 *
 * <pre>
 * Before                                 After
 * Filter trunc(order_date) = :day        Filter order_date &gt;= :day AND order_date &lt; :day + 1
 * </pre>
 *
 * <p>Sound because truncation is monotonic. A bound that is not midnight gives an empty range: the
 * predicate is then false, and still NULL for a NULL column, which matters under NOT. Local time is
 * not monotonic when DST ends, so a time-zoned column keeps the predicate and gets an additional
 * range that is two days wider.
 */
public final class UnwrapDateTruncation extends RewriteRule<Filter> {
  private static final Map<String, Interval> UNITS =
      Map.of(
          "minute", new Interval(0, 0, 60_000_000L),
          "hour", new Interval(0, 0, 3_600_000_000L),
          "day", new Interval(0, 1, 0),
          "week", new Interval(0, 7, 0),
          "month", new Interval(1, 0, 0),
          "quarter", new Interval(3, 0, 0),
          "year", new Interval(12, 0, 0));

  /** Exceeds the offset of every time zone. */
  private static final int MAX_OFFSET_DAYS = 2;

  /** An expression equivalent to {@code date_trunc(unit, operand)}. */
  private record Truncation(Expr operand, String unit) {}

  public UnwrapDateTruncation() {
    super(Filter.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Filter filter) {
    List<Expr> predicates =
        Exprs.mapAll(
            filter.getConditions(),
            predicate -> Exprs.rewriteBottomUp(predicate, this::unwrapComparison));
    for (Expr predicate : ExpressionSimplifier.simplifyConjuncts(predicates)) {
      predicates.addAll(Exprs.mapAll(inferWiderRange(predicate), this::unwrapComparison));
    }
    List<Expr> simplified = ExpressionSimplifier.simplifyConjuncts(predicates);
    return simplified.equals(filter.getConditions())
        ? null
        : new Filter(filter.getChild(), simplified);
  }

  private Expr unwrapComparison(Expr expr) {
    return ConstantComparison.rewriteComparison(expr, UnwrapDateTruncation::buildRange);
  }

  private static @Nullable Expr buildRange(ConstantComparison comparison) {
    String operator = comparison.operator();
    Expr value = comparison.value();
    Expr bound = comparison.bound();
    Expr year = matchYearOperand(value);
    Truncation truncation = year == null ? matchTruncation(value) : new Truncation(year, "year");
    Expr dateTimeBound = year == null ? bound : buildStartOfYear(bound);
    if (truncation == null || dateTimeBound == null || !isFiniteBound(dateTimeBound)) {
      return null;
    }
    Expr timestampBound = Exprs.buildCast(dateTimeBound, DataType.TIMESTAMP);
    Expr floor = buildDateTrunc(truncation.unit(), timestampBound);
    Expr nextBoundary = addInterval(floor, Objects.requireNonNull(UNITS.get(truncation.unit())));
    Expr ceiling =
        Call.of(
            Call.CASE,
            DataType.TIMESTAMP,
            Call.ofPredicate("=", floor, timestampBound),
            timestampBound,
            nextBoundary);
    Expr operand = truncation.operand();

    return switch (operator) {
      case ">=", "<" -> buildComparison(operator, operand, ceiling);
      case ">" -> buildComparison(">=", operand, nextBoundary);
      case "<=" -> buildComparison("<", operand, nextBoundary);
      case "=" ->
          Exprs.buildAnd(
              List.of(
                  buildComparison(">=", operand, ceiling),
                  buildComparison("<", operand, nextBoundary)));
      default ->
          Exprs.buildOr(
              List.of(
                  buildComparison("<", operand, ceiling),
                  buildComparison(">=", operand, nextBoundary)));
    };
  }

  private static @Nullable Truncation matchTruncation(Expr value) {
    if (!(value instanceof Call call) || !isLocalDateTime(call)) {
      return null;
    }
    if (call.hasName(Call.CAST) && isLocalDateTime(call.getArgument(0))) {
      // A cast from timestamp to date truncates to the day, and the reverse cast preserves the
      // value.
      Truncation inner = matchTruncation(call.getArgument(0));
      if (inner != null) {
        return isWholeDays(inner.unit()) ? inner : null;
      }
      return isColumnOperand(call.getArgument(0))
          ? new Truncation(call.getArgument(0), "day")
          : null;
    }
    if (call.hasName("date_trunc")
        && call.getArgument(0) instanceof Literal literal
        && literal.value() instanceof String unit
        && UNITS.containsKey(unit)) {
      Expr operand = call.getArgument(1);
      if (operand instanceof Call cast && cast.hasName(Call.CAST) && isWholeDays(unit)) {
        operand = cast.getArgument(0);
      }
      return isLocalDateTime(operand) && isColumnOperand(operand)
          ? new Truncation(operand, unit)
          : null;
    }
    return null;
  }

  private static @Nullable Expr matchYearOperand(Expr value) {
    if (value instanceof Call cast && cast.hasName(Call.CAST) && cast.type().kind().isNumber()) {
      return ExprProperties.mayFail(cast) && cast.type().kind() == TypeKind.DECIMAL
          ? null
          : matchYearOperand(cast.getArgument(0));
    }
    return value instanceof Call call
            && call.hasName("extract")
            && call.getArgument(0) instanceof Literal field
            && "year".equals(field.value())
            && isLocalDateTime(call.getArgument(1))
            && isColumnOperand(call.getArgument(1))
        ? call.getArgument(1)
        : null;
  }

  private static @Nullable Expr buildStartOfYear(Expr year) {
    if (year instanceof Literal literal && literal.value() instanceof Number number) {
      int yearNumber = number.intValue();
      return yearNumber == number.doubleValue() && yearNumber > 1 && yearNumber < 9999
          ? new Literal(DataType.DATE, LocalDate.of(yearNumber, 1, 1))
          : null;
    }
    if (year instanceof Call cast
        && cast.hasName(Call.CAST)
        && cast.getArgument(0).type().kind().isInteger()) {
      return buildStartOfYear(cast.getArgument(0));
    }
    Expr date = matchExtractYear(year);
    if (date != null) {
      return buildDateTrunc("year", Exprs.buildCast(date, DataType.TIMESTAMP));
    }
    if (!year.type().kind().isInteger()) {
      return null;
    }
    // Years outside 1 to 9999 are clamped to just beyond that range, which contains every supported
    // date.
    Expr literalOne = new Literal(DataType.INT, 1L);
    Expr startDate =
        Call.of(
            "make_date",
            DataType.DATE,
            Exprs.buildCast(year, DataType.INT),
            literalOne,
            literalOne);
    return Call.of(
        Call.CASE,
        DataType.DATE,
        Call.ofPredicate("<", year, literalOne),
        new Literal(DataType.DATE, LocalDate.of(0, 1, 1)),
        Call.ofPredicate(">", year, Literal.of(9999)),
        new Literal(DataType.DATE, LocalDate.of(10_000, 1, 1)),
        startDate);
  }

  private static @Nullable Expr matchExtractYear(Expr year) {
    return year instanceof Call call
            && call.hasName("extract")
            && call.getArgument(0).equals(Literal.of("year"))
            && isLocalDateTime(call.getArgument(1))
        ? call.getArgument(1)
        : null;
  }

  /**
   * Infers a wider range on the column from a predicate such as {@code timezone(zone, column) <
   * bound}.
   */
  private static List<Expr> inferWiderRange(Expr predicate) {
    if (!(ConstantComparison.match(predicate)
            instanceof ConstantComparison(String operator, Call conversion, Expr bound)
        && conversion.hasName("timezone")
        && (conversion.getArgument(1) instanceof Column
            || matchTruncation(conversion.getArgument(1)) != null)
        && !ExprProperties.isFallibleOrVolatile(conversion)
        && isFiniteBound(bound)
        && !operator.equals("<>"))) {
      return List.of();
    }
    Expr operand = conversion.getArgument(1);
    List<Expr> range = new ArrayList<>();
    if (!operator.startsWith("<")) {
      range.add(Call.ofPredicate(">=", operand, convertInUtc(bound, -MAX_OFFSET_DAYS)));
    }
    if (!operator.startsWith(">")) {
      range.add(Call.ofPredicate("<", operand, convertInUtc(bound, MAX_OFFSET_DAYS)));
    }
    return List.copyOf(range);
  }

  /** Converts a local time to an instant or the reverse, in UTC, and adds {@code dayCount}. */
  private static Expr convertInUtc(Expr value, int dayCount) {
    Interval days = new Interval(0, dayCount, 0);
    Literal utc = Literal.of("UTC");
    return isLocalDateTime(value)
        ? Call.of("timezone", DataType.TIMESTAMPTZ, utc, addInterval(value, days))
        : addInterval(Call.of("timezone", DataType.TIMESTAMP, utc, value), days);
  }

  private static boolean isColumnOperand(Expr operand) {
    return operand instanceof Column
        || (operand instanceof Call call
            && call.hasName("timezone")
            && call.getArgument(1) instanceof Column column
            && column.type().kind() == TypeKind.TIMESTAMPTZ);
  }

  private static boolean isLocalDateTime(Expr value) {
    return value.type().kind() == TypeKind.DATE || value.type().kind() == TypeKind.TIMESTAMP;
  }

  private static boolean isWholeDays(String unit) {
    return Objects.requireNonNull(UNITS.get(unit)).micros() == 0;
  }

  /** Returns false for an infinite literal, which has no successor day. */
  private static boolean isFiniteBound(Expr dateTimeBound) {
    if (dateTimeBound instanceof Literal literal && literal.value() != null) {
      long packed = ColumnVector.packSaturated(literal.value(), literal.type());
      return packed != Long.MIN_VALUE && packed != Long.MAX_VALUE;
    }
    return true;
  }

  private static Expr buildDateTrunc(String unit, Expr timestamp) {
    return Call.of("date_trunc", DataType.TIMESTAMP, Literal.of(unit), timestamp);
  }

  private static Expr addInterval(Expr timestamp, Interval interval) {
    return Call.of("+", DataType.TIMESTAMP, timestamp, new Literal(DataType.INTERVAL, interval));
  }

  private static Expr buildComparison(String operator, Expr operand, Expr timestamp) {
    return Call.ofPredicate(operator, operand, Exprs.buildCast(timestamp, operand.type()));
  }
}
