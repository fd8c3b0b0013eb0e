package dev.setwise.planner.mapping;

import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.planner.dml.FederatedTransaction;
import dev.setwise.planner.dml.TransactionListener;
import dev.setwise.planner.runlog.RunLogWriter;
import dev.setwise.planner.runlog.RunLogWriter.CommitParticipant;
import dev.setwise.planner.runlog.RunLogWriter.CommitState;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteSession;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Determines the commit state of an unfinished run, and completes its interrupted commit. */
final class CommitRecovery {
  private final Context context;
  private final RunLogWriter runLogWriter;
  private final ResumeFileStore resumeFiles;

  /**
   * The participants of the latest commit that has or may have reached a server; empty if there is
   * none.
   */
  private List<CommitParticipant> participants = List.of();

  CommitRecovery(Context context, RunLogWriter runLogWriter, ResumeFileStore resumeFiles) {
    this.context = context;
    this.runLogWriter = runLogWriter;
    this.resumeFiles = resumeFiles;
  }

  /**
   * Resolves each in-doubt participant from {@code assumedOutcomes}, or else by querying its
   * server.
   *
   * @param assumedOutcomes by server, whether the user declares it committed
   */
  CommitRecovery resolveInDoubtCommits(Map<String, Boolean> assumedOutcomes) {
    for (CommitParticipant participant : runLogWriter.getLatestCommit()) {
      Boolean committed =
          participant.state() == CommitState.COMMITTED
              ? null
              : assumedOutcomes.get(participant.server());
      if (committed == null && participant.state() == CommitState.SENT) {
        committed = queryCommitStatus(participant);
      }
      if (committed != null) {
        runLogWriter.setCommitState(
            participant.commitNumber(),
            participant.server(),
            committed ? CommitState.COMMITTED : CommitState.WAITING);
      }
    }
    return loadLatestCommit();
  }

  /** Loads the latest commit from the run log, without resolving in-doubt participants. */
  CommitRecovery loadLatestCommit() {
    participants = runLogWriter.getLatestCommit();
    if (!participants.isEmpty() && getServers(CommitState.WAITING).size() == participants.size()) {
      runLogWriter.deleteCommit(getCommitNumber());
      participants = runLogWriter.getLatestCommit();
    }
    return this;
  }

  private @Nullable Boolean queryCommitStatus(CommitParticipant participant) {
    String transactionId = participant.transactionId();
    if (transactionId == null) {
      return null;
    }
    Site site = context.getSite(participant.server());
    try (SiteSession session = site.openSession(false)) {
      return site.getProfile().requireDialect().writes().isCommitted(session, transactionId);
    }
  }

  List<String> getServers(CommitState state) {
    return participants.stream()
        .filter(participant -> participant.state() == state)
        .map(CommitParticipant::server)
        .toList();
  }

  /** Returns the number of the latest commit, or 0 if there is none. */
  int getCommitNumber() {
    return participants.isEmpty() ? 0 : participants.get(0).commitNumber();
  }

  boolean isFinalCommit() {
    return !participants.isEmpty() && participants.get(0).isFinal();
  }

  boolean isComplete() {
    return isFinalCommit() && getServers(CommitState.COMMITTED).size() == participants.size();
  }

  /** Returns whether restarting the mapping could repeat committed writes. */
  boolean isPartial() {
    return !participants.isEmpty() && !isComplete();
  }

  /** Returns a summary of the committed and uncommitted servers. */
  String describeOutcome() {

    if (getServers(CommitState.COMMITTED).size() == participants.size()) {
      return "Committed, up to COMMIT number "
          + getCommitNumber()
          + ": "
          + String.join(", ", getServers(CommitState.COMMITTED))
          + ".";
    }
    return FederatedTransaction.describeCommit(
        getServers(CommitState.COMMITTED),
        getServers(CommitState.SENT),
        getServers(CommitState.WAITING));
  }

  void requireKnownOutcome() {
    for (String server : getServers(CommitState.SENT)) {
      throw new SetwiseException(
              SqlState.TRANSACTION_RESOLUTION_UNKNOWN,
              "cannot determine whether server "
                  + server
                  + " committed run "
                  + runLogWriter.getRunId())
          .withHint(
              "Inspect the server's tables, then resume with --assume-committed "
                  + server
                  + " or --assume-rolled-back "
                  + server
                  + ".");
    }
  }

  /** Replays the redo logs of the uncommitted servers, and commits them. */
  void replayRedoLogs(TransactionListener transactionListener) {
    if (getServers(CommitState.WAITING).isEmpty()) {
      return;
    }
    try (FederatedTransaction transaction =
        new FederatedTransaction(context, site -> false, transactionListener)) {
      for (String server : getServers(CommitState.WAITING)) {
        SiteSession session = transaction.getWriteSession(server);
        try (CancellationToken.Scope _ =
            CancellationToken.registerCancelAction(session::cancelExecution)) {
          resumeFiles.readFile(
              RedoLogSession.getFileName(getCommitNumber(), server),
              in -> RedoLogSession.replayLog(in, session, server));
        }
      }
      transaction.commitSites();
    } finally {
      getServers(CommitState.WAITING)
          .forEach(server -> context.getSite(server).invalidateMetadata());
    }
  }

  /** Drops the tables that the run created and left empty, as a rollback would have. */
  void dropCreatedTables() {
    Map<String, List<String>> emptyTablesByServer = new LinkedHashMap<>();
    for (RunLogWriter.CreatedTable table : runLogWriter.getCreatedTables()) {
      boolean isEmpty;
      try (SiteSession session = context.getSite(table.server()).openSession(false)) {
        isEmpty =
            session
                .streamQuery(SiteSql.of("SELECT 1 FROM " + table.reference() + " LIMIT 1"))
                .toList()
                .isEmpty();
      } catch (SetwiseException e) {
        if (!e.hasState(SqlState.UNDEFINED_TABLE)) {
          throw e;
        }
        isEmpty = false;
      }
      if (isEmpty) {
        emptyTablesByServer
            .computeIfAbsent(table.server(), _ -> new ArrayList<>())
            .add(table.reference());
      }
    }
    // They are dropped together, because they may reference each other.
    emptyTablesByServer.forEach((server, references) ->
        FederatedTransaction.executeAutonomously(
            context,
            server,
            DdlDialect.of(context.getSite(server).getProfile().requireDialect())
                .writeDropTables(references.stream().distinct().toList(), false)));
    runLogWriter.clearCreatedTables();
  }
}
