package dev.setwise.server.cli;

import com.google.common.net.HostAndPort;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.setwise.core.error.Notice;
import dev.setwise.server.auth.PasswordHash;
import dev.setwise.server.auth.UserAuthenticator;
import dev.setwise.server.console.WebConsole;
import dev.setwise.server.http.SetwiseServer;
import dev.setwise.server.service.EngineRegistry;
import dev.setwise.server.service.ServerLimits;
import dev.setwise.server.service.TlsContextLoader;
import dev.setwise.topology.Context;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "serve",
    description = "Serve PostgreSQL and Avatica clients, and a console for the browser.",
    footer = {
      "  SETWISE_PASSWORD=secret setwise serve -c prod mappings/*.sql",
      "  setwise serve --host 0.0.0.0 --keystore server.p12 --users users.yaml"
    })
final class ServeCommand extends ContextCommand {
  @Option(
      names = "--port",
      order = 1,
      paramLabel = "N",
      description = "The port (default: 8765); 0 takes a free one.")
  int port = 8765;

  @Option(
      names = "--pg-port",
      order = 1,
      paramLabel = "N",
      description = "Also serve PostgreSQL's protocol on this port; 0 takes a free one.")
  @Nullable Integer pgPort;

  @Option(
      names = "--host",
      order = 2,
      paramLabel = "ADDRESS",
      description = "The address to listen on (default: 127.0.0.1).")
  String host = "127.0.0.1";

  @Option(
      names = "--users",
      order = 3,
      paramLabel = "FILE",
      description = "Users, with the contexts that each may read and write.")
  @Nullable Path usersFile;

  @Option(
      names = "--keystore",
      order = 4,
      paramLabel = "FILE",
      description = "A PKCS #12 file for TLS, opened with SETWISE_KEYSTORE_PASSWORD.")
  @Nullable Path keystore;

  @Option(
      names = "--no-tls",
      order = 5,
      description = "Allow plain connections off loopback, as behind a proxy that ends TLS.")
  boolean noTls;

  @Option(
      names = "--concurrency",
      order = 6,
      paramLabel = "N",
      description = "Statements that start at once (default: 16).")
  int concurrency = ServerLimits.DEFAULT.maxRunning();

  @Option(
      names = "--queue",
      order = 7,
      paramLabel = "N",
      description = "Statements that may wait (default: 256).")
  int queueSize = ServerLimits.DEFAULT.maxQueued();

  @Option(
      names = "--idle",
      order = 8,
      paramLabel = "SECONDS",
      description = "When an unread result or idle transaction ends (default: 300).")
  long idleTimeoutSeconds = ServerLimits.DEFAULT.cursorIdleTimeout().toSeconds();

  @Option(
      names = "--timeout",
      order = 9,
      paramLabel = "SECONDS",
      description = "The longest wait for a statement's next rows (default: none).")
  int timeoutSeconds;

  @Parameters(paramLabel = "FILE.sql", description = "Mappings whose lineage the console shows.")
  List<Path> mappings = List.of();

  @Mixin StateOption stateOption = new StateOption();

