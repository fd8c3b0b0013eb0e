package dev.setwise.adapters.file;

import java.util.List;

/** The number and date-time parsers for one scan of a file, configured from its options. */
final class CellParsers {
  /** The parser for numbers of a typed format (JSON or XLSX). */
  final NumberParser nativeNumberParser = new NumberParser('.', "");

  final NumberParser decimalPointParser;
  final NumberParser decimalCommaParser;
  final DateTimeParser dateTimeParser;

  /** The {@link CandidateTypes} bits that the file options permit. */
  final int allowedTypes;

  private final List<String> nullMarkers;
  private final boolean hasNullMarkers;

  CellParsers(FileOptions options) {
    decimalPointParser = new NumberParser('.', options.thousands());
    decimalCommaParser = new NumberParser(',', options.thousands());
    dateTimeParser = new DateTimeParser(options.dateFormat());
    nullMarkers = options.nullMarkers();
    hasNullMarkers = !nullMarkers.isEmpty();
    int numberFormat =
        options.hasDecimalComma() ? CandidateTypes.DECIMAL_COMMA : CandidateTypes.DECIMAL_POINT;
    allowedTypes =
        CandidateTypes.BOOLEAN
            | CandidateTypes.TIME
            | (options.getDecimalSeparator() == null ? CandidateTypes.NUMBER : numberFormat)
            | (options.dateFormat() == null
                ? CandidateTypes.DATE
                : options.dateFormat().getFieldOrder());
  }

  /**
   * Returns whether the cell is NULL even in a text column. A quoted NULL marker is literal text.
   */
  boolean isNull(RecordBuffer row, int cellIndex) {
    byte tag = row.getTag(cellIndex);
    return tag == RecordBuffer.NULL || (tag != RecordBuffer.QUOTED && isNullMarker(row, cellIndex));
  }

  boolean isNullMarker(RecordBuffer row, int cellIndex) {
    return hasNullMarkers && row.matchesAny(cellIndex, nullMarkers);
  }

  /** Returns 1 for true, 0 for false, and -1 for any other text. */
  static int parseBoolean(char[] text, int from, int to) {
    String keyword = to - from == 4 ? "true" : "false";
    if (to - from != keyword.length()) {
      return -1;
    }
    for (int i = 0; i < keyword.length(); i++) {
      if (Character.toLowerCase(text[from + i]) != keyword.charAt(i)) {
        return -1;
      }
    }
    return keyword.length() == 4 ? 1 : 0;
  }
}
