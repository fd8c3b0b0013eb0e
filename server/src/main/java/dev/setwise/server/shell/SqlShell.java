package dev.setwise.server.shell;

import dev.setwise.core.catalog.CatalogSchema;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.Session;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.query.StatementDescription;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.planner.text.ProductVersion;
import dev.setwise.server.output.OutputFormat;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Topology;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jline.reader.EndOfFileException;
import org.jline.reader.LineReader;
import org.jline.reader.LineReaderBuilder;
import org.jline.reader.UserInterruptException;
import org.jline.terminal.Terminal;
import org.jspecify.annotations.Nullable;

/**
 * Reads statements and backslash commands, and executes them in one session of the current context.
 */
public final class SqlShell implements AutoCloseable {
  private static final String HELP =
      """
      End a statement with a semicolon. Tab completes names, and Ctrl-C cancels.
        \\c [CONTEXT]   switch to a context, or list them
        \\d [NAME]      list the schemas, a schema's tables, or the columns of schema.table
        \\format NAME   print rows as table, csv or json
        \\timing        turn the time after each statement off or on
        \\q             quit
      """;

  private final Topology topology;
  private final SessionOptions options;
  private final Map<String, @Nullable Object> parameters;
  private final Writer out;
  private final PrintWriter err;
  private Engine engine;
  private volatile Session session;
  private volatile @Nullable StatementResult activeResult;
  private OutputFormat format = OutputFormat.TABLE;
  private boolean timingEnabled = true;
  private boolean quitRequested;

  public SqlShell(
      Topology topology,
      @Nullable String context,
      SessionOptions options,
      Map<String, @Nullable Object> parameters,
      Writer out,
      PrintWriter err) {
    this.topology = topology;
    this.options = options;
    this.parameters = parameters;
    this.out = out;
    this.err = err;
    this.engine = new Engine(topology.openContext(context));
    this.session = new Session(engine, options);
    // As in every command, a write requires an explicitly selected context rather than the default
    // one.
    session.setReadOnly(context == null && topology.listContextNames().size() > 1);
  }

  /**
   * Reads from {@code terminal} until end of input. A failed statement is reported, and the shell
   * continues.
   */
  public void runInteractively(Terminal terminal, @Nullable Path historyFile) throws IOException {
    LineReader reader =
        LineReaderBuilder.builder()
            .terminal(terminal)
            .parser(new SqlLineParser())
            .completer(new SqlCompleter(() -> engine.getContext(), topology.listContextNames()))
            .variable(LineReader.HISTORY_FILE, historyFile)
            .variable(LineReader.SECONDARY_PROMPT_PATTERN, "%P > ")
            .option(LineReader.Option.DISABLE_EVENT_EXPANSION, true)
            .option(LineReader.Option.CASE_INSENSITIVE, true)
            .build();
    terminal.handle(Terminal.Signal.INT, signal -> cancelStatement());
    err.println("Setwise " + ProductVersion.TEXT + ". Type \\? for help.");
    while (!quitRequested) {
      try {
        processInput(reader.readLine(engine.getContext().getName().replace("%", "%%") + "> "));
      } catch (UserInterruptException e) {
        err.flush();
      } catch (EndOfFileException e) {
        quitRequested = true;
      } catch (SetwiseException e) {
        out.flush();
        err.println("error: " + e.render());
      }
    }
  }

  /** Reads a script from a pipe, and stops at its first failure. */
  public void runScript(BufferedReader in) throws IOException {
    StringBuilder inputBuffer = new StringBuilder();
    String line;
    while (!quitRequested && (line = in.readLine()) != null) {
      boolean mayBeComplete = inputBuffer.isEmpty() || line.contains(";");
      inputBuffer.append(line).append('\n');
      if (mayBeComplete && isComplete(inputBuffer.toString())) {
        processInput(inputBuffer.toString());
        inputBuffer.setLength(0);
      }
    }
    processInput(inputBuffer + ";");
  }

