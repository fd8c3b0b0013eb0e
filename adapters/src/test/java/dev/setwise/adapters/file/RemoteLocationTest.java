package dev.setwise.adapters.file;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.spi.ServerConfig;
import dev.setwise.topology.Context;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the topology entries of remote directories. No test connects to a server. */
class RemoteLocationTest {
  @TempDir Path directory;

  private ServerConfig openServer(String keys) throws IOException {
    Path file =
        Files.writeString(
            directory.resolve("setwise.yaml"),
            "servers: {s: {" + keys + "}}\ncontexts: {c: {a: s}}\n");
    try (Context context = Topology.loadFile(file, _ -> null).openContext("c")) {
      return context.resolveServerConfig(context.getSite("s").getName());
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          s3://lake                               | s3://lake/
          S3://lake/a b//c/                       | s3://lake/a b/c
          sftp://etl@127.0.0.1                    | sftp://etl@127.0.0.1/~
          sftp://etl:hunter@2@127.0.0.1:2222/x.db | sftp://etl@127.0.0.1:2222/x.db
          sftp://etl%40corp@[::1]:22/out          | sftp://etl@corp@[::1]/out
          """)
  void formatsLocationWithoutPassword(String location, String expected) throws IOException {
    assertThat(String.valueOf(openServer("path: '" + location + "'").path())).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          path: 's3://key:hunter2@lake/x'                               | s3://bucket/prefix
          path: 's3:///x'                                               | s3://bucket/prefix
          path: 'sftp://etl:22/hunter2@127.0.0.1/x'                     | sftp://user@host
          path: 'sftp://etl:hunter2%@127.0.0.1/x'                       | invalid % escape
          path: 'sftp://127.0.0.1/x', passphrase: hunter2               | needs a user
          path: 'sftp://etl@127.0.0.1', session_token: hunter2          | "session_token" does not apply
          path: 's3://lake', password: hunter2                          | need both
          path: 's3://lake', endpoint: 'http://key:hunter2@127.0.0.1'   | https://host:port
          path: 's3://lake', retries: -1                                | from 0 to 999999, but is -1
          path: 's3://lake', pool_size: 1                               | "pool_size" does not apply
          path: 's3://lake', secret_access_key: hunter2                 | secret_access_key
          path: 'ftp://etl:hunter2@127.0.0.1'                           | only the URL schemes
          url: 's3://lake'                                              | belongs in "path"
          path: ., endpoint: 'http://127.0.0.1'                         | "endpoint" does not apply
          """)
  void rejectsInvalidEntryWithoutShowingSecret(String keys, String expected) {
    assertThat(DirectorySiteFixture.catchError(() -> openServer(keys)).render())
        .contains(expected)
        .doesNotContain("hunter2");
  }
}
