package dev.setwise.jdbc;

import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.Session;
import dev.setwise.planner.batch.BatchRunner;
import dev.setwise.planner.batch.StatementBatch;
import dev.setwise.planner.mapping.CompletedResult;
import dev.setwise.planner.parse.GeneratedKeys;
import dev.setwise.planner.query.StatementDescription;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.spi.SetwiseException;
import java.sql.SQLWarning;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.calcite.avatica.AvaticaParameter;
import org.apache.calcite.avatica.Meta;
import org.apache.calcite.avatica.remote.TypedValue;
import org.jspecify.annotations.Nullable;

/**
 * The state of one statement handle: its prepared SQL and its current execution. One thread uses it
 * at a time; any thread may cancel it.
 */
final class StatementExecution {
  private static final StatementBatch EMPTY_BATCH = new StatementBatch(List.of(), null);

  private final Session session;
  private final Object sessionLock;
  private final ZoneId zone;
  private final Object stateLock = new Object();
  private String sql = "";
  private List<AvaticaParameter> parameters = List.of();
  private @Nullable MetadataResult metadataResult;
  private List<String> columnNames = List.of();
  private List<DataType> columnTypes = List.of();
  private @Nullable RowStream rows;
  private @Nullable RowBatch prefetchedBatch;
  private volatile List<Notice> notices = List.of();
  private @Nullable GeneratedKeys requestedKeys;
  private StatementBatch lastBatch = EMPTY_BATCH;
  private long remainingRowCount;
  private int timeoutSeconds;
  private boolean needsParameterTypes;
  private boolean isStatelessQuery;
  private boolean starting;
  private boolean callInProgress;
  private volatile boolean closed;
  private volatile @Nullable SetwiseException failure;

  StatementExecution(Session session, Object sessionLock, ZoneId zone) {
    this.sessionLock = sessionLock;
    this.session = session;
    this.zone = zone;
  }

  /** Validates the SQL and derives its result columns and parameter types. */
  void prepareStatement(String statementSql, Function<DataType, JdbcType> typeMapper) {
    StatementDescription description;
    synchronized (sessionLock) {
      description = describeStatement(statementSql);
    }
    List<AvaticaParameter> parameterMetadata = new ArrayList<>();
    DataType type;
    while ((type = description.parameterTypes().get(Integer.toString(parameterMetadata.size() + 1)))
        != null) {
      parameterMetadata.add(
          typeMapper.apply(type).toAvaticaParameter("?" + (parameterMetadata.size() + 1)));
    }
    sql = statementSql;
    parameters = parameterMetadata;
    columnNames = description.columnNames();
    columnTypes = description.columnTypes();
  }

  /**
   * Describes the statement. In {@code MERGE ... USING (VALUES (?, ?))}, nothing implies the types
   * of the parameters, so a type error in such a write is left to its execution, which has values.
   */
  private StatementDescription describeStatement(String statementSql) {
    try {
      return session.describeStatement(statementSql);
    } catch (SetwiseException e) {
      int parameterCount =
          e.hasState(SqlState.UNDEFINED_FUNCTION) || e.hasState(SqlState.DATATYPE_MISMATCH)
              ? BatchRunner.countWriteParameters(session.parseScript(statementSql))
              : 0;
      if (parameterCount == 0) {
        throw e;
      }
      needsParameterTypes = true;
      Map<String, DataType> types = new HashMap<>();
      IntStream.rangeClosed(1, parameterCount)
          .forEach(index -> types.put(Integer.toString(index), DataType.TEXT));
      return new StatementDescription(List.of(), List.of(), types);
    }
  }

  /** Returns whether the prepared statement can be bound only with the types of its values. */
  boolean needsParameterTypes() {
    return needsParameterTypes;
  }

  /** Prepares a metadata query, which {@link #startMetadataQuery} executes. */
  void prepareMetadataQuery(MetadataResult metadataQuery) {
    metadataResult = metadataQuery;
    columnNames = metadataQuery.names();
    columnTypes = metadataQuery.types();
  }

  void startMetadataQuery() {
    remainingRowCount = Long.MAX_VALUE;
    rows = Objects.requireNonNull(metadataResult).openRowStream();
  }

  long startPreparedStatement(
      List<? extends @Nullable TypedValue> values, long maxRows, int queryTimeoutSeconds) {
    List<@Nullable Object> javaValues = ParameterValues.toJavaValues(values, parameters.size());
    return requestedKeys == null
        ? startStatement(
            sql, ParameterValues.toNamedValues(javaValues), maxRows, queryTimeoutSeconds)
        : executeEntries(List.of(javaValues), queryTimeoutSeconds)[0];
  }

