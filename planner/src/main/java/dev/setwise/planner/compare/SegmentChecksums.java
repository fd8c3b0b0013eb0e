package dev.setwise.planner.compare;

import com.google.common.collect.Lists;
import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.compare.EqualSegments.Segment;
import dev.setwise.planner.compare.RangeChecksums.ComparisonInput;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.physical.KeyPushdownTarget;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Proves long intervals of a dense integer primary key equal, with one hash of each interval's rows
 * in key order. That costs less than a hash for each row, so {@link RangeChecksums} needs those
 * only for the remaining intervals.
 *
 * <p>The order is that of the index scan. Another order only produces a differing hash, which is
 * safe.
 */
final class SegmentChecksums {
  private static final double MIN_ROW_COUNT = 100_000;

  /** The maximum ratio of the key's span to the row count. */
  private static final double MAX_KEYS_PER_ROW = 4;

  /**
   * The expected size of a segment's text. If every value is as long as {@link RowSerializer}
   * allows, it is under 80 MB.
   */
  private static final double SEGMENT_BYTES = 300_000;

  /** Because the key is unique, this also bounds a segment's rows and the site's memory. */
  private static final int MAX_KEYS_PER_SEGMENT = 8192;

  private static final int SEGMENTS_PER_STATEMENT = 50;

  /** The sample from which the share of equal segments is estimated. */
  private static final int SAMPLE_SEGMENT_COUNT = 12;

  /** Below this share, the pass over all segments costs more than it saves. */
  private static final double MIN_EQUAL_SHARE = 0.4;

  private final SummaryQuery left;
  private final SummaryQuery right;
  private final long minKey;
  private final long keysPerSegment;
  private final long segmentCount;

  private SegmentChecksums(
      SummaryQuery left, SummaryQuery right, long minKey, long keysPerSegment, long segmentCount) {
    this.segmentCount = segmentCount;
    this.left = left;
    this.right = right;
    this.minKey = minKey;
    this.keysPerSegment = keysPerSegment;
  }

  /** Returns null unless both sides can read intervals of a dense key through an index. */
  static @Nullable SegmentChecksums of(SummaryQuery left, SummaryQuery right) {
    Scan leftScan = findKeyOrderedScan(left);
    if (leftScan == null || findKeyOrderedScan(right) == null) {
      return null;
    }
    List<@Nullable Object> bounds = left.readKeyBounds();
    if (!(bounds.getFirst() instanceof Long minKey)
        || !(bounds.getLast() instanceof Long maxKey)
        || (double) maxKey - minKey > left.getEstimatedRowCount() * MAX_KEYS_PER_ROW
        || maxKey > Long.MAX_VALUE - MAX_KEYS_PER_SEGMENT) {
      return null;
    }
    // A value's text has a separator, and may have a length prefix or more digits than bytes.
    double rowBytes =
        leftScan.getSourceColumns().values().stream()
            .mapToDouble(column -> column.width() + 4)
            .sum();
    long keysPerSegment = Math.clamp((long) (SEGMENT_BYTES / rowBytes), 1, MAX_KEYS_PER_SEGMENT);
    return new SegmentChecksums(
        left, right, minKey, keysPerSegment, (maxKey - minKey) / keysPerSegment + 1);
  }

  /** Returns the scan of {@code query} if it is large and stored in key order, or else null. */
  private static @Nullable Scan findKeyOrderedScan(SummaryQuery query) {
    Rel rows = query.getDatabaseRows();
    Column key = findKeyColumn(query.getSide().key());
    if (rows == null
        || key == null
        || query.getEstimatedRowCount() < MIN_ROW_COUNT
        || rows.anyMatch(
            rel -> !(rel instanceof Scan || rel instanceof Project || rel instanceof Filter))) {
      return null;
    }
    KeyPushdownTarget target = KeyPushdownTarget.of(rows, List.of(key));
    IndexProfile index = target.findIndex();
    return target.target() instanceof Scan scan
            && index != null
            && index.primary()
            && index.columns().size() == 1
            && !CostModel.isUnclustered(scan, index)
            && query.isSupportedAtSite(buildSummary(rows, query.getSide(), 0))
        ? scan
        : null;
  }

  /** Returns the integer column of which {@code key} is the value or a cast, or null. */
  private static @Nullable Column findKeyColumn(Expr key) {
    if (!key.type().kind().isInteger()) {
      return null;
    }
    return switch (key) {
      case Column column -> column;
      case Call call when call.hasName(Call.CAST) -> findKeyColumn(call.args().getFirst());
      default -> null;
    };
  }

