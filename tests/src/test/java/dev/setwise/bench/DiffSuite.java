package dev.setwise.bench;

import dev.setwise.planner.diff.DifferenceStream;
import dev.setwise.planner.diff.TableDiff;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.testing.TestDatabase;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Benchmarks the diff of a MariaDB table and its PostgreSQL copy, which differ in 100 rows. */
final class DiffSuite implements BenchmarkSuite {
  private static final String EXCEPT = "EXCEPT";
  private static final String CONTEXT = "diff";
  private static final int DIFFERENCE_COUNT = 100;
  private static final int TARGET_ROW_COUNT = 10_000_000;
  private static final double MAX_BYTES_PERCENT = 1;
  private static final NetworkLink SLOW_LINK =
      new NetworkLink("100Mbit", Duration.ofMillis(1), 100);

  /** The parameters are the table, an interval of days, and the source of the keys {@code seq}. */
  private static final String CREATE_TABLE_SQL =
      """
      DROP TABLE IF EXISTS %1$s_partial;
      CREATE TABLE %1$s_partial (id bigint PRIMARY KEY, customer_id integer NOT NULL, ordered_on date NOT NULL,
        status varchar(10) NOT NULL, amount decimal(12, 2) NOT NULL, note varchar(80));
      INSERT INTO %1$s_partial
      SELECT seq, mod(seq * 7919, 150000), DATE '2020-01-01' + %2$s,
        CASE mod(seq, 3) WHEN 0 THEN 'open' WHEN 1 THEN 'paid' ELSE 'shipped' END, mod(seq * 31, 5000000) * 0.01,
        CASE WHEN mod(seq, 10) > 0 THEN concat('deliver order ', seq, ' to ', md5(concat(seq))) END
      FROM %3$s;
      """;

  private static final String EXCEPT_SQL =
      """
      SELECT DISTINCT id FROM (
        (TABLE source.%1$s EXCEPT TABLE replica.%1$s) UNION ALL (TABLE replica.%1$s EXCEPT TABLE source.%1$s)) d
      """;

  @Override
  public List<Workload> createWorkloads(BenchmarkEnvironment environment) {
    return Stream.of(TARGET_ROW_COUNT / 10, TARGET_ROW_COUNT)
        .flatMap(rowCount ->
            Stream.of(
                createWorkload(environment, rowCount, null),
                createWorkload(environment, rowCount, SLOW_LINK)))
        .toList();
  }

  /** {@code link} is null for direct loopback connections. */
  private static Workload createWorkload(
      BenchmarkEnvironment environment, int rowCount, NetworkLink link) {
    return new Workload(
        "diff/" + rowCount + "-" + (link == null ? "loopback" : link.name()),
        Duration.ofSeconds(1),
        List.of(
            new BenchmarkContender(
                EXCEPT, () -> createExceptJob(new ComparedTables(environment, rowCount, link))),
            new BenchmarkContender(
                BenchmarkContender.SETWISE,
                () -> createDiffJob(new ComparedTables(environment, rowCount, link)))),
        rowCount == TARGET_ROW_COUNT
            ? List.of(PerformanceTarget.ofMinSpeedup(link == null ? 1 : 10, EXCEPT))
            : List.of());
  }

  @Override
  public List<BenchmarkResults.TargetResult> evaluateTargets(
      List<BenchmarkResults.WorkloadResult> outcomes) {
    return outcomes.stream()
        .filter(outcome ->
            outcome.workload().equals("diff/" + TARGET_ROW_COUNT + "-" + SLOW_LINK.name()))
        .flatMap(outcome -> evaluateByteTarget(outcome).stream())
        .toList();
  }

  private static Optional<BenchmarkResults.TargetResult> evaluateByteTarget(
      BenchmarkResults.WorkloadResult outcome) {
    List<Long> byteCounts =
        Stream.of(BenchmarkContender.SETWISE, EXCEPT)
            .flatMap(contender -> outcome.findMeasurement(contender).stream())
            .map(BenchmarkResults.Measurement::bytesMoved)
            .filter(byteCount -> byteCount > 0)
            .toList();
    if (byteCounts.size() < 2) {
      return Optional.empty();
    }
    double percent = 100.0 * byteCounts.getFirst() / byteCounts.getLast();
    return Optional.of(
        new BenchmarkResults.TargetResult(
            outcome.workload(),
            "under " + ReportFormatter.formatNumber(MAX_BYTES_PERCENT) + "% of the bytes of EXCEPT",
            ReportFormatter.formatNumber(percent) + "%",
            percent < MAX_BYTES_PERCENT));
  }

  private static BenchmarkJob createExceptJob(ComparedTables tables) throws SQLException {
    return new QueryJob(
        DriverManager.getConnection("jdbc:setwise:" + tables.topologyFile),
        EXCEPT_SQL.formatted(tables.tableName)) {
      @Override
      public void resetState() {
        tables.resetByteCount();
      }

      @Override
      public long getTransferredBytes() {
        return tables.getByteCount();
      }
    };
  }

