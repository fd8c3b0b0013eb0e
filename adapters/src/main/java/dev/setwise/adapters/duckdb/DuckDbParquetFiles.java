package dev.setwise.adapters.duckdb;

import com.google.common.collect.Lists;
import com.google.common.collect.Range;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.JsonTypes;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.ParquetFiles;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteSession;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads and writes Parquet files with staging's SQL. */
final class DuckDbParquetFiles implements ParquetFiles {
  /**
   * The metadata key that lists a file's json and jsonb columns, as in {@code 0=jsonb,3=json}.
   * Parquet's JSON type cannot distinguish them, and DuckDB parses each of its values on every
   * read.
   */
  private static final String JSON_TYPES_KEY = "setwise.json_types";

  private static final String PATH_COLUMN = "setwise file path";

  private static final int FILE_BATCH_SIZE = 500;
  private static final long ROW_GROUP_BYTES = 16 << 20;

  private final Site site;
  private final Dialect dialect;

  DuckDbParquetFiles(Site site) {
    this.site = site;
    this.dialect = site.getProfile().requireDialect();
  }

  /** Reading one file's types takes milliseconds, so it is done once per distinct schema. */
  @Override
  public List<FileMetadata> readMetadata(List<Path> files) {
    if (files.size() == 1) {
      return List.of(describe(files.get(0)));
    }
    Map<String, FileMetadata> bySchema = new HashMap<>();
    List<FileMetadata> descriptions = new ArrayList<>();
    for (List<Path> fileBatch : Lists.partition(files, FILE_BATCH_SIZE)) {
      CancellationToken.throwIfCancelled();
      String sql =
          """
          SELECT file_name, md5(string_agg(concat_ws('|', name, type, type_length, repetition_type,
              num_children, converted_type, scale, precision, logical_type), ',' ORDER BY column_id))
              || any_value(coalesce(json_types, '')),
            any_value(num_rows)
          FROM parquet_schema(%s) JOIN parquet_file_metadata(%<s) USING (file_name)
            LEFT JOIN (%s) USING (file_name) GROUP BY 1\
          """
              .formatted(formatPathList(fileBatch), writeJsonTypesQuery(fileBatch));
      Map<Path, List<@Nullable Object>> rowsByPath = new HashMap<>();
      try {
        queryMetadata(sql).forEach(row -> rowsByPath.put(Path.of(String.valueOf(row.get(0))), row));
      } catch (SetwiseException e) {
        if (!e.hasState(SqlState.INTERNAL_ERROR)) {
          throw e;
        }
        // DuckDB occasionally raises an internal error here, although each file is readable.
        fileBatch.forEach(file -> descriptions.add(describe(file)));
        continue;
      }
      for (Path file : fileBatch) {
        List<@Nullable Object> row = Objects.requireNonNull(rowsByPath.get(file));
        FileMetadata sameSchema =
            bySchema.computeIfAbsent(String.valueOf(row.get(1)), key -> describe(file));
        long rowCount = (Long) Objects.requireNonNull(row.get(2));
        descriptions.add(
            new FileMetadata(
                sameSchema.names(), sameSchema.types(), sameSchema.storedTypes(), rowCount));
      }
    }
    return List.copyOf(descriptions);
  }

  /** Executes a query that returns two text columns, a count, and columns of {@code moreTypes}. */
  private List<List<@Nullable Object>> queryMetadata(String sql, DataType... moreTypes) {
    List<Column> outputs =
        Stream.concat(
                Stream.of(DataType.TEXT, DataType.TEXT, DataType.BIGINT), Stream.of(moreTypes))
            .map(type -> new Column("metadata", type))
            .toList();
    try (SiteSession session = site.openSession(false)) {
      return session.streamQuery(new SiteSql(List.of(sql), List.of(), outputs, 1)).toList();
    }
  }

  /** DuckDB reads a decimal of over 38 digits as a double, at any depth, which loses digits. */
  private void checkDecimalPrecision(Path file) {
    String sql =
        "SELECT name, CAST(precision AS VARCHAR), coalesce(num_children, 0)::BIGINT FROM parquet_schema(%s) ORDER BY column_id"
            .formatted(formatPathList(List.of(file)));
    List<List<@Nullable Object>> elements = queryMetadata(sql);
    Object column = null;
    long remainingElements = 0;
    // The schema is in preorder, after its root.
    for (List<@Nullable Object> element : elements.subList(1, elements.size())) {
      if (remainingElements == 0) {
        column = element.get(0);
        remainingElements = 1;
      }
      remainingElements += (Long) Objects.requireNonNull(element.get(2)) - 1;
      if (element.get(1) instanceof String precision
          && Long.parseLong(precision) > DataType.MAX_DECIMAL_DIGITS) {
        throw new SetwiseException(
            SqlState.FEATURE_NOT_SUPPORTED,
            "column \"%s\" of %s has a decimal of precision %s, and the maximum is %d"
                .formatted(column, file, precision, DataType.MAX_DECIMAL_DIGITS));
      }
    }
  }

