package dev.setwise.bench;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.setwise.planner.query.StrategyOptions;
import dev.setwise.spi.algebra.Strategy;
import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServer;
import dev.setwise.testing.TestServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * The servers, data sets and baseline systems of one benchmark run. Each is started or loaded on
 * first use.
 */
final class BenchmarkEnvironment implements AutoCloseable {
  static final Path PROJECT_ROOT = Path.of(System.getProperty("setwise.home", "")).toAbsolutePath();

  /** The context in which {@link ShopDataset}'s schemas are bound. */
  static final String SHOP_CONTEXT = "shop";

  private final Path dataDirectory;
  private final boolean keepsDataDirectory;
  private final boolean thorough;
  private final List<Long> seeds;
  private final TpcDatabases tpch;
  private final TpcDatabases tpcds;
  private final Deque<Runnable> closeActions = new ArrayDeque<>();
  private final Map<NetworkLink, Path> topologyFilesByLink = new HashMap<>();
  private final Map<String, Connection> keepAliveConnections = new HashMap<>();
  private TestServer postgresql;
  private TestServer mariadb;
  private Path topology;
  private ShopDataset shop;
  private TrinoBaseline trino;
  private ClickHouseBaseline clickHouse;

  /**
   * Creates an environment whose data is in {@code persistentDirectory}, or in a temporary
   * directory if that is null.
   */
  BenchmarkEnvironment(Path persistentDirectory, List<Long> seeds, boolean thorough)
      throws IOException {
    this.keepsDataDirectory = persistentDirectory != null;
    this.thorough = thorough;
    this.dataDirectory =
        keepsDataDirectory
            ? Files.createDirectories(persistentDirectory).toAbsolutePath()
            : Files.setPosixFilePermissions(
                Files.createTempDirectory("setwise-bench-"),
                PosixFilePermissions.fromString("rwxr-xr-x"));
    this.seeds = List.copyOf(new TreeSet<>(thorough && seeds.isEmpty() ? List.of(1L, 2L) : seeds));
    tpch = new TpcDatabases(this, new TpchDataset(1, dataDirectory.resolve("tpch")));
    tpcds = new TpcDatabases(this, new TpcdsDataset(dataDirectory.resolve("tpcds")));
  }

  Path getDataDirectory() {
    return dataDirectory;
  }

  /** Returns whether the slow workloads and contenders are included. */
  boolean isThorough() {
    return thorough;
  }

  /** Returns the seeds of the random table placements. */
  List<Long> getSeeds() {
    return seeds;
  }

  TpcDatabases getTpch() {
    return tpch;
  }

  TpcDatabases getTpcds() {
    return tpcds;
  }

  /** Registers {@code closeAction} to run when this environment closes, before the servers stop. */
  void addCloseAction(Runnable closeAction) {
    closeActions.push(closeAction);
  }

  /** Returns the PostgreSQL database named {@code database}, creating it if it does not exist. */
  TestDatabase getPostgresqlDatabase(String database) {
    if (postgresql == null) {
      Map<String, String> settings =
          Map.of(
              "shared_buffers", "2GB",
              "work_mem", "64MB",
              "maintenance_work_mem", "512MB",
              "max_wal_size", "8GB");
      postgresql =
          TestServers.fromEnvironmentVariable("SETWISE_BENCH_POSTGRESQL")
              .orElseGet(() -> TestServers.startPostgresql(settings));
      closeActions.addLast(postgresql::close);
    }
    return postgresql.getOrCreateDatabase(database);
  }

  TestDatabase getMariadbDatabase(String database) {
    if (mariadb == null) {
      Map<String, String> settings =
          Map.of("innodb_buffer_pool_size", "2G", "innodb_log_file_size", "1G");
      mariadb =
          TestServers.fromEnvironmentVariable("SETWISE_BENCH_MARIADB")
              .orElseGet(() -> TestServers.startMariadb(settings));
      closeActions.addLast(mariadb::close);
    }
    return mariadb.getOrCreateDatabase(database);
  }

