package dev.setwise.planner.dml;

import dev.setwise.core.sql.SiteSql;
import dev.setwise.spi.SiteProfile;
import java.util.LinkedHashSet;
import java.util.Set;

/** One savepoint at each site that a group of statements uses, set when the site is first used. */
public final class SiteSavepoints {
  private final FederatedTransaction transaction;
  private final String name;
  private final Set<String> sites = new LinkedHashSet<>();

  public SiteSavepoints(FederatedTransaction transaction, String name) {
    this.transaction = transaction;
    this.name = name;
  }

  /** Sets the savepoint at {@code site}, and returns false if the site has none. */
  public boolean setSavepoint(ExecutionContext executionContext, String site, boolean isWritten) {
    if (site.equals(SiteProfile.STAGING) || !executionContext.usesSavepoints(site)) {
      return false;
    } else if (isWritten) {
      transaction.getWriteSession(site);
    }
    if (!sites.contains(site)) {
      transaction.borrowSession(site).executeSql(SiteSql.of("SAVEPOINT " + name));
      sites.add(site);
    }
    return true;
  }

  /** Undoes the writes since the savepoints, and releases them. */
  public void rollbackSavepoints() {
    sites.forEach(site -> transaction.rollbackToSavepoint(site, name));
    releaseSavepoints();
  }

  public void releaseSavepoints() {
    for (String site : sites) {
      transaction.borrowSession(site).executeSql(SiteSql.of("RELEASE SAVEPOINT " + name));
    }
    sites.clear();
  }
}
