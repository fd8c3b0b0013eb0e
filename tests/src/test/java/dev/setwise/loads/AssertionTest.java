package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.setwise.planner.Session;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests ASSERT, and the summary of {@code run --format json}. */
class AssertionTest extends WarehouseFixture {
  @BeforeAll
  void createTables() {
    warehouse.executeDirectly(
        "pg",
        "CREATE TABLE sales (id int, cust_id int, note text); CREATE TABLE audit (id int);"
            + "INSERT INTO sales VALUES (1, 1, 'first'), (2, 99, 'confidential'), (3, 1, NULL)");
    warehouse.executeDirectly(
        "maria", "CREATE TABLE customers (id int PRIMARY KEY); INSERT INTO customers VALUES (1)");
  }

  private static final String NO_ORPHANS =
      "ASSERT no_orphans NOT EXISTS (SELECT FROM pg.sales s WHERE NOT EXISTS (SELECT FROM maria.customers c WHERE c.id = s.cust_id))";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "true",
        "(SELECT count(*) FROM pg.sales) = 3",
        "(SELECT now()) > now() - interval '1 day' WARN",
        "EXISTS (SELECT FROM pg.sales JOIN maria.customers USING (id))",
        "NOT EXISTS (SELECT 1 FROM pg.sales HAVING count(*) > 3)",
        "NOT EXISTS (SELECT FROM pg.sales GROUP BY ROLLUP (id) HAVING count(*) > 3)",
        "NOT EXISTS (SELECT id FROM maria.customers EXCEPT SELECT cust_id FROM pg.sales)",
        "(1, 2) < (1, 3) AND '1' = '1'"
      })
  void passesTrueCondition(String condition) {
    try (Session session = warehouse.openSession()) {
      session.setReadOnly(true);
      try (StatementResult result =
          session.executeStatements("ASSERT valid " + condition, Map.of())) {
        assertThat(result.getNotices()).isEmpty();
      }
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          NOT EXISTS (SELECT 1 FROM pg.sales WHERE id = 3) | id = 3, cust_id = 1, note = NULL
          NOT EXISTS (SELECT note FROM pg.sales ORDER BY id LIMIT 1) | note = first
          NOT EXISTS (SELECT FROM pg.sales GROUP BY cust_id HAVING count(*) > 1) | cust_id = 1
          NOT EXISTS (WITH s AS (SELECT id FROM pg.sales) SELECT FROM s WHERE id = 2) | id = 2
          NOT EXISTS (SELECT FROM generate_series(1, 9) n) | 5 shown, and there are more
          (SELECT count(*) FROM pg.sales) = 0 | (SELECT count(*) FROM pg.sales) = 3
          (SELECT 1) = 1 AND (SELECT max(id) FROM pg.sales) BETWEEN 1 AND 2 | (SELECT max(id) FROM pg.sales) = 3
          NOT EXISTS (SELECT 1 / (id - 1) FROM pg.sales WHERE id = 1) | cannot be read
          """)
  void showsWhatViolatesCondition(String condition, String expectedSample) {
    SetwiseException error = warehouse.expectFailure("ASSERT valid " + condition);
    assertThat(error.getMessage() + " " + error.sqlState())
        .isEqualTo("assertion valid failed P0004");
    assertThat(error.getHint()).contains(expectedSample);
  }

  @Test
  void failsNullConditionAndRejectsOtherTypes() {
    assertThat(
            warehouse.expectFailure("ASSERT fresh (SELECT max(id) FROM pg.sales WHERE false) > 0"))
        .hasMessage("assertion fresh failed: its condition is NULL");
    assertThat(warehouse.expectFailure("ASSERT counted (SELECT count(*) FROM pg.sales)").sqlState())
        .isEqualTo("42804");
    assertThat(warehouse.queryRows("SELECT warn, assert FROM (SELECT 1 warn, 2 assert) t"))
        .containsExactly("1|2");
  }

  @Test
  void seesUncommittedRowsAndRollsThemBack() {
    SetwiseException error =
        warehouse.expectFailure(
            "INSERT INTO pg.audit VALUES (-7); ASSERT positive NOT EXISTS (SELECT FROM pg.audit WHERE id < 0)");
    assertThat(error.render()).contains("id = -7", "Nothing was written.");
    assertThat(warehouse.queryRows("SELECT * FROM pg.audit WHERE id < 0")).isEmpty();
  }

  @Test
  void explainsConditionAsQuery() {
    assertThat(String.join("\n", warehouse.queryRows("EXPLAIN " + NO_ORPHANS)))
        .contains("ASSERT no_orphans", "customers", "sales");
  }

  @Test
  void summarizesRunAndKeepsRowValuesOutOfLog() throws IOException {
    String warning =
        warehouse
            .writeFile(
                "warn.sql",
                "INSERT INTO pg.audit VALUES (1); SELECT 5 AS n;" + NO_ORPHANS + " WARN")
            .toString();
    String failure = warehouse.writeFile("fail.sql", NO_ORPHANS).toString();
    String skipped = warehouse.writeFile("skip.sql", "SELECT 1").toString();
    TestWarehouse.CommandOutput output =
        warehouse.runCommand("run", "--format", "json", warning, failure, skipped);

    assertThat(output.status()).isOne();
    assertThat(output.err())
        .contains(
            "warning: assertion no_orphans failed\n  Offending rows:\n    id = 2, cust_id = 99, note = confidential");
    JsonNode summary = new ObjectMapper().readTree(output.out());
    assertThat(summary.findValuesAsText("status"))
        .containsExactly("failed", "succeeded", "failed", "skipped");
    assertThat(summary.at("/results/0/rows/0/n").asInt()).isEqualTo(5);
    assertThat(summary.at("/counts/inserted").asInt()).isOne();
    assertThat(summary.at("/mappings/0/warnings/0/message").asText())
        .isEqualTo("assertion no_orphans failed");
    assertThat(summary.at("/mappings/1/error/sqlstate").asText()).isEqualTo("P0004");
    assertThat(warehouse.runCommand("log").out()).contains("warning: assertion no_orphans failed");
    try (Stream<Path> files = Files.list(warehouse.homeDirectory.resolve(".setwise"))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        assertThat(Files.readString(file, StandardCharsets.ISO_8859_1))
            .doesNotContain("confidential");
      }
    }
  }
}
