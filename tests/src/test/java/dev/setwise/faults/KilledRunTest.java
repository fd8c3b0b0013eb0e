package dev.setwise.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.loads.TestWarehouse;
import dev.setwise.server.cli.Main;
import dev.setwise.testing.TestJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Sends SIGKILL to {@code setwise run} at a random network message, runs the command again, and
 * compares the target's rows and indexes with those of an undisturbed run. {@code -Dsetwise.kills}
 * is the number of kills in each test, and {@code -Dsetwise.seed} selects them.
 */
@Timeout(value = 1, unit = TimeUnit.HOURS, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class KilledRunTest extends FaultInjectionFixture {
  private static final int KILL_COUNT = Integer.getInteger("setwise.kills", 1);
  private static final long SEED = Long.getLong("setwise.seed", 1);
  private static final List<String> TABLES = List.of("customers", "orders", "events");

  private static final String SOURCE_SQL =
      """
      CREATE TABLE customers (id int PRIMARY KEY, code varchar(9) NOT NULL UNIQUE);
      CREATE TABLE orders (id int PRIMARY KEY, customer_id int, amount decimal(9, 2));
      CREATE INDEX orders_customer ON orders (customer_id);
      CREATE TABLE events (id int);
      INSERT INTO customers VALUES (1, 'a'), (2, 'b'), (3, 'c');
      INSERT INTO orders VALUES (1, 1, 1.50), (2, 1, 2.50), (3, 3, NULL);
      INSERT INTO events VALUES (1), (1), (NULL)
      """;

  private static final String DROP_TABLES_SQL =
      "DROP TABLE IF EXISTS " + String.join(", ", TABLES) + ";";

  @BeforeEach
  void openWarehouse() throws IOException {
    createWarehouse("");
  }

  /** No mapping is idempotent, so a repeated or an omitted transaction changes the result. */
  @Test
  void completesParallelRun() throws Exception {
    warehouse.executeDirectly("maria", SOURCE_SQL);
    warehouse.writeFile(
        "project/customers.sql", "LOAD pg.customers APPEND AS TABLE maria.customers");
    warehouse.writeFile(
        "project/orders.sql",
        "LOAD pg.orders APPEND AS TABLE maria.orders; COMMIT; UPDATE pg.orders SET amount = amount + 1");
    warehouse.writeFile("project/events.sql", "LOAD pg.events APPEND AS TABLE maria.events");
    warehouse.writeFile(
        "project/join.sql",
        "INSERT INTO pg.events SELECT sum(amount)::int FROM pg.orders o JOIN pg.customers c ON c.id = o.customer_id");
    assertRerunsMatchUndisturbedRun(
        "pg", "", "--jobs=3", "--create", homeDirectory.resolve("project").toString());
  }

  @Test
  void completesReplicationIntoPostgresql() throws Exception {
    assertReplicationCompletes("maria", "pg");
  }

  @Test
  @Tag("extended")
  void completesReplicationIntoMariadb() throws Exception {
    assertReplicationCompletes("pg", "maria");
  }

  /** The target starts with one outdated table, and without the others. */
  private void assertReplicationCompletes(String source, String target) throws Exception {
    warehouse.executeDirectly(source, SOURCE_SQL);
    assertRerunsMatchUndisturbedRun(
        target,
        "CREATE TABLE events (id smallint); INSERT INTO events VALUES (1), (7)",
        warehouse.writeFile("replicate.sql", "REPLICATE " + source + " INTO " + target).toString());
  }

  private void assertRerunsMatchUndisturbedRun(String target, String setupSql, String... arguments)
      throws Exception {
    warehouse.executeDirectly(target, DROP_TABLES_SQL + setupSql);
    AtomicInteger messageCounter = new AtomicInteger();
    runOnEachMessage(messageCounter::incrementAndGet);
    TestWarehouse.CommandOutput undisturbedRun = warehouse.runCommand("run", arguments);
    assertThat(undisturbedRun.status()).as(undisturbedRun.err()).isZero();
    int messageCount = messageCounter.get();
    List<String> expectedState = readState(target);

    // Stratified sampling spreads the kills over the whole run.
    Random random = new Random(SEED);
    for (int kill = 0; kill < KILL_COUNT; kill++) {
      int messageNumber = 1 + (int) (messageCount * (kill + random.nextDouble()) / KILL_COUNT);
      warehouse.executeDirectly(target, DROP_TABLES_SQL + setupSql);
      Path stateDirectory = homeDirectory.resolve("state" + kill);
      String[] killedArguments =
          Stream.concat(Stream.of("--state=" + stateDirectory), Stream.of(arguments))
              .toArray(String[]::new);
      String description =
          "kill at message %d of %d with seed %d, after:%n%s"
              .formatted(
                  messageNumber,
                  messageCount,
                  SEED,
                  runUntilMessage(messageNumber, killedArguments));
      if (!hasFinishedProjectRun(stateDirectory)) {
        TestWarehouse.CommandOutput rerun = warehouse.runCommand("run", killedArguments);
        description += rerun.err();
        assertThat(rerun.status()).as(description).isZero();
      }
      assertThat(readState(target))
          .as(description)
          .containsExactlyInAnyOrderElementsOf(expectedState);
    }
  }

  /** Runs {@code action} before either proxy forwards a request or a response. */
  private void runOnEachMessage(FaultInjectingProxy.Fault action) {
    Stream.of("pg", "maria").forEach(schema -> runOnEachMessage(getProxy(schema), action));
  }

  private static void runOnEachMessage(
      FaultInjectingProxy proxy, FaultInjectingProxy.Fault action) {
    proxy.injectAfterBytes(
        1,
        () -> {
          runOnEachMessage(proxy, action);
          action.injectFault();
        });
  }

  /** Runs a process until it ends or is killed at {@code messageNumber}, and returns its output. */
  private String runUntilMessage(int messageNumber, String... arguments) throws Exception {
    List<String> command =
        TestJvm.buildCommand(
            homeDirectory,
            List.of(),
            Main.class,
            "run",
            "--topology=" + warehouse.getTopologyFile());
    command.addAll(List.of(arguments));
    CompletableFuture<Process> startedProcess = new CompletableFuture<>();
    AtomicInteger remainingMessages = new AtomicInteger(messageNumber);
    runOnEachMessage(() -> {
      if (remainingMessages.decrementAndGet() == 0) {
        startedProcess.join().destroyForcibly().waitFor();
      }
    });
    Path outputFile = homeDirectory.resolve("output.txt");
    Process process =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(outputFile.toFile())
            .start();
    startedProcess.complete(process);
    try {
      assertThat(process.waitFor(2, TimeUnit.MINUTES)).isTrue();
    } finally {
      process.destroyForcibly();
    }
    // Parallel runs vary in their message count, so a process may end before the kill.
    assertThat(process.exitValue()).as(Files.readString(outputFile)).isIn(0, 137);
    return Files.readString(outputFile);
  }

  /** Returns whether a project had ended before the kill, so that another run would repeat it. */
  private static boolean hasFinishedProjectRun(Path stateDirectory) throws IOException {
    Path directory = Files.createDirectories(stateDirectory.resolve("projects"));
    List<Path> stateFiles = listFiles(directory, "*.json");
    return !stateFiles.isEmpty()
        && Files.readString(stateFiles.getFirst()).contains("\"finished\" : true");
  }

  /** Returns the column types, rows and index columns of {@link #TABLES}, read without Setwise. */
  private List<String> readState(String schema) throws SQLException {
    List<String> lines = new ArrayList<>();
    try (Connection connection = warehouse.openConnection(schema);
        Statement statement = connection.createStatement()) {
      for (String table : TABLES) {
        ResultSet rows = statement.executeQuery("SELECT * FROM " + table);
        while (rows.next()) {
          StringBuilder line = new StringBuilder(table);
          for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
            line.append(
                " %s %s"
                    .formatted(
                        rows.getMetaData().getColumnTypeName(column), rows.getString(column)));
          }
          lines.add(line.toString());
        }
        ResultSet indexes =
            connection
                .getMetaData()
                .getIndexInfo(connection.getCatalog(), null, table, false, true);
        while (indexes.next()) {
          lines.add(
              "%s index on %s, unique: %s"
                  .formatted(
                      table, indexes.getString("COLUMN_NAME"), !indexes.getBoolean("NON_UNIQUE")));
        }
      }
    }
    return lines;
  }
}
