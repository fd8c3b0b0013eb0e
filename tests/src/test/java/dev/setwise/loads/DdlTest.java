package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.spi.SetwiseException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that each DDL statement has PostgreSQL's effect on every engine. */
class DdlTest extends WarehouseFixture {
  /** Executes each of {@code statements} in a transaction of its own. {@code $} is the schema. */
  private void executeEach(String engine, String... statements) {
    for (String statement : statements) {
      warehouse.executeUpdate(statement.replace("$.", engine + "."));
    }
  }

  private List<String> queryRows(String engine, String sql) {
    return warehouse.queryRows(sql.replace("$.", engine + "."));
  }

  private void assertFails(String engine, String sql, String sqlState) {
    SetwiseException error = warehouse.expectFailure(sql.replace("$.", engine + "."));
    assertThat(error.sqlState()).as("%s: %s", sql, error.render()).isEqualTo(sqlState);
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void storesValuesAndDefaultsOfEachType(String engine) {
    executeEach(
        engine,
        """
        CREATE TABLE $.typed (
          id serial PRIMARY KEY, "it's" varchar(300) NOT NULL DEFAULT 'a''b\\c', flag boolean DEFAULT true,
          price numeric(8, 2) DEFAULT -1.5, big bigint DEFAULT 1 + 2, ratio double precision DEFAULT 0.25,
          day date DEFAULT '2020-02-29', at timestamp(3) DEFAULT '2020-01-01 10:00:00.5',
          instant timestamptz DEFAULT '2020-01-01 00:00+02', token uuid, bytes bytea, doc jsonb DEFAULT '{"a": 1}',
          created timestamptz NOT NULL DEFAULT now(), local timestamp DEFAULT now(), today date DEFAULT current_date,
          twice numeric(9, 2) GENERATED ALWAYS AS (price * 2) STORED);
        INSERT INTO $.typed (token, bytes) VALUES ('00000000-0000-0000-0000-000000000001', '\\x01ff')
        """);
    assertThat(
            queryRows(
                engine,
                "SELECT id, \"it's\", flag, price, big, ratio, day, at, instant, token, bytes, doc::jsonb ->> 'a', twice FROM $.typed"))
        .containsExactly(
            "1|a'b\\c|true|-1.50|3|0.25|2020-02-29|2020-01-01 10:00:00.5|2019-12-31 22:00:00+00|00000000-0000-0000-0000-000000000001|\\x01ff|1|-3.00");
    // The session's clock is fixed, and a default reads the server's.
    assertThat(
            queryRows(
                engine,
                "SELECT created <> now(), abs(extract(epoch FROM created - local)) < 60, abs(today - local::date) <= 1 FROM $.typed"))
        .containsExactly("true|true|true");
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void enforcesConstraints(String engine) {
    executeEach(
        engine,
        """
        CREATE TABLE $.parent (code text PRIMARY KEY, name text UNIQUE);
        CREATE TABLE $.child (
          id int, parent text REFERENCES parent ON DELETE CASCADE, price numeric(6, 2) NOT NULL CHECK (price >= 0.5),
          low int, high int, kind varchar(3) CHECK (kind IN ('a', 'b')),
          PRIMARY KEY (id), CONSTRAINT ordered CHECK (low + 1 < high OR low IS NULL));
        INSERT INTO $.parent VALUES ('p', 'x'), ('P', 'X');
        INSERT INTO $.child VALUES (1, 'p', 10, 1, 3, 'a')
        """);
    assertFails(engine, "INSERT INTO $.parent VALUES ('q', 'x')", "23505");
    assertFails(engine, "INSERT INTO $.child (id, parent, price) VALUES (2, 'q', 1)", "23503");
    assertFails(engine, "INSERT INTO $.child (id, price) VALUES (2, 0.49)", "23514");
    assertFails(engine, "INSERT INTO $.child (id, price, low, high) VALUES (2, 1, 1, 2)", "23514");
    assertFails(engine, "INSERT INTO $.child (id, price, kind) VALUES (2, 1, 'A')", "23514");
    assertFails(engine, "INSERT INTO $.child (id, price) VALUES (NULL, 1)", "23502");
    assertFails(engine, "CREATE TABLE $.parent (a int)", "42P07");
    assertFails(engine, "DROP TABLE $.parent", "2BP01");
    executeEach(
        engine,
        "CREATE TABLE IF NOT EXISTS $.parent (a int)",
        "ALTER TABLE $.parent ALTER name TYPE varchar(9)");
    assertThat(queryRows(engine, "SELECT id FROM $.child")).containsExactly("1");
    executeEach(engine, "DROP TABLE IF EXISTS $.parent, $.missing, $.child");
    assertFails(engine, "TABLE $.child", "42P01");
    assertFails(engine, "DROP TABLE $.child", "42P01");
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void altersColumns(String engine) {
    executeEach(
        engine,
        "CREATE TABLE $.items (id int PRIMARY KEY, code varchar(5) NOT NULL, price numeric(6, 3) DEFAULT 9, note text); CREATE INDEX ON $.items (note, code); INSERT INTO $.items VALUES (1, '007', 2.345, 'x'), (2, '12', NULL, 'x')",
        "ALTER TABLE $.items ADD COLUMN stock int NOT NULL DEFAULT 4 CHECK (stock > 0), ADD IF NOT EXISTS note int, DROP COLUMN note",
        "ALTER TABLE $.items RENAME COLUMN stock TO quantity");
    assertFails(engine, "ALTER TABLE $.items ADD required int NOT NULL", "23502");
    assertFails(engine, "ALTER TABLE $.items ADD price int", "42701");
    assertFails(engine, "ALTER TABLE $.items DROP note", "42703");
    assertFails(engine, "ALTER TABLE $.items ALTER code TYPE varchar(2)", "22001");
    assertFails(engine, "ALTER TABLE $.items ALTER code TYPE int", "42804");
    executeEach(
        engine,
        "ALTER TABLE $.items ALTER code TYPE int USING code::int, ALTER COLUMN price SET DATA TYPE numeric(5, 2), ALTER id TYPE bigint",
        "ALTER TABLE $.items RENAME TO goods",
        "INSERT INTO $.goods (id, code) VALUES (3, 1)");
    assertThat(queryRows(engine, "SELECT *, code + 1 FROM $.goods ORDER BY id"))
        .containsExactly("1|7|2.35|4|8", "2|12|NULL|4|13", "3|1|9.00|4|2");
    assertFails(engine, "INSERT INTO $.goods (id, code) VALUES (4, NULL)", "23502");
    assertFails(engine, "INSERT INTO $.goods (id, code) VALUES (3, 1)", "23505");
    assertFails(engine, "UPDATE $.goods SET quantity = 0", "23514");
    assertFails(engine, "TABLE $.items", "42P01");
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria"})
  void altersConstraintsAndDefaults(String engine) {
    executeEach(
        engine,
        "CREATE TABLE $.settings (id int, n int); INSERT INTO $.settings VALUES (1, NULL)",
        "ALTER TABLE $.settings ADD PRIMARY KEY (id), ALTER n SET DEFAULT 5, ADD CONSTRAINT small CHECK (n < 9)");
    assertFails(engine, "ALTER TABLE $.settings ALTER n SET NOT NULL", "23502");
    assertFails(engine, "UPDATE $.settings SET n = 9", "23514");
    executeEach(
        engine,
        "UPDATE $.settings SET n = 1",
        "ALTER TABLE $.settings ALTER n SET NOT NULL, DROP CONSTRAINT small, DROP CONSTRAINT IF EXISTS missing",
        "INSERT INTO $.settings VALUES (2, DEFAULT), (3, 9)");
    assertThat(queryRows(engine, "SELECT n FROM $.settings ORDER BY id"))
        .containsExactly("1", "5", "9");
    assertFails(engine, "UPDATE $.settings SET n = NULL", "23502");
    executeEach(
        engine,
        "ALTER TABLE $.settings ADD m int DEFAULT 3, ADD parent int REFERENCES settings, ADD UNIQUE (n, parent), ADD CHECK (parent < n)",
        "ALTER TABLE $.settings DROP parent, ALTER m DROP DEFAULT",
        "INSERT INTO $.settings (id, n) VALUES (4, 9)");
    assertThat(queryRows(engine, "SELECT * FROM $.settings WHERE n = 9 ORDER BY id"))
        .containsExactly("3|9|3", "4|9|NULL");
  }

  @Test
  void changesSqliteTypeWithoutFiringTriggers() {
    executeEach(
        "lite",
        """
        EXECUTE AT lite $$
          CREATE TABLE [legacy] (id INTEGER PRIMARY KEY, /* a, ( */ `n` DECIMAL(4, 1) NOT NULL, untyped);
          CREATE INDEX legacy_n ON legacy (n); CREATE TABLE audit (id int);
          CREATE TRIGGER audited AFTER UPDATE ON legacy BEGIN INSERT INTO audit VALUES (NEW.id); SELECT ';'; END;
          INSERT INTO legacy VALUES (7, 1.5, 'x'); -- the last statement
        $$;
        ALTER TABLE $.legacy ALTER n TYPE text, ALTER untyped TYPE bigint USING n * 2
        """);
    assertThat(
            queryRows(
                "lite", "SELECT *, (SELECT count(*) FROM $.audit) FROM $.legacy WHERE n = '1.5'"))
        .containsExactly("7|1.5|3|0");
    executeEach("lite", "UPDATE $.legacy SET n = 'a'");
    assertThat(queryRows("lite", "TABLE $.audit")).containsExactly("7");
    assertFails("lite", "ALTER TABLE $.legacy ALTER id TYPE text", "0A000");
    assertFails("lite", "ALTER TABLE $.legacy ALTER n TYPE int USING n::int", "22P02");
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void createsAndDropsIndexes(String engine) {
    String index = engine + "_code";
    executeEach(
        engine,
        "CREATE TABLE $.codes (code varchar(9), label text); CREATE UNIQUE INDEX "
            + index
            + " ON $.codes (code DESC); CREATE INDEX ON $.codes (label); LOAD $.codes UPSERT KEY (code) AS SELECT 'a' AS code; ANALYZE $.codes",
        "CREATE INDEX IF NOT EXISTS " + index + " ON $.codes (label)");
    assertFails(engine, "INSERT INTO $.codes VALUES ('a')", "23505");
    assertFails(engine, "CREATE INDEX " + index + " ON $.codes (label)", "42P07");
    executeEach(
        engine,
        "DROP INDEX " + index,
        "DROP INDEX $.codes_label_idx",
        "DROP INDEX IF EXISTS $.codes_label_idx",
        "INSERT INTO $.codes VALUES ('a')");
    assertFails(engine, "DROP INDEX $.codes_label_idx", "42704");
    assertFails(engine, "CREATE UNIQUE INDEX ON $.codes (code)", "23505");
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void createsIndexesWithTable(String engine) {
    String index = engine + "_by_label";
    executeEach(
        engine,
        "CREATE TABLE $.tags (INDEX (key), key varchar(9), index int, label text, INDEX (key), KEY "
            + index
            + " (label, index)); INSERT INTO $.tags VALUES ('a', 1, 'b'), ('a', 1, 'b')");
    assertFails(engine, "CREATE INDEX " + index + " ON $.tags (key)", "42P07");
    assertFails(engine, "CREATE TABLE $.other_tags (n int, INDEX i (n), INDEX i (n))", "42P07");
    assertFails(engine, "CREATE TABLE $.other_tags (n int, INDEX (m))", "42703");
    assertFails(engine, "ALTER TABLE $.tags ADD INDEX (label)", "0A000");
    executeEach(
        engine,
        "DROP INDEX $.tags_key_idx",
        "DROP INDEX $.tags_key_idx1",
        "DROP INDEX $." + index,
        "CREATE TABLE $.other_tags (n int, INDEX (n)); DROP INDEX $.other_tags_n_idx");
    assertThat(queryRows(engine, "SELECT count(*) FROM $.tags")).containsExactly("2");
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void translatesGeneratedDefaults(String engine) {
    executeEach(
        engine,
        "SET dialect = 'oracle'; CREATE TABLE $.stamped (n NUMBER(3), created DATE DEFAULT SYSDATE, token uuid DEFAULT gen_random_uuid()); INSERT INTO $.stamped (n) VALUES (1), (2)");
    assertThat(
            queryRows(
                engine,
                "SELECT count(DISTINCT token), bool_and(created = date_trunc('second', created)), min(length(created::text)) FROM $.stamped"))
        .containsExactly("2|true|19");
  }

  @Test
  void declaresTypesOfPostgresqlServer() {
    executeEach(
        "pg",
        "EXECUTE AT pg $$ CREATE TYPE mood AS ENUM ('sad', 'ok') $$; CREATE TABLE $.moods (a pg.mood DEFAULT 'ok', b text); INSERT INTO $.moods (b) VALUES ('sad')",
        "ALTER TABLE $.moods ALTER b TYPE mood USING b::mood");
    assertThat(queryRows("pg", "SELECT a, b < a FROM $.moods")).containsExactly("ok|true");
  }

  @Test
  void definesTempTable() {
    assertThat(
            warehouse.queryRows(
                "CREATE TEMP TABLE t (n numeric(3, 1), s text); CREATE INDEX ON t (n); ANALYZE t; INSERT INTO t VALUES (1.25, 'a'); TABLE t"))
        .containsExactly("1.3|a");
    assertFails(
        "", "CREATE TEMP TABLE t (n int); CREATE TEMP VIEW v AS TABLE t; DROP TABLE t", "2BP01");
    assertFails(
        "",
        "CREATE TEMP TABLE t (n int); CREATE TEMP VIEW v AS TABLE t; DROP TABLE t CASCADE; TABLE v",
        "42P01");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          CREATE VIEW pg.v AS SELECT 1                        | CREATE VIEW
          CREATE OR REPLACE FUNCTION f() RETURNS int          | CREATE OR REPLACE FUNCTION
          SELECT 1; GRANT SELECT ON pg.t TO a                 | GRANT
          VACUUM                                              | VACUUM
          DROP MATERIALIZED VIEW v                            | DROP MATERIALIZED VIEW
          ALTER SEQUENCE s RESTART                            | ALTER SEQUENCE
          SAVEPOINT a                                         | SAVEPOINT
          COPY pg.t FROM STDIN                                | COPY of a table
          CREATE TABLE pg.t (a int) PARTITION BY RANGE (a)    | PARTITION
          CREATE TABLE pg.t (LIKE pg.u)                       | LIKE
          CREATE TABLE pg.t (a int UNIQUE DEFERRABLE)         | DEFERRABLE
          ALTER TABLE pg.t OWNER TO a                         | OWNER
          ALTER TABLE pg.t ALTER a SET STATISTICS 5           | SET STATISTICS
          CREATE INDEX CONCURRENTLY ON pg.t (a)               | CONCURRENTLY
          CREATE INDEX ON pg.t USING gin (a)                  | USING
          CREATE TABLE inbox.t (a int)                        | directory
          CREATE TEMP TABLE t (a int PRIMARY KEY)             | constraint
          CREATE TABLE lite.t (a serial, b int)               | serial
          CALL lite.p()                                       | stored procedures
          EXECUTE AT lite $$ COMMIT $$                        | COMMIT
          """)
  void namesUnsupportedConstructAndAlternative(String sql, String construct) {
    SetwiseException error = warehouse.expectFailure(sql);
    assertThat(error.sqlState()).as(error.render()).isEqualTo("0A000");
    assertThat(error.getMessage()).contains(construct);
    assertThat(error.getHint()).isNotBlank();
  }
}
