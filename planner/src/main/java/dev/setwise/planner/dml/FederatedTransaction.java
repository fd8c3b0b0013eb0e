package dev.setwise.planner.dml;

import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.Closeables;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.error.TransactionOutcome;
import dev.setwise.core.metadata.SchemaChanges;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.MalformedLine;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import dev.setwise.spi.SiteSession.RollbackResult;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Coordinates one transaction at each server that a sequence of statements uses. All writes precede
 * the first commit.
 */
public final class FederatedTransaction implements AutoCloseable {
  /** The SQLSTATE of a rollback that may have left changes in a non-transactional table. */
  public static final SqlState INCOMPLETE_ROLLBACK = SqlState.INVALID_TRANSACTION_TERMINATION;

  private final Context context;
  private final Predicate<String> isWritableSite;
  private final TransactionListener transactionListener;
  private final Map<String, SharedSession> sessions = new ConcurrentHashMap<>();
  private final Set<List<String>> verifiedTables = new HashSet<>();
  private final Map<List<String>, TableProfile> tablesRead = new HashMap<>();
  private final Set<String> writtenSites = new LinkedHashSet<>();

  /**
   * By site, the tables created in autonomous transactions, which are dropped unless the site
   * commits.
   */
  private final Map<String, List<String>> createdTables = new HashMap<>();

  /** By site, the reason why a rollback may not undo its writes. */
  private final Map<String, String> rollbackRisks = new HashMap<>();

  private final Set<String> committedSites = new LinkedHashSet<>();
  private @Nullable Site systemSite;
  private @Nullable InsertBuffer insertBuffer;

  /**
   * Creates a transaction, which connects to a site when a statement first needs it.
   *
   * @param isWritableSite selects the sites to open for writing even if they are first only read,
   *     so that later statements use the same snapshot
   */
  public FederatedTransaction(
      Context context, Predicate<String> isWritableSite, TransactionListener transactionListener) {
    this.context = context;
    this.isWritableSite = isWritableSite;
    this.transactionListener = transactionListener;
  }

  public TransactionListener getListener() {
    return transactionListener;
  }

  /** Sets the site of the system tables to one that has this transaction's DDL. */
  public void setSystemSite(Site site) {
    systemSite = site;
  }

  /**
   * Sets the buffer that receives the running statement's bulk load, or null to send it at once.
   */
  public void setInsertBuffer(@Nullable InsertBuffer buffer) {
    insertBuffer = buffer;
  }

  @Nullable InsertBuffer getInsertBuffer() {
    return insertBuffer;
  }

  /** Returns the sites written so far, in the order of their first writes. */
  public List<String> getWrittenSites() {
    return List.copyOf(writtenSites);
  }

  /** Returns a session for one statement, which must close it. */
  SiteSession borrowSession(String site) {
    if (systemSite != null && site.equals(systemSite.getName())) {
      return systemSite.openSession(false);
    }
    return site.equals(SiteProfile.STAGING)
        ? context.getSite(site).openSession(false)
        : getSharedSession(site, isWritableSite.test(site));
  }

  private SharedSession getSharedSession(String name, boolean writable) {
    return sessions.computeIfAbsent(
        name,
        _ -> {
          Site site = context.getSite(name);
          return new SharedSession(site, site.openSession(writable), writable, transactionListener);
        });
  }

  /**
   * Returns the site's underlying session, opened for writing. A statement must call this before it
   * reads.
   */
  public SiteSession getWriteSession(String site) {
    SharedSession session = sessions.get(site);
    if (session != null && !session.writable) {
      // A new session would have a newer snapshot than the one that earlier queries have read.
      session.writable = session.hasSnapshot() && session.delegate.upgradeToWriter();
      if (!session.writable) {
        closeSession(site);
      }
    }
    SiteSession siteSession = getSharedSession(site, true).delegate;
    writtenSites.add(site);
    return siteSession;
  }

  /** Records that a write to {@code target} may survive a rollback. A dry run fails with 0A000. */
  void addRollbackRisk(String site, String target, String risk) {
    if (transactionListener.isDryRun()) {
      throw new SetwiseException(
          SqlState.FEATURE_NOT_SUPPORTED, "a dry run cannot write " + target + ": " + risk);
    }
    rollbackRisks.put(site, risk);
  }

  /** Closes a site's session, which rolls back what it has not committed. Others stay open. */
  public void closeSession(String site) {
    writtenSites.remove(site);
    SharedSession session = sessions.remove(site);
    if (session != null) {
      session.delegate.close();
      requireCompleteRollback(site, session.getRollbackResult());
    }
  }