  @Override
  protected int runCommand(CommandEnvironment terminal) throws IOException {
    InetSocketAddress address = resolveAddress("--port", port);
    InetSocketAddress pgAddress = pgPort == null ? null : resolveAddress("--pg-port", pgPort);
    ServerLimits limits = buildLimits();
    if (strategy != null || !parameters.isEmpty() || (usersFile != null && contextName != null)) {
      throw createUsageError(
          "serve does not accept --strategy or -p, and --users cannot be combined with -c");
    }
    Topology topology = loadTopology(terminal);
    String configuredPassword = terminal.env().getOrDefault("SETWISE_PASSWORD", "");
    String password =
        configuredPassword.isEmpty() ? PasswordHash.generatePassword() : configuredPassword;
    UserAuthenticator users =
        usersFile == null
            ? UserAuthenticator.createSingleUser(password, resolveContextName(topology))
            : UserAuthenticator.fromFile(usersFile, topology.listContextNames());
    SSLContext tls =
        keystore == null
            ? null
            : TlsContextLoader.loadSslContext(
                keystore, terminal.env().getOrDefault("SETWISE_KEYSTORE_PASSWORD", ""));
    CountDownLatch stopLatch = new CountDownLatch(1);
    terminal
        .signalHandler()
        .setShutdownTimeout(SetwiseServer.SHUTDOWN_GRACE_PERIOD.multipliedBy(2));
    terminal.signalHandler().setCancelAction(stopLatch::countDown);
    try (EngineRegistry engines = new EngineRegistry(topology);
        SetwiseServer server =
            new SetwiseServer(
                address,
                tls,
                engines,
                users,
                limits,
                new WebConsole(
                    engines, stateOption.resolveDirectory(topologyFile, terminal), mappings),
                e -> e.printStackTrace(terminal.err()))) {
      String url =
          (tls == null ? "http://" : "https://") + HostAndPort.fromParts(host, server.getPort());
      StringBuilder banner = new StringBuilder("Listening on " + url + "\n");
      banner.append(
          "  jdbc:avatica:remote:url="
              + url
              + ";serialization=protobuf;authentication=BASIC;avatica_user=USER;avatica_password=PASSWORD\n");
      if (pgAddress != null) {
        banner.append(
            "  psql postgresql://USER@"
                + HostAndPort.fromParts(host, server.listenForPgWire(pgAddress))
                + "/CONTEXT\n");
        for (String name : users.listUsersWithoutVerifier()) {
          terminal
              .err()
              .println(
                  Notice.of(
                          "user "
                              + name
                              + " cannot use --pg-port until the hash in "
                              + usersFile
                              + " is replaced by the output of: setwise password")
                      .formatWarning());
        }
      }
      if (usersFile == null) {
        banner.append(
            "  User "
                + UserAuthenticator.DEFAULT_USER
                + " reads context "
                + resolveContextName(topology)
                + ".\n");
        banner.append(configuredPassword.isEmpty() ? "  Password: " + password + "\n" : "");
      }
      terminal.out().append(banner).flush();
      Uninterruptibles.awaitUninterruptibly(stopLatch);
    }
    terminal.err().println("Stopped.");
    return 0;
  }

  private String resolveContextName(Topology topology) {
    try (Context context = topology.openContext(contextName)) {
      return context.getName();
    }
  }

  private InetSocketAddress resolveAddress(String option, int portNumber) {
    if (portNumber < 0 || portNumber > 65_535) {
      throw createUsageError(option + " must be between 0 and 65535, not " + portNumber);
    }
    InetSocketAddress address = new InetSocketAddress(host, portNumber);
    if (address.isUnresolved()) {
      throw createUsageError("cannot resolve --host " + host);
    } else if (!address.getAddress().isLoopbackAddress() && keystore == null && !noTls) {
      throw createUsageError(
          "--host "
              + host
              + " is not a loopback address, so passwords and rows need TLS: specify --keystore FILE, or disable TLS with --no-tls");
    }
    return address;
  }

  private ServerLimits buildLimits() {
    if (concurrency < 1 || concurrency > 1000 || queueSize < 0 || queueSize > 1000) {
      throw createUsageError("--concurrency must be from 1 to 1000, and --queue from 0 to 1000");
    } else if (idleTimeoutSeconds < 1 || idleTimeoutSeconds > 1_000_000 || timeoutSeconds < 0) {
      throw createUsageError(
          "--idle must be from 1 to 1000000, and --timeout must not be negative");
    }
    ServerLimits defaults = ServerLimits.DEFAULT;
    Duration cursorIdleTimeout = Duration.ofSeconds(idleTimeoutSeconds);
    return new ServerLimits(
        concurrency,
        queueSize,
        defaults.queueTimeout(),
        defaults.maxConnections(),
        defaults.maxRequestBytes(),
        cursorIdleTimeout,
        Collections.max(List.of(cursorIdleTimeout, defaults.connectionIdleTimeout())),
        timeoutSeconds);
  }
}
