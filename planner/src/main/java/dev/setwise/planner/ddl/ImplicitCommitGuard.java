package dev.setwise.planner.ddl;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Keeps a transaction atomic at servers where DDL commits implicitly. Such a statement is allowed
 * in two cases. It is the transaction's only write and its last statement. Or it alters or indexes
 * a table that the transaction has created, and that a rollback therefore drops, while no row has
 * been written at that server.
 */
public final class ImplicitCommitGuard {
  private final Set<List<String>> createdTables = new HashSet<>();

  /** The servers that have any change, and those at which it is more than an empty new table. */
  private final Set<String> changedServers = new HashSet<>();

  private final Set<String> serversWithData = new HashSet<>();

  public void copyFrom(ImplicitCommitGuard other) {
    createdTables.addAll(other.createdTables);
    changedServers.addAll(other.changedServers);
    serversWithData.addAll(other.serversWithData);
  }

  public void resetTransaction() {
    createdTables.clear();
    changedServers.clear();
    serversWithData.clear();
  }

  /** Records a statement other than DDL that writes {@code servers}. */
  public void recordWrites(List<String> servers) {
    changedServers.addAll(servers);
    serversWithData.addAll(servers);
  }

  public void recordDdl(BoundDdl ddl) {
    for (DdlOperation operation : ddl.operations()) {
      if (operation instanceof DdlOperation.CreateTable) {
        createdTables.add(operation.location().getKey());
        changedServers.add(operation.getSite());
      } else if (!(operation instanceof DdlOperation.Analyze) && !isUndoneByDrop(operation)) {
        recordWrites(List.of(operation.getSite()));
      }
    }
  }

  /**
   * Returns whether dropping the transaction's new tables undoes {@code operation} and all before
   * it at its server.
   */
  boolean isUndoneByDrop(DdlOperation operation) {
    boolean keepsName =
        operation instanceof DdlOperation.ChangeIndex
            || (operation instanceof DdlOperation.AlterTable alter
                && alter.newTable().name().equals(alter.table().name()));
    return keepsName
        && createdTables.contains(operation.location().getKey())
        && !serversWithData.contains(operation.getSite());
  }

  /**
   * Fails with 25001 if executing {@code ddl} could leave the transaction partly committed.
   *
   * @param endsTransaction whether a commit directly follows it
   */
  public void requireAtomicity(BoundDdl ddl, boolean endsTransaction) {
    for (DdlOperation operation : ddl.operations()) {
      if (!operation.commitsImplicitly() || isUndoneByDrop(operation)) {
        continue;
      }
      String remedy;
      if (ddl.operations().size() > 1) {
        remedy = "Split it into one statement for each server or index, each followed by COMMIT.";
      } else if (!changedServers.isEmpty()) {
        remedy = endsTransaction ? "Put COMMIT before it." : "Put COMMIT before and after it.";
      } else if (!endsTransaction) {
        remedy = "Put COMMIT directly after it, or execute it alone with auto-commit.";
      } else {
        continue;
      }
      throw new SetwiseException(
              SqlState.ACTIVE_SQL_TRANSACTION,
              "%s cannot share a transaction with other statements, because it %s at server %s"
                  .formatted(
                      ddl.title(),
                      operation.runsUserSql() ? "may commit" : "commits",
                      operation.getSite()))
          .withHint(remedy);
    }
  }
}
