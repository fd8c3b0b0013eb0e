package dev.setwise.bench;

import dev.setwise.planner.Session;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;

/** Benchmarks parsing, binding and optimizing uncached SQL in a warm JVM. */
final class PlanningSuite implements BenchmarkSuite {
  private static final String TWELVE_TABLE_QUERY =
      """
      SELECT sn.n_name, cn.n_name, sum(l.l_extendedprice - ps_supplycost * l.l_quantity), count(*)
      FROM lineitem.lineitem l
      JOIN orders.orders ON o_orderkey = l.l_orderkey
      JOIN customer.customer ON c_custkey = o_custkey
      JOIN nation.nation cn ON cn.n_nationkey = c_nationkey
      JOIN region.region cr ON cr.r_regionkey = cn.n_regionkey
      JOIN partsupp.partsupp ON ps_partkey = l.l_partkey AND ps_suppkey = l.l_suppkey
      JOIN part.part ON p_partkey = ps_partkey
      JOIN supplier.supplier s ON s.s_suppkey = ps_suppkey
      JOIN nation.nation sn ON sn.n_nationkey = s.s_nationkey
      JOIN region.region sr ON sr.r_regionkey = sn.n_regionkey
      JOIN lineitem.lineitem other ON other.l_orderkey = o_orderkey
      JOIN supplier.supplier rival ON rival.s_suppkey = other.l_suppkey
      WHERE cr.r_name = 'ASIA' AND sr.r_name = 'EUROPE' AND p_size = 7 AND rival.s_acctbal > %d
      GROUP BY sn.n_name, cn.n_name
      """;

  @Override
  public List<Workload> createWorkloads(BenchmarkEnvironment environment) {
    TpcDatabases tpch = environment.getTpch();
    Callable<Connection> tpchConnectionFactory =
        () -> tpch.connectSetwise(tpch.getDataset().createStandardPlacement());
    return List.of(
        createWorkload(
            "2-tables",
            environment::connectSetwise,
            ShopDataset.buildPriceQuery(900) + " AND b.price < %d",
            5),
        createWorkload("12-tables", tpchConnectionFactory, TWELVE_TABLE_QUERY, 100));
  }

  /** Creates a workload that formats {@code sql} with a different constant in each iteration. */
  private static Workload createWorkload(
      String name, Callable<Connection> connectionFactory, String sql, int maxMillis) {
    BenchmarkContender planner =
        new BenchmarkContender(
            BenchmarkContender.SETWISE,
            () ->
                new QueryJob(connectionFactory.call(), sql) {
                  private int constant;

                  @Override
                  public void runIteration(RowCollector rows) throws SQLException {
                    connection.unwrap(Session.class).describeStatement(sql.formatted(++constant));
                  }
                });
    return new Workload(
        "planning/" + name,
        // On two cores, the JIT needs about ten seconds to compile the planner.
        Duration.ofSeconds(24),
        List.of(planner),
        List.of(PerformanceTarget.ofMaxMillis(maxMillis)));
  }
}
