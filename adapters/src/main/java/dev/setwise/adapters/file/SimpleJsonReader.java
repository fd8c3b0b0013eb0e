package dev.setwise.adapters.file;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.util.List;
import java.util.function.Function;

/** Reads lines that each have one flat JSON object, with known keys in order and no escapes. */
final class SimpleJsonReader extends SimpleLineReader implements KeyedRecordReader {
  private static final int MAX_NUMBER_LENGTH = 100;
  private static final char[] TRUE = "true".toCharArray();
  private static final char[] FALSE = "false".toCharArray();
  private static final char[] NULL = "null".toCharArray();

  private final List<String> keys;

  /** Each key as a JSON string. */
  private final char[][] quotedKeys;

  /**
   * {@code parserFactory} must return a {@link KeyedRecordReader} that starts with {@code keys}.
   */
  SimpleJsonReader(
      TextBlock block, List<String> keys, Function<TextBlock, RecordReader> parserFactory) {
    super(block, parserFactory);
    this.keys = keys;

    quotedKeys = new char[keys.size()][];
    for (int i = 0; i < quotedKeys.length; i++) {
      quotedKeys[i] =
          ('"' + new String(JsonStringEncoder.getInstance().quoteAsString(keys.get(i))) + '"')
              .toCharArray();
    }
  }

  @Override
  public List<String> getKeys() {
    return getFullParser() instanceof KeyedRecordReader parser ? parser.getKeys() : keys;
  }

  @Override
  protected int parseLine(int start) {
    int position = start;
    if (text[position] == '{') {
      int cellIndex = 0;
      do {
        position = skipSpaces(position + 1);
        while (cellIndex < quotedKeys.length && !hasText(position, quotedKeys[cellIndex])) {
          cellIndex++;
        }
        if (cellIndex == quotedKeys.length) {
          return -1;
        }
        position = skipSpaces(position + quotedKeys[cellIndex].length);
        position = text[position] == ':' ? parseValue(skipSpaces(position + 1), cellIndex++) : -1;
        if (position < 0) {
          return -1;
        }
        position = skipSpaces(position);
      } while (text[position] == ',');
      // An object of only nulls has no cells, and would be skipped like a blank line.
      if (text[position++] != '}' || row.getCellCount() == 0) {
        return -1;
      }
    }
    position = skipSpaces(position);
    return text[position] == '\n' || text[position] == '\r' ? position : -1;
  }

  /** Stores the value at {@code start}, and returns its end or -1. */
  private int parseValue(int start, int cellIndex) {
    char first = text[start];
    if (first == '"') {
      int end = findStringEnd(start + 1);
      row.setSlice(cellIndex, start + 1, end, RecordBuffer.STRING);
      return text[end] == '"' ? end + 1 : -1;
    } else if (first > '9') {
      return parseKeyword(start, cellIndex);
    }
    int digitsStart = first == '-' ? start + 1 : start;
    int end = text[digitsStart] == '0' ? digitsStart + 1 : skipDigits(digitsStart);
    if (end > digitsStart && text[end] == '.') {
      digitsStart = end + 1;
      end = skipDigits(digitsStart);
    }
    row.setSlice(cellIndex, start, end, RecordBuffer.NUMBER);
    return end > digitsStart && end - start <= MAX_NUMBER_LENGTH ? end : -1;
  }

  private int parseKeyword(int start, int cellIndex) {
    if (hasText(start, NULL)) {
      return start + NULL.length;
    }
    char[] keyword = text[start] == 't' ? TRUE : FALSE;
    row.setSlice(cellIndex, start, start + keyword.length, RecordBuffer.UNQUOTED);
    return hasText(start, keyword) ? start + keyword.length : -1;
  }

  private int findStringEnd(int start) {
    int index = start;
    while (text[index] != '"' && text[index] != '\\' && text[index] >= ' ') {
      index++;
    }
    return index;
  }

  /** The comparison ends within the line, because {@code expected} has no line feed. */
  private boolean hasText(int start, char[] expected) {
    int length = 0;
    while (length < expected.length && text[start + length] == expected[length]) {
      length++;
    }
    return length == expected.length;
  }

  private int skipDigits(int start) {
    int index = start;
    while (text[index] >= '0' && text[index] <= '9') {
      index++;
    }
    return index;
  }

  private int skipSpaces(int start) {
    int index = start;
    while (text[index] == ' ') {
      index++;
    }
    return index;
  }
}
