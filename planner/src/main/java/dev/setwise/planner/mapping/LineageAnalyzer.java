package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Query;
import dev.setwise.core.catalog.ViewDefinition;
import dev.setwise.planner.dml.ColumnLineage;
import dev.setwise.planner.dml.WriteInput;
import dev.setwise.planner.load.LoadLineage;
import dev.setwise.planner.parse.SourceCollector;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;

/** Traces the values that one mapping writes to the stored columns that they derive from. */
public final class LineageAnalyzer {
  /** The source tables of each temp table, and of each variable under the key {@code :name}. */
  private final Map<String, Set<String>> sourceTablesByName = new HashMap<>();

  /**
   * The source columns of each temp table column, and of each variable under the key {@code :name}.
   */
  private final Map<String, Set<String>> sourceColumnsByName = new HashMap<>();

  /** Adds the flows of {@code statement}, which follows those analyzed so far, to {@code flows}. */
  public void analyzeStatement(BoundMappingStatement statement, List<LineageGraph.DataFlow> flows) {
    switch (statement.bound()) {
      case BoundStatement.Let(String variable, Query query) ->
          recordVariable(statement, query, _ -> ":" + variable);
      case BoundStatement.ForEach(String variable, Query query) -> {
        recordVariable(statement, query, index -> ":" + variable + "." + query.names().get(index));
        recordVariable(statement, query, _ -> ":" + variable);
      }
      case BoundStatement.CreateTempTable(String tableName, _) -> {
        sourceTablesByName.put(tableName, new TreeSet<>());
        sourceColumnsByName.keySet().removeIf(name -> name.startsWith(tableName + "."));
      }
      default -> {}
    }
    for (WriteInput writeInput : statement.writeInputs()) {
      ColumnLineage lineage = new ColumnLineage(writeInput.rows());
      SortedSet<String> tablesRead = findSourceTables(statement, lineage);
      tablesRead.remove(writeInput.target());
      Map<String, SortedSet<String>> writtenColumns = new LinkedHashMap<>();
      writeInput
          .columns()
          .forEach((column, value) ->
              writtenColumns.put(
                  column, resolveSources(lineage.findSourceNames(value), sourceColumnsByName)));
      if (statement.bound() instanceof BoundStatement.Load(var load, _)
          && writeInput.target().equals(load.target().label())) {
        LoadLineage.describeGeneratedColumns(load)
            .forEach((column, values) -> {
              SortedSet<String> sources =
                  writtenColumns.computeIfAbsent(column, _ -> new TreeSet<>());
              values.forEach(value ->
                  sources.addAll(
                      resolveSources(lineage.findSourceNames(value), sourceColumnsByName)));
            });
      }
      Set<String> tempTableSources = sourceTablesByName.get(writeInput.target());
      if (tempTableSources != null) {
        tempTableSources.addAll(tablesRead);
        writtenColumns.forEach((column, sources) ->
            sourceColumnsByName
                .computeIfAbsent(writeInput.target() + "." + column, name -> new TreeSet<>())
                .addAll(sources));
      } else {
        flows.add(
            new LineageGraph.DataFlow(
                writeInput.target(),
                statement.getTitle(),
                LineageTracer.formatPosition(statement.step().getPosition()),
                tablesRead,
                writtenColumns,
                false,
                null));
      }
    }
  }

  /**
   * Returns the stored tables behind {@code tables}, and behind the variables that {@code step}
   * passes to IDENTIFIER.
   */
  SortedSet<String> resolveSourceTables(MappingStep step, Set<String> tables) {
    Set<String> names = new HashSet<>(tables);
    SourceCollector.collectSources(step.node()).stream()
        .flatMap(source -> Stream.ofNullable(source.parameter()))
        .forEach(parameter -> names.add(":" + parameter.split("\\.", 2)[0]));
    return resolveSources(names, sourceTablesByName);
  }

  /** Adds source tables to a temp table, or to a variable under the name {@code :name}. */
  void addSourceTables(String name, Set<String> tables) {
    sourceTablesByName.computeIfAbsent(name, _ -> new TreeSet<>()).addAll(tables);
  }

  /** Returns the flow from the tables and views that a view reads into the view. */
  static LineageGraph.DataFlow analyzeView(
      ViewDefinition definition, MappingValidator.BoundView view) {
    Query query = view.query().query();
    ColumnLineage lineage = new ColumnLineage(query.rel());
    SortedSet<String> tablesRead = new TreeSet<>(view.viewNames());
    view.query().tables().forEach(table -> tablesRead.add(table.getQualifiedName()));
    Map<String, SortedSet<String>> columns = new LinkedHashMap<>();
    for (int i = 0; i < query.names().size(); i++) {
      columns.put(
          query.names().get(i),
          resolveSources(lineage.findSourceNames(query.outputs().get(i)), Map.of()));
    }
    String name = definition.getQualifiedName();
    return new LineageGraph.DataFlow(
        name, "VIEW " + name, definition.file(), tablesRead, columns, true, null);
  }

  private void recordVariable(
      BoundMappingStatement statement, Query query, Function<Integer, String> getVariableName) {
    ColumnLineage lineage = new ColumnLineage(query.rel());
    for (int i = 0; i < query.outputs().size(); i++) {
      sourceTablesByName.put(getVariableName.apply(i), findSourceTables(statement, lineage));
      sourceColumnsByName.put(
          getVariableName.apply(i),
          resolveSources(lineage.findSourceNames(query.outputs().get(i)), sourceColumnsByName));
    }
  }

  private SortedSet<String> findSourceTables(
      BoundMappingStatement statement, ColumnLineage lineage) {
    Set<String> tablesRead = new HashSet<>(lineage.getTables());
    statement.tables().forEach(table -> tablesRead.add(table.getQualifiedName()));
    tablesRead.addAll(statement.viewNames());
    statement.parameters().keySet().forEach(parameter -> tablesRead.add(":" + parameter));
    return resolveSourceTables(statement.step(), tablesRead);
  }

  private static SortedSet<String> resolveSources(
      Set<String> names, Map<String, Set<String>> sourcesByName) {
    SortedSet<String> storedNames = new TreeSet<>();
    for (String name : names) {
      storedNames.addAll(
          sourcesByName.getOrDefault(name, name.startsWith(":") ? Set.of() : Set.of(name)));
    }
    return storedNames;
  }
}
