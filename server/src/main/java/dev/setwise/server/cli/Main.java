package dev.setwise.server.cli;

import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.text.ProductVersion;
import dev.setwise.server.output.AtomicFileWriter;
import dev.setwise.spi.SetwiseException;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;

/**
 * The {@code setwise} command. Its exit status is 0 for success, 1 for a failure or finding, and 2
 * for a usage error.
 */
public final class Main {
  /**
   * The commands, in help order. Only the invoked one is inspected by reflection, to reduce startup
   * time.
   */
  private static final Map<String, Class<? extends Subcommand>> COMMANDS = new LinkedHashMap<>();

  static {
    COMMANDS.put("demo", DemoCommand.class);
    COMMANDS.put("init", InitCommand.class);
    COMMANDS.put("query", QueryCommand.class);
    COMMANDS.put("explain", ExplainCommand.class);
    COMMANDS.put("run", RunCommand.class);
    COMMANDS.put("diff", DiffCommand.class);
    COMMANDS.put("lint", LintCommand.class);
    COMMANDS.put("check", CheckCommand.class);
    COMMANDS.put("lineage", LineageCommand.class);
    COMMANDS.put("log", LogCommand.class);
    COMMANDS.put("snapshot", SnapshotCommand.class);
    COMMANDS.put("shell", ShellCommand.class);
    COMMANDS.put("serve", ServeCommand.class);
    COMMANDS.put("password", PasswordCommand.class);
    COMMANDS.put("driver-path", DriverPathCommand.class);
  }

  /** The exit statuses that a shell reports for a process terminated by SIGPIPE or SIGINT. */
  private static final int EXIT_BROKEN_PIPE = 141;

  private static final int EXIT_INTERRUPTED = 130;

  private Main() {}