  private static BenchmarkJob createDiffJob(ComparedTables tables) {
    Engine engine = new Engine(Topology.loadFile(tables.topologyFile, _ -> null).openContext(null));
    return new BenchmarkJob() {
      @Override
      public void runIteration(RowCollector rows) {
        Map<Long, String> differences = new TreeMap<>();
        try (TableDiff diff =
                new TableDiff(
                    engine,
                    SessionOptions.DEFAULT,
                    "source." + tables.tableName,
                    "replica." + tables.tableName,
                    List.of(),
                    Map.of());
            DifferenceStream stream = diff.streamDifferences(TableDiff.ChecksumMode.AUTO)) {
          for (List<Object> row : stream.toList()) {
            differences.put((Long) row.get(1), (String) row.getFirst());
            rows.addRow(row.get(1));
          }
        }
        if (!differences.equals(tables.differenceById)) {
          throw new IllegalStateException(
              "diff returned " + differences + ", expected " + tables.differenceById);
        }
      }

      @Override
      public void resetState() {
        tables.resetByteCount();
      }

      @Override
      public long getTransferredBytes() {
        return tables.getByteCount();
      }

      @Override
      public void close() {
        engine.close();
      }
    };
  }

  /** The two tables, which are loaded unless they exist, and the proxies that count their bytes. */
  private static final class ComparedTables {
    final String tableName;
    final Map<Long, String> differenceById = new TreeMap<>();
    final Path topologyFile;
    private final List<DelayingProxy> proxies = new ArrayList<>();

    ComparedTables(BenchmarkEnvironment environment, int rowCount, NetworkLink link)
        throws IOException, SQLException {
      tableName = "orders_" + rowCount;
      List<String> kinds = List.of("changed", "missing", "extra");
      new Random(rowCount)
          .longs(1, rowCount + 1)
          .distinct()
          .limit(DIFFERENCE_COUNT)
          .forEach(id -> differenceById.put(id, kinds.get(differenceById.size() % kinds.size())));
      TestDatabase mariadb = environment.getMariadbDatabase("bench_diff");
      TestDatabase postgresql = environment.getPostgresqlDatabase("bench_diff");
      loadTable(
          mariadb,
          "INTERVAL mod(seq, 2000) DAY",
          "seq_1_to_%d WHERE seq NOT IN (%s)".formatted(rowCount, joinIds("extra")),
          "ANALYZE TABLE " + tableName);
      loadTable(
          postgresql,
          "mod(seq, 2000) * INTERVAL '1' DAY",
          "generate_series(1::bigint, %d) seq WHERE seq NOT IN (%s); UPDATE %s_partial SET amount = amount + 0.01 WHERE id IN (%s)"
              .formatted(rowCount, joinIds("missing"), tableName, joinIds("changed")),
          "VACUUM (FREEZE, ANALYZE) " + tableName);
      topologyFile =
          TopologyFileWriter.writeTopology(
              environment.getDataDirectory().resolve("diff.yaml"),
              Map.of(
                  "maria", buildServerEntry(environment, mariadb, link),
                  "pg", buildServerEntry(environment, postgresql, link)),
              Map.of(CONTEXT, Map.of("source", "maria." + mariadb.name(), "replica", "pg.public")));
    }

    private String joinIds(String kind) {
      return differenceById.entrySet().stream()
          .filter(entry -> entry.getValue().equals(kind))
          .map(entry -> entry.getKey().toString())
          .collect(Collectors.joining(", "));
    }

    private void loadTable(
        TestDatabase database, String dateOffsetSql, String keySourceSql, String analyzeSql)
        throws SQLException {
      try (var connection = database.openConnection()) {
        if (!connection.getMetaData().getTables(database.name(), null, tableName, null).next()) {
          database.executeScript(
              CREATE_TABLE_SQL.formatted(tableName, dateOffsetSql, keySourceSql)
                  + "ALTER TABLE %1$s_partial RENAME TO %1$s".formatted(tableName));
          database.executeScript(analyzeSql);
        }
      }
    }

    private Map<String, String> buildServerEntry(
        BenchmarkEnvironment environment, TestDatabase database, NetworkLink link)
        throws IOException {
      if (link == null) {
        return TopologyFileWriter.buildServerEntry(database);
      }
      DelayingProxy proxy =
          new DelayingProxy(database.server().getHost(), database.server().getPort(), link);
      environment.addCloseAction(proxy::close);
      proxies.add(proxy);
      return TopologyFileWriter.buildServerEntry(database, proxy.getPort());
    }

    void resetByteCount() {
      proxies.forEach(DelayingProxy::resetByteCount);
    }

    /** Returns the bytes sent and received since the last reset, or -1 without a proxy. */
    long getByteCount() {
      return proxies.isEmpty() ? -1 : proxies.stream().mapToLong(DelayingProxy::getByteCount).sum();
    }
  }
}
