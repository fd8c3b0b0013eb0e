package dev.setwise.planner.execute;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.SqlEmitter;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import java.util.List;

/**
 * Materializes a large CTE that staging computes with one INSERT, so that its rows are not decoded
 * into the JVM and loaded again.
 */
final class StagingCteWriter {

  /** A smaller result is faster to keep in memory than in a table. */
  private static final double MIN_ROWS = 10_000;

  private StagingCteWriter() {}

  /** Returns whether {@link #writeWorkTable} applies to {@code plan}, whose transfers are done. */
  static boolean supportsPlan(PhysicalPlan plan) {
    return plan.site().equals(SiteProfile.STAGING)
        && !(plan.rel() instanceof Transfer)
        && !plan.outputs().isEmpty()
        && plan.rows() >= MIN_ROWS;
  }

  /** Returns the scan of a new work table that has the {@code columns} of {@code fragment}. */
  static Scan writeWorkTable(QueryExecutor executor, Rel fragment, List<Column> columns) {
    SiteConnections connections = executor.getConnections();
    SiteSession session = connections.getSession(SiteProfile.STAGING);
    Dialect dialect = connections.getProfile(SiteProfile.STAGING).requireDialect();
    TableProfile table = session.createWorkTable(Column.getTypes(columns));
    SqlEmitter emitter = executor.createEmitter(dialect);
    String insert =
        dialect
            .writes()
            .writeInsert(table, table.columns(), emitter.writeSubquery(fragment, columns));
    long rowCount =
        session.executeSql(emitter.getBindParameters().buildStatement(insert, List.of()));
    return Scan.of(table.withContents(table.columns(), (double) rowCount), table.name(), columns);
  }
}
