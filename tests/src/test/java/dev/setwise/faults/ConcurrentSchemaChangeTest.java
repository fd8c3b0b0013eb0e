package dev.setwise.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.loads.TestWarehouse;
import dev.setwise.planner.Session;
import dev.setwise.planner.mapping.MappingRunner;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.sql.Connection;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests tables and files that another session changes after a statement is planned. */
class ConcurrentSchemaChangeTest extends FaultInjectionFixture {
  @BeforeEach
  void openWarehouse() throws IOException {
    createWarehouse("");
  }

  /**
   * Runs {@code mapping}, and runs {@code change} after statement {@code statementNumber} is
   * planned and before it executes.
   */
  private void runWithChange(String mapping, int statementNumber, Runnable change) {
    AtomicInteger startedCount = new AtomicInteger();
    runMapping(
        mapping,
        new MappingRunner.ProgressListener() {
          @Override
          public void onStatementStarted(String title) {
            if (startedCount.incrementAndGet() == statementNumber) {
              change.run();
            }
          }
        });
  }

  private void createPricesTable(String schema) {
    warehouse.recreateTable(schema, "prices", "n int, note varchar(9)");
    warehouse.executeDirectly(schema, "INSERT INTO prices VALUES (1, 'a'), (2, 'b')");
  }

