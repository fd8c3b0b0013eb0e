package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.setwise.core.catalog.SessionScope;
import dev.setwise.planner.Session;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests DDL, CALL and EXECUTE AT within mappings: atomicity, validation, dry runs and resumption.
 */
class DdlTransactionTest extends WarehouseFixture {
  private static final String DIVIDE_BY_ZERO = "SELECT 1 / (count(*) - count(*)) FROM pg.anchor";

  @BeforeAll
  void createAnchor() {
    warehouse.executeUpdate("CREATE TABLE pg.anchor (n int)");
  }

  private TestWarehouse.CommandOutput runMapping(String engine, String sql, String... options) {
    List<String> arguments = new ArrayList<>(List.of(options));
    arguments.addAll(
        List.of(
            "--format",
            "csv",
            warehouse
                .writeFile(
                    "ddl" + Math.abs((long) (engine + sql).hashCode()) + ".sql",
                    sql.replace("$.", engine + "."))
                .toString()));
    TestWarehouse.CommandOutput output =
        warehouse.runCommand("run", arguments.toArray(String[]::new));
    warehouse.engine.getContext().getSite(engine).invalidateMetadata();
    return output;
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "lite"})
  void rollsBackDdlWithItsTransaction(String engine) {
    warehouse.executeUpdate(
        "CREATE TABLE $.kept (id int PRIMARY KEY, a text); INSERT INTO $.kept VALUES (1, 'x')"
            .replace("$", engine));
    String mapping =
        """
        ALTER TABLE $.kept ADD b int DEFAULT 2, ALTER id TYPE bigint; ALTER TABLE $.kept RENAME a TO c;
        UPDATE $.kept SET b = b + 1 WHERE c = 'x'; CREATE TABLE $.copy AS TABLE $.kept;
        DROP TABLE $.kept; CREATE TABLE $.kept (total int PRIMARY KEY);
        LOAD $.kept UPSERT KEY (total) AS SELECT id + b AS total FROM $.copy; TABLE $.kept;
        """;
    assertThat(runMapping(engine, mapping + DIVIDE_BY_ZERO).err())
        .contains("22012", "Nothing was written.");
    assertThat(runMapping(engine, mapping + "SELECT a FROM $.copy").err())
        .contains("42703")
        .doesNotContain("ALTER TABLE");
    assertThat(runMapping(engine, mapping, "--dry-run").out().lines())
        .containsExactly("total", "4");
    assertThat(warehouse.queryRows("TABLE " + engine + ".kept")).containsExactly("1|x");
    assertThat(runMapping(engine, mapping).out().lines()).containsExactly("total", "4");
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "lite"})
  void showsUncommittedDdlInInformationSchema(String engine) {
    warehouse.executeUpdate(
        "CREATE TABLE $.seen_a (a int); CREATE TABLE $.seen_b (b int)".replace("$", engine));
    String script =
        """
        ALTER TABLE $.seen_a ADD k int UNIQUE; DROP TABLE $.seen_b; CREATE TABLE $.seen_c (c int REFERENCES seen_a (k));
        SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = '$' AND table_name LIKE 'seen%'
        UNION ALL SELECT table_name, constraint_type FROM information_schema.table_constraints
        WHERE table_schema = '$' AND table_name LIKE 'seen%' AND constraint_type <> 'CHECK'
        """;
    assertThat(warehouse.queryRows(script.replace("$", engine)))
        .containsExactlyInAnyOrder(
            "seen_a|a", "seen_a|k", "seen_c|c", "seen_a|UNIQUE", "seen_c|FOREIGN KEY");
  }

  @Test
  void refusesCommittingDdlThatSharesItsTransaction() {
    warehouse.executeUpdate(
        "CREATE TABLE maria.shared (id int PRIMARY KEY); INSERT INTO maria.shared VALUES (1)");
    String alter = "ALTER TABLE maria.shared ADD b int";
    assertThat(runMapping("maria", "INSERT INTO pg.anchor VALUES (1); " + alter).err())
        .contains("25001", "Put COMMIT before it.", "Nothing was written.");
    assertThat(runMapping("maria", alter + "; UPDATE maria.shared SET b = 1").err())
        .contains("25001", "Put COMMIT directly after it");
    assertThat(warehouse.expectFailure("BEGIN; " + alter).sqlState()).isEqualTo("25001");
    assertThat(warehouse.expectFailure("DROP TABLE maria.shared, pg.anchor").sqlState())
        .isEqualTo("25001");
    assertThat(
            warehouse
                .expectFailure(
                    "DELETE FROM maria.shared; EXECUTE AT maria $$ DO 1; /*! TRUNCATE shared */ $$")
                .sqlState())
        .isEqualTo("25001");
    assertThat(warehouse.queryRows("TABLE maria.shared")).containsExactly("1");

    String mapping =
        "LET n = (SELECT count(*) FROM maria.shared); "
            + alter
            + "; COMMIT; UPDATE maria.shared SET b = :n / (SELECT count(*) FROM maria.divisor); TABLE maria.shared";
    warehouse.executeUpdate("CREATE TABLE maria.divisor (n int)");
    TestWarehouse.CommandOutput dryRun = runMapping("maria", mapping, "--dry-run");
    assertThat(dryRun.status()).as(dryRun.err()).isZero();
    assertThat(dryRun.err())
        .contains("skips ALTER TABLE maria.shared", "skips UPDATE maria.shared");
    assertThat(runMapping("maria", mapping + " ORDER BY typo", "--dry-run").status()).isNotZero();
    assertThat(runMapping("maria", mapping).err()).contains("22012", "--resume");
    warehouse.executeUpdate("INSERT INTO maria.divisor VALUES (1)");
    assertThat(runMapping("maria", mapping, "--resume").out().lines())
        .containsExactly("id,b", "1,1");
  }

  @Test
  void dropsNewMariaDbTablesOnRollback() {
    String mapping =
        """
        CREATE TABLE $.a (id int PRIMARY KEY, b int); CREATE TABLE $.b (id int PRIMARY KEY, a int REFERENCES a);
        ALTER TABLE $.a ADD FOREIGN KEY (b) REFERENCES b; CREATE INDEX ON $.b (a, id);
        INSERT INTO $.a VALUES (1, NULL);
        """;
    assertThat(runMapping("maria", mapping + DIVIDE_BY_ZERO).err())
        .contains("22012", "Nothing was written.")
        .doesNotContain("Cleanup");
    assertThat(runMapping("maria", mapping + "CREATE INDEX ON $.a (b, id)").err())
        .contains("25001");
    assertThat(runMapping("maria", mapping, "--dry-run").status()).isZero();
    assertThat(warehouse.expectFailure("TABLE maria.a").sqlState()).isEqualTo("42P01");
    assertThat(runMapping("maria", mapping).status()).isZero();

    String recreation =
        "DROP TABLE $.a, $.b; COMMIT; CREATE TABLE $.a (x int); COMMIT; DROP TABLE $.a; COMMIT; CREATE TABLE $.a (y int); INSERT INTO $.a (y) VALUES (5)";
    assertThat(runMapping("maria", recreation, "--dry-run").status()).isZero();
    assertThat(warehouse.queryRows("TABLE maria.a")).containsExactly("1|NULL");
    assertThat(runMapping("maria", recreation).status()).isZero();
    assertThat(warehouse.queryRows("SELECT y FROM maria.a")).containsExactly("5");
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void executesNativeSqlWithinTransaction(String engine) {
    String create =
        "EXECUTE AT "
            + engine
            + " $$ CREATE TABLE native (n int) $$; COMMIT; INSERT INTO $.native VALUES (1); TABLE $.native";
    TestWarehouse.CommandOutput dryRun = runMapping(engine, create, "--dry-run");
    assertThat(dryRun.status()).as(dryRun.err()).isZero();
    assertThat(dryRun.err()).contains("skips EXECUTE AT " + engine);
    assertThat(runMapping(engine, create).out().lines()).containsExactly("n", "1");

    String insert =
        "EXECUTE AT "
            + engine
            + " $x$ SELECT 'it''s; $$ commit'; INSERT INTO native VALUES (2) -- ? $x$; ";
    assertThat(warehouse.expectFailure(insert + DIVIDE_BY_ZERO).sqlState()).isEqualTo("22012");
    assertThat(warehouse.queryRows(insert + "SELECT sum(n) FROM " + engine + ".native"))
        .containsExactly("3");
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria"})
  void callsProcedureWithinTransaction(String engine) {
    warehouse.executeUpdate("CREATE TABLE " + engine + ".calls (n int, day date, note text)");
    warehouse.executeUpdate(
        engine.equals("pg")
            ? "EXECUTE AT pg $x$ CREATE PROCEDURE add_call(n int, day date, note text) LANGUAGE sql AS $$ INSERT INTO calls VALUES (n, day, note) $$ $x$"
            : "EXECUTE AT maria $$ CREATE PROCEDURE add_call(n int, day date, note text) BEGIN INSERT INTO calls VALUES (n, day, note); SELECT 1; END $$");
    String call =
        "CALL $.add_call((SELECT 1 + count(*)::int FROM pg.anchor), '2020-01-02', 'it''s \\'); "
            .replace("$", engine);
    assertThat(warehouse.expectFailure(call + DIVIDE_BY_ZERO).sqlState()).isEqualTo("22012");
    assertThat(runMapping(engine, call, "--dry-run").status()).isZero();
    assertThat(warehouse.queryRows(call + "TABLE " + engine + ".calls"))
        .containsExactly("1|2020-01-02|it's \\");
    assertThat(warehouse.expectFailure("{call " + engine + ".missing()}").sqlState())
        .isEqualTo("42883");
  }

  @Test
  void refusesProcedureThatMayCommit() {
    warehouse.executeUpdate("CREATE TABLE maria.log (n int)");
    warehouse.executeUpdate("EXECUTE AT maria $$ CREATE PROCEDURE clear_log() TRUNCATE log $$");
    assertThat(
            warehouse
                .expectFailure("INSERT INTO maria.log VALUES (1); CALL maria.clear_log()")
                .render())
        .contains("25001", "may commit");
    warehouse.executeUpdate("INSERT INTO maria.log VALUES (1); COMMIT; CALL maria.clear_log()");
    assertThat(warehouse.queryRows("TABLE maria.log")).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria"})
  void createsBoundSchema(String engine) throws IOException {
    String schema = warehouse.mariadb.name() + "_new";
    Path topology =
        warehouse.writeFile(
            "schema.yaml",
            Files.readString(warehouse.getTopologyFile())
                .replace("main: {", "main: {fresh: " + engine + "." + schema + ", "));
    String mapping =
        warehouse
            .writeFile(
                "schema.sql",
                "CREATE SCHEMA fresh; COMMIT; CREATE TABLE fresh.t (n int); INSERT INTO fresh.t VALUES (1); CREATE SCHEMA IF NOT EXISTS fresh")
            .toString();
    try {
      for (String option : List.of("--dry-run", "--restart")) {
        TestWarehouse.CommandOutput output =
            TestWarehouse.runCommandWithTopology(topology, Map.of(), "run", option, mapping);
        assertThat(output.status()).as(output.err()).isZero();
      }
      assertThat(TestWarehouse.runCommandWithTopology(topology, Map.of(), "run", mapping).err())
          .contains("42P06");
    } finally {
      warehouse.executeDirectly("maria", "DROP DATABASE IF EXISTS " + schema);
    }
    assertThat(warehouse.expectFailure("CREATE SCHEMA unbound").render())
        .contains("3F000", "topology");
  }

  @ParameterizedTest
  @ValueSource(strings = {"EXECUTE AT pg $$ SELECT 1 $$", "DROP TABLE pg.anchor CASCADE"})
  void deniesUserWithGrantsAccessToOtherSchemas(String sql) {
    SessionScope scope = new SessionScope("ana", true, List.of("pg"), null, null);
    try (Session session =
        new Session(
            new Engine(warehouse.engine.getContext().withScope(scope)), SessionOptions.DEFAULT)) {
      assertThatThrownBy(() -> session.executeStatements(sql, Map.of()))
          .hasMessageContaining("limited by grants");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "CREATE TABLE pg.t (n int)",
        "ALTER TABLE pg.anchor ADD b int",
        "DROP TABLE pg.anchor",
        "CREATE INDEX ON pg.anchor (n)",
        "DROP INDEX pg.i",
        "CREATE SCHEMA pg",
        "ANALYZE pg.anchor",
        "CALL pg.p()",
        "EXECUTE AT pg $$ SELECT 1 $$"
      })
  void requiresWriteAccess(String sql) throws IOException {
    try (Session session = warehouse.openSession()) {
      session.setReadOnly(true);
      assertThatThrownBy(() -> session.executeStatements(sql, Map.of()))
          .hasMessageContaining("read-only session");
    }
    Path topology =
        warehouse.writeFile(
            "read_only.yaml",
            Files.readString(warehouse.getTopologyFile())
                .replace("pg: {url", "pg: {read_only: true, url"));
    try (Engine engine = new Engine(Topology.loadFile(topology, _ -> null).openContext(null));
        Session session = new Session(engine, SessionOptions.DEFAULT)) {
      assertThatThrownBy(() -> session.executeStatements(sql, Map.of()))
          .hasMessageContaining("server pg is read-only");
    }
  }
}
