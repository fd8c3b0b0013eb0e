package dev.setwise.server.pgwire;

import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.Session;
import dev.setwise.planner.batch.StatementBatch;
import dev.setwise.planner.mapping.CompletedResult;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.server.pgwire.ClientSession.TransactionStatus;
import dev.setwise.server.service.AdmissionController;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Executes a portal's command, and writes its rows and its command tag. */
final class CommandExecutor {
  private static final Set<String> COUNTED_TAGS =
      Set.of("SELECT", "UPDATE", "DELETE", "MERGE", "LOAD");

  private final MessageWriter writer;
  private final ClientSession session;
  private final AdmissionController admission;
  private final CopyInExecutor copyInExecutor;

  CommandExecutor(
      MessageWriter writer,
      ClientSession session,
      AdmissionController admission,
      CopyInExecutor copyInExecutor) {
    this.writer = writer;
    this.session = session;
    this.admission = admission;
    this.copyInExecutor = copyInExecutor;
  }

  /**
   * Executes {@code portal}, or continues it. Returns the command tag, or null if the portal is
   * suspended after {@code maxRows} rows.
   *
   * @param describesRows whether RowDescription precedes the rows, as in a simple query
   */
  @Nullable String executePortal(Portal portal, long maxRows, boolean describesRows) {
    boolean isRepeated = portal.hasStarted();
    portal.markStarted();
    if (isRepeated && portal.columns == null) {
      throw new SetwiseException(
          SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, "the portal has already run");
    }
    return switch (portal.command) {
      case ClientCommand.Sql sql -> {
        long updateCount = isRepeated ? 0 : startSql(sql, portal);
        long rowCount =
            portal.columns == null
                ? updateCount
                : sendRows(portal, portal.columns, maxRows, describesRows);
        yield portal.columns != null && rowCount == maxRows ? null : formatTag(sql, rowCount);
      }
      case ClientCommand.Show(String name) -> {
        if (!isRepeated) {
          showSettings(name, portal);
        }
        yield sendRows(portal, Objects.requireNonNull(portal.columns), maxRows, describesRows)
                == maxRows
            ? null
            : "SHOW";
      }
      case ClientCommand.Fetch fetch -> fetchRows(fetch, portal, describesRows);
      case ClientCommand.Declare declare -> declareCursor(declare, portal);
      case ClientCommand.CopyOut copy -> copyRowsOut(copy, portal);
      case ClientCommand.CopyIn copy -> "COPY " + copyInExecutor.copyRowsIn(copy);
      case ClientCommand.SessionCommand command -> executeSessionCommand(command);
    };
  }

  /** Starts a statement for the planner, and returns its update count. */
  private long startSql(ClientCommand.Sql sql, Portal portal) {
    Session planner = session.getPlanner();

    return admission.runWhenAdmitted(() -> {
      StatementResult result =
          session.monitor.callCancellably(
              planner::cancelStart, () -> planner.executeStatements(sql.text(), portal.parameters));
      portal.openResult(result);
      if (planner.hasUncommittedWrites() || !sql.isQuery()) {
        session.recordWrite();
      }
      result.getNotices().forEach(this::writeNotice);
      if (result.updateCount() < 0 || !result.names().isEmpty()) {
        portal.setResultColumns(result.names(), result.types());
      }
      return result.updateCount();
    });
  }

  /** Executes {@code entries} set-based, and answers them up to the one that fails. */
  void executeBatch(ClientCommand.Sql sql, PipelinedBatch entries) {
    Session planner = session.getPlanner();
    StatementBatch batch = new StatementBatch(entries.getEntries(), null);
    session.recordWrite();
    try {
      admission.runWhenAdmitted(() ->
          session.monitor.callCancellably(
              planner::cancelStart,
              () -> {
                planner.executeBatch(sql.text(), batch);
                return batch;
              }));
    } finally {
      batch.getKeys().getNotices().forEach(this::writeNotice);
      long[] updateCounts = batch.getUpdateCounts();
      for (int i = 0; i < updateCounts.length; i++) {
        entries.acknowledgeEntry(i, writer);
        writer.writeCommandComplete(formatTag(sql, updateCounts[i]));
      }
      if (updateCounts.length < entries.getEntries().size()) {
        entries.acknowledgeEntry(updateCounts.length, writer);
      }
    }
  }

  private static String formatTag(ClientCommand.Sql sql, long rowCount) {
    return sql.tag().equals("INSERT")
        ? "INSERT 0 " + rowCount
        : COUNTED_TAGS.contains(sql.tag()) ? sql.tag() + " " + rowCount : sql.tag();
  }

  private long sendRows(Portal portal, ResultColumns columns, long maxRows, boolean describesRows) {
    if (describesRows) {
      writer.writeRowDescription(columns);
    }
    RowEncoder encoder = new RowEncoder(writer.out, columns, session.getZone());
    try {
      return portal.fetchRows(
          maxRows,
          (batch, row) -> {
            writer.beginMessage('D');
            encoder.encodeRow(batch, row);
            writer.endMessage();
          });
    } catch (RuntimeException e) {
      session.portals.discardPortal(portal);
      throw e;
    }
  }

  private void showSettings(@Nullable String name, Portal portal) {
    ResultColumns columns = Objects.requireNonNull(portal.columns);
    RowBatch batch = new RowBatch(columns.types());
    if (name == null) {
      session
          .settings
          .state
          .current()
          .forEach((key, value) -> batch.appendRow(List.of(key, value, "")));
    } else {
      batch.appendRow(List.of(session.settings.getValue(name)));
    }
    portal.openResult(
        CompletedResult.of(columns.names(), columns.types(), RowStream.of(List.of(batch))));
  }

