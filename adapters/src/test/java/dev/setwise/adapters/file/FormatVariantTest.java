package dev.setwise.adapters.file;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks that fixed-width and XML files read the same as other programs and editors save them. */
class FormatVariantTest {
  private static final String EXPECTED =
      "id bigint|name text|day date / 1|Käse|2025-01-31 / 22|a b|NULL / 3|NULL|NULL";
  private static final String ROWS = " 1Käse 2025-01-31\n22a b            \n 3               \n";
  private static final Map<String, String> SAMPLES =
      Map.of(
          "plain.txt",
          ROWS,
          "header.txt",
          "idname day       \n" + ROWS,
          "orders.xml",
          """
          <?xml version="1.0"?>
          <orders>
            <o id="1"><name>Käse</name>
              <day>2025-01-31</day></o>\s
            <o id="22"><name>a b</name></o>
            <o id="3"/>
          </orders>
          """);

  @TempDir Path root;

  @Test
  void readsAnEmptyXmlFileAsNoRows() throws IOException {
    try (DirectorySiteFixture directory = new DirectorySiteFixture(root, null)) {
      directory.writeFile("a.xml", "");
      directory.writeFile("b.xml", SAMPLES.get("orders.xml"));
      assertThat(directory.formatTable("*.xml")).isEqualTo(EXPECTED);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"plain.txt", "header.txt", "orders.xml"})
  void readsEveryVariantAlike(String name) throws IOException {
    String sample = SAMPLES.get(name);
    List<String> layouts =
        List.of(
            sample,
            sample.replaceAll(" +\n", "\n"),
            sample.replace("\n", "   \n"),
            sample.stripTrailing(),
            sample.replace("\n", "\n\n  \n"),
            "\n" + sample);
    String options = "{'*.txt': {widths: {id: 2, name: 5, day: 10}}, 'header*': {header: true}}";
    for (String layout : layouts) {
      for (String lineEnd : List.of("\n", "\r\n", "\r")) {
        String text = layout.replace("\n", lineEnd);
        for (byte[] bytes :
            List.of(
                text.getBytes(StandardCharsets.UTF_8),
                ("\ufeff" + text).getBytes(StandardCharsets.UTF_8),
                ("\ufeff" + text).getBytes(StandardCharsets.UTF_16LE),
                ("\ufeff" + text).getBytes(StandardCharsets.UTF_16BE))) {
          // Above a UTF-16 file's XML declaration, a blank line is an error.
          if (layout.startsWith("\n<?xml") && bytes[0] >= (byte) 0xfe && bytes[0] < 0) {
            continue;
          }
          Files.write(root.resolve(name), bytes);
          try (DirectorySiteFixture directory = new DirectorySiteFixture(root, options)) {
            assertThat(directory.formatTable(name))
                .as("%s, first byte %d", text, bytes[0])
                .isEqualTo(EXPECTED);
          }
        }
      }
    }
  }
}
