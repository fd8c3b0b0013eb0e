package dev.setwise.bench;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.setwise.bench.TablePlacement.SiteKind;
import dev.setwise.testing.TestDatabase;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The baseline of a single-node Trino server on a loopback port, with file data loaded into its
 * memory connector.
 */
final class TrinoBaseline implements AutoCloseable {
  /**
   * The maximum number of join keys that Trino pushes down as a list. With the default threshold it
   * compacts them to a range.
   */
  static final int DOMAIN_COMPACTION_THRESHOLD = 10_000;

  private static final String VERSION = "476";

  private static final Duration WARM_UP_DURATION = Duration.ofSeconds(30);
  private static final String WARM_UP_QUERY =
      """
      SELECT c.country, sum(o.amount) FROM memory.default.numbers
      JOIN shop_pg.shop.orders o ON o.order_id = n
      LEFT JOIN maria.bench_shop.customers c ON c.cust_id = n
      WHERE n < 100 GROUP BY 1 ORDER BY 2
      """;

  /** The PostgreSQL plugin needs the types of the geospatial one. */
  private static final List<String> PLUGINS =
      List.of("postgresql", "mariadb", "memory", "geospatial");

  /** The JVM options that Trino's deployment guide recommends. */
  private static final String JVM_OPTIONS =
      "-Xms6g -Xmx6g -XX:+UseG1GC -XX:G1HeapRegionSize=32M -XX:+ExplicitGCInvokesConcurrent"
          + " -XX:+ExitOnOutOfMemoryError -XX:ReservedCodeCacheSize=512M"
          + " -XX:PerMethodRecompilationCutoff=10000 -XX:PerBytecodeRecompilationCutoff=10000"
          + " -Djdk.attach.allowAttachSelf=true -Djdk.nio.maxCachedBufferSize=2000000"
          + " -XX:+EnableDynamicAgentLoading --enable-native-access=ALL-UNNAMED";

  private final BenchmarkEnvironment environment;
  static final Path INSTALL_DIRECTORY =
      BenchmarkEnvironment.PROJECT_ROOT.resolve("target/trino-server-" + VERSION);
  private final Path workDirectory;
  private final Set<String> memoryTables = new HashSet<>();
  private Exception startupFailure;
  private Process server;
  private int port;

  TrinoBaseline(BenchmarkEnvironment environment) throws IOException {
    this.environment = environment;
    this.workDirectory = Files.createTempDirectory("setwise-trino-");
  }

  /**
   * Starts the server on the first call. If startup fails, later calls rethrow that failure
   * immediately.
   */
  TrinoBaseline ensureStarted() throws Exception {
    if (server == null && startupFailure == null) {
      try {
        startServer();
      } catch (Exception e) {
        startupFailure = e;
      }
    }
    if (startupFailure != null) {
      throw startupFailure;
    }
    return this;
  }

  /**
   * Creates a contender that executes {@code sql}, written for the shop's logical schemas, on
   * Trino.
   */
  static BenchmarkContender createShopContender(
      BenchmarkEnvironment environment, String sql, boolean pushesKeyLists) {
    return new BenchmarkContender(
        getContenderName(pushesKeyLists),
        () -> {
          environment.getShopDataset();
          Matcher fileTableMatcher = Pattern.compile("inbox\\.(\\w+)").matcher(sql);
          while (fileTableMatcher.find()) {
            environment
                .getTrinoServer()
                .createMemoryTable(
                    "default", fileTableMatcher.group(1), "shop_pg." + fileTableMatcher.group());
          }
          String trinoSql =
              sql.replace("shop.", "shop_pg.shop.")
                  .replace("crm.", "maria.bench_shop.")
                  .replace("inbox.", "memory.default.");
          return new QueryJob(
              environment.getTrinoServer().openConnection(pushesKeyLists), trinoSql);
        });
  }

