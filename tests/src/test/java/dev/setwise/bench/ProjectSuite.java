package dev.setwise.bench;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.setwise.testing.TestDatabase;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Benchmarks the ordering of a project as a whole process. It parses and orders every mapping, and
 * makes a dry run of only the first three.
 */
final class ProjectSuite implements BenchmarkSuite {
  private static final int MAPPING_COUNT = 500;
  private static final int SELECTED_COUNT = 3;

  /** The parameters are the indexes of the target and of two earlier tables. */
  private static final String MAPPING_SQL =
      """
      LOAD dm.t%1$d UPSERT KEY (id) AS
      WITH totals AS (SELECT id, sum(amount) AS amount FROM dm.t%3$d WHERE amount > 0 GROUP BY id)
      SELECT a.id, CASE WHEN b.id IS NULL THEN a.amount ELSE a.amount + b.amount END AS amount
      FROM dm.t%2$d a LEFT JOIN totals b ON b.id = a.id;

      ASSERT no_negative_amount NOT EXISTS (SELECT FROM dm.t%1$d WHERE amount < 0);
      """;

  @Override
  public List<Workload> createWorkloads(BenchmarkEnvironment environment) {
    return List.of(
        new Workload(
            "project/order-" + MAPPING_COUNT,
            Duration.ofSeconds(4),
            List.of(
                new BenchmarkContender(BenchmarkContender.SETWISE, () -> createJob(environment))),
            List.of(PerformanceTarget.ofMaxMillis(3000))));
  }

  /** The order of the file names is the reverse of the dependency order. */
  private static Path resolveMapping(Path mappingDirectory, int index) {
    return mappingDirectory.resolve("m%03d.sql".formatted(MAPPING_COUNT - index));
  }

  private static BenchmarkJob createJob(BenchmarkEnvironment environment) throws Exception {
    Path directory = environment.getDataDirectory().resolve("project");
    Path mappingDirectory = Files.createDirectories(directory.resolve("mappings"));
    for (int index = 1; index <= MAPPING_COUNT; index++) {
      Files.writeString(
          resolveMapping(mappingDirectory, index),
          MAPPING_SQL.formatted(index, index - 1, index / 2));
    }
    TestDatabase database = environment.getPostgresqlDatabase("bench_project");
    database.executeScript(
        "CREATE TABLE IF NOT EXISTS t0 AS SELECT id, id * 1.5 AS amount FROM generate_series(1, 10) id");
    Path topology =
        TopologyFileWriter.writeTopology(
            directory.resolve("setwise.yaml"),
            Map.of("pg", TopologyFileWriter.buildServerEntry(database)),
            Map.of("main", Map.of("dm", "pg.public")));
    Path summaryFile = directory.resolve("summary.json");
    ProcessJob process =
        new ProcessJob(
                List.of(
                    ProcessSuite.prepareLauncher(),
                    "run",
                    "--topology=" + topology,
                    "--dry-run",
                    "--create",
                    "--format=json",
                    "--select=+dm.t" + SELECTED_COUNT,
                    mappingDirectory.toString()),
                Map.of())
            .redirectOutput(summaryFile, directory.resolve("setwise.log"));
    List<String> expectedOrder =
        IntStream.rangeClosed(1, SELECTED_COUNT)
            .mapToObj(index -> resolveMapping(mappingDirectory, index).toString())
            .toList();
    return rows -> {
      process.runIteration(rows);
      JsonNode mappings = new ObjectMapper().readTree(summaryFile.toFile()).required("mappings");
      List<String> order =
          mappings.valueStream().map(node -> node.get("mapping").asText()).toList();
      if (!order.equals(expectedOrder)) {
        throw new IllegalStateException("the order is " + order + ", expected " + expectedOrder);
      }
    };
  }
}
