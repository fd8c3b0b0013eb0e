package dev.setwise.server.cli;

import dev.setwise.core.error.SqlState;
import dev.setwise.planner.Session;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.query.StrategyOptions;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import dev.setwise.topology.Topology;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** A command that runs in a context, with the options that select the context. */
public abstract class ContextCommand extends Subcommand {
  static final Path DEFAULT_TOPOLOGY = Path.of("setwise.yaml");

  @Option(
      names = {"-t", "--topology"},
      order = 50,
      paramLabel = "FILE",
      description = "The topology (default: ./setwise.yaml).")
  protected @Nullable Path topologyFile;

  @Option(
      names = {"-c", "--context"},
      order = 51,
      paramLabel = "NAME",
      description = "The context, if not the default one.")
  protected @Nullable String contextName;

  @Option(
      names = {"-s", "--schema"},
      order = 52,
      paramLabel = "NAME=LOCATION",
      description = "A schema at a directory, SQLite file or JDBC URL, in place of a topology.")
  Map<String, String> schemas = new LinkedHashMap<>();

  @Option(
      names = {"-p", "--param"},
      order = 53,
      paramLabel = "NAME=VALUE",
      description = "The value of :NAME.")
  Map<String, String> parameters = new LinkedHashMap<>();

  @Option(
      names = "--strategy",
      order = 54,
      paramLabel = "NAME",
      description = "Force load-once, per-row-lookup or temp-table-join where a join allows it.")
  @Nullable String strategy;

  protected final Topology loadTopology(CommandEnvironment terminal) {
    if (!schemas.isEmpty()) {
      if (topologyFile != null) {
        throw createUsageError("specify either a topology (-t) or schemas (-s), not both");
      }
      return Topology.of(schemas);
    } else if (topologyFile == null && !Files.exists(DEFAULT_TOPOLOGY)) {
      throw new SetwiseException(
              SqlState.UNDEFINED_FILE,
              "there is no setwise.yaml in this directory: " + Path.of("").toAbsolutePath())
          .withHint("Name a topology with -t FILE, or a schema with -s NAME=DIRECTORY_OR_URL.");
    }
    return Topology.loadFile(
        topologyFile == null ? DEFAULT_TOPOLOGY : topologyFile, terminal.env()::get);
  }

  /**
   * Returns whether a command may write: with several contexts, the default context is read-only.
   */
  protected final boolean isContextChosen(CommandEnvironment terminal) {
    return contextName != null || loadTopology(terminal).listContextNames().size() == 1;
  }

  /** Creates an engine for the selected context. The caller closes it. */
  protected final Engine createEngine(CommandEnvironment terminal) {
    return new Engine(loadTopology(terminal).openContext(contextName));
  }

  /** Creates an engine, and starts connecting to the servers that {@code sql} references. */
  protected final Engine createEngine(CommandEnvironment terminal, String sql) {
    Context context = loadTopology(terminal).openContext(contextName);
    StartupPreloader.preconnectServers(context, sql);
    return new Engine(context);
  }

  /** Creates a session that Ctrl-C cancels. */
  protected final Session createSession(Engine engine, CommandEnvironment terminal) {
    Session session = new Session(engine, getSessionOptions());
    terminal.signalHandler().setCancelAction(session::cancelStatements);
    return session;
  }

  protected final SessionOptions getSessionOptions() {
    try {
      return StrategyOptions.parseOptions(strategy);
    } catch (SetwiseException e) {
      throw createUsageError(e.getMessage() + ". " + e.getHint());
    }
  }

  protected final Map<String, @Nullable Object> getParameters() {
    return new HashMap<>(parameters);
  }
}
