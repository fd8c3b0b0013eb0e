package dev.setwise.planner.project;

import static dev.setwise.planner.parse.SourceCollector.foldName;

import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.mapping.ParsedMapping;
import dev.setwise.planner.parse.AlterAction;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.CommandNode;
import dev.setwise.planner.parse.DdlCommand;
import dev.setwise.planner.parse.ExplainStatement;
import dev.setwise.planner.parse.LoadCommand;
import dev.setwise.planner.parse.ReplicateCommand;
import dev.setwise.planner.parse.SourceCollector;
import dev.setwise.planner.parse.SourceCollector.Source;
import dev.setwise.planner.parse.TableElement;
import dev.setwise.planner.project.TableUsage.Effect;
import dev.setwise.planner.replicate.TableSelector;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.parser.SqlParserPos;

/**
 * Determines what a mapping reads and writes from its parse trees. Binding would need the order
 * that this analysis is for, and each table's statistics.
 */
final class TableUsageAnalyzer {
  private final TableNameResolver resolver;

  /** The parameters that no LET or FOR EACH has shadowed so far. */
  private final Map<String, Object> parameters;

  private final TableUsage usage =
      new TableUsage(
          new LinkedHashSet<>(), new LinkedHashSet<>(), new HashSet<>(), new HashSet<>());

  /**
   * What each temp view and subplan reads, which counts only where it is used. Empty for a temp
   * table.
   */
  private final Map<String, List<Source>> sessionObjects = new HashMap<>();

  private TableUsageAnalyzer(TableNameResolver resolver, Map<String, ?> parameters) {
    this.resolver = resolver;
    this.parameters = new HashMap<>(parameters);
  }

  static TableUsage analyzeMapping(
      ParsedMapping mapping, TableNameResolver resolver, Map<String, ?> parameters) {
    TableUsageAnalyzer analyzer = new TableUsageAnalyzer(resolver, parameters);
    mapping.getAllSteps().forEach(step -> analyzer.analyzeStatement(step.node()));
    return analyzer.usage;
  }

  private void analyzeStatement(SqlNode statement) {
    if (statement instanceof ExplainStatement explain && explain.isAnalyze()) {
      analyzeStatement(explain.getStatement());
      return;
    }
    Command command = statement instanceof CommandNode node ? node.getCommand() : null;
    List<Source> sources = new ArrayList<>(SourceCollector.collectSources(statement));
    switch (command) {
      case null -> addReads(sources, List.of(), false);
      case Command.CreateSubplan subplan -> {
        subplan
            .parameters()
            .forEach(parameter ->
                sources.removeIf(source ->
                    source.name().isSimple()
                        && foldName(source.name()).equals(foldName(parameter.name()))));
        sessionObjects.put(foldName(subplan.name()), sources);
      }
      case DdlCommand.CreateTempView view -> sessionObjects.put(foldName(view.name()), sources);
      case DdlCommand.CreateSchema create ->
          usage.createdSchemas().addAll(resolver.resolveSchema(Identifier.of(create.name(), 0)));
      case DdlCommand.ExecuteAt execute ->
          usage
              .nativeSqlSchemas()
              .addAll(resolver.resolveSchema(Identifier.of(execute.schema(), 0)));
      case DdlCommand.CallProcedure call -> {
        addReads(sources, List.of(), true);
        resolver.resolveName(call.name()).stream()
            .map(TableName::location)
            .filter(Objects::nonNull)
            .forEach(usage.nativeSqlSchemas()::add);
      }
      case ReplicateCommand replicate -> analyzeReplicate(replicate);
      default -> analyzeCommand(command, sources);
    }
  }

  private void analyzeReplicate(ReplicateCommand command) {

    List<String> sourceNames = resolver.listTableNames(Identifier.of(command.source(), 0));
    for (String name : new TableSelector(command).selectTables(sourceNames)) {
      resolver
          .resolveName(command.source().plus(name, SqlParserPos.ZERO))
          .forEach(table -> usage.reads().add(new TableUsage.Read(table, true, true)));
      resolver
          .resolveName(command.target().plus(name, SqlParserPos.ZERO))
          .forEach(table -> usage.writes().add(new TableUsage.Write(table, Effect.REMOVAL)));
    }
  }

