package dev.setwise.loads;

import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServers;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/** Runs the DDL tests with MySQL in place of MariaDB. */
class MySqlDdlIT extends DdlTest {
  static List<String> listEngines() {
    return List.of("maria");
  }

  @Override
  @BeforeAll
  void openWarehouse(@TempDir Path homeDirectory) throws IOException {
    warehouse =
        new TestWarehouse(
            homeDirectory,
            TestServers.getPostgresql().createDatabase(),
            TestServers.getMysql().createDatabase(),
            "",
            TestDatabase::getJdbcUrl);
  }
}