  private void requireCompleteRollback(String site, RollbackResult result) {
    String risk = rollbackRisks.remove(site);
    boolean isIncomplete = result == RollbackResult.INCOMPLETE;
    if (isIncomplete
        || (result == RollbackResult.UNKNOWN && risk != null && !committedSites.contains(site))) {
      throw new SetwiseException(
              INCOMPLETE_ROLLBACK, "server " + site + " cannot roll back a non-transactional table")
          .withOutcome(
              "Changes to non-transactional tables at %s %s%s. The rest is rolled back."
                  .formatted(
                      site,
                      isIncomplete ? "remain" : "may remain",
                      risk == null ? "" : ": " + risk));
    }
  }

  /** Rolls {@code site} back to {@code savepoint}, which may drop the work tables created since. */
  public void rollbackToSavepoint(String site, String savepoint) {
    getSharedSession(site, true).rollbackToSavepoint(savepoint);
  }

  /**
   * Applies {@code action} to this transaction's session at {@code site}, or to a temporary session
   * if it has none.
   */
  public <T extends @Nullable Object> T withSession(String site, Function<SiteSession, T> action) {
    SharedSession session = sessions.get(site);
    if (session != null) {
      return withSession(session.delegate, action);
    }
    try (SiteSession separateSession = context.getSite(site).openSession(false)) {
      return withSession(separateSession, action);
    }
  }

  private static <T extends @Nullable Object> T withSession(
      SiteSession session, Function<SiteSession, T> action) {
    try (CancellationToken.Scope _ =
        CancellationToken.registerCancelAction(session::cancelExecution)) {
      return action.apply(session);
    }
  }

  /**
   * Fails if the column types of {@code tables} have changed since planning. The statement's locks
   * prevent further changes until the transaction ends.
   */
  public void requireSameTypes(List<TableProfile> tables) {
    for (TableProfile table : tables) {
      SharedSession session = sessions.get(table.site());
      if (session != null
          && !context.getSite(table.site()).getProfile().isFileSite()
          && verifiedTables.add(List.of(table.site(), table.reference()))) {
        TableProfile currentTable =
            withSession(
                session.delegate,
                siteSession -> siteSession.describeTable(table.schema(), table.name()));
        SchemaChanges.requireSameTypes(
            table,
            Objects.requireNonNullElse(currentTable, table),
            context.getSite(table.site())::invalidateMetadata);
      }
    }
  }

  /** Returns the lines that file scans have skipped as malformed since the last call. */
  public List<MalformedLine> takeMalformedLines() {
    return sessions.values().stream()
        .flatMap(session -> session.delegate.takeMalformedLines().stream())
        .toList();
  }

  void addTablesRead(List<TableProfile> tables) {
    tables.forEach(table -> tablesRead.put(List.of(table.site(), table.reference()), table));
  }

  /** Returns the stored tables at {@code site} that the statements so far have referenced. */
  List<TableProfile> getTablesRead(String site) {
    return tablesRead.values().stream().filter(table -> table.site().equals(site)).toList();
  }

  boolean hasSnapshot(String site) {
    SharedSession session = sessions.get(site);
    return session != null && session.hasSnapshot();
  }

  boolean isStreaming(String site) {
    SharedSession session = sessions.get(site);
    return session != null && session.isStreaming();
  }

  static RowStream reportProgress(RowStream rows, TransactionListener transactionListener) {
    return RowStreams.mapBatches(
        rows,
        batch -> {
          transactionListener.onRowsTransferred(batch.getRowCount());
          return batch;
        });
  }

  /** Creates a table in an autonomous transaction, at a site where DDL commits implicitly. */
  void createTableAutonomously(String site, String reference, List<String> statements) {
    transactionListener.onTableCreated(site, reference);
    executeAutonomously(context, site, statements.subList(0, 1));
    createdTables.computeIfAbsent(site, name -> new ArrayList<>()).add(reference);
    // If one of its indexes fails, the rollback drops the table.
    if (statements.size() > 1) {
      executeAutonomously(context, site, statements.subList(1, statements.size()));
    }
    getWriteSession(site);
  }

  /** Executes {@code statements} in an autonomous transaction. */
  public static void executeAutonomously(Context context, String site, List<String> statements) {
    try (SiteSession session = context.getSite(site).openSession(true)) {
      statements.forEach(sql -> session.executeSql(SiteSql.of(sql)));
      session.commitTransaction();
    } finally {
      context.getSite(site).invalidateMetadata();
    }
  }

