package dev.setwise.adapters.file;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.Writer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/**
 * Reads a text file's unparsed characters, for copying them to an output with the same encoding.
 */
final class TextInput implements Closeable {
  static final int END_OF_FILE = -1;

  private static final char BYTE_ORDER_MARK = '\ufeff';

  private final String fileName;
  private final Charset encoding;
  private final Reader reader;
  private final char[] buffer = new char[1 << 14];
  private int position;
  private int limit;

  TextInput(FileSummary file) throws IOException {
    fileName = file.file().name();
    try (InputStream in = CompressionCodec.openInput(file.file())) {
      byte[] prefix = in.readNBytes(3);
      Charset detected = TextFiles.detectEncoding(prefix, file.options().encoding());
      // With an explicit byte order, the byte-order mark is an ordinary character.
      boolean littleEndian =
          prefix.length > 1 && prefix[0] == (byte) 0xff && prefix[1] == (byte) 0xfe;
      Charset utf16 = littleEndian ? StandardCharsets.UTF_16LE : StandardCharsets.UTF_16BE;
      encoding = detected.equals(StandardCharsets.UTF_16) ? utf16 : detected;
    }
    reader = new InputStreamReader(CompressionCodec.openInput(file.file()), encoding.newDecoder());
  }

  /** Creates a file with this file's encoding, compression and byte-order mark. */
  TextOutput openCopy(Path path) throws IOException {
    try {
      boolean hasByteOrderMark = peekChar() == BYTE_ORDER_MARK;
      TextOutput output = new TextOutput(path, fileName, encoding);
      if (hasByteOrderMark) {
        output.write(readChar());
      }
      return output;
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
  }

  int peekChar() throws IOException {
    if (position == limit) {
      position = 0;
      limit = Math.max(reader.read(buffer), 0);
    }
    return position == limit ? END_OF_FILE : buffer[position];
  }

  int readChar() throws IOException {
    int character = peekChar();
    position += character == END_OF_FILE ? 0 : 1;
    return character;
  }

  void copyRemainder(Writer output) throws IOException {
    output.write(buffer, position, limit - position);
    position = limit;
    reader.transferTo(output);
  }

  @Override
  public void close() throws IOException {
    reader.close();
  }
}
