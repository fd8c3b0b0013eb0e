package dev.setwise.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.Setwise;
import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteSession;
import dev.setwise.topology.Context;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.sql.Connection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests that a statement opens a worker connection to MariaDB only if both connections have the
 * same snapshot.
 */
class MariaDbWorkerConnectionTest extends FaultInjectionFixture {
  private static final String SUM_QUERY = "SELECT sum(n + 1) AS v FROM maria.accounts";
  private static final String SLOW_QUERY =
      "SELECT sum(a.n + b.n) FROM maria.accounts a LEFT JOIN maria.accounts b ON b.owner = a.owner";
  private static final String RUNNING_PARTITIONS_QUERY =
      "SELECT id FROM information_schema.processlist WHERE db = database() AND info LIKE '%LEFT JOIN%'"
          + " AND id <> connection_id() ORDER BY id";

  private Context context;

  /**
   * Creates the table with {@code rowCount} rows, and a context whose server has the additional
   * {@code options}.
   */
  private void createAccountsTable(String options, int rowCount) throws IOException {
    createWarehouse("");
    String topology =
        "servers: {maria: {url: '%s', user: '%s', password: '%s', %s}}\ncontexts: {main: {maria: maria}}"
            .formatted(
                warehouse.mariadb.getJdbcUrl(),
                warehouse.mariadb.getUser(),
                warehouse.mariadb.getPassword(),
                options);
    context =
        Topology.loadFile(warehouse.writeFile("lanes.yaml", topology), variable -> null)
            .openContext(null);
    warehouse.executeDirectly(
        "maria",
        "CREATE TABLE accounts (id int PRIMARY KEY, n int, owner int, KEY (owner)) STATS_AUTO_RECALC = 0; INSERT INTO accounts SELECT seq, 0, seq FROM seq_1_to_%d; ANALYZE TABLE accounts"
            .formatted(rowCount));
  }

  @AfterEach
  void closeContext() {
    context.close();
  }

  /** Turns {@link #SLOW_QUERY} into a cross product after it is planned for one match per row. */
  private void skewJoinKey() throws Exception {
    createAccountsTable("", 60_000);
    assertThat(warehouse.queryRows(SLOW_QUERY)).containsExactly("0");
    warehouse.executeWithoutInvalidation("maria", "UPDATE accounts SET owner = 0");
  }

  private SiteSession openParallelSession(String tableName) {
    Site site = context.getSite("maria");
    TableProfile table = site.findTable(warehouse.mariadb.name(), tableName);
    SiteSession session = site.openSession(false);
    session.mayDivide(List.of(table));
    return session;
  }

  /**
   * Returns the maximum connection count of several attempts, because the server commits its
   * statistics at arbitrary times.
   */
  private int countWorkerConnections(String table) {
    return IntStream.range(0, 5)
        .map(attempt -> {
          try (SiteSession session = openParallelSession(table)) {
            return session.lanes().size();
          }
        })
        .max()
        .orElseThrow();
  }

