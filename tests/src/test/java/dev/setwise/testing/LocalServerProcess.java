package dev.setwise.testing;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * A server started from the installed binaries, in a temporary directory and on a free loopback
 * port.
 */
final class LocalServerProcess {
  private static final String USER = "setwise";
  private static final boolean RUNNING_AS_ROOT = System.getProperty("user.name").equals("root");

  /**
   * A shell script that runs a server and signals it when standard input closes, so that the server
   * also stops when this JVM is killed.
   */
  static final String WATCHDOG_SCRIPT =
      "signal=$1; shift; exec 3<&0; (read -r _ <&3; kill -s $signal $$) & exec \"$@\"";

  private final Path directory = Files.createTempDirectory("setwise-server-");
  private final Path dataDirectory = directory.resolve("data");
  private final Path logFile = directory.resolve("log");
  private final TestServer primary;
  private final String password;
  private Process serverProcess;
  private List<String> command;

  private LocalServerProcess(TestServer primary) throws IOException {
    this.primary = primary;
    this.password = primary != null ? primary.getPassword() : UUID.randomUUID().toString();
  }

  static TestServer startServer(ServerKind engine, Map<String, String> settings) {
    return startServer(engine, settings, null);
  }

  /**
   * Starts a server. If {@code primary} is not null, the server is its hot standby, and {@code
   * primary} must also have been started by this class.
   */
  static TestServer startServer(
      ServerKind engine, Map<String, String> settings, TestServer primary) {
    try {
      LocalServerProcess localServer = new LocalServerProcess(primary);
      Runtime.getRuntime().addShutdownHook(new Thread(localServer::stopServer));
      return localServer.initializeAndStart(engine, settings);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("interrupted while starting " + engine, e);
    }
  }

