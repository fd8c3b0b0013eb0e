package dev.setwise.adapters.file;

import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.type.RowBatch;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/**
 * Accumulates the column types, statistics and row count of one file.
 *
 * <p>Type inference depends on the order of the rows, but its state rarely changes after the first
 * block. So each block is accumulated in parallel by a {@linkplain #createFork fork} of the current
 * state. The fork is merged only if that state is still current and the block did not change it.
 * Any other block is accumulated again in order, so the result equals that of a sequential read.
 */
final class RowAccumulator {
  /** The block size for each column, which amortizes the cost of merging its statistics. */
  private static final int BLOCK_BYTES_PER_COLUMN = 1 << 13;

  private static final int MAX_BLOCK_BYTES = 1 << 21;

  /** A fork has statistics for each column, so the forks of a wider table need too much memory. */
  private static final int MAX_FORK_COLUMNS = 2048;

  /** A block and its rows; {@code fork} is null if the block must be accumulated in order. */
  private record BlockResult(TextBlock block, @Nullable RowAccumulator fork) {}

  final List<ColumnTypeInference> inferences = new ArrayList<>();
  final CellParsers parsers;

  /** Null if the file's options or layout leave no row of totals to detect. */
  final @Nullable TotalsDetector totalsDetector;

  final RecordBuffer lastRow = new RecordBuffer();

  /** The blocks of the file; empty if it was read sequentially. */
  final List<TextBlock.Extent> blocks = new ArrayList<>();

  /** The header cells or JSON keys, with an empty string for each further column. */
  List<String> headings;

  /** The paths of an XML file's elements that are arrays in every row. */
  final Set<String> repeatedPaths = new HashSet<>();

  long rowCount;

  private final SourceFile file;
  private final FileOptions options;
  private final @Nullable TableLayout layout;

  /** The candidate types of each column when this fork was created. */
  private List<Integer> initialCandidateTypes = List.of();

  private RowAccumulator(SourceFile file, FileOptions options, @Nullable TableLayout layout) {
    this.file = file;
    this.options = options;
    this.layout = layout;
    parsers = new CellParsers(options);
    headings = layout == null ? List.of() : layout.headings();
    boolean detectsTotals =
        layout != null
            && layout.footerStartLine() == TableLayout.NO_END
            && options.footerRowCount() == null;
    totalsDetector = detectsTotals ? new TotalsDetector(file, inferences, parsers) : null;
  }

  /** Reads every row of {@code file}. {@code layout} is null for JSON and XML. */
  static RowAccumulator readFile(
      SourceFile file, FileOptions options, @Nullable TableLayout layout) {
    if (file.fingerprint().size() > TextBlockReader.MIN_BLOCK_BYTES
        && isSplittable(file.getFormat(), options, layout)) {
      try (TextBlockReader blockReader = new TextBlockReader(file, options.encoding())) {
        if (blockReader.hasSplittableEncoding()) {
          RowAccumulator accumulator = new RowAccumulator(file, options, layout);
          accumulator.addBlocks(blockReader);
          return accumulator;
        }
      } catch (SetwiseException _) {
        // The cause may be a block boundary inside a record. The sequential read below succeeds in
        // that case, and otherwise reports the file's first error.
        CancellationToken.throwIfCancelled();
      }
    }
    RowAccumulator accumulator = new RowAccumulator(file, options, layout);
    accumulator.addRows(null);
    if (accumulator.repeatedPaths.isEmpty()) {
      return accumulator;
    }
    // The rows before an element's first repetition were read without its array.
    RowAccumulator secondPass = new RowAccumulator(file, options, layout);
    secondPass.repeatedPaths.addAll(accumulator.repeatedPaths);
    secondPass.addRows(null);
    return secondPass;
  }

  private static boolean isSplittable(
      FileFormat format, FileOptions options, @Nullable TableLayout layout) {
    return format == FileFormat.JSON_LINES
        || options.isFixedWidth(format)
        || (layout != null && layout.syntax() != null && layout.syntax().isStandard());
  }

  private void addBlocks(TextBlockReader blockReader) {
    try (OrderedTaskQueue<BlockResult> results =
        new OrderedTaskQueue<>(() -> createBlockTask(blockReader))) {
      for (BlockResult result = results.takeResult();
          result != null;
          result = results.takeResult()) {
        CancellationToken.throwIfCancelled();
        long previousRowCount = rowCount;
        if (result.fork() == null || !tryMerge(result.fork())) {
          addRows(result.block());
        }
        blocks.add(result.block().toExtent(rowCount - previousRowCount));
      }
    }
  }

