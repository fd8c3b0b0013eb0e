package dev.setwise.bench;

import dev.setwise.testing.TestDatabase;
import java.sql.SQLException;

/** Times a job whose rows are discarded, and reports the rows of a separate, untimed query. */
class UntimedResultJob implements BenchmarkJob {
  private final BenchmarkJob timedJob;
  private final TestDatabase database;
  private final String resultSql;

  UntimedResultJob(BenchmarkJob timedJob, TestDatabase database, String resultSql) {
    this.timedJob = timedJob;
    this.database = database;
    this.resultSql = resultSql;
  }

  @Override
  public void runIteration(RowCollector rows) throws Exception {
    timedJob.runIteration(RowCollector.createCounting());
  }

  @Override
  public void readWrittenRows(RowCollector rows) throws Exception {
    try (BenchmarkJob resultJob = new QueryJob(database.openConnection(), resultSql)) {
      resultJob.runIteration(rows);
    }
  }

  @Override
  public void cancelIteration() throws SQLException {
    timedJob.cancelIteration();
  }

  @Override
  public void close() throws SQLException {
    timedJob.close();
  }
}
