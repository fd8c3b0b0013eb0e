package dev.setwise.interfaces;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;

/** Tests {@code information_schema} through the server. */
class InformationSchemaServerTest extends AvaticaServerFixture {
  @Test
  void listsOnlySchemasOfUsersContext() throws SQLException {
    try (Connection connection =
        avaticaServer.openConnection("bob", "serialization=protobuf", "context=prod")) {
      assertThat(
              InterfaceTestEnvironment.readRows(
                  connection,
                  "SELECT DISTINCT table_catalog, table_schema FROM information_schema.tables"))
          .containsExactlyInAnyOrder(
              "prod,shop", "prod,inbox", "prod,information_schema", "prod,pg_catalog");
    }
  }
}
