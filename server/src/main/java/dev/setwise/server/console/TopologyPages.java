package dev.setwise.server.console;

import dev.setwise.core.catalog.CatalogSchema;
import dev.setwise.core.catalog.CatalogView;
import dev.setwise.core.catalog.PhysicalSchema;
import dev.setwise.core.catalog.ViewDefinition;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.server.console.SchemaProbes.Status;
import dev.setwise.server.console.SchemaProbes.Unavailable;
import dev.setwise.server.console.WebConsole.Page;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Renders a context's schemas, their tables and views, and the columns of each. No page shows a
 * credential or a row value.
 */
final class TopologyPages {
  /** A server's part of a logical schema, or with a null {@code status} the schema's views. */
  public record SchemaRow(
      CatalogSchema schema, String server, String location, @Nullable Status status) {}

  /** A table at one member of its schema, or the reason why that member does not have it. */
  public record Member(String server, @Nullable TableProfile table, @Nullable String error) {}

  private final Context context;
  private final SchemaProbes probes;

  TopologyPages(Context context, SchemaProbes probes) {
    this.context = context;
    this.probes = probes;
  }

  Page renderOverview() {
    Map<PhysicalSchema, Status> statuses = probes.probeContext(context);
    List<SchemaRow> rows = new ArrayList<>();
    for (CatalogSchema schema : context.getCatalog().listUserSchemas()) {
      for (PhysicalSchema binding : schema.getPhysicalSchemas()) {
        String server = binding.getSiteName();
        rows.add(new SchemaRow(schema, server, findLocation(server), statuses.get(binding)));
      }
      if (!schema.listContextViewNames().isEmpty()) {
        rows.add(new SchemaRow(schema, "", "", null));
      }
    }
    return new Page(
        "Context " + context.getName(),
        "console/topology.ftlh",
        Map.of("zone", context.getZone().getId(), "rows", rows));
  }

  /** Returns the location of {@code server}, which a user who is limited by grants does not see. */
  private String findLocation(String server) {
    try {
      return context.getCatalog().getScope().grants() != null
          ? ""
          : ServerLocations.formatLocation(context.resolveServerConfig(server));
    } catch (SetwiseException invalidConfiguration) {
      // The server's status has the same error.
      return "";
    }
  }

  Page renderSchema(String name) {
    CatalogSchema schema = resolveSchema(name);
    Map<String, String> viewDescriptions = new LinkedHashMap<>();
    for (String viewName : schema.listContextViewNames()) {
      CatalogView view = schema.findView(viewName);
      if (view != null) {
        viewDescriptions.put(viewName, Objects.toString(view.getDefinition().getDescription(), ""));
      }
    }
    Map<String, Object> model = new HashMap<>(Map.of("schema", schema, "views", viewDescriptions));
    if (!schema.hasOnlyViews()) {
      PhysicalSchema binding = schema.getFirstPhysicalSchema();
      if (probes.probeSchemas(List.of(binding)).get(binding) instanceof Unavailable(var error, _)) {
        model.put("error", error.getMessage());
      } else {
        model.put(
            "tables",
            binding.listTableNames().stream()
                .filter(table -> !schema.hasContextView(table))
                .toList());
      }
    }
    return new Page("Schema " + name, "console/schema.ftlh", model);
  }

  Page renderTable(String schemaName, String name) {
    CatalogSchema schema = resolveSchema(schemaName);
    CatalogView view = schema.findView(name);
    if (view != null) {
      return renderView(view);
    }
    List<Member> members = new ArrayList<>();
    probes
        .probeSchemas(schema.getPhysicalSchemas())
        .forEach((binding, status) ->
            members.add(
                status instanceof Unavailable(var error, _)
                    ? new Member(binding.getSiteName(), null, error.getMessage())
                    : new Member(binding.getSiteName(), binding.findTable(name), null)));
    if (members.stream().allMatch(member -> member.table == null && member.error == null)) {
      throw WebConsole.createNotFoundError("table");
    }
    return new Page(schemaName + "." + name, "console/table.ftlh", Map.of("members", members));
  }

  /**
   * Renders a view's description, its columns or the error that prevents binding it, and its SQL.
   */
  private Page renderView(CatalogView view) {
    String visibleSql = context.getCatalog().findVisibleDefinition(view);
    ViewDefinition definition = view.getDefinition();
    Map<String, @Nullable Object> model = new HashMap<>();
    model.put("description", definition.getDescription());
    model.put("sql", visibleSql);
    try {
      model.put("columns", view.describeColumns());
    } catch (SetwiseException e) {
      model.put("error", visibleSql == null ? "The view is invalid." : e.render());
    }
    return new Page("View " + definition.getQualifiedName(), "console/view.ftlh", model);
  }

  private CatalogSchema resolveSchema(String name) {
    CatalogSchema schema = context.getCatalog().findSchema(name);
    if (schema == null) {
      throw WebConsole.createNotFoundError("schema");
    }
    return schema;
  }
}
