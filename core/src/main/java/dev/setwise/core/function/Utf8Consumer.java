package dev.setwise.core.function;

import java.nio.charset.StandardCharsets;

/** Receives a text value as a range of UTF-8 bytes, which is valid only during the call. */
public interface Utf8Consumer {
  void acceptBytes(byte[] bytes, int offset, int length);

  default void acceptText(String text) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    acceptBytes(bytes, 0, bytes.length);
  }
}
