package dev.setwise.planning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.scripts.ExecutionMode;
import dev.setwise.scripts.QueryOutcome;
import dev.setwise.scripts.ScriptEnvironment;
import dev.setwise.scripts.TestScript;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Tests that an expensive statement at MariaDB runs in partitions, and returns the same rows as
 * PostgreSQL.
 */
@Tag("extended")
class PartitionedScanTest {
  /**
   * The ids start below zero, and the lines of a sale lie on both sides of every partition
   * boundary.
   */
  private static final String TABLES_DDL =
      """
      CREATE TABLE sales (id int, line int, item int, shop int, amount decimal(8, 2),
        weight double precision, note varchar(20), PRIMARY KEY (id, line));
      INSERT INTO sales SELECT (seq - seq %% 3) / 3 - 1000, seq %% 3, seq * 7 %% 20000, nullif(seq %% 11, 0),
        seq %% 997 / 4.0, seq %% 8, concat(CASE seq %% 2 WHEN 0 THEN 'oak' ELSE 'OAK' END, seq %% 5)
      FROM %s;
      CREATE INDEX sales_item ON sales (item);
      CREATE TABLE items (id int PRIMARY KEY, kind int);
      INSERT INTO items SELECT seq, seq %% 13 FROM %s;
      """;

  private static ScriptEnvironment sandbox;

  @BeforeAll
  static void createSandbox() throws Exception {
    String series = "generate_series(1, %d) seq";
    sandbox =
        new ScriptEnvironment(
            TestScript.parseScript(
                "setup one postgresql\n"
                    + TABLES_DDL.formatted(series.formatted(360_000), series.formatted(15_000))
                    + "ANALYZE;\n\nsetup crm mariadb\n"
                    + TABLES_DDL.formatted("seq_1_to_360000", "seq_1_to_15000")
                    + """
                    ANALYZE TABLE sales, items;

                    setup other postgresql
                    CREATE TABLE lookup_keys AS SELECT nullif(i * 3 - 2000, 7) AS id, i % 4 AS batch
                    FROM generate_series(1, 28000) i;
                    ANALYZE;
                    """));
  }

  @AfterAll
  static void closeSandbox() throws Exception {
    sandbox.close();
  }

  /**
   * Returns whether any of three attempts is partitioned. An internal server commit, such as a
   * statistics update, prevents partitioning for one statement.
   */
  private static boolean isPartitioned(ExecutionMode mode, String sql) {

    return IntStream.range(0, 3)
        .anyMatch(attempt ->
            ExecutionMode.flattenPlan(
                    sandbox
                        .getSession(mode)
                        .explainStatements(sql.replace("$", "crm"), Map.of(), true))
                .anyMatch(step -> step.notes().contains("ran in 2 parts at once")));
  }

  private static void assertMatchesPostgresql(ExecutionMode mode, String sql) {
    QueryOutcome expected =
        sandbox.executeStatement(ExecutionMode.LOAD_ONCE, sql.replace("$", "one"), Map.of());
    assertThat(expected.rows()).as("%s%n%s", sql, expected).isNotEmpty();
    QueryOutcome actual = sandbox.executeStatement(mode, sql.replace("$", "crm"), Map.of());
    assertThat(actual.matchesExpected(expected, sql.contains("ORDER BY")))
        .as("%s%n%s%n%s", sql, expected, actual)
        .isTrue();
  }

  static Stream<String> listPartitionedQueries() {
    return Stream.of(
        "SELECT count(*), count(shop), sum(amount), avg(amount), min(note) FROM $.sales",
        "SELECT note, shop, sum(amount), max(id) FROM $.sales GROUP BY 1, 2 ORDER BY 1, 2",
        "SELECT count(*), sum(amount), max(note) FROM $.sales WHERE note <> lower(note) AND note <> upper(note)",
        "SELECT id, count(*), sum(amount) FROM $.sales GROUP BY id HAVING sum(amount) > 745 ORDER BY 1",
        "SELECT id, line FROM $.sales WHERE note <> 'oak1' AND amount * amount * amount > line ORDER BY amount DESC, id, line LIMIT 7",
        "SELECT i.kind, sum(s.amount) FROM $.sales s LEFT JOIN $.items i ON i.id = s.item GROUP BY 1",
        "SELECT sum(amount) FROM $.sales s WHERE NOT EXISTS (SELECT FROM $.items i WHERE i.id = s.item)",
        "SELECT i.kind, total FROM (SELECT shop, sum(amount) AS total FROM $.sales GROUP BY 1) s JOIN $.items i ON i.id = s.shop",
        "WITH t AS MATERIALIZED (SELECT id, sum(amount) AS total FROM $.sales WHERE shop = 4 GROUP BY 1) SELECT count(*), max(total) FROM t JOIN other.lookup_keys USING (id) UNION ALL SELECT count(*), min(total) FROM t");
  }

