package dev.setwise.planning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.planner.explain.PlanNode;
import dev.setwise.scripts.ExecutionMode;
import dev.setwise.scripts.QueryOutcome;
import dev.setwise.scripts.ScriptEnvironment;
import dev.setwise.scripts.TestScript;
import dev.setwise.testing.TestSampling;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The plans that only large inputs get. Their rows are compared with those of a plain plan. */
class LargeInputPlanTest {
  /** Each key has duplicates and NULLs. The parameters are a multiplier and the source of seq. */
  private static final String PAIRS_DDL =
      """
      CREATE TABLE pairs (id int PRIMARY KEY, x int, y int, price decimal(6, 1));
      INSERT INTO pairs SELECT seq, CASE WHEN seq %% 101 > 0 THEN seq * %d %% 6007 %% 4000 END,
        CASE WHEN seq %% 103 > 0 THEN seq %% 2999 END, seq / 2.0 FROM %s;
      """;

  private static final String SALES_DDL =
      """
      CREATE TABLE sales (id int PRIMARY KEY, store int, item int, label varchar(9), amount decimal(8, 2));
      INSERT INTO sales SELECT seq, nullif(seq %% 7, 3), nullif(seq %% 53, 5),
        CASE seq %% 5 WHEN 0 THEN 'a' WHEN 1 THEN 'A' WHEN 2 THEN 'a ' WHEN 3 THEN 'b' END,
        CASE WHEN seq %% 7 <> 6 THEN seq %% 997 / 4.0 END FROM %s;
      """;

  private static ScriptEnvironment environment;

  @BeforeAll
  static void createEnvironment() throws Exception {
    environment =
        new ScriptEnvironment(
            TestScript.parseScript(
                "setup shop postgresql\n"
                    + PAIRS_DDL.formatted(7, "generate_series(1, 4000) seq")
                    + SALES_DDL.formatted("generate_series(1, 60000) seq")
                    + "ANALYZE;\n\nsetup web mariadb\n"
                    + PAIRS_DDL.formatted(11, "seq_1_to_4000")
                    + SALES_DDL.formatted("seq_1_to_60000")
                    + "ANALYZE TABLE pairs, sales PERSISTENT FOR ALL;\n"));
  }

  @AfterAll
  static void closeEnvironment() throws Exception {
    environment.close();
  }

  private static void assertSameRows(String sql, String referenceSql) {
    QueryOutcome expected =
        environment.executeStatement(ExecutionMode.REWRITES_OFF, referenceSql, Map.of());
    QueryOutcome actual = environment.executeStatement(ExecutionMode.CHOICE, sql, Map.of());
    assertThat(expected.rows()).as("%s", expected).isNotEmpty();
    assertThat(actual.matchesExpected(expected, false)).as("%s%n%s", expected, actual).isTrue();
  }

  private static List<String> listStatements(String sql) {
    return ExecutionMode.flattenPlan(
            environment.getSession(ExecutionMode.CHOICE).explainStatements(sql, Map.of(), false))
        .map(PlanNode::sql)
        .filter(Objects::nonNull)
        .toList();
  }

  static Stream<String> listDisjunctiveJoins() {
    return TestSampling.sampleCases(
            2,
            List.of(
                "a.x = b.x OR a.y = b.y",
                "a.x IN (b.x, b.y, b.id)",
                "(a.x = b.x AND a.id > b.id OR a.y = b.y AND b.x > 9) AND a.id <> b.y"))
        .flatMap(condition ->
            Stream.of(
                    "SELECT a.id, b.id FROM shop.pairs a JOIN web.pairs b ON %s",
                    "SELECT a.id, b.id FROM shop.pairs a LEFT JOIN web.pairs b ON %s",
                    "SELECT a.y FROM shop.pairs a WHERE EXISTS (SELECT 1 FROM web.pairs b WHERE %s)",
                    "SELECT a.y FROM shop.pairs a WHERE NOT EXISTS (SELECT 1 FROM web.pairs b WHERE %s)")
                .map(template -> template.formatted(condition)));
  }

