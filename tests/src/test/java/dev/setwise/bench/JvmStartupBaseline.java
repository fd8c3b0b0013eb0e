package dev.setwise.bench;

import dev.setwise.testing.TestDatabase;
import java.util.Map;

/** The lower bound of a cold start: a new JVM that connects to PostgreSQL and runs SELECT 1. */
final class JvmStartupBaseline {
  static final String NAME = "JVM with SELECT 1";
  static final PerformanceTarget TARGET = PerformanceTarget.ofMaxRatio(1.3, NAME);

  private JvmStartupBaseline() {}

  /**
   * Returns the contender. For the workload's row comparison it reports PostgreSQL's result of
   * {@code workloadSql}, which is not timed.
   */
  static BenchmarkContender createContender(BenchmarkEnvironment environment, String workloadSql) {
    return new BenchmarkContender(
        NAME,
        () -> {
          TestDatabase database = environment.getShopDataset().postgresql();
          ProcessJob process =
              JdbcQueryProcess.createJob(
                  "postgresql-",
                  database.getJdbcUrl(),
                  "SELECT 1",
                  Map.of(
                      JdbcQueryProcess.USER_VARIABLE, database.getUser(),
                      JdbcQueryProcess.PASSWORD_VARIABLE, database.getPassword()));
          return new UntimedResultJob(process, database, workloadSql);
        });
  }
}
