package dev.setwise.adapters.file;

import dev.setwise.core.type.DataType;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Candidate types, precision, scale and statistics inferred from every value of one column of one
 * file.
 */
final class ColumnTypeInference {
  /** The first value that two candidate formats parse to different results. */
  record AmbiguousValue(long line, String value) {}

  /** Returns the range of the values under the candidate format {@code numberFormat}. */
  static final class ValueRange {
    int integerDigits;
    int scale;
    boolean exceedsLong;
    double min = Double.POSITIVE_INFINITY;
    double max = Double.NEGATIVE_INFINITY;
    double sum;

    private void addCell(NumberParser number) {
      integerDigits = Math.max(integerDigits, number.integerDigits);
      scale = Math.max(scale, number.scale);
      exceedsLong |=
          number.bigValue != null && number.bigValue.unscaledValue().bitLength() >= Long.SIZE;
      addCell(number.toDouble());
    }

    private void addCell(double value) {
      min = value < min ? value : min;
      max = value > max ? value : max;
      sum += value;
    }

    void addCell(ValueRange other) {
      integerDigits = Math.max(integerDigits, other.integerDigits);
      scale = Math.max(scale, other.scale);
      exceedsLong |= other.exceedsLong;
      min = Math.min(min, other.min);
      max = Math.max(max, other.max);
      sum += other.sum;
    }
  }

  final @Nullable DataType declaredType;

  /** The number of non-NULL cells. */
  long nonNullCount;

  /** The number of cells that are neither NULL nor blank. */
  long nonBlankCount;

  /** The line of the first value that is valid only as text. */
  long firstTextLine;

  /** The line of the first time with nonzero digits beyond microseconds, or 0. */
  long submicrosecondLine;

  long characterCount;
  double distinctCount;
  int candidateTypes;
  @Nullable AmbiguousValue ambiguity;
  boolean hasComma;
  boolean hasDot;
  boolean hasNonFinite;
  boolean hasTime;
  boolean hasOffset;

  private final ValueRange plainRange = new ValueRange();
  private final ValueRange decimalPointRange = new ValueRange();
  private final ValueRange decimalCommaRange = new ValueRange();
  private final ValueRange epochDayRange = new ValueRange();
  private @Nullable DistinctCounter counter = new DistinctCounter();
  long stringCount;

  /** The number of JSON objects and arrays. */
  long nestedCount;

  private long ipAddressCount;
  private long numberCount;

  ColumnTypeInference(@Nullable DataType declaredType, CellParsers parsers) {
    this.declaredType = declaredType;
    this.candidateTypes =
        parsers.allowedTypes
            & (declaredType == null ? CandidateTypes.ANY : CandidateTypes.of(declaredType));
  }

  /** Returns an inference without values that starts from the current candidate types. */
  ColumnTypeInference createFork(CellParsers parsers) {
    ColumnTypeInference fork = new ColumnTypeInference(declaredType, parsers);
    fork.candidateTypes = candidateTypes;
    return fork;
  }

  /** Adds the values of {@code fork}, which follow those added so far and narrowed no candidate. */
  void mergeFork(ColumnTypeInference fork) {
    nonNullCount += fork.nonNullCount;
    nonBlankCount += fork.nonBlankCount;
    characterCount += fork.characterCount;
    stringCount += fork.stringCount;
    nestedCount += fork.nestedCount;
    ipAddressCount += fork.ipAddressCount;
    numberCount += fork.numberCount;
    submicrosecondLine = submicrosecondLine != 0 ? submicrosecondLine : fork.submicrosecondLine;
    ambiguity = ambiguity != null ? ambiguity : fork.ambiguity;
    hasComma |= fork.hasComma;
    hasDot |= fork.hasDot;
    hasNonFinite |= fork.hasNonFinite;
    hasTime |= fork.hasTime;
    hasOffset |= fork.hasOffset;
    plainRange.addCell(fork.plainRange);
    decimalPointRange.addCell(fork.decimalPointRange);
    decimalCommaRange.addCell(fork.decimalCommaRange);
    epochDayRange.addCell(fork.epochDayRange);
    Objects.requireNonNull(counter).addAll(Objects.requireNonNull(fork.counter));
  }

