package dev.setwise.adapters.file;

import dev.setwise.core.type.DataType;
import java.nio.charset.Charset;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The options of one file. A null option is inferred from the file.
 *
 * @param quote null if fields are never quoted
 * @param escape null if there is no escape character
 * @param skipCount the number of lines above the header
 * @param footerRowCount the number of rows below the data
 * @param nullMarkers the strings that represent NULL; writers use the first
 * @param sheet a sheet name, or a 1-based sheet number
 * @param columns the declared column types
 * @param requiredColumns the declared columns that the file must have
 * @param widths the width of each field of a fixed-width file, in order; otherwise empty
 * @param rowPath the element names from an XML file's root to its rows; empty to infer them
 */
record FileOptions(
    @Nullable Character separator,
    @Nullable Character quote,
    @Nullable Character escape,
    Charset encoding,
    @Nullable Character decimal,
    @Nullable String thousands,
    @Nullable DatePattern dateFormat,
    boolean header,
    @Nullable Integer skipCount,
    @Nullable Integer footerRowCount,
    List<String> nullMarkers,
    @Nullable Object sheet,
    Map<String, DataType> columns,
    Set<String> requiredColumns,
    Map<String, Integer> widths,
    List<String> rowPath) {

  @Nullable DataType getDeclaredType(String column) {
    List<String> names = List.copyOf(columns.keySet());
    int index = ColumnNames.findIndex(names, column);
    return index < 0 ? null : columns.get(names.get(index));
  }

  /**
   * Returns these options for a file whose Hive-style directories supply the columns {@code keys}.
   */
  FileOptions withPartitionKeys(List<String> keys) {
    if (keys.isEmpty()) {
      return this;
    }
    Map<String, DataType> fileColumns = new LinkedHashMap<>(columns);
    Set<String> fileRequired = new LinkedHashSet<>(requiredColumns);
    fileRequired.removeIf(name -> ColumnNames.findIndex(keys, name) >= 0);
    if (!header) {
      // Without a header, the declared names are assigned to the fields by position.
      fileColumns.keySet().removeIf(name -> ColumnNames.findIndex(keys, name) >= 0);
    }
    return new FileOptions(
        separator,
        quote,
        escape,
        encoding,
        decimal,
        thousands,
        dateFormat,
        header,
        skipCount,
        footerRowCount,
        nullMarkers,
        sheet,
        fileColumns,
        fileRequired,
        widths,
        rowPath);
  }

  /**
   * Returns the decimal separator if it is configured or implied by the thousands separator, and
   * otherwise null.
   */
  @Nullable Character getDecimalSeparator() {
    if (decimal != null) {
      return decimal;
    }
    if (".".equals(thousands)) {
      return ',';
    }
    return ",".equals(thousands) ? Character.valueOf('.') : null;
  }

  /** Returns whether a file of {@code format} has fixed-width fields. */
  boolean isFixedWidth(FileFormat format) {
    return !widths.isEmpty() && (format == FileFormat.CSV || format == FileFormat.TSV);
  }

  boolean hasDecimalComma() {
    return Character.valueOf(',').equals(getDecimalSeparator());
  }
}
