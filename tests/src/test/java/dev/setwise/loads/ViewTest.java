package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.setwise.Setwise;
import dev.setwise.planner.Session;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Tests the views of a directory through each interface, and the lifetime of temp views. */
class ViewTest extends WarehouseFixture {
  private Path topology;
  private Engine engine;

  @BeforeAll
  void createViews() throws IOException {
    warehouse.executeDirectly(
        "pg",
        "CREATE TABLE orders (id int PRIMARY KEY, customer_id int, amount int); INSERT INTO orders VALUES (1, 1, 10), (2, 1, 5), (3, 2, 7)");
    warehouse.executeDirectly(
        "lite",
        "CREATE TABLE customers (id integer PRIMARY KEY, name text); INSERT INTO customers VALUES (1, 'Ada'), (2, 'Bo')");
    warehouse.writeFile(
        "views/pg/totals.sql",
        "SELECT customer_id, sum(amount) AS total FROM pg.orders GROUP BY 1;");
    warehouse.writeFile(
        "views/sales/top.sql",
        "-- Customers\n-- by revenue.\nSELECT name, total FROM lite.customers JOIN pg.totals ON id = customer_id");
    topology = writeTopology("views");
    engine = new Engine(Topology.loadFile(topology, _ -> null).openContext(null));
  }

  @AfterAll
  void closeEngine() {
    engine.close();
  }

  private Path writeTopology(String viewDirectory) throws IOException {
    return warehouse.writeFile(
        viewDirectory + ".yaml",
        Files.readString(warehouse.getTopologyFile()) + "views: " + viewDirectory);
  }

  private Session openSession() {
    return new Session(engine, SessionOptions.DEFAULT);
  }

  private List<String> queryRows(String sql) {
    try (Session session = openSession()) {
      return TestWarehouse.queryRows(session, sql);
    }
  }

  private static TestWarehouse.CommandOutput runCommand(
      Path topologyFile, String command, String... args) {
    return TestWarehouse.runCommandWithTopology(topologyFile, Map.of(), command, args);
  }

  @Test
  void plansViewAsItsInlinedText() {
    assertThat(queryRows("SELECT sales.top.name, total FROM SALES.Top ORDER BY 1"))
        .containsExactly("Ada|15", "Bo|7");
    assertThat(queryRows("EXPLAIN SELECT total FROM totals WHERE customer_id = 2"))
        .isEqualTo(
            queryRows(
                "EXPLAIN SELECT total FROM (SELECT customer_id, sum(amount) AS total FROM pg.orders GROUP BY 1) totals WHERE customer_id = 2"));
  }

  @Test
  void replansCachedQueryAfterViewChanges() throws IOException {
    String query = "SELECT count(*) FROM pg.orders";
    assertThat(queryRows(query)).containsExactly("3");
    Path file = warehouse.writeFile("views/pg/orders.sql", "VALUES (1)");
    try {
      // An old modification time lets the text be cached.
      Files.setLastModifiedTime(file, FileTime.fromMillis(0));
      assertThat(queryRows(query)).containsExactly("1");
      warehouse.writeFile("views/pg/orders.sql", "VALUES (1), (2)");
      assertThat(queryRows(query)).containsExactly("2");
    } finally {
      Files.delete(file);
    }
    assertThat(queryRows(query)).containsExactly("3");
  }

  @Test
  void hidesSessionObjectsFromEarlierViews() {
    try (Session session = openSession()) {
      session
          .executeStatements(
              "CREATE TEMP VIEW early AS SELECT count(*) FROM orders; CREATE TEMP TABLE orders AS SELECT 1",
              Map.of())
          .close();
      assertThat(TestWarehouse.queryRows(session, "SELECT (TABLE early), count(*) FROM orders"))
          .containsExactly("3|1");
    }
  }

  @Test
  void keepsTempViewInItsSessionUntilRollback() {
    try (Session first = openSession();
        Session second = openSession()) {
      first.executeStatements("CREATE TEMP VIEW v AS SELECT 1", Map.of()).close();
      assertThat(TestWarehouse.queryRows(first, "TABLE v")).containsExactly("1");
      assertThatThrownBy(() -> TestWarehouse.queryRows(second, "TABLE v"))
          .hasMessageContaining("does not exist");
      first.executeStatements("BEGIN; CREATE OR REPLACE TEMP VIEW v AS SELECT 2", Map.of()).close();
      assertThat(TestWarehouse.queryRows(first, "TABLE v")).containsExactly("2");
      first.rollbackTransaction();
      assertThat(TestWarehouse.queryRows(first, "TABLE v")).containsExactly("1");
    }
  }

