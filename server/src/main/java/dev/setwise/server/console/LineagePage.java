package dev.setwise.server.console;

import dev.setwise.planner.mapping.LineageGraph;
import dev.setwise.planner.query.Engine;
import dev.setwise.server.console.WebConsole.Page;
import dev.setwise.server.html.GraphBuilder;
import dev.setwise.server.html.TextLine;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.eclipse.elk.core.options.Direction;
import org.jspecify.annotations.Nullable;

/** Renders the table lineage graph from left to right, and the sources of each written column. */
final class LineagePage {
  private static final int MAX_LINE_LENGTH = 24;

  private LineagePage() {}

  /**
   * Renders the lineage of all {@code mappings} or, if {@code tableName} is not null, only its
   * upstream and downstream tables.
   */
  static Page of(Engine engine, List<Path> mappings, @Nullable String tableName) {
    LineageGraph fullLineage = LineageGraph.of(engine, mappings, Map.of());
    String table = tableName == null ? null : fullLineage.resolveTable(tableName);
    LineageGraph lineage = table == null ? fullLineage : fullLineage.filterByTable(table);
    Map<String, @Nullable Object> model = new HashMap<>();
    model.put("lineage", lineage);
    model.put(
        "problemsByMessage",
        lineage.problems().stream()
            .collect(
                Collectors.groupingBy(
                    LineageGraph.Problem::message, LinkedHashMap::new, Collectors.toList())));
    model.put("isFiltered", table != null);
    model.put("graph", layOutGraph(lineage, table));
    return new Page(
        table == null ? "Lineage" : "Lineage of " + table, "console/lineage.ftlh", model);
  }

  private static GraphBuilder.@Nullable Graph layOutGraph(
      LineageGraph lineage, @Nullable String selectedTable) {
    Map<String, String> cssClasses = new HashMap<>();
    lineage
        .flows()
        .forEach(flow -> cssClasses.put(flow.target(), flow.isView() ? "view color2" : "color0"));
    GraphBuilder graph = new GraphBuilder(Direction.RIGHT);
    for (String table : lineage.getTables()) {
      List<TextLine> lines = new ArrayList<>(TextLine.wrapText(table, MAX_LINE_LENGTH, "title"));
      String cssClass = cssClasses.getOrDefault(table, "source");
      if (lineage.unresolvedTables().containsKey(table)) {
        lines.add(new TextLine("unresolved", "bad"));
        cssClass = "unresolved";
      }
      graph.addNode(table, cssClass + (table.equals(selectedTable) ? " selected" : ""), lines);
    }
    Set<List<String>> edges = new HashSet<>();
    for (LineageGraph.DataFlow flow : lineage.flows()) {
      for (String source : flow.tables()) {
        if (edges.add(List.of(source, flow.target()))) {
          graph.addEdge(
              source, flow.target(), flow.problem() == null ? "flow" : "incomplete", List.of());
        }
      }
    }
    return graph.layOutGraph();
  }
}
