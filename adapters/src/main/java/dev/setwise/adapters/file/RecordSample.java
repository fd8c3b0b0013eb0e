package dev.setwise.adapters.file;

import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The first records of a delimited file or sheet, as input to {@link HeaderDetector}. */
final class RecordSample {
  private static final int MAX_RECORD_COUNT = 60;
  private static final int MAX_CHARACTERS = 1 << 20;
  private static final Pattern TIMESTAMP = Pattern.compile("\\d{4}-\\d\\d-\\d\\dT[-+:.\\d]+Z?");
  private static final Pattern PLACEHOLDER =
      Pattern.compile("(?i)#?n/?a|n\\.a\\.|nan|null|nil|none|unknown|missing|tbd|\\\\N|[-–?.]+");

  /**
   * A non-blank record.
   *
   * @param usedWidth the number of cells up to and including the last non-blank cell
   * @param typedCells the indexes of the cells that are numbers or dates
   */
  record SampleLine(
      long number,
      List<String> cells,
      int nonBlankCount,
      int usedWidth,
      BitSet typedCells,
      boolean afterBlank) {
    String getFirstValue() {
      return cells.stream().filter(cell -> !cell.isBlank()).findFirst().orElse("").strip();
    }

    String getCell(int column) {
      return column < cells.size() ? cells.get(column).strip() : "";
    }

    /**
     * Returns whether the cell at {@code column} is text other than a missing-value placeholder
     * such as n/a.
     */
    boolean isTextCell(int column) {
      String cell = getCell(column);
      return !cell.isEmpty() && !typedCells.get(column) && !isPlaceholder(cell);
    }

    boolean hasMultipleWords() {
      return String.join("", cells).strip().contains(" ");
    }

    boolean isComment() {
      return getFirstValue().startsWith("#");
    }

    boolean hasDistinctCells() {
      return cells.stream().filter(cell -> !cell.isBlank()).distinct().count() == nonBlankCount;
    }
  }

  final List<SampleLine> lines = new ArrayList<>();

  /**
   * The error that ended sampling early, caused by a malformed file or a wrong separator; otherwise
   * null.
   */
  @Nullable SetwiseException formatError;

  final boolean isWorksheet;

  RecordSample(RecordReader recordReader) {
    isWorksheet = recordReader instanceof SheetRecordReader;
    try (recordReader) {
      boolean previousBlank = false;
      long previousLine = 0;
      int characterCount = 0;
      for (RecordBuffer row = recordReader.nextRecord();
          row != null;
          row = recordReader.nextRecord()) {
        if (!row.isBlank()) {
          // A worksheet omits its empty rows.
          boolean followsOmittedRow = isWorksheet && row.line > previousLine + 1;
          lines.add(createLine(row, previousBlank || followsOmittedRow));
          characterCount += row.getCharacterCount();
        }
        previousBlank = row.isBlank();
        previousLine = row.line;
        if (lines.size() == MAX_RECORD_COUNT || characterCount > MAX_CHARACTERS) {
          break;
        }
      }
    } catch (SetwiseException e) {
      if (!e.hasState(FileErrors.BAD_FORMAT)) {
        throw e;
      }
      formatError = e;
    }
  }

  private static SampleLine createLine(RecordBuffer row, boolean afterBlank) {
    List<String> cells = new ArrayList<>();
    BitSet typedCells = new BitSet();
    int nonBlankCount = 0;
    int usedWidth = 0;
    for (int i = 0; i < row.getCellCount(); i++) {
      cells.add(row.getText(i));
      if (!row.isBlank(i)) {
        nonBlankCount++;
        usedWidth = i + 1;
        typedCells.set(i, isNumberOrDate(row.getText(i)));
      }
    }
    return new SampleLine(row.line, cells, nonBlankCount, usedWidth, typedCells, afterBlank);
  }

  private static boolean isPlaceholder(String cell) {
    // The longest word of the pattern has seven letters.
    return (cell.length() <= 7 || !Character.isLetter(cell.charAt(0)))
        && PLACEHOLDER.matcher(cell).matches();
  }

  private static boolean isNumberOrDate(String text) {
    if (text.length() > 11 && text.charAt(10) == 'T' && TIMESTAMP.matcher(text).matches()) {
      return true;
    }
    boolean hasDigit = false;
    for (int i = 0; i < text.length(); i++) {
      if (Character.isLetter(text.charAt(i))) {
        return false;
      }
      hasDigit |= Character.isDigit(text.charAt(i));
    }
    return hasDigit;
  }

  /**
   * Returns whether the sample is empty or has only a few lines of free text, like a workbook's
   * cover sheet.
   */
  boolean isCoverSheet() {
    return lines.size() < 10
        && lines.stream().allMatch(line -> line.nonBlankCount() < 2 && line.hasMultipleWords());
  }

  /**
   * Returns the fraction of the lines from {@code fromIndex} on whose cell count equals that of the
   * line at {@code fromIndex}.
   */
  double computeWidthUniformity(int fromIndex) {
    int sameWidthCount = 0;
    for (SampleLine line : lines.subList(fromIndex, lines.size())) {
      sameWidthCount += line.cells().size() == lines.get(fromIndex).cells().size() ? 1 : 0;
    }
    return (double) sameWidthCount / (lines.size() - fromIndex + (formatError == null ? 0 : 1));
  }
}
