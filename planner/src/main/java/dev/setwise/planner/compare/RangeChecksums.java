package dev.setwise.planner.compare;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.dml.ExecutionContext;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Compares two relations by the row count and checksum of each key range. Both are aggregates that
 * run at the relation's site, so one row moves for each range.
 *
 * <p>Ranges with equal checksums hold equal rows. The converse does not hold, because two engines
 * may print one value differently, so the caller must compare the rows of a differing range.
 */
public final class RangeChecksums {
  private static final DataType CHECKSUM_SUM = DataType.ofDecimal(DataType.MAX_DECIMAL_DIGITS, 0);

  /**
   * One relation of a comparison.
   *
   * @param key the value that assigns a row to a range
   * @param values the compared values, in the same order on both sides
   */
  public record ComparisonInput(Rel rows, Expr key, List<Expr> values) {}

  /**
   * The result of {@link #compareRanges}.
   *
   * @param usedRangeCount the approximate number of ranges in which either side has rows
   */
  public record RangeComparison(
      RangePartitioning partitioning,
      SortedSet<Long> differingRanges,
      int usedRangeCount,
      long leftRowCount) {
    private static final int MAX_LISTED_RANGES = 10_000;

    /** Returns whether few enough ranges differ for a filter to save time. */
    public boolean isSelective() {
      return differingRanges.size() <= Math.min(usedRangeCount * 0.9, MAX_LISTED_RANGES);
    }

    /** Returns the predicate that {@code key} belongs to a differing range. */
    public Expr isInDifferingRange(Expr key) {
      return partitioning.buildIndexablePredicate(key, differingRanges);
    }
  }

  private record RangeSummary(long rowCount, BigInteger checksum) {}

  private RangeChecksums() {}

  /**
   * Returns the indexes of the ranges in which {@code source} has rows and {@code target} differs.
   */
  public static SortedSet<Long> findDifferingRanges(
      ExecutionContext executionContext, ComparisonInput source, ComparisonInput target) {
    Map<Long, RangeSummary> summaries = summarizeRanges(executionContext, source);
    if (!summaries.isEmpty()) {
      summarizeRanges(executionContext, target).forEach(summaries::remove);
    }
    return new TreeSet<>(summaries.keySet());
  }

  /** Returns the predicate that {@code key} is in a result of {@link #findDifferingRanges}. */
  public static Expr isInRanges(Expr key, Collection<Long> rangeIndexes) {
    return RangePartitioning.DEFAULT.buildPredicate(key, rangeIndexes);
  }

  /** Finds the ranges in which either side has a row that the other lacks. */
  public static RangeComparison compareRanges(
      ExecutionContext executionContext, ComparisonInput left, ComparisonInput right) {
    SummaryQuery leftQuery = new SummaryQuery(executionContext, left);
    SummaryQuery rightQuery = new SummaryQuery(executionContext, right);
    return compareRanges(leftQuery, rightQuery, SegmentChecksums.of(leftQuery, rightQuery));
  }

  /**
   * Returns the result of {@link #compareRanges}, or null if comparing all rows at the site {@code
   * destination} costs less.
   */
  public static @Nullable RangeComparison compareRangesIfCheaper(
      ExecutionContext executionContext,
      ComparisonInput left,
      ComparisonInput right,
      String destination) {
    // A small table is recognized without planning.
    if (!ChecksumCostModel.readsLargeTable(left.rows())
        || !ChecksumCostModel.readsLargeTable(right.rows())) {
      return null;
    }
    SummaryQuery leftQuery = new SummaryQuery(executionContext, left);
    SummaryQuery rightQuery = new SummaryQuery(executionContext, right);
    double costRatio =
        ChecksumCostModel.estimateCostRatio(executionContext, leftQuery, rightQuery, destination);
    // Only the key's bounds show whether segments apply, and reading them takes a statement.
    SegmentChecksums segments =
        costRatio * ChecksumCostModel.SEGMENT_COST_FACTOR < 1
            ? SegmentChecksums.of(leftQuery, rightQuery)
            : null;
    return segments != null || costRatio < 1
        ? compareRanges(leftQuery, rightQuery, segments)
        : null;
  }

