package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.catalog.CatalogView;
import dev.setwise.core.catalog.ViewDefinition;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SourcePosition;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.mapping.LineageGraph.DataFlow;
import dev.setwise.planner.mapping.LineageGraph.Problem;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.DdlCommand;
import dev.setwise.planner.parse.ExplainStatement;
import dev.setwise.planner.parse.SqlTextParser;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.spi.SetwiseException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.calcite.sql.SqlIdentifier;
import org.jspecify.annotations.Nullable;

/**
 * Collects the flows of mappings and views from a {@link MappingValidator}. A statement that cannot
 * be bound contributes the tables that its parse tree names, and no columns.
 */
final class LineageTracer {
  /** The number of iterations of a loop over IDENTIFIER that are traced. */
  static final int MAX_LOOP_ROWS = 1000;

  /** An unbound statement's error, and whether validation leaves that error to run time. */
  private record Failure(String position, SetwiseException error, boolean isDeferred) {}

  private final Engine engine;
  private final Map<String, ? extends @Nullable Object> parameters;
  private final LineageNameResolver names;
  private final List<DataFlow> flows = new ArrayList<>();
  private final List<Failure> failures = new ArrayList<>();
  private LineageAnalyzer analyzer = new LineageAnalyzer();
  private @Nullable MappingValidator validator;

  LineageTracer(Engine engine, Map<String, ? extends @Nullable Object> parameters) {
    this.engine = engine;
    this.parameters = parameters;
    this.names = new LineageNameResolver(engine.getContext());
  }

  void traceMapping(Path file) {
    try {
      ParsedMapping mapping = ParsedMapping.readFile(file, engine.getContext().getDialect());
      analyzer = new LineageAnalyzer();
      names.setMapping(mapping);
      validator =
          MappingValidator.of(
              engine, SessionOptions.DEFAULT, mapping, parameters, true, validator, this);
    } catch (SetwiseException e) {
      addFailure(e.position() == null ? file.toString() : formatPosition(e.position()), e, false);
    }
  }

  void traceView(ViewDefinition view) {
    validator = MappingValidator.getOrCreate(validator, engine, parameters);
    try {
      flows.add(LineageAnalyzer.analyzeView(view, validator.bindView(view)));
    } catch (SetwiseException e) {
      addFailure(view.file(), e, CatalogView.isDefinitionError(e));
      String name = view.getQualifiedName();
      flows.add(
          new DataFlow(
              name,
              "VIEW " + name,
              view.file(),
              findViewSources(view, e),
              Map.of(),
              true,
              describeError(e)));
    }
  }

  private SortedSet<String> findViewSources(ViewDefinition view, SetwiseException bindError) {
    SortedSet<String> sources = new TreeSet<>();
    names.setMapping(new ParsedMapping("", List.of()));
    try {
      SqlTextParser.parseScript(view.sql(), view.file(), engine.getContext().getDialect())
          .forEach(query -> sources.addAll(names.findSources(query, bindError, Map.of())));
    } catch (SetwiseException syntaxError) {
      // It is the reported bindError.
    }
    return sources;
  }

  /** Fails at once if {@code step} would wait for a server that has already failed. */
  void checkServers(MappingStep step) {
    names.checkServers(step);
  }

  void onStatementBound(BoundMappingStatement statement) {
    analyzer.analyzeStatement(statement, flows);
  }

  /** Records that {@code step} cannot be bound, nor any statement in its body. */
  void onStepSkipped(
      MappingStep step,
      SetwiseException error,
      boolean isDeferred,
      Map<String, Literal> variables) {
    addFailure(formatPosition(step.getPosition()), error, isDeferred);
    Map<String, @Nullable Object> values = new HashMap<>(parameters);
    variables.forEach((name, variable) -> values.put(name, variable.value()));
    for (MappingStep skippedStep : new ParsedMapping("", List.of(step)).getAllSteps()) {
      if (!(skippedStep.node() instanceof ExplainStatement explain) || explain.isAnalyze()) {
        addUnboundFlows(skippedStep.unwrapExplain(), error, values);
      }
    }
  }

  private void addUnboundFlows(
      MappingStep step, SetwiseException error, Map<String, @Nullable Object> values) {
    Command command = step.getCommand();
    if (command == null
        || command instanceof DdlCommand
        || command instanceof Command.CreateSubplan) {
      return;
    }
    SortedSet<String> sources =
        analyzer.resolveSourceTables(step, names.findSources(step.node(), error, values));
    switch (command) {
      case Command.Let let -> analyzer.addSourceTables(":" + let.name().getSimple(), sources);
      case Command.ForEach loop ->
          analyzer.addSourceTables(":" + loop.variable().getSimple(), sources);
      case Command.Truncate _ -> {}
      case Command.CreateTable create when create.temporary() ->
          analyzer.addSourceTables(create.table().names.getLast(), sources);
      default -> {
        for (SqlIdentifier target : command.targets()) {
          if (names.isTempTable(target)) {
            analyzer.addSourceTables(target.getSimple(), sources);
          } else {
            String name = names.resolveName(target);
            SortedSet<String> tables = new TreeSet<>(sources);
            tables.remove(name);
            String title = step.getText().split("\\W", 2)[0].toUpperCase(Locale.ROOT) + " " + name;
            flows.add(
                new DataFlow(
                    name,
                    title,
                    formatPosition(step.getPosition()),
                    tables,
                    Map.of(),
                    false,
                    describeError(error)));
          }
        }
      }
    }
  }

  private void addFailure(String position, SetwiseException error, boolean isDeferred) {
    CancellationToken.throwIfCancelled();
    failures.add(new Failure(position, error, isDeferred));
  }

  static String formatPosition(@Nullable SourcePosition position) {
    return Objects.requireNonNull(position).file() + ":" + position.line();
  }

  private static String describeError(SetwiseException error) {
    return error.hasState(StatementBinder.UNRESOLVED_NAME_SQLSTATE)
        ? "a table name is known only at run time"
        : error.getMessage();
  }

  LineageGraph buildGraph() {
    Map<String, String> aliases = names.findFileAliases(flows);
    List<DataFlow> mergedFlows = DataFlow.mergeFlows(flows, aliases);
    Set<String> targets = new TreeSet<>();
    mergedFlows.forEach(flow -> targets.add(flow.target()));
    Set<String> tables = DataFlow.listTables(mergedFlows);
    // A missing table is no error if a mapping creates it.
    Set<String> expectedMessages = new HashSet<>();
    Map<String, String> unresolvedTables = new TreeMap<>();
    names
        .getTableErrors()
        .forEach((name, error) -> {
          String table = aliases.getOrDefault(name, name);
          if (targets.contains(table)
              && (error.hasState(SqlState.UNDEFINED_TABLE)
                  || error.hasState(SqlState.UNDEFINED_FILE))) {
            expectedMessages.add(error.getMessage());
          } else if (tables.contains(table)) {
            unresolvedTables.put(table, describeError(error));
          }
        });
    Set<Problem> problems = new LinkedHashSet<>();
    for (Failure failure : failures) {
      boolean isError =
          !failure.isDeferred && !expectedMessages.contains(failure.error.getMessage());
      problems.add(new Problem(failure.position, describeError(failure.error), isError));
    }
    return new LineageGraph(mergedFlows, List.copyOf(problems), unresolvedTables, aliases);
  }
}
