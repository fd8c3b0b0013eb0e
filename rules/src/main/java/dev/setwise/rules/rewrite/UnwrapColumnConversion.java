package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import dev.setwise.core.type.TypeKind;
import dev.setwise.rules.physical.KeyPushdownTarget;
import java.math.BigDecimal;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Moves an invertible conversion from the column of a comparison to its constant, so that the
 * column's index can be used.
 *
 * <pre>
 * Before                                 After
 * timezone('UTC', sold_at) &gt;= now()      sold_at &gt;= timezone('UTC', now())
 * sold_on + 7 &gt; :day                     sold_on &gt; :day - 7
 * CAST(id AS numeric) = 5.0              id = 5
 * </pre>
 */
public final class UnwrapColumnConversion extends RewriteRule<Filter> {
  private static final Literal UTC = Literal.of("UTC");

  /** Larger integers may be equal to their neighbors as doubles. */
  private static final long MAX_EXACT_DOUBLE = (1L << 53) - 1;

  public UnwrapColumnConversion() {
    super(Filter.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Filter filter) {
    List<Expr> predicates =
        Exprs.mapAll(
            filter.getConditions(),
            predicate -> {
              Expr unwrapped =
                  Exprs.rewriteBottomUp(
                      predicate,
                      expr ->
                          ConstantComparison.rewriteComparison(
                              expr, UnwrapColumnConversion::unwrapComparison));
              unwrapped =
                  ConstantComparison.rewriteComparison(
                      unwrapped, UnwrapColumnConversion::unwrapIntegerEquality);
              return ConstantComparison.rewriteComparison(
                  unwrapped, comparison -> unwrapCoalesce(comparison, filter.getChild()));
            });
    return predicates.equals(filter.getConditions())
        ? null
        : new Filter(filter.getChild(), ExpressionSimplifier.simplifyConjuncts(predicates));
  }

  /**
   * Returns the integer column that {@code expr} is, or casts to a type with fractions, or null.
   */
  public static @Nullable Column findIntegerColumn(Expr expr) {
    Expr operand =
        expr instanceof Call cast
                && cast.hasName(Call.CAST)
                && Set.of(TypeKind.DECIMAL, TypeKind.NUMERIC, TypeKind.DOUBLE)
                    .contains(cast.type().kind())
                && !ExprProperties.mayFail(cast)
            ? cast.getArgument(0)
            : expr;
    return operand instanceof Column column && column.type().kind().isInteger() ? column : null;
  }

  private static @Nullable Expr unwrapComparison(ConstantComparison comparison) {
    Expr value = comparison.value();
    Expr bound = comparison.bound();
    if (value.type().kind().isNumber()) {
      Column column = findIntegerColumn(value);
      Literal integer = toInteger(bound);
      return column == null || integer == null
          ? null
          : Call.ofPredicate(comparison.operator(), column, integer);
    }
    if (!(value instanceof Call call)) {
      return null;
    }
    if (call.hasName("timezone")
        && call.getArgument(0).equals(UTC)
        && call.type().kind() == TypeKind.TIMESTAMPTZ) {
      return Call.ofPredicate(
          comparison.operator(),
          call.getArgument(1),
          Call.of("timezone", DataType.TIMESTAMP, UTC, bound));
    }
    Literal inverseOffset = findInverseOffset(call);
    Expr shiftedBound =
        inverseOffset == null ? null : Call.of("+", bound.type(), bound, inverseOffset);
    return shiftedBound == null
        ? null
        : Call.ofPredicate(comparison.operator(), call.getArgument(0), shiftedBound);
  }

  /**
   * Rewrites {@code id = :decimal} to an equality of integers. It is NULL where the original is
   * false, so it is valid only as a whole predicate.
   */
  private static @Nullable Expr unwrapIntegerEquality(ConstantComparison comparison) {
    Expr bound = comparison.bound();
    if (!comparison.operator().equals("=") || bound.type().kind().isInteger()) {
      return null;
    }
    Column column = findIntegerColumn(comparison.value());
    if (column == null
        || (column.type().kind() == TypeKind.BIGINT && bound.type().kind().isFloat())) {
      return null;
    }
    Expr integer = Exprs.buildCast(bound, DataType.BIGINT);
    Expr isInRange =
        Exprs.buildAnd(
            List.of(
                Coercions.buildComparison(">=", bound, Literal.of(Long.MIN_VALUE), ZoneOffset.UTC),
                Coercions.buildComparison(
                    bound.type().kind().isFloat() ? "<" : "<=",
                    bound,
                    Literal.of(Long.MAX_VALUE),
                    ZoneOffset.UTC)));
    Expr isExact = Coercions.buildComparison("=", bound, integer, ZoneOffset.UTC);
    return Call.ofPredicate(
        "=", column, Exprs.buildCaseWhen(isInRange, Exprs.buildCaseWhen(isExact, integer)));
  }

  /**
   * Rewrites {@code coalesce(x, y) > b} to {@code x > b OR (x IS NULL AND y > b)} if x has an
   * index. It too is valid only as a whole predicate.
   */
  private static @Nullable Expr unwrapCoalesce(ConstantComparison comparison, Rel input) {
    if (!(comparison.value() instanceof Call call
            && call.hasName(Call.COALESCE)
            && call.args().size() == 2
            && call.getArgument(0) instanceof Column column
            && input instanceof Scan scan
            && scan.getColumnSet().contains(column))
        || ExprProperties.isFallibleOrVolatile(call)
        || KeyPushdownTarget.findIndex(scan, List.of(column)) == null) {
      return null;
    }
    List<Expr> comparisons =
        Exprs.mapAll(
            call.args(), arg -> Call.ofPredicate(comparison.operator(), arg, comparison.bound()));
    return Exprs.buildOr(
        List.of(
            comparisons.getFirst(),
            Exprs.buildAnd(List.of(Exprs.buildIsNull(column), comparisons.getLast()))));
  }

  /** Returns a literal of a type with fractions as an integer, or null if it is not one. */
  private static @Nullable Literal toInteger(Expr bound) {
    if (bound.type().kind().isInteger()
        || !(bound instanceof Literal literal && literal.value() instanceof Number number)
        || !(Math.abs(number.doubleValue()) <= MAX_EXACT_DOUBLE)) {
      return null;
    }
    BigDecimal exactValue =
        number instanceof BigDecimal decimal ? decimal : new BigDecimal(number.doubleValue());
    long integer = exactValue.longValue();
    return exactValue.compareTo(BigDecimal.valueOf(integer)) == 0 ? Literal.of(integer) : null;
  }

  /**
   * Returns the constant whose addition undoes {@code call}, or null. Adding months is not
   * invertible, because it clamps the day.
   */
  private static @Nullable Literal findInverseOffset(Call call) {
    TypeKind kind = call.type().kind();
    boolean isSum = call.hasName("+");
    if (!(isSum || call.hasName("-"))
        || !(kind == TypeKind.DATE || kind == TypeKind.TIMESTAMP)
        || call.getArgument(0).type().kind() != kind
        || !(call.getArgument(1) instanceof Literal offset)
        || ExprProperties.mayFail(call)) {
      return null;
    }
    return switch (offset.value()) {
      case Long days -> new Literal(offset.type(), isSum ? -days : days);
      case Interval interval when interval.months() == 0 && isSum ->
          new Literal(offset.type(), new Interval(0, -interval.days(), -interval.micros()));
      case null, default -> null;
    };
  }
}
