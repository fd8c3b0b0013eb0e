package dev.setwise.topology;

import dev.setwise.core.catalog.ViewSource;
import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SourcePosition;
import dev.setwise.core.sql.SourceDialect;
import dev.setwise.spi.Adapter;
import dev.setwise.spi.FederationCapabilities;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteProfile;
import dev.setwise.topology.ContextEntry.Target;
import dev.setwise.topology.YamlFile.Entry;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.DateTimeException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.nodes.Node;

/**
 * Reads {@code setwise.yaml}, and validates everything that needs neither a variable nor a
 * connection.
 */
final class TopologyReader {
  private static final List<String> SECTIONS =
      List.of("servers", "contexts", "default_context", "settings", "views");

  /** The keys that locate a server's data. A server has exactly one of them. */
  private static final List<String> LOCATION_KEYS = List.of("url", "path", "calcite_model");

  private final YamlFile yaml;
  private final Path file;
  private final Path base;
  private final Map<String, ServerEntry> servers = new LinkedHashMap<>();

  TopologyReader(Path file) {
    this.file = file;
    yaml = new YamlFile(file);
    base = Objects.requireNonNull(file.toAbsolutePath().getParent());
  }

  Topology readTopology(Function<String, @Nullable String> env) {
    Map<String, Entry> rootEntries = yaml.readMapping(yaml.getRoot(), "the topology", SECTIONS);
    Set<String> keys = new LinkedHashSet<>(ServerEntry.KEYS);
    keys.add("files");
    for (Adapter adapter : AdapterRegistry.ALL) {
      keys.addAll(adapter.options());
    }
    for (Entry entry : readSection(rootEntries, "servers").values()) {
      servers.put(entry.name(), readServer(entry, keys));
    }
    for (ServerEntry server : servers.values()) {
      for (Object name : server.getFederatedServers()) {
        if (!servers.containsKey(name.toString())) {
          throw new SetwiseException(
                  YamlFile.CONFIG_FILE_ERROR, "there is no server \"" + name + "\"")
              .withPosition(server.positions().get(FederationCapabilities.CATALOGS))
              .withHint(YamlFile.buildNameHint(name.toString(), servers.keySet(), "The servers"));
        }
      }
    }
    Map<String, Entry> contextEntries = readSection(rootEntries, "contexts");
    Entry settingsEntry = rootEntries.get("settings");
    Map<String, Entry> settings =
        settingsEntry == null ? Map.of() : yaml.readMapping(settingsEntry.value(), "\"settings\"");
    for (Entry entry : settings.values()) {
      requireContext(entry.name(), entry.key(), contextEntries.keySet());
    }
    ViewSource views = readViews(rootEntries.get("views"));
    Map<String, ContextEntry> contexts = new LinkedHashMap<>();
    for (Entry entry : contextEntries.values()) {
      contexts.put(entry.name(), readContext(entry, settings.get(entry.name()), views));
    }
    String defaultContext = contexts.size() == 1 ? contexts.keySet().iterator().next() : null;
    Entry defaultEntry = rootEntries.get("default_context");
    if (defaultEntry != null) {
      defaultContext = yaml.readText(defaultEntry.value(), "\"default_context\"");
      requireContext(defaultContext, defaultEntry.value(), contexts.keySet());
    }
    return new Topology(servers, contexts, defaultContext, env);
  }

  private Map<String, Entry> readSection(Map<String, Entry> rootEntries, String name) {
    Entry entry = rootEntries.get(name);
    if (entry == null) {
      throw yaml.createError(yaml.getRoot(), "the topology has no \"" + name + "\"");
    }
    Map<String, Entry> entries = yaml.readMapping(entry.value(), "\"" + name + "\"");
    if (entries.isEmpty()) {
      throw yaml.createError(entry.key(), "\"" + name + "\" is empty");
    }
    return entries;
  }

  private void requireContext(String name, Node node, Set<String> contexts) {
    if (!contexts.contains(name)) {
      throw yaml.createError(node, "there is no context \"" + name + "\"")
          .withHint(YamlFile.buildNameHint(name, contexts, "The contexts"));
    }
  }

  private ServerEntry readServer(Entry server, Set<String> keys) {
    String description = "server " + server.name();
    if (server.name().equals(SiteProfile.STAGING)) {
      throw yaml.createError(server.key(), "a server cannot be named \"staging\"")
          .withHint("Plans use that name for the embedded engine. A logical schema may have it.");
    }
    Map<String, Object> values = new LinkedHashMap<>();
    Map<String, SourcePosition> positions = new HashMap<>();
    positions.put("", yaml.getPosition(server.key()));
    boolean readOnly = false;
    for (Entry entry : yaml.readMapping(server.value(), description, keys).values()) {
      String key = "\"" + entry.name() + "\" of " + description;
      positions.put(entry.name(), yaml.getPosition(entry.value()));
      if (entry.name().equals("read_only")) {
        readOnly = readBoolean(entry.value(), key);
      } else if (ServerEntry.KEYS.contains(entry.name()) || LOCATION_KEYS.contains(entry.name())) {
        values.put(entry.name(), yaml.readText(entry.value(), key));
      } else {
        values.put(entry.name(), yaml.readValue(entry.value(), key));
      }
    }
    if (LOCATION_KEYS.stream().filter(values::containsKey).count() != 1) {
      throw yaml.createError(
          server.key(),
          description + " needs either a \"url\" or a \"path\" or a \"calcite_model\"");
    }
    return new ServerEntry(server.name(), values, readOnly, positions, base);
  }

