package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.planner.mapping.MappingRunner;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.runlog.RunLog;
import dev.setwise.testing.TestJvm;
import dev.setwise.testing.TestSampling;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests --resume after a run crashes or fails. */
class ResumeTest extends WarehouseFixture {
  /**
   * The flow selects the rows that PostgreSQL lacks, so it would be empty if it were recomputed
   * after PostgreSQL's commit.
   */
  private static final String MAPPING =
      """
      CREATE TEMP TABLE flow AS
        SELECT n, localtimestamp AS at FROM generate_series(1, 3 * :step) n WHERE n NOT IN (SELECT n FROM pg.moved);
      INSERT ALL INTO pg.moved INTO maria.moved SELECT * FROM flow;
      COMMIT;
      CREATE TABLE maria.made AS SELECT n FROM flow;
      LOAD lite.moved APPEND CHECK positive (n > 0) AS SELECT * FROM flow;
      """;

  /** The number of the event "committed pg". */
  private static final int FIRST_COMMIT_EVENT_NUMBER = 4;

  private Path prepareMapping(String name, String text) {
    TestWarehouse.ENGINES.forEach(
        engine -> warehouse.recreateTable(engine, "moved", "n int, at timestamp"));
    warehouse.executeDirectly("maria", "DROP TABLE IF EXISTS made");
    return warehouse.writeFile(name + ".sql", text);
  }

  /** Returns the numbers of the mapping's 12 events, from the last to the first. */
  static Stream<Integer> listEventNumbers() {
    return TestSampling.sampleCases(4, IntStream.rangeClosed(1, 12).boxed().toList().reversed());
  }

  @ParameterizedTest
  @MethodSource("listEventNumbers")
  void resumesExactlyOnceAfterCrashAtAnyEvent(int eventNumber) throws Exception {
    String file = prepareMapping("killed" + eventNumber, MAPPING).toString();
    Process process =
        new ProcessBuilder(
                TestJvm.buildCommand(
                    Files.createDirectories(warehouse.homeDirectory.resolve("tmp")),
                    List.of(),
                    CrashingMappingProcess.class,
                    warehouse.getTopologyFile(),
                    file,
                    eventNumber,
                    1))
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    String crashPoint = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(process.waitFor()).as(crashPoint).isEqualTo(CrashingMappingProcess.EXIT_STATUS);
    assertThat(crashPoint.equals("committed lite")).as(crashPoint).isEqualTo(eventNumber == 12);
    if (eventNumber >= FIRST_COMMIT_EVENT_NUMBER) {
      assertThat(warehouse.runCommand("run", "-p", "step=1", file).err())
          .as(crashPoint)
          .contains("is partially committed");
    }
    TestWarehouse.CommandOutput resumed = warehouse.runCommand("run", "--resume", file);
    // Only PostgreSQL can report whether a transaction has committed.
    if (crashPoint.equals("committed maria") || crashPoint.equals("committed lite")) {
      assertThat(resumed.err()).as(crashPoint).contains("cannot determine whether");
      resumed =
          warehouse.runCommand(
              "run",
              "--resume",
              "--assume-committed",
              crashPoint.substring("committed ".length()),
              file);
    }
    assertThat(resumed.status()).as("%s: %s", crashPoint, resumed.err()).isZero();
    for (String engine : TestWarehouse.ENGINES) {
      assertThat(warehouse.queryRows("SELECT * FROM " + engine + ".moved ORDER BY n"))
          .as("%s, at %s", crashPoint, engine)
          .containsExactly(
              "1|2026-03-01 12:00:00", "2|2026-03-01 12:00:00", "3|2026-03-01 12:00:00");
    }
    warehouse.engine.getContext().getSite("maria").invalidateMetadata();
    assertThat(warehouse.queryRows("SELECT count(*) FROM maria.made"))
        .as(crashPoint)
        .containsExactly("3");
  }

  @Test
  void reportsPartialCommitAndResumes() throws IOException {
    String file =
        prepareMapping(
                "refused",
                "INSERT INTO maria.moved VALUES (1); INSERT INTO pg.moved SELECT n FROM maria.moved; COPY (SELECT n FROM pg.moved) TO outbox.late")
            .toString();
    // The commit computes a holdable cursor, which divides by zero while parents is empty.
    warehouse.postgresql.executeScript(
"""
CREATE TABLE parents (n int PRIMARY KEY);
CREATE FUNCTION fail_commit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN EXECUTE 'DECLARE held CURSOR WITH HOLD FOR SELECT 1 / count(*) FROM parents'; RETURN NULL; END $$;
CREATE TRIGGER fail_commit AFTER INSERT ON moved EXECUTE FUNCTION fail_commit()
""");
    assertThat(warehouse.runCommand("run", file).err())
        .contains("(22012)", "Committed: maria. Not committed: pg, outbox.");
    assertThat(warehouse.homeDirectory.resolve("outbox/late.csv")).doesNotExist();
    warehouse.executeDirectly("pg", "INSERT INTO parents VALUES (1)");
    assertThat(warehouse.runCommand("run", "--resume", file).status()).isZero();
    assertThat(warehouse.runCommand("run", "--resume", file).err()).contains("nothing to resume");
    assertThat(warehouse.queryRows("SELECT n FROM pg.moved UNION ALL SELECT n FROM maria.moved"))
        .containsExactly("1", "1");
    assertThat(Files.readAllLines(warehouse.homeDirectory.resolve("outbox/late.csv")))
        .containsExactly("n", "1");
  }

