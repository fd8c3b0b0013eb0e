package dev.setwise.runlog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.loads.TestWarehouse;
import dev.setwise.planner.runlog.MappingLock;
import dev.setwise.planner.runlog.RunLog;
import dev.setwise.planner.runlog.StatementSummary;
import dev.setwise.testing.TestJvm;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Tests that the run log tells an operator what has failed, and what to do next. */
class RunFailureTest extends RunLogFixture {
  /** It commits, and then fails unless mart.divisors has a row. */
  private static final String PARTIAL_MAPPING =
      """
      INSERT INTO dm.numbers VALUES (1);
      COMMIT;
      INSERT INTO dm.numbers SELECT 2 / count(*) FROM mart.divisors;
      """;

  private static final String CHECKED_LOAD =
      "LOAD dm.people UPSERT KEY (id) CHECK adult (age >= 18) %s AS SELECT * FROM inbox.people";

  private static String extractError(String standardError) {
    return normalizeSpaces(standardError.substring(standardError.indexOf("error: ")));
  }

  private List<StatementSummary> listStatements(long runId) {
    try (RunLog log = RunLog.openLog(home.resolve(".setwise"))) {
      return log.createReader().listStatements(runId, 0, 100);
    }
  }

  @Test
  void showsWholeErrorOfFailedRun() {
    String file = writeFile("typo.sql", "SELECT 1;\nSELECT nmae FROM dm.people");
    String error = extractError(runMappings(1, file));
    assertThat(error).contains("typo.sql:2:8", "^^^^", "Did you mean", "Nothing was written.");
    assertRunShows(1, error);
  }

  @Test
  void showsCommandThatResumesPartialRun() throws SQLException {
    String first = writeFile("first.sql", "INSERT INTO dm.numbers VALUES (0)");
    String second = writeFile("second.sql", PARTIAL_MAPPING);
    assertThat(runMappings(1, first, second)).contains("up to COMMIT number 1");
    String arguments = "-t %s -c main --resume %s %s".formatted(getTopologyFile(), first, second);
    assertRunShows(
        2,
        "division by zero (22012)",
        "second.sql:3:1",
        "Committed, up to COMMIT number 1: dm.",
        "setwise run " + arguments);

    executeDirectly("mart.db", "INSERT INTO divisors VALUES (1)");
    String[] options = Arrays.stream(arguments.split(" ")).skip(2).toArray(String[]::new);
    assertThat(
            TestWarehouse.runCommandWithTopology(getTopologyFile(), Map.of(), "run", options)
                .status())
        .isZero();
    assertThat(listRuns()).containsExactly("2 second.sql succeeded", "1 first.sql succeeded");
    assertRunShows(2, "Attempt 1", "partial", "division by zero (22012)", "Attempt 2", "succeeded");
    assertThat(readLog("2")).doesNotContain("To resume");
    assertThat(listStatements(2))
        .extracting(statement -> statement.attempt() + " " + statement.status())
        .containsExactly("1 committed", "1 failed", "2 committed");
  }

  @Test
  void linksFailedRunToItsResumption() throws SQLException {
    String file =
        writeFile("load.sql", "INSERT INTO dm.numbers SELECT 2 / count(*) FROM mart.divisors");
    runMappings(1, file);
    executeDirectly("mart.db", "INSERT INTO divisors VALUES (1)");
    runMappings(0, "--resume", file);
    assertThat(readLog("1")).contains("Run 2 has resumed it.").doesNotContain("To resume");
    assertThat(readLog("2")).contains("It resumes run 1.");
    assertThat(readPage("/run?id=1")).contains("Resumed by run 2");
  }

  @Test
  void logsInvalidAndRefusedMappingsWithoutHidingPartialRun() throws SQLException {
    String file = writeFile("load.sql", PARTIAL_MAPPING);
    runMappings(1, file);
    String refusal = extractError(runMappings(1, file));
    writeFile("load.sql", PARTIAL_MAPPING + "SELEC 1");
    String syntaxError = extractError(runMappings(1, file));
    writeFile("load.sql", PARTIAL_MAPPING);
    try (var _ = MappingLock.acquireLock(home.resolve(".setwise"), "load.sql", "main")) {
      runMappings(1, file);
    }
    runMappings(1, home.resolve("missing.sql").toString());

    assertThat(listRuns())
        .containsExactly(
            "5 missing.sql failed",
            "4 load.sql failed",
            "3 load.sql failed",
            "2 load.sql failed",
            "1 load.sql partial");
    assertRunShows(2, refusal, "is partially committed");
    assertRunShows(3, syntaxError, "load.sql:4:1");
    assertRunShows(4, "load.sql is already running in context main");
    executeDirectly("mart.db", "INSERT INTO divisors VALUES (1)");
    runMappings(0, "--resume", file);
    assertThat(listRuns("--status", "succeeded")).containsExactly("1 load.sql succeeded");
  }

