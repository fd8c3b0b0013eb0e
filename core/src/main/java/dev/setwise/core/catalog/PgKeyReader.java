package dev.setwise.core.catalog;

import dev.setwise.core.catalog.ObjectIds.Relation;
import dev.setwise.core.function.ArrayTextCodec;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.metadata.ScanFilter;
import dev.setwise.core.metadata.TableKeys;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Identifiers;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Produces the {@code pg_catalog} rows of a table's indexes and constraints. */
final class PgKeyReader {
  /** PostgreSQL's codes of the referential actions, indexed by their JDBC codes. */
  private static final String ACTION_CODES = "crnad";

  private final Catalog catalog;
  private final ObjectIds oids;
  private final ScanFilter filter;
  private final PgRowWriter rows;
  private final TableKeyLoader keyLoader = new TableKeyLoader();
  private final Map<List<String>, List<ColumnProfile>> columnsByTable = new HashMap<>();

  PgKeyReader(Catalog catalog, ObjectIds oids, ScanFilter filter, PgRowWriter rows) {
    this.catalog = catalog;
    this.oids = oids;
    this.filter = filter;
    this.rows = rows;
  }

  /** Writes the rows of the system table {@code tableName} that describe keys. */
  void readKeys(String tableName) {
    oids.listRelations().stream()
        .filter(relation -> relation.canHaveKeys() && mayMatch(relation))
        .collect(Collectors.groupingBy(Relation::schema, LinkedHashMap::new, Collectors.toList()))
        .forEach((schema, relations) -> {
          List<String> names = relations.stream().map(Relation::name).toList();
          keyLoader.loadKeys(schema, names);
          loadColumns(schema, names);
          relations.forEach(relation -> writeKeys(tableName, relation));
        });
  }

  private boolean mayMatch(Relation relation) {
    return filter.mayMatch(
        Map.of(
            "indrelid",
            relation.oid(),
            "conrelid",
            relation.oid(),
            "relnamespace",
            oids.getSchemaOid(relation.schema()),
            "schemaname",
            relation.schema().getName(),
            "tablename",
            relation.name()));
  }

  private void loadColumns(CatalogSchema schema, List<String> tableNames) {
    schema
        .listVisibleColumns(tableNames)
        .forEach((name, columns) -> columnsByTable.put(List.of(schema.getName(), name), columns));
  }

  private void writeKeys(String tableName, Relation relation) {
    CatalogSchema schema = relation.schema();
    TableKeys tableKeys = keyLoader.getKeys(schema, relation.name());
    boolean isConstraintTable = tableName.equals("pg_constraint");
    List<TableConstraint> keys =
        isConstraintTable
            ? TableConstraint.listConstraints(tableKeys, relation.name())
            : TableConstraint.listIndexes(tableKeys, relation.name());
    long oid = relation.oid();
    for (TableConstraint key : keys) {
      oid++;
      if (!isConstraintTable) {
        writeIndex(relation, key, oid);
      } else if (key.references().isEmpty()) {
        rows.writeRow(
            "oid",
            oid,
            "conname",
            key.name(),
            "connamespace",
            oids.getSchemaOid(schema),
            "conrelid",
            relation.oid(),
            "contype",
            key.isPrimaryKey() ? "p" : "u",
            "conindid",
            oid,
            "conkey",
            formatColumnNumbers(schema, relation.name(), key.columns()),
            "_definition",
            key.type() + " " + formatColumnList(key.columns()));
      } else {
        writeForeignKey(relation, key, oid);
      }
    }
  }

