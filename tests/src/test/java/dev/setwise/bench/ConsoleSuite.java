package dev.setwise.bench;

import dev.setwise.loads.TestWarehouse;
import dev.setwise.server.auth.User;
import dev.setwise.server.console.WebConsole;
import dev.setwise.server.http.HttpResponse;
import dev.setwise.server.service.EngineRegistry;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.FileUtils;

/** Measures the time to query and render the console's run pages, with 100,000 runs in the log. */
final class ConsoleSuite implements BenchmarkSuite {
  private static final int RUN_COUNT = 100_000;
  private static final User USER = new User("bench", List.of("main"), List.of(), null);

  /** Copies run 2 with its four statements and their plans, under 200 names. */
  private static final String COPY_RUNS_SQL =
      """
      WITH RECURSIVE ids (n) AS (SELECT 3 UNION ALL SELECT n + 1 FROM ids WHERE n < %d)
      INSERT INTO runs (id, mapping, context, status, dry_run, clock, parameters, process, started, millis, rows_read)
      SELECT n, 'jobs/load_' || (n %% 200) || '.sql', context, iif(n %% 97, status, 'failed'), 0, clock, parameters, process,
        strftime('%%Y-%%m-%%dT%%H:%%M:%%SZ', '2025-01-01', (n * 5) || ' minutes'), n %% 900, n
      FROM ids, runs WHERE id = 2;
      INSERT INTO attempts (run, number, project_run, status, started, millis)
      SELECT id, 1, iif(id < 102, 1, NULL), status, started, millis FROM runs WHERE id > 2;
      INSERT INTO statements (run, place, title, servers, status, started, assertion, plan_json)
      SELECT r.id, place, title, servers, s.status, r.started, assertion, iif(r.id %% 10, NULL, plan_json)
      FROM runs r, statements s WHERE r.id > 2 AND s.run = 2\
      """
          .formatted(RUN_COUNT);

  private WebConsole console;

  @Override
  public List<Workload> createWorkloads(BenchmarkEnvironment environment) {
    return List.of(
        createWorkload(environment, "runs", "/runs"),
        createWorkload(environment, "runs-filtered", "/runs?mapping=load_7&until=2025-01-20"),
        createWorkload(environment, "run", "/run?id=50000"),
        createWorkload(environment, "timeline", "/run?id=1"),
        createWorkload(environment, "history", "/runs/mapping?name=jobs/load_7.sql"),
        createWorkload(environment, "plan", "/runs/statement?id=1"));
  }

  private Workload createWorkload(BenchmarkEnvironment environment, String name, String uri) {
    BenchmarkContender contender =
        new BenchmarkContender(
            BenchmarkContender.SETWISE,
            () -> {
              WebConsole webConsole = getConsole(environment);
              return rows -> {
                HttpResponse response = webConsole.apply(USER, URI.create(uri));
                if (response.status() != 200) {
                  throw new IllegalStateException(uri + " has status " + response.status());
                }
                rows.addRow(response.status());
              };
            });
    return new Workload(
        "console/" + name,
        Duration.ofSeconds(2),
        List.of(contender),
        List.of(PerformanceTarget.ofMaxMillis(300)));
  }

  private WebConsole getConsole(BenchmarkEnvironment environment) throws IOException, SQLException {
    if (console == null) {
      Path directory = Files.createTempDirectory("setwise-console-bench");
      environment.addCloseAction(() -> FileUtils.deleteQuietly(directory.toFile()));
      Path topology = createRunLog(directory);
      EngineRegistry engines = new EngineRegistry(Topology.loadFile(topology, _ -> null));
      environment.addCloseAction(engines::close);
      console = new WebConsole(engines, directory.resolve(".setwise"), List.of());
    }
    return console;
  }

  /** Runs a project of one mapping, copies that run, and returns the topology file. */
  private static Path createRunLog(Path directory) throws IOException, SQLException {
    Path jobs = Files.createDirectory(directory.resolve("jobs"));
    Files.createFile(directory.resolve("dm.db"));
    Files.writeString(
        jobs.resolve("load.sql"),
        """
        LOAD dm.days UPSERT KEY (n) AS SELECT generate_series(1, 100) AS n;
        LOAD dm.sums UPSERT KEY (n) AS SELECT n % 7 AS n, sum(n) AS total FROM dm.days GROUP BY 1;
        DELETE FROM dm.days WHERE n > 50;
        ASSERT loaded EXISTS (TABLE dm.sums)
        """);
    Path topology =
        Files.writeString(
            directory.resolve("setwise.yaml"),
            "servers: {dm: {path: dm.db}}\ncontexts: {main: {dm: dm}}\n");
    TestWarehouse.CommandOutput output =
        TestWarehouse.runCommandWithTopology(
            topology, Map.of(), "run", "--create", "-p", "day=2026-03-01", jobs.toString());
    if (output.status() != 0) {
      throw new IllegalStateException(output.err());
    }
    try (Connection connection =
            DriverManager.getConnection("jdbc:sqlite:" + directory.resolve(".setwise/runs.db"));
        Statement statement = connection.createStatement()) {
      statement.executeUpdate(COPY_RUNS_SQL);
    }
    return topology;
  }
}
