package dev.setwise.planner.ddl;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.ddl.ColumnType;
import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.dml.TargetLocation;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/**
 * The columns and indexes of a table, as the elements of a DDL statement change them. It resolves
 * column names and binds expressions over them.
 */
final class TableDraft {
  final TargetLocation location;
  final DdlDialect ddl;
  private final DmlBinder binder;
  private final List<ColumnProfile> columns = new ArrayList<>();
  private final List<IndexProfile> indexes = new ArrayList<>();
  private double rowCount;

  /** Starts from the existing table of {@code location}, or from no columns if there is none. */
  TableDraft(TargetLocation location, DmlBinder binder) {
    this.location = location;
    this.ddl = DdlBinder.getDdlDialect(location);
    this.binder = binder;
    if (location.existingTable() != null) {
      TableProfile table = location.existingTable().table();
      columns.addAll(table.columns());
      indexes.addAll(table.indexes());
      rowCount = table.rows();
    }
  }

  List<ColumnProfile> getColumns() {
    return List.copyOf(columns);
  }

  @Nullable ColumnProfile findColumn(SqlIdentifier name) {
    List<ColumnProfile> matches =
        Identifier.fromLastPart(name).findMatches(columns, ColumnProfile::name);
    return matches.size() == 1 ? matches.getFirst() : null;
  }

  ColumnProfile resolveColumn(SqlIdentifier name) {
    ColumnProfile column = findColumn(name);
    if (column == null) {
      Identifier columnName = Identifier.fromLastPart(name);
      throw binder
          .createError(
              SqlState.UNDEFINED_COLUMN, location.label() + " has no column " + columnName, name)
          .withHint(
              NameSuggester.suggestName(
                  columnName.text(), columns.stream().map(ColumnProfile::name).toList()));
    }
    return column;
  }

  void requireNewColumn(SqlIdentifier name) {
    if (findColumn(name) != null) {
      throw binder.createError(
          SqlState.DUPLICATE_COLUMN,
          location.label() + " already has a column " + Identifier.fromLastPart(name),
          name);
    }
  }

  void addColumn(SqlIdentifier name, ColumnType type, boolean notNull) {
    requireNewColumn(name);
    columns.add(createColumn(name.getSimple(), ddl.getStoredType(type), notNull));
  }

  /** Replaces {@code column} by one with these attributes, also in the indexes. */
  void replaceColumn(ColumnProfile column, String name, DataType type, boolean notNull) {
    columns.set(columns.indexOf(column), createColumn(name, type, notNull));
    indexes.replaceAll(index ->
        new IndexProfile(
            index.name(),
            index.columns().stream().map(key -> key.equals(column.name()) ? name : key).toList(),
            index.unique(),
            index.primary()));
  }

  private static ColumnProfile createColumn(String name, DataType type, boolean notNull) {
    return new ColumnProfile(
        name, type, !notNull, false, 0, 0, type.estimateWidth(), Double.NaN, Double.NaN, Map.of());
  }

  void dropColumn(ColumnProfile column) {
    columns.remove(column);
    indexes.removeIf(index -> index.columns().contains(column.name()));
  }

  void addIndex(IndexProfile index) {
    indexes.add(index);
  }

  /** Removes the index {@code name}, and returns whether it was a unique key. */
  boolean dropIndex(String name) {
    boolean isUnique =
        indexes.stream().anyMatch(index -> index.name().equals(name) && index.unique());
    indexes.removeIf(index -> index.name().equals(name));
    return isUnique;
  }

  void dropPrimaryKey() {
    indexes.removeIf(IndexProfile::primary);
  }

  /** Returns the columns of the primary key; empty if there is none. */
  List<String> getPrimaryKey() {
    return indexes.stream()
        .filter(IndexProfile::primary)
        .map(IndexProfile::columns)
        .findFirst()
        .orElse(List.of());
  }

  /** Returns a scan of the columns, in their order. */
  Scan createScan() {
    List<Column> outputs =
        columns.stream().map(column -> new Column(column.name(), column.type())).toList();
    return Scan.of(toProfile(location.name()), location.label(), outputs);
  }

  /** Returns the columns of {@code scan} as names that an expression can reference. */
  DmlBinder.RowSource bindRows(Scan scan) {
    return binder.createRowSource(
        location.name(),
        null,
        new Query(
            scan, scan.getColumns(), scan.getColumns().stream().map(Column::getName).toList()));
  }

  /** Writes {@code expr}, which was bound from {@code node}, in the target's SQL. */
  String writeExpression(Expr expr, SqlNode node) {
    Map<Column, String> names = new HashMap<>();
    Exprs.getReferencedColumns(expr).forEach(column -> names.put(column, column.getName()));
    return binder.callAtPosition(
        node,
        () ->
            DdlBinder.translateInexact(
                location,
                () ->
                    new StoredExpressionWriter(ddl, binder.getZone(), names)
                        .writeExpression(expr)));
  }

  /** Returns the definition so far, as that of a table {@code name}. */
  TableProfile toProfile(String name) {
    return new TableProfile(
        location.site().getName(),
        location.schema(),
        name,
        ddl.writeReference(location.schema(), name),
        getColumns(),
        rowCount,
        List.copyOf(indexes),
        false,
        List.of());
  }
}
