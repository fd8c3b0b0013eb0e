package dev.setwise.sites;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.setwise.loads.TestWarehouse;
import dev.setwise.planner.Session;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.spi.algebra.Strategy;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Clock;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the effects, transactions and plans of site functions. Scripts test their results. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SiteFunctionTest {
  private TestWarehouse warehouse;

  @BeforeAll
  void createWarehouse(@TempDir Path directory) throws IOException {
    warehouse = new TestWarehouse(directory);
    warehouse.postgresql.executeScript(
        """
        CREATE TABLE calls (call_number serial, value int);
        CREATE FUNCTION audit(n int) RETURNS int LANGUAGE sql AS 'INSERT INTO calls (value) VALUES (n) RETURNING value';
        CREATE FUNCTION twice(n int) RETURNS int IMMUTABLE LANGUAGE sql RETURN 2 * n;
        CREATE TABLE numbers (n int PRIMARY KEY);
        INSERT INTO numbers SELECT generate_series(1, 10);
        CREATE TABLE copies (n int, m int);
        CREATE TABLE documents (id int, terms tsvector);
        """);
    warehouse.executeDirectly(
        "maria",
        "CREATE TABLE items (n int PRIMARY KEY); INSERT INTO items VALUES (1), (2), (3), (4)");
    warehouse.executeDirectly("maria", "CREATE TABLE copies (n int PRIMARY KEY, m int)");
  }

  @AfterAll
  void closeWarehouse() {
    warehouse.close();
  }

  @BeforeEach
  void clearCalls() {
    warehouse.postgresql.executeScript("DELETE FROM calls");
  }

  /** Returns the committed arguments of {@code audit}, in call order. */
  private List<String> getAuditedValues() {
    return warehouse.queryRows("SELECT value FROM pg.calls ORDER BY call_number");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          SELECT pg.audit(n) FROM maria.items | 4
          SELECT v, v, v + v FROM (SELECT pg.audit(n) AS v FROM pg.numbers) s WHERE v > 5 | 10
          SELECT count(*) FROM (SELECT pg.audit(n) FROM maria.items) s | 4
          SELECT avg(pg.audit(n)) FROM pg.numbers | 10
          SELECT pg.audit(a.n) FROM pg.numbers a JOIN maria.items b USING (n) | 4
          SELECT * FROM maria.items b JOIN (SELECT n, pg.audit(n) FROM pg.numbers) a USING (n) | 10
          SELECT * FROM maria.items b LEFT JOIN (SELECT n, pg.audit(n) FROM pg.numbers) a USING (n) | 10
          SELECT n FROM maria.items WHERE pg.audit(n) > 2 | 4
          SELECT CASE WHEN n > 3 THEN pg.audit(instr('aaaa', 'a', n)) END FROM maria.items | 1
          WITH a AS (SELECT pg.audit(n) AS v FROM maria.items) SELECT * FROM a, a AS b | 4
          SELECT v, count(*) FROM (SELECT pg.audit(n) AS v FROM pg.numbers) s GROUP BY ROLLUP (v) | 10
          SELECT (SELECT pg.audit(a.n) + min(b.n) FROM pg.numbers b) FROM maria.items a | 4
          SELECT * FROM maria.items, pg.audit(n) | 4
          SELECT pg.audit(g) FROM generate_series(1, (SELECT 1100 * max(n) FROM maria.items)) g | 4400
          INSERT INTO pg.copies SELECT v, v FROM (SELECT pg.audit(n) AS v FROM maria.items) s | 4
          UPDATE pg.numbers SET n = pg.audit(n) | 10
          UPDATE maria.items SET n = pg.audit(n) | 4
          DELETE FROM maria.items WHERE pg.audit(n) > 4 | 4
          MERGE INTO pg.numbers t USING (SELECT pg.audit(n) AS n FROM maria.items) s ON t.n = s.n WHEN MATCHED THEN UPDATE SET n = s.n | 4
          LOAD maria.copies UPSERT KEY (n) AS SELECT n, pg.audit(n) AS m FROM pg.numbers | 10
          """)
  void callsVolatileFunctionOncePerRow(String sql, int expectedCount) {
    for (Strategy strategy : Strategy.values()) {
      clearCalls();
      try (Session session =
          new Session(warehouse.engine, new SessionOptions(strategy, true, Clock.systemUTC()))) {
        TestWarehouse.queryRows(session, sql);
      }
      assertThat(getAuditedValues())
          .as("calls under %s", strategy)
          .hasSize(expectedCount)
          .doesNotHaveDuplicates();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg.numbers", "maria.items"})
  void callsVolatileFunctionAfterSortAndLimit(String table) {
    assertThat(
            warehouse.queryRows(
                "SELECT pg.audit(n) FROM "
                    + table
                    + " WHERE n < 5 ORDER BY n DESC LIMIT 2 OFFSET 1"))
        .containsExactly("3", "2");
    assertThat(getAuditedValues()).containsExactly("3", "2");
  }

  @Test
  void rejectsExpressionThatRepeatsVolatileCall() {
    assertThat(
            warehouse
                .expectFailure("SELECT CASE pg.audit(1) WHEN 2 THEN 0 WHEN 1 THEN 1 END")
                .sqlState())
        .isEqualTo("0A000");
    assertThat(getAuditedValues()).isEmpty();
  }

  @Test
  void rollsBackEffectsWithTransaction() {
    try (Session session = warehouse.openSession()) {
      session.setAutoCommit(false);
      TestWarehouse.queryRows(session, "SELECT pg.audit(1)");
      assertThat(TestWarehouse.queryRows(session, "SELECT pg.twice(value) FROM pg.calls"))
          .containsExactly("2");
      session.rollbackTransaction();
    }
    assertThat(warehouse.expectFailure("SELECT 1 / (pg.audit(n) - 3) FROM maria.items").sqlState())
        .isEqualTo("22012");
    assertThat(getAuditedValues()).isEmpty();
  }

  @Test
  void rejectsVolatileFunctionInReadOnlySession() {
    warehouse.postgresql.executeScript(
        "CREATE FUNCTION redefined() RETURNS int STABLE LANGUAGE sql RETURN 1");
    try (Session session = warehouse.openSession()) {
      session.setReadOnly(true);
      assertThat(TestWarehouse.queryRows(session, "SELECT pg.redefined()")).containsExactly("1");
      warehouse.postgresql.executeScript(
          "CREATE OR REPLACE FUNCTION redefined() RETURNS int LANGUAGE sql RETURN audit(1)");
      for (String sql :
          List.of(
              "SELECT pg.redefined()",
              "SELECT * FROM pg.audit(1)",
              "EXPLAIN ANALYZE SELECT pg.audit(1)",
              "LET v = pg.audit(1)")) {
        assertThatThrownBy(() -> TestWarehouse.queryRows(session, sql))
            .hasMessageContaining("in a read-only session");
      }
    }
    assertThat(getAuditedValues()).isEmpty();
  }

  @Test
  void explainsPinningWithoutCallingFunction() {
    assertThat(
            String.join(
                "\n",
                warehouse.queryRows(
                    "EXPLAIN SELECT pg.audit(n), pg.twice(n), factorial(n) FROM maria.items")))
        .contains(
            "pinned to pg: pg.audit is volatile",
            "pinned to pg: pg.twice is defined at this server",
            "pinned to pg: pg_catalog.factorial is implemented only by PostgreSQL");
    assertThat(getAuditedValues()).isEmpty();
  }

  @Test
  void writesLogicalSchemaInLintSuggestion() {
    Path mapping =
        warehouse.writeFile(
            "lookup.sql",
            "SELECT (SELECT sum(pg.twice(c.m)) FROM pg.copies c WHERE c.n = i.n) FROM maria.items i;");
    assertThat(warehouse.runCommand("lint", mapping.toString()).out()).contains("pg.\"twice\"(");
  }

  @Test
  void keepsSearchOperatorSargable() {
    assertThat(
            String.join(
                "\n",
                warehouse.queryRows(
                    "EXPLAIN SELECT id FROM pg.documents WHERE id > 1 AND terms @@ to_tsquery('english', 'cat')")))
        .contains("OPERATOR(pg_catalog.@@)")
        .doesNotContain("CASE");
  }
}
