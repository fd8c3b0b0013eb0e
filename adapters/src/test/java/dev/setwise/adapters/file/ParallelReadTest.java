package dev.setwise.adapters.file;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteSession;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Compares files that are read in parallel blocks with the same text in UTF-16, which is read
 * sequentially.
 */
class ParallelReadTest {
  /** With {@link #PADDING}, the rows fill four blocks. */
  private static final int ROW_COUNT = 3000;

  private static final String PADDING = "é".repeat(20) + "x".repeat(240);

  @TempDir Path directory;

  /** The profile, notices and rows of a table, or its error. */
  private record ReadResult(List<Object> contents, String error, int blockCount) {}

  private static String createLines(IntFunction<String> getLine, Map<Integer, String> overrides) {
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < ROW_COUNT; i++) {
      text.append(overrides.getOrDefault(i, getLine.apply(i))).append('\n');
    }
    return text.toString();
  }

  private static String createCsv(Map<Integer, String> overrides) {
    return "note,qty,day,late\n" + createLines(i -> PADDING + i + ",2,01/01/2025,", overrides);
  }

  private static String createJsonLines(Map<Integer, String> overrides) {
    return createLines(i -> "{\"note\":\"" + PADDING + "\",\"qty\":" + i + "}", overrides);
  }

  private ReadResult readFile(String name, String text, Charset encoding, String options)
      throws IOException {
    Path root = Files.createTempDirectory(directory, "site");
    Files.writeString(root.resolve(name), text, encoding);
    try (DirectorySiteFixture fixture =
        new DirectorySiteFixture(root, "{'*': {" + options + "}}")) {
      TableProfile table = fixture.getTable(name);
      List<Object> contents = new ArrayList<>(List.of(table, fixture.site.getNotices(table)));
      contents.addAll(fixture.readRows(name));
      CachedTable.TableVersion version =
          ((DirectorySite) fixture.site).getCurrentVersion("", name, FileSelection.ALL);
      return new ReadResult(contents, "", version.parts().getFirst().summary().blocks().size());
    } catch (SetwiseException e) {
      return new ReadResult(List.of(), e.sqlState() + " " + e.getMessage(), 0);
    }
  }

  private ReadResult compareReads(String name, String text, String options) throws IOException {
    ReadResult expected = readFile(name, text, StandardCharsets.UTF_16, options);
    ReadResult actual = readFile(name, "\ufeff" + text, StandardCharsets.UTF_8, options);
    assertThat(expected.blockCount()).isZero();
    assertThat(actual.error()).isEqualTo(expected.error());
    assertThat(actual.contents()).isEqualTo(expected.contents());
    return actual;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "a,2.125,01/01/2025,",
        "a,n/a,13/01/2025,true",
        "a,NaN,01/13/2025 08:15:00.1234567,\"1,5\"",
        "5\" disk,2,01/01/2025,",
        "Total,7,01/01/2025,",
        "\n \n,,,"
      })
  void infersTypesFromLateCsvRow(String row) throws IOException {
    assertThat(compareReads("t.csv", createCsv(Map.of(2100, row)), "").blockCount())
        .isGreaterThan(2);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "a,2",
        "a,2,01/02/2025,",
        "\"a,2,01/01/2025,",
        "a\0,2,01/01/2025,",
        "note,qty,day,late",
        "Total,4200,01/01/2025,"
      })
  void reportsLineOfInvalidCsvRow(String row) throws IOException {
    assertThat(compareReads("t.csv", createCsv(Map.of(2100, row)), "").error())
        .contains("t.csv, line 2102: ");
  }

  @ParameterizedTest
  @ValueSource(strings = {"\n", "\r\n"})
  void countsQuotedLineBreaksAcrossBlocks(String lineEnd) throws IOException {
    String rows = createLines(i -> "\"a\n\"\"b\rc\n" + PADDING + "\"," + i, Map.of());
    String text = ("note,qty\n" + rows).replace("\n", lineEnd);
    assertThat(compareReads("t.csv", text, "").blockCount()).isGreaterThan(2);
    assertThat(compareReads("t.csv", text + "a,x\nb,1", "columns: {qty: int}").error())
        .contains("line 12002: column \"qty\"");
  }

  @Test
  void readsRecordsThatSpanBlocks() throws IOException {
    String value = "\"" + "1,2,3,4\n".repeat(80_000) + "\",2,01/01/2025,";
    String objects = createJsonLines(Map.of());
    for (ReadResult result :
        List.of(
            compareReads("t.csv", createCsv(Map.of(1000, value)), ""),
            compareReads("t.csv", createCsv(Map.of()).replace('\n', '\r'), ""),
            compareReads("t.json", "[" + objects.strip().replace("\n", ",\n") + "]", ""),
            compareReads("t.json", objects.replace("\",", "\",\n"), ""))) {
      assertThat(result.contents()).hasSize(2 + ROW_COUNT);
    }
  }

  @Test
  void skipsTitleAndFooter() throws IOException {
    String text = "Sales report\n\n" + createCsv(Map.of());
    for (ReadResult result :
        List.of(
            compareReads("t.csv", text + "Total,6000,,\n", ""),
            compareReads("t.csv", text + "end\nof,report\n", "footer: 2"))) {
      assertThat(result.contents()).hasSize(2 + ROW_COUNT);
      assertThat(result.blockCount()).isGreaterThan(2);
    }
  }

  @Test
  void keepsOrderOfLateJsonKeys() throws IOException {
    String text =
        createJsonLines(
            Map.of(
                1200, "{\"b\":null,\"qty\":1.5}",
                2100, "{\"a\":{\"x\":[1]},\"b\":\"2025-01-31\",\"note\":\"\\ud83d\\ude00\"}",
                2900, "{}"));
    ReadResult result = compareReads("t.jsonl", text, "");
    assertThat(result.blockCount()).isGreaterThan(2);
    assertThat(((TableProfile) result.contents().getFirst()).columns())
        .extracting("name")
        .containsExactly("note", "qty", "b", "a", "_file");
  }

  @ParameterizedTest
  @ValueSource(strings = {"{\"qty\":1,\"qty\":2}", "{\"note\":}", "7", "{\"note\":\"\\ud83d\"}"})
  void reportsLineOfInvalidJsonRow(String row) throws IOException {
    assertThat(compareReads("t.jsonl", createJsonLines(Map.of(2100, row)), "").error())
        .contains("t.jsonl, line 2101: ");
  }

  @Test
  void splitsSingleByteEncodingAndReportsWrongEncoding() throws IOException {
    String text = createCsv(Map.of()).replace('é', 'e') + "é,2,01/01/2025,\n";
    Charset encoding = Charset.forName("windows-1252");
    ReadResult result = readFile("t.csv", text, encoding, "encoding: windows-1252");
    assertThat(result.blockCount()).isGreaterThan(2);
    assertThat(result.contents()).isEqualTo(compareReads("t.csv", text, "").contents());
    assertThat(readFile("t.csv", text, encoding, "").error())
        .contains("line 3002: invalid byte sequence");
  }

  @Test
  void filterReportsInvalidValueOfDiscardedRow() throws IOException {
    try (DirectorySiteFixture fixture =
            new DirectorySiteFixture(directory, "{'*': {columns: {qty: int}}}");
        SiteSession session = fixture.site.openSession(false)) {
      fixture.writeFile("t.csv", createCsv(Map.of(2100, "a,x,01/01/2025,")));
      TableProfile table = fixture.getTable("t");
      RowStream rows =
          session.scanMatchingRows(
              table,
              table.columns(),
              new RowFilter(
                  List.of(), List.of(new RowFilter.Condition(List.of(), _ -> false, true))));
      assertThat(DirectorySiteFixture.catchError(rows::toList))
          .hasMessageContaining("line 2102: column \"qty\"");
    }
  }
}
