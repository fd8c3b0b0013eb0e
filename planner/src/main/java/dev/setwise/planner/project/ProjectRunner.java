package dev.setwise.planner.project;

import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.mapping.MappingRunner;
import dev.setwise.planner.mapping.MappingRunner.RunSettings;
import dev.setwise.planner.mapping.MappingRunner.StartMode;
import dev.setwise.planner.mapping.ProjectRunRecorder;
import dev.setwise.planner.project.MappingProject.Mapping;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.runlog.MappingLock;
import dev.setwise.planner.runlog.RunLog;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteProfile;
import dev.setwise.topology.Context;
import dev.setwise.topology.SchemaBinding;
import java.nio.file.Path;
import java.time.Clock;
import java.time.ZoneOffset;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Runs the mappings of a directory in dependency order. A run that was interrupted is continued by
 * the next one with the same parameters, so that no committed mapping is repeated.
 */
public final class ProjectRunner {
  /**
   * What to run.
   *
   * @param selectors the values of {@code --select}; empty for all mappings
   * @param fromFailure whether to run only what the last run has not completed
   */
  public record ProjectRequest(
      Path directory,
      Map<String, String> parameters,
      List<String> selectors,
      int maxJobs,
      boolean fromFailure) {}

  /** Receives the events of a run, on any thread. A mapping's name is the path of its file. */
  public interface ProjectListener {
    /** Receives the mappings to run in order, each with those among them that it waits for. */
    void onOrdered(Map<String, List<String>> predecessorsByMapping);

    /** Returns the listener of one thread's mappings. */
    MappingRunner.ProgressListener createProgressListener();

    void onMappingFailed(String mapping, Throwable failure);

    void onMappingSkipped(String mapping, String failedMapping);

    void onMessage(String text);
  }

  private final Engine engine;
  private final SessionOptions options;
  private final RunSettings settings;
  private final ProjectRequest request;
  private final ProjectListener listener;
  private final ProjectRunRecorder recorder;
  private final CancellationToken cancellation = new CancellationToken();
  private final Set<MappingRunner> activeRunners = ConcurrentHashMap.newKeySet();

  public ProjectRunner(
      Engine engine,
      SessionOptions options,
      RunSettings settings,
      ProjectRequest request,
      ProjectListener listener) {
    this.engine = engine;
    this.options = options;
    this.settings = settings;
    this.request = request;
    this.listener = listener;
    this.recorder =
        new ProjectRunRecorder(
            settings, engine.getContext().getName(), request.directory(), request.parameters());
  }

  /** Runs the project. A mapping's failure goes to the listener, unless this is a dry run. */
  public void runProject() {
    recorder.recordRun(this::executeProject);
  }

  private void executeProject() {
    String contextName = engine.getContext().getName();
    // The slash distinguishes the key from any mapping's.
    String key = MappingRunner.getMappingKey(settings, request.directory()) + "/";
    Path stateFile = ProjectState.resolveFile(settings.stateDirectory(), key, contextName);
    try (var _ = cancellation.bindToThread();
        RunLog log = RunLog.openLog(settings.stateDirectory());
        var _ = MappingLock.acquireLock(settings.stateDirectory(), key, contextName)) {
      ProjectState lastState = findStateToContinue(stateFile);
      ProjectState state = createState(lastState, log);
      MappingProject project =
          MappingProject.readDirectory(
              engine.getContext(), request.directory(), state.parameters());
      DependencyGraph graph = new DependencyGraph(project);
      MappingSelector selector = new MappingSelector(project, graph, request.directory());
      BitSet selected = selector.selectMappings(state.selectors());
      selected.and(selector.selectMappings(request.selectors()));
      BitSet resumed =
          lastState == null ? new BitSet() : removeCompleted(selected, project, lastState, log);
      reportOrder(graph, project, selected);
      if (settings.dryRun()) {
        // One transaction lets each mapping read what the earlier ones have written.
        List<Path> files =
            graph.getOrder().stream()
                .filter(mapping -> selected.get(mapping.index()))
                .map(Mapping::file)
                .toList();
        if (!files.isEmpty()) {
          runFiles(files, state, settings.startMode());
        }
        return;
      }
      state.writeFile(stateFile);
      new ProjectScheduler(
              graph,
              selected,
              request.maxJobs(),
              listSingleWriterServers(project),
              createHandler(state, resumed))
          .runMappings();
      CancellationToken.throwIfCancelled();
      // The mappings of an interrupted run that --select has left out are still to be continued.
      if (lastState == null
          || lastState.isFinished()
          || request.selectors().isEmpty()
          || request.selectors().equals(state.selectors())) {
        state.markFinished().writeFile(stateFile);
      }
    }
  }

  private @Nullable ProjectState findStateToContinue(Path stateFile) {
    if (settings.startMode() == StartMode.RESTART && !request.fromFailure()) {
      return null;
    }
    ProjectState lastState = ProjectState.readFile(stateFile);
    if (lastState == null && request.fromFailure()) {
      throw new SetwiseException(
              SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
              "directory "
                  + request.directory()
                  + " has no earlier run in context "
                  + engine.getContext().getName())
          .withHint("Run it without --from-failure or --resume.");
    } else if (lastState == null || request.fromFailure()) {
      return lastState;
    } else if (lastState.isFinished()) {
      return null;
    }
    boolean isSameRequest =
        lastState.hasParameters(request.parameters())
            && lastState.selectors().equals(request.selectors());
    listener.onMessage(
        isSameRequest
            ? "Continuing the interrupted run of "
                + lastState.clock()
                + ". Use --restart to run every mapping again."
            : Notice.of(
                    "the run of "
                        + lastState.clock()
                        + " was interrupted. It is not continued, because it had other values of -p or --select")
                .formatWarning());
    return isSameRequest ? lastState : null;
  }

