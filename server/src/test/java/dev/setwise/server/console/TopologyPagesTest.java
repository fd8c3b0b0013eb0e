package dev.setwise.server.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.core.catalog.SessionScope;
import dev.setwise.planner.query.Engine;
import dev.setwise.server.html.PageRenderer;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TopologyPagesTest {
  @Test
  void rendersViewsWithDescriptionsColumnsAndErrors(@TempDir Path directory) throws IOException {
    Files.createDirectories(directory.resolve("views/sales"));
    Files.writeString(
        directory.resolve("views/sales/top.sql"), "-- The <best>\nSELECT 1 AS revenue");
    Path topology =
        Files.writeString(
            directory.resolve("setwise.yaml"),
            "{servers: {s: {path: .}}, contexts: {c: {inbox: s}}, views: views}");

    Files.writeString(directory.resolve("views/sales/broken.sql"), "SELECT typo");
    try (Engine engine = new Engine(Topology.loadFile(topology, _ -> null).openContext(null))) {
      TopologyPages pages = new TopologyPages(engine.getContext(), new SchemaProbes());
      assertThat(renderPage(pages.renderOverview())).contains(">sales</a>");
      assertThat(renderPage(pages.renderSchema("sales"))).contains(">top</a>", "The &lt;best&gt;");
      assertThat(renderPage(pages.renderTable("sales", "top")))
          .contains("integer", "SELECT 1 AS revenue");
      assertThat(renderPage(pages.renderTable("sales", "broken"))).contains("broken.sql:1:8");

      SessionScope scope = new SessionScope("ana", false, List.of("sales"), null, null);
      TopologyPages grantedPages =
          new TopologyPages(
              new Engine(engine.getContext().withScope(scope)).getContext(), new SchemaProbes());
      assertThat(renderPage(grantedPages.renderTable("sales", "top")))
          .contains("revenue")
          .doesNotContain("SELECT");
      assertThat(renderPage(grantedPages.renderTable("sales", "broken"))).doesNotContain("typo");
    }
  }

  private static String renderPage(WebConsole.Page page) {
    Map<String, Object> model = new HashMap<>(page.model());
    model.put("context", "c");
    return PageRenderer.renderPage(page.title(), page.template(), model);
  }
}
