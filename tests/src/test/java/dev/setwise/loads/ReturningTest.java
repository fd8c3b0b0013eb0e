package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.setwise.planner.Session;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests ON CONFLICT, RETURNING and writes in WITH at each engine, mostly against PostgreSQL itself.
 */
class ReturningTest extends WarehouseFixture {
  private static final String ITEM_COLUMNS =
      "id integer PRIMARY KEY, code varchar(10) UNIQUE, qty integer DEFAULT 5, price numeric(8, 2)";

  /** Statements that PostgreSQL 15 accepts, in which {@code $} is the schema. They run in order. */
  private static final String STATEMENTS =
      """
      INSERT INTO $.items (id, code) VALUES (1, 'a'), (2, 'b'), (3, NULL) RETURNING *
      INSERT INTO $.items AS i VALUES (4, 'd', DEFAULT, 1.005), (5, 'e', 7, 2) RETURNING i.id, qty * 2 AS twice, price
      INSERT INTO $.items SELECT id + 10, code || 'x', qty FROM $.items WHERE id < 3 RETURNING id, upper(code), 1
      INSERT INTO $.items (id) SELECT 1 WHERE false RETURNING id
      INSERT INTO $.items (id) VALUES (6) RETURNING (SELECT count(*) FROM $.items)
      UPDATE $.items SET qty = qty + 1, price = 1.119 WHERE id <= 2 RETURNING *
      UPDATE $.items SET id = id + 100, qty = DEFAULT WHERE id = 5 RETURNING id, qty
      UPDATE $.items i SET qty = v.n FROM (VALUES (1, 50), (9, 90)) v (k, n) WHERE i.id = v.k RETURNING *
      UPDATE $.items SET qty = 0 WHERE false RETURNING id
      DELETE FROM $.items WHERE id > 10 RETURNING code, qty
      DELETE FROM $.items i USING (VALUES (6, 'gone')) v (k, note) WHERE i.id = v.k RETURNING note, i.id
      UPDATE $.items SET qty = 1 RETURNING sum(qty)
      INSERT INTO $.items VALUES (1, 'z'), (7, 'g'), (7, 'h') ON CONFLICT (id) DO NOTHING RETURNING id, code
      INSERT INTO $.items VALUES (20, 'a'), (21, 'p'), (21, 'q'), (22, 'q'), (23, NULL), (24, NULL) ON CONFLICT DO NOTHING
      INSERT INTO $.items VALUES (30, 'a') ON CONFLICT (id) DO NOTHING
      INSERT INTO $.items AS i VALUES (1, 'a', 2), (8, 'i', 3) ON CONFLICT (id) DO UPDATE SET qty = i.qty + excluded.qty RETURNING *
      INSERT INTO $.items VALUES (31, 'a', 1), (32, 'b', 99) ON CONFLICT (code) DO UPDATE SET qty = excluded.qty WHERE excluded.qty > items.qty RETURNING id, qty
      INSERT INTO $.items (id) VALUES (2) ON CONFLICT ON CONSTRAINT items_pkey DO UPDATE SET qty = excluded.qty, price = 3
      INSERT INTO $.items VALUES (33, 'b') ON CONFLICT ON CONSTRAINT items_code_key DO UPDATE SET (id, qty) = (excluded.id, 8) RETURNING id
      INSERT INTO $.items VALUES (1, 'a') ON CONFLICT (id) DO UPDATE SET qty = (SELECT max(id) FROM $.items) RETURNING qty
      INSERT INTO $.items VALUES (1, 'x'), (1, 'y') ON CONFLICT (id) DO UPDATE SET code = excluded.code
      INSERT INTO $.items VALUES (40, 'x'), (40, 'y') ON CONFLICT (id) DO UPDATE SET code = excluded.code
      INSERT INTO $.items VALUES (1) ON CONFLICT (qty) DO NOTHING
      INSERT INTO $.items VALUES (1) ON CONFLICT ON CONSTRAINT missing DO NOTHING
      INSERT INTO $.items VALUES (1) ON CONFLICT DO UPDATE SET qty = 1
      INSERT INTO $.items VALUES (1) ON CONFLICT (id) DO UPDATE SET qty = qty + 1
      INSERT INTO $.log (note) VALUES ('x'), ('x'), ('y') RETURNING *
      UPDATE $.log SET n = n + 1 WHERE note = 'x' RETURNING *
      DELETE FROM $.log WHERE note = 'x' RETURNING n
      WITH gone AS (DELETE FROM $.items WHERE id > 20 RETURNING id, code) INSERT INTO $.log SELECT code, id FROM gone RETURNING *
      WITH u AS (UPDATE $.items SET qty = -1 WHERE id < 4 RETURNING id, qty) SELECT u.qty, i.qty FROM u JOIN $.items i USING (id)
      WITH u AS (UPDATE $.items SET price = 4 RETURNING id) INSERT INTO $.log SELECT 'u', id FROM u WHERE id < 3
      WITH d AS (DELETE FROM $.items WHERE id = 8) UPDATE $.log l SET n = i.qty FROM $.items i WHERE l.n = i.id RETURNING l.n
      WITH d AS (DELETE FROM $.log) SELECT count(*) FROM $.log
      WITH i AS (INSERT INTO $.items VALUES (1, 'a') ON CONFLICT DO NOTHING RETURNING id) SELECT id FROM i UNION ALL SELECT id FROM $.items WHERE code = 'a'
      WITH u (k) AS (UPDATE $.items SET qty = 9 WHERE id = 50 RETURNING id) INSERT INTO $.items SELECT 50, 'n' WHERE NOT EXISTS (SELECT FROM u)
      WITH a AS (INSERT INTO $.items VALUES (60, 'm') RETURNING id) DELETE FROM $.items WHERE id >= 50 RETURNING id
      WITH k AS (SELECT max(id) + 1 AS id FROM $.items), a AS (INSERT INTO $.items SELECT id FROM k RETURNING id), b AS (INSERT INTO $.log SELECT 'k', id FROM k RETURNING n) SELECT * FROM a, a a2, b
      WITH a AS (UPDATE $.items SET qty = 77 WHERE id = 1 RETURNING id) SELECT id, (SELECT qty FROM $.items WHERE id = a.id) FROM a
      WITH d AS (DELETE FROM $.log) SELECT * FROM d
      SELECT * FROM (WITH d AS (DELETE FROM $.log RETURNING n) SELECT * FROM d) q
      """;