  @ParameterizedTest
  @MethodSource("listDisjunctiveJoins")
  void expandsDisjunctionIntoEquiJoins(String sql) {
    assertSameRows(sql, sql);
    assertThat(listStatements(sql))
        .noneMatch(statement -> statement.matches("(?s).*( OR | IN \\(t).*"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"x, y", "x, coalesce(y, 0)", "coalesce(x, 0), coalesce(y, 0)"})
  void expandsMultiColumnNotIn(String items) {
    String sql =
        "SELECT id FROM shop.pairs WHERE (x, y) NOT IN (SELECT %s FROM web.pairs WHERE x > 0 OR y > 0)"
            .formatted(items);
    assertSameRows(sql, sql);
    assertThat(listStatements(sql)).noneMatch(statement -> statement.contains("<>"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"JOIN", "LEFT JOIN"})
  void expandsDisjunctWithSelectiveFilter(String joinKind) {
    String sql =
        "SELECT a.id, b.id FROM shop.pairs a %s web.pairs b ON a.x = b.x OR b.id = 7"
            .formatted(joinKind);
    assertSameRows(sql, sql);
    assertThat(listStatements(sql)).noneMatch(statement -> statement.contains(" OR "));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "a.x = b.y AND a.id > b.id",
        "a.x = b.y AND (a.id > 9 OR b.id > 9)",
        "a.x IS NOT DISTINCT FROM b.y",
        "a.x = coalesce(b.y, 0)",
        "a.x = b.price",
        "CAST(a.x AS text) = CAST(b.y AS text)"
      })
  void movesSubqueryThatMariadbWouldScanForEachRow(String condition) {
    for (String operator : List.of("EXISTS", "NOT EXISTS")) {
      String sql =
          "SELECT id FROM web.pairs a WHERE %s (SELECT 1 FROM web.pairs b WHERE %s)"
              .formatted(operator, condition);
      assertThat(listStatements(sql))
          .noneMatch(statement -> statement.contains("EXISTS") && statement.contains("`pairs`"));
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "JOIN web.pairs b ON coalesce(a.x, 0) = coalesce(b.y, 0)",
        "LEFT JOIN (SELECT id, coalesce(y, 0) AS y FROM web.pairs) b ON a.x = b.y",
        "LEFT JOIN (web.pairs b JOIN web.pairs c ON b.x = c.id) ON a.x = c.y",
        "LEFT JOIN web.sales b ON a.x = b.item AND EXISTS (SELECT 1 FROM web.pairs c WHERE c.x = b.store)"
      })
  void movesJoinForWhichMariadbWouldCompareAllPairs(String joinSql) {
    assertThat(listStatements("SELECT a.id, b.id FROM web.pairs a " + joinSql))
        .hasSizeGreaterThan(1);
  }

  @Test
  void keepsSubqueryThatMariadbMaterializesOrIndexes() {
    for (String condition : List.of("a.x = b.y", "a.x = b.id AND a.y > b.y")) {
      assertThat(
              listStatements(
                  "SELECT id FROM web.pairs a WHERE NOT EXISTS (SELECT 1 FROM web.pairs b WHERE %s)"
                      .formatted(condition)))
          .hasSize(1);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"shop", "web"})
  @Tag("extended")
  void writesTargetOfExpandedJoin(String schema) {
    String matchSql =
        "EXISTS (SELECT 1 FROM %s.pairs b WHERE a.x = b.y OR a.y = b.x AND b.id > 2000)"
            .formatted(schema);
    String notInSql =
        "(x, y) NOT IN (SELECT y, x FROM %s.pairs WHERE x > 0 AND y > 0)".formatted(schema);
    for (String sql :
        List.of(
            "CREATE TABLE %1$s.target (id int PRIMARY KEY, x int, y int, price decimal(6, 1))",
            "INSERT INTO %1$s.target SELECT * FROM %1$s.pairs",
            "UPDATE %1$s.target a SET price = -1 WHERE %2$s",
            "DELETE FROM %1$s.target WHERE id > 9 AND price < 0 AND %3$s")) {
      environment
          .getSession(ExecutionMode.CHOICE)
          .executeStatements(sql.formatted(schema, matchSql, notInSql), Map.of())
          .close();
    }
    assertSameRows(
        "SELECT id, price FROM %s.target".formatted(schema),
        "SELECT id, CASE WHEN is_match THEN -1 ELSE price END FROM (SELECT *, %s AS is_match FROM %s.pairs a) t WHERE (id > 9 AND is_match AND %s) IS NOT TRUE"
            .formatted(matchSql, schema, notInSql));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "b.amount > a.price",
        "a.price <= b.item",
        "b.label <> CASE WHEN a.y > 9 THEN 'a' END"
      })
  void comparesWithExtremeValuesOfEachKey(String comparison) {
    for (String operator : List.of("EXISTS", "NOT EXISTS")) {
      String sql =
          "SELECT count(*), sum(id) FROM shop.pairs a WHERE %s (SELECT 1 FROM web.sales b WHERE b.id < 20000 AND b.store = a.x %% 9 AND %s)"
              .formatted(operator, comparison);
      assertSameRows(sql, sql);
      assertThat(listStatements(sql)).anyMatch(statement -> statement.contains("max("));
    }
  }

