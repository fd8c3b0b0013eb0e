package dev.setwise.server.auth;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Every build verifies the password hashes that release 846b6fe has written. */
class ReleasedUsersFileTest {
  private static String buildBasicHeader(String credentials) {
    return "Basic " + Base64.getEncoder().encodeToString(credentials.getBytes(UTF_8));
  }

  @Test
  void verifiesPasswordHash() {
    UserAuthenticator users =
        UserAuthenticator.fromFile(
            Path.of("src/test/resources/released/846b6fe/users.yaml"), List.of("main"));

    assertThat(users.authenticateUser(buildBasicHeader("etl:released-password"))).isNotNull();
    assertThat(users.authenticateUser(buildBasicHeader("etl:another-password"))).isNull();
  }
}
