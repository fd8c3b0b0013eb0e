package dev.setwise.server.shell;

import dev.setwise.core.catalog.CatalogSchema;
import dev.setwise.core.catalog.CatalogView;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.Identifiers;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jline.reader.Candidate;
import org.jline.reader.Completer;
import org.jline.reader.LineReader;
import org.jline.reader.ParsedLine;
import org.jspecify.annotations.Nullable;

/**
 * Completes schema names, table names after "schema.", and the columns of the tables that the input
 * references.
 */
final class SqlCompleter implements Completer {
  private static final String IDENTIFIER_REGEX = "(\\w++|\"[^\"]++\")";

  /** Matches a qualified table name and the following word, which may be its alias. */
  private static final Pattern TABLE_REFERENCE =
      Pattern.compile(
          "(?iU)" + IDENTIFIER_REGEX + "\\." + IDENTIFIER_REGEX + "(?=(?:\\s+(?:AS\\s+)?(\\w+))?)");

  private static final List<String> KEYWORDS =
      List.of("SELECT", "FROM", "WHERE", "JOIN", "GROUP", "HAVING", "ORDER", "LIMIT", "EXPLAIN");

  private final Supplier<Context> context;
  private final List<String> contextNames;

  SqlCompleter(Supplier<Context> context, List<String> contextNames) {
    this.context = context;
    this.contextNames = contextNames;
  }

  @Override
  public void complete(LineReader reader, ParsedLine line, List<Candidate> candidates) {
    try {
      for (String text : findCandidates(line.line(), line.word().substring(0, line.wordCursor()))) {
        candidates.add(
            new Candidate(
                text,
                DisplayFormatter.escapeControlCharacters(text),
                null,
                null,
                null,
                null,
                !text.endsWith(".")));
      }
    } catch (SetwiseException siteError) {
      // Ignored: executing the statement reports the error without corrupting the line being
      // edited.
    }
  }

  Set<String> findCandidates(String text, String word) {
    if (text.startsWith("\\c")) {
      return new TreeSet<>(contextNames);
    }
    Set<String> completions = new TreeSet<>();
    String prefix = word.substring(0, word.indexOf('.') + 1);
    String qualifier = prefix.replace(".", "");
    if (prefix.isEmpty()) {
      completions.addAll(KEYWORDS);
      context
          .get()
          .getCatalog()
          .listUserSchemas()
          .forEach(schema -> completions.add(quoteIfNeeded(schema.getName()) + "."));
    }
    CatalogSchema schema = findSchema(qualifier);
    if (schema != null) {
      schema
          .listTableNames()
          .forEach(tableName -> completions.add(prefix + quoteIfNeeded(tableName)));
      return completions;
    }
    for (Matcher reference = TABLE_REFERENCE.matcher(text); reference.find(); ) {
      if (prefix.isEmpty()
          || qualifier.equalsIgnoreCase(reference.group(2))
          || qualifier.equalsIgnoreCase(reference.group(3))) {
        listColumnNames(reference.group(1), reference.group(2))
            .forEach(column -> completions.add(prefix + quoteIfNeeded(column)));
      }
    }
    return completions;
  }

  private List<String> listColumnNames(String schemaName, String table) {
    CatalogSchema schema = findSchema(schemaName);
    if (schema == null) {
      return List.of();
    }
    List<ColumnProfile> columns = new ArrayList<>();
    for (String name : schema.findTableNamesIgnoringCase(table.replace("\"", ""))) {
      CatalogView view = schema.findView(name);
      TableProfile profile = schema.findTable(name);
      if (view != null) {
        columns.addAll(view.describeColumns());
      } else if (profile != null) {
        columns.addAll(profile.columns());
      }
    }
    return columns.stream().map(ColumnProfile::name).toList();
  }

  private @Nullable CatalogSchema findSchema(String name) {
    return context.get().getCatalog().listAllSchemas().stream()
        .filter(schema -> schema.getName().equalsIgnoreCase(name.replace("\"", "")))
        .findFirst()
        .orElse(null);
  }

  static String quoteIfNeeded(String name) {
    return name.matches("[A-Za-z_]\\w*") ? name : Identifiers.quoteName(name);
  }
}
