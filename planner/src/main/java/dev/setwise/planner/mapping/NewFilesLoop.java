package dev.setwise.planner.mapping;

import com.google.common.collect.Iterables;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import dev.setwise.core.type.RowBatch;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.SpillBuffer;
import dev.setwise.planner.newfiles.DropDirectory;
import dev.setwise.planner.newfiles.FileDiscovery;
import dev.setwise.planner.newfiles.FileFaults;
import dev.setwise.planner.newfiles.FileLedger;
import dev.setwise.planner.newfiles.FileMover;
import dev.setwise.planner.newfiles.LedgerScope;
import dev.setwise.planner.newfiles.NewFile;
import dev.setwise.planner.parse.Command;
import dev.setwise.spi.SetwiseException;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Executes one {@code FOR EACH ... IN NEW FILES}: records the new files in the ledger, executes the
 * body for each, and schedules their moves for after the commit.
 */
final class NewFilesLoop {
  private final MappingInterpreter interpreter;
  private final ExecutionHost host;
  private final SessionState sessionState;
  private final NewFilesStep loop;
  private final DropDirectory directory;
  private final FileMover mover;
  private final Map<NewFile, SetwiseException> rejectedFiles = new LinkedHashMap<>();
  private final Map<NewFile, RowCounts> countsByFile = new HashMap<>();

  /** The errors of earlier iterations' rows, which the server reports when they are sent. */
  private final Map<NewFile, SetwiseException> deferredErrors = new LinkedHashMap<>();

  private @Nullable LedgerScope scope;
  private @Nullable Map<String, NewFile> newFiles;
  private boolean isDryRun;

  NewFilesLoop(MappingInterpreter interpreter, NewFilesStep loop) {
    this.interpreter = interpreter;
    this.host = interpreter.host;
    this.sessionState = interpreter.sessionState;
    this.loop = loop;
    directory = loop.resolveDirectory(sessionState);
    mover = new FileMover(directory, host::reportNotice);
  }

  void executeLoop() {
    MappingStep commitStep = loop.commitStep();
    if (commitStep == null) {
      if (!host.isAlreadyCommitted(loop.step())) {
        List<NewFile> files = List.copyOf(findNewFiles().values());
        insertRecords(files);
        loadFiles(files);
      }
    } else {
      // A resumed run counts the commits of the same list, and then skips the recorded files.
      for (List<@Nullable Object> row :
          host.queryLoopRows(this::listNewNames).rows().drainRows().toList()) {
        NewFile file =
            host.isAlreadyCommitted(loop.step()) ? null : findNewFiles().get(row.getFirst());
        if (file != null && tryInsertRecord(file)) {
          loadFiles(List.of(file));
        }
        host.executeControl(commitStep, Command.TransactionControl.COMMIT);
      }
    }
    reportRejectedFiles();
  }

  private LoopRows listNewNames() {
    SpillBuffer names = new SpillBuffer(List.of(DataType.TEXT));
    for (List<String> group : Iterables.partition(findNewFiles().keySet(), RowBatch.MAX_ROWS)) {
      RowBatch batch = new RowBatch(names.getTypes());
      group.forEach(name -> batch.appendRow(List.of(name)));
      names.addBatch(batch);
    }
    return new LoopRows(List.of("name"), names);
  }

  private Map<String, NewFile> findNewFiles() {
    if (newFiles == null) {
      newFiles = Map.of();
      interpreter.executeWithAction(loop.step(), this::discoverFiles);
    }
    return newFiles;
  }

  private RowCounts discoverFiles(
      BoundMappingStatement statement, ExecutionContext executionContext) {
    // A ledger that another process has just created must not be missed.
    sessionState.context.expireDefinitions();
    isDryRun = executionContext.getTransaction().getListener().isDryRun();
    scope = loop.resolveScope(directory, sessionState);
    FileLedger ledger = openLedger(executionContext);
    if (!isDryRun) {
      ledger.precreateTable(sessionState.context);
    }
    FileDiscovery discovery =
        new FileDiscovery(
            directory,
            ledger,
            evaluateMaxModifiedTime(statement, executionContext),
            host::reportNotice);
    discovery.getFilesToArchive().forEach(file -> runAfterCommit(() -> mover.archiveFile(file)));
    newFiles = discovery.getNewFiles();
    return RowCounts.NONE.withFlowCounts(newFiles.size(), 0);
  }

  private @Nullable Instant evaluateMaxModifiedTime(
      BoundMappingStatement statement, ExecutionContext executionContext) {
    if (loop.clause().minAge() == null) {
      return null;
    }
    Query query = ((BoundStatement.ForEach) statement.bound()).query();
    if (!(executionContext.streamRows(query.rel(), query.outputs()).toList().getFirst().getFirst()
        instanceof Interval(int months, int days, long micros))) {
      throw new SetwiseException(
          SqlState.NULL_VALUE_NOT_ALLOWED, "the interval of OLDER THAN is NULL");
    }
    // The run's timestamp is that of the first attempt, or is fixed by an option.
    return ZonedDateTime.now(executionContext.getZone())
        .minusMonths(months)
        .minusDays(days)
        .minus(micros, ChronoUnit.MICROS)
        .toInstant();
  }

  private FileLedger openLedger(ExecutionContext executionContext) {
    return new FileLedger(
        Objects.requireNonNull(scope), sessionState.getTargetResolver(), executionContext);
  }

  private void updateLedger(List<NewFile> files, Consumer<FileLedger> update) {
    if (!isDryRun && !files.isEmpty()) {
      host.onBeforeStatement();
      try (ExecutionContext executionContext = sessionState.createExecutionContext()) {
        update.accept(openLedger(executionContext));
      }
    }
  }

