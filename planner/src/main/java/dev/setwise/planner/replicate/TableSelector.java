package dev.setwise.planner.replicate;

import dev.setwise.core.error.SqlState;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.parse.ReplicateCommand;
import java.util.Collection;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlIdentifier;

/** Selects the tables that the INCLUDE and EXCLUDE patterns of a REPLICATE match. */
public final class TableSelector {
  private final ReplicateCommand command;
  private final List<Pattern> included;
  private final List<Pattern> excluded;

  public TableSelector(ReplicateCommand command) {
    this.command = command;
    this.included = command.included().stream().map(TableSelector::compilePattern).toList();
    this.excluded = command.excluded().stream().map(TableSelector::compilePattern).toList();
  }

  /** Compiles a name in which {@code *} is any text. An unquoted name ignores case. */
  private static Pattern compilePattern(SqlIdentifier name) {
    Identifier identifier = Identifier.fromLastPart(name);
    return Pattern.compile(
        Stream.of(identifier.text().split("\\*+", -1))
            .map(Pattern::quote)
            .collect(Collectors.joining(".*")),
        Pattern.DOTALL
            | (identifier.quoted() ? 0 : Pattern.CASE_INSENSITIVE | Pattern.UNICODE_CASE));
  }

  /** Returns the selected {@code names}, sorted and without duplicates. */
  public List<String> selectTables(Collection<String> names) {
    return names.stream()
        .filter(name ->
            (included.isEmpty() || matchesAny(included, name)) && !matchesAny(excluded, name))
        .distinct()
        .sorted()
        .toList();
  }

  private static boolean matchesAny(List<Pattern> patterns, String name) {
    return patterns.stream().anyMatch(pattern -> pattern.matcher(name).matches());
  }

  /** Fails for an INCLUDE pattern that matches none of {@code tableNames}. */
  void requireMatches(Collection<String> tableNames, DmlBinder binder) {
    for (int i = 0; i < included.size(); i++) {
      if (tableNames.stream().noneMatch(included.get(i).asMatchPredicate())) {
        SqlIdentifier name = command.included().get(i);
        Identifier pattern = Identifier.fromLastPart(name);
        throw binder.createError(
            SqlState.UNDEFINED_TABLE,
            "INCLUDE pattern %s selects no table of %s".formatted(pattern, command.source()),
            name);
      }
    }
  }
}
