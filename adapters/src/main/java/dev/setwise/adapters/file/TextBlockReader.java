package dev.setwise.adapters.file;

import dev.setwise.core.error.IoErrors;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Splits a text file into blocks at line feeds. A boundary is only a candidate: if it is inside a
 * record, parsing the block before it fails, and the file must be read sequentially.
 */
final class TextBlockReader implements AutoCloseable {
  /** The block size for a narrow table. A block and its characters fit in a level 2 cache. */
  static final int MIN_BLOCK_BYTES = 1 << 18;

  private static final long LOW_BITS = 0x7f7f7f7f7f7f7f7fL;

  private final SourceFile file;
  private final InputStream input;
  private final Charset encoding;
  private byte[] remainder = {};
  private long lineCount;

  TextBlockReader(SourceFile file, Charset defaultEncoding) {
    this.file = file;
    try {
      TextFiles.EncodedStream stream = TextFiles.openEncodedStream(file, defaultEncoding);
      input = stream.input();
      encoding = stream.encoding();
    } catch (IOException e) {
      throw TextFiles.createReadError(file, defaultEncoding, e);
    }
  }

  /** Returns all of {@code file} as one block, or null if it is large, compressed or UTF-16. */
  static @Nullable TextBlock readSmallFile(SourceFile file, Charset defaultEncoding) {
    int size = (int) Math.min(file.fingerprint().size(), Integer.MAX_VALUE);
    if (size > MIN_BLOCK_BYTES || CompressionCodec.of(file.name()) != CompressionCodec.NONE) {
      return null;
    }
    try (TextBlockReader reader = new TextBlockReader(file, defaultEncoding)) {
      byte[] bytes = new byte[size];
      return reader.hasSplittableEncoding()
          ? new TextBlock(ByteBuffer.wrap(bytes, 0, reader.readBytes(bytes, 0)), reader.encoding, 0)
          : null;
    }
  }

  Charset getEncoding() {
    return encoding;
  }

  /** Returns whether the bytes for CR, LF and the quote always denote those characters. */
  boolean hasSplittableEncoding() {
    return encoding.equals(StandardCharsets.UTF_8)
        || (encoding.canEncode()
            && encoding.newEncoder().maxBytesPerChar() == 1
            && Arrays.equals("\r\n\"".getBytes(encoding), new byte[] {'\r', '\n', '"'}));
  }

  /**
   * Returns the next block of about {@code byteCount} bytes, or null at the end of the file. Throws
   * if that many bytes contain no line feed.
   *
   * @param hasQuotedLineBreaks whether a line feed between double quotes is part of a value
   */
  @Nullable TextBlock readNextBlock(int byteCount, boolean hasQuotedLineBreaks) {
    byte[] bytes = Arrays.copyOf(remainder, Math.max(byteCount, 2 * remainder.length));
    int length = remainder.length + readBytes(bytes, remainder.length);
    if (length == 0) {
      return null;
    }
    int end = length < bytes.length ? length : findBoundary(bytes, hasQuotedLineBreaks);
    remainder = Arrays.copyOfRange(bytes, end, length);
    TextBlock block = new TextBlock(ByteBuffer.wrap(bytes, 0, end), encoding, lineCount);
    lineCount += countLineBreaks(bytes, end);
    return block;
  }

  /** Returns the next block, whose {@code extent} an earlier read of the file determined. */
  TextBlock readBlock(TextBlock.Extent extent) {
    byte[] bytes = new byte[extent.byteCount()];
    if (readBytes(bytes, 0) < bytes.length) {
      throw FileErrors.createFileChangedError(file.name());
    }
    return new TextBlock(ByteBuffer.wrap(bytes), encoding, extent.precedingLineCount());
  }

  private int readBytes(byte[] bytes, int offset) {
    try {
      return input.readNBytes(bytes, offset, bytes.length - offset);
    } catch (IOException e) {
      throw IoErrors.translateException("read", file.name(), e);
    }
  }

  /**
   * Returns the offset after the last line feed that follows an even number of quotes, or else
   * after the last line feed, because a quote in an unquoted field needs no closing quote.
   */
  private int findBoundary(byte[] bytes, boolean hasQuotedLineBreaks) {
    int quoteCount = hasQuotedLineBreaks ? countQuotes(bytes) : 0;
    int lastLineEnd = 0;
    for (int i = bytes.length - 1; i >= 0; i--) {
      if (bytes[i] == '\n') {
        if (quoteCount % 2 == 0) {
          return i + 1;
        }
        lastLineEnd = Math.max(lastLineEnd, i + 1);
      } else if (bytes[i] == '"' && hasQuotedLineBreaks) {
        quoteCount--;
      }
    }
    if (lastLineEnd == 0) {
      throw FileErrors.createErrorAtLine(
          FileErrors.BAD_FORMAT,
          file.name(),
          lineCount + 1,
          "no line feed within a block of " + bytes.length + " bytes");
    }
    return lastLineEnd;
  }

  private static int countQuotes(byte[] bytes) {
    ByteBuffer words = ByteBuffer.wrap(bytes);
    int count = 0;
    int i = 0;
    for (; i + Long.BYTES <= bytes.length; i += Long.BYTES) {
      count += Long.bitCount(matchBytes(words.getLong(i), '"'));
    }
    for (; i < bytes.length; i++) {
      count += bytes[i] == '"' ? 1 : 0;
    }
    return count;
  }

  /** Counts each LF, and each CR that no LF follows, before {@code end}. */
  private static int countLineBreaks(byte[] bytes, int end) {
    ByteBuffer words = ByteBuffer.wrap(bytes);
    int count = 0;
    int i = 0;
    for (; i + Long.BYTES < end; i += Long.BYTES) {
      long word = words.getLong(i);
      long loneReturns = matchBytes(word, '\r');
      if (loneReturns != 0) {
        loneReturns &= ~matchBytes(words.getLong(i + 1), '\n');
      }
      count += Long.bitCount(matchBytes(word, '\n') | loneReturns);
    }
    for (; i < end; i++) {
      boolean isLoneReturn = bytes[i] == '\r' && (i + 1 == end || bytes[i + 1] != '\n');
      count += bytes[i] == '\n' || isLoneReturn ? 1 : 0;
    }
    return count;
  }

  /**
   * Returns a mask with the high bit set in each byte of {@code word} that equals {@code value}.
   */
  private static long matchBytes(long word, char value) {
    long difference = word ^ (value * 0x0101010101010101L);
    return ~(((difference & LOW_BITS) + LOW_BITS) | difference | LOW_BITS);
  }

  @Override
  public void close() {
    TextFiles.closeInput(input, file);
  }
}
