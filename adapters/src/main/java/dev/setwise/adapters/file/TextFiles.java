package dev.setwise.adapters.file;

import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PushbackInputStream;
import java.io.Reader;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * Opens files as text. Bytes that are invalid in the encoding raise an error and are never
 * replaced.
 */
final class TextFiles {
  private static final int BUFFER_SIZE = 1 << 16;
  private static final byte[] UTF_8_BOM = {(byte) 0xef, (byte) 0xbb, (byte) 0xbf};

  private TextFiles() {}

  /** A file's bytes after any UTF-8 byte-order mark, and their encoding. */
  record EncodedStream(InputStream input, Charset encoding) {}

  static Reader openReader(SourceFile file, Charset encoding) throws IOException {
    EncodedStream stream = openEncodedStream(file, encoding);
    return new InputStreamReader(stream.input(), stream.encoding().newDecoder());
  }

  static void closeInput(Closeable input, SourceFile file) {
    try {
      input.close();
    } catch (IOException e) {
      throw IoErrors.translateException("close", file.name(), e);
    }
  }

  static EncodedStream openEncodedStream(SourceFile file, Charset defaultEncoding)
      throws IOException {
    PushbackInputStream in =
        new PushbackInputStream(CompressionCodec.openInput(file), UTF_8_BOM.length);
    try {
      byte[] prefix = in.readNBytes(UTF_8_BOM.length);
      if (!Arrays.equals(prefix, UTF_8_BOM)) {
        in.unread(prefix);
      }
      return new EncodedStream(file.mask().applyTo(in), detectEncoding(prefix, defaultEncoding));
    } catch (IOException e) {
      in.close();
      throw e;
    }
  }

  /**
   * Returns the encoding that the byte-order mark in {@code prefix} declares, or otherwise {@code
   * defaultEncoding}.
   */
  static Charset detectEncoding(byte[] prefix, Charset defaultEncoding) {
    int byteOrderMark = prefix.length < 2 ? 0 : ByteBuffer.wrap(prefix).getChar();
    if (byteOrderMark == 0xfeff || byteOrderMark == 0xfffe) {
      return StandardCharsets.UTF_16;
    }
    return Arrays.equals(prefix, UTF_8_BOM) ? StandardCharsets.UTF_8 : defaultEncoding;
  }

  static SetwiseException createReadError(SourceFile file, Charset encoding, IOException cause) {
    if (!(cause instanceof CharacterCodingException)) {
      return IoErrors.translateException("read", file.name(), cause);
    }
    try (InputStream in = new BufferedInputStream(CompressionCodec.openInput(file))) {
      in.mark(UTF_8_BOM.length);
      Charset actualEncoding = detectEncoding(in.readNBytes(UTF_8_BOM.length), encoding);
      in.reset();
      return FileErrors.createErrorAtLine(
              SqlState.CHARACTER_NOT_IN_REPERTOIRE,
              file.name(),
              findMalformedLine(in, actualEncoding),
              "invalid byte sequence for encoding " + actualEncoding)
          .withHint("Set the file option encoding, for example to windows-1252.");
    } catch (IOException e) {
      return IoErrors.translateException("read", file.name(), e);
    }
  }

  /**
   * Returns the line of the first invalid byte. This requires a second scan, because the reader
   * decodes ahead of the parser.
   */
  private static long findMalformedLine(InputStream in, Charset encoding) throws IOException {
    CharsetDecoder decoder = encoding.newDecoder();
    ByteBuffer bytes = ByteBuffer.allocate(BUFFER_SIZE);
    CharBuffer chars = CharBuffer.allocate(2 * BUFFER_SIZE);
    long line = 1;
    char previous = 0;
    while (true) {
      byte[] chunk = in.readNBytes(bytes.remaining());
      CoderResult result =
          decoder.decode(bytes.put(chunk).flip(), chars.clear(), chunk.length == 0);
      bytes.compact();
      for (chars.flip(); chars.hasRemaining(); ) {
        char c = chars.get();
        line += c == '\r' || (c == '\n' && previous != '\r') ? 1 : 0;
        previous = c;
      }
      if (result.isError() || chunk.length == 0) {
        return line;
      }
    }
  }
}
