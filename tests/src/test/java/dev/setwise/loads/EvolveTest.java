package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.core.error.Notice;
import dev.setwise.planner.Session;
import dev.setwise.planner.query.StatementResult;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests the EVOLVE option and the default key of LOAD. */
class EvolveTest extends WarehouseFixture {
  @ParameterizedTest
  @MethodSource("listEngines")
  void defaultsToPrimaryKey(String engine) {
    warehouse.recreateTable(engine, "keyed", "a int, b int, v int, PRIMARY KEY (a, b)");
    String load = "LOAD " + engine + ".keyed %s AS SELECT * FROM (VALUES %s) t (a, b, v)";
    warehouse.executeUpdate(
        load.formatted("UPSERT LATEST BY v", "(1, 1, 1), (1, 2, 1), (1, 2, 5)"));
    assertThat(warehouse.executeUpdate(load.formatted("SYNC", "(1, 2, 6), (2, 2, 2)")))
        .isEqualTo(3);
    assertThat(warehouse.queryRows("TABLE " + engine + ".keyed"))
        .containsExactlyInAnyOrder("1|2|6", "2|2|2");
    assertThat(warehouse.expectFailure("LOAD " + engine + ".keyed SYNC AS SELECT 1 AS a"))
        .hasMessageContaining(
            "SYNC needs KEY, because the query lacks a column of the primary key (a, b)");
    warehouse.recreateTable(engine, "keyed", "a int");
    assertThat(warehouse.expectFailure("LOAD " + engine + ".keyed UPSERT AS SELECT 1 AS a"))
        .hasMessageContaining("has no primary key");
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void addsColumnsAndWidensTypes(String engine) {
    warehouse.recreateTable(
        engine,
        "grown",
        "id int PRIMARY KEY, code varchar(2), price decimal(6, 1), kept varchar(9)");
    warehouse.executeDirectly(engine, "INSERT INTO grown VALUES (1, 'a', 12345.5, 'old')");
    String load =
        """
        LOAD %s.grown UPSERT EVOLVE REJECT INTO %<s.grown_rejects AS SELECT 5000000000 AS id, 'abcd'::varchar(4) AS code,
          1.125::numeric(4, 3) AS price, 'x'::varchar(1) AS kept, DATE '2026-01-02' AS "new ""day\"""
        """
            .formatted(engine);
    assertThat(warehouse.executeUpdate(load)).isEqualTo(1);
    assertThat(warehouse.queryRows("TABLE " + engine + ".grown ORDER BY id"))
        .containsExactly("1|a|12345.500|old|NULL", "5000000000|abcd|1.125|x|2026-01-02");
    try (Session session = warehouse.openSession();
        StatementResult result = session.executeStatements(load + ", 7 AS extra", Map.of())) {
      assertThat(result.getNotices().stream().map(Notice::message))
          .containsExactly(
              engine + ".grown: added column extra integer",
              engine + ".grown_rejects: added column extra integer");
    }
  }

  @Test
  void keepsTransactionsAtomic() {
    warehouse.recreateTable("pg", "atomic", "id int PRIMARY KEY");
    warehouse.recreateTable("maria", "atomic", "id int PRIMARY KEY");
    String load = "LOAD %s.atomic UPSERT EVOLVE AS SELECT 1 AS id, 2 AS added;";
    assertThat(warehouse.expectFailure((load + load).formatted("pg", "maria")).sqlState())
        .isEqualTo("25001");
    assertThat(
            warehouse
                .expectFailure(load.formatted("pg") + "SELECT added / 0 FROM pg.atomic")
                .sqlState())
        .isEqualTo("22012");
    assertThat(warehouse.expectFailure("SELECT added FROM pg.atomic").sqlState())
        .isEqualTo("42703");
    assertThat(warehouse.executeUpdate((load + load).formatted("maria", "pg"))).isEqualTo(2);
    assertThat(warehouse.expectFailure("EXPLAIN " + load.formatted("pg")).sqlState())
        .isEqualTo("0A000");
  }
}
