package dev.setwise.rules.join;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.physical.JoinDecisionNode;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.spi.SiteProfile;
import java.util.stream.IntStream;

/**
 * Summarizes the tables that one statement joins. A site that prefers index nested-loop joins to
 * hash joins orders these tables itself, and this type estimates the cost of its misordering them.
 *
 * @param tempTableRows the row count of the largest temporary table
 * @param unindexedJoinRows the largest count of stored rows that join a temporary table on an
 *     unindexed key
 */
record StatementJoinSummary(int tableCount, double tempTableRows, double unindexedJoinRows) {
  /** The row count up to which a temporary table is safely placed first in the join order. */
  private static final double SMALL_TEMP_TABLE_ROWS = 50;

  /**
   * The table count above which a join is expected to cost {@code POOR_ORDER_PENALTY} more than its
   * optimum.
   */
  private static final int MAX_WELL_ORDERED_TABLES = 3;

  private static final double POOR_ORDER_PENALTY = 0.5;

  private static final StatementJoinSummary EMPTY = new StatementJoinSummary(0, 0, 0);

  static StatementJoinSummary ofTempTable(double rowCount) {
    return new StatementJoinSummary(1, rowCount, 0);
  }

  /** Summarizes the root statement of {@code tree}, whose sites are already selected. */
  static StatementJoinSummary of(Rel tree) {
    return switch (tree) {
      case Transfer transfer -> ofTempTable(transfer.getRoute().estimatedRowCount());
      case Scan scan ->
          new StatementJoinSummary(
              1, scan.getTableProfile().isWorkTable() ? scan.getTableProfile().rows() : 0, 0);
      case JoinDecisionNode choice
          when choice.getPendingAlternative() instanceof JoinAlternative alternative ->
          ofJoin(choice.getChild(), alternative);
      default ->
          tree.getChildren().stream()
              .map(StatementJoinSummary::of)
              .reduce(EMPTY, StatementJoinSummary::combineWith);
    };
  }

  private static StatementJoinSummary ofJoin(Rel join, JoinAlternative alternative) {
    if (alternative.method() == JoinAlternative.TransferMethod.KEY_LIST) {
      return of(join.getChild(1 - alternative.drivingSide()));
    }
    StatementJoinSummary summary = EMPTY;
    for (int side = 0; side < 2; side++) {
      double rowCount = alternative.joinContext().getInput(side).getRowCount();
      boolean isUnindexed = rowCount > SMALL_TEMP_TABLE_ROWS && !alternative.joinCost().indexed();
      summary =
          summary.combineWith(
              alternative.isRemoteInput(side)
                  ? new StatementJoinSummary(
                      1,
                      rowCount,
                      isUnindexed ? alternative.joinContext().getInput(1 - side).getRowCount() : 0)
                  : of(join.getChild(side)));
    }
    return summary;
  }

  /**
   * Returns whether {@code site} would materialize the groups of {@code tree} and probe them for
   * each joined row.
   */
  static boolean probesMaterializedGroups(SiteProfile site, Rel tree) {
    return !CostModel.supportsHashJoin(site) && hasGroupBy(tree);
  }

  /** Returns whether the root statement of {@code tree} reads a temporary table. */
  static boolean hasTempTable(Rel tree) {
    return switch (tree) {
      case Transfer transfer -> !transfer.getRoute().bound();
      case Scan scan -> scan.getTableProfile().isWorkTable();
      case JoinDecisionNode choice
          when choice.getPendingAlternative() instanceof JoinAlternative alternative ->
          alternative.method() == JoinAlternative.TransferMethod.ROWS_LOADED
              || IntStream.range(0, 2)
                  .anyMatch(side ->
                      !alternative.isRemoteInput(side)
                          && hasTempTable(tree.getChild().getChild(side)));
      default -> tree.getChildren().stream().anyMatch(StatementJoinSummary::hasTempTable);
    };
  }

  static boolean hasGroupBy(Rel tree) {
    return tree.anyMatch(
        rel -> rel instanceof Aggregate aggregate && !aggregate.getGroupColumns().isEmpty());
  }

  private StatementJoinSummary combineWith(StatementJoinSummary other) {
    return new StatementJoinSummary(
        tableCount + other.tableCount,
        Math.max(tempTableRows, other.tempTableRows),
        Math.max(unindexedJoinRows, other.unindexedJoinRows));
  }

  /**
   * Estimates the extra cost of a poor join order when joining with {@code other}. If neither of
   * two temporary tables has an index, the site may compute their cross product. It also joins last
   * a temporary table that probes no index, and so looks up rows in the other tables that it then
   * discards.
   *
   * @param joinCost the cost of both inputs and of their optimally ordered join
   */
  double estimateJoinOrderPenalty(SiteProfile site, StatementJoinSummary other, double joinCost) {
    boolean exceedsTableLimit =
        tableCount + other.tableCount > MAX_WELL_ORDERED_TABLES
            && Math.max(tableCount, other.tableCount) <= MAX_WELL_ORDERED_TABLES;
    double wastedLookups =
        tempTableRows * other.tempTableRows / 2 + unindexedJoinRows + other.unindexedJoinRows;
    return CostModel.estimateIndexLookupCost(site, wastedLookups, 0)
        + (exceedsTableLimit ? joinCost * POOR_ORDER_PENALTY : 0);
  }
}
