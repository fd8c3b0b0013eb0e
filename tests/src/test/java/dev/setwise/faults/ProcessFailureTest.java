package dev.setwise.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.planner.runlog.RunLog;
import dev.setwise.server.cli.Main;
import dev.setwise.testing.TestJvm;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tests Setwise processes that are interrupted, killed, out of disk space, or concurrent. */
class ProcessFailureTest extends FaultInjectionFixture {
  /** 80 MB in blocks of 512 bytes, which is enough for DuckDB to extract its native library. */
  private static final String FILE_SIZE_LIMIT = "163840";

  /** A view whose rows exceed staging's memory limit and are incompressible. */
  private static final String BULK_VIEW_DDL =
      "CREATE VIEW bulk AS SELECT n, concat_ws(n::text, x, x) AS note FROM (SELECT generate_series(1, 2000000) AS n) s,"
          + " LATERAL (SELECT string_agg(md5(i::text), '') AS x FROM generate_series(1, 200) i) t";

  private final List<Process> processes = new ArrayList<>();
  private Path tempDirectory;

  @BeforeEach
  void openWarehouse() throws IOException {
    createWarehouse("");
    tempDirectory = Files.createDirectory(homeDirectory.resolve("tmp"));
  }

  @AfterEach
  void destroyProcesses() {
    processes.forEach(Process::destroyForcibly);
  }

  private Process startProcess(String fileSizeLimit, Class<?> mainClass, Stream<?> args)
      throws IOException {
    List<String> command =
        new ArrayList<>(
            List.of("sh", "-c", "ulimit -f " + fileSizeLimit + " && exec \"$@\"", "sh"));
    command.addAll(
        TestJvm.buildCommand(tempDirectory, List.of("-Xmx256m"), mainClass, args.toArray()));
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().put("SETWISE_STAGING_MB", "64");
    processes.add(builder.start());
    return processes.get(processes.size() - 1);
  }

  private Process startRun(Path mapping) throws IOException {
    return startProcess(
        FILE_SIZE_LIMIT, Main.class, Stream.of("run", "-t", warehouse.getTopologyFile(), mapping));
  }

  private Process startMappings(List<Path> mappings) throws IOException {
    return startProcess(
        FILE_SIZE_LIMIT,
        MappingBatchProcess.class,
        Stream.concat(Stream.of(warehouse.getTopologyFile()), mappings.stream()));
  }

  private static String readOutput(Process process) throws IOException {
    return new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
  }

  /**
   * Creates a mapping that has uncommitted work of every kind when it blocks on the lock of
   * pg.gate.
   */
  private Path createBlockingMapping() {
    createTargetTable("pg");
    createTargetTable("maria");
    warehouse.recreateTable("pg", "gate", "n int");
    warehouse.executeDirectly("pg", "INSERT INTO gate VALUES (1)");
    return warehouse.writeFile(
        "busy.sql",
        """
        CREATE TEMP TABLE flow AS SELECT n, 'new' AS note FROM generate_series(1, 3) n;
        COPY (TABLE flow) TO outbox.flow;
        CREATE TABLE maria.made AS TABLE flow;
        LOAD maria.target SYNC KEY (n) AS TABLE flow;
        LOAD pg.target SYNC KEY (n) AS TABLE flow;
        UPDATE pg.gate SET n = n + 1
        """);
  }

  private boolean isBlockedOnLock() {
    return !queryDirectly("pg", POSTGRESQL_LOCK_WAITERS_QUERY).isEmpty();
  }

  /**
   * Sends SIGTERM, which Java handles like Ctrl-C and which, unlike SIGINT, also reaches a
   * background job.
   */
  @Test
  @Tag("extended")
  void rollsBackAndCleansUpOnInterrupt() throws Exception {
    Path mapping = createBlockingMapping();
    try (Connection otherConnection = beginLockingTransaction("pg", "UPDATE gate SET n = 0")) {
      Process run = startRun(mapping);
      waitUntil("the run to block on the lock of pg.gate", this::isBlockedOnLock);
      assertThat(warehouse.runCommand("run", mapping.toString()).err())
          .contains("busy.sql is already running in context main", "(55P03)");

      run.toHandle().destroy();

      assertThat(readOutput(run))
          .contains("(57014)", "Nothing was written.")
          .doesNotContain("\tat ");
      assertThat(run.waitFor()).isEqualTo(143);
      otherConnection.rollback();
    }
    assertUnchanged("pg");
    assertUnchanged("maria");
    assertThat(queryDirectly("maria", "SHOW TABLES")).containsExactly("target");
    assertThat(homeDirectory.resolve("outbox")).isEmptyDirectory();
    assertThat(tempDirectory).isEmptyDirectory();
    assertThat(homeDirectory.resolve(".setwise/resume")).isEmptyDirectory();
    assertThat(warehouse.runCommand("log").out()).contains("failed");
  }

