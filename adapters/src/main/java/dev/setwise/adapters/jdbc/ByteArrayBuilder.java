package dev.setwise.adapters.jdbc;

import com.google.common.math.LongMath;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.util.Arrays;

/** A growable byte buffer into which a bulk load encodes rows. Numbers are big-endian. */
public final class ByteArrayBuilder {
  private byte[] array = new byte[1 << 14];
  private int size;

  public byte[] getArray() {
    return array;
  }

  public int getSize() {
    return size;
  }

  public void clearBytes() {
    size = 0;
  }

  /** Discards the bytes from offset {@code newSize} on. */
  public void truncateBytes(int newSize) {
    size = newSize;
  }

  /** Overwrites the four bytes at {@code offset} with {@code value}. */
  public void setInt(int offset, int value) {
    for (int i = 0; i < Integer.BYTES; i++) {
      array[offset + i] = (byte) (value >> (24 - 8 * i));
    }
  }

  private void ensureCapacity(int additionalBytes) {
    if (array.length - size < additionalBytes) {
      array =
          Arrays.copyOf(array, Math.max(array.length * 2, Math.addExact(size, additionalBytes)));
    }
  }

  public void putBytes(int value) {
    ensureCapacity(1);
    array[size++] = (byte) value;
  }

  public void putBytes(byte[] bytes) {
    ensureCapacity(bytes.length);
    System.arraycopy(bytes, 0, array, size, bytes.length);
    size += bytes.length;
  }

  /** Appends the low {@code width} bytes of {@code value}. */
  public void putNumber(long value, int width) {
    ensureCapacity(width);
    for (int shift = 8 * (width - 1); shift >= 0; shift -= 8) {
      array[size++] = (byte) (value >> shift);
    }
  }

  /** Appends the non-negative {@code value} in decimal digits, zero-padded to {@code width}. */
  public void putDigits(long value, int width) {
    int length = 1;
    for (long remainder = value / 10; remainder > 0; remainder /= 10) {
      length++;
    }
    length = Math.max(length, width);
    ensureCapacity(length);
    long remainder = value;
    for (int i = size + length - 1; i >= size; i--) {
      array[i] = (byte) ('0' + remainder % 10);
      remainder /= 10;
    }
    size += length;
  }

  public void putDecimal(long unscaled, int scale) {
    if (unscaled == Long.MIN_VALUE) {
      putEscapedText(Long.toString(unscaled));
      return;
    }
    if (unscaled < 0) {
      putBytes('-');
    }
    long unit = LongMath.pow(10, scale);
    putDigits(Math.abs(unscaled) / unit, 1);
    if (scale > 0) {
      putBytes('.');
      putDigits(Math.abs(unscaled) % unit, scale);
    }
  }

  /** Appends a date of the years 1 to 9999 in ISO format. */
  public void putDate(long epochDay) {
    LocalDate date = LocalDate.ofEpochDay(epochDay);
    putDigits(date.getYear(), 4);
    putBytes('-');
    putDigits(date.getMonthValue(), 2);
    putBytes('-');
    putDigits(date.getDayOfMonth(), 2);
  }

  /** Appends a time of day, without trailing zeros in its fraction. */
  public void putTime(long micros) {
    long seconds = micros / 1_000_000;
    putDigits(seconds / 3600, 2);
    putBytes(':');
    putDigits(seconds / 60 % 60, 2);
    putBytes(':');
    putDigits(seconds % 60, 2);
    if (micros % 1_000_000 != 0) {
      putBytes('.');
      putDigits(micros % 1_000_000, 6);
      while (array[size - 1] == '0') {
        size--;
      }
    }
  }

  /** Appends {@code text} as a tab-separated field, escaped as both COPY and LOAD DATA require. */
  public void putEscapedText(String text) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    ensureCapacity(Math.multiplyExact(bytes.length, 2));
    for (byte b : bytes) {
      int escape =
          switch (b) {
            case '\\' -> '\\';
            case '\t' -> 't';
            case '\n' -> 'n';
            case '\r' -> 'r';
            default -> 0;
          };
      if (escape != 0) {
        array[size++] = '\\';
      }
      array[size++] = escape == 0 ? b : (byte) escape;
    }
  }
}
