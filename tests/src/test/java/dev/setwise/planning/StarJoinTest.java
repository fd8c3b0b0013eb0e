package dev.setwise.planning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.planner.explain.PlanNode;
import dev.setwise.scripts.ExecutionMode;
import dev.setwise.scripts.QueryOutcome;
import dev.setwise.scripts.ScriptEnvironment;
import dev.setwise.scripts.TestScript;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Joins of large fact tables with filtered dimensions: their plans, and their rows. */
class StarJoinTest {
  private static final String SALES_DDL =
      """
      CREATE TABLE sales (item int, ticket int, day int, amount decimal(8, 2), PRIMARY KEY (item, ticket));
      INSERT INTO sales SELECT seq * 7 %% 2003, seq, nullif(10000 + seq %% 1801, 10500), seq %% 997 / 4.0 FROM %s;
      """;

  private static ScriptEnvironment environment;

  @BeforeAll
  static void createEnvironment() throws Exception {
    environment =
        new ScriptEnvironment(
            TestScript.parseScript(
                "setup shop postgresql\n"
                    + SALES_DDL.formatted("generate_series(1, 240000) seq")
                    + """
                    CREATE TABLE calendar (id int PRIMARY KEY, year int, weekday int, duplicated_id int);
                    INSERT INTO calendar SELECT i, i / 360, i % 7, i + (i = 10501)::int FROM generate_series(1, 20000) i;
                    CREATE FUNCTION has_unique_hint(int, int) RETURNS boolean STABLE RETURN current_query() LIKE '%DISTINCT ON%';
                    CREATE TABLE items (id int PRIMARY KEY, kind int);
                    INSERT INTO items SELECT i, i % 3 FROM generate_series(0, 2002) i;
                    ANALYZE;

                    setup serial postgresql
                    DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET max_parallel_workers_per_gather = 0', current_database()); END $$;
                    """
                    + SALES_DDL.formatted("generate_series(1, 240000) seq")
                    + """
                    ANALYZE;

                    setup web mariadb
                    """
                    + SALES_DDL.formatted("seq_1_to_60000")
                    + "ANALYZE TABLE sales;\n"
                    + "CREATE TABLE items (id int PRIMARY KEY) SELECT seq AS id FROM seq_1_to_50;\n"));
  }

  @AfterAll
  static void closeEnvironment() throws Exception {
    environment.close();
  }

