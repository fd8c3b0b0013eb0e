package dev.setwise.core.catalog;

import com.google.common.collect.Maps;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.apache.calcite.schema.Table;
import org.apache.calcite.schema.impl.AbstractSchema;
import org.jspecify.annotations.Nullable;

/**
 * A schema as SQL references it: one physical schema, or the read-only union of several. The first
 * physical schema defines the tables and columns of a union. It also has the context's views of its
 * name, which shadow stored tables. A schema that the topology does not bind has only those.
 */
public final class CatalogSchema extends AbstractSchema {
  private final String name;
  private final List<PhysicalSchema> physicalSchemas;
  private final ViewSource views;
  private final Catalog.ViewBinder viewBinder;

  CatalogSchema(
      String name,
      List<? extends PhysicalSchema> physicalSchemas,
      ViewSource views,
      Catalog.ViewBinder viewBinder) {
    this.views = views;
    this.viewBinder = viewBinder;
    this.name = name;
    this.physicalSchemas = List.copyOf(physicalSchemas);
  }

  public String getName() {
    return name;
  }

  public List<PhysicalSchema> getPhysicalSchemas() {
    return physicalSchemas;
  }

  public PhysicalSchema getFirstPhysicalSchema() {
    return physicalSchemas.getFirst();
  }

  public boolean isUnion() {
    return physicalSchemas.size() > 1;
  }

  public boolean isSystem() {
    return !hasOnlyViews() && getFirstPhysicalSchema() instanceof SystemSite;
  }

  boolean isReadOnly() {
    return hasOnlyViews() || isUnion() || getSite().getProfile().readOnly();
  }

  /** Makes the next read of a table's definition query the site. */
  void expireDefinitions() {
    if (!hasOnlyViews()) {
      getSite().expireDefinitions();
    }
  }

  public boolean hasOnlyViews() {
    return physicalSchemas.isEmpty();
  }

  /**
   * Returns the sorted names of the stored tables and the views, without reading their metadata.
   */
  public List<String> listTableNames() {
    Set<String> names = new TreeSet<>(listContextViewNames());
    names.addAll(hasOnlyViews() ? List.of() : getFirstPhysicalSchema().listTableNames());
    return List.copyOf(names);
  }

  /** Returns the names of the context's views, and of the views that the site stores. */
  public List<String> listViewNames() {
    Set<String> names = new TreeSet<>(listContextViewNames());
    names.addAll(hasOnlyViews() ? List.of() : getSite().listViewNames(getPhysicalName()));
    return List.copyOf(names);
  }

  /** Returns the sorted names of the views that the context defines in this schema. */
  public List<String> listContextViewNames() {
    return views.listViewNames().getOrDefault(name, List.of());
  }

  /** Returns whether the context defines a view {@code exactName} in this schema. */
  public boolean hasContextView(String exactName) {
    return Collections.binarySearch(listContextViewNames(), exactName) >= 0;
  }

  /** Returns the context's view {@code exactName}, or null. */
  public @Nullable CatalogView findView(String exactName) {
    ViewDefinition definition = hasContextView(exactName) ? views.readView(name, exactName) : null;
    return definition == null ? null : new CatalogView(definition, viewBinder);
  }

  public List<String> findTableNamesIgnoringCase(String tableName) {
    List<String> viewNames =
        listContextViewNames().stream().filter(tableName::equalsIgnoreCase).toList();
    return !viewNames.isEmpty() || hasOnlyViews()
        ? viewNames
        : getSite().findTableNamesIgnoringCase(getPhysicalName(), tableName);
  }

  /** Returns the profile of the stored table {@code exactName}, with statistics, or null. */
  public @Nullable TableProfile findTable(String exactName) {
    return hasOnlyViews() || hasContextView(exactName)
        ? null
        : getFirstPhysicalSchema().findTable(exactName);
  }

  /**
   * Returns the columns that {@code SELECT *} returns for each of {@code tableNames}, in order. The
   * list is empty for an invalid view, and for a table that {@link Site#listColumns} omits.
   */
  public Map<String, List<ColumnProfile>> listVisibleColumns(List<String> tableNames) {
    Set<String> viewNames = new HashSet<>(listContextViewNames());
    List<String> storedNames =
        tableNames.stream().filter(tableName -> !viewNames.contains(tableName)).toList();
    Map<String, List<ColumnProfile>> storedColumns =
        hasOnlyViews() ? Map.of() : getSite().listColumns(getPhysicalName(), storedNames);
    Map<String, List<ColumnProfile>> columnsByTable = new LinkedHashMap<>();
    for (String tableName : tableNames) {
      columnsByTable.put(
          tableName,
          viewNames.contains(tableName)
              ? listViewColumns(tableName)
              : removeHiddenColumns(storedColumns.getOrDefault(tableName, List.of())));
    }
    return columnsByTable;
  }

  private List<ColumnProfile> listViewColumns(String viewName) {
    try {
      CatalogView view = findView(viewName);
      return view == null ? List.of() : view.describeColumns();
    } catch (SetwiseException e) {
      if (!CatalogView.isDefinitionError(e)) {
        throw e;
      }
      return List.of();
    }
  }

  static List<ColumnProfile> removeHiddenColumns(List<ColumnProfile> columns) {
    return columns.stream().filter(column -> !column.hidden()).toList();
  }

  /** Returns whether {@code index} is a key in this schema. No key is unique across a union. */
  public boolean isUniqueKey(IndexProfile index) {
    return index.unique() && !isUnion();
  }

  /** Returns the foreign keys of a table or, if {@code incoming}, those that reference it. */
  public List<ForeignKey> listForeignKeys(String tableName, boolean incoming) {
    return getSite().listForeignKeys(getPhysicalName(), tableName, incoming);
  }

  Site getSite() {
    return getFirstPhysicalSchema().getSite();
  }

  String getPhysicalName() {
    return getFirstPhysicalSchema().getPhysicalSchema();
  }

  @Override
  protected Map<String, Table> getTableMap() {
    return Maps.toMap(
        listTableNames(),
        tableName ->
            Objects.<Table>requireNonNullElse(
                findView(tableName), new CatalogTable(this, tableName)));
  }
}
