package dev.setwise.pgwire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.setwise.bench.TopologyFileWriter;
import dev.setwise.server.service.ServerLimits;
import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServers;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.TreeMap;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** Base class for tests of a server over a PostgreSQL database, a MariaDB database and a file. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class PgWireFixture {
  TestDatabase shop;
  TestDatabase crm;
  Path directory;
  Path topologyFile;
  EmbeddedPgWireServer server;

  @BeforeAll
  void startServer(@TempDir Path tempDirectory) throws IOException {
    directory = tempDirectory;
    shop = TestServers.getPostgresql().createDatabase();
    shop.executeScript(
        """
        CREATE TABLE books (isbn varchar(13) PRIMARY KEY, title text NOT NULL, price numeric(8, 2));
        CREATE TABLE orders (id int, line smallint, isbn varchar(13) REFERENCES books ON DELETE CASCADE,
          day date, PRIMARY KEY (line, id));
        CREATE INDEX orders_day ON orders (day);
        CREATE TABLE notes (id int PRIMARY KEY, note text);
        CREATE TABLE all_types (id int PRIMARY KEY, flag boolean, small smallint, big bigint, exact numeric(9, 3),
          wide numeric, single real, dual double precision, label text, padded char(3), day date, clock time,
          moment timestamp, instant timestamptz, span interval, token uuid, raw bytea, doc jsonb, plain json,
          numbers int[], words text[]);
        INSERT INTO books VALUES ('b1', 'Dune', 12.50), ('b2', 'Émile, "on"', NULL);
        INSERT INTO orders VALUES (1, 1, 'b1', '2024-02-29');
        INSERT INTO all_types VALUES (1, true, -32768, -9223372036854775808, -0.050, 1e40 + 0.1, 1.5, -1e-300,
          E'tab\\there\\nü \\\\ "q"', 'a', '0044-03-15 BC', '23:59:59.999999', '2024-02-29 01:02:03.000004',
          '1999-12-31 23:00+00', '1 year -2 days 03:00:00.5', '00112233-4455-6677-8899-aabbccddeeff', '\\x00ff',
          '{"a": [1, null]}', '{ "b":1 }', '{1,NULL,3}', '{{"a b"},{""}}');
        INSERT INTO all_types (id) VALUES (2);
        CREATE FUNCTION wait_seconds(seconds int) RETURNS int STABLE LANGUAGE sql AS 'SELECT 1 FROM pg_sleep(seconds)'
        """);
    crm = TestServers.getMariadb().createDatabase();
    crm.executeScript(
        "CREATE TABLE customers (id int PRIMARY KEY, name varchar(20)); INSERT INTO customers VALUES (1, 'Ada')");
    Files.writeString(
        Files.createDirectories(directory.resolve("inbox")).resolve("wishes.csv"),
        "isbn,copies\nb1,2\nb9,1\n");
    Files.writeString(
        Files.createDirectories(directory.resolve("views/sales")).resolve("prices.sql"),
        "-- Book prices\nSELECT isbn, price FROM shop.books");
    Files.writeString(directory.resolve("views/sales/titles.sql"), "SELECT title FROM shop.books");
    topologyFile =
        TopologyFileWriter.writeTopology(
            directory.resolve("setwise.yaml"),
            Map.of(
                "pg",
                TopologyFileWriter.buildServerEntry(shop),
                "maria",
                TopologyFileWriter.buildServerEntry(crm),
                "inbox",
                TopologyFileWriter.buildDirectoryEntry(directory.resolve("inbox"))),
            Map.of(
                "test",
                new TreeMap<>(
                    Map.of("shop", "pg.public", "crm", "maria." + crm.name(), "inbox", "inbox"))));
    Files.writeString(topologyFile, "views: views\n", StandardOpenOption.APPEND);
    server = new EmbeddedPgWireServer(topologyFile, ServerLimits.DEFAULT, null);
  }

  @AfterAll
  void stopServer() {
    try {
      server.close();
    } finally {
      shop.close();
      crm.close();
    }
  }

  static List<String> readRows(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return readRows(statement.executeQuery(sql));
    }
  }

  /** Returns each row as the text of {@code columnNames}, or of all columns, joined by |. */
  static List<String> readRows(ResultSet resultSet, String... columnNames) throws SQLException {
    try (resultSet) {
      List<String> rows = new ArrayList<>();
      int columnCount =
          columnNames.length > 0 ? columnNames.length : resultSet.getMetaData().getColumnCount();
      while (resultSet.next()) {
        StringJoiner row = new StringJoiner("|");
        for (int i = 0; i < columnCount; i++) {
          int index = columnNames.length > 0 ? resultSet.findColumn(columnNames[i]) : i + 1;
          row.add(
              resultSet.getObject(index) instanceof byte[] bytes
                  ? HexFormat.of().formatHex(bytes)
                  : resultSet.getString(index));
        }
        rows.add(row.toString());
      }
      return rows;
    }
  }

  static void executeSql(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  static SQLException catchSqlError(Connection connection, String sql) {
    return Objects.requireNonNull(
        catchThrowableOfType(SQLException.class, () -> executeSql(connection, sql)), sql);
  }

  /** Waits until the shop's server runs {@code expectedCount} calls of wait_seconds. */
  void waitUntilSleepingCount(int expectedCount) throws SQLException, InterruptedException {
    try (Connection direct = shop.openConnection()) {
      String sql =
          "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
      for (int i = 0;
          i < 1000 && !readRows(direct, sql).contains(Integer.toString(expectedCount));
          i++) {
        Thread.sleep(20);
      }
      assertThat(readRows(direct, sql)).containsExactly(Integer.toString(expectedCount));
    }
  }

  /** Runs a client with libpq's connection variables set for user ana, and returns its output. */
  String runClient(String input, String... command) throws IOException, InterruptedException {
    ProcessBuilder builder =
        new ProcessBuilder(command).directory(directory.toFile()).redirectErrorStream(true);
    builder.redirectInput(Files.writeString(directory.resolve("input"), input).toFile());
    builder
        .environment()
        .putAll(
            Map.of(
                "PGHOST",
                "127.0.0.1",
                "PGPORT",
                Integer.toString(server.getPort()),
                "PGUSER",
                "ana",
                "PGPASSWORD",
                EmbeddedPgWireServer.PASSWORD,
                "PGDATABASE",
                "test",
                "PGCLIENTENCODING",
                "UTF8",
                "LC_ALL",
                "C.UTF-8"));
    Process process = builder.start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
    return output;
  }
}
