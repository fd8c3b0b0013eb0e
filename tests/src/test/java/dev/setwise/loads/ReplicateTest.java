package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.setwise.planner.Session;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests REPLICATE, and the creation of a missing schema. */
class ReplicateTest extends ReplicaFixture {
  private void assertEqualRows(String source, String target, String... tables) {
    for (String table : tables) {
      assertThat(warehouse.queryRows("TABLE " + target + "." + table))
          .containsExactlyInAnyOrderElementsOf(
              warehouse.queryRows("TABLE " + source + "." + table));
    }
  }

  @Test
  void createsKeysIndexesAndSequences() {
    warehouse.executeDirectly(
        "maria",
        """
        CREATE TABLE orders (id int AUTO_INCREMENT PRIMARY KEY, code varchar(9) NOT NULL UNIQUE,
          state enum('new', 'paid'), day date, KEY (day, state));
        INSERT INTO orders SELECT seq, seq, 'new', '2026-01-02' FROM seq_1_to_12000; ANALYZE TABLE orders;
        CREATE TABLE `Odd "name` (id int PRIMARY KEY, secret int INVISIBLE) ENGINE = MyISAM;
        INSERT INTO `Odd "name` (id, secret) VALUES (1, 2);
        CREATE TABLE audit_log (n int); CREATE VIEW recent AS SELECT id FROM orders\
        """);
    String replicate = "REPLICATE maria INTO pg EXCLUDE (\"audit*\")";
    assertThat(warehouse.executeUpdate(replicate)).isEqualTo(12_001);
    assertThat(warehouse.engine.getContext().getSite("pg").listTableNames("public"))
        .containsExactlyInAnyOrder("orders", "Odd \"name");
    assertThat(warehouse.queryRows("TABLE pg.\"Odd \"\"name\"")).containsExactly("1|2");
    assertThat(warehouse.engine.getContext().getSite("pg").findTable("public", "orders").indexes())
        .map(index -> index.columns() + " " + index.unique() + " " + index.primary())
        .containsExactlyInAnyOrder(
            "[id] true true", "[code] true false", "[day, state] false false");
    assertThat(warehouse.expectFailure("INSERT INTO pg.orders (id) VALUES (0)").sqlState())
        .isEqualTo("23502");
    assertThat(warehouse.queryRows("INSERT INTO pg.orders (code) VALUES ('x') RETURNING id"))
        .containsExactly("12001");

    warehouse.executeWithoutInvalidation(
        "maria",
        """
        ALTER TABLE orders MODIFY state enum('new', 'paid', 'cancelled'), DROP day; DROP TABLE `Odd "name`;
        UPDATE orders SET code = 'x', state = 'cancelled' WHERE id = 1; UPDATE orders SET code = 1 WHERE id = 2;
        UPDATE orders SET code = 2 WHERE id = 1; CREATE TABLE later (n int)\
        """);
    assertThat(collectNotices(replicate))
        .containsExactlyInAnyOrder(
            "maria has no table Odd \"name, which pg keeps",
            "maria.orders has no column day, which pg.orders keeps",
            "pg.orders: widened column state from varchar(4) to varchar(9)",
            "pg.orders: added an index on (state)",
            "pg: added table later");
    assertThat(
            warehouse.queryRows(
                "SELECT * FROM pg.orders WHERE id NOT BETWEEN 3 AND 12000 ORDER BY id"))
        .containsExactly("1|2|cancelled|2026-01-02", "2|1|new|2026-01-02");
    assertThat(warehouse.executeUpdate(replicate)).isZero();
  }