  /**
   * Returns the executed statements of {@code sql}, after comparing its rows with a plain plan's.
   */
  private static List<PlanNode> executeAndListStatements(String sql) {
    QueryOutcome expected = environment.executeStatement(ExecutionMode.REWRITES_OFF, sql, Map.of());
    QueryOutcome actual = environment.executeStatement(ExecutionMode.CHOICE, sql, Map.of());
    assertThat(expected.rows()).as("%s", expected).isNotEmpty();
    assertThat(actual.matchesExpected(expected, false)).as("%s%n%s", expected, actual).isTrue();
    return ExecutionMode.flattenPlan(
            environment.getSession(ExecutionMode.CHOICE).explainStatements(sql, Map.of(), true))
        .filter(node -> node.sql() != null)
        .toList();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT count(*), sum(amount) FROM shop.sales JOIN shop.calendar c ON day = c.id WHERE year = 29",
        "SELECT count(*), sum(amount) FROM shop.sales JOIN shop.calendar c ON day = c.id WHERE year = 29 AND weekday < 2",
        "SELECT count(*), sum(amount) FROM shop.sales JOIN shop.calendar c ON day = c.id WHERE year = 29 AND weekday = 9",
        "SELECT weekday, sum(amount) FROM shop.sales JOIN shop.calendar c ON day = c.id WHERE year IN (27, 28) GROUP BY 1",
        "SELECT sum(amount * weekday), count(*) FROM shop.sales JOIN shop.calendar ON day = id WHERE year = 29",
        "SELECT sum(amount * weekday), count(*) FROM shop.sales JOIN shop.calendar ON day = duplicated_id WHERE year = 29",
        "SELECT max(ticket) FROM shop.sales WHERE day IN (SELECT id FROM shop.calendar WHERE year = 32)"
      })
  void readsFilteredCalendarBeforeFacts(String sql) {
    assertThat(executeAndListStatements(sql))
        .extracting(PlanNode::sql)
        .noneMatch(statement -> statement.contains("calendar") && statement.contains("sales"));
  }

  @ParameterizedTest
  @CsvSource({"id, t", "duplicated_id, f"})
  void declaresBoundKeyAsUniqueOnlyIfItIs(String keyColumn, String hasHint) {
    String sql =
        "SELECT bool_or(shop.has_unique_hint(ticket, weekday)) FROM shop.sales JOIN shop.calendar ON day = %s WHERE year = 29"
            .formatted(keyColumn);

    assertThat(environment.executeStatement(ExecutionMode.CHOICE, sql, Map.of()).rows())
        .hasToString("[[" + hasHint + "]]");
  }

  @Test
  void joinsManyTablesOfTwoSites() {
    StringBuilder sql = new StringBuilder("SELECT count(*) FROM shop.items t0");
    for (int i = 1; i < 30; i++) {
      String schema = i % 2 == 0 ? "shop" : "web";
      sql.append(" JOIN %s.items t%d ON t%d.id = t%d.id".formatted(schema, i, i, i - 1));
    }
    assertThat(executeAndListStatements(sql.toString())).isNotEmpty();
  }

  @Test
  void keepsUnmatchedFactsOfOuterJoin() {
    assertThat(
            executeAndListStatements(
                "SELECT weekday, count(*) FROM shop.sales LEFT JOIN shop.calendar c ON day = c.id AND year = 29 GROUP BY 1"))
        .isNotEmpty();
  }

  @Test
  void hidesUnclusteredIndexFromUnselectiveJoin() {
    String sql =
        "SELECT max(amount * i.id) FROM shop.sales JOIN shop.items i ON item = i.id WHERE ";
    assertThat(executeAndListStatements(sql + "kind = 1").getFirst().sql()).contains("COALESCE(");
    assertThat(executeAndListStatements(sql + "i.id < 5").getFirst().sql())
        .doesNotContain("COALESCE(");
  }

  @Test
  void scansOnceForMoreKeysThanOneIndexBatch() {
    assertThat(
            executeAndListStatements(
                "SELECT /*+ PER_ROW_LOOKUP(s) */ weekday, sum(amount), max(ticket * weekday) FROM web.sales s JOIN shop.calendar c ON day = c.id WHERE year BETWEEN 28 AND 31 AND weekday > 0 GROUP BY 1"))
        .flatExtracting(PlanNode::notes)
        .anyMatch(note -> note.matches("about 1,\\d+ keys in 1 batch"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT count(*), sum(amount) FROM web.sales JOIN shop.calendar c ON day = c.id WHERE year = 29",
        "SELECT count(*), max(c.id) FROM web.sales JOIN shop.calendar c ON day = c.id WHERE year BETWEEN 28 AND 31 AND weekday > 0",
        "SELECT count(*) FROM web.sales WHERE day IN (SELECT id - weekday FROM shop.calendar WHERE year = 29)"
      })
  void aggregatesAtSiteThatReceivesKeyList(String sql) {
    assertThat(executeAndListStatements(sql))
        .filteredOn(node -> node.sql().contains("`sales`"))
        .singleElement()
        .satisfies(node -> assertThat(node.sql()).contains("COUNT(").doesNotContain("JOIN"));
  }

  @Test
  void partitionsScanByPageRange() {
    String sql =
        "SELECT day % 5, count(*), sum(amount * item), avg(amount), min(ticket), max(ticket), max(amount), count(day) FROM $.sales GROUP BY 1";
    assertThat(executeAndListStatements(sql.replace("$", "serial")))
        .flatExtracting(PlanNode::notes)
        .contains("ran in 2 parts at once");
    QueryOutcome expected =
        environment.executeStatement(ExecutionMode.CHOICE, sql.replace("$", "shop"), Map.of());
    QueryOutcome actual =
        environment.executeStatement(ExecutionMode.CHOICE, sql.replace("$", "serial"), Map.of());
    assertThat(actual.matchesExpected(expected, false)).as("%s%n%s", expected, actual).isTrue();
  }

  @Test
  void transfersEqualReadsOnce() {
    String sql =
        "SELECT /*+ LOAD_ONCE(a) LOAD_ONCE(b) */ max(a.kind * s.ticket + b.kind) FROM web.sales s"
            + " JOIN shop.items a ON a.id = s.item LEFT JOIN shop.items b ON b.id = s.ticket";
    List<PlanNode> reads =
        executeAndListStatements(sql).stream()
            .filter(node -> node.sql().contains("items"))
            .toList();
    assertThat(reads).hasSize(2);
    assertThat(reads.getFirst().actual()).isSameAs(reads.getLast().actual());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT ticket, amount FROM %s JOIN shop.calendar c ON day = c.id WHERE year = 29 AND weekday = 3",
        "SELECT weekday, sum(amount) FROM %s JOIN shop.calendar c ON day = c.id GROUP BY 1"
      })
  void reducesEachBranchOfUnionAtItsSite(String template) {
    String union = "(SELECT * FROM shop.sales UNION ALL SELECT * FROM web.sales) u";
    assertThat(executeAndListStatements(template.formatted(union)))
        .allMatch(node -> node.actual() == null || node.actual().rows() <= 20_000);
  }
}
