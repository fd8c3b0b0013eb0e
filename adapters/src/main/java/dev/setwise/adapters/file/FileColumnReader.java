package dev.setwise.adapters.file;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;

/** Converts the cells of one column to values of the column's type. */
final class FileColumnReader {
  private final FileSummary file;
  private final FileSummary.FileField field;
  private final DataType type;
  private final int valueFormat;
  private final CellParsers parsers;
  private final boolean isRawText;

  FileColumnReader(
      FileSummary file, TextTableProfiler.ColumnSource source, DataType type, CellParsers parsers) {
    this.file = file;
    this.field = source.field();
    this.type = type;
    this.valueFormat = source.candidateTypes();
    this.parsers = parsers;
    this.isRawText = type.isUnlimitedText();
  }

  /** Throws if the format of the column's values is ambiguous in {@code file}. */
  static void checkUnambiguous(FileSummary file, TextTableProfiler.ColumnSource source) {
    ColumnTypeInference.AmbiguousValue ambiguity = source.field().inference().ambiguity;
    if (ambiguity == null || !source.isAmbiguous()) {
      return;
    }
    boolean isDate = (source.candidateTypes() & CandidateTypes.DATE) != 0;
    String problem =
        (FileErrors.quoteValue(ambiguity.value()) + " in column \"" + source.field().name() + "\"")
            + (" is ambiguous; set the file option " + (isDate ? "date_format" : "decimal"));
    throw FileErrors.createErrorAtLine(
            isDate ? SqlState.INVALID_DATETIME_FORMAT : SqlState.INVALID_TEXT_REPRESENTATION,
            file.file().name(),
            ambiguity.line(),
            problem)
        .withHint(
            (isDate
                    ? "No date in the column determines the order of day and month."
                    : "The value may contain a decimal separator or a thousands separator.")
                + (" Under the server, write files: {\"" + file.file().name() + "\": {")
                + (isDate
                    ? "date_format: DD/MM/YYYY}} or MM/DD/YYYY."
                    : "decimal: \",\"}} or \".\"."));
  }

  void readValue(RecordBuffer row, ColumnVector vector, int rowIndex) {
    int cellIndex = field.cellIndex();
    if (parsers.isNull(row, cellIndex)) {
      vector.setNull(rowIndex);
      return;
    }
    if (isRawText) {
      vector.setObject(rowIndex, row.getText(cellIndex));
      return;
    }
    int start = row.getTrimmedStart(cellIndex);
    int end = row.getTrimmedEnd(cellIndex, start);
    try {
      if (type.kind().isText() || type.kind() == TypeKind.OTHER) {
        vector.setObject(
            rowIndex, ScalarValues.parseValue(row.getText(cellIndex), type, file.zone()));
      } else if (start == end || parsers.isNullMarker(row, cellIndex)) {
        vector.setNull(rowIndex);
      } else if (!readCommonFormat(row, start, end, vector, rowIndex)) {
        vector.setObject(
            rowIndex,
            ScalarValues.parseValue(new String(row.chars, start, end - start), type, file.zone()));
      }
    } catch (SetwiseException e) {
      String problem = "column \"" + field.name() + "\": " + e.getMessage();
      throw FileErrors.createErrorAtLine(e.getState(), file.file().name(), row.line, problem)
          .withHint("The file option null lists the strings that represent NULL.");
    }
  }

  /**
   * Reads the cell as JSON text. A cell of a non-JSON file is assumed to contain JSON text already.
   */
  void readJson(RecordBuffer row, ColumnVector vector, int rowIndex) {
    int cellIndex = field.cellIndex();
    if (file.layout() == null
        && row.getTag(cellIndex) == RecordBuffer.STRING
        && !parsers.isNull(row, cellIndex)) {
      vector.setObject(
          rowIndex,
          '"'
              + new String(JsonStringEncoder.getInstance().quoteAsString(row.getText(cellIndex)))
              + '"');
    } else {
      readValue(row, vector, rowIndex);
    }
  }

