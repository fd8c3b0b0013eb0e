package dev.setwise.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.Setwise;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteSession;
import dev.setwise.testing.PgBouncerProcess;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests that a worker connection to PostgreSQL shares the statement's snapshot and never blocks the
 * statement.
 */
class PostgresWorkerConnectionTest extends FaultInjectionFixture {
  private static final SiteSql ACCOUNT_QUERY = buildQuery("SELECT n FROM accounts WHERE id = 1");

  private static SiteSql buildQuery(String text) {
    return new SiteSql(List.of(text), List.of(), List.of(new Column("n", DataType.INT)), 1e6);
  }

  @BeforeEach
  void createAccountsTable() throws IOException {
    createWarehouse("lock_timeout: 5");
    warehouse.executeDirectly(
        "pg",
        "CREATE TABLE accounts (id int PRIMARY KEY, n int); INSERT INTO accounts VALUES (1, 0)");
  }

  private SiteSession openReadSession(String tableName) {
    Site site = warehouse.engine.getContext().getSite("pg");
    List<TableProfile> tables = List.of(site.findTable("public", tableName));
    SiteSession session = site.openSession(false);
    session.mayDivide(tables);
    session.prepareRead(tables, true);
    return session;
  }

  private Future<?> startBlockedChange(String change) throws Exception {
    Future<?> changeFuture =
        startInBackground(() -> {
          warehouse.executeWithoutInvalidation("pg", change);
          return null;
        });
    waitUntil(
        "the DDL statement to block on a lock",
        () -> !queryDirectly("pg", POSTGRESQL_LOCK_WAITERS_QUERY).isEmpty());
    return changeFuture;
  }

  @Test
  void sharesSnapshotWithLaterWorkerConnection() {
    try (SiteSession session = openReadSession("accounts")) {
      for (int i = 0; i < 2; i++) {
        try (RowStream unboundedStream =
            session.streamQuery(buildQuery("SELECT generate_series(1, 1000000000)"))) {
          assertThat(unboundedStream.readNextBatch()).isNotNull();
        }
        session.createWorkTable(List.of(DataType.INT));
      }
      warehouse.executeWithoutInvalidation("pg", "UPDATE accounts SET n = 1");
      assertThat(session.lanes())
          .hasSize(2)
          .allSatisfy(workerSession ->
              assertThat(workerSession.streamQuery(ACCOUNT_QUERY).toList()).hasToString("[[0]]"));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"ALTER TABLE accounts ADD note int", "REINDEX TABLE accounts"})
  void avoidsLockQueueBehindBlockedDdl(String change) throws Exception {
    for (int connectionCount : List.of(1, 2)) {
      Future<?> changeFuture;
      try (SiteSession session = openReadSession("accounts")) {
        if (connectionCount == 1) {
          session.streamQuery(ACCOUNT_QUERY).toList();
        } else {
          session.lanes();
        }
        changeFuture = startBlockedChange(change.replace("note", "note" + connectionCount));
        assertThat(session.lanes())
            .hasSize(connectionCount)
            .allSatisfy(workerSession ->
                assertThat(workerSession.streamQuery(ACCOUNT_QUERY).toList()).hasToString("[[0]]"));
      }
      changeFuture.get();
    }
  }

  @Test
  void readsViewOnOneConnection() {
    warehouse.executeDirectly("pg", "CREATE VIEW shown AS TABLE accounts");
    try (SiteSession session = openReadSession("shown")) {
      assertThat(session.lanes()).hasSize(1);
      assertThat(session.maxLanes()).isEqualTo(1);
    }
  }

  @Test
  @Tag("extended")
  void partitionsLookupsOnlyIfPoolerHasIdleBackend() throws Exception {
    warehouse.executeDirectly(
        "pg",
        "INSERT INTO accounts SELECT i, 1 FROM generate_series(2, 800000) i; ANALYZE accounts");
    warehouse.executeUpdate(
        "COPY (SELECT nullif(i, 4) AS id FROM generate_series(-2, 210000, 3) i) TO inbox.ids");
    String selectListAndFrom =
        " count(*) || ' ' || sum(a.n) AS v FROM inbox.ids LEFT JOIN pg.accounts a USING (id)";
    for (int backendCount : List.of(1, 2)) {
      try (PgBouncerProcess pgBouncer = new PgBouncerProcess(warehouse.postgresql, backendCount);
          Setwise setwise =
              Setwise.open(
                  Map.of(
                      "pg",
                      pgBouncer.getJdbcUrl() + "?user=anyone",
                      "inbox",
                      homeDirectory.resolve("inbox").toString()))) {
        for (String strategy : List.of("TEMP_TABLE_JOIN", "PER_ROW_LOOKUP")) {
          String sql = "SELECT /*+ " + strategy + "(a) */" + selectListAndFrom;
          assertThat(isPartitioned(setwise, sql)).as(sql).isEqualTo(backendCount == 2);
          assertThat(setwise.query(sql).get(0).get("v")).isEqualTo("70001 69998");
        }
        assertThat(isPartitioned(setwise, "SELECT n, max(id + n) FROM pg.accounts GROUP BY n"))
            .isFalse();
      }
    }
  }

  private static boolean isPartitioned(Setwise setwise, String sql) {
    return setwise.query("EXPLAIN ANALYZE " + sql).toString().contains("ran in 2 parts");
  }
}
