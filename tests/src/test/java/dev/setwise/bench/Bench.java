package dev.setwise.bench;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The entry point of {@code bin/bench}. */
@Command(
    name = "bin/bench",
    description = "Measures Setwise beside its peers, and compares their rows.",
    footer =
        "%nSETWISE_BENCH_POSTGRESQL and SETWISE_BENCH_MARIADB name running servers, as"
            + " postgresql://user:password@host:port. With --data, their data is loaded once."
            + " SETWISE_BENCH_TRINO_JAVA_HOME names a JDK 24 or later for Trino.",
    sortOptions = false)
public final class Bench implements Callable<Integer> {
  static final List<BenchmarkSuite> SUITES =
      List.of(
          new IsbnSuite(),
          new QuerySuite(),
          new ProcessSuite(),
          new PlanningSuite(),
          new ScaleSuite(),
          new LoadSuite(),
          new BatchSuite(),
          new FileSuite(),
          new StrategyChoiceSuite(),
          new ServerSuite(),
          new ConsoleSuite(),
          new EnginesSuite(),
          new FunctionSuite(),
          new RecursionSuite(),
          new ViewSuite(),
          new ReplicationSuite(),
          new DiffSuite(),
          new ProjectSuite(),
          new TpchSuite(),
          new TpcdsSuite());

  @Parameters(
      paramLabel = "WORKLOAD",
      description = "A name or group, as isbn/900 or tpch; * matches any text. Default: all.")
  private List<String> workloadPatterns = List.of("*");

  @Option(
      names = {"-c", "--contenders"},
      split = ",",
      paramLabel = "NAME",
      description = "Only these contenders, as Setwise,PostgreSQL.")
  private List<String> contenderPatterns = List.of("*");

  @Option(names = "--list", description = "Lists the workloads and their contenders.")
  private boolean listOnly;

  @Option(names = "--load", description = "Only loads the data, for later runs with --data.")
  private boolean loadOnly;

  @Option(names = "--thorough", description = "Adds the slow contenders, and two seeds.")
  private boolean thorough;

  @Option(names = "--budget", paramLabel = "FACTOR", description = "Multiplies each time budget.")
  private double budgetFactor = 1;

  @Option(names = "--timeout", paramLabel = "SECONDS", description = "For one run. Default: 60.")
  private int timeoutSeconds = 60;

  @Option(
      names = "--seeds",
      split = ",",
      paramLabel = "N",
      description = "Adds a TPC-H and a TPC-DS placement drawn from each seed.")
  private List<Long> seeds = List.of();

  @Option(
      names = "--data",
      paramLabel = "DIRECTORY",
      description = "Keeps the files, queries and topologies here. PostgreSQL must read it.")
  private Path dataDirectory;

  @Option(names = "--out", paramLabel = "DIRECTORY", description = "Default: target/bench.")
  private Path outputDirectory = BenchmarkEnvironment.PROJECT_ROOT.resolve("target/bench");

  @Option(
      names = "--report",
      paramLabel = "FILE",
      description = "Makes the table and chart from a results.json, and measures nothing.")
  private Path resultsFile;

  @Option(names = "--help", usageHelp = true, description = "Shows this help.")
  boolean help;

  public static void main(String[] args) {
    System.exit(new CommandLine(new Bench()).execute(args));
  }

  @Override
  public Integer call() throws Exception {
    if (resultsFile != null) {
      return reportResults(BenchmarkResults.readJson(resultsFile));
    }
    try (BenchmarkEnvironment environment =
        new BenchmarkEnvironment(dataDirectory, seeds, thorough)) {
      if (loadOnly) {
        System.out.println(environment.getTopologyFile());
        environment.getShopDataset();
        for (TpcDatabases databases : List.of(environment.getTpch(), environment.getTpcds())) {
          for (TablePlacement placement : databases.getPlacements()) {
            System.out.println(databases.loadPlacement(placement));
          }
        }
        return 0;
      }

      List<Workload> allWorkloads =
          SUITES.stream().flatMap(suite -> suite.createWorkloads(environment).stream()).toList();
      for (String name : workloadPatterns) {
        if (allWorkloads.stream()
            .noneMatch(workload -> matchesAnyPattern(List.of(name), workload.name()))) {
          System.err.println("error: no workload is named " + name + ". See --list.");
          return 2;
        }
      }
      List<Workload> selectedWorkloads =
          allWorkloads.stream()
              .filter(workload -> matchesAnyPattern(workloadPatterns, workload.name()))
              .toList();
      if (!listOnly) {
        return reportResults(measureWorkloads(selectedWorkloads));
      }
      for (Workload workload : selectedWorkloads) {
        System.out.println(
            workload.name()
                + " "
                + workload.contenders().stream().map(BenchmarkContender::name).toList());
      }
      return 0;
    }
  }

  private BenchmarkResults measureWorkloads(List<Workload> workloads) {
    BenchmarkRunner runner =
        new BenchmarkRunner(
            budgetFactor,
            Duration.ofSeconds(timeoutSeconds),
            contenderName -> matchesAnyPattern(contenderPatterns, contenderName));
    List<BenchmarkResults.WorkloadResult> outcomes = new ArrayList<>();
    List<BenchmarkResults.TargetResult> verdicts = new ArrayList<>();
    Map<String, Double> secondsByGroup = new LinkedHashMap<>();
    for (int i = 0; i < workloads.size(); i++) {
      Workload workload = workloads.get(i);
      long startNanos = System.nanoTime();
      BenchmarkResults.WorkloadResult outcome =
          runner.measureWorkload(workload, workloads.subList(i + 1, workloads.size()));
      System.err.println(ReportFormatter.formatProgressLine(outcome));
      secondsByGroup.merge(
          outcome.parseGroupName(), (System.nanoTime() - startNanos) / 1e9, Double::sum);
      outcomes.add(outcome);
      workload.targets().forEach(target -> target.evaluateResult(outcome).ifPresent(verdicts::add));
    }
    secondsByGroup.forEach(
        (group, elapsedSeconds) -> System.err.printf("%s took %.0f s%n", group, elapsedSeconds));
    for (BenchmarkSuite suite : SUITES) {
      outcomes.addAll(suite.summarizeResults(outcomes));
      verdicts.addAll(suite.evaluateTargets(outcomes));
    }
    String machine =
        "%d cores, %s %s, Java %s"
            .formatted(
                Runtime.getRuntime().availableProcessors(),
                System.getProperty("os.name"),
                System.getProperty("os.arch"),
                System.getProperty("java.version"));
    return new BenchmarkResults(BenchmarkResults.FORMAT_VERSION, machine, outcomes, verdicts);
  }

  /**
   * Writes and prints the results, and returns the exit code. A missed target is only reported. An
   * incorrect result or an error of Setwise fails the run.
   */
  private int reportResults(BenchmarkResults results) throws IOException {
    results.writeReports(outputDirectory);
    System.out.print(ReportFormatter.formatMarkdown(results));
    return results.hasCorrectRows() ? 0 : 1;
  }

  static boolean matchesAnyPattern(List<String> patterns, String name) {
    return patterns.stream()
        .anyMatch(pattern ->
            name.matches("(?i)" + Pattern.quote(pattern).replace("*", "\\E.*\\Q") + "(/.*)?"));
  }
}
