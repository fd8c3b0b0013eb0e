package dev.setwise.server.pgwire;

import dev.setwise.adapters.jdbc.ByteArrayBuilder;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the rows of COPY's text and CSV formats. */
final class CopyTextReader {
  /** The characters that the text format writes as a backslash and a letter. */
  static final String CONTROL_CHARACTERS = "\b\f\n\r\t\013";

  static final String CONTROL_LETTERS = "bfnrtv";

  private static final byte[] END_MARKER = {'\\', '.'};

  private final CopyInput input;
  private final CopyOptions options;
  private final int maxRowBytes;
  private final byte[] nullText;
  private final boolean[] isNeverNull;
  private final boolean[] isNullIfQuoted;
  private final ByteArrayBuilder rawField = new ByteArrayBuilder();
  private final ByteArrayBuilder field = new ByteArrayBuilder();
  private int rowBytes;

  CopyTextReader(CopyInput input, CopyOptions options, List<String> columnNames, int maxRowBytes) {
    this.input = input;
    this.options = options;
    this.maxRowBytes = maxRowBytes;
    this.nullText = options.nullText().getBytes(StandardCharsets.UTF_8);
    this.isNeverNull = options.findForcedColumns("force_not_null", columnNames);
    this.isNullIfQuoted = options.findForcedColumns("force_null", columnNames);
  }

  /** Returns the fields of the next row, or null at the end. */
  @Nullable List<@Nullable String> readRow() {
    if (input.peekByte() < 0) {
      return null;
    }
    List<@Nullable String> fields = new ArrayList<>();
    rowBytes = 0;
    while (true) {
      readField();
      int terminator = input.readByte();
      if (terminator == '\r' && input.peekByte() == '\n') {
        input.readByte();
      }
      boolean isLast = terminator != options.delimiter();
      if (isLast && fields.isEmpty() && hasContent(rawField, END_MARKER)) {
        input.checkAtEnd();
        return null;
      }
      int index = fields.size();
      if (index == isNeverNull.length) {
        throw CopyInput.createFormatError("extra data after the last expected column");
      }
      boolean isNull =
          hasContent(rawField, nullText)
              ? !isNeverNull[index]
              : isNullIfQuoted[index] && hasContent(field, nullText);
      fields.add(
          isNull
              ? null
              : ValueDecoder.decodeText(ByteBuffer.wrap(field.getArray(), 0, field.getSize())));
      if (isLast) {
        return fields;
      }
    }
  }

  private void readField() {
    rawField.clearBytes();
    field.clearBytes();
    boolean isCsv = options.format() == CopyOptions.Format.CSV;
    for (int next = input.peekByte();
        next >= 0 && next != options.delimiter() && next != '\n' && next != '\r';
        next = input.peekByte()) {
      consumeByte();
      if (isCsv && next == options.quote()) {
        readQuotedText();
      } else {
        field.putBytes(!isCsv && next == '\\' ? readEscape() : next);
      }
    }
  }

  private void readQuotedText() {
    while (true) {
      int next = consumeByte();
      if (next == options.escape()
          && (input.peekByte() == options.quote() || input.peekByte() == options.escape())) {
        next = consumeByte();
      } else if (next == options.quote()) {
        return;
      }
      field.putBytes(next);
    }
  }

  private int readEscape() {
    int first = consumeByte();
    if (Character.digit(first, 8) >= 0) {
      return readDigits(first - '0', 8);
    } else if (first == 'x' && Character.digit(input.peekByte(), 16) >= 0) {
      return readDigits(0, 16);
    }
    int letterIndex = CONTROL_LETTERS.indexOf(first);
    return letterIndex < 0 ? first : CONTROL_CHARACTERS.charAt(letterIndex);
  }

  /** Appends up to two further digits to {@code initialValue}. */
  private int readDigits(int initialValue, int radix) {
    int value = initialValue;
    for (int i = 0; i < 2 && Character.digit(input.peekByte(), radix) >= 0; i++) {
      value = value * radix + Character.digit(consumeByte(), radix);
    }
    return value;
  }

  private int consumeByte() {
    int value = input.readByte();
    if (value < 0) {
      throw CopyInput.createFormatError("the data ends within a quoted field or an escape");
    } else if (++rowBytes > maxRowBytes) {
      throw new SetwiseException(
          SqlState.PROGRAM_LIMIT_EXCEEDED, "a row has more than " + maxRowBytes + " bytes");
    }
    rawField.putBytes(value);
    return value;
  }

  private static boolean hasContent(ByteArrayBuilder builder, byte[] content) {
    return Arrays.equals(builder.getArray(), 0, builder.getSize(), content, 0, content.length);
  }
}
