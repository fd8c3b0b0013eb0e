package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.planner.Session;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the scope of SET dialect, the dialect's writes, and the errors for unsupported syntax. */
class OracleDialectTest {
  private static TestWarehouse warehouse;

  @BeforeAll
  static void createWarehouse(@TempDir Path directory) throws IOException {
    warehouse = new TestWarehouse(directory);
  }

  @AfterAll
  static void closeWarehouse() {
    warehouse.close();
  }

  @Test
  void cachesOnePlanForEachDialect() {
    try (Session session = warehouse.openSession()) {
      assertThat(TestWarehouse.queryRows(session, "SELECT 7 / 2")).containsExactly("3");
      session.executeStatements("SET dialect = 'oracle'", Map.of()).close();
      assertThat(TestWarehouse.queryRows(session, "SELECT 7 / 2")).containsExactly("3.5");
      session.executeStatements("SET dialect TO postgresql", Map.of()).close();
      assertThat(TestWarehouse.queryRows(session, "SELECT 7 / 2")).containsExactly("3");
    }
  }

  @Test
  void keepsDialectOfSubplanAndIncludingFile() {
    warehouse.writeFile(
        "halves.sql",
        "SET dialect = 'postgresql'; CREATE SUBPLAN half (n int) AS SELECT :n / 2 AS h");
    Path mapping =
        warehouse.writeFile(
            "main.sql",
            "SET dialect = 'oracle'; INCLUDE 'halves.sql'; SELECT h || ' ' || 7 / 2 FROM half(7)");
    try (Session session = warehouse.openSession();
        StatementResult result = session.executeStatements(mapping, Map.of())) {
      assertThat(result.toList()).containsExactly(List.of("3 3.5"));
    }
  }

  @Test
  void readsEmptyParameterAsNull() {
    try (Session session = warehouse.openSession();
        StatementResult result =
            session.executeStatements(
                "SET dialect = 'oracle'; SELECT NVL(:name, 'none') FROM dual",
                Map.of("name", ""))) {
      assertThat(result.toList()).containsExactly(List.of("none"));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria", "lite"})
  void convertsAssignedValues(String schema) {
    warehouse.recreateTable(schema, "items", "id int, label varchar(20), added date");
    warehouse.executeUpdate(
        """
        SET dialect = 'oracle';
        INSERT INTO %1$s.items VALUES (1, '', '17-DEC-50');
        INSERT INTO %1$s.items SELECT TO_CHAR(2), 0.50, NULL FROM dual;
        UPDATE %1$s.items SET id = SUBSTR('123', -2) WHERE label = 0.5
        """
            .formatted(schema));
    assertThat(
            warehouse.queryRows(
                "SELECT concat_ws(';', id, label, added) FROM " + schema + ".items ORDER BY id"))
        .containsExactly("1;1950-12-17", "23;.5");
  }

  @Test
  void rejectsInvalidTextOfLoad() {
    warehouse.recreateTable("pg", "amounts", "id int, amount int");
    Path mapping =
        warehouse.writeFile(
            "load.sql",
            """
            SET dialect = 'oracle';
            LOAD pg.amounts APPEND REJECT INTO pg.amount_rejects LIMIT 1 ROWS
              AS SELECT * FROM (VALUES (1, '5'), (2, 'x')) v (id, amount)
            """);
    TestWarehouse.CommandOutput output =
        warehouse.runCommand("run", "--create", mapping.toString());
    assertThat(output.status()).as(output.err()).isZero();
    assertThat(warehouse.queryRows("SELECT amount FROM pg.amounts")).containsExactly("5");
  }

  @Test
  void comparesWithZoneOfLiteral() {
    assertThat(
            warehouse.queryRows(
                "SET dialect = 'oracle'; SELECT 1 FROM dual WHERE TIMESTAMPTZ '2020-01-01 08:00+00' = '2020-01-01 10:00+02'"))
        .containsExactly("1");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "SELECT * FROM t MODEL DIMENSION BY (a) MEASURES (b) RULES () | MODEL",
        "SELECT * FROM t x MATCH_RECOGNIZE (PATTERN (a)) | MATCH_RECOGNIZE",
        "SELECT * FROM t@remote | a database link",
        "SELECT * FROM t PARTITION (p1) | a PARTITION clause",
        "SELECT * FROM t AS OF SCN 1 | a flashback query",
        "SELECT * FROM t TABLESAMPLE SYSTEM (1) | table sampling",
        "SELECT * FROM t FOR UPDATE | FOR UPDATE",
        "SELECT 1 INTO x FROM dual | INTO",
        "SELECT ROWID FROM dual | ROWID",
        "SELECT 1 FROM dual WHERE ROWNUM < 2 OR dummy = 'X' | ROWNUM",
        "SELECT TO_NUMBER('x' DEFAULT 0 ON CONVERSION ERROR) | ON CONVERSION ERROR",
        "WITH FUNCTION f RETURN NUMBER IS BEGIN RETURN 1; END; SELECT 1 | PL/SQL",
        "SELECT CAST('x' AS NUMBER DEFAULT -1 ON CONVERSION ERROR) | ON CONVERSION ERROR",
        "SELECT CAST(MULTISET(SELECT 1 FROM dual) AS numbers) | MULTISET",
        "INSERT INTO t@remote VALUES (1) | a database link",
        "BEGIN NULL; END; | PL/SQL",
        "DECLARE n NUMBER; BEGIN NULL; END; | PL/SQL",
        "ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY' | ALTER SESSION",
        "WHENEVER SQLERROR EXIT | SQL*Plus"
      })
  void namesUnsupportedConstructAndAlternative(String sql, String construct) {
    SetwiseException error = warehouse.expectFailure(sql);
    assertThat(error.sqlState()).isEqualTo("0A000");
    assertThat(error).hasMessageContaining(construct);
    assertThat(error.getHint()).isNotBlank();
  }
}
