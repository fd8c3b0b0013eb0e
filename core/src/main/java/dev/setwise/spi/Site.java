package dev.setwise.spi;

import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.Notice;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.metadata.TableKeys;
import dev.setwise.core.metadata.TableProfile;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A server or directory that contains tables. It is thread-safe, and connects lazily. */
public interface Site extends AutoCloseable {
  String getName();

  SiteProfile getProfile();

  /** Returns the physical schema for a binding that specifies none. */
  String getDefaultSchema();

  /** Returns the table names of {@code schema}, without loading their metadata. */
  List<String> listTableNames(String schema);

  /**
   * Returns the table names that equal {@code name} case-insensitively. A site whose listing is
   * expensive overrides it with a lookup by name.
   */
  default List<String> findTableNamesIgnoringCase(String schema, String name) {
    return listTableNames(schema).stream().filter(name::equalsIgnoreCase).toList();
  }

  /**
   * Returns the table with exactly this {@code name}, or null. The same cached instance is returned
   * until it is stale: a cached plan is valid while each of its tables is the same instance.
   */
  @Nullable TableProfile findTable(String schema, String name);

  /**
   * Returns the current columns and indexes of table {@code name}, or null. Unlike {@link
   * #findTable}, it need not collect statistics.
   */
  default @Nullable TableProfile describeTable(String schema, String name) {
    return findTable(schema, name);
  }

  /**
   * Returns the columns that the paths of a table's files determine, without opening a file.
   * Returns null unless the table has several files.
   */
  default @Nullable TableProfile describeFilePaths(String schema, String name) {
    return null;
  }

  /** Returns a view whose tables omit the files whose path columns fail {@code filter}. */
  default Site withFileFilter(RowFilter filter) {
    return this;
  }

  /**
   * Returns a view whose tables omit the malformed lines of text files. The caller must report
   * those of {@link SiteSession#takeMalformedLines}.
   */
  default Site withMalformedLinesSkipped() {
    return this;
  }

  /** Returns the names among {@link #listTableNames} that are views. */
  default List<String> listViewNames(String schema) {
    return List.of();
  }

  /** Returns, for each view of {@code schema}, SQL text that names the tables which it reads. */
  default Map<String, String> readViewDefinitions(String schema) {
    return Map.of();
  }

  /**
   * Returns the columns of {@code tables} in bulk, for catalog metadata: statistics may be missing.
   * A dropped table is omitted. So is a malformed file, unless it is the only table requested.
   */
  default Map<String, List<ColumnProfile>> listColumns(String schema, List<String> tables) {
    Map<String, List<ColumnProfile>> columnsByTable = new HashMap<>();
    for (String name : tables) {
      try {
        TableProfile table = findTable(schema, name);
        if (table != null) {
          columnsByTable.put(name, table.columns());
        }
      } catch (SetwiseException e) {
        if (tables.size() == 1 || !getProfile().isFileSite()) {
          throw e;
        }
      }
    }
    return columnsByTable;
  }

  /**
   * Returns the warnings for each statement that reads {@code table}, a result of {@link
   * #findTable}.
   */
  default List<Notice> getNotices(TableProfile table) {
    return List.of();
  }

  /**
   * Returns the keys of {@code tables} in bulk, for catalog metadata. A table may be omitted if it
   * has none.
   */
  default Map<String, TableKeys> listKeys(String schema, List<String> tables) {
    Map<String, TableKeys> keysByTable = new HashMap<>();
    for (String name : tables) {
      CancellationToken.throwIfCancelled();
      TableProfile table = describeTable(schema, name);
      if (table != null) {
        keysByTable.put(name, new TableKeys(table.indexes(), listForeignKeys(schema, name, false)));
      }
    }
    return keysByTable;
  }

  /** Returns the foreign keys of {@code table} or, if {@code incoming}, those that reference it. */
  default List<ForeignKey> listForeignKeys(String schema, String table, boolean incoming) {
    return List.of();
  }

  /** Returns the resolver of this site's own functions, or null. It does not connect. */
  default @Nullable FunctionCatalog getFunctionCatalog() {
    return null;
  }

  /** Returns whether this site is restored from a snapshot, and so has profiles but no sessions. */
  default boolean isFromSnapshot() {
    return false;
  }

  /**
   * Makes the next {@link #findTable} call for each table check its cached definition. Unlike
   * {@link #invalidateMetadata}, it keeps the profiles and plans of unchanged tables.
   */
  default void expireDefinitions() {}

  /** Invalidates cached metadata, after DDL or after an error that shows it to be stale. */
  void invalidateMetadata();

  /** Begins a repeatable-read transaction. Waiting for a connection is subject to a timeout. */
  SiteSession openSession(boolean writable);

  @Override
  void close();
}
