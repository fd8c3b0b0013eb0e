package dev.setwise.sites;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.bench.TopologyFileWriter;
import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServers;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests repeated short queries, which are prepared at a PostgreSQL site. */
class PreparedQueryTest {
  /** PostgreSQL considers a generic plan from the sixth execution of a prepared statement. */
  private static final int REPETITION_COUNT = 8;

  private static TestDatabase database;
  private static Connection setwise;

  @BeforeAll
  static void createDatabase(@TempDir Path directory) throws IOException, SQLException {
    database = TestServers.getPostgresql().createDatabase();
    database.executeScript(
        """
        ALTER DATABASE $D SET default_transaction_isolation = 'repeatable read';
        CREATE TABLE items (id int PRIMARY KEY, body text);
        INSERT INTO items VALUES (1, 'a'), (2, 'it''s \\'), (3, repeat('x', 5000));
        CREATE TABLE reloaded AS SELECT 1 AS id;
        CREATE TABLE altered AS SELECT 3 AS amount;
        CREATE TABLE audit (id int);
        CREATE FUNCTION write_audit() RETURNS int LANGUAGE sql AS 'INSERT INTO audit VALUES (1) RETURNING id';
        CREATE VIEW audited AS SELECT write_audit() AS id;
        CREATE VIEW mode AS SELECT current_setting('transaction_isolation') || ', ' || current_setting('jit') AS mode;
        ANALYZE
        """
            .replace("$D", database.name()));
    Path topologyFile =
        TopologyFileWriter.writeTopology(
            directory.resolve("setwise.yaml"),
            Map.of("pg", TopologyFileWriter.buildServerEntry(database)),
            Map.of("test", Map.of("shop", "pg.public")));
    setwise = DriverManager.getConnection("jdbc:setwise:" + topologyFile);
  }

  @AfterAll
  static void dropDatabase() throws SQLException {
    setwise.close();
    database.close();
  }

  private static List<String> queryValues(Connection connection, String sql, Object... parameters)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < parameters.length; i++) {
        statement.setObject(i + 1, parameters[i]);
      }
      List<String> values = new ArrayList<>();
      for (ResultSet rows = statement.executeQuery(); rows.next(); ) {
        values.add(rows.getString(1));
      }
      return values;
    }
  }

  private static void assertRepeatedValue(String expected, String sql, Object... parameters)
      throws SQLException {
    for (int i = 0; i < REPETITION_COUNT; i++) {
      assertThat(queryValues(setwise, sql, parameters)).containsExactly(expected);
    }
  }

  @Test
  void executesRepeatedQueryOutsideTransactionBlockWithSameSettings() throws SQLException {
    assertThat(queryValues(setwise, "TABLE mode")).containsExactly("repeatable read, off");
    assertRepeatedValue("read committed, off", "TABLE mode");
  }

  @Test
  void bindsValuesOfEachExecution() throws SQLException {
    String sql = "SELECT body FROM items WHERE id = ?";
    assertRepeatedValue("a", sql, 1);
    assertRepeatedValue("it's \\", sql, 2);
    assertRepeatedValue("x".repeat(5000), sql, 3);
    assertThat(queryValues(setwise, sql, (Object) null)).isEmpty();
    assertRepeatedValue("2", "SELECT id FROM items WHERE body = ?", "it's \\");
    assertRepeatedValue("6", "SELECT id + ? FROM items WHERE id = 1 GROUP BY 1", 5);
  }

  @Test
  void writesAfterPreparedQuery() throws SQLException {
    assertRepeatedValue("0", "SELECT count(*) FROM items WHERE id = ?", 4);
    try (Statement statement = setwise.createStatement()) {
      statement.execute("INSERT INTO items VALUES (4, 'd')");
    }
    assertRepeatedValue("1", "SELECT count(*) FROM items WHERE id = ?", 4);
  }

  @Test
  void rollsBackWritesOfView() throws SQLException {
    assertRepeatedValue("1", "TABLE audited");
    assertRepeatedValue("0", "SELECT count(*) FROM audit");
  }

  @Test
  void detectsChangedColumnType() throws SQLException {
    String sql = "SELECT (amount / 2)::float8 FROM altered";
    assertRepeatedValue("1", sql + " WHERE amount > ?", 0);
    database.executeScript("ALTER TABLE altered ALTER amount TYPE numeric(4, 1)");
    assertRepeatedValue("1.5", sql + " WHERE amount > ?", 0);
  }

  @Test
  void readsTableThatIsReloadedWhileQueryWaits() throws Exception {
    String sql = "SELECT id FROM reloaded WHERE id > ?";
    assertRepeatedValue("1", sql, 0);
    try (Connection loader = database.openConnection();
        Statement statement = loader.createStatement()) {
      statement.execute("BEGIN; TRUNCATE reloaded; INSERT INTO reloaded VALUES (2)");
      FutureTask<List<String>> query = new FutureTask<>(() -> queryValues(setwise, sql, 0));
      Thread.ofPlatform().start(query);
      String waitersSql =
          "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'reloaded'::regclass";
      while (!query.isDone() && queryValues(loader, waitersSql).isEmpty()) {
        Thread.sleep(5);
      }
      statement.execute("COMMIT");
      assertThat(query.get()).containsExactly("2");
    }
  }
}