  private TestServer initializeAndStart(ServerKind engine, Map<String, String> settings)
      throws IOException, InterruptedException {
    if (RUNNING_AS_ROOT) {
      Files.setOwner(
          directory,
          directory
              .getFileSystem()
              .getUserPrincipalLookupService()
              .lookupPrincipalByName("nobody"));
    }
    command = new ArrayList<>(List.of("sh", "-c", WATCHDOG_SCRIPT, "sh"));
    command.addAll(
        switch (engine) {
          case POSTGRESQL -> preparePostgresql();
          case MARIADB -> prepareMariadb();
          case MYSQL -> prepareMysql();
        });
    command.addAll(engine.buildCommandOptions(settings));
    int port;
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = socket.getLocalPort();
    }
    command.add("--port=" + port);
    TestServer testServer =
        new TestServer(engine, "127.0.0.1", port, USER, password, this::stopServer);
    testServer.process = this;
    startProcess(engine, testServer);
    return testServer;
  }

  /** Kills the server and all its descendant processes with SIGKILL. */
  synchronized void killProcessTree() throws InterruptedException {
    List<ProcessHandle> children = serverProcess.descendants().toList();
    // The watchdog shell is killed first, so that it sends no shutdown signal.
    children.forEach(ProcessHandle::destroyForcibly);
    serverProcess.descendants().forEach(ProcessHandle::destroyForcibly);
    serverProcess.destroyForcibly().waitFor();
  }

  /** Starts the server on its existing data directory, and waits until it accepts connections. */
  synchronized void startProcess(ServerKind engine, TestServer testServer)
      throws IOException, InterruptedException {
    serverProcess = spawnProcess(command);
    Instant deadline = Instant.now().plusSeconds(120);
    while (true) {
      try {
        testServer.openConnection(engine.adminDatabase).close();
        return;
      } catch (SQLException e) {
        if (serverProcess.waitFor(50, TimeUnit.MILLISECONDS) || Instant.now().isAfter(deadline)) {
          throw new IllegalStateException(
              engine + " did not start:\n" + Files.readString(logFile), e);
        }
      }
    }
  }

  /**
   * Creates the data directory, and returns the shutdown signal followed by the server's command
   * line.
   */
  private List<String> preparePostgresql() throws IOException, InterruptedException {
    Path initdb = findExecutable("initdb", "postgresql").toRealPath();
    Path passwordFile = writeFile("password", password);
    List<String> initdbCommand =
        new ArrayList<>(
            List.of(
                initdb.toString(),
                "--pgdata=" + dataDirectory,
                "--username=" + USER,
                "--pwfile=" + passwordFile,
                "--no-sync"));
    initdbCommand.addAll(List.of(ServerKind.INITDB_OPTIONS.split(" ")));
    runCommand(
        primary == null
            ? initdbCommand
            : List.of(
                initdb.resolveSibling("pg_basebackup").toString(),
                "--pgdata=" + dataDirectory,
                "--dbname=postgresql://%s:%s@127.0.0.1:%d"
                    .formatted(USER, password, primary.getPort()),
                "--write-recovery-conf",
                "--checkpoint=fast",
                "--no-sync"));
    return List.of(
        "INT",
        initdb.resolveSibling("postgres").toString(),
        "-D" + dataDirectory,
        "--listen_addresses=127.0.0.1",
        "--unix_socket_directories=");
  }

  private List<String> prepareMariadb() throws IOException, InterruptedException {
    runCommand(
        List.of(
            findExecutable("mariadb-install-db", "mariadb-server").toString(),
            "--no-defaults",
            "--datadir=" + dataDirectory,
            "--tmpdir=" + directory,
            "--skip-test-db"));
    Path initFile =
        writeFile(
            "account.sql",
            "GRANT ALL ON *.* TO %s IDENTIFIED BY '%s' WITH GRANT OPTION;\n"
                .formatted(USER, password));
    return List.of(
        "TERM",
        findExecutable("mariadbd", "mariadb-server").toString(),
        "--no-defaults",
        "--datadir=" + dataDirectory,
        "--tmpdir=" + directory,
        "--socket=" + directory.resolve("socket"),
        "--bind-address=127.0.0.1",
        "--skip-name-resolve",
        "--init-file=" + initFile);
  }

  private List<String> prepareMysql() throws IOException, InterruptedException {
    String home =
        Objects.requireNonNull(
            System.getenv("SETWISE_TEST_MYSQL_HOME"),
            "SETWISE_TEST_MYSQL_HOME is not set; run bin/test-engine mysql");
    String mysqld = Path.of(home, "bin/mysqld").toString();
    runCommand(
        List.of(mysqld, "--no-defaults", "--initialize-insecure", "--datadir=" + dataDirectory));
    Path initFile =
        writeFile(
            "account.sql",
            "CREATE USER %1$s IDENTIFIED BY '%2$s';\nGRANT ALL ON *.* TO %1$s WITH GRANT OPTION;\nDROP USER root@localhost;\n"
                .formatted(USER, password));
    return List.of(
        "TERM",
        mysqld,
        "--no-defaults",
        "--datadir=" + dataDirectory,
        "--socket=" + directory.resolve("socket"),
        "--bind-address=127.0.0.1",
        "--init-file=" + initFile);
  }

  private Path writeFile(String name, String text) throws IOException {
    return Files.setOwner(
        Files.writeString(directory.resolve(name), text), Files.getOwner(directory));
  }

  private void runCommand(List<String> command) throws IOException, InterruptedException {
    if (spawnProcess(command).waitFor() != 0) {
      throw new IllegalStateException(command.get(0) + " failed:\n" + Files.readString(logFile));
    }
  }

  /**
   * Starts {@code command}, as the user nobody if this JVM runs as root, because the servers do not
   * run as root.
   */
  private Process spawnProcess(List<String> command) throws IOException {
    List<String> fullCommand = new ArrayList<>();
    if (RUNNING_AS_ROOT) {
      fullCommand.addAll(List.of("setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups"));
    }
    fullCommand.addAll(command);
    return new ProcessBuilder(fullCommand)
        .directory(directory.toFile())
        .redirectErrorStream(true)
        .redirectOutput(logFile.toFile())
        .start();
  }

  private synchronized void stopServer() {
    try {
      if (serverProcess != null) {
        serverProcess.getOutputStream().close();
        if (!serverProcess.waitFor(30, TimeUnit.SECONDS)) {
          serverProcess.destroyForcibly().waitFor();
        }
      }
      if (Files.exists(directory)) {
        try (Stream<Path> files = Files.walk(directory)) {
          for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
            Files.delete(file);
          }
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /**
   * Searches for {@code program} on the PATH, then in the directories where Linux distributions
   * install server binaries.
   */
  static Path findExecutable(String program, String systemPackage) {
    File[] versionDirectories = new File("/usr/lib/postgresql").listFiles();
    return Stream.concat(
            Arrays.stream((System.getenv("PATH") + ":/usr/sbin:/usr/libexec").split(":")),
            Stream.ofNullable(versionDirectories)
                .flatMap(Arrays::stream)
                .sorted(Comparator.reverseOrder())
                .map(version -> version + "/bin"))
        .map(searchDirectory -> Path.of(searchDirectory, program))
        .filter(Files::isExecutable)
        .findFirst()
        .orElseThrow(() ->
            new IllegalStateException(
                "%s is not installed. Run bin/test, or install the package %s."
                    .formatted(program, systemPackage)));
  }
}
