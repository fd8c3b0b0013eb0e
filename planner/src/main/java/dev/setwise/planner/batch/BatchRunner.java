package dev.setwise.planner.batch;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.planner.dml.BatchWriter;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.WriteExecutor;
import dev.setwise.planner.mapping.BoundMappingStatement;
import dev.setwise.planner.mapping.BoundStatement;
import dev.setwise.planner.mapping.MappingStep;
import dev.setwise.planner.mapping.ParsedMapping;
import dev.setwise.planner.mapping.SessionExecutor;
import dev.setwise.planner.parse.GeneratedKeys;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlDynamicParam;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.jspecify.annotations.Nullable;

/**
 * Executes a batch with the effects of executing its entries in order, and stops at the first that
 * fails. It writes runs of entries set-based, and bisects a run that fails. The failing entry is
 * therefore executed alone, and reports its own error.
 */
public final class BatchRunner {
  /** The number of failed attempts after which bisecting costs more than it saves. */
  private static final int MAX_FAILED_ATTEMPTS = 64;

  private final SessionExecutor executor;
  private final ParsedMapping script;
  private final StatementBatch batch;
  private final boolean isRowWrite;
  private int remainingAttempts;

  public BatchRunner(SessionExecutor executor, ParsedMapping script, StatementBatch batch) {
    this.executor = executor;
    this.batch = batch;
    MappingStep step = script.steps().getFirst();
    SqlNode extended =
        batch.requestedKeys == null ? null : addReturning(script, batch.requestedKeys);
    this.script =
        extended == null
            ? script
            : new ParsedMapping(
                script.name(), List.of(new MappingStep(extended, step.source(), List.of())));
    this.isRowWrite = script.steps().size() == 1 && GeneratedKeys.isRowWrite(step.node());
    this.remainingAttempts = isRowWrite ? MAX_FAILED_ATTEMPTS : 0;
  }

  /** Returns whether {@code script} is a write that can return {@code keys}. */
  public static boolean canReturnKeys(ParsedMapping script, GeneratedKeys keys) {
    return addReturning(script, keys) != null;
  }

  /**
   * Returns the number of {@code ?} parameters of {@code script} if it is one write, and otherwise
   * 0.
   */
  public static int countWriteParameters(ParsedMapping script) {
    List<MappingStep> steps = script.steps();
    Set<SqlNode> visited = Collections.newSetFromMap(new IdentityHashMap<>());
    List<@Nullable SqlNode> pending = new ArrayList<>();
    if (steps.size() == 1 && GeneratedKeys.isRowWrite(steps.getFirst().node())) {
      pending.add(steps.getFirst().node());
    }
    int parameterCount = 0;
    while (!pending.isEmpty()) {
      switch (pending.removeLast()) {
        case SqlDynamicParam parameter ->
            parameterCount = Math.max(parameterCount, parameter.getIndex() + 1);
        case SqlNodeList list -> pending.addAll(list);
        case SqlCall call when visited.add(call) -> pending.addAll(call.getOperandList());
        case null, default -> {}
      }
    }
    return parameterCount;
  }

  private static @Nullable SqlNode addReturning(ParsedMapping script, GeneratedKeys keys) {
    return script.steps().size() == 1 ? keys.addReturning(script.steps().getFirst().node()) : null;
  }

  public void executeEntries() {
    int entryCount = batch.entries.size();
    while (batch.getExecutedCount() < entryCount) {
      ParameterTypes run =
          remainingAttempts > 0
              ? new ParameterTypes(batch.entries.subList(batch.getExecutedCount(), entryCount))
              : null;
      if (run != null && run.getEntryCount() > 0) {
        executeRange(run, 0, run.getEntryCount());
      } else {
        executeNextEntry(Map.of());
      }
    }
  }

