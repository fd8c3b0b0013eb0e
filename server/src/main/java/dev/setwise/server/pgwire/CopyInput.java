package dev.setwise.server.pgwire;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.nio.ByteBuffer;
import java.util.function.Supplier;

/** The bytes of a client's CopyData messages, which may end anywhere within a row. */
final class CopyInput {
  private final Supplier<FrontendMessage> messages;
  private ByteBuffer data = ByteBuffer.allocate(0);
  private boolean isDone;

  CopyInput(Supplier<FrontendMessage> messages) {
    this.messages = messages;
  }

  /** Returns the next byte without consuming it, or -1 after CopyDone. */
  int peekByte() {
    while (!data.hasRemaining() && !isDone) {
      FrontendMessage message = messages.get();
      switch (message.type()) {
        case 'd' -> data = message.body();
        case 'c' -> isDone = true;
        case 'f' ->
            throw new SetwiseException(
                SqlState.QUERY_CANCELED, "COPY from stdin failed: " + message.readString());
        case 'H', 'S' -> {
          // A client sends these after Execute without knowing that its statement is a COPY.
        }
        default ->
            throw message.createFormatError(
                "the message type " + (int) message.type() + " during COPY FROM STDIN");
      }
    }
    return isDone ? -1 : Byte.toUnsignedInt(data.get(data.position()));
  }

  int readByte() {
    int value = peekByte();
    if (value >= 0) {
      data.get();
    }
    return value;
  }

  ByteBuffer readBytes(int length) {
    ByteBuffer bytes = ByteBuffer.allocate(length);
    while (bytes.hasRemaining()) {
      int value = readByte();
      if (value < 0) {
        throw createFormatError("unexpected end of data");
      }
      bytes.put((byte) value);
    }
    return bytes.flip();
  }

  /** Fails if data follows the end marker, because those rows would be lost. */
  void checkAtEnd() {
    if (peekByte() >= 0) {
      throw createFormatError("data follows the end-of-data marker");
    }
  }

  static SetwiseException createFormatError(String problem) {
    return new SetwiseException(SqlState.BAD_COPY_FILE_FORMAT, problem);
  }
}
