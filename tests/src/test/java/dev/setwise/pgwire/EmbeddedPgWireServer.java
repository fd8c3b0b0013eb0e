package dev.setwise.pgwire;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.server.auth.UserAuthenticator;
import dev.setwise.server.console.WebConsole;
import dev.setwise.server.http.SetwiseServer;
import dev.setwise.server.service.EngineRegistry;
import dev.setwise.server.service.ServerLimits;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.net.ssl.SSLContext;

/**
 * A Setwise server with a PostgreSQL port on loopback, for the context {@code test}. User ana may
 * write, bob may only read, and bi has grants for the view sales.prices and the schema inbox.
 */
public final class EmbeddedPgWireServer implements AutoCloseable {
  static final String PASSWORD = "open-sesame";

  /** The verifier of {@link #PASSWORD} with 16 iterations, so that a login is quick. */
  private static final String VERIFIER =
      "SCRAM-SHA-256$16:AAECAwQFBgcICQoLDA0ODw==$li+JUGJh7QETGd+to1ZMm405tN2IOubdYWOwtfXkY5Q=:fOtxOdxaIpTyxHkgZ5quLcQADiVRoqE0XASzkxolKRk=";

  private final List<Throwable> internalErrors = new CopyOnWriteArrayList<>();
  private final EngineRegistry engines;
  private final SetwiseServer server;
  private final int port;

  public EmbeddedPgWireServer(Path topologyFile, ServerLimits limits, SSLContext tls)
      throws IOException {
    Topology topology = Topology.loadFile(topologyFile, name -> null);
    Path usersFile =
        Files.writeString(
            topologyFile.resolveSibling("users.yaml"),
            """
            users:
              ana: {password: "%1$s", contexts: [test], write: [test]}
              bob: {password: "%1$s", contexts: [test]}
              bi: {password: "%1$s", contexts: [test], write: [test], grants: [sales.prices, inbox]}
              old: {password: "pbkdf2-sha256:10:AAECAwQFBgcICQoLDA0ODw:EGTBUJgOqv9aZ6e70kkiPBzRyfy85p9y0EW5L4S5aPQ", contexts: [test]}
            """
                .formatted(VERIFIER));
    InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    engines = new EngineRegistry(topology);
    server =
        new SetwiseServer(
            address,
            tls,
            engines,
            UserAuthenticator.fromFile(usersFile, topology.listContextNames()),
            limits,
            new WebConsole(engines, topologyFile.resolveSibling(".setwise"), List.of()),
            internalErrors::add);
    port = server.listenForPgWire(address);
  }

  int getPort() {
    return port;
  }

  int getHttpPort() {
    return server.getPort();
  }

  /** Connects through pgjdbc. {@code urlParameters} is empty, or starts with an ampersand. */
  public Connection openConnection(String user, String urlParameters) throws SQLException {
    return DriverManager.getConnection(
        "jdbc:postgresql://127.0.0.1:%d/test?user=%s&password=%s%s"
            .formatted(port, user, PASSWORD, urlParameters));
  }

  @Override
  public void close() {
    server.close();
    engines.close();
    assertThat(internalErrors).isEmpty();
  }
}
