package dev.setwise.server.http;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.setwise.core.error.SqlState;
import dev.setwise.server.auth.User;
import dev.setwise.server.auth.UserAuthenticator;
import dev.setwise.server.pgwire.PgWireServer;
import dev.setwise.server.pgwire.PgWireServices;
import dev.setwise.server.service.AdmissionController;
import dev.setwise.server.service.EngineRegistry;
import dev.setwise.server.service.ServerLimits;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * Serves Avatica (any POST), health, metrics and the console on one port. Only the health check
 * needs no authentication.
 */
public final class SetwiseServer implements AutoCloseable {
  /** The time that in-flight requests have to finish when the server shuts down. */
  public static final Duration SHUTDOWN_GRACE_PERIOD = Duration.ofSeconds(10);

  static {
    // The JDK's HTTP server reads its settings only from system properties. Each socket occupies at
    // most one thread.
    Map.of(
            "sun.net.httpserver.nodelay", "true",
            "sun.net.httpserver.maxReqTime", "60",
            "sun.net.httpserver.drainAmount", Integer.toString(256 << 20),
            "jdk.httpserver.maxConnections", "1024")
        .forEach(System.getProperties()::putIfAbsent);
  }

  private final HttpServer httpServer;
  private final UserAuthenticator users;
  private final ServerLimits limits;
  private final BiFunction<User, URI, HttpResponse> pageHandler;
  private final Consumer<Throwable> internalErrorHandler;
  private final AdmissionController admission;
  private final AvaticaEndpoint avatica;
  private final PgWireServer pgWire;
  private final ServerMetrics metrics = new ServerMetrics();
  private final AtomicInteger activeRequestCount = new AtomicInteger();
  private final ExecutorService workers =
      Executors.newCachedThreadPool(task -> new Thread(task, "setwise-request"));
  private final ScheduledExecutorService expiryScheduler =
      Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "setwise-expiry"));

  /**
   * Starts listening on {@code address}.
   *
   * @param pageHandler handles every other GET request
   * @param internalErrorHandler receives internal errors, whose details are not sent to clients
   */
  @SuppressWarnings("FutureReturnValueIgnored")
  public SetwiseServer(
      InetSocketAddress address,
      @Nullable SSLContext tls,
      EngineRegistry engines,
      UserAuthenticator users,
      ServerLimits limits,
      BiFunction<User, URI, HttpResponse> pageHandler,
      Consumer<Throwable> internalErrorHandler) {
    this.users = users;
    this.limits = limits;
    this.pageHandler = pageHandler;
    this.internalErrorHandler = internalErrorHandler;
    this.admission = new AdmissionController(limits);
    this.avatica = new AvaticaEndpoint(engines, limits, admission, internalErrorHandler);
    this.pgWire =
        new PgWireServer(
            new PgWireServices(engines, users, limits, admission, tls, internalErrorHandler));
    this.httpServer = createHttpServer(address, tls);
    httpServer.setExecutor(workers);
    httpServer.createContext("/", this::handleExchange);
    httpServer.start();
    long periodMillis = Math.max(10, Math.min(limits.cursorIdleTimeout().toMillis() / 4, 5000));
    expiryScheduler.scheduleWithFixedDelay(
        avatica::expireIdleConnections, periodMillis, periodMillis, TimeUnit.MILLISECONDS);
  }

  private static HttpServer createHttpServer(InetSocketAddress address, @Nullable SSLContext tls) {
    int backlog = 512;
    try {
      if (tls == null) {
        return HttpServer.create(address, backlog);
      }
      HttpsServer httpsServer = HttpsServer.create(address, backlog);
      httpsServer.setHttpsConfigurator(new HttpsConfigurator(tls));
      return httpsServer;
    } catch (IOException e) {
      throw createListenError(address, e);
    }
  }

  public int getPort() {
    return httpServer.getAddress().getPort();
  }

  /** Also serves PostgreSQL's protocol, on {@code address}. Returns the port. */
  public int listenForPgWire(InetSocketAddress address) {
    try {
      return pgWire.startListening(address);
    } catch (IOException e) {
      throw createListenError(address, e);
    }
  }

  private static SetwiseException createListenError(InetSocketAddress address, IOException cause) {
    String hostAndPort = address.getHostString() + ":" + address.getPort();
    return new SetwiseException(
        SqlState.SYSTEM_ERROR,
        "cannot listen on " + hostAndPort + ": " + cause.getMessage(),
        cause);
  }

  private long countOpenCursors() {
    return avatica.countOpenCursors() + pgWire.countOpenCursors();
  }

  private void handleExchange(HttpExchange exchange) throws IOException {
    long startNanos = System.nanoTime();
    activeRequestCount.incrementAndGet();
    try {
      HttpResponse response;
      try {
        response = routeRequest(exchange);
      } catch (RuntimeException | Error e) {
        // Closing the socket without a response would make the client retry.
        internalErrorHandler.accept(e);
        response = HttpResponse.ofText(502, "internal error: see the server's log");
      }
      metrics.recordResponse(response, System.nanoTime() - startNanos);
      sendResponse(exchange, response);
    } finally {
      exchange.close();
      activeRequestCount.decrementAndGet();
    }
  }

  private HttpResponse routeRequest(HttpExchange exchange) throws IOException {
    Headers headers = exchange.getRequestHeaders();
    String path = exchange.getRequestURI().getPath();
    boolean isGet = exchange.getRequestMethod().equals("GET");
    if (isGet && "/health".equals(path)) {
      return admission.isClosed()
          ? HttpResponse.ofText(503, "stopping")
          : HttpResponse.ofText(200, "ok");
    }
    User user = users.authenticateUser(headers.getFirst("Authorization"));
    if (user == null) {
      exchange
          .getResponseHeaders()
          .set("WWW-Authenticate", "Basic realm=\"Setwise\", charset=\"UTF-8\"");
      return HttpResponse.ofText(401, "a user and password are needed");
    } else if (isGet) {
      return "/metrics".equals(path)
          ? HttpResponse.ofText(200, metrics.renderMetrics(countOpenCursors(), admission))
          : pageHandler.apply(user, exchange.getRequestURI());
    } else if (!exchange.getRequestMethod().equals("POST")) {
      exchange.getResponseHeaders().set("Allow", "GET, POST");
      return HttpResponse.ofText(405, "only GET and POST are served");
    } else if (headers.containsKey("Origin")) {
      // Prevents CSRF: a browser that is logged in to the console adds the credentials to a POST
      // from any page.
      return HttpResponse.ofText(403, "a POST request with an Origin header is not allowed");
    }
    byte[] body = exchange.getRequestBody().readNBytes(limits.maxRequestBytes() + 1);
    return body.length > limits.maxRequestBytes()
        ? HttpResponse.ofText(
            413, "the request body exceeds the limit of " + limits.maxRequestBytes() + " bytes")
        : avatica.handleRequest(
            user, exchange.getRequestURI(), body, headers.getOrDefault("Cookie", List.of()));
  }

  private static void sendResponse(HttpExchange exchange, HttpResponse response)
      throws IOException {
    // Closing drains the rest of a rejected request, because the client reads no response until it
    // has sent the whole body.
    exchange.getRequestBody().close();
    Headers headers = exchange.getResponseHeaders();
    headers.set("Content-Type", response.contentType());
    headers.set("Cache-Control", "no-store");
    headers.set("X-Content-Type-Options", "nosniff");
    headers.set("X-Frame-Options", "DENY");
    response.cookies().forEach(cookie -> headers.add("Set-Cookie", cookie + "; Path=/; HttpOnly"));
    boolean isHead = exchange.getRequestMethod().equals("HEAD");
    exchange.sendResponseHeaders(response.status(), isHead ? -1 : response.body().length);
    if (!isHead) {
      exchange.getResponseBody().write(response.body());
    }
  }

  /**
   * Rejects new statements, waits for in-flight ones to finish, and then cancels and rolls back the
   * rest.
   */
  @Override
  public void close() {
    admission.stopAdmitting();
    waitUntil(
        SHUTDOWN_GRACE_PERIOD,
        () ->
            countOpenCursors() == 0
                && admission.getRunningCount() == 0
                && activeRequestCount.get() == 0);
    expiryScheduler.shutdownNow();
    avatica.closeAllConnections();
    pgWire.close();
    waitUntil(Duration.ofSeconds(2), () -> activeRequestCount.get() == 0);
    httpServer.stop(0);
    workers.shutdownNow();
  }

  private static void waitUntil(Duration timeout, BooleanSupplier condition) {
    long deadline = System.nanoTime() + timeout.toNanos();
    while (!condition.getAsBoolean() && System.nanoTime() < deadline) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
    }
  }
}
