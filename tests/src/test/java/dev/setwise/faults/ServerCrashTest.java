package dev.setwise.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.loads.TestWarehouse;
import dev.setwise.spi.SetwiseException;
import dev.setwise.testing.TestServer;
import dev.setwise.testing.TestServers;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Kills dedicated database servers with SIGKILL, and restarts them with only their durable data.
 */
class ServerCrashTest extends FaultInjectionFixture {
  private static TestServer postgresql;
  private static TestServer mariadb;

  @BeforeAll
  static void startServers() {
    // The long wal_writer_delay keeps the WAL writer idle, as it is immediately before any crash.
    postgresql =
        TestServers.startPostgresql(Map.of("synchronous_commit", "on", "wal_writer_delay", "10s"));
    mariadb = TestServers.startMariadb(Map.of("innodb_flush_log_at_trx_commit", "2"));
  }

  @AfterAll
  static void stopServers() {
    postgresql.close();
    mariadb.close();
  }

  @BeforeEach
  void openWarehouse() throws IOException {
    createWarehouse(postgresql.createDatabase(), mariadb.createDatabase(), "");
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria"})
  @Tag("extended")
  void rollsBackTargetsWhenSourceCrashesDuringRead(String source) throws Exception {
    TestServer server = getDatabase(source).server();
    createNumbersView(source, 2_000_000);
    createTargetTable(getOtherSchema(source));
    getProxy(source).injectAfterBytes(4 << 20, server::killProcess);

    SetwiseException error =
        warehouse.expectFailure(
            "COPY (SELECT 1 AS n) TO outbox.early; DELETE FROM %1$s.target; INSERT INTO %1$s.target SELECT * FROM %2$s.numbers"
                .formatted(getOtherSchema(source), source));
    server.restartProcess();

    assertThat(error.render())
        .contains(
            "server " + source + ": the connection was lost", "(08006)", "Nothing was written.");
    assertUnchanged(getOtherSchema(source));
    assertThat(homeDirectory.resolve("outbox")).isEmptyDirectory();
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria"})
  void leavesTargetUnchangedAfterCrashDuringWrite(String target) throws Exception {
    TestServer server = getDatabase(target).server();
    createNumbersView(getOtherSchema(target), 2_000_000);
    createTargetTable(target);
    getProxy(target).injectAfterBytes(4 << 20, server::killProcess);

    SetwiseException error =
        warehouse.expectFailure(
            "DELETE FROM %1$s.target; INSERT INTO %1$s.target SELECT * FROM %2$s.numbers"
                .formatted(target, getOtherSchema(target)));
    server.restartProcess();

    assertThat(error.render())
        .contains(
            "server " + target + ": the connection was lost", "(08006)", "Nothing was written.");
    assertUnchanged(target);
  }

  /**
   * Covers transaction ID reuse: PostgreSQL assigns the ID of a transaction without WAL records to
   * the next one, which commits.
   */
  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria"})
  void resumesInDoubtCommitOnlyWithExplicitOutcome(String target) throws Exception {
    TestServer server = getDatabase(target).server();
    createTargetTable(target);
    String file =
        warehouse
            .writeFile("load.sql", "INSERT INTO " + target + ".target VALUES (1, 'new')")
            .toString();
    getProxy(target).injectBeforeCommit(server::killProcess);

    assertThat(warehouse.runCommand("run", file).err())
        .contains("(08007)", "Not known: " + target + ".");
    server.restartProcess();
    warehouse.executeDirectly(
        target, "CREATE TABLE busy (n int);" + "INSERT INTO busy VALUES (1);".repeat(20));

    assertUnchanged(target);
    TestWarehouse.CommandOutput resumed = warehouse.runCommand("run", "--resume", file);
    if (resumed.status() != 0) {
      assertThat(resumed.err()).contains("cannot determine whether server " + target);
      assertThat(
              warehouse
                  .runCommand("run", "--resume", "--assume-rolled-back", target, file)
                  .status())
          .isZero();
    }
    assertThat(queryDirectly(target, "SELECT n FROM target ORDER BY n"))
        .as(resumed.err())
        .containsExactly("-1", "1");
  }
}
