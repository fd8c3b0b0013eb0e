package dev.setwise.adapters.file;

import java.nio.CharBuffer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Reads the lines of a block that need no unescaping, as slices of the block's characters. At the
 * first other line it passes the rest of the block to the format's full parser, which alone reports
 * errors. Its short loops copy nothing and compile quickly, which matters in a cold process.
 */
abstract class SimpleLineReader implements RecordReader {
  /** The block's characters, then a line feed that ends every loop over a line. */
  protected final char[] text;

  protected final RecordBuffer row = new RecordBuffer();
  private final TextBlock block;
  private final Function<TextBlock, RecordReader> parserFactory;
  private final int limit;
  private int position;
  private long line;
  private @Nullable RecordReader fullParser;

  /** {@code parserFactory} opens the full parser for the rest of {@code block}. */
  SimpleLineReader(TextBlock block, Function<TextBlock, RecordReader> parserFactory) {
    this.parserFactory = parserFactory;
    this.block = block;
    CharBuffer characters = block.decodeCharacters();
    // An invalid block has no characters, and goes to the full parser.
    text = characters == null ? new char[0] : characters.array();
    limit = characters == null ? 1 : characters.limit();
    line = block.precedingLineCount();
  }

  /**
   * Adds the cells of the line at {@code start} to {@link #row}. Returns the index of its line
   * break, or -1 if the line needs the full parser.
   */
  protected abstract int parseLine(int start);

  protected @Nullable RecordReader getFullParser() {
    return fullParser;
  }

  /** Returns the next record. A line without cells is skipped. */
  @Override
  public final @Nullable RecordBuffer nextRecord() {
    while (fullParser == null) {
      if (position >= limit) {
        return null;
      }
      row.beginSlices(text, line + 1);
      int end = text.length == 0 ? -1 : parseLine(position);
      if (end < 0) {
        fullParser = parserFactory.apply(block.skipLines(line - block.precedingLineCount()));
      } else {
        line++;
        position = end + (text[end] == '\r' && text[end + 1] == '\n' ? 2 : 1);
        if (row.getCellCount() > 0) {
          return row;
        }
      }
    }
    return fullParser.nextRecord();
  }

  @Override
  public final void close() {
    if (fullParser != null) {
      fullParser.close();
    }
  }
}
