package dev.setwise.bench;

import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;

/** Benchmarks queries of two nested views over two servers against their inlined text. */
final class ViewSuite implements BenchmarkSuite {
  private static final String INLINED = "inlined text";

  /** The variation between two measurements of one query. */
  private static final double MAX_RATIO = 1.1;

  private static final String ORDERS_SQL =
      "SELECT order_id, cust_id, amount FROM shop.orders WHERE amount > 0";
  private static final String SALES_SQL =
      "SELECT o.order_id, o.amount, c.* FROM %s o JOIN crm.customers c USING (cust_id)";

  @Override
  public List<Workload> createWorkloads(BenchmarkEnvironment environment) {
    return List.of(
        createWorkload(environment, "point", "SELECT * FROM %s s WHERE order_id = 4711"),
        createWorkload(
            environment, "aggregate", "SELECT count(DISTINCT cust_id), sum(amount) FROM %s s"));
  }

  private static Workload createWorkload(
      BenchmarkEnvironment environment, String name, String query) {
    String inlinedView = "(" + SALES_SQL.formatted("(" + ORDERS_SQL + ")") + ")";
    return new Workload(
        "view/" + name,
        Duration.ofSeconds(4),
        List.of(
            BenchmarkContender.ofQuery(
                INLINED, environment::connectSetwise, query.formatted(inlinedView)),
            BenchmarkContender.ofQuery(
                BenchmarkContender.SETWISE,
                () -> connectWithViews(environment),
                query.formatted("sales"))),
        List.of(PerformanceTarget.ofMaxRatio(MAX_RATIO, INLINED)));
  }

  private static Connection connectWithViews(BenchmarkEnvironment environment)
      throws IOException, SQLException {
    Connection connection = environment.connectSetwise();
    try (Statement statement = connection.createStatement()) {
      statement.execute("CREATE TEMP VIEW paid_orders AS " + ORDERS_SQL);
      statement.execute("CREATE TEMP VIEW sales AS " + SALES_SQL.formatted("paid_orders"));
    }
    return connection;
  }
}
