package dev.setwise.server.pgwire;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.locks.ReentrantLock;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;

/** A client's socket: message framing, TLS and timeouts. */
final class ClientChannel {
  /** The connection is lost, so no error can be reported to the client. */
  static final class DisconnectedException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    DisconnectedException(@Nullable IOException cause) {
      super("the client has disconnected", cause);
    }
  }

  /** An error after which the connection cannot continue. */
  static final class FatalException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    final SetwiseException error;

    FatalException(SqlState state, String message) {
      super(message);
      error = new SetwiseException(state, message);
    }
  }

  /** The time in which a message must arrive in full, once it has begun. */
  private static final Duration MESSAGE_TIMEOUT = Duration.ofSeconds(60);

  private static final int BUFFER_BYTES = 8192;

  private final Socket rawSocket;
  private final Duration writeTimeout;
  private final ReentrantLock readLock = new ReentrantLock();
  private Socket socket;
  private BufferedInputStream in;

  /** The time at which the watchdog closes a blocked read or write; 0 while there is none. */
  private volatile long ioDeadlineNanos;

  ClientChannel(Socket socket, Duration writeTimeout) throws IOException {
    this.rawSocket = socket;
    this.socket = socket;
    this.writeTimeout = writeTimeout;
    socket.setTcpNoDelay(true);
    socket.setKeepAlive(true);
    in = new BufferedInputStream(socket.getInputStream(), BUFFER_BYTES);
  }

  /** Switches to TLS. Plaintext that was sent ahead of the handshake is never interpreted. */
  void startTls(SSLContext tls) {
    try {
      SSLSocket tlsSocket = (SSLSocket) tls.getSocketFactory().createSocket(rawSocket, null, true);
      tlsSocket.startHandshake();
      socket = tlsSocket;
      in = new BufferedInputStream(tlsSocket.getInputStream(), BUFFER_BYTES);
    } catch (IOException e) {
      throw new DisconnectedException(e);
    }
  }

  boolean isEncrypted() {
    return socket instanceof SSLSocket;
  }

  /** Waits for the next message, and returns its type without consuming it; -1 on a timeout. */
  int peekType(Duration timeout) {
    readLock.lock();
    try {
      socket.setSoTimeout((int) Math.clamp(timeout.toMillis(), 1, Integer.MAX_VALUE));
      in.mark(1);
      int type = in.read();
      if (type < 0) {
        throw new DisconnectedException(null);
      }
      in.reset();
      return type;
    } catch (SocketTimeoutException _) {
      return -1;
    } catch (IOException e) {
      throw new DisconnectedException(e);
    } finally {
      readLock.unlock();
    }
  }

  FrontendMessage readMessage(int maxBytes) {
    return readMessage(true, maxBytes);
  }

  /** Reads the first message of a connection, which has no type. */
  FrontendMessage readStartupMessage(int maxBytes) {
    return readMessage(false, maxBytes);
  }

  private FrontendMessage readMessage(boolean hasType, int maxBytes) {
    readLock.lock();
    ioDeadlineNanos = System.nanoTime() + MESSAGE_TIMEOUT.toNanos();
    try {
      socket.setSoTimeout(0);
      ByteBuffer header = readBytes(hasType ? 5 : 4);
      char type = hasType ? (char) Byte.toUnsignedInt(header.get()) : 0;
      long length = Integer.toUnsignedLong(header.getInt());
      if (length < 4 || length - 4 > maxBytes) {
        throw new FatalException(
            SqlState.PROTOCOL_VIOLATION,
            "invalid message length "
                + length
                + ": it must be from 4 to "
                + (maxBytes + 4L)
                + " bytes");
      }
      return new FrontendMessage(type, readBytes((int) length - 4));
    } catch (IOException e) {
      throw new DisconnectedException(e);
    } finally {
      ioDeadlineNanos = 0;
      readLock.unlock();
    }
  }

  /** Allocates memory only as the bytes arrive. */
  private ByteBuffer readBytes(int length) throws IOException {
    byte[] bytes = in.readNBytes(length);
    if (bytes.length < length) {
      throw new DisconnectedException(null);
    }
    return ByteBuffer.wrap(bytes);
  }

  /** Blocks while the client does not read, which is the backpressure on a result. */
  void writeBytes(byte[] bytes, int length) {
    ioDeadlineNanos = System.nanoTime() + writeTimeout.toNanos();
    try {
      socket.getOutputStream().write(bytes, 0, length);
    } catch (IOException e) {
      throw new DisconnectedException(e);
    } finally {
      ioDeadlineNanos = 0;
    }
  }

  boolean isIoStalled() {
    long deadline = ioDeadlineNanos;
    return deadline != 0 && System.nanoTime() - deadline > 0;
  }

  /**
   * Returns whether the client has closed its end, by reading ahead. Another thread calls it while
   * the connection's thread waits for a site.
   */
  boolean probeDisconnected() {
    if (!readLock.tryLock()) {
      return false;
    }
    try {
      socket.setSoTimeout(1);
      in.mark(BUFFER_BYTES);
      try {
        return in.readNBytes(BUFFER_BYTES).length < BUFFER_BYTES;
      } catch (SocketTimeoutException _) {
        return false;
      } finally {
        in.reset();
      }
    } catch (IOException _) {
      return true;
    } finally {
      readLock.unlock();
    }
  }

  boolean isClosed() {
    return rawSocket.isClosed();
  }

  /** Closes the socket below TLS, which never blocks. Any thread may call it. */
  void closeSocket() {
    try {
      rawSocket.close();
    } catch (IOException _) {
      // The socket is released in any case.
    }
  }
}
