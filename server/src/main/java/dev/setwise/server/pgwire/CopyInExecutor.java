package dev.setwise.server.pgwire;

import dev.setwise.core.type.Identifiers;
import dev.setwise.planner.Session;
import dev.setwise.planner.batch.StatementBatch;
import dev.setwise.planner.query.StatementDescription;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Executes COPY FROM STDIN as batches of INSERT in one transaction. */
final class CopyInExecutor {
  private static final int MAX_BATCH_ROWS = 20_000;
  private static final int MAX_BATCH_CHARACTERS = 4 << 20;

  private final MessageWriter writer;
  private final ClientSession session;
  private final PgWireServices services;
  private final Supplier<FrontendMessage> messages;

  CopyInExecutor(
      MessageWriter writer,
      ClientSession session,
      PgWireServices services,
      Supplier<FrontendMessage> messages) {
    this.writer = writer;
    this.session = session;
    this.services = services;
    this.messages = messages;
  }

  /** Reads the client's data to its end, and returns the number of rows. */
  long copyRowsIn(ClientCommand.CopyIn copy) {
    session.beginTransaction(ClientSession.TransactionStatus.IMPLICIT);
    session.recordWrite();
    StatementDescription target =
        new StatementPreparer(session, services.admission())
            .describeSql(ClientCommandParser.selectColumns(copy.table(), copy.columns()), Map.of());
    List<String> names = target.columnNames();
    String insertSql =
        "INSERT INTO %s (%s) VALUES (%s)"
            .formatted(
                copy.table(),
                Identifiers.quoteNames(names),
                String.join(", ", Collections.nCopies(names.size(), "?")));
    Supplier<@Nullable List<@Nullable String>> reader = createReader(copy.options(), target);
    copy.options().writeResponse(writer, 'G', names.size());
    writer.flushMessages();

    long headerRowCount = copy.options().header() == CopyOptions.Header.ABSENT ? 0 : 1;
    if (headerRowCount > 0) {
      List<@Nullable String> header = readRow(reader, 1, -1);
      if (copy.options().header() == CopyOptions.Header.MATCH && !names.equals(header)) {
        throw CopyInput.createFormatError("the header is " + header + ", expected " + names);
      }
    }
    long rowCount = 0;
    while (true) {
      List<List<@Nullable String>> batch =
          readBatch(reader, headerRowCount + rowCount, names.size());
      if (batch.isEmpty()) {
        return rowCount;
      }
      insertRows(insertSql, batch, headerRowCount + rowCount);
      rowCount += batch.size();
    }
  }

  private Supplier<@Nullable List<@Nullable String>> createReader(
      CopyOptions options, StatementDescription target) {
    CopyInput input = new CopyInput(messages);
    int maxRowBytes = services.limits().maxRequestBytes();
    return options.format() == CopyOptions.Format.BINARY
        ? new CopyBinaryReader(input, target.columnTypes(), session.getZone(), maxRowBytes)::readRow
        : new CopyTextReader(input, options, target.columnNames(), maxRowBytes)::readRow;
  }

  private static List<List<@Nullable String>> readBatch(
      Supplier<@Nullable List<@Nullable String>> reader, long precedingRowCount, int columnCount) {
    List<List<@Nullable String>> rows = new ArrayList<>();
    for (long size = 0; size < MAX_BATCH_CHARACTERS && rows.size() < MAX_BATCH_ROWS; ) {
      List<@Nullable String> row =
          readRow(reader, precedingRowCount + rows.size() + 1, columnCount);
      if (row == null) {
        break;
      }
      rows.add(row);
      for (String field : row) {
        size += field == null ? 1 : field.length() + 1;
      }
    }
    return rows;
  }

  private static @Nullable List<@Nullable String> readRow(
      Supplier<@Nullable List<@Nullable String>> reader, long rowNumber, int minFieldCount) {
    try {
      List<@Nullable String> row = reader.get();
      if (row != null && row.size() < minFieldCount) {
        throw CopyInput.createFormatError("missing data for column " + (row.size() + 1));
      }
      return row;
    } catch (SetwiseException e) {
      throw addRowNumber(e, rowNumber);
    }
  }

  private void insertRows(
      String insertSql, List<List<@Nullable String>> rows, long precedingRowCount) {
    Session planner = session.getPlanner();
    StatementBatch batch = new StatementBatch(rows, null);
    try {
      services
          .admission()
          .runWhenAdmitted(() ->
              session.monitor.callCancellably(
                  planner::cancelStart,
                  () -> {
                    planner.executeBatch(insertSql, batch);
                    return batch;
                  }));
    } catch (SetwiseException e) {
      throw addRowNumber(e, precedingRowCount + batch.getUpdateCounts().length + 1);
    }
  }

  private static SetwiseException addRowNumber(SetwiseException error, long rowNumber) {
    return new SetwiseException(
            error.sqlState(), "COPY row " + rowNumber + ": " + error.getMessage(), error)
        .withHint(error.getHint());
  }
}
