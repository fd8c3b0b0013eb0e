package dev.setwise.server.cli;

import dev.setwise.server.auth.ScramVerifier;
import java.io.Console;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import picocli.CommandLine.Command;

@Command(
    name = "password",
    description = "Hash a password for the server's users file.",
    footer = {"  setwise password", "  printf %%s \"$SECRET\" | setwise password"})
final class PasswordCommand extends Subcommand {
  @Override
  @SuppressWarnings("SystemConsoleNull")
  protected int runCommand(CommandEnvironment terminal) throws IOException {
    Console console = ShellCommand.isInteractive(terminal) ? System.console() : null;
    String password =
        console != null
            ? new String(
                Objects.requireNonNullElse(console.readPassword("Password: "), new char[0]))
            : new String(terminal.in().readNBytes(4096), StandardCharsets.UTF_8)
                .lines()
                .findFirst()
                .orElse("");
    if (password.isEmpty()) {
      throw createUsageError("the password is empty; enter it at the prompt or on standard input");
    }
    terminal.out().write(ScramVerifier.of(password) + "\n");
    return 0;
  }
}