  @Test
  void resumesLoopAfterLastCommit() {
    String loop =
        "FOR EACH i IN (SELECT * FROM generate_series(1, 4) n WHERE n NOT IN (SELECT n FROM lite.moved) ORDER BY 1) DO\n"
            + "INSERT INTO lite.moved (n) SELECT :i FROM pg.divisor WHERE 1 / (:i - d) > -9; COMMIT; END FOR";
    String firstMapping =
        warehouse.writeFile("first.sql", "INSERT INTO pg.moved VALUES (1)").toString();
    String file = prepareMapping("loop", loop).toString();
    String lastMapping =
        warehouse.writeFile("after.sql", "INSERT INTO pg.moved VALUES (2)").toString();
    warehouse.recreateTable("pg", "divisor", "d int");
    warehouse.executeDirectly("pg", "INSERT INTO divisor VALUES (3)");
    assertThat(warehouse.runCommand("run", firstMapping, file, lastMapping).err())
        .contains("(22012)", "Committed, up to COMMIT number 2: lite.");
    warehouse.executeDirectly("pg", "UPDATE divisor SET d = 9");
    warehouse.writeFile("loop.sql", loop.replace("> -9", "> -8"));
    assertThat(warehouse.runCommand("run", "--resume", firstMapping, file, lastMapping).err())
        .contains("committed statements have been modified");
    warehouse.writeFile("loop.sql", loop);
    assertThat(warehouse.runCommand("run", "--resume", firstMapping, file, lastMapping).status())
        .isZero();
    assertThat(warehouse.queryRows("SELECT n FROM lite.moved ORDER BY n"))
        .containsExactly("1", "2", "3", "4");
    assertThat(warehouse.queryRows("SELECT n FROM pg.moved ORDER BY n")).containsExactly("1", "2");
  }

  @Test
  void retainsOnlyFilesOfLatestCommit() {
    String file =
        prepareMapping(
                "rounds",
                "CREATE TEMP TABLE fixed AS SELECT 10 AS n; CREATE TEMP TABLE sum AS SELECT 0 AS n; FOR EACH i IN (SELECT generate_series(1, 5)) DO UPDATE sum SET n = n + :i; INSERT INTO pg.moved (n) SELECT s.n + f.n FROM sum s, fixed f, lite.moved m WHERE 1 / (:i - m.n) > -9; COMMIT; END FOR")
            .toString();
    warehouse.executeDirectly("lite", "INSERT INTO moved (n) VALUES (4)");
    assertThat(warehouse.runCommand("run", file).err()).contains("up to COMMIT number 3");
    Path resumeDirectory =
        warehouse.homeDirectory.resolve(
            ".setwise/resume/"
                + warehouse
                    .runCommand("log", "-n", "1", "--format", "csv")
                    .out()
                    .lines()
                    .toList()
                    .get(1)
                    .split(",", -1)[0]);
    assertThat(resumeDirectory.toFile().list())
        .containsExactlyInAnyOrder("loop-1", "commit-3", "temp-1-0", "temp-3-1");
    warehouse.executeDirectly("lite", "UPDATE moved SET n = 9");
    assertThat(warehouse.runCommand("run", "--resume", file).status()).isZero();
    assertThat(warehouse.queryRows("SELECT n FROM pg.moved ORDER BY n"))
        .containsExactly("11", "13", "16", "20", "25");
  }

  @Test
  void rejectsConcurrentRunOfSameMapping() {
    Path file = prepareMapping("alone", "INSERT INTO pg.moved VALUES (1)");
    List<String> secondRunErrors = new ArrayList<>();
    MappingRunner.ProgressListener concurrentRunListener =
        new MappingRunner.ProgressListener() {
          @Override
          public void onCommitStarted(String server) {
            secondRunErrors.add(warehouse.runCommand("run", file.toString()).err());
          }
        };
    new MappingRunner(
            warehouse.engine,
            SessionOptions.DEFAULT,
            MappingRunner.RunSettings.createDefault(
                warehouse.homeDirectory.resolve(RunLog.STATE_DIRECTORY_NAME)),
            concurrentRunListener)
        .runMappings(List.of(file), Map.of());
    assertThat(secondRunErrors)
        .singleElement()
        .asString()
        .contains("alone.sql is already running in context main");
    assertThat(warehouse.queryRows("SELECT n FROM pg.moved")).containsExactly("1");
  }
}
