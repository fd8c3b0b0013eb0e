package dev.setwise.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * An OpenSSH server on loopback that offers only SFTP, to the current user with one generated key.
 * It has an Ed25519 and an ECDSA host key.
 */
public final class OpenSshProcess implements AutoCloseable {
  public static final String USER = System.getProperty("user.name");

  private final LoopbackProcess process = new LoopbackProcess();

  public OpenSshProcess() throws IOException, InterruptedException {
    if (USER.equals("root")) {
      // The privilege separation directory, which the system's service would create.
      Files.createDirectories(Path.of("/run/sshd"));
    }
    Path configFile =
        Files.writeString(
            process.directory.resolve("sshd_config"),
            """
            ListenAddress 127.0.0.1:%d
            HostKey %s
            HostKey %s
            AuthorizedKeysFile %s.pub
            AuthenticationMethods publickey
            PermitRootLogin prohibit-password
            StrictModes no
            UsePAM no
            UseDNS no
            PidFile none
            DisableForwarding yes
            Subsystem sftp internal-sftp
            ForceCommand internal-sftp -d %s
            """
                .formatted(
                    process.port,
                    generateKey("host_ed25519", "ed25519", ""),
                    generateKey("host_ecdsa", "ecdsa", ""),
                    generateKey("id_ed25519", "ed25519", ""),
                    process.directory));
    process.startProcess(
        List.of(
            LocalServerProcess.findExecutable("sshd", "openssh-server").toString(),
            "-D",
            "-e",
            "-f",
            configFile.toString()),
        Map.of(),
        "Server listening");
  }

  /** Generates a key pair in {@link #getDirectory}, and returns its private key file. */
  public Path generateKey(String name, String type, String passphrase)
      throws IOException, InterruptedException {
    Path file = process.directory.resolve(name);
    Process keygen =
        new ProcessBuilder(
                "ssh-keygen", "-q", "-a", "1", "-t", type, "-N", passphrase, "-f", file.toString())
            .start();
    if (keygen.waitFor() != 0) {
      throw new IllegalStateException("ssh-keygen failed for " + file);
    }
    return file;
  }

  /** Returns the login directory, which contains the keys. */
  public Path getDirectory() {
    return process.directory;
  }

  public int getPort() {
    return process.port;
  }

  @Override
  public void close() throws IOException {
    process.close();
  }
}
