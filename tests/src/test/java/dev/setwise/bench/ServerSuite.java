package dev.setwise.bench;

import dev.setwise.server.auth.PasswordHash;
import dev.setwise.server.auth.UserAuthenticator;
import dev.setwise.server.console.WebConsole;
import dev.setwise.server.http.SetwiseServer;
import dev.setwise.server.service.EngineRegistry;
import dev.setwise.server.service.ServerLimits;
import dev.setwise.testing.TestDatabase;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import org.apache.calcite.avatica.jdbc.JdbcMeta;
import org.apache.calcite.avatica.remote.Driver;
import org.apache.calcite.avatica.remote.LocalService;
import org.apache.calcite.avatica.server.HttpServer;

/**
 * Measures the server's overhead over the embedded driver, and compares its streaming throughput
 * with Avatica's JdbcMeta server, which reads PostgreSQL directly. Both use default settings and
 * Avatica's protobuf client.
 */
final class ServerSuite implements BenchmarkSuite {
  /** The JDBC URLs of a Setwise server. */
  record ServerUrls(String avatica, String postgresql) {}

  private static final String EMBEDDED = "embedded driver";
  private static final String AVATICA_JDBC_META = "JdbcMeta";
  private static final String POINT_QUERY_WORKLOAD = "server/point";
  private static final double MAX_OVERHEAD_MILLIS = 3;

  /** The runner's warm-up ends before the JIT has optimized code that runs once for each query. */
  private static final int POINT_QUERY_WARM_UP_COUNT = 50_000;

  private ServerUrls setwiseUrls;
  private String avaticaUrl;

  @Override
  public List<Workload> createWorkloads(BenchmarkEnvironment environment) {
    String ordersQuery = "SELECT order_id, cust_id, order_date, amount FROM shop.orders";
    return List.of(
        new Workload(
            POINT_QUERY_WORKLOAD,
            Duration.ofSeconds(3),
            createContenders(environment, ordersQuery + " WHERE order_id = 4711"),
            List.of()),
        new Workload(
            "server/stream-1m",
            Duration.ofSeconds(10),
            createContenders(environment, ordersQuery),
            List.of(PerformanceTarget.ofMinSpeedup(2, AVATICA_JDBC_META))),
        createPgWireWorkload(environment, "point", ordersQuery + " WHERE order_id = ?", 3),
        createPgWireWorkload(environment, "stream-1m", ordersQuery, 1.5));
  }

  /** Compares pgjdbc through Setwise with pgjdbc on PostgreSQL, for one prepared statement. */
  private Workload createPgWireWorkload(
      BenchmarkEnvironment environment, String name, String sql, double maxRatio) {
    return new Workload(
        "pgwire/" + name,
        Duration.ofSeconds(8),
        List.of(
            new BenchmarkContender(
                BenchmarkContender.POSTGRESQL,
                () ->
                    createPreparedJob(
                        environment.getShopDataset().postgresql().openConnection(), sql)),
            new BenchmarkContender(
                BenchmarkContender.SETWISE,
                () ->
                    createPreparedJob(
                        DriverManager.getConnection(getSetwiseUrls(environment).postgresql()),
                        sql))),
        List.of(PerformanceTarget.ofMaxRatio(maxRatio, BenchmarkContender.POSTGRESQL)));
  }

  private static BenchmarkJob createPreparedJob(Connection connection, String sql)
      throws SQLException {
    PreparedStatement statement = connection.prepareStatement(sql);
    if (sql.endsWith("?")) {
      statement.setInt(1, 4711);
      for (int i = 0; i < POINT_QUERY_WARM_UP_COUNT; i++) {
        statement.executeQuery().close();
      }
    }
    return new QueryJob(connection, sql) {
      @Override
      public void runIteration(RowCollector rows) throws SQLException {
        rows.readRows(statement.executeQuery());
      }
    };
  }

