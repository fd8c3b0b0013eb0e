package dev.setwise.planner.mapping;

import dev.setwise.core.catalog.CatalogSchema;
import dev.setwise.core.catalog.PhysicalSchema;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.bind.TableResolver;
import dev.setwise.planner.mapping.LineageGraph.DataFlow;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.CommandNode;
import dev.setwise.planner.parse.DdlCommand;
import dev.setwise.planner.parse.ReplicateCommand;
import dev.setwise.planner.parse.SourceCollector;
import dev.setwise.planner.parse.SourceCollector.Source;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/** Names the nodes of a lineage graph: the tables of unbound statements, and the files. */
final class LineageNameResolver {
  /** Matches the name of a file that can also be referenced by its stem, which is group 1. */
  private static final Pattern FILE_NAME =
      Pattern.compile("(?is)(.+)\\.(csv|psv|tsv|tab|jsonl|ndjson|parquet|xlsx)(\\.(gz|zst|zip))?");

  private final Context context;
  private final Map<String, SetwiseException> tableErrors = new HashMap<>();

  /** The error of each schema whose server has failed, so that it is contacted only once. */
  private final Map<String, SetwiseException> schemaErrors = new HashMap<>();

  private final Set<String> tempTableNames = new HashSet<>();

  /** The parse tree of each subplan and temp view of the current mapping. */
  private final Map<String, SqlNode> definitionsByName = new HashMap<>();

  LineageNameResolver(Context context) {
    this.context = context;
  }

  void setMapping(ParsedMapping mapping) {
    tempTableNames.clear();
    definitionsByName.clear();
    for (MappingStep step : mapping.getAllSteps()) {
      switch (step.getCommand()) {
        case Command.CreateSubplan subplan ->
            definitionsByName.put(SourceCollector.foldName(subplan.name()), step.node());
        case DdlCommand.CreateTempView view ->
            definitionsByName.put(SourceCollector.foldName(view.name()), step.node());
        case Command.CreateTable create when create.temporary() ->
            tempTableNames.add(SourceCollector.foldName(create.table()));
        case DdlCommand.DefineTable create when create.temporary() ->
            tempTableNames.add(SourceCollector.foldName(create.table()));
        case null, default -> {}
      }
    }
  }

  boolean isTempTable(SqlIdentifier name) {
    return name.isSimple() && tempTableNames.contains(SourceCollector.foldName(name));
  }

  /** Returns the error of each table that could not be resolved. */
  Map<String, SetwiseException> getTableErrors() {
    return tableErrors;
  }

  /**
   * Returns the tables and temp tables that {@code statement}, which has {@code bindError}, reads.
   * {@code values} are those of the variables and parameters.
   */
  SortedSet<String> findSources(
      SqlNode statement,
      SetwiseException bindError,
      Map<String, ? extends @Nullable Object> values) {
    SortedSet<String> tables = new TreeSet<>();
    if (statement instanceof CommandNode node
        && node.getCommand() instanceof ReplicateCommand replicate) {
      tables.add(replicate.source().names.getFirst() + ".*");
    }
    Set<String> expandedNames = new HashSet<>();
    for (List<Source> pending = new ArrayList<>(SourceCollector.collectSources(statement));
        !pending.isEmpty(); ) {
      Source source = pending.removeLast();
      SqlIdentifier name = source.name();
      SqlNode definition =
          name.isSimple() ? definitionsByName.get(SourceCollector.foldName(name)) : null;
      if (source.parameter() != null && values.get(source.parameter()) instanceof String table) {
        tables.add(resolveName(name.setName(name.names.size() - 1, table)));
      } else if (source.parameter() != null) {
        String label = formatName(name, "IDENTIFIER(:" + source.parameter() + ")");
        tableErrors.put(label, bindError);
        tables.add(label);
      } else if (definition != null) {
        if (expandedNames.add(SourceCollector.foldName(name))) {
          pending.addAll(SourceCollector.collectSources(definition));
        }
      } else if (isTempTable(name)) {
        tables.add(name.getSimple());
      } else {
        String label = resolveName(name);
        SetwiseException error = tableErrors.get(label);
        // A name outside the schemas may be that of a table function, or of its argument.
        if (error == null
            || findSchema(name) != null
            || error.getMessage().equals(bindError.getMessage())) {
          tables.add(label);
        }
      }
    }
    return tables;
  }

