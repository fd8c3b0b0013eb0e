package dev.setwise.core.catalog;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.catalog.ObjectIds.Relation;
import dev.setwise.core.function.ArrayTextCodec;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ScanFilter;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Identifiers;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.zone.ZoneRules;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Produces the rows of one scan of a {@code pg_catalog} table from the catalog. It samples no
 * table, and reads no definition that the scan's filter excludes.
 */
final class PgCatalogReader {
  private static final long HEAP_OID = 2;
  private static final long BTREE_OID = 403;
  private static final long FIRST_FUNCTION_OID = 5000;

  private final Catalog catalog;
  private final String tableName;
  private final ScanFilter filter;
  private final PgRowWriter rows;
  private final ObjectIds oids;
  private final TableKeyLoader keyLoader = new TableKeyLoader();

  PgCatalogReader(
      Catalog catalog, TableProfile table, Consumer<Function<String, @Nullable Object>> output) {
    this.catalog = catalog;
    this.tableName = table.name();
    this.filter = Objects.requireNonNull(table.filter());
    this.rows =
        new PgRowWriter(
            Objects.requireNonNull(PgCatalogTable.findTable(tableName)).defaults(), output);
    this.oids = new ObjectIds(catalog);
  }

  void readRows() {
    String userName = catalog.getScope().userName();
    switch (tableName) {
      case "pg_namespace" ->
          catalog
              .listAllSchemas()
              .forEach(schema ->
                  rows.writeRow("oid", oids.getSchemaOid(schema), "nspname", schema.getName()));
      case "pg_class", "pg_tables", "pg_views" -> readRelations();
      case "pg_attribute" -> readAttributes();
      case "pg_index", "pg_indexes", "pg_constraint" ->
          new PgKeyReader(catalog, oids, filter, rows).readKeys(tableName);
      case "pg_description" -> readDescriptions();
      case "pg_type" -> readTypes();
      case "pg_proc" -> readFunctions();
      case "pg_settings" ->
          catalog
              .listSettings()
              .forEach((name, value) ->
                  rows.writeRow("name", name, "setting", value, "reset_val", value));
      case "pg_database", "pg_roles", "pg_user", "pg_tablespace" ->
          rows.writeRow("datname", catalog.getName(), "rolname", userName, "usename", userName);
      case "pg_am" -> {
        rows.writeRow("oid", HEAP_OID, "amname", "heap", "amtype", "t");
        rows.writeRow("oid", BTREE_OID, "amname", "btree", "amtype", "i");
      }
      case "pg_timezone_names" -> readTimeZones();
      default -> {
        // Setwise has no objects of this kind.
      }
    }
  }

  private void readRelations() {
    String userName = catalog.getScope().userName();
    Map<String, Set<String>> viewNamesBySchema = new HashMap<>();
    List<Relation> relations = oids.listRelations().stream().filter(selectTables("oid")).toList();
    for (Relation relation : relations) {
      CatalogSchema schema = relation.schema();
      boolean isStoredView =
          schema.isSystem()
              ? schema.getName().equals(SystemSite.SCHEMA)
              : viewNamesBySchema
                  .computeIfAbsent(schema.getName(), _ -> Set.copyOf(schema.listViewNames()))
                  .contains(relation.name());
      if (!tableName.equals("pg_class") && isStoredView != tableName.equals("pg_views")) {
        continue;
      }
      CatalogView view = schema.findView(relation.name());
      String definition = view == null ? null : catalog.findVisibleDefinition(view);
      boolean mayHaveKeys = !isStoredView && TableConstraint.canHaveConstraints(schema);
      // Clients look for indexes and foreign keys only if relhasindex and relhastriggers are true.
      rows.writeRow(
          "oid",
          relation.oid(),
          "relname",
          relation.name(),
          "relnamespace",
          oids.getSchemaOid(schema),
          "relkind",
          isStoredView ? "v" : "r",
          "relam",
          isStoredView ? 0 : HEAP_OID,
          "relhasindex",
          mayHaveKeys,
          "relhastriggers",
          mayHaveKeys,
          "hasindexes",
          mayHaveKeys,
          "_qualified_name",
          relation.getQualifiedName(),
          "_is_visible",
          catalog.isOnSearchPath(schema),
          "_is_writable",
          view == null && catalog.getScope().canWrite() && !schema.isReadOnly(),
          "_definition",
          definition,
          "definition",
          definition,
          "schemaname",
          schema.getName(),
          "tablename",
          relation.name(),
          "viewname",
          relation.name(),
          "tableowner",
          userName,
          "viewowner",
          userName);
    }
    if (tableName.equals("pg_class") && filter.mayMatch(Map.of("relkind", "i"))) {
      readIndexRelations(relations);
    }
  }

