package dev.setwise.planner.runlog;

import dev.setwise.core.error.Closeables;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The SQLite run log in a state directory. Several processes may use it concurrently, but an
 * instance is not thread-safe.
 */
public final class RunLog implements AutoCloseable {
  /** The name of the state directory, which is next to the topology file. */
  public static final String STATE_DIRECTORY_NAME = ".setwise";

  /**
   * One run of one mapping, or of a directory.
   *
   * @param status waiting, running, succeeded, failed, killed, skipped, abandoned, or partial if
   *     only some of its writes are committed
   * @param counts the committed row counts, or in a dry run those that would be committed
   */
  public record RunSummary(
      long id,
      String mapping,
      String context,
      String status,
      boolean dryRun,
      Instant clock,
      Instant started,
      double millis,
      @Nullable String error,
      RunParameters parameters,
      RowCounts counts) {
    public boolean isProject() {
      return mapping.endsWith("/");
    }

    public String formatStatus() {
      return status + (dryRun ? " (dry run)" : "");
    }
  }

  interface RowMapper<T> {
    T mapRow(ResultSet row) throws SQLException;
  }

  private final Path stateDirectory;
  private final Path file;
  private final Connection connection;

  /** The locks that show that this process is still responsible for its runs. */
  private final List<MappingLock> runLocks = new ArrayList<>();

  private RunLog(Path stateDirectory, Path file, Connection connection) {
    this.stateDirectory = stateDirectory;
    this.file = file;
    this.connection = connection;
  }

  public static boolean hasLogFile(Path stateDirectory) {
    return Files.exists(stateDirectory.resolve("runs.db"));
  }

  /**
   * Opens the log, creates or migrates it if necessary, and ends the runs whose process has exited.
   * A file lock serializes this across processes.
   */
  public static synchronized RunLog openLog(Path stateDirectory) {
    Path file = stateDirectory.resolve("runs.db");
    try {
      createStateDirectory(stateDirectory);
      try (FileChannel channel =
              FileChannel.open(
                  stateDirectory.resolve("runs.lock"),
                  StandardOpenOption.CREATE,
                  StandardOpenOption.WRITE);
          var _ = channel.lock()) {
        RunLog log =
            new RunLog(
                stateDirectory, file, DriverManager.getConnection("jdbc:sqlite:" + file.toUri()));
        try {
          log.initializeSchema();
          log.endOrphanedRuns();
          return log;
        } catch (RuntimeException e) {
          log.close();
          throw e;
        }
      }
    } catch (IOException | SQLException e) {
      throw createLogError(file, e);
    }
  }

  /**
   * Creates the directory with owner-only permissions and a .gitignore, because it stores
   * parameters and rows.
   */
  private static void createStateDirectory(Path stateDirectory) throws IOException {
    if (!Files.isDirectory(stateDirectory)) {
      PosixFileAttributeView attributeView =
          Files.getFileAttributeView(
              Files.createDirectories(stateDirectory), PosixFileAttributeView.class);
      if (attributeView != null) {
        attributeView.setPermissions(PosixFilePermissions.fromString("rwx------"));
      }
      Files.writeString(stateDirectory.resolve(".gitignore"), "*\n");
    }
  }

  private void initializeSchema() {
    executeQuery("PRAGMA busy_timeout = 60000", row -> true);
    int format = executeQuery("PRAGMA user_version", row -> row.getInt(1)).get(0);
    if (format < 0 || format > RunLogSchema.FORMAT_VERSION) {
      throw new SetwiseException(
          SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
          file
              + " has format "
              + format
              + ", but the supported formats are 1 to "
              + RunLogSchema.FORMAT_VERSION);
    } else if (format < RunLogSchema.FORMAT_VERSION) {
      executeQuery("PRAGMA journal_mode = WAL", row -> true);
      RunLogSchema.migrateLog(this, format);
    }
    executeUpdate("PRAGMA synchronous = NORMAL");
  }

  /**
   * A lock identifies a live run reliably, whereas a process id is reused or in another container.
   */
  private void endOrphanedRuns() {
    for (long runId :
        executeQuery(
            "SELECT id FROM runs WHERE status IN ('running', 'waiting')", row -> row.getLong(1))) {
      MappingLock lock = MappingLock.tryAcquireRunLock(stateDirectory, runId);
      if (lock != null) {
        runLocks.add(lock);
        createWriter(runId).markOrphaned();
        runLocks.removeLast().deleteLock();
      }
    }
  }

  public RunLogReader createReader() {
    return new RunLogReader(this);
  }

  /** Returns the latest {@code limit} runs, newest first. */
  public List<RunSummary> listRuns(int limit) {
    return createReader().listRuns(RunFilter.ALL, Long.MAX_VALUE, limit);
  }

  /**
   * Returns the run of {@code mapping} that determines what a resumption does, or null: the latest
   * one that is neither a dry run nor unscheduled.
   */
  public @Nullable RunSummary findLatestRun(String mapping, String context) {
    return createReader()
        .queryRuns(
            "mapping = ? AND context = ? AND scheduled AND NOT dry_run ORDER BY id DESC LIMIT 1",
            mapping,
            context)
        .stream()
        .findFirst()
        .orElse(null);
  }

