package dev.setwise.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.testing.OpenSshProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.sshd.common.config.keys.KeyUtils;
import org.apache.sshd.common.file.virtualfs.VirtualFileSystemFactory;
import org.apache.sshd.server.SshServer;
import org.apache.sshd.server.keyprovider.SimpleGeneratorHostKeyProvider;
import org.apache.sshd.sftp.SftpModuleProperties;
import org.apache.sshd.sftp.server.SftpSubsystemFactory;
import org.junit.jupiter.api.Test;

/** Tests a directory of an OpenSSH server. */
class SftpDirectoryTest extends RemoteDirectoryContract {
  private static final String QUERY = "SELECT id * 6 AS answer FROM remote.\"login.csv\"";

  private final AtomicLong modifiedSeconds = new AtomicLong(1_700_000_000);
  private OpenSshProcess server;
  private Path root;

  @Override
  int startServer() throws Exception {
    server = new OpenSshProcess();
    root = server.getDirectory().resolve("outgoing");
    putFile("login.csv", "id\n7\n".getBytes(UTF_8));
    return server.getPort();
  }

  @Override
  void stopServer() throws IOException {
    server.close();
  }

  @Override
  String formatServerKeys() throws IOException {
    return formatKeys("host_key: " + readPublicKey("host_ed25519"));
  }

  private String formatKeys(String hostKeyOption) {
    return "path: 'sftp://%s@127.0.0.1:%d%s', key_file: %s, %s"
        .formatted(
            OpenSshProcess.USER,
            proxy.getPort(),
            root,
            server.getDirectory().resolve("id_ed25519"),
            hostKeyOption);
  }

  private String readPublicKey(String name) throws IOException {
    return Files.readString(server.getDirectory().resolve(name + ".pub")).strip();
  }

  @Override
  void putFile(String name, byte[] content) throws IOException {
    Path file = root.resolve(name);
    Files.createDirectories(file.getParent());
    Files.write(file, content);
    Files.setLastModifiedTime(
        file, FileTime.from(Instant.ofEpochSecond(modifiedSeconds.incrementAndGet())));
  }

  @Override
  void putFiles(Map<String, String> textsByName) throws IOException {
    for (Map.Entry<String, String> file : textsByName.entrySet()) {
      putFile(file.getKey(), file.getValue().getBytes(UTF_8));
    }
  }

  @Override
  byte[] getFile(String name) throws IOException {
    return Files.readAllBytes(root.resolve(name));
  }

  @Override
  List<String> listFiles(String prefix) throws IOException {
    try (Stream<Path> paths = Files.walk(root)) {
      return paths
          .map(path -> root.relativize(path).toString())
          .filter(name -> name.startsWith(prefix) && Files.isRegularFile(root.resolve(name)))
          .sorted()
          .toList();
    }
  }

  /**
   * Runs a query with a known_hosts file that has the public key {@code keyName} for {@code host}.
   */
  private String queryWithKnownHost(String host, String keyName) throws IOException {
    String line = "[%s]:%d %s\n".formatted(host, proxy.getPort(), readPublicKey(keyName));
    Path file = Files.writeString(directory.resolve("known_hosts"), line);
    String output = runCommand(formatKeys("known_hosts: known_hosts"), "query", QUERY);
    assertThat(file).hasContent(line);
    return output;
  }

  @Test
  void acceptsKnownHostKeyOfAnyType() throws IOException {
    assertThat(queryWithKnownHost("127.0.0.1", "host_ecdsa")).startsWith("0: ").contains("42");
  }

  @Test
  void rejectsUnknownHostKey() throws IOException {
    assertThat(queryWithKnownHost("127.0.0.2", "host_ed25519"))
        .contains("08004", "ssh-ed25519 SHA256:", "is not trusted by");
    assertThat(runCommand(formatKeys("known_hosts: absent"), "query", QUERY))
        .contains("is not trusted by");
  }

  @Test
  void rejectsChangedHostKey() throws IOException {
    assertThat(queryWithKnownHost("127.0.0.1", "id_ed25519"))
        .contains("08004", "does not match", "has changed");
    assertThat(runCommand(formatKeys("host_key: 'SHA256:" + "A".repeat(43) + "'"), "query", QUERY))
        .contains("08004", "does not match \"host_key\"");
  }

  @Test
  void decryptsKeyWithoutShowingPassphrase() throws Exception {
    server.generateKey("id_encrypted", "ecdsa", "open-sesame");
    String keys = formatServerKeys().replace("id_ed25519", "id_encrypted");
    assertThat(runCommand(keys + ", passphrase: open-sesame", "query", "--debug", QUERY))
        .contains("28000", "authentication failed")
        .doesNotContain("sesame");
    assertThat(runCommand(keys + ", passphrase: shut-sesame", "query", "--debug", QUERY))
        .contains("\"passphrase\" is missing or wrong")
        .doesNotContain("sesame");
    Files.writeString(
        server.getDirectory().resolve("id_ed25519.pub"),
        readPublicKey("id_encrypted") + "\n",
        StandardOpenOption.APPEND);
    String homeKeys = keys.replace(root.toString(), "/~/outgoing");
    assertThat(runCommand(homeKeys + ", passphrase: open-sesame", "query", QUERY)).contains("42");
  }

  @Test
  void followsOnlyLinksInsideDirectory() throws IOException {
    Files.createSymbolicLink(root.resolve("inside.csv"), root.resolve("login.csv"));
    Files.createSymbolicLink(
        root.resolve("outside.csv"),
        Files.writeString(directory.resolve("private.csv"), "id\n1\n"));
    assertThat(queryRows("TABLE remote.inside")).containsExactly("7");
    assertThat(catchError("TABLE remote.outside").sqlState()).isEqualTo("42501");
  }

  /** OpenSSH checks passwords only against system accounts, and always has posix-rename. */
  @Test
  void replacesFileWithPasswordAtServerWithoutExtensions() throws Exception {
    putFile("plain/stock.csv", "id\n1\n".getBytes(UTF_8));
    try (SshServer plainServer = SshServer.setUpDefaultServer()) {
      plainServer.setHost("127.0.0.1");
      plainServer.setKeyPairProvider(new SimpleGeneratorHostKeyProvider());
      plainServer.setPasswordAuthenticator(
          (user, password, _) -> (user + password).equals("etlp@ss/word"));
      plainServer.setFileSystemFactory(new VirtualFileSystemFactory(root));
      plainServer.setSubsystemFactories(List.of(new SftpSubsystemFactory()));
      SftpModuleProperties.OPENSSH_EXTENSIONS.set(plainServer, "");
      plainServer.start();
      String keys =
          "path: 'sftp://etl:p%%40ss%%2Fword@127.0.0.1:%d/plain', host_key: '%s'"
              .formatted(
                  plainServer.getPort(),
                  KeyUtils.getFingerPrint(
                      plainServer
                          .getKeyPairProvider()
                          .loadKeys(null)
                          .iterator()
                          .next()
                          .getPublic()));
      Path mapping =
          Files.writeString(directory.resolve("plain.sql"), "INSERT INTO remote.stock VALUES (2);");
      assertThat(runCommand(keys, "run", mapping.toString()))
          .startsWith("0: ")
          .doesNotContain("Fword");
      assertThat(
              runCommand(keys.replace("Fword", "Fworm"), "query", "--debug", "TABLE remote.stock"))
          .contains("28000")
          .doesNotContain("worm");
    }
    assertThat(getText("plain/stock.csv")).isEqualTo("id\n1\n2\n");
    assertThat(listFiles("plain/")).hasSize(1);
  }
}
