package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.parse.Command;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.calcite.sql.SqlIdentifier;

/** Binds the ON CONFLICT clause of an insert. */
final class UpsertBinder {
  private final TargetResolver resolver;
  private final DmlBinder binder;
  private final Consumer<WriteInput> jsonValidator;

  UpsertBinder(TargetResolver resolver, DmlBinder binder, Consumer<WriteInput> jsonValidator) {
    this.resolver = resolver;
    this.binder = binder;
    this.jsonValidator = jsonValidator;
  }

  BoundUpsert bindUpsert(Command.Upsert upsert, BoundInsert.IntoTable insert, Scan scan) {
    TargetTable target = insert.table();
    Map<ColumnProfile, Column> excluded = new LinkedHashMap<>();
    for (ColumnProfile column : target.table().columns()) {
      int index = insert.columns().indexOf(column);
      DataType type = index < 0 ? column.type() : insert.assignmentCasts().get(index).getType();
      excluded.put(column, new Column("excluded." + target.getColumnName(column), type));
    }
    List<Column> columns = List.copyOf(excluded.values());
    DmlScope scope =
        new DmlScope(
            binder,
            target,
            new Command.TargetTable(upsert.insert().table(), upsert.insert().alias()),
            scan,
            binder.createRowSource(
                "excluded",
                null,
                new Query(new Values(columns, List.of()), columns, target.columnNames())),
            jsonValidator);
    List<ColumnProfile> conflictColumns =
        upsert.constraint() != null
            ? bindConstraint(target, upsert.constraint())
            : bindConflictColumns(target, upsert.conflictColumns());
    Expr indexPredicate = binder.bindCondition(upsert.indexPredicate(), "WHERE", scope.targetRows);
    boolean hasIndex =
        conflictColumns.isEmpty() || target.getUniqueKeys().contains(conflictColumns);
    // The profile omits partial indexes, which a site with ON CONFLICT infers itself.
    if (!hasIndex
        && upsert.constraint() == null
        && (upsert.indexPredicate() == null || !target.getWriteDialect().supportsOnConflict())) {
      throw binder
          .createError(
              upsert.indexPredicate() == null
                  ? SqlState.INVALID_COLUMN_REFERENCE
                  : SqlState.FEATURE_NOT_SUPPORTED,
              "%s has no unique constraint on (%s) that ON CONFLICT can use"
                  .formatted(
                      target.label(),
                      conflictColumns.stream()
                          .map(target::getColumnName)
                          .collect(Collectors.joining(", "))),
              upsert.conflictColumns().getFirst())
          .withHint("Name the columns of a unique index, or write MERGE, which needs none.");
    }
    return new BoundUpsert(
        insert,
        scan,
        excluded,
        conflictColumns,
        hasIndex || upsert.indexPredicate() == null ? null : indexPredicate,
        upsert.assignments().isEmpty()
            ? null
            : scope.bindClause(
                Command.MatchKind.MATCHED,
                upsert.where(),
                Command.MergeAction.UPDATE,
                upsert.assignments(),
                false));
  }

  /** Returns the named columns in the table's order. */
  private List<ColumnProfile> bindConflictColumns(TargetTable target, List<SqlIdentifier> names) {
    List<ColumnProfile> columns =
        names.stream()
            .map(name ->
                binder.callAtPosition(name, () -> target.getColumn(Identifier.fromLastPart(name))))
            .toList();
    return target.table().columns().stream().filter(columns::contains).toList();
  }

  /**
   * Resolves a constraint by its name at the site, or else by the default name that PostgreSQL
   * would give it, because MariaDB and SQLite do not name a primary key.
   */
  private List<ColumnProfile> bindConstraint(TargetTable target, SqlIdentifier name) {
    TableProfile table = target.table();
    Map<String, List<ColumnProfile>> keysByName = new LinkedHashMap<>();
    table.indexes().stream()
        .filter(IndexProfile::unique)
        .forEach(index -> keysByName.put(index.name(), target.getIndexColumns(index)));
    for (List<ColumnProfile> key : target.getUniqueKeys()) {
      keysByName.putIfAbsent(
          key.equals(target.getPrimaryKey())
              ? table.name() + "_pkey"
              : key.stream()
                  .map(ColumnProfile::name)
                  .collect(Collectors.joining("_", table.name() + "_", "_key")),
          key);
    }
    Identifier identifier = Identifier.fromLastPart(name);
    List<String> matches = identifier.findMatches(keysByName.keySet());
    if (matches.size() == 1) {
      return Objects.requireNonNull(keysByName.get(matches.getFirst()));
    }
    List<String> columnNames = resolver.readConstraintColumns(target, identifier.text());
    for (List<ColumnProfile> key : target.getUniqueKeys()) {
      if (key.size() == columnNames.size()
          && key.stream()
              .allMatch(column -> columnNames.stream().anyMatch(column.name()::equalsIgnoreCase))) {
        return key;
      }
    }
    throw binder
        .createError(
            SqlState.UNDEFINED_OBJECT,
            target.label() + " has no unique constraint " + identifier,
            name)
        .withHint(NameSuggester.suggestName(identifier.text(), keysByName.keySet()));
  }
}
