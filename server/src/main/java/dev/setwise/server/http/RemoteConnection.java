package dev.setwise.server.http;

import dev.setwise.core.error.SqlState;
import dev.setwise.jdbc.SetwiseMeta;
import dev.setwise.jdbc.WireFormat;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.query.StrategyOptions;
import dev.setwise.server.auth.User;
import dev.setwise.server.service.AdmissionController;
import dev.setwise.server.service.EngineRegistry;
import dev.setwise.server.service.ServerLimits;
import dev.setwise.spi.SetwiseException;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.apache.calcite.avatica.BuiltInConnectionProperty;
import org.apache.calcite.avatica.Meta;
import org.apache.calcite.avatica.remote.LocalService;
import org.apache.calcite.avatica.remote.Service;
import org.jspecify.annotations.Nullable;

/**
 * One client's connection. It serves one request at a time, but a close may interrupt that request.
 */
final class RemoteConnection {
  private static final List<String> SETTING_NAMES = List.of("context", "strategy", "times");

  private final SetwiseMeta meta;
  private final LocalService service;
  private final @Nullable IdempotencyCache idempotencyCache;
  private final ReentrantLock requestLock = new ReentrantLock(true);
  private volatile long lastUsedNanos = System.nanoTime();

  RemoteConnection(
      User user,
      Map<String, String> properties,
      AvaticaCodec codec,
      EngineRegistry engines,
      ServerLimits limits) {
    Map<String, String> settings = parseSettings(properties);
    if (user.contexts().size() > 1 && !settings.containsKey("context")) {
      throw new SetwiseException(
              SqlState.INVALID_CATALOG_NAME, "user " + user.name() + " has several contexts")
          .withHint(
              "Choose one in the URL: url=http://HOST:PORT/?context=" + user.resolveContext(null));
    }
    String context = user.resolveContext(settings.get("context"));
    boolean isWritable = user.writableContexts().contains(context);
    WireFormat wireFormat =
        new WireFormat(
            parseDateTimeEncoding(settings.get("times")),
            codec == AvaticaCodec.JSON,
            limits.timeoutSeconds());
    SessionOptions options = StrategyOptions.parseOptions(settings.get("strategy"));
    this.meta =
        new SetwiseMeta(
            engines.getEngine(context, user.createScope(context)),
            options,
            !isWritable,
            wireFormat);
    this.service = new LocalService(meta);
    this.idempotencyCache = isWritable ? new IdempotencyCache(meta::isWrite) : null;
  }

  /**
   * Returns Setwise's settings by lower-case name. Client-side properties are ignored; any other
   * property is rejected.
   */
  private static Map<String, String> parseSettings(Map<String, String> properties) {
    Map<String, String> settings = new HashMap<>();
    properties.forEach((key, value) -> {
      String name = key.toLowerCase(Locale.ROOT);
      if (SETTING_NAMES.contains(name)) {
        settings.put(name, value);
      } else if (!isClientProperty(name)) {
        throw new SetwiseException(
                SqlState.CONNECTION_REJECTED, "a client cannot set \"" + key + "\"")
            .withHint("Supported settings are " + String.join(", ", SETTING_NAMES) + ".");
      }
    });
    return settings;
  }

  private static boolean isClientProperty(String name) {
    return List.of("user", "password", "applicationname", "avatica.statement.retries")
            .contains(name)
        || Arrays.stream(BuiltInConnectionProperty.values())
            .anyMatch(property ->
                property.camelName().equalsIgnoreCase(name)
                    || property.name().equalsIgnoreCase(name));
  }

  private static WireFormat.DateTimeEncoding parseDateTimeEncoding(@Nullable String name) {
    try {
      return name == null
          ? WireFormat.DateTimeEncoding.AUTO
          : WireFormat.DateTimeEncoding.valueOf(name.toUpperCase(Locale.ROOT));
    } catch (IllegalArgumentException e) {
      throw new SetwiseException(
          SqlState.INVALID_PARAMETER_VALUE,
          "times must be auto, text or millis, not \"" + name + "\"",
          e);
    }
  }

  Service.Response handleCall(RemoteCall call, AdmissionController admission) {
    if (call.request instanceof Service.CloseStatementRequest closeRequest) {
      if (idempotencyCache != null) {
        idempotencyCache.evictStatement(call, closeRequest.statementId);
      }
      return call.invokeService(service);
    }
    // Fetches and commits bypass the admission queue, because they release resources on which
    // queued statements may be waiting.
    Supplier<Service.Response> invocation = () -> call.invokeService(service);
    Supplier<Service.Response> admittedInvocation =
        call.findExecutedStatementId() != null || call.request instanceof Service.PrepareRequest
            ? () -> admission.runWhenAdmitted(invocation)
            : invocation;
    requestLock.lock();
    try {
      return idempotencyCache == null
          ? admittedInvocation.get()
          : idempotencyCache.executeOnce(call, admittedInvocation);
    } finally {
      lastUsedNanos = System.nanoTime();
      requestLock.unlock();
    }
  }

  /**
   * Closes idle cursors, and returns whether the connection itself has exceeded its idle timeout.
   */
  boolean expireIdleResources(ServerLimits limits) {
    if (!requestLock.tryLock()) {
      return false;
    }
    try {
      meta.expireCursors(limits.cursorIdleTimeout());
      Duration idleTimeout =
          meta.isInTransaction() ? limits.cursorIdleTimeout() : limits.connectionIdleTimeout();
      return System.nanoTime() - lastUsedNanos > idleTimeout.toNanos();
    } finally {
      requestLock.unlock();
    }
  }

  long countOpenCursors() {
    return meta.countOpenCursors();
  }

  void closeConnection() {
    meta.closeConnection(new Meta.ConnectionHandle(""));
  }
}
