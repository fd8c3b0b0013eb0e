package dev.setwise.interfaces;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.setwise.server.service.ServerLimits;
import dev.setwise.server.service.TlsContextLoader;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Timestamp;
import java.sql.Types;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the server through the Avatica remote driver and SQLLine. */
class AvaticaServerTest extends AvaticaServerFixture {
  private static final String PROTOBUF = "serialization=protobuf";
  private static final String JSON = "serialization=json";

  @ParameterizedTest
  @ValueSource(strings = {PROTOBUF, JSON})
  void supportsQueriesParametersAndMetadata(String serialization) throws SQLException {
    try (Connection connection =
            avaticaServer.openConnection("ana", serialization, "strategy=temp-table-join");
        PreparedStatement statement =
            connection.prepareStatement(
                "SELECT id FROM shop.kinds WHERE day = ? AND exact > ? AND bytes = ? AND words = ? AND stamp > ?")) {
      assertThat(
              InterfaceTestEnvironment.readRows(connection, InterfaceTestEnvironment.PRICES_QUERY))
          .isEqualTo(InterfaceTestEnvironment.computeExpectedPrices());
      assertThat(InterfaceTestEnvironment.readRows(connection, "SELECT * FROM shop.books"))
          .hasSize(50_000)
          .doesNotHaveDuplicates();
      assertThat(statement.getParameterMetaData().getParameterType(1)).isEqualTo(Types.DATE);
      statement.setDate(1, java.sql.Date.valueOf("1500-03-01"));
      statement.setBigDecimal(2, new BigDecimal("12345678901234567890.0123456788"));
      statement.setBytes(3, new byte[] {0, -1});
      statement.setString(4, "größe 🌲");
      assertThat(InterfaceTestEnvironment.catchSqlException(statement::executeQuery).getMessage())
          .containsAnyOf("parameter");
      statement.setTimestamp(5, Timestamp.valueOf("2025-03-01 00:00:00.123"));
      assertThat(InterfaceTestEnvironment.readRows(statement.executeQuery())).containsExactly("1");
      statement.setNull(2, Types.DECIMAL);
      assertThat(InterfaceTestEnvironment.readRows(statement.executeQuery())).isEmpty();

      DatabaseMetaData metadata = connection.getMetaData();
      assertThat(InterfaceTestEnvironment.readRows(metadata.getSchemas(), "TABLE_SCHEM"))
          .containsExactly("crm", "inbox", "shop");
      assertThat(
              InterfaceTestEnvironment.readRows(
                  metadata.getTables(null, "crm", null, null), "TABLE_NAME"))
          .containsExactly("customers", "stuck");
      assertThat(
              InterfaceTestEnvironment.readRows(
                  metadata.getColumns(null, "crm", "customers", null), "COLUMN_NAME", "DATA_TYPE"))
          .containsExactly("id,4", "name,12");
      assertThat(InterfaceTestEnvironment.readRows(metadata.getTypeInfo(), "TYPE_NAME"))
          .contains("DECIMAL");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {PROTOBUF, JSON})
  void transfersEveryValueWithoutLoss(String serialization) throws SQLException {
    try (Connection connection = avaticaServer.openConnection("ana", serialization);
        ResultSet resultSet =
            connection
                .createStatement()
                .executeQuery(
                    "SELECT *, timestamp '2025-01-01 10:00:00.5' AS plain, 'NaN'::float8 AS nan, 'infinity'::date AS never FROM shop.kinds ORDER BY id")) {
      resultSet.next();
      List<Object> values = new ArrayList<>();
      for (int i = 1; i <= 19; i++) {
        values.add(resultSet.getObject(i));
      }
      assertThat(values)
          .containsExactly(
              1,
              true,
              (short) -7,
              9007199254740993L,
              new BigDecimal("12345678901234567890.0123456789"),
              new BigDecimal("1.50"),
              0.5f,
              1e100,
              "ab   ",
              "größe 🌲",
              java.sql.Date.valueOf("1500-03-01"),
              "23:59:59.999999",
              "2025-03-30 02:30:00.123456",
              "2025-01-05 08:00:00.000001+00",
              "1 year 2 days",
              "123e4567-e89b-12d3-a456-426614174000",
              new byte[] {0, -1},
              "{\"a\": 1}",
              Timestamp.valueOf("2025-01-01 10:00:00.5"));
      assertThat(resultSet.getString("nan")).isEqualTo("NaN");
      assertThat(resultSet.getString("never")).isEqualTo("infinity");
      resultSet.next();
      for (int i = 2; i <= 18; i++) {
        assertThat(resultSet.getObject(i)).isNull();
      }
    }
  }

  @Test
  void rejectsMicrosecondsInLaterFrameUnlessTimesIsSet() throws SQLException {
    environment.postgresql.executeScript(
        "CREATE VIEW late AS SELECT timestamp '2025-01-01' + i / 20000 * interval '1 microsecond' AS t FROM generate_series(1, 20000) i");
    String sql = "SELECT t FROM shop.late";
    try (Connection defaultConnection = avaticaServer.openConnection("ana", PROTOBUF);
        Connection textConnection = avaticaServer.openConnection("ana", PROTOBUF, "times=text");
        Connection millisConnection =
            avaticaServer.openConnection("ana", PROTOBUF, "times=millis")) {
      assertThatThrownBy(() -> InterfaceTestEnvironment.readRows(defaultConnection, sql))
          .hasMessageContainingAll("column \"t\"", "times=text");
      assertThat(InterfaceTestEnvironment.readRows(textConnection, sql))
          .last()
          .isEqualTo("2025-01-01 00:00:00.000001");
      assertThat(InterfaceTestEnvironment.readRows(millisConnection, sql))
          .last()
          .isEqualTo("2025-01-01 00:00:00.000");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {PROTOBUF, JSON})
  void preservesSqlStateAndOmitsStackTrace(String serialization) throws SQLException {
    try (Connection connection = avaticaServer.openConnection("ana", serialization)) {
      SQLException error =
          InterfaceTestEnvironment.catchSqlException(
              () -> InterfaceTestEnvironment.readRows(connection, "SELECT prise FROM shop.books"));
      assertThat(error.getSQLState()).isEqualTo("42703");
      assertThat(((org.apache.calcite.avatica.AvaticaSqlException) error).getStackTraces())
          .noneMatch(trace -> trace.contains("\tat "));
      assertThatThrownBy(() ->
              InterfaceTestEnvironment.readRows(
                  connection, InterfaceTestEnvironment.MID_STREAM_FAILURE_QUERY))
          .hasMessageContaining("22012");
    }
  }

  @Test
  void limitsFrameSizeAndResendsLostFrame() {
    avaticaServer.sendAvaticaRequest("ana", "openConnection", "frames", "");
    avaticaServer.sendAvaticaRequest("ana", "createStatement", "frames", "");
    avaticaServer.sendAvaticaRequest(
        "ana",
        "prepareAndExecute",
        "frames",
        ",'statementId':1,'sql':'SELECT * FROM shop.endless','maxRowsInFirstFrame':2");
    String fetchFields = ",'statementId':1,'offset':2,'fetchMaxRowCount':-1";
    String frame = avaticaServer.sendAvaticaRequest("ana", "fetch", "frames", fetchFields);
    assertThat(frame).contains("\"rows\":[[3],", ",[8194]]", "\"done\":false");
    assertThat(avaticaServer.sendAvaticaRequest("ana", "fetch", "frames", fetchFields))
        .isEqualTo(frame);
    assertThat(
            avaticaServer.sendAvaticaRequest(
                "ana", "fetch", "frames", fetchFields.replace(":2", ":5")))
        .contains("24000");
    avaticaServer.sendAvaticaRequest("ana", "closeConnection", "frames", "");
    assertThat(avaticaServer.hasMetric("cursors 0")).isTrue();
  }

  @Test
  void expiresIdleCursorWithoutReexecution() throws Exception {
    try (EmbeddedAvaticaServer shortTimeoutServer =
            new EmbeddedAvaticaServer(
                environment,
                EmbeddedAvaticaServer.createLimits(4, 4, Duration.ofMillis(300)),
                null);
        Connection connection = shortTimeoutServer.openConnection("bob", PROTOBUF)) {
      ResultSet resultSet = connection.createStatement().executeQuery("SELECT * FROM shop.endless");
      InterfaceTestEnvironment.waitUntil(
          "the cursor to expire",
          () ->
              shortTimeoutServer.hasMetric("cursors 0") && environment.countActiveBackends() == 0);
      assertThatThrownBy(() -> InterfaceTestEnvironment.readRows(resultSet))
          .hasMessageContaining("expired");
      assertThat(InterfaceTestEnvironment.readRows(connection, "SELECT 1")).containsExactly("1");
    }
  }

  @Test
  void queuesStatementsAndRejectsOnFullQueue() throws Exception {
    try (EmbeddedAvaticaServer singleSlotServer =
            new EmbeddedAvaticaServer(
                environment,
                EmbeddedAvaticaServer.createLimits(1, 1, Duration.ofMinutes(5)),
                null);
        Connection queuedConnection = singleSlotServer.openConnection("bob", PROTOBUF);
        Connection rejectedConnection = singleSlotServer.openConnection("bob", PROTOBUF)) {
      singleSlotServer.sendAvaticaRequest("bob", "openConnection", "stuck", "");
      singleSlotServer.sendAvaticaRequest("bob", "createStatement", "stuck", "");
      Future<String> blockedQuery =
          InterfaceTestEnvironment.startInBackground(() ->
              singleSlotServer.sendAvaticaRequest(
                  "bob",
                  "prepareAndExecute",
                  "stuck",
                  ",'statementId':1,'sql':'" + InterfaceTestEnvironment.BLOCKING_QUERY + "'"));
      InterfaceTestEnvironment.waitUntil(
          "the first statement to start", () -> environment.countSleepingBackends() == 1);
      Future<List<String>> queuedQuery =
          InterfaceTestEnvironment.startInBackground(
              () -> InterfaceTestEnvironment.readRows(queuedConnection, "SELECT 2"));
      InterfaceTestEnvironment.waitUntil(
          "the second statement to be queued",
          () -> singleSlotServer.hasMetric("statements_queued 1"));
      assertThat(
              InterfaceTestEnvironment.catchSqlException(
                      () -> InterfaceTestEnvironment.readRows(rejectedConnection, "SELECT 3"))
                  .getSQLState())
          .isEqualTo("53000");
      assertThat(singleSlotServer.sendRequest(null, "/health", null).body()).isEqualTo("ok\n");

      singleSlotServer.sendAvaticaRequest("bob", "closeStatement", "stuck", ",'statementId':1");
      assertThat(blockedQuery.get()).contains("57014");
      assertThat(queuedQuery.get()).containsExactly("2");
    }
  }

  @Test
  void isolatesResultsOfConcurrentClients() throws Exception {
    List<Future<List<String>>> clients = new ArrayList<>();
    for (int i = 1; i <= 64; i++) {
      // Each result spans several frames, and there are more open results than pooled connections.
      String sql =
          "SELECT title FROM shop.books WHERE isbn >= '"
              + (9_780_000_000_000L + i)
              + "' ORDER BY isbn LIMIT 2000";
      clients.add(
          InterfaceTestEnvironment.startInBackground(() -> {
            try (Connection connection = avaticaServer.openConnection("bob", PROTOBUF)) {
              return InterfaceTestEnvironment.readRows(connection, sql);
            }
          }));
    }
    for (int i = 1; i <= 64; i++) {
      assertThat(clients.get(i - 1).get()).hasSize(2000).startsWith("Book " + i);
    }
  }

  @Test
  @Tag("extended")
  void acceptsSqlLineOverTls(@TempDir Path directory) throws Exception {
    Path keystore = directory.resolve("server.p12");
    CommandResult.ofProcess(
            Path.of(CommandResult.JAVA_EXECUTABLE).resolveSibling("keytool").toString(),
            "-genkeypair",
            "-keyalg",
            "EC",
            "-dname",
            "CN=setwise",
            "-ext",
            "san=ip:127.0.0.1",
            "-keystore",
            keystore.toString(),
            "-storepass",
            "keystore-secret")
        .assertSuccess();
    assertThatThrownBy(() -> TlsContextLoader.loadSslContext(keystore, "wrong"))
        .hasMessageContaining("cannot use the keystore");
    try (EmbeddedAvaticaServer tlsServer =
        new EmbeddedAvaticaServer(
            environment,
            ServerLimits.DEFAULT,
            TlsContextLoader.loadSslContext(keystore, "keystore-secret"))) {
      String url =
          EmbeddedAvaticaServer.formatJdbcUrl(
              tlsServer.getBaseUrl() + "/?context=test",
              "ana",
              PROTOBUF + ";truststore=" + keystore + ";truststore_password=keystore-secret");
      String clientClassPath =
          Arrays.stream(System.getProperty("java.class.path").split(java.io.File.pathSeparator))
              .filter(jar -> jar.matches(".*(avatica|protobuf|jackson|httpc|slf4j|joou).*"))
              .collect(Collectors.joining(java.io.File.pathSeparator));
      CommandResult result =
          CommandResult.ofSqlLine(
              clientClassPath,
              url,
              directory,
              "!tables\nSELECT name FROM crm.customers WHERE id = 1;\n");
      assertThat(result.assertSuccess()).contains("'shop','books'", "'Ana'");
    }
  }
}