  private void writeIndex(Relation relation, TableConstraint index, long oid) {
    CatalogSchema schema = relation.schema();
    String definition =
        "CREATE %sINDEX %s ON %s USING btree %s"
            .formatted(
                index.isUnique() ? "UNIQUE " : "",
                Identifiers.quoteUnlessLowerCase(index.name()),
                relation.getQualifiedName(),
                formatColumnList(index.columns()));
    long columnCount = index.columns().size();
    // An int2vector is subscripted from 0.
    String bounds = "[0:" + (columnCount - 1) + "]=";
    String zeros =
        bounds
            + ArrayTextCodec.formatArray(
                Collections.nCopies(index.columns().size(), 0L), DataType.INT);
    rows.writeRow(
        "indexrelid",
        oid,
        "indrelid",
        relation.oid(),
        "indnatts",
        columnCount,
        "indnkeyatts",
        columnCount,
        "indisunique",
        index.isUnique(),
        "indisprimary",
        index.isPrimaryKey(),
        "indkey",
        bounds + formatColumnNumbers(schema, relation.name(), index.columns()),
        "indoption",
        zeros,
        "indclass",
        zeros,
        "indcollation",
        zeros,
        "_definition",
        definition,
        "_column_names",
        ArrayTextCodec.formatArray(
            index.columns().stream().map(Identifiers::quoteUnlessLowerCase).toList(),
            DataType.TEXT),
        "schemaname",
        schema.getName(),
        "tablename",
        relation.name(),
        "indexname",
        index.name(),
        "indexdef",
        definition);
  }

  /** Writes a foreign key, unless its parent table is not in the catalog. */
  private void writeForeignKey(Relation relation, TableConstraint key, long oid) {
    CatalogSchema schema = relation.schema();
    ForeignKey first = key.references().getFirst();
    CatalogSchema parentSchema = catalog.findSchemaOfColumn(schema, first.parent());
    if (parentSchema == null) {
      return;
    }
    Relation parent =
        new Relation(
            parentSchema,
            first.parent().table(),
            oids.getRelationOid(parentSchema.getName(), first.parent().table()));
    List<String> parentColumns =
        key.references().stream().map(reference -> reference.parent().column()).toList();
    TableConstraint parentKey = key.findReferencedKey(keyLoader, schema.getSite());
    rows.writeRow(
        "oid",
        oid,
        "conname",
        key.name(),
        "connamespace",
        oids.getSchemaOid(schema),
        "contype",
        "f",
        "conrelid",
        relation.oid(),
        "confrelid",
        parent.oid(),
        "conindid",
        parentKey == null
            ? 0
            : parent.oid()
                + 1
                + TableConstraint.listIndexes(
                        keyLoader.getKeys(parentSchema, parent.name()), parent.name())
                    .indexOf(parentKey),
        "condeferrable",
        key.isDeferrable(),
        "condeferred",
        key.isInitiallyDeferred(),
        "confupdtype",
        Character.toString(ACTION_CODES.charAt(first.onUpdate())),
        "confdeltype",
        Character.toString(ACTION_CODES.charAt(first.onDelete())),
        "confmatchtype",
        "s",
        "conkey",
        formatColumnNumbers(schema, relation.name(), key.columns()),
        "confkey",
        formatColumnNumbers(parentSchema, parent.name(), parentColumns),
        "_definition",
        "FOREIGN KEY "
            + formatColumnList(key.columns())
            + " REFERENCES "
            + parent.getQualifiedName()
            + formatColumnList(parentColumns)
            + formatAction("UPDATE", first.onUpdate())
            + formatAction("DELETE", first.onDelete()));
  }

  private static String formatAction(String event, int jdbcCode) {
    String action = TableConstraint.REFERENTIAL_ACTIONS.get(jdbcCode);
    return action.equals("NO ACTION") ? "" : " ON " + event + " " + action;
  }

  private static String formatColumnList(List<String> columns) {
    return columns.stream()
        .map(Identifiers::quoteUnlessLowerCase)
        .collect(Collectors.joining(", ", "(", ")"));
  }

  private String formatColumnNumbers(
      CatalogSchema schema, String tableName, List<String> columnNames) {
    List<String> key = List.of(schema.getName(), tableName);
    if (!columnsByTable.containsKey(key)) {
      loadColumns(schema, List.of(tableName));
    }
    List<String> allNames =
        columnsByTable.getOrDefault(key, List.of()).stream().map(ColumnProfile::name).toList();
    return ArrayTextCodec.formatArray(
        columnNames.stream()
            .map(name -> TableConstraint.findNameIndex(allNames, name) + 1L)
            .toList(),
        DataType.SMALLINT);
  }
}
