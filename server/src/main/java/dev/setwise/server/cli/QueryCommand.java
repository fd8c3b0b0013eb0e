package dev.setwise.server.cli;

import dev.setwise.core.error.TransactionOutcome;
import dev.setwise.planner.Session;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.server.output.AtomicFileWriter;
import dev.setwise.server.output.OutputFormat;
import dev.setwise.server.output.ResultExporter;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "query",
    description = "Run a query and print its rows.",
    footer = {
      "  setwise query -s inbox=./incoming \"SELECT * FROM inbox.books LIMIT 10\"",
      "  setwise query -c prod -p most=5 -o cheap.csv \\",
      "    \"SELECT * FROM shop.books WHERE price < :most\""
    })
final class QueryCommand extends ContextCommand {
  @Parameters(paramLabel = "SQL", description = "The query, a FILE.sql, or - for standard input.")
  String sql = "";

  @Option(
      names = "--format",
      order = 1,
      paramLabel = "FORMAT",
      description = "table, csv or json (default: table; with -o, by the file's name).")
  @Nullable OutputFormat format;

  @Option(
      names = {"-o", "--output"},
      order = 2,
      paramLabel = "FILE",
      description = "Write this file, whole or not at all.")
  @Nullable Path outputFile;

  @Override
  protected int runCommand(CommandEnvironment terminal) throws IOException {
    long startNanos = System.nanoTime();
    SqlArgument source = SqlArgument.readArgument(sql, terminal);
    try (Engine engine = createEngine(terminal, source.text());
        Session session = createSession(engine, terminal)) {
      session.setReadOnly(true);
      long rowCount;
      try (StatementResult result = session.executeStatements(source.text(), getParameters())) {
        result
            .getNotices()
            .forEach(notice ->
                terminal
                    .err()
                    .println(
                        DisplayFormatter.escapeControlCharacters(notice.formatWarning())
                            + notice.formatDetails()));
        rowCount = writeResult(result, engine.getContext().getZone(), terminal);
      } catch (SetwiseException e) {
        throw outputFile == null ? e : e.withOutcome(TransactionOutcome.NOTHING_WRITTEN);
      }
      if (outputFile != null || format == null || format == OutputFormat.TABLE) {
        String destination = outputFile == null ? "" : " written to " + outputFile;
        String elapsed = DisplayFormatter.formatDuration((System.nanoTime() - startNanos) / 1e6);
        terminal
            .err()
            .println(
                DisplayFormatter.formatCount((double) rowCount, "row")
                    + destination
                    + " in "
                    + elapsed);
      }
    }
    return 0;
  }

  private long writeResult(StatementResult result, ZoneId zone, CommandEnvironment terminal)
      throws IOException {
    if (outputFile == null) {
      return (format == null ? OutputFormat.TABLE : format)
          .printResult(result, zone, terminal.out());
    } else if (format == null && ResultExporter.supportsFile(outputFile)) {
      return ResultExporter.exportResult(outputFile, result, zone);
    }
    OutputFormat outputFormat = format == null ? inferFormat(outputFile) : format;
    return AtomicFileWriter.writeFile(
        outputFile, out -> outputFormat.printResult(result, zone, out));
  }

  private static OutputFormat inferFormat(Path file) {
    String name = file.toString().toLowerCase(Locale.ROOT);
    return name.endsWith(".json")
        ? OutputFormat.JSON
        : name.endsWith(".txt") ? OutputFormat.TABLE : OutputFormat.CSV;
  }
}
