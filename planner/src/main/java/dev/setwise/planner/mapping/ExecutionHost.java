package dev.setwise.planner.mapping;

import dev.setwise.core.error.Notice;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.SpillBuffer;
import dev.setwise.planner.parse.Command;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The caller of a {@link MappingInterpreter}: a mapping run or a session. */
interface ExecutionHost {
  /** Returns whether an earlier attempt has committed the effects of {@code step}. */
  default boolean isAlreadyCommitted(MappingStep step) {
    return false;
  }

  /**
   * Returns the rows of a FOR EACH, from {@code rowReader} or from an earlier attempt's checkpoint.
   */
  default LoopRows queryLoopRows(Supplier<LoopRows> rowReader) {
    return rowReader.get();
  }

  void executeControl(MappingStep step, Command.TransactionControl control);

  /** Returns the handler that executes writes in place of the interpreter, or null. */
  default SessionExecutor.@Nullable WriteHandler getWriteHandler() {
    return null;
  }

  /** Returns whether the transaction commits after the last statement. */
  default boolean commitsAtEnd() {
    return true;
  }

  /** Called before each step, including those of a loop's body. */
  default void onStepStarted(MappingStep step) {}

  /** Called before a statement is bound. */
  default void onBeforeStatement() {}

  default void onStatementStarted(
      BoundMappingStatement statement, ExecutionContext executionContext) {}

  /** Receives each distinct warning once. */
  default void reportNotice(Notice notice) {}

  /** Receives the warning of an ASSERT with WARN. */
  default void reportFailedAssertion(Notice warning) {
    reportNotice(warning);
  }

  /** Receives the warning for a file that REJECT TO moves. */
  default void reportRejectedFile(Notice warning) {
    reportFailedAssertion(warning);
  }

  /** Called when a statement has failed and is rolled back, and the mapping continues. */
  default void onFailureHandled(SetwiseException error) {}

  /** Receives the counts of finished statements that a rejected file has rolled back. */
  default void onCountsRolledBack(RowCounts counts) {}

  default void onStatementFinished(
      BoundMappingStatement statement,
      ExecutionContext executionContext,
      RowCounts counts,
      double millis) {}

  /** Receives a query's rows. The host must close {@code rows}. */
  void onResult(List<String> names, SpillBuffer rows);
}
