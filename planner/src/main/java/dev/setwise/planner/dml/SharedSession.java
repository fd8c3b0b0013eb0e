package dev.setwise.planner.dml;

import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteSession;
import dev.setwise.spi.SiteSession.RollbackResult;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A transaction's session, shared by its consecutive statements. Closing it ends a statement, not
 * the transaction.
 */
final class SharedSession implements SiteSession {
  /** Above this count, work tables are reused, so that a long loop does not accumulate them. */
  private static final int TABLE_REUSE_THRESHOLD = 32;

  final SiteSession delegate;
  boolean writable;
  private final SiteSession unwrapped;
  private final Site site;
  private final TransactionListener transactionListener;
  private final List<TableProfile> tablesInUse = new ArrayList<>();
  private final List<TableProfile> reusableTables = new ArrayList<>();
  private final AtomicReference<@Nullable RowStream> activeStream = new AtomicReference<>();
  private volatile boolean hasSnapshot;

  SharedSession(
      Site site, SiteSession session, boolean writable, TransactionListener transactionListener) {
    this.site = site;
    this.unwrapped = session;
    this.delegate =
        writable ? transactionListener.wrapWriteSession(site.getName(), session) : session;
    this.writable = writable;
    this.transactionListener = transactionListener;
  }

  /** Returns whether a result stream is open, which prevents writes on this session. */
  boolean isStreaming() {
    return activeStream.get() != null;
  }

  /** Returns whether a statement has run a query, on whose result later writes may depend. */
  boolean hasSnapshot() {
    return hasSnapshot;
  }

  @Override
  public void prepareRead(List<TableProfile> tables, boolean computes) {
    delegate.prepareRead(tables, computes);
  }

  @Override
  public @Nullable TableProfile describeTable(String schema, String name) {
    return delegate.describeTable(schema, name);
  }

  @Override
  public RowStream streamQuery(SiteSql sql) {
    hasSnapshot = true;
    RowStream rows = delegate.streamQuery(sql);
    activeStream.set(rows);
    return RowStream.of(
        () -> {
          RowBatch batch = rows.readNextBatch();
          if (batch == null) {
            releaseStream(rows);
          }
          return batch;
        },
        () -> releaseStream(rows));
  }

  private void releaseStream(RowStream rows) {
    activeStream.compareAndSet(rows, null);
    rows.close();
  }

  @Override
  public RowStream scanTable(TableProfile table, List<ColumnProfile> columns) {
    return delegate.scanTable(table, columns);
  }

  @Override
  public RowStream scanMatchingRows(
      TableProfile table, List<ColumnProfile> columns, RowFilter filter) {
    return delegate.scanMatchingRows(table, columns, filter);
  }

  @Override
  public void lockForChange(TableProfile table) {
    unwrapped.lockForChange(table);
  }

  @Override
  public long executeSql(SiteSql sql) {
    return delegate.executeSql(sql);
  }

  @Override
  public TableProfile createWorkTable(List<DataType> types) {
    TableProfile table = null;
    for (int i = 0;
        table == null
            && reusableTables.size() >= TABLE_REUSE_THRESHOLD - tablesInUse.size()
            && i < reusableTables.size();
        i++) {
      if (reusableTables.get(i).columns().stream()
          .map(ColumnProfile::type)
          .toList()
          .equals(types)) {
        table = reusableTables.remove(i);
        WriteDialect writeDialect = site.getProfile().requireDialect().writes();
        writeDialect
            .writeTruncate(List.of(table))
            .forEach(sql -> delegate.executeSql(SiteSql.of(sql)));
      }
    }
    if (table == null && !site.getProfile().tempTables()) {
      throw new SetwiseException(
              SqlState.INSUFFICIENT_PRIVILEGE,
              "this statement needs a temp table at server " + site.getName())
          .withHint(
              "Grant the server's user the privilege to create temp tables. A plain INSERT does not require it.");
    }
    table = table == null ? delegate.createWorkTable(types) : table;
    tablesInUse.add(table);
    return table;
  }

  @Override
  public long loadRows(TableProfile table, List<ColumnProfile> columns, RowStream rows) {
    return delegate.loadRows(
        table, columns, FederatedTransaction.reportProgress(rows, transactionListener));
  }

  @Override
  public void prepareForJoin(TableProfile table, List<ColumnProfile> keys, long rows) {
    delegate.prepareForJoin(table, keys, rows);
  }

  @Override
  public RollbackResult getRollbackResult() {
    return unwrapped.getRollbackResult();
  }

  @Override
  public void commitTransaction() {
    throw new IllegalStateException(
        "cannot commit the shared session of site "
            + site.getName()
            + ": commit its transaction instead");
  }

  @Override
  public void cancelExecution() {
    delegate.cancelExecution();
  }

  @Override
  public void close() {
    releaseActiveStream();
    reusableTables.addAll(tablesInUse);
    tablesInUse.clear();
  }

  @Override
  public long executeReturning(SiteSql write, String returningClause, Consumer<RowBatch> consumer) {
    return delegate.executeReturning(write, returningClause, consumer);
  }

  /** Also stops reusing the work tables, because the rollback may drop them. */
  @Override
  public void rollbackToSavepoint(String savepoint) {
    releaseActiveStream();
    delegate.rollbackToSavepoint(savepoint);
    reusableTables.clear();
    tablesInUse.clear();
  }

  private void releaseActiveStream() {
    RowStream openStream = activeStream.get();
    if (openStream != null) {
      releaseStream(openStream);
    }
  }
}