  @Test
  void copiesEveryTypeAndNewEnumLabels() {
    warehouse.executeDirectly(
        "pg",
        """
        CREATE TYPE mood AS ENUM ('ok');
        CREATE TABLE typed (id text PRIMARY KEY, m mood UNIQUE, j jsonb, a int[], u uuid, n numeric, f real, c char(3),
          b boolean, t timestamptz, s timestamp(0), i interval, y bytea, ip inet);
        INSERT INTO typed VALUES ('k', 'ok', '{"a": 1}', '{1,2}', gen_random_uuid(), 1.5, 0.5, 'x', true, now(),
          now(), '1 day', 'ab', '10.0.0.1')\
        """);
    for (String target : List.of("maria", "lite", "outbox")) {
      assertThat(warehouse.executeUpdate("REPLICATE pg INTO " + target)).isEqualTo(1);
    }
    warehouse.executeDirectly(
        "pg", "ALTER TYPE mood ADD VALUE 'delighted'; UPDATE typed SET m = 'delighted'");
    for (String target : List.of("maria", "lite", "outbox")) {
      assertThat(collectNotices("REPLICATE pg INTO " + target)).isEmpty();
      String query = "SELECT id, m, j, a, u, n::float8, f, c::text, b, t, s, y FROM %s.typed";
      assertThat(warehouse.queryRows(query.formatted(target)))
          .isEqualTo(warehouse.queryRows(query.formatted("pg")));
    }
    assertThat(warehouse.executeUpdate("REPLICATE pg INTO maria; REPLICATE pg INTO lite")).isZero();
    assertThat(warehouse.homeDirectory.resolve("outbox/typed.parquet")).exists();
    assertThat(
            runMapping("REPLICATE pg INTO fresh; SELECT m, j -> 'a', a[2], ip FROM fresh.typed")
                .out())
        .contains("delighted,1,2,10.0.0.1");
  }

  @ParameterizedTest
  @CsvSource({"lite, pg", "pg, maria", "maria, lite"})
  void satisfiesForeignKeysAtTarget(String source, String target) {
    String tables =
        """
        CREATE TABLE parent (id int PRIMARY KEY, code int UNIQUE);
        CREATE TABLE child (id int PRIMARY KEY, parent_id int%s);
        INSERT INTO parent VALUES (1, 1), (2, 2), (3, 3); INSERT INTO child VALUES (1, 1), (2, 2)\
        """;
    warehouse.executeDirectly(
        target,
        tables.formatted(", FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE CASCADE"));
    warehouse.executeDirectly(
        source,
        tables.formatted("")
            + "; DELETE FROM parent; INSERT INTO parent VALUES (4, 3); DELETE FROM child WHERE id = 2; UPDATE child SET parent_id = 4");
    String replicate = "REPLICATE " + source + " INTO " + target;
    assertThat(warehouse.executeUpdate(replicate)).isEqualTo(6);
    assertEqualRows(source, target, "parent", "child");

    warehouse.executeDirectly(source, "DELETE FROM parent");
    assertThat(warehouse.expectFailure(replicate).sqlState()).startsWith("23");
    assertThat(warehouse.queryRows("TABLE " + target + ".child")).containsExactly("1|4");
  }

  @ParameterizedTest
  @ValueSource(strings = {"fresh", "maria_new"})
  void createsMissingSchema(String schema) {
    warehouse.executeDirectly(
        "lite",
        "CREATE TABLE t (id int PRIMARY KEY, v int); CREATE INDEX t_v ON t (v); INSERT INTO t VALUES (1, 2)");
    String loads =
        """
        LOAD $.a UPSERT KEY (id) AS TABLE lite.t; LOAD $.b APPEND AS TABLE $.a;
        LOAD $.a SYNC AS SELECT id, v + 1 AS v FROM $.b; TABLE $.a\
        """
            .replace("$", schema);
    assertThat(runMapping(loads).err()).contains("3F000");
    TestWarehouse.CommandOutput created = runMapping(loads, "--create");
    assertThat(created.out().lines()).as(created.err()).containsExactly("id,v", "1,3");

    if (schema.equals("fresh")) {
      warehouse.executeDirectly("pg", "DROP SCHEMA fresh CASCADE");
    } else {
      warehouse.executeDirectly("maria", "DROP DATABASE " + warehouse.mariadb.name() + "_new");
    }
    String replicate =
        "REPLICATE lite INTO $; SELECT 4 / (v - :zero) AS q FROM $.t".replace("$", schema);
    assertThat(runMapping(replicate, "-p", "zero=2").err()).contains("22012");
    TestWarehouse.CommandOutput dryRun = runMapping(replicate, "-p", "zero=0", "--dry-run");
    assertThat(dryRun.status()).as(dryRun.err()).isZero();
    assertThat(runMapping("TABLE " + schema + ".t").status()).isNotZero();
    TestWarehouse.CommandOutput replicated = runMapping(replicate, "-p", "zero=0");
    assertThat(replicated.out().lines()).as(replicated.err()).containsExactly("q", "2");
    assertThat(replicated.err()).doesNotContain("warning");
  }

