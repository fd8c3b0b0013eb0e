package dev.setwise.server.pgwire;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.util.Collections;
import java.util.List;

/**
 * The columns of a result.
 *
 * @param binaryFormats whether each column is sent in binary. As in the protocol, none means text,
 *     and one applies to every column.
 */
record ResultColumns(List<String> names, List<DataType> types, List<Boolean> binaryFormats) {
  static ResultColumns ofText(List<String> names) {
    return new ResultColumns(names, Collections.nCopies(names.size(), DataType.TEXT), List.of());
  }

  boolean isBinary(int index) {
    return isBinary(binaryFormats, index);
  }

  static boolean isBinary(List<Boolean> formats, int index) {
    return !formats.isEmpty() && formats.get(formats.size() == 1 ? 0 : index);
  }

  ResultColumns withFormats(List<Boolean> formats) {
    checkFormatCount(formats, names.size(), "result columns");
    return new ResultColumns(names, types, formats);
  }

  static void checkFormatCount(List<Boolean> formats, int valueCount, String valueKind) {
    if (formats.size() > 1 && formats.size() != valueCount) {
      throw new SetwiseException(
          SqlState.PROTOCOL_VIOLATION,
          "bind message has " + formats.size() + " formats for " + valueCount + " " + valueKind);
    }
  }
}
