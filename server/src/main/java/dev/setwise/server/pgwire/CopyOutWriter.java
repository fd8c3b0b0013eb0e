package dev.setwise.server.pgwire;

import dev.setwise.adapters.pgformat.BinaryFieldEncoder;
import dev.setwise.core.function.ScalarValues;
import java.nio.charset.StandardCharsets;
import java.time.ZoneId;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Sends a result as the data of COPY TO STDOUT, one message for each row. */
final class CopyOutWriter {
  private final MessageWriter writer;
  private final CopyOptions options;
  private final ResultColumns columns;
  private final ZoneId zone;
  private final boolean[] isAlwaysQuoted;
  private final StringBuilder line = new StringBuilder();
  private boolean isBinaryHeaderPending = true;

  CopyOutWriter(MessageWriter writer, CopyOptions options, ResultColumns columns, ZoneId zone) {
    this.writer = writer;
    this.options = options;
    this.columns = columns;
    this.zone = zone;
    this.isAlwaysQuoted = options.findForcedColumns("force_quote", columns.names());
  }

  /** Sends every row of {@code portal}, and returns their count. */
  long sendRows(Portal portal) {
    options.writeResponse(writer, 'H', columns.names().size());
    long rowCount;
    if (options.format() == CopyOptions.Format.BINARY) {
      RowEncoder encoder = new RowEncoder(writer.out, columns.withFormats(List.of(true)), zone);
      rowCount =
          portal.fetchRows(
              Long.MAX_VALUE,
              (batch, row) -> {
                beginBinaryMessage();
                encoder.encodeRow(batch, row);
                writer.endMessage();
              });
      beginBinaryMessage().putShort(-1).endMessage();
    } else {
      if (options.header() != CopyOptions.Header.ABSENT) {
        writeLine(columns.names()::get, true);
      }
      rowCount =
          portal.fetchRows(
              Long.MAX_VALUE,
              (batch, row) ->
                  writeLine(
                      i -> {
                        Object value = batch.getColumn(i).getObject(row);
                        return value == null
                            ? null
                            : ScalarValues.formatValue(value, columns.types().get(i), zone);
                      },
                      false));
    }
    writer.writeEmptyMessage('c');
    return rowCount;
  }

  /** Clients expect the header in the same message as the first row. */
  private MessageWriter beginBinaryMessage() {
    writer.beginMessage('d');
    if (isBinaryHeaderPending) {
      new BinaryFieldEncoder(writer.out).writeCopyHeader();
      isBinaryHeaderPending = false;
    }
    return writer;
  }

  private void writeLine(IntFunction<@Nullable String> fields, boolean isHeader) {
    line.setLength(0);
    for (int i = 0; i < isAlwaysQuoted.length; i++) {
      if (i > 0) {
        line.append(options.delimiter());
      }
      String text = fields.apply(i);
      if (text == null) {
        line.append(options.nullText());
      } else if (options.format() == CopyOptions.Format.TEXT) {
        appendEscaped(text);
      } else if ((isAlwaysQuoted[i] && !isHeader) || needsQuotes(text)) {
        appendQuoted(text);
      } else {
        line.append(text);
      }
    }
    writer
        .beginMessage('d')
        .putBytes(line.append('\n').toString().getBytes(StandardCharsets.UTF_8))
        .endMessage();
  }

  private void appendEscaped(String text) {
    for (int i = 0; i < text.length(); i++) {
      char character = text.charAt(i);
      int controlIndex =
          character < ' ' ? CopyTextReader.CONTROL_CHARACTERS.indexOf(character) : -1;
      if (controlIndex >= 0 || character == '\\' || character == options.delimiter()) {
        line.append('\\');
      }
      line.append(
          controlIndex >= 0 ? CopyTextReader.CONTROL_LETTERS.charAt(controlIndex) : character);
    }
  }

  private boolean needsQuotes(String text) {
    return text.equals(options.nullText())
        || (isAlwaysQuoted.length == 1 && text.equals("\\."))
        || text.indexOf(options.delimiter()) >= 0
        || text.indexOf(options.quote()) >= 0
        || text.indexOf('\n') >= 0
        || text.indexOf('\r') >= 0;
  }

  private void appendQuoted(String text) {
    line.append(options.quote());
    for (int i = 0; i < text.length(); i++) {
      char character = text.charAt(i);
      if (character == options.quote() || character == options.escape()) {
        line.append(options.escape());
      }
      line.append(character);
    }
    line.append(options.quote());
  }
}
