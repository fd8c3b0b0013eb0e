package dev.setwise.rules.rewrite;

import static dev.setwise.core.algebra.Join.JoinKind.FULL;
import static dev.setwise.core.algebra.Join.JoinKind.INNER;
import static dev.setwise.core.algebra.Join.JoinKind.LEFT;
import static dev.setwise.rules.PlanFixture.buildAggregate;
import static dev.setwise.rules.PlanFixture.buildCall;
import static dev.setwise.rules.PlanFixture.buildComparison;
import static dev.setwise.rules.PlanFixture.buildFalliblePredicate;
import static dev.setwise.rules.PlanFixture.buildFilter;
import static dev.setwise.rules.PlanFixture.buildJoin;
import static dev.setwise.rules.PlanFixture.buildLimit;
import static dev.setwise.rules.PlanFixture.createTable;
import static dev.setwise.rules.PlanFixture.formatPlan;
import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.type.DataType;
import dev.setwise.rules.PlanFixture.Table;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class PushFiltersTest {
  private final Table a = createTable("a");
  private final Table b = createTable("b");

  private static String pushFilter(Rel input, Expr predicate) {
    return formatPlan(PushFilters.pushDownFilters(buildFilter(input, predicate)));
  }

  @Test
  void infersFilterAcrossJoinKey() {
    assertThat(pushFilter(buildJoin(INNER, a, b), buildComparison(a.key(), "<", 5)))
        .isEqualTo("INNER(Filter[a.key < 5](a), Filter[b.key < 5](b))");
  }

  @Test
  void simplifiesOuterJoinUnderNullRejectingFilter() {
    Expr predicate = buildComparison(b.id(), ">", 1);
    assertThat(pushFilter(buildJoin(LEFT, a, b), predicate))
        .isEqualTo("INNER(a, Filter[b.id > 1](b))");
    assertThat(pushFilter(buildJoin(FULL, a, b), predicate))
        .isEqualTo("LEFT(Filter[b.id > 1](b), a)");
  }

  @Test
  void simplifiesOuterJoinUnderNullRejectingJoin() {
    Table c = createTable("c");
    List<Expr> conditions = List.of(Call.ofPredicate("=", b.id(), c.id()));
    Rel outerJoin = buildJoin(LEFT, a, b);
    assertThat(
            formatPlan(
                PushFilters.pushDownFilters(new Join(INNER, outerJoin, c.scan(), conditions))))
        .isEqualTo("INNER(INNER(a, Filter[not(b.id IS NULL)](b)), c)");
    assertThat(
            formatPlan(
                PushFilters.pushDownFilters(new Join(LEFT, outerJoin, c.scan(), conditions))))
        .isEqualTo("LEFT(LEFT(a, b), c)");
  }

  @Test
  void pushesFilterOnGroupColumn() {
    assertThat(
            pushFilter(
                buildAggregate(a.scan(), AggregateCall.COUNT_ROWS, a.key()),
                buildComparison(a.key(), "=", 1)))
        .isEqualTo("Aggregate(Filter[a.key = 1](a))");
  }

  @Test
  void keepsFilterOnAggregateResult() {
    Aggregate aggregate = buildAggregate(a.scan(), AggregateCall.COUNT_ROWS, a.key());
    assertThat(pushFilter(aggregate, buildComparison(aggregate.getColumns().getLast(), ">", 1)))
        .isEqualTo("Filter[count > 1](Aggregate(a))");
  }

  @Test
  void keepsNullAcceptingFilterAboveOuterJoin() {
    assertThat(pushFilter(buildJoin(LEFT, a, b), Exprs.buildIsNull(b.id())))
        .isEqualTo("Filter[b.id IS NULL](LEFT(a, b))");
    assertThat(pushFilter(buildJoin(FULL, a, b), Exprs.buildIsNull(a.id())))
        .isEqualTo("Filter[a.id IS NULL](FULL(a, b))");
  }

  @Test
  void keepsFallibleFilterAboveJoin() {
    assertThat(pushFilter(buildJoin(INNER, a, b), buildFalliblePredicate(a.id())))
        .isEqualTo("Filter[1 / a.id > 0](INNER(a, b))");
  }

  @Test
  void keepsVolatileFilterAboveJoin() {
    Expr predicate = Call.ofPredicate("<", buildCall("random"), new Literal(DataType.DOUBLE, 0.5));
    assertThat(pushFilter(buildJoin(INNER, a, b), predicate))
        .isEqualTo("Filter[random() < 0.5](INNER(a, b))");
  }

  @Test
  void keepsFilterAboveLimit() {
    assertThat(pushFilter(buildLimit(a.scan(), a.id(), 3), buildComparison(a.key(), "=", 1)))
        .isEqualTo("Filter[a.key = 1](Limit[3](a))");
  }

  @Test
  void keepsFilterOutsidePartitionKeyAboveWindow() {
    Rel window =
        new Window(
            a.scan(),
            Map.of(
                new Column("rank", DataType.BIGINT),
                WindowCall.ofRowNumber(List.of(a.key()), List.of())));
    assertThat(pushFilter(window, buildComparison(a.id(), "=", 1)))
        .isEqualTo("Filter[a.id = 1](Window(a))");
    assertThat(pushFilter(window, buildComparison(a.key(), "=", 1)))
        .isEqualTo("Window(Filter[a.key = 1](a))");
  }

  @ParameterizedTest
  @EnumSource(names = {"LEFT", "FULL", "ANTI"})
  void keepsJoinConditionOnPreservedInput(Join.JoinKind kind) {
    Rel join = new Join(kind, a.scan(), b.scan(), List.of(buildComparison(a.id(), "=", 1)));
    assertThat(formatPlan(PushFilters.pushDownFilters(join))).isEqualTo(kind + "(a, b)");
  }
}
