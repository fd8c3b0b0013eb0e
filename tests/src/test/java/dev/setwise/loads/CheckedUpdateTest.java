package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the conflict detection of a joined UPDATE that is large enough for MariaDB's own check. */
class CheckedUpdateTest extends WarehouseFixture {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          UPDATE target SET other = 1 WHERE id = 700       | error 40001
          DELETE FROM target WHERE id = 700                | error 40001
          UPDATE target SET id = 5000 WHERE id = 700       | error 40001
          UPDATE target SET other = 1 WHERE id = 1501      | count 1500
          INSERT INTO target VALUES (0, 0, 0)              | count 1500
          UPDATE source SET n = 9                          | count 1500
          """)
  void failsOnlyIfAChangedRowWasWrittenConcurrently(String concurrentWrite, String expected)
      throws IOException, SQLException {
    warehouse.recreateTable("maria", "target", "id integer PRIMARY KEY, n integer, other integer");
    warehouse.recreateTable("maria", "source", "id integer PRIMARY KEY, n integer");
    warehouse.executeDirectly(
        "maria",
        "INSERT INTO target SELECT seq, 0, 0 FROM seq_1_to_1510; INSERT INTO source SELECT seq, 1 FROM seq_0_to_1500");
    try (Connection connection = JdbcWrites.connectSetwise(warehouse, "maria")) {
      connection.setAutoCommit(false);
      assertThat(JdbcWrites.queryRows(connection, "SELECT count(*) FROM maria.target"))
          .containsExactly("1510");
      warehouse.executeWithoutInvalidation("maria", concurrentWrite);
      assertThat(
              JdbcWrites.describeOutcome(
                  connection,
                  "UPDATE maria.target t SET n = s.n FROM maria.source s WHERE s.id = t.id"))
          .isEqualTo(expected);
      if (expected.startsWith("count")) {
        assertThat(JdbcWrites.queryRows(connection, "SELECT max(n) FROM maria.target"))
            .containsExactly("1");
      }
    }
  }
}