  private @Nullable Callable<BlockResult> createBlockTask(TextBlockReader blockReader) {
    int byteCount =
        Math.clamp(
            (long) headings.size() * BLOCK_BYTES_PER_COLUMN,
            TextBlockReader.MIN_BLOCK_BYTES,
            MAX_BLOCK_BYTES);
    TextBlock block =
        blockReader.readNextBlock(byteCount, layout != null && layout.syntax() != null);
    if (block == null) {
      return null;
    }
    if (rowCount == 0 || inferences.size() > MAX_FORK_COLUMNS) {
      return () -> new BlockResult(block, null);
    }
    RowAccumulator fork = createFork();
    return () -> {
      try {
        fork.addRows(block);
        return new BlockResult(block, fork);
      } catch (SetwiseException _) {
        return new BlockResult(block, null);
      }
    };
  }

  /** Returns an accumulator with this one's columns and candidate types, and no rows. */
  private RowAccumulator createFork() {
    RowAccumulator fork = new RowAccumulator(file, options, layout);
    fork.headings = headings;
    fork.initialCandidateTypes = getCandidateTypes();
    for (ColumnTypeInference inference : inferences) {
      fork.inferences.add(inference.createFork(fork.parsers));
    }
    if (totalsDetector != null && fork.totalsDetector != null) {
      fork.totalsDetector.forkFrom(totalsDetector);
    }
    return fork;
  }

  private List<Integer> getCandidateTypes() {
    List<Integer> candidateTypes = new ArrayList<>();
    for (ColumnTypeInference inference : inferences) {
      candidateTypes.add(inference.candidateTypes);
    }
    return candidateTypes;
  }

  /** Adds the rows of {@code fork}, or returns false and changes nothing. */
  private boolean tryMerge(RowAccumulator fork) {
    // A fork determines whether a blank line precedes its last row only if it has two rows.
    if (fork.rowCount < 2
        || !fork.headings.equals(headings)
        || !fork.initialCandidateTypes.equals(getCandidateTypes())
        || !fork.initialCandidateTypes.equals(fork.getCandidateTypes())
        || (totalsDetector != null
            && fork.totalsDetector != null
            && !totalsDetector.tryMerge(fork.totalsDetector))) {
      return false;
    }
    for (int i = 0; i < inferences.size(); i++) {
      inferences.get(i).mergeFork(fork.inferences.get(i));
    }
    lastRow.swapCells(fork.lastRow);
    rowCount += fork.rowCount;
    return true;
  }

  /** Adds the rows of {@code block}, or of the whole file if it is null. */
  private void addRows(@Nullable TextBlock block) {
    try (RecordReader recordReader =
        FileSummary.openReader(file, options, layout, headings, repeatedPaths, block, null)) {
      for (RecordBuffer row = recordReader.nextRecord();
          row != null;
          row = recordReader.nextRecord()) {
        if (row.getCellCount() > inferences.size()) {
          updateColumns(recordReader, row.getCellCount());
        }
        addRow(row);
      }
      // A JSON key whose values are all null is a column, although it has no cell.
      if (layout == null) {
        updateColumns(recordReader, 0);
      }
    }
  }

  private void addRow(RecordBuffer row) {
    for (int cellIndex = 0; cellIndex < row.getCellCount(); cellIndex++) {
      if (!inferences.get(cellIndex).addCell(row, cellIndex, parsers)) {
        throw FileErrors.createNulCharacterError(file.name(), row.line);
      }
    }
    if (totalsDetector != null) {
      totalsDetector.addRow(row);
    }
    lastRow.swapCells(row);
    if (rowCount++ % RowBatch.MAX_ROWS == 0) {
      CancellationToken.throwIfCancelled();
    }
  }

  private void updateColumns(RecordReader recordReader, int minColumnCount) {
    List<String> newHeadings =
        new ArrayList<>(
            recordReader instanceof KeyedRecordReader keyed ? keyed.getKeys() : headings);
    while (newHeadings.size() < minColumnCount) {
      newHeadings.add("");
    }
    setHeadings(newHeadings);
  }

  /** Adds a column for each of {@code newHeadings} that has none. */
  void setHeadings(List<String> newHeadings) {
    headings = List.copyOf(newHeadings);
    if (headings.size() > inferences.size()) {
      List<String> names = ColumnNames.of(headings);
      for (String name : names.subList(inferences.size(), names.size())) {
        inferences.add(new ColumnTypeInference(options.getDeclaredType(name), parsers));
      }
    }
  }
}
