package dev.setwise.bench;

import java.util.List;

/** Benchmarks TPC-DS at scale factor 1. */
final class TpcdsSuite extends TpcSuite {
  TpcdsSuite() {
    super(
        "tpcds",
        PerformanceTarget.ofMinSpeedup(1.2, BenchmarkContender.TRINO),
        List.of(
            PerformanceTarget.ofMinSpeedup(6, BenchmarkContender.TRINO),
            PerformanceTarget.ofMinSpeedup(8, BenchmarkContender.CLICKHOUSE)));
  }

  @Override
  TpcDatabases getDatabases(BenchmarkEnvironment environment) {
    return environment.getTpcds();
  }

  /** PostgreSQL would run some correlated subqueries once per row, for minutes. */
  @Override
  BenchmarkContender createReferenceContender(TpcDatabases databases, String sql) {
    return BenchmarkContender.ofQuery("local DuckDB", databases::connectDuckDb, sql);
  }

  @Override
  boolean includesClickHouse(int queryIndex) {
    return queryIndex % 4 == 0;
  }
}
