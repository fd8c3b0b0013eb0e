package dev.setwise.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.loads.TestWarehouse;
import dev.setwise.planner.mapping.MappingRunner;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.runlog.RunLog;
import dev.setwise.spi.SetwiseException;
import dev.setwise.testing.TestSampling;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests connections that drop or stall while their servers keep running. */
class NetworkFailureTest extends FaultInjectionFixture {
  private static final String SHORT_TIMEOUTS = "read_timeout: 2, connect_timeout: 2";

  private String prepareCopyMapping(String sourceSchema, String targetSchema) {
    createNumbersView(sourceSchema, 2_000_000);
    createTargetTable(targetSchema);
    return "DELETE FROM %1$s.target; INSERT INTO %1$s.target SELECT * FROM %2$s.numbers"
        .formatted(targetSchema, sourceSchema);
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria"})
  void failsInsteadOfTruncatingResultOnDisconnect(String schema) throws IOException {
    createWarehouse("");
    createNumbersView(schema, 2_000_000);
    getProxy(schema).injectAfterBytes(4 << 20, getProxy(schema)::closeConnections);

    TestWarehouse.CommandOutput query =
        warehouse.runCommand(
            "query",
            "-o",
            homeDirectory.resolve("outbox/all.csv").toString(),
            "TABLE " + schema + ".numbers");

    assertThat(query.status()).isEqualTo(1);
    assertThat(query.err()).contains("server " + schema + ": the connection was lost", "(08006)");
    assertThat(homeDirectory.resolve("outbox")).isEmptyDirectory();
  }

  static Stream<Arguments> listStalledTransfers() {
    return TestSampling.sampleCases(
        3,
        List.of(
            Arguments.of("pg", "maria", "pg"),
            Arguments.of("maria", "pg", "maria"),
            Arguments.of("pg", "maria", "maria"),
            Arguments.of("maria", "pg", "pg")));
  }

  /**
   * Covers writes as well as reads: a socket timeout applies only to reads, and a load blocks in a
   * write.
   */
  @ParameterizedTest
  @MethodSource("listStalledTransfers")
  void timesOutOnStalledConnection(String sourceSchema, String targetSchema, String stalledSchema)
      throws Exception {
    createWarehouse(SHORT_TIMEOUTS);
    String sql = prepareCopyMapping(sourceSchema, targetSchema);
    getProxy(stalledSchema).injectAfterBytes(2 << 20, getProxy(stalledSchema)::stallConnections);

    SetwiseException error = warehouse.expectFailure(sql);
    getProxy(stalledSchema).closeConnections();

    assertThat(error.render())
        .contains("server " + stalledSchema, "(08006)", "read_timeout", "Nothing was written.");
    assertUnchanged(targetSchema);
  }

  /** Uses MariaDB, the only driver that cannot abort a blocked read itself. */
  @Test
  @Tag("extended")
  void cancelsStatementOnStalledConnection() throws Exception {
    createWarehouse("connect_timeout: 2");
    String sql = prepareCopyMapping("maria", "pg");
    FaultInjectingProxy sourceProxy = getProxy("maria");
    sourceProxy.injectAfterBytes(2 << 20, sourceProxy::stallConnections);

    assertCancels(
        sql,
        () -> {
          // The socket buffers need a short time to fill or drain.
          boolean stalled = sourceProxy.isStalled();
          Thread.sleep(stalled ? 1000 : 0);
          return stalled;
        });
    sourceProxy.closeConnections();

    assertUnchanged("pg");
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria"})
  void cancelsTimedOutStatementAtServer(String schema) throws IOException {
    createWarehouse(SHORT_TIMEOUTS);
    warehouse.executeDirectly(
        schema,
        "CREATE VIEW slow AS SELECT "
            + (schema.equals("pg") ? "pg_sleep(600)::text" : "benchmark(9000000000, md5(rand()))")
            + " AS n");

    assertThat(warehouse.expectFailure("SELECT * FROM " + schema + ".slow").render())
        .contains("read_timeout");
  }

  @ParameterizedTest
  @CsvSource({"pg, true", "pg, false", "maria, true", "maria, false"})
  void appliesUnacknowledgedCommitExactlyOnce(String secondSchema, boolean commitReachesServer)
      throws IOException {
    createWarehouse("");
    createTargetTable("lite");
    createTargetTable(secondSchema);
    String file =
        warehouse
            .writeFile(
                "load.sql",
                "INSERT ALL INTO lite.target INTO " + secondSchema + ".target SELECT 1, 'new'")
            .toString();
    if (commitReachesServer) {
      getProxy(secondSchema).injectAfterCommit(getProxy(secondSchema)::closeConnections);
    } else {
      getProxy(secondSchema).injectBeforeCommit(getProxy(secondSchema)::closeConnections);
    }

    assertThat(warehouse.runCommand("run", file).err())
        .contains("(08007)", "Committed: lite. Not known: " + secondSchema);
    if (secondSchema.equals("maria")) {
      assertThat(warehouse.runCommand("run", file).err()).contains("is partially committed");
      assertThat(warehouse.runCommand("run", "--resume", file).err())
          .contains("cannot determine whether");
    }
    TestWarehouse.CommandOutput resumed =
        secondSchema.equals("pg")
            ? warehouse.runCommand("run", "--resume", file)
            : warehouse.runCommand(
                "run",
                "--resume",
                commitReachesServer ? "--assume-committed" : "--assume-rolled-back",
                secondSchema,
                file);

    assertThat(resumed.status()).as(resumed.err()).isZero();
    assertThat(queryDirectly("lite", "SELECT n FROM target ORDER BY n")).containsExactly("-1", "1");
    assertThat(queryDirectly(secondSchema, "SELECT n FROM target ORDER BY n"))
        .containsExactly("-1", "1");
    assertThat(homeDirectory.resolve(".setwise/resume")).isEmptyDirectory();
  }

  @Test
  void abandonsPartialRunOnRestart() throws IOException {
    createWarehouse("");
    createTargetTable("lite");
    createTargetTable("maria");
    String file =
        warehouse
            .writeFile(
                "load.sql",
                "INSERT ALL INTO lite.target INTO maria.target SELECT 1, 'new'; CREATE TABLE maria.made AS SELECT 7 AS n")
            .toString();
    MappingRunner.ProgressListener disconnectingListener =
        new MappingRunner.ProgressListener() {
          @Override
          public void onCommitStarted(String server) {
            if (server.equals("maria")) {
              getProxy(server).injectBeforeCommit(getProxy(server)::closeConnections);
            }
          }
        };
    MappingRunner runner =
        new MappingRunner(
            warehouse.engine,
            SessionOptions.DEFAULT,
            MappingRunner.RunSettings.createDefault(
                homeDirectory.resolve(RunLog.STATE_DIRECTORY_NAME)),
            disconnectingListener);
    assertThat(
            catchSetwiseException(() -> runner.runMappings(List.of(Path.of(file)), Map.of()))
                .sqlState())
        .isEqualTo("08007");

    TestWarehouse.CommandOutput restarted = warehouse.runCommand("run", "--restart", file);

    assertThat(restarted.status()).as(restarted.err()).isZero();
    assertThat(queryDirectly("lite", "SELECT n FROM target ORDER BY n"))
        .containsExactly("-1", "1", "1");
    assertThat(
            queryDirectly("maria", "SELECT n FROM target UNION ALL SELECT n FROM made ORDER BY n"))
        .containsExactly("-1", "1", "7");
    assertThat(warehouse.runCommand("log").out()).contains("abandoned", "succeeded");
    assertThat(homeDirectory.resolve(".setwise/resume")).isEmptyDirectory();
  }
}
