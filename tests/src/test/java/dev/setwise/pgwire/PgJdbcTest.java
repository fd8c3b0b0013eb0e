package dev.setwise.pgwire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.StringReader;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.time.LocalDateTime;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Tests statements, transactions, settings and COPY through pgjdbc. */
class PgJdbcTest extends PgWireFixture {
  private static final String BINARY = "&prepareThreshold=-1";

  @ParameterizedTest
  @ValueSource(strings = {"", BINARY, "&preferQueryMode=simple"})
  void returnsEveryTypeAsPostgresqlDoes(String urlParameters) throws SQLException {
    try (Connection setwise = server.openConnection("bob", urlParameters);
        Connection direct =
            DriverManager.getConnection(
                shop.getJdbcUrl() + "?loginTimeout=60" + urlParameters,
                shop.getUser(),
                shop.getPassword())) {
      assertThat(
              readRows(
                  setwise
                      .prepareStatement("SELECT * FROM shop.all_types ORDER BY id")
                      .executeQuery()))
          .isEqualTo(
              readRows(
                  direct.prepareStatement("SELECT * FROM all_types ORDER BY id").executeQuery()));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", BINARY})
  void bindsParameters(String urlParameters) throws SQLException {
    try (Connection connection = server.openConnection("bob", urlParameters);
        PreparedStatement statement =
            connection.prepareStatement(
                "SELECT id FROM shop.all_types WHERE small = ? AND exact = ? AND moment = ? AND token = ? AND raw = ? AND id = ANY (?) AND label LIKE ? AND single = ?")) {
      statement.setShort(1, Short.MIN_VALUE);
      statement.setBigDecimal(2, new BigDecimal("-0.05"));
      statement.setObject(3, LocalDateTime.parse("2024-02-29T01:02:03.000004"));
      statement.setObject(4, UUID.fromString("00112233-4455-6677-8899-aabbccddeeff"));
      statement.setBytes(5, new byte[] {0, -1});
      statement.setObject(6, new int[] {1, 2});
      statement.setString(7, "%ü%");
      statement.setFloat(8, 1.5f);
      assertThat(readRows(statement.executeQuery())).containsExactly("1");
      assertThat(
              connection
                  .prepareStatement("SELECT 1 FROM shop.orders WHERE day = ?")
                  .getParameterMetaData()
                  .getParameterTypeName(1))
          .isEqualTo("date");
    }
  }

  @Test
  void reportsPositionAndHint() throws SQLException {
    try (Connection connection = server.openConnection("bob", "&preferQueryMode=simple")) {
      ServerErrorMessage error =
          ((PSQLException) catchSqlError(connection, "SELECT '😀',\n prise FROM shop.books"))
              .getServerErrorMessage();
      assertThat(error.getSQLState()).isEqualTo("42703");
      assertThat(error.getPosition()).isEqualTo(14);
      assertThat(error.getHint()).contains("\"price\"");
    }
  }

  @Test
  void failsInsteadOfEndingResultEarly() throws SQLException {
    try (Connection connection = server.openConnection("bob", "")) {
      shop.executeScript(
          "CREATE VIEW failing AS SELECT i, 1 / (i - 90000) AS x FROM generate_series(1, 100000) i");
      connection.setAutoCommit(false);
      Statement statement = connection.createStatement();
      statement.setFetchSize(10_000);
      ResultSet rows = statement.executeQuery("SELECT * FROM shop.failing");
      assertThat(catchThrowableOfType(SQLException.class, () -> readRows(rows)).getSQLState())
          .isEqualTo("22012");
      assertThat(catchSqlError(connection, "SELECT 1").getSQLState()).isEqualTo("25P02");
    }
  }

  @Test
  void commitsAndRollsBack() throws SQLException {
    try (Connection connection = server.openConnection("ana", "")) {
      String query = "SELECT id FROM shop.notes WHERE id < 10 ORDER BY id";
      // A pipeline is one transaction.
      assertThat(
              catchSqlError(
                      connection,
                      "INSERT INTO shop.notes VALUES (1, 'a'); INSERT INTO shop.notes VALUES (1, 'b')")
                  .getSQLState())
          .isEqualTo("23505");
      connection.setAutoCommit(false);
      assertThat(readRows(connection, "INSERT INTO shop.notes VALUES (2, 'a') RETURNING id"))
          .containsExactly("2");
      assertThat(readRows(connection, query)).containsExactly("2");
      connection.rollback();
      Savepoint beforeWrites = connection.setSavepoint();
      executeSql(connection, "INSERT INTO shop.notes VALUES (3, 'a')");
      connection.rollback(beforeWrites);
      assertThat(
              connection
                  .createStatement()
                  .executeUpdate("INSERT INTO shop.notes VALUES (4, 'a'), (5, 'b')"))
          .isEqualTo(2);
      connection.commit();
      executeSql(
          connection,
          "DELETE FROM shop.notes WHERE id = 4; SAVEPOINT s; DELETE FROM shop.notes WHERE id = 5");
      assertThat(catchSqlError(connection, "ROLLBACK TO s").getSQLState()).isEqualTo("0A000");
      connection.rollback();
      assertThat(readRows(connection, query)).containsExactly("4", "5");
    }
  }

  @Test
  void reportsFailedBatchEntryAndRollsBack() throws SQLException {
    try (Connection connection = server.openConnection("ana", "");
        PreparedStatement insert =
            connection.prepareStatement("INSERT INTO shop.notes VALUES (?, 'batch')")) {
      for (int id : List.of(21, 22, 23)) {
        insert.setInt(1, id);
        insert.addBatch();
      }
      assertThat(insert.executeBatch()).containsExactly(1, 1, 1);
      for (int id : List.of(24, 25, 22, 26)) {
        insert.setInt(1, id);
        insert.addBatch();
      }
      assertThat(catchThrowableOfType(SQLException.class, insert::executeBatch).getMessage())
          .startsWith("Batch entry 2 ");
      assertThat(readRows(connection, "SELECT count(*) FROM shop.notes WHERE note = 'batch'"))
          .containsExactly("3");
    }
  }

  @Test
  void executesBatchSetBased() throws SQLException {
    shop.executeScript("CREATE TABLE batched (id int PRIMARY KEY, note text)");
    try (Connection connection = server.openConnection("ana", "");
        PreparedStatement insert =
            connection.prepareStatement("INSERT INTO shop.batched VALUES (?, ?)");
        PreparedStatement delete =
            connection.prepareStatement("DELETE FROM shop.batched WHERE id = ?");
        Connection direct = shop.openConnection()) {
      for (int id = 0; id < 100; id++) {
        insert.setInt(1, id);
        insert.setString(2, id % 3 == 0 ? null : "n" + id);
        insert.addBatch();
      }
      assertThat(insert.executeBatch()).hasSize(100).containsOnly(1);
      // cmin numbers the statements of a transaction.
      assertThat(
              readRows(direct, "SELECT count(note), count(DISTINCT cmin::text) < 5 FROM batched"))
          .containsExactly("66|t");
      for (int id : List.of(1, 2, 1, 500, 3, 4)) {
        delete.setInt(1, id);
        delete.addBatch();
      }
      assertThat(delete.executeBatch()).containsExactly(1, 1, 0, 0, 1, 1);
      for (int id = 100; id < 120; id++) {
        insert.setInt(1, id == 113 ? 7 : id);
        insert.addBatch();
      }
      assertThat(catchThrowableOfType(SQLException.class, insert::executeBatch).getMessage())
          .startsWith("Batch entry 13 ");
      assertThat(readRows(connection, "SELECT count(*) FROM shop.batched")).containsExactly("96");
    } finally {
      shop.executeScript("DROP TABLE batched");
    }
  }

  @Test
  void keepsSnapshotOfRepeatableRead() throws SQLException {
    try (Connection connection = server.openConnection("bob", "")) {
      connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
      connection.setAutoCommit(false);
      String query = "SELECT count(*) FROM shop.notes WHERE id = 30";
      assertThat(readRows(connection, query)).containsExactly("0");
      shop.executeScript("INSERT INTO notes VALUES (30, 'late')");
      assertThat(readRows(connection, query)).containsExactly("0");
      connection.commit();
      assertThat(readRows(connection, query)).containsExactly("1");
    }
  }

  @Test
  void honoursTimeZoneAndSearchPath() throws SQLException {
    try (Connection connection = server.openConnection("bob", "&currentSchema=shop")) {
      String query = "SELECT instant::date FROM all_types WHERE id = 1";
      executeSql(connection, "SET TIME ZONE 'UTC'; BEGIN; SET LOCAL timezone = 'Asia/Tokyo'");
      assertThat(readRows(connection, query)).containsExactly("2000-01-01");
      executeSql(connection, "COMMIT");
      assertThat(readRows(connection, query)).containsExactly("1999-12-31");
      assertThat(catchSqlError(connection, "TABLE customers").getSQLState()).isEqualTo("42P01");
      assertThat(connection.getSchema()).isEqualTo("shop");
      executeSql(connection, "SET search_path TO crm; CREATE TEMP VIEW v AS SELECT 1");
      assertThat(readRows(connection, "TABLE customers")).containsExactly("1|Ada");
      executeSql(connection, "DISCARD ALL");
      assertThat(readRows(connection, "SHOW search_path")).containsExactly("shop");
      assertThat(catchSqlError(connection, "TABLE v").getSQLState()).isEqualTo("42P01");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          SET DateStyle = 'German' | 0A000
          SET DateStyle = ISO, DMY | 0A000
          SET extra_float_digits = 0 | 0A000
          SET client_encoding = 'LATIN1' | 0A000
          SET standard_conforming_strings = off | 0A000
          SET IntervalStyle = iso_8601 | 0A000
          SET ROLE ana | 0A000
          SET array_nulls = off | 42704
          SET TIME ZONE 'Nowhere' | 22023
          BEGIN ISOLATION LEVEL SERIALIZABLE | 0A000
          SET statement_timeout = 50; SELECT shop.wait_seconds(60) | 57014
          SET default_transaction_read_only = off; DELETE FROM shop.notes | 25006
          COPY shop.notes FROM '/etc/hostname' | 0A000
          FETCH 1 FROM missing | 34000
          DECLARE c CURSOR FOR SELECT 1 | 25P01
          """)
  void refusesWhatItCannotHonour(String sql, String sqlState) throws SQLException {
    try (Connection connection = server.openConnection("bob", "")) {
      assertThat(catchSqlError(connection, sql).getSQLState()).isEqualTo(sqlState);
    }
  }

  @Test
  void fetchesFromCursors() throws SQLException {
    try (Connection connection = server.openConnection("bob", "")) {
      executeSql(
          connection,
          "BEGIN; DECLARE kept CURSOR WITH HOLD FOR SELECT generate_series(1, 5); DECLARE lost CURSOR FOR SELECT 1; COMMIT");
      assertThat(readRows(connection, "FETCH 2 IN kept")).containsExactly("1", "2");
      assertThat(catchSqlError(connection, "FETCH lost").getSQLState()).isEqualTo("34000");
      assertThat(catchSqlError(connection, "FETCH BACKWARD 1 FROM kept").getSQLState())
          .isEqualTo("0A000");
      executeSql(connection, "MOVE kept");
      assertThat(readRows(connection, "FETCH ALL FROM kept")).containsExactly("4", "5");
      executeSql(connection, "CLOSE kept");
    }
  }

  @Test
  void cancelsStatementAtItsSite() throws Exception {
    try (Connection connection = server.openConnection("bob", "&protocolVersion=3.2");
        Statement statement = connection.createStatement()) {
      CompletableFuture<SQLException> failure =
          CompletableFuture.supplyAsync(() ->
              catchThrowableOfType(
                  SQLException.class, () -> statement.execute("SELECT shop.wait_seconds(60)")));
      waitUntilSleepingCount(1);
      statement.cancel();
      assertThat(failure.get().getSQLState()).isEqualTo("57014");
      waitUntilSleepingCount(0);
      assertThat(readRows(connection, "SELECT 1")).containsExactly("1");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "CSV HEADER",
        "(FORMAT csv, DELIMITER ';', QUOTE '''', ESCAPE '\\', NULL 'nil')",
        "(FORMAT binary)"
      })
  void copiesEveryTypeAsPostgresqlDoes(String options) throws Exception {
    try (Connection setwise = server.openConnection("ana", "");
        Connection direct = shop.openConnection()) {
      byte[] expected = copyOut(direct, "COPY (TABLE all_types ORDER BY id) TO STDOUT " + options);
      assertThat(copyOut(setwise, "COPY (TABLE shop.all_types ORDER BY id) TO STDOUT " + options))
          .isEqualTo(expected);
      executeSql(direct, "CREATE TABLE IF NOT EXISTS copied (LIKE all_types); DELETE FROM copied");
      assertThat(
              getCopyApi(setwise)
                  .copyIn(
                      "COPY shop.copied FROM STDIN " + options,
                      new ByteArrayInputStream(expected),
                      7))
          .isEqualTo(2);
      assertThat(copyOut(direct, "COPY (TABLE copied ORDER BY id) TO STDOUT " + options))
          .isEqualTo(expected);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          41 | 22P04
          41,a,b | 22P04
          41,"a | 22P04
          x,a | 22P02
          40,a | 23505
          """)
  void copiesNothingFromInvalidData(String secondLine, String sqlState) throws SQLException {
    try (Connection connection = server.openConnection("ana", "")) {
      SQLException error =
          catchThrowableOfType(
              SQLException.class,
              () ->
                  getCopyApi(connection)
                      .copyIn(
                          "COPY shop.notes FROM STDIN CSV",
                          new StringReader("40,a\n" + secondLine + "\n")));
      assertThat(error.getSQLState()).isEqualTo(sqlState);
      assertThat(error.getMessage()).contains("COPY row 2");
      assertThat(readRows(connection, "SELECT id FROM shop.notes WHERE id >= 40")).isEmpty();
    }
  }

  private static CopyManager getCopyApi(Connection connection) throws SQLException {
    return connection.unwrap(PGConnection.class).getCopyAPI();
  }

  private static byte[] copyOut(Connection connection, String sql)
      throws SQLException, IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    getCopyApi(connection).copyOut(sql, bytes);
    return bytes.toByteArray();
  }
}
