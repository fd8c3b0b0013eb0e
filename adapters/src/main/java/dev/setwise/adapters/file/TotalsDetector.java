package dev.setwise.adapters.file;

import dev.setwise.spi.SetwiseException;
import java.nio.CharBuffer;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Detects summary rows during the scan that infers column types. A row is skipped only if it cannot
 * be data. An ambiguous row is an error, because either choice can make every sum wrong.
 */
final class TotalsDetector {
  /**
   * Matches a totals label. Group 1 is the keyword and group 2 is a suffix. The bare keyword, or
   * the keyword with a suffix, may also be a name.
   */
  private static final Pattern LABEL =
      Pattern.compile(
          "(?iu)(?:grand |sub[- ]?)?(totals?|sum|(?:gesamt|zwischen)?summe|gesamt(?:ergebnis)?"
              + "|totaal|totale|totaux|totalt|summa|suma|razem|(?:genel )?toplam|итого|合计|合計)"
              + "(?: général| general)?( \\S.*?)?\\s*:?");

  /** The first letters of {@link #LABEL}, which let most rows skip the regular expression match. */
  private static final String LABEL_INITIALS = "GgRrSsTtZzИи合";

  /** The minimum number of rows that a subtotal sums. */
  private static final int ROWS_BEFORE_TOTALS = 2;

  private static final int MAX_LABEL_LENGTH = 24;
  private static final Pattern STATISTIC =
      Pattern.compile("(?iu)(?:average|avg|mean|mittelwert|durchschnitt|moyenne)\\s*:?");
  private static final Pattern NOTE = Pattern.compile("(?s)\\p{L}[\\p{L} ]*: .*|[#*©].* .*");

  /** The relative error within which a value may be a rounded or outdated sum. */
  private static final double SUM_TOLERANCE = 0.1;

  /** The larger relative error that is accepted in a row with a label such as "Total". */
  private static final double LABELLED_SUM_TOLERANCE = 0.25;

  /**
   * Matches a currency amount or percentage, which is read as text and so has no sum to compare.
   */
  private static final Pattern AMOUNT = Pattern.compile("(?=.*\\d).*[\\p{Sc}%].*");

  /** Matches three significant digits, which rarely equal a sum by chance. */
  private static final Pattern SIGNIFICANT = Pattern.compile(".*[1-9]\\D*\\d.*[1-9].*");

  /** The classification of a table's last row. */
  enum RowKind {
    DATA,
    /** Data, although it has a label such as "Total". */
    LABELLED_DATA,
    TOTALS
  }

  private enum SumMatch {
    NONE,
    APPROXIMATE,
    EXACT
  }

  private final SourceFile file;
  private final List<ColumnTypeInference> columns;
  private final CellParsers parsers;
  private final Matcher label = LABEL.matcher("");
  private boolean foundLabel;
  private boolean labelPrecedesFork;
  private long subtotalLine;
  private long previousLine;
  private boolean afterBlankLine;
  private long rowCount;

  /**
   * Creates a detector over the caller's mutable {@code columns}, to which each row is added before
   * {@link #addRow} is called.
   */
  TotalsDetector(SourceFile file, List<ColumnTypeInference> columns, CellParsers parsers) {
    this.file = file;
    this.columns = columns;
    this.parsers = parsers;
  }

  /** Prepares this detector for a block that follows the rows of {@code parent}. */
  void forkFrom(TotalsDetector parent) {
    labelPrecedesFork = parent.foundLabel;
    foundLabel = parent.foundLabel;
    rowCount = ROWS_BEFORE_TOTALS;
  }

  /**
   * Adds the rows of {@code fork}. Returns false if they must be added one by one, because one has
   * the first label or follows a subtotal.
   */
  boolean tryMerge(TotalsDetector fork) {
    if (subtotalLine != 0 || fork.foundLabel != fork.labelPrecedesFork) {
      return false;
    }
    afterBlankLine = fork.afterBlankLine;
    previousLine = fork.previousLine;
    rowCount += fork.rowCount - ROWS_BEFORE_TOTALS;
    return true;
  }

