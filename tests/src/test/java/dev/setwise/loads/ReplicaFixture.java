package dev.setwise.loads;

import dev.setwise.core.error.Notice;
import dev.setwise.planner.Session;
import dev.setwise.planner.query.StatementResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Base class whose tests each have empty databases, and schemas that do not exist yet. */
abstract class ReplicaFixture {
  TestWarehouse warehouse;

  @BeforeEach
  void openWarehouse(@TempDir Path homeDirectory) throws IOException {
    warehouse = new TestWarehouse(homeDirectory);
    // Only the command line reads the changed topology.
    Files.writeString(
        warehouse.getTopologyFile(),
        Files.readString(warehouse.getTopologyFile())
            .replace(
                "main: {",
                "main: {fresh: pg.fresh, maria_new: maria.%s, ".formatted(getNewDatabase())));
  }

  private String getNewDatabase() {
    return warehouse.mariadb.name() + "_new";
  }

  @AfterEach
  void closeWarehouse() {
    try (var _ = warehouse) {
      warehouse.executeDirectly("maria", "DROP DATABASE IF EXISTS " + getNewDatabase());
    }
  }

  /** Runs {@code sql} as a mapping, with CSV output. */
  TestWarehouse.CommandOutput runMapping(String sql, String... options) {
    List<String> arguments = new ArrayList<>(List.of(options));
    arguments.addAll(
        List.of("--format", "csv", warehouse.writeFile("mapping.sql", sql).toString()));
    TestWarehouse.CommandOutput output =
        warehouse.runCommand("run", arguments.toArray(String[]::new));
    TestWarehouse.ENGINES.forEach(
        site -> warehouse.engine.getContext().getSite(site).invalidateMetadata());
    return output;
  }

  /** Executes {@code sql}, and returns the messages of its notices. */
  List<String> collectNotices(String sql) {
    try (Session session = warehouse.openSession();
        StatementResult result = session.executeStatements(sql, Map.of())) {
      return result.getNotices().stream().map(Notice::message).toList();
    }
  }
}
