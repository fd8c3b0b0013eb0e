package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.function.FormatPattern;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.time.LocalDate;
import java.time.Period;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Adds the range of dates that an equality on a formatted date implies, so that the date's index
 * can be used.
 *
 * <pre>
 * Before                               Added
 * to_char(day, 'YYYYMM') = '202101'    day &gt;= 2021-01-01 AND day &lt; 2021-02-01 OR day &lt; 0001-01-01
 * </pre>
 *
 * <p>The last condition is needed because a year BC has the same text.
 */
public final class InferFormattedDateRange extends RewriteRule<Filter> {
  private static final Map<Set<String>, Period> PERIODS_BY_KEYWORDS =
      Map.of(
          Set.of("YYYY"), Period.ofYears(1),
          Set.of("YYYY", "MM"), Period.ofMonths(1),
          Set.of("YYYY", "MM", "DD"), Period.ofDays(1));

  private static final LocalDate FIRST_DAY_AD = LocalDate.of(1, 1, 1);

  public InferFormattedDateRange() {
    super(Filter.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Filter filter) {
    List<Expr> predicates = new ArrayList<>(filter.getConditions());
    for (Expr predicate : filter.getConditions()) {
      Expr range =
          ConstantComparison.rewriteComparison(predicate, InferFormattedDateRange::inferRange);
      if (!range.equals(predicate)) {
        predicates.add(range);
      }
    }
    if (predicates.size() == filter.getConditions().size()) {
      return null;
    }
    List<Expr> simplified = ExpressionSimplifier.simplifyConjuncts(predicates);
    return simplified.equals(filter.getConditions())
        ? null
        : new Filter(filter.getChild(), simplified);
  }

  private static @Nullable Expr inferRange(ConstantComparison comparison) {
    Column column = findFormattedColumn(comparison.value());
    if (column == null
        || !comparison.operator().equals("=")
        || !(comparison.value() instanceof Call toChar
            && toChar.getArgument(1) instanceof Literal format
            && format.value() instanceof String pattern)) {
      return null;
    }
    List<FormatPattern.Token> tokens = FormatPattern.parseDateTimeFormat(pattern);
    Period period =
        PERIODS_BY_KEYWORDS.get(
            tokens.stream()
                .map(FormatPattern.Token::keyword)
                .filter(keyword -> !keyword.isEmpty())
                .collect(Collectors.toSet()));
    if (period == null
        || tokens.stream().anyMatch(FormatPattern.Token::fillMode)
        || !(ExpressionSimplifier.simplifyExpression(
                    Call.of("to_date", DataType.DATE, comparison.bound(), format))
                instanceof Literal parsed
            && parsed.value() instanceof LocalDate start
            && start.getYear() > 1
            && start.getYear() < 9999)) {
      return null;
    }
    // The parser is lenient, so its result counts only if it has that text.
    Expr text =
        Call.of("to_char", DataType.TEXT, Exprs.buildCast(parsed, DataType.TIMESTAMP), format);
    if (!ExpressionSimplifier.simplifyExpression(Call.ofPredicate("=", text, comparison.bound()))
        .equals(Literal.TRUE)) {
      return null;
    }
    // A time that a zone skips becomes up to a day later.
    boolean isZoned = !removeZoneRoundTrip(toChar.getArgument(0)).equals(toChar.getArgument(0));
    LocalDate firstDay = isZoned ? start.minusDays(1) : start;
    return Exprs.buildOr(
        List.of(
            Exprs.buildAnd(
                List.of(
                    compareWithDay(">=", column, firstDay),
                    compareWithDay("<", column, start.plus(period)))),
            compareWithDay("<", column, FIRST_DAY_AD)));
  }

  /**
   * Returns the date or timestamp column of which {@code value} is the {@code to_char}, or null.
   */
  public static @Nullable Column findFormattedColumn(Expr value) {
    if (!(value instanceof Call call && call.hasName("to_char") && call.args().size() == 2)) {
      return null;
    }
    Expr operand = removeZoneRoundTrip(call.getArgument(0));
    if (operand instanceof Call cast
        && cast.hasName(Call.CAST)
        && cast.getArgument(0).type().kind() == TypeKind.DATE) {
      operand = cast.getArgument(0);
    }
    return operand instanceof Column column
            && (column.type().kind() == TypeKind.DATE || column.type().kind() == TypeKind.TIMESTAMP)
        ? column
        : null;
  }

  /** Outside UTC, a date is formatted as the local time of the instant of its midnight. */
  private static Expr removeZoneRoundTrip(Expr value) {
    return value instanceof Call toLocal
            && toLocal.hasName("timezone")
            && toLocal.getArgument(1) instanceof Call toInstant
            && toInstant.hasName("timezone")
            && toInstant.getArgument(0).equals(toLocal.getArgument(0))
        ? toInstant.getArgument(1)
        : value;
  }

  private static Expr compareWithDay(String operator, Column column, LocalDate day) {
    return Call.ofPredicate(
        operator, column, Exprs.buildCast(new Literal(DataType.DATE, day), column.type()));
  }
}