  /** Checks the first labelled row only: later subtotals are not sums of all rows above them. */
  void addRow(RecordBuffer row) {
    if (subtotalLine != 0) {
      throw createError(subtotalLine, "the row may be a row of totals, but more rows follow it")
          .withHint(
              "Set the file option footer to the number of rows to skip at the end, or to 0 to"
                  + " read every row as data.");
    }
    afterBlankLine = row.line > previousLine + 1;
    previousLine = row.line;
    if (++rowCount > ROWS_BEFORE_TOTALS && !foundLabel && startsWithLabel(row)) {
      foundLabel = true;
      for (int cellIndex = 0; cellIndex < columns.size(); cellIndex++) {
        subtotalLine = matchSum(row, cellIndex, 0) != SumMatch.NONE ? row.line : subtotalLine;
      }
    }
  }

  private boolean startsWithLabel(RecordBuffer row) {
    int cellIndex = findFirstValue(row);
    if (cellIndex == row.getCellCount()) {
      return false;
    }
    int from = row.getTrimmedStart(cellIndex);
    int length = row.getTrimmedEnd(cellIndex, from) - from;
    return length <= MAX_LABEL_LENGTH
        && LABEL_INITIALS.indexOf(row.chars[from]) >= 0
        && label.reset(CharBuffer.wrap(row.chars, from, length)).matches()
        && label.group(2) == null;
  }

  private static int findFirstValue(RecordBuffer row) {
    int cellIndex = 0;
    while (cellIndex < row.getCellCount() && row.isBlank(cellIndex)) {
      cellIndex++;
    }
    return cellIndex;
  }

  /** Classifies the row that was added last, or throws if it is ambiguous. */
  RowKind classifyLastRow(RecordBuffer lastRow) {
    int firstCell = findFirstValue(lastRow);
    if (rowCount < 2 || firstCell == lastRow.getCellCount()) {
      return RowKind.DATA;
    }
    int labelCell = -1;
    int valueCount = 0;
    int exactCount = 0;
    int sumCount = 0;
    boolean precise = false;
    boolean hasMissingValue = false;
    for (int cellIndex = 0; cellIndex < columns.size(); cellIndex++) {
      if (lastRow.isBlank(cellIndex)) {
        hasMissingValue |= columns.get(cellIndex).nonBlankCount == rowCount - 1;
      } else if (labelCell < 0 && label.reset(lastRow.getText(cellIndex).strip()).matches()) {
        labelCell = cellIndex;
      } else {
        SumMatch match = matchSum(lastRow, cellIndex, 0);
        valueCount++;
        exactCount += match == SumMatch.EXACT ? 1 : 0;
        sumCount += match != SumMatch.NONE ? 1 : 0;
        precise |= match == SumMatch.EXACT && lastRow.getText(cellIndex).matches("(?:.*\\d){3}.*");
      }
    }
    if (labelCell < 0) {
      checkUnlabelledRow(lastRow, firstCell, valueCount, sumCount, hasMissingValue);
      return RowKind.DATA;
    }
    String text = lastRow.getText(labelCell).strip();
    boolean isExactLabel = label.reset(text).matches() && label.group(2) == null;
    boolean mayBeName = !isExactLabel || text.equals(label.group(1));
    boolean irregular = hasMissingValue || isOnlyTextValue(lastRow, labelCell);
    // "Total" is also a company name, and a small value such as 10 can equal 4 + 6 by chance.
    boolean confirmed = irregular || !mayBeName || precise || exactCount > 1;
    if (isExactLabel
        && labelCell == firstCell
        && rowCount > 2
        && exactCount == valueCount
        && exactCount > 0
        && confirmed) {
      return RowKind.TOTALS;
    }
    boolean nearSum = false;
    for (int cellIndex = 0;
        isExactLabel && rowCount > 2 && cellIndex < columns.size();
        cellIndex++) {
      nearSum |=
          matchSum(lastRow, cellIndex, LABELLED_SUM_TOLERANCE) != SumMatch.NONE
              || AMOUNT.matcher(lastRow.getText(cellIndex)).matches();
    }
    boolean ambiguous =
        isExactLabel
            ? sumCount > 0 || nearSum || !mayBeName || (irregular && labelCell == firstCell)
            : rowCount > 2 && (sumCount > 0 || isOnlyTextValue(lastRow, labelCell));
    if (ambiguous) {
      throw createError(lastRow.line, "the last row may be a row of totals");
    }
    return isExactLabel && labelCell == firstCell ? RowKind.LABELLED_DATA : RowKind.DATA;
  }

