package dev.setwise.jdbc;

import dev.setwise.core.catalog.Catalog;
import dev.setwise.core.catalog.CatalogSchema;
import dev.setwise.core.catalog.CatalogView;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.topology.Context;
import java.sql.DatabaseMetaData;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Provides a context's schemas, tables, columns, keys and types in the result formats that {@code
 * DatabaseMetaData} specifies. There are no JDBC catalogs, and a call connects only to the servers
 * that its arguments select.
 */
final class JdbcMetadataProvider {
  private static final String TABLE_TYPE = "TABLE";
  private static final String VIEW_TYPE = "VIEW";
  private static final String SYSTEM_TABLE_TYPE = "SYSTEM TABLE";
  private static final String TABLE_NAME_COLUMNS = "TABLE_CAT TABLE_SCHEM TABLE_NAME ";

  private final Catalog catalog;
  private final Function<DataType, JdbcType> typeMapper;

  JdbcMetadataProvider(Context context, Function<DataType, JdbcType> typeMapper) {
    this.catalog = context.getCatalog();
    this.typeMapper = typeMapper;
  }

  static MetadataResult getCatalogs() {
    return MetadataResult.of("TABLE_CAT", List::of);
  }

  static MetadataResult getTableTypes() {
    return MetadataResult.of("TABLE_TYPE", () -> List.of(List.of(TABLE_TYPE), List.of(VIEW_TYPE)));
  }

  MetadataResult getSchemas(@Nullable String pattern) {
    return MetadataResult.of(
        "TABLE_SCHEM TABLE_CATALOG",
        () ->
            findSchemas(pattern, false).stream()
                .<List<?>>map(schema -> createRow(schema.getName()))
                .toList());
  }

  MetadataResult getTables(
      @Nullable String schemas, @Nullable String tables, @Nullable List<String> types) {
    return MetadataResult.of(
        TABLE_NAME_COLUMNS
            + "TABLE_TYPE REMARKS TYPE_CAT TYPE_SCHEM TYPE_NAME SELF_REFERENCING_COL_NAME"
            + " REF_GENERATION",
        () -> {
          List<List<?>> rows = new ArrayList<>();
          for (CatalogSchema schema :
              findSchemas(schemas, types != null && types.contains(SYSTEM_TABLE_TYPE))) {
            String type = schema.isSystem() ? SYSTEM_TABLE_TYPE : TABLE_TYPE;
            List<String> requestedTypes =
                types == null || types.isEmpty() ? List.of(type, VIEW_TYPE) : types;
            if (requestedTypes.contains(type) || !schema.listContextViewNames().isEmpty()) {
              for (String table : findTables(schema, tables)) {
                CatalogView view = schema.findView(table);
                String remarks = view == null ? null : view.getDefinition().getDescription();
                if (requestedTypes.contains(view == null ? type : VIEW_TYPE)) {
                  rows.add(
                      createRow(
                          null, schema.getName(), table, view == null ? type : VIEW_TYPE, remarks));
                }
              }
            }
          }
          rows.sort(Comparator.comparing(row -> String.valueOf(row.get(3))));
          return rows;
        });
  }

  MetadataResult getColumns(
      @Nullable String schemas, @Nullable String tables, @Nullable String columns) {
    return MetadataResult.of(
        TABLE_NAME_COLUMNS
            + "COLUMN_NAME DATA_TYPE:i TYPE_NAME COLUMN_SIZE:i BUFFER_LENGTH:i DECIMAL_DIGITS:i"
            + " NUM_PREC_RADIX:i NULLABLE:i REMARKS COLUMN_DEF SQL_DATA_TYPE:i SQL_DATETIME_SUB:i"
            + " CHAR_OCTET_LENGTH:i ORDINAL_POSITION:i IS_NULLABLE SCOPE_CATALOG SCOPE_SCHEMA"
            + " SCOPE_TABLE SOURCE_DATA_TYPE:s IS_AUTOINCREMENT IS_GENERATEDCOLUMN",
        () -> {
          NamePattern columnMatcher = new NamePattern(columns);
          List<List<?>> rows = new ArrayList<>();
          for (CatalogSchema schema : findSchemas(schemas, false)) {
            schema
                .listVisibleColumns(findTables(schema, tables))
                .forEach((table, tableColumns) -> {
                  for (int i = 0; i < tableColumns.size(); i++) {
                    if (columnMatcher.matchesName(tableColumns.get(i).name())) {
                      rows.add(buildColumnRow(schema.getName(), table, tableColumns.get(i), i + 1));
                    }
                  }
                });
          }
          return rows;
        });
  }

  private List<?> buildColumnRow(String schema, String table, ColumnProfile column, int position) {
    JdbcType type = typeMapper.apply(column.type());
    boolean nullable = column.nullable();
    return createRow(
        null,
        schema,
        table,
        column.name(),
        type.code(),
        type.name(),
        type.size(),
        null,
        column.type().kind() == TypeKind.NUMERIC ? null : type.scale(),
        type.isNumber() ? 10 : null,
        nullable ? DatabaseMetaData.columnNullable : DatabaseMetaData.columnNoNulls,
        null,
        null,
        null,
        null,
        null,
        position,
        nullable ? "YES" : "NO",
        null,
        null,
        null,
        null,
        "",
        "");
  }

  MetadataResult getPrimaryKeys(@Nullable String schema, String table) {
    return MetadataResult.of(
        TABLE_NAME_COLUMNS + "COLUMN_NAME KEY_SEQ:s PK_NAME",
        () -> {
          List<List<?>> rows = new ArrayList<>();
          for (IndexColumn indexColumn : listIndexColumns(schema, table)) {
            if (indexColumn.index().primary() && indexColumn.unique()) {
              rows.add(
                  createRow(
                      null,
                      indexColumn.schema(),
                      table,
                      indexColumn.getColumnName(),
                      indexColumn.position(),
                      indexColumn.index().name()));
            }
          }
          rows.sort(Comparator.comparing(row -> String.valueOf(row.get(3))));
          return rows;
        });
  }

