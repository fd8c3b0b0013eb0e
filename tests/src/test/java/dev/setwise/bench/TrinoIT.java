package dev.setwise.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.setwise.core.algebra.Query;
import dev.setwise.planner.Session;
import dev.setwise.planner.bind.Binder;
import dev.setwise.planner.bind.SqlSource;
import dev.setwise.planner.bind.TableResolver;
import dev.setwise.planner.explain.TextPlanRenderer;
import dev.setwise.planner.parse.SqlTextParser;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServers;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Tests Trino as a site and as the execution engine, on a two-node cluster. {@code bin/test-engine
 * trino} runs this class.
 */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class TrinoIT {
  private static final String TOPOLOGY =
      """
      servers:
        a: {url: "%1$s", user: "%2$s", password: "%3$s"}
        b: {url: "%1$s", user: "%2$s", password: "%3$s"}
        m: {url: "%7$s", user: "%8$s", password: "%9$s"}
        cluster: {url: "%4$s", user: %11$s, catalogs: {a: pg, b: pg, m: my}, use: %5$s}
      contexts:
        only: {%6$s, public: a.public, lake: cluster.memory.default, shop: m, seen: cluster.my.%10$s}
      """;

  private static final String EDGE_CASE_TABLES_SQL =
      """
      CREATE TABLE odd (id int, word text, code char(3), amount numeric(12,2), day date, at timestamp, bare numeric);
      INSERT INTO odd VALUES (1, 'oak', 'a', 1, '2024-01-07', '2025-03-30 02:30', 1.5), (2, 'OAK', 'a b', -2, '2024-01-08', '1969-12-31 23:59:59.999999', 1e40),
        (3, 'oak ', '', 0.05, '1582-10-10', NULL, 2), (4, '5%_\\', NULL, NULL, NULL, NULL, NULL), (5, '🌲', 'é', 7, NULL, NULL, 0), (6, NULL, 'a', 7, NULL, NULL, 0);
      CREATE TABLE endless (day date, at timestamp); INSERT INTO endless VALUES ('infinity', '-infinity')\
      """;

  private static final String INSERT_WORDS_SQL =
      "INSERT INTO words VALUES (1, 'oak', 'oak', 'a'), (2, 'OAK', 'OAK', 'A'), (3, 'oak ', 'oak ', 'a b'), (4, 'öak', 'öak', NULL)";

  private static TestDatabase postgresql;
  private static TestDatabase mariadb;
  private static Path restrictedUserTopology;
  private static TpchDataset tpch;
  private static TrinoCluster cluster;
  private static Path alwaysTrinoTopology;
  private static Path costBasedTopology;
  private static Connection setwise;
  private static Connection reference;
  private static Engine engine;

  @BeforeAll
  static void startCluster(@TempDir Path directory) throws Exception {
    postgresql = TestServers.getPostgresql().createDatabase();
    mariadb = TestServers.getMariadb().createDatabase();
    mariadb.executeScript(
        "CREATE TABLE words (id int, folded varchar(9), padded varchar(9) COLLATE utf8mb4_bin, code char(3));"
            + INSERT_WORDS_SQL);
    postgresql.executeScript(
        "CREATE COLLATION folding (provider = icu, locale = 'und-u-ks-level1', deterministic = false);"
            + "CREATE TABLE words (id int, folded varchar(9) COLLATE folding, padded varchar(9), code char(3));"
            + INSERT_WORDS_SQL);
    cluster = new TrinoCluster(directory, postgresql, mariadb);
    tpch = new TpchDataset(0.02, directory);
    StringJoiner schemas = new StringJoiner(", ");
    for (String table : tpch.getTableNames()) {
      tpch.loadTable(postgresql, table);
      schemas.add(
          "s_"
              + table
              + (table.equals("lineitem") || table.equals("customer")
                  ? ": a.public"
                  : ": b.public"));
    }
    postgresql.executeScript(EDGE_CASE_TABLES_SQL);
    alwaysTrinoTopology = writeTopology(directory, "always", "setwise", schemas);
    restrictedUserTopology = writeTopology(directory, "always", "limited", schemas);
    costBasedTopology = writeTopology(directory, "cost", "setwise", schemas);
    cluster.awaitBothNodes();
    setwise = DriverManager.getConnection("jdbc:setwise:" + alwaysTrinoTopology);
    engine = new Engine(Topology.loadFile(alwaysTrinoTopology, name -> null).openContext(null));
    reference = postgresql.openConnection();
  }

  private static Path writeTopology(
      Path directory, String useOption, String user, StringJoiner schemas) throws IOException {
    return Files.writeString(
        directory.resolve(useOption + user + ".yaml"),
        TOPOLOGY.formatted(
            postgresql.getJdbcUrl(),
            postgresql.getUser(),
            postgresql.getPassword(),
            cluster.getJdbcUrl(),
            useOption,
            schemas,
            mariadb.getJdbcUrl(),
            mariadb.getUser(),
            mariadb.getPassword(),
            mariadb.name(),
            user));
  }

  @AfterAll
  static void stopCluster() throws SQLException {
    cluster.close();
    setwise.close();
    engine.close();
    reference.close();
    postgresql.close();
    mariadb.close();
  }

  private static String readTpchQuery(String queryName) {
    return tpch.readQuery(queryName, table -> "s_" + table + "." + table);
  }

  private static PhysicalPlan planQuery(Engine planner, String sql) {
    Query query =
        Binder.bindQuery(
                SqlTextParser.parseStatement(sql, "test"),
                new TableResolver(planner.getContext()),
                Map.of(),
                new SqlSource("test", sql))
            .query();
    return planner
        .createOptimizer(SessionOptions.DEFAULT)
        .withFederation(planner.getContext().listFederatingSites(), table -> true)
        .planQuery(query, null);
  }

  private static String explainQuery(String sql) {
    try (Session session = new Session(engine, SessionOptions.DEFAULT)) {
      return TextPlanRenderer.renderPlan(session.explainStatements(sql, Map.of(), false));
    }
  }

  private static void assertSameRows(String sql, String referenceSql) throws SQLException {
    assertThat(
            RowCollector.of(setwise, sql)
                .findDifference(RowCollector.of(reference, referenceSql), true))
        .isEmpty();
  }

  @TestFactory
  @Order(1)
  Stream<DynamicTest> pushesTpchDownToTrinoAndMatchesPostgresql() {
    return tpch.getQueryNames().stream()
        .map(queryName ->
            DynamicTest.dynamicTest(
                queryName,
                () -> {
                  PhysicalPlan plan = planQuery(engine, readTpchQuery(queryName));
                  assertThat(plan.getSites())
                      .as(() -> explainQuery(readTpchQuery(queryName)))
                      .containsExactly("cluster");
                  assertThat(plan.definitions()).as("additional statements in the plan").isEmpty();
                  assertSameRows(
                      readTpchQuery(queryName), tpch.readQuery(queryName, table -> table));
                  assertThat(setwise.unwrap(Session.class).getLastTransfers()).isEmpty();
                }));
  }

  @Test
  @Order(2)
  void runsTasksOnBothNodes() throws SQLException {
    assertThat(
            cluster.queryScalar(
                "SELECT count(DISTINCT t.node_id) FROM system.runtime.tasks t JOIN system.runtime.queries q USING (query_id)"
                    + " WHERE q.user = 'setwise' AND q.query LIKE 'SELECT t%lineitem%' AND t.processed_input_rows > 1000"))
        .isEqualTo("2");
  }

  @TestFactory
  @Order(3)
  Stream<DynamicTest> matchesPostgresqlWhereTrinoSemanticsDiffer() {
    return Stream.of(
            "SELECT id, word FROM public.odd ORDER BY word DESC, id LIMIT 4 OFFSET 1",
            "SELECT id FROM public.odd WHERE word LIKE '5\\%\\_%' OR word LIKE '_' OR word = 'oak' ORDER BY id",
            "SELECT id, amount / 3, amount * amount, id / 2, -id % 4 FROM public.odd ORDER BY id",
            "SELECT code, avg(amount), sum(id), count(DISTINCT word) FROM public.odd GROUP BY code ORDER BY code",
            "SELECT id, day, at, extract(dow FROM day), (amount > 0) IS TRUE FROM public.odd ORDER BY id",
            "SELECT id, rank() OVER (ORDER BY amount DESC) FROM public.odd ORDER BY id",
            "SELECT id, bare FROM public.odd ORDER BY id",
            "SELECT count(*) FROM public.endless WHERE day > '2000-01-01' AND at < '2000-01-01'")
        .map(sql -> DynamicTest.dynamicTest(sql, () -> assertSameRows(sql, sql)));
  }

  @Test
  @Order(3)
  void rejectsInfiniteDatesAndTimestamps() {
    for (String column : List.of("day", "at")) {
      assertThatThrownBy(
              () -> RowCollector.of(setwise, "SELECT " + column + " FROM public.endless"))
          .isInstanceOf(SQLException.class);
    }
  }

  @Test
  @Order(4)
  void readsAndJoinsTrinoCatalogs() throws SQLException {
    cluster.queryScalar(
        "CREATE TABLE memory.default.notes AS SELECT * FROM (VALUES (1, 'oak', ARRAY[1, 2], TIMESTAMP '2024-01-01 12:00:00 +02:00'), (2, 'elm', NULL, NULL)) t (id, word, list, seen)");
    String sql =
        "SELECT n.list::text, n.seen = '2024-01-01 10:00:00+00', n.seen::text, o.bare FROM lake.notes n JOIN public.odd o USING (id, word)";
    assertSameRows(sql, "SELECT '[1,2]', true, '2024-01-01 10:00:00+00', 1.5");
    assertThatThrownBy(() -> RowCollector.of(setwise, "SELECT (SELECT word FROM lake.notes)"))
        .hasFieldOrPropertyWithValue("SQLState", "21000");
  }

  @Test
  @Order(4)
  void readsUncommittedWritesInMappingThatUsesTrino() throws SQLException {
    postgresql.executeScript("DROP TABLE IF EXISTS counted; CREATE TABLE counted (n bigint)");
    try (var statement = setwise.createStatement()) {
      statement.execute(
          "INSERT INTO public.counted SELECT count(*) FROM s_nation.nation; INSERT INTO public.counted SELECT n + 1 FROM public.counted");
    }
    assertSameRows("SELECT n FROM public.counted ORDER BY n", "VALUES (25), (26)");
  }

  @TestFactory
  @Order(4)
  Stream<DynamicTest> comparesTextExactlyDespiteConnectorPushdown() {
    String binaryCollationTable =
        "(SELECT id, folded COLLATE \"C\" AS folded, padded, code FROM words) words";
    return Stream.of(
            "SELECT id FROM $W WHERE padded = 'oak' ORDER BY id",
            "SELECT id FROM $W WHERE padded <> 'oak' ORDER BY id",
            "SELECT id FROM $W WHERE folded IN ('oak', 'elm') OR id = 9 ORDER BY id",
            "SELECT id FROM $W WHERE folded = 'oak' ORDER BY id",
            "SELECT id FROM $W WHERE code = 'a' ORDER BY id",
            "SELECT count(DISTINCT folded), count(DISTINCT padded) FROM $W")
        .flatMap(sql ->
            Stream.of("shop.words", "seen.words", "public.words")
                .map(table ->
                    DynamicTest.dynamicTest(
                        sql.replace("$W", table),
                        () -> {
                          assertThat(planQuery(engine, sql.replace("$W", table)).getSites())
                              .containsExactly("cluster");
                          assertSameRows(
                              sql.replace("$W", table), sql.replace("$W", binaryCollationTable));
                        })));
  }

  @Test
  @Order(4)
  void queriesWithoutAccessToSystemTables() throws SQLException {
    try (Connection restrictedConnection =
        DriverManager.getConnection("jdbc:setwise:" + restrictedUserTopology)) {
      RowCollector rows =
          RowCollector.of(restrictedConnection, "SELECT id FROM seen.words WHERE padded = 'oak'");
      assertThat(rows.findDifference(RowCollector.of(reference, "SELECT 1"), true)).isEmpty();
    }
  }

  /** The queries are only planned, so the tables need to be large only in their statistics. */
  @Test
  @Order(5)
  void sendsOnlyLargeJoinToTrinoInCostMode() {
    postgresql.executeScript(
        "CREATE VIEW many AS SELECT g AS id, g % 7 AS kind FROM generate_series(1, 500000000) g");
    String largeJoinSql =
        "SELECT a.kind, count(*) FROM s_lineitem.many a JOIN s_orders.many b USING (id) GROUP BY a.kind";
    try (Engine costBasedEngine =
        new Engine(Topology.loadFile(costBasedTopology, name -> null).openContext(null))) {
      assertThat(planQuery(costBasedEngine, readTpchQuery("q3")).getSites())
          .doesNotContain("cluster");
      assertThat(planQuery(costBasedEngine, largeJoinSql).getSites()).containsExactly("cluster");
    }
  }

  @Test
  @Order(9)
  @Timeout(300)
  void failsWithoutPartialResultWhenWorkerIsKilled() throws Exception {
    postgresql.executeScript("CREATE TABLE lost (n bigint)");
    String slowJoinClause =
        " FROM s_lineitem.lineitem a JOIN s_lineitem.lineitem b ON a.l_suppkey % 20 = b.l_suppkey % 20"
            + " AND a.l_comment || b.l_comment LIKE '%ly%ly%ly%ly%ly%ly%'";
    ExecutorService executor = Executors.newCachedThreadPool();
    List<Future<Boolean>> futures =
        Stream.of("SELECT count(*)", "INSERT INTO s_orders.lost SELECT a.l_orderkey")
            .map(sqlPrefix ->
                executor.submit(() -> {
                  try (Connection connection =
                          DriverManager.getConnection("jdbc:setwise:" + alwaysTrinoTopology);
                      var statement = connection.createStatement()) {
                    return statement.execute(sqlPrefix + slowJoinClause);
                  }
                }))
            .toList();
    executor.shutdown();
    assertThat(planQuery(engine, "SELECT count(*)" + slowJoinClause).getSites())
        .containsExactly("cluster");
    String activeQueryCountSql =
        "SELECT count(DISTINCT query_id) FROM system.runtime.tasks JOIN system.runtime.queries q USING (query_id)"
            + " WHERE node_id = 'worker' AND q.state = 'RUNNING' AND q.user = 'setwise' AND processed_input_rows > 1000";
    while (!cluster.queryScalar(activeQueryCountSql).equals("2")
        && futures.stream().noneMatch(Future::isDone)) {
      Thread.sleep(500);
    }
    cluster.killWorker();
    for (Future<Boolean> future : futures) {
      assertThatThrownBy(future::get).hasMessageContaining("Trino lost a worker");
    }
    assertThat(
            RowCollector.of(reference, "SELECT count(*) FROM lost")
                .findDifference(RowCollector.of(reference, "SELECT 0::bigint"), true))
        .isEmpty();
  }
}
