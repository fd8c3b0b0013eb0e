package dev.setwise.server.pgwire;

import dev.setwise.adapters.pgformat.BinaryFieldEncoder;
import dev.setwise.core.catalog.PgType;
import dev.setwise.core.type.DataType;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the rows of COPY's binary format, and converts their values to text. */
final class CopyBinaryReader {
  private final CopyInput input;
  private final int[] oids;
  private final ZoneId zone;
  private final int maxRowBytes;
  private boolean isHeaderRead;

  CopyBinaryReader(CopyInput input, List<DataType> types, ZoneId zone, int maxRowBytes) {
    this.input = input;
    this.oids = types.stream().mapToInt(PgType::getOid).toArray();
    this.zone = zone;
    this.maxRowBytes = maxRowBytes;
  }

  /** Returns the fields of the next row, or null at the end. */
  @Nullable List<@Nullable String> readRow() {
    if (!isHeaderRead) {
      readHeader();
    }
    int fieldCount = input.peekByte() < 0 ? -1 : input.readBytes(2).getShort();
    if (fieldCount == -1) {
      input.checkAtEnd();
      return null;
    } else if (fieldCount != oids.length) {
      throw CopyInput.createFormatError(
          "the row has " + fieldCount + " fields, expected " + oids.length);
    }
    List<@Nullable String> fields = new ArrayList<>();
    int remainingBytes = maxRowBytes;
    for (int oid : oids) {
      int length = input.readBytes(4).getInt();
      fields.add(
          length == -1
              ? null
              : ValueDecoder.convertBinaryToText(readBytes(length, remainingBytes), oid, zone));
      remainingBytes -= length;
    }
    return fields;
  }

  private void readHeader() {
    String signature = BinaryFieldEncoder.COPY_SIGNATURE;
    if (!input.readBytes(signature.length()).equals(StandardCharsets.ISO_8859_1.encode(signature))
        || input.readBytes(4).getInt() >>> 16 != 0) {
      throw CopyInput.createFormatError("the binary header is not recognized");
    }
    readBytes(input.readBytes(4).getInt(), maxRowBytes);
    isHeaderRead = true;
  }

  private ByteBuffer readBytes(int length, int maxLength) {
    if (length < 0 || length > maxLength) {
      throw CopyInput.createFormatError(
          "invalid field length " + length + ": a row can have at most " + maxRowBytes + " bytes");
    }
    return input.readBytes(length);
  }
}
