package dev.setwise.faults;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.sun.management.UnixOperatingSystemMXBean;
import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.loads.TestWarehouse;
import dev.setwise.server.auth.PasswordHash;
import dev.setwise.server.auth.UserAuthenticator;
import dev.setwise.server.console.WebConsole;
import dev.setwise.server.http.SetwiseServer;
import dev.setwise.server.service.EngineRegistry;
import dev.setwise.server.service.ServerLimits;
import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServers;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * Runs {@link SoakWorkload} for a long time, and fails on an incorrect result or a resource leak.
 */
@Command(name = "bin/soak", description = "Runs mixed queries and loads, and watches for leaks.")
public final class SoakTestRunner implements Callable<Integer> {
  private static final int SAMPLE_COUNT = 15;
  private static final int QUERIES_PER_CONNECTION = 50;

  private interface WorkloadAction {
    void executeAction() throws Exception;
  }

  /**
   * A resource metric that must not grow by more than {@code tolerance}, the normal variation of
   * pools and allocators.
   */
  private record ResourceGauge(
      String name, long tolerance, Callable<Long> sampler, List<Long> samples) {
    ResourceGauge(String name, long tolerance, Callable<Long> sampler) {
      this(name, tolerance, sampler, new ArrayList<>());
    }

    /**
     * Returns the maximum sample in the third of the run with zero-based index {@code thirdIndex}.
     * Caches warm up during the first third.
     */
    long getPeakSample(int thirdIndex) {
      return Collections.max(
          samples.subList(thirdIndex * SAMPLE_COUNT / 3, (thirdIndex + 1) * SAMPLE_COUNT / 3));
    }
  }

  @Option(names = "--minutes", description = "Default: 30.")
  private double minutes = 30;

  @Option(
      names = "--clients",
      description = "Half use the driver, and half the server. Default: 8.")
  private int clientCount = 8;

  @Option(
      names = "--pause",
      paramLabel = "MILLIS",
      description = "After each query, and ten times as long after each load. Default: 0.")
  private long pauseMillis;

  @Option(names = "--help", usageHelp = true, description = "Shows this help.")
  boolean help;

  private final LongAdder completedQueries = new LongAdder();
  private final LongAdder completedLoads = new LongAdder();
  private final List<Throwable> failures = new CopyOnWriteArrayList<>();

  /** Ensures that samples are taken between statements, so that in-flight rows are excluded. */
  private final ReadWriteLock samplingLock = new ReentrantReadWriteLock(true);

  private volatile boolean stopRequested;

  public static void main(String[] args) {
    System.exit(new CommandLine(new SoakTestRunner()).execute(args));
  }

