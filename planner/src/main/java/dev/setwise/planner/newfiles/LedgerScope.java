package dev.setwise.planner.newfiles;

import com.google.common.base.Splitter;
import dev.setwise.planner.dml.TargetLocation;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.DdlCommand;
import dev.setwise.planner.parse.LoadCommand;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.parser.SqlParserPos;

/**
 * Identifies a loop's records by its source schema and its target tables. The mapping's name is not
 * part of it, so a renamed mapping or a JDBC statement sees the same records.
 *
 * @param targets the lower-case logical names of the targets, sorted and separated by commas
 * @param tables the ledger tables that may have records. New ones go to the first
 */
public record LedgerScope(String sourceSchema, String targets, List<SqlIdentifier> tables) {
  private static final String SEPARATOR = ", ";
  private static final String NO_TARGETS = "(none)";

  /**
   * Returns the scope of a loop.
   *
   * @param body the commands of the loop's body
   * @param followingCommands those between the loop and the next commit, whose targets count if the
   *     body writes only temp tables
   */
  public static LedgerScope of(
      DropDirectory directory,
      TargetResolver resolver,
      List<Command> body,
      List<Command> followingCommands) {
    List<TargetLocation> locations = resolveTargets(resolver, body);
    if (locations.isEmpty()) {
      locations =
          resolveTargets(
              resolver, Stream.concat(body.stream(), followingCommands.stream()).toList());
    }
    String sourceSchema = directory.source.name();
    if (locations.isEmpty()) {
      return new LedgerScope(
          sourceSchema, NO_TARGETS, List.of(createName(sourceSchema, FileLedger.FILE_NAME)));
    }
    List<SqlIdentifier> tables =
        locations.stream()
            .filter(location -> !location.isFile())
            .map(LedgerScope::getSchemaName)
            .distinct()
            .map(schema -> createName(schema, FileLedger.TABLE_NAME))
            .toList();
    return new LedgerScope(
        sourceSchema,
        locations.stream()
            .map(location -> location.label().toLowerCase(Locale.ROOT))
            .distinct()
            .sorted()
            .collect(Collectors.joining(SEPARATOR)),
        tables.isEmpty()
            ? List.of(createName(getSchemaName(locations.getFirst()), FileLedger.FILE_NAME))
            : tables);
  }

  private static List<TargetLocation> resolveTargets(
      TargetResolver resolver, List<Command> commands) {
    Set<String> tempTables = new HashSet<>();
    List<SqlIdentifier> names = new ArrayList<>();
    for (Command command : commands) {
      switch (command) {
        case Command.CreateTable create when create.temporary() ->
            tempTables.add(foldName(create.table()));
        case DdlCommand.DefineTable create when create.temporary() ->
            tempTables.add(foldName(create.table()));
        case LoadCommand load -> names.add(load.getTable());
        case DdlCommand.CallProcedure call -> names.add(call.name());
        case DdlCommand.ExecuteAt execute ->
            names.add(execute.schema().plus("(native sql)", SqlParserPos.ZERO));
        case DdlCommand _, Command.ForEach _ -> {}
        default -> names.addAll(command.targets());
      }
    }
    return names.stream()
        .filter(name -> !resolver.isTempTable(name) && !tempTables.contains(foldName(name)))
        .map(name -> resolver.resolveLocation(name, false))
        .toList();
  }

  private static String foldName(SqlIdentifier name) {
    return String.join(".", name.names).toLowerCase(Locale.ROOT);
  }

  private static String getSchemaName(TargetLocation location) {
    return location.label().substring(0, location.label().length() - location.name().length() - 1);
  }

  private static SqlIdentifier createName(String schema, String table) {
    return new SqlIdentifier(
        List.of(schema, table),
        null,
        SqlParserPos.ZERO,
        List.of(SqlParserPos.QUOTED_ZERO, SqlParserPos.ZERO));
  }

  /**
   * Returns whether a record with {@code recordedTargets} is of this loop. One set of targets must
   * contain the other, so that adding or removing a statement does not load every file again.
   */
  boolean matchesTargets(String recordedTargets) {
    List<String> current = Splitter.on(SEPARATOR).splitToList(targets);
    List<String> recorded = Splitter.on(SEPARATOR).splitToList(recordedTargets);
    return current.containsAll(recorded) || recorded.containsAll(current);
  }
}