  private ProjectState createState(@Nullable ProjectState lastState, RunLog log) {
    if (lastState == null) {
      long lastRunId = log.listRuns(1).stream().mapToLong(RunLog.RunSummary::id).max().orElse(0);
      return new ProjectState(
          lastRunId,
          options.clock().instant(),
          request.parameters(),
          List.of(),
          request.selectors(),
          settings.createMissing(),
          false);
    }
    return new ProjectState(
        lastState.precedingRunId(),
        lastState.clock(),
        lastState.restoreParameters(request.parameters()),
        List.of(),
        lastState.selectors(),
        lastState.createMissing() || settings.createMissing(),
        false);
  }

  /**
   * Removes from {@code selected} the mappings that have succeeded in the run of {@code lastState}.
   * Returns those to resume, because they may have committed.
   */
  private BitSet removeCompleted(
      BitSet selected, MappingProject project, ProjectState lastState, RunLog log) {
    int selectedCount = selected.cardinality();
    BitSet resumed = new BitSet();
    for (Mapping mapping : project.mappings) {
      RunLog.RunSummary lastRun =
          log.findLatestRun(
              MappingRunner.getMappingKey(settings, mapping.file()), engine.getContext().getName());
      if (lastRun != null && lastRun.id() > lastState.precedingRunId()) {
        if (lastRun.status().equals("succeeded")) {
          selected.clear(mapping.index());
        }
        resumed.set(mapping.index());
      } else if (lastRun != null && lastRun.status().equals("partial") && request.fromFailure()) {
        resumed.set(mapping.index());
      }
    }
    listener.onMessage(
        "%d of %s succeeded in the last run."
            .formatted(
                selectedCount - selected.cardinality(),
                DisplayFormatter.formatCount(selectedCount, "mapping")));
    return resumed;
  }

  private void reportOrder(DependencyGraph graph, MappingProject project, BitSet selected) {
    Map<String, List<String>> predecessorsByMapping = new LinkedHashMap<>();
    for (Mapping mapping : graph.getOrder()) {
      if (selected.get(mapping.index())) {
        predecessorsByMapping.put(
            mapping.file().toString(),
            graph.getPredecessors(mapping).stream()
                .filter(selected::get)
                .mapToObj(index -> project.mappings.get(index).file().toString())
                .toList());
      }
    }
    listener.onOrdered(predecessorsByMapping);
  }

  private List<String> listSingleWriterServers(MappingProject project) {
    Context context = engine.getContext();
    return context.listSchemaNames().stream()
        .flatMap(schema -> Objects.requireNonNull(context.findSchema(schema)).bindings().stream())
        .map(SchemaBinding::getSiteName)
        .distinct()
        .filter(server ->
            request.maxJobs() > 1
                && project.mappings.stream()
                    .anyMatch(mapping -> mapping.usage().usesServer(server, true))
                && hasOneWriter(server))
        .toList();
  }

  private boolean hasOneWriter(String server) {
    try {
      SiteProfile profile = engine.getContext().getSite(server).getProfile();
      return !profile.readOnly()
          && !profile.isFileSite()
          && profile.requireDialect().writes().hasOneWriter();
    } catch (SetwiseException unavailable) {
      // The mappings that use this server report the error.
      return false;
    }
  }

  private ProjectScheduler.MappingHandler createHandler(ProjectState state, BitSet resumed) {
    return new ProjectScheduler.MappingHandler() {
      @Override
      public boolean runMapping(Mapping mapping) {
        StartMode startMode =
            settings.startMode() == StartMode.RESTART
                ? StartMode.RESTART
                : resumed.get(mapping.index()) ? StartMode.RESUME : StartMode.PLAIN;
        try {
          runFiles(List.of(mapping.file()), state, startMode);
          return true;
        } catch (RuntimeException | OutOfMemoryError | StackOverflowError e) {
          listener.onMappingFailed(mapping.file().toString(), e);
          return false;
        }
      }

      @Override
      public void skipMapping(Mapping mapping, Mapping failedMapping) {
        recorder.recordSkippedMapping(mapping.file(), failedMapping.file());
        listener.onMappingSkipped(mapping.file().toString(), failedMapping.file().toString());
      }

      @Override
      public boolean isCancelled() {
        return cancellation.isCancelled();
      }
    };
  }

  private void runFiles(List<Path> files, ProjectState state, StartMode startMode) {
    MappingRunner runner =
        new MappingRunner(
            engine,
            new SessionOptions(
                options.strategy(), options.rewrites(), Clock.fixed(state.clock(), ZoneOffset.UTC)),
            new RunSettings(
                settings.stateDirectory(),
                startMode,
                settings.dryRun(),
                state.createMissing(),
                settings.keepWork(),
                startMode == StartMode.RESUME ? settings.assumedOutcomes() : Map.of()),
            listener.createProgressListener());
    runner.enableRetries();
    runner.setProjectRun(recorder);
    activeRunners.add(runner);
    try {
      if (cancellation.isCancelled()) {
        throw CancellationToken.createCancelledError();
      }
      runner.runMappings(files, state.parameters());
    } finally {
      activeRunners.remove(runner);
    }
  }

  /** Cancels the running mappings, and starts no more. May be called from any thread. */
  public void cancelRun() {
    cancellation.requestCancellation();
    activeRunners.forEach(MappingRunner::cancelRun);
  }
}
