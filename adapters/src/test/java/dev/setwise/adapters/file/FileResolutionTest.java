package dev.setwise.adapters.file;

import static dev.setwise.adapters.file.DirectorySiteFixture.catchError;
import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.SiteSession;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests how table names resolve to files, and the behavior when those files change. */
class FileResolutionTest {
  @TempDir Path parentDirectory;
  private DirectorySiteFixture directory;

  @BeforeEach
  void openDirectory() throws IOException {
    directory =
        new DirectorySiteFixture(Files.createDirectory(parentDirectory.resolve("in")), null);
  }

  @AfterEach
  void closeDirectory() {
    directory.close();
  }

  @Test
  void resolvesTableByFileStemOrFullName() throws IOException {
    for (String name :
        List.of(
            "Books.CSV", "report[1].csv", "two.csv", "two.tsv", "notes.txt", ".x.csv", "a.yaml")) {
      directory.writeFile(name, "n\n1\n");
    }
    assertThat(directory.site.listTableNames(""))
        .containsExactly("Books", "report[1]", "two.csv", "two.tsv");
    assertThat(directory.site.findTableNamesIgnoringCase("", "books")).containsExactly("Books");
    for (String name : List.of("Books", "Books.CSV", "report[1]", "two.tsv", "notes.txt")) {
      assertThat(directory.formatTable(name)).isEqualTo("n bigint / 1");
    }
    for (String name : List.of("books", "notes", ".x.csv", "a.yaml", "no*.csv", "", "two.csv/x")) {
      assertThat(directory.site.findTable("", name)).as(name).isNull();
    }
    assertThat(catchError(() -> directory.getTable("two")).render())
        .contains("42P09", "\"two.tsv\"");
  }

