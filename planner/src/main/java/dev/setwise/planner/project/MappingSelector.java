package dev.setwise.planner.project;

import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.parser.SqlParserPos;

/** Evaluates selectors such as {@code +dm.sales+}, in which a name is a table or a mapping. */
record MappingSelector(MappingProject project, DependencyGraph graph, Path directory) {
  /** Returns the union of the mappings that {@code selectors} select, or all if there is none. */
  BitSet selectMappings(List<String> selectors) {
    BitSet selected = new BitSet();
    selected.set(0, project.mappings.size(), selectors.isEmpty());
    selectors.forEach(selector -> selected.or(evaluateSelector(selector)));
    return selected;
  }

  private BitSet evaluateSelector(String selector) {
    boolean addsUpstream = selector.startsWith("+");
    boolean addsDownstream = selector.endsWith("+");
    String name = selector.replaceAll("^\\+|\\+$", "");
    BitSet named = new BitSet();
    BitSet readers = new BitSet();
    project.mappings.forEach(
        mapping -> named.set(mapping.index(), listNames(mapping).contains(name)));
    if (named.isEmpty() && !name.isEmpty()) {
      SqlIdentifier table =
          new SqlIdentifier(List.of(name.replace("\"", "").split("\\.", 2)), SqlParserPos.ZERO);
      List<TableName> tables = project.resolver.resolveName(table);
      project.mappings.forEach(mapping ->
          readers.set(mapping.index(), tables.stream().anyMatch(mapping.usage()::readsTable)));
      // What writes a view's tables is upstream of the view.
      for (TableName source : addsUpstream ? project.resolver.expandViews(table) : tables) {
        project.findWriters(source).forEach(writer -> named.set(writer.mapping().index()));
      }
      if (addsDownstream) {
        tables.forEach(source ->
            project.findWriters(source).forEach(writer -> readers.set(writer.mapping().index())));
      }
    } else {
      readers.or(named);
    }
    BitSet selected = addsUpstream ? graph.findUpstream(named) : named;
    if (addsDownstream) {
      selected.or(graph.findDownstream(readers));
    }
    if (selected.isEmpty()) {
      throw new SetwiseException(
              SqlState.UNDEFINED_OBJECT,
              "--select " + selector + " matches no mapping in " + directory)
          .withHint(
              readers.isEmpty()
                  ? NameSuggester.suggestName(name, listAllNames())
                  : "No mapping writes "
                      + name
                      + ". Select those that read it with "
                      + name
                      + "+.");
    }
    return selected;
  }

  /** Returns the mapping's path and file name, with and without .sql, and its directories. */
  private Set<String> listNames(MappingProject.Mapping mapping) {
    Set<String> names = new HashSet<>();
    Path relativePath = directory.relativize(mapping.file());
    for (Path path :
        List.of(
            mapping.file(), relativePath, relativePath.getName(relativePath.getNameCount() - 1))) {
      names.add(path.toString());
      names.add(path.toString().replaceFirst("(?i)\\.sql$", ""));
    }
    for (Path parent = relativePath.getParent(); parent != null; parent = parent.getParent()) {
      names.add(parent.toString());
      names.add(parent + "/");
    }
    return names;
  }

  private Set<String> listAllNames() {
    Set<String> names = new TreeSet<>();
    for (MappingProject.Mapping mapping : project.mappings) {
      names.addAll(listNames(mapping));
      mapping.usage().writes().forEach(write -> names.add(write.table().label()));
    }
    return names;
  }
}
