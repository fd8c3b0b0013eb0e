package dev.setwise.adapters.remote.sftp;

import dev.setwise.adapters.remote.RemoteConfig;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.net.SocketAddress;
import java.nio.file.Path;
import java.security.PublicKey;
import org.apache.sshd.client.keyverifier.KnownHostsServerKeyVerifier;
import org.apache.sshd.client.keyverifier.RejectAllServerKeyVerifier;
import org.apache.sshd.client.keyverifier.ServerKeyVerifier;
import org.apache.sshd.client.session.ClientSession;
import org.apache.sshd.common.config.keys.KeyUtils;
import org.apache.sshd.common.config.keys.PublicKeyEntry;
import org.jspecify.annotations.Nullable;

/**
 * Accepts only a host key that the option {@code host_key} or a known_hosts file lists. It serves
 * one connection attempt, and never writes the file.
 */
final class HostKeyVerifier implements ServerKeyVerifier {
  private final RemoteConfig config;
  private final @Nullable String expectedKey;
  private final Path knownHostsFile;
  private volatile @Nullable PublicKey rejectedKey;
  private volatile boolean isHostKnown;

  HostKeyVerifier(RemoteConfig config, Path knownHostsFile) {
    this.config = config;
    this.expectedKey = config.findOption("host_key");
    this.knownHostsFile = knownHostsFile;
    this.isHostKnown = expectedKey != null;
  }

  @Override
  public boolean verifyServerKey(ClientSession session, SocketAddress address, PublicKey key) {
    boolean isAccepted =
        expectedKey != null ? matchesKey(expectedKey, key) : isInKnownHosts(session, address, key);
    rejectedKey = isAccepted ? null : key;
    return isAccepted;
  }

  /** Returns whether {@code text} is the fingerprint of {@code key}, or its line in a .pub file. */
  private static boolean matchesKey(String text, PublicKey key) {
    return text.strip().replaceFirst("=$", "").equals(KeyUtils.getFingerPrint(key))
        || (text.strip() + " ").startsWith(PublicKeyEntry.toString(key) + " ");
  }

  private boolean isInKnownHosts(ClientSession session, SocketAddress address, PublicKey key) {
    KnownHostsServerKeyVerifier verifier =
        new KnownHostsServerKeyVerifier(RejectAllServerKeyVerifier.INSTANCE, knownHostsFile);
    verifier.setModifiedServerKeyAcceptor((_, _, _, _, _) -> {
      isHostKnown = true;
      return false;
    });
    return verifier.verifyServerKey(session, address, key);
  }

  /** Returns the type of the rejected key, such as ssh-ed25519, or null if none was rejected. */
  @Nullable String getRejectedKeyType() {
    PublicKey key = rejectedKey;
    return key == null ? null : KeyUtils.getKeyType(key);
  }

  /** Returns whether the host has an expected key, which may be of another type. */
  boolean isHostKnown() {
    return isHostKnown;
  }

  SetwiseException createRejectionError() {
    String source = expectedKey != null ? "\"host_key\"" : knownHostsFile.toString();
    return new SetwiseException(
            SqlState.CONNECTION_REJECTED,
            "server %s: the host key of %s (%s %s) %s %s"
                .formatted(
                    config.serverName(),
                    config.host(),
                    getRejectedKeyType(),
                    KeyUtils.getFingerPrint(rejectedKey),
                    isHostKnown ? "does not match" : "is not trusted by",
                    source))
        .withHint(
            (isHostKnown ? "The key has changed, or another host is answering. " : "")
                + "Verify the fingerprint with the server's operator, then set the server's host_key to it.");
  }
}
