package dev.setwise.interfaces;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.setwise.server.auth.UserAuthenticator;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ServerRequestValidationTest extends InterfaceFixture {
  private static final String ANA_CREDENTIALS = "ana:" + EmbeddedAvaticaServer.PASSWORD;
  private static final String OPEN_CONNECTION_REQUEST =
      "{\"request\":\"openConnection\",\"connectionId\":\"c\"}";
  private EmbeddedAvaticaServer avaticaServer;

  @BeforeAll
  void startServer() throws IOException {
    avaticaServer =
        new EmbeddedAvaticaServer(
            environment, EmbeddedAvaticaServer.createLimits(4, 4, Duration.ofMinutes(5)), null);
  }

  @AfterAll
  void stopServer() {
    avaticaServer.close();
  }

  @Test
  void rejectsMissingOrWrongPassword() {
    assertThat(avaticaServer.sendRequest(ANA_CREDENTIALS, "/metrics", null).statusCode())
        .isEqualTo(200);
    for (String credentials :
        Arrays.asList(null, "ana:wrong", "ana", "eve:" + EmbeddedAvaticaServer.PASSWORD)) {
      assertThat(avaticaServer.sendRequest(credentials, "/", OPEN_CONNECTION_REQUEST).statusCode())
          .isEqualTo(401);
    }
    for (String page : List.of("/", "/metrics", "/runs", "/schema?schema=shop")) {
      assertThat(avaticaServer.sendRequest(null, page, null).statusCode()).isEqualTo(401);
    }
  }

  @Test
  void rejectsHandleOfAnotherUser() {
    avaticaServer.sendAvaticaRequest("ana", "openConnection", "anas", "");
    avaticaServer.sendAvaticaRequest("ana", "createStatement", "anas", "");
    avaticaServer.sendAvaticaRequest(
        "ana",
        "prepareAndExecute",
        "anas",
        ",'statementId':1,'sql':'SELECT * FROM shop.endless','maxRowsInFirstFrame':1");
    String fetchFields = ",'statementId':1,'offset':1,'fetchMaxRowCount':1";
    assertThat(avaticaServer.sendAvaticaRequest("bob", "fetch", "anas", fetchFields))
        .contains("08003");
    avaticaServer.sendAvaticaRequest("bob", "openConnection", "anas", "");
    assertThat(avaticaServer.sendAvaticaRequest("bob", "fetch", "anas", fetchFields))
        .contains("34000");
    avaticaServer.sendAvaticaRequest("bob", "closeConnection", "anas", "");
    assertThat(avaticaServer.sendAvaticaRequest("ana", "fetch", "anas", fetchFields))
        .contains("[[2]]");
    avaticaServer.sendAvaticaRequest("ana", "closeConnection", "anas", "");
  }

  @Test
  void rejectsForbiddenContext() {
    assertThatThrownBy(() -> avaticaServer.openConnection("bob", "", "context=test"))
        .hasMessageContaining("42501");
    assertThat(
            avaticaServer
                .sendRequest(
                    ANA_CREDENTIALS, "/", OPEN_CONNECTION_REQUEST.replace("\"c\"", "\"unchosen\""))
                .body())
        .contains("several contexts");
    assertThat(
            avaticaServer
                .sendRequest("bob:" + EmbeddedAvaticaServer.PASSWORD, "/?context=test", null)
                .statusCode())
        .isEqualTo(403);
  }

  @Test
  void rejectsClientSuppliedTopologyOrModel() {
    for (String setting : List.of("topology=other.yaml", "model=model.json", "schemaFactory=x")) {
      assertThatThrownBy(() -> avaticaServer.openConnection("ana", "", setting))
          .hasMessageContaining("a client cannot set");
    }
    assertThat(
            avaticaServer.sendAvaticaRequest(
                "ana", "openConnection", "own", ",'info':{'url':'x','model':'model.json'}"))
        .contains("a client cannot set");
  }

  @Test
  void rejectsOversizedOrMalformedRequest() throws SQLException {
    assertThat(
            avaticaServer
                .sendRequest(ANA_CREDENTIALS, "/", " ".repeat(3 << 20) + OPEN_CONNECTION_REQUEST)
                .statusCode())
        .isEqualTo(413);
    try (Connection connection = avaticaServer.openConnection("ana", "serialization=protobuf")) {
      assertThatThrownBy(
              () -> InterfaceTestEnvironment.readRows(connection, "SELECT 1" + " ".repeat(8 << 20)))
          .hasMessageContaining("413");
      assertThat(InterfaceTestEnvironment.readRows(connection, "SELECT 1")).containsExactly("1");
    }
    for (String body :
        List.of("", "null", "{", "{\"request\":\"fetch\"}", "{\"request\":\"execute\"}")) {
      assertThat(avaticaServer.sendRequest(ANA_CREDENTIALS, "/", body).body())
          .as(body)
          .contains("08P01");
    }
    avaticaServer.sendAvaticaRequest("ana", "openConnection", "c", "");
    avaticaServer.sendAvaticaRequest("ana", "createStatement", "c", "");
    assertThat(
            avaticaServer.sendAvaticaRequest("ana", "prepareAndExecute", "c", ",'statementId':1"))
        .contains("08P01");
  }

  @Test
  void rejectsCrossOriginPost() {
    assertThat(
            avaticaServer
                .sendRequest(ANA_CREDENTIALS, "/", OPEN_CONNECTION_REQUEST, "Origin", "null")
                .statusCode())
        .isEqualTo(403);
  }

  @Test
  void rejectsPlainHttpOnNonLoopbackAddress() {
    CommandResult result = runCommand("serve", "--host", "0.0.0.0");
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains("--keystore", "--no-tls");
  }

  @Test
  void rejectsPlaintextPasswordInUsersFile(@TempDir Path directory) throws IOException {
    Path file =
        Files.writeString(
            directory.resolve("users.yaml"),
            "users:\n  ana: {password: hunter2, contexts: [test]}");
    SetwiseException error =
        catchThrowableOfType(
            SetwiseException.class, () -> UserAuthenticator.fromFile(file, List.of("test")));
    assertThat(error.render())
        .contains("users.yaml:2", "setwise password")
        .doesNotContain("hunter2");
  }
}
