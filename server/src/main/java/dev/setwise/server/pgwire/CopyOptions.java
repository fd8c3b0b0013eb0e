package dev.setwise.server.pgwire;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/**
 * The options of COPY.
 *
 * @param forcedColumns for each of the options force_quote, force_not_null and force_null that is
 *     given, its column names or {@code *}
 */
record CopyOptions(
    Format format,
    char delimiter,
    String nullText,
    Header header,
    char quote,
    char escape,
    Map<String, List<String>> forcedColumns) {
  enum Format {
    TEXT,
    CSV,
    BINARY
  }

  /** Whether there is a header line. MATCH also verifies its names. */
  enum Header {
    ABSENT,
    PRESENT,
    MATCH
  }

  /** Returns, for each of {@code columnNames}, whether {@code option} lists it. */
  boolean[] findForcedColumns(String option, List<String> columnNames) {
    boolean[] isForced = new boolean[columnNames.size()];
    for (String name : forcedColumns.getOrDefault(option, List.of())) {
      if (name.equals("*")) {
        Arrays.fill(isForced, true);
      } else if (columnNames.contains(name)) {
        isForced[columnNames.indexOf(name)] = true;
      } else {
        throw new SetwiseException(
            SqlState.INVALID_COLUMN_REFERENCE,
            option + " column \"" + name + "\" is not referenced by COPY");
      }
    }
    return isForced;
  }

  /** Writes CopyInResponse or CopyOutResponse. */
  void writeResponse(MessageWriter writer, char type, int columnCount) {
    int formatCode = format == Format.BINARY ? 1 : 0;
    writer.beginMessage(type).putByte(formatCode).putShort(columnCount);
    for (int i = 0; i < columnCount; i++) {
      writer.putShort(formatCode);
    }
    writer.endMessage();
  }
}
