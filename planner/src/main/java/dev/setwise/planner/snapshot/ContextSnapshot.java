package dev.setwise.planner.snapshot;

import com.fasterxml.jackson.annotation.JacksonInject;
import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.OptBoolean;
import dev.setwise.core.catalog.CatalogSchema;
import dev.setwise.core.catalog.PhysicalSchema;
import dev.setwise.core.catalog.ViewDefinition;
import dev.setwise.core.catalog.ViewSource;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SourceDialect;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteCosts;
import dev.setwise.spi.SiteProfile;
import dev.setwise.topology.Context;
import dev.setwise.topology.ContextSettings;
import dev.setwise.topology.SchemaBinding;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The planning metadata of a context. It contains no address, user, password or row value: the
 * minimum and maximum of each column are omitted.
 *
 * @param params the context's default parameters
 * @param schemas each logical schema's bindings
 * @param dialect the name of the context's dialect; empty for the default
 * @param views the text of each view, by schema and name
 */
public record ContextSnapshot(
    @JsonProperty("format") int format,
    @JsonProperty("context") String context,
    @JsonProperty("timezone") String timezone,
    @JsonProperty("params") Map<String, Object> params,
    @JsonProperty("servers") Map<String, ServerSnapshot> servers,
    @JsonProperty("schemas") Map<String, List<SchemaSnapshot>> schemas,
    @JsonProperty("dialect")
        @JacksonInject(value = "dialect", useInput = OptBoolean.TRUE)
        @JsonInclude(JsonInclude.Include.NON_EMPTY)
        String dialect,
    @JsonProperty("views")
        @JacksonInject(value = "views", useInput = OptBoolean.TRUE)
        @JsonInclude(JsonInclude.Include.NON_EMPTY)
        Map<String, Map<String, String>> views) {
  /** Format 2 adds {@code dialect} and {@code views}. A snapshot with neither has format 1. */
  static final int FORMAT_VERSION = 2;

  /** A site's profile. The engine of a directory site is null. */
  public record ServerSnapshot(
      @JsonProperty("engine") @Nullable String engine,
      @JsonProperty("settings") List<String> settings,
      @JsonProperty("readOnly") boolean readOnly,
      @JsonProperty("tempTables") boolean tempTables,
      @JsonProperty("costs") SiteCosts costs) {}

  /**
   * A physical schema, and its tables by SQL name. It is not a record, because {@code views} and
   * {@code foreignKeys} are optional in the file.
   */
  public static final class SchemaSnapshot {
    @JsonProperty("server")
    final String server;

    @JsonProperty("schema")
    final String schema;

    @JsonProperty("tables")
    final Map<String, TableProfile> tables;

    @JsonProperty("views")
    @JsonInclude(JsonInclude.Include.NON_EMPTY)
    List<String> views = List.of();

    @JsonProperty("foreignKeys")
    @JsonInclude(JsonInclude.Include.NON_EMPTY)
    List<ForeignKey> foreignKeys = List.of();

    @JsonCreator
    SchemaSnapshot(
        @JsonProperty("server") String server,
        @JsonProperty("schema") String schema,
        @JsonProperty("tables") Map<String, TableProfile> tables) {
      this.server = server;
      this.schema = schema;
      this.tables = tables;
    }
  }

  /**
   * Reads the metadata of every table in {@code context}.
   *
   * @param extraTables for each logical schema, the tables that it does not list, such as glob
   *     patterns
   */
  public static ContextSnapshot captureContext(
      Context context, Map<String, List<String>> extraTables) {
    Map<String, ServerSnapshot> servers = new TreeMap<>();
    Map<String, List<SchemaSnapshot>> schemas = new LinkedHashMap<>();
    for (CatalogSchema schema : context.getCatalog().listLogicalSchemas()) {
      String name = schema.getName();
      List<SchemaSnapshot> physicalSchemas = new ArrayList<>();
      for (PhysicalSchema binding : schema.getPhysicalSchemas()) {
        servers.put(binding.getSite().getName(), captureServer(binding.getSite().getProfile()));
        physicalSchemas.add(
            captureSchema(name, binding, extraTables.getOrDefault(name, List.of())));
      }
      schemas.put(name, physicalSchemas);
    }
    Map<String, Map<String, String>> views = new TreeMap<>();
    for (ViewDefinition view : context.getCatalog().getViews().readAllViews()) {
      views.computeIfAbsent(view.schema(), _ -> new TreeMap<>()).put(view.name(), view.sql());
    }
    String dialect =
        context.getDialect() == SourceDialect.POSTGRESQL ? "" : context.getDialect().getName();
    return new ContextSnapshot(
        views.isEmpty() && dialect.isEmpty() ? 1 : FORMAT_VERSION,
        context.getName(),
        context.getZone().getId(),
        new TreeMap<>(context.getParameters()),
        servers,
        schemas,
        dialect,
        views);
  }

  ContextSettings toContextSettings() {
    return new ContextSettings(
        ZoneId.of(timezone),
        params,
        dialect.isEmpty() ? SourceDialect.POSTGRESQL : SourceDialect.fromName(dialect),
        ViewSource.of(views));
  }

  private static ServerSnapshot captureServer(SiteProfile site) {
    return new ServerSnapshot(
        site.isFileSite() ? null : site.requireDialect().getEngineName(),
        site.isFileSite() ? List.of() : site.requireDialect().getSettings(),
        site.readOnly(),
        site.tempTables(),
        site.costs());
  }

  private static SchemaSnapshot captureSchema(
      String logicalSchema, PhysicalSchema binding, List<String> extraTables) {
    Site site = binding.getSite();
    List<String> names = new ArrayList<>(binding.listTableNames());
    names.addAll(extraTables);
    Map<String, TableProfile> tables = new TreeMap<>();
    for (String name : names) {
      TableProfile table = binding.findTable(name);
      if (table != null) {
        tables.put(name, removeValueBounds(table));
      } else if (extraTables.contains(name)) {
        throw new SetwiseException(
            SqlState.UNDEFINED_TABLE, logicalSchema + " has no table \"" + name + "\"");
      }
    }
    SchemaSnapshot snapshot =
        new SchemaSnapshot(site.getName(), binding.getPhysicalSchema(), tables);
    snapshot.views = site.listViewNames(snapshot.schema).stream().sorted().toList();
    snapshot.foreignKeys =
        tables.keySet().stream()
            .flatMap(name -> site.listForeignKeys(snapshot.schema, name, false).stream())
            .toList();
    return snapshot;
  }

  private static TableProfile removeValueBounds(TableProfile table) {
    List<ColumnProfile> columns = new ArrayList<>();
    for (ColumnProfile column : table.columns()) {
      columns.add(
          new ColumnProfile(
              column.name(),
              column.type(),
              column.nullable(),
              column.hidden(),
              column.distinct(),
              column.nullShare(),
              column.width(),
              Double.NaN,
              Double.NaN,
              column.traits()));
    }
    return table.withContents(columns, table.rows());
  }

  @JsonIgnore
  public int getTableCount() {
    return schemas.values().stream()
        .flatMap(List::stream)
        .mapToInt(schemaSnapshot -> schemaSnapshot.tables.size())
        .sum();
  }

  /** Returns a context that plans like the captured one, and cannot execute statements. */
  public Context openContext() {
    Map<String, SnapshotSite> sites = new HashMap<>();
    servers.forEach((name, server) -> sites.put(name, new SnapshotSite(name, server)));
    Map<String, List<SchemaBinding>> bindings = new LinkedHashMap<>();
    schemas.forEach((name, physicalSchemas) -> {
      List<SchemaBinding> schemaBindings = new ArrayList<>();
      for (SchemaSnapshot physicalSchema : physicalSchemas) {
        SnapshotSite site =
            Objects.requireNonNull(sites.get(physicalSchema.server), physicalSchema.server);
        site.addSchema(physicalSchema);
        schemaBindings.add(new SchemaBinding(site, physicalSchema.schema));
      }
      bindings.put(name, schemaBindings);
    });
    return Context.of(context, toContextSettings(), bindings, null);
  }
}
