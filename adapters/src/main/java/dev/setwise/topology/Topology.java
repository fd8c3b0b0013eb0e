package dev.setwise.topology;

import dev.setwise.adapters.remote.RemoteConfig;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteProfile;
import dev.setwise.topology.ContextEntry.Target;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Servers, and the contexts that bind logical schemas to them. It holds no connection. */
public final class Topology {
  private final Map<String, ServerEntry> servers;
  private final Map<String, ContextEntry> contexts;
  private final @Nullable String defaultContext;
  private final Function<String, @Nullable String> env;

  Topology(
      Map<String, ServerEntry> servers,
      Map<String, ContextEntry> contexts,
      @Nullable String defaultContext,
      Function<String, @Nullable String> env) {
    this.servers = servers;
    this.contexts = contexts;
    this.defaultContext = defaultContext;
    this.env = env;
  }

  /** Reads a topology file. {@code env} resolves a variable when its server is first used. */
  public static Topology loadFile(Path file, Function<String, @Nullable String> env) {
    return new TopologyReader(file).readTopology(env);
  }

  /**
   * Returns a topology with one context, "default", that binds each logical schema to a directory,
   * a SQLite file or a URL's default schema. Schemas with the same URL share a site, which is named
   * after the first.
   */
  public static Topology of(Map<String, String> locationsBySchema) {
    return of(locationsBySchema, Context.UTC, Map.of());
  }

  /**
   * Returns a single-context topology with the time zone {@code zone} and the default parameters
   * {@code params}.
   */
  public static Topology of(
      Map<String, String> locationsBySchema, ZoneId zone, Map<String, Object> params) {
    return of(locationsBySchema, ContextSettings.of(zone, params));
  }

  /** Returns a single-context topology with {@code settings}. */
  public static Topology of(Map<String, String> locationsBySchema, ContextSettings settings) {
    Map<String, ServerEntry> servers = new LinkedHashMap<>();
    Map<String, String> serversByLocation = new HashMap<>();
    Map<String, List<Target>> schemas = new LinkedHashMap<>();
    for (Map.Entry<String, String> binding : locationsBySchema.entrySet()) {
      String location = binding.getValue();
      String name = serversByLocation.get(location);
      if (name == null) {
        name = binding.getKey();
        while (name.equals(SiteProfile.STAGING) || servers.containsKey(name)) {
          name += "_server";
        }
        String key =
            (location.startsWith("jdbc:") || location.contains("://"))
                    && !RemoteConfig.isRemoteLocation(location)
                ? "url"
                : "path";
        servers.put(
            name, new ServerEntry(name, Map.of(key, location), false, Map.of(), Path.of("")));
        serversByLocation.put(location, name);
      }
      schemas.put(binding.getKey(), List.of(new Target(name, null)));
    }
    ContextEntry context = new ContextEntry("default", schemas, settings);
    return new Topology(servers, Map.of(context.name(), context), context.name(), variable -> null);
  }

  public List<String> listContextNames() {
    return List.copyOf(contexts.keySet());
  }

  /** Returns the only context, or the one that {@code default_context} names. */
  public @Nullable String getDefaultContext() {
    return defaultContext;
  }

  /**
   * Opens a new instance of the context {@code name}, or of the default context if it is null, with
   * its own connection pools.
   */
  public Context openContext(@Nullable String name) {
    String contextName = name == null ? defaultContext : name;
    if (contextName == null) {
      throw new SetwiseException(
              SqlState.INVALID_CATALOG_NAME, "the topology has several contexts and no default")
          .withHint("Choose one with -c: " + String.join(", ", contexts.keySet()) + ".");
    }
    ContextEntry context = contexts.get(contextName);
    if (context == null) {
      throw new SetwiseException(
              SqlState.INVALID_CATALOG_NAME, "there is no context \"" + contextName + "\"")
          .withHint(YamlFile.buildNameHint(contextName, contexts.keySet(), "The contexts"));
    }
    Map<String, ServerEntry> usedServers = new LinkedHashMap<>();
    for (List<Target> targets : context.schemas().values()) {
      for (Target target : targets) {
        usedServers.put(target.server(), Objects.requireNonNull(servers.get(target.server())));
      }
    }
    for (ServerEntry server : servers.values()) {
      if (!Collections.disjoint(server.getFederatedServers(), usedServers.keySet())) {
        usedServers.put(server.name(), server);
      }
    }
    return new Context(context, usedServers, env);
  }
}
