package dev.setwise.adapters.file;

import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The layout, fields and row count that one full scan of a file determines.
 *
 * @param layout null for JSON and XML
 * @param headings the header cell or JSON key of each cell
 * @param repeatedPaths the paths of the XML elements that are read as arrays
 * @param blocks the blocks that can be parsed in parallel; empty if the file is read sequentially
 */
record FileSummary(
    SourceFile file,
    FileOptions options,
    ZoneId zone,
    @Nullable TableLayout layout,
    List<FileField> fields,
    long rowCount,
    List<String> headings,
    Set<String> repeatedPaths,
    List<TextBlock.Extent> blocks) {

  /** A column of the file, and the index of its cell in each record. */
  record FileField(String name, int cellIndex, ColumnTypeInference inference) {
    boolean isMissing() {
      return cellIndex == RecordBuffer.MAX_CELL_COUNT;
    }
  }

  static FileSummary of(SourceFile file, FileOptions options, ZoneId zone) {
    try {
      return scanFile(
          file,
          options,
          zone,
          file.getFormat().hasKeyedRecords() ? null : TableLayout.detectLayout(file, options));
    } finally {
      // A concurrent modification is the likely cause of any other failure, so its error takes
      // precedence.
      file.checkUnchanged();
    }
  }

  /** Returns the summary of a file without lines, which has only its declared columns. */
  static FileSummary ofEmptyFile(
      SourceFile file, FileOptions options, ZoneId zone, List<Notice> notices) {
    List<FileField> fields = new ArrayList<>();
    FileSummary summary =
        new FileSummary(
            file,
            options,
            zone,
            TableLayout.ofEmptyFile(notices),
            fields,
            0,
            List.of(),
            Set.of(),
            List.of());
    options.widths().keySet().forEach(name -> fields.add(summary.createMissingField(name)));
    ColumnNames.findUnmatchedNames(summary.getColumnNames(), List.copyOf(options.requiredColumns()))
        .forEach(name -> fields.add(summary.createMissingField(name)));
    return summary;
  }

  private static FileSummary scanFile(
      SourceFile file, FileOptions options, ZoneId zone, @Nullable TableLayout layout) {
    RowAccumulator rows = RowAccumulator.readFile(file, options, layout);
    RecordBuffer lastRow = rows.lastRow;
    if (layout != null && rows.totalsDetector != null) {
      TotalsDetector.RowKind rowKind = rows.totalsDetector.classifyLastRow(lastRow);
      if (rowKind == TotalsDetector.RowKind.TOTALS) {
        String text = "skipped as a row of totals (file option footer)";
        return scanFile(
            file,
            options,
            zone,
            layout.withEndLine(lastRow.line).withNotice(file, lastRow.line, lastRow.line, text));
      }
      if (rowKind == TotalsDetector.RowKind.LABELLED_DATA) {
        String text =
            "read as data, although it is labelled like a row of totals (file option footer)";
        layout = layout.withNotice(file, lastRow.line, lastRow.line, text);
      }
    }
    List<String> headings = new ArrayList<>(rows.headings);
    if (layout == null) {
      for (String declaredName : options.requiredColumns()) {
        if (ColumnNames.findIndex(headings, declaredName) < 0) {
          headings.add(declaredName);
        }
      }
    } else if (String.join("", headings).indexOf(0) >= 0) {
      throw FileErrors.createNulCharacterError(file.name(), layout.line());
    }
    rows.setHeadings(headings);
    List<String> names = ColumnNames.of(headings);
    List<FileField> fields = new ArrayList<>();
    for (int cellIndex = 0; cellIndex < names.size(); cellIndex++) {
      ColumnTypeInference inference = rows.inferences.get(cellIndex);
      inference.finishInference(options, layout);
      if (!headings.get(cellIndex).isBlank() || inference.nonBlankCount > 0) {
        fields.add(new FileField(names.get(cellIndex), cellIndex, inference));
      }
    }
    checkDeclaredColumns(file, options, names);
    return new FileSummary(
        file,
        options,
        zone,
        layout,
        fields,
        rows.rowCount,
        rows.headings,
        rows.repeatedPaths,
        rows.blocks);
  }

  private static void checkDeclaredColumns(
      SourceFile file, FileOptions options, List<String> names) {
    for (String declaredName : options.requiredColumns()) {
      if (ColumnNames.findIndex(names, declaredName) < 0) {
        String column =
            " has no column \"" + declaredName + "\", which the file option columns names";
        throw new SetwiseException(SqlState.UNDEFINED_COLUMN, file.name() + column)
            .withHint(NameSuggester.suggestName(declaredName, names));
      }
    }
  }

  List<String> getColumnNames() {
    List<String> names = new ArrayList<>();
    for (FileField field : fields) {
      names.add(field.name());
    }
    return names;
  }

  /** Returns a field that is NULL in every row, for a column that only other files have. */
  FileField createMissingField(String name) {
    ColumnTypeInference inference =
        new ColumnTypeInference(options.getDeclaredType(name), new CellParsers(options));
    inference.finishInference(options, layout);
    return new FileField(name, RecordBuffer.MAX_CELL_COUNT, inference);
  }

  /** Returns a warning for each date or time column that loses digits when it is read. */
  List<Notice> getPrecisionNotices() {
    return fields.stream()
        .filter(field -> field.inference().submicrosecondLine > 0)
        .filter(field ->
            (field.inference().candidateTypes & (CandidateTypes.DATE | CandidateTypes.TIME)) != 0)
        .map(field ->
            Notice.of(
                "%s, line %d: column \"%s\" loses its digits beyond microseconds (declare it as text in the file option columns to keep them)"
                    .formatted(file.name(), field.inference().submicrosecondLine, field.name())))
        .toList();
  }

  RecordReader openReader() {
    return openReader(null, null);
  }

  /**
   * Opens {@code block}, or the whole file if it is null. The reader may omit the cells that are
   * not in {@code usedCells}, unless that is null.
   */
  RecordReader openReader(@Nullable TextBlock block, @Nullable BitSet usedCells) {
    return openReader(
        file, options, layout, headings, new HashSet<>(repeatedPaths), block, usedCells);
  }

  static RecordReader openReader(
      SourceFile file,
      FileOptions options,
      @Nullable TableLayout layout,
      List<String> knownKeys,
      Set<String> repeatedPaths,
      @Nullable TextBlock block,
      @Nullable BitSet usedCells) {
    if (layout != null) {
      return layout.openReader(file, options, block);
    }
    if (file.getFormat() == FileFormat.XML) {
      return new XmlRecordReader(file, options, knownKeys, repeatedPaths);
    }
    return block == null
        ? new JsonRecordReader(file, options.encoding(), null, knownKeys, usedCells)
        : new SimpleJsonReader(
            block,
            knownKeys,
            rest -> new JsonRecordReader(file, options.encoding(), rest, knownKeys, usedCells));
  }
}
