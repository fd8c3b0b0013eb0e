package dev.setwise.core.catalog;

import com.google.common.collect.Iterables;
import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableKeys;
import dev.setwise.spi.Site;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A primary, unique or foreign key, or a plain index, as the system schemas list it.
 *
 * @param type the value of {@code constraint_type}
 * @param references for a foreign key, one entry for each of {@code columns}; otherwise empty
 */
record TableConstraint(
    String name, String type, List<String> columns, List<ForeignKey> references) {
  /** Matches the names that MariaDB, MySQL and SQLite generate for the keys of any table. */
  private static final Pattern GENERATED_NAME =
      Pattern.compile("|PRIMARY|rowid|sqlite_autoindex_.*|\\d+");

  private static final Pattern NUMBER_SUFFIX = Pattern.compile("_\\d+$");

  /** The names of the referential actions, indexed by their JDBC codes. */
  static final List<String> REFERENTIAL_ACTIONS =
      List.of("CASCADE", "RESTRICT", "SET NULL", "NO ACTION", "SET DEFAULT");

  private static final int JDBC_INITIALLY_DEFERRED = 5;
  private static final int JDBC_INITIALLY_IMMEDIATE = 6;

  /** Returns false for a schema of views, a union or files, which has no constraints. */
  static boolean canHaveConstraints(CatalogSchema schema) {
    return !schema.hasOnlyViews()
        && !schema.isUnion()
        && !schema.getSite().getProfile().isFileSite();
  }

  /** Returns the unique keys in the order of {@link #listConstraints}, then the other indexes. */
  static List<TableConstraint> listIndexes(TableKeys keys, String tableName) {
    List<TableConstraint> indexes = listUniqueKeys(keys, tableName);
    for (IndexProfile index : keys.indexes()) {
      if (!index.unique()) {
        indexes.add(
            new TableConstraint(
                chooseName(index.name(), tableName, index.columns(), "idx", indexes),
                "INDEX",
                index.columns(),
                List.of()));
      }
    }
    return indexes;
  }

  boolean isPrimaryKey() {
    return type.equals("PRIMARY KEY");
  }

  boolean isUnique() {
    return isPrimaryKey() || type.equals("UNIQUE");
  }

  boolean isDeferrable() {
    return isInitiallyDeferred()
        || (!references.isEmpty()
            && references.getFirst().deferrability() == JDBC_INITIALLY_IMMEDIATE);
  }

  boolean isInitiallyDeferred() {
    return !references.isEmpty()
        && references.getFirst().deferrability() == JDBC_INITIALLY_DEFERRED;
  }

  static List<TableConstraint> listConstraints(TableKeys keys, String tableName) {
    List<TableConstraint> constraints = listUniqueKeys(keys, tableName);
    // The order determines the OIDs, so it must not depend on how the keys were read.
    for (List<ForeignKey> references :
        groupByConstraint(
            keys.foreignKeys().stream()
                .sorted(Comparator.comparing(key -> Objects.toString(key.name(), "")))
                .toList())) {
      List<String> columns =
          references.stream().map(reference -> reference.child().column()).toList();
      String name =
          chooseName(references.getFirst().name(), tableName, columns, "fkey", constraints);
      constraints.add(new TableConstraint(name, "FOREIGN KEY", columns, references));
    }
    return constraints;
  }

  private static List<TableConstraint> listUniqueKeys(TableKeys tableKeys, String tableName) {
    List<TableConstraint> keys = new ArrayList<>();
    for (IndexProfile index : tableKeys.indexes()) {
      if (index.unique()) {
        String name =
            index.primary()
                ? chooseName(index.name(), tableName, List.of(), "pkey", keys)
                : chooseName(index.name(), tableName, index.columns(), "key", keys);
        keys.add(
            new TableConstraint(
                name, index.primary() ? "PRIMARY KEY" : "UNIQUE", index.columns(), List.of()));
      }
    }
    return keys;
  }

  /**
   * Groups the columns of a table's foreign keys by key. JDBC metadata interleaves the columns of
   * keys with the same parent table, and SQLite's keys may have no name.
   */
  private static List<List<ForeignKey>> groupByConstraint(List<ForeignKey> keyColumns) {
    List<List<ForeignKey>> keys = new ArrayList<>();
    for (ForeignKey column :
        keyColumns.stream().sorted(Comparator.comparingInt(ForeignKey::position)).toList()) {
      keys.stream()
          .filter(key ->
              key.size() == column.position() - 1
                  && Objects.equals(key.getFirst().name(), column.name())
                  && key.getFirst().parent().table().equals(column.parent().table()))
          .findFirst()
          .ifPresentOrElse(
              key -> key.add(column), () -> keys.add(new ArrayList<>(List.of(column))));
    }
    return keys;
  }

  /**
   * Returns {@code siteName}, or PostgreSQL's default name if the site generated a name that other
   * tables may share: queries join the system tables on the constraint's schema and name.
   */
  private static String chooseName(
      @Nullable String siteName,
      String tableName,
      List<String> columns,
      String suffix,
      List<TableConstraint> existingConstraints) {
    if (siteName != null
        && !GENERATED_NAME.matcher(siteName).matches()
        && !columns.contains(siteName)
        && !columns.contains(NUMBER_SUFFIX.matcher(siteName).replaceFirst(""))) {
      return siteName;
    }
    String baseName =
        tableName + "_" + (columns.isEmpty() ? "" : String.join("_", columns) + "_") + suffix;
    List<String> existingNames = existingConstraints.stream().map(TableConstraint::name).toList();
    String name = baseName;
    for (int number = 1; existingNames.contains(name); number++) {
      name = baseName + number;
    }
    return name;
  }

  /** Returns the unique key at {@code site} that this foreign key references, or null. */
  @Nullable TableConstraint findReferencedKey(TableKeyLoader loader, Site site) {
    if (references.isEmpty()) {
      return null;
    }
    ForeignKey.ColumnReference parent = references.getFirst().parent();
    return listUniqueKeys(loader.getKeys(site, parent.schema(), parent.table()), parent.table())
        .stream()
        .filter(key ->
            key.columns.size() == references.size()
                && references.stream()
                    .allMatch(reference -> key.findColumnIndex(reference.parent().column()) >= 0))
        .findFirst()
        .orElse(null);
  }

  /** Returns the index of {@code columnName}, or -1. SQLite reports it in the case of the DDL. */
  int findColumnIndex(String columnName) {
    return findNameIndex(columns, columnName);
  }

  static int findNameIndex(List<String> columns, String columnName) {
    return columns.contains(columnName)
        ? columns.indexOf(columnName)
        : Iterables.indexOf(columns, columnName::equalsIgnoreCase);
  }
}
