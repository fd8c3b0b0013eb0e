package dev.setwise.server.auth;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PasswordHashTest {
  /** The hash of "pässword", computed with Python's hashlib.pbkdf2_hmac. */
  private static final String REFERENCE_HASH =
      "pbkdf2-sha256:10:AAECAwQFBgcICQoLDA0ODw:UTHd6SXtsyLyd55_IOueYe4i-M61j92_hz-j_KtcmdU";

  @Test
  void matchesIndependentlyComputedHash() {
    PasswordHash hash = PasswordHash.parseHash(REFERENCE_HASH);
    assertThat(hash.matchesPassword("pässword")).isTrue();
    assertThat(hash).hasToString(REFERENCE_HASH);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "password", "Pässword", "pässword ", REFERENCE_HASH})
  void rejectsOtherPasswords(String password) {
    assertThat(PasswordHash.parseHash(REFERENCE_HASH).matchesPassword(password)).isFalse();
  }

  @Test
  void usesNewSaltForEachHash() {
    String hash = ScramVerifier.of("secret", 10).toString();
    assertThat(hash).isNotEqualTo(ScramVerifier.of("secret", 10).toString());
    assertThat(PasswordHash.parseHash(hash).matchesPassword("secret")).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"sha256, sha1", ":10:, :0:", ":10:, :10000000:", ":10:, :10:A", ":10:, :"})
  void rejectsMalformedHash(String target, String replacement) {
    assertThat(PasswordHash.parseHash(REFERENCE_HASH.replace(target, replacement))).isNull();
  }

  @Test
  void generatesDistinctUrlSafePasswords() {
    assertThat(PasswordHash.generatePassword())
        .matches("[0-9a-f]{32}")
        .isNotEqualTo(PasswordHash.generatePassword());
  }
}
