package dev.setwise.core.catalog;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The effects of one transaction's DDL on name resolution. A change is either declared, by
 * validation or by a dry run that skips it, or executed, and then visible only to the transaction's
 * own session. Keys are lists of site, physical schema and name.
 */
public final class SchemaOverlay {
  /** The declared tables. An empty value is a dropped table. */
  private final Map<List<String>, Optional<TableProfile>> declaredTables = new HashMap<>();

  /** Whether each declared index exists, by its table's key followed by its name. */
  private final Map<List<String>, Boolean> declaredIndexes = new HashMap<>();

  /** The tables that are declared as dropped or renamed, even if they were created again. */
  private final Set<List<String>> droppedTables = new HashSet<>();

  private final Set<List<String>> declaredSchemas = new HashSet<>();
  private final Set<List<String>> createdSchemas = new HashSet<>();
  private final Set<String> changedSites = new HashSet<>();

  /** The latest profile with statistics of each table. Copies of this overlay share the map. */
  private Map<List<String>, TableProfile> measuredTables = new HashMap<>();

  private boolean hasUnknownChanges;

  public void copyFrom(SchemaOverlay other) {
    clearChanges();
    declaredTables.putAll(other.declaredTables);
    declaredIndexes.putAll(other.declaredIndexes);
    droppedTables.addAll(other.droppedTables);
    declaredSchemas.addAll(other.declaredSchemas);
    createdSchemas.addAll(other.createdSchemas);
    changedSites.addAll(other.changedSites);
    measuredTables = other.measuredTables;
    hasUnknownChanges = other.hasUnknownChanges;
  }

  public void clearChanges() {
    declaredTables.clear();
    declaredIndexes.clear();
    droppedTables.clear();
    declaredSchemas.clear();
    createdSchemas.clear();
    changedSites.clear();
    hasUnknownChanges = false;
  }

  /** Declares the definition of a table, which is dropped if {@code table} is null. */
  public void declareTable(List<String> key, @Nullable TableProfile table) {
    declaredTables.put(key, Optional.ofNullable(table));
    if (table == null) {
      droppedTables.add(key);
      declaredIndexes.keySet().removeIf(index -> index.subList(0, 3).equals(key));
    }
  }

  public void declareIndex(List<String> tableKey, String index, boolean exists) {
    declaredIndexes.put(List.of(tableKey.get(0), tableKey.get(1), tableKey.get(2), index), exists);
  }

  public void declareSchema(String site, String schema) {
    declaredSchemas.add(List.of(site, schema));
  }

  /** Records that native SQL or a procedure, which may change any definition, was not executed. */
  public void declareUnknownChanges() {
    hasUnknownChanges = true;
  }

  public boolean hasUnknownChanges() {
    return hasUnknownChanges;
  }

  /** Returns whether the table {@code key}, or its schema, differs from what its site has. */
  public boolean isDeclared(List<String> key) {
    return declaredTables.containsKey(key) || declaredSchemas.contains(key.subList(0, 2));
  }

  /**
   * Records executed DDL, whose locks may block other connections that read {@code site}'s catalog.
   */
  public void markChanged(String site) {
    changedSites.add(site);
  }

  public Set<String> getChangedSites() {
    return Set.copyOf(changedSites);
  }

  public boolean isChanged(String site) {
    return changedSites.contains(site);
  }

  public Set<List<String>> getDeclaredTableKeys() {
    return Set.copyOf(declaredTables.keySet());
  }

  /** Returns the table {@code key}, which {@link #isDeclared}, or null if it does not exist. */
  public @Nullable TableProfile findDeclaredTable(List<String> key) {
    return declaredTables.getOrDefault(key, Optional.empty()).orElse(null);
  }

  /**
   * Records the statistics of a committed {@code table} for {@link #addStatistics}, and returns it.
   */
  public @Nullable TableProfile recordStatistics(List<String> key, @Nullable TableProfile table) {
    if (table != null && !table.textFile()) {
      measuredTables.put(key, table);
    }
    return table;
  }

