package dev.setwise.faults;

import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Pattern;

/** A loopback TCP proxy for one server that can drop or stall its connections. */
final class FaultInjectingProxy implements AutoCloseable {
  /** An injected failure, which runs on the forwarding thread. */
  interface Fault {
    void injectFault() throws Exception;
  }

  private interface Connector {
    Socket connectToServer() throws IOException;
  }

  private static final Pattern COMMIT_PATTERN = Pattern.compile("COMMIT\0?\\z");

  private final ServerSocket serverSocket =
      new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final ExecutorService executor = Executors.newCachedThreadPool();
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private final AtomicLong totalBytes = new AtomicLong();
  private final AtomicLong remainingBytes = new AtomicLong();
  private final AtomicReference<Fault> transferFault = new AtomicReference<>();
  private final AtomicReference<Fault> commitFault = new AtomicReference<>();
  private volatile boolean injectsOnResponse;
  private volatile CountDownLatch stallLatch = new CountDownLatch(0);

  FaultInjectingProxy(TestServer server) throws IOException {
    this(() -> new Socket(server.getHost(), server.getPort()));
  }

  /** Creates a proxy for the server at {@code port} of the loopback address. */
  FaultInjectingProxy(int port) throws IOException {
    this(() -> new Socket(InetAddress.getLoopbackAddress(), port));
  }

  private FaultInjectingProxy(Connector connector) throws IOException {
    executor.execute(() -> acceptConnections(connector));
  }

  int getPort() {
    return serverSocket.getLocalPort();
  }

  /** Returns the number of bytes that have been received from either side. */
  long getByteCount() {
    return totalBytes.get();
  }

  String getUrl(TestDatabase database) {
    return database
        .getJdbcUrl()
        .replaceFirst("//[^/]*", "//127.0.0.1:" + serverSocket.getLocalPort());
  }

  /** Injects {@code fault} after {@code byteCount} more bytes are forwarded in either direction. */
  void injectAfterBytes(long byteCount, Fault fault) {
    remainingBytes.set(byteCount);
    transferFault.set(fault);
  }

  /** Injects {@code fault} before the next COMMIT is forwarded to the server. */
  void injectBeforeCommit(Fault fault) {
    injectsOnResponse = false;
    commitFault.set(fault);
  }

  /** Injects {@code fault} before the response to the next COMMIT is forwarded to the client. */
  void injectAfterCommit(Fault fault) {
    injectsOnResponse = true;
    commitFault.set(fault);
  }

  /** Stops forwarding, and keeps the sockets open, until {@link #closeConnections} is called. */
  void stallConnections() {
    stallLatch = new CountDownLatch(1);
  }

  boolean isStalled() {
    return stallLatch.getCount() > 0;
  }

  /** Closes the open connections. New connections are still accepted. */
  void closeConnections() throws IOException {
    for (Socket socket : Set.copyOf(sockets)) {
      socket.close();
      sockets.remove(socket);
    }
    stallLatch.countDown();
  }

  private void acceptConnections(Connector connector) {
    while (!serverSocket.isClosed()) {
      try {
        Socket client = serverSocket.accept();
        sockets.add(client);
        try {
          Socket upstream = connector.connectToServer();
          sockets.add(upstream);
          AtomicReference<Fault> responseFault = new AtomicReference<>();
          executor.execute(() -> forwardBytes(client, upstream, true, responseFault));
          executor.execute(() -> forwardBytes(upstream, client, false, responseFault));
        } catch (IOException connectFailure) {
          client.close();
        }
      } catch (IOException | RejectedExecutionException shutdownFailure) {
        return;
      }
    }
  }

  private void forwardBytes(
      Socket source, Socket destination, boolean isRequest, AtomicReference<Fault> responseFault) {
    byte[] buffer = new byte[1 << 15];
    try (source;
        destination) {
      destination.setTcpNoDelay(true);
      for (int byteCount; (byteCount = readBytes(source, buffer)) > 0; ) {
        totalBytes.addAndGet(byteCount);
        if (remainingBytes.addAndGet(-byteCount) <= 0) {
          injectPendingFault(transferFault);
        }
        if (!isRequest) {
          injectPendingFault(responseFault);
        } else if (commitFault.get() != null
            && COMMIT_PATTERN
                .matcher(new String(buffer, 0, byteCount, StandardCharsets.ISO_8859_1))
                .find()) {
          if (injectsOnResponse) {
            responseFault.set(commitFault.getAndSet(null));
          }
          injectPendingFault(commitFault);
        }
        stallLatch.await();
        destination.getOutputStream().write(buffer, 0, byteCount);
      }
      stallLatch.await();
    } catch (Exception disconnectFailure) {
      // Both sockets are closed, which signals the failure to the client and the server.
    }
  }

  /**
   * Returns -1 for a reset too, which a stalled network delivers no sooner than an orderly close.
   */
  private static int readBytes(Socket source, byte[] buffer) {
    try {
      return source.getInputStream().read(buffer);
    } catch (IOException reset) {
      return -1;
    }
  }

  private static void injectPendingFault(AtomicReference<Fault> pendingFault) throws Exception {
    Fault fault = pendingFault.getAndSet(null);
    if (fault != null) {
      fault.injectFault();
    }
  }

  @Override
  public void close() throws IOException {
    serverSocket.close();
    closeConnections();
    executor.shutdownNow();
  }
}
