package dev.setwise.planning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.planner.lint.LintFinding;
import dev.setwise.planner.lint.LintFinding.LintRule;
import dev.setwise.planner.lint.Linter;
import dev.setwise.planner.mapping.ParsedMapping;
import dev.setwise.planner.query.Engine;
import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServers;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests that each finding has the correct source position, and that its suggested SQL returns the
 * same rows in PostgreSQL.
 */
class LintTest {
  private static TestDatabase database;
  private static Engine engine;

  @BeforeAll
  static void createDatabase(@TempDir Path directory) throws IOException {
    database = TestServers.getPostgresql().createDatabase();
    database.executeScript(
        """
        CREATE SCHEMA shop;
        CREATE TABLE shop.customers (id int PRIMARY KEY, name text, city text);
        INSERT INTO shop.customers SELECT i, 'name ' || i, nullif('city ' || i % 5, 'city 0') FROM generate_series(1, 50) i;
        CREATE INDEX ON shop.customers (name);
        CREATE TABLE shop.orders (id int PRIMARY KEY, cust int, amount numeric(8, 2), at timestamp, city text);
        INSERT INTO shop.orders SELECT i, i % 45, i % 17, timestamp '2025-01-01' + i * interval '1 hour', 'city ' || i % 4
          FROM generate_series(1, 400) i;
        CREATE INDEX ON shop.orders (cust);
        CREATE INDEX ON shop.orders (at);
        CREATE TABLE shop.totals (id int PRIMARY KEY, total numeric);
        ANALYZE\
        """);
    String topology =
        "servers: {db: {url: '%s', user: '%s', password: '%s'}}\ncontexts: {test: {shop: db.shop}}"
            .formatted(database.getJdbcUrl(), database.getUser(), database.getPassword());
    engine =
        new Engine(
            Topology.loadFile(
                    Files.writeString(directory.resolve("setwise.yaml"), topology), name -> null)
                .openContext(null));
  }

  @AfterAll
  static void dropDatabase() {
    engine.close();
    database.close();
  }

  private static List<LintFinding> lintSql(String sql) {
    return Linter.lintMapping(engine, ParsedMapping.parseScript(sql, "m.sql"), Map.of());
  }

  private static LintFinding getOnlyFinding(LintRule rule, String sql) {
    List<LintFinding> findings = lintSql(sql);
    assertThat(findings).extracting(LintFinding::rule).containsExactly(rule);
    return findings.get(0);
  }

