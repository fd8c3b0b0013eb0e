package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServers;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests REPLICATE, diff, CALL and EXECUTE AT with MySQL as the schema {@code maria}. */
class MySqlReplicateIT extends WarehouseFixture {
  @Override
  @BeforeAll
  void openWarehouse(@TempDir Path homeDirectory) throws IOException {
    warehouse =
        new TestWarehouse(
            homeDirectory,
            TestServers.getPostgresql().createDatabase(),
            TestServers.getMysql().createDatabase(),
            "",
            TestDatabase::getJdbcUrl);
  }

  private void assertNoDifference(String table) {
    TestWarehouse.CommandOutput output =
        warehouse.runCommand("diff", "--checksums=always", "pg." + table, "maria." + table);
    assertThat(output.status()).as(output.out() + output.err()).isZero();
  }

  /** By default, MySQL truncates the text of a segment at 1,024 bytes. */
  @Test
  void comparesSegmentsOfLargeTable() {
    warehouse.recreateTable("pg", "large", "id int PRIMARY KEY, note text");
    warehouse.recreateTable("maria", "large", "id int PRIMARY KEY, note text");
    warehouse.executeDirectly(
        "pg",
        "INSERT INTO large SELECT n, 'é' || n FROM generate_series(1, 150000) n; ANALYZE large");
    warehouse.executeUpdate("INSERT INTO maria.large TABLE pg.large");
    warehouse.executeDirectly(
        "maria", "UPDATE large SET note = 'x' WHERE id = 70000; ANALYZE TABLE large");

    assertThat(warehouse.runCommand("diff", "--checksums=always", "pg.large", "maria.large").err())
        .contains("0 missing, 0 extra, 1 changed");
  }

  @Test
  void replicatesFromMysql() {
    warehouse.executeDirectly(
        "maria",
        """
        CREATE TABLE orders (id int AUTO_INCREMENT PRIMARY KEY, code varchar(9) NOT NULL UNIQUE,
          state enum('new', 'paid'), amount decimal(9, 2), day date, doc json, KEY (day, state));
        INSERT INTO orders VALUES (1, 'a', 'new', 0.5, '2026-01-02', '{"b": 1, "a": [2]}'), (5, 'é', NULL, NULL, NULL, NULL)
        """);
    String replicate = "REPLICATE maria INTO pg INCLUDE (orders)";
    assertThat(warehouse.executeUpdate(replicate)).isEqualTo(2);
    assertNoDifference("orders");
    assertThat(warehouse.engine.getContext().getSite("pg").findTable("public", "orders").indexes())
        .map(index -> index.columns() + " " + index.unique())
        .containsExactlyInAnyOrder("[id] true", "[code] true", "[day, state] false");
    assertThat(warehouse.queryRows("INSERT INTO pg.orders (code) VALUES ('x') RETURNING id"))
        .containsExactly("6");

    warehouse.executeDirectly(
        "maria",
        "ALTER TABLE orders MODIFY code varchar(20) NOT NULL, ADD note text; UPDATE orders SET code = 'a longer code' WHERE id = 1");
    assertThat(warehouse.executeUpdate(replicate)).isEqualTo(2);
    assertNoDifference("orders");
    assertThat(warehouse.executeUpdate(replicate)).isZero();
  }

  @Test
  void replicatesIntoMysql() {
    warehouse.executeDirectly(
        "pg",
        """
        CREATE TABLE items (id serial PRIMARY KEY, name text UNIQUE, price numeric(6, 2), doc jsonb, u uuid,
          flag boolean, at timestamptz, data bytea, ratio real);
        CREATE INDEX ON items (price);
        INSERT INTO items VALUES (1, 'a', 1.5, '{"a": 1}', gen_random_uuid(), true, now(), 'ab', 0.1),
          (2, 'A', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
        CREATE TABLE item_events (n int); INSERT INTO item_events VALUES (1), (1)
        """);
    String replicate = "REPLICATE pg INTO maria INCLUDE (\"item*\")";
    assertThat(
            warehouse
                .runCommand("run", warehouse.writeFile("items.sql", replicate).toString())
                .err())
        .contains("maria.items gets a non-unique index on (name)", "4 inserted");
    assertNoDifference("items");
    assertThat(warehouse.executeUpdate(replicate)).isZero();

    warehouse.executeDirectly(
        "pg",
        """
        ALTER TABLE items ALTER price TYPE numeric(12, 4), ADD day date DEFAULT '2026-01-02';
        UPDATE items SET price = 12345.6789 WHERE id = 1; DELETE FROM items WHERE id = 2;
        INSERT INTO item_events VALUES (NULL)
        """);
    warehouse.executeUpdate(replicate);
    assertNoDifference("items");
    assertNoDifference("item_events");
    assertThat(warehouse.executeUpdate(replicate)).isZero();
  }

  @Test
  void runsProcedureAndNativeSqlWithinTransaction() {
    warehouse.executeUpdate("EXECUTE AT maria $$ CREATE TABLE calls (n int, note text) $$");
    warehouse.executeUpdate(
        "EXECUTE AT maria $$ CREATE PROCEDURE add_call(n int, note text) BEGIN INSERT INTO calls VALUES (n, note); SELECT 1; END $$");
    String writes =
        "CALL maria.add_call(1, 'it''s \\'); EXECUTE AT maria $$ INSERT INTO calls VALUES (2, 'a;b') $$; ";
    assertThat(warehouse.expectFailure(writes + "SELECT 1 / (n - 1) FROM maria.calls").sqlState())
        .isEqualTo("22012");
    assertThat(warehouse.queryRows(writes + "SELECT * FROM maria.calls ORDER BY n"))
        .containsExactly("1|it's \\", "2|a;b");
    assertThat(warehouse.expectFailure("CALL maria.missing()").sqlState()).isEqualTo("42883");
  }
}
