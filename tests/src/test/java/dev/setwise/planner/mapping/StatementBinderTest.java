package dev.setwise.planner.mapping;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.core.type.DataType;
import dev.setwise.loads.TestWarehouse;
import dev.setwise.planner.dml.TempTableRegistry;
import dev.setwise.planner.query.SessionOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests that binding a write describes its effects, and has none. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class StatementBinderTest {
  private static final List<String> SCHEMAS = List.of("pg", "maria", "lite", "outbox");

  private TestWarehouse warehouse;

  @BeforeAll
  void createTables(@TempDir Path homeDirectory) throws IOException {
    warehouse = new TestWarehouse(homeDirectory);
    for (String schema : List.of("pg", "maria", "lite")) {
      warehouse.executeDirectly(
          schema, "CREATE TABLE items (id int); INSERT INTO items VALUES (1)");
    }
    warehouse.writeFile("outbox/items.csv", "id\n1\n");
  }

  @AfterAll
  void closeWarehouse() {
    warehouse.close();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          INSERT INTO $.items VALUES (2)                            | Insert             | OpenTable             | WriteFile
          INSERT INTO $.missing SELECT 2 AS id                      | Insert             | CreateTable           | WriteFile
          INSERT ALL INTO $.items INTO $.missing SELECT 2 AS id     | InsertAll          | OpenTable CreateTable | WriteFile WriteFile
          UPDATE $.items SET id = 2                                 | Dml                | OpenTable             | StageFile
          DELETE FROM $.items                                       | Dml                | OpenTable             | StageFile
          MERGE INTO $.items USING scratch ON true WHEN MATCHED THEN DELETE | Dml        | OpenTable             | StageFile
          TRUNCATE $.items                                          | Truncate           | OpenTable             | StageFile
          LOAD $.items REPLACE REJECT INTO $.missing AS SELECT 2 AS id | Load            | OpenTable CreateTable | StageFile StageFile
          LOAD $.missing UPSERT KEY (id) AS SELECT 2 AS id          | Load               | CreateTable           | StageFile
          CREATE TABLE $.missing AS SELECT 2 AS id                  | CreateTable        | CreateTable           | WriteFile
          CREATE TABLE IF NOT EXISTS $.items AS SELECT 2 AS id      | SkippedCreateTable | ''                    | ''
          COPY (SELECT * FROM $.items) TO outbox."missing.csv"      | Copy               | WriteFile             | WriteFile
          CREATE TEMP TABLE other AS SELECT * FROM $.items          | CreateTempTable    | ''                    | ''
          INSERT INTO scratch SELECT * FROM $.items                 | Insert             | OpenTempTable         | OpenTempTable
          DROP TABLE scratch                                        | Ddl                | ''                    | ''
          """)
  void bindsWithoutEffects(
      String sql, String expectedType, String expectedTableSetups, String expectedFileSetups)
      throws IOException {
    for (String schema : SCHEMAS) {
      try (SessionState state =
          new SessionState(
              warehouse.engine.getContext(),
              warehouse.engine.createOptimizer(SessionOptions.DEFAULT),
              true)) {
        TempTableRegistry.TempTable tempTable =
            state.tempTables.createTable("scratch", List.of("n"), List.of(DataType.INT));
        state.tempTables.commitChanges();

        BoundMappingStatement statement = bindStatement(state, sql.replace("$", schema));

        assertThat(statement.bound().getClass().getSimpleName()).isEqualTo(expectedType);
        assertThat(
                String.join(
                    " ",
                    statement.setups().stream()
                        .map(setup -> setup.getClass().getSimpleName())
                        .toList()))
            .isEqualTo(schema.equals("outbox") ? expectedFileSetups : expectedTableSetups);
        assertThat(state.getTransaction().getWrittenSites()).isEmpty();
        assertThat(state.getTargetResolver().getPlannedTables()).isEmpty();
        assertThat(state.tempTables.getTables()).isEqualTo(Map.of("scratch", tempTable));
        // A file that is staged or written cannot be read until the commit.
        assertThat(bindStatement(state, "SELECT * FROM outbox.items").tables()).hasSize(1);
        state.flushFileTargets();
        state.commitTransaction();
      }
      assertThat(warehouse.queryRows("SELECT id FROM " + schema + ".items")).containsExactly("1");
      assertThat(warehouse.expectFailure("SELECT * FROM " + schema + ".missing").getMessage())
          .contains("missing");
    }
    try (Stream<Path> files = Files.list(warehouse.homeDirectory.resolve("outbox"))) {
      assertThat(files.map(file -> file.getFileName().toString())).containsExactly("items.csv");
    }
  }

  @Test
  void hidesCreatedTargetFromItsOwnQuery() {
    warehouse.executeDirectly("pg", "CREATE TABLE copied (id int); INSERT INTO copied VALUES (7)");
    // The statement is bound again after lite.copied is created, and "copied" stays unambiguous.
    warehouse.executeUpdate("CREATE TABLE lite.copied AS SELECT * FROM copied");
    assertThat(warehouse.queryRows("SELECT id FROM lite.copied")).containsExactly("7");
  }

  @Test
  void createsNoTableForExplainedLoad() {
    warehouse.executeUpdate(
        """
        INSERT INTO maria.items SELECT 2 WHERE false;
        EXPLAIN LOAD maria.items APPEND REJECT INTO maria.explained AS SELECT 2 AS id
        """);
    assertThat(warehouse.expectFailure("SELECT * FROM maria.explained").sqlState())
        .isEqualTo("42P01");
  }

  private static BoundMappingStatement bindStatement(SessionState state, String sql) {
    return new StatementBinder(state, state.createArguments(Map.of()), true)
        .bindStatement(ParsedMapping.parseScript(sql, "test.sql").steps().getFirst());
  }
}
