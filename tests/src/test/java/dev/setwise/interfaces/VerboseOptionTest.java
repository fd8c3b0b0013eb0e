package dev.setwise.interfaces;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.loads.TestWarehouse;
import dev.setwise.server.cli.Main;
import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestJvm;
import dev.setwise.testing.TestServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests {@code --verbose} in child processes, because SLF4J selects its provider once per JVM. */
class VerboseOptionTest {
  private static final List<String> DATABASE_SCHEMAS = List.of("pg", "maria", "lite");

  private static TestWarehouse warehouse;

  @BeforeAll
  static void openWarehouse(@TempDir Path directory) throws IOException {
    warehouse =
        new TestWarehouse(
            directory,
            TestServers.getPostgresql().createDatabase(),
            TestServers.getMariadb().createDatabase(),
            "",
            TestDatabase::getJdbcUrl);
    for (String schema : DATABASE_SCHEMAS) {
      warehouse.recreateTable(schema, "accounts", "id int PRIMARY KEY, name varchar(99)");
      warehouse.executeDirectly(schema, "INSERT INTO accounts VALUES (7654321, 'secret stored')");
    }
    warehouse.writeFile("inbox/accounts.csv", "id,name\n7654321,secret in file\n");
  }

  @AfterAll
  static void closeWarehouse() {
    warehouse.close();
  }

  private static CommandResult runCommand(String... arguments) throws Exception {
    return runCommand(warehouse.getTopologyFile(), arguments);
  }

  private static CommandResult runCommand(Path topology, String... arguments) throws Exception {
    List<String> command = TestJvm.buildCommand(topology.getParent(), List.of(), Main.class);
    command.addAll(List.of(arguments));
    command.addAll(List.of("--topology", topology.toString()));
    return CommandResult.ofProcess(command.toArray(String[]::new));
  }

  @Test
  void logsMappingWithoutValues() throws Exception {
    StringBuilder mapping = new StringBuilder();
    for (String schema : DATABASE_SCHEMAS) {
      mapping.append(
          """
          UPDATE %s.accounts a SET name = f.name || :suffix FROM inbox.accounts f
          WHERE a.id = f.id AND a.id <> :excluded AND a.name <> 'it''s a \\ secret literal';
          """
              .formatted(schema));
    }
    mapping.append("CREATE TABLE outbox.\"copy.csv\" AS SELECT * FROM lite.accounts;");
    CommandResult result =
        runCommand(
            "run",
            "--verbose",
            "--param=suffix=secret parameter",
            "--param=excluded=9876543",
            warehouse.writeFile("update.sql", mapping.toString()).toString());

    result.assertSuccess();
    for (String schema : DATABASE_SCHEMAS) {
      assertThat(result.err())
          .containsPattern(schema + ": connected in \\d+ ms")
          .containsPattern("(?s)(" + schema + " #\\d+): [^\\n]*UPDATE .*\\1: 1 row in \\d+ ms")
          .contains(schema + ": committed");
    }
    assertThat(result.err())
        .containsPattern("outbox #\\d+: write to copy.csv")
        .contains("outbox: committed")
        .containsPattern("inbox #\\d+: scan of accounts")
        .doesNotContain("secret", "7654321", "9876543", "SLF4J", "Hikari");
  }

  @Test
  void logsQueryToStandardErrorOnly() throws Exception {
    CommandResult result =
        runCommand(
            "query",
            "--verbose",
            "--format=csv",
            "SELECT a.name FROM pg.accounts a JOIN inbox.accounts USING (id)");

    assertThat(result.assertSuccess().lines()).hasSize(2).last().asString().startsWith("secret");
    assertThat(result.err())
        .contains("plan cache miss")
        .containsPattern("transferred 1 rows? from inbox to ")
        .containsPattern("pg #\\d+: SELECT ")
        .doesNotContain("secret", "7654321");
  }

  @Test
  void logsFailedConnectionWithoutPassword(@TempDir Path directory) throws Exception {
    String url = warehouse.mariadb.getJdbcUrl();
    Path topology =
        Files.writeString(
            directory.resolve("setwise.yaml"),
            """
            servers:
              maria: {url: "%s", user: "%s", password: secret-password}
            contexts:
              main: {maria: maria}
            """
                .formatted(url, warehouse.mariadb.getUser()));
    CommandResult result = runCommand(topology, "query", "--verbose", "TABLE maria.accounts");

    assertThat(result.status()).isEqualTo(1);
    assertThat(result.err())
        .contains("maria: connection failed with SQLSTATE 28000")
        .doesNotContain("secret");
  }

  @Test
  void logsNothingByDefault() throws Exception {
    CommandResult result = runCommand("query", "--format=csv", "SELECT id FROM lite.accounts");

    result.assertSuccess();
    assertThat(result.err()).doesNotContain("connected", "SELECT", "plan cache", "SLF4J");
  }
}