  /**
   * Requests {@code keys} from the executions of {@code statementSql}, if it is a write that has
   * them.
   */
  void requestKeys(String statementSql, @Nullable GeneratedKeys keys) {
    requestedKeys =
        keys != null && BatchRunner.canReturnKeys(session.parseScript(statementSql), keys)
            ? keys
            : null;
    if (requestedKeys != null) {
      sql = statementSql;
    }
  }

  boolean returnsKeys() {
    return requestedKeys != null;
  }

  /**
   * Executes the prepared statement for each entry, and returns the update counts. After a failure,
   * {@link #getBatchCounts} has those of the preceding entries.
   */
  long[] executeBatch(
      List<? extends List<? extends @Nullable TypedValue>> entries, int queryTimeoutSeconds) {
    List<List<@Nullable Object>> javaEntries = new ArrayList<>(entries.size());
    try {
      entries.forEach(
          entry -> javaEntries.add(ParameterValues.toJavaValues(entry, parameters.size())));
    } catch (SetwiseException incompleteEntry) {
      executeEntries(javaEntries, queryTimeoutSeconds);
      throw incompleteEntry;
    }
    return executeEntries(javaEntries, queryTimeoutSeconds);
  }

  private long[] executeEntries(List<List<@Nullable Object>> entries, int queryTimeoutSeconds) {
    resetExecution(0, queryTimeoutSeconds);
    StatementBatch batch = new StatementBatch(entries, requestedKeys);
    lastBatch = batch;
    return callWithTimeout(() -> {
      notices =
          executeCancellably(
                  () -> {
                    session.executeBatch(sql, batch);
                    return batch.getKeys();
                  })
              .getNotices();
      releaseRowStream();
      return batch.getUpdateCounts();
    });
  }

  long[] getBatchCounts() {
    return lastBatch.getUpdateCounts();
  }

  /** Returns a separate execution whose rows are the generated keys of the last write. */
  StatementExecution openGeneratedKeys() {
    StatementResult keys = lastBatch.getKeys();
    StatementExecution execution = new StatementExecution(session, sessionLock, zone);
    execution.columnNames = keys.names();
    execution.columnTypes = keys.types();
    execution.remainingRowCount = Long.MAX_VALUE;
    execution.rows = keys;
    return execution;
  }

  private void resetExecution(long maxRows, int queryTimeoutSeconds) {
    stopExecution();
    remainingRowCount = maxRows > 0 ? maxRows : Long.MAX_VALUE;
    timeoutSeconds = queryTimeoutSeconds;
    failure = null;
    lastBatch = EMPTY_BATCH;
    clearWarnings();
  }

  /**
   * Executes a statement up to its first batch. Returns the update count, or -1 if the statement
   * returns rows.
   */
  long startStatement(
      String statementSql,
      Map<String, @Nullable Object> values,
      long maxRows,
      int queryTimeoutSeconds) {
    resetExecution(maxRows, queryTimeoutSeconds);
    sql = statementSql;
    return callWithTimeout(() -> {
      StatementResult result = executeCancellably(() -> session.executeStatements(sql, values));
      notices = result.getNotices();
      isStatelessQuery = !(result instanceof CompletedResult);
      columnNames = result.names();
      columnTypes = result.types();
      long updateCount = result.updateCount();
      if (updateCount < 0) {
        prefetchedBatch = readBatch();
      } else {
        releaseRowStream();
      }
      return updateCount;
    });
  }

  private StatementResult executeCancellably(Supplier<StatementResult> statement) {
    synchronized (sessionLock) {
      synchronized (stateLock) {
        checkNotFailed();
        starting = true;
      }
      StatementResult result = null;
      try {
        result = statement.get();
        return result;
      } finally {
        synchronized (stateLock) {
          starting = false;
          rows = result;
        }
      }
    }
  }

  /**
   * Returns the next batch, or null at the end. After a failure, every call rethrows it instead of
   * reporting the end.
   */
  @Nullable RowBatch nextBatch() {
    checkNotFailed();
    RowBatch batch = prefetchedBatch;
    prefetchedBatch = null;
    return batch != null || rows == null ? batch : callWithTimeout(this::readBatch);
  }

  private @Nullable RowBatch readBatch() {
    checkNotFailed();
    RowStream source = rows;
    RowBatch batch = source == null ? null : source.readNextBatch();
    if (batch != null) {
      batch = batch.limitRows((int) Math.min(remainingRowCount, batch.getRowCount()));
      remainingRowCount -= batch.getRowCount();
    }
    if (batch == null || remainingRowCount == 0) {
      releaseRowStream();
    }
    return batch;
  }

  private void checkNotFailed() {
    SetwiseException error = closed ? createClosedError() : failure;
    if (error != null) {
      throw error;
    }
  }