  private FileMetadata describe(Path file) {
    String source = writeReadCall(List.of(file));
    String sql =
        "SELECT column_name, column_type, (SELECT count(*) FROM %s), (SELECT json_types FROM (%s))"
                .formatted(source, writeJsonTypesQuery(List.of(file)))
            + (" FROM (DESCRIBE SELECT * EXCLUDE (\"" + PATH_COLUMN + "\") FROM " + source + ")");
    List<String> names = new ArrayList<>();
    List<String> stored = new ArrayList<>();
    List<DataType> types = new ArrayList<>();
    long rowCount = 0;
    for (List<@Nullable Object> row : queryMetadata(sql, DataType.TEXT)) {
      names.add(String.valueOf(row.get(0)));
      stored.add(String.valueOf(row.get(1)));
      rowCount = (Long) Objects.requireNonNull(row.get(2));
      List<String> jsonTypes = List.of(Objects.toString(row.get(3), "").split(",", -1));
      types.add(
          jsonTypes.contains(types.size() + "=jsonb") && stored.getLast().equals("VARCHAR")
              ? JsonTypes.JSONB
              : jsonTypes.contains(types.size() + "=json") && stored.getLast().equals("VARCHAR")
                  ? JsonTypes.JSON
                  : parseStoredType(stored.getLast()));
    }
    if (stored.stream().anyMatch(type -> type.contains("DOUBLE"))) {
      checkDecimalPrecision(file);
    }
    return new FileMetadata(names, List.copyOf(types), stored, rowCount);
  }

  /**
   * Writes a query for each file's {@link #JSON_TYPES_KEY}. Other libraries copy key-value metadata
   * when they modify a file, so it counts only in a file that DuckDB wrote.
   */
  private static String writeJsonTypesQuery(List<Path> files) {
    return """
    SELECT file_name, CAST(value AS VARCHAR) AS json_types
    FROM parquet_kv_metadata(%s) JOIN parquet_file_metadata(%<s) USING (file_name)
    WHERE key = '%s' AND created_by LIKE 'DuckDB%%'\
    """
        .formatted(formatPathList(files), JSON_TYPES_KEY);
  }

  private static DataType parseStoredType(String stored) {
    if (isNested(stored) || stored.equals("JSON")) {
      return JsonTypes.ofNestedText(describeStructure(stored));
    }
    Matcher decimal = Pattern.compile("DECIMAL\\((\\d+),(\\d+)\\)").matcher(stored);
    if (decimal.matches()) {
      return DataType.ofDecimal(
          Integer.parseInt(decimal.group(1)), Integer.parseInt(decimal.group(2)));
    }
    return switch (stored) {
      case "BOOLEAN" -> DataType.BOOLEAN;
      case "TINYINT", "UTINYINT", "SMALLINT" -> DataType.SMALLINT;
      case "USMALLINT", "INTEGER" -> DataType.INT;
      case "UINTEGER", "BIGINT" -> DataType.BIGINT;
      case "UBIGINT" -> DataType.ofDecimal(20, 0);
      case "FLOAT" -> DataType.REAL;
      case "DOUBLE" -> DataType.DOUBLE;
      case "DATE" -> DataType.DATE;
      case "TIME", "TIME_NS" -> DataType.TIME;
      case "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS" -> DataType.TIMESTAMP;
      case "TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS" -> DataType.TIMESTAMPTZ;
      case "INTERVAL" -> DataType.INTERVAL;
      case "UUID" -> DataType.UUID;
      case "BLOB" -> DataType.BYTES;
      default -> DataType.TEXT;
    };
  }

  /** Returns the array type of a list of scalars, and jsonb for any other nested type. */
  private static String describeStructure(String stored) {
    DataType element =
        stored.endsWith("[]") ? parseStoredType(stored.substring(0, stored.length() - 2)) : null;
    if (element == null || JsonTypes.isNestedText(element) || element.kind() == TypeKind.BYTES) {
      return "jsonb";
    }
    return (element.kind() == TypeKind.DECIMAL ? DataType.NUMERIC : element) + "[]";
  }

  /**
   * Files share a read_parquet call only if their types are equal, because DuckDB would round
   * values to the first file's types.
   */
  @Override
  public String buildFromItem(
      Path base,
      Map<Path, FileMetadata> files,
      List<ColumnProfile> columns,
      Map<String, Map<String, Object>> partitionValues) {
    return writeUnion(base, files, columns, partitionValues, "");
  }

