package dev.setwise.adapters.file;

import java.io.IOException;
import java.io.Reader;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Reads the lines of a fixed-width file, including blank lines. A width counts code points. Padding
 * is removed, and a line may end early because editors trim trailing spaces.
 */
final class FixedWidthRecordReader implements RecordReader {
  private final SourceFile file;
  private final FileOptions options;
  private final int[] widths;
  private final Reader reader;
  private final int skipCount;
  private final long footerStartLine;
  private final RecordBuffer row = new RecordBuffer();
  private char[] buffer = new char[1 << 13];
  private int position;
  private int limit;
  private boolean atEndOfFile;
  private long line;

  /**
   * Opens {@code block}, or the whole file if it is null. The first {@code skipCount} lines of the
   * file are skipped, and lines from {@code footerStartLine} on may have any length.
   */
  FixedWidthRecordReader(
      SourceFile file,
      FileOptions options,
      int skipCount,
      long footerStartLine,
      @Nullable TextBlock block) {
    this.file = file;
    this.options = options;
    this.skipCount = skipCount;
    this.footerStartLine = footerStartLine;
    widths = options.widths().values().stream().mapToInt(Integer::intValue).toArray();
    line = block == null ? 0 : block.precedingLineCount();
    try {
      reader = block == null ? TextFiles.openReader(file, options.encoding()) : block.openReader();
    } catch (IOException e) {
      throw TextFiles.createReadError(file, options.encoding(), e);
    }
  }

  /** Returns the number of lines after the first {@code skipCount}, through the first non-blank. */
  static int countHeaderLines(SourceFile file, FileOptions options, int skipCount) {
    try (RecordReader reader = new FixedWidthRecordReader(file, options, skipCount, 0, null)) {
      int lineCount = 1;
      for (RecordBuffer row = reader.nextRecord();
          row != null && row.isBlank();
          row = reader.nextRecord()) {
        lineCount++;
      }
      return lineCount;
    }
  }

  @Override
  public @Nullable RecordBuffer nextRecord() {
    try {
      while (true) {
        row.clearCells(++line);
        int end = findLineEnd();
        if (position == limit) {
          return null;
        }
        int start = position;
        boolean isCrLf = end + 1 < limit && buffer[end] == '\r' && buffer[end + 1] == '\n';
        position = Math.min(end + (isCrLf ? 2 : 1), limit);
        if (line > skipCount) {
          splitFields(start, end);
          return row;
        }
      }
    } catch (IOException e) {
      throw TextFiles.createReadError(file, options.encoding(), e);
    }
  }

  /** Buffers the next line with its whole line break, and returns the offset of that break. */
  private int findLineEnd() throws IOException {
    int end = position;
    while (true) {
      while (end < limit && buffer[end] != '\n' && buffer[end] != '\r') {
        end++;
      }
      if (end + 1 < limit || atEndOfFile) {
        return end;
      }
      end -= position;
      row.checkSize(file, 0, end);
      limit -= position;
      System.arraycopy(buffer, position, buffer, 0, limit);
      position = 0;
      if (limit == buffer.length) {
        buffer = Arrays.copyOf(buffer, 2 * limit);
      }
      int characterCount = reader.read(buffer, limit, buffer.length - limit);
      atEndOfFile = characterCount < 0;
      limit += Math.max(characterCount, 0);
    }
  }

  private void splitFields(int lineStart, int lineEnd) {
    int end = trimEnd(lineStart, lineEnd);
    int fieldStart = lineStart;
    for (int width : widths) {
      int fieldEnd = Math.min(fieldStart + width, end);
      for (int i = fieldStart; i < fieldEnd; i++) {
        if (Character.isHighSurrogate(buffer[i]) && fieldEnd < end) {
          fieldEnd++;
        }
      }
      int valueEnd = trimEnd(fieldStart, fieldEnd);
      int valueStart = fieldStart;
      while (valueStart < valueEnd && buffer[valueStart] == ' ') {
        valueStart++;
      }
      row.addCell(
          buffer,
          valueStart,
          valueEnd - valueStart,
          valueStart == valueEnd ? RecordBuffer.NULL : RecordBuffer.UNQUOTED);
      fieldStart = fieldEnd;
    }
    if (fieldStart < end && line >= footerStartLine) {
      row.addCell(buffer, fieldStart, end - fieldStart, RecordBuffer.UNQUOTED);
    } else if (fieldStart < end) {
      String problem =
          "the line has %d characters, but the file option widths covers %d"
              .formatted(
                  Character.codePointCount(buffer, lineStart, end - lineStart),
                  Arrays.stream(widths).sum());
      throw FileErrors.createErrorAtLine(FileErrors.BAD_FORMAT, file.name(), line, problem)
          .withHint(
              "Give every field a width. For lines above or below the data, set the file option skip or footer.");
    }
  }

  private int trimEnd(int start, int end) {
    while (end > start && buffer[end - 1] == ' ') {
      end--;
    }
    return end;
  }

  @Override
  public void close() {
    TextFiles.closeInput(reader, file);
  }
}