  public static void main(String[] args) {
    // SLF4J selects its provider once, before the command line is parsed.
    boolean mayBeVerbose = false;
    for (String argument : args) {
      mayBeVerbose |= argument.startsWith("--verbose");
    }
    if (mayBeVerbose) {
      VerboseLogProvider.selectProvider();
    } else if (args.length > 1 && (args[0].equals("query") || args[0].equals("explain"))) {
      StartupPreloader.preloadPlanner();
    }
    // These properties disable picocli's class path searches for features that no command uses.
    System.setProperty("picocli.disable.closures", "true");
    System.setProperty("picocli.converters.excludes", "java.sql.*,java.time.*");
    SignalHandler signalHandler = new SignalHandler();
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(() -> {
              // The JVM would exit with the signal's status, even for a server that shut down
              // gracefully.
              if (signalHandler.handleSignal()) {
                Runtime.getRuntime().halt(0);
              }
            }));
    // System.out suppresses write errors, so a closed pipe would not stop a query.
    Writer out = AtomicFileWriter.createUtf8Writer(new FileOutputStream(FileDescriptor.out));
    PrintWriter err = new PrintWriter(AtomicFileWriter.createUtf8Writer(System.err), true);
    // Java cannot detect whether standard error alone is a terminal, so the launcher sets this
    // property. A progress line would overwrite log lines.
    boolean stderrIsTerminal = Boolean.getBoolean("setwise.terminal") && !mayBeVerbose;
    System.exit(
        run(
            new CommandEnvironment(
                System.in, out, err, System.getenv(), signalHandler, stderrIsTerminal),
            args));
  }

  /** Runs one command, and returns its exit status. */
  public static int run(CommandEnvironment environment, String... args) {
    boolean succeeded = false;
    try {
      int status = dispatchCommand(environment, args);
      environment.out().flush();
      succeeded = status == 0;
      return status;
    } catch (ParameterException e) {
      String command = args.length > 0 && COMMANDS.containsKey(args[0]) ? args[0] + " " : "";
      environment.err().println("error: " + redactUrls(String.valueOf(e.getMessage())));
      environment.err().println("  See setwise " + command + "--help.");
      return 2;
    } catch (IOException | RuntimeException | OutOfMemoryError | StackOverflowError e) {
      return reportFailure(e, Arrays.asList(args).contains("--debug"), environment);
    } finally {
      environment.err().flush();
      environment.signalHandler().markFinished(succeeded);
    }
  }

  private static int dispatchCommand(CommandEnvironment environment, String[] args)
      throws IOException {
    String name = args.length == 0 ? "" : args[0];
    Class<? extends Subcommand> type = COMMANDS.get(name);
    if (type == null) {
      return handleGlobalArguments(environment, args);
    }
    String[] commandArgs = Arrays.copyOfRange(args, 1, args.length);
    // SQL that starts with a comment must not be parsed as an option.
    Arrays.setAll(
        commandArgs,
        i ->
            commandArgs[i].startsWith("--") && commandArgs[i].contains("\n")
                ? " " + commandArgs[i]
                : commandArgs[i]);
    CommandLine parser = new CommandLine(type).setExpandAtFiles(false);
    parser.setCaseInsensitiveEnumValuesAllowed(true).parseArgs(commandArgs);
    if (parser.isUsageHelpRequested()) {
      environment.out().write(formatHelp(parser));
      return 0;
    }
    Subcommand command = parser.getCommand();
    if (command.verbose) {
      VerboseLogProvider.startLogging(environment.err());
    }
    return command.runCommand(environment);
  }

  private static int handleGlobalArguments(CommandEnvironment environment, String[] args)
      throws IOException {
    String firstArgument = args.length == 0 ? "" : args[0];
    switch (firstArgument) {
      case "--version", "-V" -> environment.out().write("setwise " + ProductVersion.TEXT + "\n");
      case "--help", "-h", "help" -> {
        Class<?> commandClass = args.length > 1 ? COMMANDS.get(args[1]) : null;
        environment
            .out()
            .write(
                commandClass == null
                    ? formatOverview()
                    : formatHelp(new CommandLine(commandClass)));
      }
      case "--completion" ->
          environment.out().write(picocli.AutoComplete.bash("setwise", buildRootCommand()));
      case "" -> {
        environment.err().print(formatOverview());
        return 2;
      }
      default -> {
        String suggestion = NameSuggester.suggestName(firstArgument, COMMANDS.keySet());
        throw new ParameterException(
            buildRootCommand(),
            firstArgument.startsWith("-")
                ? "options come after the command"
                : "there is no command \""
                    + firstArgument
                    + "\"."
                    + (suggestion == null ? "" : " " + suggestion));
      }
    }
    return 0;
  }

  private static CommandLine buildRootCommand() {
    CommandLine root = new CommandLine(CommandSpec.create().name("setwise"));
    COMMANDS.forEach(root::addSubcommand);
    return root;
  }

  private static String formatOverview() {
    CommandLine root = buildRootCommand();
    root.getCommandSpec()
        .usageMessage()
        .customSynopsis("setwise COMMAND [OPTIONS]")
        .description("Runs SQL across files and databases, by the plan that moves the least.")
        .commandListHeading("%nCommands:%n")
        .footer(
            "",
            "setwise COMMAND --help shows a command's options, with examples.",
            "setwise --version shows the version, and --completion a script for bash or zsh.");
    return root.getUsageMessage(CommandLine.Help.Ansi.OFF);
  }

  private static String formatHelp(CommandLine command) {
    command
        .setCommandName("setwise " + command.getCommandName())
        .setUsageHelpLongOptionsMaxWidth(24);
    command
        .getCommandSpec()
        .usageMessage()
        .abbreviateSynopsis(true)
        .sortOptions(false)
        .parameterListHeading("%n")
        .optionListHeading("%n")
        .footerHeading("%nExamples:%n");
    return command.getUsageMessage(CommandLine.Help.Ansi.OFF);
  }

  /**
   * Redacts URLs, because picocli echoes an unmatched argument and a URL may contain a password.
   */
  private static String redactUrls(String message) {
    return message.replaceAll("(jdbc:\\w+:|://)[^\\s']+", "$1...");
  }

  private static int reportFailure(
      Throwable failure, boolean debug, CommandEnvironment environment) {
    Throwable cause = failure instanceof UncheckedIOException ? failure.getCause() : failure;
    if (cause instanceof IOException
        && String.valueOf(cause.getMessage()).contains("Broken pipe")) {
      return EXIT_BROKEN_PIPE;
    }
    environment.err().println("error: " + formatFailure(failure));
    if (debug) {
      failure.printStackTrace(environment.err());
    }
    return environment.signalHandler().wasSignalled() ? EXIT_INTERRUPTED : 1;
  }

  /** Formats {@code failure} for the terminal, without the "error: " prefix. */
  static String formatFailure(Throwable failure) {
    return translateFailure(failure).render();
  }

  /** Returns {@code failure} as an error with a SQLSTATE. */
  static SetwiseException translateFailure(Throwable failure) {
    Throwable cause = failure instanceof UncheckedIOException ? failure.getCause() : failure;
    return switch (cause) {
      case SetwiseException setwiseException -> setwiseException;
      case IOException io ->
          new SetwiseException(SqlState.IO_ERROR, "input or output failed: " + io.getMessage());
      case OutOfMemoryError _ ->
          new SetwiseException(SqlState.OUT_OF_MEMORY, "Java ran out of memory")
              .withHint("Allow more, as in SETWISE_JAVA_OPTS=-Xmx4g.");
      case null, default ->
          new SetwiseException(SqlState.INTERNAL_ERROR, "internal error: " + cause)
              .withHint("Run again with --debug for the stack trace.");
    };
  }
}
