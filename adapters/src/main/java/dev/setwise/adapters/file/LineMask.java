package dev.setwise.adapters.file;

import dev.setwise.spi.MalformedLine;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;

/**
 * The malformed lines of a file, which are read as spaces. Every reader then skips them as blank,
 * and all offsets and line numbers stay the same.
 */
record LineMask(List<MaskedRange> ranges) {
  static final LineMask NONE = new LineMask(List.of());

  /** The bytes of {@code record}, as offsets after any byte-order mark, and its last line. */
  record MaskedRange(long start, long end, long lastLine, MalformedLine record) {}

  boolean containsLine(long line) {
    int low = 0;
    for (int high = ranges.size(); low < high; ) {
      int middle = (low + high) >>> 1;
      if (ranges.get(middle).lastLine() < line) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low < ranges.size() && ranges.get(low).record().line() <= line;
  }

  /** Returns {@code input} with spaces for the masked bytes, except line breaks. */
  InputStream applyTo(InputStream input) {
    return ranges.isEmpty() ? input : new MaskingInputStream(input);
  }

  private final class MaskingInputStream extends InputStream {
    private final InputStream input;
    private long position;
    private int rangeIndex;

    MaskingInputStream(InputStream input) {
      this.input = input;
    }

    @Override
    public int read() throws IOException {
      byte[] bytes = readNBytes(1);
      return bytes.length == 0 ? -1 : Byte.toUnsignedInt(bytes[0]);
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      int byteCount = input.read(bytes, offset, length);
      long end = position + Math.max(byteCount, 0);
      for (; rangeIndex < ranges.size() && ranges.get(rangeIndex).start() < end; rangeIndex++) {
        MaskedRange range = ranges.get(rangeIndex);
        for (long i = Math.max(range.start(), position); i < Math.min(range.end(), end); i++) {
          int index = offset + (int) (i - position);
          bytes[index] = bytes[index] == '\r' || bytes[index] == '\n' ? bytes[index] : (byte) ' ';
        }
        if (range.end() > end) {
          break;
        }
      }
      position = end;
      return byteCount;
    }

    @Override
    public void close() throws IOException {
      input.close();
    }
  }
}
