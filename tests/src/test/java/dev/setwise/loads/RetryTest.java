package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.setwise.planner.mapping.MappingRunner;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.spi.SetwiseException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests that a run retries a mapping that fails with SQLSTATE 40001 or a deadlock before any
 * commit.
 */
class RetryTest extends WarehouseFixture {
  @BeforeEach
  void createTables() {
    warehouse.recreateTable("pg", "account", "balance int");
    warehouse.recreateTable("maria", "audit", "id int");
    warehouse.executeDirectly("pg", "INSERT INTO account VALUES (0); DROP TABLE IF EXISTS rejects");
  }

  /**
   * Makes the first {@code failureCount} updates of account fail. A sequence is not rolled back.
   */
  private void failUpdates(int failureCount, String sqlState, String timing) throws SQLException {
    try (Connection connection = warehouse.openConnection("pg");
        Statement statement = connection.createStatement()) {
      statement.execute(
          """
          DROP SEQUENCE IF EXISTS updates; CREATE SEQUENCE updates;
          CREATE OR REPLACE FUNCTION fail_update() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('updates') <= %d THEN RAISE 'conflict' USING ERRCODE = '%s'; END IF;
            RETURN NULL;
          END $$;
          CREATE CONSTRAINT TRIGGER conflict AFTER UPDATE ON account %s
            FOR EACH ROW EXECUTE FUNCTION fail_update()
          """
              .formatted(failureCount, sqlState, timing));
    }
  }

  private String writeMapping(String name, String sql) {
    return warehouse.writeFile(name + ".sql", sql).toString();
  }

  @Test
  void retriesAfterConcurrentUpdateWithoutDuplicates() {
    Path mapping =
        warehouse.writeFile(
            "concurrent.sql",
            """
            SELECT balance FROM pg.account;
            LOAD maria.audit APPEND CHECK odd (id = 1) REJECT INTO pg.rejects LIMIT 1 ROW
              AS SELECT * FROM generate_series(1, 2) id;
            UPDATE pg.account SET balance = balance + 1
            """);
    List<Object> output = new ArrayList<>();
    MappingRunner.ProgressListener listener =
        new MappingRunner.ProgressListener() {
          @Override
          public void onStatementStarted(String statement) {
            if (statement.startsWith("UPDATE") && output.isEmpty()) {
              warehouse.executeWithoutInvalidation("pg", "UPDATE account SET balance = 10");
            }
          }

          @Override
          public void onMessage(String text) {
            output.add(text);
          }

          @Override
          public void onResult(StatementResult rows) {
            output.add(rows.toList());
          }
        };
    createRunner(listener).runMappings(List.of(mapping), Map.of());
    assertThat(output).hasSize(2).endsWith(List.of(List.of(10L)));
    assertThat(output.getFirst()).asString().contains("(40001)", "attempt 2 of 5");
    assertThat(
            warehouse.queryRows(
                "TABLE pg.account UNION ALL TABLE maria.audit UNION ALL SELECT id FROM pg.rejects"))
        .containsExactlyInAnyOrder("11", "1", "2");
    assertThat(warehouse.runCommand("log", "--format", "csv").out().lines())
        .filteredOn(line -> line.contains("concurrent.sql"))
        .singleElement()
        .asString()
        .contains("succeeded", ",3,1,1,0,1,");
    String runId =
        warehouse
            .runCommand("log", "--format", "csv", "-n", "1")
            .out()
            .lines()
            .toList()
            .get(1)
            .split(",", -1)[0];
    assertThat(warehouse.runCommand("log", runId).out())
        .containsSubsequence("Attempt 1", "retried", "(40001)", "Attempt 2", "succeeded");
  }

  private MappingRunner createRunner(MappingRunner.ProgressListener listener) {
    MappingRunner runner =
        new MappingRunner(
            warehouse.engine,
            SessionOptions.DEFAULT,
            MappingRunner.RunSettings.createDefault(warehouse.homeDirectory.resolve(".setwise")),
            listener);
    runner.enableRetries();
    return runner;
  }

  @ParameterizedTest
  @ValueSource(strings = {"NOT DEFERRABLE", "INITIALLY DEFERRED"})
  void retriesAfterDeadlock(String timing) throws SQLException {
    failUpdates(1, "40P01", timing);
    String sql = "UPDATE pg.account SET balance = balance + 1; INSERT INTO maria.audit VALUES (1)";
    TestWarehouse.CommandOutput output = warehouse.runCommand("run", writeMapping("deadlock", sql));
    assertThat(output.err()).contains("(40P01). Retrying, attempt 2 of 5.", "Done: 2 read");
    assertThat(warehouse.queryRows("TABLE pg.account UNION ALL TABLE maria.audit"))
        .containsExactly("1", "1");
  }

  @Test
  void limitsAttemptCount() throws SQLException {
    failUpdates(5, "40001", "");
    TestWarehouse.CommandOutput output =
        warehouse.runCommand(
            "run", writeMapping("bounded", "SELECT 7 AS n; UPDATE pg.account SET balance = 1"));
    assertThat(output.status()).isEqualTo(1);
    assertThat(output.err()).contains("attempt 5 of 5", "Nothing was written.");
    assertThat(output.out()).containsOnlyOnce("7");
  }

  @Test
  void skipsRetryAfterCommit() throws SQLException {
    failUpdates(1, "40001", "");
    String sql = "INSERT INTO maria.audit VALUES (1); COMMIT; UPDATE pg.account SET balance = 1";
    TestWarehouse.CommandOutput output =
        warehouse.runCommand("run", writeMapping("committed", sql));
    assertThat(output.err()).contains("(40001)", "--resume").doesNotContain("Retrying");
    assertThat(warehouse.queryRows("TABLE maria.audit")).containsExactly("1");
  }

  @Test
  void restoresEarlierMappingsBeforeDryRunRetry() throws SQLException {
    failUpdates(1, "40001", "");
    TestWarehouse.CommandOutput output =
        warehouse.runCommand(
            "run",
            "--dry-run",
            writeMapping("first", "INSERT INTO pg.account VALUES (1); SELECT 7 AS n"),
            writeMapping("second", "UPDATE pg.account SET balance = 2"));
    assertThat(output.err()).contains("Retrying", "nothing kept: 3 read, 1 inserted, 2 updated");
    assertThat(output.out()).containsOnlyOnce("7");
    assertThat(warehouse.queryRows("TABLE pg.account")).containsExactly("0");
  }

  @Test
  void stopsRetryingOnCancellation() throws SQLException {
    failUpdates(1, "40001", "");
    Path mapping = warehouse.writeFile("cancelled.sql", "UPDATE pg.account SET balance = 1");
    AtomicReference<MappingRunner> runner = new AtomicReference<>();
    runner.set(
        createRunner(
            new MappingRunner.ProgressListener() {
              @Override
              public void onMessage(String text) {
                runner.get().cancelRun();
              }
            }));
    assertThatThrownBy(() -> runner.get().runMappings(List.of(mapping), Map.of()))
        .isInstanceOfSatisfying(
            SetwiseException.class, error -> assertThat(error.sqlState()).isEqualTo("57014"));
    assertThat(warehouse.runCommand("log", "--format", "csv", "-n", "1").out())
        .contains("cancelled.sql,main,failed");
    assertThat(warehouse.queryRows("TABLE pg.account")).containsExactly("0");
  }
}
