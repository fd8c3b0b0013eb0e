package dev.setwise.server.init;

import com.fasterxml.jackson.databind.node.TextNode;
import dev.setwise.core.catalog.CatalogSchema;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.Identifiers;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.parse.SqlTextParser;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes a topology with one source and a SQLite target, and a mapping that copies one table. */
public final class ProjectGenerator {
  private static final String PASSWORD_VARIABLE = "SOURCE_PASSWORD";
  private static final String TARGET_FILE = "warehouse.db";
  private static final int MAX_INSPECTED_TABLES = 20;

  /** Any other secret in a URL, such as {@code sslpassword}. */
  private static final Pattern SECRET_PARAMETER =
      Pattern.compile("(?i)(?<=[?&;])(\\w*(?:password|pwd|secret|token)\\w*)=([^&;]*)");

  /**
   * The result.
   *
   * @param variables the environment variables that the topology needs
   */
  public record GeneratedProject(List<Path> files, List<String> variables) {}

  private final Path directory;
  private final Map<String, String> environment;

  /** The values of the topology's variables, which are used only to connect. */
  private final Map<String, String> secrets = new LinkedHashMap<>();

  public ProjectGenerator(Path directory, Map<String, String> environment) {
    this.directory = directory;
    this.environment = environment;
  }

  /**
   * Generates the project. It overwrites no file, and writes none unless it can read the source.
   *
   * @param tableName the table to copy, or null to choose one
   */
  public GeneratedProject generateProject(String location, @Nullable String tableName) {
    Path topologyFile = directory.resolve("setwise.yaml");
    requireNewFile(topologyFile);
    String topology = formatTopology(location);
    try {
      Map<Path, String> files = new LinkedHashMap<>();
      files.put(topologyFile, topology);
      Path draftFile = Files.createTempFile("setwise-init", ".yaml");
      try (Context context =
          Topology.loadFile(Files.writeString(draftFile, topology), secrets::get)
              .openContext(null)) {
        CatalogSchema schema = Objects.requireNonNull(context.getCatalog().findSchema("source"));
        String name = chooseTable(schema, tableName);
        files.put(
            directory
                .resolve("mappings")
                .resolve(name.replaceAll("[^\\p{L}\\p{N}_-]", "_") + ".sql"),
            formatMapping(name, schema));
      } catch (SetwiseException e) {
        // The position is in the draft, which is deleted.
        throw new SetwiseException(e.sqlState(), e.getMessage(), e)
            .withHint(
                e.sqlState().startsWith("28")
                    ? "Give the password in the URL, or in " + PASSWORD_VARIABLE + "."
                    : e.getHint());
      } finally {
        Files.delete(draftFile);
      }
      if (!Files.exists(directory.resolve(TARGET_FILE))) {
        files.put(directory.resolve(TARGET_FILE), "");
      }
      files.keySet().forEach(ProjectGenerator::requireNewFile);
      Files.createDirectories(directory.resolve("mappings"));
      for (Map.Entry<Path, String> file : files.entrySet()) {
        Files.writeString(file.getKey(), file.getValue(), StandardOpenOption.CREATE_NEW);
      }
      return new GeneratedProject(List.copyOf(files.keySet()), List.copyOf(secrets.keySet()));
    } catch (IOException e) {
      throw IoErrors.translateException("write the project in", directory, e);
    }
  }

  private static void requireNewFile(Path file) {
    if (Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
      throw new SetwiseException(SqlState.DUPLICATE_FILE, file + " already exists")
          .withHint("Name another directory: setwise init --from-source URL DIRECTORY.");
    }
  }

  private String formatTopology(String location) {
    return """
    servers:
      source:
        %s
        read_only: true
      # For a database server, replace path with url, user and password.
      warehouse:
        path: %s
    # A context binds each schema that SQL names to a server, or to server.schema.
    contexts:
      dev: {source: source, dm: warehouse}
    """
        .formatted(String.join("\n    ", formatSourceKeys(location)), TARGET_FILE);
  }

