package dev.setwise.adapters.file;

import de.siegmar.fastcsv.reader.CsvCallbackHandler;
import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.FieldMismatchStrategy;
import de.siegmar.fastcsv.reader.RecordType;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads the records of a delimited file, including blank records. */
final class CsvRecordReader extends CsvCallbackHandler<RecordBuffer> implements RecordReader {
  /**
   * The delimiter, quoting and escaping rules of a file.
   *
   * @param padded whether a space follows each separator
   * @param quote null if fields are never quoted
   * @param escape null if a quote inside a quoted field is doubled
   */
  record CsvSyntax(
      char separator, boolean padded, @Nullable Character quote, @Nullable Character escape) {
    CsvSyntax(char separator, boolean padded) {
      this(separator, padded, '"', null);
    }

    static CsvSyntax of(char separator, boolean padded, FileOptions options) {
      return new CsvSyntax(separator, padded, options.quote(), options.escape());
    }

    /** Returns whether fields are quoted as in RFC 4180. */
    boolean isStandard() {
      return quote != null && quote == '"' && escape == null;
    }

    RecordReader openReader(SourceFile file, Charset encoding, int skipCount) {
      return openReader(file, encoding, skipCount, null);
    }

    RecordReader openReader(
        SourceFile file, Charset encoding, int skipCount, @Nullable TextBlock block) {
      return isStandard()
          ? new CsvRecordReader(file, encoding, this, skipCount, block)
          : new EscapedRecordReader(file, encoding, this, skipCount, block);
    }
  }

  private final SourceFile file;
  private final Charset encoding;
  private final boolean padded;
  private final CsvReader<RecordBuffer> reader;
  private final RecordBuffer row = new RecordBuffer();
  private final long precedingLineCount;
  private int skipCount;

  /**
   * Opens {@code block}, or the whole file if it is null. The first {@code skipCount} lines of the
   * file are skipped.
   */
  CsvRecordReader(
      SourceFile file,
      Charset encoding,
      CsvSyntax syntax,
      int skipCount,
      @Nullable TextBlock block) {
    this.file = file;
    this.encoding = encoding;
    this.padded = syntax.padded();
    this.precedingLineCount = block == null ? 0 : block.precedingLineCount();
    this.skipCount = (int) Math.max(skipCount - precedingLineCount, 0);
    try {
      reader =
          CsvReader.builder()
              .fieldSeparator(syntax.separator())
              .trimWhitespacesAroundQuotes(padded)
              .allowUnclosedQuote(false)
              .skipEmptyLines(false)
              .extraFieldStrategy(FieldMismatchStrategy.IGNORE)
              .missingFieldStrategy(FieldMismatchStrategy.IGNORE)
              .maxBufferSize(RecordBuffer.MAX_CHARACTERS)
              .build(
                  this, block == null ? TextFiles.openReader(file, encoding) : block.openReader());
    } catch (IOException e) {
      throw TextFiles.createReadError(file, encoding, e);
    }
  }

  @Override
  public @Nullable RecordBuffer nextRecord() {
    try {
      if (skipCount > 0) {
        reader.skipLines(skipCount);
        skipCount = 0;
      }
      return reader.iterator().hasNext() ? reader.iterator().next() : null;
    } catch (UncheckedIOException e) {
      throw TextFiles.createReadError(file, encoding, Objects.requireNonNull(e.getCause()));
    } catch (CsvParseException e) {
      if (skipCount > 0) {
        return null;
      }
      throw e.getCause() instanceof SetwiseException cause
          ? cause
          : createFormatError("" + e.getMessage());
    }
  }

  private SetwiseException createFormatError(String message) {
    String problem =
        message.startsWith("Unclosed")
            ? "a quote is not closed"
            : message.startsWith("The maximum buffer")
                ? "a quote is not closed, or a value is longer than 16 million characters"
                : "text follows a closing quote, or a quote is not closed";
    return FileErrors.createErrorAtLine(FileErrors.BAD_FORMAT, file.name(), row.line, problem)
        .withHint(
            "A quote inside a quoted value is written twice. For other conventions, set the file"
                + " option escape: '\\' or quote: \"\".");
  }

  @Override
  protected void beginRecord(long line) {
    row.clearCells(precedingLineCount + line);
  }

  @Override
  protected void addField(char[] buffer, int offset, int length, boolean quoted) {
    int cellIndex = row.getCellCount();
    row.checkSize(file, cellIndex, length);
    int paddingLength =
        padded && !quoted && cellIndex > 0 && length > 0 && buffer[offset] == ' ' ? 1 : 0;
    byte tag =
        quoted
            ? RecordBuffer.QUOTED
            : length == paddingLength ? RecordBuffer.NULL : RecordBuffer.UNQUOTED;
    row.addCell(buffer, offset + paddingLength, length - paddingLength, tag);
  }

  @Override
  protected void setEmpty() {
    row.setCell(0, "", RecordBuffer.NULL);
  }

  @Override
  protected void setComment(char[] buffer, int offset, int length) {
    throw new IllegalStateException(
        "the CSV parser reported a comment although comment parsing is disabled");
  }

  @Override
  protected RecordType getRecordType() {
    return RecordType.DATA;
  }

  @Override
  protected int getFieldCount() {
    return row.getCellCount();
  }

  @Override
  protected RecordBuffer buildRecord() {
    return row;
  }

  @Override
  public void close() {
    TextFiles.closeInput(reader, file);
  }
}