  /** Returns the qualified name of a table, and records the error if it cannot be resolved. */
  String resolveName(SqlIdentifier name) {
    CatalogSchema schema = findSchema(name);
    SetwiseException error = schema == null ? null : schemaErrors.get(schema.getName());
    if (error == null) {
      try {
        return new TableResolver(context).resolveTable(name).getFirst().getQualifiedName();
      } catch (SetwiseException e) {
        error = e;
        if (schema != null && LineageGraph.isServerFailure(e)) {
          schemaErrors.put(schema.getName(), e);
        }
      }
    }
    String label = formatName(name, name.names.getLast());
    tableErrors.put(label, error);
    return label;
  }

  /** Throws the error of a server that has already failed, if {@code step} names a table of it. */
  void checkServers(MappingStep step) {
    if (schemaErrors.isEmpty()) {
      return;
    }
    List<SqlIdentifier> tables =
        new ArrayList<>(
            step.node() instanceof CommandNode node ? node.getCommand().targets() : List.of());
    SourceCollector.collectSources(step.node()).forEach(source -> tables.add(source.name()));
    for (SqlIdentifier table : tables) {
      CatalogSchema schema = findSchema(table);
      SetwiseException error = schema == null ? null : schemaErrors.get(schema.getName());
      if (error != null) {
        throw error;
      }
    }
  }

  private @Nullable CatalogSchema findSchema(SqlIdentifier name) {
    List<CatalogSchema> matches =
        name.isSimple()
            ? List.of()
            : Identifier.of(name, 0)
                .findMatches(context.getCatalog().listUserSchemas(), CatalogSchema::getName);
    return matches.isEmpty() ? null : matches.getFirst();
  }

  private String formatName(SqlIdentifier name, String table) {
    CatalogSchema schema = findSchema(name);
    return name.isSimple()
        ? table
        : (schema == null ? name.names.getFirst() : schema.getName()) + "." + table;
  }

  /** Maps each file name of {@code flows} to its stem, if they also reference that file by it. */
  Map<String, String> findFileAliases(List<DataFlow> flows) {
    SortedSet<String> tables = DataFlow.listTables(flows);
    Map<String, List<String>> fileNamesByStem = new HashMap<>();
    for (String table : tables) {
      Matcher fileName = FILE_NAME.matcher(table);
      if (fileName.matches() && tables.contains(fileName.group(1))) {
        fileNamesByStem.computeIfAbsent(fileName.group(1), _ -> new ArrayList<>()).add(table);
      }
    }
    Map<String, String> aliases = new HashMap<>();
    fileNamesByStem.forEach((stem, fileNames) -> {
      List<String> matches =
          selectFilesOfStem(
              stem, fileNames, flows.stream().anyMatch(flow -> flow.target().equals(stem)));
      if (matches.size() == 1) {
        aliases.put(matches.getFirst(), stem);
      }
    });
    return aliases;
  }

  /** Returns those of {@code fileNames} that {@code stem} denotes, or will after a run. */
  private List<String> selectFilesOfStem(String stem, List<String> fileNames, boolean isWritten) {
    for (CatalogSchema schema : context.getCatalog().listUserSchemas()) {
      String prefix = schema.getName() + ".";
      if (stem.startsWith(prefix) && !schema.hasOnlyViews()) {
        try {
          PhysicalSchema directory = schema.getFirstPhysicalSchema();
          if (!directory.getSite().getProfile().isFileSite()) {
            break;
          } else if (hasFile(directory, stem.substring(prefix.length()))) {
            return fileNames.stream()
                .filter(name -> hasFile(directory, name.substring(prefix.length())))
                .toList();
          }
        } catch (SetwiseException unavailable) {
          // A directory that does not exist yet has no files.
        }
        // A new file without an extension is written as CSV.
        return fileNames.stream().filter(name -> !isWritten || name.equals(stem + ".csv")).toList();
      }
    }
    return List.of();
  }

  private static boolean hasFile(PhysicalSchema directory, String name) {
    return directory
        .getSite()
        .findTableNamesIgnoringCase(directory.getPhysicalSchema(), name)
        .contains(name);
  }
}
