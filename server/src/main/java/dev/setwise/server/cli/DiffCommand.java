package dev.setwise.server.cli;

import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.Notice;
import dev.setwise.planner.diff.DifferenceStream;
import dev.setwise.planner.diff.TableDiff;
import dev.setwise.planner.mapping.CompletedResult;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.server.output.OutputFormat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "diff",
    description = "List the rows in which two tables or queries differ.",
    footer = {
      "  setwise diff shop.orders dm.orders",
      "  setwise diff --key id \"SELECT id, total FROM shop.orders\" dm.totals"
    })
final class DiffCommand extends ContextCommand {
  @Parameters(index = "0", paramLabel = "LEFT", description = "A table, a query or a FILE.sql.")
  String left = "";

  @Parameters(index = "1", paramLabel = "RIGHT", description = "The same, to compare with LEFT.")
  String right = "";

  @Option(
      names = "--key",
      order = 1,
      split = ",",
      paramLabel = "COLUMN",
      description = "The columns that identify a row (default: the primary key).")
  List<String> keyNames = new ArrayList<>();

  @Option(
      names = "--format",
      order = 2,
      paramLabel = "FORMAT",
      description = "table, csv or json (default: table).")
  OutputFormat format = OutputFormat.TABLE;

  @Option(
      names = "--checksums",
      order = 3,
      paramLabel = "WHEN",
      description = "Compare range checksums first: auto, always or never (default: auto).")
  TableDiff.ChecksumMode checksumMode = TableDiff.ChecksumMode.AUTO;

  @Override
  protected int runCommand(CommandEnvironment terminal) throws IOException {
    String leftText = SqlArgument.readArgument(left, terminal).text();
    String rightText = SqlArgument.readArgument(right, terminal).text();
    CancellationToken cancellation = new CancellationToken();
    terminal.signalHandler().setCancelAction(cancellation::requestCancellation);
    try (Engine engine = createEngine(terminal, leftText + " " + rightText);
        var _ = cancellation.bindToThread();
        TableDiff diff =
            new TableDiff(
                engine, getSessionOptions(), leftText, rightText, keyNames, getParameters());
        DifferenceStream differences = diff.streamDifferences(checksumMode)) {
      Stream.concat(
              diff.getNotices().stream().map(Notice::formatWarning),
              diff.getColumnDifferences().stream())
          .map(DisplayFormatter::escapeControlCharacters)
          .forEach(terminal.err()::println);
      long differenceCount =
          format.printResult(
              CompletedResult.of(
                  differences.getColumnNames(), differences.getColumnTypes(), differences),
              engine.getContext().getZone(),
              terminal.out());
      terminal.err().println(formatCounts(differences));
      return differenceCount == 0 && diff.getColumnDifferences().isEmpty() ? 0 : 1;
    }
  }

  private static String formatCounts(DifferenceStream differences) {
    return Stream.of(DifferenceStream.Kind.values())
        .map(kind ->
            DisplayFormatter.formatWithSeparators(differences.getCount(kind))
                + " "
                + kind.name().toLowerCase(Locale.ROOT))
        .collect(Collectors.joining(", "));
  }
}
