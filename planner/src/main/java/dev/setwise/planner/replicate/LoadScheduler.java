package dev.setwise.planner.replicate;

import static dev.setwise.core.type.Identifiers.quoteName;

import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.type.Identifiers;
import dev.setwise.planner.dml.TargetLocation;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/**
 * Orders the loads of a replication so that they satisfy the foreign keys between the replicas.
 *
 * <p>The first pass loads parents before their children, and retains the rows that a child still
 * references. The second pass deletes those rows, children first.
 */
final class LoadScheduler {
  private static final String CHILD_ALIAS = "setwise_child";

  private final Map<String, ReplicaTable> tables = new LinkedHashMap<>();

  /** The foreign key columns between two different replicas. */
  private final List<ForeignKey> foreignKeys = new ArrayList<>();

  private final Set<String> visitedNames = new HashSet<>();
  private final List<ReplicaTable> parentsFirst = new ArrayList<>();

  LoadScheduler(List<ReplicaTable> replicaTables, TargetLocation schema) {
    replicaTables.forEach(table -> tables.put(table.getName(), table));
    for (ReplicaTable table : replicaTables) {
      if (table.target() != null && table.target().tableReference() != null) {
        schema.site().listForeignKeys(schema.schema(), table.getName(), false).stream()
            .filter(key ->
                key.parent().schema().equals(key.child().schema())
                    && !key.parent().table().equals(table.getName())
                    && tables.containsKey(key.parent().table()))
            .forEach(foreignKeys::add);
      }
    }
    tables.keySet().forEach(this::addAfterParents);
  }

  private void addAfterParents(String name) {
    if (visitedNames.add(name)) {
      foreignKeys.stream()
          .filter(key -> key.child().table().equals(name))
          .forEach(key -> addAfterParents(key.parent().table()));
      parentsFirst.add(Objects.requireNonNull(tables.get(name)));
    }
  }

  List<GeneratedStatement> scheduleLoads() {
    List<GeneratedStatement> loads = new ArrayList<>();
    parentsFirst.forEach(table -> loads.add(table.createLoad(writeIsUnreferenced(table))));
    parentsFirst.reversed().stream()
        .filter(table -> !listIncomingKeys(table).isEmpty())
        .forEach(table -> loads.add(table.createLoad("")));
    // If the source has an orphan, deleting its parent has cascaded. Writing it again fails.
    for (ReplicaTable table : parentsFirst) {
      if (foreignKeys.stream()
          .anyMatch(
              key -> key.changesChildOnDelete() && key.child().table().equals(table.getName()))) {
        loads.add(table.createLoad(""));
      }
    }
    return loads;
  }

  private List<ForeignKey> listIncomingKeys(ReplicaTable parent) {
    return foreignKeys.stream()
        .filter(key -> key.parent().table().equals(parent.getName()))
        .toList();
  }

  /**
   * Writes the condition that no replica references a row of {@code parent}, or an empty string.
   * Unnamed constraints are indistinguishable, so each of their columns is tested separately.
   */
  private String writeIsUnreferenced(ReplicaTable parent) {
    Map<List<String>, StringJoiner> subqueries = new LinkedHashMap<>();
    for (ForeignKey key : listIncomingKeys(parent)) {
      String child = key.child().table();
      String prefix =
          "NOT EXISTS (SELECT 1 FROM %s AS %s WHERE "
              .formatted(Identifiers.quoteQualifiedName(parent.targetSchema(), child), CHILD_ALIAS);
      subqueries
          .computeIfAbsent(
              List.of(
                  child, key.name() == null || key.name().isEmpty() ? key.toString() : key.name()),
              _ -> new StringJoiner(" AND ", prefix, ")"))
          .add(
              "%s.%s = %s"
                  .formatted(
                      CHILD_ALIAS,
                      quoteName(key.child().column()),
                      Identifiers.quoteQualifiedName(parent.getName(), key.parent().column())));
    }
    return subqueries.values().stream().map(String::valueOf).collect(Collectors.joining(" AND "));
  }
}
