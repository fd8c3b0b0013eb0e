package dev.setwise.adapters.file;

import com.google.common.collect.Lists;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ScanFilter;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.ParquetFiles;
import dev.setwise.spi.ParquetFiles.ColumnChunk;
import dev.setwise.spi.ParquetFiles.FileMetadata;
import dev.setwise.spi.ParquetFiles.RowGroup;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Scans remote Parquet files. It fetches only the requested columns of the row groups that can
 * satisfy the table's filter, a few at a time, and staging decodes them.
 */
final class RemoteParquetScan implements RowStream {
  /** The bytes that are fetched before rows are returned, unless one row group has more. */
  private static final long MAX_SPLIT_BYTES = 32 << 20;

  /** Old versions of parquet-mr omit the dictionary page's header from a chunk's length. */
  private static final int CHUNK_PADDING_BYTES = 100;

  /** Staging computes a hidden column from the path, so that it reads no chunk to count rows. */
  private static final ColumnProfile ROW_COUNT_COLUMN = ColumnNames.createFileColumn(1);

  /** Adjacent row groups of the file at {@code fileIndex} of the current batch. */
  private record Split(int fileIndex, List<RowGroup> rowGroups, boolean isWholeFile) {}

  private final RemoteParquetFiles parquet;
  private final ScanFilter filter;
  private final List<ColumnProfile> columns;
  private final boolean returnsNoColumn;

  /** For each column that is constant within a file, a function from the label to the value. */
  private final Map<String, Function<String, @Nullable Object>> pathValues = new HashMap<>();

  private final Iterator<List<SourceFile>> batches;
  private final Deque<Split> splits = new ArrayDeque<>();
  private List<SourceFile> batchFiles = List.of();
  private List<FileMetadata> batchMetadata = List.of();
  private @Nullable SparseFileSet sparseFiles;
  private @Nullable RowStream currentRows;
  private long remainingRowCount;
  private boolean closed;

  RemoteParquetScan(
      DirectorySite site,
      List<SourceFile> currentFiles,
      TableProfile plannedTable,
      CachedTable.TableVersion currentVersion,
      List<ColumnProfile> columns) {
    TableProfile table = currentVersion.profile();
    if (!table.reference().equals(plannedTable.reference())
        || !columns.stream().allMatch(column -> hasColumn(table, column))) {
      throw FileErrors.createFileChangedError(table.name());
    }
    this.parquet = (RemoteParquetFiles) site.getParquetFiles();
    this.filter = Objects.requireNonNullElse(plannedTable.filter(), ScanFilter.ALL_ROWS);
    this.returnsNoColumn = columns.isEmpty();
    this.columns = returnsNoColumn ? List.of(ROW_COUNT_COLUMN) : columns;
    for (ColumnProfile column : table.columns()) {
      Function<String, @Nullable Object> values =
          PartitionColumns.findPathValues(currentVersion.partitionColumns(), column);
      // The files may have a column of their own that is named like the hidden one.
      if (values != null && (column.hidden() || !column.name().equals(TableProfile.FILE_COLUMN))) {
        pathValues.put(column.name(), values);
      }
    }
    Predicate<String> isSelected = CachedTable.getFileSelection(table).isSelected();
    List<SourceFile> files =
        currentFiles.stream()
            .filter(file -> isSelected.test(file.label()) && filter.mayMatch(getPathValues(file)))
            .toList();
    this.batches = Lists.partition(files, RemoteParquetFiles.FILE_BATCH_SIZE).iterator();
  }

  private static boolean hasColumn(TableProfile table, ColumnProfile expectedColumn) {
    return table.columns().stream()
        .anyMatch(column ->
            column.name().equals(expectedColumn.name())
                && column.type().equals(expectedColumn.type()));
  }

  private Map<String, @Nullable Object> getPathValues(SourceFile file) {
    Map<String, @Nullable Object> values = new HashMap<>();
    pathValues.forEach((name, getValue) -> values.put(name, getValue.apply(file.label())));
    return values;
  }

  @Override
  public synchronized @Nullable RowBatch readNextBatch() {
    while (currentRows != null || !splits.isEmpty() || batches.hasNext()) {
      if (closed || CancellationToken.isRequested()) {
        throw CancellationToken.createCancelledError();
      }
      try {
        if (currentRows != null) {
          RowBatch batch = currentRows.readNextBatch();
          if (batch != null) {
            remainingRowCount -= batch.getRowCount();
            return returnsNoColumn ? batch.selectColumns(new int[0]) : batch;
          }
          finishRows();
        } else if (!splits.isEmpty()) {
          openNextSplits();
        } else {
          openBatch(batches.next());
        }
      } catch (IOException | SetwiseException e) {
        RuntimeException failure = Objects.requireNonNull(sparseFiles).translateFailure(e);
        close();
        throw failure;
      }
    }
    return null;
  }

  private void finishRows() {
    if (remainingRowCount != 0) {
      throw new SetwiseException(
          FileErrors.BAD_FORMAT,
          "the row count of a Parquet file of server "
              + parquet.siteName
              + " differs from its footer by "
              + remainingRowCount);
    }
    Objects.requireNonNull(currentRows).close();
    currentRows = null;
  }