  static BenchmarkContender createTpcContender(
      BenchmarkEnvironment environment,
      TpcDatabases databases,
      TablePlacement placement,
      String queryName,
      boolean pushesKeyLists) {
    return new BenchmarkContender(
        getContenderName(pushesKeyLists),
        () -> {
          TpcDataset dataset = databases.getDataset();
          databases.loadPlacement(placement);
          TrinoBaseline trino = environment.getTrinoServer();
          String postgresqlPrefix = dataset.getName() + ".public.";
          Map<String, String> prefixesByTable =
              placement.buildContext(
                  Map.of(
                      SiteKind.POSTGRESQL, postgresqlPrefix,
                      SiteKind.MARIADB, "maria." + dataset.getDatabaseName() + ".",
                      SiteKind.FILES, "memory." + dataset.getName() + "."));
          for (String table : placement.getTables(SiteKind.FILES)) {
            trino.createMemoryTable(dataset.getName(), table, postgresqlPrefix + table);
          }
          return new QueryJob(
              trino.openConnection(pushesKeyLists),
              dataset.readQuery(queryName, table -> prefixesByTable.get(table) + table));
        });
  }

  static String getContenderName(boolean pushesKeyLists) {
    return BenchmarkContender.TRINO + (pushesKeyLists ? "-keys" : "");
  }

  /**
   * Opens a connection with the catalogs shop_pg, tpch and tpcds (PostgreSQL), maria and memory.
   */
  Connection openConnection(boolean pushesKeyLists) throws SQLException {
    Properties properties = new Properties();
    properties.setProperty("user", "bench");
    properties.setProperty("timezone", "UTC");
    if (pushesKeyLists) {
      properties.setProperty(
          "sessionProperties",
          Stream.of("shop_pg", "tpch", "tpcds", "maria")
              .map(catalog ->
                  catalog + ".domain_compaction_threshold:" + DOMAIN_COMPACTION_THRESHOLD)
              .collect(Collectors.joining(";")));
    }
    return DriverManager.getConnection("jdbc:trino://127.0.0.1:" + port, properties);
  }

  private void createMemoryTable(String schema, String table, String source) throws SQLException {
    String name = "memory.%s.%s".formatted(schema, table);
    if (!memoryTables.contains(name)) {
      executeSql("CREATE SCHEMA IF NOT EXISTS memory." + schema);
      executeSql("CREATE TABLE IF NOT EXISTS " + name + " AS SELECT * FROM " + source);
      memoryTables.add(name);
    }
  }

  private void executeSql(String sql) throws SQLException {
    try (Connection connection = openConnection(false);
        Statement statement = connection.createStatement()) {
      if (statement.execute(sql)) {
        RowCollector.createCounting().readRows(statement.getResultSet());
      }
    }
  }

