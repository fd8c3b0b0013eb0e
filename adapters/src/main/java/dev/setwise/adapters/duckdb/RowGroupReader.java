package dev.setwise.adapters.duckdb;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.function.JsonTypes;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.metadata.ScanFilter;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.ParquetFiles.ColumnChunk;
import dev.setwise.spi.ParquetFiles.FileMetadata;
import dev.setwise.spi.ParquetFiles.RowGroup;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteSession;
import java.nio.file.Path;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the byte ranges and statistics of row groups from the footers of Parquet files. */
final class RowGroupReader {
  /**
   * The stored types whose statistics bound the values that Setwise reads. Those of a float omit
   * NaN, and nanoseconds are rounded.
   */
  private static final Pattern BOUNDED_TYPE =
      Pattern.compile(
          "U?(TINYINT|SMALLINT|INTEGER|BIGINT)|DECIMAL\\(\\d+,\\d+\\)|VARCHAR|DATE|TIMESTAMP( WITH TIME ZONE)?");

  private final Site site;

  RowGroupReader(Site site) {
    this.site = site;
  }

  Map<Path, List<RowGroup>> readRowGroups(Map<Path, FileMetadata> files) {
    String paths = DuckDbParquetFiles.formatPathList(List.copyOf(files.keySet()));
    Map<Path, List<Row>> schemas =
        queryByFile(
            "SELECT file_name, coalesce(num_children, 0)::BIGINT FROM parquet_schema(%s) ORDER BY column_id"
                .formatted(paths),
            1,
            0);
    // Writers put a dictionary page offset of 0 in a chunk that has none. INT96 has no sort order.
    Map<Path, List<Row>> chunks =
        queryByFile(
            """
            SELECT file_name, row_group_num_rows, column_id,
              CASE WHEN dictionary_page_offset >= 4 AND data_page_offset < 4 THEN dictionary_page_offset
                WHEN dictionary_page_offset >= 4 THEN least(dictionary_page_offset, data_page_offset)
                ELSE data_page_offset END,
              total_compressed_size, CASE WHEN type <> 'INT96' THEN stats_min_value END, stats_max_value
            FROM parquet_metadata(%s) ORDER BY row_group_id, column_id\
            """
                .formatted(paths),
            4,
            2);
    Map<Path, List<RowGroup>> rowGroups = new HashMap<>();
    files.forEach((file, metadata) ->
        rowGroups.put(
            file,
            buildRowGroups(
                metadata,
                mapLeavesToColumns(Objects.requireNonNull(schemas.get(file))),
                chunks.getOrDefault(file, List.of()))));
    return rowGroups;
  }

  /** Returns the index of each leaf's column, given the child counts of a schema in preorder. */
  private static List<Integer> mapLeavesToColumns(List<Row> elements) {
    List<Integer> columnIndexes = new ArrayList<>();
    int columnIndex = -1;
    long remainingElements = 0;
    for (Row element : elements.subList(1, elements.size())) {
      if (remainingElements == 0) {
        columnIndex++;
        remainingElements = 1;
      }
      remainingElements += element.getLong(1) - 1;
      if (element.getLong(1) == 0) {
        columnIndexes.add(columnIndex);
      }
    }
    return columnIndexes;
  }

  private static List<RowGroup> buildRowGroups(
      FileMetadata metadata, List<Integer> columnIndexes, List<Row> chunks) {
    List<RowGroup> rowGroups = new ArrayList<>();
    long firstRow = 0;
    for (Row chunk : chunks) {
      if (chunk.getLong(2) == 0) {
        rowGroups.add(new RowGroup(firstRow, chunk.getLong(1), new ArrayList<>()));
        firstRow += chunk.getLong(1);
      }
      int columnIndex = columnIndexes.get((int) chunk.getLong(2));
      ScanFilter.Bounds bounds =
          BOUNDED_TYPE.matcher(metadata.storedTypes().get(columnIndex)).matches()
                  && chunk.values().get(5) instanceof String minimum
                  && chunk.values().get(6) instanceof String maximum
              ? parseBounds(metadata.types().get(columnIndex), minimum, maximum)
              : null;
      rowGroups
          .getLast()
          .chunks()
          .add(new ColumnChunk(columnIndex, chunk.getLong(3), chunk.getLong(4), bounds));
    }
    return rowGroups;
  }

  private static ScanFilter.@Nullable Bounds parseBounds(
      DataType type, String minimum, String maximum) {
    // DuckDB escapes the bytes of a bound that is not valid UTF-8, as a truncated one can be.
    if (JsonTypes.isJson(type) || minimum.contains("\\") || maximum.contains("\\")) {
      return null;
    }
    try {
      return new ScanFilter.Bounds(
          type,
          ScalarValues.parseValue(minimum, type, ZoneOffset.UTC),
          ScalarValues.parseValue(maximum, type, ZoneOffset.UTC));
    } catch (SetwiseException _) {
      return null;
    }
  }

  private record Row(List<@Nullable Object> values) {
    long getLong(int index) {
      return (Long) Objects.requireNonNull(values.get(index));
    }
  }

  /** Executes a query whose columns are a file name, then integers, then texts. */
  private Map<Path, List<Row>> queryByFile(String sql, int integerCount, int textCount) {
    List<Column> outputs = new ArrayList<>();
    for (int i = 0; i <= integerCount + textCount; i++) {
      outputs.add(
          new Column("metadata", i > 0 && i <= integerCount ? DataType.BIGINT : DataType.TEXT));
    }
    Map<Path, List<Row>> rowsByFile = new HashMap<>();
    try (SiteSession session = site.openSession(false)) {
      for (List<@Nullable Object> row :
          session.streamQuery(new SiteSql(List.of(sql), List.of(), outputs, 1)).toList()) {
        rowsByFile
            .computeIfAbsent(Path.of(String.valueOf(row.getFirst())), _ -> new ArrayList<>())
            .add(new Row(row));
      }
    }
    return rowsByFile;
  }
}
