package dev.setwise.server.auth;

import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Version 1 of the password hash: {@code pbkdf2-sha256:ITERATIONS:SALT:HASH}. It does not serve
 * SCRAM, where anyone who read HASH could log in without the password.
 */
final class Pbkdf2Hash implements PasswordHash {
  private static final Pattern HASH_PATTERN =
      Pattern.compile("pbkdf2-sha256:([1-9]\\d{0,6}):([\\w-]{22}):([\\w-]{43})");

  private final MatchResult fields;

  private Pbkdf2Hash(MatchResult fields) {
    this.fields = fields;
  }

  static @Nullable Pbkdf2Hash parseHash(String text) {
    Matcher matcher = HASH_PATTERN.matcher(text);
    return matcher.matches() ? new Pbkdf2Hash(matcher.toMatchResult()) : null;
  }

  @Override
  public boolean matchesPassword(String password) {
    Base64.Decoder decoder = Base64.getUrlDecoder();
    PBEKeySpec key =
        new PBEKeySpec(
            password.toCharArray(),
            decoder.decode(fields.group(2)),
            Integer.parseInt(fields.group(1)),
            256);
    try {
      return MessageDigest.isEqual(
          decoder.decode(fields.group(3)),
          SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256").generateSecret(key).getEncoded());
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public String toString() {
    return fields.group();
  }
}
