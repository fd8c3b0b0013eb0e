package dev.setwise.files;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FilePruningTest extends FileFixture {
  @BeforeAll
  static void writeFiles() throws IOException {
    writeFile("drop/a.csv", "id,qty\n1,10\n");
    writeFile("drop/b.csv", "id,qty,note\n2,20,late\n");
    writeFile("drop/empty.csv", "");
    writeFile("drop/ragged.csv", "id,qty\n3,30\n4\n");
    writeFile("sales/yr=2023/p.csv", "qty,day\nunknown,31/01/2023\n");
    writeFile("sales/yr=2024/p.csv", "qty,day\n7,13/02/2024\n");
    writeFile("days/yr=2023/p.csv", "qty,day\n1,31/01/2023\n");
    writeFile("days/yr=2024/p.csv", "qty,day\n2,01/02/2024\n");
    writeFile("days/yr=2025/p.csv", "qty,day\n");
    writeFile("shadowed/yr=2023/p.csv", "yr\n2024\n");
    writeFile("shadowed/yr=2024/p.csv", "yr\n2025\n");
    writeFile("events/a.jsonl", "{\"id\":1}\n");
    writeFile("events/b.jsonl", "{\"id\":2,\"late\":5}\n");
  }

  private static void writeFile(String name, String text) throws IOException {
    Files.createDirectories(directory.resolve(name).getParent());
    Files.writeString(directory.resolve(name), text);
  }

  private static String queryValue(String sql) {
    return String.valueOf(setwise.query(sql).getFirst().get("v"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          SELECT sum(qty) v FROM f.drop WHERE _file NOT IN ('empty.csv', 'ragged.csv') | 30
          SELECT sum(qty) v FROM (SELECT _file AS name, qty FROM f.drop) t WHERE name LIKE '_.csv' | 30
          SELECT note v FROM f.drop WHERE _file = 'b.csv' | late
          SELECT qty + 1 v FROM f.sales WHERE yr = 2024 | 8
          SELECT concat(a.qty, b.qty + 1) v FROM f.sales a, f.sales b WHERE a.yr < 2024 AND b.yr = 2024 | unknown8
          SELECT count(*) v FROM f.sales WHERE yr = 1999 | 0
          SELECT count(*) v FROM (VALUES (1), (2)) t(n) LEFT JOIN f.days d ON qty = n WHERE coalesce(d.yr, 0) <> 2023 | 1
          SELECT day v FROM f.days WHERE yr = 2024 | 2024-02-01
          SELECT coalesce(sum(qty), -1) v FROM f.days WHERE yr = 2025 | -1
          SELECT _file v FROM f.shadowed WHERE yr = 2024 | yr=2023/p.csv
          SELECT coalesce(late, -1) v FROM f.events WHERE _file = 'a.jsonl' | -1
          """)
  void readsOnlySelectedFiles(String sql, String expected) {
    assertThat(queryValue(sql)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          SELECT id FROM f.drop LIMIT 1 | drop/ragged.csv, line 3
          SELECT count(*) FROM f.drop WHERE _file <> 'empty.csv' | drop/ragged.csv, line 3: the row has 1 field
          SELECT id FROM f.drop WHERE _file = 'a.csv' OR id = 3 | drop/ragged.csv, line 3
          SELECT * FROM f.drop WHERE _file LIKE '_.csv' | drop/a.csv has no column "note", as drop/b.csv has
          """)
  void reportsErrorOfSelectedFile(String sql, String expectedMessage) {
    assertThatThrownBy(() -> setwise.query(sql)).hasMessageContaining(expectedMessage);
  }

  @Test
  void prunesByParameterForEachExecution() {
    String sql = "SELECT qty FROM f.drop WHERE _file = :name";
    assertThat(setwise.query(sql, Map.of("name", "a.csv")).getFirst().get("qty")).isEqualTo(10L);
    assertThat(setwise.query(sql, Map.of("name", "b.csv")).getFirst().get("qty")).isEqualTo(20L);
    assertThatThrownBy(() -> setwise.query(sql, Map.of("name", "ragged.csv")))
        .hasMessageContaining("line 3");
  }

  @Test
  void includesNewFileInCachedPlanWithoutOpeningOthers() throws IOException {
    writeFile("logs/day=1/a.csv", "n\n1\n");
    writeFile("logs/day=2/a.parquet", "not Parquet");
    List<String> warnings = new ArrayList<>();
    String sql = "SELECT sum(n) v FROM f.logs WHERE day = 1";
    assertThat(queryValue(sql)).isEqualTo("1");
    writeFile("logs/day=1/b.csv", "n\n2\n");
    writeFile("logs/day=3/a.csv", "");
    assertThat(
            setwise
                .withNoticeListener(notice -> warnings.add(notice.formatWarning()))
                .query(sql)
                .getFirst()
                .get("v"))
        .hasToString("3");
    assertThat(warnings).isEmpty();
  }

  @Test
  void prunesParquetFiles() throws IOException {
    setwise.update("COPY (SELECT 5 AS n) TO f.\"lake/yr=2024/a.parquet\"", Map.of());
    writeFile("lake/yr=2023/a.parquet", "not Parquet");
    assertThat(queryValue("SELECT n + yr v FROM f.lake WHERE yr > 2023")).isEqualTo("2029");
  }
}
