package dev.setwise.adapters.file;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.JsonTypes;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ScanFilter;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.ParquetFiles;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteProfile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Stream;

/**
 * Builds the profile of a table of Parquet files, which staging reads with SQL if they are local.
 */
final class ParquetTable {
  private ParquetTable() {}

  static TableProfile of(
      ParquetFiles parquet,
      String schema,
      String name,
      Path base,
      Map<SourceFile, ParquetFiles.FileMetadata> files,
      List<PartitionColumns.PartitionColumn> partitionColumns) {
    SourceFile firstFile = files.keySet().iterator().next();
    ParquetFiles.FileMetadata firstContents = files.values().iterator().next();
    List<DataType> types = new ArrayList<>(firstContents.types());
    Map<Path, ParquetFiles.FileMetadata> contentsByPath = new LinkedHashMap<>();
    long rowCount = 0;
    for (Map.Entry<SourceFile, ParquetFiles.FileMetadata> file : files.entrySet()) {
      ParquetFiles.FileMetadata contents = file.getValue();
      int[] columnIndexes =
          ColumnNames.matchColumns(
              firstFile, firstContents.names(), file.getKey(), contents.names());
      for (int i = 0; i < columnIndexes.length; i++) {
        DataType fileType = contents.types().get(columnIndexes[i]);
        types.set(
            i, findCommonType(types.get(i), fileType, firstContents.names().get(i), file.getKey()));
      }
      contentsByPath.put(file.getKey().path(), contents);
      rowCount += contents.rowCount();
    }
    List<ColumnProfile> columns = new ArrayList<>();
    for (int i = 0; i < types.size(); i++) {
      columns.add(ColumnProfile.of(firstContents.names().get(i), types.get(i)));
    }
    Map<String, Map<String, Object>> partitionValues = new LinkedHashMap<>();
    for (PartitionColumns.PartitionColumn column : partitionColumns) {
      columns.add(column.profile());
      partitionValues.put(column.profile().name(), column.values());
    }
    if (firstContents.names().stream().noneMatch(TableProfile.FILE_COLUMN::equalsIgnoreCase)) {
      columns.add(ColumnNames.createFileColumn(files.size()));
    }
    if (parquet instanceof RemoteParquetFiles remoteFiles) {
      // The site scans the files itself, so that it knows which of their bytes to fetch.
      StringJoiner selection = new StringJoiner("\0").add(name);
      files.keySet().forEach(file -> selection.add(file.label()));
      return new TableProfile(
              remoteFiles.siteName,
              schema,
              name,
              selection.toString(),
              columns,
              rowCount,
              List.of(),
              false,
              List.of())
          .withFilter(ScanFilter.ALL_ROWS);
    }
    String reference = parquet.buildFromItem(base, contentsByPath, columns, partitionValues);
    return new TableProfile(
        SiteProfile.STAGING,
        schema,
        name,
        reference,
        columns,
        rowCount,
        List.of(),
        false,
        List.of());
  }

  private static DataType findCommonType(
      DataType previousType, DataType fileType, String column, SourceFile file) {
    if (previousType.equals(fileType)) {
      return fileType;
    }
    if (Stream.of(previousType, fileType)
        .allMatch(type -> type.kind().isText() || JsonTypes.isJson(type))) {
      return DataType.TEXT;
    }
    if (previousType.kind().isNumber() && fileType.kind().isNumber()) {
      DataType commonType =
          Coercions.findCommonType(
              List.of(new Column(column, previousType), new Column(column, fileType)), "UNION");
      if (commonType.kind() != TypeKind.NUMERIC
          && previousType.kind().isFloat() == fileType.kind().isFloat()) {
        return commonType;
      }
    }
    throw new SetwiseException(
        SqlState.DATATYPE_MISMATCH,
        ("column \"" + column + "\" is " + fileType + " in " + file.name())
            + (", and " + previousType + " in the files before it"));
  }
}