  private void startServer() throws Exception {
    List<String> command = new ArrayList<>(List.of(findJavaExecutable().toString()));
    installDistribution();
    environment.getShopDataset();
    writeConfiguration();
    command.addAll(List.of(JVM_OPTIONS.split(" ")));
    command.addAll(
        List.of(
            "-Dconfig=etc/config.properties",
            "-cp",
            INSTALL_DIRECTORY + "/lib/*",
            "io.trino.server.TrinoServer"));
    Path log = INSTALL_DIRECTORY.resolveSibling("trino.log");
    server =
        new ProcessBuilder(command)
            .directory(workDirectory.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    Instant deadline = Instant.now().plusSeconds(300);
    while (true) {
      try {
        executeSql("SELECT count(*) FROM system.runtime.nodes");
        createMemoryTable("default", "numbers", "UNNEST(sequence(1, 100)) t (n)");
        // Trino accepts queries shortly before its node is registered for every catalog.
        executeSql(WARM_UP_QUERY);
        break;
      } catch (SQLException e) {
        if (server.waitFor(1, TimeUnit.SECONDS) || Instant.now().isAfter(deadline)) {
          throw new IOException("Trino did not start (" + e.getMessage() + "). See " + log);
        }
      }
    }
    runWarmUp();
  }

  /**
   * Runs warm-up queries, because Trino's planner and scheduler are slow for their first few
   * hundred queries of any kind.
   */
  private void runWarmUp() throws SQLException {
    Instant deadline = Instant.now().plus(WARM_UP_DURATION);
    try (Connection connection = openConnection(false)) {
      while (Instant.now().isBefore(deadline)) {
        RowCollector.of(connection, WARM_UP_QUERY);
      }
    }
  }

  private void writeConfiguration() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = socket.getLocalPort();
    }
    Path pluginDirectory = Files.createDirectory(workDirectory.resolve("plugin"));
    for (String plugin : PLUGINS) {
      Files.createSymbolicLink(
          pluginDirectory.resolve(plugin), INSTALL_DIRECTORY.resolve("plugin/" + plugin));
    }
    Path catalogDirectory = Files.createDirectories(workDirectory.resolve("etc/catalog"));
    Files.writeString(
        workDirectory.resolve("etc/config.properties"),
        """
        node.environment=bench
        node.bind-ip=127.0.0.1
        node.internal-address=127.0.0.1
        http-server.http.port=%1$d
        http-server.log.enabled=false
        discovery.uri=http://127.0.0.1:%1$d
        web-ui.enabled=false
        query.max-memory-per-node=4GB
        """
            .formatted(port));
    Files.writeString(
        catalogDirectory.resolve("memory.properties"),
        "connector.name=memory\nmemory.max-data-per-node=1GB\n");
    writeCatalogProperties(
        catalogDirectory, "shop_pg", environment.getPostgresqlDatabase("bench_shop"));
    writeCatalogProperties(catalogDirectory, "tpch", environment.getTpch().getPostgresql());
    writeCatalogProperties(catalogDirectory, "tpcds", environment.getTpcds().getPostgresql());
    writeCatalogProperties(catalogDirectory, "maria", environment.getMariadbDatabase("bench_shop"));
  }

  static void writeCatalogProperties(Path directory, String name, TestDatabase database)
      throws IOException {
    String connector = database.getJdbcUrl().split(":", -1)[1];
    Files.writeString(
        directory.resolve(name + ".properties"),
        """
        connector.name=%s
        connection-url=%s
        connection-user=%s
        connection-password=%s
        metadata.cache-ttl=1h
        """
            .formatted(
                connector,
                connector.equals("mariadb")
                    ? database.server().getJdbcUrl("")
                    : database.getJdbcUrl(),
                database.getUser(),
                database.getPassword()));
  }

  static void installDistribution() throws IOException, InterruptedException {
    Path markerFile = INSTALL_DIRECTORY.resolve("unpacked");
    if (Files.exists(markerFile)) {
      return;
    }
    System.err.println("Fetching and unpacking Trino " + VERSION + " (820 MB)");
    Path targetDirectory = Files.createDirectories(INSTALL_DIRECTORY.getParent());
    Path archive = targetDirectory.resolve(INSTALL_DIRECTORY.getFileName() + ".tar.gz");
    runCommand(
        "mvn",
        "--batch-mode",
        "--quiet",
        "--non-recursive",
        "dependency:copy",
        "-Dartifact=io.trino:trino-server:" + VERSION + ":tar.gz",
        "-DoutputDirectory=" + targetDirectory);
    runCommand("tar", "-xzf", archive.toString(), "-C", targetDirectory.toString());
    Files.move(Files.write(archive, new byte[0]), markerFile);
  }

  static void runCommand(String... command) throws IOException, InterruptedException {
    if (new ProcessBuilder(command)
            .directory(BenchmarkEnvironment.PROJECT_ROOT.toFile())
            .inheritIO()
            .start()
            .waitFor()
        != 0) {
      throw new IOException("command exited with a nonzero status: " + String.join(" ", command));
    }
  }

  /** Returns the launcher of the running JDK. */
  static Path findJavaExecutable() {
    return Path.of(System.getProperty("java.home"), "bin", "java");
  }

  @Override
  public synchronized void close() {
    if (server != null) {
      server.destroyForcibly().onExit().join();
    }
    try {
      if (Files.exists(workDirectory)) {
        MoreFiles.deleteRecursively(workDirectory, RecursiveDeleteOption.ALLOW_INSECURE);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
