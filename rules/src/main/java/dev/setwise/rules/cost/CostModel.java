package dev.setwise.rules.cost;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.spi.SiteProfile;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Estimates execution time, in microseconds, from each site's measured cost constants. */
public final class CostModel {
  /** The cost of preparing and starting one statement, excluding the round trip. */
  private static final double STATEMENT_COST = 100;

  /** The cost of transferring one byte over loopback. */
  private static final double LOOPBACK_BYTE_COST = 0.001;

  /**
   * The cost of transferring one byte at 1 Gbit/s, which is assumed if the round-trip time
   * indicates a network.
   */
  private static final double NETWORK_BYTE_COST = 0.008;

  /**
   * The cost of binding one array element. {@code SCALAR_BIND_COST} is that of a scalar parameter.
   */
  private static final double ARRAY_BIND_COST = 0.5;

  private static final double SCALAR_BIND_COST = 1.5;

  /**
   * The cost of each additional row of an index lookup with random access, as a fraction of the
   * lookup. {@code SEQUENTIAL_ROW_FACTOR} applies to adjacent rows.
   */
  private static final double RANDOM_ROW_FACTOR = 0.7;

  private static final double SEQUENTIAL_ROW_FACTOR = 0.07;

  private static final double MIN_CLUSTERED_CORRELATION = 0.5;

  /**
   * The group count above which a database's hash table exceeds the CPU caches and the per-row cost
   * rises.
   */
  private static final double CACHE_RESIDENT_GROUPS = 20_000;

  private static final double MAX_CACHE_MISS_FACTOR = 8;

  /**
   * The number of group key bytes that cost as much as one row, at a site that groups in a
   * temporary table.
   */
  private static final double GROUP_KEY_BYTES_PER_ROW_COST = 4;

  /**
   * The fraction of the faster of reading and loading that overlaps with the other, beyond the
   * buffered rows.
   */
  private static final double PIPELINE_OVERLAP = 0.6;

  /**
   * The maximum number of rows that a transfer buffers in memory and counts. Larger results are
   * streamed.
   */
  public static final int MAX_BUFFERED_ROWS = 50_000;

  /**
   * A site with hash joins still chooses an index lookup that costs up to this multiple of a full
   * scan.
   */
  private static final double INDEX_PREFERENCE_FACTOR = 3;

  /** The cost of aggregating one row of a window frame, as a fraction of hashing it. */
  private static final double RESCAN_ROW_FACTOR = 0.2;

  private CostModel() {}

  private static double getByteCost(SiteProfile site) {
    return site.costs().roundTrip() > 0.5 ? NETWORK_BYTE_COST : LOOPBACK_BYTE_COST;
  }

  public static double estimateStatementCost(SiteProfile site) {
    return site.isFileSite() ? 0 : site.costs().roundTrip() * 1000 + STATEMENT_COST;
  }

  /** Estimates the cost of executing a statement and fetching its rows. */
  public static double estimateReadCost(
      SiteProfile site, double rowCount, int columnCount, double rowWidth) {
    return estimateStatementCost(site)
        + estimateValueReadCost(site, rowCount, columnCount)
        + rowCount * rowWidth * getByteCost(site);
  }

  /** Estimates the cost of encoding and decoding a result's values, apart from their bytes. */
  public static double estimateValueReadCost(SiteProfile site, double rowCount, int columnCount) {
    return rowCount * (columnCount + 1) * site.costs().readValue();
  }

  /** Estimates the cost of creating and loading a temporary table. */
  public static double estimateLoadCost(
      SiteProfile site, double rowCount, int columnCount, double rowWidth) {
    double roundTripCost =
        site.name().equals(SiteProfile.STAGING) ? 0 : 3 * estimateStatementCost(site);
    return site.costs().tempTable()
        + roundTripCost
        + rowCount * ((columnCount + 1) * site.costs().loadValue() + rowWidth * getByteCost(site));
  }

