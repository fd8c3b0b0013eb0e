package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.setwise.planner.diff.DifferenceStream;
import dev.setwise.planner.diff.TableDiff;
import dev.setwise.planner.explain.TransferStatistics;
import dev.setwise.planner.query.SessionOptions;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests {@code setwise diff}, and the range checksums that it shares with SYNC and REPLACE. */
class DiffTest extends WarehouseFixture {
  private static final int ROW_COUNT = 20_000;

  private TestWarehouse.CommandOutput runDiff(String... arguments) {
    return warehouse.runCommand(
        "diff",
        Stream.concat(Stream.of("--format", "csv"), Stream.of(arguments)).toArray(String[]::new));
  }

  /** Returns each difference as its values separated by "|". */
  private List<String> listDifferences(
      String left, String right, TableDiff.ChecksumMode mode, String... keys) {
    try (TableDiff diff =
            new TableDiff(
                warehouse.engine, SessionOptions.DEFAULT, left, right, List.of(keys), Map.of());
        DifferenceStream rows = diff.streamDifferences(mode)) {
      return rows.toList().stream()
          .map(row ->
              row.stream().map(String::valueOf).collect(Collectors.joining("|")).replace("\"", ""))
          .toList();
    }
  }

  @ParameterizedTest
  @CsvSource({"maria, ALWAYS", "maria, NEVER", "lite, ALWAYS", "pg, AUTO"})
  void isExactAcrossTypesCollationsAndJson(String engine, TableDiff.ChecksumMode mode) {
    warehouse.recreateTable(
        "pg",
        "original",
        "id bigint PRIMARY KEY, name text, price numeric(9, 2), doc jsonb, flag boolean, big bigint");
    warehouse.recreateTable(
        engine,
        "copied",
        "id int, name varchar(9), price decimal(12, 4), doc json, flag smallint, big double precision");
    String row = "(%d, %s, %s, '%s', %s, %s)";
    String json = "{\"a\": 1, \"b\": [2]}";
    warehouse.executeDirectly(
        "pg",
        IntStream.rangeClosed(1, 7)
            .mapToObj(
                id -> row.formatted(id * 100, "'a'", 1.5, json, true, id == 5 ? (1L << 53) + 1 : 1))
            .collect(Collectors.joining(", ", "INSERT INTO original VALUES ", "")));
    warehouse.executeDirectly(
        engine,
        "INSERT INTO copied VALUES "
            + String.join(
                ", ",
                row.formatted(100, "'a'", 1.5, "{\"b\":[2.0],\"a\":1}", 1, 1),
                row.formatted(200, "'A'", 1.5001, json, 1, 1),
                row.formatted(300, "'a '", 1.5, json, 1, 1),
                row.formatted(400, "NULL", 1.5, "{}", 2, 1),
                row.formatted(500, "'a'", 1.5, json, 1, 1L << 53),
                row.formatted(700, "'a'", 1.5, json, 1, 1),
                row.formatted(700, "'a'", 1.5, json, 1, 1)));
    assertThat(listDifferences("pg.original", engine + ".copied", mode))
        .map(line -> line.substring(0, line.indexOf('{')))
        .containsExactly(
            "changed|200|name, price|",
            "changed|300|name|",
            "changed|400|name, doc, flag|",
            "changed|500|big|",
            "missing|600|null|",
            "extra|700|null|null|");
  }

  /** PostgreSQL rejects a call with over 100 arguments. */
  @ParameterizedTest
  @CsvSource({"id int PRIMARY KEY, changed|2|c129|", "id int, missing|null|{id:2"})
  void comparesChecksumsOfWideTable(String keyColumn, String expectedPrefix) {
    String columns =
        IntStream.range(0, 130)
            .mapToObj(i -> "c" + i + (i % 2 == 0 ? " varchar(5)" : " int"))
            .collect(Collectors.joining(", ", keyColumn + ", ", ""));
    for (String engine : List.of("pg", "maria")) {
      warehouse.recreateTable(engine, "wide", columns);
      warehouse.executeDirectly(
          engine, "INSERT INTO wide (id, c129) VALUES (1, 1), (2, %d)".formatted(engine.length()));
    }

    assertThat(listDifferences("pg.wide", "maria.wide", TableDiff.ChecksumMode.ALWAYS))
        .noneMatch(line -> line.contains("|1|") || line.contains("{id:1"))
        .anyMatch(line -> line.startsWith(expectedPrefix));
  }

  @Test
  void handlesRepeatedAndNullKeys() {
    String left = "SELECT * FROM (VALUES (1, 1), (1, 2), (NULL, 3), (2, 5), (2, 5)) t (k, v)";
    String right = "SELECT * FROM (VALUES (1, 3), (NULL, 4)) t (k, v)";
    assertThat(listDifferences(left, right, TableDiff.ChecksumMode.ALWAYS, "k"))
        .containsExactly(
            "missing|1|null|{v:1}|null",
            "missing|1|null|{v:2}|null",
            "extra|1|null|null|{v:3}",
            "missing|2|null|{v:5}|null",
            "missing|2|null|{v:5}|null",
            "changed|null|v|{v:3}|{v:4}");
    assertThat(listDifferences(left, right, TableDiff.ChecksumMode.AUTO))
        .hasSize(7)
        .noneMatch(line -> line.startsWith("changed"));
  }

