package dev.setwise.adapters.remote.sftp;

import dev.setwise.adapters.remote.RemoteConfig;
import dev.setwise.adapters.remote.TransientException;
import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.sshd.client.SshClient;
import org.apache.sshd.client.auth.keyboard.UserAuthKeyboardInteractiveFactory;
import org.apache.sshd.client.auth.password.UserAuthPasswordFactory;
import org.apache.sshd.client.auth.pubkey.UserAuthPublicKeyFactory;
import org.apache.sshd.client.config.hosts.HostConfigEntryResolver;
import org.apache.sshd.client.session.ClientSession;
import org.apache.sshd.common.NamedFactory;
import org.apache.sshd.common.SshConstants;
import org.apache.sshd.common.SshException;
import org.apache.sshd.common.config.keys.FilePasswordProvider;
import org.apache.sshd.common.config.keys.KeyUtils;
import org.apache.sshd.common.keyprovider.KeyIdentityProvider;
import org.apache.sshd.common.signature.Signature;
import org.apache.sshd.common.util.security.SecurityUtils;
import org.apache.sshd.core.CoreModuleProperties;

/** Opens authenticated SSH sessions to one verified host. It is not thread-safe. */
final class SshConnector implements AutoCloseable {
  private static final List<String> DEFAULT_KEY_NAMES = List.of("id_ed25519", "id_ecdsa", "id_rsa");

  private final RemoteConfig config;
  private final List<KeyPair> identities = new ArrayList<>();
  private final SshClient client = SshClient.setUpDefaultClient();

  SshConnector(RemoteConfig config) {
    this.config = config;
    loadIdentities();
    // The topology alone determines the connection, so ~/.ssh/config is not read.
    client.setHostConfigEntryResolver(HostConfigEntryResolver.EMPTY);
    client.setKeyIdentityProvider(KeyIdentityProvider.EMPTY_KEYS_PROVIDER);
    client.setUserAuthFactories(
        List.of(
            UserAuthPublicKeyFactory.INSTANCE,
            UserAuthPasswordFactory.INSTANCE,
            UserAuthKeyboardInteractiveFactory.INSTANCE));
    // This is OpenSSH's preference, so that an error shows the fingerprint that ssh shows.
    sortAlgorithms(algorithm -> !algorithm.equals("ssh-ed25519"));
    sortAlgorithms(algorithm -> algorithm.contains("-cert-"));
    // This key exchange would take most of the time of a connection, unlike ML-KEM and X25519.
    client.setKeyExchangeFactories(
        client.getKeyExchangeFactories().stream()
            .sorted(Comparator.comparing(exchange -> exchange.getName().startsWith("sntrup")))
            .toList());
    CoreModuleProperties.IDLE_TIMEOUT.set(client, config.getReadTimeout());
    CoreModuleProperties.WINDOW_TIMEOUT.set(client, config.getReadTimeout());
    CoreModuleProperties.TCP_NODELAY.set(client, true);
    client.start();
  }

  private Path resolveFile(String name) {
    return name.startsWith("~/")
        ? Path.of(System.getProperty("user.home"), name.substring(2))
        : config.baseDirectory().resolve(name);
  }

  private void loadIdentities() {
    String keyFile = config.findOption("key_file");
    if (keyFile != null) {
      loadKeyFile(resolveFile(keyFile));
    } else if (config.password() == null) {
      for (String name : DEFAULT_KEY_NAMES) {
        try {
          loadKeyFile(resolveFile("~/.ssh/" + name));
        } catch (SetwiseException _) {
          // A default key may be absent or encrypted, while another one is authorized.
        }
      }
    }
  }

  private void loadKeyFile(Path file) {
    String passphrase = config.findOption("passphrase");
    Iterable<KeyPair> keys;
    try (InputStream input = Files.newInputStream(file)) {
      keys =
          SecurityUtils.loadKeyPairIdentities(
              null,
              file::toString,
              input,
              passphrase == null
                  ? FilePasswordProvider.EMPTY
                  : FilePasswordProvider.of(passphrase));
    } catch (FileSystemException e) {
      // A user may have given the key's text instead of its file name.
      throw IoErrors.translateException(
          "read the \"key_file\" of server",
          config.serverName() + (file.toString().contains("PRIVATE KEY") ? "" : ", " + file),
          e instanceof AccessDeniedException
              ? new AccessDeniedException("")
              : new NoSuchFileException(""));
    } catch (IOException | GeneralSecurityException | IllegalArgumentException _) {
      // The parser's message can quote the key.
      keys = null;
    }
    if (keys == null || !keys.iterator().hasNext()) {
      throw config.createError(
          "\"key_file\" " + file + " is not a private key, or \"passphrase\" is missing or wrong");
    }
    keys.forEach(identities::add);
  }

  /** Moves the host key algorithms that satisfy {@code isLast} to the end of the proposal. */
  private void sortAlgorithms(Predicate<String> isLast) {
    List<NamedFactory<Signature>> algorithms = new ArrayList<>(client.getSignatureFactories());
    algorithms.sort(Comparator.comparing(algorithm -> isLast.test(algorithm.getName())));
    client.setSignatureFactories(algorithms);
  }

  /**
   * Opens a session. A server presents only one of its host keys, so after a mismatch each of its
   * other key types is requested. Credentials are sent only after a key is accepted.
   */
  ClientSession openSession() throws IOException {
    Path knownHostsFile =
        resolveFile(
            Objects.requireNonNullElse(config.findOption("known_hosts"), "~/.ssh/known_hosts"));
    List<NamedFactory<Signature>> initialAlgorithms = client.getSignatureFactories();
    Set<String> rejectedTypes = new HashSet<>();
    SetwiseException firstRejection = null;
    while (true) {
      HostKeyVerifier verifier = new HostKeyVerifier(config, knownHostsFile);
      client.setServerKeyVerifier(verifier);
      try {
        return authenticateSession();
      } catch (IOException e) {
        String keyType = verifier.getRejectedKeyType();
        if (keyType == null) {
          throw translateFailure(e);
        }
        firstRejection =
            Objects.requireNonNullElseGet(firstRejection, verifier::createRejectionError);
        if (!rejectedTypes.add(keyType) || !verifier.isHostKnown()) {
          client.setSignatureFactories(initialAlgorithms);
          throw firstRejection;
        }
        sortAlgorithms(algorithm -> KeyUtils.getCanonicalKeyType(algorithm).equals(keyType));
      }
    }
  }

  private ClientSession authenticateSession() throws IOException {
    ClientSession session =
        client
            .connect(config.user(), config.host().replaceAll("[\\[\\]]", ""), config.port())
            .verify(config.getConnectTimeout())
            .getSession();
    try {
      identities.forEach(session::addPublicKeyIdentity);
      if (config.password() != null && !config.password().isEmpty()) {
        session.addPasswordIdentity(config.password());
      }
      session.auth().verify(config.getConnectTimeout());
      return session;
    } catch (IOException | RuntimeException e) {
      session.close(true);
      throw e;
    }
  }

  private TransientException translateFailure(IOException failure) {
    if (failure instanceof SshException sshFailure
        && sshFailure.getDisconnectCode()
            == SshConstants.SSH2_DISCONNECT_NO_MORE_AUTH_METHODS_AVAILABLE) {
      throw new SetwiseException(
              SqlState.INVALID_AUTHORIZATION_SPECIFICATION,
              "server " + config.serverName() + ": authentication failed for " + config.getOrigin())
          .withHint("Check the server's key_file or password.");
    }
    return TransientException.of(failure);
  }

  @Override
  public void close() {
    client.stop();
  }
}
