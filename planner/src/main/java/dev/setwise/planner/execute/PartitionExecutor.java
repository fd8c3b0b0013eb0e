package dev.setwise.planner.execute;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.explain.PlanExplainer;
import dev.setwise.rules.partition.PartitionedScanPlan;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Executes the partitions of a {@link PartitionedScanPlan}, one on each worker connection of a
 * site.
 */
final class PartitionExecutor {
  private final QueryExecutor queryExecutor;
  private final String site;
  private final PartitionedScanPlan partitionPlan;
  private final List<SiteSession> workerSessions;

  private PartitionExecutor(
      QueryExecutor queryExecutor, String site, PartitionedScanPlan partitionPlan) {
    this.queryExecutor = queryExecutor;
    this.site = site;
    this.partitionPlan = partitionPlan;
    this.workerSessions = queryExecutor.getConnections().getSession(site).lanes();
  }

  /**
   * Returns an executor for the partitions of {@code tree}, or null if it must execute
   * unpartitioned.
   *
   * @param isUnordered whether rows may be returned in the order in which the partitions produce
   *     them
   */
  static @Nullable PartitionExecutor of(
      QueryExecutor queryExecutor,
      Rel tree,
      String site,
      List<Column> outputs,
      boolean isUnordered) {
    SiteConnections connections = queryExecutor.getConnections();
    SiteSession session = connections.getSession(site);
    for (int workerCount = session.maxLanes(); workerCount > 1; workerCount = session.maxLanes()) {
      SiteProfile staging = connections.getProfile(SiteProfile.STAGING);
      PartitionedScanPlan partitionPlan =
          PartitionedScanPlan.of(
              tree,
              outputs,
              queryExecutor.createEstimator(),
              connections.getProfile(site),
              staging,
              workerCount);
      if (partitionPlan == null || !(isUnordered || partitionPlan.hasFinalStage())) {
        return null;
      } else if (session.lanes().size() == workerCount) {
        return new PartitionExecutor(queryExecutor, site, partitionPlan);
      }
    }
    return null;
  }

  RowStream readRows(List<Column> outputs, double estimatedRowCount) {
    PlanExplainer explainer = queryExecutor.getExplainer();
    if (explainer != null) {
      explainer.recordPartitionCount(site, workerSessions.size());
    }
    if (!partitionPlan.hasFinalStage()) {
      return startPartitions();
    }
    Scan stagedRows;
    try (CountingRowStream rows = new CountingRowStream(startPartitions(), 0)) {
      stagedRows =
          queryExecutor.loadWorkTable(
              rows, SiteProfile.STAGING, partitionPlan.getOutputColumns(), List.of());
      queryExecutor.recordMovement(site, SiteProfile.STAGING, rows);
    }
    return queryExecutor.readRows(
        partitionPlan.buildFinalStage(stagedRows), SiteProfile.STAGING, outputs, estimatedRowCount);
  }

  private RowStream startPartitions() {
    List<Supplier<RowStream>> partitionSources = new ArrayList<>();
    for (int i = 0; i < workerSessions.size(); i++) {
      SiteSession workerSession = workerSessions.get(i);
      Rel partition =
          i == 0
              ? partitionPlan.buildPartitionPlan(0, rows -> rows)
              : partitionPlan.buildPartitionPlan(i, rows -> copyToWorker(rows, workerSession));
      // A partition is expensive, so it is streamed: a buffered fetch that overflows is repeated.
      SiteSql sql =
          queryExecutor
              .generateSql(partition, site, partitionPlan.getOutputColumns())
              .withExpectedRows(Double.MAX_VALUE);
      partitionSources.add(() -> workerSession.streamQuery(sql));
    }
    return new PrefetchingRowStream(partitionSources, queryExecutor::cancelAfterFailure);
  }

  /**
   * Copies the rows of {@code rel} to {@code workerSession}, because only the first connection has
   * the statement's work tables.
   */
  private Scan copyToWorker(Rel rel, SiteSession workerSession) {
    try (RowStream rows =
        new PrefetchingRowStream(
            workerSessions
                .get(0)
                .streamQuery(queryExecutor.generateSql(rel, site, rel.getColumns())))) {
      return QueryExecutor.loadWorkTable(
          rows, workerSession, rel.getColumns(), partitionPlan.getJoinColumns(rel));
    }
  }
}