  @Test
  void deduplicatesInputOfManyToManyJoin() {
    String sql =
        "SELECT count(DISTINCT a.y), max(b.label) FROM shop.pairs a LEFT JOIN web.sales b ON b.item = a.x % 60 AND b.id < 20000";
    assertSameRows(sql, sql);
    assertThat(listStatements(sql)).anyMatch(statement -> statement.matches("(?s).*GROUP BY.*"));
  }

  @ParameterizedTest
  @CsvSource({
    "web, max(amount) OVER (PARTITION BY store), false",
    "web, sum(amount) OVER (PARTITION BY store), true",
    "shop, max(amount) OVER (ORDER BY id), true",
    "shop, max(amount) OVER (ORDER BY id ROWS 3 PRECEDING), true",
    "shop, max(amount) OVER (ORDER BY id ROWS 5000 PRECEDING), false"
  })
  void movesWindowWhoseFrameTheSiteWouldRescan(String schema, String window, boolean isPushed) {
    String sql = "SELECT sum(w) FROM (SELECT %s AS w FROM %s.sales) t".formatted(window, schema);
    assertThat(listStatements(sql)).hasSize(isPushed ? 1 : 2);
  }

  @Test
  void keepsDisjunctiveJoinOfSmallInputs() {
    assertThat(
            listStatements(
                "SELECT a.id FROM shop.pairs a JOIN web.pairs b ON a.x = b.x OR a.y = b.y WHERE a.id < 9"))
        .anyMatch(statement -> statement.contains(" OR "));
  }

  @Test
  void joinsOnBothBoundsOfIntegerRange() {
    String sql =
        "SELECT a.id, b.id FROM shop.pairs a JOIN web.pairs b ON b.x BETWEEN a.x - 1 AND a.x + 2";
    assertSameRows(
        sql,
        "SELECT a.id, b.id FROM shop.pairs a JOIN web.pairs b ON b.x - a.x BETWEEN -1 AND 2 AND b.x / 9 - a.x / 9 < 2");
    assertThat(listStatements(sql))
        .anyMatch(statement -> statement.matches("(?s).* ON .*>=.* AND .*<=.*"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT count(DISTINCT item), count(*), sum(amount) FROM %s.sales",
        "SELECT store, count(DISTINCT label), sum(DISTINCT item), avg(amount), min(label) FROM %s.sales GROUP BY 1",
        "SELECT count(DISTINCT item), count(amount), sum(amount) FROM %s.sales WHERE label IS DISTINCT FROM 'c' AND coalesce(item, 0) <> coalesce(item, 0) + 0.0"
      })
  void groupsByDistinctArgumentsFirst(String template) {
    for (String schema : List.of("shop", "web")) {
      assertSameRows(template.formatted(schema), template.formatted("shop"));
    }
  }

  @Test
  void groupsOnlyByLowCardinalityDistinctArgument() {
    assertThat(listStatements("SELECT count(DISTINCT item) FROM shop.sales").getFirst())
        .contains("GROUP BY");
    assertThat(listStatements("SELECT count(DISTINCT id) FROM shop.sales").getFirst())
        .doesNotContain("GROUP BY");
  }

  @Test
  void materializesExpensiveCteOfSiteThatWouldRepeatIt() {
    String sql =
        "SELECT store, item, label, id % 2, id % 3, sum(amount) FROM web.sales GROUP BY CUBE (1, 2, 3, 4, 5)";
    assertSameRows(sql, sql.replace("web.", "shop."));
    assertThat(listStatements(sql)).noneMatch(statement -> statement.contains("WITH "));
  }

  static Stream<String> listFractions() {
    return TestSampling.sampleCases(2, List.of("0", "0.001", "0.37", "0.5", "1"));
  }

  @ParameterizedTest
  @MethodSource("listFractions")
  void computesOrderedSetAggregatesAtStagingLikePostgresql(String fraction) {
    String template =
        """
        SELECT store, percentile_cont(%2$s) WITHIN GROUP (ORDER BY amount),
          percentile_cont(%2$s) WITHIN GROUP (ORDER BY id DESC),
          percentile_disc(%2$s) WITHIN GROUP (ORDER BY amount),
          percentile_disc(%2$s) WITHIN GROUP (ORDER BY label),
          mode() WITHIN GROUP (ORDER BY item), mode() WITHIN GROUP (ORDER BY label)
        FROM %1$s.sales WHERE id < 900 GROUP BY 1
        """;
    assertSameRows(template.formatted("web", fraction), template.formatted("shop", fraction));
    assertThat(listStatements(template.formatted("web", fraction)))
        .noneMatch(statement -> statement.contains("to_json"));
  }
}