  private void runAfterCommit(Runnable action) {
    if (!isDryRun) {
      sessionState.runAfterCommit(action);
    }
  }

  private void insertRecords(List<NewFile> files) {
    updateLedger(
        files,
        ledger ->
            sessionState.commitGuard.recordWrites(
                List.of(ledger.insertRecords(files, interpreter.runId, interpreter.now))));
  }

  /**
   * Returns false if {@code file} has changed, or a concurrent run has taken it, since the listing.
   */
  private boolean tryInsertRecord(NewFile file) {
    boolean hasEarlierWork = sessionState.isInTransaction();
    try {
      requireUnchanged(file);
      insertRecords(List.of(file));
      return true;
    } catch (SetwiseException e) {
      if (hasEarlierWork || !e.hasState(SqlState.SERIALIZATION_FAILURE)) {
        throw e;
      }
      sessionState.rollbackTransaction();
      return false;
    }
  }

  /** Loads {@code files}, whose records the current transaction has inserted. */
  private void loadFiles(List<NewFile> files) {
    try (SmallFilePipeline pipeline = new SmallFilePipeline(sessionState, loop.step().body())) {
      for (int index = 0; index < files.size(); index++) {
        int upcomingIndex = index + SmallFilePipeline.LOOKAHEAD;
        loadFile(
            files.get(index),
            upcomingIndex < files.size() ? files.get(upcomingIndex) : null,
            pipeline);
        rejectDeferredFiles();
      }
      pipeline.flushRows();
      rejectDeferredFiles();
    }
    for (NewFile file : files) {
      RowCounts counts = Objects.requireNonNull(countsByFile.remove(file));
      if (rejectedFiles.containsKey(file)) {
        interpreter.subtractCounts(counts);
      } else {
        runAfterCommit(() -> mover.archiveFile(file));
      }
    }
    List<NewFile> failedFiles = files.stream().filter(rejectedFiles::containsKey).toList();
    updateLedger(failedFiles, ledger -> ledger.deleteRecords(failedFiles));
  }

  private void rejectDeferredFiles() {
    deferredErrors.forEach(this::rejectFile);
    deferredErrors.clear();
  }

  private void loadFile(NewFile file, @Nullable NewFile upcomingFile, SmallFilePipeline pipeline) {
    RowCounts initialCounts = interpreter.getTotalCounts();
    pipeline.beginIteration(
        List.of(file.getName()),
        upcomingFile == null ? null : List.of(upcomingFile.getName()),
        (error, _) -> deferredErrors.put(file, error));
    loop.bindVariable(sessionState, file.getFieldValues());
    FileRollback rollback =
        loop.clause().rejectSchema() == null ? null : new FileRollback(sessionState);
    try {
      interpreter.executeFileSteps(loop.fileSteps(), pipeline, rollback);
      requireUnchanged(file);
      if (rollback != null) {
        rollback.releaseSavepoints();
      }
    } catch (SetwiseException e) {
      requireUnchanged(file);
      if (pipeline.hasLostRows() || !FileFaults.isCausedByContent(e)) {
        throw e;
      }
      rejectFile(file, e);
      Objects.requireNonNull(rollback).rollbackStatements(e);
      host.onFailureHandled(e);
    }
    countsByFile.put(file, interpreter.getTotalCounts().subtractCounts(initialCounts));
  }

  /** Records {@code error} for {@code file}, or throws it if the loop has no REJECT TO. */
  private void rejectFile(NewFile file, SetwiseException error) {
    if (loop.clause().rejectSchema() == null) {
      throw addFileHint(error, file, "To load the other files and move this one, add REJECT TO.");
    }
    rejectedFiles.put(file, error);
  }

  private SetwiseException addFileHint(SetwiseException error, NewFile file, String advice) {
    return error.appendHint("The file is " + directory.qualifyName(file.getName()) + ". " + advice);
  }

  /** Fails with 40001 unless the rows that were read are those of the recorded checksum. */
  private void requireUnchanged(NewFile file) {
    if (!file.state().isCurrent()) {
      throw new SetwiseException(
              SqlState.SERIALIZATION_FAILURE,
              directory.qualifyName(file.getName()) + " changed while it was being loaded")
          .withHint("Retry the transaction. If the file's writer pauses, add OLDER THAN.");
    }
  }

  private void reportRejectedFiles() {
    requireValidMapping();
    rejectedFiles.forEach((file, error) -> {
      String message =
          "%s is rejected with SQLSTATE %s, and %s to %s"
              .formatted(
                  directory.qualifyName(file.getName()),
                  error.sqlState(),
                  isDryRun ? "would move" : "moves",
                  Objects.requireNonNull(loop.clause().rejectSchema()).getSimple());
      host.reportRejectedFile(new Notice(SqlState.WARNING, message, List.of(error.getMessage())));
      runAfterCommit(() -> mover.rejectFile(file, "error: " + error.render()));
    });
  }

  /** Fails if several new files all have one column mismatch, which suggests a wrong mapping. */
  private void requireValidMapping() {
    Collection<SetwiseException> errors = rejectedFiles.values();
    if (errors.size() > 1
        && errors.size() == findNewFiles().size()
        && errors.stream().allMatch(FileFaults::isColumnMismatch)
        && errors.stream().map(SetwiseException::position).distinct().count() == 1) {
      throw addFileHint(
          errors.iterator().next(),
          rejectedFiles.keySet().iterator().next(),
          "All "
              + errors.size()
              + " new files fail here, so the mapping may be wrong, and none is rejected.");
    }
  }
}
