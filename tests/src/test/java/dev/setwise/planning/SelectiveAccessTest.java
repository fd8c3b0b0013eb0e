package dev.setwise.planning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.planner.Session;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.scripts.ExecutionMode;
import dev.setwise.scripts.QueryOutcome;
import dev.setwise.scripts.ScriptEnvironment;
import dev.setwise.scripts.TestScript;
import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServers;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Queries that need few rows of a large table. Each must return PostgreSQL's rows at every engine,
 * and read few rows at MariaDB, whose counters show them.
 */
class SelectiveAccessTest {
  private static final int ROW_COUNT = 60_000;

  /** The parameters are the timestamp type, the date, the timestamp and the source of seq. */
  private static final String ORDERS_DDL =
      """
      CREATE TABLE orders (id int PRIMARY KEY, code varchar(9) NOT NULL UNIQUE, day date NOT NULL,
        sold_at %s, amount decimal(8, 2));
      INSERT INTO orders SELECT seq, concat('C', seq), %s, CASE WHEN seq %% 9000 > 0 THEN %s END,
        CASE WHEN seq %% 7000 > 0 THEN seq * 7 %% 60013 / 4.0 END FROM %s;
      CREATE INDEX orders_day ON orders (day);
      CREATE INDEX orders_sold_at ON orders (sold_at);
      CREATE INDEX orders_amount ON orders (amount);
      """;

  private static final Map<String, Object> PARAMETERS =
      Map.of(
          "ids",
          "{5,7,NULL,59999,70000}",
          "codes",
          "{C5,c7,C9}",
          "pattern",
          "C5999_",
          "number",
          new BigDecimal("77.0"),
          "fraction",
          new BigDecimal("77.5"),
          "count",
          5L,
          "instant",
          Instant.parse("2021-02-11T14:00:00Z"));

  private static ScriptEnvironment environment;
  private static TestDatabase counterDatabase;

  @BeforeAll
  static void createEnvironment() throws Exception {
    environment =
        new ScriptEnvironment(
            TestScript.parseScript(
                "zone Europe/Berlin\n\nsetup shop postgresql\n"
                    + ORDERS_DDL.formatted(
                        "timestamp",
                        "DATE '2021-01-01' + seq / 100",
                        "TIMESTAMP '2021-01-01' + seq * INTERVAL '1 minute'",
                        "generate_series(1, %d) seq".formatted(ROW_COUNT))
                    + """
                    CREATE TABLE periods AS SELECT DATE '2021-03-01' AS first_day, 2 AS day_count;
                    CREATE TABLE items AS SELECT id, id % 3 AS kind FROM generate_series(1, 30000) id;
                    ANALYZE;

                    setup web mariadb
                    """
                    + ORDERS_DDL.formatted(
                        "datetime(6)",
                        "DATE '2021-01-01' + INTERVAL seq DIV 100 DAY",
                        "TIMESTAMP '2021-01-01 00:00:00' + INTERVAL seq MINUTE",
                        "seq_1_to_" + ROW_COUNT)
                    + "ANALYZE TABLE orders;\n"));
    counterDatabase = TestServers.getMariadb().createDatabase();
  }

  @AfterAll
  static void closeEnvironment() throws Exception {
    counterDatabase.close();
    environment.close();
  }

  private static long countMariadbRowReads() throws SQLException {
    try (Connection connection = counterDatabase.openConnection();
        Statement statement = connection.createStatement();
        ResultSet counter = statement.executeQuery("SHOW GLOBAL STATUS LIKE 'Rows_read'")) {
      counter.next();
      return counter.getLong(2);
    }
  }

