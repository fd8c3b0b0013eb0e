package dev.setwise.adapters.file;

import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Writes new delimited, fixed-width and JSON Lines files whose values round-trip when they are
 * read.
 */
final class TextFileWriter {
  private final String fileName;
  private final FileOptions options;
  private final FileValueFormatter valueFormatter;
  private final CsvRecordReader.CsvSyntax syntax;
  private final CsvFormatter csvFormatter;

  TextFileWriter(String fileName, FileOptions options, ZoneId zone) {
    this.fileName = fileName;
    this.options = options;
    boolean pipeDelimited = fileName.toLowerCase(Locale.ROOT).contains(".psv");
    char defaultSeparator =
        FileFormat.of(fileName) == FileFormat.TSV
            ? '\t'
            : pipeDelimited ? '|' : options.hasDecimalComma() ? ';' : ',';
    String thousands = Objects.requireNonNullElse(options.thousands(), "");
    valueFormatter = new FileValueFormatter(options, options.hasDecimalComma(), thousands, zone);
    syntax =
        CsvRecordReader.CsvSyntax.of(
            Objects.requireNonNullElse(options.separator(), defaultSeparator), false, options);
    csvFormatter = new CsvFormatter(syntax, options);
  }

  void writeFile(Path file, List<String> names, List<DataType> types, RowStream rows)
      throws IOException {
    try (TextOutput out = new TextOutput(file, fileName, options.encoding())) {
      if (FileFormat.of(fileName) == FileFormat.JSON_LINES) {
        writeJson(out, names, rows);
      } else {
        writeLines(out, names, types, rows);
      }
    }
  }

  private void writeLines(TextOutput out, List<String> names, List<DataType> types, RowStream rows)
      throws IOException {
    out.write("\n".repeat(Objects.requireNonNullElse(options.skipCount(), 0)));
    StringBuilder line = new StringBuilder();
    FixedWidthFormatter fixedWidth =
        options.widths().isEmpty()
            ? null
            : new FixedWidthFormatter(fileName, options, names, types);
    if (options.header() && fixedWidth != null) {
      fixedWidth.appendHeader(line);
      out.append(line.append('\n'));
    } else if (options.header()) {
      writeRecord(out, line, names, names.toArray(new String[0]), null);
    }
    @Nullable String[] cells = new String[names.size()];
    for (RowBatch batch = rows.readNextBatch(); batch != null; batch = rows.readNextBatch()) {
      for (int rowIndex = 0; rowIndex < batch.getRowCount(); rowIndex++) {
        boolean allNull = true;
        for (int i = 0; i < cells.length; i++) {
          Object value = batch.getColumn(i).getObject(rowIndex);
          cells[i] =
              value == null
                  ? null
                  : valueFormatter.formatValue(value, batch.getColumn(i).getType());
          allNull &= value == null;
        }
        if (allNull && fixedWidth == null && FileValueFormatter.needsPlaceholder(options)) {
          cells[FileValueFormatter.findPlaceholderIndex(types)] = "";
        }
        writeRecord(out, line, names, cells, fixedWidth);
      }
    }
  }

  private void writeRecord(
      TextOutput out,
      StringBuilder line,
      List<String> names,
      @Nullable String[] cells,
      @Nullable FixedWidthFormatter fixedWidth)
      throws IOException {
    line.setLength(0);
    for (int i = 0; i < cells.length; i++) {
      out.checkEncodable(cells[i], names.get(i));
    }
    if (fixedWidth != null) {
      fixedWidth.appendRow(line, cells);
    } else {
      for (int i = 0; i < cells.length; i++) {
        if (i > 0) {
          line.append(syntax.separator());
        }
        line.append(csvFormatter.formatField(cells[i], false));
      }
    }
    out.append(line.append('\n'));
  }

  private void writeJson(TextOutput out, List<String> names, RowStream rows) throws IOException {
    List<String> quotedKeys = names.stream().map(JsonFormatter::quoteString).toList();
    BiFunction<Object, DataType, String> textFormatter = valueFormatter::formatValue;
    StringBuilder line = new StringBuilder();
    for (RowBatch batch = rows.readNextBatch(); batch != null; batch = rows.readNextBatch()) {
      for (int rowIndex = 0; rowIndex < batch.getRowCount(); rowIndex++) {
        line.setLength(0);
        for (int i = 0; i < names.size(); i++) {
          ColumnVector column = batch.getColumn(i);
          String value =
              JsonFormatter.formatValue(
                  column.getObject(rowIndex), column.getType(), textFormatter);
          out.checkEncodable(value, names.get(i));
          line.append(i == 0 ? '{' : ',').append(quotedKeys.get(i)).append(':').append(value);
        }
        out.append(line.append("}\n"));
      }
    }
  }
}
