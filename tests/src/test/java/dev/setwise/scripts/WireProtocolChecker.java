package dev.setwise.scripts;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.core.function.TimeZones;
import dev.setwise.pgwire.EmbeddedPgWireServer;
import dev.setwise.planner.parse.ScriptSplitter;
import dev.setwise.server.service.ServerLimits;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Array;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** Runs a script's queries through pgjdbc and the server's PostgreSQL port. */
final class WireProtocolChecker implements AutoCloseable {
  private final EmbeddedPgWireServer server;
  private final Connection textConnection;
  private final Connection binaryConnection;

  WireProtocolChecker(Path topologyFile, ZoneId zone) throws IOException, SQLException {
    server = new EmbeddedPgWireServer(topologyFile, ServerLimits.DEFAULT, null);
    textConnection = server.openConnection("ana", "&binaryTransfer=false");
    binaryConnection = server.openConnection("ana", "&prepareThreshold=-1");
    for (Connection connection : List.of(textConnection, binaryConnection)) {
      try (Statement statement = connection.createStatement()) {
        statement.execute("SET TIME ZONE '" + TimeZones.formatZone(zone) + "'");
      }
    }
  }

  /**
   * Checks that the text format has the {@code embedded} outcome, and that pgjdbc decodes the same
   * objects from the binary format as from the text.
   */
  void checkQuery(String sql, QueryOutcome embedded, boolean ordered) {
    QueryOutcome text = executeQuery(textConnection, sql, false);
    assertThat(embedded.matchesExpected(text, ordered))
        .as("%s%nin text format:%n%s", sql, text)
        .isTrue();
    if (!embedded.isError()) {
      assertThat(executeQuery(binaryConnection, sql, true).toString().lines())
          .as("%s in binary format", sql)
          .containsExactlyInAnyOrderElementsOf(
              executeQuery(textConnection, sql, true).toString().lines().toList());
    }
  }

  private static QueryOutcome executeQuery(
      Connection connection, String sql, boolean decodesValues) {
    try {
      // For the binary format, pgjdbc would describe every statement before it executes the first.
      ResultSet resultSet = null;
      for (ScriptSplitter.StatementText text : ScriptSplitter.splitScript(sql)) {
        Statement next = connection.createStatement();
        resultSet = next.execute(text.sql()) ? next.getResultSet() : resultSet;
      }
      List<List<String>> rows = new ArrayList<>();
      while (resultSet != null && resultSet.next()) {
        List<String> row = new ArrayList<>();
        for (int i = 1; i <= resultSet.getMetaData().getColumnCount(); i++) {
          row.add(
              Objects.toString(
                  decodesValues ? formatObject(resultSet.getObject(i)) : resultSet.getString(i),
                  QueryOutcome.NULL));
        }
        rows.add(row);
      }
      return QueryOutcome.of(List.of(), rows);
    } catch (SQLException e) {
      return QueryOutcome.ofError(e);
    }
  }

  private static String formatObject(Object value) throws SQLException {
    return Arrays.deepToString(
        new Object[] {value instanceof Array array ? array.getArray() : value});
  }

  @Override
  public void close() {
    try (server;
        textConnection) {
      binaryConnection.close();
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