  private boolean readBoolean(Node node, String description) {
    return switch (yaml.readText(node, description).toLowerCase(Locale.ROOT)) {
      case "true", "yes", "on" -> true;
      case "false", "no", "off" -> false;
      default -> throw yaml.createError(node, description + " must be true or false");
    };
  }

  private ViewSource readViews(@Nullable Entry entry) {
    if (entry == null) {
      return ViewSource.NONE;
    }
    String path = yaml.readText(entry.value(), "\"views\"");
    if (path.isEmpty() || path.indexOf('\0') >= 0 || !Files.isDirectory(base.resolve(path))) {
      throw yaml.createError(
              entry.value(), "\"views\" must name a directory, but \"" + path + "\" is none")
          .withHint(
              "The path is relative to this file. Its file SCHEMA/NAME.sql is the view SCHEMA.NAME.");
    }
    return new ViewDirectory(file.resolveSibling(path));
  }

  private SourceDialect readDialect(@Nullable Entry entry) {
    if (entry == null) {
      return SourceDialect.POSTGRESQL;
    }
    String name = yaml.readText(entry.value(), "\"dialect\"");
    try {
      return SourceDialect.fromName(name);
    } catch (SetwiseException e) {
      throw yaml.createError(entry.value(), e.getMessage());
    }
  }

  private ContextEntry readContext(Entry context, @Nullable Entry settings, ViewSource views) {
    String description = "context " + context.name();
    Map<String, List<Target>> schemas = new LinkedHashMap<>();
    for (Entry entry : yaml.readMapping(context.value(), description).values()) {
      schemas.put(
          entry.name(), readTargets(entry, "schema " + entry.name() + " of " + description));
    }
    Map<String, Entry> settingEntries =
        settings == null
            ? Map.of()
            : yaml.readMapping(
                settings.value(),
                "settings." + context.name(),
                List.of("timezone", "params", "dialect"));
    return new ContextEntry(
        context.name(),
        schemas,
        new ContextSettings(
            readZone(settingEntries.get("timezone")),
            readParameters(settingEntries.get("params")),
            readDialect(settingEntries.get("dialect")),
            views));
  }

  private List<Target> readTargets(Entry schema, String description) {
    List<Target> targets = new ArrayList<>();
    Set<String> seen = new HashSet<>();
    for (Node item : YamlFile.getItems(schema.value())) {
      String text = yaml.readText(item, description);
      if (!seen.add(text)) {
        throw yaml.createError(item, description + " lists " + text + " twice");
      }
      targets.add(parseTarget(text, item, description));
    }
    if (targets.isEmpty()) {
      throw yaml.createError(schema.value(), description + " is bound to an empty list");
    }
    return targets;
  }

  /**
   * The longest prefix that names a server wins, because server and schema names may contain dots.
   */
  private Target parseTarget(String text, Node node, String description) {
    if (servers.containsKey(text)) {
      return new Target(text, null);
    }
    for (int dot = text.lastIndexOf('.'); dot > 0; dot = text.lastIndexOf('.', dot - 1)) {
      if (servers.containsKey(text.substring(0, dot))) {
        if (dot == text.length() - 1) {
          throw yaml.createError(node, description + " has no physical schema after the dot");
        }
        return new Target(text.substring(0, dot), text.substring(dot + 1));
      }
    }
    if (text.contains(":") || text.contains("/")) {
      throw yaml.createError(node, description + " must name a server, as server or server.schema")
          .withHint("URLs and paths belong under \"servers\".");
    }
    String server = text.replaceAll("\\..*", "");
    throw yaml.createError(node, "there is no server \"" + server + "\"")
        .withHint(YamlFile.buildNameHint(server, servers.keySet(), "The servers"));
  }

  private ZoneId readZone(@Nullable Entry entry) {
    if (entry == null) {
      return Context.UTC;
    }
    String name = yaml.readText(entry.value(), "\"timezone\"");
    try {
      return ZoneId.of(name);
    } catch (DateTimeException e) {
      String suggestion = NameSuggester.suggestName(name, ZoneId.getAvailableZoneIds());
      throw yaml.createError(entry.value(), "there is no time zone \"" + name + "\"")
          .withHint(
              suggestion != null ? suggestion : "A zone is named like Europe/Istanbul or UTC.");
    }
  }

  private Map<String, Object> readParameters(@Nullable Entry params) {
    Map<String, Object> values = new LinkedHashMap<>();
    if (params != null) {
      for (Entry entry : yaml.readMapping(params.value(), "\"params\"").values()) {
        String description = "parameter " + entry.name();
        yaml.readText(entry.value(), description);
        values.put(entry.name(), yaml.readValue(entry.value(), description));
      }
    }
    return values;
  }
}
