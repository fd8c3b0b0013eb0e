package dev.setwise.core.catalog;

import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * A physical schema with the tables that one transaction has changed, for the system tables. It is
 * its own site, which reads no statistics, because the transaction may hold a lock on any table.
 */
final class UncommittedSchema implements PhysicalSchema, Site {
  private final PhysicalSchema binding;

  /** The changed tables by site, physical schema and name. */
  private final Map<List<String>, UncommittedTable> changedTables;

  UncommittedSchema(PhysicalSchema binding, Map<List<String>, UncommittedTable> changedTables) {
    this.binding = binding;
    this.changedTables = changedTables;
  }

  private @Nullable UncommittedTable findChange(String schema, String name) {
    return changedTables.get(List.of(getName(), schema, name));
  }

  @Override
  public List<String> listTableNames(String schema) {
    Set<String> names =
        new TreeSet<>(
            Objects.requireNonNullElse(
                SchemaOverlay.listStoredTables(binding.getSite(), schema), List.of()));
    changedTables.keySet().stream()
        .filter(key -> key.subList(0, 2).equals(List.of(getName(), schema)))
        .forEach(key -> names.add(key.getLast()));
    names.removeIf(name -> findChange(schema, name) != null && findTable(schema, name) == null);
    return List.copyOf(names);
  }

  @Override
  public @Nullable TableProfile findTable(String schema, String name) {
    UncommittedTable change = findChange(schema, name);
    return change != null ? change.profile() : binding.getSite().describeTable(schema, name);
  }

  @Override
  public List<ForeignKey> listForeignKeys(String schema, String table, boolean incoming) {
    UncommittedTable change = incoming ? null : findChange(schema, table);
    return change != null
        ? change.foreignKeys()
        : binding.getSite().listForeignKeys(schema, table, incoming);
  }

  @Override
  public List<String> listViewNames(String schema) {
    return binding.getSite().listViewNames(schema);
  }

  @Override
  public String getName() {
    return binding.getSiteName();
  }

  @Override
  public String getSiteName() {
    return getName();
  }

  @Override
  public Site getSite() {
    return this;
  }

  @Override
  public String getPhysicalSchema() {
    return binding.getPhysicalSchema();
  }

  @Override
  public String getDefaultSchema() {
    return binding.getSite().getDefaultSchema();
  }

  @Override
  public SiteProfile getProfile() {
    return binding.getSite().getProfile();
  }

  @Override
  public SiteSession openSession(boolean writable) {
    return binding.getSite().openSession(writable);
  }

  @Override
  public void invalidateMetadata() {}

  @Override
  public void close() {}
}
