package dev.setwise.rules.cost;

import static dev.setwise.rules.PlanFixture.buildAggregate;
import static dev.setwise.rules.PlanFixture.buildComparison;
import static dev.setwise.rules.PlanFixture.buildEquality;
import static dev.setwise.rules.PlanFixture.buildFilter;
import static dev.setwise.rules.PlanFixture.buildLimit;
import static dev.setwise.rules.PlanFixture.buildUnion;
import static dev.setwise.rules.PlanFixture.createTable;
import static dev.setwise.rules.SiteFixture.SHOP;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.rules.PlanFixture.Table;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CardinalityEstimatorTest {
  private final Table a = createTable(SHOP, "a", 10_000);
  private final Table b = createTable(SHOP, "b", 50);

  private static void assertRowCount(Rel rel, double expected) {
    assertThat(new CardinalityEstimator(Map.of()).getEstimate(rel).rowCount())
        .isCloseTo(expected, withinPercentage(0.1));
  }

  @ParameterizedTest
  @CsvSource({
    "=, 7, 100",
    "<>, 7, 9900",
    "<, 25, 2500",
    ">=, 25, 7500",
    "<, 500, 10000",
    ">, 500, 100"
  })
  void estimatesComparisonFromColumnStatistics(String operator, long constant, double expected) {
    assertRowCount(buildFilter(a.scan(), buildComparison(a.key(), operator, constant)), expected);
  }

  @Test
  void combinesTwoBoundsIntoOneRange() {
    assertRowCount(
        buildFilter(a.scan(), buildComparison(a.key(), ">", 40), buildComparison(a.key(), "<", 50)),
        900);
  }

  @Test
  void assumesThatColumnsAreIndependent() {
    Expr keyPredicate = buildComparison(a.key(), "<", 50);
    Expr idPredicate = buildComparison(a.id(), "<", 5000);
    assertRowCount(buildFilter(a.scan(), keyPredicate, idPredicate), 2500);
    assertRowCount(buildFilter(a.scan(), Exprs.buildOr(List.of(keyPredicate, idPredicate))), 7500);
  }

  @Test
  void estimatesIsNullFromNullFraction() {
    assertRowCount(buildFilter(a.scan(), Exprs.buildIsNull(a.key())), 2000);
  }

  @Test
  void estimatesAtLeastOneRow() {
    assertRowCount(buildFilter(a.scan(), Literal.FALSE), 1);
    assertRowCount(createTable(SHOP, "empty", 0).scan(), 1);
  }

  @ParameterizedTest
  @CsvSource({"INNER, 5000", "LEFT, 10000", "FULL, 10000", "SEMI, 5000", "ANTI, 5000"})
  void estimatesJoinInWhichHalfOfKeysMatch(Join.JoinKind kind, double expected) {
    assertRowCount(
        new Join(kind, a.scan(), b.scan(), List.of(buildEquality(a.key(), b.id()))), expected);
  }

  @Test
  void capsGroupCountAtInputRowCount() {
    assertRowCount(buildAggregate(a.scan(), AggregateCall.COUNT_ROWS), 1);
    assertRowCount(buildAggregate(a.scan(), AggregateCall.COUNT_ROWS, a.key()), 100);
    assertRowCount(buildAggregate(a.scan(), AggregateCall.COUNT_ROWS, a.key(), a.id()), 10_000);
  }

  @Test
  void estimatesLimitAndUnion() {
    assertRowCount(buildLimit(a.scan(), a.id(), 70), 70);
    assertRowCount(buildLimit(b.scan(), b.id(), 70), 50);
    assertRowCount(buildUnion(a.scan(), b.scan()), 10_050);
  }

  @Test
  void scalesOnlyKeyLikeDistinctCountsWithActualRowCount() {
    Map<Column, ColumnStatistics> statistics =
        CardinalityFeedback.applyRowCounts(Map.of(), Map.of(a.scan(), 40_000L));
    assertThat(statistics.get(a.id()).distinctCount()).isEqualTo(40_000);
    assertThat(statistics.get(a.key()).distinctCount()).isEqualTo(100);
  }
}