  @Test
  void unionsFilesOfSubdirectoryOrGlobByColumnName() throws IOException {
    directory.writeFile("parts/a.csv", "qty,day\n2,01/02/2025\n");
    directory.writeFile("parts/old/b.csv", "Day;Qty\n25/02/2025;3,5\n");
    directory.writeFile("parts/c.csv", "qty,day\n");
    directory.writeFile("parts/d.jsonl", "{\"day\": \"2025-03-01\", \"qty\": 1.25}\n");
    directory.writeFile("parts/readme.txt", "about these files");
    assertThat(directory.formatTable("parts"))
        .isEqualTo(
            "qty numeric(18,2)|day date / 2.00|2025-02-01 / 1.25|2025-03-01 / 3.50|2025-02-25");
    TableProfile table = directory.getTable("parts");
    assertThat(table.parts()).containsExactly("a.csv", "c.csv", "d.jsonl", "old/b.csv");
    assertThat(
            directory.readRows(
                table.withParts(List.of("old/b.csv")), table.columns().subList(2, 3)))
        .containsExactly(List.of("old/b.csv"));
    assertThat(directory.readRows(table.withParts(List.of()), table.columns())).isEmpty();
    assertThat(directory.getTable("parts/?.csv").parts()).containsExactly("a.csv", "c.csv");
    assertThat(directory.getTable("*/old/*").parts()).containsExactly("parts/old/b.csv");
    assertThat(directory.site.findTable("parts", "a").rows()).isEqualTo(1);

    directory.writeFile("parts/e.csv", "qty\n1\n");
    assertThat(catchError(() -> directory.readRows("parts")))
        .hasMessage("parts/e.csv has no column \"day\", as parts/a.csv has");
    directory.writeFile("parts/e.csv", "qty,day,extra\n");
    assertThat(catchError(() -> directory.readRows("parts")))
        .hasMessage("parts/a.csv has no column \"extra\", as parts/e.csv has");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "../out/secret.csv",
        "sub/../../out",
        "link",
        "link.csv",
        "l*.csv",
        "door",
        "door/secret",
        "d*/*.csv",
        "sub",
        "/out"
      })
  void rejectsPathsAndSymlinksOutsideRoot(String name) throws IOException {
    Path externalDirectory = Files.createDirectory(parentDirectory.resolve("out"));
    Path externalFile = Files.writeString(externalDirectory.resolve("secret.csv"), "a\n1\n");
    Files.createSymbolicLink(directory.root.resolve("link.csv"), externalFile);
    Files.createSymbolicLink(directory.root.resolve("door"), externalDirectory);
    Files.createSymbolicLink(
        directory.writeFile("sub/a.csv", "a\n").resolveSibling("b.csv"), externalFile);
    assertThat(catchError(() -> directory.getTable(name)).sqlState()).isEqualTo("42501");
    assertThat(catchError(() -> directory.site.findTable("door", "secret")).sqlState())
        .isEqualTo("42501");
  }

  @Test
  void followsSymlinksInsideRootOnce() throws IOException {
    Path file = directory.writeFile("sub/a.csv", "a\n1\n");
    Files.createSymbolicLink(directory.root.resolve("latest.csv"), file);
    Files.createSymbolicLink(file.resolveSibling("loop"), file.getParent());
    assertThat(directory.formatTable("latest")).isEqualTo("a bigint / 1");
    assertThat(directory.formatTable("sub")).isEqualTo("a bigint / 1");
  }

  @Test
  void cachesProfileUntilFileChanges() throws IOException {
    Path file = directory.writeFile("a.csv", "a\n1\n");
    TableProfile cachedProfile = directory.getTable("a");
    assertThat(directory.getTable("a")).isSameAs(cachedProfile);
    // A file rewritten within one tick of a coarse file system clock keeps its size and
    // modification time.
    FileTime modifiedTime =
        FileTime.from(Instant.now().plusSeconds(1).truncatedTo(ChronoUnit.SECONDS));
    Files.setLastModifiedTime(file, modifiedTime);
    assertThat(directory.getTable("a")).isSameAs(cachedProfile);
    Files.setLastModifiedTime(directory.writeFile("a.csv", "a\nx\n"), modifiedTime);
    assertThat(directory.formatTable("a")).isEqualTo("a text / x");
  }

  @Test
  void readsCurrentContentOrFailsWhenFileChangesAfterPlanning() throws IOException {
    Path file = directory.writeFile("a.csv", "a,b\n1,x\n");
    TableProfile plannedProfile = directory.getTable("a");
    List<ColumnProfile> columns = DirectorySiteFixture.listVisibleColumns(plannedProfile);
    directory.writeFile("a.csv", "b;a\ny;22\n");
    assertThat(directory.readRows(plannedProfile, columns)).containsExactly(List.of(22L, "y"));
    directory.writeFile("a.csv", "a,b\n007,x\n");
    assertThat(catchError(() -> directory.readRows(plannedProfile, columns)).sqlState())
        .isEqualTo("40001");
    Files.delete(file);
    assertThat(catchError(() -> directory.readRows(plannedProfile, columns)).sqlState())
        .isEqualTo("40001");
  }

  @ParameterizedTest
  @ValueSource(strings = {"APPEND", "TRUNCATE_EXISTING"})
  void failsWhenFileChangesDuringScan(StandardOpenOption openOption) throws IOException {
    Path file = directory.writeFile("a.csv", "a\n" + "12345\n".repeat(20_000));
    TableProfile table = directory.getTable("a");
    try (SiteSession session = directory.site.openSession(false)) {
      RowStream rows = session.scanTable(table, table.columns());
      assertThat(rows.readNextBatch().getRowCount()).isEqualTo(RowBatch.MAX_ROWS);
      Files.writeString(file, "6\n", StandardOpenOption.WRITE, openOption);
      assertThat(catchError(rows::toList))
          .hasMessage("a.csv changed while the statement was running");
    }
  }

  @Test
  void failsCancelledScan() throws IOException {
    directory.writeFile("a.csv", "a\n" + "1\n".repeat(5000));
    try (SiteSession session = directory.site.openSession(false)) {
      RowStream rows = session.scanTable(directory.getTable("a"), List.of());
      assertThat(rows.readNextBatch()).isNotNull();
      session.cancelExecution();
      assertThat(catchError(rows::readNextBatch).sqlState()).isEqualTo("57014");
    }
  }
}
