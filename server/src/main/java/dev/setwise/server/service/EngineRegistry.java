package dev.setwise.server.service;

import com.github.benmanes.caffeine.cache.Cache;
import dev.setwise.core.cache.Caches;
import dev.setwise.core.catalog.SessionScope;
import dev.setwise.planner.query.Engine;
import dev.setwise.topology.Topology;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The engines in use. All clients of a context share its sites. */
public final class EngineRegistry implements AutoCloseable {
  private final Topology topology;
  private final Map<String, Engine> enginesByContext = new ConcurrentHashMap<>();

  // A scope has its own plans, because it determines how names and times are resolved.
  private final Cache<List<Object>, Engine> enginesByScope = Caches.createBounded(100);

  public EngineRegistry(Topology topology) {
    this.topology = topology;
  }

  /** Returns the engine for the sessions of {@code context} that have {@code scope}. */
  public Engine getEngine(String context, SessionScope scope) {
    return enginesByScope.get(
        List.of(context, scope),
        _ -> {
          Engine engine = getEngine(context);
          return new Engine(engine.getContext().withScope(scope), engine.getActiveStatements());
        });
  }

  private Engine getEngine(String context) {
    return enginesByContext.computeIfAbsent(
        context, name -> new Engine(topology.openContext(name)));
  }

  @Override
  public void close() {
    enginesByContext.values().forEach(Engine::close);
  }
}