  /**
   * Covers changes that are not MVCC-safe: to an earlier snapshot, PostgreSQL shows the table as
   * empty.
   */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "TRUNCATE prices; INSERT INTO prices VALUES (1, 'a'), (2, 'b')",
        "DROP VIEW shown; ALTER TABLE prices ALTER note TYPE varchar(9) USING note || ''; CREATE VIEW shown AS TABLE prices",
        "CREATE TABLE next AS TABLE prices; DROP TABLE prices CASCADE; ALTER TABLE next RENAME TO prices; CREATE VIEW shown AS TABLE prices"
      })
  void readsNewRowsAfterBlockingOnReload(String reload) throws Exception {
    createPricesTable("pg");
    warehouse.executeDirectly("pg", "CREATE VIEW shown AS TABLE prices");
    for (String table : List.of("prices", "shown")) {
      try (Session session = warehouse.openSession()) {
        String sql = "SELECT count(*) FROM pg." + table;
        assertThat(TestWarehouse.queryRows(session, sql)).containsExactly("2");
        try (Connection otherConnection = beginLockingTransaction("pg", "LOCK shown", reload)) {
          Future<List<String>> count =
              startInBackground(() -> TestWarehouse.queryRows(session, sql));
          waitUntil(
              "the query to wait",
              () -> !queryDirectly("pg", POSTGRESQL_LOCK_WAITERS_QUERY).isEmpty());
          otherConnection.commit();
          assertThat(count.get()).containsExactly("2");
        }
      }
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          pg    | TRUNCATE prices; INSERT INTO prices VALUES (1, 'a')
          pg    | ALTER TABLE prices ALTER n TYPE int USING n + 0
          pg    | CREATE TABLE next AS TABLE prices; DROP TABLE prices; ALTER TABLE next RENAME TO prices
          maria | TRUNCATE prices; INSERT INTO prices VALUES (1, 'a')
          maria | ALTER TABLE prices FORCE, ALGORITHM = COPY
          maria | CREATE TABLE next AS SELECT * FROM prices; DROP TABLE prices; RENAME TABLE next TO prices
          """)
  void failsOnTableReloadedAfterSnapshot(String source, String reload) {
    createPricesTable(source);
    createTargetTable(source);
    createTargetTable("lite");
    String mapping =
        "INSERT INTO lite.target SELECT * FROM %1$s.target; INSERT INTO lite.target SELECT * FROM %1$s.prices"
            .formatted(source);

    SetwiseException error =
        catchSetwiseException(() ->
            runWithChange(mapping, 2, () -> warehouse.executeWithoutInvalidation(source, reload)));

    assertThat(error.render()).contains("server " + source, "(40001)", "Nothing was written.");
    assertUnchanged("lite");
  }

  /**
   * Guards against reinterpreted bytes: in binary COPY, the four bytes of an integer are also a
   * valid real and a valid date.
   */
  @ParameterizedTest
  @ValueSource(strings = {"real", "date USING NULL", "text"})
  void rejectsBinaryCopyAfterTargetTypeChange(String type) {
    warehouse.recreateTable("pg", "target", "n int");
    warehouse.writeFile("inbox/numbers.csv", "n\n1094861636\n");
    String load = "INSERT INTO pg.target SELECT n FROM inbox.numbers";
    warehouse.executeUpdate(load);
    warehouse.executeWithoutInvalidation("pg", "DELETE FROM target");

    SetwiseException error =
        catchSetwiseException(() ->
            runWithChange(
                load,
                1,
                () ->
                    warehouse.executeWithoutInvalidation(
                        "pg", "ALTER TABLE target ALTER n TYPE " + type)));

    assertThat(error.sqlState()).as(error.render()).isIn("42804", "40001");
    assertThat(queryDirectly("pg", "SELECT n FROM target")).isEmpty();
  }

  @Test
  void detectsColumnTypeChangeOnResume() {
    createTargetTable("lite");
    warehouse.recreateTable("pg", "target", "n int");
    warehouse.writeFile("inbox/numbers.csv", "n\n1094861636\n");
    String file =
        warehouse
            .writeFile(
                "load.sql",
                "DELETE FROM lite.target; INSERT INTO pg.target SELECT n FROM inbox.numbers")
            .toString();
    getProxy("pg").injectBeforeCommit(getProxy("pg")::closeConnections);
    assertThat(warehouse.runCommand("run", file).err()).contains("Committed: lite.");
    warehouse.executeDirectly("pg", "ALTER TABLE target ALTER n TYPE real");

    assertThat(warehouse.runCommand("run", "--resume", file).err()).contains("\"n\"", "(42804)");
    assertThat(queryDirectly("pg", "SELECT n FROM target")).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria", "lite"})
  void reportsDroppedColumnAndReplansQuery(String source) {
    createPricesTable(source);
    createTargetTable(getOtherSchema(source));
    String selectAll = "SELECT * FROM " + source + ".prices ORDER BY 1";
    assertThat(warehouse.queryRows(selectAll)).containsExactly("1|a", "2|b");

    SetwiseException error =
        catchSetwiseException(() ->
            runWithChange(
                "INSERT INTO " + getOtherSchema(source) + ".target " + selectAll,
                1,
                () ->
                    warehouse.executeWithoutInvalidation(
                        source, "ALTER TABLE prices DROP COLUMN note")));

    assertThat(error.render()).contains("note", "(42703)", "Nothing was written.");
    assertUnchanged(getOtherSchema(source));
    assertThat(warehouse.queryRows(selectAll)).containsExactly("1", "2");
  }

  /** Guards against stale SQL: a statement generated for integers would round the new values. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          pg    | ALTER TABLE prices ALTER n TYPE numeric(4, 1)
          pg    | ALTER TABLE prices ALTER n TYPE real
          maria | ALTER TABLE prices MODIFY n decimal(4, 1)
          maria | ALTER TABLE prices MODIFY n float
          lite  | DROP TABLE prices; CREATE TABLE prices (n real, note text); INSERT INTO prices VALUES (1, 'a'), (2, 'b')
          """)
  void failsAfterSourceColumnTypeChange(String source, String change) {
    createPricesTable(source);
    warehouse.recreateTable(getOtherSchema(source), "target", "n decimal(4, 1)");
    String load =
        "INSERT INTO "
            + getOtherSchema(source)
            + ".target SELECT sum(n + 1) FROM "
            + source
            + ".prices";

    SetwiseException error =
        catchSetwiseException(() ->
            runWithChange(
                load,
                1,
                () ->
                    warehouse.executeWithoutInvalidation(
                        source, change + "; UPDATE prices SET n = n + 0.5")));

    assertThat(error.render()).contains("type", "Nothing was written.");
    warehouse.engine.getContext().getSite(source).invalidateMetadata();
    warehouse.executeUpdate(load);
    assertThat(queryDirectly(getOtherSchema(source), "SELECT n FROM target"))
        .containsExactly("6.0");
  }

  @ParameterizedTest
  @ValueSource(strings = {"max(n)", "n * 1", "(SELECT n FROM pg.prices WHERE note = 'b')", "n"})
  void replansAfterColumnTypeChangeInPostgresql(String expression) {
    createPricesTable("pg");
    String sql = "SELECT " + expression + " FROM pg.prices WHERE note = 'b'";
    assertThat(warehouse.queryRows(sql)).containsExactly("2");
    warehouse.executeWithoutInvalidation(
        "pg", "ALTER TABLE prices ALTER n TYPE numeric(4, 1) USING n + 0.5");
    assertThat(warehouse.queryRows(sql)).containsExactly("2.5");
  }

  @ParameterizedTest
  @ValueSource(strings = {"sum(n)", "max(n + 1) - 1", "max((SELECT max(n) FROM maria.prices))"})
  void replansAfterColumnTypeChangeInMariaDb(String expression) {
    createPricesTable("maria");
    String sql = "SELECT " + expression + " FROM maria.prices WHERE note = 'b'";
    assertThat(warehouse.queryRows(sql)).containsExactly("2");
    warehouse.executeWithoutInvalidation(
        "maria", "ALTER TABLE prices MODIFY n decimal(4, 1); UPDATE prices SET n = n + 0.5");
    assertThat(warehouse.queryRows(sql)).containsExactly("2.5");
  }

  @ParameterizedTest
  @ValueSource(strings = {"n,other\n1,a\n", "n,note\n1.5,a\n", "n,note\n1,\"cut short"})
  void failsWhenFileNoLongerMatchesPlan(String text) {
    createTargetTable("pg");
    warehouse.writeFile("inbox/rows.csv", "n,note\n1,a\n2,b\n");

    SetwiseException error =
        catchSetwiseException(() ->
            runWithChange(
                "INSERT INTO pg.target SELECT * FROM inbox.rows",
                1,
                () -> warehouse.writeFile("inbox/rows.csv", text)));

    assertThat(error.render()).contains("rows", "Nothing was written.");
    assertThat(error.sqlState()).isIn("40001", "22P04");
    assertUnchanged("pg");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          rows.csv     | UPDATE outbox.rows SET n = 5
          rows.csv     | INSERT INTO outbox.rows VALUES (5)
          rows.parquet | LOAD outbox.rows UPSERT KEY (n) AS SELECT 5 AS n
          """)
  void preservesConcurrentChangeToFile(String file, String write) {
    warehouse.executeUpdate("COPY (SELECT 1 AS n) TO outbox.\"" + file + "\"");

    SetwiseException error =
        catchSetwiseException(() ->
            runWithChange(
                write + "; SELECT 1",
                2,
                () -> warehouse.executeUpdate("LOAD outbox.rows UPSERT KEY (n) AS SELECT 2 AS n")));

    assertThat(error.render()).contains(file + " changed", "(40001)", "Nothing was written.");
    assertThat(warehouse.queryRows("TABLE outbox.rows")).containsExactly("1", "2");
  }

  @Test
  @Tag("extended")
  void failsWhenFileIsRewrittenDuringRead() {
    createTargetTable("pg");
    String header = "n,note\n";
    warehouse.writeFile("inbox/rows.csv", header + "1,a\n".repeat(300_000));
    AtomicBoolean rewritten = new AtomicBoolean();
    MappingRunner.ProgressListener writer =
        new MappingRunner.ProgressListener() {
          @Override
          public void onRowsTransferred(long rowCount) {
            if (!rewritten.getAndSet(true)) {
              warehouse.writeFile("inbox/rows.csv", header + "2,b\n".repeat(300_000));
            }
          }
        };

    assertThat(
            catchSetwiseException(
                    () -> runMapping("INSERT INTO pg.target SELECT * FROM inbox.rows", writer))
                .render())
        .contains("rows.csv changed", "(40001)");
    assertUnchanged("pg");
  }
}