  @ParameterizedTest
  @MethodSource("dev.setwise.loads.JdbcWrites#listSchemas")
  void matchesPostgresql(String schema) throws IOException, SQLException {
    String logColumns = "note varchar(10), n integer DEFAULT 3";
    JdbcWrites.recreateTable(warehouse, schema, "items", ITEM_COLUMNS);
    JdbcWrites.recreateTable(warehouse, schema, "log", logColumns);
    warehouse.executeDirectly(
        "pg",
        "DROP SCHEMA IF EXISTS reference CASCADE; CREATE SCHEMA reference; CREATE TABLE reference.items (%s); CREATE TABLE reference.log (%s)"
            .formatted(ITEM_COLUMNS, logColumns));
    SoftAssertions softly = new SoftAssertions();
    try (Connection setwise = JdbcWrites.connectSetwise(warehouse, schema);
        Connection reference = warehouse.openConnection("pg")) {
      // The other engines change no table without a key, or return no defaults from one.
      boolean supportsLog = listEngines().contains(schema);
      for (String statement :
          STATEMENTS.lines().filter(line -> supportsLog || !line.contains("$.log")).toList()) {
        for (String sql : List.of(statement, "SELECT * FROM $.items", "SELECT * FROM $.log")) {
          softly
              .assertThat(JdbcWrites.describeOutcome(setwise, sql.replace("$", schema)))
              .as(statement)
              .isEqualTo(JdbcWrites.describeOutcome(reference, sql.replace("$", "reference")));
        }
      }
    }
    softly.assertAll();
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void validatesConflictingRows(String schema) throws IOException, SQLException {
    warehouse.recreateTable(
        schema,
        "checked",
        "id integer PRIMARY KEY, name varchar(5) NOT NULL, qty integer DEFAULT 1 NOT NULL CHECK (qty > 0)");
    String insert = "INSERT INTO " + schema + ".checked ";
    try (Connection setwise = JdbcWrites.connectSetwise(warehouse, schema);
        Statement statement = setwise.createStatement()) {
      statement.execute(insert + "VALUES (1, 'a', 1)");
      // The subquery keeps PostgreSQL from receiving the clause itself.
      for (String action : List.of("NOTHING", "UPDATE SET qty = (SELECT 7)")) {
        String clause = " ON CONFLICT (id) DO " + action;
        Map.of(
                "VALUES (2, 'b', 1), (1, NULL, 1)", "23502",
                "(id) VALUES (1)", "23502",
                "VALUES (2, 'b', 1), (1, 'x', 0)", "23514")
            .forEach((rows, expectedState) ->
                assertThatThrownBy(() -> statement.execute(insert + rows + clause))
                    .hasFieldOrPropertyWithValue("SQLState", expectedState));
        statement.execute(insert + "(id, name) VALUES (1, 'x')" + clause);
      }
    }
    assertThat(warehouse.queryRows("TABLE " + schema + ".checked")).containsExactly("1|a|7");
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void returnsMergeActionsAndGeneratedKeys(String schema) {
    warehouse.recreateTable(
        schema,
        "stock",
        "id " + JdbcWrites.getSerialKey(schema) + ", sku varchar(5), qty integer DEFAULT 1");
    assertThat(
            warehouse.queryRows(
                "INSERT INTO %s.stock (sku) VALUES ('a'), ('b'), ('c') RETURNING id, sku"
                    .formatted(schema)))
        .containsExactly("1|a", "2|b", "3|c");
    assertThat(
            warehouse.queryRows(
                """
                MERGE INTO %s.stock t USING (VALUES ('a', 4), ('b', 0), ('d', 6)) s (sku, n) ON t.sku = s.sku
                WHEN MATCHED AND n = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET qty = qty + n
                WHEN NOT MATCHED THEN INSERT (sku) VALUES (s.sku)
                WHEN NOT MATCHED BY SOURCE THEN UPDATE SET qty = 0
                RETURNING merge_action(), s.n, t.sku, t.qty, t.id > 3\
                """
                    .formatted(schema)))
        .containsExactlyInAnyOrder(
            "UPDATE|4|a|5|false",
            "DELETE|0|b|1|false",
            "INSERT|6|d|1|true",
            "UPDATE|NULL|c|0|false");
    assertThat(
            warehouse.queryRows(
                "INSERT INTO %s.stock DEFAULT VALUES RETURNING id > 4, qty".formatted(schema)))
        .containsExactly("true|1");
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void deletesUpdatedRowsByTheirNewValues(String schema) {
    warehouse.recreateTable(schema, "bonus", "id integer PRIMARY KEY, amount integer");
    warehouse.executeUpdate(
        "INSERT INTO %s.bonus VALUES (1, 10), (2, 10), (3, 0), (4, 0)".formatted(schema));
    assertThat(
            warehouse.executeUpdate(
                """
                MERGE INTO %s.bonus b USING (VALUES (1, -10), (2, 5), (3, 0), (5, 0)) s (id, delta) ON (b.id = s.id)
                WHEN MATCHED THEN UPDATE SET b.amount = b.amount + s.delta WHERE s.delta <> 0 DELETE WHERE b.amount = 0
                WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.delta)\
                """
                    .formatted(schema)))
        .isEqualTo(3);
    assertThat(warehouse.queryRows("SELECT * FROM %s.bonus ORDER BY id".formatted(schema)))
        .containsExactly("2|15", "3|0", "4|0", "5|0");
  }

  @Test
  void detectsConflictsUnderTheCollationOfTheIndex() {
    warehouse.recreateTable(
        "maria",
        "tags",
        "tag varchar(9) COLLATE utf8mb4_general_ci, n integer, CONSTRAINT one_tag UNIQUE (tag)");
    warehouse.recreateTable(
        "lite", "tags", "tag text COLLATE NOCASE, n integer, CONSTRAINT one_tag UNIQUE (tag)");
    for (String schema : List.of("maria", "lite")) {
      String insert = "INSERT INTO " + schema + ".tags AS t VALUES ";
      assertThat(
              warehouse.queryRows(
                  insert
                      + "('a', 1), ('A', 2), (NULL, 3), (NULL, 4) ON CONFLICT DO NOTHING RETURNING n"))
          .containsExactly("1", "3", "4");
      assertThat(
              warehouse.queryRows(
                  insert
                      + "('A', 5) ON CONFLICT ON CONSTRAINT one_tag DO UPDATE SET n = t.n + excluded.n RETURNING *"))
          .containsExactly("a|6");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria"})
  void reportsAConflictWithAConcurrentInsertAsRetryable(String schema)
      throws IOException, SQLException {
    warehouse.recreateTable(schema, "raced", "id integer PRIMARY KEY, n integer");
    try (Connection connection = JdbcWrites.connectSetwise(warehouse, schema)) {
      connection.setAutoCommit(false);
      assertThat(JdbcWrites.queryRows(connection, "SELECT * FROM " + schema + ".raced")).isEmpty();
      warehouse.executeWithoutInvalidation(schema, "INSERT INTO raced VALUES (1, 1)");
      assertThat(
              JdbcWrites.describeOutcome(
                  connection,
                  "INSERT INTO "
                      + schema
                      + ".raced VALUES (1, 2) ON CONFLICT (id) DO UPDATE SET n = 3 RETURNING n"))
          .isEqualTo("error 40001");
    }
  }

  @Test
  void usesPartialIndexesAndTriggersAtPostgresql() {
    warehouse.recreateTable(
        "pg",
        "logins",
        "name text, active boolean, token uuid DEFAULT gen_random_uuid(), n integer");
    warehouse.executeDirectly(
        "pg",
        "CREATE UNIQUE INDEX ON logins (name) WHERE active; CREATE TRIGGER skip BEFORE UPDATE ON logins FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()");
    String upsert =
        "INSERT INTO pg.logins AS l (name, active, n) VALUES ('a', true, 1) ON CONFLICT (name) WHERE active DO UPDATE SET n = l.n + 1 RETURNING n, token IS NULL";
    assertThat(warehouse.queryRows(upsert)).containsExactly("1|false");
    assertThat(warehouse.queryRows(upsert)).containsExactly("2|false");
    assertThat(warehouse.queryRows("UPDATE pg.logins SET n = 2 RETURNING n")).isEmpty();
  }

  @Test
  void refusesValuesThatCannotBeReadBack() {
    warehouse.recreateTable("maria", "stamped", "n integer, twice integer AS (n * 2)");
    assertThat(warehouse.queryRows("INSERT INTO maria.stamped (n) VALUES (2) RETURNING twice"))
        .containsExactly("4");
    assertThat(warehouse.expectFailure("UPDATE maria.stamped SET n = 3 RETURNING twice"))
        .hasMessageContaining("the server computes column \"twice\"");
    assertThat(warehouse.queryRows("SELECT n FROM maria.stamped")).containsExactly("2");
  }

  @Test
  void returnsRowsOfFilesAndTempTables() {
    warehouse.writeFile("outbox/people.csv", "id,name\n1,ann\n2,bob\n");
    assertThat(
            warehouse.queryRows("INSERT INTO outbox.people VALUES (3, 'cy') RETURNING upper(name)"))
        .containsExactly("CY");
    assertThat(
            warehouse.queryRows(
                "UPDATE outbox.people SET name = name || '!' WHERE id = 1 RETURNING *"))
        .containsExactly("1|ann!");
    assertThat(
            warehouse.queryRows(
                "CREATE TEMP TABLE t AS SELECT * FROM outbox.people; DELETE FROM t WHERE id > 1 RETURNING name"))
        .containsExactlyInAnyOrder("bob", "cy");
  }

  @Test
  void movesRowsAcrossServersInEachCommand() {
    warehouse.recreateTable("maria", "queue", "id integer PRIMARY KEY, body varchar(9)");
    warehouse.recreateTable("pg", "archive", "id serial PRIMARY KEY, body text");
    warehouse.executeUpdate("INSERT INTO maria.queue VALUES (7, 'seven')");
    String mapping =
        warehouse
            .writeFile(
                "move.sql",
                """
                WITH moved AS (DELETE FROM maria.queue RETURNING body)
                INSERT INTO pg.archive (body) SELECT body FROM moved ON CONFLICT DO NOTHING RETURNING upper(body) AS loud
                """)
            .toString();
    assertThat(warehouse.runCommand("explain", mapping).out())
        .contains(
            "DELETE FROM maria.queue, INSERT INTO pg.archive",
            "RETURNING loud",
            "ON CONFLICT DO NOTHING");
    assertThat(warehouse.runCommand("lineage", mapping).out()).contains("maria.queue.body");
    assertThat(warehouse.runCommand("lint", mapping).status()).isZero();
    assertThat(warehouse.runCommand("run", "--dry-run", mapping).out()).contains("SEVEN");
    assertThat(warehouse.queryRows("SELECT id FROM maria.queue")).containsExactly("7");
    assertThat(warehouse.runCommand("run", mapping).out()).contains("SEVEN");
    assertThat(
            warehouse.queryRows(
                "SELECT body FROM pg.archive UNION ALL SELECT body FROM maria.queue"))
        .containsExactly("seven");
  }

  @Test
  void rejectsWritesInWithInAReadOnlySession() {
    warehouse.recreateTable("lite", "guarded", "id integer");
    try (Session session = warehouse.openSession()) {
      session.setReadOnly(true);
      SetwiseException error =
          catchThrowableOfType(
              SetwiseException.class,
              () ->
                  session.executeStatements(
                      "WITH d AS (DELETE FROM lite.guarded) SELECT 1", Map.of()));
      assertThat(error.sqlState()).isEqualTo("25006");
    }
  }
}