  private void openBatch(List<SourceFile> files) throws IOException {
    if (sparseFiles != null) {
      sparseFiles.close();
    }
    SparseFileSet fileSet = parquet.createFileSet(files.stream().map(SourceFile::path).toList());
    sparseFiles = fileSet;
    fileSet.fetchFooters(files.stream().map(SourceFile::getRemoteVersion).toList());
    batchFiles = files;
    batchMetadata = parquet.readMetadata(fileSet);
    Map<Path, FileMetadata> metadataByPath = new LinkedHashMap<>();
    for (int i = 0; i < files.size(); i++) {
      metadataByPath.put(fileSet.getLocalPath(i), batchMetadata.get(i));
    }
    Map<Path, List<RowGroup>> rowGroups = parquet.readRowGroups(metadataByPath);
    for (int i = 0; i < files.size(); i++) {
      addSplits(i, Objects.requireNonNull(rowGroups.get(fileSet.getLocalPath(i))));
    }
  }

  private void addSplits(int fileIndex, List<RowGroup> rowGroups) {
    FileMetadata metadata = batchMetadata.get(fileIndex);
    boolean isSplittable =
        metadata.names().stream().noneMatch(ParquetFiles.ROW_NUMBER_COLUMN::equalsIgnoreCase);
    Map<String, @Nullable Object> values = getPathValues(batchFiles.get(fileIndex));
    int start = 0;
    long byteCount = 0;
    for (int end = 0; end <= rowGroups.size(); end++) {
      boolean isExcluded =
          end == rowGroups.size()
              || (isSplittable
                  && !filter.mayMatchBounds(values, getBounds(metadata, rowGroups.get(end))));
      if (isExcluded || (isSplittable && byteCount >= MAX_SPLIT_BYTES)) {
        if (start < end) {
          splits.add(
              new Split(fileIndex, rowGroups.subList(start, end), end - start == rowGroups.size()));
        }
        start = isExcluded ? end + 1 : end;
        byteCount = 0;
      }
      if (!isExcluded) {
        byteCount += countBytes(fileIndex, List.of(rowGroups.get(end)));
      }
    }
  }

  private static Map<String, ScanFilter.Bounds> getBounds(
      FileMetadata metadata, RowGroup rowGroup) {
    Map<String, ScanFilter.Bounds> bounds = new HashMap<>();
    for (ColumnChunk chunk : rowGroup.chunks()) {
      if (chunk.bounds() != null) {
        bounds.put(metadata.names().get(chunk.columnIndex()), chunk.bounds());
      }
    }
    return bounds;
  }

  private Stream<ColumnChunk> findRequestedChunks(int fileIndex, List<RowGroup> rowGroups) {
    List<String> names = batchMetadata.get(fileIndex).names();
    Set<String> requestedNames = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    columns.forEach(column -> requestedNames.add(column.name()));
    return rowGroups.stream()
        .flatMap(rowGroup -> rowGroup.chunks().stream())
        .filter(chunk -> requestedNames.contains(names.get(chunk.columnIndex())));
  }

  private long countBytes(int fileIndex, List<RowGroup> rowGroups) {
    return findRequestedChunks(fileIndex, rowGroups).mapToLong(ColumnChunk::length).sum();
  }

  /** Fetches and decodes the next split, with those that follow it if all are small whole files. */
  private void openNextSplits() throws IOException {
    SparseFileSet fileSet = Objects.requireNonNull(sparseFiles);
    List<Split> selectedSplits = new ArrayList<>();
    long byteCount = 0;
    do {
      Split split = splits.remove();
      selectedSplits.add(split);
      byteCount += countBytes(split.fileIndex(), split.rowGroups());
    } while (byteCount < MAX_SPLIT_BYTES
        && selectedSplits.getFirst().isWholeFile()
        && !splits.isEmpty()
        && splits.element().isWholeFile());

    Map<Path, FileMetadata> files = new LinkedHashMap<>();
    Map<String, Map<String, Object>> valuesByColumn = new HashMap<>();
    Map<Integer, RangeSet<Long>> rangesByFile = new HashMap<>();
    for (Split split : selectedSplits) {
      int index = split.fileIndex();
      files.put(fileSet.getLocalPath(index), batchMetadata.get(index));
      getPathValues(batchFiles.get(index))
          .forEach((name, value) -> {
            Map<String, Object> values = valuesByColumn.computeIfAbsent(name, _ -> new HashMap<>());
            if (value != null) {
              values.put(SparseFileSet.getRelativePath(index), value);
            }
          });
      RangeSet<Long> ranges = TreeRangeSet.create();
      findRequestedChunks(index, split.rowGroups())
          .forEach(chunk ->
              ranges.add(
                  Range.closedOpen(
                      chunk.offset(),
                      chunk.offset() + Math.max(0, chunk.length()) + CHUNK_PADDING_BYTES)));
      rangesByFile.put(index, ranges);
      remainingRowCount += split.rowGroups().stream().mapToLong(RowGroup::rowCount).sum();
    }
    fileSet.fetchRanges(rangesByFile);
    Split first = selectedSplits.getFirst();
    long firstRow = first.rowGroups().getFirst().firstRow();
    currentRows =
        parquet.readRows(
            fileSet.directory,
            files,
            columns,
            valuesByColumn,
            first.isWholeFile() ? null : Range.closed(firstRow, firstRow + remainingRowCount - 1));
    // Staging has materialized the result, so the disk space of the fetched ranges is released.
    for (int index : rangesByFile.keySet()) {
      fileSet.resetFile(index);
    }
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      try (var _ = sparseFiles;
          var _ = currentRows) {
        // The fields stay set, so that a later read fails instead of appearing complete.
      }
    }
  }
}
