package dev.setwise.planner.ddl;

import com.google.common.base.Utf8;
import dev.setwise.core.ddl.IndexDefinition;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.dml.TargetLocation;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.parse.DdlCommand;
import dev.setwise.planner.parse.TableElement;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/** Binds CREATE INDEX, DROP INDEX, and the indexes of CREATE TABLE. */
final class IndexBinder {
  /** The length to which a generated name is cut, so that its suffix fits PostgreSQL's 63 bytes. */
  private static final int MAX_NAME_PREFIX_BYTES = 55;

  private final DdlBinder ddlBinder;
  private final TargetResolver targetResolver;
  private final DmlBinder binder;

  IndexBinder(DdlBinder ddlBinder, TargetResolver targetResolver, DmlBinder binder) {
    this.ddlBinder = ddlBinder;
    this.targetResolver = targetResolver;
    this.binder = binder;
  }

  BoundDdl bindCreateIndex(DdlCommand.CreateIndex create) {
    if (targetResolver.isTempTable(create.table()) && !create.unique()) {
      // Staging joins by hashing, and has no use for an index.
      return BoundDdl.of("CREATE INDEX ON " + create.table());
    }
    TargetLocation location =
        ddlBinder.resolveExistingTable(
            create.table(), create.unique() ? "CREATE UNIQUE INDEX" : "CREATE INDEX");
    TableDraft draft = new TableDraft(location, binder);
    List<IndexDefinition.Key> keys =
        create.keys().stream().map(key -> bindKey(key, draft)).toList();
    String name =
        create.name() == null
            ? generateName(location, keys, candidate -> isNameUsed(location, candidate))
            : Identifier.fromLastPart(create.name()).text();
    String title = "CREATE INDEX " + name + " ON " + location.label();
    if (create.name() != null && isNameUsed(location, name)) {
      if (create.ifNotExists()) {
        return BoundDdl.of(title);
      }
      throw createDuplicateError(create.name());
    }
    SqlNode where = create.where();
    IndexDefinition index =
        new IndexDefinition(
            name,
            create.unique(),
            keys,
            where == null
                ? null
                : draft.writeExpression(
                    binder.bindCondition(where, "WHERE", draft.bindRows(draft.createScan())),
                    where));
    String sql =
        DdlBinder.translateInexact(
            location, () -> draft.ddl.writeCreateIndex(draft.toProfile(location.name()), index));
    TableProfile newTable = null;
    if (index.unique() && index.isPlain()) {
      draft.addIndex(
          new IndexProfile(
              name,
              keys.stream().map(key -> Objects.requireNonNull(key.column()).name()).toList(),
              true,
              false));
      newTable = draft.toProfile(location.name());
    }
    return BoundDdl.of(title, new DdlOperation.ChangeIndex(location, name, true, sql, newTable));
  }

  /** Binds the indexes among the {@code elements} of the new table {@code draft}. */
  List<IndexDefinition> bindInlineIndexes(List<TableElement> elements, TableDraft draft) {
    List<IndexDefinition> indexes = new ArrayList<>();
    // Where names are scoped by table, the table may be precreated with these very indexes.
    Predicate<String> isUsed =
        name ->
            indexes.stream().anyMatch(index -> index.name().equals(name))
                || (!draft.ddl.scopesIndexesByTable() && isNameUsed(draft.location, name));
    for (TableElement element : elements) {
      if (element instanceof TableElement.IndexSpec(var declaredName, var columns)) {
        List<IndexDefinition.Key> keys =
            columns.stream()
                .map(column -> bindKey(new DdlCommand.IndexKey(column, false, null), draft))
                .toList();
        String name =
            declaredName == null
                ? generateName(draft.location, keys, isUsed)
                : Identifier.fromLastPart(declaredName).text();
        if (declaredName != null && isUsed.test(name)) {
          throw createDuplicateError(declaredName);
        }
        indexes.add(new IndexDefinition(name, false, keys, null));
      }
    }
    return indexes;
  }

  private SetwiseException createDuplicateError(SqlIdentifier name) {
    return binder.createError(
        SqlState.DUPLICATE_TABLE,
        "index \"" + Identifier.fromLastPart(name).text() + "\" already exists",
        name);
  }

