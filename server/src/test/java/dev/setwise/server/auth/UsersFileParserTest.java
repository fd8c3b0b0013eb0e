package dev.setwise.server.auth;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class UsersFileParserTest {
  @TempDir Path directory;

  private Map<String, UserAuthenticator.Account> parseUsers(String entries) throws IOException {
    String text =
        "users: {" + entries.replace("HASH", "\"" + ScramVerifier.of("secret", 1) + "\"") + "}";
    return new UsersFileParser(
            Files.writeString(directory.resolve("users.yaml"), text), List.of("test", "prod"))
        .readAccounts();
  }

  @Test
  void readsContextsAndWriteAccess() throws IOException {
    assertThat(
            parseUsers("ana: {password: HASH, contexts: [test, prod], write: test}")
                .get("ana")
                .user())
        .isEqualTo(new User("ana", List.of("test", "prod"), List.of("test"), null));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "ana: {password: plaintext, contexts: [test]}",
        "ana: {password: \"plaintext, contexts: [test]}",
        "ana: {password: HASH}",
        "ana: {password: HASH, contexts: [unknown]}",
        "ana: {password: HASH, contexts: [test], write: [prod]}",
        "ana: {password: HASH, contexts: [test], plaintext: 1}",
        "ana: {password: HASH, contexts: [test]}, ana: {password: HASH, contexts: [prod]}"
      })
  void rejectsInvalidEntryWithoutPrintingPassword(String entries) {
    SetwiseException error =
        catchThrowableOfType(SetwiseException.class, () -> parseUsers(entries));
    assertThat(error.sqlState()).isEqualTo("F0000");
    assertThat(error.render()).contains("users.yaml").doesNotContain("plaintext", "SCRAM");
  }
}
