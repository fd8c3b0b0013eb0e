package dev.setwise.server.cli;

import dev.setwise.planner.mapping.LineageGraph;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.text.DisplayFormatter;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "lineage",
    description = "Show which columns and mappings feed each table, and what it feeds.",
    footer = {
      "  setwise lineage --table dm.customers mappings/*.sql",
      "  setwise lineage --format dot mappings/*.sql | dot -Tsvg > lineage.svg"
    })
final class LineageCommand extends ContextCommand {
  enum LineageFormat {
    TEXT,
    JSON,
    DOT
  }

  @Parameters(paramLabel = "FILE.sql", description = "Mappings, in the order in which they run.")
  List<Path> files = List.of();

  @Option(
      names = "--table",
      order = 1,
      paramLabel = "SCHEMA.TABLE",
      description = "Only what feeds this table, and what it feeds, at any distance.")
  @Nullable String table;

  @Option(
      names = "--format",
      order = 2,
      paramLabel = "FORMAT",
      description = "text, json, or dot for a Graphviz graph (default: text).")
  LineageFormat format = LineageFormat.TEXT;

  @Override
  protected int runCommand(CommandEnvironment terminal) throws IOException {
    try (Engine engine = createEngine(terminal)) {
      if (files.isEmpty()
          && engine.getContext().getCatalog().getViews().listViewNames().isEmpty()) {
        throw createUsageError("Missing required parameter: 'FILE.sql'");
      }
      LineageGraph fullLineage = LineageGraph.of(engine, files, getParameters());
      for (LineageGraph.Problem problem : fullLineage.problems()) {
        terminal
            .err()
            .println(
                (problem.isError() ? "error: " : "warning: ")
                    + DisplayFormatter.escapeControlCharacters(
                        problem.sourcePosition() + " is not fully traced: " + problem.message()));
      }
      LineageGraph selectedLineage = table == null ? fullLineage : fullLineage.filterByTable(table);
      terminal
          .out()
          .write(
              switch (format) {
                case TEXT -> selectedLineage.toText();
                case JSON -> selectedLineage.toJson();
                case DOT -> selectedLineage.toDot();
              });
      return fullLineage.problems().stream().anyMatch(LineageGraph.Problem::isError) ? 1 : 0;
    }
  }
}