  MetadataResult getIndexInfo(@Nullable String schema, String table, boolean uniqueOnly) {
    return MetadataResult.of(
        TABLE_NAME_COLUMNS
            + "NON_UNIQUE:b INDEX_QUALIFIER INDEX_NAME TYPE:s ORDINAL_POSITION:s COLUMN_NAME"
            + " ASC_OR_DESC CARDINALITY:l PAGES:l FILTER_CONDITION",
        () ->
            listIndexColumns(schema, table).stream()
                .filter(indexColumn -> indexColumn.unique() || !uniqueOnly)
                .sorted(
                    Comparator.comparing((IndexColumn indexColumn) -> !indexColumn.unique())
                        .thenComparing(indexColumn -> indexColumn.index().name()))
                .<List<?>>map(indexColumn ->
                    createRow(
                        null,
                        indexColumn.schema(),
                        table,
                        !indexColumn.unique(),
                        null,
                        indexColumn.index().name(),
                        DatabaseMetaData.tableIndexOther,
                        indexColumn.position(),
                        indexColumn.getColumnName()))
                .toList());
  }

  MetadataResult getTypeInfo() {
    return MetadataResult.of(
        "TYPE_NAME DATA_TYPE:i PRECISION:i LITERAL_PREFIX LITERAL_SUFFIX CREATE_PARAMS NULLABLE:s"
            + " CASE_SENSITIVE:b SEARCHABLE:s UNSIGNED_ATTRIBUTE:b FIXED_PREC_SCALE:b"
            + " AUTO_INCREMENT:b LOCAL_TYPE_NAME MINIMUM_SCALE:s MAXIMUM_SCALE:s SQL_DATA_TYPE:i"
            + " SQL_DATETIME_SUB:i NUM_PREC_RADIX:i",
        () ->
            Arrays.stream(TypeKind.values())
                .filter(kind -> kind != TypeKind.OTHER && kind != TypeKind.NUMERIC)
                .map(kind -> typeMapper.apply(getWidestType(kind)))
                .distinct()
                .sorted(Comparator.comparingInt(JdbcType::code))
                .<List<?>>map(JdbcMetadataProvider::buildTypeRow)
                .toList());
  }

  private static DataType getWidestType(TypeKind kind) {
    return switch (kind) {
      case DECIMAL -> DataType.ofDecimal(DataType.MAX_DECIMAL_DIGITS, DataType.MAX_DECIMAL_DIGITS);
      case CHAR -> DataType.ofChar(10 << 20);
      default -> DataType.of(kind);
    };
  }

  private static List<?> buildTypeRow(JdbcType type) {
    boolean isText = type.code() == Types.CHAR || type.code() == Types.VARCHAR;
    String quote = type.isNumber() || type.code() == Types.BOOLEAN ? null : "'";
    return createRow(
        type.name(),
        type.code(),
        type.size(),
        quote,
        quote,
        isText ? "length" : type.code() == Types.DECIMAL ? "precision,scale" : null,
        DatabaseMetaData.typeNullable,
        isText,
        isText ? DatabaseMetaData.typeSearchable : DatabaseMetaData.typePredBasic,
        false,
        false,
        false,
        null,
        0,
        type.scale(),
        null,
        null,
        type.isNumber() ? 10 : null);
  }

  /** One column of an index. No key is unique across the union of several databases. */
  private record IndexColumn(String schema, IndexProfile index, boolean unique, int position) {
    String getColumnName() {
      return index.columns().get(position - 1);
    }
  }

  private List<IndexColumn> listIndexColumns(@Nullable String exactSchema, String table) {
    List<IndexColumn> indexColumns = new ArrayList<>();
    for (CatalogSchema schema : findSchemas(null, false)) {
      TableProfile tableProfile =
          exactSchema == null || exactSchema.equals(schema.getName())
              ? schema.findTable(table)
              : null;
      for (IndexProfile index :
          tableProfile == null ? List.<IndexProfile>of() : tableProfile.indexes()) {
        for (int i = 1; i <= index.columns().size(); i++) {
          indexColumns.add(new IndexColumn(schema.getName(), index, schema.isUniqueKey(index), i));
        }
      }
    }
    return indexColumns;
  }

  /**
   * Returns the schemas that match {@code pattern}. A system schema is returned only if {@code
   * includeSystem} is set or the pattern has no "%", so that a program that lists everything gets
   * only stored tables.
   */
  private List<CatalogSchema> findSchemas(@Nullable String pattern, boolean includeSystem) {
    NamePattern namePattern = new NamePattern(pattern);
    boolean isExplicitName = pattern != null && !pattern.contains("%");
    return (includeSystem || isExplicitName ? catalog.listAllSchemas() : catalog.listUserSchemas())
        .stream()
            .filter(schema -> namePattern.matchesName(schema.getName()))
            .sorted(Comparator.comparing(CatalogSchema::getName))
            .toList();
  }

  private static List<String> findTables(CatalogSchema schema, @Nullable String tablePattern) {
    NamePattern pattern = new NamePattern(tablePattern);
    String exactName = pattern.getExactName();
    List<String> candidates =
        exactName == null ? schema.listTableNames() : schema.findTableNamesIgnoringCase(exactName);
    return candidates.stream().filter(pattern::matchesName).toList();
  }

  private static List<?> createRow(@Nullable Object... values) {
    return Arrays.asList(values);
  }
}
