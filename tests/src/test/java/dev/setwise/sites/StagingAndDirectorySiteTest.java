package dev.setwise.sites;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.adapters.duckdb.DuckDbAdapter;
import dev.setwise.adapters.file.DirectoryAdapter;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.KeyFilter;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.sql.SqlEmitter;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.FileOutput;
import dev.setwise.spi.ServerConfig;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteSession;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Tests the parts of the site contract that apply to sites without persistent tables: staging and
 * directories.
 */
class StagingAndDirectorySiteTest {
  private static final Site STAGING = new DuckDbAdapter().openSite(List.of());

  @AfterAll
  static void closeStaging() {
    STAGING.close();
  }

  private static List<Object> queryOrderedValues(
      SiteSession session, Rel rel, Column key, double estimatedRowCount) {
    Sort sorted = new Sort(rel, List.of(new SortKey(key, false, false)), null, null);
    SiteSql sql =
        new SqlEmitter(STAGING.getProfile().dialect(), leaf -> null)
            .writeQuery(sorted, rel.getColumns().subList(1, 2));
    return SiteFixture.queryValues(session, sql.withExpectedRows(estimatedRowCount));
  }

  @ParameterizedTest
  @MethodSource("dev.setwise.sites.EdgeCaseValues#listTypes")
  void storesSortsAndLooksUpEveryValueInStaging(DataType type) {
    List<Object> values = EdgeCaseValues.listValues(type);
    RowBatch rows = SiteFixture.buildNumberedBatch(DataType.INT, type, values);
    try (SiteSession session = STAGING.openSession(false)) {
      TableProfile tempTable = session.createWorkTable(List.of(DataType.INT, type));
      SiteFixture.loadBatch(session, tempTable, rows);
      Scan scan = SiteFixture.buildScan(tempTable);
      Column id = scan.getColumns().get(0);
      Column value = scan.getColumns().get(1);
      for (double estimatedRowCount : new double[] {1, 1e6}) {
        assertThat(queryOrderedValues(session, scan, id, estimatedRowCount))
            .containsExactlyElementsOf(values);
      }
      Sort byValue = new Sort(scan, List.of(new SortKey(value, false, false)), null, null);
      if (type.kind() == TypeKind.OTHER && !type.name().endsWith("[]")) {
        assertThat(SqlEmitter.findUnsupportedConstruct(STAGING.getProfile().dialect(), byValue))
            .isNotNull();
        return;
      }
      List<Object> sorted = new ArrayList<>(values);
      sorted.sort(Comparator.nullsLast((a, b) -> ScalarValues.compareValues(a, b, type)));
      assertThat(queryOrderedValues(session, scan, value, 1)).containsExactlyElementsOf(sorted);
      List<Object> keys = values.subList(1, values.size() - 1);
      KeyFilter lookup =
          new KeyFilter(scan, List.of(value), SiteFixture.buildColumnBatch(type, keys));
      assertThat(queryOrderedValues(session, lookup, id, 1)).containsExactlyElementsOf(keys);
    }
  }

  static Stream<DataType> listDeclarableTypes() {
    return EdgeCaseValues.listTypes().stream()
        .filter(type -> type.site().isEmpty() && !type.name().endsWith("[]"));
  }

  @ParameterizedTest
  @MethodSource("listDeclarableTypes")
  void roundTripsEveryDeclaredTypeThroughFile(DataType type, @TempDir Path root) {
    List<Object> values = EdgeCaseValues.listValues(type);
    Map<String, Object> options =
        Map.of("files", Map.of("*", Map.of("columns", Map.of("v", type.toString()))));
    ServerConfig config =
        new ServerConfig("drop", null, root, null, null, false, options, ZoneId.of("Asia/Kolkata"));
    try (Site directorySite = new DirectoryAdapter().open(config)) {
      for (String fileName : List.of("a.csv", "a.tsv.gz", "a.jsonl")) {
        try (SiteSession session = directorySite.openSession(true)) {
          ((FileOutput) session)
              .writeRows(
                  new FileOutput.Target("", fileName, FileOutput.Mode.CREATE, false),
                  List.of("id", "v"),
                  List.of(DataType.INT, type),
                  RowStream.of(
                      List.of(SiteFixture.buildNumberedBatch(DataType.INT, type, values))));
          session.commitTransaction();
        }
        TableProfile table = directorySite.findTable("", fileName);
        try (SiteSession session = directorySite.openSession(false)) {
          assertThat(session.scanTable(table, table.columns().subList(1, 2)).toList())
              .as(fileName)
              .map(row -> row.get(0))
              .containsExactlyElementsOf(
                  fileName.endsWith(".jsonl") && type.name().equals("json")
                      ? values.stream().map(StagingAndDirectorySiteTest::toEmbeddedJson).toList()
                      : values);
        }
      }
    }
  }

  /** JSON Lines embeds a JSON value, without its white space. Its null reads back as NULL. */
  private static Object toEmbeddedJson(Object value) {
    return value == null || value.equals("null")
        ? null
        : ((String) value).replaceAll("(?<=[,\\[])\\s+", "");
  }
}
