package dev.setwise.adapters.remote.sftp;

import com.google.common.base.Throwables;
import dev.setwise.adapters.remote.RemoteAttributes;
import dev.setwise.adapters.remote.RemoteAttributes.Kind;
import dev.setwise.adapters.remote.RemoteConfig;
import dev.setwise.adapters.remote.RemoteStore;
import dev.setwise.adapters.remote.TransientException;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.sshd.client.session.ClientSession;
import org.apache.sshd.sftp.client.SftpClient;
import org.apache.sshd.sftp.client.SftpClientFactory;
import org.apache.sshd.sftp.client.SftpVersionSelector;
import org.apache.sshd.sftp.client.impl.AbstractSftpClient;
import org.apache.sshd.sftp.client.impl.SftpInputStreamAsync;
import org.apache.sshd.sftp.common.SftpConstants;
import org.apache.sshd.sftp.common.SftpException;
import org.jspecify.annotations.Nullable;

/** The files of an SFTP server. Concurrent requests share one connection. */
public final class SftpStore implements RemoteStore {
  /** Requests on one connection. */
  interface Request<T> {
    T sendTo(SftpClient client) throws IOException;
  }

  /** Every server accepts packets of 34,000 bytes, and so 32,768 bytes of data. */
  static final int PACKET_DATA_BYTES = 32_768;

  /** The version of OpenSSH and most other servers, in which a rename never replaces a file. */
  private static final int PROTOCOL_VERSION = 3;

  private final RemoteConfig config;
  private final SshConnector connector;
  private final Lock connectLock = new ReentrantLock();
  private @Nullable SftpClient currentClient;

  public SftpStore(RemoteConfig config) {
    this.config = config;
    this.connector = new SshConnector(config);
  }

  private SftpClient getClient() throws IOException {
    try {
      connectLock.lockInterruptibly();
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      throw CancellationToken.createCancelledError();
    }
    try {
      if (currentClient != null && currentClient.isOpen() && !currentClient.isClosing()) {
        return currentClient;
      }
      if (currentClient != null) {
        currentClient.getSession().close(true);
      }
      ClientSession session = connector.openSession();
      try {
        currentClient =
            SftpClientFactory.instance()
                .createSftpClient(
                    session,
                    SftpVersionSelector.preferredVersionSelector(PROTOCOL_VERSION, 4, 5, 6));
        return currentClient;
      } catch (IOException | IllegalStateException e) {
        session.close(true);
        throw TransientException.of(e);
      }
    } finally {
      connectLock.unlock();
    }
  }

  /** Returns the server's path for {@code key}, in which "~" is the login directory. */
  static String toServerPath(String key) {
    return key.equals("~") || key.startsWith("~/") ? "." + key.substring(1) : "/" + key;
  }

  /** Sends {@code request}. A failure of the connection closes it, so that a retry reconnects. */
  <T> T sendRequest(String verb, String key, Request<T> request) throws IOException {
    SftpClient client = getClient();
    try {
      return request.sendTo(client);
    } catch (FileSystemException e) {
      throw e;
    } catch (IOException | UncheckedIOException | IllegalStateException e) {
      if (Throwables.getRootCause(e) instanceof SftpException status
          && status.getStatus() != SftpConstants.SSH_FX_NO_CONNECTION
          && status.getStatus() != SftpConstants.SSH_FX_CONNECTION_LOST) {
        throw translateStatus(verb, key, status);
      }
      throw disconnectClient(client, e);
    }
  }

  /** Closes the connection after {@code failure}, and returns the exception to throw. */
  private static TransientException disconnectClient(SftpClient client, Exception failure) {
    boolean isLost = client.isClosing() || !client.isOpen();
    client.getSession().close(true);
    return isLost
        ? new TransientException("the connection was closed")
        : TransientException.of(failure);
  }

  private IOException translateStatus(String verb, String key, SftpException status) {
    return switch (status.getStatus()) {
      case SftpConstants.SSH_FX_NO_SUCH_FILE, SftpConstants.SSH_FX_NO_SUCH_PATH ->
          new NoSuchFileException(key);
      default ->
          throw new SetwiseException(
              status.getStatus() == SftpConstants.SSH_FX_PERMISSION_DENIED
                  ? SqlState.INSUFFICIENT_PRIVILEGE
                  : SqlState.IO_ERROR,
              "server %s: cannot %s %s/%s: %s"
                  .formatted(
                      config.serverName(), verb, config.getOrigin(), key, status.getMessage()));
    };
  }

