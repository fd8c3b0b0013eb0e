package dev.setwise.planner.runlog;

import com.google.common.collect.Lists;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.setwise.core.error.IoErrors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Removes old runs from the run log, with their files in the state directory. */
final class RunLogPruner {
  /** The number of runs in one transaction, so that running mappings wait only briefly. */
  private static final int BATCH_SIZE = 1000;

  /**
   * Selects the runs that no resumption can need. {@code --resume} reads the latest run of a
   * mapping even if it has succeeded, in order to skip that mapping.
   */
  private static final String IS_REMOVABLE_SQL =
      """
      status NOT IN ('running', 'waiting', 'partial') AND (dry_run OR NOT scheduled OR EXISTS (
        SELECT 1 FROM runs later
        WHERE later.mapping = runs.mapping AND later.context = runs.context AND later.id > runs.id
          AND later.scheduled AND NOT later.dry_run))\
      """;

  private final RunLog runLog;
  private final Path stateDirectory;

  RunLogPruner(RunLog runLog, Path stateDirectory) {
    this.runLog = runLog;
    this.stateDirectory = stateDirectory;
  }

  /** Removes the runs of {@code filter} that started before {@code cutoff}, and counts them. */
  int pruneRuns(RunFilter filter, Instant cutoff) {
    int mappingRunCount = removeRuns(filter, cutoff, "mapping NOT LIKE '%/'");
    return mappingRunCount
        + removeRuns(
            filter,
            cutoff,
            "mapping LIKE '%/' AND NOT EXISTS (SELECT 1 FROM attempts WHERE project_run = runs.id)");
  }

  private int removeRuns(RunFilter filter, Instant cutoff, String kindCondition) {
    List<Object> values = new ArrayList<>();
    String filterCondition = filter.buildCondition(values);
    values.add(cutoff.toString());
    List<Long> runIds =
        runLog.executeQuery(
            "SELECT id FROM runs WHERE %s AND julianday(started) <= julianday(?) AND %s AND %s"
                .formatted(filterCondition, kindCondition, IS_REMOVABLE_SQL),
            row -> row.getLong(1),
            values.toArray());
    for (List<Long> batch : Lists.partition(runIds, BATCH_SIZE)) {
      batch.forEach(this::deleteFiles);
      String idList =
          batch.stream().map(String::valueOf).collect(Collectors.joining(",", "(", ")"));
      runLog.runDurableTransaction(() -> {
        for (String table :
            List.of("statements", "attempts", "commits", "created", "rejects", "warnings")) {
          runLog.executeUpdate("DELETE FROM " + table + " WHERE run IN " + idList);
        }
        runLog.executeUpdate("DELETE FROM runs WHERE id IN " + idList);
      });
    }
    return runIds.size();
  }

  private void deleteFiles(long runId) {
    for (String parent : List.of("work", "resume")) {
      Path directory = stateDirectory.resolve(parent).resolve(Long.toString(runId));
      try {
        if (Files.exists(directory, LinkOption.NOFOLLOW_LINKS)) {
          MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
        }
      } catch (IOException e) {
        throw IoErrors.translateException("delete", directory, e);
      }
    }
  }
}
