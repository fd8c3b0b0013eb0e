package dev.setwise.server.auth;

import com.ongres.scram.common.ScramFunctions;
import com.ongres.scram.common.ScramMechanism;
import com.ongres.scram.common.StringPreparation;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Base64;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Version 2 of the password hash, in PostgreSQL's format: {@code
 * SCRAM-SHA-256$ITERATIONS:SALT$STORED_KEY:SERVER_KEY}.
 */
public final class ScramVerifier implements PasswordHash {
  static final ScramMechanism MECHANISM = ScramMechanism.SCRAM_SHA_256;

  /** Each SCRAM client computes them for every connection, and some refuse over 100,000. */
  private static final int DEFAULT_ITERATIONS = 50_000;

  private static final int SALT_BYTES = 16;
  private static final Pattern VERIFIER_PATTERN =
      Pattern.compile(
          "SCRAM-SHA-256\\$([1-9]\\d{0,6}):([A-Za-z0-9+/]{22}==)\\$([A-Za-z0-9+/]{43}=):([A-Za-z0-9+/]{43}=)");

  final int iterations;
  final byte[] salt;
  final byte[] storedKey;
  final byte[] serverKey;

  private ScramVerifier(int iterations, byte[] salt, byte[] storedKey, byte[] serverKey) {
    this.iterations = iterations;
    this.salt = salt;
    this.storedKey = storedKey;
    this.serverKey = serverKey;
  }

  public static ScramVerifier of(String password) {
    return of(password, DEFAULT_ITERATIONS);
  }

  public static ScramVerifier of(String password, int iterations) {
    return deriveKeys(password, ScramFunctions.salt(SALT_BYTES, new SecureRandom()), iterations);
  }

  /** Creates a verifier that no password matches, with the start of {@code seed} as its salt. */
  static ScramVerifier createMock(byte[] seed) {
    return new ScramVerifier(DEFAULT_ITERATIONS, Arrays.copyOf(seed, SALT_BYTES), seed, seed);
  }

  static @Nullable ScramVerifier parseVerifier(String text) {
    Matcher matcher = VERIFIER_PATTERN.matcher(text);
    Base64.Decoder decoder = Base64.getDecoder();
    return matcher.matches()
        ? new ScramVerifier(
            Integer.parseInt(matcher.group(1)),
            decoder.decode(matcher.group(2)),
            decoder.decode(matcher.group(3)),
            decoder.decode(matcher.group(4)))
        : null;
  }

  private static ScramVerifier deriveKeys(String password, byte[] salt, int iterations) {
    byte[] saltedPassword =
        ScramFunctions.saltedPassword(
            MECHANISM,
            StringPreparation.POSTGRESQL_PREPARATION,
            password.toCharArray(),
            salt,
            iterations);
    return new ScramVerifier(
        iterations,
        salt,
        ScramFunctions.storedKey(MECHANISM, ScramFunctions.clientKey(MECHANISM, saltedPassword)),
        ScramFunctions.serverKey(MECHANISM, saltedPassword));
  }

  @Override
  public boolean matchesPassword(String password) {
    return !password.isEmpty()
        && MessageDigest.isEqual(storedKey, deriveKeys(password, salt, iterations).storedKey);
  }

  @Override
  public String toString() {
    Base64.Encoder encoder = Base64.getEncoder();
    return "SCRAM-SHA-256$"
        + iterations
        + ":"
        + encoder.encodeToString(salt)
        + "$"
        + encoder.encodeToString(storedKey)
        + ":"
        + encoder.encodeToString(serverKey);
  }
}