  /**
   * Adds the cell at {@code cellIndex}. Returns false if it contains a NUL character, which no
   * site's text type supports.
   */
  boolean addCell(RecordBuffer row, int cellIndex, CellParsers parsers) {
    if (parsers.isNull(row, cellIndex)) {
      return true;
    }
    char[] text = row.chars;
    int start = row.getStart(cellIndex);
    int end = row.getEnd(cellIndex);
    long hash = 0;
    for (int i = start; i < end; i++) {
      if (text[i] == 0) {
        return false;
      }
      hash = hash * 0x100000001b3L + text[i];
    }
    Objects.requireNonNull(counter).addHash(hash);
    nonNullCount++;
    characterCount += end - start;
    int from = row.getTrimmedStart(cellIndex);
    int to = row.getTrimmedEnd(cellIndex, from);
    if (from < to && !parsers.isNullMarker(row, cellIndex)) {
      nonBlankCount++;
      byte tag = row.getTag(cellIndex);
      stringCount += tag == RecordBuffer.STRING ? 1 : 0;
      nestedCount += tag == RecordBuffer.NESTED ? 1 : 0;
      if (candidateTypes != CandidateTypes.TEXT
          && !addCanonicalValue(text, from, to, tag, parsers)) {
        narrowCandidates(row, cellIndex, from, to, parsers);
      }
    }
    return true;
  }

  /**
   * Adds a plain number or an ISO date that leaves the candidates as they are, as most values do.
   * Returns false for any other value.
   */
  private boolean addCanonicalValue(char[] text, int from, int to, byte tag, CellParsers parsers) {
    if (candidateTypes == CandidateTypes.DATE) {
      boolean isDate = parsers.dateTimeParser.parseIsoDate(text, from, to);
      if (isDate) {
        epochDayRange.addCell((double) parsers.dateTimeParser.getEpochDay(CandidateTypes.DATE));
      }
      return isDate;
    }
    NumberParser number = parsers.nativeNumberParser;
    if ((candidateTypes & ~CandidateTypes.NUMBER) != 0
        || !number.parseCanonicalNumber(text, from, to)) {
      return false;
    } else if (number.isPlainInteger || tag == RecordBuffer.NUMBER) {
      plainRange.addCell(number);
    } else if (candidateTypes == CandidateTypes.DECIMAL_POINT) {
      decimalPointRange.addCell(number);
      hasDot = true;
    } else {
      return false;
    }
    numberCount++;
    return true;
  }

  private void narrowCandidates(
      RecordBuffer row, int cellIndex, int from, int to, CellParsers parsers) {
    char[] text = row.chars;
    int matchingTypes = 0;
    boolean ambiguous = false;
    if ((candidateTypes & CandidateTypes.NUMBER) != 0) {
      boolean isNativeNumber = row.getTag(cellIndex) == RecordBuffer.NUMBER;
      NumberParser primaryParser =
          isNativeNumber ? parsers.nativeNumberParser : parsers.decimalPointParser;
      boolean isNumber = isNumber(primaryParser, text, from, to, isNativeNumber);
      if (isNumber && (primaryParser.isPlainInteger || isNativeNumber)) {
        matchingTypes = CandidateTypes.NUMBER;
        plainRange.addCell(primaryParser);
      } else if (!isNativeNumber) {
        matchingTypes = scanSeparatedNumber(isNumber, text, from, to, parsers) & candidateTypes;
        ambiguous = matchingTypes == CandidateTypes.NUMBER;
      }
      numberCount += matchingTypes != 0 ? 1 : 0;
      if (matchingTypes == 0 && NumberParser.isNonFinite(text, from, to)) {
        matchingTypes = CandidateTypes.NUMBER;
        hasNonFinite = true;
      }
    }
    if ((candidateTypes & (CandidateTypes.DATE | CandidateTypes.TIME)) != 0) {
      DateTimeParser dateTimeParser = parsers.dateTimeParser;
      int dateFormats = dateTimeParser.parseDateTime(text, from, to) & candidateTypes;
      matchingTypes |= dateFormats;
      if (dateTimeParser.hasSubmicroseconds && submicrosecondLine == 0) {
        submicrosecondLine = row.line;
      }
      if ((dateFormats & CandidateTypes.DATE) != 0) {
        hasTime |= dateTimeParser.hasTime;
        hasOffset |= dateTimeParser.hasOffset;
        ambiguous =
            Integer.bitCount(dateFormats) > 1 && dateTimeParser.hasDifferentDays(dateFormats);
        epochDayRange.addCell((double) dateTimeParser.getEpochDay(dateFormats));
      }
    }
    if ((candidateTypes & CandidateTypes.BOOLEAN) != 0
        && CellParsers.parseBoolean(text, from, to) >= 0) {
      matchingTypes |= CandidateTypes.BOOLEAN;
    }
    if (ambiguous && ambiguity == null) {
      ambiguity = new AmbiguousValue(row.line, new String(text, from, to - from));
    }
    // A value that is invalid for the declared type raises an error when it is read.
    if (declaredType == null || (candidateTypes & matchingTypes) != 0) {
      candidateTypes &= matchingTypes;
      firstTextLine = candidateTypes == CandidateTypes.TEXT ? row.line : 0;
    }
  }

