package dev.setwise.adapters.file;

import static dev.setwise.adapters.file.DirectorySiteFixture.catchError;
import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.FileOutput.Mode;
import dev.setwise.spi.SiteSession;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FileWriteTest {
  private static final List<DataType> COLUMN_TYPES = List.of(DataType.TEXT, DataType.BIGINT);
  private static final List<List<Object>> SINGLE_ROW = List.of(List.of("x", 1L));
  private static final String OPTIONS =
      """
      "de_*": {encoding: windows-1252, decimal: ",", thousands: ".", date_format: DD.MM.YYYY}
      "us_*": {separator: "|", "null": [NA], date_format: "%m/%d/%Y", skip: 2, thousands: ","}
      footed: {footer: 1}
      """;

  @TempDir Path parentDirectory;
  private DirectorySiteFixture directory;

  @BeforeEach
  void openDirectory() {
    directory = new DirectorySiteFixture(parentDirectory.resolve("out"), OPTIONS);
  }

  @AfterEach
  void closeDirectory() {
    directory.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"a.csv", "a.jsonl", "a.xlsx", "us_a.csv"})
  void roundTripsAllNullRow(String name) {
    List<List<Object>> rows =
        List.of(Arrays.asList(null, null), SINGLE_ROW.get(0), Arrays.asList(null, null));
    directory.writeRows(name, Mode.CREATE, COLUMN_TYPES, rows);
    assertThat(directory.readRows(name)).isEqualTo(rows);
    List<List<Object>> textRows = List.of(List.of("x"), Arrays.asList((Object) null), List.of(""));
    String otherFileName = name.replace("a.", "b.");
    directory.writeRows(otherFileName, Mode.CREATE, List.of(DataType.TEXT), textRows);
    assertThat(directory.readRows(otherFileName)).hasSize(3);
  }

  /** Round-trips seeded random rows with edge-case values of every type that the reader infers. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "a.csv",
        "a.tsv",
        "a.csv.gz",
        "a.jsonl",
        "a.jsonl.gz",
        "a[1].parquet",
        "a.xlsx",
        "de_a.csv",
        "us_a.csv",
        "us_a.xlsx"
      })
  void roundTripsRandomRows(String name) {
    List<DataType> types =
        List.of(
            DataType.BIGINT,
            DataType.TEXT,
            DataType.ofDecimal(18, 3),
            DataType.ofDecimal(38, 2),
            DataType.BOOLEAN,
            DataType.DATE,
            DataType.TIMESTAMP,
            DataType.TIMESTAMPTZ,
            DataType.TIME);
    String[] textFragments = {
      "",
      " ",
      "\"",
      ",",
      ";",
      "|",
      "\t",
      "\n",
      "\r\n",
      "\\",
      "#",
      "=1+1",
      "ä€",
      "007",
      "<&>",
      "'",
      "_x0041_",
      "\u001b",
      "1,5",
      name.equals("us_a.xlsx") ? "" : "NA"
    };
    Random random = new Random(name.hashCode());
    List<List<Object>> rows = new ArrayList<>();
    for (int i = 0; i < 5000; i++) {
      LocalDateTime time =
          LocalDateTime.of(1850, 1, 1, 0, 0)
              .plusSeconds(random.nextLong(6_000_000_000L))
              .plus(random.nextInt(3) * random.nextLong(1000), ChronoUnit.MICROS);
      List<Object> row =
          Arrays.asList(
              random.nextLong() >> random.nextInt(64),
              random
                  .ints(random.nextInt(4), 0, textFragments.length)
                  .mapToObj(index -> textFragments[index])
                  .collect(Collectors.joining()),
              BigDecimal.valueOf(random.nextInt() >> random.nextInt(32), 3),
              new BigDecimal(new BigInteger(random.nextInt(100), random), 2),
              random.nextBoolean(),
              time.toLocalDate(),
              time,
              time.toInstant(ZoneOffset.UTC),
              time.toLocalTime());
      row.set(random.nextInt(row.size()), null);
      rows.add(row);
    }
    assertThat(directory.writeRows(name, Mode.CREATE, types, rows)).isEqualTo(rows.size());
    assertThat(DirectorySiteFixture.listVisibleColumns(directory.getTable(name)))
        .map(ColumnProfile::type)
        .isEqualTo(types);
    List<List<Object>> actualRows = directory.readRows(name);
    assertThat(actualRows).hasSameSizeAs(rows);
    for (int i = 0; i < rows.size(); i++) {
      assertThat(actualRows.get(i)).isEqualTo(rows.get(i));
    }
  }

  @Test
  void appliesFileOptionsToOutput() throws IOException {
    List<DataType> types = List.of(DataType.TEXT, DataType.ofDecimal(9, 2), DataType.DATE);
    List<List<Object>> rows =
        List.of(
            List.of("Käse", new BigDecimal("-1234.50"), LocalDate.of(2025, 2, 1)),
            Arrays.asList("NA", null, null),
            Arrays.asList("", null, null));
    directory.writeRows("de_a", Mode.CREATE, types, rows);
    directory.writeRows("us_a", Mode.CREATE, types, rows);
    assertThat(
            Files.readString(directory.root.resolve("de_a.csv"), Charset.forName("windows-1252")))
        .isEqualTo("a;b;c\nKäse;-1.234,50;01.02.2025\nNA;;\n\"\";;\n");
    assertThat(directory.readFile("us_a.csv"))
        .isEqualTo("\n\na|b|c\nKäse|-1,234.50|02/01/2025\n\"NA\"|NA|NA\n\"\"|NA|NA\n");
    assertThat(
            catchError(() ->
                directory.writeRows("de_b", Mode.CREATE, COLUMN_TYPES, List.of(List.of("🌲", 1L)))))
        .hasMessage("de_b.csv: \"🌲\" in column \"a\" cannot be written in windows-1252");
  }

  @Test
  void rejectsWriteThatConflictsWithFooter() throws IOException {
    String csvWithFooter = "a,b\nx,1\ny,2\nTotal,3\n";
    directory.writeFile("a.csv", csvWithFooter);

    assertThat(
            catchError(() -> directory.writeRows("a.csv", Mode.APPEND, COLUMN_TYPES, SINGLE_ROW)))
        .hasMessageContaining("row of totals");
    assertThat(
            catchError(
                () -> directory.writeRows("footed.csv", Mode.CREATE, COLUMN_TYPES, SINGLE_ROW)))
        .hasMessageContaining("option footer");
    assertThat(directory.readFile("a.csv")).isEqualTo(csvWithFooter);
  }

  @Test
  void writesFormulaLikeTextAsStringCell() throws IOException {
    directory.writeRows(
        "a.xlsx", Mode.CREATE, COLUMN_TYPES, List.of(List.of("=1+1", 9_007_199_254_740_993L)));
    try (ZipFile zip = new ZipFile(directory.root.resolve("a.xlsx").toFile())) {
      byte[] sheet = zip.getInputStream(zip.getEntry("xl/worksheets/sheet1.xml")).readAllBytes();
      assertThat(new String(sheet, StandardCharsets.UTF_8))
          .contains(">=1+1</t>", ">9007199254740993</t>")
          .doesNotContain("<f>");
    }
  }

  @Test
  void widensTypesAcrossParquetFilesAndExposesFileNames() throws IOException {
    List<DataType> firstTypes =
        List.of(DataType.ofDecimal(4, 1), DataType.INTERVAL, DataType.BYTES);
    List<DataType> secondTypes = List.of(DataType.NUMERIC, DataType.INTERVAL, DataType.BYTES);
    Interval interval = new Interval(-1, 0, 1);
    directory.writeRows(
        "p/y=1/b.parquet",
        Mode.CREATE,
        firstTypes,
        List.of(List.of(new BigDecimal("1.5"), interval, new byte[] {1})));
    directory.writeRows(
        "p/z.parquet",
        Mode.CREATE,
        secondTypes,
        List.of(Arrays.asList(new BigDecimal("2.125"), null, null)));
    assertThat(directory.formatTable("p"))
        .isEqualTo(
            "a numeric(38,3)|b text|c bytea|y bigint / 1.500|-1 mons +00:00:00.000001|\\x01|1"
                + " / 2.125|NULL|NULL|NULL");
    TableProfile table = directory.getTable("p");
    assertThat(table.rows()).isEqualTo(2);
    assertThat(directory.readRows(table, table.columns().subList(4, 5)))
        .containsExactly(List.of("y=1/b.parquet"), List.of("z.parquet"));
    directory.writeFile("p/bad.parquet", "not Parquet at all");
    assertThat(catchError(() -> directory.getTable("p")))
        .hasMessageStartingWith("cannot read p/bad.parquet");
  }

  @Test
  void publishesFilesAtCommitAndReplacesOnlyInOverwriteMode() throws IOException {
    Path file = directory.writeFile("old.csv", "a,b\nold,0\n");
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
    assertThat(
            catchError(() -> directory.writeRows("old", Mode.CREATE, COLUMN_TYPES, SINGLE_ROW))
                .sqlState())
        .isEqualTo("58P02");
    try (SiteSession session = directory.site.openSession(true)) {
      DirectorySiteFixture.writeRows(
          session,
          "old",
          Mode.OVERWRITE,
          COLUMN_TYPES,
          DirectorySiteFixture.createRowStream(COLUMN_TYPES, SINGLE_ROW));
      DirectorySiteFixture.writeRows(
          session,
          "late",
          Mode.CREATE,
          COLUMN_TYPES,
          DirectorySiteFixture.createRowStream(COLUMN_TYPES, SINGLE_ROW));
      assertThat(directory.site.listTableNames("")).containsExactly("old");
      directory.writeFile("late.csv", "someone else's");
      assertThat(catchError(session::commitTransaction)).hasMessage("late.csv exists already");
    }
    assertThat(directory.root.toFile().list()).containsExactlyInAnyOrder("old.csv", "late.csv");
    assertThat(file).hasContent("a,b\nold,0\n");
    directory.writeRows("old", Mode.OVERWRITE, COLUMN_TYPES, SINGLE_ROW);
    assertThat(file).hasContent("a,b\nx,1\n");
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
        .isEqualTo("rw-------");
  }

  @Test
  void rejectsCommitAfterFailedWrite() {
    try (SiteSession session = directory.site.openSession(true)) {
      RowStream rows =
          DirectorySiteFixture.createRowStream(
              COLUMN_TYPES, List.of(List.of("x".repeat(40_000), 1L)));
      assertThat(
              catchError(() ->
                  DirectorySiteFixture.writeRows(
                      session, "a.xlsx", Mode.CREATE, COLUMN_TYPES, rows)))
          .hasMessageContaining("32,767 characters");
      assertThat(catchError(session::commitTransaction).sqlState()).isEqualTo("25P02");
    }
    assertThat(directory.root).isEmptyDirectory();
  }

  @Test
  void appendsRowsInExistingColumnOrderAndFormat() throws IOException {
    directory.writeFile("a.csv", "Price list\r\n\r\nB;note;A\r\n1,5;first;p");
    List<DataType> types = List.of(DataType.TEXT, DataType.ofDecimal(4, 2));
    List<List<Object>> rows = List.of(List.of("q", new BigDecimal("2.25")));
    try (SiteSession session = directory.site.openSession(true)) {
      for (String name : List.of("a", "a", "new.jsonl", "new.jsonl", "new.csv.gz", "new.csv.gz")) {
        DirectorySiteFixture.writeRows(
            session, name, Mode.APPEND, types, DirectorySiteFixture.createRowStream(types, rows));
      }
      session.commitTransaction();
    }
    assertThat(directory.readFile("a.csv"))
        .isEqualTo("Price list\r\n\r\nB;note;A\r\n1,5;first;p\r\n2,25;;q\r\n2,25;;q\r\n");
    assertThat(directory.readFile("new.jsonl")).isEqualTo("{\"a\":\"q\",\"b\":2.25}\n".repeat(2));
    assertThat(directory.readRows("new.csv.gz")).containsExactly(rows.get(0), rows.get(0));
    try (SiteSession session = directory.site.openSession(true)) {
      DirectorySiteFixture.writeRows(
          session, "a", Mode.APPEND, types, DirectorySiteFixture.createRowStream(types, rows));
      directory.writeFile("a.csv", "changed meanwhile");
      assertThat(catchError(session::commitTransaction).sqlState()).isEqualTo("40001");
    }
  }

  @Test
  @Tag("extended")
  void writesTenThousandFilesInOnePass() throws IOException {
    List<List<Object>> rows =
        IntStream.range(0, 50_000)
            .mapToObj(i -> List.<Object>of("k" + i % 10_000, (long) i))
            .toList();
    assertThat(directory.writeRows("s/{a}.csv", Mode.CREATE, COLUMN_TYPES, rows)).isEqualTo(50_000);
    assertThat(directory.root.resolve("s").toFile().list()).hasSize(10_000);
    assertThat(directory.readFile("s/k7.csv")).isEqualTo("b\n7\n10007\n20007\n30007\n40007\n");
    assertThat(directory.readRows("s").stream().distinct()).hasSize(50_000);
  }

  @Test
  void escapesPartitionValuesAndRejectsPathTraversal() throws IOException {
    List<List<Object>> rows =
        Stream.of("../up", "..", "/abs", "a\\b", "", null, "__null__", "50%", "ok")
            .map(key -> Arrays.<Object>asList(key, 1L))
            .toList();
    directory.writeRows("{a}/x.csv", Mode.CREATE, COLUMN_TYPES, rows);
    assertThat(directory.root.toFile().list())
        .containsExactlyInAnyOrder(
            "%2E.%2Fup",
            "%2E.", "%2Fabs", "a%5Cb", "__empty__", "__null__", "%5F_null__", "50%25", "ok");
    Files.createSymbolicLink(directory.root.resolve("door"), parentDirectory);
    for (String name :
        List.of("../x.csv", "door/x.csv", "door/{a}.csv", parentDirectory + "/x.csv")) {
      assertThat(
              catchError(() -> directory.writeRows(name, Mode.OVERWRITE, COLUMN_TYPES, SINGLE_ROW))
                  .sqlState())
          .isEqualTo("42501");
    }
    assertThat(parentDirectory.toFile().list()).containsExactly("out");
  }
}
