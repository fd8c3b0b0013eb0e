package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.setwise.loads.TestWarehouse.CommandOutput;
import dev.setwise.planner.mapping.MappingRunner.StartMode;
import dev.setwise.planner.project.ProjectRunner;
import dev.setwise.planner.query.Engine;
import dev.setwise.testing.TestJvm;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests {@code setwise run DIRECTORY}. */
class ProjectTest extends WarehouseFixture {
  private int projectCount;
  private Engine engineWithViews;

  @BeforeAll
  void createViews() throws IOException {
    Files.writeString(warehouse.getTopologyFile(), "views: views\n", StandardOpenOption.APPEND);
    warehouse.writeFile("views/mart/outer.sql", "SELECT * FROM mart.inner_view");
    warehouse.writeFile("views/mart/inner_view.sql", "SELECT * FROM pg.t");
    engineWithViews =
        new Engine(Topology.loadFile(warehouse.getTopologyFile(), _ -> null).openContext(null));
    for (String engine : TestWarehouse.ENGINES) {
      warehouse.executeDirectly(
          engine,
          "CREATE TABLE base (id int); CREATE VIEW v1 AS SELECT id FROM base; CREATE VIEW v2 AS SELECT b.id FROM v1 b");
    }
  }

  @AfterAll
  void closeEngine() {
    engineWithViews.close();
  }

  /** Writes mappings, each given as {@code name: SQL}, to a new directory. */
  private Path writeProject(String... mappings) {
    String directory = "project" + ++projectCount;
    for (String mapping : mappings) {
      String[] parts = mapping.split(": ", 2);
      warehouse.writeFile(directory + "/" + parts[0] + ".sql", parts[1]);
    }
    return warehouse.homeDirectory.resolve(directory);
  }

  private CommandOutput runProject(Path directory, String... options) {
    CommandOutput output =
        warehouse.runCommand(
            "run",
            Stream.concat(Stream.of(options), Stream.of(directory.toString()))
                .toArray(String[]::new));
    return new CommandOutput(
        output.status(), output.out(), output.err().replace(directory + "/", ""));
  }

  /** Returns each mapping of the JSON summary as its name and status. */
  private List<String> runForStatuses(Path directory, String... options) throws IOException {
    CommandOutput output =
        runProject(
            directory,
            Stream.concat(Stream.of("--format", "json"), Stream.of(options))
                .toArray(String[]::new));
    return new ObjectMapper()
        .readTree(output.out())
        .get("mappings")
        .valueStream()
        .map(mapping ->
            toName(mapping.get("mapping").asText()) + " " + mapping.get("status").asText())
        .toList();
  }

  private static String toName(String file) {
    return Path.of(file).getFileName().toString().replace(".sql", "");
  }

