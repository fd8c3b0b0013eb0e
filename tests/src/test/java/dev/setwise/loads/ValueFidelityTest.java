package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.core.error.Notice;
import dev.setwise.planner.Session;
import dev.setwise.planner.mapping.MappingRunner;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.spi.SetwiseException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Values that a conversion or a cache could change are exact, or cause an error or a warning. */
class ValueFidelityTest extends WarehouseFixture {
  @BeforeAll
  void createSources() {
    for (String engine : List.of("pg", "maria")) {
      warehouse.recreateTable(engine, "codes", "id int, c char(3)");
      warehouse.executeDirectly(engine, "INSERT INTO codes VALUES (1, 'a'), (2, 'bc'), (3, NULL)");
    }
    warehouse.writeFile("inbox/words.jsonl", "{\"id\":1,\"word\":\"123\",\"doc\":{\"k\":1}}\n");
    warehouse.recreateTable("pg", "words", "id int PRIMARY KEY, word jsonb");
  }

  /** Returns the single value of {@code sql} at PostgreSQL, or the SQLSTATE of its error. */
  private String queryPostgres(String sql) {
    try (Connection connection = warehouse.openConnection("pg");
        ResultSet result = connection.createStatement().executeQuery(sql)) {
      result.next();
      String value = result.getString(1);
      return value == null ? "NULL" : value;
    } catch (SQLException e) {
      return e.getSQLState();
    }
  }

