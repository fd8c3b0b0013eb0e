package dev.setwise.pgwire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.common.primitives.Bytes;
import dev.setwise.server.service.ServerLimits;
import dev.setwise.server.service.TlsContextLoader;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Tests message sequences, malformed input and timeouts, below any driver. */
class ProtocolTest extends PgWireFixture {
  private static final short NONE = 0;

  private RawClient logIn() throws IOException {
    return new RawClient(server.getPort()).logIn("bob");
  }

  @Test
  void declinesNewerVersionAndExtensions() throws IOException {
    try (RawClient client = new RawClient(server.getPort())) {
      client.sendMessage('\0', RawClient.PROTOCOL_3_0 + 9, "user", "bob", "_pq_.x", "on", "");
      assertThat(client.readUntil("v")).isEqualTo("v");
      assertThat(client.lastBody).isEqualTo("\0\3\0\2\0\0\0\1_pq_.x\0");
    }
  }

  @Test
  void suspendsPortalAndSkipsToSyncAfterError() throws IOException {
    try (RawClient client = logIn()) {
      client.sendMessage('P', "s", "SELECT generate_series(1, 3)", NONE);
      client.sendMessage('B', "p", "s", NONE, NONE, NONE);
      client.sendMessage('E', "p", 2);
      client.sendMessage('E', "p", 2);
      client.sendMessage('P', "s", "SELECT 1", NONE);
      client.sendMessage('B', "", "s", NONE, NONE, NONE);
      client.sendMessage('S');
      assertThat(client.readUntil("Z")).isEqualTo("12DDsDCEZ");
      client.sendMessage('Q', " -- nothing");
      assertThat(client.readUntil("Z")).isEqualTo("IZ");
      client.sendMessage('Q', "BEGIN; SELECT 1 / 0; SELECT 2");
      assertThat(client.readUntil("Z") + client.lastBody).isEqualTo("CEZE");
    }
  }

  @Test
  void refusesOversizedMessageWithoutReadingIt() throws IOException {
    try (RawClient anonymous = new RawClient(server.getPort());
        RawClient authenticated = logIn()) {
      anonymous.sendBytes(new byte[] {0, 1, 0, 0});
      authenticated.sendBytes(new byte[] {'Q', 127, 0, 0, 0});
      for (RawClient client : List.of(anonymous, authenticated)) {
        assertThat(client.readUntil("")).isEqualTo("E");
        assertThat(client.lastBody).contains("FATAL", "08P01");
      }
    }
  }

  @Test
  void stopsWorkOnDisconnect() throws Exception {
    try (RawClient client = logIn()) {
      client.sendMessage('Q', "SELECT shop.wait_seconds(60)");
      waitUntilSleepingCount(1);
    }
    waitUntilSleepingCount(0);
  }

  @Test
  void limitsConnectionsAndIdleTransactions() throws Exception {
    ServerLimits limits =
        new ServerLimits(
            2,
            2,
            Duration.ofMinutes(1),
            1,
            1 << 20,
            Duration.ofMillis(300),
            Duration.ofHours(1),
            0);
    try (EmbeddedPgWireServer limited = new EmbeddedPgWireServer(topologyFile, limits, null);
        RawClient client = new RawClient(limited.getPort()).logIn("bob")) {
      assertThat(
              catchThrowableOfType(SQLException.class, () -> limited.openConnection("bob", ""))
                  .getSQLState())
          .isEqualTo("53300");
      client.sendMessage('Q', "BEGIN");
      assertThat(client.readUntil("")).isEqualTo("CZE");
      assertThat(client.lastBody).contains("25P03");
    }
  }

  @Test
  void requiresTlsIfConfigured() throws Exception {
    Path keystore = directory.resolve("server.p12");
    runClient(
        "",
        Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
        "-genkeypair",
        "-keyalg",
        "EC",
        "-dname",
        "CN=localhost",
        "-storepass",
        "changeit",
        "-keystore",
        keystore.toString());
    try (EmbeddedPgWireServer secure =
            new EmbeddedPgWireServer(
                topologyFile,
                ServerLimits.DEFAULT,
                TlsContextLoader.loadSslContext(keystore, "changeit"));
        Connection connection = secure.openConnection("bob", "&sslmode=require")) {
      assertThat(readRows(connection, "SELECT shop.wait_seconds(1)")).containsExactly("1");
      assertThat(
              catchThrowableOfType(
                      SQLException.class, () -> secure.openConnection("bob", "&sslmode=disable"))
                  .getSQLState())
          .isEqualTo("28000");
    }
  }

  /** The server reports an internal error to the fixture, which fails when it closes. */
  @Test
  void survivesMutatedMessages() throws Exception {
    byte[] startup =
        Bytes.concat(
            RawClient.encodeMessage('\0', RawClient.PROTOCOL_3_0, "user", "bob", ""),
            RawClient.encodeMessage('p', "SCRAM-SHA-256", 11, "n,,n=,r=abc"));
    byte[] pipeline =
        Bytes.concat(
            RawClient.encodeMessage('P', "", "SELECT $1, $2, $3", (short) 3, 1700, 1007, 1114),
            RawClient.encodeMessage(
                'B', "", "", (short) 1, (short) 1, (short) 3, 10, (short) 1, NONE, NONE, (short) 2,
                (short) 7, 28, 1, 0, 23, 1, 1, 4, 5, 8, 1, 1, (short) 1, (short) 1),
            RawClient.encodeMessage('D', "P"),
            RawClient.encodeMessage('E', "", 0),
            RawClient.encodeMessage('S'),
            RawClient.encodeMessage(
                'Q', "SET timezone = 'UTC'; COPY (SELECT 1) TO STDOUT (FORMAT csv); FETCH 1 c"));
    try (RawClient client = logIn()) {
      client.sendBytes(pipeline);
      assertThat(client.readUntil("Z")).isEqualTo("12TDCZ");
    }
    Random random = new Random(Long.getLong("setwise.seed", 1));
    for (int i = 0; i < Integer.getInteger("setwise.mutations", 400); i++) {
      boolean isAuthenticated = i % 4 > 0;
      byte[] bytes = (isAuthenticated ? pipeline : startup).clone();
      for (int remaining = 1 + random.nextInt(3); remaining > 0; remaining--) {
        bytes[random.nextInt(bytes.length)] =
            (byte) (random.nextBoolean() ? random.nextInt() : random.nextInt(-1, 2));
      }
      try (RawClient client = isAuthenticated ? logIn() : new RawClient(server.getPort())) {
        client.sendBytes(bytes);
        client.readToEnd();
      }
    }
    try (Connection connection = server.openConnection("bob", "")) {
      assertThat(readRows(connection, "SELECT 1")).containsExactly("1");
    }
  }
}
