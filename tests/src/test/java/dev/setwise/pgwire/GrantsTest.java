package dev.setwise.pgwire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests authentication, and that user bi reaches only the view sales.prices and the schema inbox.
 */
class GrantsTest extends PgWireFixture {
  private Connection connectAsAnalyst(String protocol) throws SQLException {
    return protocol.equals("postgresql")
        ? server.openConnection("bi", "")
        : DriverManager.getConnection(
            "jdbc:avatica:remote:url=http://127.0.0.1:%d;serialization=protobuf;authentication=BASIC;avatica_user=bi;avatica_password=%s"
                .formatted(server.getHttpPort(), EmbeddedPgWireServer.PASSWORD));
  }

  @ParameterizedTest
  @ValueSource(strings = {"postgresql", "avatica"})
  void readsViewWithoutItsTables(String protocol) throws SQLException {
    try (Connection connection = connectAsAnalyst(protocol)) {
      assertThat(
              readRows(connection, "SELECT isbn, price FROM prices JOIN inbox.wishes USING (isbn)"))
          .containsExactly("b1|12.50");
      assertThat(
              readRows(
                  connection,
                  "SELECT table_name FROM information_schema.tables WHERE table_schema !~ 'pg_|information' ORDER BY 1"))
          .containsExactly("prices", "wishes");
      assertThat(
              readRows(
                  connection, "SELECT relname FROM pg_class WHERE relname ~ 'books|titles|orders'"))
          .isEmpty();
      assertThat(readRows(connection, "SELECT definition FROM pg_views WHERE viewname = 'prices'"))
          .containsExactly("null");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"postgresql", "avatica"})
  void hidesEverythingElse(String protocol) throws SQLException {
    // Another user's cached plan must not serve this one.
    try (Connection other = server.openConnection("bob", "")) {
      assertThat(readRows(other, "TABLE shop.books")).hasSize(2);
    }
    try (Connection connection = connectAsAnalyst(protocol)) {
      for (String sql :
          List.of(
              "TABLE shop.books",
              "TABLE books",
              "TABLE titles",
              "TABLE sales.titles",
              "SELECT shop.wait_seconds(0)",
              "SELECT NULL::shop.books",
              "SELECT 'shop.books'::regclass",
              "CREATE TEMP VIEW v AS TABLE shop.books",
              "DELETE FROM shop.notes",
              "INSERT INTO notes VALUES (1, 'a')",
              "CREATE TABLE shop.t AS SELECT 1 AS x",
              "DROP TABLE shop.notes",
              "EXECUTE AT shop $$ DELETE FROM notes $$",
              "EXPLAIN TABLE sales.prices")) {
        assertThat(catchSqlError(connection, sql).getSQLState())
            .as(sql)
            .isIn("3F000", "42P01", "42883", "42704", "42501");
      }
      for (String sql :
          List.of(
              "TABLE book", "TABLE shoq.t", "TABLE sales.title", "SELECT x FROM sales.prices")) {
        assertThat(catchSqlError(connection, sql).getMessage())
            .doesNotContain("books", "shop", "titles", "crm");
      }
    }
  }

  @Test
  void limitsConsole() throws Exception {
    assertThat(fetchPage("bi", "/").body())
        .contains("inbox")
        .doesNotContain("shop", "crm", "titles");
    assertThat(fetchPage("bi", "/table?schema=sales&table=prices").body())
        .contains("price")
        .doesNotContain("books");
    assertThat(fetchPage("bi", "/table?schema=shop&table=books").statusCode()).isEqualTo(404);
    assertThat(fetchPage("bi", "/runs").statusCode()).isEqualTo(403);
    assertThat(fetchPage("old", "/runs").statusCode()).isEqualTo(200);
  }

  private HttpResponse<String> fetchPage(String user, String path)
      throws IOException, InterruptedException {
    String credentials =
        Base64.getEncoder()
            .encodeToString(
                (user + ":" + EmbeddedPgWireServer.PASSWORD).getBytes(StandardCharsets.UTF_8));
    try (HttpClient client = HttpClient.newHttpClient()) {
      return client.send(
          HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + server.getHttpPort() + path))
              .header("Authorization", "Basic " + credentials)
              .build(),
          HttpResponse.BodyHandlers.ofString());
    }
  }

  @ParameterizedTest
  @CsvSource({"bob, &password=wrong", "nobody, ''", "old, ''"})
  void refusesLoginAlike(String user, String urlParameters) {
    SQLException error =
        catchThrowableOfType(SQLException.class, () -> server.openConnection(user, urlParameters));
    assertThat(error.getSQLState()).isEqualTo("28P01");
    assertThat(error.getMessage()).contains("setwise password");
  }
}