  private String declareCursor(ClientCommand.Declare declare, Portal portal) {
    if (!declare.isHoldable() && session.getStatus() == TransactionStatus.IDLE) {
      session.requireTransactionBlock("DECLARE CURSOR");
    }
    Portal cursor =
        new Portal(declare.query(), portal.parameters, portal.sourceText, session.monitor);
    session.portals.addPortal(declare.name(), cursor);
    cursor.isHoldable = declare.isHoldable();
    cursor.markStarted();
    startQuery(declare.query(), cursor);
    cursor.columns =
        Objects.requireNonNull(cursor.columns).withFormats(List.of(declare.isBinary()));
    return "DECLARE CURSOR";
  }

  private ResultColumns startQuery(ClientCommand.Sql query, Portal portal) {
    startSql(query, portal);
    if (portal.columns == null) {
      throw new SetwiseException(
          SqlState.SYNTAX_ERROR, "the statement in DECLARE or COPY must return rows");
    }
    return portal.columns;
  }

  private String fetchRows(ClientCommand.Fetch fetch, Portal portal, boolean describesRows) {
    Portal cursor = session.portals.getPortal(fetch.name());
    if (!cursor.hasStarted() && cursor.command instanceof ClientCommand.Sql sql) {
      cursor.markStarted();
      startQuery(sql, cursor);
    }
    if (cursor.columns == null) {
      throw new SetwiseException(
          SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
          "cursor \"" + fetch.name() + "\" returns no rows");
    } else if (fetch.isMove()) {
      return "MOVE " + cursor.fetchRows(fetch.rowCount(), (_, _) -> {});
    }
    // The formats of a Bind message override those of the cursor.
    ResultColumns columns =
        describesRows || portal.columns == null
            ? cursor.columns
            : cursor.columns.withFormats(portal.columns.binaryFormats());
    return "FETCH " + sendRows(cursor, columns, fetch.rowCount(), describesRows);
  }

  private String copyRowsOut(ClientCommand.CopyOut copy, Portal portal) {
    Portal source = new Portal(copy.query(), portal.parameters, portal.sourceText, session.monitor);
    try {
      return "COPY "
          + new CopyOutWriter(
                  writer, copy.options(), startQuery(copy.query(), source), session.getZone())
              .sendRows(source);
    } finally {
      source.closeResult();
    }
  }

  private String executeSessionCommand(ClientCommand.SessionCommand command) {
    return switch (command) {
      case ClientCommand.Empty _ -> "";
      case ClientCommand.NoOperation(String tag) -> tag;
      case ClientCommand.Begin begin -> {
        if (session.isInTransactionBlock()) {
          writeNotice(
              new Notice(
                  SqlState.ACTIVE_SQL_TRANSACTION, "there is already a transaction in progress"));
        }
        begin
            .settings()
            .forEach((name, value) ->
                session.changeSettings(session.settings.computeState(name, value, true)));
        session.beginTransaction(TransactionStatus.EXPLICIT);
        yield begin.tag();
      }
      case ClientCommand.EndTransaction(boolean isCommit) -> {
        if (!session.isInTransactionBlock()) {
          writeNotice(
              new Notice(
                  SqlState.NO_ACTIVE_SQL_TRANSACTION, "there is no transaction in progress"));
        }
        boolean commits = isCommit && session.getStatus() != TransactionStatus.FAILED;
        session.endTransaction(commits);
        yield commits ? "COMMIT" : "ROLLBACK";
      }
      case ClientCommand.Savepoint(String name) -> {
        session.createSavepoint(name);
        yield "SAVEPOINT";
      }
      case ClientCommand.EndSavepoint(String name, boolean isRollback) -> {
        session.endSavepoint(name, isRollback);
        yield isRollback ? "ROLLBACK" : "RELEASE";
      }
      case ClientCommand.SetSettings set -> {
        set.settings()
            .forEach((name, value) ->
                session.changeSettings(session.settings.computeState(name, value, set.isLocal())));
        yield set.tag();
      }
      case ClientCommand.ResetAll _ -> {
        session.changeSettings(session.settings.getInitialState());
        yield "RESET";
      }
      case ClientCommand.Discard(String target) -> discardState(target);
      case ClientCommand.Deallocate(String name) -> {
        if (name == null) {
          session.statementsByName.clear();
        } else {
          session.getStatement(name);
          session.statementsByName.remove(name);
        }
        yield name == null ? "DEALLOCATE ALL" : "DEALLOCATE";
      }
      case ClientCommand.CloseCursor(String name) -> {
        if (name == null) {
          session.portals.closeAllPortals();
        } else {
          session.portals.getPortal(name);
          session.portals.closePortal(name);
        }
        yield name == null ? "CLOSE CURSOR ALL" : "CLOSE CURSOR";
      }
    };
  }

  private String discardState(String target) {
    if (target.equals("ALL") || target.equals("TEMP")) {
      if (session.isInTransactionBlock() || session.getPlanner().hasUncommittedWrites()) {
        throw new SetwiseException(
            SqlState.ACTIVE_SQL_TRANSACTION,
            "DISCARD " + target + " cannot run inside a transaction block");
      }
      session.discardPlannerState();
    }
    if (target.equals("ALL")) {
      session.portals.closeAllPortals();
      session.statementsByName.clear();
      session.changeSettings(session.settings.getInitialState());
    }
    return "DISCARD " + target;
  }

  private void writeNotice(Notice notice) {
    if (!session.settings.getValue("client_min_messages").equals("error")) {
      writer.writeNotice(notice);
    }
  }
}
