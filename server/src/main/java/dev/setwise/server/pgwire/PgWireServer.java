package dev.setwise.server.pgwire;

import com.google.common.util.concurrent.Uninterruptibles;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Accepts connections, routes cancel requests, and enforces the connections' timeouts. */
public final class PgWireServer implements AutoCloseable {
  /** The maximum number of sockets that have not completed authentication. */
  private static final int MAX_STARTING_CONNECTIONS = 256;

  private static final long WATCHDOG_PERIOD_MILLIS = 100;

  private final PgWireServices services;
  private final Map<Integer, ClientConnection> connectionsById = new ConcurrentHashMap<>();
  private @Nullable ServerSocket listener;

  public PgWireServer(PgWireServices services) {
    this.services = services;
  }

  /** Starts listening on {@code address}, and returns the port. */
  public int startListening(InetSocketAddress address) throws IOException {
    ServerSocket serverSocket = new ServerSocket(address.getPort(), 512, address.getAddress());
    listener = serverSocket;
    Thread.ofPlatform()
        .name("setwise-pg-accept")
        .daemon()
        .start(() -> acceptConnections(serverSocket));
    Thread.ofPlatform().name("setwise-pg-watchdog").daemon().start(() -> runWatchdog(serverSocket));
    return serverSocket.getLocalPort();
  }

  private void acceptConnections(ServerSocket serverSocket) {
    for (int id = 1; !serverSocket.isClosed(); id = id % Integer.MAX_VALUE + 1) {
      try {
        ClientConnection connection =
            new ClientConnection(id, serverSocket.accept(), services, connectionsById::get);
        evictOldestStartingConnection();
        connectionsById.put(id, connection);
        // Statements block in native code, which would pin a virtual thread.
        Thread.ofPlatform()
            .name("setwise-pg-" + id)
            .daemon()
            .start(() -> {
              try {
                connection.serveClient();
              } finally {
                connectionsById.remove(connection.id);
              }
            });
      } catch (IOException e) {
        if (!serverSocket.isClosed()) {
          services.internalErrorHandler().accept(e);
          Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(1));
        }
      }
    }
  }

  /** Evicts instead of refusing, so that idle sockets cannot lock out a client that logs in. */
  private void evictOldestStartingConnection() {
    List<ClientConnection> starting =
        connectionsById.values().stream().filter(ClientConnection::isStarting).toList();
    if (starting.size() >= MAX_STARTING_CONNECTIONS) {
      Collections.min(starting, Comparator.comparingInt(connection -> connection.id))
          .abortConnection();
    }
  }

  private void runWatchdog(ServerSocket serverSocket) {
    while (!serverSocket.isClosed()) {
      Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(WATCHDOG_PERIOD_MILLIS));
      connectionsById.values().forEach(ClientConnection::startWatchdogCheck);
    }
  }

  public long countOpenCursors() {
    return connectionsById.values().stream().mapToLong(ClientConnection::countOpenCursors).sum();
  }

  /** Closes every connection, which cancels its statement and rolls back its transaction. */
  @Override
  public void close() {
    try {
      if (listener != null) {
        listener.close();
      }
    } catch (IOException e) {
      services.internalErrorHandler().accept(e);
    }
    connectionsById.values().forEach(ClientConnection::abortConnection);
    for (int i = 0; i < 200 && !connectionsById.isEmpty(); i++) {
      Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(10));
    }
  }
}