  /** Writes the indexes of {@code relations} to {@code pg_class}. */
  private void readIndexRelations(List<Relation> relations) {
    relations.stream()
        .filter(Relation::canHaveKeys)
        .collect(Collectors.groupingBy(Relation::schema, LinkedHashMap::new, Collectors.toList()))
        .forEach((schema, tables) -> {
          if (filter.mayMatch(Map.of("relnamespace", oids.getSchemaOid(schema)))) {
            keyLoader.loadKeys(schema, tables.stream().map(Relation::name).toList());
            tables.forEach(this::writeIndexRelations);
          }
        });
  }

  private void writeIndexRelations(Relation table) {
    CatalogSchema schema = table.schema();
    long oid = table.oid();
    for (TableConstraint index :
        TableConstraint.listIndexes(keyLoader.getKeys(schema, table.name()), table.name())) {
      rows.writeRow(
          "oid",
          ++oid,
          "relname",
          index.name(),
          "relnamespace",
          oids.getSchemaOid(schema),
          "relkind",
          "i",
          "relam",
          BTREE_OID,
          "_qualified_name",
          Identifiers.quoteUnlessLowerCase(schema.getName())
              + "."
              + Identifiers.quoteUnlessLowerCase(index.name()),
          "_is_visible",
          catalog.isOnSearchPath(schema));
    }
  }

  private void readAttributes() {
    oids.listRelations().stream()
        .filter(selectTables("attrelid"))
        .collect(Collectors.groupingBy(Relation::schema, LinkedHashMap::new, Collectors.toList()))
        .forEach((schema, relations) -> {
          schema.expireDefinitions();
          if (TableConstraint.canHaveConstraints(schema)) {
            keyLoader.loadKeys(schema, relations.stream().map(Relation::name).toList());
          }
          Map<String, List<ColumnProfile>> columnsByTable =
              schema.listVisibleColumns(relations.stream().map(Relation::name).toList());
          relations.forEach(relation ->
              writeAttributes(relation, columnsByTable.getOrDefault(relation.name(), List.of())));
        });
  }

  /**
   * Returns a predicate that is false for a table if the filter equates {@code oidColumn} with a
   * constant that is the OID of neither the table nor one of its indexes.
   */
  private Predicate<Relation> selectTables(String oidColumn) {
    if (filter instanceof ScanPredicate predicate) {
      List<Expr> conditions =
          predicate.condition() instanceof Call call && call.hasName(Call.AND)
              ? call.args()
              : List.of(predicate.condition());
      for (Expr condition : conditions) {
        if (condition instanceof Call call
            && call.hasName("=")
            && predicate.sourceColumns().entrySet().stream()
                .anyMatch(source ->
                    source.getKey().equals(call.getArgument(0))
                        && source.getValue().name().equals(oidColumn))
            && call.getArgument(1) instanceof Literal literal
            && literal.value() instanceof Long oid) {
          return relation ->
              oid >= relation.oid() && oid < relation.oid() + ObjectIds.OIDS_PER_OBJECT;
        }
      }
    }
    return _ -> true;
  }

