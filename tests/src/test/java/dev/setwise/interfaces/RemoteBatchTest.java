package dev.setwise.interfaces;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests batches and RETURNING through the Avatica server. */
class RemoteBatchTest extends AvaticaServerFixture {
  @Test
  void doesNotRepeatARetriedWriteThatReturnsRows() {
    environment.postgresql.executeScript("DELETE FROM log");
    avaticaServer.sendAvaticaRequest("ana", "openConnection", "retried", "");
    avaticaServer.sendAvaticaRequest("ana", "createStatement", "retried", "");
    String fields = ",'statementId':1,'sql':'INSERT INTO shop.log VALUES (4711) RETURNING n + 1'";
    assertThat(avaticaServer.sendAvaticaRequest("ana", "prepareAndExecute", "retried", fields))
        .contains("4712");
    assertThat(avaticaServer.sendAvaticaRequest("ana", "prepareAndExecute", "retried", fields))
        .contains("08007");
    assertThat(
            InterfaceTestEnvironment.queryLong(environment.postgresql, "SELECT count(*) FROM log"))
        .isEqualTo(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"protobuf", "json"})
  void runsBatchesAndReturnsRows(String serialization) throws SQLException {
    environment.postgresql.executeScript("DELETE FROM log");
    try (Connection connection =
            avaticaServer.openConnection("ana", "serialization=" + serialization);
        PreparedStatement insert =
            connection.prepareStatement("INSERT INTO shop.log VALUES (100 / ?)");
        PreparedStatement merge =
            connection.prepareStatement(
                "MERGE INTO shop.log l USING (VALUES (?)) s (k) ON l.n = s.k WHEN MATCHED THEN DELETE");
        PreparedStatement delete =
            connection.prepareStatement(
                "DELETE FROM shop.log WHERE n > ? RETURNING n + 1 AS next")) {
      for (int divisor = 60; divisor > -10; divisor--) {
        insert.setInt(1, divisor);
        insert.addBatch();
      }
      assertThatThrownBy(insert::executeBatch)
          .hasMessageContaining("22012")
          .hasMessageContaining("Entry 61 of the batch failed");
      assertThat(
              InterfaceTestEnvironment.queryLong(
                  environment.postgresql, "SELECT count(*) FROM log"))
          .isEqualTo(60);
      for (int key : new int[] {1, 2, 1, 50, 99, 7, 33, 25}) {
        merge.setInt(1, key);
        merge.addBatch();
      }
      assertThat(merge.executeBatch()).containsExactly(10, 17, 0, 1, 0, 2, 1, 1);
      delete.setInt(1, 50);
      try (ResultSet rows = delete.executeQuery()) {
        assertThat(rows.next()).isTrue();
        assertThat(rows.getInt("next")).isEqualTo(101);
        assertThat(rows.next()).isFalse();
      }
    }
  }
}
