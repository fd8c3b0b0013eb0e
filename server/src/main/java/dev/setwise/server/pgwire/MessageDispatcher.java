package dev.setwise.server.pgwire;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.parse.ScriptSplitter;
import dev.setwise.server.pgwire.ClientSession.TransactionStatus;
import dev.setwise.server.service.ClientErrors;
import dev.setwise.spi.SetwiseException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The message loop of an authenticated connection: the simple and extended query protocols. */
final class MessageDispatcher {
  private static final int MAX_STATEMENTS = 10_000;

  private final ClientChannel channel;
  private final MessageWriter writer;
  private final ClientSession session;
  private final PgWireServices services;
  private final StatementPreparer preparer;
  private final CommandExecutor executor;
  private final MessageQueue messages = new MessageQueue(this::readMessage);

  /** After an error in an extended query, messages are discarded up to the next Sync. */
  private boolean isSkippingToSync;

  /** The client's SQL and the command in it that is being processed, for an error's position. */
  private String currentText = "";

  private ClientCommand currentCommand = new ClientCommand.Empty();

  MessageDispatcher(
      ClientChannel channel, MessageWriter writer, ClientSession session, PgWireServices services) {
    this.channel = channel;
    this.writer = writer;
    this.session = session;
    this.services = services;
    this.preparer = new StatementPreparer(session, services.admission());
    this.executor =
        new CommandExecutor(
            writer,
            session,
            services.admission(),
            new CopyInExecutor(writer, session, services, messages::takeMessage));
  }

  /** Serves messages until the client terminates the connection. */
  void runMessageLoop() {
    writeReadyForQuery();
    for (FrontendMessage message = messages.takeMessage();
        message.type() != 'X';
        message = messages.takeMessage()) {
      char type = message.type();
      if (isSkippingToSync && type != 'S') {
        continue;
      }
      session.monitor.beginStatement(session.getStatementTimeout());
      try {
        dispatchMessage(message);
      } catch (ClientChannel.DisconnectedException | ClientChannel.FatalException e) {
        throw e;
      } catch (RuntimeException | StackOverflowError e) {
        reportError(ClientErrors.sanitizeError(e, services.internalErrorHandler()));
        isSkippingToSync = type != 'Q' && type != 'F';
      } finally {
        session.monitor.endStatement();
      }
      if (type == 'Q' || type == 'S' || type == 'F') {
        isSkippingToSync = false;
        writeReadyForQuery();
      }
    }
  }

  private FrontendMessage readMessage() {
    waitForMessage();
    return channel.readMessage(services.limits().maxRequestBytes());
  }

  private void waitForMessage() {
    boolean holdsResources =
        session.getStatus() != TransactionStatus.IDLE || session.portals.countOpenResults() > 0;
    Duration timeout =
        holdsResources
            ? services.limits().cursorIdleTimeout()
            : services.limits().connectionIdleTimeout();
    int type = channel.peekType(timeout);
    if (type < 0) {
      throw new ClientChannel.FatalException(
          holdsResources
              ? SqlState.IDLE_IN_TRANSACTION_SESSION_TIMEOUT
              : SqlState.IDLE_SESSION_TIMEOUT,
          "terminating the connection, which was idle for "
              + timeout.toSeconds()
              + " s"
              + (holdsResources ? " with an open transaction or cursor" : ""));
    } else if ("QPBDECSHXFdcf".indexOf(type) < 0) {
      throw new ClientChannel.FatalException(
          SqlState.PROTOCOL_VIOLATION, "invalid frontend message type " + type);
    }
  }

