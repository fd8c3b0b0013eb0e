package dev.setwise.server.cli;

import dev.setwise.planner.mapping.ContextChecker;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "check",
    description = "Check that the contexts agree, and that mappings and views fit each.",
    footer = {"  setwise check", "  setwise check -c prod mappings/*.sql"})
final class CheckCommand extends ContextCommand {
  @Parameters(paramLabel = "FILE.sql", description = "Mappings, in the order in which they run.")
  List<Path> files = List.of();

  @Option(
      names = "--create",
      order = 1,
      description = "A missing target is no finding, as for run --create.")
  boolean create;

  @Override
  protected int runCommand(CommandEnvironment terminal) throws IOException {
    Topology topology = loadTopology(terminal);
    List<String> contextNames =
        contextName != null ? List.of(contextName) : topology.listContextNames();
    List<Engine> engines = new ArrayList<>();
    try {
      contextNames.forEach(name -> engines.add(new Engine(topology.openContext(name))));
      ContextChecker check = new ContextChecker(engines);
      check.compareContexts();
      check.checkMappings(files, getParameters(), create);
      for (String finding : check.getFindings()) {
        terminal
            .out()
            .write(
                finding
                    .lines()
                    .map(DisplayFormatter::escapeControlCharacters)
                    .collect(Collectors.joining("\n", "", "\n")));
      }
      terminal.out().flush();
      terminal
          .err()
          .println(
              DisplayFormatter.formatCount(check.getFindings().size(), "finding")
                  + " in "
                  + DisplayFormatter.formatCount(contextNames.size(), "context")
                  + " and "
                  + DisplayFormatter.formatCount(files.size(), "mapping"));
      return check.getFindings().isEmpty() ? 0 : 1;
    } finally {
      engines.forEach(Engine::close);
    }
  }
}
