package dev.setwise.planner.runlog;

import java.util.List;
import java.util.StringJoiner;

/** Formats the POSIX shell command that resumes a run. */
public final class ResumeCommand {
  private ResumeCommand() {}

  /**
   * Returns the command that resumes {@code paths}, with a placeholder for each secret parameter.
   *
   * @param options the options that select the topology, the context and the state directory
   */
  public static String formatCommand(
      List<String> options, RunParameters parameters, List<String> paths) {
    StringJoiner command = new StringJoiner(" ").add("setwise run");
    options.forEach(option -> command.add(quoteArgument(option)));
    parameters
        .suppliedSecretNames()
        .forEach(name -> command.add("-p " + quoteArgument(name) + "=\"$VALUE\""));
    command.add("--resume");
    paths.forEach(path -> command.add(quoteArgument(path)));
    return command.toString();
  }

  private static String quoteArgument(String argument) {
    return argument.matches("[\\w./=:,+@-]+")
        ? argument
        : "'" + argument.replace("'", "'\\''") + "'";
  }
}
