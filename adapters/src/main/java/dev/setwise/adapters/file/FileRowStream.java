package dev.setwise.adapters.file;

import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import java.util.BitSet;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decodes the records of one file or one block. Under a filter, the output columns are decoded only
 * for the rows that match.
 */
final class FileRowStream implements RowStream {
  /**
   * A column to decode.
   *
   * @param source null if the column has {@code constantValue} in every row of the file
   * @param jsonEncoded whether to return the values as JSON text
   */
  record ScanColumn(
      DataType type,
      TextTableProfiler.@Nullable ColumnSource source,
      @Nullable Object constantValue,
      boolean jsonEncoded) {}

  /**
   * The parameters of a scan of one file.
   *
   * @param filterColumns the columns of {@code filter}
   * @param validatedColumns the output columns that are decoded even for a row that is discarded
   */
  record ScanRequest(
      FileSummary file,
      List<ScanColumn> outputColumns,
      @Nullable RowFilter filter,
      List<ScanColumn> filterColumns,
      List<ScanColumn> validatedColumns,
      BooleanSupplier isCancelled) {}

  /** Decodes one column of each record. */
  private static final class ColumnDecoder {
    private final ScanColumn column;
    private final @Nullable FileColumnReader reader;

    /** A vector of one row that is not NULL, which {@link #decodeObject} reuses. */
    private ColumnVector scratchVector;

    ColumnDecoder(FileSummary file, ScanColumn column, CellParsers parsers) {
      this.column = column;
      reader =
          column.source() == null
              ? null
              : new FileColumnReader(file, column.source(), column.type(), parsers);
      scratchVector = new RowBatch(List.of(column.type()), 1).getColumn(0);
    }

    void decodeValue(RecordBuffer row, ColumnVector vector, int rowIndex) {
      if (reader == null) {
        vector.setObject(rowIndex, column.constantValue());
      } else if (column.jsonEncoded()) {
        reader.readJson(row, vector, rowIndex);
      } else {
        reader.readValue(row, vector, rowIndex);
      }
    }

    @Nullable Object decodeObject(RecordBuffer row) {
      decodeValue(row, scratchVector, 0);
      Object value = scratchVector.getObject(0);
      if (value == null) {
        scratchVector = new RowBatch(List.of(column.type()), 1).getColumn(0);
      }
      return value;
    }
  }

  private final ScanRequest request;
  private final List<DataType> outputTypes;
  private final BitSet usedCells = new BitSet();
  private final CellParsers parsers;
  private final ColumnDecoder[] outputDecoders;
  private final ColumnDecoder[] filterDecoders;
  private final ColumnDecoder[] validatingDecoders;
  private final RecordReader recordReader;
  private long remainingRowCount;
  private boolean exhausted;

  /** Opens {@code block}, or the whole file if it is null, which has {@code rowCount} rows. */
  FileRowStream(ScanRequest request, @Nullable TextBlock block, long rowCount) {
    this.request = request;
    parsers = new CellParsers(request.file().options());
    outputTypes = request.outputColumns().stream().map(ScanColumn::type).toList();
    outputDecoders = createDecoders(request.outputColumns());
    filterDecoders = createDecoders(request.filterColumns());
    validatingDecoders = createDecoders(request.validatedColumns());
    remainingRowCount = rowCount;
    recordReader = request.file().openReader(block, usedCells);
  }

  private ColumnDecoder[] createDecoders(List<ScanColumn> columns) {
    ColumnDecoder[] decoders = new ColumnDecoder[columns.size()];
    for (int i = 0; i < decoders.length; i++) {
      ScanColumn column = columns.get(i);
      decoders[i] = new ColumnDecoder(request.file(), column, parsers);
      if (column.source() != null) {
        usedCells.set(column.source().field().cellIndex());
      }
    }
    return decoders;
  }

  @Override
  public @Nullable RowBatch readNextBatch() {
    // Few rows may match a filter, so its batch starts small and grows.
    long capacity = request.filter() == null ? remainingRowCount : 4;
    RowBatch batch = new RowBatch(outputTypes, (int) Math.min(capacity, RowBatch.MAX_ROWS));
    long characterCount = 0;
    while (!exhausted && !batch.isFull() && characterCount < RowBatch.MAX_BYTES) {
      RecordBuffer row = recordReader.nextRecord();
      exhausted = row == null;
      if (exhausted != (remainingRowCount-- == 0)) {
        throw FileErrors.createFileChangedError(request.file().file().name());
      }
      if (row != null && matchesFilter(row)) {
        int rowIndex = batch.addRow();
        for (int i = 0; i < outputDecoders.length; i++) {
          outputDecoders[i].decodeValue(row, batch.getColumn(i), rowIndex);
        }
        characterCount += row.getCharacterCount();
      }
    }
    return batch.getRowCount() == 0 ? null : batch;
  }

  private boolean matchesFilter(RecordBuffer row) {
    RowFilter filter = request.filter();
    if (filter == null) {
      return true;
    }
    if (remainingRowCount % RowBatch.MAX_ROWS == 0 && request.isCancelled().getAsBoolean()) {
      throw CancellationToken.createCancelledError();
    }
    for (ColumnDecoder decoder : validatingDecoders) {
      decoder.decodeObject(row);
    }
    return filter.matchesRow(index -> filterDecoders[index].decodeObject(row));
  }

  @Override
  public void close() {
    recordReader.close();
  }
}