  private String querySetwise(String sql) {
    try {
      return warehouse.queryRows(sql).getFirst();
    } catch (SetwiseException e) {
      return e.sqlState();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "'a'::char(3) = ANY (array_agg(c))",
        "'a'::text = ANY (array_agg(c))",
        "'a '::varchar = ANY (array_agg(c))",
        "'a ' = ANY (array_agg(c))",
        "'a'::char(3) <> ALL (array_agg(DISTINCT c))",
        "array_agg(c ORDER BY id)",
        "array_agg(c ORDER BY id) FILTER (WHERE id > 1)",
        "array_agg(c ORDER BY id)::text[]",
        "(array_agg(c ORDER BY id))[1] || '.'",
        "array_to_string(array_agg(c ORDER BY id), ',')",
        "array_remove(array_agg(c ORDER BY id), 'a')",
        "array_position(array_agg(c ORDER BY id), 'bc')",
        "array_agg(c ORDER BY id) || 'x'::char(2)",
        "array_agg(c) @> ARRAY['a'::char(2)]",
        "ARRAY[min(c)::char(3), 'x ']",
        "ARRAY['x '::text, min(c)::char(3)]",
        "(ARRAY[min(c)::char(3)])[1] = 'a'"
      })
  void charArrayMatchesPostgres(String expression) {
    String query = "SELECT (" + expression + ")::text FROM ";
    String expected = queryPostgres(query + "codes");
    assertThat(warehouse.queryRows(query + "pg.codes")).containsExactly(expected);
    assertThat(warehouse.queryRows(query + "maria.codes")).containsExactly(expected);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "INSERT INTO pg.words SELECT id, word FROM t",
        "LOAD pg.words UPSERT KEY (id) AS SELECT id, word FROM t",
        "CREATE TEMP TABLE u AS SELECT * FROM t; INSERT INTO pg.words SELECT id, word FROM u",
        "UPDATE pg.words d SET word = t.word FROM t WHERE t.id = d.id",
        "MERGE INTO pg.words d USING t ON t.id = d.id WHEN NOT MATCHED THEN INSERT VALUES (t.id, t.word)"
      })
  void refusesJsonStringFromTempTable(String statement) {
    SetwiseException error =
        warehouse.expectFailure("CREATE TEMP TABLE t AS SELECT * FROM inbox.words; " + statement);
    assertThat(error.sqlState()).isEqualTo("42804");
    assertThat(error).hasMessageContaining("does not keep the JSON type");
  }

  @Test
  void loadsJsonObjectAndExplicitCastFromTempTable() {
    warehouse.recreateTable("pg", "parsed", "doc jsonb, word jsonb");
    warehouse.executeUpdate(
        """
        CREATE TEMP TABLE t AS SELECT * FROM inbox.words;
        INSERT INTO pg.parsed SELECT doc, word::jsonb FROM t\
        """);
    assertThat(warehouse.queryRows("SELECT * FROM pg.parsed")).containsExactly("{\"k\": 1}|123");
  }

  @Test
  void warnsOfDigitsBeyondMicroseconds() {
    warehouse.writeFile(
        "inbox/events.csv",
        """
        id,exact,rounded
        1,2025-01-31 08:15:00.1234560,2025-01-31 08:15:00.123456
        2,2025-01-31 08:15:00.123456000,2025-01-31 08:15:00.1234567
        """);
    warehouse.recreateTable("pg", "events", "id int, exact timestamp, rounded timestamp");
    try (Session session = warehouse.openSession();
        StatementResult result =
            session.executeStatements(
                "LOAD pg.events APPEND AS SELECT * FROM inbox.events", Map.of())) {
      assertThat(result.updateCount()).isEqualTo(2);
      assertThat(result.getNotices().stream().map(Notice::message))
          .singleElement()
          .asString()
          .startsWith("events.csv, line 3: column \"rounded\" loses its digits");
    }
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void writeWithStarReadsAddedColumn(String engine) {
    warehouse.recreateTable(engine, "origin", "id int");
    warehouse.recreateTable(engine, "replica", "id int, added int");
    warehouse.executeDirectly(engine, "INSERT INTO origin VALUES (1)");
    for (String statement : List.of("INSERT INTO %s.replica", "LOAD %s.replica APPEND AS")) {
      assertThat(warehouse.queryRows("SELECT * FROM " + engine + ".origin")).containsExactly("1");
      warehouse.executeWithoutInvalidation(
          engine, "ALTER TABLE origin ADD COLUMN added int DEFAULT 7");
      warehouse.executeUpdate(statement.formatted(engine) + " SELECT * FROM " + engine + ".origin");
      warehouse.executeDirectly(engine, "ALTER TABLE origin DROP COLUMN added");
    }
    assertThat(warehouse.queryRows("SELECT * FROM " + engine + ".replica"))
        .containsExactly("1|7", "1|7");
  }

  @Test
  void mappingReadsColumnAddedToView() {
    warehouse.executeDirectly("pg", "CREATE VIEW widened AS SELECT 1 AS id");
    assertThat(warehouse.queryRows("SELECT * FROM pg.widened")).containsExactly("1");
    warehouse.executeWithoutInvalidation(
        "pg", "CREATE OR REPLACE VIEW widened AS SELECT 1 AS id, 7 AS added");
    Path mapping =
        warehouse.writeFile("widened.sql", "CREATE TABLE lite.widened AS SELECT * FROM pg.widened");
    new MappingRunner(
            warehouse.engine,
            new SessionOptions(null, true, Clock.systemUTC()),
            MappingRunner.RunSettings.createDefault(warehouse.homeDirectory.resolve("state")),
            new MappingRunner.ProgressListener() {})
        .runMappings(List.of(mapping), Map.of());
    assertThat(warehouse.queryRows("SELECT * FROM lite.widened")).containsExactly("1|7");
  }

  @Test
  void networkAddressesMatchPostgres() {
    String addresses =
        """
        192.168.1.1/32 192.168.001.010 192.168.1.0/24 192.168.1.5/24 10/8 10 192.168 128 224 10.1/24
        1.2.3.256 1.2.3.4/33 0.0.0.0/0 x :: ::1/128 ::2 ::1.2.3.4 ::FFFF:102:304 1:0:0:2:0:0:0:3
        2001:0DB8:0:0:1:0:0:1 1:0:2:3:4:5:6:7 2001:db8::/32 2001:db8::1/32 1::2::3 ::/129
        08-00-2B-01-02-03 8:0:2b:1:2:3 08002b:010203 0800.2b01.0203 08002B010203 08:00:2b:01:02\
        """;
    for (String address : addresses.split("\\s", -1)) {
      for (String type : List.of("inet", "cidr", "macaddr")) {
        String sql = "SELECT '%s'::%s".formatted(address, type);
        assertThat(querySetwise(sql)).as(sql).isEqualTo(queryPostgres(sql));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "^([^/]+){1,1}?",
        "(?:(.*?)(\\d+)(.*)){1,1}",
        "()*\\1",
        "((.)){0}(\\2){0}",
        "(x)|a\\1*",
        "()+\\1",
        "(a)\\1*",
        "(a+){1,1}",
        "(x)?(a)\\2",
        "^(x)\\1|\\1.",
        "$()|^\\1"
      })
  void regexMatchesPostgresOrIsRefused(String pattern) {
    String sql = "SELECT regexp_replace('aab12/c', '%s', '<\\&>')".formatted(pattern);
    assertThat(querySetwise(sql)).isIn(queryPostgres(sql), "0A000");
  }
}
