package dev.setwise.limits;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.spi.algebra.Strategy;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests that a long row list, which is bulk-loaded instead of sent as SQL text, has the same
 * semantics as in PostgreSQL.
 */
@Tag("extended")
class LongListsTest {
  private static final String PAIRS =
      LimitTestSites.joinItems(
          600, ",", i -> i == 7 ? "(7, NULL)" : "(" + i + ", 'k" + i % 5 + "')");
  private static final String MIXED_TYPE_ROWS =
      LimitTestSites.joinItems(
          600,
          ",",
          i ->
              "(%d.5, DATE '2025-01-01', '%<d days'::interval, 'a'::char(3), %<d::numeric, NULL)"
                  .formatted(i));
  private static final String TABLE_QUERY =
      "SELECT nullif(i, 0) AS id, nullif('k' || i % 4, 'k3') AS code FROM generate_series(0, 20) i";

  private static LimitTestSites.TopologyFixture setup;
  private static LimitTestSites sites;

  @BeforeAll
  static void openSites(@TempDir Path directory) throws Exception {
    setup = LimitTestSites.TopologyFixture.createInDirectory(directory);
    sites = new LimitTestSites(directory);
  }

  @AfterAll
  static void closeSites() {
    sites.close();
    setup.close();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT count(*) FROM $t WHERE (id, code) IN ($pairs)",
        "SELECT count(*) FROM $t WHERE (id + 590, code) NOT IN ($pairs)",
        "SELECT count(b) || ',' || count(*) FILTER (WHERE b) FROM (SELECT (id, code) IN ($pairs) AS b FROM $t) s",
        "SELECT sum((SELECT count(*) FROM (VALUES $pairs) v (a, b) WHERE b = code AND a < id)) FROM $t",
        "WITH v (a, b) AS (VALUES $pairs) SELECT count(*) FROM $t JOIN v ON a = id FULL JOIN v w ON w.a = id",
        "WITH RECURSIVE r (n) AS (SELECT 1 UNION SELECT a FROM r JOIN (VALUES $pairs) v (a, b) ON a = n * 2) SELECT max(n) FROM r",
        "SELECT count(*) FROM $t WHERE id NOT IN ($numbers)",
        "SELECT concat(count(*), count(u.a)) FROM $t LEFT JOIN (VALUES $pairs) u (a, b) ON a = id AND a NOT IN ($numbers)",
        "SELECT count(*) FROM (SELECT id NOT IN ($numbers) FROM $t GROUP BY 1) g",
        "SELECT column1 FROM (VALUES $pairs LIMIT 1 OFFSET 599) v",
        "SELECT concat(sum(a), max(b), max(c), max(d), sum(e), max(f)) FROM (VALUES $mixed) v (a, b, c, d, e, f) JOIN $t ON e = id"
      })
  void matchesPostgresqlForLongLists(String template) throws Exception {
    String sql =
        template
            .replace("$pairs", PAIRS)
            .replace("$mixed", MIXED_TYPE_ROWS)
            .replace("$numbers", LimitTestSites.joinItems(1100, ",", i -> "" + 2 * i));
    String expected;
    try (Connection connection = setup.postgresql().openConnection();
        Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(sql.replace("$t", "(" + TABLE_QUERY + ") t"))) {
      assertThat(rows.next()).isTrue();
      expected = rows.getString(1);
    }
    for (String site : List.of("postgresql", "mariadb", "sqlite", "csv")) {
      String setwiseSql = sql.replace("$t", sites.createTable(site, "t", TABLE_QUERY));
      assertThat(sites.queryRows(setwiseSql)).as(site).isEqualTo(expected);
      assertThat(sites.queryRows(Strategy.TEMP_TABLE_JOIN, setwiseSql))
          .as(site)
          .isEqualTo(expected);
      assertThat(sites.queryRows("EXPLAIN " + setwiseSql)).isNotEmpty();
    }
  }

  @Test
  void acceptsLongListsInMergeAndDelete() {
    for (String site : List.of("postgresql", "mariadb", "sqlite")) {
      String table = sites.createTable(site, "target", TABLE_QUERY);
      String mergeSql =
          "MERGE INTO %s t USING (VALUES %s) v (a, b) ON a = id WHEN MATCHED THEN UPDATE SET code = b"
              + " WHEN NOT MATCHED THEN INSERT VALUES (a, b)";
      assertThat(sites.executeUpdate(mergeSql.formatted(table, PAIRS))).isEqualTo(600);
      assertThat(
              sites.executeUpdate("DELETE FROM " + table + " WHERE (id, code) IN (" + PAIRS + ")"))
          .isEqualTo(599);
      assertThat(sites.queryRows("SELECT id FROM " + table + " ORDER BY 1")).isEqualTo("7\nnull");
    }
  }
}
