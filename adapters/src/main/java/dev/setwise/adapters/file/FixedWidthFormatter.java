package dev.setwise.adapters.file;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Formats the lines of a fixed-width file. A value that would not read back is an error. */
final class FixedWidthFormatter {
  private final String fileName;
  private final FileOptions options;
  private final List<String> fieldNames;
  private final List<Integer> widths;
  private final List<DataType> types;

  /** The index of each field's column. */
  private final int[] columnIndexes;

  /** Throws unless {@code columnNames} are the names of the option {@code widths}, in any order. */
  FixedWidthFormatter(
      String fileName, FileOptions options, List<String> columnNames, List<DataType> types) {
    this.fileName = fileName;
    this.options = options;
    this.types = types;
    fieldNames = List.copyOf(options.widths().keySet());
    widths = List.copyOf(options.widths().values());
    columnIndexes = ColumnNames.findIndexes(fieldNames, columnNames);
    if (columnNames.size() != fieldNames.size()
        || IntStream.of(columnIndexes).anyMatch(index -> index < 0)) {
      throw new SetwiseException(
          SqlState.UNDEFINED_COLUMN,
          fileName
              + " needs the columns "
              + fieldNames
              + " of the file option widths, not "
              + columnNames);
    }
  }

  /** Appends the column names, each truncated to its field. */
  void appendHeader(StringBuilder line) {
    for (int i = 0; i < widths.size(); i++) {
      fieldNames
          .get(i)
          .concat(" ".repeat(widths.get(i)))
          .codePoints()
          .limit(widths.get(i))
          .forEach(line::appendCodePoint);
    }
  }

  /** Appends {@code cells}, which are in column order. Numbers are right-aligned. */
  void appendRow(StringBuilder line, @Nullable String[] cells) {
    String nullText = options.nullMarkers().isEmpty() ? "" : options.nullMarkers().getFirst();
    for (int i = 0; i < widths.size(); i++) {
      String cell = cells[columnIndexes[i]];
      String text = cell == null ? nullText : cell;
      int paddingLength = widths.get(i) - text.codePointCount(0, text.length());
      if (paddingLength < 0) {
        throw createValueError(
            SqlState.STRING_DATA_RIGHT_TRUNCATION,
            text,
            i,
            "exceeds its width of " + widths.get(i));
      } else if (text.indexOf('\n') >= 0 || text.indexOf('\r') >= 0) {
        throw createValueError(FileErrors.BAD_FORMAT, text, i, "contains a line break");
      } else if (cell != null && options.nullMarkers().contains(cell)) {
        throw createValueError(FileErrors.BAD_FORMAT, text, i, "would be read as NULL");
      } else if (types.get(columnIndexes[i]).kind().isNumber()) {
        line.repeat(' ', paddingLength).append(text);
      } else {
        line.append(text).repeat(' ', paddingLength);
      }
    }
    if (!options.nullMarkers().contains("") && line.toString().isBlank()) {
      throw new SetwiseException(
              FileErrors.BAD_FORMAT,
              fileName + ": a row without values would be read as a blank line")
          .withHint("Set the file option null.");
    }
  }

  private SetwiseException createValueError(
      SqlState state, String text, int fieldIndex, String problem) {
    return new SetwiseException(
        state,
        fileName
            + ": "
            + FileErrors.quoteValue(text)
            + " in column \""
            + fieldNames.get(fieldIndex)
            + "\" "
            + problem);
  }
}
