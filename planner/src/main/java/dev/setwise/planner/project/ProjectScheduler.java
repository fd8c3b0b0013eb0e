package dev.setwise.planner.project;

import com.google.common.util.concurrent.Futures;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.planner.project.MappingProject.Mapping;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Starts each selected mapping when its predecessors have ended and a job is free. */
final class ProjectScheduler {
  /** The operations of a run. */
  interface MappingHandler {
    /** Runs {@code mapping} on a worker thread, and returns whether it succeeded. */
    boolean runMapping(Mapping mapping);

    void skipMapping(Mapping mapping, Mapping failedMapping);

    boolean isCancelled();
  }

  private record Completion(Mapping mapping, boolean succeeded) {}

  private final DependencyGraph graph;
  private final BitSet selected;
  private final int maxJobs;
  private final List<String> singleWriterServers;
  private final MappingHandler handler;
  private final List<Mapping> waiting;
  private final List<Mapping> running = new ArrayList<>();
  private final BitSet unfinished = new BitSet();

  /** For each mapping that failed or is downstream of a failure, the mapping that failed. */
  private final Map<Integer, Mapping> failureCauses = new TreeMap<>();

  /** {@code singleWriterServers} are those at which a writer blocks all other connections. */
  ProjectScheduler(
      DependencyGraph graph,
      BitSet selected,
      int maxJobs,
      List<String> singleWriterServers,
      MappingHandler handler) {
    this.graph = graph;
    this.selected = selected;
    this.maxJobs = maxJobs;
    this.singleWriterServers = singleWriterServers;
    this.handler = handler;
    this.waiting = new ArrayList<>(graph.getOrder());
    unfinished.set(0, waiting.size());
  }

  /** Returns when each mapping has ended or is skipped, or the cancelled ones have rolled back. */
  void runMappings() {
    try (ExecutorService executor =
        Executors.newCachedThreadPool(Thread.ofPlatform().name("setwise-job-", 1).factory())) {
      CompletionService<Completion> jobs = new ExecutorCompletionService<>(executor);
      for (startReadyMappings(jobs); !running.isEmpty(); startReadyMappings(jobs)) {
        Completion completion =
            Objects.requireNonNull(Futures.getUnchecked(takeCompletedJob(jobs)));
        running.removeIf(mapping -> mapping.index() == completion.mapping().index());
        unfinished.clear(completion.mapping().index());
        if (!completion.succeeded()) {
          failureCauses.put(completion.mapping().index(), completion.mapping());
        }
      }
    }
  }

  private static Future<Completion> takeCompletedJob(CompletionService<Completion> jobs) {
    try {
      return jobs.take();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw CancellationToken.createCancelledError();
    }
  }

  /** One pass suffices, because a mapping's predecessors precede it in {@link #waiting}. */
  private void startReadyMappings(CompletionService<Completion> jobs) {
    for (Iterator<Mapping> mappings = waiting.iterator();
        mappings.hasNext() && running.size() < maxJobs && !handler.isCancelled(); ) {
      Mapping mapping = mappings.next();
      if (graph.getPredecessors(mapping).intersects(unfinished)) {
        continue;
      }
      Mapping failedMapping = findFailureCause(mapping);
      if (failedMapping != null || !selected.get(mapping.index())) {
        mappings.remove();
        unfinished.clear(mapping.index());
        if (failedMapping != null) {
          failureCauses.put(mapping.index(), failedMapping);
          if (selected.get(mapping.index())) {
            handler.skipMapping(mapping, failedMapping);
          }
        }
      } else if (running.stream().noneMatch(other -> sharesSingleWriterServer(mapping, other))) {
        mappings.remove();
        running.add(mapping);
        var _ = jobs.submit(() -> new Completion(mapping, handler.runMapping(mapping)));
      }
    }
  }

  private @Nullable Mapping findFailureCause(Mapping mapping) {
    return graph.getPrerequisites(mapping).stream()
        .mapToObj(failureCauses::get)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  private boolean sharesSingleWriterServer(Mapping first, Mapping second) {
    return singleWriterServers.stream()
        .anyMatch(server ->
            (first.usage().usesServer(server, true) && second.usage().usesServer(server, false))
                || (second.usage().usesServer(server, true)
                    && first.usage().usesServer(server, false)));
  }
}
