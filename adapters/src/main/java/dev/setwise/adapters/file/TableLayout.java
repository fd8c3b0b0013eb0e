package dev.setwise.adapters.file;

import dev.setwise.core.error.Notice;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The position of the header, data and footer in a delimited or fixed-width file, or a sheet.
 *
 * @param syntax null unless the file is delimited
 * @param line the line number of the header, or of the first row if there is no header
 * @param headings the header cells; empty for a column without a heading
 * @param dataStartLine the first line that may contain data
 * @param footerStartLine the line on which the footer starts
 * @param notices the reports of rows that detection skipped or found irregular
 */
record TableLayout(
    CsvRecordReader.@Nullable CsvSyntax syntax,
    long line,
    List<String> headings,
    long dataStartLine,
    long footerStartLine,
    List<Notice> notices) {
  static final long NO_END = Long.MAX_VALUE;

  /** The candidate separators, in order of preference for equal scores. */
  private static final String SEPARATORS = "\t;,|";

  private static final String EMPTY_FILE_MESSAGE = " is empty: it has no header and no rows";

  private TableLayout(
      CsvRecordReader.@Nullable CsvSyntax syntax, long line, List<String> headings) {
    this(syntax, line, headings, line, NO_END, List.of());
  }

  static TableLayout detectLayout(SourceFile file, FileOptions options) {
    TableLayout headerLayout = detectHeaderLayout(file, options);
    Integer footerRowCount = options.footerRowCount();
    return footerRowCount == null || footerRowCount == 0
        ? headerLayout
        : headerLayout.withEndLine(
            FooterDetector.findStartLine(
                // Any line may belong to the footer until its start is known.
                headerLayout.withEndLine(0).openRawReader(file, options, null),
                headerLayout.dataStartLine,
                footerRowCount));
  }

  /** Returns whether {@code error}, from {@link #detectLayout}, reports a file without lines. */
  static boolean isEmptyFileError(SourceFile file, SetwiseException error) {
    return error.getMessage().equals(file.name() + EMPTY_FILE_MESSAGE);
  }

  /** Returns the layout of a file without lines. */
  static TableLayout ofEmptyFile(List<Notice> notices) {
    return new TableLayout(null, 1, List.of(), 1, NO_END, notices);
  }

  TableLayout withEndLine(long footerLine) {
    return new TableLayout(syntax, line, headings, dataStartLine, footerLine, notices);
  }

  TableLayout withNotice(SourceFile file, long firstLine, long lastLine, String text) {
    String lines =
        firstLine == lastLine ? "line " + firstLine : "lines " + firstLine + "-" + lastLine;
    List<Notice> updatedNotices = new ArrayList<>(notices);
    updatedNotices.add(Notice.of(file.name() + ", " + lines + ": " + text));
    return new TableLayout(
        syntax, line, headings, dataStartLine, footerStartLine, List.copyOf(updatedNotices));
  }

  private static TableLayout detectHeaderLayout(SourceFile file, FileOptions options) {
    int skippedLineCount = options.skipCount() == null ? 0 : options.skipCount();
    if (options.isFixedWidth(file.getFormat())) {
      long firstLine =
          skippedLineCount
              + (options.header()
                  ? FixedWidthRecordReader.countHeaderLines(file, options, skippedLineCount)
                  : 0)
              + 1L;
      return new TableLayout(null, firstLine, List.copyOf(options.widths().keySet()));
    }
    if (file.getFormat() == FileFormat.XLSX) {
      SheetRecordReader sheet = new SheetRecordReader(file, options, skippedLineCount);
      RecordSample sample = new RecordSample(sheet);
      if (options.sheet() == null && sample.isCoverSheet()) {
        sheet.checkSingleVisibleSheet();
      }
      return of(file, options, null, sample, detectHeader(sample, options));
    }
    Character explicitSeparator = options.separator();
    if (explicitSeparator == null && file.getFormat() == FileFormat.TSV) {
      explicitSeparator = '\t';
    }
    char defaultSeparator =
        explicitSeparator != null ? explicitSeparator : options.hasDecimalComma() ? ';' : ',';
    RecordSample sample = readSample(file, options, defaultSeparator, skippedLineCount);
    String firstLineText =
        sample.lines.isEmpty()
            ? ""
            : String.join("" + defaultSeparator, sample.lines.get(0).cells());
    if (firstLineText.length() == 5 && firstLineText.startsWith("sep=")) {
      // Excel declares the separator in a first line such as {@code sep=;}.
      skippedLineCount = (int) sample.lines.get(0).number();
      explicitSeparator = explicitSeparator != null ? explicitSeparator : firstLineText.charAt(4);
      defaultSeparator = explicitSeparator;
      sample = readSample(file, options, defaultSeparator, skippedLineCount);
    }
    char separator = defaultSeparator;
    RecordSample bestSample = sample;
    for (char candidateSeparator : (explicitSeparator != null ? "" : SEPARATORS).toCharArray()) {
      if (candidateSeparator != defaultSeparator && containsSeparator(sample, candidateSeparator)) {
        RecordSample candidateSample =
            readSample(file, options, candidateSeparator, skippedLineCount);
        if (scoreSeparator(candidateSample, options, candidateSeparator)
            > scoreSeparator(bestSample, options, separator)) {
          bestSample = candidateSample;
          separator = candidateSeparator;
        }
      }
    }
    HeaderDetector.HeaderCandidate header = detectHeader(bestSample, options);
    boolean padded =
        options.header()
            && !bestSample.lines.isEmpty()
            && isPadded(bestSample.lines.get(header.index()));
    CsvRecordReader.CsvSyntax syntax = CsvRecordReader.CsvSyntax.of(separator, padded, options);
    if (padded) {
      int skipCount = (int) bestSample.lines.get(header.index()).number() - 1;
      List<RecordSample.SampleLine> titles =
          List.copyOf(bestSample.lines.subList(0, header.index()));
      bestSample = new RecordSample(syntax.openReader(file, options.encoding(), skipCount));
      if (!bestSample.lines.isEmpty()) {
        bestSample.lines.addAll(0, titles);
      }
    }
    return of(file, options, syntax, bestSample, header);
  }

  private static RecordSample readSample(
      SourceFile file, FileOptions options, char separator, int skippedLineCount) {
    CsvRecordReader.CsvSyntax syntax = CsvRecordReader.CsvSyntax.of(separator, false, options);
    return new RecordSample(syntax.openReader(file, options.encoding(), skippedLineCount));
  }

  private static boolean containsSeparator(RecordSample sample, char separator) {
    for (RecordSample.SampleLine line : sample.lines) {
      for (String cellIndex : line.cells()) {
        if (cellIndex.indexOf(separator) >= 0) {
          return true;
        }
      }
    }
    return sample.formatError != null;
  }

  /**
   * Scores {@code separator} by, in order of weight: uniform field counts, an earlier header, more
   * columns, and separator preference.
   */
  private static double scoreSeparator(RecordSample sample, FileOptions options, char separator) {
    int header = detectHeader(sample, options).index();
    int width = sample.lines.isEmpty() ? 0 : sample.lines.get(header).cells().size();
    if (width < 2) {
      return 0;
    }
    // Without a header the column count is ignored, because decimal commas would outnumber the real
    // separators.
    int columnCount = options.header() ? Math.min(width, 99) : 0;
    return sample.computeWidthUniformity(header) * 1e9
        - header * 1e3
        + columnCount * 10
        - SEPARATORS.indexOf(separator);
  }

  private static HeaderDetector.HeaderCandidate detectHeader(
      RecordSample sample, FileOptions options) {
    return options.header() && options.skipCount() == null
        ? new HeaderDetector(sample).findHeader()
        : HeaderDetector.HeaderCandidate.FIRST_LINE;
  }

  private static boolean isPadded(RecordSample.SampleLine header) {
    List<String> cells = header.cells();
    return cells.size() > 1
        && cells.stream().skip(1).allMatch(cellIndex -> cellIndex.startsWith(" "));
  }

  private static TableLayout of(
      SourceFile file,
      FileOptions options,
      CsvRecordReader.@Nullable CsvSyntax syntax,
      RecordSample sample,
      HeaderDetector.HeaderCandidate header) {
    List<String> declaredNames = new ArrayList<>(options.columns().keySet());
    if (sample.lines.isEmpty()) {
      if (sample.formatError != null) {
        throw sample.formatError;
      }
      if (options.header() || declaredNames.isEmpty()) {
        throw new SetwiseException(FileErrors.BAD_FORMAT, file.name() + EMPTY_FILE_MESSAGE);
      }
      return new TableLayout(
          syntax, options.skipCount() == null ? 1 : options.skipCount() + 1L, declaredNames);
    }
    RecordSample.SampleLine line = sample.lines.get(header.index());
    if (options.header()) {
      TableLayout layout =
          new TableLayout(syntax, line.number(), line.cells()).withStartLine(line.number() + 1);
      return options.skipCount() == null ? layout.applyDetection(file, sample, header) : layout;
    }
    // Declared names other than generated ones such as column3 are assigned to the columns by
    // position.
    declaredNames.removeIf(name -> name.matches("column\\d+"));
    while (declaredNames.size() < line.cells().size()) {
      declaredNames.add("column" + (declaredNames.size() + 1));
    }
    return new TableLayout(syntax, line.number(), declaredNames);
  }

  private TableLayout withStartLine(long startLine) {
    return new TableLayout(syntax, line, headings, startLine, footerStartLine, notices);
  }

  /**
   * Adds notices for a title and for a row of units, and skips the units. Throws if the header is
   * ambiguous.
   */
  private TableLayout applyDetection(
      SourceFile file, RecordSample sample, HeaderDetector.HeaderCandidate header) {
    long firstLine = sample.lines.getFirst().number();
    if (header.ambiguous()) {
      throw createHeaderError(file, firstLine, line);
    }
    TableLayout layout = this;
    if (header.index() > 0) {
      long lastLine = sample.lines.get(header.index() - 1).number();
      layout =
          withNotice(
              file, firstLine, lastLine, "skipped as a title above the header (file option skip)");
    }
    HeaderDetector.SubheaderKind subheader =
        new HeaderDetector(sample).classifySubheader(header.index());
    long nextLine =
        sample.lines.get(Math.min(header.index() + 1, sample.lines.size() - 1)).number();
    return switch (subheader) {
      case DATA -> layout;
      case IRREGULAR_DATA ->
          layout.withNotice(
              file,
              nextLine,
              nextLine,
              "read as data, although it has text above numbers (file option skip)");
      case UNITS ->
          layout
              .withStartLine(nextLine + 1)
              .withNotice(file, nextLine, nextLine, "skipped as a row of units (file option skip)");
      case AMBIGUOUS -> throw createHeaderError(file, line, nextLine);
    };
  }

  private static SetwiseException createHeaderError(
      SourceFile file, long firstLine, long secondLine) {
    String problem = "the row may be data or a header row; set the file option skip";
    return FileErrors.createErrorAtLine(FileErrors.BAD_FORMAT, file.name(), secondLine, problem)
        .withHint(
            ("With skip: %d the header is line %d and all rows below it are data. With skip: %d it is"
                    + " line %d. To skip both, set skip: %<d, header: false and columns.")
                .formatted(firstLine - 1, firstLine, secondLine - 1, secondLine));
  }

  boolean hasSemicolons() {
    return syntax != null && syntax.separator() == ';';
  }

  RecordReader openRawReader(SourceFile file, FileOptions options, @Nullable TextBlock block) {
    int skipCount = (int) line - 1;
    if (syntax == null) {
      return options.isFixedWidth(file.getFormat())
          ? new FixedWidthRecordReader(file, options, skipCount, footerStartLine, block)
          : new SheetRecordReader(file, options, skipCount);
    }
    return syntax.openReader(file, options.encoding(), skipCount, block);
  }

  /** Like {@link #openRawReader}, but may return lines above the header, and is faster. */
  private RecordReader openDataReader(
      SourceFile file, FileOptions options, @Nullable TextBlock block) {
    Function<TextBlock, RecordReader> parserFactory = rest -> openRawReader(file, options, rest);
    boolean hasSimpleLines =
        syntax == null
            ? options.isFixedWidth(file.getFormat())
            : syntax.isStandard() && !syntax.padded();
    TextBlock lines =
        block == null && hasSimpleLines
            ? TextBlockReader.readSmallFile(file, options.encoding())
            : block;
    if (lines == null || !hasSimpleLines) {
      return openRawReader(file, options, block);
    }
    return syntax == null
        ? new SimpleFixedWidthReader(lines, options, parserFactory)
        : new SimpleCsvReader(lines, syntax.separator(), parserFactory);
  }

  /**
   * Opens a reader for the non-blank rows between the header and the footer, within {@code block}
   * unless it is null.
   */
  RecordReader openReader(SourceFile file, FileOptions options, @Nullable TextBlock block) {
    RecordReader rawReader = openDataReader(file, options, block);
    boolean keepsEmptyRows = options.nullMarkers().contains("");
    return new RecordReader() {

      @Override
      public @Nullable RecordBuffer nextRecord() {
        for (RecordBuffer row = rawReader.nextRecord();
            row != null && row.line < footerStartLine;
            row = rawReader.nextRecord()) {
          if (row.line >= dataStartLine
              && (!row.isBlank()
                  || (keepsEmptyRows
                      && row.getCellCount() == headings.size()
                      && !file.mask().containsLine(row.line)))) {
            SetwiseException error = findRowError(file, options, row);
            if (error != null) {
              throw error;
            }
            return row;
          }
        }
        return null;
      }

      @Override
      public void close() {
        rawReader.close();
      }
    };
  }

  /** Returns the error for a data {@code row} that does not fit this layout, or null. */
  @Nullable SetwiseException findRowError(SourceFile file, FileOptions options, RecordBuffer row) {
    if (row.getCellCount() != headings.size() && syntax != null) {
      return createRaggedRowError(file, options, row);
    } else if (options.header() && options.skipCount() == null && repeatsHeader(row)) {
      return FileErrors.createErrorAtLine(
              FileErrors.BAD_FORMAT, file.name(), row.line, "the row repeats the header")
          .withHint(
              "Remove the row, or set the file option skip to "
                  + (line - 1)
                  + " to read it as data.");
    }
    return null;
  }

  /** Returns whether {@code row} equals the header, as happens in concatenated exports. */
  private boolean repeatsHeader(RecordBuffer row) {
    boolean matches = headings.size() > 1 && row.getCellCount() == headings.size();
    for (int cellIndex = 0; matches && cellIndex < headings.size(); cellIndex++) {
      matches = row.hasText(cellIndex, headings.get(cellIndex));
    }
    return matches;
  }

  private SetwiseException createRaggedRowError(
      SourceFile file, FileOptions options, RecordBuffer row) {
    String problem =
        ("the row has " + row.getCellCount() + (row.getCellCount() == 1 ? " field" : " fields"))
            + (options.header() ? ", but the header on line " + line + " has " : ", not ")
            + headings.size();
    return FileErrors.createErrorAtLine(FileErrors.BAD_FORMAT, file.name(), row.line, problem)
        .withHint(
            "Quote values that contain the separator. If the separator or the header's line is"
                + " wrong, set the file option separator or skip; for notes below the data, footer.");
  }
}
