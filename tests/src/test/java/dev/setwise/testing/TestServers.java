package dev.setwise.testing;

import dev.setwise.server.auth.ScramVerifier;
import java.net.URI;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;

/**
 * The servers that tests share, started on first use and stopped when the JVM exits.
 *
 * <p>{@code SETWISE_TEST_POSTGRESQL} and {@code SETWISE_TEST_MARIADB} specify running servers, as
 * {@code postgresql://user:password@host:port}, with an account that may create databases and
 * users. If they are unset, a server runs in a container when Docker is available, and otherwise
 * from the installed binaries.
 */
public final class TestServers {
  private static final Map<ServerKind, TestServer> SHARED_SERVERS = new EnumMap<>(ServerKind.class);

  private TestServers() {}

  /**
   * Returns the shared PostgreSQL server, which uses UTF8 and orders text by code point. Callers
   * must not close it.
   */
  public static TestServer getPostgresql() {
    return getSharedServer(ServerKind.POSTGRESQL);
  }

  /**
   * Returns the shared MariaDB server, which uses the default case-insensitive collation. Callers
   * must not close it.
   */
  public static TestServer getMariadb() {
    return getSharedServer(ServerKind.MARIADB);
  }

  /**
   * Returns the shared MySQL server, started from the {@code mysqld} in {@code
   * SETWISE_TEST_MYSQL_HOME}.
   */
  public static TestServer getMysql() {
    return getSharedServer(ServerKind.MYSQL);
  }

  /**
   * Starts a dedicated PostgreSQL server from the installed binaries, so that it can read this
   * machine's world-readable files. {@code settings} override the test defaults.
   */
  public static TestServer startPostgresql(Map<String, String> settings) {
    return LocalServerProcess.startServer(ServerKind.POSTGRESQL, settings);
  }

  /**
   * Starts a hot standby that replicates {@code primary}, a server returned by {@link
   * #startPostgresql}.
   */
  public static TestServer startStandby(TestServer primary, Map<String, String> settings) {
    return LocalServerProcess.startServer(ServerKind.POSTGRESQL, settings, primary);
  }

  /** Starts a dedicated MariaDB server, like {@link #startPostgresql}. */
  public static TestServer startMariadb(Map<String, String> settings) {
    return LocalServerProcess.startServer(ServerKind.MARIADB, settings);
  }

  /**
   * Starts a dedicated MySQL server from the binaries of {@link #getMysql}, like {@link
   * #startPostgresql}.
   */
  public static TestServer startMysql() {
    return LocalServerProcess.startServer(ServerKind.MYSQL, Map.of());
  }

  private static synchronized TestServer getSharedServer(ServerKind engine) {
    return SHARED_SERVERS.computeIfAbsent(engine, TestServers::findOrStartServer);
  }

  /** Rehashes the password with few iterations, because the tests open thousands of connections. */
  private static void reduceLoginCost(TestServer server) {
    server.executeScript(
        ServerKind.POSTGRESQL.adminDatabase,
        "ALTER ROLE CURRENT_USER PASSWORD '%s'"
            .formatted(ScramVerifier.of(server.getPassword(), 16)));
  }

  private static TestServer findOrStartServer(ServerKind engine) {
    String variableName = "SETWISE_TEST_" + engine;
    String address = System.getenv(variableName);
    if (address == null) {
      TestServer server =
          engine != ServerKind.MYSQL && DockerServerLauncher.isDockerAvailable()
              ? DockerServerLauncher.startServer(engine)
              : LocalServerProcess.startServer(engine, Map.of());
      if (engine == ServerKind.POSTGRESQL) {
        reduceLoginCost(server);
      }
      return server;
    }
    return parseServerAddress(engine, variableName, address);
  }

  /**
   * Returns the running server specified by the environment variable {@code variableName}, if it is
   * set.
   */
  public static Optional<TestServer> fromEnvironmentVariable(String variableName) {
    ServerKind engine =
        variableName.endsWith(ServerKind.MARIADB.name())
            ? ServerKind.MARIADB
            : ServerKind.POSTGRESQL;
    return Optional.ofNullable(System.getenv(variableName))
        .map(address -> parseServerAddress(engine, variableName, address));
  }

  private static TestServer parseServerAddress(
      ServerKind engine, String variableName, String address) {
    URI uri = URI.create(address);
    String[] credentials = String.valueOf(uri.getUserInfo()).split(":", 2);
    if (credentials.length < 2 || uri.getPort() < 0) {
      throw new IllegalArgumentException(
          variableName + " must have the format " + engine.scheme + "://user:password@host:port");
    }
    return new TestServer(
        engine, uri.getHost(), uri.getPort(), credentials[0], credentials[1], () -> {});
  }
}
