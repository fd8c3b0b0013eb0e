package dev.setwise.server.pgwire;

import com.google.common.base.Strings;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.catalog.SessionScope;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.SourceDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.Session;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.query.StrategyOptions;
import dev.setwise.server.service.EngineRegistry;
import dev.setwise.spi.SetwiseException;
import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The state of one authenticated connection: its planner session, settings and transaction. */
final class ClientSession implements AutoCloseable {
  /** The state of the transaction. */
  enum TransactionStatus {
    IDLE,
    /** The statements of one message or pipeline, which commit together at its end. */
    IMPLICIT,
    EXPLICIT,
    FAILED
  }

  /** A savepoint. The planner has none, so a rollback to one cannot undo a write. */
  private record Savepoint(String name, long writeCount, SessionSettings.State settings) {}

  static final String BACKEND_PID_PARAMETER = "pg_backend_pid";

  private static final int MAX_SAVEPOINTS = 1000;

  final PortalRegistry portals = new PortalRegistry();
  final Map<String, ParsedStatement> statementsByName = new HashMap<>();
  final SessionSettings settings;
  final StatementMonitor monitor;

  /** The values of the parameters that catalog functions expand to. */
  final Map<String, Literal> serverParameters;

  private final EngineRegistry engines;
  private final String context;
  private final SessionScope userScope;
  private final String defaultSearchPath;
  private final List<Savepoint> savepoints = new ArrayList<>();
  private final Session planner;
  private SessionSettings.@Nullable State appliedSettings;
  private ZoneId zone;
  private Duration statementTimeout = Duration.ZERO;
  private TransactionStatus status = TransactionStatus.IDLE;
  private long writeCount;

  ClientSession(
      int connectionId,
      StartupHandler.Login login,
      PgWireServices services,
      StatementMonitor monitor) {
    this.monitor = monitor;
    serverParameters =
        Map.of(
            BACKEND_PID_PARAMETER, new Literal(DataType.UNKNOWN, Integer.toString(connectionId)));
    engines = services.engines();
    context = login.context();
    userScope = login.user().createScope(context);
    Engine engine = engines.getEngine(context, userScope);
    zone = engine.getContext().getZone();
    Map<String, String> defaults = engine.getContext().getCatalog().listSettings();
    defaultSearchPath = Objects.requireNonNull(defaults.get("search_path"));
    settings = new SessionSettings(defaults, login.settings());
    planner = new Session(engine, SessionOptions.DEFAULT);
    discardPlannerState();
    applySettings();
  }

  /** Also selects PostgreSQL's dialect in every context, because drivers send SQL of their own. */
  void discardPlannerState() {
    planner.discardState();
    planner.setDialect(SourceDialect.POSTGRESQL);
  }

  Session getPlanner() {
    return planner;
  }

  ZoneId getZone() {
    return zone;
  }

  Duration getStatementTimeout() {
    return statementTimeout;
  }

  TransactionStatus getStatus() {
    return status;
  }

  /** Changes the settings, or leaves them unchanged if the planner cannot honour the new ones. */
  void changeSettings(SessionSettings.State newState) {
    SessionSettings.State oldState = settings.state;
    settings.state = newState;
    try {
      applySettings();
    } catch (SetwiseException e) {
      settings.state = oldState;
      throw e;
    }
  }

  private void applySettings() {
    if (settings.state.equals(appliedSettings)) {
      return;
    }
    ZoneId newZone = SettingDefinitions.parseZone(settings.getValue("timezone"));
    String searchPath = settings.getValue("search_path");
    SessionScope scope =
        userScope.withSettings(
            newZone,
            searchPath.equals(defaultSearchPath) ? null : SearchPaths.parseNames(searchPath));
    planner.switchEngine(
        engines.getEngine(context, scope),
        StrategyOptions.parseOptions(Strings.emptyToNull(settings.getValue("setwise.strategy"))));
    planner.setReadOnly(
        !userScope.canWrite() || settings.getValue("transaction_read_only").equals("on"));
    planner.setRepeatableRead(isRepeatableRead());
    zone = newZone;
    statementTimeout = SettingDefinitions.parseDuration(settings.getValue("statement_timeout"));
    appliedSettings = settings.state;
  }

  private boolean isRepeatableRead() {
    return settings.getValue("transaction_isolation").equals("repeatable read");
  }