  /** Adds a run with status waiting. It is killed or skipped if this log closes before it ends. */
  public RunLogWriter addRun(RunRequest request) {
    return insertRun(request, true);
  }

  /** Adds a run that is refused or skipped, and therefore does not supersede the previous run. */
  public RunLogWriter addUnscheduledRun(RunRequest request) {
    return insertRun(request, false);
  }

  private RunLogWriter insertRun(RunRequest request, boolean scheduled) {
    long[] runId = new long[1];
    LogRedactor redactor = new LogRedactor(request.parameters().listSecretValues());
    // No other process may see the run before its lock is held.
    runTransaction(() -> {
      runId[0] =
          executeQuery(
                  "INSERT INTO runs (mapping, context, status, dry_run, clock, parameters, process, started, scheduled, resumed_run, resume_command)"
                      + " VALUES (?, ?, 'waiting', ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                  row -> row.getLong(1),
                  request.mapping(),
                  request.context(),
                  request.dryRun(),
                  request.clock().toString(),
                  request.parameters().toBytes(),
                  ProcessHandle.current().pid(),
                  formatCurrentTime(),
                  scheduled,
                  request.resumedRunId(),
                  redactor.maskPasswords(request.resumeCommand()))
              .getFirst();
      executeUpdate(
          "INSERT INTO attempts (run, number, project_run, status, started) SELECT id, 1, ?, status, started FROM runs WHERE id = ?",
          request.projectRunId(),
          runId[0]);
      acquireRunLock(runId[0]);
    });
    return new RunLogWriter(this, runId[0], redactor, request.projectRunId());
  }

  /** Returns the writer of further attempts at the partial run {@code runId}. */
  public RunLogWriter resumeRun(long runId, RunParameters parameters, @Nullable Long projectRunId) {
    acquireRunLock(runId);
    return new RunLogWriter(
        this, runId, new LogRedactor(parameters.listSecretValues()), projectRunId);
  }

  private void acquireRunLock(long runId) {
    MappingLock lock = MappingLock.tryAcquireRunLock(stateDirectory, runId);
    if (lock == null) {
      throw new SetwiseException(
          SqlState.LOCK_NOT_AVAILABLE, "run " + runId + " is locked by another process");
    }
    runLocks.add(lock);
  }

  /** Returns a writer for the recovery of a run that has ended. */
  public RunLogWriter createWriter(long runId) {
    return new RunLogWriter(this, runId, new LogRedactor(List.of()), null);
  }

  /**
   * Removes the runs of {@code filter} that started by {@code cutoff}, except those that are active
   * or that a resumption needs, and returns their number.
   */
  public int pruneRuns(RunFilter filter, Instant cutoff) {
    return new RunLogPruner(this, stateDirectory).pruneRuns(filter, cutoff);
  }

  static String formatCurrentTime() {
    return Instant.now().truncatedTo(ChronoUnit.MILLIS).toString();
  }

  /** Runs {@code changes} in one transaction that is synced to disk before this method returns. */
  void runDurableTransaction(Runnable changes) {
    executeUpdate("PRAGMA synchronous = FULL");
    runTransaction(changes);
    executeUpdate("PRAGMA synchronous = NORMAL");
  }

  /** Runs {@code changes} in one transaction, which survives a kill but not a power failure. */
  void runTransaction(Runnable changes) {
    executeUpdate("BEGIN IMMEDIATE");
    try {
      changes.run();
      executeUpdate("COMMIT");
    } catch (RuntimeException e) {
      try {
        executeUpdate("ROLLBACK");
      } catch (SetwiseException rollbackError) {
        // SQLite rolls back automatically when the disk is full.
        e.addSuppressed(rollbackError);
      }
      throw e;
    }
  }

  void executeUpdate(String sql, @Nullable Object... values) {
    try (PreparedStatement statement = prepareStatement(sql, values)) {
      statement.execute();
    } catch (SQLException e) {
      throw createLogError(file, e);
    }
  }

  <T> List<T> executeQuery(String sql, RowMapper<T> rowMapper, @Nullable Object... values) {
    try (PreparedStatement statement = prepareStatement(sql, values);
        ResultSet rows = statement.executeQuery()) {
      List<T> results = new ArrayList<>();
      while (rows.next()) {
        results.add(rowMapper.mapRow(rows));
      }
      return results;
    } catch (SQLException e) {
      throw createLogError(file, e);
    }
  }

  private PreparedStatement prepareStatement(String sql, @Nullable Object[] values)
      throws SQLException {
    PreparedStatement statement = connection.prepareStatement(sql);
    for (int i = 0; i < values.length; i++) {
      statement.setObject(i + 1, values[i]);
    }
    return statement;
  }

  private static SetwiseException createLogError(Path file, Exception cause) {
    String reason = String.valueOf(cause.getMessage());
    return new SetwiseException(
            reason.contains("SQLITE_FULL") || IoErrors.isOutOfSpace(reason)
                ? SqlState.DISK_FULL
                : SqlState.IO_ERROR,
            "the run log " + file + " cannot be used: " + reason,
            cause)
        .withHint("Use --state to choose another directory for the run log.");
  }

  @Override
  public void close() {
    try {
      connection.close();
    } catch (SQLException e) {
      throw createLogError(file, e);
    } finally {
      Closeables.closeAll(runLocks, MappingLock::deleteLock);
    }
  }
}
