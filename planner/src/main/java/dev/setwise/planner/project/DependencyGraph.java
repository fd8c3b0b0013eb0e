package dev.setwise.planner.project;

import dev.setwise.core.error.SqlState;
import dev.setwise.planner.project.MappingProject.Mapping;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.StringJoiner;

/**
 * The dependencies among a project's mappings. A set of mappings is a {@link BitSet} of their
 * indexes.
 *
 * <p>Edges are added in three phases. A certain read of another mapping's target must follow it, so
 * a cycle of those is an error. Preferred edges are added unless they would close a cycle. The
 * order is then fixed, and the remaining conflicts follow it, so that it determines the result
 * whatever the number of jobs.
 */
final class DependencyGraph {
  private final MappingProject project;
  private final List<Mapping> mappings;

  /** For each mapping, the mappings whose tables it reads or needs. */
  private final List<BitSet> upstream = new ArrayList<>();

  private final List<BitSet> downstream = new ArrayList<>();

  /** For each mapping, those that must have succeeded. A superset of {@link #upstream}. */
  private final List<BitSet> prerequisites = new ArrayList<>();

  /** For each mapping, those that must have ended. A superset of {@link #prerequisites}. */
  private final List<BitSet> predecessors = new ArrayList<>();

  private final List<Mapping> order;

  DependencyGraph(MappingProject project) {
    this.project = project;
    this.mappings = project.mappings;
    for (int i = 0; i < mappings.size(); i++) {
      List.of(upstream, downstream, prerequisites, predecessors)
          .forEach(sets -> sets.add(new BitSet()));
    }
    mappings.forEach(this::addRequiredEdges);
    requireNoCycle();
    mappings.forEach(mapping -> addPreferredEdges(mapping, findDefiners(mapping)));
    mappings.forEach(mapping -> addPreferredEdges(mapping, findProbableSources(mapping)));
    order = sortTopologically();
    addConflictEdges();
  }

  /** Returns all mappings in dependency order. Ties are broken by name. */
  List<Mapping> getOrder() {
    return order;
  }

  BitSet getPrerequisites(Mapping mapping) {
    return prerequisites.get(mapping.index());
  }

  BitSet getPredecessors(Mapping mapping) {
    return predecessors.get(mapping.index());
  }

  /** Returns {@code start} and all that is upstream of it. */
  BitSet findUpstream(BitSet start) {
    return findReachable(start, upstream);
  }

  /** Returns {@code start} and all that is downstream of it. */
  BitSet findDownstream(BitSet start) {
    return findReachable(start, downstream);
  }

  private static BitSet findReachable(BitSet start, List<BitSet> edges) {
    BitSet reached = new BitSet();
    for (BitSet pending = (BitSet) start.clone(); !pending.isEmpty(); pending.andNot(reached)) {
      int index = pending.nextSetBit(0);
      reached.set(index);
      pending.or(edges.get(index));
    }
    return reached;
  }

  private void addEdge(int sourceIndex, Mapping reader) {
    upstream.get(reader.index()).set(sourceIndex);
    downstream.get(sourceIndex).set(reader.index());
  }

  private void addRequiredEdges(Mapping reader) {
    listRequiredSources(reader).forEach(writer -> addEdge(writer.mapping().index(), reader));
  }

  /**
   * Returns the writes of others that {@code reader} certainly reads, except to its own targets.
   */
  private List<MappingProject.Writer> listRequiredSources(Mapping reader) {
    return reader.usage().reads().stream()
        .filter(TableUsage.Read::isCertain)
        .flatMap(read -> project.findWriters(read.table()).stream())
        .filter(writer -> !reader.usage().writesTable(writer.write().table()))
        .toList();
  }

  /** Returns the mappings that create or alter a target or a schema of {@code mapping}. */
  private BitSet findDefiners(Mapping mapping) {
    BitSet definers = new BitSet();
    for (TableUsage.Write write : mapping.usage().writes()) {
      List<MappingProject.Writer> definitions =
          project.findWriters(write.table()).stream()
              .filter(writer -> writer.write().effect() == TableUsage.Effect.DEFINITION)
              .toList();
      // Several mappings that define one table run in name order.
      if (definitions.stream().noneMatch(writer -> writer.mapping().index() == mapping.index())) {
        definitions.forEach(writer -> definers.set(writer.mapping().index()));
      }
    }
    for (Mapping other : mappings) {
      for (TableName.Location schema : other.usage().createdSchemas()) {
        if (mapping.usage().usesSchema(schema)
            && !mapping.usage().createdSchemas().contains(schema)) {
          definers.set(other.index());
        }
      }
    }
    return definers;
  }