  @Test
  void sharesSnapshotAcrossWorkerConnections() throws Exception {
    createAccountsTable("parallel: 3", 1);
    SiteSql query =
        new SiteSql(
            List.of("SELECT n FROM accounts"),
            List.of(),
            List.of(new Column("n", DataType.INT)),
            1);
    AtomicBoolean stopRequested = new AtomicBoolean();
    Future<?> writer =
        startInBackground(() -> {
          try (Connection connection = warehouse.openConnection("maria")) {
            while (!stopRequested.get()) {
              JdbcStatements.executeSql(connection, "UPDATE accounts SET n = n + 1");
              LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(20_000_000));
            }
          }
          return null;
        });
    Set<Object> resultsOfThreeWorkers = new HashSet<>();
    try {
      while (resultsOfThreeWorkers.size() < 100) {
        try (SiteSession session = openParallelSession("accounts")) {
          List<?> results =
              session.lanes().stream()
                  .map(workerSession -> workerSession.streamQuery(query).toList())
                  .toList();
          assertThat(Set.copyOf(results)).hasSize(1);
          if (results.size() == 3) {
            resultsOfThreeWorkers.add(results.get(0));
          }
        }
      }
    } finally {
      stopRequested.set(true);
    }
    writer.get();
  }

  @Test
  void usesOneConnectionWhileWriterIsActive() throws Exception {
    createAccountsTable("", 300_000);
    try (Connection otherConnection =
        beginLockingTransaction("maria", "UPDATE accounts SET n = 5 WHERE id = 1")) {
      assertThat(countWorkerConnections("accounts")).isEqualTo(1);
      assertThat(warehouse.queryRows(SUM_QUERY)).containsExactly("300000");
      otherConnection.commit();
    }
    assertThat(countWorkerConnections("accounts")).isEqualTo(2);
    assertThat(warehouse.queryRows(SUM_QUERY)).containsExactly("300005");
  }

  @Test
  void blocksNoWriterAndReadsDuringPendingAlter() throws Exception {
    createAccountsTable("lock_timeout: 5", 2);
    SiteSql query =
        new SiteSql(
            List.of("SELECT sum(n) FROM accounts"),
            List.of(),
            List.of(new Column("n", DataType.INT)),
            1);

    Future<?> alter;
    try (SiteSession session = openParallelSession("accounts")) {
      warehouse.executeWithoutInvalidation(
          "maria", "SET lock_wait_timeout = 0; UPDATE accounts SET n = 1");
      alter =
          startInBackground(() -> {
            warehouse.executeWithoutInvalidation("maria", "ALTER TABLE accounts ADD note int");
            return null;
          });
      waitUntil(
          "the ALTER to block on a lock",
          () ->
              !queryDirectly("maria", MARIADB_CONNECTION_COUNT_QUERY + " AND state LIKE '%lock'")
                  .contains("0"));
      for (SiteSession workerSession : session.lanes()) {
        assertThat(workerSession.streamQuery(query).toList()).hasToString("[[0]]");
      }
    }
    alter.get();
  }

  @ParameterizedTest
  @ValueSource(strings = {"TABLE other ENGINE = MyISAM", "VIEW other"})
  void usesOneConnectionWithoutSnapshotGuarantee(String objectDefinition) throws IOException {
    createAccountsTable("", 2);
    warehouse.executeDirectly("maria", "CREATE " + objectDefinition + " AS SELECT * FROM accounts");
    assertThat(countWorkerConnections("other")).isEqualTo(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"parallel: 1", "pool_size: 2"})
  void limitsConnectionsByTopologyOption(String option) throws IOException {
    createAccountsTable(option, 2);
    assertThat(countWorkerConnections("accounts")).isEqualTo(1);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT ON %s.* TO %s",
        "SELECT, LOCK TABLES ON %s.* TO %s WITH MAX_USER_CONNECTIONS 1"
      })
  @Tag("extended")
  void returnsSameRowsForRestrictedUser(String grant) throws IOException {
    createAccountsTable("", 300_000);
    String user = warehouse.mariadb.name();
    warehouse.executeDirectly(
        "maria",
        "CREATE USER " + user + " IDENTIFIED BY 'secret'; GRANT " + grant.formatted(user, user));
    try (Setwise setwise =
        Setwise.open(
            Map.of(
                "maria", warehouse.mariadb.getJdbcUrl() + "?user=" + user + "&password=secret"))) {
      for (int i = 0; i < 2; i++) {
        assertThat(setwise.query(SUM_QUERY).get(0).get("v")).isEqualTo(300_000L);
      }
    } finally {
      warehouse.executeDirectly("maria", "DROP USER " + user);
    }
  }

  @Test
  void cancelsEveryPartition() throws Exception {
    skewJoinKey();
    assertCancels(SLOW_QUERY, () -> queryDirectly("maria", RUNNING_PARTITIONS_QUERY).size() == 2);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  @Tag("extended")
  void cancelsOtherPartitionOnConnectionLoss(int killedIndex) throws Exception {
    skewJoinKey();
    Future<String> error =
        startInBackground(
            () -> catchSetwiseException(() -> warehouse.queryRows(SLOW_QUERY)).render());
    waitUntil(
        "both partitions to start",
        () -> queryDirectly("maria", RUNNING_PARTITIONS_QUERY).size() == 2);
    warehouse.executeWithoutInvalidation(
        "maria", "KILL " + queryDirectly("maria", RUNNING_PARTITIONS_QUERY).get(killedIndex));
    assertThat(error.get()).contains("server maria", "connection was lost");
  }
}