  /** The reference is the plan without rewrites, over the table at PostgreSQL. */
  private static void assertSameRows(String template) {
    QueryOutcome expected =
        environment.executeStatement(
            ExecutionMode.REWRITES_OFF, template.replace("$", "shop"), PARAMETERS);
    assertThat(expected.isError()).as("%s", expected).isFalse();
    for (String schema : List.of("shop", "web")) {
      QueryOutcome actual =
          environment.executeStatement(
              ExecutionMode.CHOICE, template.replace("$", schema), PARAMETERS);
      assertThat(actual.matchesExpected(expected, template.contains(" LIMIT ")))
          .as("%s%n%s%n%s", schema, expected, actual)
          .isTrue();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id FROM $.orders WHERE id = ANY (:ids)",
        "SELECT id FROM $.orders WHERE code = ANY (:codes)",
        "SELECT id FROM $.orders WHERE id = ANY (ARRAY(SELECT id * 9 FROM shop.items WHERE id < 9))",
        "SELECT id FROM $.orders WHERE code LIKE :pattern",
        "SELECT id FROM $.orders WHERE id = coalesce(:count, id)",
        "SELECT id FROM $.orders WHERE code IS NOT DISTINCT FROM 'C8'",
        "SELECT id FROM $.orders WHERE id = CAST(:number AS numeric)",
        "SELECT id FROM $.orders WHERE id = CAST(:fraction AS float8)",
        "SELECT id FROM $.orders WHERE id < CAST(:number AS float8)",
        "SELECT id FROM $.orders WHERE sold_at >= :instant",
        "SELECT id FROM $.orders WHERE CAST(:instant AS timestamptz) = sold_at",
        "SELECT id FROM $.orders WHERE day > CAST(:instant AS timestamptz) + interval '550 days'",
        "SELECT id FROM $.orders WHERE day + 7 < DATE '2021-01-10'",
        "SELECT id FROM $.orders WHERE sold_at - interval '1 day 1 hour' > '2021-02-10 14:00'",
        "SELECT id FROM $.orders WHERE sold_at IS NULL",
        "SELECT id FROM $.orders WHERE id IN (CAST(:number AS float8), CAST(:fraction AS float8))",
        "SELECT count(*) FROM $.orders WHERE CAST(sold_at AS date) IN ('2021-01-07', '2021-01-09')",
        "SELECT count(*) FROM $.orders WHERE to_char(day, 'MM/YYYY') IN ('02/2021', '12/2020')",
        "SELECT count(*) FROM $.orders WHERE coalesce(sold_at, day) >= '2021-02-11'",
        "SELECT min(day), max(day), max(sold_at) FROM $.orders",
        "SELECT id FROM $.orders ORDER BY id LIMIT :count",
        "SELECT id FROM $.orders ORDER BY day DESC, id DESC LIMIT 5",
        "SELECT id FROM $.orders ORDER BY sold_at DESC, id DESC LIMIT 9 OFFSET 2",
        "SELECT amount FROM $.orders ORDER BY amount LIMIT 9",
        "SELECT amount FROM $.orders ORDER BY amount DESC LIMIT 12",
        "SELECT id FROM $.orders WHERE (day, id) > ('2021-06-01', 15150) ORDER BY day, id LIMIT 70",
        "SELECT id, n FROM (SELECT id, row_number() OVER (ORDER BY id DESC) n FROM $.orders) t WHERE n BETWEEN 3 AND :count",
        "SELECT o.id FROM $.orders o JOIN shop.items i ON i.id = o.id % 30000 WHERE kind > 0 ORDER BY o.id DESC LIMIT 5 OFFSET 3",
        "SELECT id FROM $.orders JOIN shop.periods ON day >= first_day AND day < first_day + 2",
        "SELECT d, count(id) FROM generate_series(timestamp '2021-01-02', '2021-01-04', '1 day') d LEFT JOIN $.orders ON CAST(sold_at AS date) = d GROUP BY 1",
        "SELECT id, kind, code FROM $.orders FULL JOIN shop.items USING (id) WHERE id IN (7, 40000)"
      })
  void readsFewRows(String template) throws SQLException {
    assertSameRows(template);
    long initialReadCount = countMariadbRowReads();
    environment.executeStatement(ExecutionMode.CHOICE, template.replace("$", "web"), PARAMETERS);
    assertThat(countMariadbRowReads() - initialReadCount).isBetween(0L, ROW_COUNT / 5L);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT count(*) FROM $.orders WHERE id <> ALL (:ids)",
        "SELECT (SELECT min(n) FROM (SELECT o.id AS n, p.day_count FROM $.orders o ORDER BY 2, 1 LIMIT 2) t) FROM shop.periods p",
        "SELECT count(*) FROM $.orders WHERE code <> ALL (:codes)",
        "SELECT amount = ANY (CAST(:ids AS int[])), count(*) FROM $.orders GROUP BY 1",
        "SELECT id = ANY ((SELECT array_agg(id) FROM shop.items WHERE id < 0)::int[]), count(*) FROM $.orders GROUP BY 1",
        "SELECT count(*) FROM $.orders WHERE NOT id = CAST(:fraction AS numeric)",
        "SELECT count(*), count(id) FROM shop.periods LEFT JOIN $.orders ON day < first_day - 900",
        "SELECT o.id FROM $.orders o JOIN shop.items i ON i.id = o.id ORDER BY o.id DESC LIMIT 5"
      })
  void keepsNullsAndRowsBeyondTheBounds(String template) {
    assertSameRows(template);
  }

  @Test
  void plansSharedQueryForEachSessionsOwnValues() {
    IntStream.range(0, 40)
        .parallel()
        .forEach(index -> {
          try (Session session = environment.openSession(ExecutionMode.CHOICE);
              StatementResult result =
                  session.executeStatements(
                      "SELECT count(*), min(id) FROM web.orders WHERE code LIKE :pattern",
                      Map.of("pattern", "C59" + (10 + index) + "_"))) {
            assertThat(result.toList()).containsExactly(List.of(10L, 59100L + 10L * index));
          }
        });
  }

  @Test
  void keepsSecretParameterOutOfPlan() {
    for (String name : List.of("password", "pattern")) {
      PlanNode plan =
          environment
              .getSession(ExecutionMode.CHOICE)
              .explainStatements(
                  "SELECT id FROM shop.orders WHERE code LIKE :" + name,
                  Map.of(name, "s3cr3t%"),
                  false);
      assertThat(plan.toString().contains("s3cr3t")).isEqualTo(name.equals("pattern"));
    }
  }
}