  private static List<String> queryPostgresql(String sql) throws SQLException {
    List<String> rows = new ArrayList<>();
    try (Connection connection = database.openConnection();
        Statement statement = connection.createStatement();
        ResultSet result =
            statement.executeQuery(
                "SELECT q::text FROM (" + sql.replace(";", "") + ") q ORDER BY 1")) {
      while (result.next()) {
        rows.add(result.getString(1));
      }
    }
    return rows;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, CASE WHEN amount > (SELECT avg(x.amount) FROM shop.orders x WHERE x.cust = o.cust) THEN 'HIGH' END AS band FROM shop.orders o",
        "SELECT name, (SELECT count(*) FROM shop.orders o WHERE o.cust = c.id) FROM shop.customers c",
        "SELECT id, (SELECT name FROM shop.customers c WHERE c.id = o.cust) FROM shop.orders o WHERE amount > (SELECT min(amount) FROM shop.orders)",
        "SELECT id FROM shop.customers c WHERE id = 50 OR EXISTS (SELECT FROM shop.orders o WHERE o.cust = c.id AND amount > 15)",
        "SELECT name, l.at FROM shop.customers c LEFT JOIN LATERAL (SELECT at FROM shop.orders o WHERE o.cust = c.id ORDER BY at LIMIT 1) l ON true"
      })
  void suggestsJoinForPerRowSubquery(String sql) throws SQLException {
    LintFinding finding = getOnlyFinding(LintRule.SUBQUERY_PER_ROW, sql);
    assertThat(finding.position().line()).isEqualTo(1);
    assertThat(finding.cost()).contains("runs");
    assertThat(finding.sql()).contains("JOIN").doesNotContain("LATERAL");
    assertThat(queryPostgresql(finding.sql())).isNotEmpty().isEqualTo(queryPostgresql(sql));
    assertThat(lintSql(finding.sql())).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "CAST(at AS date) = DATE '2025-01-03'",
        "extract(year FROM at) = 2025",
        "date_trunc('month', at) < TIMESTAMP '2025-01-02'"
      })
  void suggestsRangeForTruncatedColumn(String predicate) throws SQLException {
    String sql = "SELECT id\nFROM shop.orders WHERE " + predicate;
    LintFinding finding = getOnlyFinding(LintRule.FUNCTION_ON_COLUMN, sql);
    assertThat(finding.position()).hasToString("m.sql:2:24");
    assertThat(queryPostgresql(finding.sql())).isNotEmpty().isEqualTo(queryPostgresql(sql));
    assertThat(lintSql(finding.sql())).isEmpty();
  }

  @Test
  void suggestsExpressionIndexForOtherFunctions() {
    LintFinding finding =
        getOnlyFinding(
            LintRule.FUNCTION_ON_COLUMN, "SELECT id FROM shop.customers WHERE upper(name) = 'A'");
    assertThat(finding.sql())
        .isEqualTo("CREATE INDEX customers_upper_name_idx ON shop.customers ((upper(name)));");
  }

  @Test
  void suggestsIndexForUnindexedLookup() {
    LintFinding finding =
        getOnlyFinding(
            LintRule.UNINDEXED_LOOKUP,
            "SELECT o.id FROM shop.customers c LEFT JOIN shop.orders o USING (city)");
    assertThat(finding.sql()).isEqualTo("CREATE INDEX orders_city_idx ON shop.orders (city);");
    assertThat(finding.position().column()).isEqualTo(45);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '"',
      value = {
        "SELECT id FROM shop.customers WHERE city = ''; NULLIF(city, '') IS NULL",
        "SELECT 7 / 2; CAST(7 AS numeric) / 2",
        "SELECT id / 2 FROM shop.customers; CAST(id AS numeric) / 2",
        "SELECT substr('ABCDEF', 0, 2); substr('ABCDEF', 1, 2)",
        "SELECT regexp_replace(name, 'a', 'b') FROM shop.customers; regexp_replace(name, 'a', 'b', 'g')",
        "SELECT greatest(1, NULL); CASE WHEN NULL IS NOT NULL THEN greatest(1, NULL) END",
        "SELECT to_date('2025-01-03 10', 'YYYY-MM-DD HH24'); CAST(to_timestamp('2025-01-03 10', 'YYYY-MM-DD HH24') AS timestamp)",
        "SELECT nvl(trim(city), '-') FROM shop.customers; NULLIF(trim(city), '')",
        "SELECT city || '!' FROM shop.customers; concat(city, '!')",
        "INSERT INTO shop.totals SELECT id, id / 3 FROM shop.orders; CAST(id AS numeric) / 3"
      })
  void suggestsEquivalentForOracleIdiom(String sql, String expectedSuggestion) {
    assertThat(getOnlyFinding(LintRule.ORACLE_HABIT, sql).sql()).isEqualTo(expectedSuggestion);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SET dialect = 'oracle'; SELECT 7 / 2, substr('ABCDEF', -3), greatest(1, NULL), '' IS NULL",
        "SELECT substr(name, 2, id), regexp_replace(name, 'a', 'b', 'g'), greatest(id, 1), trim(city) FROM shop.customers",
        "SELECT at::date, to_char(at, 'YYYY-MM-DD'), to_date(city, 'YYYY-MM-DD'), amount / 2 FROM shop.orders"
      })
  void reportsNoOracleClash(String sql) {
    assertThat(lintSql(sql)).isEmpty();
  }

  @Test
  void reportsOracleClashInSubplan() {
    String sql =
        "CREATE SUBPLAN suffixes () AS\nSELECT substr(name, -3) FROM shop.customers;\nSELECT * FROM suffixes()";
    assertThat(getOnlyFinding(LintRule.ORACLE_HABIT, sql).position().line()).isEqualTo(2);
  }

  private static String buildLoop(String body) {
    return "FOR EACH c IN (SELECT id FROM shop.customers) DO\n" + body + ";\nEND FOR;";
  }

  @Test
  void suggestsSingleStatementForLoop() throws SQLException {
    String insert =
        "INSERT INTO shop.totals SELECT :c.id, sum(amount) FROM shop.orders WHERE cust = :c.id";
    database.executeScript(getOnlyFinding(LintRule.LOOP_PER_ROW, buildLoop(insert)).sql());
    database.executeScript(
        getOnlyFinding(
                LintRule.LOOP_PER_ROW,
                buildLoop("UPDATE shop.totals SET total = :c.id WHERE id = :c.id"))
            .sql());
    assertThat(queryPostgresql("SELECT count(*), sum(total) FROM shop.totals"))
        .containsExactly("(50,1275)");
    database.executeScript(
        getOnlyFinding(LintRule.LOOP_PER_ROW, buildLoop("DELETE FROM shop.totals WHERE id = :c.id"))
            .sql());
    assertThat(queryPostgresql("SELECT * FROM shop.totals")).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT name FROM shop.customers c WHERE EXISTS (SELECT FROM shop.orders o WHERE o.cust = c.id)",
        "SELECT name FROM shop.customers c WHERE NOT EXISTS (SELECT FROM shop.orders o WHERE o.cust = c.id)",
        "SELECT id, amount / 2 FROM shop.orders WHERE amount > (SELECT avg(amount) FROM shop.orders)",
        "SELECT name FROM shop.orders o JOIN shop.customers c ON c.id = o.cust WHERE upper(o.city) = 'A' AND at > :since",
        "FOR EACH c IN (SELECT id FROM shop.customers) DO INSERT INTO shop.totals SELECT :c.id, count(*) FROM shop.totals; END FOR;"
      })
  void reportsNoFindingForSetBasedSql(String sql) {
    assertThat(lintSql(sql)).isEmpty();
  }
}
