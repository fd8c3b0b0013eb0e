package dev.setwise.bench;

import java.sql.Connection;
import java.util.concurrent.Callable;

/**
 * A named implementation of a workload. An instance that several workloads share is measured once.
 *
 * @param jobFactory connects and prepares the job; it is not timed, and is called only if the
 *     contender is selected
 */
record BenchmarkContender(String name, Callable<BenchmarkJob> jobFactory) {
  static final String SETWISE = "Setwise";
  static final String POSTGRESQL = "PostgreSQL";
  static final String TRINO = "Trino";
  static final String CLICKHOUSE = "ClickHouse";
  static final String CALCITE = "Calcite";

  static BenchmarkContender ofQuery(
      String name, Callable<Connection> connectionFactory, String sql) {
    return new BenchmarkContender(name, () -> new QueryJob(connectionFactory.call(), sql));
  }
}
