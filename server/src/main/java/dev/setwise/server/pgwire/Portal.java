package dev.setwise.server.pgwire;

import com.google.common.collect.Lists;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.catalog.PgType;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A statement with its parameter values and, once it has started, its position in its result. */
final class Portal {
  /** Receives one row of a result. */
  interface RowConsumer {
    void acceptRow(RowBatch batch, int row);
  }

  final ClientCommand command;
  final Map<String, Literal> parameters;

  /** The client's SQL text, to which an error's position refers. */
  final String sourceText;

  private final StatementMonitor monitor;
  @Nullable ResultColumns columns;

  /** The prepared statement, if a Bind message has created the portal. */
  @Nullable ParsedStatement statement;

  /** Whether the portal outlives the transaction that commits it. */
  boolean isHoldable;

  private volatile @Nullable StatementResult result;
  private @Nullable RowBatch batch;
  private int nextRow;
  private boolean hasStarted;

  Portal(
      ClientCommand command,
      Map<String, Literal> parameters,
      String sourceText,
      StatementMonitor monitor) {
    this.command = command;
    this.parameters = parameters;
    this.sourceText = sourceText;
    this.monitor = monitor;
  }

  boolean hasStarted() {
    return hasStarted;
  }

  void markStarted() {
    hasStarted = true;
  }

  /** Takes ownership of {@code rows}, and reads its first batch. */
  void openResult(StatementResult rows) {
    result = rows;
    readBatch(rows);
  }

  /** Sets the result's columns, whose types must be those that the client was told of. */
  void setResultColumns(List<String> names, List<DataType> types) {
    if (columns != null
        && !types.equals(columns.types())
        && !Lists.transform(types, PgType::getOid)
            .equals(Lists.transform(columns.types(), PgType::getOid))) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED, "cached plan must not change result type")
          .withHint("Prepare the statement again.");
    }
    columns =
        new ResultColumns(names, types, columns == null ? List.of() : columns.binaryFormats());
  }

  boolean isResultOpen() {
    return result != null;
  }

  /** Passes up to {@code maxRows} further rows to {@code consumer}, and returns their count. */
  long fetchRows(long maxRows, RowConsumer consumer) {
    long rowCount = 0;
    while (rowCount < maxRows) {
      RowBatch currentBatch = batch;
      StatementResult rows = result;
      if (currentBatch != null && nextRow < currentBatch.getRowCount()) {
        consumer.acceptRow(currentBatch, nextRow++);
        rowCount++;
      } else if (rows != null) {
        readBatch(rows);
      } else {
        break;
      }
    }
    return rowCount;
  }

  private void readBatch(StatementResult rows) {
    batch = monitor.callCancellably(rows::cancelStatement, rows::readNextBatch);
    nextRow = 0;
    if (batch == null) {
      closeResult();
    }
  }

  void closeResult() {
    StatementResult rows = result;
    result = null;
    batch = null;
    if (rows != null) {
      rows.close();
    }
  }
}
