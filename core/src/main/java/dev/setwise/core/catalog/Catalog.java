package dev.setwise.core.catalog;

import com.google.common.collect.Multimap;
import com.google.common.collect.Multimaps;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.function.TimeZones;
import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.type.Identifiers;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.calcite.schema.Function;
import org.apache.calcite.schema.Schema;
import org.apache.calcite.schema.Table;
import org.apache.calcite.schema.impl.AbstractSchema;
import org.jspecify.annotations.Nullable;

/**
 * The root schema of a context. Its subschemas are the logical schemas, the schemas of views and
 * the system schemas; its own tables and functions are a session's temp tables and subplans. It is
 * immutable.
 */
public final class Catalog extends AbstractSchema {
  /** The name of the site that produces the rows of the system tables. */
  public static final String SYSTEM_SITE = "$catalog";

  public static final String PG_CATALOG = "pg_catalog";

  /** Binds the query of a view. The binder is in a later module. */
  @FunctionalInterface
  public interface ViewBinder {
    Query bindView(ViewDefinition view);
  }

  private final String name;
  private final Map<String, CatalogSchema> schemas;
  private final Map<String, SessionTable> sessionTables;
  private final Map<String, Function> functions;
  private final ViewSource views;
  private final ViewBinder viewBinder;
  private final SessionScope scope;

  /** The catalog in which the query of a view is resolved; null if that is this one. */
  private final @Nullable Catalog viewCatalog;

  /**
   * Creates the catalog of context {@code name}, and opens no site. A logical schema shadows the
   * system schema with the same name.
   */
  public Catalog(
      String name,
      Map<String, List<? extends PhysicalSchema>> logicalSchemas,
      ViewSource views,
      ViewBinder viewBinder,
      SessionScope scope) {
    this(
        name,
        new LinkedHashMap<>(),
        Map.of(),
        Map.of(),
        scope.filterViews(views),
        viewBinder,
        scope,
        scope.grants() == null && scope.searchPath() == null
            ? null
            : new Catalog(name, logicalSchemas, views, viewBinder, scope.toViewScope()));
    logicalSchemas.forEach((schemaName, physicalSchemas) -> {
      if (scope.isGranted(schemaName)) {
        schemas.put(schemaName, createSchema(schemaName, physicalSchemas));
      }
    });
    for (String schemaName : List.of(SystemSite.SCHEMA, PG_CATALOG)) {
      schemas.putIfAbsent(
          schemaName,
          new CatalogSchema(
              schemaName, List.of(new SystemSite(this, schemaName)), ViewSource.NONE, viewBinder));
    }
  }

  private Catalog(
      String name,
      Map<String, CatalogSchema> schemas,
      Map<String, SessionTable> sessionTables,
      Map<String, Function> functions,
      ViewSource views,
      ViewBinder viewBinder,
      SessionScope scope,
      @Nullable Catalog viewCatalog) {
    this.scope = scope;
    this.viewCatalog = viewCatalog;
    this.name = name;
    this.schemas = schemas;
    this.sessionTables = sessionTables;
    this.functions = functions;
    this.views = views;
    this.viewBinder = viewBinder;
  }

  private CatalogSchema createSchema(
      String schemaName, List<? extends PhysicalSchema> physicalSchemas) {
    return new CatalogSchema(schemaName, physicalSchemas, views, viewBinder);
  }

  public SessionScope getScope() {
    return scope;
  }

  /** Returns the catalog for the query of a context's view: no grant or search path limits it. */
  public Catalog getViewCatalog() {
    return viewCatalog == null ? this : viewCatalog;
  }

  /** Returns the text of {@code view}, or null if it could name objects that are not granted. */
  public @Nullable String findVisibleDefinition(CatalogView view) {
    return scope.grants() == null ? view.getDefinition().sql().strip() : null;
  }

  /** Returns the existing schemas in which an unqualified table name is sought. */
  public List<String> listSearchPath() {
    List<String> searchPath = scope.searchPath();
    return searchPath == null
        ? listUserSchemas().stream().map(CatalogSchema::getName).toList()
        : searchPath.stream().filter(schemaName -> findSchema(schemaName) != null).toList();
  }

  boolean isOnSearchPath(CatalogSchema schema) {
    List<String> searchPath = scope.searchPath();
    return schema.getName().equals(PG_CATALOG)
        || (searchPath == null ? !schema.isSystem() : searchPath.contains(schema.getName()));
  }

  /** Returns the settings that SQL can read, by name in any letter case. */
  public Map<String, String> listSettings() {
    Map<String, String> settings = ServerSettings.copyDefaults();
    settings.keySet().removeAll(ServerSettings.CONNECTION_SETTINGS);
    settings.put("TimeZone", TimeZones.formatZone(Objects.requireNonNull(scope.zone())));
    settings.put(
        "search_path",
        listSearchPath().stream()
            .map(Identifiers::quoteUnlessLowerCase)
            .collect(Collectors.joining(", ")));
    settings.put("session_authorization", scope.userName());
    return settings;
  }

