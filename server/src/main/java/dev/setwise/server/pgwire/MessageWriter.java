package dev.setwise.server.pgwire;

import dev.setwise.adapters.jdbc.ByteArrayBuilder;
import dev.setwise.core.catalog.PgType;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SourcePosition;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/** Encodes the server's messages into a buffer, which is sent when it is full or flushed. */
final class MessageWriter {
  private static final int FLUSH_THRESHOLD_BYTES = 64 << 10;

  /** The buffer. Bytes appended between beginMessage and endMessage belong to that message. */
  final ByteArrayBuilder out = new ByteArrayBuilder();

  private final ClientChannel channel;
  private int completeBytes;

  MessageWriter(ClientChannel channel) {
    this.channel = channel;
  }

  /** Starts a message, and discards an earlier one that an error left incomplete. */
  MessageWriter beginMessage(char type) {
    out.truncateBytes(completeBytes);
    out.putBytes(type);
    return putInt(0);
  }

  MessageWriter putByte(int value) {
    out.putBytes(value);
    return this;
  }

  MessageWriter putShort(int value) {
    out.putNumber(value, 2);
    return this;
  }

  MessageWriter putInt(int value) {
    out.putNumber(value, 4);
    return this;
  }

  MessageWriter putBytes(byte[] bytes) {
    out.putBytes(bytes);
    return this;
  }

  /** Appends a terminated string. A U+0000 in it would end the field, so it is replaced. */
  MessageWriter putString(String text) {
    return putBytes(text.replace('\0', '\ufffd').getBytes(StandardCharsets.UTF_8)).putByte(0);
  }

  void endMessage() {
    out.setInt(completeBytes + 1, out.getSize() - completeBytes - 1);
    completeBytes = out.getSize();
    if (completeBytes >= FLUSH_THRESHOLD_BYTES) {
      flushMessages();
    }
  }

  void flushMessages() {
    int length = completeBytes;
    completeBytes = 0;
    if (length > 0) {
      channel.writeBytes(out.getArray(), length);
    }
    out.clearBytes();
  }

  void writeEmptyMessage(char type) {
    beginMessage(type).endMessage();
  }

  void writeCommandComplete(String tag) {
    beginMessage('C').putString(tag).endMessage();
  }

  /** Writes RowDescription, or NoData if the statement returns no rows. */
  void writeRowDescription(@Nullable ResultColumns columns) {
    if (columns == null) {
      writeEmptyMessage('n');
      return;
    }
    beginMessage('T').putShort(columns.names().size());
    for (int i = 0; i < columns.names().size(); i++) {
      DataType type = columns.types().get(i);
      putString(columns.names().get(i)).putInt(0).putShort(0);
      putInt(PgType.getOid(type)).putShort(PgType.getLength(type)).putInt(PgType.getModifier(type));
      putShort(columns.isBinary(i) ? 1 : 0);
    }
    endMessage();
  }

  /** Writes an error. {@code position} is its 1-based index in the client's SQL, or 0. */
  void writeError(String severity, SetwiseException error, int position) {
    beginReport('E', severity, error.sqlState(), error.getMessage());
    SourcePosition source = error.position();
    putField('D', error.getOutcome());
    putField('H', error.getHint());
    putField('P', position > 0 ? Integer.toString(position) : null);
    putField('W', position > 0 || source == null ? null : source.toString());
    putByte(0).endMessage();
  }

  void writeNotice(Notice notice) {
    beginReport('N', "WARNING", notice.sqlState().getCode(), notice.message());
    putField('D', notice.details().isEmpty() ? null : String.join("\n", notice.details()));
    putByte(0).endMessage();
  }

  private void beginReport(char type, String severity, String sqlState, String message) {
    beginMessage(type);
    putField('S', severity);
    putField('V', severity);
    putField('C', sqlState);
    putField('M', message);
  }

  private void putField(char code, @Nullable String value) {
    if (value != null) {
      putByte(code).putString(value);
    }
  }
}