  private List<BenchmarkContender> createContenders(BenchmarkEnvironment environment, String sql) {
    return List.of(
        BenchmarkContender.ofQuery(EMBEDDED, environment::connectSetwise, sql),
        BenchmarkContender.ofQuery(
            BenchmarkContender.SETWISE,
            () -> DriverManager.getConnection(getSetwiseUrls(environment).avatica()),
            sql),
        BenchmarkContender.ofQuery(
            AVATICA_JDBC_META, () -> DriverManager.getConnection(getAvaticaUrl(environment)), sql));
  }

  @Override
  public List<BenchmarkResults.TargetResult> evaluateTargets(
      List<BenchmarkResults.WorkloadResult> outcomes) {
    return outcomes.stream()
        .filter(outcome -> outcome.workload().equals(POINT_QUERY_WORKLOAD))
        .flatMap(outcome ->
            outcome
                .findSetwiseMillis()
                .flatMap(remoteMillis ->
                    outcome
                        .findMinMillis(EMBEDDED)
                        .map(embeddedMillis -> remoteMillis - embeddedMillis))
                .stream())
        .map(overheadMillis ->
            new BenchmarkResults.TargetResult(
                POINT_QUERY_WORKLOAD,
                "adds under 3 ms",
                "adds " + ReportFormatter.formatNumber(overheadMillis) + " ms",
                overheadMillis < MAX_OVERHEAD_MILLIS))
        .toList();
  }

  private ServerUrls getSetwiseUrls(BenchmarkEnvironment environment)
      throws IOException, SQLException {
    if (setwiseUrls == null) {
      setwiseUrls = startSetwiseServer(environment);
    }
    return setwiseUrls;
  }

  private String getAvaticaUrl(BenchmarkEnvironment environment) throws IOException, SQLException {
    if (avaticaUrl == null) {
      avaticaUrl = startAvaticaServer(environment);
    }
    return avaticaUrl;
  }

  /** Starts a Setwise server on the shop context. */
  static ServerUrls startSetwiseServer(BenchmarkEnvironment environment)
      throws IOException, SQLException {
    environment.getShopDataset();
    String password = PasswordHash.generatePassword();
    EngineRegistry engines =
        new EngineRegistry(Topology.loadFile(environment.getTopologyFile(), System::getenv));
    environment.addCloseAction(engines::close);
    SetwiseServer server =
        new SetwiseServer(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            null,
            engines,
            UserAuthenticator.createSingleUser(password, BenchmarkEnvironment.SHOP_CONTEXT),
            ServerLimits.DEFAULT,
            new WebConsole(engines, environment.getDataDirectory(), List.of()),
            Throwable::printStackTrace);
    environment.addCloseAction(server::close);
    int pgPort = server.listenForPgWire(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    return new ServerUrls(
        buildJdbcUrl(server.getPort())
            + ";authentication=BASIC;avatica_user=setwise;avatica_password="
            + password,
        "jdbc:postgresql://127.0.0.1:" + pgPort + "/shop?user=setwise&password=" + password);
  }

  private static String startAvaticaServer(BenchmarkEnvironment environment)
      throws IOException, SQLException {
    TestDatabase shop = environment.getShopDataset().postgresql();
    JdbcMeta meta = new JdbcMeta(shop.getJdbcUrl(), shop.getUser(), shop.getPassword());
    HttpServer server =
        new HttpServer.Builder<org.eclipse.jetty.server.Server>()
            .withHandler(new LocalService(meta), Driver.Serialization.PROTOBUF)
            .withPort(0)
            // By default, Avatica listens on every interface without authentication.
            .withServerCustomizers(
                List.of(jetty ->
                    ((org.eclipse.jetty.server.ServerConnector) jetty.getConnectors()[0])
                        .setHost("127.0.0.1")),
                org.eclipse.jetty.server.Server.class)
            .build();
    server.start();
    environment.addCloseAction(server::stop);
    return buildJdbcUrl(server.getPort());
  }

  private static String buildJdbcUrl(int port) {
    return "jdbc:avatica:remote:url=http://127.0.0.1:" + port + ";serialization=protobuf";
  }
}