  @Test
  void reportsResultInExitStatus() {
    warehouse.writeFile("inbox/items.csv", "id,name\n1,a\n2,b\n");
    warehouse.executeUpdate("CREATE TABLE lite.items AS TABLE inbox.items");
    assertThat(runDiff("inbox.items", "lite.items").status()).isZero();
    TestWarehouse.CommandOutput changed =
        runDiff(
            "--key",
            "id",
            "-p",
            "n=2",
            "inbox.items",
            "SELECT id, upper(name) AS name FROM lite.items WHERE id < :n");
    assertThat(changed.status()).isEqualTo(1);
    assertThat(changed.err()).contains("1 missing, 0 extra, 1 changed");
    assertThat(changed.out())
        .startsWith("difference,id,columns,left,right")
        .contains("changed,1,name,");
    TestWarehouse.CommandOutput narrower = runDiff("inbox.items", "SELECT id FROM lite.items");
    assertThat(narrower.status()).isEqualTo(1);
    assertThat(narrower.err()).contains("only the left side has column name", "0 missing");
    assertThat(runDiff("--key", "typo", "inbox.items", "lite.items").err()).contains("42703");
    assertThat(
            runDiff("inbox.items", "WITH d AS (DELETE FROM lite.items RETURNING *) TABLE d").err())
        .contains("must be a table or one query");
  }

  private void createLargeTables(String name, String key) {
    String columns = "id int " + key + ", code varchar(20), amount decimal(9, 2), day date";
    warehouse.recreateTable("pg", name, columns);
    warehouse.recreateTable("maria", name, columns);
    warehouse.executeDirectly(
        "pg",
        """
        INSERT INTO %s SELECT n, 'c' || n, n, '2026-01-02' FROM generate_series(1, %d) n;
        UPDATE %1$s SET code = 'C5' WHERE id = 5; UPDATE %1$s SET id = -99 WHERE id = 9000; ANALYZE %1$s\
        """
            .formatted(name, ROW_COUNT));
    warehouse.executeDirectly(
        "maria",
        "INSERT INTO %s SELECT seq, concat('c', seq), seq, '2026-01-02' FROM seq_1_to_%d; ANALYZE TABLE %1$s"
            .formatted(name, ROW_COUNT));
  }

  @Test
  void movesOnlyDifferingRanges() {
    createLargeTables("keyed", "PRIMARY KEY");
    try (TableDiff diff =
            new TableDiff(
                warehouse.engine,
                SessionOptions.DEFAULT,
                "pg.keyed",
                "maria.keyed",
                List.of(),
                Map.of());
        DifferenceStream rows = diff.streamDifferences(TableDiff.ChecksumMode.ALWAYS)) {
      assertThat(rows.toList())
          .map(row -> row.get(0) + " " + row.get(1))
          .containsExactly("missing -99", "changed 5", "extra 9000");
      assertThat(diff.getTransfers().stream().mapToLong(TransferStatistics::rowCount).sum())
          .isBetween(1L, ROW_COUNT / 5L);
    }
    String sync =
        warehouse.writeFile("sync.sql", "LOAD maria.keyed SYNC AS TABLE pg.keyed").toString();
    assertThat(warehouse.runCommand("run", sync).err())
        .contains("20,000 read, 1 inserted, 1 updated, 1 deleted");
    assertThat(listDifferences("pg.keyed", "maria.keyed", TableDiff.ChecksumMode.NEVER)).isEmpty();
    assertThat(warehouse.executeUpdate("LOAD maria.keyed SYNC AS TABLE pg.keyed")).isZero();
    assertThat(
            warehouse
                .expectFailure(
                    "LOAD maria.keyed SYNC AS SELECT * FROM pg.keyed WHERE code || '' = ''")
                .sqlState())
        .isEqualTo("P0002");
  }

  /**
   * Creates a table of 120,000 rows that is equal at PostgreSQL and MariaDB. The rows from 50,000
   * to 53,000 have more text than GROUP_CONCAT returns by default.
   */
  private void createSegmentedTable(String engine, String name) {
    warehouse.recreateTable(engine, name, "id int PRIMARY KEY, a int, b int, s text, t text");
    warehouse.executeDirectly(
        engine,
        """
        INSERT INTO %1$s SELECT seq, 1, NULL, CASE WHEN seq BETWEEN 50000 AND 53000 THEN repeat('é', 500)
          WHEN seq = 70000 THEN repeat('x', 5000) ELSE 'x,' END, '' FROM %2$s; ANALYZE %3$s %1$s\
        """
            .formatted(
                name,
                engine.equals("pg") ? "generate_series(1, 120000) seq" : "seq_1_to_120000",
                engine.equals("pg") ? "" : "TABLE"));
  }

