package dev.setwise.functions;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests the JSON and array operations on the columns of Parquet files. */
class NestedParquetTest {
  @TempDir static Path directory;
  private static Connection connection;

  @BeforeAll
  static void openConnection() throws IOException, SQLException {
    Path topology = directory.resolve("setwise.yaml");
    Files.writeString(topology, "servers: {lake: {path: .}}\ncontexts: {test: {lake: lake}}\n");
    connection = DriverManager.getConnection("jdbc:setwise:" + topology);
  }

  @AfterAll
  static void closeConnection() throws SQLException {
    connection.close();
  }

  @Test
  void convertsListsToArraysAndOtherNestedValuesToJsonb() throws SQLException {
    try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:")) {
      executeUpdate(
          duckDb,
          "COPY (SELECT [7, 8, NULL] AS list, {'n': 1, 'tags': ['x']} AS info, '{\"b\": 1.0}'::JSON AS doc) TO '%s'"
              .formatted(directory.resolve("nested.parquet")));
    }
    assertThat(
            readRow(
                """
                SELECT list, list[1] + 1, list[2:], 8 = ANY (list), list @> '{7}', list @> '[7]',
                  (SELECT sum(n) FROM unnest(list) n), info -> 'tags' ->> 0, doc = '{"b": 1}', to_jsonb(t) - 'list'
                FROM lake.nested t
                """))
        .containsExactly(
            "[7,8,null]",
            "8",
            "{8,NULL}",
            "true",
            "true",
            "true",
            "15",
            "x",
            "true",
            "{\"doc\": {\"b\": 1.0}, \"info\": {\"n\": 1, \"tags\": [\"x\"]}}");
  }

  @Test
  void keepsJsonTypesThroughExportAndUpdate() throws SQLException {
    executeUpdate(
        connection,
        "COPY (SELECT '{\"b\":1, \"a\":2}'::jsonb AS doc, '[1 ]'::json AS raw, '[]' AS note) TO lake.\"part_1.parquet\"");
    executeUpdate(connection, "UPDATE lake.\"part_1.parquet\" SET doc = '{\"d\":4,\"c\":3}'");
    String query =
        "SELECT to_json(t) FROM (SELECT doc, raw, note FROM lake.\"part_*.parquet\" ORDER BY _file) t";
    assertThat(readRow(query))
        .containsExactly("{\"doc\":{\"c\": 3, \"d\": 4},\"raw\":[1 ],\"note\":\"[]\"}");

    // A column that is text in one file is text in the table.
    executeUpdate(
        connection,
        "COPY (SELECT 'x' AS doc, '1'::json AS raw, '' AS note) TO lake.\"part_0.parquet\"");
    assertThat(readRow(query)).containsExactly("{\"doc\":\"x\",\"raw\":1,\"note\":\"\"}");
  }

  private static void executeUpdate(Connection target, String sql) throws SQLException {
    try (Statement statement = target.createStatement()) {
      statement.execute(sql);
    }
  }

  private static List<String> readRow(String sql) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(sql)) {
      assertThat(result.next()).isTrue();
      List<String> values = new ArrayList<>();
      for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
        values.add(result.getString(i));
      }
      return values;
    }
  }
}
