package dev.setwise.planner.ddl;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.catalog.SchemaOverlay;
import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.ddl.TableChange;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.planner.dml.TargetLocation;
import dev.setwise.planner.dml.TargetSetup;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a DDL statement does at one site. */
public sealed interface DdlOperation {
  /** Returns the site and schema, with the name of the table or procedure that is concerned. */
  TargetLocation location();

  /** Creates a table through {@code setup}, like any missing target. */
  record CreateTable(TargetSetup.CreateTable setup, TableProfile table, List<String> indexNames)
      implements DdlOperation {
    @Override
    public TargetLocation location() {
      return setup.location();
    }
  }

  /** Applies {@code changes} to {@code table}, which then has the definition {@code newTable}. */
  record AlterTable(
      TargetLocation location, TableProfile table, List<TableChange> changes, TableProfile newTable)
      implements DdlOperation {}

  record DropTables(List<TargetLocation> tables, boolean cascade) implements DdlOperation {
    @Override
    public TargetLocation location() {
      return tables.getFirst();
    }
  }

  /**
   * Creates or drops an index.
   *
   * @param newTable the table's definition afterwards, if its unique keys change; otherwise null
   */
  record ChangeIndex(
      TargetLocation location,
      String index,
      boolean exists,
      String sql,
      @Nullable TableProfile newTable)
      implements DdlOperation {}

  record CreateSchema(TargetLocation location, String sql) implements DdlOperation {}

  record Analyze(TargetLocation location, String sql) implements DdlOperation {}

  /** A procedure's argument. {@code name} is null for a positional one. */
  record Argument(@Nullable String name, Expr value) {}

  record CallProcedure(TargetLocation location, List<Argument> arguments, boolean mayCommit)
      implements DdlOperation {}

  record ExecuteNative(TargetLocation location, List<String> statements, boolean mayCommit)
      implements DdlOperation {}

  default String getSite() {
    return location().site().getName();
  }

  default DdlDialect getDdlDialect() {
    return DdlBinder.getDdlDialect(location());
  }

  /** Returns the site, physical schema and name of each table that it is known to concern. */
  default List<List<String>> getTableKeys() {
    return switch (this) {
      case AlterTable alter ->
          List.of(
              location().getKey(),
              List.of(getSite(), location().schema(), alter.newTable().name()));
      case DropTables drop -> drop.tables().stream().map(TargetLocation::getKey).toList();
      case CreateTable _, ChangeIndex _, Analyze _ -> List.of(location().getKey());
      case CreateSchema _, CallProcedure _, ExecuteNative _ -> List.of();
    };
  }

  /** Returns whether it is a CALL or EXECUTE AT, whose effects are unknown. */
  default boolean runsUserSql() {
    return this instanceof CallProcedure || this instanceof ExecuteNative;
  }

  /** Returns whether DDL commits the transaction at its site. */
  default boolean isAtCommittingSite() {
    return getDdlDialect().getDialect().writes().commitsOnDdl();
  }

  /** Returns whether it runs after the commit, as it changes no data and would commit by itself. */
  default boolean isDeferred() {
    return this instanceof Analyze && isAtCommittingSite();
  }

  /** Returns whether a rollback may not undo it. A created table is dropped instead. */
  default boolean commitsImplicitly() {
    return switch (this) {
      case CreateTable _, Analyze _ -> false;
      case CallProcedure call -> call.mayCommit();
      case ExecuteNative execute -> execute.mayCommit();
      case AlterTable _, DropTables _, ChangeIndex _, CreateSchema _ -> isAtCommittingSite();
    };
  }

  /** Makes its changes visible to later statements, without executing them. */
  default void declareEffects(SchemaOverlay overlay) {
    TargetLocation location = location();
    switch (this) {
      case CreateTable(_, TableProfile table, var indexNames) -> {
        overlay.declareTable(location.getKey(), table);
        indexNames.forEach(index -> overlay.declareIndex(location.getKey(), index, true));
      }
      case AlterTable(_, TableProfile table, _, TableProfile newTable) -> {
        List<String> newKey = List.of(getSite(), location.schema(), newTable.name());
        overlay.declareTable(newKey, newTable);
        table
            .indexes()
            .forEach(index -> overlay.declareIndex(location.getKey(), index.name(), false));
        newTable.indexes().forEach(index -> overlay.declareIndex(newKey, index.name(), true));
        if (!newKey.equals(location.getKey())) {
          overlay.declareTable(location.getKey(), null);
        }
      }
      case DropTables(var tables, _) ->
          tables.forEach(table -> overlay.declareTable(table.getKey(), null));
      case ChangeIndex(_, String index, boolean exists, _, TableProfile newTable) -> {
        overlay.declareIndex(location.getKey(), index, exists);
        if (newTable != null) {
          overlay.declareTable(location.getKey(), newTable);
        }
      }
      case CreateSchema _ -> overlay.declareSchema(getSite(), location.schema());
      case CallProcedure _, ExecuteNative _ -> overlay.declareUnknownChanges();
      case Analyze _ -> {}
    }
  }
}
