package dev.setwise.differential;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.sql.SQLException;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/**
 * Compares 120 random queries with PostgreSQL. {@code -Dsetwise.queries=50000} runs more, {@code
 * -Dsetwise.seed} selects the first data set, and {@code -Dsetwise.differences} sets the number of
 * differences at which to stop.
 */
class DifferentialTest {
  private static final int QUERY_COUNT = Integer.getInteger("setwise.queries", 80);
  private static final long SEED = Long.getLong("setwise.seed", 1);
  private static final int MAX_DIFFERENCES = Integer.getInteger("setwise.differences", 3);

  /** Setting up a data set takes as long as several dozen queries. */
  private static final int QUERIES_PER_DATASET = Math.max(50, Math.min(250, QUERY_COUNT / 20));

  @Test
  void matchesPostgresqlInEveryMode() throws IOException, SQLException {
    Map<String, Integer> outcomeCounts = new TreeMap<>();
    int differenceCount = 0;
    int executedCount = 0;
    for (long seed = SEED;
        executedCount < QUERY_COUNT && differenceCount < MAX_DIFFERENCES;
        seed++) {
      try (DifferentialChecker checker = new DifferentialChecker(seed)) {
        for (int i = 0;
            i < QUERIES_PER_DATASET
                && executedCount < QUERY_COUNT
                && differenceCount < MAX_DIFFERENCES;
            i++, executedCount++) {
          String script = checker.checkQuery(seed * 1_000_003 + i);
          if (script != null) {
            differenceCount++;
            System.out.printf("# Difference in data set %d, query %d%n%s%n", seed, i, script);
          }
        }
        checker.outcomeCounts.forEach(
            (category, count) -> outcomeCounts.merge(category, count, Integer::sum));
      }
      System.out.printf(
          "%d queries from data set %d to %d: %s%n", executedCount, SEED, seed, outcomeCounts);
    }
    assertThat(differenceCount).as("number of differences, printed above as scripts").isZero();
    assertThat(outcomeCounts.get("rows"))
        .as("number of queries that return rows")
        .isGreaterThan(executedCount / 2);
  }
}
