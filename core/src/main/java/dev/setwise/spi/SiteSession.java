package dev.setwise.spi;

import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.sql.SqlExecutor;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One transaction at a site. It serves one call or open stream at a time, from any thread; only
 * {@link #cancelExecution} may be called concurrently. Only staging allows concurrent calls.
 */
public interface SiteSession extends SqlExecutor {
  /** The server's report of a rollback. */
  enum RollbackResult {
    COMPLETE,
    /** The server has not reported, or its warning may concern only work tables. */
    UNKNOWN,
    /** Changes to a non-transactional stored table remain. */
    INCOMPLETE
  }

  /**
   * Declares the stored tables that the next statement reads, so that the site can keep them
   * consistent with its snapshot. Fails with 40001 if one has already changed.
   *
   * @param computesValues whether the statement computes values from their columns, so that a
   *     changed column type would not be visible in the result
   */
  default void prepareRead(List<TableProfile> tables, boolean computesValues) {}

  /**
   * Declares that statements over {@code tables} may request {@link #lanes}. It must be the
   * session's first call.
   */
  default void mayDivide(List<TableProfile> tables) {}

  /** Returns the maximum number of {@link #lanes}, or their actual count once they are open. */
  default int maxLanes() {
    return 1;
  }

  /**
   * Returns this session and worker sessions that share its snapshot, if they are available without
   * waiting. They are cancelled and closed with this session.
   */
  default List<SiteSession> lanes() {
    return List.of(this);
  }

  /**
   * Like {@link #streamQuery}, for the last statement of a read-only session. If it is also the
   * first, the site may end the transaction in the same round trip. A later call then reads a new
   * snapshot.
   *
   * @param estimatedMillis the estimated execution time
   */
  default RowStream streamLastQuery(SiteSql sql, double estimatedMillis) {
    return streamQuery(sql);
  }

  /** Streams {@code columns} of {@code table}, at a site that has no dialect. */
  default RowStream scanTable(TableProfile table, List<ColumnProfile> columns) {
    throw new UnsupportedOperationException(table.site() + " is read through SQL");
  }

  /** Like {@link #scanTable}, but only the rows that match {@code filter}. */
  default RowStream scanMatchingRows(
      TableProfile table, List<ColumnProfile> columns, RowFilter filter) {
    return filter.applyToScan(columns, scanColumns -> scanTable(table, scanColumns));
  }

  /** Returns the distinct lines that scans have skipped as malformed since the last call. */
  default List<MalformedLine> takeMalformedLines() {
    return List.of();
  }

  /**
   * Precedes an UPDATE, DELETE or MERGE of {@code table}. A site whose engine does not detect write
   * conflicts throws 40001 here.
   */
  default void lockForChange(TableProfile table) {}

  /**
   * Creates an empty {@linkplain TableProfile#ofWorkTable work table} that is dropped when this
   * session closes.
   */
  TableProfile createWorkTable(List<DataType> types);

  /**
   * Bulk-loads {@code rows}, which have the types of {@code columns}. A value that the site cannot
   * store losslessly is an error. Returns the row count, and leaves the stream open.
   */
  long loadRows(TableProfile table, List<ColumnProfile> columns, RowStream rows);

  /**
   * Prepares a loaded work table for a join on {@code keys}, with the statistics or index that the
   * site's optimizer needs.
   */
  default void prepareForJoin(TableProfile table, List<ColumnProfile> keys, long rowCount) {}

  /** Returns the metadata, within this transaction, of a table that it has created or truncated. */
  default @Nullable TableProfile describeTable(String schema, String name) {
    throw new UnsupportedOperationException("the site has no catalog");
  }

  /** Like {@link Site#listForeignKeys}, but within this transaction. */
  default List<ForeignKey> listForeignKeys(String schema, String table, boolean incoming) {
    return List.of();
  }

  /**
   * Upgrades a read-only session to read-write, keeping its snapshot. Returns false if the site
   * does not support this. Throws 40001 if the snapshot is stale.
   */
  default boolean upgradeToWriter() {
    return false;
  }

  /**
   * Executes {@code write} followed by {@code returningClause}, and passes the returned rows, which
   * have the outputs of {@code write}, to {@code consumer}. Returns their count. It is called only
   * if the site's {@link dev.setwise.core.sql.WriteDialect} supports RETURNING.
   */
  default long executeReturning(
      SiteSql write, String returningClause, Consumer<RowBatch> consumer) {
    throw new UnsupportedOperationException("the site does not support RETURNING");
  }

  /** Rolls back to {@code savepoint}. The session can then commit, even after a later error. */
  default void rollbackToSavepoint(String savepoint) {
    executeSql(SiteSql.of("ROLLBACK TO SAVEPOINT " + savepoint));
  }

  /** Prevents the reuse of the session's connection, whose settings a user's SQL may change. */
  default void discardConnection() {}

  /** Returns the result of the rollback by {@link #close}. */
  default RollbackResult getRollbackResult() {
    return RollbackResult.UNKNOWN;
  }

  /** Commits. Only {@link #close} may follow. */
  void commitTransaction();

  /** Cancels the running call or stream, which then fails with 57014. */
  void cancelExecution();
}
