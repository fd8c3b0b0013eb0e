package dev.setwise.server.pgwire;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One message from a client. Reading past its end is error 08P01. */
record FrontendMessage(char type, ByteBuffer body) {
  int readByte() {
    return Byte.toUnsignedInt(readBytes(1).get());
  }

  int readUnsignedShort() {
    return Short.toUnsignedInt(readBytes(2).getShort());
  }

  int readInt() {
    return readBytes(4).getInt();
  }

  /** Returns a view of the next {@code length} bytes. */
  ByteBuffer readBytes(int length) {
    if (length < 0 || length > body.remaining()) {
      throw createFormatError(
          "a field of " + length + " bytes, where " + body.remaining() + " remain");
    }
    ByteBuffer bytes = body.slice(body.position(), length);
    body.position(body.position() + length);
    return bytes;
  }

  /** Reads a length and that many bytes. Returns null for the length -1. */
  @Nullable ByteBuffer readValue() {
    int length = readInt();
    return length == -1 ? null : readBytes(length);
  }

  String readString() {
    for (int end = body.position(); end < body.limit(); end++) {
      if (body.get(end) == 0) {
        String text = decodeText(readBytes(end - body.position()));
        body.get();
        return text;
      }
    }
    throw createFormatError("a string without a terminator");
  }

  /** Reads a count, and that many format codes. Each is true for binary. */
  List<Boolean> readFormats() {
    List<Boolean> formats = new ArrayList<>();
    for (int remaining = readUnsignedShort(); remaining > 0; remaining--) {
      int code = readUnsignedShort();
      if (code > 1) {
        throw createFormatError("the format code " + code);
      }
      formats.add(code == 1);
    }
    return formats;
  }

  void checkFullyRead() {
    if (body.hasRemaining()) {
      throw createFormatError(body.remaining() + " bytes after the last field");
    }
  }

  SetwiseException createFormatError(String problem) {
    return new SetwiseException(SqlState.PROTOCOL_VIOLATION, "invalid message format: " + problem);
  }

  static String decodeText(ByteBuffer bytes) {
    try {
      return StandardCharsets.UTF_8.newDecoder().decode(bytes).toString();
    } catch (CharacterCodingException e) {
      throw new SetwiseException(
          SqlState.CHARACTER_NOT_IN_REPERTOIRE,
          "invalid byte sequence for encoding \"UTF8\" at byte " + (bytes.position() + 1),
          e);
    }
  }
}
