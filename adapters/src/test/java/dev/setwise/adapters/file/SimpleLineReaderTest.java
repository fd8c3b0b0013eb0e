package dev.setwise.adapters.file;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compares each {@link SimpleLineReader} with its full parser, on seeded random blocks. */
class SimpleLineReaderTest {
  private static final int BLOCK_COUNT = 4000;
  private static final List<String> LINE_ENDS = List.of("\n", "\n", "\r\n", "\r", "\n\n", "\n \n");

  private final Random random = new Random(1);
  private SourceFile file;

  @BeforeEach
  void createFile(@TempDir Path directory) throws IOException {
    file = UncommittedFiles.describeFile(Files.createFile(directory.resolve("t.txt")), "t.txt");
  }

  private String pickText(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  /** Returns the cells of each record, and then any error. */
  private static List<String> readRecords(RecordReader reader) {
    List<String> records = new ArrayList<>();
    try (reader) {
      for (RecordBuffer row = reader.nextRecord(); row != null; row = reader.nextRecord()) {
        StringJoiner cells = new StringJoiner("|", row.line + ": ", "");
        for (int i = 0; i < row.getCellCount(); i++) {
          cells.add(row.getTag(i) + row.getText(i));
        }
        records.add(cells.toString());
      }
      records.add(reader instanceof KeyedRecordReader keyed ? keyed.getKeys().toString() : "");
    } catch (SetwiseException e) {
      records.add(e.getMessage());
    }
    return records;
  }

  private void compareReaders(
      Supplier<String> lineSupplier,
      Function<TextBlock, RecordReader> fullParser,
      Function<TextBlock, RecordReader> simpleReader) {
    for (int i = 0; i < BLOCK_COUNT; i++) {
      String text =
          Stream.generate(() -> lineSupplier.get() + pickText(LINE_ENDS))
                  .limit(3)
                  .collect(Collectors.joining())
              + (random.nextBoolean() ? lineSupplier.get() : "");
      TextBlock block =
          new TextBlock(
              ByteBuffer.wrap(text.getBytes(StandardCharsets.UTF_8)), StandardCharsets.UTF_8, 7);
      assertThat(readRecords(simpleReader.apply(block)))
          .as(text)
          .isEqualTo(readRecords(fullParser.apply(block)));
    }
  }

  private String createFields(
      List<String> plainFields, List<String> otherFields, String separator) {
    return Stream.generate(() -> pickText(random.nextInt(12) == 0 ? otherFields : plainFields))
        .limit(random.nextInt(4))
        .collect(Collectors.joining(separator));
  }

  @Test
  void readsDelimitedLines() {
    List<String> plain = List.of("", "a", " é ", "\"\"", "\"x,y\"", "1.5", "😀", "!\t");
    List<String> other = List.of("\"a\"\"b\"", "\"a\nb\"", "\"", "5\"", "\"a\"b", " \"a\"");
    Function<TextBlock, RecordReader> parser =
        block ->
            new CsvRecordReader(
                file, StandardCharsets.UTF_8, new CsvRecordReader.CsvSyntax(',', false), 0, block);
    compareReaders(
        () -> createFields(plain, other, ","),
        parser,
        block -> new SimpleCsvReader(block, ',', parser));
  }

  @Test
  void readsFixedWidthLines() {
    FileOptions options =
        new FileOptionResolver(
                "s", Map.of("*", Map.of("widths", new TreeMap<>(Map.of("a", 3, "b", 4)))))
            .resolveOptions("t.txt");
    Function<TextBlock, RecordReader> parser =
        block -> new FixedWidthRecordReader(file, options, 0, TableLayout.NO_END, block);
    compareReaders(
        () ->
            createFields(List.of("a ", " é", "  ", "\t1"), List.of("😀", "abcdef", "       "), ""),
        parser,
        block -> new SimpleFixedWidthReader(block, options, parser));
  }

  @Test
  void readsJsonLines() {
    List<String> keys = List.of("a", "ab", "q\"");
    List<String> plain =
        List.of("1", "-0", "12.50", "\"\"", "\"é😀\"", "true", "false", "null", " 7 ");
    List<String> other =
        List.of(
            "01",
            "1.",
            "-",
            ".5",
            "1e3",
            "\"a\\n\"",
            "\"a",
            "\"\t\"",
            "[1]",
            "{}",
            "NaN",
            "tru",
            "nulls",
            "",
            "1,",
            "1}",
            "1,\"a\":2",
            "1,\"z\":2");
    Function<TextBlock, RecordReader> parser =
        block -> new JsonRecordReader(file, StandardCharsets.UTF_8, block, keys, null);
    compareReaders(
        () ->
            Stream.of("\"a\":", "\"ab\" :", " \"q\\\"\": ")
                .filter(_ -> random.nextInt(5) > 0)
                .map(key -> key + pickText(random.nextInt(12) == 0 ? other : plain))
                .collect(Collectors.joining(",", "{", "}")),
        parser,
        block -> new SimpleJsonReader(block, keys, parser));
  }
}
