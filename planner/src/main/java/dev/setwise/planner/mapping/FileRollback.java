package dev.setwise.planner.mapping;

import com.google.common.collect.Sets;
import dev.setwise.core.algebra.Literal;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.SiteSavepoints;
import dev.setwise.planner.dml.TargetSetup;
import dev.setwise.planner.dml.TempTableRegistry;
import dev.setwise.planner.dml.WriteInput;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Undoes the statements that a NEW FILES loop has executed for one file. */
final class FileRollback {
  private final SessionState sessionState;
  private final SiteSavepoints savepoints;
  private final Map<String, Literal> initialVariables;
  private final Map<String, TempTableRegistry.TempTable> initialTempTables;
  private final Set<String> initialTempViews;
  private @Nullable BoundMappingStatement runningStatement;
  private @Nullable String irreversibleTarget;

  FileRollback(SessionState sessionState) {
    this.sessionState = sessionState;
    savepoints = new SiteSavepoints(sessionState.getTransaction(), "setwise_file");
    initialVariables = Map.copyOf(sessionState.variables);
    initialTempTables = Map.copyOf(sessionState.tempTables.getTables());
    initialTempViews = Set.copyOf(sessionState.tempViews.getViews().keySet());
  }

  /** Sets the savepoints that {@code statement} needs, before its targets are prepared. */
  void beginStatement(BoundMappingStatement statement, ExecutionContext executionContext) {
    runningStatement = statement;
    for (String site : statement.getWrittenServers()) {
      if (!savepoints.setSavepoint(executionContext, site, true)
          && statement.writeInputs().isEmpty()) {
        irreversibleTarget = "server " + site;
      }
    }
    // At PostgreSQL, a failed query also aborts the transaction.
    for (TableReference table : statement.tables()) {
      if (!table.site().getProfile().isFileSite()) {
        savepoints.setSavepoint(executionContext, table.site().getName(), false);
      }
    }
    List<WriteInput> writeInputs = statement.writeInputs();
    boolean writesRejectsLast =
        statement.bound() instanceof BoundStatement.Load(_, var rejects)
            && rejects != null
            && !rejects.syntax().recycle();
    recordWrites(writesRejectsLast ? writeInputs.subList(0, 1) : writeInputs, executionContext);
  }

  void finishStatement(
      BoundMappingStatement statement, ExecutionContext executionContext, RowCounts counts) {
    if (counts.rejected() > 0) {
      recordWrites(statement.writeInputs(), executionContext);
    }
    runningStatement = null;
  }

  private void recordWrites(List<WriteInput> writeInputs, ExecutionContext executionContext) {
    for (WriteInput writeInput : writeInputs) {
      String target = writeInput.target();
      boolean isNewTempTable =
          !initialTempTables.containsKey(target)
              && (sessionState.tempTables.getTables().containsKey(target)
                  || Objects.requireNonNull(runningStatement).bound()
                      instanceof BoundStatement.CreateTempTable);
      if (!isNewTempTable && !savepoints.setSavepoint(executionContext, writeInput.site(), true)) {
        irreversibleTarget = target;
      }
    }
  }

  void releaseSavepoints() {
    savepoints.releaseSavepoints();
  }

  /** Undoes the statements after {@code error}, or throws it if that is not possible. */
  void rollbackStatements(SetwiseException error) {
    initialTempTables.forEach((name, table) -> {
      if (!table.equals(sessionState.tempTables.getTables().get(name))) {
        irreversibleTarget = name;
      }
    });
    if (irreversibleTarget != null) {
      throw error.appendHint(
          "REJECT TO cannot undo one file's writes to "
              + irreversibleTarget
              + ", which has no savepoints. Read the file into a new temp table first, so that it fails before them.");
    }
    savepoints.rollbackSavepoints();
    sessionState.discardPendingRejects();
    if (runningStatement != null) {
      runningStatement.setups().stream()
          .filter(TargetSetup.CreateTable.class::isInstance)
          .forEach(sessionState.createTargetPreparer()::finishTarget);
    }
    Sets.difference(sessionState.tempTables.getTables().keySet(), initialTempTables.keySet())
        .immutableCopy()
        .forEach(sessionState.tempTables::dropTable);
    sessionState.tempViews.dropViews(
        Sets.difference(sessionState.tempViews.getViews().keySet(), initialTempViews)
            .immutableCopy());
    sessionState.variables.clear();
    sessionState.variables.putAll(initialVariables);
  }
}
