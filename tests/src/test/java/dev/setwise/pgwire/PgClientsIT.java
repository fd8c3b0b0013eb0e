package dev.setwise.pgwire;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.Resources;
import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServers;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the clients that {@code bin/test-engine clients} installs. */
class PgClientsIT extends PgWireFixture {
  private static Path getClientsDirectory() {
    return Path.of(
        Objects.requireNonNull(
            System.getenv("SETWISE_TEST_CLIENTS_HOME"),
            "SETWISE_TEST_CLIENTS_HOME is not set; run bin/test-engine clients"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"psycopg", "asyncpg", "sqlalchemy", "pandas", "psqlodbc"})
  void servesPythonClient(String client) throws Exception {
    String script =
        Resources.toString(
            Resources.getResource(PgClientsIT.class, "clients.py"), StandardCharsets.UTF_8);
    String directUrl =
        "postgresql://%s:%s@%s:%d/%s"
            .formatted(
                shop.getUser(),
                shop.getPassword(),
                shop.server().getHost(),
                shop.server().getPort(),
                shop.name());
    assertThat(
            runClient(
                script,
                getClientsDirectory().resolve("python/bin/python").toString(),
                "-",
                client,
                directUrl))
        .endsWith("passed\n");
  }

  @Test
  void servesNodePg() throws Exception {
    String script =
        """
        const client = new (require(process.argv[2]).Client)();
        (async () => {
          await client.connect();
          const sql = 'SELECT name, doc, numbers FROM crm.customers JOIN shop.all_types USING (id) WHERE id = $1';
          console.log(JSON.stringify((await client.query({name: 'lookup', text: sql, values: [1]})).rows));
          await client.end();
        })();
        """;
    assertThat(
            runClient(
                script, "node", "-", getClientsDirectory().resolve("node_modules/pg").toString()))
        .isEqualTo("[{\"name\":\"Ada\",\"doc\":{\"a\":[1,null]},\"numbers\":[1,null,3]}]\n");
  }

  @Test
  void servesCurrentPsqlWithProtocol32() throws Exception {
    assertThat(
            runClient(
                "\\conninfo\n\\dt+\n\\d+ shop.orders\n\\l\n\\dn\nSELECT $1::int + 1 \\bind 41 \\g",
                getClientsDirectory().resolve("psql/bin/psql").toString(),
                "-XA",
                "-v",
                "ON_ERROR_STOP=1",
                "max_protocol_version=latest"))
        .contains(
            "Protocol Version|3.2",
            "crm|customers|table",
            "PRIMARY KEY, btree (line, id)",
            "\n42\n");
  }

  @Test
  void servesPostgresFdw() throws SQLException {
    try (TestDatabase client = TestServers.getPostgresql().createDatabase();
        Connection connection = client.openConnection()) {
      executeSql(
          connection,
          """
          CREATE EXTENSION postgres_fdw;
          CREATE SERVER setwise FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '%d', dbname 'test');
          CREATE USER MAPPING FOR CURRENT_USER SERVER setwise OPTIONS (user 'ana', password '%s');
          IMPORT FOREIGN SCHEMA shop FROM SERVER setwise INTO public;
          IMPORT FOREIGN SCHEMA inbox FROM SERVER setwise INTO public;
          INSERT INTO notes VALUES (50, 'remote');
          UPDATE notes SET note = 'changed' WHERE id = 50
          """
              .formatted(server.getPort(), EmbeddedPgWireServer.PASSWORD));
      assertThat(
              readRows(
                  connection, "SELECT isbn, copies * price FROM wishes JOIN books USING (isbn)"))
          .containsExactly("b1|25.00");
      assertThat(readRows(connection, "SELECT note FROM notes WHERE id = 50"))
          .containsExactly("changed");
    }
  }
}
