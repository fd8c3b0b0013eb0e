package dev.setwise.planner.replicate;

import static dev.setwise.core.type.Identifiers.quoteNames;

import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.type.Identifiers;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.planner.dml.TargetTable;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One table of a replication.
 *
 * @param targetSchema the logical schema of the replica
 * @param target the replica, or null if it must be created
 */
record ReplicaTable(TableReference source, String targetSchema, @Nullable TargetTable target) {
  /** The number of four-byte characters that fit PostgreSQL's index entry of 2,704 bytes. */
  private static final int MAX_INDEXED_LENGTH = 670;

  String getName() {
    return source.name();
  }

  /** Returns the replica's name in generated SQL. */
  String getReference() {
    return Identifiers.quoteQualifiedName(targetSchema, getName());
  }

  /** Returns the source's columns, including invisible ones, without a file's virtual columns. */
  List<ColumnProfile> getSourceColumns() {
    boolean isFile = source.site().getProfile().isFileSite();
    return source.table().columns().stream()
        .filter(column -> !(isFile && column.hidden()))
        .toList();
  }

  /** Returns the columns of the source's primary key, or an empty list. */
  List<String> getPrimaryKey() {
    return source.table().indexes().stream()
        .filter(IndexProfile::primary)
        .map(IndexProfile::columns)
        .findFirst()
        .orElse(List.of());
  }

  /**
   * Returns the source's indexes, except non-unique ones on a prefix of a long column, whose whole
   * values may exceed the target's limit for an index entry.
   */
  List<IndexProfile> listCopiedIndexes() {
    List<String> longColumnNames =
        source.table().columns().stream()
            .filter(column -> column.traits().containsKey(ColumnProfile.PREFIX_INDEXED))
            .filter(column ->
                column.type().kind() == TypeKind.BYTES
                    || column.type().isUnlimitedText()
                    || column.type().precision() > MAX_INDEXED_LENGTH)
            .map(ColumnProfile::name)
            .toList();
    return source.table().indexes().stream()
        .filter(index -> index.unique() || Collections.disjoint(index.columns(), longColumnNames))
        .toList();
  }

  /** Returns the query for the source's rows, without the columns that the replica generates. */
  String writeSourceQuery() {
    List<String> names =
        getSourceColumns().stream()
            .map(ColumnProfile::name)
            .filter(name -> !isGenerated(name))
            .toList();
    return "SELECT %s FROM %s"
        .formatted(
            quoteNames(names), Identifiers.quoteQualifiedName(source.logicalSchema(), getName()));
  }

  private boolean isGenerated(String name) {
    if (target == null) {
      return false;
    }
    ColumnProfile column = target.findColumn(new Identifier(name, false));
    return column != null && target.writeMetadata().getColumnMetadata(column).generated();
  }

  /**
   * Returns the LOAD that makes the replica's rows equal the source's.
   *
   * @param deleteFilter the condition on the rows that it may delete, or an empty string for all
   */
  GeneratedStatement createLoad(String deleteFilter) {
    String mode =
        target == null
            ? "APPEND"
            : "REPLACE"
                + (getPrimaryKey().isEmpty() ? "" : " KEY (" + quoteNames(getPrimaryKey()) + ")")
                + (deleteFilter.isEmpty() ? "" : " WITHIN (" + deleteFilter + ")")
                + " ALLOW EMPTY OVERRIDING SYSTEM VALUE";
    return GeneratedStatement.of(
        "LOAD %s %s AS %s".formatted(getReference(), mode, writeSourceQuery()));
  }
}
