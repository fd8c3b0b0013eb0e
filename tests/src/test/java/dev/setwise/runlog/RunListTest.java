package dev.setwise.runlog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.planner.Session;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.runlog.RunLog;
import dev.setwise.planner.runlog.RunParameters;
import dev.setwise.planner.runlog.RunRequest;
import dev.setwise.server.auth.User;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Tests the listing, filtering and pruning of runs, and who can see them. */
class RunListTest extends RunLogFixture {
  private static final Pattern RUN_LINK = Pattern.compile("/run\\?context=main&amp;id=(\\d+)");
  private static final Pattern NEXT_LINK = Pattern.compile("rel=\"next\" href=\"([^\"]*)\"");

  /** Adds 240 runs, ten a day from 2026-03-01. Every third has failed. */
  private void addRuns() throws SQLException {
    try (RunLog log = RunLog.openLog(home.resolve(".setwise"))) {
      for (int id = 1; id <= 240; id++) {
        log.addRun(
            new RunRequest(
                id % 2 == 0 ? "facts/sales.sql" : "presales.sql",
                "main",
                false,
                Instant.EPOCH,
                RunParameters.of(Map.of(), Map.of()),
                null,
                null,
                ""));
      }
    }
    executeDirectly(
        ".setwise/runs.db",
        "UPDATE runs SET status = iif(id % 3 = 0, 'failed', 'succeeded'),"
            + " started = date('2026-03-01', ((id - 1) / 10) || ' days') || 'T23:59:59.500Z'");
  }

  /** Follows the links to older runs, and returns the ids of all pages. */
  private List<Integer> listPagedRunIds(String uri) {
    String markup = readMarkup(uri);
    List<Integer> runIds = new ArrayList<>();
    RUN_LINK.matcher(markup).results().forEach(link -> runIds.add(Integer.valueOf(link.group(1))));
    Matcher nextLink = NEXT_LINK.matcher(markup);
    if (nextLink.find()) {
      runIds.addAll(listPagedRunIds(nextLink.group(1).replace("&amp;", "&")));
    }
    return runIds;
  }

  @Test
  void pagesAndFiltersRuns() throws SQLException {
    addRuns();
    assertThat(listPagedRunIds("/runs"))
        .isEqualTo(IntStream.rangeClosed(1, 240).boxed().toList().reversed());
    assertThat(listPagedRunIds("/runs?status=failed")).hasSize(80).allMatch(id -> id % 3 == 0);
    assertThat(
            listPagedRunIds("/runs?mapping=sales&status=failed&since=2026-03-02&until=2026-03-03"))
        .containsExactly(30, 24, 18, 12);
    assertThat(readPage("/runs?since=yesterday")).contains("since must be a date");

    assertThat(runCommand("log").err()).contains("add --before 221");
    assertThat(listRuns("--before", "3"))
        .containsExactly("2 facts/sales.sql succeeded", "1 presales.sql succeeded");
    for (String mapping : List.of("facts", "facts/", "sales.sql", "./facts/sales.sql")) {
      assertThat(listRuns("--mapping", mapping, "--status", "failed", "--until", "2026-03-01"))
          .containsExactly("6 facts/sales.sql failed");
    }
    assertThat(runCommand("log", "--status", "ok").err()).contains("--status must be one of");
  }

  @Test
  void pagesStatements() {
    runMappings(
        0,
        writeFile(
            "loop.sql", "FOR EACH i IN (SELECT generate_series(1, 205)) DO LET n = :i; END FOR"));
    Matcher nextLink = NEXT_LINK.matcher(readMarkup("/run?id=1"));
    assertThat(nextLink.find()).isTrue();
    assertThat(readPage(nextLink.group(1).replace("&amp;", "&")))
        .contains("i #200", "i #205")
        .doesNotContain("i #199");
  }

