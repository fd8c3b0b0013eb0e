package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SourcePosition;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.ddl.BoundDdl;
import dev.setwise.planner.ddl.DdlExecutor;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.dml.TargetSetup;
import dev.setwise.planner.parse.Command;
import dev.setwise.spi.SetwiseException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Selects the statements that a dry run executes. It skips and reports those that a rollback would
 * not undo, and those that need their effects. The latter are still bound, against the definitions
 * that the skipped DDL would have produced.
 */
final class DryRunFilter {
  private final SessionState sessionState;
  private final ExecutionHost host;

  DryRunFilter(SessionState sessionState, ExecutionHost host) {
    this.sessionState = sessionState;
    this.host = host;
  }

  /** Returns the bound {@code step}, or null if it is skipped. */
  @Nullable BoundMappingStatement bindIfExecutable(StatementBinder binder, MappingStep step) {
    BoundMappingStatement statement;
    try {
      statement = binder.bindStatement(step);
    } catch (SetwiseException e) {
      if (!sessionState.mayBeCausedBySkippedSql(e)
          && !(sessionState.schemaOverlay.hasUnknownChanges()
              && e.hasState(StatementBinder.UNRESOLVED_NAME_SQLSTATE))) {
        throw e;
      }
      sessionState.tempViews.applyUnbound(step.getCommand(), step.source());
      if (step.getCommand() instanceof Command.Let let) {
        sessionState.variables.put(let.name().getSimple(), Literal.ofNull(DataType.UNKNOWN));
      }
      reportSkip(
          step, "the statement", "it may need what was skipped before it (" + e.getMessage() + ")");
      return null;
    }
    if (statement.bound() instanceof BoundStatement.Ddl(BoundDdl ddl)
        && !DdlExecutor.supportsDryRun(ddl)) {
      reportSkip(step, statement.getTitle(), "a rollback may not undo it");
    } else if (statement.getTableKeys().stream().anyMatch(sessionState.schemaOverlay::isDeclared)) {
      reportSkip(step, statement.getTitle(), "it needs the skipped DDL");
    } else {
      return statement;
    }
    declareEffects(statement);
    return null;
  }

  private void declareEffects(BoundMappingStatement statement) {
    switch (statement.bound()) {
      case BoundStatement.Let(String variable, Query query) ->
          sessionState.variables.put(variable, Literal.ofNull(query.outputs().getFirst().type()));
      case BoundStatement.CreateTempTable(String name, Query query) ->
          sessionState.tempTables.createTable(
              name, query.names(), Column.getTypes(query.outputs()));
      default -> {}
    }
    for (TargetSetup setup : statement.setups()) {
      if (setup instanceof TargetSetup.CreateTable table) {
        sessionState.schemaOverlay.declareTable(
            table.location().getKey(), TargetResolver.describePlannedTable(table));
      }
    }
    sessionState.declareDefinitions(statement);
    sessionState.finishStatement(statement, RowCounts.NONE);
  }

  private void reportSkip(MappingStep step, String title, String reason) {
    SourcePosition position = Objects.requireNonNull(step.getPosition());
    host.reportNotice(
        Notice.of(
            "the dry run skips %s at %s:%d, because %s"
                .formatted(title, position.file(), position.line(), reason)));
  }
}