  /** Commits each server in the order of its first write, and then each directory. */
  public void commitSites() {
    List<String> commitOrder = new ArrayList<>(writtenSites);
    commitOrder.sort(Comparator.comparing(site -> context.getSite(site).getProfile().isFileSite()));
    commitOrder.sort(Comparator.comparing(site -> !transactionListener.mustCommitFirst(site)));
    // The first site checks its deferred constraints in its own commit, when nothing is committed
    // yet.
    commitOrder.stream().skip(1).forEach(this::checkDeferredConstraints);
    transactionListener.onBeforeCommit(commitOrder, this::getTransactionId);
    for (String site : commitOrder) {
      boolean commitSent = false;
      try {
        transactionListener.onCommitStarted(site);
        commitSent = true;
        getSharedSession(site, true).delegate.commitTransaction();
        commitSent = false;
        committedSites.add(site);
        createdTables.remove(site);
        transactionListener.onCommitFinished(site);
      } catch (SetwiseException e) {
        // Only a lost connection or a partially completed file rename leaves the outcome in doubt.
        boolean inDoubt =
            commitSent
                && (e.sqlState().startsWith("08")
                    || e.hasState(SqlState.QUERY_CANCELED)
                    || e.getTransactionOutcome().effects() != null);
        if (inDoubt) {
          createdTables.remove(site);
        } else if (commitSent) {
          transactionListener.onCommitFailed(site);
        }
        TransactionOutcome outcome = buildOutcome(commitOrder, inDoubt ? List.of(site) : List.of());
        throw e.withOutcome(outcome.withEffectsOf(e.getTransactionOutcome()));
      }
    }
  }

  /** Fails if a deferred constraint would fail the commit at any written site. */
  public void checkDeferredConstraints() {
    writtenSites.forEach(this::checkDeferredConstraints);
  }

  private void checkDeferredConstraints(String siteName) {
    Site site = context.getSite(siteName);
    if (!site.getProfile().isFileSite()) {
      SiteSession session = getSharedSession(siteName, true).delegate;
      try (CancellationToken.Scope _ =
          CancellationToken.registerCancelAction(session::cancelExecution)) {
        site.getProfile()
            .requireDialect()
            .writes()
            .checkDeferredConstraints(session, () -> site.openSession(false));
      }
    }
  }

  private @Nullable String getTransactionId(String site) {
    SiteProfile profile = context.getSite(site).getProfile();
    return profile.isFileSite()
        ? null
        : profile.requireDialect().writes().getTransactionId(getSharedSession(site, true).delegate);
  }

  private TransactionOutcome buildOutcome(List<String> commitOrder, List<String> inDoubt) {
    if (committedSites.isEmpty() && inDoubt.isEmpty()) {
      return TransactionOutcome.NOTHING_WRITTEN;
    }
    return TransactionOutcome.ofEffects(
        describeCommit(
            List.copyOf(committedSites),
            inDoubt,
            commitOrder.stream()
                .filter(site -> !committedSites.contains(site) && !inDoubt.contains(site))
                .toList()));
  }

  /** Returns a summary of the committed, in-doubt and uncommitted sites. */
  public static String describeCommit(
      List<String> committedSites, List<String> inDoubt, List<String> uncommittedSites) {
    return (formatSiteList("Committed", committedSites)
            + formatSiteList("Not known", inDoubt)
            + formatSiteList("Not committed", uncommittedSites))
        .strip();
  }

  private static String formatSiteList(String label, List<String> sites) {
    return sites.isEmpty() ? "" : label + ": " + String.join(", ", sites) + ". ";
  }

  /** Rolls back uncommitted writes. */
  @Override
  public void close() {
    try {
      Closeables.closeAll(sessions.keySet(), this::closeSession);
    } finally {
      dropCreatedTables();
    }
  }

  /**
   * Drops the autonomously created tables, except after a partial commit, whose resumption needs
   * them.
   */
  private void dropCreatedTables() {
    // A new cancellation token lets the cleanup of a cancelled statement complete.
    try (var _ = new CancellationToken().bindToThread()) {
      if (committedSites.isEmpty()) {
        Closeables.closeAll(
            createdTables.entrySet(),
            site ->
                executeAutonomously(
                    context,
                    site.getKey(),
                    DdlDialect.of(context.getSite(site.getKey()).getProfile().requireDialect())
                        .writeDropTables(site.getValue(), false)));
      }
    } finally {
      createdTables.clear();
    }
  }
}
