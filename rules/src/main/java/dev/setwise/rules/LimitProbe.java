package dev.setwise.rules;

import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.SiteCalls;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.rewrite.PushLimit;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A speculative plan for a query with LIMIT: the same query over a prefix of one table. With ORDER
 * BY, that is the table of the sort keys, in their order. The probe's rows are the first rows of
 * the full query, so they are a valid result if they reach the limit.
 *
 * @param rel the query with a limit on that table
 * @param rowLimit the query's LIMIT
 */
record LimitProbe(Rel rel, long rowLimit, boolean isOrdered) {
  /** The maximum LIMIT. The probe's rows are buffered in memory until the limit is reached. */
  private static final long MAX_ROW_LIMIT = 10_000;

  /** The multiple of the estimated row count that the probe scans. */
  private static final double SAFETY_FACTOR = 5;

  private static final double MIN_SCANNED_ROWS = 1000;

  /**
   * A table whose prefix yields a prefix of the query, and the query's sort keys in its columns.
   */
  private record DrivingTable(Rel rel, List<SortKey> keys) {}

  /**
   * Returns the probe, or null if {@code query} has another form or would scan much of the table
   * anyway.
   */
  static @Nullable LimitProbe of(Rel query) {
    Rel top = query instanceof Project ? query.getChild() : query;
    if (!(top instanceof Sort sort
            && sort.getLimit() instanceof Literal limit
            && limit.value() instanceof Long rowLimit
            && rowLimit <= MAX_ROW_LIMIT
            && Objects.requireNonNullElse(sort.getOffset(), Literal.of(0)) instanceof Literal offset
            && offset.value() instanceof Long skippedRowCount)
        || query.anyMatch(SiteCalls::hasSideEffects)
        // A sort evaluates every input row, so it raises the error of any of them.
        || (!sort.getSortKeys().isEmpty()
            && sort.getChild().anyMatch(ExprProperties::isFallibleOrVolatile))) {
      return null;
    }
    CardinalityEstimator estimator = new CardinalityEstimator(Map.of());
    DrivingTable table =
        findDrivingTables(sort.getChild(), sort.getSortKeys())
            .max(Comparator.comparingDouble(found -> estimator.getEstimate(found.rel()).rowCount()))
            .orElse(null);
    if (table == null) {
      return null;
    }
    double tableRowCount = estimator.getEstimate(table.rel()).rowCount();
    double scanRowCount =
        Math.max(
            MIN_SCANNED_ROWS,
            SAFETY_FACTOR
                * ((double) rowLimit + skippedRowCount)
                * tableRowCount
                / estimator.getEstimate(sort.getChild()).rowCount());
    if (scanRowCount * SAFETY_FACTOR > tableRowCount) {
      return null;
    }
    Rel prefix = new Sort(table.rel(), table.keys(), null, Literal.of((long) scanRowCount));
    return new LimitProbe(
        PlanCopier.replaceSubtree(query, table.rel(), prefix), rowLimit, !table.keys().isEmpty());
  }

  /**
   * Finds the tables that have all {@code keys}, and in which {@code rel} is monotonic: a subset of
   * their rows yields a subset of its rows.
   */
  private static Stream<DrivingTable> findDrivingTables(Rel rel, @Nullable List<SortKey> keys) {
    if (keys == null || !rel.getColumnSet().containsAll(SortKey.getColumns(keys))) {
      return Stream.empty();
    }
    return switch (rel) {
      case Scan _ -> Stream.of(new DrivingTable(rel, keys));
      case Filter _
          when rel.getChild() instanceof Scan scan && !scan.getTableProfile().textFile() ->
          Stream.of(new DrivingTable(rel, keys));
      case Filter _ -> findDrivingTables(rel.getChild(), keys);
      case Project project ->
          findDrivingTables(rel.getChild(), PushLimit.mapSortKeys(keys, project.getAssignments()));
      case Join join when join.getJoinKind() == Join.JoinKind.INNER && !join.isLateral() ->
          rel.getChildren().stream().flatMap(input -> findDrivingTables(input, keys));
      case Join join when join.getJoinKind() != Join.JoinKind.FULL ->
          findDrivingTables(join.getLeft(), keys);
      default -> Stream.empty();
    };
  }
}