  private List<String> formatSourceKeys(String location) {
    Matcher databaseFile =
        Pattern.compile("(jdbc:(?:sqlite|duckdb):)(?:file:)?(.*)").matcher(location);
    if (databaseFile.matches()) {
      return List.of(
          "url: " + quoteYaml(databaseFile.group(1) + formatPath(databaseFile.group(2))));
    } else if (!location.startsWith("jdbc:") && !location.contains("://")) {
      return List.of("path: " + quoteYaml(formatPath(location)));
    }
    SourceUrl source = SourceUrl.parseUrl(location);
    String url =
        SECRET_PARAMETER
            .matcher(escapeVariables(source.url()))
            .replaceAll(parameter -> {
              String variable = "SOURCE_" + parameter.group(1).toUpperCase(Locale.ROOT);
              secrets.put(variable, parameter.group(2));
              return "$1=\\${" + variable + "}";
            });
    List<String> keys = new ArrayList<>(List.of("url: " + quoteYaml(url)));
    if (source.user() != null) {
      keys.add("user: " + quoteYaml(escapeVariables(source.user())));
    }
    String password =
        source.password() != null ? source.password() : environment.get(PASSWORD_VARIABLE);
    if (password != null) {
      secrets.put(PASSWORD_VARIABLE, password);
    }
    keys.add((password == null ? "# " : "") + "password: \"${" + PASSWORD_VARIABLE + "}\"");
    return List.copyOf(keys);
  }

  /**
   * Returns an absolute path, because the topology resolves a relative one against its own
   * directory.
   */
  private static String formatPath(String path) {
    return escapeVariables(Path.of(path).toAbsolutePath().normalize().toString());
  }

  private static String escapeVariables(String text) {
    return text.replaceAll("\\$\\{[A-Za-z_]\\w*}", "\\$$0");
  }

  private static String quoteYaml(String text) {
    return new TextNode(text).toString();
  }

  /** Returns the requested table, or else the first with rows and a key, or else the first. */
  private static String chooseTable(CatalogSchema schema, @Nullable String tableName) {
    List<String> names = schema.listTableNames().stream().sorted().toList();
    if (tableName != null) {
      return new Identifier(tableName, false)
          .findMatches(names).stream()
              .findFirst()
              .orElseThrow(() ->
                  new SetwiseException(
                          SqlState.UNDEFINED_TABLE, "the source has no table \"" + tableName + "\"")
                      .withHint(NameSuggester.suggestName(tableName, names)));
    } else if (names.isEmpty()) {
      throw new SetwiseException(
              SqlState.UNDEFINED_TABLE,
              "the source schema "
                  + schema.getFirstPhysicalSchema().getQualifiedName()
                  + " has no table")
          .withHint(
              "Name the database in the URL and, for PostgreSQL, the schema with currentSchema=NAME.");
    }
    for (String name : names.subList(0, Math.min(names.size(), MAX_INSPECTED_TABLES))) {
      TableProfile table = schema.findTable(name);
      if (table != null && table.rows() > 0 && !findKey(schema, table).isEmpty()) {
        return name;
      }
    }
    return names.getFirst();
  }

  /** Returns the columns of the narrowest unique key that cannot be NULL, or an empty list. */
  private static List<String> findKey(CatalogSchema schema, TableProfile table) {
    return table.indexes().stream()
        .filter(schema::isUniqueKey)
        .map(IndexProfile::columns)
        .filter(key ->
            table.columns().stream()
                .noneMatch(column -> column.nullable() && key.contains(column.name())))
        .min(Comparator.comparingInt(List::size))
        .orElse(List.of());
  }

  private static String formatMapping(String name, CatalogSchema schema) {
    List<String> key = findKey(schema, Objects.requireNonNull(schema.findTable(name)));
    List<String> columns =
        Objects.requireNonNull(schema.listVisibleColumns(List.of(name)).get(name)).stream()
            .map(ColumnProfile::name)
            .toList();
    return """
    -- Makes the target equal to the source. Only the rows that differ are written.
    LOAD dm.%1$s %2$s ALLOW EMPTY
    AS SELECT
      %3$s
    FROM source.%1$s;

    ASSERT same_row_count (SELECT count(*) FROM dm.%1$s) = (SELECT count(*) FROM source.%1$s);
    """
        .formatted(
            quoteName(name),
            key.isEmpty() ? "REPLACE" : "SYNC KEY (" + joinNames(key, ", ") + ")",
            joinNames(columns, ",\n  "));
  }

  private static String joinNames(List<String> names, String separator) {
    return names.stream().map(ProjectGenerator::quoteName).collect(Collectors.joining(separator));
  }

  private static String quoteName(String name) {
    return Identifiers.quoteUnlessLowerCase(name).equals(name) && isPlainIdentifier(name)
        ? name
        : Identifiers.quoteName(name);
  }

  /** Returns whether the parser reads {@code word} as a column name, and not as a keyword. */
  private static boolean isPlainIdentifier(String word) {
    try {
      SqlTextParser.parseStatement("SELECT %1$s FROM t AS t (%1$s)".formatted(word), "");
      return true;
    } catch (SetwiseException reservedWord) {
      return false;
    }
  }
}
