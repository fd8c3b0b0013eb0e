package dev.setwise.core.catalog;

import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ScanFilter;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteCosts;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The site of {@code information_schema} and {@code pg_catalog}. Like a directory, it supports only
 * scans. A scan reads the catalog when it is executed, so a cached plan returns current rows.
 */
public final class SystemSite implements Site, PhysicalSchema {
  static final String SCHEMA = "information_schema";

  private final Catalog catalog;

  private final String physicalSchema;

  SystemSite(Catalog catalog, String physicalSchema) {
    this.catalog = catalog;
    this.physicalSchema = physicalSchema;
  }

  static TableProfile createProfile(
      String schema, String name, List<ColumnProfile> columns, double estimatedRowCount) {
    return new TableProfile(
        Catalog.SYSTEM_SITE,
        schema,
        name,
        name,
        columns,
        estimatedRowCount,
        List.of(),
        false,
        List.of(),
        ScanFilter.ALL_ROWS);
  }

  /**
   * Returns the column of {@code table} that equals {@code column} in every row, and on which a
   * scan filters; null if there is none.
   */
  public static @Nullable String findEquivalentColumn(TableProfile table, String column) {
    return table.site().equals(Catalog.SYSTEM_SITE)
            && column.equals("constraint_schema")
            && Objects.requireNonNull(SystemTable.findTable(table.name()))
                .schemaColumn
                .equals("table_schema")
        ? "table_schema"
        : null;
  }

  /** Returns whether {@code table} is a table of {@code pg_catalog} that never has a row. */
  public static boolean isAlwaysEmpty(TableProfile table) {
    return table.site().equals(Catalog.SYSTEM_SITE)
        && table.schema().equals(PgCatalogTable.SCHEMA)
        && table.rows() == 0;
  }

  @Override
  public String getName() {
    return Catalog.SYSTEM_SITE;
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
  public SiteProfile getProfile() {
    return new SiteProfile(getName(), null, true, false, new SiteCosts(0.02, 1, 0, 0, 0.03, 0, 0));
  }

  @Override
  public String getDefaultSchema() {
    return SCHEMA;
  }

  @Override
  public String getPhysicalSchema() {
    return physicalSchema;
  }

  @Override
  public List<String> listTableNames(String schema) {
    return schema.equals(PgCatalogTable.SCHEMA)
        ? PgCatalogTable.listTableNames()
        : Arrays.stream(SystemTable.values()).map(table -> table.profile.name()).toList();
  }

  @Override
  public List<String> listViewNames(String schema) {
    return schema.equals(SCHEMA) ? listTableNames(schema) : List.of();
  }

  @Override
  public @Nullable TableProfile findTable(String schema, String name) {
    if (schema.equals(PgCatalogTable.SCHEMA)) {
      PgCatalogTable table = PgCatalogTable.findTable(name);
      return table == null ? null : table.profile();
    }
    SystemTable table = SystemTable.findTable(name);
    return table == null ? null : table.profile;
  }

  @Override
  public void invalidateMetadata() {}

  @Override
  public SiteSession openSession(boolean writable) {
    return new SystemSession(catalog);
  }

  @Override
  public void close() {}
}
