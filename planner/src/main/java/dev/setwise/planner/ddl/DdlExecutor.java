package dev.setwise.planner.ddl;

import dev.setwise.core.catalog.SchemaOverlay;
import dev.setwise.core.catalog.UncommittedTable;
import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.ddl.TableChange;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.FederatedTransaction;
import dev.setwise.planner.dml.TargetLocation;
import dev.setwise.planner.dml.TargetSetup;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteSession;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Executes the operations of bound DDL statements, for one session or mapping. */
public final class DdlExecutor {
  private static final Logger LOGGER = LoggerFactory.getLogger(DdlExecutor.class);

  private final Context context;
  private final SchemaOverlay overlay;
  private final ImplicitCommitGuard commitGuard;
  private final List<DdlOperation.Analyze> deferredOperations = new ArrayList<>();

  /** The tables whose definitions only the transaction sees, by site, physical schema and name. */
  private final Set<List<String>> uncommittedTables = new HashSet<>();

  private @Nullable String irreversibleEffects;

  public DdlExecutor(Context context, SchemaOverlay overlay, ImplicitCommitGuard commitGuard) {
    this.context = context;
    this.overlay = overlay;
    this.commitGuard = commitGuard;
  }

  /** Returns whether a dry run can execute {@code ddl} and roll it back. */
  public static boolean supportsDryRun(BoundDdl ddl) {
    return ddl.operations().stream()
        .noneMatch(operation ->
            operation.commitsImplicitly()
                || operation instanceof DdlOperation.ExecuteNative
                // It may write a non-transactional table.
                || (operation instanceof DdlOperation.CallProcedure
                    && operation.isAtCommittingSite()));
  }

  /**
   * Returns what this transaction has done that a rollback does not undo, as a sentence, or null.
   */
  public @Nullable String getIrreversibleEffects() {
    return irreversibleEffects;
  }

  /** Records the tables that an executed statement has created through {@code setups}. */
  public void recordCreatedTables(List<TargetSetup> setups) {
    for (TargetSetup setup : setups) {
      if (setup instanceof TargetSetup.CreateTable table
          && !DdlBinder.getDdlDialect(table.location()).getDialect().writes().commitsOnDdl()) {
        uncommittedTables.add(table.location().getKey());
      }
    }
  }

  /** Makes the system tables show the definitions that {@code transaction} has changed so far. */
  public void prepareSystemTables(FederatedTransaction transaction) {
    Map<List<String>, UncommittedTable> tables = new HashMap<>();
    for (List<String> key : uncommittedTables) {
      tables.put(
          key,
          transaction.withSession(
              key.getFirst(),
              session -> {
                TableProfile table = session.describeTable(key.get(1), key.get(2));
                return new UncommittedTable(
                    table,
                    table == null
                        ? List.of()
                        : session.listForeignKeys(key.get(1), key.get(2), false));
              }));
    }
    if (!tables.isEmpty()) {
      transaction.setSystemSite(context.getCatalog().createSystemSite(tables));
    }
  }

  public void executeDdl(BoundDdl ddl, ExecutionContext executionContext) {
    FederatedTransaction transaction = executionContext.getTransaction();
    for (DdlOperation operation : ddl.operations()) {
      if (operation instanceof DdlOperation.Analyze analyze && analyze.isDeferred()) {
        deferredOperations.add(analyze);
      } else if (operation.commitsImplicitly()) {
        executeAutonomously(ddl, operation, executionContext);
      } else if (!(operation instanceof DdlOperation.CreateTable)) {
        SiteSession session = transaction.getWriteSession(operation.getSite());
        // Where DDL commits, an operation that does not commit changes no definition.
        if (!operation.isAtCommittingSite()) {
          overlay.markChanged(operation.getSite());
          uncommittedTables.addAll(operation.getTableKeys());
        }
        executeAction(operation, prepareAction(operation, executionContext), session);
      }
      if (operation instanceof DdlOperation.CreateSchema) {
        overlay.markSchemaCreated(operation.getSite(), operation.location().schema());
      }
    }
  }

  /** Executes an operation that commits by itself, on a connection that has no other work. */
  private void executeAutonomously(
      BoundDdl ddl, DdlOperation operation, ExecutionContext executionContext) {
    String site = operation.getSite();
    Consumer<SiteSession> action = prepareAction(operation, executionContext);
    // The transaction's read locks would block the statement, and its snapshot would predate it.
    executionContext.getTransaction().closeSession(site);
    try (SiteSession session = context.getSite(site).openSession(true)) {
      session.discardConnection();
      if (operation.runsUserSql()) {
        irreversibleEffects = "What " + ddl.title() + " has committed at " + site + " remains.";
      }
      executeAction(operation, action, session);
      if (!commitGuard.isUndoneByDrop(operation)) {
        irreversibleEffects = ddl.title() + " is committed at " + site + ".";
      }
      session.commitTransaction();
    } finally {
      context.getSite(site).invalidateMetadata();
    }
    // The site takes part in the next commit, which the run log records.
    executionContext.getTransaction().getWriteSession(site);
  }

