package dev.setwise.server.console;

import dev.setwise.core.catalog.PhysicalSchema;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.planner.mapping.LineageGraph;
import dev.setwise.planner.query.Engine;
import dev.setwise.server.console.SchemaProbes.Status;
import dev.setwise.server.console.SchemaProbes.Unavailable;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import dev.setwise.topology.Context;
import dev.setwise.topology.ContextSettings;
import dev.setwise.topology.SchemaBinding;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Replaces the site of an unreachable server, and fails at once with that server's error. */
record UnavailableSite(String name, SetwiseException error) implements Site {
  /**
   * Returns an engine in which no statement waits for an unreachable server. It shares the other
   * sites with {@code engine}, and must not be closed.
   */
  static Engine replaceUnreachableSites(Engine engine, SchemaProbes probes) {
    Context context = engine.getContext();
    Map<String, Site> replacements = new HashMap<>();
    for (Map.Entry<PhysicalSchema, Status> entry : probes.probeContext(context).entrySet()) {
      String server = entry.getKey().getSiteName();
      if (entry.getValue() instanceof Unavailable(SetwiseException error, _)
          && LineageGraph.isServerFailure(error)) {
        replacements.put(server, new UnavailableSite(server, error));
      }
    }
    if (replacements.isEmpty()) {
      return engine;
    }
    Map<String, List<SchemaBinding>> schemas = new LinkedHashMap<>();
    for (String schema : context.listSchemaNames()) {
      schemas.put(
          schema,
          Objects.requireNonNull(context.findSchema(schema)).bindings().stream()
              .map(binding -> rebind(binding, replacements))
              .toList());
    }
    ContextSettings settings =
        new ContextSettings(
            context.getZone(),
            context.getParameters(),
            context.getDialect(),
            context.getCatalog().getViews());
    return new Engine(
        Context.of(context.getName(), settings, schemas, context.getSite(SiteProfile.STAGING)));
  }

  private static SchemaBinding rebind(SchemaBinding binding, Map<String, Site> replacements) {
    Site replacement = replacements.get(binding.getSiteName());
    try {
      return replacement == null
          ? new SchemaBinding(binding.getSite(), binding.getPhysicalSchema())
          : new SchemaBinding(replacement, "");
    } catch (SetwiseException invalidConfiguration) {
      return new SchemaBinding(
          new UnavailableSite(binding.getSiteName(), invalidConfiguration), "");
    }
  }

  /** Returns a new exception each time, because callers add their source position to it. */
  private SetwiseException createError() {
    return new SetwiseException(error.sqlState(), error.getMessage(), error);
  }

  @Override
  public String getName() {
    return name;
  }

  @Override
  public SiteProfile getProfile() {
    throw createError();
  }

  @Override
  public String getDefaultSchema() {
    throw createError();
  }

  @Override
  public List<String> listTableNames(String schema) {
    throw createError();
  }

  @Override
  public TableProfile findTable(String schema, String table) {
    throw createError();
  }

  @Override
  public SiteSession openSession(boolean writable) {
    throw createError();
  }

  @Override
  public void invalidateMetadata() {}

  @Override
  public void close() {}
}
