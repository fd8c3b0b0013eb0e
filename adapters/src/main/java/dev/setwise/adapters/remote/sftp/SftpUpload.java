package dev.setwise.adapters.remote.sftp;

import dev.setwise.adapters.remote.RemoteAttributes;
import dev.setwise.adapters.remote.RemoteStore;
import dev.setwise.adapters.remote.TransientException;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.util.UUID;
import org.apache.sshd.sftp.client.SftpClient;
import org.apache.sshd.sftp.client.extensions.openssh.OpenSSHFsyncExtension;
import org.apache.sshd.sftp.client.extensions.openssh.OpenSSHPosixRenameExtension;

/** Writes a file under a hidden name in its directory, and publishes it by a rename. */
final class SftpUpload implements RemoteStore.Upload {
  private static final int PERMISSION_BITS = 0777;

  private final SftpStore store;
  private final RemoteStore.UploadRequest upload;
  private final String partialKey;

  /** The name of the replaced file between the two renames of a server without posix-rename. */
  private final String backupKey;

  private boolean isPublishAttempted;
  private boolean mayHaveBackup;

  SftpUpload(SftpStore store, RemoteStore.UploadRequest upload) {
    this.store = store;
    this.upload = upload;
    String hiddenKey =
        upload.key().substring(0, upload.key().lastIndexOf('/') + 1)
            + ".setwise-"
            + UUID.randomUUID();
    this.partialKey = hiddenKey + ".partial";
    this.backupKey = hiddenKey + ".replaced";
  }

  @Override
  public void transferContent() throws IOException {
    long size = Files.size(upload.localFile());
    long writtenSize = store.sendRequest("write", upload.key(), this::writePartialFile);
    if (writtenSize != size) {
      throw new TransientException("the server stored " + writtenSize + " of " + size + " bytes");
    }
  }

  /** Returns the size that the server reports for the written file. */
  private long writePartialFile(SftpClient client) throws IOException {
    String path = SftpStore.toServerPath(partialKey);
    try (OutputStream output = client.write(path, SftpStore.PACKET_DATA_BYTES)) {
      Files.copy(upload.localFile(), output);
    }
    OpenSSHFsyncExtension extension = client.getExtension(OpenSSHFsyncExtension.class);
    if (extension.isSupported()) {
      try (SftpClient.CloseableHandle handle = client.open(path, SftpClient.OpenMode.Write)) {
        extension.fsync(handle);
      }
    }
    return client.stat(path).getSize();
  }

  @Override
  public void publishFile() throws IOException {
    boolean isRenamed = isPublishAttempted && store.readAttributes(partialKey, false) == null;
    isPublishAttempted = true;
    if (isRenamed) {
      RemoteAttributes target = store.readAttributes(upload.key(), false);
      if (target == null || target.size() != Files.size(upload.localFile())) {
        throw new TransientException("the upload is gone, and the file does not have its size");
      }
    } else if (upload.replaces() && store.readAttributes(upload.key(), false) != null) {
      replaceFile();
    } else {
      store.moveFile(partialKey, upload.key());
    }
    if (mayHaveBackup) {
      store.deleteFile(backupKey);
    }
  }

  private void replaceFile() throws IOException {
    String partialPath = SftpStore.toServerPath(partialKey);
    String targetPath = SftpStore.toServerPath(upload.key());
    try {
      store.sendRequest(
          "write",
          upload.key(),
          client -> {
            int permissions = client.stat(targetPath).getPermissions() & PERMISSION_BITS;
            client.setStat(partialPath, new SftpClient.Attributes().perms(permissions));
            return permissions;
          });
    } catch (SetwiseException | NoSuchFileException _) {
      // Many managed servers do not let a client set permissions.
    }
    if (upload.baseVersion() != null
        && !upload.baseVersion().matchesVersion(store.readAttributes(upload.key(), true))) {
      throw new FileAlreadyExistsException(upload.key());
    }
    boolean isReplaced =
        store.sendRequest(
            "replace",
            upload.key(),
            client -> {
              OpenSSHPosixRenameExtension extension =
                  client.getExtension(OpenSSHPosixRenameExtension.class);
              if (extension.isSupported()) {
                extension.posixRename(partialPath, targetPath);
              }
              return extension.isSupported();
            });
    if (!isReplaced) {
      mayHaveBackup = true;
      store.moveFile(upload.key(), backupKey);
      store.moveFile(partialKey, upload.key());
    }
  }

  @Override
  public void discardContent() throws IOException {
    if (mayHaveBackup && store.readAttributes(upload.key(), false) == null) {
      store.moveFile(backupKey, upload.key());
    }
    store.deleteFile(partialKey);
  }
}
