package dev.setwise.planner.project;

import dev.setwise.core.catalog.ViewDefinition;
import dev.setwise.core.catalog.ViewSource;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.parse.SourceCollector;
import dev.setwise.planner.parse.SqlTextParser;
import dev.setwise.planner.project.TableName.Location;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import dev.setwise.topology.SchemaBinding;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.calcite.sql.SqlIdentifier;
import org.jspecify.annotations.Nullable;

/**
 * Resolves names to physical schemas, and views to what they read. It reads no table's metadata,
 * because a table may not exist until another mapping creates it.
 */
final class TableNameResolver {
  private static final String NAME_REGEX =
      "\"((?:[^\"]|\"\")++)\"|`((?:[^`]|``)++)`|\\[([^]]++)]|([\\p{L}_][\\p{L}\\p{N}_$]*+)";

  /** A name and its optional second part, in any engine's quotes. */
  private static final Pattern QUALIFIED_NAME =
      Pattern.compile("(?:" + NAME_REGEX + ")(?:\\.(?:" + NAME_REGEX + "))?");

  private final Context context;
  private final ViewSource views;
  private final Map<String, List<String>> viewNames;
  private final Map<String, List<Location>> locationsBySchema = new HashMap<>();
  private final Map<List<String>, List<SourceCollector.Source>> sourcesByView = new HashMap<>();
  private final Map<Location, Map<String, String>> siteViews = new HashMap<>();

  /** The tables of each schema that {@link #listTableNames} has been called for. */
  private final Map<Location, Set<String>> listedTables = new HashMap<>();

  TableNameResolver(Context context) {
    this.context = context;
    this.views = context.getCatalog().getViews();
    this.viewNames = views.listViewNames();
  }

  /** Returns the name at each physical schema of the logical schema that qualifies it. */
  List<TableName> resolveName(SqlIdentifier name) {
    Identifier table = Identifier.fromLastPart(name);
    List<String> schemaNames = context.listSchemaNames();
    if (name.isSimple() && schemaNames.size() != 1) {
      return List.of(new TableName(table.text(), null, table));
    }
    Identifier schema =
        name.isSimple() ? new Identifier(schemaNames.getFirst(), true) : Identifier.of(name, 0);
    return resolveSchema(schema).stream()
        .map(location -> new TableName(schema.text() + "." + table.text(), location, table))
        .toList();
  }

  /** Returns the physical schemas of {@code schema}, or a placeholder if it has no server. */
  List<Location> resolveSchema(Identifier schema) {
    List<String> matches = schema.findMatches(context.listSchemaNames());
    return matches.isEmpty()
        ? List.of(new Location("", schema.text().toLowerCase(Locale.ROOT)))
        : locationsBySchema.computeIfAbsent(
            matches.getFirst(),
            name ->
                Objects.requireNonNull(context.findSchema(name)).bindings().stream()
                    .map(binding -> resolveBinding(name, binding))
                    .toList());
  }

  private static Location resolveBinding(String logicalSchema, SchemaBinding binding) {
    try {
      return new Location(binding.getSiteName(), binding.getPhysicalSchema());
    } catch (SetwiseException unavailable) {
      // Only the mappings that use this server fail.
      return new Location(binding.getSiteName(), logicalSchema);
    }
  }

  /**
   * Returns the existing tables of {@code schema}, and those that {@link #declareTable} has added.
   */
  List<String> listTableNames(Identifier schema) {
    return resolveSchema(schema).stream()
        .flatMap(location -> listedTables.computeIfAbsent(location, this::readTableNames).stream())
        .toList();
  }

  private Set<String> readTableNames(Location location) {
    Set<String> names = new TreeSet<>();
    try {
      names.addAll(context.getSite(location.server()).listTableNames(location.schema()));
    } catch (SetwiseException unavailable) {
      // A mapping may create the schema. Otherwise the mapping that lists it fails.
      CancellationToken.throwIfCancelled();
    }
    return names;
  }

  /** Declares a table that a mapping writes, and returns whether it extends an earlier listing. */
  boolean declareTable(TableName table) {
    Set<String> names = listedTables.get(table.location());
    return names != null && names.add(table.name().text());
  }

  /** Returns {@code name} and, if it is a view of the context, all that it reads at any depth. */
  Set<TableName> expandViews(SqlIdentifier name) {
    Set<TableName> tables = new LinkedHashSet<>();
    Set<List<String>> visitedViews = new HashSet<>();
    for (List<SqlIdentifier> pending = new ArrayList<>(List.of(name)); !pending.isEmpty(); ) {
      SqlIdentifier current = pending.removeLast();
      tables.addAll(resolveName(current));
      for (String schema :
          current.isSimple()
              ? viewNames.keySet()
              : Identifier.of(current, 0).findMatches(viewNames.keySet())) {
        for (String view :
            Identifier.fromLastPart(current)
                .findMatches(viewNames.getOrDefault(schema, List.of()))) {
          if (visitedViews.add(List.of(schema, view))) {
            sourcesByView
                .computeIfAbsent(List.of(schema, view), _ -> parseView(schema, view))
                .forEach(source -> pending.add(source.name()));
          }
        }
      }
    }
    return tables;
  }

  private List<SourceCollector.Source> parseView(String schema, String name) {
    ViewDefinition view = views.readView(schema, name);
    return view == null
        ? List.of()
        : SqlTextParser.parseScript(view.sql(), view.file(), context.getDialect()).stream()
            .flatMap(statement -> SourceCollector.collectSources(statement).stream())
            .toList();
  }

  /**
   * Returns what {@code table} may read, at any depth, if it is a view at its site. A definition is
   * in the site's dialect, so every name in it counts.
   */
  Set<TableName> expandSiteViews(TableName table) {
    List<TableName> pending = new ArrayList<>();
    if (table.location() != null) {
      pending.add(table);
    } else {
      for (String schema : context.listSchemaNames()) {
        resolveSchema(new Identifier(schema, true))
            .forEach(location -> pending.add(new TableName(table.label(), location, table.name())));
      }
    }
    Set<TableName> tables = new LinkedHashSet<>();
    while (!pending.isEmpty()) {
      TableName view = pending.removeLast();
      Location location = Objects.requireNonNull(view.location());
      Matcher name =
          QUALIFIED_NAME.matcher(readSiteViews(location).getOrDefault(view.name().text(), ""));
      while (name.find()) {
        String firstPart = Objects.requireNonNull(findNamePart(name, 1));
        String secondPart = findNamePart(name, 5);
        TableName source =
            secondPart == null
                ? new TableName(firstPart, location, new Identifier(firstPart, false))
                : new TableName(
                    secondPart,
                    new Location(location.server(), firstPart),
                    new Identifier(secondPart, false));
        if (tables.add(source)) {
          pending.add(source);
        }
      }
    }
    return tables;
  }

  private static @Nullable String findNamePart(Matcher name, int firstGroup) {
    for (int group = firstGroup; group < firstGroup + 4; group++) {
      if (name.group(group) != null) {
        return name.group(group).replace("\"\"", "\"").replace("``", "`");
      }
    }
    return null;
  }

  private Map<String, String> readSiteViews(Location location) {
    return siteViews.computeIfAbsent(
        location,
        _ -> {
          Map<String, String> definitions = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
          try {
            definitions.putAll(
                context.getSite(location.server()).readViewDefinitions(location.schema()));
          } catch (SetwiseException unavailable) {
            // Only the mappings that use this server fail.
            CancellationToken.throwIfCancelled();
          }
          return definitions;
        });
  }
}
