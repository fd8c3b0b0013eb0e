package dev.setwise.server.service;

import dev.setwise.core.error.IoErrors;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Collections;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** Loads the server's TLS configuration. */
public final class TlsContextLoader {
  private TlsContextLoader() {}

  /** Reads the key and its certificates from a PKCS #12 file. */
  public static SSLContext loadSslContext(Path file, String password) {
    try (InputStream in = Files.newInputStream(file)) {
      KeyStore keyStore = KeyStore.getInstance("PKCS12");
      keyStore.load(in, password.toCharArray());
      boolean hasKey = false;
      for (String alias : Collections.list(keyStore.aliases())) {
        hasKey |= keyStore.isKeyEntry(alias);
      }
      if (!hasKey) {
        throw new IOException("the keystore has no key entry");
      }
      KeyManagerFactory keyManagerFactory =
          KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
      keyManagerFactory.init(keyStore, password.toCharArray());
      SSLContext sslContext = SSLContext.getInstance("TLS");
      sslContext.init(keyManagerFactory.getKeyManagers(), null, null);
      return sslContext;
    } catch (java.nio.file.FileSystemException e) {
      throw IoErrors.translateException("read the keystore", file, e);
    } catch (IOException | GeneralSecurityException e) {
      throw new SetwiseException(
              SqlState.CONFIG_FILE_ERROR,
              "cannot use the keystore " + file + ": " + e.getMessage(),
              e)
          .withHint(
              "The keystore must be a PKCS #12 file, whose password is in SETWISE_KEYSTORE_PASSWORD.");
    }
  }
}
