package dev.setwise.planning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.scripts.ExecutionMode;
import dev.setwise.scripts.QueryOutcome;
import dev.setwise.scripts.ScriptEnvironment;
import dev.setwise.scripts.TestScript;
import java.time.LocalDate;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests that a join decodes only the rows of a large text file that have a key of its other side.
 */
class FileKeyFilterTest {
  private static final int ROW_COUNT = 60_000;

  private static ScriptEnvironment environment;

  @BeforeAll
  static void createEnvironment() throws Exception {
    StringBuilder csv = new StringBuilder("id,code,day,size,note\n");
    for (int i = 1; i <= ROW_COUNT; i++) {
      csv.append(i % 100 == 0 ? "" : i / 2).append(",k").append(i).append(',');
      csv.append(LocalDate.of(2000, 1, 1).plusDays(i % 9000)).append(',').append(i % 7);
      csv.append(",note ").append(i).append('\n');
    }
    environment =
        new ScriptEnvironment(
            TestScript.parseScript(
                """
                setup shop postgresql
                CREATE TABLE facts AS SELECT CASE WHEN i %% 100 > 0 THEN i / 2 END AS id, 'k' || i AS code,
                  DATE '2000-01-01' + i %% 9000 AS day, i %% 7 AS size, 'note ' || i AS note FROM generate_series(1, %d) i;
                CREATE TABLE keys (id bigint, code varchar(9), day date);
                INSERT INTO keys VALUES (7, 'k7', '2000-01-08'), (7, 'k14', NULL), (4, 'K8', NULL), (NULL, 'k9 ', '1999-01-01'),
                  (50, 'k100', '2000-01-08'), (5000000000, NULL, '2001-01-01');
                ANALYZE;

                file inbox/facts.csv
                %s
                files inbox
                "invalid.csv": {columns: {size: integer}}

                file inbox/invalid.csv
                %2$s1,k,2000-01-01,seven,n
                """
                    .formatted(ROW_COUNT, csv)));
  }

  @AfterAll
  static void closeEnvironment() throws Exception {
    environment.close();
  }

  private static QueryOutcome executeQuery(String sql) {
    return environment.executeStatement(ExecutionMode.LOAD_ONCE, sql, Map.of());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT f.* FROM shop.keys k JOIN $.facts f ON f.id = k.id",
        "SELECT f.* FROM shop.keys k JOIN $.facts f ON f.code = k.code AND f.note <> 'note 7'",
        "SELECT k.id, f.* FROM shop.keys k LEFT JOIN $.facts f ON f.day = k.day",
        "SELECT f.* FROM shop.keys k JOIN $.facts f ON f.id = k.id AND f.code = k.code",
        "SELECT * FROM $.facts WHERE id IN (SELECT id FROM shop.keys)",
        "SELECT * FROM shop.keys k WHERE NOT EXISTS (SELECT FROM $.facts f WHERE f.code = k.code AND f.day > k.day AND f.size < k.id)",
        "SELECT count(*), max(f.code), max(note) FROM shop.keys k JOIN $.facts f ON f.id = k.id WHERE k.code = 'none'"
      })
  void transfersOnlyMatchingRows(String sql) {
    QueryOutcome expected = executeQuery(sql.replace("$", "shop"));
    QueryOutcome actual = executeQuery(sql.replace("$", "inbox"));

    assertThat(expected.rows()).as("%s", expected).isNotEmpty();
    assertThat(actual.matchesExpected(expected, false)).as("%s%n%s", expected, actual).isTrue();
    assertThat(environment.getSession(ExecutionMode.LOAD_ONCE).getLastTransfers())
        .isNotEmpty()
        .allMatch(transfer -> transfer.rowCount() < 100);
  }

  @ParameterizedTest
  @ValueSource(strings = {"k7", "none"})
  void reportsInvalidValueOfUnmatchedRow(String code) {
    String sql =
        "SELECT f.* FROM shop.keys k JOIN inbox.invalid f ON f.id = k.id WHERE k.code = '%s'";

    assertThat(executeQuery(sql.formatted(code)).sqlState()).isEqualTo("22P02");
  }
}