  private IndexDefinition.Key bindKey(DdlCommand.IndexKey key, TableDraft draft) {
    ColumnProfile column =
        key.value() instanceof SqlIdentifier name ? draft.resolveColumn(name) : null;
    String sql =
        column != null
            ? draft.ddl.getDialect().quoteIdentifier(column.name())
            : "("
                + draft.writeExpression(
                    binder.bindValue(
                        key.value(), null, "an index key", draft.bindRows(draft.createScan())),
                    key.value())
                + ")";
    return new IndexDefinition.Key(column, sql, key.descending(), key.nullsFirst());
  }

  /** Returns an unused name in PostgreSQL's form, such as {@code orders_day_idx}. */
  private static String generateName(
      TargetLocation table, List<IndexDefinition.Key> keys, Predicate<String> isUsed) {
    StringBuilder prefix = new StringBuilder(table.name());
    keys.forEach(
        key -> prefix.append('_').append(key.column() == null ? "expr" : key.column().name()));
    while (Utf8.encodedLength(prefix) > MAX_NAME_PREFIX_BYTES) {
      prefix.setLength(prefix.offsetByCodePoints(prefix.length(), -1));
    }
    String name = prefix + "_idx";
    for (int suffix = 1; isUsed.test(name); suffix++) {
      name = prefix + "_idx" + suffix;
    }
    return name;
  }

  private boolean isNameUsed(TargetLocation table, String index) {
    List<String> indexedTables = findIndexedTables(table, index);
    return DdlBinder.getDdlDialect(table).scopesIndexesByTable()
        ? indexedTables.contains(table.name())
        : !indexedTables.isEmpty();
  }

  private List<String> findIndexedTables(TargetLocation location, String index) {
    List<String> storedTables =
        ddlBinder.readCatalog(
            location,
            session ->
                DdlBinder.getDdlDialect(location)
                    .findIndexedTables(session, location.schema(), index),
            List.of());
    return targetResolver
        .getSchemaOverlay()
        .findIndexedTables(location.site().getName(), location.schema(), index, storedTables);
  }

  BoundDdl bindDropIndex(DdlCommand.DropIndex drop) {
    ddlBinder.authorizeCascade(drop.cascade());
    List<DdlOperation> operations = new ArrayList<>();
    for (SqlIdentifier name : drop.names()) {
      String index = Identifier.fromLastPart(name).text();
      List<TargetLocation> tables =
          binder.callAtPosition(name, () -> findTables(name, drop.table()));
      if (tables.size() > 1) {
        throw binder
            .createError(
                SqlState.AMBIGUOUS_ALIAS, "several tables have an index \"" + index + "\"", name)
            .withHint(
                "Add "
                    + tables.stream()
                        .map(table -> "ON " + table.label())
                        .collect(Collectors.joining(" or "))
                    + ".");
      } else if (tables.size() == 1) {
        TargetLocation table = tables.getFirst();
        TableDraft draft = new TableDraft(table, binder);
        String sql = draft.ddl.writeDropIndex(table.schema(), table.name(), index, drop.cascade());
        operations.add(
            new DdlOperation.ChangeIndex(
                table,
                index,
                false,
                sql,
                draft.dropIndex(index) ? draft.toProfile(table.name()) : null));
      } else if (!drop.ifExists()) {
        throw binder.createError(
            SqlState.UNDEFINED_OBJECT, "index \"" + name + "\" does not exist", name);
      }
    }
    return new BoundDdl(
        "DROP INDEX " + DdlBinder.joinNames(drop.names()), operations, List.of(), List.of());
  }

  /**
   * Returns the tables that have the index {@code name}. An unqualified one may be in any writable
   * schema.
   */
  private List<TargetLocation> findTables(SqlIdentifier name, @Nullable SqlIdentifier tableName) {
    String index = Identifier.fromLastPart(name).text();
    if (tableName != null) {
      TargetLocation table = ddlBinder.resolveExistingTable(tableName, "DROP INDEX");
      return findIndexedTables(table, index).contains(table.name()) ? List.of(table) : List.of();
    }
    Map<List<String>, TargetLocation> tables = new LinkedHashMap<>();
    for (SqlIdentifier qualifiedName :
        name.isSimple() ? ddlBinder.qualifyInWritableSchemas(name) : List.of(name)) {
      TargetLocation schema = ddlBinder.resolveLocation(qualifiedName, false, "DROP INDEX");
      for (String table : findIndexedTables(schema, index)) {
        TargetLocation location =
            ddlBinder.resolveExistingTable(
                DdlBinder.qualifyName(DdlBinder.createQuotedName(table), schema), "DROP INDEX");
        tables.putIfAbsent(location.getKey(), location);
      }
    }
    return List.copyOf(tables.values());
  }
}