  /**
   * Estimates the cost of reading rows at {@code sourceSite} and loading them at {@code
   * targetSite}. The two are pipelined for large results.
   */
  public static double estimateTransferCost(
      SiteProfile sourceSite,
      SiteProfile targetSite,
      double rowCount,
      int columnCount,
      double rowWidth) {
    double readCost = estimateReadCost(sourceSite, rowCount, columnCount, rowWidth);
    double loadCost = estimateLoadCost(targetSite, rowCount, columnCount, rowWidth);
    return readCost
        + loadCost
        - PIPELINE_OVERLAP
            * Math.min(readCost, loadCost)
            * Math.max(0, 1 - MAX_BUFFERED_ROWS / rowCount);
  }

  /**
   * Estimates the part of the cost of a keyed access to {@code tree} that is proportional to {@code
   * keyCount}. It is negative if the site prefers a full scan, because each partition of the keys
   * repeats that scan.
   */
  public static double estimateKeyedAccessCost(
      SiteProfile site, Rel tree, boolean indexed, double keyCount, double rowCount) {
    double tableRowCount = countTableRows(tree);
    if (!indexed && !supportsHashJoin(site)) {
      // The repeated scans compete for the same processors.
      return estimateJoinCost(site, true, keyCount, 0, rowCount)
          - estimateScanCost(site, tableRowCount);
    }
    double fullScanCost =
        estimateScanCost(site, tableRowCount) + estimateJoinCost(site, true, tableRowCount, 0, 0);
    double lookupCost = estimateIndexLookupCost(site, keyCount, rowCount);
    boolean usesIndex =
        !supportsHashJoin(site) || (indexed && lookupCost < INDEX_PREFERENCE_FACTOR * fullScanCost);
    return usesIndex
        ? lookupCost
        : estimateJoinCost(site, true, keyCount, 0, rowCount) - fullScanCost / 2;
  }

  /** Returns the total row count of the tables that {@code tree} scans. */
  public static double countTableRows(Rel tree) {
    return tree instanceof Scan scan
        ? scan.getTableProfile().rows()
        : tree.getChildren().stream().mapToDouble(CostModel::countTableRows).sum();
  }

  /** Estimates the cost of binding rows as statement parameters. */
  public static double estimateBindCost(
      SiteProfile site, double rowCount, int columnCount, double rowWidth) {
    boolean bindsArrays =
        !site.isFileSite() && site.requireDialect().hasFeature(Dialect.Feature.BOUND_ROWS);
    return rowCount
        * (columnCount * (bindsArrays ? ARRAY_BIND_COST : SCALAR_BIND_COST)
            + rowWidth * getByteCost(site));
  }

  public static double estimateScanCost(SiteProfile site, double rowCount) {
    return rowCount * site.costs().scanRow();
  }

  /** Estimates the cost of index lookups with random row access. */
  public static double estimateIndexLookupCost(SiteProfile site, double keyCount, double rowCount) {
    return (keyCount + Math.max(0, rowCount - keyCount) * RANDOM_ROW_FACTOR) * site.costs().probe();
  }

  /** Estimates the cost of looking up rows of {@code scan} through {@code index}. */
  public static double estimateIndexLookupCost(
      SiteProfile site, Scan scan, IndexProfile index, double keyCount, double rowCount) {
    return isCoveringOrClustered(scan, index)
        ? (keyCount + Math.max(0, rowCount - keyCount) * SEQUENTIAL_ROW_FACTOR)
            * site.costs().probe()
        : estimateIndexLookupCost(site, keyCount, rowCount);
  }

  /**
   * Returns whether {@code index} covers {@code scan}, or the table is likely to be clustered by
   * it.
   */
  private static boolean isCoveringOrClustered(Scan scan, IndexProfile index) {
    return (index.primary() && !isUnclustered(scan, index)) || isCovering(scan, index);
  }

  /** Returns whether {@code index} has every column that {@code scan} reads. */
  public static boolean isCovering(Scan scan, IndexProfile index) {
    return scan.getSourceColumns().values().stream()
        .allMatch(column -> index.columns().contains(column.name()));
  }

