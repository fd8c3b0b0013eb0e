package dev.setwise.adapters.file;

import java.util.function.Function;

/** Reads delimited lines whose quoted fields contain neither a quote nor a line break. */
final class SimpleCsvReader extends SimpleLineReader {
  private final char separator;

  SimpleCsvReader(
      TextBlock block, char separator, Function<TextBlock, RecordReader> parserFactory) {
    super(block, parserFactory);
    this.separator = separator;
  }

  @Override
  protected int parseLine(int start) {
    int position = start;
    for (int cellIndex = 0; cellIndex < RecordBuffer.MAX_CELL_COUNT; cellIndex++) {
      int end;
      if (text[position] == '"') {
        end = findDelimiter(position + 1, '"');
        if (text[end] != '"') {
          return -1;
        }
        row.setSlice(cellIndex, position + 1, end++, RecordBuffer.QUOTED);
      } else {
        end = findDelimiter(position, separator);
        row.setSlice(
            cellIndex, position, end, end == position ? RecordBuffer.NULL : RecordBuffer.UNQUOTED);
      }
      if (text[end] != separator) {
        return text[end] == '\n' || text[end] == '\r' ? end : -1;
      }
      position = end + 1;
    }
    return -1;
  }

  /** Returns the index of the next {@code delimiter}, quote or line break. */
  private int findDelimiter(int start, char delimiter) {
    char[] characters = text;
    int index = start;
    for (; index < characters.length; index++) {
      char c = characters[index];
      if (c == delimiter || (c <= '"' && (c == '"' || c == '\n' || c == '\r'))) {
        break;
      }
    }
    return index;
  }
}
