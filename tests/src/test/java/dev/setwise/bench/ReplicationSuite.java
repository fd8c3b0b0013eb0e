package dev.setwise.bench;

import dev.setwise.testing.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;

/**
 * Benchmarks the first replication of a MariaDB database into PostgreSQL, as a whole process,
 * against pgloader with its default settings.
 */
final class ReplicationSuite implements BenchmarkSuite {
  private static final String PGLOADER = "pgloader";
  private static final double TPCH_SCALE_FACTOR = 0.2;
  private static final int SMALL_TABLE_COUNT = 200;

  private static final String SMALL_TABLE_SQL =
      """
      CREATE TABLE IF NOT EXISTS t%03d (id integer AUTO_INCREMENT PRIMARY KEY, code varchar(12) NOT NULL UNIQUE,
        name varchar(60), price decimal(10, 2), created_on date, KEY (created_on))
      SELECT seq AS id, concat('C-', seq) AS code, md5(seq * %1$d) AS name, seq * 1.25 AS price,
        DATE '2024-01-01' + INTERVAL seq DAY AS created_on FROM seq_1_to_100
      """;

  /** Describes the rows of each table by their count and checksum, and each index by its key. */
  private static final String SCHEMA_SUMMARY_SQL =
      """
      SELECT tablename, query_to_xml(format(
          'SELECT count(*), sum(hashtextextended(t::text, 0)) FROM %%I.%%I t', schemaname, tablename), true, true, '')::text
      FROM pg_tables WHERE schemaname = '%1$s'
      UNION ALL
      SELECT c.relname, concat_ws(' ', i.indisprimary, i.indisunique, substring(pg_get_indexdef(i.indexrelid) FROM 'USING.*'))
      FROM pg_index i JOIN pg_class c ON c.oid = i.indrelid WHERE c.relnamespace = '%1$s'::regnamespace
      """;

  @Override
  public List<Workload> createWorkloads(BenchmarkEnvironment environment) {
    return List.of(
        createWorkload(environment, "tpch-" + TPCH_SCALE_FACTOR, () -> loadTpch(environment)),
        createWorkload(
            environment, SMALL_TABLE_COUNT + "-tables", () -> loadSmallTables(environment)));
  }

  private static Workload createWorkload(
      BenchmarkEnvironment environment, String name, Callable<TestDatabase> sourceLoader) {
    return new Workload(
        "replicate/" + name,
        Duration.ofSeconds(4),
        List.of(
            new BenchmarkContender(
                PGLOADER, () -> createPgloaderJob(environment, sourceLoader.call())),
            new BenchmarkContender(
                BenchmarkContender.SETWISE,
                () -> createSetwiseJob(environment, sourceLoader.call()))),
        List.of(PerformanceTarget.ofMinSpeedup(2.5, PGLOADER)));
  }

  private static TestDatabase loadTpch(BenchmarkEnvironment environment)
      throws IOException, SQLException {
    TestDatabase source = environment.getMariadbDatabase("bench_replicate_tpch");
    TpchDataset dataset = new TpchDataset(TPCH_SCALE_FACTOR, getDirectory(environment));
    for (String table : dataset.getTableNames()) {
      dataset.loadTable(source, table);
    }
    return source;
  }

  private static TestDatabase loadSmallTables(BenchmarkEnvironment environment) {
    TestDatabase source = environment.getMariadbDatabase("bench_replicate_small");
    for (int index = 1; index <= SMALL_TABLE_COUNT; index++) {
      source.executeScript(SMALL_TABLE_SQL.formatted(index));
    }
    return source;
  }

  private static BenchmarkJob createPgloaderJob(
      BenchmarkEnvironment environment, TestDatabase source) {
    TestDatabase target = environment.getPostgresqlDatabase("bench_pgloader");
    return verifyReplica(
        new ProcessJob(
            List.of(
                PGLOADER, "--quiet", formatUrl("mysql", source), formatUrl("postgresql", target)),
            Map.of("MYSQL_PWD", source.getPassword(), "PGPASSWORD", target.getPassword())),
        target,
        source.name());
  }

  private static String formatUrl(String scheme, TestDatabase database) {
    return "%s://%s@%s:%d/%s"
        .formatted(
            scheme,
            database.getUser(),
            database.server().getHost(),
            database.server().getPort(),
            database.name());
  }

  private static BenchmarkJob createSetwiseJob(
      BenchmarkEnvironment environment, TestDatabase source) throws Exception {
    TestDatabase target = environment.getPostgresqlDatabase("bench_replicate");
    Path directory = getDirectory(environment);
    Path topology =
        TopologyFileWriter.writeTopology(
            directory.resolve(source.name() + ".yaml"),
            Map.of(
                "maria", TopologyFileWriter.buildServerEntry(source),
                "pg", TopologyFileWriter.buildServerEntry(target)),
            Map.of(
                "main",
                Map.of("source", "maria." + source.name(), "replica", "pg." + source.name())));
    Path mapping =
        Files.writeString(directory.resolve("replicate.sql"), "REPLICATE source INTO replica");
    return verifyReplica(
        new ProcessJob(
                List.of(
                    ProcessSuite.prepareLauncher(),
                    "run",
                    "-t",
                    topology.toString(),
                    mapping.toString()),
                Map.of())
            .redirectOutput(directory.resolve("setwise.out"), directory.resolve("setwise.log")),
        target,
        source.name());
  }

  /** Returns a job that drops {@code schema} before each run, and reports its rows and indexes. */
  private static BenchmarkJob verifyReplica(BenchmarkJob job, TestDatabase target, String schema) {
    return new UntimedResultJob(job, target, SCHEMA_SUMMARY_SQL.formatted(schema)) {
      @Override
      public void resetState() {
        target.executeScript("DROP SCHEMA IF EXISTS " + schema + " CASCADE");
      }
    };
  }

  private static Path getDirectory(BenchmarkEnvironment environment) throws IOException {
    return Files.createDirectories(environment.getDataDirectory().resolve("replicate"));
  }
}
