package dev.setwise.spi;

import java.nio.file.Path;
import java.util.Map;

/** Lists a directory site's files without opening them. A directory site implements it. */
public interface FileInventory {
  /**
   * Returns the files of table {@code name} in name order, each by its path relative to the
   * directory of {@code schema}. That relative path is also a table name.
   */
  Map<String, Path> listFiles(String schema, String name);

  /** Returns the directory of {@code schema}, which need not exist. */
  Path resolveDirectory(String schema);
}