  public ViewSource getViews() {
    return views;
  }

  public String getName() {
    return name;
  }

  /** Returns the site {@link #SYSTEM_SITE}, which has no state. */
  public SystemSite getSystemSite() {
    return new SystemSite(this, SystemSite.SCHEMA);
  }

  /** Returns {@link #listUserSchemas}, followed by the system schemas. */
  public List<CatalogSchema> listAllSchemas() {
    List<CatalogSchema> allSchemas = listUserSchemas();
    schemas.values().stream().filter(CatalogSchema::isSystem).forEach(allSchemas::add);
    return allSchemas;
  }

  /**
   * Returns the logical schemas in topology order, followed by the schemas that have only views.
   */
  public List<CatalogSchema> listUserSchemas() {
    List<CatalogSchema> userSchemas = listLogicalSchemas();
    for (String schemaName : views.listViewNames().keySet()) {
      if (!schemas.containsKey(schemaName)) {
        userSchemas.add(createSchema(schemaName, List.of()));
      }
    }
    return userSchemas;
  }

  /** Returns the schemas that the topology declares, in its order. */
  public List<CatalogSchema> listLogicalSchemas() {
    List<CatalogSchema> logicalSchemas = new ArrayList<>();
    for (CatalogSchema schema : schemas.values()) {
      if (!schema.isSystem()) {
        logicalSchemas.add(schema);
      }
    }
    return logicalSchemas;
  }

  public @Nullable CatalogSchema findSchema(String exactName) {
    CatalogSchema schema = schemas.get(exactName);
    return schema == null && views.listViewNames().containsKey(exactName)
        ? createSchema(exactName, List.of())
        : schema;
  }

  /**
   * Returns the schema that contains {@code column}, a column of a foreign key that was read from
   * {@code origin}, or null if no logical schema is bound to its physical schema.
   */
  public @Nullable CatalogSchema findSchemaOfColumn(
      CatalogSchema origin, ForeignKey.ColumnReference column) {
    String siteName = origin.getFirstPhysicalSchema().getSiteName();
    return Stream.concat(Stream.of(origin), schemas.values().stream())
        .filter(schema ->
            schema.getFirstPhysicalSchema().getSiteName().equals(siteName)
                && schema.getFirstPhysicalSchema().getPhysicalSchema().equals(column.schema()))
        .findFirst()
        .orElse(null);
  }

  /**
   * Returns the system site as a transaction sees it.
   *
   * @param changedTables the tables that it has changed, by site, physical schema and name
   */
  public SystemSite createSystemSite(Map<List<String>, UncommittedTable> changedTables) {
    Set<String> changedSites =
        changedTables.keySet().stream().map(List::getFirst).collect(Collectors.toSet());
    Map<String, List<? extends PhysicalSchema>> bindings = new LinkedHashMap<>();
    for (CatalogSchema schema : listLogicalSchemas()) {
      bindings.put(
          schema.getName(),
          schema.getPhysicalSchemas().stream()
              .map(binding ->
                  changedSites.contains(binding.getSiteName())
                      ? new UncommittedSchema(binding, changedTables)
                      : binding)
              .toList());
    }
    return new Catalog(name, bindings, views, viewBinder, scope).getSystemSite();
  }

  /** Returns this catalog with an added temp table. */
  public Catalog withSessionTable(String tableName, SessionTable table) {
    Map<String, SessionTable> extendedTables = new HashMap<>(sessionTables);
    extendedTables.put(tableName, table);
    return new Catalog(
        name, schemas, extendedTables, functions, views, viewBinder, scope, viewCatalog);
  }

  /** Returns this catalog with an added subplan. */
  public Catalog withFunction(String functionName, Function function) {
    Map<String, Function> extendedFunctions = new HashMap<>(functions);
    extendedFunctions.put(functionName, function);
    return new Catalog(
        name, schemas, sessionTables, extendedFunctions, views, viewBinder, scope, viewCatalog);
  }

  public Map<String, SessionTable> getSessionTables() {
    return Collections.unmodifiableMap(sessionTables);
  }

  public Map<String, Function> getSessionFunctions() {
    return Collections.unmodifiableMap(functions);
  }

  @Override
  protected Map<String, Schema> getSubSchemaMap() {
    Map<String, Schema> subSchemas = new LinkedHashMap<>();
    listAllSchemas().forEach(schema -> subSchemas.put(schema.getName(), schema));
    return subSchemas;
  }

  @Override
  protected Map<String, Table> getTableMap() {
    return Collections.unmodifiableMap(sessionTables);
  }

  @Override
  protected Multimap<String, Function> getFunctionMultimap() {
    return Multimaps.forMap(functions);
  }
}
