package dev.setwise.planner.ddl;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.ddl.ColumnDefinition;
import dev.setwise.core.ddl.IndexDefinition;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.dml.TargetLocation;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.dml.TargetSetup;
import dev.setwise.planner.parse.DdlCommand;
import dev.setwise.planner.parse.TableElement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Binds a CREATE TABLE that lists its columns. */
final class TableDefinitionBinder {
  private final DdlBinder ddlBinder;
  private final TargetResolver targetResolver;
  private final DmlBinder binder;

  TableDefinitionBinder(DdlBinder ddlBinder, TargetResolver targetResolver, DmlBinder binder) {
    this.ddlBinder = ddlBinder;
    this.targetResolver = targetResolver;
    this.binder = binder;
  }

  BoundDdl bindCreateTable(DdlCommand.DefineTable create) {
    TargetLocation location =
        ddlBinder.resolveLocation(create.table(), true, "CREATE TABLE without a query");
    String title = "CREATE TABLE " + location.label();
    if (location.existingTable() != null) {
      if (create.ifNotExists()) {
        return BoundDdl.of(title);
      }
      throw binder.createError(
          SqlState.DUPLICATE_TABLE,
          "table " + location.label() + " already exists",
          create.table());
    }
    TableDraft draft = new TableDraft(location, binder);
    TableElementBinder.BoundElements elements =
        new TableElementBinder(draft, targetResolver, binder).bindElements(create.elements());
    List<IndexDefinition> indexes =
        new IndexBinder(ddlBinder, targetResolver, binder)
            .bindInlineIndexes(create.elements(), draft);
    TableProfile table = draft.toProfile(location.name());
    List<String> statements =
        DdlBinder.translateInexact(
            location,
            () ->
                Stream.concat(
                        draft
                            .ddl
                            .writeCreateTable(
                                location.schema(),
                                location.name(),
                                elements.columns(),
                                elements.constraints())
                            .stream(),
                        indexes.stream().map(index -> draft.ddl.writeCreateIndex(table, index)))
                    .toList());
    return BoundDdl.of(
        title,
        new DdlOperation.CreateTable(
            new TargetSetup.CreateTable(
                create.table(), location, draft.getColumns(), draft.getPrimaryKey(), statements),
            table,
            indexes.stream().map(IndexDefinition::name).toList()));
  }

  /**
   * Returns a query with no rows, and the columns of the temp table that {@code create} defines.
   */
  Query bindTempTableColumns(DdlCommand.DefineTable create) {
    List<Column> columns = new ArrayList<>();
    for (TableElement element : create.elements()) {
      if (!(element
              instanceof
              TableElement.ColumnSpec(
                  var name,
                  var type,
                  boolean notNull,
                  var identity,
                  var defaultValue,
                  var generation))
          || notNull
          || defaultValue != null
          || generation != null
          || identity != ColumnDefinition.Identity.NONE
          || TableElementBinder.isSerial(type)) {
        throw binder
            .createError(
                SqlState.FEATURE_NOT_SUPPORTED,
                "a temp table with a constraint, an index, a default or a generated column is not supported",
                create.table())
            .withHint("Give its columns only types, or create the table in a schema.");
      }
      if (!Identifier.fromLastPart(name).findMatches(columns, Column::getName).isEmpty()) {
        throw binder.createError(
            SqlState.DUPLICATE_COLUMN,
            create.table() + " already has a column " + Identifier.fromLastPart(name),
            name);
      }
      columns.add(
          new Column(
              name.getSimple(),
              binder
                  .callAtPosition(type, () -> TableElementBinder.resolveType(type, null))
                  .dataType()));
    }
    return new Query(
        new Values(columns, List.of()), columns, columns.stream().map(Column::getName).toList());
  }
}
