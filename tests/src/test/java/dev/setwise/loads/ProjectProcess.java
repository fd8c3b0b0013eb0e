package dev.setwise.loads;

import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.mapping.MappingRunner;
import dev.setwise.planner.project.ProjectRunner;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.runlog.RunLog;
import dev.setwise.topology.Topology;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Calls an action at each statement's end and around each commit of a project run. As a child
 * process, it halts as on SIGKILL at one of those events.
 */
class ProjectProcess implements ProjectRunner.ProjectListener, MappingRunner.ProgressListener {
  private final Runnable eventAction;

  ProjectProcess(Runnable eventAction) {
    this.eventAction = eventAction;
  }

  /** Takes the project directory, which is beside the topology, and the number of the event. */
  public static void main(String[] args) {
    Path directory = Path.of(args[0]);
    AtomicInteger remainingEvents = new AtomicInteger(Integer.parseInt(args[1]));
    ProjectProcess listener =
        new ProjectProcess(() -> {
          if (remainingEvents.decrementAndGet() == 0) {
            Runtime.getRuntime().halt(CrashingMappingProcess.EXIT_STATUS);
          }
        });
    try (Engine engine =
        new Engine(
            Topology.loadFile(directory.resolveSibling("setwise.yaml"), _ -> null)
                .openContext(null))) {
      createRunner(engine, directory, List.of(), MappingRunner.StartMode.PLAIN, listener)
          .runProject();
    }
  }

  static ProjectRunner createRunner(
      Engine engine,
      Path directory,
      List<String> selectors,
      MappingRunner.StartMode startMode,
      ProjectProcess listener) {
    return new ProjectRunner(
        engine,
        SessionOptions.DEFAULT,
        new MappingRunner.RunSettings(
            directory.resolveSibling(RunLog.STATE_DIRECTORY_NAME),
            startMode,
            false,
            false,
            false,
            Map.of()),
        new ProjectRunner.ProjectRequest(directory, Map.of(), selectors, 3, false),
        listener);
  }

  @Override
  public void onStatementFinished(String statement, RowCounts counts, double millis) {
    eventAction.run();
  }

  @Override
  public void onCommitStarted(String server) {
    eventAction.run();
  }

  @Override
  public void onCommitFinished(String server) {
    eventAction.run();
  }

  @Override
  public MappingRunner.ProgressListener createProgressListener() {
    return this;
  }

  @Override
  public void onOrdered(Map<String, List<String>> predecessorsByMapping) {}

  @Override
  public void onMappingFailed(String mapping, Throwable failure) {}

  @Override
  public void onMappingSkipped(String mapping, String failedMapping) {}

  @Override
  public void onMessage(String text) {}
}
