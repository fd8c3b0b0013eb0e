package dev.setwise.server.pgwire;

import dev.setwise.server.service.ClientErrors;
import java.io.IOException;
import java.net.Socket;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** The lifecycle of one client's socket: startup, the message loop, and termination. */
final class ClientConnection {
  private static final Duration STARTUP_TIMEOUT = Duration.ofSeconds(10);

  final int id;
  private final PgWireServices services;
  private final IntFunction<@Nullable ClientConnection> connectionFinder;
  private final ClientChannel channel;
  private final StatementMonitor monitor;
  private final AtomicBoolean isCheckRunning = new AtomicBoolean();
  private final long startupDeadlineNanos = System.nanoTime() + STARTUP_TIMEOUT.toNanos();
  private volatile byte[] cancelKey = new byte[0];
  private volatile @Nullable ClientSession session;

  ClientConnection(
      int id,
      Socket socket,
      PgWireServices services,
      IntFunction<@Nullable ClientConnection> connectionFinder)
      throws IOException {
    this.id = id;
    this.services = services;
    this.connectionFinder = connectionFinder;
    this.channel = new ClientChannel(socket, services.limits().cursorIdleTimeout());
    this.monitor = new StatementMonitor(services.limits());
  }

  void serveClient() {
    MessageWriter writer = new MessageWriter(channel);
    try {
      switch (new StartupHandler(channel, writer, services).handleStartup()) {
        case StartupHandler.CancelRequest request -> {
          ClientConnection target = connectionFinder.apply(request.connectionId());
          if (target != null
              && !target.isStarting()
              && MessageDigest.isEqual(target.cancelKey, ValueDecoder.toByteArray(request.key()))) {
            target.monitor.cancelStatement("canceling statement due to user request");
          }
        }
        case StartupHandler.Login login -> serveSession(login, writer);
      }
    } catch (ClientChannel.DisconnectedException _) {
      // There is no client left to inform.
    } catch (RuntimeException | Error e) {
      try {
        writer.writeError(
            "FATAL",
            e instanceof ClientChannel.FatalException fatal
                ? fatal.error
                : ClientErrors.sanitizeError(e, services.internalErrorHandler()),
            0);
        writer.flushMessages();
      } catch (ClientChannel.DisconnectedException _) {
        // There is no client left to inform.
      }
    } finally {
      channel.closeSocket();
    }
  }

  private void serveSession(StartupHandler.Login login, MessageWriter writer) {
    services.admission().admitConnection();
    try (ClientSession clientSession = new ClientSession(id, login, services, monitor)) {
      byte[] key = new byte[login.cancelKeyLength()];
      new SecureRandom().nextBytes(key);
      cancelKey = key;
      session = clientSession;
      writer.beginMessage('K').putInt(id).putBytes(key).endMessage();
      new MessageDispatcher(channel, writer, clientSession, services).runMessageLoop();
    } finally {
      services.admission().releaseConnection();
    }
  }

  boolean isStarting() {
    return session == null && !channel.isClosed();
  }

  int countOpenCursors() {
    ClientSession clientSession = session;
    return clientSession == null ? 0 : clientSession.portals.countOpenResults();
  }

  /** Enforces the timeouts, on a separate thread because cancelling can block on a site. */
  void startWatchdogCheck() {
    boolean isStalled =
        channel.isIoStalled() || (isStarting() && System.nanoTime() - startupDeadlineNanos > 0);
    if (isStalled) {
      channel.closeSocket();
    }
    if (monitor.isStatementRunning() && isCheckRunning.compareAndSet(false, true)) {
      Thread.ofVirtual()
          .start(() -> {
            try {
              if (channel.probeDisconnected()) {
                monitor.cancelStatement("the client has disconnected");
              }
              monitor.enforceCancellation();
            } finally {
              isCheckRunning.set(false);
            }
          });
    }
  }

  void abortConnection() {
    channel.closeSocket();
    monitor.cancelStatement("the server is stopping");
  }
}
