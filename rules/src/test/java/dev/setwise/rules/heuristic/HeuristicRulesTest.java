package dev.setwise.rules.heuristic;

import static dev.setwise.core.algebra.Join.JoinKind.INNER;
import static dev.setwise.rules.PlanFixture.buildAggregate;
import static dev.setwise.rules.PlanFixture.buildCall;
import static dev.setwise.rules.PlanFixture.buildComparison;
import static dev.setwise.rules.PlanFixture.buildEquality;
import static dev.setwise.rules.PlanFixture.buildFalliblePredicate;
import static dev.setwise.rules.PlanFixture.buildFilter;
import static dev.setwise.rules.PlanFixture.buildJoin;
import static dev.setwise.rules.PlanFixture.buildUnion;
import static dev.setwise.rules.PlanFixture.createTable;
import static dev.setwise.rules.PlanFixture.findOperators;
import static dev.setwise.rules.PlanFixture.formatPlan;
import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.type.DataType;
import dev.setwise.rules.PlanFixture.Table;
import dev.setwise.rules.SiteFixture;
import dev.setwise.rules.rewrite.PruneColumns;
import dev.setwise.rules.rewrite.RewriteRule;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class HeuristicRulesTest {
  private final Table first = createSales();
  private final Table second = createSales();

  private static Table createSales() {
    return createTable(SiteFixture.SHOP, "sales", 1e6);
  }

  private static Rel countRows(Rel input, Expr predicate) {
    return buildAggregate(buildFilter(input, predicate), AggregateCall.COUNT_ROWS);
  }

  /** Returns the init plans that compute {@code left} and {@code right} after fusion. */
  private static List<String> fuseAggregates(Rel left, Rel right) {
    Rel fused = FuseScalarAggregates.fuseAggregates(new Join(INNER, left, right, List.of()));
    return findOperators(fused, Project.class).stream()
        .map(project -> ((InitPlanRef) project.getExpressions().getFirst()).definition())
        .distinct()
        .map(definition -> formatPlan(definition.getRel()))
        .toList();
  }

  @Test
  void fusesAggregatesWithDifferentFilters() {
    assertThat(
            fuseAggregates(
                countRows(first.scan(), buildComparison(first.key(), "=", 1)),
                countRows(second.scan(), buildComparison(second.key(), "=", 2))))
        .containsExactly("Aggregate(Filter[sales.key IN (1, 2)](sales))");
  }

  @Test
  void keepsAggregatesWithIndexedOrFallibleFilter() {
    Rel left = countRows(first.scan(), buildComparison(first.key(), "=", 1));
    assertThat(fuseAggregates(left, countRows(second.scan(), buildComparison(second.id(), "=", 2))))
        .isEmpty();
    assertThat(fuseAggregates(left, countRows(second.scan(), buildFalliblePredicate(second.key()))))
        .isEmpty();
  }

  @Test
  void keepsAggregatesWhoseFiltersDifferOnTwoTables() {
    Table firstStores = createTable("stores");
    Table secondStores = createTable("stores");
    assertThat(
            fuseAggregates(
                countRows(buildJoin(INNER, first, firstStores), Exprs.buildIsNull(first.text())),
                countRows(
                    buildJoin(INNER, second, secondStores),
                    Exprs.buildIsNull(secondStores.text()))))
        .isEmpty();
  }

  private Rel buildConditionalCounts(Column testedColumn) {
    Map<Column, AggregateCall> calls = new LinkedHashMap<>();
    for (int i = 0; i < 4; i++) {
      Expr value = Exprs.buildCaseWhen(buildComparison(testedColumn, "=", i), first.text());
      calls.put(
          new Column("n", DataType.BIGINT), AggregateCall.of("count", DataType.BIGINT, value));
    }
    return RewriteRule.applyRules(
        new Aggregate(first.scan(), List.of(), calls), List.of(new PreAggregateByCaseColumns()));
  }

  @Test
  void preAggregatesOnlyByLowCardinalityColumn() {
    assertThat(formatPlan(buildConditionalCounts(first.key())))
        .isEqualTo("Aggregate(Aggregate(sales))");
    assertThat(formatPlan(buildConditionalCounts(first.id()))).isEqualTo("Aggregate(sales)");
  }

  private @Nullable Rel pushJoin(String site, double dimensionRowCount) {
    Union union = buildUnion(first.scan(), createTable(site, "archive", 1e6).scan());
    Table dimension = createTable(SiteFixture.SHOP, "d", dimensionRowCount);
    return new PushJoinIntoUnion()
        .rewriteOperator(
            new Join(
                INNER,
                union,
                buildFilter(dimension.scan(), buildComparison(dimension.key(), "=", 1)),
                List.of(buildEquality(union.getColumns().getFirst(), dimension.id()))));
  }

  @Test
  void pushesJoinOnlyWithSmallTableIntoDistributedUnion() {
    assertThat(formatPlan(pushJoin(SiteFixture.INBOX, 1000)))
        .isEqualTo(
            "Union(INNER(sales, Filter[d.key = 1](d)), INNER(archive, Filter[d.key = 1](d)))");
    assertThat(pushJoin(SiteFixture.INBOX, 1e6)).isNull();
    assertThat(pushJoin(SiteFixture.SHOP, 1000)).isNull();
  }

  /** Returns the body of a CTE that two consumers read, with each of {@code consumers}. */
  private static Rel specializeCte(
      Rel body, Column column, List<BiFunction<Rel, Column, Rel>> consumers) {
    CteDefinition definition = new CteDefinition("w", body);
    List<Rel> inputs = new ArrayList<>();
    for (BiFunction<Rel, Column, Rel> consumer : consumers) {
      Column output = column.createCopy();
      inputs.add(consumer.apply(new CteScan(definition, Map.of(output, column)), output));
    }
    return new CteSpecializer(PruneColumns::pruneAndProject, true)
        .specializeCtes(new Join(INNER, inputs.getFirst(), inputs.getLast(), List.of()), _ -> true)
        .definitions()
        .get(definition)
        .getRel();
  }

  private static BiFunction<Rel, Column, Rel> filterBy(long value) {
    return (scan, column) -> buildFilter(scan, buildComparison(column, "=", value));
  }

  @Test
  void restrictsCteToRowsAndColumnsOfItsConsumers() {
    Rel body = specializeCte(first.scan(), first.key(), List.of(filterBy(1), filterBy(2)));
    assertThat(formatPlan(body)).isEqualTo("Filter[sales.key IN (1, 2)](sales)");
    assertThat(body.getColumns()).containsExactly(first.key());
  }

  @Test
  void keepsRowsOfCteWithUnfilteredConsumerOrVolatileCall() {
    Rel volatileBody =
        Project.appendColumns(
            first.scan(), Map.of(new Column("r", DataType.DOUBLE), buildCall("random")));
    assertThat(
            formatPlan(
                specializeCte(first.scan(), first.key(), List.of(filterBy(1), (scan, _) -> scan))))
        .isEqualTo("sales");
    assertThat(
            formatPlan(specializeCte(volatileBody, first.key(), List.of(filterBy(1), filterBy(2)))))
        .isEqualTo("sales");
  }

  @Test
  void materializesFinestGroups() {
    Rel body =
        specializeCte(
            first.scan(),
            first.key(),
            List.of(
                (scan, column) -> buildAggregate(scan, AggregateCall.COUNT_ROWS, column),
                (scan, _) -> buildAggregate(scan, AggregateCall.COUNT_ROWS)));
    assertThat(formatPlan(body)).isEqualTo("Aggregate(sales)");
    assertThat(body.getColumns()).hasSize(2);
  }
}