  @Override
  public Map<Path, List<RowGroup>> readRowGroups(Map<Path, FileMetadata> files) {
    return new RowGroupReader(site).readRowGroups(files);
  }

  @Override
  public RowStream readRows(
      Path base,
      Map<Path, FileMetadata> files,
      List<ColumnProfile> columns,
      Map<String, Map<String, Object>> partitionValues,
      @Nullable Range<Long> rowNumbers) {
    String whereClause =
        rowNumbers == null
            ? ""
            : " WHERE %s BETWEEN %s AND %s"
                .formatted(
                    ROW_NUMBER_COLUMN, rowNumbers.lowerEndpoint(), rowNumbers.upperEndpoint());
    String sql = "SELECT * FROM " + writeUnion(base, files, columns, partitionValues, whereClause);
    List<Column> outputs =
        columns.stream().map(column -> new Column(column.name(), column.type())).toList();
    long rowCount = files.values().stream().mapToLong(FileMetadata::rowCount).sum();
    SiteSession session = site.openSession(false);
    try (var _ = CancellationToken.registerCancelAction(session::cancelExecution)) {
      RowStream rows = session.streamQuery(new SiteSql(List.of(sql), List.of(), outputs, rowCount));
      return RowStream.of(rows::readNextBatch, session::close);
    } catch (RuntimeException e) {
      session.close();
      throw e;
    }
  }

  private String writeUnion(
      Path base,
      Map<Path, FileMetadata> files,
      List<ColumnProfile> columns,
      Map<String, Map<String, Object>> partitionValues,
      String whereClause) {
    Map<FileMetadata, List<Path>> pathsBySchema = new LinkedHashMap<>();
    files.forEach((file, contents) ->
        pathsBySchema
            .computeIfAbsent(
                new FileMetadata(contents.names(), contents.types(), contents.storedTypes(), 0),
                schema -> new ArrayList<>())
            .add(file));
    String prefix = base.resolve("x").toString();
    int relativePathOffset = prefix.codePointCount(0, prefix.length());
    String relativePath = "substr(\"" + PATH_COLUMN + "\", " + relativePathOffset + ")";
    StringJoiner union = new StringJoiner(" UNION ALL ", "(", ")");
    pathsBySchema.forEach((schema, paths) -> {
      StringJoiner items =
          new StringJoiner(", ", "SELECT ", " FROM " + writeReadCall(paths) + whereClause);
      for (ColumnProfile column : columns) {
        Map<String, Object> valuesByPath = partitionValues.get(column.name());
        String value =
            valuesByPath != null
                ? formatPartitionLookup(relativePath, valuesByPath, column.type())
                : column.hidden() ? relativePath : writeColumnValue(column, schema);
        items.add(value + " AS " + dialect.quoteIdentifier(column.name()));
      }
      union.add(items.toString());
    });
    return union.toString();
  }

  /** Depends on the path alone, so that DuckDB skips the files that a filter on it excludes. */
  private static String formatPartitionLookup(
      String path, Map<String, Object> valuesByPath, DataType type) {
    Map<String, String> valuesByDirectory = new TreeMap<>();
    valuesByPath.forEach((file, value) ->
        valuesByDirectory.put(
            DuckDbTypeMapping.quoteString(file.substring(0, file.lastIndexOf('/'))),
            DuckDbTypeMapping.quoteString(ScalarValues.formatValue(value, type, ZoneOffset.UTC))));
    return "CAST(list_extract([%s]::VARCHAR[], list_position([%s]::VARCHAR[], regexp_replace(%s, '/[^/]*$', ''))) AS %s)"
        .formatted(
            String.join(", ", valuesByDirectory.values()),
            String.join(", ", valuesByDirectory.keySet()),
            path,
            DuckDbTypeMapping.getTypeName(type));
  }

  private String writeColumnValue(ColumnProfile column, FileMetadata schema) {
    int index = 0;
    while (!schema.names().get(index).equalsIgnoreCase(column.name())) {
      index++;
    }
    return convertStored(
        dialect.quoteIdentifier(schema.names().get(index)),
        schema.storedTypes().get(index),
        column.type());
  }

  /**
   * Returns the SQL that converts {@code value} from its stored type to the type that Setwise
   * reads.
   */
  static String convertStored(String value, String storedType, DataType type) {
    String typeName = DuckDbTypeMapping.getTypeName(type);
    return storedType.equals(typeName)
        ? value
        : "CAST("
            + (isNested(storedType) ? "to_json(" + value + ")" : value)
            + " AS "
            + typeName
            + ")";
  }

  static boolean isNested(String storedType) {
    return storedType.endsWith("]")
        || storedType.startsWith("STRUCT")
        || storedType.startsWith("MAP");
  }

