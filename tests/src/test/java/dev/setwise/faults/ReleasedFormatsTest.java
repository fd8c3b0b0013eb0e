package dev.setwise.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.Plan;
import dev.setwise.Setwise;
import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.loads.TestWarehouse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.file.PathUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Every build opens the files that release 846b6fe has stored. The fixtures must never change. */
class ReleasedFormatsTest {
  @TempDir Path project;

  @BeforeEach
  void copyFixtures() throws IOException {
    PathUtils.copyDirectory(Path.of("src/test/resources/released/846b6fe"), project);
    Files.move(project.resolve("state"), project.resolve(".setwise"));
  }

  private List<String> runCommand(String name, String... args) {
    TestWarehouse.CommandOutput output =
        TestWarehouse.runCommandWithTopology(project.resolve("setwise.yaml"), Map.of(), name, args);
    assertThat(output.status()).as(output.err()).isZero();
    return output.out().lines().toList();
  }

  private List<String> queryRows(String sql) {
    List<String> lines = runCommand("query", "--format", "csv", sql);
    return lines.subList(1, lines.size());
  }

  @Test
  void readsRunLog() {
    assertThat(runCommand("log", "--format", "csv"))
        .hasSize(4)
        .anyMatch(line -> line.matches("1,products.sql,main,succeeded,.*,3,1,0,0,2,,"))
        .anyMatch(line -> line.matches("2,failing.sql,main,failed,.*\\(23505\\),"))
        .anyMatch(line -> line.matches("3,partial.sql,main,partial,.*\\(23503\\),.*"));
    assertThat(String.join("\n", runCommand("log", "1", "--plans")))
        .contains("LOAD first.products UPSERT", "products.csv");
  }

  @Test
  void migratesRunLogWithEveryRow() throws SQLException {
    Map<String, String> columnsByTable = new LinkedHashMap<>();
    for (String table : List.of("runs", "statements", "commits", "created")) {
      columnsByTable.put(
          table,
          queryRunLog(
              "SELECT group_concat('quote(' || name || ')', ' || ') FROM pragma_table_info('%s')"
                  .formatted(table)));
    }
    List<String> releasedRows = dumpRunLog(columnsByTable);
    assertThat(queryRunLog("PRAGMA user_version")).isEqualTo("1");

    assertThat(String.join("\n", runCommand("log", "3")))
        .contains("Attempt 1", "(23503)", "To resume: setwise run -c main --resume partial.sql");
    assertThat(queryRunLog("PRAGMA user_version")).isEqualTo("2");
    assertThat(dumpRunLog(columnsByTable)).isEqualTo(releasedRows);
    assertThat(releasedRows.getFirst()).contains("products.sql", "failing.sql", "partial.sql");
  }

  private List<String> dumpRunLog(Map<String, String> columnsByTable) throws SQLException {
    List<String> dumps = new ArrayList<>();
    for (Map.Entry<String, String> table : columnsByTable.entrySet()) {
      dumps.add(
          queryRunLog(
              "SELECT group_concat(%s) FROM %s".formatted(table.getValue(), table.getKey())));
    }
    return dumps;
  }

  private String queryRunLog(String sql) throws SQLException {
    try (Connection runLog =
        DriverManager.getConnection("jdbc:sqlite:" + project.resolve(".setwise/runs.db"))) {
      return JdbcStatements.queryString(runLog, sql);
    }
  }

  @Test
  void resumesPartialRun() throws IOException {
    runCommand("run", writeMapping("INSERT INTO second.parents VALUES (2), (3)"));
    runCommand("run", "--resume", project.resolve("partial.sql").toString());

    assertThat(queryRows("SELECT * FROM first.journal ORDER BY id"))
        .containsExactly("1,released", "2,released", "3,released");
    String seed = ",2026-01-02,2026-01-02 03:04:05.678901,true,0.5,\\x00ff";
    assertThat(queryRows("SELECT * FROM second.children ORDER BY id"))
        .containsExactly("1,1,größe,1.25" + seed, "2,2,größe,2.50" + seed, "3,3,größe,3.75" + seed);
  }

  @Test
  void recyclesRejectTable() throws IOException {
    Files.writeString(
        project.resolve("inbox/products.csv"), "id,name,price,sold_on\n1,oak,1.50,2026-01-31\n");
    runCommand("run", writeMapping("UPDATE first.product_rejects SET price = 2 WHERE id = 3"));
    runCommand("run", project.resolve("products.sql").toString());

    assertThat(queryRows("SELECT * FROM first.products ORDER BY id"))
        .containsExactly("1,oak,1.50,2026-01-31", "3,fir,2.00,2026-03-01");
    assertThat(queryRows("SELECT id, reject_check, reject_raw FROM first.product_rejects"))
        .containsExactly("2,fit,\"{\"\"price\"\":\"\"cheap\"\"}\"");
  }

  private String writeMapping(String sql) throws IOException {
    return Files.writeString(project.resolve("correction.sql"), sql).toString();
  }

  @Test
  void plansFromSnapshot() {
    try (Setwise setwise = Setwise.fromSnapshot(project.resolve("snapshot.json"))) {
      Plan plan =
          setwise.plan(
              "SELECT c.label, p.price FROM second.children c JOIN inbox.products p USING (id)");

      assertThat(plan.sites()).contains("second", "inbox");
      assertThat(plan.sqlAt("second").toString()).contains("\"label\"", "\"children\"");
    }
  }
}
