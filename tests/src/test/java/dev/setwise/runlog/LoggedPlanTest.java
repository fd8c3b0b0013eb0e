package dev.setwise.runlog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.runlog.RunLog;
import dev.setwise.planner.runlog.RunLogReader;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Tests that a load's plan has the measured time and row count of each step. */
class LoggedPlanTest extends RunLogFixture {
  private static final String LOAD =
      """
      LOAD dm.people UPSERT KEY (id) REJECT INTO dm.bad LIMIT %d ROWS AS
      SELECT p.* FROM inbox.people p JOIN mart.divisors d ON d.n = p.id
      """;

  private PlanNode runLoad(int rejectLimit, int expectedStatus) throws SQLException {
    executeDirectly("mart.db", "INSERT INTO divisors VALUES (1), (2), (3), (5), (9), (10), (11)");
    runMappings(
        expectedStatus,
        "--strategy",
        "load-once",
        writeFile("load.sql", LOAD.formatted(rejectLimit)));
    try (RunLog log = RunLog.openLog(home.resolve(".setwise"))) {
      RunLogReader reader = log.createReader();
      return reader.getPlan(reader.findStatement(1)).tree();
    }
  }

  private static List<String> describeSteps(PlanNode plan) {
    return listSteps(plan).stream().map(step -> step.title() + " " + step.actual().rows()).toList();
  }

  /** Returns the steps of the load in execution order. Only they have no estimate. */
  private static List<PlanNode> listSteps(PlanNode plan) {
    return streamNodes(plan).filter(node -> !node.hasEstimate()).toList().reversed();
  }

  private static Stream<PlanNode> streamNodes(PlanNode plan) {
    return Stream.concat(
        Stream.of(plan), plan.children().stream().flatMap(LoggedPlanTest::streamNodes));
  }

  @Test
  void recordsStepsAndTransfers() throws SQLException {
    PlanNode plan = runLoad(1, 0);
    assertThat(describeSteps(plan))
        .containsExactly(
            "Stage the flow 4", "Validate 3", "Write the target 3", "Write the rejects 1");
    assertThat(listSteps(plan)).allMatch(step -> step.actual().millis() > 0);
    assertThat(plan.actual().rows()).isEqualTo(4);
    assertThat(streamNodes(plan).filter(node -> node.title().startsWith("inbox.people")))
        .singleElement()
        .satisfies(scan -> assertThat(scan.actual().rows()).isEqualTo(5));
    assertThat(readLog("1", "--plans")).contains("Stage the flow", "LOAD_ONCE", "actual: 5 rows");
    assertThat(readPage("/runs/statement?id=1")).contains("Stage the flow", "Write the rejects");
  }

  @Test
  void recordsCompletedStepsOfFailedLoad() throws SQLException {
    assertThat(describeSteps(runLoad(0, 1))).containsExactly("Stage the flow 4", "Validate 3");
  }

  @Test
  void showsSameStepsInExplainAnalyze() {
    assertThat(runCommand("explain", "-c", "main", "--analyze", LOAD.formatted(0)).out())
        .containsSubsequence("Write the target", "Validate", "Stage the flow");
  }
}
