package dev.setwise.adapters.file;

import dev.setwise.core.error.SqlState;
import java.util.Arrays;
import java.util.List;

/**
 * The cells of one record, as slices of one character array. The buffer is reused for each record.
 */
final class RecordBuffer {
  static final int MAX_CHARACTERS = 1 << 24;
  static final int MAX_CELL_COUNT = 16_384;

  /** The tag of a cell without a value. */
  static final byte NULL = 0;

  /** The tag of unquoted text, which may have any type. */
  static final byte UNQUOTED = 1;

  /**
   * The tag of quoted text, which may also have any type, because many programs quote every field.
   */
  static final byte QUOTED = 2;

  /** The tag of a string in a typed format (JSON or XLSX). The string may still be a date. */
  static final byte STRING = 3;

  /**
   * The tag of a number in a typed format. Its decimal separator is a point, regardless of the file
   * options.
   */
  static final byte NUMBER = 4;

  /** The tag of a JSON object or array, stored as JSON text. */
  static final byte NESTED = 5;

  char[] chars = new char[256];
  long line;

  private int[] starts = new int[16];
  private int[] ends = new int[16];
  private byte[] tags = new byte[16];
  private int characterCount;
  private int cellCount;

  void clearCells(long newLine) {
    line = newLine;
    characterCount = 0;
    cellCount = 0;
  }

  /**
   * Begins a record whose cells are slices of {@code source}. Only {@link #setSlice} may add them.
   */
  void beginSlices(char[] source, long newLine) {
    chars = source;
    clearCells(newLine);
  }

  /** Sets a cell, which must follow all that are set, to a range of {@link #chars}. */
  void setSlice(int cellIndex, int start, int end, byte tag) {
    if (cellIndex != cellCount || cellIndex >= tags.length) {
      extendCells(cellIndex);
    }
    cellCount = cellIndex + 1;
    tags[cellIndex] = tag;
    starts[cellIndex] = start;
    ends[cellIndex] = end;
    characterCount += end - start;
  }

  /** Adds NULL cells up to and including {@code cellIndex}. */
  private void extendCells(int cellIndex) {
    if (cellIndex >= tags.length) {
      starts = Arrays.copyOf(starts, cellIndex * 2);
      ends = Arrays.copyOf(ends, cellIndex * 2);
      tags = Arrays.copyOf(tags, cellIndex * 2);
    }
    while (cellCount <= cellIndex) {
      tags[cellCount++] = NULL;
    }
  }

  /** Takes the cells of {@code other}, and gives {@code other} this record's arrays for reuse. */
  void swapCells(RecordBuffer other) {
    char[] previousChars = chars;
    int[] previousStarts = starts;
    int[] previousEnds = ends;
    byte[] previousTags = tags;
    chars = other.chars;
    starts = other.starts;
    ends = other.ends;
    tags = other.tags;
    line = other.line;
    characterCount = other.characterCount;
    cellCount = other.cellCount;
    other.chars = previousChars;
    other.starts = previousStarts;
    other.ends = previousEnds;
    other.tags = previousTags;
    other.clearCells(line);
  }

  int getCellCount() {
    return cellCount;
  }

  /** Returns the total number of characters in all cells. */
  int getCharacterCount() {
    return characterCount;
  }

  /**
   * Throws if {@code cellIndex} or {@code additionalLength} more characters would exceed the record
   * size limits.
   */
  void checkSize(SourceFile file, int cellIndex, int additionalLength) {
    if (cellIndex >= MAX_CELL_COUNT || characterCount + additionalLength > MAX_CHARACTERS) {
      throw FileErrors.createErrorAtLine(
          SqlState.PROGRAM_LIMIT_EXCEEDED,
          file.name(),
          line,
          "a row has over 16,384 fields or 16 million characters");
    }
  }

  byte getTag(int cellIndex) {
    return cellIndex < cellCount ? tags[cellIndex] : NULL;
  }

  int getStart(int cellIndex) {
    return starts[cellIndex];
  }

  int getEnd(int cellIndex) {
    return ends[cellIndex];
  }

  /** Returns the offset of the cell's first character that is not a space. */
  int getTrimmedStart(int cellIndex) {
    int from = starts[cellIndex];
    while (from < ends[cellIndex] && isSpace(chars[from])) {
      from++;
    }
    return from;
  }

  /**
   * Returns the cell's end offset without trailing spaces. {@code from} is the result of {@link
   * #getTrimmedStart}.
   */
  int getTrimmedEnd(int cellIndex, int from) {
    int to = ends[cellIndex];
    while (to > from && isSpace(chars[to - 1])) {
      to--;
    }
    return to;
  }

  private static boolean isSpace(char c) {
    return c == ' ' || c == '\t' || c == '\u00a0';
  }

  String getText(int cellIndex) {
    return getTag(cellIndex) == NULL
        ? ""
        : new String(chars, starts[cellIndex], ends[cellIndex] - starts[cellIndex]);
  }

  boolean isBlank(int cellIndex) {
    return getTag(cellIndex) == NULL || getTrimmedStart(cellIndex) == ends[cellIndex];
  }

  /** Returns whether every cell is blank and unquoted. A quoted empty string counts as a value. */
  boolean isBlank() {
    for (int cellIndex = 0; cellIndex < cellCount; cellIndex++) {
      if (tags[cellIndex] == QUOTED || !isBlank(cellIndex)) {
        return false;
      }
    }
    return true;
  }

  /** Returns whether the cell at {@code cellIndex} equals {@code text}, without allocating. */
  boolean hasText(int cellIndex, String text) {
    boolean matches =
        text.length() == (getTag(cellIndex) == NULL ? 0 : ends[cellIndex] - starts[cellIndex]);
    for (int i = 0; matches && i < text.length(); i++) {
      matches = chars[starts[cellIndex] + i] == text.charAt(i);
    }
    return matches;
  }

  boolean matchesAny(int cellIndex, List<String> texts) {
    for (int i = 0; i < texts.size(); i++) {
      if (texts.get(i).length() == ends[cellIndex] - starts[cellIndex]
          && texts.get(i).equals(getText(cellIndex))) {
        return true;
      }
    }
    return false;
  }

  void addCell(char[] source, int offset, int length, byte tag) {
    setCell(cellCount, source, offset, length, tag);
  }

  void setCell(int cellIndex, char[] source, int offset, int length, byte tag) {
    int cellStart = allocateCell(cellIndex, length, tag);
    System.arraycopy(source, offset, chars, cellStart, length);
  }

  void setCell(int cellIndex, String text, byte tag) {
    int cellStart = allocateCell(cellIndex, text.length(), tag);
    text.getChars(0, text.length(), chars, cellStart);
  }

  private int allocateCell(int cellIndex, int length, byte tag) {
    extendCells(cellIndex);
    if (characterCount + length > chars.length) {
      chars = Arrays.copyOf(chars, Math.max(characterCount + length, chars.length * 2));
    }
    tags[cellIndex] = tag;
    starts[cellIndex] = characterCount;
    characterCount += length;
    ends[cellIndex] = characterCount;
    return starts[cellIndex];
  }
}