  private static void executeAction(
      DdlOperation operation, Consumer<SiteSession> action, SiteSession session) {
    try (var _ = CancellationToken.registerCancelAction(session::cancelExecution)) {
      DdlBinder.translateInexact(
          operation.location(),
          () -> {
            action.accept(session);
            return true;
          });
    }
  }

  /** Runs the queries that {@code operation} needs, and returns the action that completes it. */
  private static Consumer<SiteSession> prepareAction(
      DdlOperation operation, ExecutionContext executionContext) {
    DdlDialect ddl = operation.getDdlDialect();
    return switch (operation) {
      case DdlOperation.AlterTable alter -> {
        List<TableChange> changes =
            new TableChangePreparer(alter, executionContext).prepareChanges();
        yield session -> {
          if (ddl.getConversion() == DdlDialect.Conversion.BY_WORK_TABLE) {
            session.discardConnection();
          }
          ddl.alterTable(session, alter.table(), changes);
        };
      }
      case DdlOperation.DropTables drop -> session -> dropTables(drop, session);
      case DdlOperation.CallProcedure(var procedure, var arguments, _) -> {
        StringJoiner sql =
            new StringJoiner(
                ", ",
                "CALL " + ddl.writeReference(procedure.schema(), procedure.name()) + "(",
                ")");
        arguments.forEach(argument ->
            sql.add(
                ddl.writeArgument(
                    argument.name(),
                    argument.value().type(),
                    executionContext.evaluateScalar(argument.value()))));
        yield session -> executeUserSql(session, List.of(sql.toString()));
      }
      case DdlOperation.ExecuteNative execute ->
          session -> executeUserSql(session, execute.statements());
      case DdlOperation.ChangeIndex change ->
          session -> session.executeSql(SiteSql.ofDefinition(change.sql()));
      case DdlOperation.CreateSchema create ->
          session -> session.executeSql(SiteSql.of(create.sql()));
      case DdlOperation.Analyze analyze -> session -> session.executeSql(SiteSql.of(analyze.sql()));
      case DdlOperation.CreateTable _ ->
          throw new IllegalArgumentException(
              "its TargetSetup creates " + operation.location().label());
    };
  }

  private static void executeUserSql(SiteSession session, List<String> statements) {
    session.discardConnection();
    statements.forEach(sql -> session.executeSql(SiteSql.of(sql)));
  }

  private static void dropTables(DdlOperation.DropTables drop, SiteSession session) {
    DdlDialect ddl = drop.getDdlDialect();
    List<String> references =
        drop.tables().stream()
            .map(table -> ddl.writeReference(table.schema(), table.name()))
            .toList();
    // SQLite would delete the referencing rows, and MariaDB would drop only some of the tables.
    for (TargetLocation table :
        ddl.tracksDependencies() ? List.<TargetLocation>of() : drop.tables()) {
      for (ForeignKey key : session.listForeignKeys(table.schema(), table.name(), true)) {
        if (!references.contains(ddl.writeReference(key.child().schema(), key.child().table()))) {
          if (drop.cascade()) {
            throw new Inexact("CASCADE for the foreign key of table " + key.child().table());
          }
          throw new SetwiseException(
                  SqlState.DEPENDENT_OBJECTS_STILL_EXIST,
                  "cannot drop "
                      + table.label()
                      + ", because table "
                      + key.child().table()
                      + " references it")
              .withHint("Drop both tables in one statement.");
        }
      }
    }
    ddl.writeDropTables(references, drop.cascade())
        .forEach(sql -> session.executeSql(SiteSql.of(sql)));
  }

  /**
   * Ends the transaction, whose sessions are closed. After a commit, the deferred operations run.
   */
  public void finishTransaction(boolean committed) {
    overlay.getChangedSites().forEach(site -> context.getSite(site).invalidateMetadata());
    for (DdlOperation.Analyze analyze :
        committed ? deferredOperations : List.<DdlOperation.Analyze>of()) {
      try {
        FederatedTransaction.executeAutonomously(
            context, analyze.getSite(), List.of(analyze.sql()));
      } catch (SetwiseException e) {
        // The writes are committed, and statistics affect no result.
        LOGGER.warn("ANALYZE {} failed with SQLSTATE {}", analyze.location().label(), e.sqlState());
      }
    }
    deferredOperations.clear();
    uncommittedTables.clear();
    irreversibleEffects = null;
    overlay.clearChanges();
    commitGuard.resetTransaction();
  }
}
