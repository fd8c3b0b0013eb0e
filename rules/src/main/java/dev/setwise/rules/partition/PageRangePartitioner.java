package dev.setwise.rules.partition;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.KeyFilter;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.rules.cost.CardinalityEstimate;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.cost.KeyDomainEstimator;
import dev.setwise.rules.cost.SelectivityEstimator;
import dev.setwise.rules.physical.KeyPushdownTarget;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Partitions a table that a site with hash joins scans in full into ranges of its pages. */
final class PageRangePartitioner {
  /**
   * The cost for a new worker process to map one cached page, which a pooled connection has mapped.
   */
  private static final double PAGE_MAPPING_MICROS = 1.2;

  private static final double WORKER_STARTUP_MICROS = 6000;

  /** The largest size of a statement's other tables, relative to the partitioned one. */
  private static final double MAX_REPEATED_ROW_FRACTION = 0.06;

  /** A site may choose index lookups that cost up to this multiple of a scan. */
  private static final double INDEX_PREFERENCE_FACTOR = 2;

  private PageRangePartitioner() {}

  /**
   * Finds the tables of {@code rel} that can be partitioned, and that no index is likely to serve.
   */
  static Stream<ScanPartitioner> findCandidates(Rel rel, ScanPartitioner.CandidateFinder finder) {
    return switch (rel) {
      case Scan scan -> Stream.ofNullable(partitionTable(scan, finder));
      case Join join ->
          IntStream.range(0, 2)
              .filter(side -> join.getJoinKind() != Join.JoinKind.FULL)
              .filter(side -> side == 0 || join.getJoinKind() == Join.JoinKind.INNER)
              .boxed()
              .flatMap(side ->
                  findCandidates(join.getChild(side), finder)
                      .filter(candidate -> !maySearchIndex(join, side, candidate.rel(), finder)));
      case KeyFilter filter ->
          KeyPushdownTarget.of(filter.getChild(), filter.getKeyColumns()).findIndex() == null
              ? findCandidates(filter.getChild(), finder)
              : Stream.empty();
      case Filter filter ->
          findCandidates(filter.getChild(), finder)
              .filter(candidate ->
                  SelectivityEstimator.findSargablePredicates(
                          filter.getConditions(), (Scan) candidate.rel())
                      .isEmpty());
      default ->
          rel.getChildren().size() == 1 ? findCandidates(rel.getChild(), finder) : Stream.empty();
    };
  }

  /**
   * Returns whether the site may read {@code table}, in input {@code side}, through the join key.
   */
  private static boolean maySearchIndex(
      Join join, int side, Rel table, ScanPartitioner.CandidateFinder finder) {
    JoinKeys keys = JoinKeys.of(join);
    List<Expr> key = side == 0 ? keys.left() : keys.right();
    List<Expr> driverKey = side == 0 ? keys.right() : keys.left();
    if (join.getJoinKind() == Join.JoinKind.LEFT || join.getJoinKind() == Join.JoinKind.ANTI) {
      return false;
    }
    for (int i = 0; i < key.size(); i++) {
      KeyPushdownTarget path =
          key.get(i) instanceof Column column
              ? KeyPushdownTarget.of(join.getChild(side), List.of(column))
              : null;
      IndexProfile index = path != null && path.target().equals(table) ? path.findIndex() : null;
      if (index != null && table instanceof Scan scan) {
        CardinalityEstimate driver = finder.estimator().getEstimate(join.getChild(1 - side));
        CardinalityEstimate input = finder.estimator().getEstimate(join.getChild(side));
        double tableRowCount = scan.getTableProfile().rows();
        double matchedRowCount =
            tableRowCount
                * driver.rowCount()
                / KeyDomainEstimator.estimateKeyDomain(
                    new JoinKeys(key, driverKey, List.of()), input, driver);
        double scanCost =
            CostModel.estimateScanCost(finder.site(), tableRowCount)
                + CostModel.estimateJoinCost(finder.site(), true, tableRowCount, 0, 0);
        return CostModel.estimateIndexLookupCost(
                finder.site(), scan, index, driver.rowCount(), matchedRowCount)
            < INDEX_PREFERENCE_FACTOR * scanCost;
      }
    }
    return false;
  }

  private static @Nullable ScanPartitioner partitionTable(
      Scan scan, ScanPartitioner.CandidateFinder finder) {
    TableProfile table = scan.getTableProfile();
    long pageCount = getTrait(table, ColumnProfile.PAGE_COUNT);
    if (pageCount == 0
        || table.indexes().stream().anyMatch(index -> CostModel.isCovering(scan, index))) {
      return null;
    }
    int partitionCount = finder.partitionCount();
    IntFunction<Rel> partition =
        i -> {
          // The last range is unbounded, so that a stale page count loses no row.
          long endPage =
              i + 1 < partitionCount ? pageCount * (i + 1) / partitionCount : Long.MAX_VALUE;
          String reference =
              finder
                  .site()
                  .requireDialect()
                  .writePageRange(table, pageCount * i / partitionCount, endPage);
          return new Scan(
              table.withReference(reference), scan.getLabel(), scan.getSourceColumns(), null);
        };
    return new ScanPartitioner(
        scan, partition, List.of(), CostModel.estimateScanCost(finder.site(), table.rows()));
  }

  /**
   * Estimates the time that partitioning {@code driver} saves over the site's own parallel scan. It
   * saves none if the site would use more processes, or if each partition would repeat much work.
   */
  static double estimateSavingOverParallelScan(Rel tree, Rel driver, int partitionCount) {
    if (!(driver instanceof Scan scan)) {
      return 0;
    }
    TableProfile table = scan.getTableProfile();
    double repeatedRowCount = CostModel.countTableRows(tree) - table.rows();
    return getTrait(table, ColumnProfile.SCAN_PROCESS_COUNT) > partitionCount
            || repeatedRowCount > MAX_REPEATED_ROW_FRACTION * table.rows()
        ? 0
        : WORKER_STARTUP_MICROS
            + PAGE_MAPPING_MICROS
                * (double) getTrait(table, ColumnProfile.PAGE_COUNT)
                / partitionCount;
  }

  /** Returns whether {@code driver} is a table whose site has parallel scans disabled. */
  static boolean isScannedSerially(Rel driver) {
    return driver instanceof Scan scan
        && getTrait(scan.getTableProfile(), ColumnProfile.SCAN_PROCESS_COUNT) == 1;
  }

  private static long getTrait(TableProfile table, String name) {
    return table.columns().isEmpty()
        ? 0
        : Long.parseLong(table.columns().getFirst().traits().getOrDefault(name, "0"));
  }
}