  @Test
  void locatesFailureInIncludedFileAndNestedLoop() {
    writeFile("lib/insert.sql", "-- The key repeats.\nINSERT INTO dm.numbers VALUES (:a + :b);");
    runMappings(
        1,
        writeFile(
            "loops.sql",
            """
            FOR EACH a IN (VALUES (10), (12)) DO
              FOR EACH b IN (VALUES (1), (2), (4), (0)) DO INCLUDE 'lib/insert.sql'; END FOR;
            END FOR
            """));
    assertRunShows(1, "lib/insert.sql:2, iteration a #2, b #2, failed after");
    assertThat(listStatements(1).getLast().millis()).isPositive();
    assertThat(listStatements(1))
        .extracting(StatementSummary::iteration)
        .containsExactly(
            null,
            "a #1",
            "a #1, b #1",
            "a #1, b #2",
            "a #1, b #3",
            "a #1, b #4",
            "a #2",
            "a #2, b #1",
            "a #2, b #2");
  }

  @Test
  void locatesFailureOfStatementThatIsNotBound() {
    runMappings(
        1,
        writeFile(
            "loop.sql",
            """
            FOR EACH t IN (VALUES ('people'), ('absent')) DO
              INSERT INTO dm.numbers SELECT id FROM inbox.IDENTIFIER(:t);
            END FOR
            """));
    assertRunShows(1, "INSERT at ", "loop.sql:2, iteration t #2, failed after", "(42P01)");
    assertThat(listStatements(1).getLast().millis()).isPositive();
  }

  @Test
  void showsRejectsOfExceededLimit() {
    runMappings(
        1, writeFile("load.sql", CHECKED_LOAD.formatted("REJECT INTO mart.\"Bad\" LIMIT 1 ROWS")));
    String query =
        "SELECT * FROM mart.\"Bad\" WHERE reject_run = 1 AND reject_target = 'dm.people'";
    assertRunShows(
        1, "dm.people rejects 3 of 5 rows", "dm.people rejected 3 rows into mart.Bad", query);
    assertThat(readLog("1"))
        .contains("2 rows failed check not_null: name is NULL", "1 row failed check adult");
    assertThat(readPage("/run?id=1")).contains("not_null name is NULL 2");
    assertThat(readLog("--format", "csv")).contains(",5,0,0,0,3,");
    assertThat(runCommand("query", "-c", "main", "--format", "csv", query).out().lines())
        .hasSize(4);
  }

  @Test
  void omitsQueryForRejectsThatAreNotStored() {
    runMappings(1, writeFile("plain.sql", CHECKED_LOAD.formatted("")));
    runMappings(
        1,
        writeFile(
            "undone.sql",
            CHECKED_LOAD.formatted("REJECT INTO dm.bad LIMIT 9 ROWS") + "; ASSERT never false"));
    assertThat(readLog("1"))
        .contains("dm.people rejected 3 rows:")
        .doesNotContain("SELECT * FROM dm");
    assertThat(readLog("2"))
        .contains("rejected 3 rows, which are not stored in dm.bad")
        .doesNotContain("reject_run");
  }

  @Test
  void discardsStatementsOfRejectedFile() {
    writeFile("inbox/quarantine/.keep", "");
    writeFile("inbox/n_1.csv", "n\n1\n2\n");
    writeFile("inbox/n_2.csv", "n\n3\n1\n");
    writeFile("inbox/n_3.csv", "n\n4\n");
    String file =
        writeFile(
            "files.sql",
            """
            FOR EACH f IN NEW FILES inbox."n_*.csv" REJECT TO quarantine DO
              INSERT INTO dm.people SELECT (SELECT count(*) FROM dm.people), 'ana', 30;
              INSERT INTO dm.numbers SELECT n FROM inbox.IDENTIFIER(:f.name);
            END FOR
            """);
    runMappings(0, file);
    assertRunShows(1, "files.sql:3, iteration f #2 (n_2.csv): ", "(23505)", "moves to quarantine");
    assertThat(listStatements(1))
        .extracting(StatementSummary::status)
        .endsWith("committed", "committed", "discarded", "discarded", "committed", "committed");
    assertThat(readPage("/run?id=1")).contains("5 inserted");
  }

  @Test
  void showsRunningStatementUntilProcessIsKilled() throws Exception {
    String first =
        writeFile("first.sql", "INSERT INTO dm.numbers VALUES (1);\nDELETE FROM dm.people");
    String second = writeFile("second.sql", "SELECT 1");
    Process process =
        new ProcessBuilder(
                TestJvm.buildCommand(
                    home,
                    List.of(),
                    BlockingMappingProcess.class,
                    getTopologyFile(),
                    first,
                    second))
            .redirectErrorStream(true)
            .start();
    try {
      assertThat(process.inputReader(StandardCharsets.UTF_8).lines().anyMatch("blocked"::equals))
          .isTrue();
      assertThat(listRuns()).containsExactly("2 second.sql waiting", "1 first.sql running");
      assertThat(readPage("/runs")).contains("Running now", "DELETE FROM dm.people", "first.sql:2");
      readLog("--prune", "--keep-days", "0");
    } finally {
      process.destroyForcibly().waitFor();
    }
    // The process id now belongs to another process.
    executeDirectly(
        ".setwise/runs.db", "UPDATE runs SET process = " + ProcessHandle.current().pid());

    assertThat(readPage("/runs")).doesNotContain("Running now");
    assertThat(listRuns("--status", "killed")).containsExactly("1 first.sql killed");
    assertThat(listRuns("--status", "skipped")).containsExactly("2 second.sql skipped");
    assertRunShows(1, "first.sql:2, was running when the process ended.", "--resume");
    assertThat(listStatements(1))
        .extracting(StatementSummary::status)
        .containsExactly("rolled back", "killed");
  }
}
