package dev.setwise.server.auth;

import com.ongres.scram.common.ScramFunctions;
import java.security.SecureRandom;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** A stored password hash. Its {@code toString} is the text in a users file. */
public sealed interface PasswordHash permits Pbkdf2Hash, ScramVerifier {
  boolean matchesPassword(String password);

  /** Parses {@code text}, or returns null if it is not a valid hash of any version. */
  static @Nullable PasswordHash parseHash(String text) {
    PasswordHash verifier = ScramVerifier.parseVerifier(text);
    return verifier != null ? verifier : Pbkdf2Hash.parseHash(text);
  }

  /** Generates a password of 128 random bits that needs no escaping in a URL. */
  static String generatePassword() {
    return HexFormat.of().formatHex(ScramFunctions.salt(16, new SecureRandom()));
  }
}
