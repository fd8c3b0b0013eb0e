package dev.setwise.planner.mapping;

import com.google.common.hash.Hashing;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.RowCodec;
import dev.setwise.planner.dml.TempTableRegistry;
import dev.setwise.spi.SetwiseException;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Saves and restores the state that a mapping needs to resume after a COMMIT: its variables, temp
 * tables and loop rows. A resumed run skips statements until it has passed that COMMIT.
 */
final class CheckpointManager {
  private final ResumeFileStore resumeFiles;
  private final SessionState sessionState;
  private final boolean enabled;

  /** The number of the commit after which execution resumes, or 0. */
  private final int resumeCommitNumber;

  /** The file of each saved temp table. A modified table is a new object, and so is saved again. */
  private final Map<TempTableRegistry.TempTable, String> savedTableFiles = new HashMap<>();

  /** The files of the latest checkpoint, and the files that only earlier checkpoints need. */
  private final Set<String> latestFiles = new HashSet<>();

  private final Set<String> obsoleteFiles = new HashSet<>();

  private String digest = "";
  private int commitCount;
  private int loopCount;

  CheckpointManager(
      ResumeFileStore resumeFiles,
      SessionState sessionState,
      boolean enabled,
      int resumeCommitNumber) {
    this.resumeFiles = resumeFiles;
    this.sessionState = sessionState;
    this.enabled = enabled;
    this.resumeCommitNumber = resumeCommitNumber;
  }

  boolean isSkipping() {
    return commitCount < resumeCommitNumber;
  }

  /** Returns the number of the next commit. */
  int getNextCommitNumber() {
    return commitCount + 1;
  }

  void addToDigest(MappingStep step) {
    if (enabled) {
      digest =
          Hashing.sha256().hashString(digest + step.getText(), StandardCharsets.UTF_8).toString();
    }
  }

  LoopRows getLoopRows(Supplier<LoopRows> rowReader) {
    String name = "loop-" + ++loopCount;
    if (isSkipping()) {
      return resumeFiles.readRows(name);
    }
    LoopRows loop = rowReader.get();
    if (enabled) {
      resumeFiles.writeRows(name, loop.names(), loop.rows().getTypes(), loop.rows().readRows());
    }
    return loop;
  }

  /** Saves the state that the statements after the next commit may need. */
  void saveCheckpoint() {
    Map<String, TempTableRegistry.TempTable> tempTables = sessionState.tempTables.getTables();
    List<String> names = new ArrayList<>();
    for (TempTableRegistry.TempTable table : tempTables.values()) {
      if (!savedTableFiles.containsKey(table)) {
        String name = "temp-" + getNextCommitNumber() + "-" + names.size();
        Query rows = table.createQuery();
        try (ExecutionContext executionContext = sessionState.createExecutionContext()) {
          resumeFiles.writeRows(
              name,
              table.getColumnNames(),
              table.getColumnTypes(),
              executionContext.streamRows(rows.rel(), rows.outputs()));
        }
        savedTableFiles.put(table, name);
      }
      names.add(savedTableFiles.get(table));
    }
    resumeFiles.writeFile(
        "commit-" + getNextCommitNumber(),
        out -> {
          RowCodec.writeText(out, digest);
          RowCodec.writeValues(out, sessionState.variables);
          RowCodec.writeTexts(out, tempTables.keySet());
          RowCodec.writeTexts(out, names);
        });
    savedTableFiles.keySet().retainAll(tempTables.values());
    markLatestCheckpoint(getNextCommitNumber());
  }

  private void markLatestCheckpoint(int commitNumber) {
    obsoleteFiles.addAll(latestFiles);
    latestFiles.clear();
    latestFiles.add("commit-" + commitNumber);
    latestFiles.addAll(savedTableFiles.values());
    obsoleteFiles.removeAll(latestFiles);
  }

  /** Counts a commit, whether it is executed or skipped. */
  void advanceCommit() {
    if (++commitCount == resumeCommitNumber) {
      resumeFiles.readFile("commit-" + commitCount, this::restoreCheckpoint);
      markLatestCheckpoint(commitCount);
    }
    obsoleteFiles.forEach(resumeFiles::deleteFile);
    obsoleteFiles.clear();
  }

  private boolean restoreCheckpoint(DataInputStream in) throws IOException {
    if (!RowCodec.readText(in).equals(digest)) {
      throw createMappingChangedError();
    }
    sessionState.variables.putAll(RowCodec.readValues(in));
    Iterator<String> tables = RowCodec.readTexts(in).iterator();
    for (String file : RowCodec.readTexts(in)) {
      LoopRows rows = resumeFiles.readRows(file);
      TempTableRegistry.TempTable table =
          sessionState.tempTables.createTable(tables.next(), rows.names(), rows.rows().getTypes());
      table.loadRows(rows.rows().drainRows());
      savedTableFiles.put(table, file);
    }
    sessionState.tempTables.commitChanges();
    return true;
  }

  static SetwiseException createMappingChangedError() {
    return new SetwiseException(
            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
            "cannot resume the run: the mapping's committed statements have been modified")
        .withHint("Restore the committed statements, or start a new run with --restart.");
  }
}
