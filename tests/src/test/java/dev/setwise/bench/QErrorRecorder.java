package dev.setwise.bench;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.math.Quantiles;
import dev.setwise.bench.BenchmarkResults.TargetResult;
import dev.setwise.planner.Session;
import dev.setwise.planner.explain.PlanNode;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Records the q-error of each transfer: the ratio of its estimated to its actual row count, or the
 * inverse if that is larger.
 */
final class QErrorRecorder {
  private final ListMultimap<String, Double> qErrorsByGroup = ArrayListMultimap.create();

  /** Creates a job for {@code sql} that runs EXPLAIN ANALYZE once, after its timed iterations. */
  BenchmarkJob createJob(String group, Connection setwiseConnection, String sql) {
    return new QueryJob(setwiseConnection, sql) {
      @Override
      public void recordStatistics() throws SQLException {
        PlanNode plan = connection.unwrap(Session.class).explainStatements(sql, Map.of(), true);
        qErrorsByGroup.putAll(group, computeQErrors(plan).toList());
      }
    };
  }

  static Stream<Double> computeQErrors(PlanNode parent) {
    return parent.children().stream()
        .flatMap(child ->
            child.actual() == null || child.site().equals(parent.site())
                ? computeQErrors(child)
                : Stream.concat(Stream.of(computeQError(child)), computeQErrors(child)));
  }

  private static double computeQError(PlanNode transfer) {
    double ratio = Math.max(1, transfer.rows()) / Math.max(1, transfer.actual().rows());
    return Math.max(ratio, 1 / ratio);
  }

  List<TargetResult> evaluateTargets(String group) {
    return qErrorsByGroup.containsKey(group)
        ? List.of(evaluatePercentile(group, 50, 2), evaluatePercentile(group, 90, 10))
        : List.of();
  }

  private TargetResult evaluatePercentile(String group, int percentile, int maxQError) {
    List<Double> qErrors = qErrorsByGroup.get(group);
    double qError = Quantiles.percentiles().index(percentile).compute(qErrors);
    return new TargetResult(
        group + ", " + qErrors.size() + " transfers",
        "q-error at most " + maxQError + " at the " + percentile + "th percentile",
        ReportFormatter.formatNumber(qError),
        qError <= maxQError);
  }
}