  /** Invokes {@code call}, which may block on a site, under the query timeout. */
  private <T extends @Nullable Object> T callWithTimeout(Supplier<T> call) {
    synchronized (stateLock) {
      callInProgress = true;
    }
    Future<?> timeoutTask =
        timeoutSeconds == 0
            ? null
            : TimeoutScheduler.TIMER.schedule(
                this::handleTimeout, timeoutSeconds, TimeUnit.SECONDS);
    try {
      return call.get();
    } catch (RuntimeException e) {
      SetwiseException error = failure;
      if (error == null) {
        error =
            e instanceof SetwiseException setwiseException
                ? setwiseException
                : new SetwiseException(SqlState.INTERNAL_ERROR, "internal error: " + e, e);
        failure = error;
      }
      throw error;
    } finally {
      if (timeoutTask != null) {
        timeoutTask.cancel(false);
      }
      synchronized (stateLock) {
        callInProgress = false;
      }
      if (failure != null) {
        releaseRowStream();
      }
    }
  }

  private void handleTimeout() {
    String message = "the statement exceeded the query timeout of " + timeoutSeconds + " s";
    abortExecution(new SetwiseException(SqlState.QUERY_CANCELED, message, new TimeoutException()));
  }

  void cancelExecution() {
    abortExecution(new SetwiseException(SqlState.QUERY_CANCELED, "the statement was cancelled"));
  }

  /** Aborts the execution from another thread. A later read of its rows throws {@code reason}. */
  void abortExecution(SetwiseException reason) {
    synchronized (stateLock) {
      if (failure == null) {
        failure = reason;
      }
      if (starting) {
        cancelStart();
      } else if (!callInProgress) {
        releaseRowStream();
      } else if (rows instanceof StatementResult result) {
        result.cancelStatement();
      }
    }
  }

  /**
   * Retries until the start completes, because there is nothing to cancel while the statement is
   * being planned.
   */
  @SuppressWarnings("FutureReturnValueIgnored")
  private void cancelStart() {
    synchronized (stateLock) {
      if (starting && failure != null) {
        session.cancelStart();
        TimeoutScheduler.TIMER.schedule(this::cancelStart, 50, TimeUnit.MILLISECONDS);
      }
    }
  }

  /** Returns the notices of the last execution as a warning chain, or null if there are none. */
  @Nullable SQLWarning getWarnings() {
    SQLWarning chain = null;
    for (Notice notice : notices.reversed()) {
      SQLWarning warning =
          new SQLWarning(notice.message() + notice.formatDetails(), notice.sqlState().getCode());
      warning.setNextWarning(chain);
      chain = warning;
    }
    return chain;
  }

  void clearWarnings() {
    notices = List.of();
  }

  /** Returns whether the executed SQL has any statement that is not a query. */
  boolean isWrite() {
    return !isStatelessQuery
        && session.parseScript(sql).steps().stream().anyMatch(step -> step.getCommand() != null);
  }

  boolean isCancelled() {
    return failure != null;
  }

  /** Returns whether the execution still holds connections. */
  boolean isOpen() {
    synchronized (stateLock) {
      return rows != null;
    }
  }

  /** Discards the remaining rows. */
  void stopExecution() {
    boolean running;
    synchronized (stateLock) {
      running = callInProgress || rows != null;
    }
    if (running) {
      abortExecution(createClosedError());
    }
    prefetchedBatch = null;
  }

  /** Stops the execution, and rejects one that another thread is about to start. */
  void closeExecution() {
    closed = true;
    stopExecution();
  }

  private static SetwiseException createClosedError() {
    return new SetwiseException(SqlState.QUERY_CANCELED, "the statement was closed");
  }

  private void releaseRowStream() {
    RowStream openStream;
    synchronized (stateLock) {
      openStream = rows;
      rows = null;
    }
    if (openStream != null) {
      openStream.close();
    }
  }

  List<DataType> getColumnTypes() {
    return columnTypes;
  }

  ZoneId getZone() {
    return zone;
  }

  Meta.Signature buildSignature() {
    return buildSignature(columnTypes.stream().map(JdbcType::of).toList());
  }

  Meta.Signature buildSignature(List<JdbcType> jdbcTypes) {
    return JdbcType.buildSignature(sql, columnNames, jdbcTypes, parameters);
  }

  /** The timer shared by all query timeouts. Its thread terminates when no timeout is pending. */
  private static final class TimeoutScheduler {
    static final ScheduledThreadPoolExecutor TIMER =
        new ScheduledThreadPoolExecutor(
            1,
            task -> {
              Thread thread = new Thread(task, "setwise-timeouts");
              thread.setDaemon(true);
              return thread;
            });

    static {
      TIMER.setRemoveOnCancelPolicy(true);
      TIMER.setKeepAliveTime(1, TimeUnit.SECONDS);
      TIMER.allowCoreThreadTimeOut(true);
    }
  }
}
