package dev.setwise.server.console;

import com.google.common.collect.Maps;
import dev.setwise.core.catalog.PhysicalSchema;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteProfile;
import dev.setwise.topology.Context;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Queries physical schemas concurrently and in the background, so that no page waits for a connect
 * timeout. Each schema has at most one query in progress.
 */
final class SchemaProbes {
  /** How long a page waits for a server whose previous probe did not fail. */
  private static final Duration TIMEOUT = Duration.ofSeconds(1);

  /** How long a page waits for a server whose previous probe failed. */
  private static final Duration RETRY_TIMEOUT = Duration.ofMillis(100);

  /** The result of a probe. */
  public sealed interface Status {}

  public record Available(SiteProfile site, String physicalName, int tableCount)
      implements Status {}

  /** A failure or, if {@code isPending}, no answer yet. */
  public record Unavailable(SetwiseException error, boolean isPending) implements Status {}

  private record Probe(CompletableFuture<Status> result, long deadlineNanos, Status timeoutStatus) {
    Status awaitStatus() {
      return result
          .copy()
          .completeOnTimeout(timeoutStatus, deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS)
          .join();
    }
  }

  /** The last probe of each binding. All scopes of a context share its bindings. */
  private final Map<PhysicalSchema, Probe> probes = new ConcurrentHashMap<>();

  /** Returns the status of each physical schema that the user of {@code context} may see. */
  Map<PhysicalSchema, Status> probeContext(Context context) {
    return probeSchemas(
        context.getCatalog().listUserSchemas().stream()
            .flatMap(schema -> schema.getPhysicalSchemas().stream())
            .toList());
  }

  /** Returns the status of each of {@code schemas} within {@link #TIMEOUT}. */
  Map<PhysicalSchema, Status> probeSchemas(List<PhysicalSchema> schemas) {
    Map<PhysicalSchema, Probe> startedProbes = new LinkedHashMap<>();
    for (PhysicalSchema schema : schemas) {
      startedProbes.put(schema, probes.compute(schema, SchemaProbes::startProbe));
    }
    return Maps.toMap(
        schemas, schema -> Objects.requireNonNull(startedProbes.get(schema)).awaitStatus());
  }

  private static Probe startProbe(PhysicalSchema schema, @Nullable Probe previous) {
    if (previous != null && !previous.result.isDone()) {
      return previous;
    }
    CompletableFuture<Status> result =
        CompletableFuture.supplyAsync(() -> querySchema(schema), Thread::startVirtualThread);
    if (previous != null
        && !previous.result.isCompletedExceptionally()
        && previous.result.join() instanceof Unavailable failure) {
      return new Probe(result, System.nanoTime() + RETRY_TIMEOUT.toNanos(), failure);
    }
    SetwiseException noAnswer =
        new SetwiseException(
            SqlState.UNABLE_TO_CONNECT,
            "server "
                + schema.getSiteName()
                + " has not answered within "
                + TIMEOUT.toSeconds()
                + " s");
    return new Probe(
        result, System.nanoTime() + TIMEOUT.toNanos(), new Unavailable(noAnswer, true));
  }

  private static Status querySchema(PhysicalSchema schema) {
    try {
      int tableCount = schema.listTableNames().size();
      return new Available(schema.getSite().getProfile(), schema.getPhysicalSchema(), tableCount);
    } catch (SetwiseException e) {
      return new Unavailable(e, false);
    }
  }
}