  ShopDataset getShopDataset() throws IOException, SQLException {
    if (shop == null) {
      shop =
          new ShopDataset(
                  getPostgresqlDatabase("bench_shop"),
                  getMariadbDatabase("bench_shop"),
                  dataDirectory.resolve("inbox"))
              .loadTables(dataDirectory.resolve("shop"));
    }
    return shop;
  }

  /** Returns the topology file, which defines the context {@link #SHOP_CONTEXT}. */
  Path getTopologyFile() throws IOException {
    if (topology == null) {
      topology =
          writeTopologyFile("setwise.yaml", getPostgresqlDatabase("bench_shop").server().getPort());
    }
    return topology;
  }

  /**
   * Returns a topology file like {@link #getTopologyFile()}, in which the shop's PostgreSQL server
   * is reached through {@code link}.
   */
  Path getTopologyFile(NetworkLink link) throws IOException {
    if (!topologyFilesByLink.containsKey(link)) {
      TestServer server = getPostgresqlDatabase("bench_shop").server();
      DelayingProxy proxy = new DelayingProxy(server.getHost(), server.getPort(), link);
      addCloseAction(proxy::close);
      topologyFilesByLink.put(
          link, writeTopologyFile("setwise-" + link.name() + ".yaml", proxy.getPort()));
    }
    return topologyFilesByLink.get(link);
  }

  private Path writeTopologyFile(String name, int shopPort) throws IOException {
    Map<String, Map<String, String>> servers = new TreeMap<>();
    servers.put(
        "shop_pg",
        TopologyFileWriter.buildServerEntry(getPostgresqlDatabase("bench_shop"), shopPort));
    servers.put(
        "lists_pg", TopologyFileWriter.buildServerEntry(getPostgresqlDatabase("bench_shop")));
    servers.put(
        "shop_maria", TopologyFileWriter.buildServerEntry(getMariadbDatabase("bench_shop")));
    servers.put(
        "inbox",
        TopologyFileWriter.buildDirectoryEntry(
            Files.createDirectories(dataDirectory.resolve("inbox"))));
    Map<String, Map<String, String>> contexts =
        Map.of(
            SHOP_CONTEXT,
            Map.of(
                "shop", "shop_pg.shop",
                "lists", "lists_pg.shop",
                "crm", "shop_maria.bench_shop",
                "inbox", "inbox"));
    return TopologyFileWriter.writeTopology(dataDirectory.resolve(name), servers, contexts);
  }

  /**
   * Opens a Setwise connection. As in an application, the engine stays open after the connection
   * closes.
   */
  Connection connectSetwise(Path topologyFile, String context, Strategy forcedStrategy)
      throws SQLException {
    String url = "jdbc:setwise:" + topologyFile + "?context=" + context;
    keepOpen(url);
    return DriverManager.getConnection(
        forcedStrategy == null
            ? url
            : url + "&strategy=" + StrategyOptions.toOptionValue(forcedStrategy));
  }

  /** Returns a connection to {@code url} that stays open until this environment closes. */
  Connection keepOpen(String url) throws SQLException {
    if (!keepAliveConnections.containsKey(url)) {
      keepAliveConnections.put(url, DriverManager.getConnection(url));
    }
    return keepAliveConnections.get(url);
  }

  /** Opens a Setwise connection to the shop context, with no forced strategy. */
  Connection connectSetwise() throws IOException, SQLException {
    getShopDataset();
    return connectSetwise(getTopologyFile(), SHOP_CONTEXT, null);
  }

  TrinoBaseline getTrinoServer() throws Exception {
    if (trino == null) {
      trino = new TrinoBaseline(this);
      addCloseAction(trino::close);
    }
    return trino.ensureStarted();
  }

  ClickHouseBaseline getClickHouse() {
    if (clickHouse == null) {
      clickHouse = new ClickHouseBaseline();
      addCloseAction(clickHouse::close);
    }
    return clickHouse;
  }

  @Override
  public void close() throws IOException {
    try {
      for (Connection connection : keepAliveConnections.values()) {
        connection.close();
      }
    } catch (SQLException e) {
      throw new IOException(e);
    } finally {
      closeActions.forEach(Runnable::run);
      if (!keepsDataDirectory) {
        MoreFiles.deleteRecursively(dataDirectory, RecursiveDeleteOption.ALLOW_INSECURE);
      }
    }
  }
}
