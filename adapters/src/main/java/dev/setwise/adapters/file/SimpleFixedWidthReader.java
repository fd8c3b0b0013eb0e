package dev.setwise.adapters.file;

import java.util.function.Function;

/** Reads fixed-width lines that fit their widths and have one char for each code point. */
final class SimpleFixedWidthReader extends SimpleLineReader {
  private final int[] widths;

  SimpleFixedWidthReader(
      TextBlock block, FileOptions options, Function<TextBlock, RecordReader> parserFactory) {
    super(block, parserFactory);
    widths = options.widths().values().stream().mapToInt(Integer::intValue).toArray();
  }

  @Override
  protected int parseLine(int start) {
    int lineEnd = findLineEnd(start);
    int fieldStart = start;
    for (int cellIndex = 0; cellIndex < widths.length; cellIndex++) {
      int fieldEnd = fieldStart + Math.min(widths[cellIndex], lineEnd - fieldStart);
      int valueStart = fieldStart;
      int valueEnd = fieldEnd;
      while (valueStart < valueEnd && text[valueEnd - 1] == ' ') {
        valueEnd--;
      }
      while (valueStart < valueEnd && text[valueStart] == ' ') {
        valueStart++;
      }
      row.setSlice(
          cellIndex,
          valueStart,
          valueEnd,
          valueStart == valueEnd ? RecordBuffer.NULL : RecordBuffer.UNQUOTED);
      fieldStart = fieldEnd;
    }
    return fieldStart == lineEnd && text[lineEnd] < ' ' ? lineEnd : -1;
  }

  /** Returns the index of the next line break or surrogate. */
  private int findLineEnd(int start) {
    char[] characters = text;
    int index = start;
    for (; index < characters.length; index++) {
      char c = characters[index];
      if (c <= '\r' ? c == '\n' || c == '\r' : Character.isSurrogate(c)) {
        break;
      }
    }
    return index;
  }
}