  EqualSegments findEqualSegments() {
    long sampleStride = Math.ceilDiv(segmentCount, SAMPLE_SEGMENT_COUNT);
    List<Long> sampleIndexes =
        LongStream.iterate(0, index -> index < segmentCount, index -> index + sampleStride)
            .boxed()
            .toList();
    List<Segment> equalSegments = new ArrayList<>(compareSegments(sampleIndexes));
    if (equalSegments.size() < sampleIndexes.size() * MIN_EQUAL_SHARE) {
      return EqualSegments.NONE;
    }
    equalSegments.addAll(
        compareSegments(
            LongStream.range(0, segmentCount)
                .filter(index -> index % sampleStride != 0)
                .boxed()
                .toList()));
    return EqualSegments.of(equalSegments);
  }

  /** Returns the segments of {@code segmentIndexes} for which both sides have the same summary. */
  private List<Segment> compareSegments(List<Long> segmentIndexes) {
    List<List<List<@Nullable Object>>> results =
        left.readConcurrently(
            right, query -> query.prepareDatabaseReader(writeQueries(query, segmentIndexes)));
    Set<List<@Nullable Object>> rightSummaries = new HashSet<>(results.getLast());
    List<Segment> segments = new ArrayList<>();
    for (List<@Nullable Object> summary : results.getFirst()) {
      if (rightSummaries.contains(summary)
          && summary.get(0) instanceof Long rowCount
          // The checksum is NULL if the site could not compute it, or if there are no rows.
          && (summary.get(1) != null || rowCount == 0)
          && summary.get(2) instanceof Long startKey) {
        segments.add(new Segment(startKey, startKey + keysPerSegment, rowCount));
      }
    }
    return segments;
  }

  /** Returns the statements for {@code segmentIndexes}. Those of equal size share one text. */
  private Stream<SiteSql> writeQueries(SummaryQuery query, List<Long> segmentIndexes) {
    Rel rows = query.prepareRows();
    Map<Integer, SiteSql> templatesBySize = new HashMap<>();
    return Lists.partition(segmentIndexes, SEGMENTS_PER_STATEMENT).stream()
        .map(indexes ->
            templatesBySize
                .computeIfAbsent(
                    indexes.size(),
                    size -> query.writeQuery(buildSummaries(rows, query.getSide(), size), size))
                .withPurpose(SiteSql.Purpose.CHECKSUM)
                .withParameterValues(computeBounds(indexes)));
  }

  private Map<Param, Long> computeBounds(List<Long> segmentIndexes) {
    Map<Param, Long> bounds = new HashMap<>();
    for (int position = 0; position < segmentIndexes.size(); position++) {
      long startKey = minKey + segmentIndexes.get(position) * keysPerSegment;
      bounds.put(createStartParameter(position), startKey);
      bounds.put(createEndParameter(position), startKey + keysPerSegment);
    }
    return bounds;
  }

  private static Param createStartParameter(int position) {
    return new Param("$segment_start_" + position, DataType.BIGINT);
  }

  private static Param createEndParameter(int position) {
    return new Param("$segment_end_" + position, DataType.BIGINT);
  }

  private static Rel buildSummaries(Rel rows, ComparisonInput side, int segmentCount) {
    List<Rel> summaries =
        IntStream.range(0, segmentCount)
            .mapToObj(position -> buildSummary(rows, side, position))
            .toList();
    return new Union(
        summaries.getFirst().getColumns().stream().map(Column::createCopy).toList(),
        summaries,
        summaries.stream().map(Rel::getColumns).toList());
  }

  /**
   * Returns the row count, checksum and start key of the statement's segment at {@code position}.
   */
  private static Rel buildSummary(Rel rows, ComparisonInput side, int position) {
    Param startKey = createStartParameter(position);
    Column key = Objects.requireNonNull(findKeyColumn(side.key()));
    Rel segmentRows =
        new Filter(
            rows,
            List.of(
                RangePartitioning.compareKey(">=", key, startKey),
                RangePartitioning.compareKey("<", key, createEndParameter(position))));
    Map<Column, AggregateCall> calls = new LinkedHashMap<>();
    calls.put(new Column("row_count", DataType.BIGINT), AggregateCall.COUNT_ROWS);
    calls.put(
        new Column("checksum", DataType.TEXT),
        AggregateCall.of("checksum_agg", DataType.TEXT, RowSerializer.serializeBounded(side)));
    return Project.appendColumns(
        new Aggregate(segmentRows, List.of(), calls),
        Map.of(new Column("start_key", DataType.BIGINT), startKey));
  }
}