  private void executeRange(ParameterTypes run, int start, int end) {
    BatchWriter.Attempt attempt =
        end - start < BatchWriter.MIN_ENTRIES || remainingAttempts <= 0
            ? BatchWriter.Declined.UNSUPPORTED
            : attemptRange(run, start, end);
    if (attempt == BatchWriter.Declined.UNSUPPORTED) {
      for (int entry = start; entry < end; entry++) {
        executeNextEntry(run.getPlaceholders());
      }
    } else if (attempt == BatchWriter.Declined.TOO_MANY_ENTRIES) {
      remainingAttempts--;
      int middle = (start + end) >>> 1;
      executeRange(run, start, middle);
      executeRange(run, middle, end);
    }
  }

  private BatchWriter.Attempt attemptRange(ParameterTypes run, int start, int end) {
    RangeWriter writer = new RangeWriter(run, start, end);
    try (StatementResult result = executor.executeWrite(script, run.getPlaceholders(), writer)) {
      batch.addNotices(result.getNotices());
    } catch (SetwiseException e) {
      // With auto-commit, all is rolled back. A deferred constraint fails only in the commit.
      if (executor.isAborted() || !BatchWriter.isCausedByEntries(e)) {
        throw e;
      }
      return BatchWriter.Declined.TOO_MANY_ENTRIES;
    }
    if (writer.attempt instanceof BatchWriter.Written written) {
      batch.addUpdateCounts(written.updateCounts());
      if (writer.result != null) {
        batch.addKeys(
            writer.result.names(),
            Column.getTypes(writer.result.outputs()),
            written.returnedRows());
      }
    }
    return writer.attempt;
  }

  /** Executes a range of entries in place of the statement that is bound for their types. */
  private static final class RangeWriter implements SessionExecutor.WriteHandler {
    private final ParameterTypes run;
    private final int start;
    private final int end;
    private BatchWriter.Attempt attempt = BatchWriter.Declined.UNSUPPORTED;
    private @Nullable Query result;

    RangeWriter(ParameterTypes run, int start, int end) {
      this.run = run;
      this.start = start;
      this.end = end;
    }

    @Override
    public RowCounts executeWrite(
        BoundMappingStatement statement,
        ExecutionContext executionContext,
        WriteExecutor writeExecutor) {
      Map<String, ColumnVector> values;
      try {
        values = run.convertValues(start, end, statement.parameters(), executionContext.getZone());
      } catch (SetwiseException invalidValue) {
        attempt = BatchWriter.Declined.TOO_MANY_ENTRIES;
        return RowCounts.NONE;
      }
      BatchWriter writer = new BatchWriter(executionContext, writeExecutor, values, end - start);
      switch (statement.bound()) {
        case BoundStatement.Insert(var inserts) when inserts.size() == 1 ->
            attempt = writer.writeEntries(inserts.getFirst());
        case BoundStatement.Dml(var dml) -> attempt = writer.writeEntries(dml);
        case BoundStatement.Modification(var modification) -> {
          result = modification.getResult();
          attempt = writer.writeEntries(modification);
        }
        default -> {}
      }
      return attempt instanceof BatchWriter.Written written
          ? written.totalCounts()
          : RowCounts.NONE;
    }
  }

  /** Executes one entry, in which a NULL has the type of its {@code placeholders} entry, if any. */
  private void executeNextEntry(Map<String, Literal> placeholders) {
    Map<String, @Nullable Object> parameters = new HashMap<>();
    for (Object value : batch.entries.get(batch.getExecutedCount())) {
      String name = Integer.toString(parameters.size() + 1);
      parameters.put(name, value == null ? placeholders.get(name) : value);
    }
    try (StatementResult result = executor.executeScript(script, parameters)) {
      batch.addNotices(result.getNotices());
      if (result.updateCount() < 0 && !isRowWrite) {
        throw new SetwiseException(
            SqlState.TOO_MANY_RESULT_SETS, "the statement returns rows, not a count");
      }
      batch.addUpdateCounts(
          result.updateCount() < 0
              ? batch.addKeys(result.names(), result.types(), result)
              : result.updateCount());
    }
  }
}
