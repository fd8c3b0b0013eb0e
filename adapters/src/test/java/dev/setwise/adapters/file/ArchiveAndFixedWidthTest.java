package dev.setwise.adapters.file;

import static dev.setwise.adapters.file.DirectorySiteFixture.catchError;
import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.core.type.DataType;
import dev.setwise.spi.FileOutput.Mode;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ArchiveAndFixedWidthTest {
  private static final List<DataType> TYPES = List.of(DataType.BIGINT, DataType.TEXT);

  @TempDir Path root;
  private DirectorySiteFixture directory;

  @BeforeEach
  void openDirectory() {
    directory =
        new DirectorySiteFixture(
            root,
            "{'fixed*': {widths: {b: 4, a: 3}, header: true}, 'wide*': {widths: {a: 8, b: 99}}}");
  }

  @AfterEach
  void closeDirectory() {
    directory.close();
  }

  private static List<List<Object>> createRows(int rowCount) {
    return LongStream.range(0, rowCount).mapToObj(i -> List.<Object>of(i, "é" + i)).toList();
  }

  private void writeZip(String name, String... namesAndTexts) throws IOException {
    try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(root.resolve(name)))) {
      for (int i = 0; i < namesAndTexts.length; i += 2) {
        zip.putNextEntry(new ZipEntry(namesAndTexts[i]));
        zip.write(namesAndTexts[i + 1].getBytes(StandardCharsets.UTF_8));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"t.csv.zst", "t.jsonl.zst", "t.csv.zip", "wide.txt.zst", "wide.txt"})
  void readsWrittenRows(String name) {
    directory.writeRows(name, Mode.OVERWRITE, TYPES, createRows(6000));
    assertThat(directory.readRows(name)).isEqualTo(createRows(6000));
  }

  @ParameterizedTest
  @ValueSource(strings = {"t.csv.zst", "t.csv.zip"})
  void rejectsTruncatedOrCorruptFile(String name) throws IOException {
    directory.writeRows(name, Mode.OVERWRITE, TYPES, createRows(1000));
    byte[] bytes = Files.readAllBytes(root.resolve(name));
    Files.write(root.resolve(name), Arrays.copyOf(bytes, bytes.length - 2));
    assertThat(catchError(() -> directory.readRows(name))).hasMessageContaining(name);
    bytes[bytes.length / 2] ^= 1;
    Files.write(root.resolve(name), bytes);
    assertThat(catchError(() -> directory.readRows(name))).hasMessageContaining(name);
  }

  @Test
  void appendsToZstandardFile() {
    directory.writeRows("t.csv.zst", Mode.APPEND, TYPES, createRows(1));
    directory.writeRows("t", Mode.APPEND, TYPES, createRows(2));
    assertThat(directory.formatTable("t")).isEqualTo("a bigint|b text / 0|é0 / 0|é0 / 1|é1");
  }

  @Test
  void readsOnlyVisibleEntryOfArchive() throws IOException {
    writeZip("one.zip", "__MACOSX/._ö.xml", "x", "d/", "", "d/ö.xml", "<r><o n='1'/></r>");
    writeZip("two.zip", "a.csv", "n\n1\n", "b.csv", "n\n2\n");
    writeZip("other.zip", "a.pdf", "");
    assertThat(directory.formatTable("one.zip")).isEqualTo("n bigint / 1");
    assertThat(directory.site.listTableNames("")).isEmpty();
    assertThat(catchError(() -> directory.getTable("two.zip")))
        .hasMessage("two.zip contains 2 files, but must contain one");
    assertThat(catchError(() -> directory.getTable("other.zip"))).hasMessageContaining("a.pdf");
  }

  @Test
  void readsEncodingFromXmlDeclaration() throws IOException {
    String text = "<?xml version='1.0' encoding='%s'?><r><o s='Käse'/></r>";
    for (String encoding : List.of("ISO-8859-1", "windows-1252", "UTF-16")) {
      Files.write(
          root.resolve(encoding + ".xml"),
          text.formatted(encoding).getBytes(Charset.forName(encoding)));
      assertThat(directory.formatTable(encoding + ".xml")).isEqualTo("s text / Käse");
    }
    Files.write(
        root.resolve("wrong.xml"), text.formatted("UTF-8").getBytes(StandardCharsets.ISO_8859_1));
    assertThat(catchError(() -> directory.getTable("wrong.xml")))
        .hasMessageContaining("wrong.xml, line 1");
  }

  @Test
  void alignsFixedWidthFields() throws IOException {
    directory.writeRows(
        "fixed.txt",
        Mode.OVERWRITE,
        TYPES,
        List.of(List.of(-7L, "😀"), Arrays.asList(null, "full")));
    assertThat(directory.readFile("fixed.txt")).isEqualTo("b   a  \n😀    -7\nfull   \n");
  }

  @Test
  void rejectsRowThatWouldNotReadBack() {
    for (List<Object> row :
        List.of(
            List.<Object>of(1000L, "a"),
            List.<Object>of(1L, "a\nb"),
            Arrays.<Object>asList(null, ""))) {
      assertThat(
              catchError(
                      () -> directory.writeRows("fixed.txt", Mode.OVERWRITE, TYPES, List.of(row)))
                  .sqlState())
          .startsWith("22");
    }
    assertThat(root.resolve("fixed.txt")).doesNotExist();
  }

  @ParameterizedTest
  @ValueSource(strings = {"fixed.txt", "t.csv.zip", "t.xml", "t.zip"})
  void rejectsUnsupportedChange(String name) throws IOException {
    directory.writeFile(name, "x");
    assertThat(
            catchError(() -> directory.writeRows(name, Mode.APPEND, TYPES, createRows(1)))
                .sqlState())
        .isEqualTo("0A000");
  }
}
