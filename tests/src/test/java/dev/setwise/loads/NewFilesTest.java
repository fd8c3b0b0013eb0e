package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.setwise.core.error.Notice;
import dev.setwise.planner.Session;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.spi.SetwiseException;
import dev.setwise.testing.TestJvm;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.Statement;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests FOR EACH ... IN NEW FILES through sessions, JDBC and the command line. */
class NewFilesTest extends WarehouseFixture {
  private static final String LOAD =
      "LOAD %s.sales APPEND AS SELECT * FROM inbox.IDENTIFIER(:f.name);";
  private static final String MOVES = "ARCHIVE TO archive REJECT TO quarantine";

  private Path topologyFile;
  private Engine engine;
  private int mappingCount;

  @BeforeAll
  void openEngine() throws IOException {
    topologyFile =
        warehouse.writeFile(
            "drop.yaml",
            Files.readString(warehouse.getTopologyFile())
                .replace("outbox: outbox}", "outbox: outbox, archive: inbox.old, quarantine: bad}")
                .replace("contexts:", "  bad: {path: bad}\ncontexts:"));
    engine = new Engine(Topology.loadFile(topologyFile, _ -> null).openContext(null));
  }

  @AfterAll
  void closeEngine() {
    engine.close();
  }

  @BeforeEach
  void resetState() throws IOException {
    for (String directory : List.of("inbox", "outbox", "bad")) {
      Path path = Files.createDirectories(resolvePath(directory));
      MoreFiles.deleteDirectoryContents(path, RecursiveDeleteOption.ALLOW_INSECURE);
    }
    for (String schema : TestWarehouse.ENGINES) {
      warehouse.executeDirectly(schema, "DROP TABLE IF EXISTS setwise_loaded_files");
      warehouse.recreateTable(schema, "sales", "id int, amount int CHECK (amount >= 0)");
      engine.getContext().getSite(schema).invalidateMetadata();
    }
  }

  private Path resolvePath(String name) {
    return warehouse.homeDirectory.resolve(name);
  }

  /** Writes a file that is old enough to be loaded without a delay. */
  private void deliverFile(String name, String text) throws IOException {
    Files.setLastModifiedTime(
        warehouse.writeFile("inbox/" + name, text),
        FileTime.from(Instant.parse("2025-01-02T03:04:05Z")));
  }

  private void deliverRows(String name, int... ids) throws IOException {
    deliverFile(
        name,
        IntStream.of(ids)
            .mapToObj(id -> id + ",10\n")
            .collect(Collectors.joining("", "id,amount\n", "")));
  }

  private List<String> listFiles(String directory) throws IOException {
    try (Stream<Path> files = Files.list(resolvePath(directory))) {
      return files
          .filter(Files::isRegularFile)
          .map(file -> file.getFileName().toString())
          .sorted()
          .toList();
    }
  }

  private static String buildLoop(String clauses, String body) {
    return "FOR EACH f IN NEW FILES inbox.\"s*\" " + clauses + " DO\n" + body + "\nEND FOR";
  }

  /** Executes {@code sql} in a new session, and returns its warnings. */
  private List<String> executeScript(String sql) {
    try (Session session = new Session(engine, SessionOptions.DEFAULT);
        StatementResult result = session.executeStatements(sql, Map.of())) {
      return result.getNotices().stream().map(Notice::message).toList();
    }
  }

  private void assertFails(String sql, String sqlState, String text) {
    assertThatThrownBy(() -> executeScript(sql))
        .isInstanceOfSatisfying(
            SetwiseException.class,
            error -> assertThat(error.render()).contains("(" + sqlState + ")", text));
  }

  private String queryIds(String schema) {
    return String.join(" ", warehouse.queryRows("SELECT id FROM " + schema + ".sales ORDER BY id"));
  }

  private String writeMapping(String sql) {
    return warehouse.writeFile("mapping" + ++mappingCount + ".sql", sql).toString();
  }