  @Test
  void recreatesTempViewOnResume() {
    warehouse.executeDirectly(
        "lite",
        "CREATE TABLE copied (n integer); CREATE TABLE divisor (n integer); INSERT INTO divisor VALUES (0)");
    String mapping =
        warehouse
            .writeFile(
                "resume.sql",
                """
                CREATE TEMP TABLE base AS SELECT 6 AS n; CREATE TEMP VIEW v AS TABLE base;
                INSERT INTO lite.copied TABLE v; COMMIT;
                INSERT INTO lite.copied SELECT v.n / d.n FROM v, lite.divisor d
                """)
            .toString();
    assertThat(runCommand(topology, "run", mapping).err()).contains("22012");
    warehouse.executeDirectly("lite", "UPDATE divisor SET n = 2");
    assertThat(runCommand(topology, "run", "--resume", mapping).status()).isZero();
    assertThat(queryRows("TABLE lite.copied")).containsExactlyInAnyOrder("6", "3");
  }

  @Test
  void reportsInvalidViewsInTheirFiles() throws IOException {
    warehouse.writeFile("invalid/s/a.sql", "TABLE s.b");
    warehouse.writeFile("invalid/s/b.sql", "TABLE s.a");
    warehouse.writeFile("invalid/s/typo.sql", "-- Typo\nSELECT amont FROM pg.orders");
    warehouse.writeFile("invalid/s/write.sql", "DELETE FROM pg.orders");
    warehouse.writeFile("invalid/pg/orders.sql", "SELECT 1 AS amount");
    warehouse.writeFile("invalid/stray.sql", "SELECT 1");
    Path invalid = writeTopology("invalid");

    assertThat(runCommand(invalid, "query", "TABLE s.typo").err())
        .contains("typo.sql:2:8", "Did you mean \"amount\"?", "View s.typo is referenced at");
    assertThat(runCommand(invalid, "check").out())
        .contains(
            "view s.a depends on itself: s.a -> s.b -> s.a (42P17)",
            "b.sql:1:7",
            "view s.typo does not fit main",
            "view s.write must contain exactly one query",
            "it hides the table",
            "stray.sql defines no view");
    assertThat(
            runCommand(
                    invalid,
                    "query",
                    "--format",
                    "csv",
                    "SELECT count(*) FROM information_schema.columns WHERE table_schema = 's'")
                .out()
                .lines())
        .containsExactly("count", "0");
    assertThat(runCommand(topology, "check").status()).isZero();
    assertThat(runCommand(writeTopology("missing"), "check").err())
        .contains("\"views\" must name a directory");
    assertThatThrownBy(() -> queryRows("INSERT INTO sales.top VALUES ('x', 1)"))
        .hasMessageContaining("sales.top is a view");
  }

  @Test
  void describesViewsInMetadata() throws SQLException {
    assertThat(
            queryRows(
                "SELECT table_schema, table_name, t.table_type, v.is_updatable FROM information_schema.tables t JOIN information_schema.views v USING (table_schema, table_name) WHERE table_schema IN ('pg', 'sales')"))
        .containsExactlyInAnyOrder("pg|totals|VIEW|NO", "sales|top|VIEW|NO");
    assertThat(
            queryRows(
                "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'top' ORDER BY ordinal_position"))
        .containsExactly("name|text", "total|bigint");
    assertThat(
            queryRows(
                "SELECT table_name FROM information_schema.table_constraints WHERE table_name IN ('top', 'totals')"))
        .isEmpty();
    try (Connection connection = DriverManager.getConnection("jdbc:setwise:" + topology)) {
      DatabaseMetaData metadata = connection.getMetaData();
      assertThat(
              readRows(
                  metadata.getTables(null, null, "%", new String[] {"VIEW"}),
                  "TABLE_NAME",
                  "REMARKS"))
          .containsExactly("totals|null", "top|Customers by revenue.");
      assertThat(
              readRows(metadata.getColumns(null, "sales", "top", "%"), "COLUMN_NAME", "DATA_TYPE"))
          .containsExactly("name|12", "total|-5");
      assertThat(metadata.getPrimaryKeys(null, null, "top").next()).isFalse();
    }
  }

  private static List<String> readRows(ResultSet rows, String firstColumn, String secondColumn)
      throws SQLException {
    List<String> lines = new ArrayList<>();
    while (rows.next()) {
      lines.add(rows.getString(firstColumn) + "|" + rows.getString(secondColumn));
    }
    return lines;
  }

  @Test
  void tracesLineageThroughViews() {
    String mapping =
        warehouse.writeFile("report.sql", "LOAD pg.report APPEND AS TABLE sales.top").toString();
    assertThat(runCommand(topology, "lineage", "--table", "pg.report", mapping).out())
        .contains(
            "from lite.customers, pg.orders, pg.totals, sales.top",
            "defined by VIEW sales.top",
            "total <- pg.orders.amount");
  }

  @Test
  void savesViewsInSnapshot() throws IOException {
    Path snapshot = warehouse.homeDirectory.resolve("views.json");
    assertThat(runCommand(topology, "snapshot", "-o", snapshot.toString()).status()).isZero();
    warehouse.writeFile("fixtures/pg/orders.csv", "id,customer_id,amount\n1,7,42\n");
    try (Setwise setwise =
        Setwise.fromSnapshot(snapshot, warehouse.homeDirectory.resolve("fixtures"))) {
      assertThat(setwise.query("TABLE pg.totals")).hasSize(1);
    }
  }
}
