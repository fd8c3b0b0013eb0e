package dev.setwise.bench;

import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;

/** Compares a JDBC batch of 20,000 entries, in one transaction, with each engine's own driver. */
final class BatchSuite implements BenchmarkSuite {
  private static final int ENTRY_COUNT = 20_000;
  private static final String NATIVE_DRIVER = "native driver";
  private static final String DATABASE = "bench_batch";
  private static final String CREATE_TABLE_SQL =
      "CREATE TABLE IF NOT EXISTS items (name varchar(40), qty integer, price decimal(10, 2), id integer PRIMARY KEY)";
  private static final String INSERT_SQL =
      "INSERT INTO %s (name, qty, price, id) VALUES (?, ?, ?, ?)";

  /** An engine, whose lower-case name is also its logical schema. */
  private enum Engine {
    POSTGRESQL,
    MARIADB,
    SQLITE;

    String getSchema() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /**
   * A batched statement, in which {@code %s} is the table.
   *
   * @param initialRowCount the number of entries whose keys the table has before each iteration
   */
  private record BatchStatement(
      String name, String sql, int initialRowCount, List<PerformanceTarget> targets) {
    /** MariaDB's own driver needs its own spelling of ON CONFLICT. */
    String getNativeSql(Engine engine) {
      return (engine == Engine.MARIADB
              ? sql.replace("ON CONFLICT (id) DO UPDATE SET", "ON DUPLICATE KEY UPDATE")
                  .replaceAll("excluded\\.(\\w+)", "VALUES($1)")
              : sql)
          .formatted("items");
    }
  }

  private Path topologyFile;

  @Override
  public List<Workload> createWorkloads(BenchmarkEnvironment environment) {
    List<PerformanceTarget> targets = List.of(PerformanceTarget.ofMaxRatio(2, NATIVE_DRIVER));
    List<BatchStatement> statements =
        List.of(
            new BatchStatement("insert", INSERT_SQL, 0, targets),
            new BatchStatement(
                "update",
                "UPDATE %s SET name = ?, qty = ?, price = ? WHERE id = ?",
                ENTRY_COUNT,
                targets),
            new BatchStatement("delete", "DELETE FROM %s WHERE id = ?", ENTRY_COUNT, targets),
            new BatchStatement(
                "upsert",
                INSERT_SQL
                    + " ON CONFLICT (id) DO UPDATE SET qty = excluded.qty, price = excluded.price",
                ENTRY_COUNT / 2,
                List.of()));
    List<Workload> workloads = new ArrayList<>();
    for (Engine engine : Engine.values()) {
      for (BatchStatement statement : statements) {
        Callable<Connection> direct = () -> connectDirectly(environment, engine);
        workloads.add(
            new Workload(
                "batch/" + statement.name() + "-" + engine.getSchema(),
                Duration.ofSeconds(3),
                List.of(
                    new BenchmarkContender(
                        NATIVE_DRIVER,
                        () ->
                            new BatchJob(
                                direct,
                                direct.call(),
                                statement.getNativeSql(engine),
                                statement.initialRowCount())),
                    new BenchmarkContender(
                        BenchmarkContender.SETWISE,
                        () ->
                            new BatchJob(
                                direct,
                                connectSetwise(environment),
                                statement.sql().formatted(engine.getSchema() + ".items"),
                                statement.initialRowCount()))),
                statement.targets()));
      }
    }
    return workloads;
  }

  private static String getSqliteUrl(BenchmarkEnvironment environment) {
    return "jdbc:sqlite:" + environment.getDataDirectory().resolve("batch.db");
  }

  private static Connection connectDirectly(BenchmarkEnvironment environment, Engine engine)
      throws SQLException {
    return switch (engine) {
      case POSTGRESQL -> environment.getPostgresqlDatabase(DATABASE).openConnection();
      case MARIADB -> environment.getMariadbDatabase(DATABASE).openConnection();
      case SQLITE -> DriverManager.getConnection(getSqliteUrl(environment));
    };
  }

  private Connection connectSetwise(BenchmarkEnvironment environment)
      throws IOException, SQLException {
    if (topologyFile == null) {
      topologyFile =
          TopologyFileWriter.writeTopology(
              environment.getDataDirectory().resolve("batch.yaml"),
              Map.of(
                  "pg",
                      TopologyFileWriter.buildServerEntry(
                          environment.getPostgresqlDatabase(DATABASE)),
                  "maria",
                      TopologyFileWriter.buildServerEntry(environment.getMariadbDatabase(DATABASE)),
                  "lite", Map.of("url", getSqliteUrl(environment))),
              Map.of(
                  "batch",
                  Map.of(
                      "postgresql",
                      "pg.public",
                      "mariadb",
                      "maria." + DATABASE,
                      "sqlite",
                      "lite")));
    }
    return environment.connectSetwise(topologyFile, "batch", null);
  }

  /** Binds, executes and commits one batch. The table is reset through the engine's own driver. */
  private static final class BatchJob extends QueryJob {
    private final Callable<Connection> directConnector;
    private final String batchSql;
    private final int initialRowCount;

    BatchJob(
        Callable<Connection> directConnector,
        Connection connection,
        String batchSql,
        int initialRowCount)
        throws Exception {
      super(connection, batchSql);
      this.directConnector = directConnector;
      this.batchSql = batchSql;
      this.initialRowCount = initialRowCount;
      executeDirectly(CREATE_TABLE_SQL);
    }

    private void executeDirectly(String sql) throws Exception {
      try (Connection direct = directConnector.call();
          Statement statement = direct.createStatement()) {
        statement.execute(sql);
      }
    }

    @Override
    public void resetState() throws Exception {
      try (Connection direct = directConnector.call()) {
        boolean isSqlite = direct.getMetaData().getURL().startsWith("jdbc:sqlite");
        executeDirectly(isSqlite ? "DELETE FROM items" : "TRUNCATE items");
        executeBatch(direct, INSERT_SQL.formatted("items"), initialRowCount, 0);
      }
    }

    @Override
    public void runIteration(RowCollector rows) throws SQLException {
      executeBatch(connection, batchSql, ENTRY_COUNT, 1);
    }

    /**
     * Executes entries whose keys are a permutation, and whose values depend on {@code version}.
     */
    private static void executeBatch(Connection connection, String sql, int entryCount, int version)
        throws SQLException {
      connection.setAutoCommit(false);
      boolean hasOnlyKey = sql.startsWith("DELETE");
      try (PreparedStatement statement = connection.prepareStatement(sql)) {
        for (int entry = 0; entry < entryCount; entry++) {
          int id = entry * 7919 % ENTRY_COUNT;
          if (!hasOnlyKey) {
            statement.setString(1, "item " + id + " version " + version);
            statement.setInt(2, id % 100 + version);
            statement.setBigDecimal(3, BigDecimal.valueOf(id * 25L + version * 100L, 2));
          }
          statement.setInt(hasOnlyKey ? 1 : 4, id);
          statement.addBatch();
        }
        statement.executeBatch();
      }
      connection.commit();
    }

    @Override
    public void readWrittenRows(RowCollector rows) throws Exception {
      String checksumQuery = "SELECT count(*), sum(length(name)), sum(qty), sum(price) FROM items";
      try (BenchmarkJob checksumJob = new QueryJob(directConnector.call(), checksumQuery)) {
        checksumJob.runIteration(rows);
      }
    }

    @Override
    public long getTransferredBytes() {
      return -1;
    }
  }
}