  @Test
  void removesFilesOfKilledRunOnNextRun() throws Exception {
    Path mapping = createBlockingMapping();
    try (Connection otherConnection = beginLockingTransaction("pg", "UPDATE gate SET n = 0")) {
      Process run = startRun(mapping);
      waitUntil("the run to block on the lock of pg.gate", this::isBlockedOnLock);
      run.destroyForcibly().waitFor();
      waitUntil("the server to abort the killed run's statement", () -> !isBlockedOnLock());
      otherConnection.rollback();
    }
    assertUnchanged("pg");
    assertUnchanged("maria");
    assertThat(listFiles(homeDirectory.resolve("outbox"), "*"))
        .singleElement()
        .asString()
        .contains("/.setwise-");
    assertThat(listFiles(tempDirectory, "setwise-*")).hasSize(1);
    assertThat(warehouse.runCommand("log").out()).contains("killed");

    assertThat(readOutput(startRun(mapping))).contains("Done: ");

    assertThat(queryDirectly("maria", "SELECT n FROM target JOIN made USING (n) ORDER BY n"))
        .containsExactly("1", "2", "3");
    assertThat(listFiles(homeDirectory.resolve("outbox"), "*"))
        .containsExactly(homeDirectory.resolve("outbox/flow.csv"));
    assertThat(listFiles(tempDirectory, "setwise-*")).isEmpty();
    assertThat(homeDirectory.resolve(".setwise/resume")).isEmptyDirectory();
  }

  /** Uses a file size limit, which fails a write as a full disk does and needs no privilege. */
  @Test
  @Tag("extended")
  void failsOnlyCurrentMappingOnFullDisk() throws Exception {
    createTargetTable("maria");
    warehouse.executeDirectly("pg", BULK_VIEW_DDL);
    warehouse.recreateTable("lite", "target", "n int, note text");
    Path existingFile = warehouse.writeFile("outbox/bulk.csv", "n\n1\n");
    List<String> statements =
        List.of(
            "COPY (TABLE pg.bulk) TO outbox.bulk OVERWRITE",
            "COPY (TABLE pg.bulk) TO outbox.\"bulk.parquet\"",
            "DELETE FROM maria.target; CREATE TEMP TABLE flow AS TABLE pg.bulk",
            "DELETE FROM maria.target; TABLE pg.bulk",
            "DELETE FROM maria.target; INSERT INTO lite.target TABLE pg.bulk");
    List<Path> mappings = new ArrayList<>();
    for (String sql : statements) {
      mappings.add(warehouse.writeFile(mappings.size() + ".sql", sql));
    }
    mappings.add(
        warehouse.writeFile(
            "fits.sql",
            "CREATE TEMP TABLE flow AS SELECT generate_series(1, 50000) AS n; INSERT INTO lite.target (n) SELECT max(n) FROM flow"));

    List<String> lines = readOutput(startMappings(mappings)).lines().toList();

    assertThat(lines).hasSameSizeAs(mappings).endsWith("done");
    assertThat(lines.subList(0, statements.size()))
        .allSatisfy(line -> assertThat(line).contains("(53100)").endsWith("Nothing was written."));
    assertThat(lines.get(0)).contains("cannot write bulk.csv");
    assertThat(lines.subList(1, 4)).allMatch(line -> line.contains(tempDirectory.toString()));
    assertThat(lines.get(4)).contains(".setwise/resume", "--state");
    assertUnchanged("maria");
    assertThat(queryDirectly("lite", "SELECT n FROM target")).containsExactly("50000");
    assertThat(listFiles(homeDirectory.resolve("outbox"), "*")).containsExactly(existingFile);
    assertThat(existingFile).hasContent("n\n1\n");
    assertThat(tempDirectory).isEmptyDirectory();
    assertThat(homeDirectory.resolve(".setwise/resume")).isEmptyDirectory();
  }

  @Test
  @Tag("extended")
  void sharesRunLogAcrossProcesses() throws Exception {
    int runCount = 10;
    warehouse.recreateTable("pg", "target", "n int");
    List<Process> writers = new ArrayList<>();
    for (int n = 1; n <= 3; n++) {
      Path mapping = warehouse.writeFile(n + ".sql", "INSERT INTO pg.target VALUES (" + n + ")");
      writers.add(startMappings(Collections.nCopies(runCount, mapping)));
    }

    for (Process writer : writers) {
      assertThat(readOutput(writer)).isEqualTo("done\n".repeat(runCount));
    }

    assertThat(queryDirectly("pg", "SELECT count(*) FROM target GROUP BY n"))
        .containsExactly("10", "10", "10");
    try (RunLog log = RunLog.openLog(homeDirectory.resolve(RunLog.STATE_DIRECTORY_NAME))) {
      assertThat(log.listRuns(1000))
          .hasSize(3 * runCount)
          .allMatch(run -> run.status().equals("succeeded") && run.counts().inserted() == 1);
    }
  }
}
