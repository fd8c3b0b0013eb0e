package dev.setwise.server.cli;

import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.server.init.ProjectGenerator;
import java.io.PrintWriter;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "init",
    description = "Write a topology and a first mapping for a source.",
    footer = {
      "  setwise init --from-source postgresql://etl@db/shop",
      "  setwise init --from-source mariadb://etl@db/shop --table orders warehouse"
    })
final class InitCommand extends Subcommand {
  @Parameters(
      paramLabel = "DIRECTORY",
      arity = "0..1",
      description = "The project's directory (default: the current one).")
  Path directory = Path.of("");

  @Option(
      names = "--from-source",
      order = 1,
      required = true,
      paramLabel = "URL",
      description =
          "A database URL, a SQLite file or a directory. The password may be in $SOURCE_PASSWORD.")
  String source = "";

  @Option(
      names = "--table",
      order = 2,
      paramLabel = "NAME",
      description = "The table that the mapping copies.")
  @Nullable String table;

  @Override
  protected int runCommand(CommandEnvironment terminal) {
    ProjectGenerator.GeneratedProject project =
        new ProjectGenerator(directory, terminal.env()).generateProject(source, table);
    PrintWriter err = terminal.err();
    project
        .files()
        .forEach(file ->
            err.println("Created " + DisplayFormatter.escapeControlCharacters(file.toString())));
    err.println(directory.toString().isEmpty() ? "Next:" : "Next, in " + directory + ":");
    project.variables().forEach(variable -> err.println("  export " + variable + "=..."));
    err.println("  setwise run --create mappings");
    return 0;
  }
}
