package dev.setwise.core.catalog;

import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.metadata.ScanFilter;
import dev.setwise.core.metadata.TableProfile;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Produces the rows of one scan of a system table. A row maps column names to values; an absent
 * column is NULL. Schemas and tables that the scan's filter excludes are not read.
 */
final class SystemTableReader {

  private final Catalog catalog;
  private final SystemTable systemTable;
  private final ScanFilter filter;
  private final TableKeyLoader keyLoader = new TableKeyLoader();
  private final Consumer<Map<String, @Nullable Object>> output;

  SystemTableReader(
      Catalog catalog, TableProfile table, Consumer<Map<String, @Nullable Object>> output) {
    this.catalog = catalog;
    this.systemTable = Objects.requireNonNull(SystemTable.findTable(table.name()));
    this.filter = Objects.requireNonNull(table.filter());
    this.output = output;
  }

  void readRows() {
    if (systemTable == SystemTable.CHARACTER_SETS) {
      output.accept(
          Map.of(
              "character_set_name", "UTF8", "character_repertoire", "UCS", "form_of_use", "UTF8"));
      return;
    }
    for (CatalogSchema schema : catalog.listAllSchemas()) {
      if (filter.mayMatch(Map.of(systemTable.schemaColumn, schema.getName()))) {
        switch (systemTable) {
          case SCHEMATA -> output.accept(createRow(schema, ""));
          case TABLES -> readTables(schema);
          case VIEWS -> readViews(schema);
          case CHARACTER_SETS -> throw new AssertionError(systemTable);
          case COLUMNS -> readColumns(schema);
          case TABLE_CONSTRAINTS, KEY_COLUMN_USAGE, REFERENTIAL_CONSTRAINTS ->
              readConstraints(schema);
        }
      }
    }
  }

  private List<String> listMatchingTables(CatalogSchema schema) {
    return schema.listTableNames().stream()
        .filter(tableName ->
            filter.mayMatch(
                Map.of(systemTable.schemaColumn, schema.getName(), "table_name", tableName)))
        .toList();
  }

  private Map<String, @Nullable Object> createRow(CatalogSchema schema, String tableName) {
    Map<String, @Nullable Object> row = new HashMap<>();
    for (String column :
        List.of("catalog_name", "table_catalog", "constraint_catalog", "udt_catalog")) {
      row.put(column, catalog.getName());
    }
    row.put(systemTable.schemaColumn, schema.getName());
    row.put("constraint_schema", schema.getName());
    row.put("table_name", tableName);
    return row;
  }

  private void readTables(CatalogSchema schema) {
    List<String> tableNames = listMatchingTables(schema);
    Set<String> viewNames = new HashSet<>(schema.listViewNames());
    boolean isReadOnly = schema.isReadOnly();
    for (String tableName : tableNames) {
      boolean isView = viewNames.contains(tableName);
      Map<String, @Nullable Object> row = createRow(schema, tableName);
      row.put("table_type", isView ? "VIEW" : "BASE TABLE");
      row.put(
          "is_insertable_into",
          isReadOnly || (isView && schema.hasContextView(tableName))
              ? "NO"
              : isView ? null : "YES");
      row.put("is_typed", "NO");
      output.accept(row);
    }
  }

  /** Writes a row for each view. The attributes of a view that a site stores are unknown. */
  private void readViews(CatalogSchema schema) {
    for (String viewName : schema.listViewNames()) {
      Map<String, @Nullable Object> row = createRow(schema, viewName);
      CatalogView view = schema.findView(viewName);
      if (view != null) {
        row.put("view_definition", catalog.findVisibleDefinition(view));
        row.put("check_option", "NONE");
        systemTable.profile.columns().stream()
            .map(ColumnProfile::name)
            .filter(column -> column.startsWith("is_"))
            .forEach(column -> row.put(column, "NO"));
      }
      output.accept(row);
    }
  }

  private void readColumns(CatalogSchema schema) {
    schema.expireDefinitions();
    schema
        .listVisibleColumns(listMatchingTables(schema))
        .forEach((tableName, columns) -> {
          long position = 0;
          for (ColumnProfile column : columns) {
            Map<String, @Nullable Object> row = createRow(schema, tableName);
            row.put("column_name", column.name());
            row.put("ordinal_position", ++position);
            row.put("dtd_identifier", Long.toString(position));
            row.put("is_nullable", toYesOrNo(column.nullable()));
            row.put("is_self_referencing", "NO");
            ColumnTypeAttributes.addAttributes(row, column);
            output.accept(row);
          }
        });
  }

  private void readConstraints(CatalogSchema schema) {
    if (!TableConstraint.canHaveConstraints(schema)) {
      return;
    }
    List<String> tableNames = listMatchingTables(schema);
    keyLoader.loadKeys(schema, tableNames);
    for (String tableName : tableNames) {
      CancellationToken.throwIfCancelled();
      if (schema.hasContextView(tableName)) {
        continue;
      }
      for (TableConstraint constraint :
          TableConstraint.listConstraints(keyLoader.getKeys(schema, tableName), tableName)) {
        Map<String, @Nullable Object> row = createRow(schema, tableName);
        row.put("constraint_name", constraint.name());
        switch (systemTable) {
          case KEY_COLUMN_USAGE -> writeKeyColumns(row, schema, constraint);
          case REFERENTIAL_CONSTRAINTS -> writeReferentialConstraint(row, schema, constraint);
          default -> writeTableConstraint(row, constraint);
        }
      }
    }
  }

  private void writeTableConstraint(Map<String, @Nullable Object> row, TableConstraint constraint) {
    row.put("constraint_type", constraint.type());
    row.put("is_deferrable", toYesOrNo(constraint.isDeferrable()));
    row.put("initially_deferred", toYesOrNo(constraint.isInitiallyDeferred()));
    row.put("enforced", "YES");
    output.accept(row);
  }

  private void writeKeyColumns(
      Map<String, @Nullable Object> row, CatalogSchema schema, TableConstraint constraint) {
    TableConstraint parentKey = constraint.findReferencedKey(keyLoader, schema.getSite());
    for (int i = 0; i < constraint.columns().size(); i++) {
      row.put("column_name", constraint.columns().get(i));
      row.put("ordinal_position", i + 1L);
      if (parentKey != null) {
        row.put(
            "position_in_unique_constraint",
            parentKey.findColumnIndex(constraint.references().get(i).parent().column()) + 1L);
      }
      output.accept(row);
    }
  }

  private void writeReferentialConstraint(
      Map<String, @Nullable Object> row, CatalogSchema schema, TableConstraint constraint) {
    if (constraint.references().isEmpty()) {
      return;
    }
    ForeignKey foreignKey = constraint.references().getFirst();
    CatalogSchema parentSchema = catalog.findSchemaOfColumn(schema, foreignKey.parent());
    TableConstraint parentKey = constraint.findReferencedKey(keyLoader, schema.getSite());
    if (parentSchema != null && parentKey != null) {
      row.put("unique_constraint_catalog", catalog.getName());
      row.put("unique_constraint_schema", parentSchema.getName());
      row.put("unique_constraint_name", parentKey.name());
    }
    row.put("update_rule", TableConstraint.REFERENTIAL_ACTIONS.get(foreignKey.onUpdate()));
    row.put("delete_rule", TableConstraint.REFERENTIAL_ACTIONS.get(foreignKey.onDelete()));
    output.accept(row);
  }

  private static String toYesOrNo(boolean value) {
    return value ? "YES" : "NO";
  }
}