  private boolean isNumber(
      NumberParser scanner, char[] text, int from, int to, boolean isNativeNumber) {
    return scanner.parseNumber(text, from, to)
        && (!scanner.isIdentifierLike
            || declaredType != null
            || (isNativeNumber && text[from] != '0'));
  }

  private int scanSeparatedNumber(
      boolean matchesDecimalPoint, char[] text, int from, int to, CellParsers parsers) {
    boolean matchesDecimalComma =
        (candidateTypes & CandidateTypes.DECIMAL_COMMA) != 0
            && isNumber(parsers.decimalCommaParser, text, from, to, false);
    if (matchesDecimalPoint) {
      decimalPointRange.addCell(parsers.decimalPointParser);
    }
    if (matchesDecimalComma) {
      decimalCommaRange.addCell(parsers.decimalCommaParser);
      ipAddressCount +=
          parsers.decimalCommaParser.groupingSeparatorCount == 3
                  && parsers.decimalCommaParser.scale == 0
              ? 1
              : 0;
    }
    for (int i = from; i < to; i++) {
      hasComma |= text[i] == ',';
      hasDot |= text[i] == '.';
    }
    return (matchesDecimalPoint ? CandidateTypes.DECIMAL_POINT : 0)
        | (matchesDecimalComma ? CandidateTypes.DECIMAL_COMMA : 0);
  }

  /** Completes the inference with the rules that require all values of the column. */
  void finishInference(FileOptions options, @Nullable TableLayout layout) {
    distinctCount =
        Math.min(Objects.requireNonNull(counter).estimateCount(), (double) nonNullCount);
    counter = null;
    if (declaredType != null || nonBlankCount == 0) {
      return;
    }
    // A spreadsheet stores numbers as text if their decimal comma does not match its locale.
    if (stringCount == nonBlankCount && !(layout != null && hasComma)) {
      candidateTypes &= CandidateTypes.DATE | CandidateTypes.TIME;
    }
    boolean semicolonDelimited = layout != null && layout.hasSemicolons();
    // Without commas, points are grouping separators only in a semicolon-delimited file, and never
    // in IP addresses such as 192.168.100.200.
    boolean hasOnlyGroupingPoints =
        (candidateTypes & CandidateTypes.NUMBER) == CandidateTypes.DECIMAL_COMMA
            && !hasComma
            && options.getDecimalSeparator() == null;
    if (numberCount == 0
        || (hasOnlyGroupingPoints && (!semicolonDelimited || ipAddressCount == nonBlankCount))) {
      candidateTypes &= ~CandidateTypes.NUMBER;
    }
  }

  /** Returns the range of the values under the candidate format {@code numberFormat}. */
  ValueRange getRange(int numberFormat) {
    ValueRange range = new ValueRange();
    if ((numberFormat & CandidateTypes.NUMBER) != 0) {
      range.addCell(plainRange);
      range.addCell(
          numberFormat == CandidateTypes.DECIMAL_COMMA ? decimalCommaRange : decimalPointRange);
    } else if ((numberFormat & CandidateTypes.DATE) != 0) {
      range.addCell(epochDayRange);
    }
    return range;
  }
}
