package dev.setwise.concurrency;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Set;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;

/** Runs the concurrent writers contract on the embedded engines. */
final class EmbeddedWritersTest {
  private static String runScript(String url, String script) throws SQLException {
    try (Connection connection = DriverManager.getConnection(url)) {
      for (String sql : script.split(";", -1)) {
        ConcurrentWritersContract.executeSql(connection, sql);
      }
    }
    return url;
  }

  @Nested
  final class SqliteWritersTest extends ConcurrentWritersContract {
    /**
     * Creates the database in WAL mode, the only mode in which a writer can commit while a reader's
     * transaction is open.
     */
    @Override
    String createDatabase(Path directory) throws SQLException {
      return runScript(
          "jdbc:sqlite:" + directory.resolve("writers.db"), "PRAGMA journal_mode = WAL;" + SCHEMA);
    }

    @Override
    Set<String> getConflictStates() {
      return Set.of("40001");
    }

    @Override
    boolean detectsConflictsPerRow() {
      return false;
    }
  }

  @Nested
  final class H2WritersTest extends ConcurrentWritersContract {
    @Override
    String createDatabase(Path directory) throws SQLException {
      return runScript("jdbc:h2:" + directory.resolve("writers"), SCHEMA);
    }
  }

  @Nested
  @Tag("extended")
  final class HsqldbWritersTest extends ConcurrentWritersContract {
    @Override
    String createDatabase(Path directory) throws SQLException {
      return runScript("jdbc:hsqldb:mem:writers;hsqldb.tx=mvcc", SCHEMA);
    }
  }

  @Nested
  @Tag("extended")
  final class DuckDbFileWritersTest extends ConcurrentWritersContract {
    @Override
    String createDatabase(Path directory) throws SQLException {
      return runScript("jdbc:duckdb:" + directory.resolve("writers.duckdb"), SCHEMA);
    }

    @Override
    boolean detectsConflictsPerRow() {
      return false;
    }
  }
}
