package dev.setwise.adapters.postgresql;

import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.adapters.jdbc.RowSource;
import dev.setwise.adapters.pgformat.BinaryRowDecoder;
import dev.setwise.core.type.RowBatch;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.function.BooleanSupplier;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;
import org.postgresql.util.ByteConverter;

/**
 * Streams the result of a binary COPY. Closing it early rolls back to the savepoint {@code
 * setwise}, which the session must have set, unless the statement has side effects.
 */
final class CopyRowSource implements RowSource {
  private static final int COPY_HEADER_BYTES = 19;

  private final Connection connection;
  private final CopyOut copy;
  private final BinaryRowDecoder decoder;
  private final boolean hasSideEffects;

  /** Whether the tables that were read must be verified after the last row. */
  private final BooleanSupplier requiresTableCheck;

  private int rowOffset = COPY_HEADER_BYTES;

  CopyRowSource(
      Connection connection,
      CopyOut copy,
      BinaryRowDecoder decoder,
      boolean hasSideEffects,
      BooleanSupplier requiresTableCheck) {
    this.connection = connection;
    this.copy = copy;
    this.decoder = decoder;
    this.hasSideEffects = hasSideEffects;
    this.requiresTableCheck = requiresTableCheck;
  }

  /**
   * Reads one row, which is one COPY message. The completion status follows the trailer, whose
   * field count is -1.
   */
  @Override
  public int readRow(RowBatch batch) throws SQLException {
    for (byte[] data = copy.readFromCopy(); data != null; data = copy.readFromCopy()) {
      int offset = rowOffset;
      rowOffset = 0;
      if (ByteConverter.int2(data, offset) >= 0) {
        decoder.decodeRow(batch, data, offset + 2, 0);
        return data.length;
      }
    }
    return -1;
  }

  @Override
  public void closeResult(boolean exhausted) throws SQLException {
    if (exhausted && requiresTableCheck.getAsBoolean()) {
      SnapshotTableLocks.lockAndVerifyTables(connection, "");
    }
    if (exhausted || !copy.isActive() || connection.isClosed()) {
      return;
    }
    if (!hasSideEffects) {
      connection.unwrap(PGConnection.class).cancelQuery();
    }
    try {
      while (copy.readFromCopy() != null) {
        // Discards the rows that were already in flight.
      }
    } catch (SQLException cancellation) {
      if (hasSideEffects) {
        // A rollback to the savepoint would silently undo the writes for the rows already read.
        throw cancellation;
      }
      JdbcStatements.executeSql(connection, "ROLLBACK TO SAVEPOINT setwise");
    }
  }
}
