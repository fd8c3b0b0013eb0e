package dev.setwise.adapters.file;

import java.io.ByteArrayInputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import org.jspecify.annotations.Nullable;

/**
 * Consecutive lines of a text file, which can be parsed independently of the rest of the file.
 *
 * @param bytes a heap buffer whose limit is the end of the block
 * @param precedingLineCount the number of lines in the file before the block
 */
record TextBlock(ByteBuffer bytes, Charset encoding, long precedingLineCount) {
  /** The position and row count of a block that is known to contain whole records. */
  record Extent(int byteCount, long precedingLineCount, long rowCount) {}

  Reader openReader() {
    return new InputStreamReader(
        new ByteArrayInputStream(bytes.array(), bytes.arrayOffset(), bytes.limit()),
        encoding.newDecoder());
  }

  /**
   * Returns the characters in an array that has a line feed after their limit. Returns null if the
   * bytes are invalid, or may exceed the size limit of a record.
   */
  @Nullable CharBuffer decodeCharacters() {
    if (bytes.limit() > RecordBuffer.MAX_CHARACTERS) {
      return null;
    }
    // No splittable encoding has more characters than bytes.
    CharBuffer characters = CharBuffer.allocate(bytes.limit() + 1);
    if (!encoding.newDecoder().decode(bytes.duplicate(), characters, true).isUnderflow()) {
      return null;
    }
    characters.array()[characters.position()] = '\n';
    return characters.flip();
  }

  /** Returns the block without its first {@code lineCount} lines. */
  TextBlock skipLines(long lineCount) {
    int offset = 0;
    for (long remainingCount = lineCount; remainingCount > 0 && offset < bytes.limit(); ) {
      byte b = bytes.get(offset++);
      boolean precedesLineFeed = offset < bytes.limit() && bytes.get(offset) == '\n';
      remainingCount -= b == '\n' || (b == '\r' && !precedesLineFeed) ? 1 : 0;
    }
    return new TextBlock(
        bytes.slice(offset, bytes.limit() - offset), encoding, precedingLineCount + lineCount);
  }

  Extent toExtent(long rowCount) {
    return new Extent(bytes.limit(), precedingLineCount, rowCount);
  }
}
