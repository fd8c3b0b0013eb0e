package dev.setwise.adapters.file;

import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.MalformedLine;
import dev.setwise.spi.SetwiseException;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds the records of a delimited, fixed-width or JSON Lines file that cannot be parsed. After a
 * syntax error it restarts the parser at the record's second line, so that an unclosed quote costs
 * only its own line. For that it holds a window of the file in memory.
 */
final class MalformedLineFinder {
  private static final int MAX_LINE_COUNT = 100_000;
  private static final int MAX_TEXT_BYTES = 16 << 20;

  /** A record that starts this far from the window's end, and is shorter, lies within it. */
  private static final int MARGIN_BYTES = 2 << 20;

  private static final Pattern JSON_DOCUMENT_START = Pattern.compile("\\s*(\\[|\\{\\s*[\r\n])");

  private final SourceFile file;
  private final FileOptions options;
  private final @Nullable TableLayout layout;
  private final TextBlockReader blockReader;
  private final List<LineMask.MaskedRange> ranges = new ArrayList<>();
  private byte[] window = {};
  private long windowOffset;
  private boolean atEndOfFile;

  /** The index in {@code window} of the start of line {@code cursorLine}. */
  private int cursor;

  private long cursorLine = 1;
  private long textByteCount;

  private MalformedLineFinder(
      SourceFile file,
      FileOptions options,
      @Nullable TableLayout layout,
      TextBlockReader blockReader) {
    this.file = file;
    this.options = options;
    this.layout = layout;
    this.blockReader = blockReader;
  }

  /** Returns the malformed lines of {@code file}, or none if its records are not lines. */
  static LineMask findLines(SourceFile file, FileOptions options) {
    FileFormat format = file.getFormat();
    if (format == FileFormat.XML || format == FileFormat.XLSX) {
      return LineMask.NONE;
    }
    TableLayout layout =
        format == FileFormat.JSON_LINES ? null : TableLayout.detectLayout(file, options);
    try (TextBlockReader blockReader = new TextBlockReader(file, options.encoding())) {
      return blockReader.hasSplittableEncoding()
          ? new MalformedLineFinder(file, options, layout, blockReader).scanFile()
          : LineMask.NONE;
    }
  }

  private LineMask scanFile() {
    fillWindow();
    String prefix =
        new String(window, 0, Math.min(window.length, 1024), StandardCharsets.ISO_8859_1);
    if (layout == null && JSON_DOCUMENT_START.matcher(prefix).lookingAt()) {
      return LineMask.NONE;
    }
    long endLine = layout == null ? TableLayout.NO_END : layout.footerStartLine();
    while (cursor < window.length && cursorLine < endLine) {
      CancellationToken.throwIfCancelled();
      scanRecords(endLine);
      if (isNearWindowEnd()) {
        fillWindow();
      }
    }
    return new LineMask(ranges);
  }

  private boolean isNearWindowEnd() {
    return !atEndOfFile && window.length - cursor < MARGIN_BYTES;
  }

  private void fillWindow() {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    bytes.write(window, cursor, window.length - cursor);
    while (!atEndOfFile && bytes.size() < 2 * MARGIN_BYTES) {
      TextBlock block = blockReader.readNextBlock(TextBlockReader.MIN_BLOCK_BYTES * 4, false);
      atEndOfFile = block == null;
      if (block != null) {
        bytes.write(block.bytes().array(), 0, block.bytes().limit());
      }
    }
    window = bytes.toByteArray();
    windowOffset += cursor;
    cursor = 0;
  }

  /** Parses from the cursor up to a syntax error, {@code endLine} or the window's margin. */
  private void scanRecords(long endLine) {
    ByteBuffer bytes = ByteBuffer.wrap(window, cursor, window.length - cursor).slice();
    TextBlock block = new TextBlock(bytes, blockReader.getEncoding(), cursorLine - 1);
    try (RecordReader reader =
        layout == null
            ? new JsonRecordReader(file, options.encoding(), block, List.of(), null)
            : layout.openRawReader(file, options, block)) {
      // A record's end is known when the next one starts, or at the end of the window.
      SetwiseException recordError = null;
      while (true) {
        RecordBuffer row = null;
        SetwiseException syntaxError = null;
        try {
          row = reader.nextRecord();
        } catch (SetwiseException e) {
          if (!e.hasState(FileErrors.BAD_FORMAT)) {
            throw e;
          }
          syntaxError = e;
        }
        long line =
            row != null
                ? row.line
                : syntaxError != null ? getRecordLine(reader, syntaxError) : endLine;
        advanceCursor(line, recordError);
        if (line >= endLine || isNearWindowEnd()) {
          return;
        } else if (row == null) {
          advanceCursor(cursorLine + 1, syntaxError);
          return;
        }
        recordError = findRecordError(row);
      }
    }
  }

  private static long getRecordLine(RecordReader reader, SetwiseException error) {
    long errorLine = Objects.requireNonNull(error.position()).line();
    return reader instanceof JsonRecordReader json ? json.getRecordLine(errorLine) : errorLine;
  }

  private @Nullable SetwiseException findRecordError(RecordBuffer row) {
    if (layout != null && (row.line < layout.dataStartLine() || row.isBlank())) {
      return null;
    }
    for (int i = 0; i < row.getCharacterCount(); i++) {
      if (row.chars[i] == 0) {
        return FileErrors.createNulCharacterError(file.name(), row.line);
      }
    }
    return layout == null ? null : layout.findRowError(file, options, row);
  }

  /**
   * Moves the cursor to {@code line}. With an {@code error}, the lines passed are one bad record.
   */
  private void advanceCursor(long line, @Nullable SetwiseException error) {
    int start = cursor;
    int end = cursor;
    long firstLine = cursorLine;
    for (; cursorLine < line && cursor < window.length; cursorLine++) {
      end = cursor;
      while (end < window.length && window[end] != '\n' && window[end] != '\r') {
        end++;
      }
      boolean isCrLf = end + 1 < window.length && window[end] == '\r' && window[end + 1] == '\n';
      cursor = Math.min(end + (isCrLf ? 2 : 1), window.length);
    }
    if (error == null || cursor == start) {
      return;
    }
    textByteCount += end - start;
    if (ranges.size() == MAX_LINE_COUNT || textByteCount > MAX_TEXT_BYTES) {
      throw new SetwiseException(
              SqlState.PROGRAM_LIMIT_EXCEEDED,
              file.name() + " has over 100,000 malformed lines, or over 16 MB of them")
          .withHint(
              "The first is "
                  + (ranges.isEmpty() ? error.getMessage() : ranges.getFirst().record().reason())
                  + ".");
    }
    String text = new String(window, start, end - start, blockReader.getEncoding());
    ranges.add(
        new LineMask.MaskedRange(
            windowOffset + start,
            windowOffset + end,
            cursorLine - 1,
            new MalformedLine(file.name(), firstLine, text, error.getMessage())));
  }
}