  private void analyzeCommand(Command command, List<Source> sources) {
    List<TableName> targets =
        command.targets().stream()
            .filter(target -> !isSessionObject(target))
            .flatMap(target -> resolver.resolveName(target).stream())
            .toList();
    for (TableName target : targets) {
      // A load's second target is its reject table.
      boolean isRejectTable =
          command instanceof LoadCommand load
              && !resolver.resolveName(load.getTable()).contains(target);
      usage
          .writes()
          .add(
              new TableUsage.Write(target, isRejectTable ? Effect.OTHER : classifyEffect(command)));
      if (command instanceof DdlCommand.CreateIndex || command instanceof DdlCommand.Analyze) {
        usage.reads().add(new TableUsage.Read(target, true, true));
      }
    }
    listParentTables(command).forEach(parent -> sources.add(new Source(parent, null)));
    addReads(
        sources, targets, !command.targets().isEmpty() || command instanceof Command.CreateTable);
    switch (command) {
      case Command.CreateTable create when create.temporary() ->
          sessionObjects.put(foldName(create.table()), List.of());
      case DdlCommand.DefineTable create when create.temporary() ->
          sessionObjects.put(foldName(create.table()), List.of());
      case DdlCommand.DropTable drop -> dropSessionObjects(drop.targets());
      case DdlCommand.DropView drop -> dropSessionObjects(drop.names());
      case Command.Let let -> parameters.remove(let.name().getSimple());
      case Command.ForEach loop -> parameters.remove(loop.variable().getSimple());
      default -> {}
    }
  }

  private static Effect classifyEffect(Command command) {
    return switch (command) {
      case Command.CreateTable _,
          DdlCommand.DefineTable _,
          DdlCommand.AlterTable _,
          DdlCommand.DropTable _ ->
          Effect.DEFINITION;
      case Command.Truncate _, Command.Delete _, Command.Copy _, Command.ModifyingWith _ ->
          Effect.REMOVAL;
      case Command.Returning returning -> classifyEffect(returning.write());
      case Command.Merge merge
          when merge.clauses().stream()
              .anyMatch(clause -> clause.match() == Command.MatchKind.TARGET_ONLY) ->
          Effect.REMOVAL;
      case LoadCommand load
          when load.getMode() == LoadCommand.Mode.SYNC
              || load.getMode() == LoadCommand.Mode.REPLACE
              || load.hasOption(LoadCommand.Option.CLOSE_MISSING) ->
          Effect.REMOVAL;
      default -> Effect.OTHER;
    };
  }

  /** Returns the tables that the foreign keys of a CREATE TABLE or ALTER TABLE reference. */
  private static List<SqlIdentifier> listParentTables(Command command) {
    Stream<TableElement> elements =
        switch (command) {
          case DdlCommand.DefineTable create -> create.elements().stream();
          case DdlCommand.AlterTable alter ->
              alter.actions().stream()
                  .flatMap(action ->
                      action instanceof AlterAction.Add add
                          ? add.elements().stream()
                          : Stream.empty());
          default -> Stream.empty();
        };
    return elements
        .flatMap(element ->
            element instanceof TableElement.ConstraintSpec constraint
                ? Stream.ofNullable(constraint.parent())
                : Stream.empty())
        .map(TableElement.ParentSpec::table)
        .toList();
  }

  private boolean isSessionObject(SqlIdentifier name) {
    return name.isSimple() && sessionObjects.containsKey(foldName(name));
  }

  private void dropSessionObjects(List<SqlIdentifier> names) {
    names.stream()
        .filter(SqlIdentifier::isSimple)
        .forEach(name -> sessionObjects.remove(foldName(name)));
  }

  private void addReads(List<Source> sources, List<TableName> targets, boolean isWrite) {
    Set<String> expandedObjects = new HashSet<>();
    for (List<Source> pending = new ArrayList<>(sources.reversed()); !pending.isEmpty(); ) {
      Source source = pending.removeLast();
      SqlIdentifier name = source.name();
      boolean isCertain = true;
      if (source.parameter() != null) {
        Object value = parameters.get(source.parameter());
        isCertain = value != null;
        name = name.setName(name.names.size() - 1, value == null ? "*" : value.toString());
      } else if (isSessionObject(name)) {
        if (expandedObjects.add(foldName(name))) {
          pending.addAll(sessionObjects.getOrDefault(foldName(name), List.of()));
        }
        continue;
      }
      for (TableName table : resolver.expandViews(name)) {
        boolean feedsOtherTable = isWrite && targets.stream().noneMatch(table::matchesTarget);
        usage.reads().add(new TableUsage.Read(table, isCertain, feedsOtherTable));
        resolver
            .expandSiteViews(table)
            .forEach(viewSource ->
                usage.reads().add(new TableUsage.Read(viewSource, false, feedsOtherTable)));
      }
    }
  }
}