  /**
   * Returns {@code table}, which was read within the transaction, with its statistics from before
   * any DDL.
   */
  public @Nullable TableProfile addStatistics(List<String> key, @Nullable TableProfile table) {
    TableProfile measuredTable = isChanged(key.getFirst()) ? measuredTables.get(key) : null;
    return table == null || measuredTable == null ? table : copyStatistics(measuredTable, table);
  }

  private static TableProfile copyStatistics(TableProfile source, TableProfile table) {
    Map<String, ColumnProfile> sourceColumns = new HashMap<>();
    source.columns().forEach(column -> sourceColumns.put(column.name(), column));
    List<ColumnProfile> columns = new ArrayList<>();
    for (ColumnProfile column : table.columns()) {
      ColumnProfile measured = sourceColumns.get(column.name());
      columns.add(
          measured == null || !measured.type().equals(column.type())
              ? column
              : new ColumnProfile(
                  column.name(),
                  column.type(),
                  column.nullable(),
                  column.hidden(),
                  measured.distinct(),
                  measured.nullShare(),
                  measured.width(),
                  measured.low(),
                  measured.high(),
                  column.traits()));
    }
    return table.withContents(columns, source.rows());
  }

  /** Like {@link Site#findTableNamesIgnoringCase}, but reads no table that DDL may have locked. */
  public List<String> findTableNamesIgnoringCase(Site site, String schema, String name) {
    Set<String> names = new TreeSet<>();
    if (changedSites.contains(site.getName())) {
      names.addAll(Objects.requireNonNullElse(listStoredTables(site, schema), List.of()));
      names.removeIf(other -> !other.equalsIgnoreCase(name));
      if (names.isEmpty()) {
        // The listing omits the tables that the transaction has created.
        names.add(name.toLowerCase(Locale.ROOT));
      }
    } else if (!declaredSchemas.contains(List.of(site.getName(), schema))) {
      names.addAll(site.findTableNamesIgnoringCase(schema, name));
    }
    declaredTables.forEach((key, table) -> {
      if (key.subList(0, 2).equals(List.of(site.getName(), schema))
          && key.getLast().equalsIgnoreCase(name)) {
        names.add(key.getLast());
        names.removeIf(other -> table.isEmpty() && other.equals(key.getLast()));
      }
    });
    return List.copyOf(names);
  }

  /**
   * Returns whether {@code name} has the form of the sequence of a declared table's serial column.
   */
  public boolean isDeclaredSequence(String site, String schema, String name) {
    return name.endsWith("_seq")
        && declaredTables.keySet().stream()
            .anyMatch(key ->
                key.subList(0, 2).equals(List.of(site, schema))
                    && name.startsWith(key.getLast() + "_"));
  }

  /** Records an executed CREATE SCHEMA. */
  public void markSchemaCreated(String site, String schema) {
    createdSchemas.add(List.of(site, schema));
  }

  /** Returns whether {@code schema} is declared or created, and its site may not list it. */
  public boolean isNewSchema(String site, String schema) {
    return declaredSchemas.contains(List.of(site, schema))
        || createdSchemas.contains(List.of(site, schema));
  }

  public boolean hasSchema(Site site, String schema) {
    return isNewSchema(site.getName(), schema) || listStoredTables(site, schema) != null;
  }

  /** Returns the committed tables of {@code schema}, or null if it does not exist. */
  static @Nullable List<String> listStoredTables(Site site, String schema) {
    try {
      return site.listTableNames(schema);
    } catch (SetwiseException e) {
      if (!e.hasState(SqlState.INVALID_SCHEMA_NAME)) {
        throw e;
      }
      return null;
    }
  }

  /**
   * Returns the tables of a schema that have {@code index}, given the {@code storedTables} that do.
   */
  public List<String> findIndexedTables(
      String site, String schema, String index, List<String> storedTables) {
    Set<String> tables = new TreeSet<>(storedTables);
    tables.removeIf(table -> droppedTables.contains(List.of(site, schema, table)));
    declaredIndexes.forEach((key, exists) -> {
      if (key.equals(List.of(site, schema, key.get(2), index))) {
        tables.remove(key.get(2));
        tables.addAll(exists ? List.of(key.get(2)) : List.of());
      }
    });
    return List.copyOf(tables);
  }
}