  private static String writeReadCall(List<Path> files) {
    return "read_parquet(%s, hive_partitioning = false, filename = '%s')"
        .formatted(formatPathList(files), PATH_COLUMN);
  }

  static String formatPathList(List<Path> files) {
    StringJoiner list = new StringJoiner(", ", "[", "]");
    for (Path file : files) {
      // DuckDB interprets every file name as a glob pattern.
      list.add(DuckDbTypeMapping.quoteString(file.toString().replaceAll("[*?\\[]", "[$0]")));
    }
    return list.toString();
  }

  @Override
  public void writeFile(Path file, List<String> names, List<DataType> types, RowStream rows) {
    LosslessRowStream losslessRows = new LosslessRowStream(types, rows);
    try (SiteSession session = site.openSession(true)) {
      TableProfile table = session.createWorkTable(losslessRows.types);
      session.loadRows(table, table.columns(), losslessRows);
      StringJoiner jsonTypes =
          new StringJoiner(",", ", KV_METADATA {'" + JSON_TYPES_KEY + "': '", "'}")
              .setEmptyValue("");
      StringJoiner items = new StringJoiner(", ");
      for (int i = 0; i < names.size(); i++) {
        if (JsonTypes.isJson(types.get(i))) {
          jsonTypes.add(i + "=" + types.get(i));
        }
        String type = DuckDbTypeMapping.getTypeName(losslessRows.getStoredType(i));
        items.add("CAST(c" + i + " AS " + type + ") AS " + dialect.quoteIdentifier(names.get(i)));
      }
      session.executeSql(
          SiteSql.of(
              ("COPY (SELECT " + items + " FROM " + table.reference() + ") TO ")
                  + (DuckDbTypeMapping.quoteString(file.toString())
                      + " (FORMAT parquet, USE_TMP_FILE false,")
                  + (" ROW_GROUP_SIZE " + losslessRows.getRowGroupSize() + jsonTypes + ")")));
    }
  }

  @Override
  public void rewriteFile(
      Path source, String fileName, Path output, List<DataType> types, RowStream rows) {
    new ParquetRewriter(site, fileName, source, describe(source)).rewriteFile(output, types, rows);
  }

  /**
   * Converts values that Parquet cannot store exactly to text: intervals, and unconstrained
   * numerics, which are stored as a decimal if one decimal type fits them all.
   */
  private static final class LosslessRowStream implements RowStream {
    private final List<DataType> inputTypes;
    private final List<DataType> types = new ArrayList<>();
    private final RowStream rows;
    private final int[] integerDigits;
    private final int[] scales;
    private long maxRowBytes = 1;

    LosslessRowStream(List<DataType> inputTypes, RowStream rows) {
      this.inputTypes = inputTypes;
      this.rows = rows;
      this.integerDigits = new int[inputTypes.size()];
      this.scales = new int[inputTypes.size()];
      for (DataType type : inputTypes) {
        types.add(
            type.kind() == TypeKind.NUMERIC || type.kind() == TypeKind.INTERVAL
                ? DataType.TEXT
                : type);
      }
    }

    /** DuckDB buffers a row group in memory, so wide rows get a smaller group than the default. */
    long getRowGroupSize() {
      return Math.max(2048, Math.min(122_880, ROW_GROUP_BYTES / maxRowBytes));
    }

    DataType getStoredType(int column) {
      boolean fits = integerDigits[column] + scales[column] <= DataType.MAX_DECIMAL_DIGITS;
      return inputTypes.get(column).kind() == TypeKind.NUMERIC && fits
          ? DataType.ofDecimal(DataType.MAX_DECIMAL_DIGITS, scales[column])
          : types.get(column);
    }

    @Override
    public @Nullable RowBatch readNextBatch() {
      RowBatch batch = rows.readNextBatch();
      if (batch != null && batch.getRowCount() > 0) {
        maxRowBytes = Math.max(maxRowBytes, batch.estimateBytes() / batch.getRowCount());
      }
      if (batch == null || types.equals(inputTypes)) {
        return batch;
      }
      RowBatch converted = new RowBatch(types, batch.getRowCount());
      for (int row = 0; row < batch.getRowCount(); row++) {
        List<@Nullable Object> values = batch.getRow(row);
        for (int i = 0; i < values.size(); i++) {
          Object value = values.get(i);
          if (value != null && !types.get(i).equals(inputTypes.get(i))) {
            values.set(i, ScalarValues.formatValue(value, inputTypes.get(i), ZoneOffset.UTC));
            if (value instanceof BigDecimal number) {
              integerDigits[i] = Math.max(integerDigits[i], number.precision() - number.scale());
              scales[i] = Math.max(scales[i], number.scale());
            }
          }
        }
        converted.appendRow(values);
      }
      return converted;
    }

    @Override
    public void close() {}
  }
}