  @Test
  void readsTablesThatEarlierStatementsCreate() {
    warehouse.writeFile("inbox/prices.csv", "id,price\n1,2.50\n");
    String chain =
        "REPLICATE inbox INTO fresh; REPLICATE fresh INTO lite; REPLICATE lite INTO outbox;";
    assertThat(runMapping(chain + "REPLICATE outbox INTO pg").err())
        .contains("Put COMMIT before it");
    TestWarehouse.CommandOutput output =
        runMapping(chain + "COMMIT; REPLICATE outbox INTO pg; TABLE pg.prices");
    assertThat(output.out().lines()).as(output.err()).containsExactly("id,price", "1,2.50");
    assertThat(
            runMapping("ALTER TABLE fresh.prices RENAME TO costs; REPLICATE fresh INTO lite").err())
        .contains("0A000", "Put COMMIT before it");
  }

  @Test
  void copiesNullablePrimaryKeyOfSqlite() {
    warehouse.executeDirectly(
        "lite",
        "CREATE TABLE codes (v int, a text, b text, PRIMARY KEY (b, a)); INSERT INTO codes VALUES (1, 'a', 'b')");
    warehouse.executeUpdate("REPLICATE lite INTO pg");
    warehouse.executeDirectly("lite", "UPDATE codes SET v = 2");
    assertThat(warehouse.executeUpdate("REPLICATE lite INTO pg")).isEqualTo(1);
    assertThat(warehouse.engine.getContext().getSite("pg").findTable("public", "codes").indexes())
        .map(index -> index.columns() + " " + index.primary())
        .containsExactly("[b, a] true");
  }

  @Test
  void copiesEachIndexOnceAndSkipsPrefixesOfLongColumns() {
    warehouse.executeDirectly(
        "maria",
        """
        CREATE TABLE posts (id bigint unsigned PRIMARY KEY, at datetime UNIQUE, title varchar(255), body text,
          KEY (title(10)), KEY (body(10)));
        INSERT INTO posts SELECT 1, '2026-01-02', 'a', group_concat(md5(seq)) FROM seq_1_to_400\
        """);
    for (String target : List.of("pg", "lite")) {
      assertThat(warehouse.executeUpdate("REPLICATE maria INTO " + target)).isEqualTo(1);
      assertThat(collectNotices("REPLICATE maria INTO " + target)).isEmpty();
    }
    assertThat(warehouse.engine.getContext().getSite("pg").findTable("public", "posts").indexes())
        .flatMap(index -> index.columns())
        .containsExactlyInAnyOrder("id", "at", "title");

    warehouse.executeDirectly("maria", "ALTER TABLE posts ADD UNIQUE (body(20))");
    assertThat(warehouse.expectFailure("REPLICATE maria INTO pg").render())
        .contains("54000", "CREATE UNIQUE INDEX ON \"pg\".\"posts\" (\"body\")");
  }

  @Test
  void rejectsInvalidStatements() {
    assertThat(warehouse.expectFailure("REPLICATE pg INTO pg").sqlState()).isEqualTo("22023");
    assertThat(warehouse.expectFailure("REPLICATE typo INTO pg").sqlState()).isEqualTo("3F000");
    assertThat(warehouse.expectFailure("REPLICATE lite INTO pg INCLUDE (typo)"))
        .hasMessageContaining("INCLUDE pattern \"typo\" selects no table of lite");
    try (Session session = warehouse.openSession()) {
      session.setReadOnly(true);
      assertThatThrownBy(() -> session.executeStatements("REPLICATE lite INTO pg", Map.of()))
          .hasMessageContaining("read-only");
    }
  }
}