  /** Returns the names of the selected mappings in order, without running them. */
  private List<String> listOrder(Path directory, String... selectors) {
    List<String> names = new ArrayList<>();

    AtomicReference<ProjectRunner> runner = new AtomicReference<>();
    runner.set(
        ProjectProcess.createRunner(
            engineWithViews,
            directory,
            List.of(selectors),
            StartMode.RESTART,
            new ProjectProcess(() -> {}) {
              @Override
              public void onOrdered(Map<String, List<String>> predecessorsByMapping) {
                predecessorsByMapping.keySet().forEach(file -> names.add(toName(file)));
                runner.get().cancelRun();
              }
            }));
    assertThatThrownBy(runner.get()::runProject).hasMessage("the statement was cancelled");
    return names;
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
              SELECT * FROM PG.T | INSERT INTO pg.t VALUES (1) | true
              SELECT * FROM t | INSERT INTO pg.t VALUES (1) | true
              TABLE mart.outer | LOAD pg.t APPEND AS SELECT 1 | true
              SELECT (SELECT 1 FROM pg.x JOIN LATERAL (SELECT FROM pg.t a) b ON true) | TRUNCATE pg.t | true
              UPDATE pg.x SET a = 1 FROM pg.t RETURNING a | DELETE FROM pg.t | true
              DELETE FROM pg.x USING pg.y, pg.t | UPDATE pg.t SET a = 1 | true
              MERGE INTO pg.x USING pg.t s ON true WHEN MATCHED THEN DELETE | CREATE TABLE pg.t (a int) | true
              INSERT INTO pg.t VALUES (1) | CREATE TABLE pg.t (a int); CREATE INDEX ON pg.t (a) | true
              INSERT INTO pg.t VALUES (1) | CREATE SCHEMA pg | true
              CREATE INDEX ON pg.t (a) | INSERT INTO pg.t VALUES (1) | true
              CREATE TABLE pg.x (a int REFERENCES pg.t) | CREATE TABLE pg.t (a int) | true
              LOAD pg.x APPEND CHECK known (a IN (SELECT a FROM pg.t)) AS SELECT 1 | INSERT INTO pg.t VALUES (1) | true
              ASSERT filled EXISTS (TABLE pg.t) | LOAD pg.x APPEND REJECT INTO pg.t AS SELECT 1 | true
              WITH t AS (SELECT * FROM t) SELECT * FROM t | INSERT INTO pg.t VALUES (1) | true
              CREATE SUBPLAN s () AS TABLE pg.t; SELECT * FROM s() | INSERT INTO pg.t VALUES (1) | true
              CREATE SUBPLAN s (r TABLE (a int)) AS TABLE r; SELECT * FROM s(pg.t) | INSERT INTO pg.t VALUES (1) | true
              FOR EACH f IN (SELECT 't') DO SELECT * FROM pg.IDENTIFIER(:f); END FOR | INSERT INTO pg.t VALUES (1) | true
              INSERT INTO pg.t VALUES (1); INSERT INTO pg.x TABLE pg.t | INSERT INTO pg.t VALUES (1) | true
              TABLE outbox.sales | COPY (SELECT 1) TO outbox."sales.csv" | true
              TABLE outbox."s*_??.csv" | COPY (SELECT 1) TO outbox.sales_01 | true
              TABLE outbox.sales | COPY (SELECT 1) TO outbox."sales/2026.csv" | true
              TABLE pg.v2 | INSERT INTO pg.base VALUES (1) | true
              TABLE maria.v2 | INSERT INTO maria.base VALUES (1) | true
              TABLE lite.v2 | INSERT INTO lite.base VALUES (1) | true
              TABLE pg.base | REPLICATE maria INTO pg | true
          REPLICATE maria INTO pg INCLUDE ("n*") | INSERT INTO maria.new_table VALUES (1) | true
          TABLE pg.base | REPLICATE maria INTO pg EXCLUDE (base) | false
          TABLE pg.v2 | INSERT INTO pg.t VALUES (1) | false
              TABLE maria.t | INSERT INTO pg.t VALUES (1) | false
              TABLE pg.t2 | INSERT INTO pg.t VALUES (1) | false
              SELECT pg.t FROM maria.x pg | INSERT INTO pg.t VALUES (1) | false
              WITH t AS (SELECT 1) INSERT INTO pg.x SELECT * FROM t | INSERT INTO pg.t VALUES (1) | false
              CREATE TEMP TABLE t AS SELECT 1; TABLE t | INSERT INTO pg.t VALUES (1) | false
              CREATE SUBPLAN s () AS TABLE pg.t | INSERT INTO pg.t VALUES (1) | false
              TRUNCATE pg.t; ASSERT empty NOT EXISTS (TABLE pg.t) | INSERT INTO pg.t TABLE pg.t | false
          """)
  void ordersReaderAfterWriter(String first, String second, boolean isReordered) {
    assertThat(listOrder(writeProject("a: " + first, "b: " + second)))
        .isEqualTo(isReordered ? List.of("b", "a") : List.of("a", "b"));
  }

  @Test
  void ordersLongChain() {
    List<String> names = IntStream.range(0, 500).mapToObj("m%03d"::formatted).toList();
    Path directory =
        writeProject(
            IntStream.range(0, 500)
                .mapToObj(i ->
                    "%s: INSERT INTO pg.t%d SELECT * FROM pg.t%d; INSERT INTO pg.audit VALUES (1)"
                        .formatted(names.get(i), i, i + 1))
                .toArray(String[]::new));
    assertThat(listOrder(directory)).isEqualTo(names.reversed());
  }

  @Test
  void selectsByTableViewAndMapping() {
    Path directory =
        writeProject(
            "report: INCLUDE 'lib/shared.sql'; INSERT INTO pg.report TABLE mart.outer",
            "lib/shared: SELECT 1",
            ".hidden/draft: not SQL",
            "load/fact: INSERT INTO pg.t TABLE pg.dim",
            "load/dim: INSERT INTO pg.dim TABLE maria.source",
            "other: INSERT INTO pg.other VALUES (1)");
    assertThat(listOrder(directory)).containsExactly("dim", "fact", "other", "report");
    assertThat(listOrder(directory, "pg.t")).containsExactly("fact");
    assertThat(listOrder(directory, "+pg.t")).containsExactly("dim", "fact");
    assertThat(listOrder(directory, "fact.sql+")).containsExactly("fact", "report");
    assertThat(listOrder(directory, "+load/fact+")).containsExactly("dim", "fact", "report");
    assertThat(listOrder(directory, "maria.source+")).containsExactly("dim", "fact", "report");
    assertThat(listOrder(directory, "+mart.outer")).containsExactly("dim", "fact");
    assertThat(listOrder(directory, "mart.outer+")).containsExactly("report");
    assertThat(listOrder(directory, "load/", "other")).containsExactly("dim", "fact", "other");
    assertThat(runProject(directory, "--restart", "--select", "pg.reprot").err())
        .contains("matches no mapping", "pg.report");
  }

  @Test
  void ordersReplicationsOfTableThatDoesNotExistYet() {
    Path directory =
        writeProject(
            "a: TABLE lite.fresh",
            "b: REPLICATE pg INTO lite INCLUDE (\"fr*\")",
            "c: REPLICATE maria INTO pg INCLUDE (\"fr*\")",
            "d: INSERT INTO maria.fresh VALUES (1)");
    assertThat(listOrder(directory)).containsExactly("d", "c", "b", "a");
  }

  @Test
  void namesPathOfCycle() {
    CommandOutput output =
        runProject(
            writeProject(
                "a: TABLE pg.x",
                "b: INSERT INTO pg.x TABLE mart.outer",
                "c: INSERT INTO pg.y TABLE pg.x",
                "d: INSERT INTO pg.t TABLE pg.y"));
    assertThat(output.status()).isOne();
    assertThat(output.err())
        .contains("dependency cycle: b.sql -> pg.x -> c.sql -> pg.y -> d.sql -> pg.t -> b.sql");
  }

  @Test
  void skipsOnlyWhatIsDownstreamOfFailureAndContinuesFromIt() throws IOException {
    Path directory =
        writeProject(
            "a_total: LOAD pg.total APPEND AS SELECT sum(n) AS n FROM maria.detail",
            "b_detail: LOAD maria.detail APPEND AS SELECT n FROM pg.numbers; INSERT INTO pg.events SELECT 'b' AS name; ASSERT large :size::int > 1",
            "c_numbers: LOAD pg.numbers APPEND AS SELECT n FROM generate_series(1, 3) n",
            "d_other: INSERT INTO pg.events SELECT 'd' AS name");
    assertThat(runProject(directory, "--from-failure").err()).contains("has no earlier run");
    CommandOutput dryRun = runProject(directory, "--create", "--dry-run", "-p", "size=2");
    assertThat(dryRun.err())
        .contains(
            "1. c_numbers.sql\n  2. b_detail.sql, after c_numbers.sql\n",
            "nothing kept: 4 mappings, 9 read, 9 inserted");

    assertThat(runForStatuses(directory, "--create", "--jobs", "4", "-p", "size=1"))
        .containsExactly(
            "c_numbers succeeded", "b_detail failed", "a_total skipped", "d_other succeeded");
    assertThat(runForStatuses(directory, "--from-failure", "-p", "size=2"))
        .containsExactly("b_detail succeeded", "a_total succeeded");
    assertThat(runForStatuses(directory, "--from-failure")).isEmpty();
    assertThat(warehouse.queryRows("SELECT n, (SELECT count(*) FROM pg.events) FROM pg.total"))
        .containsExactly("6|2");
  }

  @Test
  void skipsWriterWhoseRowsFailedMappingWouldRemove() throws IOException {
    Path directory =
        writeProject(
            "a: ASSERT never false; TRUNCATE pg.base", "b: INSERT INTO pg.base VALUES (1)");
    assertThat(runForStatuses(directory)).containsExactly("a failed", "b skipped");
  }

  /** Each mapping's insert waits for the other one to start. */
  @Test
  void runsIndependentMappingsConcurrently() throws IOException {
    warehouse.postgresql.executeScript(
        """
        CREATE SEQUENCE arrivals;
        CREATE FUNCTION wait_for_peer() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
          PERFORM nextval('arrivals');
          WHILE (SELECT last_value FROM arrivals) < 2 LOOP PERFORM pg_sleep(0.01); END LOOP;
          RETURN 1;
        END $$;
        CREATE TABLE left_side (a int, b int DEFAULT wait_for_peer());
        CREATE TABLE right_side (a int, b int DEFAULT wait_for_peer())
        """);
    Path directory =
        writeProject(
            "a: INSERT INTO pg.left_side (a) VALUES (1)",
            "b: INSERT INTO pg.right_side (a) VALUES (1)");
    assertThat(runForStatuses(directory, "--jobs", "2"))
        .containsExactly("a succeeded", "b succeeded");
  }

  @Test
  void serializesWritersOfOneTable() {
    warehouse.recreateTable("pg", "counter", "n bigint");
    Path directory =
        writeProject(
            IntStream.range(0, 4)
                .mapToObj("m%d: INSERT INTO pg.counter SELECT count(*) FROM pg.counter"::formatted)
                .toArray(String[]::new));
    assertThat(runProject(directory, "--jobs", "4").status()).isZero();
    assertThat(warehouse.queryRows("SELECT n FROM pg.counter ORDER BY n"))
        .containsExactly("0", "1", "2", "3");
  }

  @Test
  void warnsOfFilesInWrongOrder() {
    Path directory = writeProject("a: SELECT * FROM pg.base", "b: DELETE FROM pg.base");
    String reader = directory.resolve("a.sql").toString();
    String writer = directory.resolve("b.sql").toString();
    assertThat(warehouse.runCommand("run", reader, writer).err())
        .contains("warning: " + reader + " reads pg.base before " + writer);
    assertThat(warehouse.runCommand("run", writer, reader).err())
        .contains("Done")
        .doesNotContain("warning");
    assertThat(warehouse.runCommand("run", "--jobs", "2", writer, reader).status()).isEqualTo(2);
  }

  /** No mapping is idempotent, so a repeated or an omitted one changes the result. */
  private Path writeAppendingProject() {
    for (String table : List.of("k1", "k2", "k3")) {
      warehouse.recreateTable("pg", table, "n int, loaded_at timestamptz");
    }
    return writeProject(
        "a: INSERT INTO pg.k3 SELECT * FROM pg.k1 UNION ALL SELECT * FROM pg.k2",
        "b: INSERT INTO pg.k1 VALUES (1, now()); COMMIT; INSERT INTO pg.k1 VALUES (10, now())",
        "c: INSERT INTO pg.k2 VALUES (100, now())");
  }

  private void assertSecondRunCompletes(Path directory) {
    CommandOutput output = runProject(directory, "--jobs", "3");
    assertThat(output.status()).as(output.err()).isZero();
    assertThat(output.err()).contains("Continuing the interrupted run");
    assertThat(
            warehouse.queryRows(
                "SELECT sum(n), count(DISTINCT loaded_at) FROM (TABLE pg.k1 UNION ALL TABLE pg.k2 UNION ALL TABLE pg.k3) t"))
        .containsExactly("222|1");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 5, 8, 10, 12})
  void continuesCancelledRun(int eventNumber) {
    Path directory = writeAppendingProject();
    AtomicInteger remainingEvents = new AtomicInteger(eventNumber);
    AtomicReference<ProjectRunner> runner = new AtomicReference<>();
    runner.set(
        ProjectProcess.createRunner(
            warehouse.engine,
            directory,
            List.of(),
            StartMode.PLAIN,
            new ProjectProcess(() -> {
              if (remainingEvents.decrementAndGet() == 0) {
                runner.get().cancelRun();
              }
            })));
    assertThatThrownBy(runner.get()::runProject).hasMessage("the statement was cancelled");
    assertSecondRunCompletes(directory);
  }

  static IntStream listKillEvents() {
    return Boolean.getBoolean("setwise.exhaustive")
        ? IntStream.rangeClosed(1, 12)
        : IntStream.of(6);
  }

  @ParameterizedTest
  @MethodSource("listKillEvents")
  void continuesKilledRun(int eventNumber) throws Exception {
    Path directory = writeAppendingProject();
    Process process =
        new ProcessBuilder(
                TestJvm.buildCommand(
                    directory.getParent(), List.of(), ProjectProcess.class, directory, eventNumber))
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(process.waitFor()).as(output).isEqualTo(CrashingMappingProcess.EXIT_STATUS);
    assertSecondRunCompletes(directory);
  }

  @Test
  void storesNoSecretParameter() throws IOException {
    Path stateDirectory = warehouse.homeDirectory.resolve("secret_state");
    Path directory =
        writeProject("a: SELECT length(:api_token) AS n, :day::text AS day, 1 / :divisor::int");
    String state = "--state=" + stateDirectory;
    String secret = "-papi_token=hunter2";
    assertThat(runProject(directory, state, secret, "-pday=monday", "-pdivisor=0").err())
        .contains("22012");
    try (Stream<Path> files = Files.walk(stateDirectory)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        assertThat(Files.readString(file, StandardCharsets.ISO_8859_1)).doesNotContain("hunter2");
      }
    }
    assertThat(runProject(directory, state, "--from-failure").err())
        .contains("secret parameter :api_token", "Add -p api_token=VALUE");
    assertThat(runProject(directory, state, "--from-failure", secret).err()).contains("22012");
    assertThat(
            runProject(directory, state, "--from-failure", "--restart", secret, "-pdivisor=1")
                .out())
        .contains("7", "monday");
  }

  @Test
  void refusesStateFileOfAnotherFormat(@TempDir Path stateDirectory) throws IOException {
    Path directory = writeProject("a: SELECT 1");
    assertThat(runProject(directory, "--state", stateDirectory.toString()).status()).isZero();
    try (Stream<Path> files = Files.list(stateDirectory.resolve("projects"))) {
      Path file = files.findFirst().orElseThrow();
      assertThat(new ObjectMapper().readTree(file.toFile()).get("format_version").asInt()).isOne();
      Files.writeString(file, "{\"format_version\": 2}");
    }
    assertThat(runProject(directory, "--state", stateDirectory.toString()).err())
        .contains("has format 2, but the supported format is 1");
    assertThat(runProject(directory, "--state", stateDirectory.toString(), "--restart").status())
        .isZero();
  }
}
