package dev.setwise.spi;

import com.google.common.collect.Range;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ScanFilter;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The Parquet operations that the staging site provides to directory sites, which have no Parquet
 * reader or writer.
 */
public interface ParquetFiles {
  /** Implemented by the staging site. */
  interface Provider {
    ParquetFiles getParquetFiles();
  }

  /** A file's column names, types and row count. */
  record FileMetadata(
      List<String> names, List<DataType> types, List<String> storedTypes, long rowCount) {}

  /**
   * A row group, as its file's footer describes it.
   *
   * @param firstRow the number of rows before it in the file
   */
  record RowGroup(long firstRow, long rowCount, List<ColumnChunk> chunks) {}

  /**
   * The bytes of one leaf column in a row group.
   *
   * @param columnIndex the index in {@link FileMetadata#names} of the column that it is part of
   * @param bounds the range of its non-null values, or null if none is reliable
   */
  record ColumnChunk(
      int columnIndex, long offset, long length, ScanFilter.@Nullable Bounds bounds) {}

  /** The name under which {@link #readRows} numbers the rows of a file. */
  String ROW_NUMBER_COLUMN = "file_row_number";

  List<FileMetadata> readMetadata(List<Path> files);

  /** Returns the row groups of each of {@code files}. It reads only their footers. */
  Map<Path, List<RowGroup>> readRowGroups(Map<Path, FileMetadata> files);

  /**
   * Streams {@code columns} of {@code files}, and decodes no other column or row group. The other
   * parameters are those of {@link #buildFromItem}.
   *
   * @param rowNumbers the closed range of rows to read from each file, counted from 0, or null for
   *     all. It must be null if a file has a column {@link #ROW_NUMBER_COLUMN}.
   */
  RowStream readRows(
      Path base,
      Map<Path, FileMetadata> files,
      List<ColumnProfile> columns,
      Map<String, Map<String, Object>> partitionValues,
      @Nullable Range<Long> rowNumbers);

  /**
   * Returns a FROM item in staging's SQL that reads {@code files}.
   *
   * @param columns the output columns; a hidden one is each file's path relative to {@code base}
   * @param partitionValues for each column that the files lack, its value by relative path; an
   *     absent path yields NULL
   */
  String buildFromItem(
      Path base,
      Map<Path, FileMetadata> files,
      List<ColumnProfile> columns,
      Map<String, Map<String, Object>> partitionValues);

  /** Writes the rows as a new file. */
  void writeFile(Path file, List<String> names, List<DataType> types, RowStream rows);

  /** Writes {@code source} to {@code output} with the rows of a {@link FileOutput.Mode#REWRITE}. */
  void rewriteFile(Path source, String fileName, Path output, List<DataType> types, RowStream rows);
}