  @Override
  public Integer call() throws Exception {
    Path homeDirectory = Files.createTempDirectory("setwise-soak-");
    String password = PasswordHash.generatePassword();
    try (TestWarehouse warehouse =
            new TestWarehouse(
                homeDirectory,
                TestServers.getPostgresql().createDatabase(),
                TestServers.getMariadb().createDatabase(),
                "",
                TestDatabase::getJdbcUrl);
        EngineRegistry engines =
            new EngineRegistry(Topology.loadFile(warehouse.getTopologyFile(), name -> null));
        SetwiseServer server =
            new SetwiseServer(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                null,
                engines,
                UserAuthenticator.createSingleUser(password, "main"),
                ServerLimits.DEFAULT,
                new WebConsole(engines, homeDirectory, List.of()),
                failures::add)) {
      String remoteUrl =
          "jdbc:avatica:remote:url=http://127.0.0.1:%d;serialization=protobuf;authentication=BASIC;avatica_user=setwise;avatica_password=%s"
              .formatted(server.getPort(), password);
      return runWorkload(
              warehouse, List.of("jdbc:setwise:" + warehouse.getTopologyFile(), remoteUrl))
          ? 0
          : 1;
    } finally {
      MoreFiles.deleteRecursively(homeDirectory, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }

  private boolean runWorkload(TestWarehouse warehouse, List<String> urls) throws Exception {
    SoakWorkload workload = new SoakWorkload(warehouse);
    List<Thread> threads = new ArrayList<>();
    for (int i = 0; i < clientCount; i++) {
      String url = urls.get(i % urls.size());
      Random random = new Random(i);
      threads.add(startWorkerThread(() -> runClientSession(url, workload, random)));
    }
    Random random = new Random(-1);
    threads.add(
        startWorkerThread(() ->
            executeAndCount(() -> workload.runMapping(random), completedLoads, 10 * pauseMillis)));
    List<ResourceGauge> gauges = createGauges(warehouse);
    for (int sampleNumber = 1; sampleNumber <= SAMPLE_COUNT && failures.isEmpty(); sampleNumber++) {
      Thread.sleep((long) (minutes * 60_000 / SAMPLE_COUNT));
      System.out.printf(
          "%5.1f min: %,d queries, %,d loads%s%n",
          sampleNumber * minutes / SAMPLE_COUNT,
          completedQueries.sum(),
          completedLoads.sum(),
          sampleGauges(gauges));
    }
    stopRequested = true;
    for (Thread thread : threads) {
      thread.join();
    }
    failures.stream().limit(5).forEach(Throwable::printStackTrace);
    return failures.isEmpty()
        && printReport(gauges)
        && completedQueries.sum() > 0
        && completedLoads.sum() > 0;
  }

  private Thread startWorkerThread(WorkloadAction action) {
    Thread thread =
        new Thread(() -> {
          try {
            while (!stopRequested) {
              action.executeAction();
            }
          } catch (Exception | AssertionError e) {
            failures.add(e);
          }
        });
    thread.start();
    return thread;
  }

  private void runClientSession(String url, SoakWorkload workload, Random random) throws Exception {
    try (Connection connection = DriverManager.getConnection(url)) {
      for (int i = 0; i < QUERIES_PER_CONNECTION && !stopRequested; i++) {
        executeAndCount(
            () -> workload.runRandomQuery(connection, random), completedQueries, pauseMillis);
      }
    }
  }

  private void executeAndCount(WorkloadAction action, LongAdder counter, long delayMillis)
      throws Exception {
    samplingLock.readLock().lock();
    try {
      action.executeAction();
      counter.increment();
    } finally {
      samplingLock.readLock().unlock();
    }
    Thread.sleep(delayMillis);
  }

  private static List<ResourceGauge> createGauges(TestWarehouse warehouse) {
    UnixOperatingSystemMXBean operatingSystem =
        (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    return List.of(
        new ResourceGauge("MB of live heap", 8, SoakTestRunner::measureLiveHeap),
        new ResourceGauge("MB of process memory", 48, SoakTestRunner::measureResidentMemory),
        new ResourceGauge(
            "threads", 8, () -> (long) ManagementFactory.getThreadMXBean().getThreadCount()),
        new ResourceGauge("open files", 16, operatingSystem::getOpenFileDescriptorCount),
        new ResourceGauge(
            "connections",
            4,
            () ->
                queryCount(warehouse, "pg", FaultInjectionFixture.POSTGRESQL_CONNECTION_COUNT_QUERY)
                    + queryCount(
                        warehouse, "maria", FaultInjectionFixture.MARIADB_CONNECTION_COUNT_QUERY)));
  }

  private static long measureLiveHeap() {
    ManagementFactory.getMemoryMXBean().gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() >> 20;
  }

  /**
   * Returns the resident set size in MB, which includes the off-heap memory of DuckDB and SQLite.
   */
  private static long measureResidentMemory() throws IOException {
    Process ps =
        new ProcessBuilder("ps", "-o", "rss=", "-p", Long.toString(ProcessHandle.current().pid()))
            .start();
    try (InputStream psOutput = ps.getInputStream()) {
      return Long.parseLong(new String(psOutput.readAllBytes(), StandardCharsets.UTF_8).strip())
          >> 10;
    }
  }

  private static long queryCount(TestWarehouse warehouse, String schema, String sql)
      throws SQLException {
    try (Connection connection = warehouse.openConnection(schema)) {
      return Long.parseLong(JdbcStatements.queryString(connection, sql));
    }
  }

  private String sampleGauges(List<ResourceGauge> gauges) throws Exception {
    StringBuilder line = new StringBuilder();
    samplingLock.writeLock().lock();
    try {
      for (ResourceGauge gauge : gauges) {
        long value = gauge.sampler().call();
        gauge.samples().add(value);
        line.append(", ").append(value).append(' ').append(gauge.name());
      }
    } finally {
      samplingLock.writeLock().unlock();
    }
    return line.toString();
  }

  /** Prints the peak samples as a table, and returns whether every gauge is stable. */
  private static boolean printReport(List<ResourceGauge> gauges) {
    System.out.println(
        "\n| Highest sample | First third | Second | Last | |\n|---|--:|--:|--:|---|");
    boolean allStable = true;
    for (ResourceGauge gauge : gauges) {
      boolean isStable = gauge.getPeakSample(2) <= gauge.getPeakSample(1) + gauge.tolerance();
      System.out.printf(
          "| %s | %d | %d | %d | %s |%n",
          gauge.name(),
          gauge.getPeakSample(0),
          gauge.getPeakSample(1),
          gauge.getPeakSample(2),
          isStable ? "flat" : "GROWS");
      allStable &= isStable;
    }
    return allStable;
  }
}
