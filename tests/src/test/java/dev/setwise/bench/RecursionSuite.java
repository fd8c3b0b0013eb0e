package dev.setwise.bench;

import dev.setwise.testing.TestDatabase;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;

/** Benchmarks a recursive query for a 21-row subtree of a tree at MariaDB. */
final class RecursionSuite implements BenchmarkSuite {
  private static final String MARIADB = "MariaDB";

  /** Each node has four children, so the subtree of a node two levels above the leaves has 21. */
  private static final String CREATE_TABLE_SQL =
      """
      CREATE TABLE IF NOT EXISTS tree_%1$d (id integer PRIMARY KEY, parent_id integer, name varchar(20), KEY (parent_id))
      SELECT seq AS id, NULLIF((seq + 2) DIV 4, 0) AS parent_id, concat('node ', seq) AS name FROM seq_1_to_%1$d
      """;

  private static final String QUERY =
      """
      WITH RECURSIVE subtree AS (
        SELECT id, name, 0 AS depth FROM %1$s WHERE id = %2$d
        UNION ALL
        SELECT t.id, t.name, s.depth + 1 FROM subtree s JOIN %1$s t ON t.parent_id = s.id)
      SELECT * FROM subtree
      """;

  @Override
  public List<Workload> createWorkloads(BenchmarkEnvironment environment) {
    return List.of(createWorkload(environment, 10_000), createWorkload(environment, 1_000_000));
  }

  private static Workload createWorkload(BenchmarkEnvironment environment, int rowCount) {
    String table = "tree_" + rowCount;
    int rootId = rowCount / 20;
    return new Workload(
        "recursion/21-of-" + rowCount,
        Duration.ofSeconds(3),
        List.of(
            BenchmarkContender.ofQuery(
                MARIADB,
                () -> loadTree(environment, rowCount).openConnection(),
                QUERY.formatted(table, rootId)),
            BenchmarkContender.ofQuery(
                BenchmarkContender.SETWISE,
                () -> {
                  loadTree(environment, rowCount);
                  return environment.connectSetwise();
                },
                QUERY.formatted("crm." + table, rootId))),
        List.of(PerformanceTarget.ofMaxRatio(10, MARIADB)));
  }

  private static TestDatabase loadTree(BenchmarkEnvironment environment, int rowCount)
      throws IOException, SQLException {
    TestDatabase database = environment.getShopDataset().mariadb();
    database.executeScript(CREATE_TABLE_SQL.formatted(rowCount));
    return database;
  }
}
