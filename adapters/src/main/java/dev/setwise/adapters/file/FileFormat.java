package dev.setwise.adapters.file;

import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The supported file formats, identified by file extension. */
enum FileFormat {
  CSV,
  TSV,
  JSON_LINES,
  XML,
  PARQUET,
  XLSX,

  /** A ZIP archive whose name has no other extension. Its entry's name determines the format. */
  ARCHIVE;

  static @Nullable FileFormat of(String fileName) {
    CompressionCodec compression = CompressionCodec.of(fileName);
    return switch (getExtension(fileName)) {
      case "csv", "psv", "txt", "dat" -> CSV;
      case "tsv", "tab" -> TSV;
      case "jsonl", "ndjson", "json" -> JSON_LINES;
      case "xml" -> XML;
      case "parquet" -> compression == CompressionCodec.NONE ? PARQUET : null;
      case "xlsx" -> compression == CompressionCodec.NONE ? XLSX : null;
      default -> compression == CompressionCodec.ZIP ? ARCHIVE : null;
    };
  }

  /**
   * Returns whether the extension of {@code fileName} always denotes tabular data. Other files,
   * such as notes.txt, are read only when named explicitly.
   */
  static boolean isTable(String fileName) {
    FileFormat format = of(fileName);
    return format != null
        && format != ARCHIVE
        && !Set.of("txt", "dat", "json", "xml").contains(getExtension(fileName));
  }

  /** Returns whether each record names its own values, so that a value it lacks is NULL. */
  boolean hasKeyedRecords() {
    return this == JSON_LINES || this == XML;
  }

  /** Returns {@code fileName} without its extension. */
  static String getStem(String fileName) {
    String uncompressedName = CompressionCodec.stripSuffix(fileName);
    return of(fileName) == ARCHIVE
        ? uncompressedName
        : uncompressedName.substring(0, Math.max(uncompressedName.lastIndexOf('.'), 0));
  }

  private static String getExtension(String fileName) {
    String uncompressedName = CompressionCodec.stripSuffix(fileName);
    int dotIndex = uncompressedName.lastIndexOf('.');
    return dotIndex < 0 ? "" : uncompressedName.substring(dotIndex + 1).toLowerCase(Locale.ROOT);
  }
}