  private static RangeComparison compareRanges(
      SummaryQuery leftQuery, SummaryQuery rightQuery, @Nullable SegmentChecksums segments) {
    RangePartitioning partitioning =
        RangePartitioning.forRowCount(leftQuery.getEstimatedRowCount());
    EqualSegments equalSegments =
        segments == null ? EqualSegments.NONE : segments.findEqualSegments();
    List<List<List<@Nullable Object>>> results =
        leftQuery
            .excludeSegments(equalSegments)
            .readConcurrently(
                rightQuery.excludeSegments(equalSegments),
                query -> query.prepareReader(partitioning));
    Map<Long, RangeSummary> leftRanges = indexSummaries(results.getFirst());
    Map<Long, RangeSummary> rightRanges = indexSummaries(results.getLast());
    SortedSet<Long> differingRanges = new TreeSet<>(leftRanges.keySet());
    differingRanges.addAll(rightRanges.keySet());
    long equalRowCount = equalSegments.countRows();
    int usedRangeCount =
        (int)
            Math.min(
                partitioning.rangeCount(),
                differingRanges.size() + equalRowCount / partitioning.keysPerBlock());
    differingRanges.removeIf(
        index -> Objects.equals(leftRanges.get(index), rightRanges.get(index)));
    return new RangeComparison(
        partitioning,
        differingRanges,
        usedRangeCount,
        equalRowCount + leftRanges.values().stream().mapToLong(RangeSummary::rowCount).sum());
  }

  /**
   * Returns the value that assigns a row with these {@code keys} to a range, or null. It omits the
   * keys that engines may print differently, so that every site selects the same rows.
   */
  public static @Nullable Expr buildRangeKey(List<Expr> keys) {
    List<Expr> portableKeys =
        keys.stream()
            .filter(key ->
                switch (key.type().kind()) {
                  case BOOLEAN, SMALLINT, INT, BIGINT, DECIMAL, TEXT, CHAR, DATE, UUID, BYTES ->
                      true;
                  default -> false;
                })
            .toList();
    return portableKeys.isEmpty()
        ? null
        : portableKeys.size() == 1 ? portableKeys.getFirst() : RowSerializer.hashKeys(portableKeys);
  }

  /** Returns the index, the row count and the checksum of each range that has rows. */
  static Rel buildSummaries(ComparisonInput side, RangePartitioning partitioning) {
    Column rangeIndex = new Column("range_index", DataType.BIGINT);
    Column rowCount = new Column("row_count", DataType.BIGINT);
    Column checksum = new Column("checksum", CHECKSUM_SUM);
    Map<Column, AggregateCall> calls = new LinkedHashMap<>();
    calls.put(rowCount, AggregateCall.COUNT_ROWS);
    calls.put(checksum, AggregateCall.of("sum", CHECKSUM_SUM, RowSerializer.hashValues(side)));
    Rel indexed =
        Project.appendColumns(
            side.rows(), Map.of(rangeIndex, partitioning.computeRangeIndex(side.key())));
    return new Aggregate(indexed, List.of(rangeIndex), calls);
  }

  private static Map<Long, RangeSummary> summarizeRanges(
      ExecutionContext executionContext, ComparisonInput side) {
    return indexSummaries(
        new SummaryQuery(executionContext, side).prepareReader(RangePartitioning.DEFAULT).get());
  }

  private static Map<Long, RangeSummary> indexSummaries(List<List<@Nullable Object>> rows) {
    Map<Long, RangeSummary> summaries = new HashMap<>();
    for (List<@Nullable Object> row : rows) {
      summaries.put(
          (Long) Objects.requireNonNull(row.get(0)),
          new RangeSummary(
              (Long) Objects.requireNonNull(row.get(1)),
              ((BigDecimal) Objects.requireNonNull(row.get(2))).toBigInteger()));
    }
    return summaries;
  }
}