  private TestWarehouse.CommandOutput runCommand(String name, String... arguments) {
    return TestWarehouse.runCommandWithTopology(topologyFile, Map.of(), name, arguments);
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void loadsEachContentOfANameOnce(String schema) throws IOException {
    String loop = buildLoop("", LOAD.formatted(schema));
    assertThat(executeScript(loop)).isEmpty();
    deliverRows("s1.csv", 1, 2);
    deliverRows("other.csv", 9);
    executeScript(loop);
    executeScript(loop);
    assertThat(queryIds(schema)).isEqualTo("1 2");

    // The size and the modification time are those of the loaded file.
    deliverRows("s1.csv", 3, 4);
    deliverRows("s2.csv", 5);
    deliverFile("s3.csv", "");
    assertThat(executeScript(loop))
        .containsExactly("inbox.s3.csv is empty, and waits for the next run");
    deliverRows("s2.csv", 5);
    deliverRows("s3.csv", 6);
    assertThat(executeScript(loop)).isEmpty();
    assertThat(queryIds(schema)).isEqualTo("1 2 3 4 5 6");

    deliverRows("s3.csv", 6, 7);
    assertThat(executeScript(loop)).singleElement().asString().contains("s3.csv has grown");
    warehouse.executeDirectly(schema, "UPDATE setwise_loaded_files SET record_format = 2");
    assertFails(loop, "55000", "has rows of format 2, but the supported format is 1");
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void rejectsBadFilesAndLoadsTheRest(String schema) throws IOException {
    for (String body :
        List.of(
            LOAD.formatted(schema),
            LOAD.formatted(schema) + " COMMIT;",
            """
            CREATE TEMP TABLE t AS SELECT * FROM inbox.IDENTIFIER(:f.name);
            INSERT INTO %1$s.sales VALUES (-1, 0);
            LOAD %1$s.sales UPSERT KEY (id) AS SELECT * FROM t;
            DELETE FROM %1$s.sales WHERE id = -1 AND :f.size > 0;
            DROP TABLE t;
            """
                .formatted(schema))) {
      resetState();
      deliverFile("s1.csv", "id,amount\n7,1\n8,-1\n");
      deliverRows("s2.csv", 1);
      deliverFile("s3.csv", "id,amount\n7,1\n8,1,1\n");
      deliverFile("s4.csv", "id,price,amount\n7,1,1\n");
      deliverFile("s5.csv", "");
      deliverFile("s6.csv.gz", "not gzip");
      deliverFile("s7.csv", "id,amount\n7,1\n8,many\n9,1\n");
      deliverFile("s8.xlsx", "not a workbook");
      deliverFile("s8.csv.zst", "not zstandard");
      deliverRows("s9.csv", 2, 3);

      assertThat(executeScript(buildLoop(MOVES, body)))
          .hasSize(8)
          .contains("inbox.s3.csv is rejected with SQLSTATE 22P04, and moves to quarantine");
      assertThat(queryIds(schema)).isEqualTo("1 2 3");
      assertThat(listFiles("inbox")).isEmpty();
      assertThat(listFiles("inbox/old")).containsExactly("s2.csv", "s9.csv");
      assertThat(listFiles("bad")).hasSize(16);
      assertThat(resolvePath("bad/s3.csv.error"))
          .content()
          .contains("s3.csv, line 3: the row has 3 fields");
      assertThat(
              warehouse.queryRows(
                  "SELECT file_name FROM " + schema + ".setwise_loaded_files ORDER BY 1"))
          .containsExactly("s2.csv", "s9.csv");
    }
  }

  @Test
  void failsAtomicallyWithoutRejectTo() throws IOException {
    deliverRows("s1.csv", 1);
    deliverFile("s2.csv", "id,amount\n8,-1\n");
    deliverRows("s3.csv", 3);
    assertFails(
        buildLoop("ARCHIVE TO archive", LOAD.formatted("pg")),
        "23514",
        "The file is inbox.s2.csv.");
    assertThat(queryIds("pg")).isEmpty();
    assertThat(listFiles("inbox")).hasSize(3);
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void attributesAnErrorOfASharedBulkLoadToItsFile(String schema) throws IOException {
    deliverRows("s1.csv", 1);
    deliverFile("s2.csv", "amount,id\n1,2\n");
    deliverFile("s3.csv", "id,amount\n8,-1\n");
    deliverRows("s4.csv", IntStream.range(10, 6010).toArray());
    deliverRows("s5.csv", 5);
    assertFails(
        "FOR EACH f IN (VALUES ('s1'), ('s3'), ('s5')) DO INSERT INTO %s.sales SELECT * FROM inbox.IDENTIFIER(:f); END FOR"
            .formatted(schema),
        "23514",
        schema.equals("pg") ? "The file is inbox.s3." : "");
    try (Session session = new Session(engine, SessionOptions.DEFAULT);
        StatementResult result =
            session.executeStatements(buildLoop(MOVES, LOAD.formatted(schema)), Map.of())) {
      assertThat(result.updateCount()).isEqualTo(6003);
    }
    assertThat(queryIds(schema)).startsWith("1 2 5 10 11").endsWith(" 6009");
    assertThat(listFiles("bad")).containsExactly("s3.csv", "s3.csv.error");
  }

  @Test
  void rejectsNoFileForAWrongMapping() throws IOException {
    deliverRows("s1.csv", 1);
    deliverRows("s2.csv", 2);
    String loop =
        buildLoop(MOVES, "INSERT INTO pg.sales SELECT id, amonut FROM inbox.IDENTIFIER(:f);");
    assertFails(loop, "42703", "the mapping may be wrong");
    assertThat(listFiles("inbox")).hasSize(2);
    assertThat(runCommand("check", writeMapping(loop)).out()).contains("amonut");
  }

  @Test
  void archivesOverNoFileAndCompletesAnInterruptedMove() throws IOException {
    String loop = buildLoop(MOVES, LOAD.formatted("pg"));
    deliverRows("s1.csv", 1);
    executeScript(loop);
    deliverRows("s1.csv", 2);
    executeScript(loop);
    // This is the state after a kill between a move's copy and its deletion.
    deliverRows("s1.csv", 2);
    assertThat(executeScript(loop)).singleElement().asString().contains("was loaded before");

    assertThat(queryIds("pg")).isEqualTo("1 2");
    assertThat(listFiles("inbox")).isEmpty();
    assertThat(warehouse.queryRows("SELECT id FROM inbox.\"old/s1*.csv\" ORDER BY 1"))
        .containsExactly("1", "2");
    assertThat(resolvePath("inbox/old/s1.csv")).hasContent("id,amount\n1,10");
  }

  @Test
  void keepsRecordsOfEachTarget() throws IOException {
    deliverRows("s1.csv", 1);
    warehouse.recreateTable("pg", "audit", "name text, size bigint, modified timestamptz");
    warehouse.recreateTable("pg", "copies", "id int, amount int");
    String audit = "INSERT INTO pg.audit VALUES (:f.name, :f.size, :f.modified);";
    executeScript(buildLoop("", LOAD.formatted("pg")));
    deliverRows("s2.csv", 2);
    executeScript(buildLoop("", audit + LOAD.formatted("pg")));
    String viaTempTable =
        "CREATE TEMP TABLE t (id int, amount int);"
            + buildLoop("", "INSERT INTO t SELECT * FROM inbox.IDENTIFIER(:f);")
            + "; INSERT INTO pg.copies SELECT * FROM t";
    String toFile = buildLoop("", "INSERT INTO outbox.sales SELECT * FROM inbox.IDENTIFIER(:f);");
    warehouse.writeFile("outbox/sales.csv", "id,amount\n0,0\n");
    Stream.of(viaTempTable, toFile, viaTempTable, toFile).forEach(this::executeScript);

    assertThat(queryIds("pg")).isEqualTo("1 2");
    assertThat(queryIds("outbox")).isEqualTo("0 1 2");
    assertThat(warehouse.queryRows("SELECT id FROM pg.copies ORDER BY 1"))
        .containsExactly("1", "2");
    assertThat(warehouse.queryRows("SELECT * FROM pg.audit"))
        .containsExactly("s2.csv|15|2025-01-02 03:04:05+00");
  }

  @Test
  void leavesAFileThatIsStillBeingWritten() throws Exception {
    deliverRows("s1.csv", 1);
    Path growingFile = warehouse.writeFile("inbox/s2.csv", "id,amount\n");
    executeScript(buildLoop("OLDER THAN interval '1 hour'", LOAD.formatted("pg")));
    assertThat(queryIds("pg")).isEqualTo("1");

    // A modification time ahead of the clock makes the run observe the file for the full period.
    Instant futureTime = Instant.now().plusSeconds(60);
    Files.setLastModifiedTime(growingFile, FileTime.from(futureTime));
    CompletableFuture<List<String>> run =
        CompletableFuture.supplyAsync(() -> executeScript(buildLoop(MOVES, LOAD.formatted("pg"))));
    while (!run.isDone()) {
      Files.writeString(growingFile, "2,10\n", StandardOpenOption.APPEND);
      Files.setLastModifiedTime(growingFile, FileTime.from(futureTime));
      Thread.sleep(5);
    }
    assertThat(run.get())
        .contains("inbox.s2.csv is still being written, and waits for the next run");
    assertThat(queryIds("pg")).isEqualTo("1");
    assertThat(listFiles("inbox")).containsExactly("s2.csv");
  }

  @Test
  void movesFilesAtTheJdbcCommit() throws Exception {
    deliverRows("s1.csv", 1, 2);
    deliverFile("s2.csv", "id,amount\n8,-1\n");
    try (Connection connection = DriverManager.getConnection("jdbc:setwise:" + topologyFile);
        PreparedStatement statement =
            connection.prepareStatement(buildLoop("OLDER THAN ? " + MOVES, LOAD.formatted("pg")))) {
      statement.setString(1, "1 minute");
      connection.setAutoCommit(false);
      assertThat(statement.executeUpdate()).isEqualTo(2);
      connection.rollback();
      assertThat(statement.executeUpdate()).isEqualTo(2);
      assertThat(statement.getWarnings().getMessage()).contains("inbox.s2.csv is rejected");
      assertThat(listFiles("inbox")).hasSize(2);
      connection.commit();
      assertThat(listFiles("inbox")).isEmpty();
    }
    assertThat(queryIds("pg")).isEqualTo("1 2");
  }

  @Test
  void refusesInvalidLoops() throws Exception {
    deliverRows("s1.csv", 1);
    String load = LOAD.formatted("pg");
    assertFails(buildLoop("", load + "COMMIT;" + load), "0A000", "as the last statement");
    assertFails(buildLoop("", buildLoop("", load)), "0A000", "cannot be nested");
    assertFails(buildLoop("ARCHIVE TO pg", load), "42809", "schema pg to be one directory");
    assertFails(buildLoop("ARCHIVE TO inbox", load), "22023", "the same directory");
    assertFails(buildLoop("OLDER THAN 5", load), "42804", "requires an interval");
    assertFails(
        "CREATE TEMP TABLE t (id int);"
            + buildLoop(MOVES, "INSERT INTO t VALUES (1); ASSERT small (:f.size < 0);"),
        "P0004",
        "cannot undo one file's writes to t");
    try (Connection connection = DriverManager.getConnection("jdbc:setwise:" + topologyFile);
        Statement statement = connection.createStatement()) {
      connection.setReadOnly(true);
      assertThatThrownBy(() -> statement.execute(buildLoop("", "SELECT :f.name;")))
          .hasMessageContaining("read-only");
    }
    assertThat(listFiles("inbox")).containsExactly("s1.csv");
  }

  @Test
  void describesTheLoopWithoutEffects() throws IOException {
    deliverRows("s1.csv", 1);
    deliverFile("s2.csv", "id,amount\n8,-1\n");
    String mapping = writeMapping(buildLoop(MOVES, LOAD.formatted("maria")));
    assertThat(runCommand("explain", mapping).out())
        .contains(
            "each file of inbox.s* that maria.setwise_loaded_files does not record",
            "LOAD maria.sales");
    Files.createDirectories(resolvePath("inbox/old"));
    assertThat(runCommand("check", mapping).status()).isZero();
    assertThat(runCommand("lint", mapping).status()).isZero();
    assertThat(runCommand("run", "--dry-run", mapping).err()).contains("would move to quarantine");
    assertThat(listFiles("inbox")).hasSize(2);
    assertThat(
            warehouse.engine.getContext().getSite("maria").listTableNames(warehouse.mariadb.name()))
        .doesNotContain("setwise_loaded_files");

    TestWarehouse.CommandOutput run = runCommand("run", mapping);
    assertThat(run.status()).as(run.err()).isZero();
    assertThat(run.err()).contains("warning: inbox.s2.csv is rejected");
    // The directory is now empty, so an archived file is the sample.
    assertThat(runCommand("lineage", mapping).out()).contains("inbox.s*");
  }

  @Test
  void runsAfterTheMappingThatWritesItsFiles() {
    warehouse.writeFile(
        "project/a.sql", buildLoop("OLDER THAN interval '0'", LOAD.formatted("pg")));
    warehouse.writeFile("project/b.sql", "COPY (SELECT 4 AS id, 1 AS amount) TO inbox.\"s4.csv\"");
    TestWarehouse.CommandOutput run = runCommand("run", resolvePath("project").toString());
    assertThat(run.status()).as(run.err()).isZero();
    assertThat(queryIds("pg")).isEqualTo("4");
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void loadsEachRowOnceInConcurrentRuns(String schema) throws Exception {
    for (int id = 10; id < 30; id++) {
      deliverRows("s" + id + ".csv", id);
    }
    deliverFile("s20bad.csv", "id,amount\n8,-1\n");
    List<Callable<TestWarehouse.CommandOutput>> runs = new ArrayList<>();
    for (String commit : List.of("", "", "COMMIT;")) {
      String mapping = writeMapping(buildLoop(MOVES, LOAD.formatted(schema) + commit));
      runs.add(() -> runCommand("run", mapping));
    }
    try (ExecutorService executor = Executors.newFixedThreadPool(runs.size())) {
      for (Future<TestWarehouse.CommandOutput> run : executor.invokeAll(runs)) {
        assertThat(run.get().status() == 0 || run.get().err().contains("(40"))
            .as(run.get().err())
            .isTrue();
      }
    }
    assertThat(runs.getLast().call().status()).isZero();
    assertThat(queryIds(schema))
        .isEqualTo(
            IntStream.range(10, 30).mapToObj(Integer::toString).collect(Collectors.joining(" ")));
    assertThat(listFiles("inbox")).isEmpty();
    assertThat(listFiles("inbox/old")).hasSize(20);
    assertThat(listFiles("bad")).containsExactly("s20bad.csv", "s20bad.csv.error");
  }

  /** Runs {@code mapping} in a process that halts at an event, and returns the event's name. */
  private String runUntilKilled(String mapping, int eventNumber) throws Exception {
    Process process =
        new ProcessBuilder(
                TestJvm.buildCommand(
                    Files.createDirectories(resolvePath("tmp")),
                    List.of(),
                    CrashingMappingProcess.class,
                    topologyFile,
                    mapping,
                    eventNumber,
                    ""))
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    String eventName = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(process.waitFor()).as(eventName).isEqualTo(CrashingMappingProcess.EXIT_STATUS);
    return eventName;
  }

  /** Each run is the plain rerun of the one before, and is killed one step later. */
  @Test
  @Tag("extended")
  void loadsEachRowOnceAfterAKillAtEachStep() throws Exception {
    deliverRows("s1.csv", 1, 2);
    deliverFile("s2.csv", "id,amount\n7,1\n8,1,1\n");
    String mapping = writeMapping(buildLoop(MOVES, LOAD.formatted("maria")));
    List<String> events = new ArrayList<>();
    for (int eventNumber = 1; eventNumber <= 4; eventNumber++) {
      events.add(runUntilKilled(mapping, eventNumber));
      assertThat(queryIds("maria")).isEqualTo(eventNumber < 4 ? "" : "1 2");
      assertThat(listFiles("inbox")).hasSize(2);
    }
    assertThat(events)
        .containsExactly(
            "after FOR EACH f",
            "after LOAD maria.sales APPEND",
            "committing maria",
            "committed maria");
    TestWarehouse.CommandOutput run = runCommand("run", mapping);
    assertThat(run.status()).as(run.err()).isZero();
    assertThat(queryIds("maria")).isEqualTo("1 2");
    assertThat(listFiles("inbox/old")).containsExactly("s1.csv");
    assertThat(listFiles("bad")).containsExactly("s2.csv", "s2.csv.error");
  }

  @Test
  @Tag("extended")
  void resumesBetweenTheCommitsOfTwoServers() throws Exception {
    warehouse.executeDirectly("pg", "ALTER TABLE sales DROP CONSTRAINT sales_amount_check");
    String body = LOAD.formatted("pg") + LOAD.formatted("maria");
    for (String commit : List.of("", "COMMIT;")) {
      int id = commit.isEmpty() ? 1 : 3;
      deliverFile("s0.csv", "id,amount\n7,1\n8,-1\n");
      deliverRows("s1.csv", id);
      deliverRows("s2.csv", id + 1);
      String mapping = writeMapping(buildLoop(MOVES, body + commit));
      // With COMMIT, the first commit is that of the rejected file, at both servers.
      assertThat(runUntilKilled(mapping, commit.isEmpty() ? 8 : 10)).isEqualTo("committed pg");
      assertThat(runCommand("run", mapping).err()).contains("is partially committed");
      TestWarehouse.CommandOutput run = runCommand("run", "--resume", mapping);
      assertThat(run.status()).as(run.err()).isZero();
    }
    assertThat(queryIds("pg")).isEqualTo("1 2 3 4");
    assertThat(queryIds("maria")).isEqualTo("1 2 3 4");
  }
}
