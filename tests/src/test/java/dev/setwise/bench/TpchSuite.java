package dev.setwise.bench;

import java.util.List;

/** Benchmarks TPC-H at scale factor 1. */
final class TpchSuite extends TpcSuite {
  TpchSuite() {
    super(
        "tpch",
        PerformanceTarget.ofMaxRatio(1.1, BenchmarkContender.TRINO),
        List.of(PerformanceTarget.ofMinSpeedup(4.5, BenchmarkContender.TRINO)));
  }

  @Override
  TpcDatabases getDatabases(BenchmarkEnvironment environment) {
    return environment.getTpch();
  }

  @Override
  BenchmarkContender createReferenceContender(TpcDatabases databases, String sql) {
    return BenchmarkContender.ofQuery(
        BenchmarkContender.POSTGRESQL, databases::connectPostgresql, sql);
  }

  @Override
  boolean includesClickHouse(int queryIndex) {
    return false;
  }
}
