package dev.setwise.server.pgwire;

import dev.setwise.core.algebra.Literal;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Consecutive executions of one prepared write in a pipeline, which is how a driver sends a batch.
 * Each entry after the first is a Bind, an optional Describe and an Execute of the unnamed portal.
 */
final class PipelinedBatch {
  private static final Set<String> ROW_WRITE_TAGS = Set.of("INSERT", "UPDATE", "DELETE", "MERGE");
  private static final int MAX_ENTRIES = 20_000;
  private static final int MAX_BYTES = 4 << 20;

  private final ParsedStatement statement;
  private final ClientSession session;
  private final MessageQueue messages;
  private final List<List<Literal>> entries = new ArrayList<>();

  /** For each entry after the first, whether it has a Describe message. */
  private final List<Boolean> describeFlags = new ArrayList<>();

  private int messageCount;
  private long byteCount;

  private PipelinedBatch(ParsedStatement statement, ClientSession session, MessageQueue messages) {
    this.statement = statement;
    this.session = session;
    this.messages = messages;
  }

  /**
   * Returns the batch that starts with {@code portal}, or null if no other entry follows. It reads
   * ahead in {@code messages}, but consumes none.
   */
  static @Nullable PipelinedBatch readAhead(
      Portal portal, ClientSession session, MessageQueue messages) {
    ParsedStatement statement = portal.statement;
    if (statement == null
        || portal.hasStarted()
        || !(statement.command() instanceof ClientCommand.Sql sql)
        || !ROW_WRITE_TAGS.contains(sql.tag())
        || statement.columns() != null
        || statement.parameterOids().isEmpty()
        || statement.usesBackendPid()) {
      return null;
    }
    PipelinedBatch batch = new PipelinedBatch(statement, session, messages);
    batch.addEntry(portal.parameters);
    boolean hasEntry = true;
    while (hasEntry && batch.entries.size() < MAX_ENTRIES && batch.byteCount < MAX_BYTES) {
      hasEntry = batch.readEntry();
    }
    return batch.entries.size() > 1 ? batch : null;
  }

  /** Returns false if the next messages are not an entry. They are then dispatched singly. */
  @SuppressWarnings("ReferenceEquality")
  private boolean readEntry() {
    FrontendMessage bind = messages.peekMessage(messageCount);
    try {
      if (bind.type() != 'B'
          || !bind.readString().isEmpty()
          || session.statementsByName.get(bind.readString()) != statement) {
        return false;
      }
      Map<String, Literal> parameters = statement.readParameters(bind, session.getZone());
      bind.readFormats();
      bind.checkFullyRead();
      FrontendMessage next = messages.peekMessage(messageCount + 1);
      boolean hasDescribe = next.type() == 'D';
      if (hasDescribe && (next.readByte() != 'P' || !next.readString().isEmpty())) {
        return false;
      }
      FrontendMessage execute = hasDescribe ? messages.peekMessage(messageCount + 2) : next;
      if (execute.type() != 'E' || !execute.readString().isEmpty()) {
        return false;
      }
      execute.readInt();
      addEntry(parameters);
      describeFlags.add(hasDescribe);
      messageCount += hasDescribe ? 3 : 2;
      byteCount += bind.body().limit();
      return true;
    } catch (SetwiseException _) {
      // The invalid message reports its error after the earlier entries have been executed.
      return false;
    }
  }

  private void addEntry(Map<String, Literal> parameters) {
    entries.add(
        IntStream.rangeClosed(1, statement.parameterOids().size())
            .mapToObj(number -> parameters.get(Integer.toString(number)))
            .toList());
  }

  List<List<Literal>> getEntries() {
    return entries;
  }

  /** Consumes the messages of the entry at {@code index}, and answers those before its Execute. */
  void acknowledgeEntry(int index, MessageWriter writer) {
    if (index == 0) {
      return;
    }
    messages.takeMessage();
    writer.writeEmptyMessage('2');
    if (describeFlags.get(index - 1)) {
      messages.takeMessage();
      writer.writeRowDescription(null);
    }
    messages.takeMessage();
  }
}