  private void checkUnlabelledRow(
      RecordBuffer lastRow, int firstCell, int valueCount, int sumCount, boolean hasMissingValue) {
    String text = lastRow.getText(firstCell).strip();
    boolean breaksType = isOnlyTextValue(lastRow, firstCell);
    // A leading id can be a sum by chance: 0, 1, 2, 3.
    boolean onlySums = rowCount > 3 && hasMissingValue && firstCell > 0 && sumCount == valueCount;
    boolean unknownLabel = rowCount > 2 && breaksType && sumCount > 0 && sumCount == valueCount - 1;
    boolean unlikelyByChance =
        rowCount > 3
            && sumCount == valueCount - 1
            && IntStream.range(firstCell + 1, columns.size())
                .anyMatch(cellIndex ->
                    SIGNIFICANT.matcher(lastRow.getText(cellIndex)).matches()
                        && matchSum(lastRow, cellIndex, 0) == SumMatch.EXACT);
    if (onlySums
        || unlikelyByChance
        || unknownLabel
        || (rowCount > 2 && STATISTIC.matcher(text).matches() && (hasMissingValue || breaksType))) {
      throw createError(lastRow.line, "the last row may be a row of totals");
    }
    if (valueCount == 1
        && hasMissingValue
        && (breaksType || NOTE.matcher(text).matches() || (afterBlankLine && text.contains(" ")))) {
      throw createError(lastRow.line, "the last row may be a note below the table");
    }
  }

  /**
   * Returns whether the cell at {@code cellIndex} is the only text in a column of numbers, dates or
   * booleans.
   */
  private boolean isOnlyTextValue(RecordBuffer row, int cellIndex) {
    return columns.get(cellIndex).firstTextLine == row.line
        && columns.get(cellIndex).nonBlankCount > 2;
  }

  /** Compares a cell with the sum of the cells above it, allowing for the rounding of each. */
  private SumMatch matchSum(RecordBuffer row, int cellIndex, double relativeTolerance) {
    ColumnTypeInference column = columns.get(cellIndex);
    if (row.isBlank(cellIndex) || (column.candidateTypes & CandidateTypes.NUMBER) == 0) {
      return SumMatch.NONE;
    }
    ColumnTypeInference cellInference = new ColumnTypeInference(column.declaredType, parsers);
    cellInference.addCell(row, cellIndex, parsers);
    SumMatch match = SumMatch.NONE;
    for (int reading : new int[] {CandidateTypes.DECIMAL_POINT, CandidateTypes.DECIMAL_COMMA}) {
      ColumnTypeInference.ValueRange columnRange = column.getRange(reading);
      double value = cellInference.getRange(reading).sum;
      double difference = Math.abs(columnRange.sum - 2 * value);
      if ((column.candidateTypes & reading) == 0 || value == 0) {
        continue;
      }
      if (difference <= 1e-10 * Math.abs(value)) {
        return SumMatch.EXACT;
      }
      double roundingError =
          (Math.pow(10, -cellInference.getRange(reading).scale)
                  + (column.nonBlankCount - 1) * Math.pow(10, -columnRange.scale))
              / 2;
      double tolerance = Math.min(roundingError, SUM_TOLERANCE * Math.abs(value));
      if (difference <= Math.max(tolerance, relativeTolerance * Math.abs(value))) {
        match = SumMatch.APPROXIMATE;
      }
    }
    return match;
  }

  private SetwiseException createError(long line, String problem) {
    return FileErrors.createErrorAtLine(
            FileErrors.BAD_FORMAT, file.name(), line, problem + "; set the file option footer")
        .withHint("With footer: 1 the row is skipped, and with footer: 0 it is read as data.");
  }
}
