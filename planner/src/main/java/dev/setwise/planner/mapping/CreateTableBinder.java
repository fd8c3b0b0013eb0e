package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.planner.bind.Binder;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.ddl.TempViewRegistry;
import dev.setwise.planner.dml.BoundInsert;
import dev.setwise.planner.dml.TargetBinder;
import dev.setwise.planner.dml.TargetLocation;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.dml.WriteInput;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.spi.FileOutput;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import org.apache.calcite.sql.SqlIdentifier;

/** Binds CREATE TABLE AS and CREATE TEMP TABLE. */
final class CreateTableBinder {
  private final TargetBinder targetBinder;
  private final TargetResolver targetResolver;
  private final TempViewRegistry tempViews;
  private final DmlBinder binder;

  CreateTableBinder(TargetBinder targetBinder, TempViewRegistry tempViews, DmlBinder binder) {
    this.targetBinder = targetBinder;
    this.targetResolver = targetBinder.getResolver();
    this.tempViews = tempViews;
    this.binder = binder;
  }

  BoundStatement bindCreateTable(Command.CreateTable create) {
    SqlIdentifier name = create.table();
    Query query =
        applyColumnNames(binder.bindQuery(create.query(), Binder.TargetColumns.ANY), create);
    if (create.temporary()) {
      return bindTempTable(name, create.ifNotExists(), query);
    }
    TargetLocation location =
        binder.callAtPosition(name, () -> targetResolver.resolveLocation(name, true));
    String label = location.label();
    if (location.existingTable() != null) {
      if (create.ifNotExists()) {
        return new BoundStatement.SkippedCreateTable(label, false);
      }
      throw binder
          .createError(SqlState.DUPLICATE_TABLE, "table " + label + " already exists", name)
          .withHint("Use LOAD ... REPLACE to replace the table's rows.");
    } else if (location.isFile()) {
      return new BoundStatement.CreateTable(
          targetBinder.bindFileWrite(name, location, FileOutput.Mode.CREATE, false, query));
    }
    TargetTable table =
        targetBinder.bindNewTarget(
            name,
            TargetResolver.TableDefinition.of(query.names(), Column.getTypes(query.outputs())));
    List<ColumnProfile> columns = table.table().columns();
    return new BoundStatement.CreateTable(
        new BoundInsert.IntoTable(
            WriteInput.of(label, table.getSite(), query),
            table,
            columns,
            table.createAssignmentCasts(query.outputs(), columns, true, binder.getZone())));
  }

  /**
   * Binds the creation of the temp table {@code name} with the columns and rows of {@code query}.
   */
  BoundStatement bindTempTable(SqlIdentifier name, boolean ifNotExists, Query query) {
    if (!name.isSimple()) {
      throw binder.createError(
          SqlState.INVALID_TABLE_DEFINITION,
          "temp table name " + name + " must not be schema-qualified",
          name);
    }
    boolean isView = tempViews.findViewName(name) != null;
    if (!isView && !targetResolver.isTempTable(name)) {
      return new BoundStatement.CreateTempTable(name.getSimple(), query);
    } else if (ifNotExists) {
      return new BoundStatement.SkippedCreateTable(name.getSimple(), true);
    }
    throw binder
        .createError(
            SqlState.DUPLICATE_TABLE,
            (isView ? "view " : "table ") + name.getSimple() + " already exists",
            name)
        .withHint(
            isView ? "Drop the view with DROP VIEW." : "Drop the existing table with DROP TABLE.");
  }

  private Query applyColumnNames(Query query, Command.CreateTable create) {
    List<String> names = new ArrayList<>(query.names());
    if (create.columns().size() > names.size() || names.isEmpty()) {
      throw binder.createError(
          SqlState.SYNTAX_ERROR,
          "the query has "
              + DisplayFormatter.formatCount(names.size(), "column")
              + ", but CREATE TABLE requires at least "
              + Math.max(1, create.columns().size()),
          create.table());
    }
    for (int i = 0; i < create.columns().size(); i++) {
      names.set(i, Identifier.fromLastPart(create.columns().get(i)).text());
    }
    if (new HashSet<>(names).size() < names.size()) {
      throw binder
          .createError(
              SqlState.DUPLICATE_COLUMN,
              "table "
                  + create.table()
                  + " would have duplicate column names: "
                  + String.join(", ", names),
              create.table())
          .withHint("Rename one of the columns with AS.");
    }
    return new Query(
        create.withNoData() ? new Sort(query.rel(), List.of(), null, Literal.of(0)) : query.rel(),
        query.outputs(),
        names);
  }
}
