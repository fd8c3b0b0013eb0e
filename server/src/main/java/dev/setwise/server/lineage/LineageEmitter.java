package dev.setwise.server.lineage;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.setwise.core.error.Notice;
import dev.setwise.topology.Context;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.openlineage.client.OpenLineage.RunEvent;
import io.openlineage.client.OpenLineageClient;
import io.openlineage.client.transports.ApiKeyTokenProvider;
import io.openlineage.client.transports.HttpConfig;
import io.openlineage.client.transports.HttpTransport;
import io.openlineage.client.transports.HttpTransportResponseException;
import java.net.URI;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Delivers OpenLineage events in order, on a background thread. A failure to deliver is one
 * warning, and never fails a run.
 */
public final class LineageEmitter implements AutoCloseable {
  private static final Duration REQUEST_TIMEOUT = Duration.ofSeconds(5);
  private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(10);

  private final Context context;
  private final Map<String, String> environment;
  private final Consumer<Notice> warningListener;
  private final AtomicBoolean hasWarned = new AtomicBoolean();
  private final ExecutorService executor =
      Executors.newSingleThreadExecutor(
          Thread.ofPlatform().name("setwise-lineage").daemon().factory());

  /** Created on the background thread, which alone uses it. */
  private @Nullable OpenLineageClient client;

  private boolean isUnreachable;

  public LineageEmitter(
      Context context, Map<String, String> environment, Consumer<Notice> warningListener) {
    this.context = context;
    this.environment = environment;
    this.warningListener = warningListener;
  }

  /** Emits the START event of a run of {@code jobName}, and returns the run. */
  public LineageRun startRun(String jobName) {
    String namespace = environment.getOrDefault("OPENLINEAGE_NAMESPACE", "");
    LineageRun run =
        new LineageRun(
            this,
            new DatasetResolver(context),
            namespace.isEmpty() ? context.getName() : namespace,
            jobName);
    run.emitStart();
    return run;
  }

  /** Builds and sends an event on the background thread. */
  void emitEvent(Supplier<RunEvent> eventBuilder) {
    executor.execute(() -> {
      if (isUnreachable) {
        return;
      }
      try {
        getClient().emit(eventBuilder.get());
      } catch (HttpTransportResponseException e) {
        reportFailure("the server returned HTTP status " + e.getStatusCode());
      } catch (RuntimeException e) {
        // Each further attempt could take as long as the timeout.
        isUnreachable = true;
        // The message may contain the URL, with its credentials.
        reportFailure(Throwables.getRootCause(e).getClass().getSimpleName());
      }
    });
  }

  private OpenLineageClient getClient() {
    if (client == null) {
      HttpConfig config = new HttpConfig();
      config.setUrl(URI.create(environment.getOrDefault("OPENLINEAGE_URL", "")));
      config.setTimeoutInMillis((int) REQUEST_TIMEOUT.toMillis());
      if (!environment.getOrDefault("OPENLINEAGE_ENDPOINT", "").isEmpty()) {
        config.setEndpoint(environment.get("OPENLINEAGE_ENDPOINT"));
      }
      if (!environment.getOrDefault("OPENLINEAGE_API_KEY", "").isEmpty()) {
        ApiKeyTokenProvider tokenProvider = new ApiKeyTokenProvider();
        tokenProvider.setApiKey(environment.get("OPENLINEAGE_API_KEY"));
        config.setAuth(tokenProvider);
      }
      client =
          OpenLineageClient.builder()
              .transport(new HttpTransport(config))
              .meterRegistry(new SimpleMeterRegistry())
              .build();
    }
    return client;
  }

  void reportFailure(String reason) {
    if (!hasWarned.getAndSet(true)) {
      warningListener.accept(
          Notice.of("lineage events were not delivered to OPENLINEAGE_URL: " + reason));
    }
  }

  private void closeClient() {
    try (var _ = client) {
      client = null;
    } catch (Exception e) {
      reportFailure(e.getClass().getSimpleName());
    }
  }

  /** Waits a limited time for the pending events. */
  @Override
  public void close() {
    executor.execute(this::closeClient);
    executor.shutdown();
    if (!Uninterruptibles.awaitTerminationUninterruptibly(executor, CLOSE_TIMEOUT)) {
      reportFailure("events were still pending after " + CLOSE_TIMEOUT.toSeconds() + " s");
      executor.shutdownNow();
    }
  }
}
