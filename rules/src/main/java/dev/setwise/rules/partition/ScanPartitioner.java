package dev.setwise.rules.partition;

import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.KeyFilter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.cost.SelectivityEstimator;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.spi.SiteProfile;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Splits the rows of one input that a statement scans once into disjoint partitions that cover them
 * all.
 *
 * @param key the partitioning columns; empty if rows are not partitioned by value
 * @param scanCost the cost of reading the rows, in microseconds
 */
record ScanPartitioner(Rel rel, IntFunction<Rel> partition, List<Column> key, double scanCost) {
  /**
   * A temporary table is partitioned by its key modulo this number. A prime avoids regular patterns
   * in keys.
   */
  private static final long HASH_MODULUS = 61;

  /**
   * Finds the inputs that may drive a statement.
   *
   * @param joinColumns the columns in its join conditions
   * @param partitionCount the number of partitions
   */
  record CandidateFinder(
      SiteProfile site,
      CardinalityEstimator estimator,
      Set<Column> joinColumns,
      int partitionCount) {
    /**
     * Finds the candidates in {@code tree}. A site with hash joins chooses its own join order, and
     * scans a large table in parallel.
     */
    Stream<ScanPartitioner> findCandidates(Rel tree) {
      return Stream.concat(
          findCandidates(tree, !CostModel.supportsHashJoin(site)),
          PageRangePartitioner.findCandidates(tree, this));
    }

    /**
     * Finds the candidates in {@code rel}. Unless {@code isScannedOnce} guarantees that the site
     * scans it once, only rows that were sent to the site qualify.
     */
    private Stream<ScanPartitioner> findCandidates(Rel rel, boolean isScannedOnce) {
      if (rel instanceof Join join) {
        return switch (join.getJoinKind()) {
          case INNER ->
              IntStream.range(0, 2)
                  .boxed()
                  .flatMap(side -> findInnerJoinCandidates(join, side, isScannedOnce));
          case LEFT, ANTI -> findCandidates(join.getLeft(), isScannedOnce);
          case SEMI -> findCandidates(join.getLeft(), isScannedOnce && !mayDriveFromSubquery(join));
          case FULL -> Stream.empty();
        };
      } else if (rel instanceof BufferedValues bufferedValues) {
        return Stream.ofNullable(
            bufferedValues.countRows() < partitionCount
                ? null
                : partitionBufferedValues(bufferedValues));
      } else if (rel instanceof Scan scan) {
        return Stream.ofNullable(
            scan.getTableProfile().isWorkTable()
                ? partitionTempTable(scan)
                : isScannedOnce ? partitionTable(scan) : null);
      } else if (rel instanceof KeyFilter keyFilter
          && KeyPushdownTarget.of(keyFilter.getChild(), keyFilter.getKeyColumns()).findIndex()
              != null) {
        return Stream.ofNullable(
            keyFilter.getKeyBatch().getRowCount() < partitionCount
                ? null
                : partitionKeyFilter(keyFilter));
      }
      boolean usesIndex =
          rel instanceof Filter filter
              && filter.getChild() instanceof Scan scan
              && !SelectivityEstimator.findSargablePredicates(filter.getConditions(), scan)
                  .isEmpty();
      return usesIndex || rel.getChildren().size() != 1
          ? Stream.empty()
          : findCandidates(rel.getChild(), isScannedOnce);
    }

    /** An input without an index on the join key is scanned once, wherever the site joins it. */
    private Stream<ScanPartitioner> findInnerJoinCandidates(
        Join join, int side, boolean isScannedOnce) {
      boolean isSideScannedOnce =
          isScannedOnce
              && (join.getLeadingInput() == side
                  || !KeyPushdownTarget.hasIndexOnJoinKey(join, side));
      return isSideScannedOnce || join.getLeadingInput() != 1 - side
          ? findCandidates(join.getChild(side), isSideScannedOnce)
          : Stream.empty();
    }

    /**
     * Returns whether the subquery of a semi-join has fewer rows than the outer input, and can
     * probe an index on it.
     */
    private boolean mayDriveFromSubquery(Join join) {
      return KeyPushdownTarget.hasIndexOnJoinKey(join, 0)
          && estimator.getEstimate(join.getRight()).rowCount()
              < estimator.getEstimate(join.getLeft()).rowCount();
    }

    private ScanPartitioner partitionBufferedValues(BufferedValues bufferedValues) {
      List<Column> columns = bufferedValues.getColumns();
      return new ScanPartitioner(
          bufferedValues,
          i ->
              new BufferedValues(
                  columns, List.of(sliceBatches(bufferedValues.getBatches(), columns, i))),
          List.of(),
          0);
    }

    private ScanPartitioner partitionKeyFilter(KeyFilter keyFilter) {
      int size = keyFilter.getKeyBatch().getRowCount();
      double scanCost =
          CostModel.estimateBindCost(site, size, keyFilter.getKeyColumns().size(), 0)
              + CostModel.estimateKeyedAccessCost(
                  site,
                  keyFilter.getChild(),
                  true,
                  size,
                  estimator.getEstimate(keyFilter).rowCount());
      return new ScanPartitioner(
          keyFilter,
          i ->
              new KeyFilter(
                  keyFilter.getChild(),
                  keyFilter.getKeyColumns(),
                  sliceBatches(List.of(keyFilter.getKeyBatch()), keyFilter.getKeyColumns(), i)),
          keyFilter.getKeyColumns(),
          scanCost);
    }

    /**
     * Returns one contiguous slice of {@code batches}. Adjacent rows stay in one partition, because
     * they may be adjacent in an index too.
     */
    private RowBatch sliceBatches(List<RowBatch> batches, List<Column> columns, int index) {
      long size = batches.stream().mapToLong(RowBatch::getRowCount).sum();
      RowBatch partition = new RowBatch(Column.getTypes(columns));
      long rowIndex = 0;
      for (RowBatch batch : batches) {
        for (int row = 0; row < batch.getRowCount(); row++) {
          if (rowIndex++ * partitionCount / size == index) {
            partition.appendRow(batch.getRow(row));
          }
        }
      }
      return partition;
    }

    private @Nullable ScanPartitioner partitionTempTable(Scan scan) {
      for (Column column : scan.getColumns()) {
        if (joinColumns.contains(column) && column.type().kind().isInteger()) {
          Expr remainder =
              Call.of(
                  "%",
                  DataType.BIGINT,
                  Exprs.buildCast(column, DataType.BIGINT),
                  Literal.of(HASH_MODULUS));
          Expr value = Call.of(Call.COALESCE, DataType.BIGINT, remainder, Literal.of(0));
          return new ScanPartitioner(
              scan,
              i -> new Filter(scan, buildRangePredicates(value, 0, HASH_MODULUS, i)),
              List.of(column),
              0);
        }
      }
      return null;
    }

    /**
     * Partitions a table by primary key range. Returns null if an index-only scan may answer the
     * query.
     */
    private @Nullable ScanPartitioner partitionTable(Scan scan) {
      List<IndexProfile> indexes = scan.getTableProfile().indexes();
      List<String> indexedColumns =
          indexes.stream().flatMap(index -> index.columns().stream()).toList();
      ColumnProfile key =
          indexes.stream()
              .filter(IndexProfile::primary)
              .flatMap(index ->
                  scan.getTableProfile().columns().stream()
                      .filter(column -> column.name().equals(index.columns().get(0))))
              .findFirst()
              .orElse(null);
      if (key == null
          || !key.type().kind().isInteger()
          || !(key.high() > key.low())
          || scan.getSourceColumns().values().stream()
              .allMatch(c -> indexedColumns.contains(c.name()))) {
        return null;
      }
      Column column =
          scan.getColumns().stream()
              .filter(candidate -> scan.getSourceColumn(candidate).name().equals(key.name()))
              .findFirst()
              .orElseGet(() -> new Column(key.name(), key.type()));
      Map<Column, ColumnProfile> sources = new LinkedHashMap<>(scan.getSourceColumns());
      sources.putIfAbsent(column, key);
      Scan scanWithKey = new Scan(scan.getTableProfile(), scan.getLabel(), sources, null);
      return new ScanPartitioner(
          scan,
          i -> new Filter(scanWithKey, buildRangePredicates(column, key.low(), key.high(), i)),
          List.of(column),
          CostModel.estimateScanCost(site, scan.getTableProfile().rows()));
    }

    /**
     * Builds the range predicates of one partition. The first and last ranges are unbounded, so
     * that stale statistics lose no row.
     */
    private List<Expr> buildRangePredicates(Expr value, double low, double high, int index) {
      IntFunction<Expr> lowerBound =
          i -> new Literal(value.type(), (long) (low + (high - low) * i / partitionCount));
      List<Expr> predicates = new ArrayList<>();
      if (index > 0) {
        predicates.add(Call.ofPredicate(">=", value, lowerBound.apply(index)));
      }
      if (index + 1 < partitionCount) {
        predicates.add(Call.ofPredicate("<", value, lowerBound.apply(index + 1)));
      }
      return predicates;
    }
  }
}