  /**
   * Parses the formats that type inference recognizes. Returns false for other text, which the
   * caller parses by PostgreSQL's input rules.
   */
  private boolean readCommonFormat(
      RecordBuffer row, int start, int end, ColumnVector vector, int rowIndex) {
    if ((valueFormat & CandidateTypes.NUMBER) != 0) {
      NumberParser numberParser =
          row.getTag(field.cellIndex()) == RecordBuffer.NUMBER
              ? parsers.nativeNumberParser
              : valueFormat == CandidateTypes.DECIMAL_COMMA
                  ? parsers.decimalCommaParser
                  : parsers.decimalPointParser;
      if (numberParser.parseNumber(row.chars, start, end)) {
        storeNumber(numberParser, vector, rowIndex);
        return true;
      }
      return false;
    }
    if (valueFormat == CandidateTypes.BOOLEAN) {
      int booleanValue = CellParsers.parseBoolean(row.chars, start, end);
      vector.setLong(rowIndex, booleanValue);
      return booleanValue >= 0;
    }
    if (valueFormat == CandidateTypes.TEXT) {
      return false;
    }
    int matchingFormats = parsers.dateTimeParser.parseDateTime(row.chars, start, end);
    if ((matchingFormats & valueFormat) != 0) {
      vector.setLong(rowIndex, packDateTime(parsers.dateTimeParser));
      return true;
    }
    // PostgreSQL's input rules would parse the month first, regardless of the column's field order.
    String text = new String(row.chars, start, end - start);
    if (valueFormat != CandidateTypes.TIME && text.matches("\\d{1,2}[-/.]\\d.*")) {
      throw new SetwiseException(
          SqlState.INVALID_DATETIME_FORMAT,
          FileErrors.quoteValue(text) + " is not a date of the column's date_format");
    }
    return false;
  }

  private void storeNumber(NumberParser numberParser, ColumnVector vector, int rowIndex) {
    int scaleDifference = type.scale() - numberParser.scale;
    boolean fits =
        type.kind() == TypeKind.BIGINT
            || (type.kind() == TypeKind.DECIMAL
                && numberParser.integerDigits + type.scale() <= type.precision());
    if (fits && vector.isPacked() && numberParser.bigValue == null && scaleDifference >= 0) {
      vector.setLong(rowIndex, numberParser.unscaled * NumberParser.POWERS_OF_TEN[scaleDifference]);
    } else if (type.kind().isInteger()) {
      String digits = numberParser.getValue().stripTrailingZeros().toPlainString();
      vector.setObject(rowIndex, ScalarValues.parseValue(digits, type, file.zone()));
    } else {
      vector.setObject(
          rowIndex,
          ScalarValues.castValue(numberParser.getValue(), DataType.NUMERIC, type, file.zone()));
    }
  }

  private long packDateTime(DateTimeParser dateTimeParser) {
    if (type.kind() == TypeKind.TIME) {
      return Math.min(dateTimeParser.micros, DateTimeParser.MICROS_PER_DAY - 1);
    }
    if (type.kind() == TypeKind.DATE) {
      return dateTimeParser.getEpochDay(valueFormat);
    }
    long localMicros =
        dateTimeParser.getEpochDay(valueFormat) * DateTimeParser.MICROS_PER_DAY
            + dateTimeParser.micros;
    if (type.kind() == TypeKind.TIMESTAMP) {
      return localMicros;
    }
    if (dateTimeParser.hasOffset) {
      return localMicros - dateTimeParser.offsetSeconds * DateTimeParser.MICROS_PER_SECOND;
    }
    Object time = ColumnVector.unpackValue(localMicros, DataType.TIMESTAMP);
    return ColumnVector.packValue(
        ScalarValues.castValue(time, DataType.TIMESTAMP, type, file.zone()), type);
  }
}
