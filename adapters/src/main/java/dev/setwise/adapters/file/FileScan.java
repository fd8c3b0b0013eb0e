package dev.setwise.adapters.file;

import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.FileOutput;
import dev.setwise.spi.MalformedLine;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Streams the selected columns of a table's files, one file at a time. */
final class FileScan implements RowStream {
  /** The lines of the selected files that the scan skips. */
  final List<MalformedLine> malformedLines;

  private final Iterator<TextTableProfiler.FileBinding> fileBindings;
  private final List<ColumnBinding> outputColumns = new ArrayList<>();
  private final List<ColumnBinding> filterColumns = new ArrayList<>();
  private final List<ColumnBinding> validatedColumns = new ArrayList<>();
  private final @Nullable RowFilter filter;
  private final BooleanSupplier isCancelled;
  private @Nullable SourceFile currentFile;
  private @Nullable RowStream currentRows;
  private @Nullable SetwiseException failure;
  private boolean closed;

  /**
   * A requested column and its index in the table.
   *
   * @param constants for a column that is constant within a file, a function from the file's label
   *     to the value; null for other columns
   */
  private record ColumnBinding(
      ColumnProfile column, int index, @Nullable Function<String, @Nullable Object> constants) {
    FileRowStream.ScanColumn toScanColumn(TextTableProfiler.FileBinding part) {
      return new FileRowStream.ScanColumn(
          column.type(),
          constants == null ? part.sources().get(index) : null,
          constants == null ? null : constants.apply(part.summary().file().label()),
          column.traits().containsKey(ColumnProfile.JSON_ENCODED));
    }
  }

  /**
   * Creates a scan of {@code currentVersion}. Throws if the type of one of {@code columns} has
   * changed since planning.
   */
  FileScan(
      TableProfile plannedTable,
      CachedTable.TableVersion currentVersion,
      List<ColumnProfile> columns,
      @Nullable RowFilter filter,
      BooleanSupplier isCancelled) {
    this.filter = filter;
    this.isCancelled = isCancelled;
    List<TextTableProfiler.FileBinding> selectedFiles = new ArrayList<>();
    Set<String> labels = new HashSet<>(plannedTable.parts());
    if (filter != null) {
      labels.removeIf(
          PartitionColumns.createFileTest(currentVersion.partitionColumns(), filter).negate());
    }
    currentVersion
        .failures()
        .forEach((label, error) -> {
          if (labels.contains(label)) {
            throw FileErrors.copyError(error);
          }
        });
    for (TextTableProfiler.FileBinding part : currentVersion.parts()) {
      if (labels.remove(part.summary().file().label())) {
        selectedFiles.add(part);
      }
    }
    if (!labels.isEmpty()) {
      throw FileErrors.createFileChangedError(labels.iterator().next());
    }
    for (ColumnProfile column : columns) {
      outputColumns.add(bindColumn(column, currentVersion, selectedFiles));
    }
    if (filter != null) {
      for (ColumnProfile column : filter.columns()) {
        filterColumns.add(bindColumn(column, currentVersion, selectedFiles));
      }
      // An invalid value is an error even in a row that the filter discards.
      Stream.concat(filterColumns.stream(), outputColumns.stream())
          .distinct()
          .filter(binding -> mayHaveInvalidValue(binding.column()))
          .forEach(validatedColumns::add);
    }
    fileBindings = selectedFiles.stream().filter(part -> part.summary().rowCount() > 0).iterator();
    malformedLines =
        selectedFiles.stream()
            .flatMap(part -> part.summary().file().mask().ranges().stream())
            .map(LineMask.MaskedRange::record)
            .toList();
  }

  private static ColumnBinding bindColumn(
      ColumnProfile column,
      CachedTable.TableVersion table,
      List<TextTableProfiler.FileBinding> parts) {
    ColumnBinding binding =
        new ColumnBinding(
            column,
            findColumnIndex(table.profile(), column),
            PartitionColumns.findPathValues(table.partitionColumns(), column));
    for (int i = 0; binding.constants() == null && i < parts.size(); i++) {
      FileSummary file = parts.get(i).summary();
      TextTableProfiler.ColumnSource source = parts.get(i).sources().get(binding.index());
      if (source.field().isMissing() && file.layout() != null && file.rowCount() > 0) {
        SourceFile definingFile =
            table.parts().stream()
                .filter(part ->
                    part.summary().fields().contains(part.sources().get(binding.index()).field()))
                .findFirst()
                .orElseThrow()
                .summary()
                .file();
        throw ColumnNames.createMissingColumnError(file.file(), column.name(), definingFile);
      }
      if (!column.type().isUnlimitedText()) {
        FileColumnReader.checkUnambiguous(file, source);
      }
    }
    return binding;
  }

  /** An inferred type holds every value of its column, except that a float has a limited range. */
  private static boolean mayHaveInvalidValue(ColumnProfile column) {
    return !column.type().isUnlimitedText()
        && (column.traits().containsKey(FileOutput.DECLARED_TYPE)
            || column.type().kind().isFloat());
  }

  private static int findColumnIndex(TableProfile table, ColumnProfile expectedColumn) {
    for (int i = 0; i < table.columns().size(); i++) {
      ColumnProfile column = table.columns().get(i);
      if (column.name().equals(expectedColumn.name())
          && (column.type().equals(expectedColumn.type())
              || expectedColumn.type().isUnlimitedText())) {
        return i;
      }
    }
    throw FileErrors.createFileChangedError(table.name());
  }

  @Override
  public synchronized @Nullable RowBatch readNextBatch() {
    if (failure != null) {
      throw failure;
    }
    if (isCancelled.getAsBoolean() || (closed && (currentRows != null || fileBindings.hasNext()))) {
      throw CancellationToken.createCancelledError();
    }
    try {
      while (currentRows != null || fileBindings.hasNext()) {
        RowStream rows = currentRows != null ? currentRows : openFile(fileBindings.next());
        RowBatch batch = rows.readNextBatch();
        if (batch != null) {
          return batch;
        }
        Objects.requireNonNull(currentFile).checkUnchanged();
        rows.close();
        currentRows = null;
      }
      return null;
    } catch (SetwiseException e) {
      failure = e;
      close();
      Objects.requireNonNull(currentFile).checkUnchanged();
      throw e;
    }
  }

  private RowStream openFile(TextTableProfiler.FileBinding part) {
    FileSummary file = part.summary();
    currentFile = file.file();
    // A consumer that stops early never reaches the modification check at the end of the file.
    currentFile.checkUnchanged();
    FileRowStream.ScanRequest request =
        new FileRowStream.ScanRequest(
            file,
            toScanColumns(outputColumns, part),
            filter,
            toScanColumns(filterColumns, part),
            toScanColumns(validatedColumns, part),
            isCancelled);
    currentRows =
        file.blocks().isEmpty()
            ? new FileRowStream(request, null, file.rowCount())
            : new ParallelFileRowStream(request);
    return currentRows;
  }

  private static List<FileRowStream.ScanColumn> toScanColumns(
      List<ColumnBinding> columns, TextTableProfiler.FileBinding part) {
    return columns.stream().map(column -> column.toScanColumn(part)).toList();
  }

  @Override
  public synchronized void close() {
    if (!closed && currentRows != null) {
      currentRows.close();
    }
    closed = true;
  }
}
