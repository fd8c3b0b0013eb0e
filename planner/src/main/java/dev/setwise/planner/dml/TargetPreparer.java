package dev.setwise.planner.dml;

import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteSession;
import java.util.List;
import java.util.Objects;

/**
 * Applies {@link TargetSetup}s: at the sites for execution, or to the {@link TargetResolver} alone
 * for validation.
 */
public final class TargetPreparer {
  private final TargetResolver resolver;
  private final FederatedTransaction transaction;

  public TargetPreparer(TargetResolver resolver) {
    this.resolver = resolver;
    this.transaction = resolver.transaction;
  }

  /**
   * Applies {@code setup} at its site, before the statement reads anything.
   *
   * @return whether the statement must be bound again, because the target now has another physical
   *     name, or column types and write metadata that only its site could determine
   */
  public boolean prepareTarget(TargetSetup setup, ExecutionContext executionContext) {
    return switch (setup) {
      case TargetSetup.OpenTable(_, TargetTable target) -> {
        openForWriting(target);
        yield false;
      }
      case TargetSetup.CreateTable table -> {
        openForWriting(createTarget(table));
        yield true;
      }
      case TargetSetup.OpenTempTable(_, String tableName) ->
          resolver.tempTables.prepareForWrite(tableName);
      case TargetSetup.StageFile file -> resolver.fileTargets.stageFile(executionContext, file);
      case TargetSetup.WriteFile _ -> false;
    };
  }

  /**
   * Applies {@code setup} for a statement that writes no rows, and so needs no description of a
   * table that it creates. The result is that of {@link #prepareTarget}.
   */
  public boolean prepareDefinition(TargetSetup setup, ExecutionContext executionContext) {
    if (setup instanceof TargetSetup.CreateTable table
        && !table.location().getDialect().writes().commitsOnDdl()) {
      createTable(table);
      return false;
    }
    return prepareTarget(setup, executionContext);
  }

  /** Makes the target of {@code setup} visible to later statements, without accessing a site. */
  public void declareTarget(TargetSetup setup) {
    if (setup instanceof TargetSetup.StageFile file) {
      resolver.fileTargets.declareFile(file);
    } else if (setup instanceof TargetSetup.CreateTable table
        && !resolver.precreatedTables.contains(table.location().getKey())) {
      resolver.plannedTables.put(table.location().getKey(), table);
    }
  }

  /** Records that the statement of {@code setup} has been executed or validated. */
  public void finishTarget(TargetSetup setup) {
    switch (setup) {
      case TargetSetup.CreateTable table -> {
        resolver.precreatedTables.remove(table.location().getKey());
        resolver.createdTargets.remove(table.location().getKey());
      }
      case TargetSetup.StageFile file -> resolver.fileTargets.markWritten(file.location());
      case TargetSetup.WriteFile file -> resolver.fileTargets.markWritten(file.location());
      case TargetSetup.OpenTable _, TargetSetup.OpenTempTable _ -> {}
    }
  }

  /**
   * Creates the tables at sites without transactional DDL, before the transaction reads anything.
   */
  public void precreateTables(List<TargetSetup.CreateTable> tables) {
    for (TargetSetup.CreateTable table : tables) {
      TargetLocation location = table.location();
      if (location.getDialect().writes().commitsOnDdl()
          && location.site().findTable(location.schema(), location.name()) == null) {
        createTable(table);
      }
    }
  }

  private void openForWriting(TargetTable target) {
    transaction.getWriteSession(target.getSite());
    String rollbackRisk = target.writeMetadata().rollbackRisk();
    if (rollbackRisk != null) {
      transaction.addRollbackRisk(target.getSite(), target.label(), rollbackRisk);
    }
  }

  private TargetTable createTarget(TargetSetup.CreateTable table) {
    TargetLocation location = table.location();
    if (!resolver.precreatedTables.contains(location.getKey())) {
      createTable(table);
    }
    TableProfile profile =
        resolver.describeStoredTable(location.site(), location.schema(), location.name());
    TargetTable target = resolver.describeTarget(location, Objects.requireNonNull(profile));
    resolver.createdTargets.put(location.getKey(), target);
    return target;
  }

  private void createSchema(TargetLocation location) {
    String site = location.site().getName();
    String sql = DdlDialect.of(location.getDialect()).writeCreateSchema(location.schema());
    if (!location.getDialect().writes().commitsOnDdl()) {
      transaction.getWriteSession(site).executeSql(SiteSql.of(sql));
    } else if (transaction.getListener().isDryRun()) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "a dry run cannot create schema "
                  + location.schema()
                  + " at "
                  + site
                  + ", where DDL commits")
          .withHint("Create it first, with CREATE SCHEMA.");
    } else {
      FederatedTransaction.executeAutonomously(resolver.context, site, List.of(sql));
    }
    resolver.getSchemaOverlay().markSchemaCreated(site, location.schema());
  }

  private void createTable(TargetSetup.CreateTable table) {
    TargetLocation location = table.location();
    WriteDialect writeDialect = location.getDialect().writes();
    String site = location.site().getName();
    if (!resolver.getSchemaOverlay().hasSchema(location.site(), location.schema())) {
      createSchema(location);
    }
    if (writeDialect.commitsOnDdl()) {
      transaction.createTableAutonomously(
          site,
          writeDialect.writeTableReference(location.schema(), location.name()),
          table.statements());
    } else {
      SiteSession session = transaction.getWriteSession(site);
      table.statements().forEach(sql -> session.executeSql(SiteSql.ofDefinition(sql)));
      resolver.uncommittedTables.add(location.getKey());
    }
    resolver.precreatedTables.add(location.getKey());
  }
}
