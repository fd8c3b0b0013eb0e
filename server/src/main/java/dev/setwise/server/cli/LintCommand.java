package dev.setwise.server.cli;

import dev.setwise.planner.lint.LintFinding;
import dev.setwise.planner.lint.Linter;
import dev.setwise.planner.mapping.ParsedMapping;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.text.DisplayFormatter;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "lint",
    description = "Find row-by-row traps and Oracle habits, and show the SQL to use instead.",
    footer = {"  setwise lint mappings/*.sql"})
final class LintCommand extends ContextCommand {
  @Parameters(paramLabel = "FILE.sql", arity = "1..*", description = "Mappings.")
  List<Path> files = List.of();

  @Override
  protected int runCommand(CommandEnvironment terminal) throws IOException {
    int findingCount = 0;
    try (Engine engine = createEngine(terminal)) {
      for (Path file : files) {
        for (LintFinding finding :
            Linter.lintMapping(
                engine,
                ParsedMapping.readFile(file, engine.getContext().getDialect()),
                getParameters())) {
          terminal
              .out()
              .write(
                  finding
                      .renderText()
                      .lines()
                      .map(DisplayFormatter::escapeControlCharacters)
                      .collect(Collectors.joining("\n", "", "\n\n")));
          findingCount++;
        }
        terminal.out().flush();
      }
    }
    terminal
        .err()
        .println(
            DisplayFormatter.formatCount(findingCount, "finding")
                + " in "
                + DisplayFormatter.formatCount(files.size(), "mapping"));
    return findingCount == 0 ? 0 : 1;
  }
}
