package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.sql.TableWriteMetadata;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.spi.FileOutput;
import dev.setwise.spi.SiteProfile;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/**
 * Binds the target of an INSERT: an existing table, a file to append to, or a table to be created.
 */
final class InsertTargetBinder {
  private final TargetBinder targetBinder;
  private final DmlBinder binder;
  private final SqlIdentifier name;
  private final @Nullable TargetLocation fileLocation;
  private final boolean hasColumnList;
  private final boolean overridesIdentity;
  private final List<ColumnProfile> columns = new ArrayList<>();
  private final List<String> names = new ArrayList<>();
  private @Nullable TargetTable target;

  InsertTargetBinder(
      TargetBinder targetBinder,
      DmlBinder binder,
      SqlIdentifier name,
      List<SqlIdentifier> columnList,
      boolean overridesIdentity,
      boolean needsTable) {
    this.overridesIdentity = overridesIdentity;
    this.targetBinder = targetBinder;
    this.binder = binder;
    this.name = name;
    this.hasColumnList = !columnList.isEmpty();
    TargetResolver targetResolver = targetBinder.getResolver();
    TargetLocation location =
        targetResolver.isTempTable(name)
            ? null
            : binder.callAtPosition(name, () -> targetResolver.resolveLocation(name, true));
    this.fileLocation =
        location != null
                && location.isFile()
                && !needsTable
                && !targetResolver.fileTargets.isStaged(location)
            ? location
            : null;
    this.target =
        fileLocation != null
            ? null
            : binder.callAtPosition(name, () -> targetBinder.findTarget(name));
    boolean exists =
        fileLocation == null
            ? target != null
            : fileLocation.existingTable() != null
                || targetResolver.fileTargets.isWritten(fileLocation);
    if (!exists && !targetResolver.createsMissingTables()) {
      throw binder.attachPosition(targetResolver.createMissingTableError(name, true), name);
    }
    resolveColumns(
        columnList,
        target != null ? target : fileLocation == null ? null : describeFileTarget(fileLocation));
  }

  /**
   * Returns a target that provides only the names and order of the file's columns, or null for a
   * new file.
   */
  private @Nullable TargetTable describeFileTarget(TargetLocation location) {
    TableReference tableReference = location.existingTable();
    return tableReference == null
        ? null
        : TargetTable.of(
            location.label(),
            tableReference.table(),
            targetBinder
                .getResolver()
                .context
                .getSite(SiteProfile.STAGING)
                .getProfile()
                .requireDialect(),
            TableWriteMetadata.PLAIN,
            tableReference);
  }

  private void resolveColumns(List<SqlIdentifier> columnList, @Nullable TargetTable table) {
    for (SqlIdentifier column : columnList) {
      ColumnProfile targetColumn =
          table == null
              ? null
              : binder.callAtPosition(
                  column, () -> table.getColumn(Identifier.fromLastPart(column)));
      String columnName =
          table == null || targetColumn == null
              ? Identifier.fromLastPart(column).text()
              : table.getColumnName(targetColumn);
      if (names.contains(columnName)) {
        throw binder.createError(
            SqlState.DUPLICATE_COLUMN,
            "column \"" + columnName + "\" specified more than once",
            column);
      }
      names.add(columnName);
      if (targetColumn != null) {
        columns.add(targetColumn);
      }
    }
    if (table != null && !hasColumnList) {
      columns.addAll(table.getVisibleColumns());
      columns.forEach(column -> names.add(table.getColumnName(column)));
    }
  }

  /**
   * Returns the expected type of an untyped value at {@code index}. A file's inferred numeric types
   * impose no limit.
   */
  @Nullable DataType getExpectedType(int index) {
    if (index >= columns.size()
        || (fileLocation != null && columns.get(index).type().kind().isNumber())) {
      return null;
    }
    return TargetTable.getExpectedType(columns.get(index));
  }

  /** Returns the target column at {@code index}, or null for a file or a table to be created. */
  @Nullable ColumnProfile getColumn(int index) {
    return fileLocation == null && index < columns.size() ? columns.get(index) : null;
  }

  void checkValueCount(int valueCount, SqlNode node) {
    if (!names.isEmpty()
        && (valueCount > names.size() || (hasColumnList && valueCount < names.size()))) {
      throw binder.createError(
          SqlState.SYNTAX_ERROR,
          "INSERT has "
              + DisplayFormatter.formatCount(valueCount, "value")
              + " for "
              + DisplayFormatter.formatCount(names.size(), "column"),
          node);
    }
  }

  /** Binds {@code query}, whose outputs are assigned to {@code indexes} of the column list. */
  BoundInsert bindQuery(Query query, List<Integer> indexes) {
    List<String> labels =
        names.isEmpty() ? query.names() : indexes.stream().map(names::get).toList();
    List<Column> values = query.outputs();
    if (fileLocation != null) {
      return targetBinder.bindFileWrite(
          name,
          fileLocation,
          FileOutput.Mode.APPEND,
          false,
          new Query(query.rel(), values, labels));
    }
    TargetTable table =
        target != null
            ? target.withIdentityOverride(overridesIdentity)
            : binder.callAtPosition(
                name,
                () ->
                    targetBinder.bindNewTarget(
                        name, TargetResolver.TableDefinition.of(labels, Column.getTypes(values))));
    target = table;
    List<ColumnProfile> writtenColumns =
        binder.callAtPosition(
            name,
            () ->
                labels.stream()
                    .map(label -> table.getWritableColumn(new Identifier(label, true)))
                    .toList());
    Map<String, Expr> writtenValues = new LinkedHashMap<>();
    labels.forEach(label -> writtenValues.put(label, values.get(writtenValues.size())));
    return new BoundInsert.IntoTable(
        WriteInput.of(table, query.rel(), writtenValues, Set.of(Command.MergeAction.INSERT)),
        table,
        writtenColumns,
        table.createAssignmentCasts(
            values, writtenColumns, binder.readsTextFile(), binder.getZone()));
  }
}