  /**
   * Returns whether statistics show that {@code index} fetches the rows of {@code scan} in random
   * order.
   */
  public static boolean isUnclustered(Scan scan, IndexProfile index) {
    for (ColumnProfile column : scan.getSourceColumns().values()) {
      if (column.name().equals(index.columns().getFirst()) && column.distribution() != null) {
        return Math.abs(column.distribution().correlation()) < MIN_CLUSTERED_CORRELATION
            && !isCovering(scan, index);
      }
    }
    return false;
  }

  /**
   * Estimates the cost of reading {@code fraction} of a table in the order of {@code sort} through
   * an index. Returns infinity if no index has that order.
   */
  public static double estimateOrderedScanCost(
      SiteProfile site, Sort sort, Rel input, double fraction) {
    List<Column> key = SortKey.getColumns(sort.getSortKeys());
    Scan scan = findBaseScan(input);
    if (scan != null && !key.isEmpty() && scan.getColumnSet().containsAll(key)) {
      List<String> names = key.stream().map(column -> scan.getSourceColumn(column).name()).toList();
      for (IndexProfile index : scan.getTableProfile().indexes()) {
        if (Collections.indexOfSubList(index.columns(), names) == 0) {
          return estimateIndexLookupCost(
              site, scan, index, 1, scan.getTableProfile().rows() * fraction);
        }
      }
    }
    return Double.POSITIVE_INFINITY;
  }

  /**
   * Returns the scan under a chain of filters and projections, or null if {@code rel} has another
   * form.
   */
  private static @Nullable Scan findBaseScan(Rel rel) {
    if (rel instanceof Filter || rel instanceof Project) {
      return findBaseScan(rel.getChild());
    }
    return rel instanceof Scan scan ? scan : null;
  }

  /** Returns whether {@code site} prefers a hash join to index lookups for many keys. */
  public static boolean supportsHashJoin(SiteProfile site) {
    return !site.isFileSite() && site.requireDialect().hasFeature(Dialect.Feature.HASH_JOIN);
  }

  /** Estimates the cost of a hash join, or of a nested-loop join if there is no join key. */
  public static double estimateJoinCost(
      SiteProfile site,
      boolean isEquiJoin,
      double leftRowCount,
      double rightRowCount,
      double outputRowCount) {
    double rowOperations =
        isEquiJoin
            ? Math.max(leftRowCount, rightRowCount) / 2 + Math.min(leftRowCount, rightRowCount)
            : leftRowCount * rightRowCount / 4;
    return (rowOperations + outputRowCount / 2) * site.costs().hashRow();
  }

  /** Estimates the cost of an operator other than a join or a scan, excluding its inputs. */
  public static double estimateOperatorCost(
      SiteProfile site, Rel rel, double inputRowCount, CardinalityEstimate result) {
    double hashRowCost = site.costs().hashRow();
    double outputRowCount = result.rowCount();
    return switch (rel) {
      case Aggregate aggregate -> {
        double groupingCost = estimateGroupingCost(site, aggregate, result);
        boolean sortsInput =
            aggregate.getCalls().values().stream().anyMatch(call -> !call.order().isEmpty());
        // A streaming aggregate over sorted input does not store its groups.
        yield inputRowCount * (groupingCost + 0.25 * aggregate.getCalls().size() * hashRowCost)
            + (groupingCost == 0 ? 0 : outputRowCount * 2 * hashRowCost)
            + (sortsInput ? estimateGroupedSortCost(site, inputRowCount) : 0);
      }
      case Window window ->
          estimateGroupedSortCost(site, inputRowCount)
              + inputRowCount
                  * countRescannedRows(site, window, result)
                  * RESCAN_ROW_FACTOR
                  * hashRowCost;
      case Sort sort when !sort.getSortKeys().isEmpty() ->
          inputRowCount * hashRowCost * Math.max(0.3, Math.log(outputRowCount + 1) / 6);
      case Values constants ->
          estimateBindCost(site, constants.getTuples().size(), rel.getColumns().size(), 0);
      default -> {
        double callCount =
            (double) rel.getExpressions().stream().filter(Call.class::isInstance).count();
        // Each conjunct of a filter is assumed to halve the rows that the next one evaluates.
        yield estimateScanCost(site, inputRowCount)
            * (rel instanceof Filter ? 1 - Math.pow(0.5, callCount) : callCount)
            / 2;
      }
    };
  }