  /** Starts a transaction unless there is one. BEGIN makes an implicit transaction explicit. */
  void beginTransaction(TransactionStatus newStatus) {
    if (status == TransactionStatus.IDLE || status == TransactionStatus.IMPLICIT) {
      planner.setAutoCommit(false);
      status = newStatus;
    }
  }

  void recordWrite() {
    writeCount += status == TransactionStatus.IDLE ? 0 : 1;
  }

  void endTransaction(boolean isCommit) {
    boolean isCommitted = false;
    try {
      if (isCommit && status != TransactionStatus.IDLE) {
        planner.commitTransaction();
      }
      isCommitted = isCommit;
    } finally {
      if (status != TransactionStatus.IDLE) {
        planner.rollbackTransaction();
        planner.setAutoCommit(true);
      }
      status = TransactionStatus.IDLE;
      writeCount = 0;
      savepoints.clear();
      portals.endTransaction(isCommitted);
      settings.endTransaction(isCommitted);
      applySettings();
    }
  }

  /** Commits, unless the client has begun a transaction. */
  void endImplicitTransaction() {
    if (!isInTransactionBlock()) {
      endTransaction(true);
    }
  }

  boolean isInTransactionBlock() {
    return status == TransactionStatus.EXPLICIT || status == TransactionStatus.FAILED;
  }

  void requireTransactionBlock(String statementName) {
    if (!isInTransactionBlock()) {
      throw new SetwiseException(
          SqlState.NO_ACTIVE_SQL_TRANSACTION,
          statementName + " can only be used in transaction blocks");
    }
  }

  /** Rolls back after an error. A transaction block then accepts only its end. */
  void abortTransaction() {
    if (isInTransactionBlock()) {
      status = TransactionStatus.FAILED;
      planner.rollbackTransaction();
    } else {
      endTransaction(false);
    }
  }

  void checkNotAborted(ClientCommand command) {
    boolean endsFailure =
        command instanceof ClientCommand.EndTransaction
            || command instanceof ClientCommand.Empty
            || (command instanceof ClientCommand.EndSavepoint end && end.isRollback());
    if (status == TransactionStatus.FAILED && !endsFailure) {
      throw new SetwiseException(
          SqlState.IN_FAILED_SQL_TRANSACTION,
          "current transaction is aborted, commands ignored until end of transaction block");
    }
  }

  void createSavepoint(String name) {
    requireTransactionBlock("SAVEPOINT");
    if (savepoints.size() >= MAX_SAVEPOINTS) {
      throw new SetwiseException(
          SqlState.PROGRAM_LIMIT_EXCEEDED,
          "a transaction can have at most " + MAX_SAVEPOINTS + " savepoints");
    }
    savepoints.add(new Savepoint(name, writeCount, settings.state));
  }

  void endSavepoint(String name, boolean isRollback) {
    requireTransactionBlock(isRollback ? "ROLLBACK TO SAVEPOINT" : "RELEASE SAVEPOINT");
    int index = savepoints.stream().map(Savepoint::name).toList().lastIndexOf(name);
    if (index < 0) {
      throw new SetwiseException(
          SqlState.INVALID_SAVEPOINT_SPECIFICATION, "savepoint \"" + name + "\" does not exist");
    }
    if (isRollback) {
      rollBackToSavepoint(savepoints.get(index));
    }
    savepoints.subList(isRollback ? index + 1 : index, savepoints.size()).clear();
  }

  private void rollBackToSavepoint(Savepoint savepoint) {
    if (status == TransactionStatus.FAILED || writeCount != savepoint.writeCount()) {
      // Restarting the planner's transaction is equivalent only if it had no effect before.
      if (savepoint.writeCount() > 0 || isRepeatableRead()) {
        throw new SetwiseException(
                SqlState.FEATURE_NOT_SUPPORTED,
                "cannot roll back to savepoint \""
                    + savepoint.name()
                    + "\", which follows a write or a repeatable read")
            .withHint("End the transaction with ROLLBACK, and repeat it.");
      }
      planner.rollbackTransaction();
      writeCount = 0;
    }
    changeSettings(savepoint.settings());
    status = TransactionStatus.EXPLICIT;
  }

  ParsedStatement getStatement(String name) {
    ParsedStatement statement = statementsByName.get(name);
    if (statement == null) {
      throw new SetwiseException(
          SqlState.INVALID_SQL_STATEMENT_NAME,
          "prepared statement \"" + name + "\" does not exist");
    }
    return statement;
  }

  @Override
  public void close() {
    try {
      portals.closeAllPortals();
    } finally {
      planner.close();
    }
  }
}
