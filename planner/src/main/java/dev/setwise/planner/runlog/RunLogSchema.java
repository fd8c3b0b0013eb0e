package dev.setwise.planner.runlog;

import java.util.List;

/** The tables of the run log, as the migration that creates each format from the previous one. */
final class RunLogSchema {
  private static final String FORMAT_1 =
      """
      CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, mapping TEXT NOT NULL, context TEXT NOT NULL,
        status TEXT NOT NULL, dry_run INTEGER NOT NULL, clock TEXT NOT NULL, parameters BLOB NOT NULL,
        process INTEGER NOT NULL, started TEXT NOT NULL, millis REAL NOT NULL DEFAULT 0, error TEXT);
      CREATE INDEX runs_by_mapping ON runs (mapping, context, id);
      CREATE TABLE statements (
        id INTEGER PRIMARY KEY, run INTEGER NOT NULL, place TEXT NOT NULL, title TEXT NOT NULL,
        servers TEXT NOT NULL, plan TEXT, status TEXT NOT NULL, started TEXT NOT NULL,
        millis REAL NOT NULL DEFAULT 0, rows_read INTEGER NOT NULL DEFAULT 0,
        rows_inserted INTEGER NOT NULL DEFAULT 0, rows_updated INTEGER NOT NULL DEFAULT 0,
        rows_deleted INTEGER NOT NULL DEFAULT 0, rows_rejected INTEGER NOT NULL DEFAULT 0);
      CREATE INDEX statements_by_run ON statements (run, status);
      CREATE TABLE commits (
        run INTEGER NOT NULL, number INTEGER NOT NULL, position INTEGER NOT NULL, server TEXT NOT NULL,
        state TEXT NOT NULL, transaction_id TEXT, last INTEGER NOT NULL, PRIMARY KEY (run, number, server));
      CREATE TABLE created (run INTEGER NOT NULL, server TEXT NOT NULL, reference TEXT NOT NULL)\
      """;

  /**
   * Computes the row counts of the run {@code runs.id}: those of its committed writes, and the rows
   * that a failed statement of its last attempt has read and rejected.
   */
  static final String SELECT_TOTALS_SQL =
      """
      SELECT total(s.rows_read), total(s.rows_inserted), total(s.rows_updated), total(s.rows_deleted), total(s.rows_rejected)
      FROM statements s
      WHERE s.run = runs.id AND s.servers <> '' AND iif(
        s.status = 'failed', s.attempt = (SELECT max(number) FROM attempts WHERE run = runs.id),
        iif(runs.dry_run, s.status NOT IN ('retried', 'discarded'), s.status = 'committed'))\
      """;

  static final String UPDATE_TOTALS_SQL =
      "UPDATE runs SET (rows_read, rows_inserted, rows_updated, rows_deleted, rows_rejected) = ("
          + SELECT_TOTALS_SQL
          + ")";

  /** It only adds to format 1, so that a process of that format can finish its run. */
  private static final String FORMAT_2 =
      """
      ALTER TABLE runs ADD COLUMN scheduled INTEGER NOT NULL DEFAULT 1;
      ALTER TABLE runs ADD COLUMN resumed_run INTEGER;
      ALTER TABLE runs ADD COLUMN resume_command TEXT;
      ALTER TABLE runs ADD COLUMN rows_read INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE runs ADD COLUMN rows_inserted INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE runs ADD COLUMN rows_updated INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE runs ADD COLUMN rows_deleted INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE runs ADD COLUMN rows_rejected INTEGER NOT NULL DEFAULT 0;
      CREATE INDEX runs_by_status ON runs (status);
      ALTER TABLE statements ADD COLUMN attempt INTEGER NOT NULL DEFAULT 1;
      ALTER TABLE statements ADD COLUMN iteration TEXT;
      ALTER TABLE statements ADD COLUMN assertion TEXT;
      ALTER TABLE statements ADD COLUMN plan_json TEXT;
      CREATE INDEX assertions_by_run ON statements (run, attempt) WHERE assertion IS NOT NULL;
      CREATE TABLE attempts (
        run INTEGER NOT NULL, number INTEGER NOT NULL, project_run INTEGER, status TEXT NOT NULL,
        started TEXT NOT NULL, millis REAL NOT NULL DEFAULT 0, error TEXT, PRIMARY KEY (run, number));
      CREATE INDEX attempts_by_project_run ON attempts (project_run) WHERE project_run IS NOT NULL;
      CREATE TABLE rejects (
        run INTEGER NOT NULL, statement INTEGER NOT NULL, target TEXT NOT NULL, reject_table TEXT,
        query TEXT, check_name TEXT NOT NULL, reason TEXT NOT NULL, row_count INTEGER NOT NULL);
      CREATE INDEX rejects_by_run ON rejects (run);
      CREATE TABLE warnings (run INTEGER NOT NULL, message TEXT NOT NULL, UNIQUE (run, message));
      INSERT INTO attempts (run, number, status, started, millis, error)
        SELECT id, 1, status, started, millis, iif(status = 'succeeded', NULL, error) FROM runs;
      """
          + UPDATE_TOTALS_SQL;

  private static final List<String> MIGRATIONS = List.of(FORMAT_1, FORMAT_2);

  static final int FORMAT_VERSION = MIGRATIONS.size();

  private RunLogSchema() {}

  /** Migrates {@code log} from {@code format}, which is 0 for a new file, in one transaction. */
  static void migrateLog(RunLog log, int format) {
    log.runDurableTransaction(() -> {
      for (String migration : MIGRATIONS.subList(format, FORMAT_VERSION)) {
        for (String sql : migration.split(";", -1)) {
          log.executeUpdate(sql);
        }
      }
      log.executeUpdate("PRAGMA user_version = " + FORMAT_VERSION);
    });
  }
}