  /**
   * Returns the writers of what {@code reader} only may read, and the other writers of its own
   * targets if it alone derives another table from them.
   */
  private BitSet findProbableSources(Mapping reader) {
    BitSet sources = new BitSet();
    for (TableUsage.Read read : reader.usage().reads()) {
      for (MappingProject.Writer writer : project.findWriters(read.table())) {
        TableName table = writer.write().table();
        if (!reader.usage().writesTable(table)
            || (read.feedsOtherTable() && !writer.mapping().usage().feedsOtherTableFrom(table))) {
          sources.set(writer.mapping().index());
        }
      }
    }
    return sources;
  }

  private void addPreferredEdges(Mapping mapping, BitSet sources) {
    sources.andNot(upstream.get(mapping.index()));
    sources.clear(mapping.index());
    if (!sources.isEmpty()) {
      sources.andNot(findDownstream(downstream.get(mapping.index())));
      sources.stream().forEach(source -> addEdge(source, mapping));
    }
  }

  /** Returns the mappings in order, without those that are in a cycle or downstream of one. */
  private List<Mapping> sortTopologically() {
    int[] pendingCounts = upstream.stream().mapToInt(BitSet::cardinality).toArray();
    BitSet ready = new BitSet();
    mappings.forEach(mapping -> ready.set(mapping.index(), pendingCounts[mapping.index()] == 0));
    List<Mapping> sorted = new ArrayList<>();
    while (!ready.isEmpty()) {
      int index = ready.nextSetBit(0);
      ready.clear(index);
      sorted.add(mappings.get(index));
      downstream.get(index).stream()
          .forEach(reader -> ready.set(reader, --pendingCounts[reader] == 0));
    }
    return sorted;
  }

  private void requireNoCycle() {
    BitSet unsorted = new BitSet();
    unsorted.set(0, mappings.size());
    sortTopologically().forEach(mapping -> unsorted.clear(mapping.index()));
    if (unsorted.isEmpty()) {
      return;
    }
    // Each unsorted mapping has an unsorted source, so following the sources repeats a mapping.
    SequencedMap<Integer, MappingProject.Writer> sourceByReader = new LinkedHashMap<>();
    int index = unsorted.nextSetBit(0);
    while (!sourceByReader.containsKey(index)) {
      MappingProject.Writer source =
          listRequiredSources(mappings.get(index)).stream()
              .filter(writer -> unsorted.get(writer.mapping().index()))
              .findFirst()
              .orElseThrow();
      sourceByReader.put(index, source);
      index = source.mapping().index();
    }
    StringJoiner path = new StringJoiner(" -> ");
    for (Map.Entry<Integer, MappingProject.Writer> edge : sourceByReader.reversed().entrySet()) {
      path.add(edge.getValue().mapping().file().toString())
          .add(edge.getValue().write().table().label());
      if (edge.getKey() == index) {
        break;
      }
    }
    throw new SetwiseException(
            SqlState.INVALID_RECURSION,
            "the mappings have a dependency cycle: "
                + path.add(mappings.get(index).file().toString()))
        .withHint(
            "Move the statements of the cycle into one mapping, or name the files in the order in which they run.");
  }

  /** Orders the mappings that write one table, and those that share a schema with native SQL. */
  private void addConflictEdges() {
    BitSet earlier = new BitSet();
    List<Mapping> earlierNativeSql = new ArrayList<>();
    for (Mapping mapping : order) {
      BitSet required = getPrerequisites(mapping);
      required.or(upstream.get(mapping.index()));
      for (TableUsage.Write write : mapping.usage().writes()) {
        boolean needsEarlierWrites =
            write.effect() != TableUsage.Effect.OTHER || mapping.usage().readsTable(write.table());
        for (MappingProject.Writer writer : project.findWriters(write.table())) {
          // Repeating a failed removal later would delete the rows of this mapping.
          boolean isRequired =
              needsEarlierWrites || writer.write().effect() != TableUsage.Effect.OTHER;
          (isRequired ? required : getPredecessors(mapping)).set(writer.mapping().index());
        }
      }
      boolean hasNativeSql = !mapping.usage().nativeSqlSchemas().isEmpty();
      for (Mapping other : hasNativeSql ? mappings : earlierNativeSql) {
        if (mapping.usage().nativeSqlSchemas().stream().anyMatch(other.usage()::usesSchema)
            || other.usage().nativeSqlSchemas().stream().anyMatch(mapping.usage()::usesSchema)) {
          required.set(other.index());
        }
      }
      required.and(earlier);
      getPredecessors(mapping).and(earlier);
      getPredecessors(mapping).or(required);
      earlier.set(mapping.index());
      if (hasNativeSql) {
        earlierNativeSql.add(mapping);
      }
    }
    // A preferred edge that was dropped leaves a reader before a writer, which must not overlap it.
    for (Mapping reader : order) {
      earlier.clear(reader.index());
      BitSet laterWriters = findProbableSources(reader);
      laterWriters.and(earlier);
      laterWriters.stream().forEach(writer -> predecessors.get(writer).set(reader.index()));
    }
  }
}