  /**
   * Estimates the cost of sorting rows within their groups or partitions, and reading them back.
   */
  private static double estimateGroupedSortCost(SiteProfile site, double rowCount) {
    return rowCount * site.costs().hashRow() * Math.max(3, Math.log(rowCount + 1) / 2);
  }

  /** Estimates the frame rows that {@code site} aggregates for each row of {@code window}. */
  private static double countRescannedRows(
      SiteProfile site, Window window, CardinalityEstimate rows) {
    return window.getCalls().values().stream()
        .filter(call -> FunctionResolver.isAggregate(call.function().name()))
        .filter(site.requireDialect()::rescansFrame)
        .mapToDouble(call -> estimateFrameRowCount(call, rows))
        .sum();
  }

  /** The values of a RANGE frame's key are assumed to be consecutive. */
  private static double estimateFrameRowCount(WindowCall call, CardinalityEstimate rows) {
    double partitionRowCount = rows.rowCount() / rows.estimateDistinctCount(call.partition());
    WindowCall.Frame frame = call.frame();
    if (frame == null) {
      return partitionRowCount;
    }
    double rowsPerStep =
        frame.unit().equals("ROWS")
            ? 1
            : Math.max(
                1,
                partitionRowCount / rows.estimateDistinctCount(SortKey.getColumns(call.order())));
    return Math.min(
        partitionRowCount, (countSteps(frame.start()) + countSteps(frame.end()) + 1) * rowsPerStep);
  }

  /** Returns the distance of {@code bound} from the current row, or infinity if it is unknown. */
  private static double countSteps(WindowCall.Bound bound) {
    if (bound.offset() instanceof Literal literal && literal.value() instanceof Number offset) {
      return offset.doubleValue();
    }
    return bound.keywords().equals("CURRENT ROW") ? 0 : Double.POSITIVE_INFINITY;
  }

  /** Estimates the cost of finding the group of one row. */
  private static double estimateGroupingCost(
      SiteProfile site, Aggregate aggregate, CardinalityEstimate groups) {
    double hashRowCost = site.costs().hashRow();
    if (aggregate.getGroupColumns().isEmpty()) {
      return 0;
    } else if (site.name().equals(SiteProfile.STAGING)) {
      return hashRowCost / 2;
    }
    double cacheMissFactor =
        Math.min(MAX_CACHE_MISS_FACTOR, Math.max(1, groups.rowCount() / CACHE_RESIDENT_GROUPS));
    if (supportsHashJoin(site)) {
      return hashRowCost / 2 * cacheMissFactor;
    }
    // A site without hash joins scans any index that is ordered by the grouping key, even with
    // random row access.
    Scan scan = findBaseScan(aggregate.getChild());
    if (scan != null && scan.getColumnSet().containsAll(aggregate.getGroupColumns())) {
      List<String> names =
          aggregate.getGroupColumns().stream()
              .map(column -> scan.getSourceColumn(column).name())
              .toList();
      IndexProfile index = KeyPushdownTarget.findIndex(scan, aggregate.getGroupColumns());
      if (index != null && index.columns().containsAll(names)) {
        return isCoveringOrClustered(scan, index) ? 0 : RANDOM_ROW_FACTOR * site.costs().probe();
      }
    }
    return hashRowCost
        * Math.max(
            cacheMissFactor / 2,
            groups.estimateRowWidth(aggregate.getGroupColumns()) / GROUP_KEY_BYTES_PER_ROW_COST
                - 2);
  }
}
