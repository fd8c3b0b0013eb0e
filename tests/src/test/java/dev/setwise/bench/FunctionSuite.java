package dev.setwise.bench;

import dev.setwise.testing.TestDatabase;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;

/**
 * Benchmarks the CPU time of functions at staging, over a Parquet file of 1,000,000 rows.
 * PostgreSQL runs each query on a table, without parallel workers, so its elapsed time is its CPU
 * time.
 */
final class FunctionSuite implements BenchmarkSuite {
  private static final int WARM_UP_COUNT = 3;

  private static final String CREATE_TABLE_SQL =
      """
      CREATE TABLE IF NOT EXISTS inbox.events AS
      SELECT i AS id,
        timestamp '2024-01-01' + i * interval '61 seconds' AS created,
        timestamptz '2024-01-01 00:00+00' + i * interval '61 seconds' AS created_at,
        jsonb_build_object('id', i, 'user', 'user' || i % 5000, 'amount', i % 1000 / 4.0::numeric(2, 1),
          'tags', jsonb_build_array('t' || i % 7, 'u' || i % 11, 'v' || i % 13)) AS doc
      FROM generate_series(1, 1000000) i
      """;

  @Override
  public List<Workload> createWorkloads(BenchmarkEnvironment environment) {
    return List.of(
        createWorkload(
            environment,
            "to_char",
            "SELECT max(to_char(created, 'DD.MM.YYYY HH24:MI')) FROM inbox.events"),
        createWorkload(environment, "json-extract", "SELECT max(doc ->> 'user') FROM inbox.events"),
        createWorkload(
            environment,
            "json-expand",
            "SELECT count(*), max(tag) FROM inbox.events, jsonb_array_elements_text(doc -> 'tags') tag"),
        createWorkload(
            environment,
            "zoned-date_trunc",
            "SELECT count(*) FROM inbox.events WHERE date_trunc('day', created_at, 'Europe/Berlin') > created_at - interval '1 hour'"));
  }

  private static Workload createWorkload(
      BenchmarkEnvironment environment, String name, String sql) {
    return new Workload(
        "function-cpu/" + name,
        Duration.ofSeconds(2),
        List.of(
            BenchmarkContender.ofQuery(
                BenchmarkContender.POSTGRESQL, () -> connectPostgresql(environment), sql),
            new BenchmarkContender(
                BenchmarkContender.SETWISE,
                () ->
                    new QueryJob(warmUpQuery(connectSetwise(environment), sql), sql) {
                      @Override
                      public long readClockNanos() {
                        return ManagementFactory.getPlatformMXBean(
                                com.sun.management.OperatingSystemMXBean.class)
                            .getProcessCpuTime();
                      }
                    })),
        List.of(PerformanceTarget.ofMaxRatio(1, BenchmarkContender.POSTGRESQL)));
  }

  /** The process's CPU time includes the start of staging and the JIT compiler's threads. */
  private static Connection warmUpQuery(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      for (int i = 0; i < WARM_UP_COUNT; i++) {
        RowCollector.createCounting().readRows(statement.executeQuery(sql));
      }
    }
    return connection;
  }

  private static Connection connectPostgresql(BenchmarkEnvironment environment)
      throws IOException, SQLException {
    TestDatabase database = environment.getShopDataset().postgresql();
    database.executeScript(CREATE_TABLE_SQL);
    database.executeScript("CREATE OR REPLACE VIEW shop.events AS TABLE inbox.events");
    Connection connection = database.openConnection();
    try (Statement statement = connection.createStatement()) {
      statement.execute("SET max_parallel_workers_per_gather = 0");
    }
    return connection;
  }

  private static Connection connectSetwise(BenchmarkEnvironment environment)
      throws IOException, SQLException {
    connectPostgresql(environment).close();
    Connection connection = environment.connectSetwise();
    if (!Files.exists(environment.getShopDataset().inbox().resolve("events.parquet"))) {
      try (Statement statement = connection.createStatement()) {
        statement.execute("COPY (SELECT * FROM shop.events) TO inbox.\"events.parquet\"");
      }
    }
    return connection;
  }
}