  private void dispatchMessage(FrontendMessage message) {
    switch (message.type()) {
      case 'Q' -> handleQuery(message);
      case 'P' -> handleParse(message);
      case 'B' -> handleBind(message);
      case 'D' -> handleDescribe(message);
      case 'E' -> handleExecute(message);
      case 'C' -> handleClose(message);
      case 'S' -> session.endImplicitTransaction();
      case 'H' -> writer.flushMessages();
      case 'F' ->
          throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED, "the fast-path function call is not supported");
      default -> {
        // The rest of the data of a COPY that has failed is discarded.
      }
    }
  }

  private void handleQuery(FrontendMessage message) {
    String sql = message.readString();
    message.checkFullyRead();
    session.statementsByName.remove("");
    List<ClientCommand> commands =
        ScriptSplitter.splitScript(sql).stream().map(ClientCommandParser::parseCommand).toList();
    if (commands.isEmpty()) {
      writer.writeEmptyMessage('I');
    }
    for (int i = 0; i < commands.size(); i++) {
      ClientCommand command = commands.get(i);
      boolean isLast = i == commands.size() - 1;
      setCurrentCommand(sql, command);
      Portal portal = new Portal(command, session.serverParameters, sql, session.monitor);
      portal.columns = preparer.describeCommand(command);
      session.portals.addPortal("", portal);
      if (!isLast && !(command instanceof ClientCommand.SessionCommand) && !isQuery(command)) {
        session.beginTransaction(TransactionStatus.IMPLICIT);
      }
      String tag = Objects.requireNonNull(executor.executePortal(portal, Long.MAX_VALUE, true));
      if (isLast) {
        // A failed commit is reported instead of the tag.
        session.endImplicitTransaction();
      }
      writer.writeCommandComplete(tag);
    }
  }

  private static boolean isQuery(ClientCommand command) {
    return command instanceof ClientCommand.Sql sql && sql.isQuery();
  }

  private void handleParse(FrontendMessage message) {
    String name = message.readString();
    String sql = message.readString();
    List<Integer> oids = new ArrayList<>();
    for (int remaining = message.readUnsignedShort(); remaining > 0; remaining--) {
      oids.add(message.readInt());
    }
    message.checkFullyRead();
    if (name.isEmpty()) {
      session.statementsByName.remove(name);
    } else if (session.statementsByName.containsKey(name)) {
      throw new SetwiseException(
          SqlState.DUPLICATE_PREPARED_STATEMENT,
          "prepared statement \"" + name + "\" already exists");
    } else if (session.statementsByName.size() >= MAX_STATEMENTS) {
      throw new SetwiseException(
          SqlState.PROGRAM_LIMIT_EXCEEDED,
          "a connection can have at most " + MAX_STATEMENTS + " prepared statements");
    }
    ClientCommand command = StatementPreparer.parseSingleCommand(sql);
    setCurrentCommand(sql, command);
    session.statementsByName.put(name, preparer.prepareStatement(sql, command, oids));
    writer.writeEmptyMessage('1');
  }

  private void handleBind(FrontendMessage message) {
    String portalName = message.readString();
    ParsedStatement statement = session.getStatement(message.readString());
    setCurrentCommand(statement.sourceText(), statement.command());
    Map<String, Literal> parameters = statement.readParameters(message, session.getZone());
    if (statement.usesBackendPid()) {
      parameters.putAll(session.serverParameters);
    }
    Portal portal =
        new Portal(statement.command(), parameters, statement.sourceText(), session.monitor);
    portal.statement = statement;
    List<Boolean> formats = message.readFormats();
    message.checkFullyRead();
    ResultColumns columns =
        statement.command() instanceof ClientCommand.Sql
            ? statement.columns()
            : preparer.describeCommand(statement.command());
    portal.columns = columns == null ? null : columns.withFormats(formats);
    session.portals.addPortal(portalName, portal);
    writer.writeEmptyMessage('2');
  }

  private void handleDescribe(FrontendMessage message) {
    boolean isStatement = readIsStatement(message);
    String name = message.readString();
    if (!isStatement) {
      writer.writeRowDescription(session.portals.getPortal(name).columns);
      return;
    }
    ParsedStatement statement = session.getStatement(name);
    writer.beginMessage('t').putShort(statement.parameterOids().size());
    statement.parameterOids().forEach(writer::putInt);
    writer.endMessage();
    writer.writeRowDescription(statement.columns());
  }

  private void handleExecute(FrontendMessage message) {
    Portal portal = session.portals.getPortal(message.readString());
    int maxRows = message.readInt();
    setCurrentCommand(portal.sourceText, portal.command);
    // A write commits by itself only if it is the last of its pipeline.
    if (portal.command instanceof ClientCommand.Sql sql
        && !sql.isQuery()
        && messages.peekMessage(0).type() != 'S') {
      session.beginTransaction(TransactionStatus.IMPLICIT);
      PipelinedBatch batch = PipelinedBatch.readAhead(portal, session, messages);
      if (batch != null) {
        portal.markStarted();
        executor.executeBatch(sql, batch);
        return;
      }
    }
    String tag = executor.executePortal(portal, maxRows > 0 ? maxRows : Long.MAX_VALUE, false);
    if (tag == null || tag.isEmpty()) {
      writer.writeEmptyMessage(tag == null ? 's' : 'I');
    } else {
      writer.writeCommandComplete(tag);
    }
  }

  private void handleClose(FrontendMessage message) {
    if (readIsStatement(message)) {
      session.statementsByName.remove(message.readString());
    } else {
      session.portals.closePortal(message.readString());
    }
    writer.writeEmptyMessage('3');
  }

  private static boolean readIsStatement(FrontendMessage message) {
    int target = message.readByte();
    if (target != 'S' && target != 'P') {
      throw message.createFormatError(
          "the target " + target + " is neither a statement nor a portal");
    }
    return target == 'S';
  }

  private void setCurrentCommand(String text, ClientCommand command) {
    currentText = text;
    currentCommand = command;
    session.checkNotAborted(command);
  }

  private void reportError(SetwiseException error) {
    ClientCommand.Sql sql = currentCommand.findSql();
    writer.writeError(
        "ERROR", error, sql == null ? 0 : sql.computePosition(currentText, error.position()));
    session.abortTransaction();
    writer.flushMessages();
  }

  private void writeReadyForQuery() {
    session.settings.writeChanges(writer);
    char status =
        session.getStatus() == TransactionStatus.FAILED
            ? 'E'
            : session.isInTransactionBlock() ? 'T' : 'I';
    writer.beginMessage('Z').putByte(status).endMessage();
    writer.flushMessages();
  }
}