  @Test
  void findsDifferencesBetweenEqualSegments() {
    createSegmentedTable("maria", "segments");
    createSegmentedTable("pg", "copied_segments");
    warehouse.executeDirectly(
        "pg",
        """
        UPDATE copied_segments SET a = NULL, b = 1 WHERE id = 11000;
        UPDATE copied_segments SET s = 'x', t = ',' WHERE id = 33000;
        UPDATE copied_segments SET a = 2 WHERE id = 52999;
        UPDATE copied_segments SET s = concat(repeat('x', 4999), 'y') WHERE id = 70000;
        UPDATE copied_segments SET t = NULL WHERE id = 88000;
        DELETE FROM copied_segments WHERE id = 120000;
        INSERT INTO copied_segments (id) VALUES (-5), (2147483647)\
        """);

    assertThat(
            listDifferences("maria.segments", "pg.copied_segments", TableDiff.ChecksumMode.ALWAYS))
        .map(line -> line.substring(0, line.indexOf('|', line.indexOf('|') + 1)))
        .containsExactly(
            "extra|-5",
            "changed|11000",
            "changed|33000",
            "changed|52999",
            "changed|70000",
            "changed|88000",
            "missing|120000",
            "extra|2147483647");
  }

  /**
   * A segment's checksum omits MariaDB's range check of a date, so reading the differing row must
   * fail.
   */
  @Test
  void rejectsZeroDateInDifferingRange() {
    for (String engine : List.of("pg", "maria")) {
      warehouse.recreateTable(engine, "dated", "id int PRIMARY KEY, day date");
      warehouse.executeDirectly(
          engine,
          engine.equals("pg")
              ? "INSERT INTO dated SELECT generate_series(1, 120000); ANALYZE dated"
              : "INSERT INTO dated (id) SELECT seq FROM seq_1_to_120000; ANALYZE TABLE dated");
    }
    warehouse.executeDirectly(
        "maria", "SET sql_mode = ''; UPDATE dated SET day = '0000-00-00' WHERE id = 2");

    assertThatThrownBy(
            () -> listDifferences("maria.dated", "pg.dated", TableDiff.ChecksumMode.ALWAYS))
        .hasMessageContaining("column \"day\": a stored value is a zero date");
  }

  @Test
  void countsRowsOfEqualSegmentsAsRead() {
    createSegmentedTable("pg", "synced_segments");
    createSegmentedTable("maria", "synced_segments");
    warehouse.executeDirectly("maria", "DELETE FROM synced_segments WHERE id = 77");
    Path sync =
        warehouse.writeFile(
            "sync.sql", "LOAD maria.synced_segments SYNC AS TABLE pg.synced_segments");

    assertThat(warehouse.runCommand("run", sync.toString()).err())
        .contains("120,000 read, 1 inserted");
  }

  /** Each view is estimated at a million rows, so the filter lists blocks of keys for an index. */
  @Test
  void findsDifferencesOutsideListedKeyBlocks() {
    String keys = "(NULL), (-70000), (-1), (0), (124), (125), (999999), (4000000), (2147483647)";
    for (String table : List.of("sparse_left", "sparse_right")) {
      warehouse.executeDirectly(
          "pg",
          """
          CREATE TABLE %1$s (id int UNIQUE, side text); INSERT INTO %1$s SELECT id, '%1$s' FROM (VALUES %2$s) v (id);
          INSERT INTO %1$s SELECT n, '' FROM generate_series(1000, 9000, 50) n;
          CREATE VIEW %1$s_view AS TABLE %1$s UNION ALL SELECT n, '' FROM generate_series(1, 1000000) n WHERE now() IS NULL
          """
              .formatted(table, keys));
    }
    List<String> differences =
        listDifferences(
            "pg.sparse_left_view", "pg.sparse_right_view", TableDiff.ChecksumMode.ALWAYS, "id");
    assertThat(differences)
        .hasSize(9)
        .isEqualTo(
            listDifferences(
                "pg.sparse_left", "pg.sparse_right", TableDiff.ChecksumMode.NEVER, "id"));
    assertThat(
            warehouse
                .engine
                .getContext()
                .getSite("pg")
                .findTable("public", "sparse_left_view")
                .rows())
        .isGreaterThan(500_000);
  }

  @Test
  void rewritesOnlyDifferingRangesOfTableWithoutKey() {
    createLargeTables("keyless", "");
    assertThat(warehouse.executeUpdate("REPLICATE pg INTO maria INCLUDE (keyless)"))
        .isBetween(4L, 100L);
    assertThat(listDifferences("pg.keyless", "maria.keyless", TableDiff.ChecksumMode.NEVER))
        .isEmpty();
  }
}
