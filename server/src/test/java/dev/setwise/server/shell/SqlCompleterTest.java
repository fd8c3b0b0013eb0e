package dev.setwise.server.shell;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.planner.query.Engine;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SqlCompleterTest {
  @Test
  void completesViewsAndTheirColumns(@TempDir Path directory) throws IOException {
    Files.createDirectories(directory.resolve("views/sales"));
    Files.writeString(
        directory.resolve("views/sales/top.sql"), "-- The <best>\nSELECT 1 AS revenue");
    Path topology =
        Files.writeString(
            directory.resolve("setwise.yaml"),
            "{servers: {s: {path: .}}, contexts: {c: {inbox: s}}, views: views}");

    try (Engine engine = new Engine(Topology.loadFile(topology, _ -> null).openContext(null))) {
      SqlCompleter completer = new SqlCompleter(engine::getContext, List.of());
      assertThat(completer.findCandidates("SELECT * FROM sa", "sa")).contains("sales.");
      assertThat(completer.findCandidates("SELECT * FROM sales.", "sales."))
          .containsExactly("sales.top");
      assertThat(completer.findCandidates("SELECT t. FROM sales.top t", "t."))
          .containsExactly("t.revenue");
    }
  }
}
