package dev.setwise.interfaces;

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
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.net.ssl.SSLContext;

/**
 * A Setwise server on a free loopback port. User ana may write in context test, and user bob may
 * only read context prod.
 */
final class EmbeddedAvaticaServer implements AutoCloseable {
  static final String PASSWORD = "open-sesame";
  private static final String PASSWORD_HASH =
      CommandResult.ofMain(PASSWORD + "\n", "password").assertSuccess().strip();
  private static final HttpClient HTTP_CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private final List<Throwable> unexpectedErrors = new CopyOnWriteArrayList<>();
  private final EngineRegistry engines;
  private final SetwiseServer server;
  private final String scheme;

  EmbeddedAvaticaServer(InterfaceTestEnvironment environment, ServerLimits limits, SSLContext tls)
      throws IOException {
    Topology topology = Topology.loadFile(environment.topologyFile, name -> null);
    Path usersFile =
        Files.writeString(
            environment.directory.resolve("users.yaml"),
            """
            users:
              ana: {password: "%1$s", contexts: [test, prod], write: [test]}
              bob: {password: "%1$s", contexts: [prod]}
            """
                .formatted(PASSWORD_HASH));
    scheme = tls == null ? "http" : "https";
    engines = new EngineRegistry(topology);
    server =
        new SetwiseServer(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            tls,
            engines,
            UserAuthenticator.fromFile(usersFile, topology.listContextNames()),
            limits,
            new WebConsole(
                engines,
                environment.directory.resolve(".setwise"),
                List.of(environment.directory.resolve("mapping.sql"))),
            unexpectedErrors::add);
  }

  static ServerLimits createLimits(int maxRunning, int maxQueued, Duration idleTimeout) {
    return new ServerLimits(
        maxRunning,
        maxQueued,
        Duration.ofMinutes(1),
        1000,
        1 << 20,
        idleTimeout,
        Duration.ofHours(1),
        0);
  }

  int getPort() {
    return server.getPort();
  }

  String getBaseUrl() {
    return scheme + "://127.0.0.1:" + getPort();
  }

  static String formatJdbcUrl(String baseUrl, String user, String settings) {
    return "jdbc:avatica:remote:url=%s;authentication=BASIC;avatica_user=%s;avatica_password=%s;%s"
        .formatted(baseUrl, user, PASSWORD, settings);
  }

  Connection openConnection(String user, String settings) throws SQLException {
    return openConnection(user, settings, "");
  }

  /** Opens a connection, with the server-side settings in the URL's {@code queryString}. */
  Connection openConnection(String user, String settings, String queryString) throws SQLException {
    String context = user.equals("ana") ? "context=test&" : "";
    return DriverManager.getConnection(
        formatJdbcUrl(getBaseUrl() + "/?" + context + queryString, user, settings));
  }

  /**
   * Sends a GET request, or a POST if {@code body} is not null. {@code credentials} is
   * "user:password", or null for no authentication.
   */
  HttpResponse<String> sendRequest(
      String credentials, String path, String body, String... headers) {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(getBaseUrl() + path));
    if (credentials != null) {
      request.header(
          "Authorization",
          "Basic "
              + Base64.getEncoder().encodeToString(credentials.getBytes(StandardCharsets.UTF_8)));
    }
    if (body != null) {
      request.POST(HttpRequest.BodyPublishers.ofString(body));
    }
    if (headers.length > 0) {
      request.headers(headers);
    }
    return HTTP_CLIENT.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString()).join();
  }

  /** Sends an Avatica JSON request without cookies, and returns the response body. */
  String sendAvaticaRequest(
      String user, String requestType, String connectionId, String extraFields) {
    String json =
        "{'request':'"
            + requestType
            + "','connectionId':'"
            + connectionId
            + "'"
            + extraFields
            + "}";
    return sendRequest(
            user + ":" + PASSWORD,
            user.equals("ana") ? "/?context=test" : "/",
            json.replace('\'', '"'))
        .body();
  }

  boolean hasMetric(String metric) {
    return sendRequest("ana:" + PASSWORD, "/metrics", null)
        .body()
        .lines()
        .anyMatch(("setwise_" + metric)::equals);
  }

  @Override
  public void close() {
    server.close();
    engines.close();
    assertThat(unexpectedErrors).isEmpty();
  }
}