  @Test
  void distinguishesPathsAndParameters() {
    runMappings(0, "-p", "day=2026-03-01", writeFile("east/load.sql", "SELECT :day"));
    runMappings(0, "-p", "day=2026-03-02", writeFile("west/load.sql", "SELECT :day"));
    assertThat(readLog("--format", "csv"))
        .containsPattern("1,east/load.sql,.*,day=2026-03-01")
        .containsPattern("2,west/load.sql,.*,day=2026-03-02");
    assertThat(readPage("/runs"))
        .contains("1. east/load.sql day=2026-03-01", "2. west/load.sql day=2026-03-02");
    assertRunShows(2, "west/load.sql", "day=2026-03-02");
  }

  @Test
  void showsDurationAndRowCountsOfRecentRuns() {
    String file =
        writeFile("load.sql", "LOAD dm.numbers REPLACE AS SELECT generate_series(1, :n::int) AS n");
    runMappings(0, "-p", "n=1200", file);
    runMappings(0, "-p", "n=300", file);
    runMappings(0, "-p", "n=7", "--dry-run", file);
    assertThat(readPage("/runs/mapping?name=load.sql"))
        .contains("The latest 2 runs")
        .containsPattern("2 n=300 succeeded .* m?s 300 .*1 n=1200 succeeded .* m?s 1,200 1,200");
    assertThat(readMarkup("/runs/mapping?name=load.sql")).contains("width:25%", "width:100%");
  }

  @Test
  void showsProjectRunAsTimeline() {
    writeFile(
        "jobs/a.sql",
        "INSERT INTO dm.numbers VALUES (1); ASSERT positive true; ASSERT fresh false WARN");
    writeFile("jobs/b.sql", "INSERT INTO mart.divisors TABLE dm.numbers; ASSERT balanced false");
    writeFile("jobs/c.sql", "SELECT * FROM mart.divisors");
    String directory = home.resolve("jobs").toString();
    runMappings(1, directory);
    assertThat(listRuns())
        .containsExactly(
            "4 jobs/c.sql skipped",
            "3 jobs/b.sql failed",
            "2 jobs/a.sql succeeded",
            "1 jobs/ failed");
    assertRunShows(
        1, "positive passed", "fresh warned", "balanced failed", "--resume " + directory);
    assertThat(readPage("/run?id=1"))
        .containsSubsequence(
            "2. jobs/a.sql", "3. jobs/b.sql", "4. jobs/c.sql", "jobs/b.sql failed skipped");
    assertThat(
            Pattern.compile("margin-left:([\\d.]+)%;width:([\\d.]+)%")
                .matcher(readMarkup("/run?id=1"))
                .results()
                .map(bar -> Double.valueOf(bar.group(1))))
        .hasSize(2)
        .isSorted()
        .doesNotHaveDuplicates();
    assertThat(readPage("/run?id=3")).contains("Part of run 1");

    writeFile("jobs/b.sql", "SELEC 1");
    runMappings(1, directory);
    assertRunShows(5, "failed", "b.sql:1:1");
    writeFile("jobs/b.sql", "INSERT INTO mart.divisors TABLE dm.numbers");
    runMappings(0, "--from-failure", directory);
    assertThat(listRuns("6")).containsExactly("7 jobs/b.sql succeeded", "8 jobs/c.sql succeeded");
  }

  @Test
  void prunesOnlyRunsThatNoResumptionNeeds() throws SQLException {
    String plain = writeFile("plain.sql", "LOAD dm.numbers REPLACE AS SELECT 7 AS n");
    String partial =
        writeFile(
            "partial.sql",
            "DELETE FROM dm.people; COMMIT; INSERT INTO dm.numbers SELECT 2 / count(*) FROM mart.divisors");
    runMappings(0, "--keep-work", plain);
    runMappings(1, plain, partial);
    runMappings(1, partial);
    runMappings(0, "--dry-run", plain);
    writeFile("jobs/a.sql", "SELECT 1");
    runMappings(0, home.resolve("jobs").toString());
    runMappings(0, home.resolve("jobs").toString());
    assertThat(home.resolve(".setwise/work/1")).exists();
    assertThat(runCommand("log", "--prune").err()).contains("Removed 0 runs older than 30 days");

    executeDirectly(".setwise/runs.db", "UPDATE runs SET started = '2020-01-01T00:00:00Z'");
    assertThat(runCommand("log", "--prune", "-c", "other").err()).contains("Removed 0 runs");
    assertThat(runCommand("log", "--prune").err()).contains("Removed 5 runs");
    assertThat(listRuns())
        .containsExactly(
            "9 jobs/a.sql succeeded",
            "8 jobs/ succeeded",
            "3 partial.sql partial",
            "2 plain.sql succeeded");
    assertThat(home.resolve(".setwise/work/1")).doesNotExist();
    executeDirectly("mart.db", "INSERT INTO divisors VALUES (1)");
    assertThat(runMappings(0, "--resume", plain, partial))
        .contains("plain.sql has nothing to resume", "partial.sql, run 3");
  }

