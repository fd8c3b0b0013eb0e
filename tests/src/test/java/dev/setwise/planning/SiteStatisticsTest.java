package dev.setwise.planning;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.setwise.planner.explain.PlanNode;
import dev.setwise.scripts.ExecutionMode;
import dev.setwise.scripts.ScriptEnvironment;
import dev.setwise.scripts.TestScript;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Estimates of skewed and clustered columns, from the statistics of real servers. */
class SiteStatisticsTest {
  private static final String TABLE_DDL =
      """
      CREATE TABLE %s (id int PRIMARY KEY, year int, label varchar(9), state char(6), amount int);
      INSERT INTO %1$s SELECT seq, floor(seq / 100.0), concat('y', floor(seq / 100.0)),
        CASE WHEN seq %% 10 = 0 THEN 'a,"b' ELSE 'done' END,
        CASE WHEN seq %% 10 = 0 THEN seq * 1000 ELSE seq END FROM %s;
      """;

  private static ScriptEnvironment environment;

  @BeforeAll
  static void createEnvironment() throws Exception {
    environment =
        new ScriptEnvironment(
            TestScript.parseScript(
                "setup pg postgresql\n"
                    + TABLE_DDL.formatted("analyzed", "generate_series(1, 10000) seq")
                    + "ANALYZE;\n\nsetup my mariadb\n"
                    + TABLE_DDL.formatted("sampled", "seq_1_to_10000")
                    + TABLE_DDL.formatted("analyzed", "seq_1_to_10000")
                    + "ANALYZE TABLE sampled;\nANALYZE TABLE analyzed PERSISTENT FOR ALL;\n"));
  }

  @AfterAll
  static void closeEnvironment() throws Exception {
    environment.close();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          pg.analyzed | state = 'done'         | 9000
          pg.analyzed | state = 'a,"b'         | 1000
          pg.analyzed | amount < 10000         | 9000
          my.sampled  | year = 50              | 100
          my.sampled  | year BETWEEN 50 AND 59 | 1000
          my.analyzed | label = 'y50'          | 100
          """)
  void estimatesFilter(String table, String predicate, double expectedRowCount) {
    String sql = "SELECT id FROM " + table + " WHERE " + predicate;
    PlanNode plan =
        environment.getSession(ExecutionMode.CHOICE).explainStatements(sql, Map.of(), false);
    assertThat(plan.rows()).isCloseTo(expectedRowCount, withinPercentage(25));
  }
}
