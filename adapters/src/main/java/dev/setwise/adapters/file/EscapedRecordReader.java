package dev.setwise.adapters.file;

import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.Reader;
import java.nio.charset.Charset;
import org.jspecify.annotations.Nullable;

/**
 * Reads delimited text that has an escape character or no quote character, as MySQL and Spark write
 * it. FastCSV supports neither.
 */
final class EscapedRecordReader implements RecordReader {
  private static final int END_OF_FILE = -1;
  private static final int NO_CHARACTER = -2;
  private static final String CONTROL_LETTERS = "0bnrtZ";
  private static final String CONTROL_CHARACTERS = "\0\b\n\r\t\u001a";

  private final SourceFile file;
  private final Charset encoding;
  private final CsvRecordReader.CsvSyntax syntax;
  private final int quote;
  private final int escape;
  private final Reader reader;
  private final char[] buffer = new char[1 << 14];
  private final StringBuilder field = new StringBuilder();
  private final RecordBuffer row = new RecordBuffer();
  private final int skipCount;
  private int position;
  private int limit;
  private long line;

  EscapedRecordReader(
      SourceFile file,
      Charset encoding,
      CsvRecordReader.CsvSyntax syntax,
      int skipCount,
      @Nullable TextBlock block) {
    this.file = file;
    this.encoding = encoding;
    this.syntax = syntax;
    this.quote = syntax.quote() == null ? NO_CHARACTER : syntax.quote();
    this.escape = syntax.escape() == null ? NO_CHARACTER : syntax.escape();
    this.skipCount = skipCount;
    line = block == null ? 1 : block.precedingLineCount() + 1;
    try {
      reader = block == null ? TextFiles.openReader(file, encoding) : block.openReader();
    } catch (IOException e) {
      throw TextFiles.createReadError(file, encoding, e);
    }
  }

  /** Returns the text of a field that this class reads back as {@code value}. */
  static String formatField(CsvRecordReader.CsvSyntax syntax, @Nullable String value) {
    Character quote = syntax.quote();
    Character escape = syntax.escape() != null ? syntax.escape() : quote;
    if (value == null) {
      return syntax.escape() == null ? "" : escape + "N";
    }
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < value.length(); i++) {
      char c = value.charAt(i);
      if (quote == null ? isDelimiter(syntax, c) : c == quote) {
        if (escape == null) {
          throw new SetwiseException(
                  FileErrors.BAD_FORMAT,
                  FileErrors.quoteValue(value) + " contains the separator or a line break")
              .withHint("Set the file option quote or escape.");
        }
        text.append(escape);
      } else if (escape != null && c == escape) {
        text.append(c);
      }
      text.append(c);
    }
    boolean needsQuotes =
        text.length() > value.length()
            || !value.equals(value.strip())
            || value.isEmpty()
            || value.chars().anyMatch(c -> isDelimiter(syntax, c));
    return quote != null && needsQuotes ? quote + text.toString() + quote : text.toString();
  }

  private static boolean isDelimiter(CsvRecordReader.CsvSyntax syntax, int c) {
    return c == syntax.separator() || c == '\n' || c == '\r' || c == END_OF_FILE;
  }

  @Override
  public @Nullable RecordBuffer nextRecord() {
    try {
      while (line <= skipCount && peekCharacter() != END_OF_FILE) {
        readCharacter();
      }
      if (peekCharacter() == END_OF_FILE) {
        return null;
      }
      row.clearCells(line);
      int delimiter;
      do {
        readField();
        delimiter = readCharacter();
      } while (delimiter == syntax.separator());
      if (delimiter == '\r' && peekCharacter() == '\n') {
        readCharacter();
      }
      return row;
    } catch (IOException e) {
      throw TextFiles.createReadError(file, encoding, e);
    }
  }

  private void readField() throws IOException {
    field.setLength(0);
    if (syntax.padded() && row.getCellCount() > 0 && peekCharacter() == ' ') {
      readCharacter();
    }
    byte tag = peekCharacter() == quote ? readQuotedField() : readUnquotedField();
    row.checkSize(file, row.getCellCount(), field.length());
    row.setCell(row.getCellCount(), field.toString(), tag);
  }

  private byte readQuotedField() throws IOException {
    readCharacter();
    for (int c = readCharacter(); c != quote || peekCharacter() == quote; c = readCharacter()) {
      if (c == END_OF_FILE) {
        throw FileErrors.createErrorAtLine(
            FileErrors.BAD_FORMAT, file.name(), row.line, "a quote is not closed");
      }
      appendCharacter(c == quote ? readCharacter() : c == escape ? readEscapeSequence(true) : c);
    }
    if (!isDelimiter(syntax, peekCharacter())) {
      throw FileErrors.createErrorAtLine(
          FileErrors.BAD_FORMAT, file.name(), row.line, "text follows a closing quote");
    }
    return RecordBuffer.QUOTED;
  }

  private byte readUnquotedField() throws IOException {
    while (!isDelimiter(syntax, peekCharacter())) {
      int c = readCharacter();
      if (c == escape && field.isEmpty() && peekCharacter() == 'N') {
        readCharacter();
        if (isDelimiter(syntax, peekCharacter())) {
          return RecordBuffer.NULL;
        }
        field.append((char) escape).append('N');
      } else {
        // Spark leaves a value such as C:\new unquoted and unescaped.
        appendCharacter(c == escape ? readEscapeSequence(quote == NO_CHARACTER) : c);
      }
    }
    if (!field.isEmpty()) {
      return RecordBuffer.UNQUOTED;
    }
    // In a format without quotes that writes NULL as \N, an empty field is the only representation
    // of the empty string.
    return quote == NO_CHARACTER && escape != NO_CHARACTER
        ? RecordBuffer.QUOTED
        : RecordBuffer.NULL;
  }

  /**
   * Returns the character that the escape sequence encodes, or the escape character itself if the
   * sequence is not recognized.
   */
  private int readEscapeSequence(boolean decodesControls) throws IOException {
    int next = peekCharacter();
    if (next != END_OF_FILE && (next == escape || next == quote || isDelimiter(syntax, next))) {
      return readCharacter();
    }
    int controlIndex = decodesControls ? CONTROL_LETTERS.indexOf(next) : -1;
    if (controlIndex < 0) {
      return escape;
    }
    readCharacter();
    return CONTROL_CHARACTERS.charAt(controlIndex);
  }

  private void appendCharacter(int c) {
    row.checkSize(file, row.getCellCount(), field.length());
    field.append((char) c);
  }

  private int peekCharacter() throws IOException {
    if (position == limit) {
      position = 0;
      limit = Math.max(reader.read(buffer), 0);
    }
    return position < limit ? buffer[position] : END_OF_FILE;
  }

  private int readCharacter() throws IOException {
    int c = peekCharacter();
    if (c != END_OF_FILE) {
      position++;
    }
    if (c == '\n' || (c == '\r' && peekCharacter() != '\n')) {
      line++;
    }
    return c;
  }

  @Override
  public void close() {
    TextFiles.closeInput(reader, file);
  }
}
