package dev.setwise.adapters.file;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.nio.charset.Charset;
import java.nio.charset.CharsetEncoder;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Writes a text file, with the compression that its name denotes. Unmappable characters raise an
 * error and are never replaced.
 */
final class TextOutput extends BufferedWriter {
  private final String fileName;
  private final Charset encoding;
  private final @Nullable CharsetEncoder valueEncoder;

  TextOutput(Path path, String fileName, Charset encoding) throws IOException {
    if (!encoding.canEncode()) {
      throw new SetwiseException(
          SqlState.FEATURE_NOT_SUPPORTED, "the encoding " + encoding + " is read-only");
    }
    super(
        new OutputStreamWriter(CompressionCodec.openOutput(path, fileName), encoding.newEncoder()));
    this.fileName = fileName;
    this.encoding = encoding;
    valueEncoder = encoding.name().startsWith("UTF") ? null : encoding.newEncoder();
  }

  /** Fails with 22P05 if the file's encoding cannot represent {@code text}. */
  void checkEncodable(@Nullable String text, String columnName) {
    if (text != null && valueEncoder != null && !valueEncoder.canEncode(text)) {
      throw createEncodingError(
          fileName, FileErrors.quoteValue(text) + " in column \"" + columnName + "\"", encoding);
    }
  }

  static SetwiseException createEncodingError(String fileName, String subject, Charset encoding) {
    return new SetwiseException(
            SqlState.UNTRANSLATABLE_CHARACTER,
            fileName + ": " + subject + " cannot be written in " + encoding)
        .withHint("Set the file option encoding to utf-8.");
  }
}
