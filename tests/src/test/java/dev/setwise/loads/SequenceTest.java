package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.setwise.planner.Session;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.spi.algebra.Strategy;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests nextval and currval at PostgreSQL and MariaDB. */
class SequenceTest extends WarehouseFixture {
  @BeforeAll
  void createTables() {
    for (String engine : TestWarehouse.ENGINES) {
      warehouse.executeUpdate(
          "CREATE TABLE $.items (k int PRIMARY KEY, id bigint); INSERT INTO $.items (k) VALUES (1), (2), (3)"
              .replace("$", engine));
    }
  }

  private String createSequence(String engine, String name) {
    warehouse.executeUpdate("EXECUTE AT " + engine + " $$ CREATE SEQUENCE " + name + " $$");
    return engine + "." + name;
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria"})
  void drawsOneValuePerRowUnderEveryStrategy(String engine) {
    String sequence = createSequence(engine, "per_row");
    List<String> queries =
        List.of(
            "SELECT nextval('@') FROM lite.items",
            "SELECT @.NEXTVAL FROM pg.items a JOIN maria.items b USING (k) JOIN lite.items c USING (k) ORDER BY a.k DESC",
            "SELECT n + n - n FROM (SELECT nextval('@') AS n FROM maria.items) t WHERE n > 0 ORDER BY n",
            "SELECT n FROM (SELECT nextval('@') AS n, k FROM pg.items) t JOIN maria.items USING (k)",
            "SELECT nextval('@'::regclass) FROM generate_series(1, 9) n ORDER BY n LIMIT 3",
            "SELECT nextval('@') AS n FROM maria.items GROUP BY k ORDER BY n",
            "SELECT DISTINCT NEXT VALUE FOR @ FROM maria.items",
            "VALUES (@.NEXTVAL), (@.NEXTVAL), (@.NEXTVAL)",
            "SET dialect = 'oracle'; SELECT LTRIM('0' || LPAD(@.NEXTVAL, 6, '0'), '0') FROM dual CONNECT BY LEVEL <= 3");
    long drawnCount = 0;
    for (Strategy strategy : Strategy.values()) {
      try (Session session =
          new Session(
              warehouse.engine,
              new SessionOptions(strategy, true, SessionOptions.DEFAULT.clock()))) {
        for (String query : queries) {
          assertThat(TestWarehouse.queryRows(session, query.replace("@", sequence)))
              .as("%s under %s", query, strategy)
              .containsExactlyInAnyOrder("" + ++drawnCount, "" + ++drawnCount, "" + ++drawnCount);
        }
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria"})
  void drawsOneValuePerWrittenRow(String engine) {
    String sequence = createSequence(engine, "written");
    long drawnCount = 0;
    for (String target : TestWarehouse.ENGINES) {
      for (String write :
          List.of(
              "UPDATE $.items SET id = nextval('@')",
              "DELETE FROM $.items; INSERT INTO $.items SELECT n, @.NEXTVAL FROM generate_series(1, 3) n",
              "MERGE INTO $.items t USING lite.items s ON s.k = t.k WHEN MATCHED THEN UPDATE SET id = @.NEXTVAL WHEN NOT MATCHED THEN INSERT VALUES (s.k, @.NEXTVAL)",
              "LOAD $.items UPSERT KEY (k) AS SELECT k, nextval('@') AS id FROM maria.items")) {
        assertThat(
                warehouse.queryRows(
                    (write + "; SELECT id FROM $.items")
                        .replace("@", sequence)
                        .replace("$", target)))
            .as("%s at %s", write, target)
            .containsExactlyInAnyOrder("" + ++drawnCount, "" + ++drawnCount, "" + ++drawnCount);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria"})
  void keepsCurrentValueBySession(String engine) {
    String name = engine + "_current";
    String sequence = createSequence(engine, name);
    String currentValue = "SELECT currval('" + name + "')";
    try (Session first = warehouse.openSession();
        Session second = warehouse.openSession()) {
      assertThat(
              TestWarehouse.queryRows(
                  first,
                  "SELECT @.NEXTVAL, @.NEXTVAL, @.CURRVAL FROM lite.items".replace("@", name)))
          .containsExactlyInAnyOrder("1|1|1", "2|2|2", "3|3|3");
      assertThat(
              TestWarehouse.queryRows(
                  second, "SELECT nextval('" + name + "') FROM " + engine + ".items WHERE k < 0"))
          .isEmpty();
      assertThatThrownBy(() -> TestWarehouse.queryRows(second, currentValue))
          .hasMessageContaining("not yet defined in this session");
      assertThat(TestWarehouse.queryRows(second, "LET n = " + name + ".NEXTVAL; " + currentValue))
          .containsExactly("4");
      assertThat(TestWarehouse.queryRows(first, currentValue)).containsExactly("3");

      first
          .executeStatements(
              "CREATE TABLE "
                  + engine
                  + ".numbered (id bigint DEFAULT nextval('"
                  + sequence
                  + "'), n int)",
              Map.of())
          .close();
      first
          .executeStatements("INSERT INTO " + engine + ".numbered (n) VALUES (1)", Map.of())
          .close();
      assertThat(TestWarehouse.queryRows(first, currentValue + ", id FROM " + engine + ".numbered"))
          .containsExactly("5|5");
    }
  }

  @Test
  void readsCurrentValueOfSerialColumnInItsTransaction() {
    assertThat(
            warehouse.queryRows(
                "CREATE TABLE pg.orders (id serial, n int); INSERT INTO pg.orders (n) VALUES (7), (8); SELECT currval('pg.orders_id_seq')"))
        .containsExactly("2");
  }

  @Test
  void rejectsInvalidCalls() {
    String sequence = createSequence("pg", "guarded");
    try (Session session = warehouse.openSession()) {
      session.setReadOnly(true);
      assertThatThrownBy(() -> TestWarehouse.queryRows(session, "SELECT " + sequence + ".NEXTVAL"))
          .hasMessageContaining("read-only session");
    }
    assertThat(warehouse.expectFailure("SELECT nextval('pg.missing')").sqlState())
        .isEqualTo("42P01");
    assertThat(warehouse.expectFailure("SELECT nextval('lite.s')").sqlState()).isEqualTo("0A000");
    assertThat(warehouse.expectFailure("SELECT nextval('pg.' || 'guarded')").sqlState())
        .isEqualTo("0A000");
    assertThat(warehouse.queryRows("SELECT guarded.nextval FROM (SELECT 9 AS nextval) guarded"))
        .containsExactly("9");
    assertThat(warehouse.queryRows("EXPLAIN SELECT guarded.nextval"))
        .anyMatch(line -> line.contains("pinned to pg"));
    assertThat(warehouse.queryRows("SELECT guarded.nextval FROM dual")).containsExactly("1");
  }
}