  /** Cancels the running statement. Any thread may call it. */
  public void cancelStatement() {
    StatementResult result = activeResult;
    if (result == null) {
      session.cancelStatements();
    } else {
      result.cancelStatement();
    }
  }

  static boolean isComplete(String text) {
    return text.strip().startsWith("\\") || StatementSplitter.splitStatements(text) != null;
  }

  private void processInput(String text) throws IOException {
    if (text.strip().startsWith("\\")) {
      String[] words = text.strip().replaceFirst(";$", "").split("\\s+", 2);
      executeCommand(words[0], words.length > 1 ? words[1] : null);
    } else {
      for (String sql :
          Objects.requireNonNullElse(StatementSplitter.splitStatements(text), List.of(text))) {
        executeStatement(sql);
      }
    }
    out.flush();
  }

  private void executeStatement(String sql) throws IOException {
    long startNanos = System.nanoTime();
    try (StatementResult result = session.executeStatements(sql, parameters)) {
      activeResult = result;
      result
          .getNotices()
          .forEach(notice ->
              err.println(
                  DisplayFormatter.escapeControlCharacters(notice.formatWarning())
                      + notice.formatDetails()));
      long updateCount = result.updateCount();
      long rowCount =
          updateCount < 0
              ? format.printResult(result, engine.getContext().getZone(), out)
              : updateCount;
      String elapsed =
          timingEnabled
              ? " in " + DisplayFormatter.formatDuration((System.nanoTime() - startNanos) / 1e6)
              : "";
      err.println(
          DisplayFormatter.formatCount((double) rowCount, "row")
              + (updateCount < 0 ? "" : " changed")
              + elapsed);
    } finally {
      activeResult = null;
    }
  }

  private void executeCommand(String name, @Nullable String argument) throws IOException {
    switch (name) {
      case "\\q", "\\quit" -> quitRequested = true;
      case "\\?", "\\h", "\\help" -> out.write(HELP);
      case "\\d" -> printLines(describeObject(argument));
      case "\\c", "\\context" -> {
        if (argument == null) {
          printLines(topology.listContextNames());
        } else {
          switchContext(argument);
        }
      }
      case "\\timing" -> {
        timingEnabled = argument == null ? !timingEnabled : argument.equalsIgnoreCase("on");
        err.println("Timing is " + (timingEnabled ? "on." : "off."));
      }
      case "\\format" ->
          format =
              Arrays.stream(OutputFormat.values())
                  .filter(candidate -> candidate.name().equalsIgnoreCase(argument))
                  .findFirst()
                  .orElseThrow(() ->
                      new SetwiseException(
                          SqlState.INVALID_PARAMETER_VALUE, "\\format takes table, csv or json"));
      default ->
          throw new SetwiseException(SqlState.SYNTAX_ERROR, "there is no command " + name)
              .withHint("Type \\? for help.");
    }
  }

  private void printLines(List<String> lines) throws IOException {
    for (String line : lines) {
      out.write(DisplayFormatter.escapeControlCharacters(line) + "\n");
    }
  }

  private List<String> describeObject(@Nullable String name) {
    if (name == null) {
      return engine.getContext().getCatalog().listUserSchemas().stream()
          .map(CatalogSchema::getName)
          .toList();
    }
    CatalogSchema schema = engine.getContext().getCatalog().findSchema(name);
    if (schema != null) {
      return schema.listTableNames();
    }
    StatementDescription table = session.describeStatement("SELECT * FROM " + name);
    return IntStream.range(0, table.columnNames().size())
        .mapToObj(i -> table.columnNames().get(i) + " " + table.columnTypes().get(i))
        .toList();
  }

  private void switchContext(String context) {
    Engine nextEngine = new Engine(topology.openContext(context));
    close();
    engine = nextEngine;
    session = new Session(nextEngine, options);
  }

  @Override
  public void close() {
    try {
      session.close();
    } finally {
      engine.close();
    }
  }
}
