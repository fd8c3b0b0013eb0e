package dev.setwise.bench;

import dev.setwise.bench.BenchmarkResults.Measurement;
import dev.setwise.bench.BenchmarkResults.TargetResult;
import dev.setwise.bench.BenchmarkResults.WorkloadResult;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Benchmarks a {@link TpcDataset}'s queries, with several placements of its tables in PostgreSQL,
 * MariaDB and CSV files.
 */
abstract class TpcSuite implements BenchmarkSuite {
  private final String name;
  private final PerformanceTarget perQueryTarget;
  private final List<PerformanceTarget> meanTargets;
  private final QErrorRecorder qErrorRecorder = new QErrorRecorder();

  /**
   * Creates a suite for the workload group {@code name}.
   *
   * @param meanTargets each applies to the geometric mean of the queries that its baseline ran
   */
  TpcSuite(String name, PerformanceTarget perQueryTarget, List<PerformanceTarget> meanTargets) {
    this.name = name;
    this.perQueryTarget = perQueryTarget;
    this.meanTargets = meanTargets;
  }

  abstract TpcDatabases getDatabases(BenchmarkEnvironment environment);

  /** Creates the contender that stores every table, and produces the expected rows. */
  abstract BenchmarkContender createReferenceContender(TpcDatabases databases, String sql);

  /** Returns whether ClickHouse runs the query at {@code queryIndex}, counted from 0. */
  abstract boolean includesClickHouse(int queryIndex);

  @Override
  public List<Workload> createWorkloads(BenchmarkEnvironment environment) {
    TpcDatabases databases = getDatabases(environment);
    TpcDataset dataset = databases.getDataset();
    List<String> queryNames = dataset.getQueryNames();
    List<BenchmarkContender> references =
        queryNames.stream()
            .map(queryName ->
                createReferenceContender(databases, dataset.readQuery(queryName, table -> table)))
            .toList();
    List<Workload> workloads = new ArrayList<>();
    for (TablePlacement placement : databases.getPlacements()) {
      String group = name + "/" + placement.name();
      for (int i = 0; i < queryNames.size(); i++) {
        String queryName = queryNames.get(i);
        List<BenchmarkContender> contenders = new ArrayList<>(List.of(references.get(i)));
        contenders.add(
            new BenchmarkContender(
                BenchmarkContender.SETWISE,
                () ->
                    qErrorRecorder.createJob(
                        group, databases.connectSetwise(placement), dataset.readQuery(queryName))));
        contenders.add(
            TrinoBaseline.createTpcContender(environment, databases, placement, queryName, true));
        if (environment.isThorough()) {
          contenders.add(
              TrinoBaseline.createTpcContender(
                  environment, databases, placement, queryName, false));
        }
        if (environment.isThorough() || includesClickHouse(i)) {
          contenders.add(
              new BenchmarkContender(
                  BenchmarkContender.CLICKHOUSE,
                  () -> environment.getClickHouse().createTpcJob(databases, placement, queryName)));
        }
        workloads.add(
            new Workload(group + "/" + queryName, Duration.ofMillis(300), contenders, List.of()));
      }
    }
    return workloads;
  }

  /**
   * Returns each placement's geometric mean times and total transferred bytes: over all queries,
   * and over those that each baseline completed.
   */
  @Override
  public List<WorkloadResult> summarizeResults(List<WorkloadResult> outcomes) {
    List<WorkloadResult> summaries = new ArrayList<>();
    groupByPlacement(outcomes)
        .forEach((group, queries) -> {
          summarizeQueries(group, queries).ifPresent(summaries::add);
          for (PerformanceTarget target : meanTargets) {
            List<WorkloadResult> completed = selectCompletedQueries(queries, target);
            if (completed.size() < queries.size()) {
              summarizeQueries(group, completed).ifPresent(summaries::add);
            }
          }
        });
    return summaries;
  }

  @Override
  public List<TargetResult> evaluateTargets(List<WorkloadResult> outcomes) {
    List<TargetResult> verdicts = new ArrayList<>();
    groupByPlacement(outcomes)
        .forEach((group, queries) -> {
          for (PerformanceTarget target : meanTargets) {
            summarizeQueries(group, selectCompletedQueries(queries, target))
                .flatMap(target::evaluateResult)
                .ifPresent(verdicts::add);
          }
          verdicts.addAll(
              perQueryTarget.evaluateResults(selectCompletedQueries(queries, perQueryTarget)));
          verdicts.addAll(qErrorRecorder.evaluateTargets(group));
        });
    return verdicts;
  }

  private static List<WorkloadResult> selectCompletedQueries(
      List<WorkloadResult> queries, PerformanceTarget target) {
    return queries.stream()
        .filter(query -> query.findMinMillis(target.baselinePrefix()).isPresent())
        .toList();
  }

  /** Returns the geometric mean of each contender that completed all of {@code queries}. */
  private static Optional<WorkloadResult> summarizeQueries(
      String group, List<WorkloadResult> queries) {
    List<Measurement> means =
        queries.stream()
            .flatMap(query -> query.times().stream())
            .filter(time -> time.runs() > 0)
            .collect(
                Collectors.groupingBy(
                    Measurement::contender, LinkedHashMap::new, Collectors.toList()))
            .values()
            .stream()
            .filter(times -> times.size() == queries.size())
            .map(TpcSuite::computeGeometricMean)
            .toList();
    return means.isEmpty()
        ? Optional.empty()
        : Optional.of(new WorkloadResult(group + "/geomean of " + queries.size(), 0, means));
  }

  private static Measurement computeGeometricMean(List<Measurement> times) {
    double meanLogMillis =
        times.stream().mapToDouble(time -> Math.log(time.millis())).average().orElseThrow();
    long differenceCount = times.stream().filter(time -> !time.problem().isEmpty()).count();
    return new Measurement(
        times.getFirst().contender(),
        Math.exp(meanLogMillis),
        times.size(),
        times.stream().mapToLong(Measurement::bytesMoved).sum(),
        differenceCount == 0 ? "" : "different rows in " + differenceCount + " queries");
  }

  private Map<String, List<WorkloadResult>> groupByPlacement(List<WorkloadResult> outcomes) {
    return outcomes.stream()
        .filter(outcome ->
            outcome.workload().startsWith(name + "/") && outcome.parseCaseName().startsWith("q"))
        .collect(
            Collectors.groupingBy(
                WorkloadResult::parseGroupName, LinkedHashMap::new, Collectors.toList()));
  }
}
