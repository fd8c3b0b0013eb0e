package dev.setwise.limits;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.testing.TestJvm;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs jobs in a process with memory and time limits. By default it runs a few jobs per category.
 * {@code -Dsetwise.jobs=PATTERN} runs the matching jobs, and prints how they scale.
 */
@Timeout(3600)
class LimitsTest {
  private static final String SELECTED_JOBS = System.getProperty("setwise.jobs");

  @TempDir Path directory;

  @Test
  void rejectsInputOverLimitQuickly() throws Exception {
    runJobs(LimitViolationJobs.NAME_PREFIX + ".*", ".*", 256, 256, 20);
  }

  @Test
  @Tag("extended")
  void handlesTenTimesTypicalSize() throws Exception {
    runJobs(
        "(in-list|columns|files|partitions|statement)/.*",
        String.join(
            "|",
            "in-list/integers/postgresql",
            "columns/upsert/sqlite",
            "files/csv",
            "statement/(parentheses|nested|union)/sqlite"),
        256,
        2048,
        120);
  }

  @Test
  @Tag("extended")
  void spillsJoinLargerThanMemory() throws Exception {
    runJobs("join/.*", "join/LOAD_ONCE/csv-csv", 96, 128, 300);
  }

  /**
   * Runs the matching jobs in a process limited by {@code heapMegabytes}, {@code stagingMegabytes}
   * and a statement timeout of {@code timeoutSeconds}.
   */
  private void runJobs(
      String categoryPattern,
      String defaultPattern,
      int heapMegabytes,
      int stagingMegabytes,
      int timeoutSeconds)
      throws Exception {
    String pattern =
        "(?=(?:"
            + categoryPattern
            + ")$)(?:"
            + (SELECTED_JOBS == null ? defaultPattern : SELECTED_JOBS)
            + ")";
    List<String> jobNames = LimitJobRunner.findJobs(pattern).stream().map(LimitJob::name).toList();
    assertThat(jobNames.isEmpty() && SELECTED_JOBS == null)
        .as("no job matches the pattern %s", pattern)
        .isFalse();
    LimitTestSites.TopologyFixture setup =
        LimitTestSites.TopologyFixture.createInDirectory(directory);
    ProcessBuilder command =
        new ProcessBuilder(
                TestJvm.buildCommand(
                    directory,
                    List.of(
                        "-Xmx" + heapMegabytes + "m",
                        "-Xss4m",
                        "-Dsetwise.timeout="
                            + Integer.getInteger("setwise.timeout", timeoutSeconds)),
                    LimitJobRunner.class,
                    directory,
                    pattern,
                    SELECTED_JOBS != null))
            .redirectErrorStream(true);
    command.environment().put("SETWISE_STAGING_MB", String.valueOf(stagingMegabytes));
    Process process = command.start();
    try (setup) {
      List<String> lines =
          process
              .inputReader()
              .lines()
              .peek(SELECTED_JOBS == null ? line -> {} : System.out::println)
              .toList();
      assertThat(process.waitFor()).as(String.join("\n", lines)).isZero();
      assertThat(lines).filteredOn(line -> line.contains(LimitJobRunner.FAILURE_MARKER)).isEmpty();
      assertThat(lines.stream().map(line -> line.split(" ", -1)[0])).containsAll(jobNames);
    } finally {
      process.destroyForcibly();
    }
  }
}