  private RemoteAttributes convertAttributes(String key, SftpClient.Attributes attributes) {
    Kind kind;
    if (attributes.isDirectory()) {
      kind = Kind.DIRECTORY;
    } else if (attributes.isSymbolicLink()) {
      kind = Kind.LINK;
    } else {
      // A server may omit the type bits of a regular file.
      boolean hasType = (attributes.getPermissions() & SftpConstants.S_IFMT) != 0;
      kind = attributes.isRegularFile() || !hasType ? Kind.FILE : Kind.OTHER;
    }
    if (kind == Kind.FILE && !hasSize(attributes)) {
      throw new SetwiseException(
          SqlState.FEATURE_NOT_SUPPORTED,
          "server " + config.serverName() + " does not report the size of " + toServerPath(key));
    }
    FileTime modifiedTime = attributes.getModifyTime();
    return RemoteAttributes.of(
        kind,
        attributes.getSize(),
        modifiedTime == null ? Instant.EPOCH : modifiedTime.toInstant(),
        null);
  }

  /** Every attribute is optional in the protocol, and an absent size reads as 0. */
  private static boolean hasSize(SftpClient.Attributes attributes) {
    return attributes.getFlags().contains(SftpClient.Attribute.Size);
  }

  @Override
  public @Nullable RemoteAttributes readAttributes(String key, boolean followsLinks)
      throws IOException {
    String path = toServerPath(key);
    try {
      return convertAttributes(
          key,
          sendRequest(
              "read", key, client -> followsLinks ? client.stat(path) : client.lstat(path)));
    } catch (NoSuchFileException _) {
      return null;
    }
  }

  @Override
  public Map<String, RemoteAttributes> listEntries(String key, boolean isRecursive)
      throws IOException {
    return sendRequest(
        "list",
        key,
        client -> {
          Map<String, RemoteAttributes> entries = new HashMap<>();
          try (SftpClient.CloseableHandle handle = client.openDir(toServerPath(key))) {
            for (List<SftpClient.DirEntry> page; (page = client.readDir(handle)) != null; ) {
              for (SftpClient.DirEntry entry : page) {
                String name = entry.getFilename();
                if (!name.equals(".") && !name.equals("..") && !name.contains("/")) {
                  String entryKey = key.isEmpty() ? name : key + "/" + name;
                  SftpClient.Attributes attributes =
                      hasSize(entry.getAttributes())
                          ? entry.getAttributes()
                          : client.lstat(toServerPath(entryKey));
                  entries.put(name, convertAttributes(entryKey, attributes));
                }
              }
            }
          }
          return entries;
        });
  }

  @Override
  public String resolveRealKey(String key) throws IOException {
    return sendRequest("read", key, client -> client.canonicalPath(toServerPath(key)))
        .replaceFirst("^/", "");
  }

  @Override
  public InputStream openRange(String key, RemoteAttributes version, long offset, long length)
      throws IOException {
    String path = toServerPath(key);
    return sendRequest(
        "read",
        key,
        client -> {
          if (!version.matchesVersion(convertAttributes(key, client.stat(path)))) {
            throw new NoSuchFileException(key);
          }
          // This stream pipelines its read requests, up to the given end offset.
          InputStream input =
              new SftpInputStreamAsync(
                  (AbstractSftpClient) client,
                  PACKET_DATA_BYTES,
                  offset,
                  offset + length,
                  path,
                  client.open(path, SftpClient.OpenMode.Read));
          return new FilterInputStream(input) {
            @Override
            public int read(byte[] buffer, int bufferOffset, int maxLength) throws IOException {
              try {
                return super.read(buffer, bufferOffset, maxLength);
              } catch (IOException e) {
                throw disconnectClient(client, e);
              }
            }
          };
        });
  }

  @Override
  public Upload createUpload(UploadRequest request) {
    return new SftpUpload(this, request);
  }

  @Override
  public boolean moveFile(String sourceKey, String targetKey) throws IOException {
    createUnlessExists(
        targetKey,
        client -> {
          client.rename(toServerPath(sourceKey), toServerPath(targetKey));
          return targetKey;
        });
    return true;
  }

  @Override
  public void createDirectory(String key) throws IOException {
    createUnlessExists(
        key,
        client -> {
          client.mkdir(toServerPath(key));
          return key;
        });
  }

  /** Version 3 reports an existing file only as a general failure, and some servers replace it. */
  private void createUnlessExists(String key, Request<?> request) throws IOException {
    if (readAttributes(key, false) != null) {
      throw new FileAlreadyExistsException(key);
    }
    try {
      sendRequest("create", key, request);
    } catch (SetwiseException e) {
      if (e.hasState(SqlState.IO_ERROR) && readAttributes(key, false) != null) {
        throw new FileAlreadyExistsException(key);
      }
      throw e;
    }
  }

  @Override
  public void deleteFile(String key) throws IOException {
    try {
      sendRequest(
          "delete",
          key,
          client -> {
            client.remove(toServerPath(key));
            return key;
          });
    } catch (NoSuchFileException _) {
      // An earlier attempt has deleted it.
    }
  }

  @Override
  public void close() {
    connector.close();
  }
}
