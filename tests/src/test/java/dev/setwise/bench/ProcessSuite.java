package dev.setwise.bench;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Benchmarks the CLI as a separate process: its cold start, and a large join in a small heap. */
final class ProcessSuite implements BenchmarkSuite {
  @Override
  public List<Workload> createWorkloads(BenchmarkEnvironment environment) {
    String smallQuery = ShopDataset.buildPriceQuery(900);
    String largeQuery = ShopDataset.buildPriceQuery(500_000);
    return List.of(
        new Workload(
            "process/cold-900",
            Duration.ofSeconds(4),
            List.of(
                new BenchmarkContender(
                    BenchmarkContender.CALCITE,
                    () ->
                        CalciteBaseline.createProcessJob(environment.getShopDataset(), smallQuery)),
                JvmStartupBaseline.createContender(environment, smallQuery),
                createCliContender(environment, smallQuery, "")),
            List.of(
                PerformanceTarget.ofMinSpeedup(3, BenchmarkContender.CALCITE),
                JvmStartupBaseline.TARGET)),
        new Workload(
            "process/500000-in-256MB",
            Duration.ofSeconds(1),
            List.of(
                ContenderFactory.createPostgresqlContender(environment, largeQuery),
                createCliContender(environment, largeQuery, "-Xmx256m")),
            List.of()));
  }

  private static BenchmarkContender createCliContender(
      BenchmarkEnvironment environment, String sql, String javaOptions) {
    return new BenchmarkContender(
        BenchmarkContender.SETWISE,
        () -> {
          environment.getShopDataset();
          return createCliJob(
              environment.getTopologyFile(), BenchmarkEnvironment.SHOP_CONTEXT, sql, javaOptions);
        });
  }

  /** Returns the path of the launcher, whose program is up to date. */
  static String prepareLauncher() throws Exception {
    String launcher = BenchmarkEnvironment.PROJECT_ROOT.resolve("bin/setwise").toString();
    // The first invocation builds the program and its AOT cache.
    new ProcessJob(List.of(launcher, "--version"), Map.of())
        .runIteration(RowCollector.createCounting());
    return launcher;
  }

  static BenchmarkJob createCliJob(Path topology, String context, String sql, String javaOptions)
      throws Exception {
    String launcher = prepareLauncher();
    return new ProcessJob(
        List.of(
            launcher, "query", "-t", topology.toString(), "-c", context, "--format", "csv", sql),
        Map.of("SETWISE_JAVA_OPTS", javaOptions));
  }
}
