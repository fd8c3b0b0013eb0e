package dev.setwise.planner.mapping;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.dml.ColumnLineage;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.spi.SetwiseException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The table and column lineage of a set of mappings and of the context's views. Temp tables and
 * temp views are resolved to their sources.
 *
 * @param problems the mappings, statements and views that cannot be bound
 * @param unresolvedTables the reason for each table that is missing, unreachable or unnamed
 * @param aliases maps a file name to the table that is also referenced by the file's stem
 */
public record LineageGraph(
    List<LineageGraph.DataFlow> flows,
    List<LineageGraph.Problem> problems,
    Map<String, String> unresolvedTables,
    Map<String, String> aliases) {
  /**
   * The data flow of one statement into one table, or of a view's query into the view.
   *
   * @param sourcePosition the mapping's file and line
   * @param tables all tables and views that it reads, including those used only to filter, join or
   *     check
   * @param columns for each written column, the stored columns that its value is computed from
   * @param problem why the statement cannot be bound, which leaves its columns incomplete; or null
   */
  public record DataFlow(
      String target,
      String statement,
      String sourcePosition,
      SortedSet<String> tables,
      Map<String, SortedSet<String>> columns,
      boolean isView,
      @Nullable String problem) {
    static SortedSet<String> listTables(List<DataFlow> flows) {
      SortedSet<String> tables = new TreeSet<>();
      for (DataFlow flow : flows) {
        tables.add(flow.target);
        tables.addAll(flow.tables);
      }
      return tables;
    }

    /** Applies {@code aliases}, and merges the iterations of each statement in a loop. */
    static List<DataFlow> mergeFlows(List<DataFlow> flows, Map<String, String> aliases) {
      Map<List<String>, DataFlow> flowsByKey = new LinkedHashMap<>();
      for (DataFlow flow : flows) {
        String target = aliases.getOrDefault(flow.target, flow.target);
        flowsByKey.compute(
            List.of(target, flow.sourcePosition, flow.statement.split(" ", 2)[0]),
            (_, previous) -> flow.mergeInto(target, previous, aliases));
      }
      return List.copyOf(flowsByKey.values());
    }

    private DataFlow mergeInto(
        String targetName, @Nullable DataFlow previous, Map<String, String> aliases) {
      SortedSet<String> mergedTables = previous == null ? new TreeSet<>() : previous.tables;
      Map<String, SortedSet<String>> mergedColumns =
          previous == null ? new LinkedHashMap<>() : previous.columns;
      tables.forEach(table -> mergedTables.add(aliases.getOrDefault(table, table)));
      mergedTables.remove(targetName);
      columns.forEach((column, sources) ->
          mergedColumns
              .computeIfAbsent(column, _ -> new TreeSet<>())
              .addAll(sources.stream().map(source -> renameColumn(source, aliases)).toList()));
      return new DataFlow(
          targetName,
          previous == null || previous.problem != null ? statement : previous.statement,
          sourcePosition,
          mergedTables,
          mergedColumns,
          isView,
          problem != null || previous == null ? problem : previous.problem);
    }

    private static String renameColumn(String qualifiedColumn, Map<String, String> aliases) {
      for (Map.Entry<String, String> alias : aliases.entrySet()) {
        if (qualifiedColumn.startsWith(alias.getKey() + ".")) {
          return alias.getValue() + qualifiedColumn.substring(alias.getKey().length());
        }
      }
      return qualifiedColumn;
    }
  }

  /**
   * A part of the graph that is not fully traced.
   *
   * @param isError false if a run may succeed nevertheless
   */
  public record Problem(String sourcePosition, String message, boolean isError) {}

  public static LineageGraph of(
      Engine engine, List<Path> mappings, Map<String, ? extends @Nullable Object> parameters) {
    LineageTracer tracer = new LineageTracer(engine, parameters);
    mappings.forEach(tracer::traceMapping);
    engine.getContext().getCatalog().getViews().readAllViews().forEach(tracer::traceView);
    return tracer.buildGraph();
  }

  /** Returns whether {@code error} would recur, perhaps slowly, for any table of its server. */
  public static boolean isServerFailure(SetwiseException error) {
    return error.sqlState().matches("(08|28|3D|53).*|57P03");
  }

  /** Returns the labels of the tables that {@code rel} scans. */
  static Set<String> findScannedTables(Rel rel) {
    return new ColumnLineage(rel).getTables();
  }

  public SortedSet<String> getTables() {
    return DataFlow.listTables(flows);
  }

  /** Returns the table of the graph that {@code name} denotes, or fails with 42P01. */
  public String resolveTable(String name) {
    Set<String> knownNames = getTables();
    knownNames.addAll(aliases.keySet());
    Identifier unquotedName =
        new Identifier(knownNames.contains(name) ? name : name.replace("\"", ""), false);
    List<String> matches = unquotedName.findMatches(knownNames);
    if (matches.isEmpty()) {
      throw new SetwiseException(
              SqlState.UNDEFINED_TABLE, "no mapping reads or writes table " + name)
          .withHint(NameSuggester.suggestName(name, getTables()));
    }
    return aliases.getOrDefault(matches.getFirst(), matches.getFirst());
  }

  /** Returns the flows that are transitively upstream or downstream of the table {@code name}. */
  public LineageGraph filterByTable(String name) {
    String table = resolveTable(name);
    Set<DataFlow> upstream =
        findReachableFlows(table, flow -> Set.of(flow.target), DataFlow::tables);
    Set<DataFlow> downstream =
        findReachableFlows(table, DataFlow::tables, flow -> Set.of(flow.target));
    return new LineageGraph(
        flows.stream()
            .filter(flow -> upstream.contains(flow) || downstream.contains(flow))
            .toList(),
        problems,
        unresolvedTables,
        aliases);
  }

  private Set<DataFlow> findReachableFlows(
      String startTable,
      Function<DataFlow, Set<String>> getEntryTables,
      Function<DataFlow, Set<String>> getExitTables) {
    Set<DataFlow> reached = new HashSet<>();
    for (Deque<String> pending = new ArrayDeque<>(List.of(startTable)); !pending.isEmpty(); ) {
      String table = pending.pop();
      for (DataFlow flow : flows) {
        if (getEntryTables.apply(flow).contains(table) && reached.add(flow)) {
          pending.addAll(getExitTables.apply(flow));
        }
      }
    }
    return reached;
  }

  private SortedSet<String> findDownstreamTables(String table) {
    return flows.stream()
        .filter(flow -> flow.tables.contains(table))
        .map(DataFlow::target)
        .collect(Collectors.toCollection(TreeSet::new));
  }

  public String toText() {
    List<String> lines = new ArrayList<>();
    for (String table : getTables()) {
      lines.add(table);
      if (unresolvedTables.containsKey(table)) {
        lines.add("  unresolved: " + unresolvedTables.get(table));
      }
      for (DataFlow flow : flows) {
        if (flow.target.equals(table)) {
          lines.add(
              (flow.isView ? "  defined by " : "  written by ")
                  + flow.statement
                  + " ("
                  + flow.sourcePosition
                  + ")"
                  + (flow.tables.isEmpty() ? "" : " from " + String.join(", ", flow.tables)));
          if (flow.problem != null) {
            lines.add("    not fully traced: " + flow.problem);
          }
          flow.columns.forEach((column, sources) ->
              lines.add(
                  "    "
                      + column
                      + " <- "
                      + (sources.isEmpty() ? "(no column)" : String.join(", ", sources))));
        }
      }
      if (!findDownstreamTables(table).isEmpty()) {
        lines.add("  feeds " + String.join(", ", findDownstreamTables(table)));
      }
    }
    return lines.stream()
        .map(line -> DisplayFormatter.escapeControlCharacters(line) + "\n")
        .collect(Collectors.joining());
  }

  public String toJson() {
    ObjectNode root = new ObjectMapper().createObjectNode();
    ArrayNode flowNodes = root.putArray("flows");
    for (DataFlow flow : flows) {
      ObjectNode node =
          flowNodes
              .addObject()
              .put("target", flow.target)
              .put("statement", flow.statement)
              .put("mapping", flow.sourcePosition);
      flow.tables.forEach(node.putArray("sources")::add);
      ObjectNode columns = node.putObject("columns");
      flow.columns.forEach((column, sources) -> sources.forEach(columns.putArray(column)::add));
      if (flow.problem != null) {
        node.put("problem", flow.problem);
      }
    }
    ObjectNode unresolvedNodes = root.putObject("unresolved");
    getTables().stream()
        .filter(unresolvedTables::containsKey)
        .forEach(table -> unresolvedNodes.put(table, unresolvedTables.get(table)));
    return root.toPrettyString() + "\n";
  }

  /**
   * Returns the graph in Graphviz DOT format, with a node for each table and an edge for each
   * mapping.
   */
  public String toDot() {
    Set<String> lines = new LinkedHashSet<>();
    getTables()
        .forEach(table ->
            lines.add(
                "  "
                    + quoteName(table)
                    + (unresolvedTables.containsKey(table)
                        ? " [style=dashed, color=red];\n"
                        : ";\n")));
    for (DataFlow flow : flows) {
      flow.tables.forEach(source ->
          lines.add(
              "  "
                  + quoteName(source)
                  + " -> "
                  + quoteName(flow.target)
                  + " [label="
                  + quoteName(flow.sourcePosition)
                  + "];\n"));
    }
    return "digraph lineage {\n  rankdir=LR;\n  node [shape=box];\n"
        + String.join("", lines)
        + "}\n";
  }

  private static String quoteName(String name) {
    return '"'
        + DisplayFormatter.escapeControlCharacters(name).replace("\\", "\\\\").replace("\"", "\\\"")
        + '"';
  }
}
