package dev.setwise.bench;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** A loopback TCP proxy that simulates the latency and bandwidth of a {@link NetworkLink}. */
final class DelayingProxy implements AutoCloseable {
  private static final int CHUNK_BYTES = 32 << 10;

  /** Gives a window of 8 MB with 32 kB chunks. */
  private static final int MAX_CHUNKS_IN_FLIGHT = 256;

  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final ExecutorService executor = Executors.newCachedThreadPool();
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private final AtomicLong forwardedBytes = new AtomicLong();
  private final NetworkLink link;

  /** Bytes and their delivery time. An empty chunk marks the end of the stream. */
  private static final class Chunk {
    final byte[] bytes;
    final long deliveryNanos;

    Chunk(byte[] bytes, long deliveryNanos) {
      this.bytes = bytes;
      this.deliveryNanos = deliveryNanos;
    }
  }

  DelayingProxy(String host, int port, NetworkLink link) throws IOException {
    this.link = link;
    // The time at which each direction of the link, shared by all connections, is next idle.
    AtomicLong uplinkIdleNanos = new AtomicLong(System.nanoTime());
    AtomicLong downlinkIdleNanos = new AtomicLong(System.nanoTime());
    startTask(() -> {
      while (true) {
        Socket client = listener.accept();
        Socket server = new Socket(host, port);
        forwardStream(client, server, uplinkIdleNanos);
        forwardStream(server, client, downlinkIdleNanos);
      }
    });
  }

  int getPort() {
    return listener.getLocalPort();
  }

  /** Returns the bytes forwarded in both directions since the last reset. */
  long getByteCount() {
    return forwardedBytes.get();
  }

  void resetByteCount() {
    forwardedBytes.set(0);
  }

  private void forwardStream(Socket source, Socket destination, AtomicLong linkIdleNanos)
      throws IOException {
    sockets.add(destination);
    destination.setTcpNoDelay(true);
    BlockingQueue<Chunk> chunks = new ArrayBlockingQueue<>(MAX_CHUNKS_IN_FLIGHT);
    startTask(() -> {
      byte[] buffer = new byte[CHUNK_BYTES];
      try {
        for (int byteCount; (byteCount = source.getInputStream().read(buffer)) > 0; ) {
          forwardedBytes.addAndGet(byteCount);
          long transmissionNanos = (long) (byteCount * 8_000.0 / link.megabitsPerSecond());
          long sentNanos =
              linkIdleNanos.updateAndGet(
                  idleNanos -> Math.max(idleNanos, System.nanoTime()) + transmissionNanos);
          chunks.put(
              new Chunk(
                  Arrays.copyOf(buffer, byteCount),
                  sentNanos + link.roundTripTime().toNanos() / 2));
        }
      } finally {
        chunks.put(new Chunk(new byte[0], 0));
      }
    });
    startTask(() -> {
      try (OutputStream out = destination.getOutputStream()) {
        for (Chunk chunk = chunks.take(); chunk.bytes.length > 0; chunk = chunks.take()) {
          while (System.nanoTime() < chunk.deliveryNanos) {
            LockSupport.parkNanos(chunk.deliveryNanos - System.nanoTime());
          }
          out.write(chunk.bytes);
        }
      } finally {
        sockets.remove(destination);
      }
    });
  }

  private interface IoTask {
    void runTask() throws IOException, InterruptedException;
  }

  private void startTask(IoTask task) {
    executor.execute(() -> {
      try {
        task.runTask();
      } catch (IOException | InterruptedException closed) {
        // One socket is closed, and its peer reads end of stream.
      }
    });
  }

  @Override
  public void close() {
    executor.shutdownNow();
    try (listener) {
      for (Socket socket : sockets) {
        socket.close();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