  @Test
  void showsClientStatementWhileItsResultIsOpen() {
    User client = new User("bob", List.of("main", "other"), List.of(), null);
    try (Session session =
        new Session(
            engines.getEngine("main", client.createScope("main")), SessionOptions.DEFAULT)) {
      try (var _ =
          session.executeStatements(
              "SELECT n AS \"<b>\" FROM dm.numbers WHERE 'zebra' > ''", Map.of())) {
        session.executeStatements("TABLE mart.divisors", Map.of()).close();
        assertThat(readPage("/runs"))
            .contains("Running now", "SELECT n AS \"<b>\" FROM dm.numbers WHERE ? > ? bob")
            .doesNotContain("divisors");
        assertThat(requestPage(client, "/runs?context=other").body())
            .asString(StandardCharsets.UTF_8)
            .doesNotContain("Running now");
      }
      assertThat(readPage("/runs")).doesNotContain("Running now");
    }
  }

  @Test
  void hidesRunsOfOtherContexts() {
    String file = writeFile("confidential.sql", "SELECT 1");
    assertThat(runCommand("run", "-c", "other", file).status()).isZero();
    User otherUser = new User("bob", List.of("other"), List.of(), null);
    assertThat(readPage("/runs?mapping=")).doesNotContain("confidential");
    for (String uri :
        List.of("/run?id=1", "/runs/statement?id=1", "/runs/mapping?name=confidential.sql")) {
      assertThat(requestPage(OPERATOR, uri).status()).as(uri).isEqualTo(404);
      assertThat(requestPage(OPERATOR, uri + "&context=other").status()).as(uri).isEqualTo(403);
      assertThat(requestPage(otherUser, uri).status()).as(uri).isEqualTo(200);
    }
    assertThat(requestPage(OPERATOR, "/run?id=x").status()).isEqualTo(404);
  }

  @Test
  void escapesMarkupAndControlCharacters() {
    String markup = "<img src=x>";
    String file =
        writeFile(
            "jobs/" + markup + ".sql",
            ("LOAD dm.people APPEND CHECK \"$\" (name <> '$' AND age > 0) REJECT INTO dm.\"$\" LIMIT 9 ROWS AS TABLE inbox.people;"
                    + " ASSERT \"$\" false WARN; ASSERT \"$2\" false")
                .replace("$", markup));
    runMappings(1, "-p", "note=" + markup + "\u001b[2J", home.resolve("jobs").toString());
    String encodedMarkup = URLEncoder.encode("\">" + markup, StandardCharsets.UTF_8);
    for (String uri :
        List.of(
            "/runs",
            "/runs?mapping=" + encodedMarkup + "&since=" + encodedMarkup,
            "/run?id=1",
            "/run?id=2",
            "/runs/statement?id=1",
            "/runs/mapping?name="
                + URLEncoder.encode(
                    home.relativize(Path.of(file)).toString(), StandardCharsets.UTF_8))) {
      assertThat(readMarkup(uri)).as(uri).contains("&lt;img src=x&gt;").doesNotContain("<img");
    }
    assertThat(readLog() + readLog("1") + readLog("2")).doesNotContain("\u001b");
  }
}