  /** Writes the columns of a table, and of each of its indexes. */
  private void writeAttributes(Relation relation, List<ColumnProfile> columns) {
    boolean isUnion = relation.schema().isUnion();
    writeAttributes(relation.oid(), columns, !isUnion);
    if (relation.canHaveKeys()) {
      long oid = relation.oid();
      for (TableConstraint index :
          TableConstraint.listIndexes(
              keyLoader.getKeys(relation.schema(), relation.name()), relation.name())) {
        writeAttributes(
            ++oid,
            index.columns().stream()
                .flatMap(name -> columns.stream().filter(column -> column.name().equals(name)))
                .toList(),
            false);
      }
    }
  }

  private void writeAttributes(
      long relationOid, List<ColumnProfile> columns, boolean reportsNotNull) {
    long number = 0;
    for (ColumnProfile column : columns) {
      DataType type = column.type();
      rows.writeRow(
          "attrelid",
          relationOid,
          "attname",
          column.name(),
          "attnum",
          ++number,
          "atttypid",
          (long) PgType.getOid(type),
          "attlen",
          (long) PgType.getLength(type),
          "atttypmod",
          (long) PgType.getModifier(type),
          "attndims",
          ArrayTextCodec.findElementType(type) == null ? 0L : 1L,
          "attnotnull",
          reportsNotNull && !column.nullable());
    }
  }

  private void readTimeZones() {
    Instant now = Instant.now();
    for (String name : new TreeSet<>(ZoneId.getAvailableZoneIds())) {
      ZoneRules rules = ZoneId.of(name).getRules();
      rows.writeRow(
          "name",
          name,
          "utc_offset",
          ScalarValues.parseValue(
              rules.getOffset(now).getTotalSeconds() + " seconds",
              DataType.INTERVAL,
              ZoneOffset.UTC),
          "is_dst",
          rules.isDaylightSavings(now));
    }
  }

  private void readDescriptions() {
    for (CatalogSchema schema : catalog.listUserSchemas()) {
      for (String viewName : schema.listContextViewNames()) {
        CatalogView view = schema.findView(viewName);
        if (view != null && view.getDefinition().getDescription() != null) {
          rows.writeRow(
              "objoid",
              oids.getRelationOid(schema.getName(), viewName),
              "description",
              view.getDefinition().getDescription());
        }
      }
    }
  }

  /** Lists only the functions that {@code pg_type} references. */
  private void readFunctions() {
    long oid = FIRST_FUNCTION_OID;
    for (String prefix :
        Stream.concat(
                Stream.of("array_"), Arrays.stream(PgType.values()).map(PgType::getFunctionPrefix))
            .toList()) {
      for (String suffix : List.of("in", "out", "recv", "send")) {
        rows.writeRow(
            "oid",
            oid++,
            "proname",
            prefix + suffix,
            "pronamespace",
            ObjectIds.PG_CATALOG_OID,
            "prokind",
            "f");
      }
    }
  }

  private void readTypes() {
    for (PgType type : PgType.values()) {
      String prefix = type.getFunctionPrefix();
      rows.writeRow(
          "oid",
          (long) type.oid,
          "typname",
          type.getName(),
          "_sql_name",
          type.sqlName,
          "typlen",
          (long) type.length,
          "typbyval",
          type.length > 0 && type.length <= 8,
          "typcategory",
          Character.toString(type.category),
          "typarray",
          (long) type.arrayOid,
          "typelem",
          type == PgType.INT2VECTOR ? PgType.INT2.oid : 0L,
          "typinput",
          prefix + "in",
          "typoutput",
          prefix + "out",
          "typreceive",
          prefix + "recv",
          "typsend",
          prefix + "send");
      rows.writeRow(
          "oid",
          (long) type.arrayOid,
          "typname",
          "_" + type.getName(),
          "_sql_name",
          type.sqlName + "[]",
          "typlen",
          -1L,
          "typcategory",
          "A",
          "typelem",
          (long) type.oid,
          "typsubscript",
          "array_subscript_handler",
          "typinput",
          "array_in",
          "typoutput",
          "array_out",
          "typreceive",
          "array_recv",
          "typsend",
          "array_send");
    }
  }
}
