package dev.setwise.runlog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.loads.TestWarehouse;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that the run log's file has no row value and no password, whichever engine reports one. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class LogRedactionTest {
  private TestWarehouse warehouse;

  @BeforeAll
  void openWarehouse(@TempDir Path homeDirectory) throws IOException, SQLException {
    warehouse = new TestWarehouse(homeDirectory);
    for (String engine : new String[] {"pg", "maria", "lite"}) {
      warehouse.recreateTable(
          engine, "people", "name varchar(40) PRIMARY KEY, pin int CHECK (pin > 0)");
      warehouse.executeDirectly(engine, "INSERT INTO people VALUES ('o''x\"y zebra', 98765)");
    }
    warehouse.writeFile("inbox/people.csv", "name,pin\n\"o'x\"\"y zebra\",98765\n");
    try (Connection connection = warehouse.openConnection("pg");
        Statement statement = connection.createStatement()) {
      statement.execute(
          "CREATE FUNCTION refuse(name text) RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE 'unknown person %', name; END $$");
    }
  }

  @AfterAll
  void closeWarehouse() {
    warehouse.close();
  }

  private String readLogBytes() throws IOException {
    return RunLogFixture.readLogBytes(warehouse.homeDirectory.resolve(".setwise"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "INSERT INTO pg.people TABLE inbox.people",
        "INSERT INTO maria.people TABLE inbox.people",
        "INSERT INTO pg.people SELECT name || '2', -pin FROM inbox.people",
        "SELECT name::int FROM pg.people",
        "SELECT name::date FROM maria.people",
        "SELECT name::json FROM lite.people",
        "SELECT make_date(2026, pin, 1) FROM inbox.people",
        "SELECT make_date(2026, pin, 1) FROM pg.people",
        "SELECT pg.refuse(name) FROM pg.people",
        "ASSERT nobody NOT EXISTS (TABLE inbox.people)"
      })
  void omitsValuesThatTerminalShows(String sql) throws IOException {
    String file = warehouse.writeFile("failing.sql", sql).toString();
    assertThat(warehouse.runCommand("run", file).err()).containsAnyOf("zebra", "98765");
    assertThat(readLogBytes()).contains(sql).doesNotContain("zebra").doesNotContain("98765");
  }

  @Test
  void omitsVariablesAndKeysFromPlans() throws IOException {
    String file =
        warehouse
            .writeFile(
                "plans.sql",
                """
                LET who = (SELECT name FROM inbox.people);
                FOR EACH p IN (TABLE inbox.people) DO
                  LET n = (SELECT count(*) FROM maria.people WHERE name = :who AND pin = :p.pin AND pin <> 4711);
                END FOR;
                LOAD lite.people UPSERT KEY (name) INCREMENTAL BY pin AS TABLE pg.people;
                LOAD pg.people UPSERT KEY (name) AS SELECT m.* FROM inbox.people JOIN maria.people m USING (name, pin);
                ASSERT nobody NOT EXISTS (TABLE inbox.people) WARN
                """)
            .toString();
    assertThat(warehouse.runCommand("run", "--strategy", "per-row-lookup", file).err())
        .contains("Done: ");
    assertThat(readLogBytes()).contains("4711").doesNotContain("zebra").doesNotContain("98765");
  }

  @Test
  void omitsValuesFromRejectReasons() throws IOException {
    warehouse.writeFile(
        "inbox/dirty.csv", "name,pin\nana,1\nbob,2\ncem,zebra\ndan,4,zebra\neva,5,zebra\nfay,6\n");
    String file =
        warehouse
            .writeFile(
                "dirty.sql",
                "LOAD lite.people APPEND REJECT INTO lite.bad LIMIT 1 ROWS AS TABLE inbox.dirty")
            .toString();
    assertThat(warehouse.runCommand("run", file).err()).contains("rejects 3 of 6 rows");
    assertThat(readLogBytes())
        .contains("malformed_line", "dirty.csv, line 5 cannot be parsed")
        .doesNotContain("zebra");
  }

  @Test
  void omitsPasswordsInSql() throws IOException {
    for (String sql :
        new String[] {
          "CREATE USER bob PASSWORD 'hunter2'",
          "EXECUTE AT pg $$ ALTER ROLE no_such_role PASSWORD 'hunter2' $$"
        }) {
      String file = warehouse.writeFile("password.sql", sql).toString();
      assertThat(warehouse.runCommand("run", file).err()).contains("hunter2");
    }
    assertThat(readLogBytes()).contains("PASSWORD '*******'").doesNotContain("hunter2");
  }

  @Test
  void requiresSecretParametersAgainToResume() throws IOException {
    warehouse.recreateTable("lite", "keys", "secret text");
    String file =
        warehouse
            .writeFile(
                "secret.sql",
                "INSERT INTO lite.keys VALUES (:region); COMMIT;"
                    + " INSERT INTO lite.keys SELECT :api_key || 1 / (count(*) - 1) FROM lite.keys")
            .toString();
    String url = "source=postgresql://etl:swordfish@db/shop";
    warehouse.runCommand("run", "-p", "region=east", "-p", "api_key=tr0ub4dor", "-p", url, file);
    assertThat(warehouse.runCommand("log", "-n", "1").out())
        .contains("partial", "api_key=*** region=east source=***");
    warehouse.executeDirectly("lite", "INSERT INTO keys VALUES ('west')");
    assertThat(warehouse.runCommand("run", "--resume", file).err())
        .contains("used the secret parameter :api_key, which is not logged");
    assertThat(
            warehouse
                .runCommand("run", "--resume", "-p", "api_key=tr0ub4dor", "-p", url, file)
                .err())
        .contains("Done: ");
    assertThat(warehouse.queryRows("TABLE lite.keys"))
        .containsExactly("east", "west", "tr0ub4dor1");
    assertThat(readLogBytes()).doesNotContain("tr0ub4dor").doesNotContain("swordfish");
  }
}
