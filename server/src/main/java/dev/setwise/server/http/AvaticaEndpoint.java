package dev.setwise.server.http;

import dev.setwise.core.error.SqlState;
import dev.setwise.server.auth.User;
import dev.setwise.server.service.AdmissionController;
import dev.setwise.server.service.ClientErrors;
import dev.setwise.server.service.EngineRegistry;
import dev.setwise.server.service.ServerLimits;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.calcite.avatica.AvaticaSeverity;
import org.apache.calcite.avatica.remote.Service;

/** Handles Avatica requests. A connection is keyed by both its user and its id. */
final class AvaticaEndpoint {
  /**
   * Avatica's client parses an error only with this HTTP status, and retries indefinitely on 503.
   */
  private static final int ERROR_STATUS = 500;

  private final EngineRegistry engines;
  private final ServerLimits limits;
  private final AdmissionController admission;
  private final Consumer<Throwable> internalErrorHandler;
  private final Map<List<String>, RemoteConnection> connections = new ConcurrentHashMap<>();

  AvaticaEndpoint(
      EngineRegistry engines,
      ServerLimits limits,
      AdmissionController admission,
      Consumer<Throwable> internalErrorHandler) {
    this.engines = engines;
    this.limits = limits;
    this.admission = admission;
    this.internalErrorHandler = internalErrorHandler;
  }

  HttpResponse handleRequest(User user, URI uri, byte[] body, List<String> cookies)
      throws IOException {
    AvaticaCodec codec = AvaticaCodec.of(body);
    List<String> responseCookies = List.of();
    try {
      RemoteCall call = new RemoteCall(codec, body, cookies);
      responseCookies = call.responseCookies;
      return new HttpResponse(
          200,
          codec.contentType,
          codec.encodeResponse(dispatchRequest(user, uri, call)),
          responseCookies);
    } catch (RuntimeException e) {
      return new HttpResponse(
          ERROR_STATUS,
          codec.contentType,
          codec.encodeResponse(buildErrorResponse(e)),
          responseCookies);
    }
  }

  private Service.Response dispatchRequest(User user, URI uri, RemoteCall call) {
    List<String> key = List.of(user.name(), call.getConnectionId());
    if (call.request instanceof Service.OpenConnectionRequest openRequest) {
      // Avatica's Java client sends no part of its JDBC URL except the HTTP URL.
      Map<String, String> settings =
          new HashMap<>(openRequest.info == null ? Map.of() : openRequest.info);
      settings.putAll(QueryStrings.parseQueryString(uri));
      openConnection(key, user, settings, call.codec);
      call.responseCookies.add(IdempotencyCache.PROBE_COOKIE + "=1");
      return new Service.OpenConnectionResponse(null);
    } else if (call.request instanceof Service.CloseConnectionRequest) {
      closeConnection(key);
      return new Service.CloseConnectionResponse(null);
    }
    RemoteConnection connection = connections.get(key);
    if (connection == null) {
      // Avoids Avatica's own error code for this case, on which a client would reconnect and lose
      // its transaction.
      throw new SetwiseException(
              SqlState.CONNECTION_DOES_NOT_EXIST,
              "this user has no such connection: it is closed or expired")
          .withOutcome("Its uncommitted changes were rolled back.");
    }
    return connection.handleCall(call, admission);
  }

  private synchronized void openConnection(
      List<String> key, User user, Map<String, String> info, AvaticaCodec codec) {
    admission.checkOpen();
    if (!connections.containsKey(key)) {
      admission.admitConnection();
      try {
        connections.put(key, new RemoteConnection(user, info, codec, engines, limits));
      } catch (RuntimeException e) {
        admission.releaseConnection();
        throw e;
      }
    }
  }

  private void closeConnection(List<String> key) {
    RemoteConnection connection = connections.remove(key);
    if (connection != null) {
      admission.releaseConnection();
      connection.closeConnection();
    }
  }

  /** Builds an error response with the SQLSTATE and without a stack trace. */
  private Service.Response buildErrorResponse(RuntimeException failure) {
    SetwiseException error = ClientErrors.sanitizeError(failure, internalErrorHandler);
    String text = error.render();
    return new Service.ErrorResponse(
        List.of(text), text, 0, error.sqlState(), AvaticaSeverity.ERROR, null);
  }

  void expireIdleConnections() {
    closeConnectionsIf(connection -> connection.expireIdleResources(limits));
  }

  void closeAllConnections() {
    closeConnectionsIf(connection -> true);
  }

  private void closeConnectionsIf(Predicate<RemoteConnection> predicate) {
    connections.forEach((key, connection) -> {
      try {
        if (predicate.test(connection)) {
          closeConnection(key);
        }
      } catch (RuntimeException e) {
        internalErrorHandler.accept(e);
      }
    });
  }

  long countOpenCursors() {
    return connections.values().stream().mapToLong(RemoteConnection::countOpenCursors).sum();
  }
}
