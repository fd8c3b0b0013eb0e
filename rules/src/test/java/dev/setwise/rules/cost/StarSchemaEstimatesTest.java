package dev.setwise.rules.cost;

import static dev.setwise.rules.PlanFixture.buildComparison;
import static dev.setwise.rules.PlanFixture.buildEquality;
import static dev.setwise.rules.PlanFixture.buildFilter;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.metadata.ValueDistribution;
import dev.setwise.core.type.DataType;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StarSchemaEstimatesTest {
  private final Scan calendar =
      createScan(
          70_000,
          List.of("id"),
          createColumn("id", 70_000, 1),
          createColumn("year", 200, 1900),
          createColumn("weekday", 7, 0));
  private final Scan sales =
      createScan(
          3_000_000,
          List.of("item", "ticket"),
          createColumn("item", 10_000, 1),
          createColumn("ticket", 250_000, 1),
          createColumn("day", 1750, 35_000),
          createColumn("customer", 90_000, 1));
  private final Scan returns =
      createScan(
          300_000,
          List.of("item", "ticket"),
          createColumn("item", 10_000, 1),
          createColumn("ticket", 170_000, 1),
          createColumn("customer", 90_000, 1));

  private static ColumnProfile createColumn(String name, double distinctCount, double low) {
    return new ColumnProfile(
        name,
        DataType.BIGINT,
        true,
        false,
        distinctCount,
        0,
        8,
        low,
        low + distinctCount - 1,
        Map.of());
  }

  private static Scan createScan(double rowCount, List<String> key, ColumnProfile... columns) {
    List<IndexProfile> indexes = List.of(new IndexProfile("pkey", key, true, true));
    return Scan.of(
        new TableProfile(
            "shop", "public", "t", "t", List.of(columns), rowCount, indexes, false, List.of()),
        "t",
        Stream.of(columns).map(column -> new Column(column.name(), column.type())).toList());
  }

  private static Column getColumn(Scan scan, String name) {
    return scan.getColumns().stream()
        .filter(column -> column.getName().equals(name))
        .findFirst()
        .orElseThrow();
  }

  private static void assertRowCount(Rel rel, double expected) {
    assertThat(new CardinalityEstimator(Map.of()).getEstimate(rel).rowCount())
        .isCloseTo(expected, withinPercentage(2));
  }

  private Rel joinCalendar(String column, long value) {
    return new Join(
        Join.JoinKind.INNER,
        sales,
        buildFilter(calendar, buildComparison(getColumn(calendar, column), "=", value)),
        List.of(buildEquality(getColumn(sales, "day"), getColumn(calendar, "id"))));
  }

  private Rel joinReturns(Join.JoinKind joinKind, String... key) {
    return new Join(
        joinKind,
        sales,
        returns,
        Stream.of(key)
            .map(name -> buildEquality(getColumn(sales, name), getColumn(returns, name)))
            .toList());
  }

  @Test
  void assumesThatFewDimensionKeysAreInReferencedRange() {
    assertRowCount(joinCalendar("year", 2000), 3_000_000 / 5.0);
  }

  @Test
  void assumesThatManyDimensionKeysAreSpreadOverWholeRange() {
    assertRowCount(joinCalendar("weekday", 0), 3_000_000 / 7.0);
  }

  @Test
  void joinOfTwoCompositeKeysHasRowsOfSmallerTable() {
    assertRowCount(joinReturns(Join.JoinKind.INNER, "item", "ticket"), 300_000);
    assertRowCount(joinReturns(Join.JoinKind.INNER, "item", "ticket", "customer"), 300_000);
  }

  @Test
  void manyToManyJoinHasLargerDomainThanEitherTable() {
    assertRowCount(joinReturns(Join.JoinKind.INNER, "item", "customer"), 100_000);
  }

  @Test
  void capsGroupCountAtRemainingRowsOfDimension() {
    List<Column> groups = List.of(getColumn(calendar, "id"), getColumn(calendar, "weekday"));
    assertRowCount(new Aggregate(joinCalendar("year", 2000), groups, Map.of()), 350);
  }

  @ParameterizedTest
  @CsvSource({"=, 7, 6000", "=, 8, 40", "<>, 7, 4000", "<, 7, 1400", "<=, 7, 7400", ">, 505, 960"})
  void usesCommonValuesAndHistogram(String operator, long constant, double expected) {
    ValueDistribution distribution =
        new ValueDistribution(Map.of(7.0, 0.6), List.of(0.0, 10.0, 1000.0), Double.NaN);
    Scan scan =
        createScan(
            10_000,
            List.of("id"),
            new ColumnProfile(
                "skewed",
                DataType.BIGINT,
                true,
                false,
                101,
                0,
                8,
                0,
                1000,
                Map.of(),
                distribution));
    assertRowCount(
        buildFilter(scan, buildComparison(getColumn(scan, "skewed"), operator, constant)),
        expected);
  }
}