  @ParameterizedTest
  @MethodSource("listPartitionedQueries")
  void partitionsTableByPrimaryKey(String sql) {
    assertThat(isPartitioned(ExecutionMode.CHOICE, sql)).isTrue();
    assertMatchesPostgresql(ExecutionMode.CHOICE, sql);
  }

  @ParameterizedTest
  @CsvSource({"PER_ROW_LOOKUP,", "PER_ROW_LOOKUP,LEFT", "TEMP_TABLE_JOIN,", "TEMP_TABLE_JOIN,LEFT"})
  void partitionsLookupKeysAndWorkTables(ExecutionMode mode, String joinType) {
    String sql =
        "SELECT w.batch, count(*), sum(s.amount) FROM other.lookup_keys w %s JOIN $.sales s ON s.item = w.id GROUP BY 1"
            .formatted(joinType == null ? "" : joinType);
    assertThat(isPartitioned(mode, sql)).isTrue();
    assertMatchesPostgresql(mode, sql);
  }

  static Stream<String> listUnpartitionedQueries() {
    return Stream.of(
        "SELECT min(item), max(item), count(*) FROM $.sales",
        "SELECT sum(amount) FROM $.sales WHERE item < 3000",
        "SELECT item FROM $.sales WHERE note <> '' ORDER BY item LIMIT 5",
        "SELECT shop, sum(weight), count(DISTINCT note) FROM $.sales GROUP BY 1",
        "SELECT id, line, amount * amount * amount FROM $.sales WHERE amount * shop > 2480");
  }

  @ParameterizedTest
  @MethodSource("listUnpartitionedQueries")
  void skipsPartitioningForIndexScanOrUnsafeQuery(String sql) {
    assertThat(isPartitioned(ExecutionMode.CHOICE, sql)).isFalse();
    assertMatchesPostgresql(ExecutionMode.CHOICE, sql);
  }

  /** One key cannot be split, so the statement is partitioned only if the table is. */
  @Test
  void partitionsTableWithoutIndexOnJoinKey() {
    String sql =
        "SELECT count(*), sum(s.amount * w.batch) FROM other.lookup_keys w JOIN $.sales s ON s.shop = w.id AND s.id <> w.batch WHERE w.id BETWEEN 3 AND 5";

    assertThat(isPartitioned(ExecutionMode.PER_ROW_LOOKUP, sql)).isTrue();
    assertMatchesPostgresql(ExecutionMode.PER_ROW_LOOKUP, sql);
  }

  @Test
  void failsStatementOnErrorInOnePartition() {
    for (int id : List.of(-990, 78_000)) {
      String sql = "SELECT sum(amount / (id - (" + id + "))) FROM crm.sales";
      assertThat(sandbox.executeStatement(ExecutionMode.CHOICE, sql, Map.of()).sqlState())
          .isEqualTo("22012");
    }
  }

  @Test
  void matchesPostgresqlForRandomQueries() {
    Random random = new Random(5);
    int partitionedCount = 0;
    for (int i = 0; i < 16; i++) {
      String groupKey =
          chooseRandomElement(random, "s.id", "s.shop", "s.note", "s.id % 50", "s.shop IS NULL");
      String sql =
          "SELECT %s, %s FROM $.sales s %s WHERE %s GROUP BY 1 ORDER BY 2 DESC, 1 %s"
              .formatted(
                  groupKey,
                  chooseRandomElement(
                      random, "count(*)", "avg(s.amount)", "max(s.note)", "count(DISTINCT s.line)"),
                  chooseRandomElement(
                      random,
                      "",
                      "JOIN $.items i ON i.id = s.item AND i.kind > 2",
                      "LEFT JOIN $.items i ON i.id = s.item",
                      "JOIN other.lookup_keys w ON w.id = s.id",
                      "RIGHT JOIN other.lookup_keys w ON w.id = s.item"),
                  chooseRandomElement(
                      random,
                      "true",
                      "s.amount > 200",
                      "s.note = 'OAK1' OR s.shop IS NULL",
                      "EXISTS (SELECT FROM $.sales t WHERE t.id = s.id AND t.shop > s.shop)"),
                  chooseRandomElement(random, "LIMIT 20", "LIMIT 20 OFFSET 1"));
      ExecutionMode mode =
          chooseRandomElement(
              random,
              ExecutionMode.CHOICE,
              ExecutionMode.PER_ROW_LOOKUP,
              ExecutionMode.TEMP_TABLE_JOIN);
      assertMatchesPostgresql(mode, sql);
      partitionedCount += partitionedCount < 5 && isPartitioned(mode, sql) ? 1 : 0;
    }
    assertThat(partitionedCount).isEqualTo(5);
  }

  @SafeVarargs
  private static <T> T chooseRandomElement(Random random, T... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
