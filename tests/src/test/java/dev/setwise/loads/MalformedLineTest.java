package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.planner.Session;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests loads of text files with malformed lines, and tables with empty or no files. */
class MalformedLineTest extends WarehouseFixture {
  private static final String LOAD =
      "LOAD %1$s.t %2$s REJECT INTO %1$s.bad LIMIT %3$s AS SELECT * FROM inbox.%4$s";
  private static final String CSV =
      "id,name\n1,a\n2,b,extra\n3,\"open\n4,\"two\nlines\"\n5,\"x\ny\",z\nid,name\n6,n\0l\n7,\"g\"\n8";

  private void createTables(String schema) {
    warehouse.recreateTable(schema, "t", "id int, name text");
    warehouse.executeDirectly(schema, "DROP TABLE IF EXISTS bad");
  }

  private List<String> queryLines(String schema) {
    return warehouse.queryRows(
        "SELECT (reject_raw::json ->> '_line')::int FROM "
            + schema
            + ".bad WHERE reject_check = 'malformed_line' ORDER BY 1");
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void rejectsEachMalformedRecord(String schema) {
    createTables(schema);
    warehouse.writeFile("inbox/mixed.csv", CSV);
    assertThat(warehouse.expectFailure("SELECT * FROM inbox.mixed").getMessage())
        .contains("line 3");
    warehouse.executeUpdate(LOAD.formatted(schema, "APPEND", "6 ROWS", "mixed"));

    assertThat(warehouse.queryRows("SELECT * FROM " + schema + ".t ORDER BY 1"))
        .containsExactly("1|a", "4|two\nlines", "7|g");
    assertThat(warehouse.queryRows("SELECT reject_raw FROM " + schema + ".bad WHERE id IS NULL"))
        .containsExactlyInAnyOrder(
            "{\"_file\":\"mixed.csv\",\"_line\":3,\"_text\":\"2,b,extra\"}",
            "{\"_file\":\"mixed.csv\",\"_line\":4,\"_text\":\"3,\\\"open\"}",
            "{\"_file\":\"mixed.csv\",\"_line\":7,\"_text\":\"5,\\\"x\\ny\\\",z\"}",
            "{\"_file\":\"mixed.csv\",\"_line\":9,\"_text\":\"id,name\"}",
            "{\"_file\":\"mixed.csv\",\"_line\":10,\"_text\":\"6,n\\u0000l\"}",
            "{\"_file\":\"mixed.csv\",\"_line\":12,\"_text\":\"8\"}");
    assertThat(warehouse.queryRows("SELECT reject_reason FROM " + schema + ".bad"))
        .contains("mixed.csv, line 3: the row has 3 fields, but the header on line 1 has 2");
    assertThat(warehouse.expectFailure("SELECT * FROM inbox.mixed").sqlState()).isEqualTo("22P04");
  }

  @Test
  void countsLinesTowardsTheLimit() {
    createTables("pg");
    warehouse.writeFile("inbox/limit.csv", "\ufeffid,name\r\n1,a\r\n2\r\n3,c\r\n4,d\r\n");
    assertThat(
            warehouse
                .expectFailure(LOAD.formatted("pg", "APPEND", "24 PERCENT", "\"limit\""))
                .render())
        .contains("rejects 1 of 4 rows", "limit.csv, line 3", "1 reject in pg.bad");
    assertThat(warehouse.executeUpdate(LOAD.formatted("pg", "APPEND", "25 PERCENT", "\"limit\"")))
        .isEqualTo(3);
  }

  @Test
  void recyclesOnlyARepairedLine() {
    createTables("pg");
    warehouse.writeFile("inbox/first.csv", "id,name\n1,a\n2,b,c\n3,c,d\n4,d\n");
    warehouse.writeFile("inbox/second.csv", "id,name\n5,e\n");
    warehouse.executeUpdate(LOAD.formatted("pg", "APPEND", "2 ROWS RECYCLE", "first"));
    warehouse.executeUpdate("UPDATE pg.bad SET id = 2 WHERE reject_reason LIKE '%line 3%'");
    warehouse.executeUpdate(LOAD.formatted("pg", "APPEND", "0 ROWS RECYCLE", "second"));
    assertThat(warehouse.queryRows("SELECT id FROM pg.t ORDER BY 1"))
        .containsExactly("1", "2", "4", "5");
    assertThat(queryLines("pg")).containsExactly("4");
  }

  @Test
  void neitherDeletesNorRejectsTwiceForALine() {
    createTables("pg");
    warehouse.writeFile("inbox/keyed.csv", "id,name\n1,a\n2,b,c\n3,c\n");
    String incremental =
        LOAD.formatted("pg", "UPSERT KEY (id) INCREMENTAL BY id", "1 ROWS", "keyed");
    warehouse.executeUpdate(incremental);
    warehouse.executeUpdate(incremental);
    assertThat(queryLines("pg")).containsExactly("3");
    assertThat(
            warehouse
                .expectFailure(LOAD.formatted("pg", "SYNC KEY (id)", "1 ROWS", "keyed"))
                .render())
        .contains("keyed.csv, line 3", "SYNC would treat its row as missing");
  }

  @Test
  void rejectsJsonLinesOfTheSelectedFiles() {
    createTables("pg");
    warehouse.writeFile(
        "inbox/parts/a.jsonl",
        """
        {"id":1,"name":"a"}
        {"id":2,"name":
        {"id":3,"name":"c"}
        text
        {"id":4,"id":4}
        {"id":5} trailing

        {"id":6,"name":"f"}
        {"id":7\
        """);
    warehouse.writeFile("inbox/parts/b.jsonl", "{\"id\":9}\n{\n");
    warehouse.executeUpdate(
        LOAD.formatted("pg", "APPEND", "9 ROWS", "parts WHERE _file = 'a.jsonl'"));
    assertThat(warehouse.queryRows("SELECT id FROM pg.t ORDER BY 1"))
        .containsExactly("1", "3", "6");
    assertThat(queryLines("pg")).containsExactly("2", "4", "5", "6", "9");

    warehouse.writeFile("inbox/array.json", "[\n{\"id\":1},\n{\"id\":},\n{\"id\":3}\n]");
    assertThat(
            warehouse
                .expectFailure(LOAD.formatted("pg", "APPEND", "9 ROWS", "\"array.json\""))
                .sqlState())
        .isEqualTo("22P04");
  }

  /** The file exceeds the finder's window, and has quoted line breaks at its boundaries. */
  @Test
  void findsLinesThroughoutALargeFile() {
    createTables("pg");
    StringBuilder text = new StringBuilder("id,name\n");
    List<String> expectedLines = new ArrayList<>();
    Random random = new Random(1);
    int line = 2;
    for (int id = 0; id < 12_000; id++, line += 2) {
      text.append(id)
          .append(",\"")
          .append("x".repeat(300))
          .append('\n')
          .append("y".repeat(300))
          .append("\"\n");
      if (random.nextInt(100) == 0) {
        text.append(random.nextBoolean() ? "1,\"open\n" : "1,2,3\n");
        expectedLines.add(Integer.toString(line++ + 2));
      }
    }
    warehouse.writeFile("inbox/large.csv", text.toString());
    assertThat(warehouse.executeUpdate(LOAD.formatted("pg", "APPEND", "5 PERCENT", "large")))
        .isEqualTo(12_000);
    assertThat(queryLines("pg")).isEqualTo(expectedLines);
  }

  @Test
  void readsDeclaredFormatsAndEmptyTables() throws IOException {
    createTables("pg");
    Path topology =
        warehouse.writeFile(
            "declared.yaml",
            Files.readString(warehouse.getTopologyFile())
                .replace(
                    "{path: inbox}",
                    """
                    {path: inbox, files: {"w*.txt": {widths: {id: 2, name: 3}, null: ""}, escaped: {escape: '\\'},
                          "d_*.csv": {columns: {id: int}}, none: {columns: {id: int}}}}\
                    """));
    warehouse.writeFile("inbox/w.txt", " 1abc\n 2abcd\n 3c\n");
    warehouse.writeFile("inbox/escaped.csv", "id,name\n4,\"a\\\"\"\n5,\"b\n6,\"c\"\n");
    warehouse.writeFile("inbox/e_1.csv", "");
    warehouse.writeFile("inbox/e_2.csv", "id,other\n7,x\n");
    warehouse.writeFile("inbox/e_3.csv", "\ufeff\n");
    warehouse.writeFile("inbox/e_4.csv", "id\n8\n");
    Files.createDirectories(warehouse.homeDirectory.resolve("inbox/none"));
    try (Engine engine = new Engine(Topology.loadFile(topology, _ -> null).openContext(null));
        Session session = new Session(engine, SessionOptions.DEFAULT)) {
      for (String table : List.of("\"w.txt\"", "escaped")) {
        session
            .executeStatements(LOAD.formatted("pg", "APPEND", "1 ROWS", table), Map.of())
            .close();
      }
      assertThat(TestWarehouse.queryRows(session, "SELECT id FROM pg.t ORDER BY 1"))
          .containsExactly("1", "3", "4", "6");
      assertThat(queryLines("pg")).containsExactly("2", "3");
      assertThat(TestWarehouse.queryRows(session, "SELECT id FROM inbox.\"e_*.csv\""))
          .containsExactly("7", "8");
      for (String table : List.of("\"d_*.csv\"", "none", "\"none/\"", "\"w_*.txt\"")) {
        assertThat(TestWarehouse.queryRows(session, "SELECT count(id) FROM inbox." + table))
            .containsExactly("0");
      }
      warehouse.writeFile("inbox/d_1.csv", "");
      assertThat(TestWarehouse.queryRows(session, "SELECT count(id) FROM inbox.\"d_*.csv\""))
          .containsExactly("0");
      warehouse.writeFile("inbox/d_2.csv", "id\n1\n");
      assertThat(TestWarehouse.queryRows(session, "SELECT count(id) FROM inbox.\"d_*.csv\""))
          .containsExactly("1");
    }
    assertThat(warehouse.expectFailure("SELECT other FROM inbox.\"e_*.csv\"").getMessage())
        .isEqualTo("e_4.csv has no column \"other\", as e_2.csv has");
  }
}
